// An inline Snort between two interfaces.
//   scripts/run conf/snort-bridge.click A=eth1 B=eth2 [SOCKET=path] [FAIL=open] [OFFLOAD=true]
//       [MEMORY=2GB] [USER=name]
//   snort -Q -c snort.conf --daq-dir build/daq2 --daq dpdkring --daq-var socket=path
require(package "weir");
define($SOCKET /run/weir-snort.sock, $SNORTS 1, $METADATA off, $OFFLOAD false, $FAIL closed,
       $MEMORY 0, $USER "");

// The paint says which side a packet came from. Snort's resets get theirs from FromSnort.
flows :: FlowClassifier(MEMORY $MEMORY)
  -> snort :: ToSnort("$SOCKET", SNORTS $SNORTS, METADATA $METADATA, OFFLOAD $OFFLOAD, FAIL $FAIL);
FromInterface($A, BURST 32) -> Paint(0) -> flows;
FromInterface($B, BURST 32) -> Paint(1) -> flows;

judged :: FromSnort(snort) -> side :: PaintSwitch;
judged[1] -> Discard;
judged[2] -> side;
side[0] -> [1]fit :: FitMTU($A, $B);
side[1] -> [0]fit;
fit[0] -> ToInterface($A);
fit[1] -> ToInterface($B);

DropPrivileges($USER);
