#ifndef WEIR_TCPREASSEMBLER_HH
#define WEIR_TCPREASSEMBLER_HH
#include "tcpelement.hh"
CLICK_DECLS

/*
=c

TCPReassembler([I<keywords>])

=s flow

rebuilds the byte streams of TCP connections

=d

A stage of a FlowClassifier's chain. It does all that TCPTracker does, and gives each direction's
bytes to C<data> subscribers, in order. Packets are never held back: early bytes are copied, and
wait until the hole before them is filled. If a midstream connection, whose handshake was not seen,
later gets bytes that precede the first ones seen, its streams are delivered again from the earlier
start.

A hole that cannot be filled is reported as a C<gap> error, and the stream goes on behind it. That
happens after one of the waits below, at one of the limits, or when the flow ends. In a chain with
INLINE, a hole that its receiver has not acknowledged is never given up; a segment that would exceed
a limit is dropped instead. Each time a limit acts, it raises a C<hold_limit> error.

In a chain with INLINE, the receiver gets only bytes that subscribers have read. Delivered bytes are
kept until they are acknowledged, and a retransmission that differs from them is dropped, as is a
segment with a wrong checksum. Old bytes that cannot be compared are cut from their segment, and the
URG flag is cleared. The kept bytes may take 25% of the process's memory cap.

Keyword arguments are:

=over 8

=item OVERLAP

C<first> or C<last>: which bytes win where a segment overlaps others that are waiting. If they
differ, that is an C<overlap_conflict> error. Delivered bytes are final. Default is C<first>.

=item VERIFY

Boolean. Whether a passive chain checks segments as an inline one always does. It then compares
every retransmission with the delivered bytes, and waits for the sound copy of a segment with a
wrong checksum. This costs a checksum and a copy of every payload. Default is false.

=item DEPTH

How many bytes of each stream to deliver, such as C<1MB>. With INLINE, a flow whose stream is longer
is blocked. Default is 0, which means all.

=item HOLD

How many bytes of one stream may wait. Default is 32MB.

=item HOLES

How many holes one stream may have. Default is 262144.

=item MEMORY

The cap for the waiting bytes of all streams, bookkeeping included. Streams fall into three groups:
those with no ACK seen, those that have delivered no bytes yet, and the rest. The oldest stream of
the group that takes most memory is evicted first. Default is 70% of the process's memory cap.

=item HISTORY_MEMORY

The cap for the delivered bytes that subscribers such as FakeRexmit may look back at. Closed streams
are evicted first, then the quietest. Default is 25% of the process's memory cap.

=item REORDER_WAIT

How long to wait for bytes that their receiver has already acknowledged. Default is 1s.

=item ONE_SIDED_WAIT

How long to wait at a hole if the receiver's packets are not seen. Default is 120s.

=back

=h stream_bytes read-only

The number of bytes delivered.

=h gap_bytes read-only

The number of stream bytes that were never seen.

=h retransmissions read-only

The number of segments that overlapped what their receiver already had.

=h held_memory read-only

The bytes of memory that waiting data takes now.

=e

  FromCapture(x.pcap, STOP true) -> FlowClassifier -> TCPReassembler(OVERLAP last)
    -> all :: EventDispatcher -> Discard;
  StreamDump(all.data, streams);

=a

TCPTracker, FlowClassifier, EventDispatcher, StreamDump, StreamMatch
*/
class TCPReassembler : public TCPElement {
  public:
    TCPReassembler() : TCPElement(true) {}
    const char *class_name() const override { return "TCPReassembler"; }
};

CLICK_ENDDECLS
#endif
