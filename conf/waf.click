// A web firewall: rules on decrypted requests and replies. A `drop` rule gives 403.
//   scripts/run conf/waf.click LISTEN=127.0.0.1:8080 BACKENDS="127.0.0.1:9001 127.0.0.1:9002"
//     RULES=snort.rules [DIALECT=snort2|snort3|suricata] [HOME_NET=10.0.0.0/8] [OUT=alerts.json]
//     [CERT=site.pem KEY=site.key] [CA=ca.pem] [POLICY=least] [HEALTH=/up] [PIPELINE=n]
//     [THREADS=n] [MEMORY=1GB] [LOG=access.json] [METRICS=host:port] [HANDOVER=x.sock] [USER=name]
require(package "weir");
define($CERT, $KEY, $CA, $POLICY round_robin, $HEALTH, $PIPELINE 1,
       $OUT -, $FORMAT eve, $STRICT false, $DIALECT, $HOME_NET,
       $THREADS 1, $MEMORY 0, $LOG, $METRICS none, $HANDOVER, $USER "");

clients :: FromClients($LISTEN, THREADS $THREADS, MEMORY $MEMORY, HANDOVER "$HANDOVER")
  -> TerminateTLS("$CERT", "$KEY", OPTIONAL true)
  -> FrameHTTP
  -> log :: AccessLog("$LOG")
  -> InspectStream(tap)
  -> ToServers(web);

web :: ServerPool("$BACKENDS", POLICY $POLICY, HEALTH "$HEALTH", PIPELINE $PIPELINE, CA "$CA");

tap :: FromProxy
  -> flows :: FlowClassifier(INLINE true, MEMORY $MEMORY)
  -> TCPReassembler
  -> all :: EventDispatcher
  -> ToProxy(tap);

ids :: SnortRules(all.data, RULES "$RULES", DIALECT "$DIALECT", HOME_NET "$HOME_NET",
                  STRICT $STRICT);
alerts :: AlertLog(ids.alert, "$OUT", FORMAT $FORMAT);
AlertLog(ids.log, "$OUT", FORMAT $FORMAT);

ServeMetrics(all.end, $METRICS);
DropPrivileges($USER);
