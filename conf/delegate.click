// A module for an unchanged web server. It fits each reply to its client's link, and frees the
// server's workers from slow clients.
//   scripts/run conf/delegate.click SOCKET=m.sock
//     [LEVEL=6] [SPOOL=folder] [OWNER=name]
//     [THREADS=n] [MEMORY=1GB] [LOG=access.json] [METRICS=host:port] [USER=name]
// Then start the server:  weir-delegate m.sock PROGRAM...
// OWNER is the user who does that, if it is not the one who starts this graph. USER is the one that
// this graph changes to.
require(package "weir");
define($LEVEL adaptive, $SPOOL, $OWNER, $THREADS 1, $MEMORY 0, $LOG, $METRICS none, $USER "");

clients :: FromProgram("$SOCKET", USER "$OWNER", THREADS $THREADS, MEMORY $MEMORY)
  -> FrameHTTP
  -> log :: AccessLog("$LOG")
  -> AdaptJPEG
  -> CompressHTTP(LEVEL $LEVEL)
  -> share :: ShareChunks
  -> spool :: SpoolBody("$SPOOL")
  -> ToProgram;

ServeMetrics(LISTEN $METRICS);
DropPrivileges($USER);
