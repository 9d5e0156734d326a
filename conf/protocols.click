// One EVE record for each transaction or handshake of every protocol that Weir parses, on any port.
//   scripts/run conf/protocols.click IN=x.pcap|eth0 [OUT=eve.json] [THREADS=n] [MEMORY=2GB] [USER=name]
require(package "weir");
define($OUT -, $THREADS 1, $MEMORY 0, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier(MEMORY $MEMORY)
  -> tcp :: TCPReassembler
  -> all :: EventDispatcher
  -> Discard;

app :: ParseProtocol(all.data, any);            // UDP too
ProtocolLog(app, "$OUT");
anomalies :: AnomalyLog(all.error, "$OUT");

DropPrivileges($USER);
