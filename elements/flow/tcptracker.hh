#ifndef WEIR_TCPTRACKER_HH
#define WEIR_TCPTRACKER_HH
#include "tcpelement.hh"
CLICK_DECLS

/*
=c

TCPTracker([I<keywords>])

=s flow

follows the state of TCP connections

=d

A stage of a FlowClassifier's chain. It follows both ends of each connection, including midstream
connections, notices a reused pair of ports, and reports retransmissions and gaps, all as
TCPReassembler does. It reads and keeps no payload, so there is no C<data> event.

It takes all of TCPReassembler's keywords, so that either can replace the other.

=over 8

=item OVERLAP

=item VERIFY

=item DEPTH

=item HISTORY_MEMORY

These concern bytes, and have no effect here.

=item HOLD

=item HOLES

=item MEMORY

=item REORDER_WAIT

=item ONE_SIDED_WAIT

These decide when a hole becomes a gap. See TCPReassembler.

=back

=h stream_bytes read-only

Always 0.

=h gap_bytes read-only

The number of stream bytes that were never seen.

=h retransmissions read-only

The number of segments that overlapped what their receiver already had.

=h held_memory read-only

The bytes of memory that record holes now.

=e

  FromCapture(x.pcap, STOP true) -> FlowClassifier -> TCPTracker
    -> all :: EventDispatcher -> Discard;
  FlowLog(all.end);

=a

TCPReassembler, FlowClassifier, EventDispatcher
*/
class TCPTracker : public TCPElement {
  public:
    TCPTracker() : TCPElement(false) {}
    const char *class_name() const override { return "TCPTracker"; }
};

CLICK_ENDDECLS
#endif
