// One record for each flow in a capture, with its application protocol as app_proto.
//   scripts/run conf/apps.click IN=x.pcap|eth0 [OUT=flows.json] [THREADS=n] [MEMORY=2GB]
//       [USER=name]
// It needs nDPI, which scripts/run installs.
require(package "weir");
define($OUT -, $THREADS 1, $MEMORY 0, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier(MEMORY $MEMORY)
  -> tcp :: TCPReassembler
  -> all :: EventDispatcher
  -> Discard;

app :: DetectApp(all.data);
log :: FlowLog(all.end, "$OUT", WITH app);      // adds the service, such as youtube
anomalies :: AnomalyLog(all.error, "$OUT");

DropPrivileges($USER);
