// Rules inline, on a capture. The packet that completes a `drop` match is the first one dropped.
//   scripts/run conf/ips.click IN=x.pcap RULES=snort.rules [OUT=alerts.json] [PASSED=passed.pcap]
//     [DIALECT=snort2|snort3|suricata] [HOME_NET=10.0.0.0/8] [THREADS=n] [MEMORY=2GB] [USER=name]
// PASSED gets the packets that went through, and the resets that `reject` rules send.
require(package "weir");
define($OUT -, $FORMAT eve, $STRICT false, $DIALECT, $HOME_NET, $THREADS 1,
       $PASSED passed.pcap, $MEMORY 0, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier(INLINE true, MEMORY $MEMORY)
  -> tcp :: TCPReassembler(OVERLAP first)
  -> all :: EventDispatcher
  -> passed :: ToCapture("$PASSED");
flows[1] -> dropped :: Counter -> Discard;
flows[2] -> passed;

ids :: SnortRules(all.data, RULES "$RULES", DIALECT "$DIALECT", HOME_NET "$HOME_NET",
                  STRICT $STRICT);
log :: AlertLog(ids.alert, "$OUT", FORMAT $FORMAT);
AlertLog(ids.log, "$OUT", FORMAT $FORMAT);
anomalies :: AnomalyLog(all.error, "$OUT", FORMAT $FORMAT);

DropPrivileges($USER);
