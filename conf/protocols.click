// One EVE record for each HTTP transaction, TLS handshake and DNS message, on any port.
//   scripts/run conf/protocols.click IN=x.pcap [OUT=eve.json]
require(package "weir");
define($OUT -);

FromCapture("$IN", STOP true)
  -> flows :: FlowClassifier
  -> tcp :: TCPReassembler
  -> all :: EventDispatcher
  -> Discard;

http :: ParseHTTP(all.data);
tls :: ParseTLS(all.data);
dns :: ParseDNS(all.data);                      // UDP too

ProtocolLog(http, "$OUT");
ProtocolLog(tls, "$OUT");
ProtocolLog(dns, "$OUT");
