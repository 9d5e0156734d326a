// Shows what arrives on an interface, such as a mirror port, to one or more passive Snorts.
//   scripts/run conf/snort-tap.click IN=eth1 [SOCKET=path] [SNORTS=2] [OFFLOAD=true]
//       [MEMORY=2GB] [USER=name]
//   snort -c snort.conf --daq-dir build/daq2 --daq dpdkring --daq-var socket=path
require(package "weir");
define($IN "", $SOCKET /run/weir-snort.sock, $SNORTS 1, $METADATA off, $OFFLOAD false,
       $MEMORY 0, $USER "");

// DEVICE is another name for IN.
FromInterface(${DEVICE-$IN}, OUTBOUND false, SPLIT true)
  -> flows :: FlowClassifier(MEMORY $MEMORY)
  -> snort :: ToSnort("$SOCKET", SNORTS $SNORTS, METADATA $METADATA, OFFLOAD $OFFLOAD);

DropPrivileges($USER);
