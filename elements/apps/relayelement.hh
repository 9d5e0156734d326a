#ifndef WEIR_RELAYELEMENT_HH
#define WEIR_RELAYELEMENT_HH
#include <click/batchelement.hh>
#include <array>
#include <atomic>
#include "../base/packetlist.hh"
#include "weir/bytes.hh"
CLICK_DECLS

/// The base of elements that take Ethernet frames one by one, before or after a chain. Any number
/// of threads may push to them.
class RelayElement : public BatchElement {
  public:
    RelayElement() { in_batch_mode = BATCH_MODE_YES; }

    const char *processing() const override { return PUSH; }
    void push(int port, Packet *packet) override;
    void push_batch(int port, PacketBatch *batch) override;

  protected:
    using Outputs = std::array<weir::host::PacketList, 2>;
    /// For what is rare, so that threads can share it.
    using Tally = std::atomic<uint64_t>;

    /// Where JoinFragments notes how many pieces a packet had, in two bytes; 0 if it came whole.
    static constexpr int pieces_offset = 38;

    /// Appends the packet to an output, keeps it or kills it.
    virtual void relay(int port, Packet *packet, Outputs &outputs) = 0;
    void send(Outputs &outputs);
    void add_counter(const char *name, const Tally &tally);

    static weir::Bytes bytes_of(const Packet &packet) { return {packet.data(), packet.length()}; }
    /// A new packet with the annotations of `model`, if there is one. Null without memory.
    static Packet *make_packet(weir::Bytes frame, const Packet *model);
};

CLICK_ENDDECLS
#endif
