#ifndef WEIR_FLOWCLASSIFIER_HH
#define WEIR_FLOWCLASSIFIER_HH
#include <memory>
#include "../base/chainhead.hh"
#include "../base/perthread.hh"
#include "../base/reloader.hh"
#include "../output/blocklog.hh"
#include "chainthread.hh"
#include "drain.hh"
#include "legacy.hh"
#include "engine/core/lockstep.hh"
CLICK_DECLS

/*
=c

FlowClassifier([I<keywords>])

=s flow

sorts packets into flows, and heads a chain

=d

Decodes each packet down to its innermost IP datagram, opening tunnels and joining fragments, and
finds its flow. Both directions are one flow. Packets are not held back, and only a subscriber
changes them.

A chain is a FlowClassifier and the stages wired directly behind it: TCPTracker or TCPReassembler,
and any EventDispatchers. Each packet goes through all of them, and through every subscriber, before
the next one starts, so results never depend on how packets are batched. Other elements go before or
after the chain.

A chain has one engine for each thread that feeds it. Each of its sources must use all of those
threads, and keep a flow on one; the port of a FromDPDKDevice is set to symmetric RSS for that.
 Caps and handlers are totals, and each engine has an equal share of
a cap.

Packets leave by the last stage's output. Those that a verdict drops leave by the classifier's
output 1, or are freed if it has none. Those that subscribers send leave by output 2, after the batch
that caused them; a chain with such a subscriber must connect it. Every packet gets a flags annotation
(byte 36) and a flow ID (bytes 40 to 47), and has its network and transport headers set for stock IP
elements. docs/fastclick.md says what may stand before and behind a chain.

Keyword arguments are below. A timeout of 0 never expires.

=over 8

=item LINK

What packets start with: C<ethernet>, C<ip>, C<sll>, C<sll2> or C<null>. Default is C<auto>, which
follows the source's link type and the headers that other elements have added or stripped.

=item CLOCK

C<packet> takes time from each packet's timestamp and, behind FromInterface, from the system's clock
while the link is silent. C<wall> always uses the system's clock. Default is C<auto>, which is C<wall>
behind a source that sets no timestamps, such as FastUDPFlows or FromDPDKDevice, and otherwise C<packet>.

=item INLINE

Boolean. Whether receivers get only what passes here. See TCPReassembler. Default is false.

=item CAPACITY

The most flows at once, up to 268435456. Memory is taken only as flows arrive. A full table evicts
flows that are past their timeout first, then closed, unanswered and half-open ones, then other quiet
ones, and blocked ones last. Default is 4194304.

=item IDLE_TIMEOUT

For every flow but tracked TCP. Default is 300s.

=item TCP_TIMEOUT

For established connections. Default is 7440s, which outlasts TCP's keep-alives.

=item HANDSHAKE_TIMEOUT

For connections that are not yet established. Default is 120s.

=item CLOSED_TIMEOUT

For closed connections, so that late packets still find their flow. Default is 120s.

=item ACTIVE_TIMEOUT

Ends a flow this long after its first packet; the next packet starts another. It does not apply to a
blocked flow, or to one that is inspected inline. Default is 0.

=item INSPECTED_TIMEOUT

For a connection that is blocked, or whose streams are being matched or written to files, until both
of its FINs are acknowledged. It applies where it is longer than the timeouts above, so that no
pause hides a match. If such a connection goes on after it was expired or evicted, that is a
C<flow_evicted> error, and inline it is blocked. Default is 0 for a capture and 24 hours on a live
link. In a passive chain that sets its own TCP_TIMEOUT, HANDSHAKE_TIMEOUT or CLOSED_TIMEOUT, by
default only those apply.

=item TUNNEL_DEPTH

How many nested tunnels to open. At a lower depth than 16, a packet counts in the flow around the
first tunnel that stays closed. Default is 16, and a packet with more has C<too_many_layers>.

=item TUNNEL_ID

Boolean. If true, VNIs, GRE keys, ERSPAN sessions and TEIDs are part of the flow key. If false, they
are ignored. By default they tell flows apart, but each direction of a flow may have its own; see
docs/decoding.md.

=item TEREDO_ANY_PORT

Boolean. Whether to open Teredo between peers and relays, which is known only by the shape of its
payload. Default is false: only port 3544 is opened, as in Wireshark and Suricata.

=item VLAN

Boolean. Whether VLAN IDs tell flows apart. Default is true.

=item INFER_ICMP_CLIENT

Boolean. Whether an ICMP flow that starts with a reply has that reply's receiver as its client. If
false, the client is whoever sends first, as in Suricata. Default is true.

=item CHECKSUM

C<ignore>, C<count> or C<require>. With C<count>, a wrong checksum is a C<bad_checksum> error. With
C<require>, TCP also ignores that segment. Default is C<ignore>, since a capture taken on a host that
offloads checksums is full of wrong ones.

=item FRAGMENT_TIMEOUT

How long to wait for the rest of a datagram; not 0. Default is 60s.

=item FRAGMENT_MEMORY

The cap for stored fragments. The oldest datagram is evicted first. Default is 5% of MEMORY, and at
least 32MB.

=item MEMORY

A cap on the resident memory of the whole process, such as C<2GB>. Near it, the flow table stops
growing, then history, fragments and bytes behind holes are evicted, and last flows. The default, which 0
also stands for, is half of the machine's memory, or 80% of the control group's limit if that is less.

=item PAINT

Boolean. Sets the paint annotation to 0 for a client's packets and to 1 for a server's, unless a
PaintFlow has painted the flow. Default is false.

=item AGGREGATE

Boolean. Sets the aggregate annotation to a number that counts the chain's flows from 1, or to 0
outside any flow. It is not the C<flow_id> of logs, which is too wide. Default is false.

=item QUIET

Boolean. Leaves out the summary on standard error at the end of a run. Default is false.

=back

=h packets read-only

The number of packets that came in.

=h flows read-only

The number of flows that started.

=h active read-only

The number of flows in the table now.

=h orphans read-only

The number of packets with no usable IP datagram.

=h fragments read-only

The number of packets that were stored until their datagram was whole.

=h dropped read-only

The number of packets that verdicts dropped.

=h evicted read-only

The number of flows that a full table ended.

=h sent read-only

The number of packets that subscribers sent.

=h forests read-only

The number of different sets of subscriptions that are stored.

=h I<error> read-only

One counter for each name of the C<error> event, such as C<gap> or C<bad_checksum>.

=h I<timeout> read/write

C<idle_timeout>, C<tcp_timeout>, C<handshake_timeout>, C<closed_timeout>, C<active_timeout> and
C<inspected_timeout>, in seconds. A new value applies to open flows too.

=h flush write-only

Ends every flow now, as the end of a run does. Use it before reading the final counters.

=h reload write-only

Does for this chain what SIGHUP does for all: reopens its logs, and reads its pattern, rule and
signature files again. It returns at once, and the work is done on another thread. A file that is
bad gets a message, and the old one stays in force.

=h reloads read-only

The number of reloads that have finished.

=h reload_failures read-only

The number of files that those could not use.

=e

  FromCapture(x.pcap, STOP true) -> flows :: FlowClassifier(IDLE_TIMEOUT 60s) -> TCPTracker
    -> all :: EventDispatcher -> Discard;
  FlowLog(all.end);

=a

TCPTracker, TCPReassembler, EventDispatcher, FromCapture
*/
class FlowClassifier : public ChainHead {
  public:
    const char *class_name() const override { return "FlowClassifier"; }
    const char *port_count() const override { return "1/1-3"; }
    /// Late, so that it starts after its subscribers and ends its flows while their logs are open.
    int configure_phase() const override { return CONFIGURE_PHASE_DEFAULT + 100; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    Element *hotswap_element() const override;
    void take_state(Element *old, ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    void add_handlers() override;
    void adjust(weir::Options &options) const override;
    void revise(const Element &changed) override;
    int load(Element &element, const Load &load, ErrorHandler *errh) override;

    void push(int port, Packet *packet) override;
    void push_batch(int port, PacketBatch *batch) override;
    void run_timer(Timer *timer) override;

    /// A FromCapture with several threads calls these around each block, on each thread.
    void begin_block(const std::vector<weir::Time> &stamps);
    void end_block();

    /// Raises `error` for a packet that an element before or behind the chain drops, so that the
    /// chain's logs record it. The packet is null if it is already gone.
    void report_dropped(const Packet *packet, weir::Anomaly reason) {
        _threads.own().report_dropped(packet, reason);
    }

    /// For late verdicts, in a chain with one thread. Valid after `initialize`.
    weir::Engine &engine() { return _threads.own().engine(); }
    /// With its LINK and CLOCK. Valid once it is configured.
    const weir::host::FrameReader &frame_reader() const { return _settings.frames; }
    /// See `ChainThread::call`.
    template <typename Job>
    void call(Job job) {
        _threads.own().call(job);
    }
    /// For a source that `classifies`: see `Engine::end`.
    void end_classified(const weir::Ending &ending, std::string_view app_proto,
                        std::string_view former_app_proto);
    /// For a source that `classifies`: the other graph has gone.
    void end_all_classified() {
        if (_settings.upstream)
            flush(weir::EndReason::shutdown);
    }

  private:
    /// A hot-swap that has been prepared, and waits for the old graph to stop.
    struct Swap {
        FlowClassifier *old;
        std::vector<std::shared_ptr<weir::Revision>> revisions; ///< by engine
        weir::host::Legacy legacy;
    };

    int check_outputs(ErrorHandler *errh);
    int survey_sources(size_t threads, ErrorHandler *errh);
    bool is_pushed_by(Element &source);
    weir::Options engine_options(uint32_t engine, uint32_t engines);
    void make_plan();
    void make_engines(const std::vector<int> &threads);
    FlowClassifier *find_predecessor(uint32_t engines);
    bool holds_ends() const;
    void take_charge();
    void conclude();
    void add_timeout_handlers();
    weir::Time default_inspected_timeout() const;
    std::shared_ptr<weir::LostFlows> lost_flows_for(const weir::Options &totals);
    void start_reloader();
    void report_unknown_links();
    void finish(weir::EndReason reason);
    void flush(weir::EndReason reason);

    weir::Options _options;
    weir::host::ChainSettings _settings;
    bool _has_inspected_timeout = false;
    bool _quiet = false;
    bool _shares_capture = false;
    bool _has_flows = false; ///< false while the engines belong to the other graph of a hot-swap
    weir::Plan _plan;
    weir::NodeId _element_nodes = 0; ///< the plan's later nodes are those of `_blocks`
    std::optional<Swap> _swap;

    weir::host::BlockLog _blocks{*this};
    weir::host::Drain _drain;
    weir::host::Reloader _reloader;
    Timer _reload_timer{this};
    std::vector<weir::Follower> _followers; ///< one for each thread, if they share a capture
    weir::host::PerThread<weir::host::ChainThread> _threads;
};

CLICK_ENDDECLS
#endif
