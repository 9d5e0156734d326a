// Accounting that catches data hidden in forged retransmissions, as mOS's Abacus does. It writes an
// EVE alert for each such flow, and a record with the bills of every flow.
//   scripts/run conf/abacus.click IN=x.pcap|eth0 [OUT=log.json] [SCOPE="net 10.0.0.0/8"]
//     [THREADS=n] [USER=name]
// HISTORY=0 compares samples alone, and SAMPLED=0 the history alone. docs/monitors.md has the odds.
require(package "weir");
define($OUT -, $HISTORY 64KB, $SAMPLED 16MB, $UNCHECKED 64KB, $THREADS 1, $USER "");

FromCapture("$IN", STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier(CHECKSUM count)    // a damaged copy is no forgery
  -> tcp :: TCPReassembler
  -> cell :: EventDispatcher(SCOPE "${SCOPE-}")
  -> Discard;

// A flow pays for its new bytes, until it forges a retransmission. Then it pays for every packet.
goodput :: FlowAccount(cell.data);
penalty :: FlowAccount(cell.packet, SUBSCRIBED false, ARREARS true);
fake :: FakeRexmit(cell.rexmit, HISTORY $HISTORY, SAMPLED $SAMPLED);
alert :: AlertLog(fake, "$OUT");
Subscribe(fake, penalty);
Unsubscribe(fake, goodput alert);

// So does a flow that resends too much of what can no longer be checked, but without an alert.
blind :: EventFilter(cell.rexmit, "fake.unchecked_bytes > $UNCHECKED");
Subscribe(blind, penalty);
Unsubscribe(blind, goodput);

// Payload that is in no stream is neither new nor resent, so it has a bill of its own.
outside :: EventFilter(cell.error,
  "anomaly in {out_of_window, data_before_start, data_after_fin} and payload_length > 0");
stray :: FlowAccount(outside);

log :: FlowLog(cell.end, "$OUT", WITH goodput penalty stray fake);

DropPrivileges($USER);
