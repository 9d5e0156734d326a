// A bridge that resets every TCP connection that matches a pattern. The packet that completes the
// match is not delivered.
//   scripts/run conf/reset.click A=eth1 B=eth2 PATTERNS=p.txt [OUT=alerts.json] [THREADS=n]
//       [MEMORY=2GB] [USER=name]
require(package "weir");
define($OUT -, $THREADS 1, $MEMORY 0, $USER "");

flows :: FlowClassifier(CLOCK wall, INLINE true, MEMORY $MEMORY)
  -> TCPReassembler(OVERLAP first)
  -> all :: EventDispatcher
  -> sides :: SideSwitch;
FromInterface($A, THREADS $THREADS) -> Paint(0) -> flows;
FromInterface($B, THREADS $THREADS) -> Paint(1) -> flows;
flows[1] -> [1]sides;
flows[2] -> [2]sides;
sides[0] -> [0]fit :: FitMTU($A, $B);
sides[1] -> [1]fit;
fit[0] -> ToInterface($A);
fit[1] -> ToInterface($B);

hit :: StreamMatch(all.data, PATTERNS "$PATTERNS");
AlertLog(hit, "$OUT");
ResetFlow(hit);
anomalies :: AnomalyLog(all.error, "$OUT");

DropPrivileges($USER);
