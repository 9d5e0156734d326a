// Shows a capture to one or more passive Snorts, and ends with their last verdict.
//   scripts/run conf/snort-passive.click IN=x.pcap [SOCKET=path] [SNORTS=2] [OFFLOAD=true]
//       [MEMORY=2GB] [USER=name]
//   snort -c snort.conf --daq-dir build/daq2 --daq dpdkring --daq-var socket=path --daq-var once
require(package "weir");
define($SOCKET /run/weir-snort.sock, $SNORTS 1, $METADATA off, $OFFLOAD false,
       $MEMORY 0, $USER "");

FromCapture("$IN", STOP true)
  -> flows :: FlowClassifier(MEMORY $MEMORY)
  -> snort :: ToSnort("$SOCKET", SNORTS $SNORTS, METADATA $METADATA, OFFLOAD $OFFLOAD);

DropPrivileges($USER);
