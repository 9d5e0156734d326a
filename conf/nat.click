// An IPv4 NAT router. Its two interfaces must be up, with no address.
//   scripts/run conf/nat.click INSIDE=eth1 NETWORKS=192.168.1.0/24 GATEWAY=192.168.1.1
//       OUTSIDE=eth0 PUBLIC=203.0.113.2 ROUTER=203.0.113.1 [PORTS=1024-65535] [OUT=flows.json]
//       [THREADS=n] [MEMORY=2GB] [USER=name]
// Inside hosts route through GATEWAY, and appear outside as PUBLIC. ROUTER is the next hop.
require(package "weir");
define($PORTS 1024-65535, $OUT -, $THREADS 1, $MEMORY 0, $USER "");

check :: CheckSide("$NETWORKS");
// Both directions of a session stay in order on one thread, chosen by the remote host's address.
FromInterface($INSIDE, PROMISC false, THREADS $THREADS, STEER destination) -> [0]check;
FromInterface($OUTSIDE, PROMISC false, THREADS $THREADS, STEER source) -> [1]check;

all :: EventDispatcher;
nat :: FlowNAT(all.packet, "$NETWORKS", GATEWAY $GATEWAY, PUBLIC $PUBLIC, PORTS $PORTS);
FlowLog(all.end, "$OUT", WITH nat);
AnomalyLog(all.error, "$OUT");

check -> JoinFragments
  -> flows :: FlowClassifier(CLOCK wall, TUNNEL_DEPTH 0, MEMORY $MEMORY)
  -> all
  -> SplitFragments
  -> links :: NATGateway(nat, $INSIDE, $OUTSIDE, ROUTER $ROUTER);
flows[1] -> Discard;
flows[2] -> links;
links[0] -> ToInterface($INSIDE);
links[1] -> ToInterface($OUTSIDE);

DropPrivileges($USER);
