// One EVE record for each file of HTTP, mail, FTP or SMB, with its hashes. Stores each content once.
//   scripts/run conf/files.click IN=x.pcap|eth0 [FILES=dir] [OUT=eve.json] [DISK=10GB]
//     [CAPACITY=500000] [POST_DATA=false] [THREADS=n] [MEMORY=2GB] [USER=name]
// FILES gets each content under its SHA-256, up to DISK bytes in CAPACITY files. Without FILES, files
// are only hashed. POST_DATA=true takes form fields and posted JSON, XML and text for files too,
// though they may hold passwords. See docs/files.md.
require(package "weir");
define($FILES, $OUT -, $DISK 10GB, $CAPACITY 500000, $POST_DATA false, $THREADS 1, $MEMORY 0,
       $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier(MEMORY $MEMORY)
  -> tcp :: TCPReassembler
  -> all :: EventDispatcher
  -> Discard;

files :: ExtractFiles(all.data, "$FILES", DISK $DISK, CAPACITY $CAPACITY, POST_DATA $POST_DATA);
ProtocolLog(files, "$OUT");
anomalies :: AnomalyLog(all.error, "$OUT");

DropPrivileges($USER);
