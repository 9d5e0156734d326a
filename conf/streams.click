// One file for each direction of each TCP connection, named as tcpflow names them.
//   scripts/run conf/streams.click IN=x.pcap [OUT=streams]
require(package "weir");
define($OUT streams);

FromCapture("$IN", STOP true)
  -> flows :: FlowClassifier(TCP_TIMEOUT 0)     // no pause splits a connection's files
  -> tcp :: TCPReassembler(OVERLAP first)
  -> all :: EventDispatcher                     // SCOPE "tcp port 80" would narrow it
  -> Discard;

dump :: StreamDump(all.data, "$OUT");
