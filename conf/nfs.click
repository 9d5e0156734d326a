// An NFSv3 accelerator. All clients of the server must go through it.
//   scripts/run conf/nfs.click LISTEN=127.0.0.1:2050 BACKENDS=127.0.0.1:2049
//     [ALLOW=10.0.0.0/8] [CACHE=256MB]
//     [THREADS=n] [MEMORY=1GB] [LOG=access.json] [METRICS=host:port] [HANDOVER=x.sock] [USER=name]
// The server sees only the proxy's address, so ALLOW takes the place of the hosts in its exports.
require(package "weir");
define($ALLOW, $CACHE 256MB,
       $THREADS 1, $MEMORY 0, $LOG, $METRICS none, $HANDOVER, $USER "");

clients :: FromClients($LISTEN, THREADS $THREADS, MEMORY $MEMORY, HANDOVER "$HANDOVER",
                       ALLOW "$ALLOW", IDLE_TIMEOUT 10min)
  -> FrameRPC
  -> log :: AccessLog("$LOG")
  -> cache :: CacheNFS(MEMORY $CACHE)
  -> ToServers(filer);

filer :: ServerPool("$BACKENDS", RESERVED_PORTS true);

ServeMetrics(LISTEN $METRICS);
DropPrivileges($USER, KEEP net_bind_service);
