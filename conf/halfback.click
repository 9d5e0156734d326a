// A bridge that resends the segments of short TCP flows before they are missed. Place it between
// the senders and a lossy path.
//   scripts/run conf/halfback.click A=eth1 B=eth2 [SCOPE='tcp port 443'] [THRESHOLD=141KB]
//       [WAIT=1ms] [MEMORY=64MB] [THREADS=n] [USER=name]
require(package "weir");
define($SCOPE tcp, $THRESHOLD 141KB, $WAIT 1ms, $MEMORY 64MB, $THREADS 1, $USER "");

flows :: FlowClassifier(CLOCK wall, TUNNEL_DEPTH 0)
  -> TCPTracker
  -> helped :: EventDispatcher(SCOPE "$SCOPE")
  -> sides :: SideSwitch;
FromInterface($A, THREADS $THREADS) -> Paint(0) -> flows;
FromInterface($B, THREADS $THREADS) -> Paint(1) -> flows;
flows[1] -> [1]sides;
flows[2] -> [2]sides;
sides[0] -> ToInterface($A);
sides[1] -> ToInterface($B);

halfback :: Halfback(helped.packet, THRESHOLD $THRESHOLD, WAIT $WAIT, MEMORY $MEMORY);

DropPrivileges($USER);
