// Alerts on web servers that are slow to reply, and logs each flow's slowest reply.
//   CLICKPATH=weir-runner weir replytime.click IN=x.pcap [LIMIT=1s]
require(package "weir", package "replytime");
define($LIMIT 1s);

FromCapture("$IN", STOP true) -> FlowClassifier -> TCPReassembler
  -> web :: EventDispatcher(SCOPE "tcp port 80") -> Discard;

reply :: ReplyTime(web.data, LIMIT $LIMIT);
AlertLog(reply.late);
FlowLog(web.end, WITH reply);
