// One file for each direction of each TCP connection, named as tcpflow names them.
//   scripts/run conf/streams.click IN=x.pcap|eth0 [OUT=streams] [THREADS=n] [MEMORY=2GB]
//       [USER=name]
require(package "weir");
define($OUT streams, $THREADS 1, $MEMORY 0, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier(MEMORY $MEMORY)
  -> tcp :: TCPReassembler(OVERLAP first)
  -> all :: EventDispatcher  // SCOPE "tcp port 80" would narrow it
  -> Discard;

dump :: StreamDump(all.data, "$OUT");

DropPrivileges($USER);
