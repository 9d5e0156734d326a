#ifndef WEIR_FROMINTERFACE_HH
#define WEIR_FROMINTERFACE_HH
#include "livefeed.hh"
CLICK_DECLS

/*
=c

FromInterface(DEVNAME [, I<keywords>])

=s netdevices

reads packets from a network interface, on one thread or several

=d

Emits what the Linux interface DEVNAME sees, in batches, from one AF_PACKET ring for each thread. It
needs root or CAP_NET_RAW. It sleeps while the link is silent, and a chain behind it goes on expiring
flows. When the kernel drops packets, a line on standard error says so, at most once a minute.

Packets have the kernel's timestamps and their link type. VLAN tags that the card took off are put
back, and checksums that were left to the card are finished. An interface that goes down, or is
removed and made again, is waited for. docs/live.md is the guide.

Keyword arguments are:

=over 8

=item THREADS

How many threads share the packets, up to 256. FastClick needs a C<-j> at least as large. Default is
1.

=item STEER

Which of a packet's outermost addresses choose its thread: C<pair>, C<source> or C<destination>. The
same addresses give the same thread on every interface with as many THREADS. C<pair> keeps both
directions of a flow together. The other two are for an element that rewrites one address, and steer
an ICMP error as they would a reply to the packet that it quotes. Default is C<pair>.

=item PROMISC

Boolean. Whether to take frames for other hosts too. Default is true.

=item OUTBOUND

Boolean. Whether to take what this host sends too. Default is true, unless the graph has an element
that sends to an interface.

=item SPLIT

Boolean. Whether to cut TCP segments that GRO, GSO or TSO merged back into those on the wire. Merged
UDP datagrams always are. Default is false, unless the graph has an element that sends to an
interface.

=item LOW_LATENCY

Boolean. If true, a packet waits up to 1 ms for others to share its batch, and otherwise up to
16 ms. Default is false, unless the graph has an element that sends to an interface.

=item BUFFER

The size of each thread's ring, from 1MB to 2GB. With LOW_LATENCY, a second ring of half that size
takes frames of over 16,000 bytes. Default is 64MB.

=item BURST

Integer from 1 to 8192. The most packets in one batch. Default is 256.

=item QUIET

Boolean. Leaves out the counts on standard error at the end of a run. Default is false.

=back

=h count read-only

The number of packets emitted.

=h bytes read-only

Their lengths, summed.

=h drops read-only

The number of packets that the kernel dropped, because a ring was full or as C<undescribed>.

=h undescribed read-only

The number of merged frames that the kernel dropped because it cannot say how to cut them up.

=h up read-only

Whether the interface is up, with a carrier.

=e

  FromInterface(eth1, THREADS 4) -> FlowClassifier -> TCPTracker -> all :: EventDispatcher -> Discard;
  FlowLog(all.end, flows.json);

=a

ToInterface, FromCapture, RemoveDuplicates, FromDevice
*/
class FromInterface : public SourceElement {
  public:
    const char *class_name() const override { return "FromInterface"; }
    /// Without the privilege to capture, it fails before any log is opened.
    int configure_phase() const override { return CONFIGURE_PHASE_PRIVILEGED; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    void add_handlers() override;

    bool run_task(Task *) override { return _feed->push_some(); }
    void selected(int, int) override { task(lane()).reschedule(); }
    void run_timer(Timer *) override { _feed->watch_interface(); }
    bool is_live() const override { return true; }
    bool is_behind() const override { return _feed->is_behind(); }

    const String &device() const { return _device; }
    weir::io::live::Steer steer() const { return _options.steer; }

  private:
    template <auto Total>
    std::string total() {
        return std::to_string(_feed ? _feed->totals().*Total : 0);
    }
    std::string up() const { return _feed && _feed->is_up() ? "true" : "false"; }

    String _device;
    weir::io::live::RingOptions _options;
    std::unique_ptr<weir::host::LiveFeed> _feed;
};

CLICK_ENDDECLS
#endif
