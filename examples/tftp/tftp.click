// TFTP transfers, their failures, and passwords in uploaded files (docs/layer-tutorial.md).
//   weir-layers build tftp.py && weir tftp.click IN=tftp.pcap
require(package "weir");

FromCapture("$IN", STOP true) -> FlowClassifier -> LayerStack(tftp.so)
  -> all :: EventDispatcher -> Discard;

tftp :: LayerEvents(all.layer);
FlowLog(all.end, WITH tftp);

missing :: EventFilter(tftp.failure, "tftp.code == 1");
EventLog(missing);

secret :: StreamMatch(all.data, PATTERNS secrets.txt);
AlertLog(secret);
