// A monitor for a mirror port: flows to EVE and to an IPFIX collector, and metrics for Prometheus.
//   scripts/run conf/monitor.click IN=eth0|x.pcap [OUT=flows.json] [COLLECTOR=127.0.0.1:4739]
//     [METRICS=127.0.0.1:9347] [INTERIM=300s] [THREADS=n] [MEMORY=2GB] [USER=name]
require(package "weir");
define($OUT -, $COLLECTOR 127.0.0.1:4739, $METRICS 127.0.0.1:9347, $INTERIM 300s,
       $THREADS 1, $MEMORY 0, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> copies :: RemoveDuplicates
  -> flows :: FlowClassifier(MEMORY $MEMORY)
  -> tcp :: TCPTracker
  -> all :: EventDispatcher
  -> Discard;

log :: FlowLog(all.end, "$OUT");
long :: LongFlow(all.start, $INTERIM);
interim :: FlowLog(long, "$OUT");
ipfix :: ExportIPFIX(all.end, COLLECTOR $COLLECTOR, ACTIVE_TIMEOUT $INTERIM);
metrics :: ServeMetrics(all.end, $METRICS);

DropPrivileges($USER);
