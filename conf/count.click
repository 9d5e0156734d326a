// Reassembles every TCP stream, stores nothing, and prints the totals as one JSON line.
//   scripts/run conf/count.click IN=x.pcap|eth0 [THREADS=n] [USER=name]
require(package "weir");
define($THREADS 1, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier
  -> tcp :: TCPReassembler
  -> Discard;

// The flush releases what still waits behind holes, so that it is counted.
DriverManager(pause, write flows.flush,
  print "{\"packets\":$(flows.packets),\"flows\":$(flows.flows),\"stream_bytes\":$(tcp.stream_bytes)}\n");

DropPrivileges($USER);
