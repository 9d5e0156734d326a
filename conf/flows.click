// One record for each flow in a capture.
//   scripts/run conf/flows.click IN=x.pcap [OUT=flows.json] [FORMAT=eve|zeek|zeek_json]
require(package "weir");
define($OUT -, $FORMAT eve);

FromCapture("$IN", STOP true)
  -> flows :: FlowClassifier
  -> tcp :: TCPTracker                  // or TCPReassembler, to have the bytes too
  -> all :: EventDispatcher             // SCOPE "tcp port 80" would narrow it
  -> Discard;

log :: FlowLog(all.end, "$OUT", FORMAT $FORMAT);
