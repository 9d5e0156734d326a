// An inline IDS between two interfaces, with rules, patterns or both. The packet that
// completes a pattern or a `drop` rule is the first one dropped.
//   scripts/run conf/bridge.click A=eth1 B=eth2 RULES=snort.rules|PATTERNS=p.txt [OUT=alerts.json]
//       [DIALECT=snort2|snort3|suricata] [HOME_NET=10.0.0.0/8]
//       [STRICT=true] [THREADS=n] [MEMORY=2GB] [USER=name]
require(package "weir");
define($RULES, $PATTERNS, $OUT -, $STRICT false, $DIALECT, $HOME_NET,
       $THREADS 1, $MEMORY 0, $USER "");

flows :: FlowClassifier(INLINE true, MEMORY $MEMORY)
  -> tcp :: TCPReassembler(OVERLAP first)
  -> all :: EventDispatcher
  -> sides :: SideSwitch;

// The paint says which side a packet came from. Output 2 has the resets of `reject` rules.
a :: FromInterface($A, THREADS $THREADS) -> Paint(0) -> flows;
b :: FromInterface($B, THREADS $THREADS) -> Paint(1) -> flows;
flows[1] -> [1]sides;
flows[2] -> [2]sides;
sides[0] -> [0]fit :: FitMTU($A, $B);
sides[1] -> [1]fit;
fit[0] -> ToInterface($A);
fit[1] -> ToInterface($B);

hit :: StreamMatch(all.data, PATTERNS "$PATTERNS", OPTIONAL true);
AlertLog(hit, "$OUT");
BlockFlow(hit);

ids :: SnortRules(all.data, RULES "$RULES", DIALECT "$DIALECT", HOME_NET "$HOME_NET",
                  STRICT $STRICT, OPTIONAL true);
AlertLog(ids, "$OUT");

FlowLog(all.end, "$OUT");
anomalies :: AnomalyLog(all.error, "$OUT");

DropPrivileges($USER);
