// A shared HTTP cache in front of a pool of servers.
//   scripts/run conf/cache.click LISTEN=127.0.0.1:8080 BACKENDS="127.0.0.1:9001 127.0.0.1:9002"
//     [CACHE=256MB] [CERT=site.pem KEY=site.key] [CA=ca.pem] [POLICY=least] [HEALTH=/up] [PIPELINE=n]
//     [THREADS=n] [MEMORY=1GB] [LOG=access.json] [METRICS=host:port] [HANDOVER=x.sock] [USER=name]
require(package "weir");
define($CERT, $KEY, $CA, $POLICY round_robin, $HEALTH, $PIPELINE 1, $CACHE 256MB,
       $THREADS 1, $MEMORY 0, $LOG, $METRICS none, $HANDOVER, $USER "");

clients :: FromClients($LISTEN, THREADS $THREADS, MEMORY $MEMORY, HANDOVER "$HANDOVER")
  -> TerminateTLS("$CERT", "$KEY", OPTIONAL true)
  -> FrameHTTP
  -> log :: AccessLog("$LOG")
  -> cache :: CacheHTTP(MEMORY $CACHE)
  -> ToServers(web);

web :: ServerPool("$BACKENDS", POLICY $POLICY, HEALTH "$HEALTH", PIPELINE $PIPELINE, CA "$CA");

ServeMetrics(LISTEN $METRICS);
DropPrivileges($USER);
