// As streams.click, but with the TCP/IP stack that is generated from Python (docs/layers.md).
//   scripts/run conf/layers-tcpip.click IN=x.pcap|eth0 [OUT=streams] [STACK=tcpip] [THREADS=n]
//       [MEMORY=2GB] [USER=name]
require(package "weir");
define($OUT streams, $STACK tcpip, $THREADS 1, $MEMORY 0, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier(MEMORY $MEMORY)
  -> stack :: LayerStack("$STACK")                           // or gtp, pptp, sctp, or a module's file
  -> all :: EventDispatcher
  -> Discard;

dump :: StreamDump(all.data, "$OUT");

DropPrivileges($USER);
