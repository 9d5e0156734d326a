// Logs the commands that Redis gets, and alerts on FLUSHALL and on stored SSH keys.
//   CLICKPATH=weir-runner weir redis.click IN=redis.pcap
require(package "weir", package "redis");

FromCapture("$IN", STOP true) -> FlowClassifier -> TCPReassembler
  -> all :: EventDispatcher -> Discard;

redis :: ParseProtocol(all.data);
ProtocolLog(redis);

flush :: EventFilter(redis.command, "redis.command == 'FLUSHALL'");
AlertLog(flush);

planted :: StreamMatch(redis.value, PATTERNS planted.txt);
AlertLog(planted);
