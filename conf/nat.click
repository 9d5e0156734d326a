// An IPv4 NAT router. Its two interfaces must be up, with no address and with GRO and LRO off.
//   scripts/run conf/nat.click INSIDE=eth1 NETWORKS=192.168.1.0/24 GATEWAY=192.168.1.1
//       OUTSIDE=eth0 PUBLIC=203.0.113.2 ROUTER=203.0.113.1 [PORTS=1024-65535] [OUT=flows.json]
// Inside hosts route through GATEWAY, and appear outside as PUBLIC. ROUTER is the next hop.
require(package "weir");
define($PORTS 1024-65535, $OUT -);

check :: CheckSide("$NETWORKS");
FromDevice($INSIDE, SNAPLEN 9216, BURST 32, METHOD PCAP) -> [0]check;
FromDevice($OUTSIDE, SNAPLEN 9216, BURST 32, METHOD PCAP) -> [1]check;

all :: EventDispatcher;
nat :: FlowNAT(all.packet, "$NETWORKS", GATEWAY $GATEWAY, PUBLIC $PUBLIC, PORTS $PORTS);
FlowLog(all.end, "$OUT", WITH nat);

check -> JoinFragments
  -> flows :: FlowClassifier(CLOCK wall, TUNNEL_DEPTH 0)
  -> all
  -> SplitFragments
  -> links :: NATGateway(nat, $INSIDE, $OUTSIDE, ROUTER $ROUTER);
flows[1] -> Discard;
flows[2] -> links;
links[0] -> ToInterface($INSIDE);
links[1] -> ToInterface($OUTSIDE);
