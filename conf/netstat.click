// A live table of flows and their states. At the end of the input, it lists those that are left.
//   scripts/run conf/netstat.click IN=x.pcap|eth0 [SCOPE="tcp port 443"] [ROWS=100] [INTERVAL=1s]
//     [THREADS=n] [USER=name]
require(package "weir");
define($ROWS 100, $INTERVAL 1s, $THREADS 1, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier
  -> tcp :: TCPTracker
  -> all :: EventDispatcher(SCOPE "${SCOPE-}")
  -> Discard;

netstat :: NetStat(all.packet, ROWS $ROWS, INTERVAL $INTERVAL);
DriverManager(pause, print netstat.table);

DropPrivileges($USER);
