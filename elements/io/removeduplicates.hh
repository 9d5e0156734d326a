#ifndef WEIR_REMOVEDUPLICATES_HH
#define WEIR_REMOVEDUPLICATES_HH
#include <click/batchelement.hh>
#include "../base/framereader.hh"
#include "../base/perthread.hh"
#include "io/live/duplicates.hh"
CLICK_DECLS

/*
=c

RemoveDuplicates([I<keywords> WINDOW, COPIES])

=s flow

removes the extra copies that a mirror port makes

=d

A switch that mirrors both what enters and what leaves shows each packet twice. This element passes
the first, and sends the copy to output 1, or frees it if there is none. Put it in front of a
FlowClassifier.

A copy has the same innermost IP datagram, apart from its hop limit, traffic class and header
checksum; link headers, VLAN tags and tunnels may differ. A retransmission nearly always has another
IP ID or TCP timestamp. One that does not is still kept if it comes after WINDOW, if it comes after
the first packet's own copies, or if the earlier packets between its addresses had no copies. So the
element does no harm on a link that has none. Packets that are not IP all pass.

It goes by packets' timestamps. Each thread remembers 65,536 packets, and forgets old ones first.

Keyword arguments are:

=over 8

=item WINDOW

How long after a packet its copy may come. Default is 5ms.

=item COPIES

The most copies that are removed for one packet. Default is 1.

=back

=h count read-only

The number of packets removed.

=e

  FromInterface(eth1) -> RemoveDuplicates -> FlowClassifier -> TCPTracker -> Discard;

=a

FromInterface, FromCapture
*/
class RemoveDuplicates : public BatchElement {
  public:
    RemoveDuplicates() { in_batch_mode = BATCH_MODE_YES; }

    const char *class_name() const override { return "RemoveDuplicates"; }
    const char *port_count() const override { return PORTS_1_1X2; }
    const char *processing() const override { return PUSH; }
    /// After a FromDump, which it asks for its link type.
    int configure_phase() const override { return CONFIGURE_PHASE_DEFAULT + 1; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;

    void push(int port, Packet *packet) override;
    void push_batch(int port, PacketBatch *batch) override;

  private:
    struct alignas(64) Share {
        Share(weir::Time window, uint32_t copies) : duplicates(window, copies) {}
        weir::io::live::Duplicates duplicates;
        uint64_t removed = 0;
    };
    std::string count() const;

    weir::Time _window = 5 * weir::millisecond;
    uint32_t _copies = 1;
    weir::host::FrameReader _frames;
    weir::host::PerThread<Share> _shares;
};

CLICK_ENDDECLS
#endif
