#ifndef WEIR_EVENTDISPATCHER_HH
#define WEIR_EVENTDISPATCHER_HH
#include "chainelement.hh"
#include "perthread.hh"
CLICK_DECLS

/*
=c

EventDispatcher([I<keywords>])

=s flow

raises events for the flows in a scope

=d

A stage of a FlowClassifier's chain. It passes every packet, and raises events for the flows in its
scope. Filters and actions subscribe by naming one, as in C<web.data>. A chain may hold several
dispatchers.

For each packet, the events come in this order: C<packet> (or C<orphan>, if it is in no flow),
C<start> and C<state> on the sender's hook; C<rexmit>; then C<packet>, C<state>, C<data> and C<close>
on the receiver's hook. C<error> comes just before the loss that it reports, C<timer> when it is due,
and C<end> last of all. C<layer> is each event of a LayerStack's layers. In a flow without streams,
such as UDP, C<datagram> takes the place of C<data>.

A subscriber gets C<packet> on the sender's hook and C<state> on both, unless its HOOK says
otherwise. C<data> needs a TCPReassembler in the chain; C<state>, C<rexmit> and C<close> need that or
a TCPTracker. Orphans, and errors outside any flow, are in every scope.

Every filter and action also takes C<SUBSCRIBED false>, which keeps it off for a flow until a Subscribe
switches it on.

Keyword arguments are:

=over 8

=item SCOPE

A pcap filter, such as C<"tcp port 80"> or C<"net 10.0.0.0/8">. It is tested once per flow, on its
innermost IP packet as if sent by the client: C<dst port> is the server's port, and link headers
cannot be tested. Default is every flow.

=item TIMER

The period of each flow's C<timer> event, at least 1 ms. Default is none.

=back

=h flows read-only

The number of flows that were in its scope.

=h scope read/write

SCOPE. A new one applies at once. Open flows are tested again, by their addresses, ports and protocol.

=e

  FromCapture(x.pcap, STOP true) -> FlowClassifier -> TCPReassembler
    -> web :: EventDispatcher(SCOPE "tcp port 80") -> Discard;
  FlowLog(web.end);

=a

FlowClassifier, TCPReassembler, TCPTracker, StreamMatch, EventLog
*/
class EventDispatcher : public ChainElement {
  public:
    const char *class_name() const override { return "EventDispatcher"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;

    const weir::Scope &scope() const { return _scope; }
    /// SCOPE, as it was last given.
    std::string filter() const { return _filter; }
    /// Its number in the plan.
    weir::NodeId node() const { return _node; }
    void place(weir::NodeId node) { _node = node; }
    /// What the config must add before this event can be raised, or null.
    const char *lacks(weir::EventKind kind);

  private:
    struct alignas(64) Accepted {
        uint64_t flows = 0;
    };
    std::string accepted() const;
    void compile(const std::string &filter);
    void change_scope(const std::string &filter);

    std::string _filter;
    weir::NodeId _node = weir::Plan::none;
    weir::Scope _scope;
    weir::host::PerThread<Accepted> _accepted;
};

CLICK_ENDDECLS
#endif
