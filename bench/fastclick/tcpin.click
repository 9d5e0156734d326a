// FastClick only. Its TCP stack, read-only, with the path for each direction that it needs.
require(package "weir");

passed :: Counter -> Discard;

// Classifier reorders a batch, and TCPIn then drops handshakes; hence single packets.
FromCapture($IN, BURST 1, STOP true, QUIET true)
  -> Strip(14)
  -> MarkIPHeader
  -> direction :: Classifier(22/0050, -);

direction[0]
  -> CTXManager(CONTEXT NONE, VERBOSE 0)
  ~> IPIn
  -> up :: TCPIn(RETURNNAME down, FLOWDIRECTION 0, OUTNAME up_out, RETRANSMIT_PT true)
  -> up_out :: TCPOut(READONLY true, CHECKSUM false)
  -> passed;

direction[1]
  -> CTXManager(CONTEXT NONE, VERBOSE 0)
  ~> IPIn
  -> down :: TCPIn(RETURNNAME up, FLOWDIRECTION 1, OUTNAME down_out, RETRANSMIT_PT true)
  -> down_out :: TCPOut(READONLY true, CHECKSUM false)
  -> passed;

DriverManager(pause, print "packets $(passed.count)");
