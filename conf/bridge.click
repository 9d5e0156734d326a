// An inline IDS between two interfaces. The packet that completes a match is the first one dropped.
//   scripts/run conf/bridge.click A=eth1 B=eth2 PATTERNS=p.txt [OUT=alerts.json] [THREADS=n]
//       [USER=name]
require(package "weir");
define($PATTERNS examples/patterns.txt, $OUT -, $THREADS 1, $USER "");

flows :: FlowClassifier(INLINE true)
  -> tcp :: TCPReassembler(OVERLAP first)
  -> all :: EventDispatcher
  -> side :: PaintSwitch;

// The paint says which side a packet came from.
a :: FromInterface($A, THREADS $THREADS) -> Paint(0) -> flows;
b :: FromInterface($B, THREADS $THREADS) -> Paint(1) -> flows;
side[0] -> ToInterface($B);
side[1] -> ToInterface($A);

hit :: StreamMatch(all.data, PATTERNS "$PATTERNS");
AlertLog(hit, "$OUT");
BlockFlow(hit);
FlowLog(all.end, "$OUT");

DropPrivileges($USER);
