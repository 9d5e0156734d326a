// An inline IDS on a capture. The packet that completes a match is the first one dropped.
//   scripts/run conf/inline.click IN=x.pcap|eth0 PATTERNS=p.txt [OUT=alerts.json] [PASSED=passed.pcap]
//     [THREADS=n] [MEMORY=2GB] [USER=name]
// PASSED gets the packets that went through.
require(package "weir");
define($OUT -, $PASSED passed.pcap, $THREADS 1, $MEMORY 0, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier(INLINE true, MEMORY $MEMORY)
  -> tcp :: TCPReassembler(OVERLAP first)
  -> all :: EventDispatcher
  -> ToCapture("$PASSED");
flows[1] -> dropped :: Counter -> Discard;

hit :: StreamMatch(all.data, PATTERNS "$PATTERNS");
AlertLog(hit, "$OUT");
BlockFlow(hit);
FlowLog(all.end, "$OUT");
anomalies :: AnomalyLog(all.error, "$OUT");

DropPrivileges($USER);
