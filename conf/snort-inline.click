// Runs a capture through an inline Snort, and keeps what it passed, blocked and injected.
//   scripts/run conf/snort-inline.click IN=x.pcap [SOCKET=path] [PASSED=passed.pcap]
//       [MEMORY=2GB] [USER=name]
//   snort -Q -c snort.conf --daq-dir build/daq2 --daq dpdkring --daq-var socket=path --daq-var once
require(package "weir");
define($SOCKET /run/weir-snort.sock, $SNORTS 1, $METADATA off, $OFFLOAD false,
       $PASSED passed.pcap, $BLOCKED blocked.pcap, $INJECTED injected.pcap,
       $MEMORY 0, $USER "");

FromCapture("$IN", STOP true)
  -> flows :: FlowClassifier(MEMORY $MEMORY)
  -> snort :: ToSnort("$SOCKET", SNORTS $SNORTS, METADATA $METADATA, OFFLOAD $OFFLOAD);

judged :: FromSnort(snort);
judged[0] -> ToCapture("$PASSED");
judged[1] -> ToCapture("$BLOCKED");
judged[2] -> ToCapture("$INJECTED");

DropPrivileges($USER);
