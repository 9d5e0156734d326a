// A live table of flows and their states. At the end of the input, it lists those that are left.
//   scripts/run conf/netstat.click IN=x.pcap [SCOPE="tcp port 443"] [ROWS=100] [INTERVAL=1s]
require(package "weir");
define($ROWS 100, $INTERVAL 1s);

FromCapture("$IN", STOP true)
  -> flows :: FlowClassifier
  -> tcp :: TCPTracker
  -> all :: EventDispatcher(SCOPE "${SCOPE-}")
  -> Discard;

netstat :: NetStat(all.packet, ROWS $ROWS, INTERVAL $INTERVAL);
DriverManager(pause, print netstat.table);
