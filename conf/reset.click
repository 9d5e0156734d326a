// A bridge that resets every TCP connection that matches a pattern. The packet that completes the
// match is not delivered. Turn the interfaces' GRO and LRO off first.
//   scripts/run conf/reset.click A=eth1 B=eth2 PATTERNS=p.txt [OUT=alerts.json]
require(package "weir");
define($OUT -);

flows :: FlowClassifier(CLOCK wall, INLINE true)
  -> TCPReassembler(OVERLAP first)
  -> all :: EventDispatcher
  -> sides :: SideSwitch;
FromDevice($A, PROMISC true, SNAPLEN 9216, BURST 32, METHOD PCAP) -> Paint(0) -> flows;
FromDevice($B, PROMISC true, SNAPLEN 9216, BURST 32, METHOD PCAP) -> Paint(1) -> flows;
flows[1] -> [1]sides;
flows[2] -> [2]sides;
sides[0] -> ToInterface($A);
sides[1] -> ToInterface($B);

hit :: StreamMatch(all.data, PATTERNS "$PATTERNS");
AlertLog(hit, "$OUT");
ResetFlow(hit);
