// One EVE record for each host, open port, piece of software and hint of a system in a capture.
//   scripts/run conf/assets.click IN=x.pcap|eth0 [OUT=assets.json] [SIGNATURES=my.sig] [THREADS=n]
//       [MEMORY=2GB] [USER=name]
// The built-in signatures are those of assets.sig, beside this file.
require(package "weir");
define($OUT -, $SIGNATURES builtin, $THREADS 1, $MEMORY 0, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier(MEMORY $MEMORY)
  -> tcp :: TCPReassembler
  -> all :: EventDispatcher
  -> Discard;

assets :: DetectAssets(all.data, "$OUT", SIGNATURES "$SIGNATURES");
given_up :: EventFilter(all.error, "anomaly in {match_limit, state_evicted}");
AnomalyLog(given_up, "$OUT");

DropPrivileges($USER);
