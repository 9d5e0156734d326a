// One record for each flow in a capture, or on an interface.
//   scripts/run conf/flows.click IN=x.pcap|eth0 [OUT=flows.json] [FORMAT=eve|zeek|zeek_json]
//     [THREADS=n] [USER=name]
require(package "weir");
define($OUT -, $FORMAT eve, $THREADS 1, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier
  -> tcp :: TCPTracker                  // or TCPReassembler, to have the bytes too
  -> all :: EventDispatcher             // SCOPE "tcp port 80" would narrow it
  -> Discard;

log :: FlowLog(all.end, "$OUT", FORMAT $FORMAT);

DropPrivileges($USER);
