#ifndef WEIR_FROMPROXY_HH
#define WEIR_FROMPROXY_HH
#include "../base/sourceelement.hh"
#include "proxy/stages/tap_flow.hh"
CLICK_DECLS

/*
=c

FromProxy

=s proxy

emits what passes an InspectStream, as TCP frames

=d

Pushes Ethernet frames with the bytes of the InspectStream elements that name it, on the proxy's own
threads. Any chain can follow it, so rules, logs and captures see the decrypted traffic. The frames
have the client's real address and the one to which it connected, and up to 60,000 bytes of payload.
Their count, their timing and their MAC addresses mean nothing.

If a ToProxy names it, bytes go on only when their frame has reached that element by the time the
push returns. Otherwise the chain only watches.

=e

  tap :: FromProxy -> FlowClassifier(INLINE true) -> TCPReassembler
    -> all :: EventDispatcher -> ToProxy(tap);
  ids :: SnortRules(all.data, RULES snort.rules);

=a

InspectStream, ToProxy, FlowClassifier, SnortRules
*/
class FromProxy : public SourceElement {
  public:
    const char *class_name() const override { return "FromProxy"; }
    /// It is configured after every FromClients, and stops taking frames before they are cleaned up.
    int configure_phase() const override { return CONFIGURE_PHASE_DEFAULT + 20; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void take_state(Element *old, ErrorHandler *) override;
    void cleanup(CleanupStage) override;
    bool get_spawning_threads(Bitvector &threads, bool, int) override;
    bool is_live() const override { return true; }
    bool is_behind() const override { return false; }
    bool is_reliable() const override { return true; }

    std::shared_ptr<weir::proxy::Tap> tap(int thread) const { return _outlets[thread].tap; }
    void await_verdicts() { _is_inline = true; }
    /// A packet has reached a ToProxy, on the calling thread.
    void note_passed(const Packet &packet);

  private:
    struct alignas(64) Outlet final : weir::proxy::FrameOutlet {
        explicit Outlet(FromProxy &element) : element(element) {}
        bool inspect(weir::Bytes frame, size_t tcp_offset) override;

        FromProxy &element;
        std::shared_ptr<weir::proxy::Tap> tap = std::make_shared<weir::proxy::Tap>();
        /// After a hot-swap, those of the old graph's connections.
        std::vector<std::shared_ptr<weir::proxy::Tap>> inherited;
        /// The TCP segment that is being pushed, until it has passed.
        weir::Bytes awaited;
    };

    std::deque<Outlet> _outlets;
    bool _is_inline = false;
};

CLICK_ENDDECLS
#endif
