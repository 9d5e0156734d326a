// A bridge that resends the segments of short TCP flows before they are missed. Place it between
// the senders and a lossy path.
//   scripts/run conf/halfback.click A=eth1 B=eth2 [SCOPE='tcp port 443'] [THRESHOLD=141KB]
//       [WAIT=1ms] [COPIES=64MB] [OUT=anomalies.json] [THREADS=n] [MEMORY=2GB] [USER=name]
// COPIES caps the segments that it keeps to resend.
require(package "weir");
define($SCOPE tcp, $THRESHOLD 141KB, $WAIT 1ms, $COPIES 64MB, $OUT -, $THREADS 1, $MEMORY 0,
       $USER "");

flows :: FlowClassifier(CLOCK wall, TUNNEL_DEPTH 0, MEMORY $MEMORY)
  -> TCPTracker
  -> helped :: EventDispatcher(SCOPE "$SCOPE")
  -> sides :: SideSwitch;
FromInterface($A, THREADS $THREADS) -> Paint(0) -> flows;
FromInterface($B, THREADS $THREADS) -> Paint(1) -> flows;
flows[1] -> [1]sides;
flows[2] -> [2]sides;
sides[0] -> [0]fit :: FitMTU($A, $B);
sides[1] -> [1]fit;
fit[0] -> ToInterface($A);
fit[1] -> ToInterface($B);

halfback :: Halfback(helped.packet, THRESHOLD $THRESHOLD, WAIT $WAIT, MEMORY $COPIES);

// The only packets that this graph drops are those that the other link cannot carry.
too_big :: EventFilter(helped.error, "anomaly == packet_too_big");
AnomalyLog(too_big, "$OUT");

DropPrivileges($USER);
