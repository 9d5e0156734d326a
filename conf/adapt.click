// A proxy that fits each reply to its client's link, and frees its servers from slow clients.
//   scripts/run conf/adapt.click LISTEN=127.0.0.1:8080 BACKENDS="127.0.0.1:9001 127.0.0.1:9002"
//     [LEVEL=6] [SPOOL=folder] [CERT=site.pem KEY=site.key] [CA=ca.pem] [POLICY=least] [HEALTH=/up]
//     [THREADS=n] [MEMORY=1GB] [LOG=access.json] [METRICS=host:port] [HANDOVER=x.sock] [USER=name]
// conf/delegate.click runs the same stages on a server's own sockets.
require(package "weir");
define($CERT, $KEY, $CA, $POLICY round_robin, $HEALTH, $LEVEL adaptive, $SPOOL,
       $THREADS 1, $MEMORY 0, $LOG, $METRICS none, $HANDOVER, $USER "");

clients :: FromClients($LISTEN, THREADS $THREADS, MEMORY $MEMORY, HANDOVER "$HANDOVER")
  -> TerminateTLS("$CERT", "$KEY", OPTIONAL true)
  -> FrameHTTP
  -> log :: AccessLog("$LOG")
  -> AdaptJPEG
  -> CompressHTTP(LEVEL $LEVEL)
  -> share :: ShareChunks
  -> spool :: SpoolBody("$SPOOL")
  -> ToServers(web);

web :: ServerPool("$BACKENDS", POLICY $POLICY, HEALTH "$HEALTH", CA "$CA");

ServeMetrics(LISTEN $METRICS);
DropPrivileges($USER);
