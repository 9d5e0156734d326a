// Starts your Snort 2.9 or Snort 3, and writes its alerts and the flows to one EVE log.
//   scripts/run conf/snort.click IN=x.pcap SNORT="snort -c snort.conf" [SNORTS=2] [OUT=eve.json]
//       [FAIL=open] [OFFLOAD=true] [MEMORY=2GB] [USER=name]
// IN is a capture, an interface, or a pair such as eth1:eth2, between which Snort then runs inline.
require(package "weir");
define($OUT -, $SNORTS 1, $OFFLOAD false, $FAIL closed, $MEMORY 0, $USER "");

// The paint says which side of a pair a packet came from.
flows :: FlowClassifier(MEMORY $MEMORY)
  -> TCPTracker
  -> all :: EventDispatcher
  -> snort :: ToSnort(SNORT "$SNORT", SNORTS $SNORTS, OFFLOAD $OFFLOAD, FAIL $FAIL);
FromCapture("$IN", SIDE 0, STOP true) -> Paint(0) -> flows;
FromCapture("$IN", SIDE 1) -> Paint(1) -> flows;

ids :: SnortEvents(all, snort);
AlertLog(ids, "$OUT");
FlowLog(all.end, "$OUT", WITH ids);

// Unless IN is a pair, these free the packets.
judged :: FromSnort(snort) -> side :: PaintSwitch;
judged[1] -> Discard;
judged[2] -> side;
side[0] -> [1]fit :: FitMTU("$IN");
side[1] -> [0]fit;
fit[0] -> ToInterface("$IN", SIDE 0);
fit[1] -> ToInterface("$IN", SIDE 1);

DropPrivileges($USER);
