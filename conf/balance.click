// An HTTP load balancer, for HTTP/1 and HTTP/2 clients and WebSockets.
//   scripts/run conf/balance.click LISTEN=127.0.0.1:8080 BACKENDS="127.0.0.1:9001 127.0.0.1:9002"
//     [CERT=site.pem KEY=site.key] [CA=ca.pem] [POLICY=least] [HEALTH=/up] [PIPELINE=n]
//     [ETCD=http://127.0.0.1:2379 POOL=web]
//     [THREADS=n] [MEMORY=1GB] [LOG=access.json] [METRICS=host:port] [HANDOVER=x.sock] [USER=name]
// With CERT, clients speak TLS. A backend that begins with https:// must have a certificate that CA or
// the system trusts. ETCD and POOL replace BACKENDS: see weir-join.
require(package "weir");
define($CERT, $KEY, $CA, $POLICY round_robin, $HEALTH, $PIPELINE 1,
       $BACKENDS, $ETCD, $POOL web,
       $THREADS 1, $MEMORY 0, $LOG, $METRICS none, $HANDOVER, $USER "");

clients :: FromClients($LISTEN, THREADS $THREADS, MEMORY $MEMORY, HANDOVER "$HANDOVER")
  -> TerminateTLS("$CERT", "$KEY", OPTIONAL true)
  -> FrameHTTP
  -> log :: AccessLog("$LOG")
  -> ToServers(web);

etcd :: Membership("$ETCD", SET web.policy);
web :: ServerPool("$BACKENDS", FROM etcd, POOL "$POOL", POLICY $POLICY, HEALTH "$HEALTH",
                  PIPELINE $PIPELINE, CA "$CA");

ServeMetrics(LISTEN $METRICS);
DropPrivileges($USER);
