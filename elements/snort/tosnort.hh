#ifndef WEIR_TOSNORT_HH
#define WEIR_TOSNORT_HH
#include <click/batchelement.hh>
#include <click/task.hh>
#include <atomic>
#include <optional>
#include <set>
#include "../base/chainhead.hh"
#include "snortstage.hh"
#include "upstream.hh"
CLICK_DECLS

/*
=c

ToSnort([SOCKET, I<keywords>])

=s comm

shows packets to Snort, over DPDK rings

=d

Hands each packet to Snort, and keeps it until the verdict returns. FromSnort then emits it; without a
FromSnort it is freed. With SNORT, it starts and restarts its Snorts itself. Otherwise it waits for
Snorts that were started with C<--daq dpdkring>, or for a FromChain or another program. docs/snort.md is
the guide.

A flow's C<end> event waits for the verdicts on all of its packets, so a FlowLog tells what Snort did.

One FlowClassifier must lie on every path to ToSnort, on the same thread. An AggregateIPFlows may take
its place, and its aggregate and paint are then the flow's number and direction. Packets that are already
in a DPDK pool are not copied. Others are copied once, and Linux cooked, raw IP and loopback frames
get an Ethernet header in the copy. A frame on any other link, or above 67,584 bytes, is treated as
FAIL says.

Keyword arguments are:

=over 8

=item SNORT

The command that runs Snort 2.9 or Snort 3, such as C<"snort -c snort.conf">. No shell reads it: blanks
separate its words, and quotes keep a word together. ToSnort adds the options for the link. If a Snort
cannot start, the run fails with Snort's own message. Default is none.

=item DAQ_DIR

With SNORT, the folder of the dpdkring module. Default is where it was installed along with Weir.

=item SOCKET

The Unix socket on which to wait for Snort. Default is F</run/weir-snort.sock>, as in the DAQ module.
With SNORT, it is one in a private folder.

=item INLINE

Boolean. If true, a passive Snort is refused, since it would drop nothing, and SNORT gets C<-Q>. Default
is true if the classifier is INLINE, if FromSnort's output 1 leads to more than a Discard, or if its packets go on to an
interface.

=item USER

The one user, besides root, who may open the socket. Default is the graph's own.

=item GROUP

A group that may open it too. Default is none.

=item SNORTS

How many Snorts to serve, up to 16. One more is refused. Each packet thread of Snort 3 counts as one.
Default is 1, or the C<-z> of SNORT.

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
and the driver does not stop before the last verdict. Packets that a Snort leaves unjudged are shown
to the next one. Default is true if there is one.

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

=h restarts read-only

With SNORT, how often a Snort has died and been started again.

=h processes read-only

The process IDs of the Snorts that are attached.

=h reload write-only

With SNORT, tests the configuration with C<snort -T>, and sends SIGHUP to the Snorts if it is good. A
reload of the chain does so too, if it has a SnortEvents.

=h buffers read-only

The number of DPDK buffers that hold copies now.

=e

  FromCapture(x.pcap, STOP true) -> FlowClassifier -> snort :: ToSnort(/tmp/snort.sock);
  FromSnort(snort) -> ToDump(passed.pcap, SNAPLEN 0);

=a

FromSnort, SnortEvents, FromChain, AnnounceFlow, FlowClassifier, IgnoreFlow
*/
class ToSnort : public BatchElement, private ChainListener {
  public:
    const char *class_name() const override { return "ToSnort"; }
    const char *port_count() const override { return PORTS_1_0; }
    const char *processing() const override { return PUSH; }
    /// After the sources that it may pause, and before the classifier whose flows it follows.
    int configure_phase() const override { return CONFIGURE_PHASE_DEFAULT + 50; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    Element *hotswap_element() const override;
    void take_state(Element *old, ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    void add_handlers() override;

    void push(int port, Packet *packet) override;
    void push_batch(int port, PacketBatch *batch) override;
    bool run_task(Task *) override;
    void selected(int descriptor, int mask) override;

    /// Returns false if another element is the outlet already.
    bool set_outlet(BatchElement &outlet) { return !std::exchange(_graph.outlet, &outlet); }
    void announce(const weir::Flow &flow, bool ended);
    /// Has the Snorts that it started read their rules again. Any thread may call it.
    void request_reload();

  private:
    using Stage = weir::host::SnortStage;

    void prepare_launch(const std::string &daq_folder, bool has_snorts);
    int check_place(ErrorHandler *errh);
    int find_filters(ErrorHandler *errh);
    bool forwards_packets() const;
    std::string description() const;
    void begin();
    bool has_stage() const { return _stage && _stage->graph().owner == this; }
    weir::io::snort::Offer offer_of(Packet &packet, weir::Time wall_time);
    void drive();
    void pass_on_finished_flows();
    void hold_driver(bool hold);
    std::set<pid_t> processes() const;
    void add_link_handler(const char *name, size_t offset);

    void find_neighbours();
    void after_batch(uint32_t engine) override;
    bool holds_ends() const override { return true; }
    void conclude() override;

    weir::io::snort::LinkOptions _options;
    std::string _command;
    std::optional<Stage::Launch> _launch;
    std::optional<bool> _wait;
    std::optional<bool> _inline;
    bool _skip_ignored = false;

    weir::host::Upstream _upstream;
    Stage::Graph _graph;
    std::shared_ptr<Stage> _stage;
    /// The ends of flows go through a chain's ToSnorts in turn, so that each has finished with a
    /// flow before it is released.
    ToSnort *_previous = nullptr;
    ToSnort *_next = nullptr;
    Task _task{this};
    std::atomic<bool> _must_reload{false};
    uint32_t _newest_aggregate = 0;
    bool _is_holding = false;
    bool _has_concluded = false;
};

CLICK_ENDDECLS
#endif
