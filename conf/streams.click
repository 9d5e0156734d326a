// One file for each direction of each TCP connection, named as tcpflow names them.
//   scripts/run conf/streams.click IN=x.pcap|eth0 [OUT=streams] [THREADS=n] [USER=name]
require(package "weir");
define($OUT streams, $THREADS 1, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier(TCP_TIMEOUT 0)     // no pause splits a connection's files
  -> tcp :: TCPReassembler(OVERLAP first)
  -> all :: EventDispatcher                     // SCOPE "tcp port 80" would narrow it
  -> Discard;

dump :: StreamDump(all.data, "$OUT");

DropPrivileges($USER);
