// One S3 namespace over several stores, which must all accept the same keys.
//   scripts/run conf/s3.click LISTEN=127.0.0.1:8080 BACKENDS="127.0.0.1:9001 127.0.0.1:9002"
//     ETCD=http://127.0.0.1:2379 [DOMAIN=s3.example.org] [CERT=site.pem KEY=site.key] [CA=ca.pem]
//     [THREADS=n] [MEMORY=1GB] [LOG=access.json] [METRICS=host:port] [HANDOVER=x.sock] [USER=name]
// List the buckets once through the proxy, so that it learns those that the stores have already.
require(package "weir");
define($CERT, $KEY, $CA, $DOMAIN,
       $THREADS 1, $MEMORY 0, $LOG, $METRICS none, $HANDOVER, $USER "");

clients :: FromClients($LISTEN, THREADS $THREADS, MEMORY $MEMORY, HANDOVER "$HANDOVER")
  -> TerminateTLS("$CERT", "$KEY", OPTIONAL true)
  -> FrameHTTP
  -> log :: AccessLog("$LOG")
  -> RouteBucket(etcd, stores, DOMAIN "$DOMAIN")
  -> ToServers(stores);

etcd :: Membership("$ETCD");
stores :: ServerPool("$BACKENDS", CA "$CA");

ServeMetrics(LISTEN $METRICS);
DropPrivileges($USER);
