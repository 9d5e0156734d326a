// One alert for each of Snort's rules that matches.
//   scripts/run conf/ids.click IN=x.pcap|eth0 RULES=snort.rules [OUT=alerts.json] [FORMAT=fast]
//     [THREADS=n] [MEMORY=2GB] [USER=name]
// RULES may be a whole snort.conf. STRICT=true refuses to start without every rule. What `log` rules
// match goes to OUT too, unless LOGGED names another file.
require(package "weir");
define($OUT -, $FORMAT eve, $STRICT false, $LOGGED $OUT, $THREADS 1, $MEMORY 0, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier(MEMORY $MEMORY)
  -> tcp :: TCPReassembler(OVERLAP first)
  -> all :: EventDispatcher
  -> Discard;

ids :: SnortRules(all.data, RULES "$RULES", STRICT $STRICT);
log :: AlertLog(ids.alert, "$OUT", FORMAT $FORMAT);
AlertLog(ids.log, "$LOGGED", FORMAT $FORMAT);
anomalies :: AnomalyLog(all.error, "$OUT", FORMAT $FORMAT);

DropPrivileges($USER);
