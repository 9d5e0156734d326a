// A stateful firewall for IPv4 and IPv6, as a bridge.
//   scripts/run conf/firewall.click INSIDE=eth1 OUTSIDE=eth0 NETWORKS='192.168.1.0/24 !192.168.1.1'
//       RULES=examples/firewall.rules [OUT=flows.json] [MIDSTREAM=true] [THREADS=n] [MEMORY=2GB]
//       [USER=name]
// NETWORKS are the addresses on the inside. Add -h wall.rules for each rule's counts at the end.
require(package "weir");
define($OUT -, $MIDSTREAM false, $CAPACITY 4194304, $THREADS 1, $MEMORY 0, $USER "");

check :: CheckSide("$NETWORKS");
FromInterface($INSIDE, THREADS $THREADS) -> [0]check;
FromInterface($OUTSIDE, THREADS $THREADS) -> [1]check;

check -> JoinFragments
  -> flows :: FlowClassifier(CLOCK wall, INLINE true, TUNNEL_DEPTH 0, CAPACITY $CAPACITY,
                             MEMORY $MEMORY)
  -> TCPTracker
  -> all :: EventDispatcher
  -> SplitFragments
  -> sides :: SideSwitch;
flows[1] -> [1]sides;
flows[2] -> [2]sides;
sides[0] -> [0]fit :: FitMTU($INSIDE, $OUTSIDE);
sides[1] -> [1]fit;
fit[0] -> ToInterface($INSIDE);
fit[1] -> ToInterface($OUTSIDE);

wall :: Firewall(all.packet, RULES "$RULES", MIDSTREAM $MIDSTREAM);
FlowLog(all.end, "$OUT", WITH wall);
AnomalyLog(all.error, "$OUT");

DropPrivileges($USER);
