#ifndef WEIR_TOSNORT_HH
#define WEIR_TOSNORT_HH
#include <click/batchelement.hh>
#include <click/task.hh>
#include <optional>
#include "io/snort/link.hh"
#include "snortsink.hh"
#include "upstream.hh"
CLICK_DECLS

/*
=c

ToSnort([SOCKET, I<keywords>])

=s comm

shows packets to Snort, over DPDK rings

=d

Hands each packet to a Snort that was started with C<--daq dpdkring>, and keeps it until the verdict
returns. FromSnort then emits it; without a FromSnort it is freed. Either program may start first,
and either may restart. docs/snort.md is the guide.

One FlowClassifier must lie on every path to ToSnort, on the same thread. Packets that are already
in a DPDK pool are not copied. Others are copied once, and Linux cooked, raw IP and loopback frames
get an Ethernet header in the copy. A frame on any other link, or above 67,584 bytes, is treated as
FAIL says.

Keyword arguments are:

=over 8

=item SOCKET

The Unix socket on which to wait for Snort. Default is F</run/weir-snort.sock>, as in the DAQ module.

=item USER

The one user, besides root, who may open the socket. Default is the graph's own.

=item GROUP

A group that may open it too. Default is none.

=item SNORTS

How many Snorts to serve, up to 16. One more is refused. Default is 1.

=item SHARE

C<split> gives each pair of addresses to one Snort. C<copy> gives every packet to every Snort, and
all must be passive. Default is C<split>.

=item METADATA

C<off>, C<checked> or C<thesis>. With C<checked>, a packet whose headers and checksums are all in
order is marked so. With C<thesis>, a Snort that can is also told to find flows by their numbers;
inline, a packet of such a flow that fails the checks is then dropped. Default is C<off>.

=item OFFLOAD

Boolean. Whether to act on Snort's WHITELIST and BLACKLIST verdicts for the rest of a flow, and
spare it those packets. Default is false.

=item DEPTH

A size. Once a flow's frames add up to it, the rest pass unseen. Default is 0, for no limit.

=item SKIP_IGNORED

Boolean. Whether flows pass unseen from the packet on which an IgnoreFlow acts. Default is false.

=item FAIL

What becomes of a packet that no Snort can judge: C<closed> drops it, and C<open> lets it pass.
Default is C<closed>.

=item WAIT

Boolean. If true, the FromCapture or FromDump upstream is held back while Snort is busy or absent,
and the driver does not stop before the last verdict. Default is true if there is one.

=item CAPACITY

The most packets in flight for each Snort, up to 1048576. Without WAIT, further ones are dropped.
Default is 4096.

=item TIMEOUT

Without WAIT, a Snort that gives no verdict for this long counts as absent until it attaches again.
At least 10ms. Default is 1s.

=item QUIET

Boolean. Leaves out the messages about Snorts, and the summary. Default is false.

=back

=h sent read-only

The number of packets that came in. It always equals the sum of the next five.

=h passed read-only

The number that Snort saw and let through.

=h blocked read-only

The number that Snort's verdicts stopped, offloaded ones included.

=h dropped read-only

The number that were lost for any other reason.

=h bypassed read-only

The number that went through without a verdict.

=h in_flight read-only

The number that have yet to leave.

=h offloaded read-only

The number that got their flow's cached verdict, without being shown to Snort.

=h skipped read-only

The number that DEPTH and SKIP_IGNORED let through.

=h overflows read-only

The number that found CAPACITY used up.

=h uninspected read-only

The number that no Snort could judge.

=h checked read-only

The number that were marked as checked.

=h strays read-only

With METADATA C<thesis>, the number that failed the checks in a flow that Snort finds by number.

=h copies read-only

The number that had to be copied.

=h injected read-only

The number of packets that Snort made.

=h refusals read-only

How often a Snort was turned away, or sent a corrupt reply.

=h attached read-only

The number of Snorts that are taking packets now.

=h buffers read-only

The number of DPDK buffers that hold copies now.

=e

  FromCapture(x.pcap, STOP true) -> FlowClassifier -> snort :: ToSnort(/tmp/snort.sock);
  FromSnort(snort) -> ToDump(passed.pcap, SNAPLEN 0);

=a

FromSnort, AnnounceFlow, FlowClassifier, IgnoreFlow
*/
class ToSnort : public BatchElement {
  public:
    const char *class_name() const override { return "ToSnort"; }
    const char *port_count() const override { return PORTS_1_0; }
    const char *processing() const override { return PUSH; }
    /// After the sources that it may pause, and before the classifier whose flows it announces.
    int configure_phase() const override { return CONFIGURE_PHASE_DEFAULT + 50; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    void add_handlers() override;

    void push(int port, Packet *packet) override;
    void push_batch(int port, PacketBatch *batch) override;
    bool run_task(Task *) override;
    void selected(int descriptor, int mask) override;

    /// Returns false if another element is the outlet already.
    bool set_outlet(BatchElement &outlet) { return _sink.set_outlet(outlet); }
    void announce(const weir::Flow &flow, bool ended);

  private:
    int check_place(ErrorHandler *errh);
    void drive();
    void hold_driver(bool hold);
    void add_link_handler(const char *name, size_t offset);

    weir::io::snort::LinkOptions _options;
    std::optional<bool> _wait;
    bool _skip_ignored = false;
    bool _quiet = false;

    weir::host::Upstream _upstream;
    weir::host::SnortSink _sink{*this, _quiet};
    std::optional<weir::io::snort::Link> _link;
    Task _task{this};
    bool _holding = false;
};

CLICK_ENDDECLS
#endif
