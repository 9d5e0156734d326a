// The frames that subscribers edit or send, until the engine's caller has taken them.
#pragma once

#include <deque>
#include <vector>

#include "packet/decode/decoder.hh"
#include "engine/flow/packet_context.hh"
#include "weir/per_flow.hh"
#include "packet/edit/envelope.hh"

namespace weir::engine {

class TxQueue {
  public:
    /// The limit for all frames that are sent during one call of the engine.
    static constexpr size_t max_bytes = 64 * mebibyte;

    TxQueue(uint32_t flow_capacity, const Decoder &decoder, Counters &counters)
        : _routes(flow_capacity), _decoder(decoder), _counters(counters) {}

    void clear();
    const std::vector<Frame> &edited() const { return _edited; }
    const std::vector<Sent> &sent() const { return _sent; }

    bool edit(PacketContext &context, Anchor anchor, size_t offset, Bytes bytes);

    /// Whether `clear_urgent` and `strip_payload` can change this TCP packet. They cannot change a
    /// reassembled one, since its earlier fragments have already been forwarded.
    static bool can_normalize(const Packet &packet);
    // See packet/edit/normalize.hh. The packet's views may go on showing the old bytes.
    void clear_urgent(const Packet &packet);
    void strip_payload(const Packet &packet, uint32_t count);

    /// Ends the work on one frame, and returns whether it was edited.
    bool finish_frame() {
        if (!_editing)
            return false;
        _edited.push_back(_edit);
        _editing = nullptr;
        return true;
    }
    /// Forgets the edits to a frame that has already left.
    void cancel_edits() { _editing = nullptr; }

    /// Saves this TCP packet's headers, so that segments can later be sent in its sender's name.
    void remember(const PacketContext &context);

    // Each returns false if something could not be sent.
    bool send(const PacketContext *context, Time time, const Frame &frame);
    bool send(const PacketContext &context, const Outgoing &segment);
    /// Sends each end a RST at the number that it expects.
    bool reset(const PacketContext &context);
    /// Answers a packet of a flow that was reset, as a host without the connection would.
    bool answer_after_reset(const PacketContext &context);

  private:
    struct Route {
        uint64_t serial; ///< of the flow that it was noted for
        std::array<std::optional<Envelope>, 2> envelopes;
    };

    bool send(const PacketContext &context, Direction direction, const SegmentContent &segment);
    Packet writable(const Packet &packet);
    bool has_room(size_t size);
    std::vector<uint8_t> &next_buffer();
    void post(const std::vector<uint8_t> &bytes, Time time, uint16_t link, const Outcome &outcome);

    PerFlow<Route> _routes;
    const Decoder &_decoder;
    Counters &_counters;

    std::deque<std::vector<uint8_t>> _buffers; ///< reused; the first `_used` are taken
    size_t _used = 0;
    size_t _sent_bytes = 0;
    uint8_t *_editing = nullptr; ///< the copy of the current frame, once it is edited
    Frame _edit;                 ///< a view of that copy
    std::vector<Frame> _edited;
    std::vector<Sent> _sent;
};

} // namespace weir::engine
