// FastClick only. Weir's flow table and reassembler.
require(package "weir");

FromCapture($IN, STOP true, QUIET true)
  -> flows :: FlowClassifier(QUIET true)
  -> tcp :: TCPReassembler
  -> passed :: Counter
  -> Discard;

DriverManager(pause, write flows.flush,
              print "packets $(passed.count)", print "flows $(flows.flows)",
              print "stream_bytes $(tcp.stream_bytes)");
