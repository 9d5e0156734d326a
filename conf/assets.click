// One EVE record for each host, open port, piece of software and hint of a system in a capture.
//   scripts/run conf/assets.click IN=x.pcap|eth0 [OUT=assets.json] [SIGNATURES=my.sig] [THREADS=n]
//       [USER=name]
// The built-in signatures are those of assets.sig, beside this file.
require(package "weir");
define($OUT -, $SIGNATURES builtin, $THREADS 1, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier
  -> tcp :: TCPReassembler
  -> all :: EventDispatcher
  -> Discard;

assets :: DetectAssets(all.data, "$OUT", SIGNATURES "$SIGNATURES");

DropPrivileges($USER);
