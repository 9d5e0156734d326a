// One web page about a capture: traffic over time, top talkers and applications, TCP health, alerts.
//   scripts/run conf/report.click IN=x.pcap|eth0 [OUT=report.html] [TITLE="Uplink, Monday"]
//       [THREADS=n] [USER=name]
// It needs nDPI for the applications, which scripts/run installs. Without it, remove DetectApp.
require(package "weir");
define($OUT -, $THREADS 1, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier
  -> tcp :: TCPReassembler
  -> all :: EventDispatcher
  -> Discard;

app :: DetectApp(all.data);
report :: HTMLReport(all.packet, "$OUT", TITLE "${TITLE-$IN}");

// Any event can be an alert. For your own patterns, add:
//   hit :: StreamMatch(all.data, PATTERNS p.txt); ReportAlert(hit, report);
impossible_flags :: EventFilter(all.packet,
  "proto == tcp and (syn and (fin or rst) or not (syn or ack or rst))");
conflicting_overlap :: EventFilter(all.error, "anomaly in {overlap_conflict, fragment_conflict}");
ReportAlert(impossible_flags, report);
ReportAlert(conflicting_overlap, report);

DropPrivileges("$USER");
