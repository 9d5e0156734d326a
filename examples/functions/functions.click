// Runs the functions in a folder, which is read again at SIGHUP, and logs their alerts and fields.
//   weir functions.click IN=x.pcap|eth0 [FUNCTIONS=functions] [OUT=log.json] [THREADS=n]
require(package "weir");
define($FUNCTIONS functions, $OUT -, $THREADS 1);

FromCapture("$IN", STOP true, THREADS $THREADS) -> flows :: FlowClassifier -> TCPReassembler
  -> all :: EventDispatcher -> Discard;

run :: RunFunctions(all.data, "$FUNCTIONS", ALSO start end);
AlertLog(run, "$OUT");
FlowLog(all.end, "$OUT", WITH run);
