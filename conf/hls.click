// A proxy for HLS video, which lowers the quality in mid-segment when a client's link slows down.
//   scripts/run conf/hls.click LISTEN=127.0.0.1:8080 BACKENDS="127.0.0.1:9001 127.0.0.1:9002"
//     [DROP_FRAMES=false] [MAX_SEGMENT=16MB] [CERT=site.pem KEY=site.key] [CA=ca.pem] [POLICY=least]
//     [HEALTH=/up] [PIPELINE=n] [THREADS=n] [MEMORY=1GB] [LOG=access.json] [METRICS=host:port]
//     [HANDOVER=x.sock] [USER=name]
require(package "weir");
define($CERT, $KEY, $CA, $POLICY round_robin, $HEALTH, $PIPELINE 1, $DROP_FRAMES true,
       $MAX_SEGMENT 16MB, $THREADS 1, $MEMORY 0, $LOG, $METRICS none, $HANDOVER, $USER "");

clients :: FromClients($LISTEN, THREADS $THREADS, MEMORY $MEMORY, HANDOVER "$HANDOVER")
  -> TerminateTLS("$CERT", "$KEY", OPTIONAL true)
  -> FrameHTTP
  -> log :: AccessLog("$LOG")
  -> hls :: AdaptHLS(DROP_FRAMES $DROP_FRAMES, MAX_SEGMENT $MAX_SEGMENT)
  -> ToServers(web);

web :: ServerPool("$BACKENDS", POLICY $POLICY, HEALTH "$HEALTH", PIPELINE $PIPELINE, CA "$CA");

ServeMetrics(LISTEN $METRICS);
DropPrivileges($USER);
