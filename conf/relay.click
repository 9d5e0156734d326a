// A TCP load balancer, for any protocol.
//   scripts/run conf/relay.click LISTEN=127.0.0.1:8080 BACKENDS="127.0.0.1:9001 127.0.0.1:9002"
//     [CERT=site.pem KEY=site.key] [CA=ca.pem] [POLICY=least]
//     [THREADS=n] [MEMORY=1GB] [LOG=access.json] [METRICS=host:port] [HANDOVER=x.sock] [USER=name]
require(package "weir");
define($CERT, $KEY, $CA, $POLICY round_robin,
       $THREADS 1, $MEMORY 0, $LOG, $METRICS none, $HANDOVER, $USER "");

clients :: FromClients($LISTEN, THREADS $THREADS, MEMORY $MEMORY, HANDOVER "$HANDOVER")
  -> TerminateTLS("$CERT", "$KEY", OPTIONAL true)
  -> log :: AccessLog("$LOG")
  -> ToServers(servers);

servers :: ServerPool("$BACKENDS", POLICY $POLICY, CA "$CA");

ServeMetrics(LISTEN $METRICS);
DropPrivileges($USER);
