// One EVE alert for each match of a pattern in a TCP stream or a datagram.
//   scripts/run conf/match.click IN=x.pcap|eth0 PATTERNS=p.txt [OUT=alerts.json] [THREADS=n]
//       [MEMORY=2GB] [USER=name]
// p.txt has one ID:/regex/flags per line.
require(package "weir");
define($OUT -, $THREADS 1, $MEMORY 0, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier(MEMORY $MEMORY)
  -> tcp :: TCPReassembler(OVERLAP first)
  -> all :: EventDispatcher  // SCOPE "tcp port 80" would narrow it
  -> Discard;

hit :: StreamMatch(all.data, PATTERNS "$PATTERNS");
log :: AlertLog(hit, "$OUT");
anomalies :: AnomalyLog(all.error, "$OUT");

DropPrivileges($USER);
