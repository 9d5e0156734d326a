// One EVE record for each file that HTTP carries, with its hashes. Stores each content once.
//   scripts/run conf/files.click IN=x.pcap|eth0 [FILES=dir] [OUT=eve.json] [DISK=10GB]
//     [CAPACITY=500000] [THREADS=n] [MEMORY=2GB] [USER=name]
// FILES gets each content under its SHA-256, up to DISK bytes in CAPACITY files. Without FILES, files
// are only hashed. See docs/files.md.
require(package "weir");
define($FILES, $OUT -, $DISK 10GB, $CAPACITY 500000, $THREADS 1, $MEMORY 0, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier(MEMORY $MEMORY)
  -> tcp :: TCPReassembler
  -> all :: EventDispatcher
  -> Discard;

files :: ExtractFiles(all.data, "$FILES", DISK $DISK, CAPACITY $CAPACITY);
ProtocolLog(files, "$OUT");

DropPrivileges($USER);
