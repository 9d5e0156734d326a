// A midstream connection, whose handshake was not seen, starts with the first bytes that are seen,
// and those are inspected at once. If earlier bytes arrive later, the flow's subscribers forget
// what they have read, and both streams are delivered again from the retained copy, this time from
// the earlier start.
#include <vector>

#include "engine/core/tcp_stage.hh"

namespace weir::engine {
namespace {

/// Each restart inspects the retained bytes again, so a sender may cause only so many.
constexpr uint8_t max_restarts = 16;

struct SavedPiece {
    Direction direction;
    uint64_t offset;
    std::vector<uint8_t> bytes;
};

} // namespace

void TcpStage::revise_start(PacketContext &context, const Segment &segment) {
    TcpEnd &end = context.flow.tcp[context.direction];
    // A passive chain pays for the copy only where a subscriber depends on whole streams.
    if (!context.flow.tracked || !_options.reassemble || !(_forwarding || context.flow.inspected))
        return;
    // Inline, the receiver's ACK shows where to start. Bytes before it need no inspection, and all
    // later bytes will pass through this chain.
    const bool knows_need = _forwarding && end.ack_seen;

    if (has_no_bytes(end)) {
        end.retained = end.retained || !_tap;
        // Start at this segment, since the receiver may already have the bytes in front of it.
        if (_forwarding && can_restart(context))
            end.next = segment.first;
        else if (knows_need && end.acked - end.next < 0)
            end.next = end.acked;
        return;
    }

    if (offset_of(segment.first, end) >= 0 || is_keep_alive(segment, end) || !can_restart(context))
        return;
    // A restart turns the delivered bytes into out-of-order data, so they must fit that limit.
    if (_reassembler.backlogs().memory() + end.offset > _reassembler.memory_limit())
        return;
    if (knows_need) {
        if (offset_of(end.acked, end) < 0)
            restart(context, end.acked);
    } else if (Retained &kept =
                   _retention.find_or_add(stream_name(context.slot, context.direction));
               kept.restarts < max_restarts) {
        ++kept.restarts;
        restart(context, segment.first);
    }
}

/// Whether all that both streams have delivered is still there. A generated layer that reads the
/// streams cannot go back, and neither can a subscriber that peeks at their history.
bool TcpStage::can_restart(const PacketContext &context) const {
    const auto is_whole = [&](Direction direction) {
        const Stream stream = stream_of(context, direction);
        const StreamOptions &options = _reassembler.options_of(stream);
        const Retained *kept = stream.end.retained ? _retention.find(stream.name) : nullptr;
        return options.reassemble && options.depth == 0 && !stream.end.finished &&
               (kept ? kept->bytes.size() : 0) == stream.end.offset;
    };
    return !_tap && _events.needs(context.flow).history == 0 && !context.flow.ignored &&
           context.flow.tcp[context.direction].retained && is_whole(to_server) &&
           is_whole(to_client);
}

/// Makes `start` the number of offset 0 in the stream of the packet's sender.
void TcpStage::restart(PacketContext &context, Seq start) {
    std::vector<SavedPiece> pieces;
    for (const Direction direction : {to_server, to_client}) {
        const Stream stream = stream_of(context, direction);
        TcpEnd &end = stream.end;
        const uint64_t shift = direction == context.direction ? start_of(end) - start : 0;
        if (Retained *kept = _retention.find(stream.name)) {
            if (!kept->bytes.empty())
                pieces.push_back({direction, shift, {kept->bytes.begin(), kept->bytes.end()}});
            kept->bytes.clear();
            kept->damaged = {};
        }
        for (Chunk held = _reassembler.peek(stream, 0); !held.bytes.empty();
             held = _reassembler.peek(stream, held.offset + held.bytes.size))
            pieces.push_back(
                {direction, shift + held.offset, {held.bytes.begin(), held.bytes.end()}});
        _reassembler.discard(end);
        _counters.stream_bytes -= end.offset;
        end.next = start_of(end) - shift;
        end.offset = 0;
    }

    _events.restart_streams(context);
    for (const auto &[direction, offset, bytes] : pieces)
        if (offset >= context.flow.tcp[direction].offset) // unless a limit has just skipped it
            receive(context, direction, {offset, {bytes.data(), bytes.size()}, bytes.size()});
}

} // namespace weir::engine
