// The flows of any generated stack, and its layers' own events and errors, as JSON lines.
//   scripts/run conf/layers.click IN=x.pcap|eth0 STACK=quic|sctp|gtp|pptp|tcpip|my.so [OUT=-]
//       [THREADS=n] [MEMORY=2GB] [USER=name]
require(package "weir");
define($OUT -, $STACK tcpip, $THREADS 1, $MEMORY 0, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier(MEMORY $MEMORY)
  -> stack :: LayerStack("$STACK")
  -> all :: EventDispatcher
  -> Discard;

EventLog(all.layer, "$OUT");
EventLog(all.error, "$OUT");
FlowLog(all.end, "$OUT");

DropPrivileges($USER);
