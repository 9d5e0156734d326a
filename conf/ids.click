// One alert for each rule of Snort or Suricata that matches.
//   scripts/run conf/ids.click IN=x.pcap|eth0 RULES=snort.rules [OUT=alerts.json] [FORMAT=fast]
//     [DIALECT=snort2|snort3|suricata] [HOME_NET=10.0.0.0/8] [THREADS=n] [MEMORY=2GB] [USER=name]
// RULES may be a whole snort.conf. STRICT=true refuses to start without every rule. What `log` rules
// match goes to OUT too, unless LOGGED names another file.
require(package "weir");
define($OUT -, $FORMAT eve, $STRICT false, $DIALECT, $HOME_NET, $LOGGED $OUT,
       $THREADS 1, $MEMORY 0, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier(MEMORY $MEMORY)
  -> tcp :: TCPReassembler(OVERLAP first)
  -> all :: EventDispatcher
  -> Discard;

ids :: SnortRules(all.data, RULES "$RULES", DIALECT "$DIALECT", HOME_NET "$HOME_NET",
                  STRICT $STRICT);
log :: AlertLog(ids.alert, "$OUT", FORMAT $FORMAT);
AlertLog(ids.log, "$LOGGED", FORMAT $FORMAT);
anomalies :: AnomalyLog(all.error, "$OUT", FORMAT $FORMAT);

DropPrivileges($USER);
