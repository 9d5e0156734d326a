// A whole sensor: flows, protocols, files, alerts, anomalies and statistics in one EVE log.
//   scripts/run conf/sensor.click IN=x.pcap|eth0 [RULES=suricata.rules] [OUT=eve.json]
//     [DIALECT=snort2|snort3|suricata] [HOME_NET=10.0.0.0/8] [STRICT=false] [PAYLOAD=false]
//     [FILES=dir] [PCAPS=dir] [OMIT=fields] [THREADS=n] [MEMORY=2GB] [USER=name]
// Files are hashed, and FILES also gets each content under its SHA-256. PCAPS gets a capture of each
// flow that alerts. PAYLOAD=true adds the bytes around the match to each alert. As in Suricata, only
// alerts have JA4, unless OMIT= is given with no fields.
require(package "weir");
define($RULES, $DIALECT, $HOME_NET, $STRICT false, $PAYLOAD false, $OUT -, $FILES, $PCAPS,
       $OMIT tls.ja4 quic.ja4, $THREADS 1, $MEMORY 0, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier(MEMORY $MEMORY, INFER_ICMP_CLIENT false)
  -> tcp :: TCPReassembler(OVERLAP first)
  -> all :: EventDispatcher
  -> Discard;

app :: ParseProtocol(all.data, any);
ProtocolLog(app, "$OUT", OMIT "$OMIT");
files :: ExtractFiles(all.data, "$FILES");
ProtocolLog(files, "$OUT");
ids :: SnortRules(all.data, RULES "$RULES", DIALECT "$DIALECT", HOME_NET "$HOME_NET",
                  STRICT $STRICT, OPTIONAL true);
pcaps :: FlowDump(ids, "$PCAPS");
AlertLog(ids.alert, "$OUT", PAYLOAD $PAYLOAD, CAPTURE pcaps);
AlertLog(ids.log, "$OUT", PAYLOAD $PAYLOAD);
FlowLog(all.end, "$OUT", MARK_FAILED true);
anomalies :: AnomalyLog(all.error, "$OUT");
StatsLog(all.end, "$OUT");

DropPrivileges($USER);
