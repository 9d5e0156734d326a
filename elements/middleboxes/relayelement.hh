#ifndef WEIR_RELAYELEMENT_HH
#define WEIR_RELAYELEMENT_HH
#include <click/batchelement.hh>
#include <array>
#include <atomic>
#include <functional>
#include "../base/packetlist.hh"
#include "weir/anomaly.hh"
#include "weir/bytes.hh"
CLICK_DECLS

class FlowClassifier;

/// The base of elements that take Ethernet frames one by one, before or after a chain. Any number
/// of threads may push to them.
class RelayElement : public BatchElement {
  public:
    RelayElement() { in_batch_mode = BATCH_MODE_YES; }

    const char *processing() const override { return PUSH; }
    void *cast(const char *name) override;
    int initialize(ErrorHandler *errh) override;
    void push(int port, Packet *packet) override;
    void push_batch(int port, PacketBatch *batch) override;

  protected:
    using Outputs = std::array<weir::host::PacketList, 2>;
    /// A counter that all threads share. Use it only for rare events, since each update is atomic.
    using Tally = std::atomic<uint64_t>;

    /// Appends the packet to an output, keeps it or kills it.
    virtual void relay(int port, Packet *packet, Outputs &outputs) = 0;
    void send(Outputs &outputs);
    void add_counter(const char *name, const Tally &tally);

    /// The classifier of the chain that this element pushes to or, failing that, of the chain that
    /// pushes to it. May be null.
    FlowClassifier *classifier() const { return _classifier; }
    /// Has the chain raise `error` for a packet that will not be forwarded, so that its logs say why.
    void report(const Packet *packet, weir::Anomaly reason);
    /// Calls `report`, and kills the packet. `packet` is null if it is already gone.
    void drop(Packet *packet, weir::Anomaly reason);

    static weir::Bytes bytes_of(const Packet &packet) { return {packet.data(), packet.length()}; }
    /// A new packet with the annotations of `model`, if there is one. Null without memory.
    static Packet *make_packet(weir::Bytes frame, const Packet *model);
    /// A function that makes such a packet of each frame, and appends it to `list`.
    static std::function<void(weir::Bytes)> appending_to(weir::host::PacketList &list,
                                                         const Packet *model);

  private:
    FlowClassifier *_classifier = nullptr;
};

CLICK_ENDDECLS
#endif
