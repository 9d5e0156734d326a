// Shows a passive Snort only the flows that its rules could match.
//   scripts/run conf/snort-prefilter.click IN=x.pcap RULES=snort.conf [SOCKET=path]
//       [MEMORY=2GB] [USER=name]
//   snort -c snort.conf --daq-dir build/daq2 --daq dpdkring --daq-var socket=path --daq-var once
// It starts by printing which rule or preprocessor forces inspection of each port.
require(package "weir");
define($SOCKET /run/weir-snort.sock, $MEMORY 0, $USER "");

FromCapture("$IN", STOP true)
  -> flows :: FlowClassifier(MEMORY $MEMORY)
  -> all :: EventDispatcher
  -> Discard;
flows[1] -> Discard;
flows[2] -> snort :: ToSnort("$SOCKET");

prefilter :: SnortPrefilter(all.packet, RULES "$RULES");

DropPrivileges($USER);
