// Inline, each offset of a stream has one value on the wire: the one that was inspected. A receiver
// may discard a segment for many reasons that the chain cannot see, such as a TTL that runs out, an
// old timestamp or a wrong MD5 option. None of them matters, since every later copy must be equal.
#include <vector>

#include "packet/decode/checksum.hh"
#include "packet/decode/transport.hh"
#include "engine/core/tcp_outlet.hh"
#include "engine/tcp/connection.hh"

namespace weir::engine {
namespace {

constexpr uint64_t kibibyte = 1 << 10;
/// Acknowledged bytes that are kept, so that a spurious retransmission passes as it is.
constexpr uint64_t acknowledged_tail = 64 * kibibyte;
/// The most that one stream retains if its receiver's ACKs, which would free bytes, are never seen.
constexpr uint64_t max_unanswered = 8 * mebibyte;
/// In a passive chain, earlier bytes can restart a midstream connection only up to this offset.
constexpr uint64_t max_midstream = 64 * kibibyte;
constexpr uint64_t max_damaged = mebibyte;

/// A host with checksum offload leaves zero or the pseudo-header's sum for its card to finish. If
/// the card is also to cut the segment up, that sum may leave out the length.
Checksum check_checksum(const Packet &packet) {
    Datagram datagram{};
    std::optional<Fragment> fragment;
    if (read_ip(packet.key.ip_version, packet.ip, packet.ip_length, datagram, fragment) !=
        Anomaly::none)
        return Checksum::unknown;
    const Checksum result = check_transport(datagram);
    if (result != Checksum::bad)
        return result;
    const uint16_t field = TcpHeader{packet.transport}.checksum();
    const auto is_pseudo_header_sum = [&](uint32_t length) {
        InternetChecksum sum;
        sum.add_pseudo_header({datagram.source, datagram.address_size()},
                              {datagram.destination, datagram.address_size()}, protocol::tcp,
                              length);
        return (field ^ sum.value()) == UINT16_MAX;
    };
    const bool is_unfinished =
        field == 0 || is_pseudo_header_sum(datagram.body_length()) || is_pseudo_header_sum(0);
    return is_unfinished ? Checksum::unknown : Checksum::bad;
}

bool is_damaged(const Packet &packet, TcpEnd &sender) {
    if (sender.bad_checksums)
        return false;
    const Checksum checksum = check_checksum(packet);
    sender.good_checksums = sender.good_checksums || checksum == Checksum::good;
    return sender.good_checksums && checksum == Checksum::bad;
}

/// Whether a segment jumps further than any loss explains, or ends the stream in front of bytes that
/// were sent.
bool is_misplaced(const Segment &segment, const TcpEnd &sender) {
    const bool has_fin = segment.has(tcp_flag::fin) && !segment.has(tcp_flag::rst);
    if (!sender.certain || segment.has(tcp_flag::syn) || (segment.length == 0 && !has_fin))
        return false;
    if (segment.first - sender.highest > 0)
        return !is_near(segment.first, sender.highest) &&
               !(sender.ack_seen && is_near(segment.first, sender.acked));
    return has_fin && segment.end() - (sender.held != 0 ? sender.highest : sender.next) < 0;
}

/// Handles an ACK of bytes that have not passed through this chain. If the handshake was seen, the
/// ACK must be false and is ignored. Otherwise it is believed, up to the largest window ahead,
/// since the receiver will continue from there.
void judge_ack(const Flow &flow, TcpEnd &stream, Seq &ack) {
    const int64_t unseen = ack - (stream.highest + stream.fin_seen);
    if (!stream.anchored || unseen <= 0)
        return;
    // If the handshake was seen, every byte that the receivers have has passed through this chain.
    if (saw_handshake(flow)) {
        if (stream.ack_seen)
            ack = stream.acked;
    } else if (unseen < max_window && !stream.fin_acked &&
               (!stream.ack_seen || ack - stream.acked > 0)) {
        stream.acked = ack;
        stream.ack_seen = true;
    }
}

/// The offset up to which the receiver has acknowledged the stream; negative if that is not known.
int64_t acked_offset(const TcpEnd &end) {
    return end.ack_seen ? offset_of(end.acked, end) : -1;
}

/// Whether the receiver of a midstream connection may still need bytes that precede the first ones
/// seen.
bool may_restart(const TcpEnd &end) {
    return !end.saw_start && !has_no_bytes(end) && acked_offset(end) < 0;
}

/// Whether the segment is the whole payload of a packet that can be changed.
bool can_strip(const PacketContext &context, const Segment &segment) {
    return context.packet && TxQueue::can_normalize(*context.packet) &&
           !segment.has(tcp_flag::syn) && segment.payload.data == context.packet->payload.data;
}

} // namespace

bool TcpStage::verifies(const PacketContext &context, Direction direction) const {
    const Stream stream = stream_of(context, direction);
    return verifies(context.flow) && _reassembler.delivers(stream.end) &&
           _reassembler.options_of(stream).reassemble;
}

/// A receiver may act on the end of a stream, so inline the subscribers hear of it before the FIN
/// passes, and no bytes may follow it.
bool TcpStage::trusts_fin(const FlowRecord &flow) const {
    return _forwarding && verifies(flow) && !may_restart(flow.tcp[to_server]) &&
           !may_restart(flow.tcp[to_client]);
}

/// Sets the verdict on a segment whose payload or numbers cannot be trusted, and returns why. It
/// may also take back an acknowledgement that cannot be true.
Anomaly TcpStage::check_segment(PacketContext &context, Segment &segment) {
    TcpEnd &sender = context.flow.tcp[context.direction];
    TcpEnd &receiver = context.flow.tcp[opposite(context.direction)];
    if (!_is_source_reliable)
        sender.retained = receiver.retained = true;

    if (context.packet && !_is_source_reliable && is_damaged(*context.packet, sender)) {
        set_aside(context, segment);
        context.drop = context.drop || (_forwarding && context.packet->payload_length != 0);
        return Anomaly::bad_checksum;
    }
    if (segment.has(tcp_flag::ack) && !segment.has(tcp_flag::rst))
        adopt_damaged(context, opposite(context.direction), offset_of(segment.ack, receiver));
    if (!_forwarding)
        return Anomaly::none;

    if (is_misplaced(segment, sender)) {
        context.drop = true;
        return Anomaly::out_of_window;
    }
    if (segment.payload.size < segment.length && verifies(context, context.direction)) {
        context.drop = true;
        return Anomaly::truncated_payload;
    }
    if (segment.has(tcp_flag::ack) && !segment.has(tcp_flag::syn | tcp_flag::rst))
        judge_ack(context.flow, receiver, segment.ack);
    return Anomaly::none;
}

void TcpStage::set_aside(PacketContext &context, const Segment &damaged) {
    const TcpEnd &end = context.flow.tcp[context.direction];
    const int64_t ahead = damaged.first - end.next;
    if (damaged.payload.empty() || !end.anchored || ahead < 0 || ahead > slack)
        return;
    const StreamName name = stream_name(context.slot, context.direction);
    SparseBytes &store = _retention.find_or_add(name).damaged;
    if (store.memory() < max_damaged) {
        const Range range{end.offset + ahead, end.offset + ahead + damaged.payload.size};
        store.ranges.add(range, [](Range, bool) {});
        store.bytes.write(range, damaged.payload.data);
    }
    trim_retained(context, context.direction);
}

/// Delivers bytes that were set aside for a wrong checksum, if they are next in the stream and
/// start before `up_to`. Their receiver has accepted them, so this sender's checksums are ignored
/// from now on.
void TcpStage::adopt_damaged(PacketContext &context, Direction direction, int64_t up_to) {
    TcpEnd &end = context.flow.tcp[direction];
    const StreamName name = stream_name(context.slot, direction);
    while (static_cast<int64_t>(end.offset) < up_to && !end.fin_acked) {
        const Retained *kept = _retention.find(name);
        const Chunk next = kept ? kept->damaged.first_within({end.offset, UINT64_MAX}) : Chunk{};
        if (next.bytes.empty() || next.offset != end.offset)
            return;
        // Copy the bytes, since delivering frees the stored ones. Buffered bytes with a right
        // checksum take precedence, so stop in front of them.
        const uint64_t room = end.held != 0
                                  ? _reassembler.backlog(end).ranges.front().begin - end.offset
                                  : UINT64_MAX;
        const Bytes part = next.bytes.first(room);
        const std::vector<uint8_t> copy(part.begin(), part.end());
        end.bad_checksums = true;
        if (const Seq last = end.next + copy.size(); last - end.highest > 0) {
            end.highest = last;
            end.fin_seen = false;
        }
        receive(context, direction, {end.offset, {copy.data(), copy.size()}, copy.size()});
    }
}

/// Compares the part of a segment that was delivered before with the retained copy, and sets the
/// verdict. Returns how many of its first bytes must not pass.
uint32_t TcpStage::verify_resend(PacketContext &context, const Segment &segment) {
    const TcpEnd &end = context.flow.tcp[context.direction];
    const Retained *kept = _retention.find(stream_name(context.slot, context.direction));
    const int64_t begin = offset_of(segment.first, end);
    const auto kept_from =
        static_cast<int64_t>(kept && kept->end() == end.offset ? kept->begin : end.offset);
    uint32_t unverified = std::clamp<int64_t>(kept_from - begin, 0, segment.length);
    const bool differs = kept && unverified < segment.length &&
                         kept->differs(begin + unverified, segment.payload.after(unverified));
    const bool is_beyond_fin = segment.end() - end.highest > 0;
    if (unverified == 0 && !differs && !is_beyond_fin)
        return 0;

    const bool is_probe =
        is_keep_alive(segment, end) || (looks_like_keep_alive(segment, end) && !end.ack_seen);
    if (is_probe)
        unverified = 1;
    if (_forwarding)
        context.drop = ((differs || is_beyond_fin) && !is_probe) || !can_strip(context, segment);

    // `new_part` reports the bytes that lie outside the stream.
    const bool is_outside = begin < 0 || is_beyond_fin;
    if (is_keep_alive(segment, end) ? context.drop : differs || (_forwarding && !is_outside))
        _events.emit_error(context,
                           differs ? Anomaly::overlap_conflict : Anomaly::unverified_resend,
                           context.direction,
                           {segment.payload, static_cast<uint64_t>(std::max<int64_t>(begin, 0))});
    return unverified;
}

/// In a passive chain, inspectors have read only the first copy of each byte. A receiver that has
/// not acknowledged that copy may have discarded it, and will then read this retransmission.
void TcpStage::compare_digests(PacketContext &context, const Segment &segment) {
    const Stream stream = stream_of(context, context.direction);
    const TcpEnd &end = stream.end;
    const int64_t begin = offset_of(segment.first, end);
    const int64_t offset = std::max<int64_t>(begin, 0);
    const int64_t from = std::max(offset, acked_offset(end));
    const Bytes copy = segment.payload.after(offset - begin).first(end.offset - offset);
    if (from >= offset + static_cast<int64_t>(copy.size) || is_keep_alive(segment, end) ||
        (looks_like_keep_alive(segment, end) && !end.ack_seen) || !_reassembler.delivers(end) ||
        !_reassembler.options_of(stream).reassemble)
        return;
    const Digests::Comparison result =
        _digests.compare(stream_name(context.slot, context.direction), offset, copy, from);
    if (result != Digests::Comparison::same)
        _events.emit_error(context,
                           result == Digests::Comparison::different ? Anomaly::overlap_conflict
                                                                    : Anomaly::unverified_resend,
                           context.direction, {copy, static_cast<uint64_t>(offset)});
}

/// The receiver reads on at once behind a hole that it has acknowledged, so the subscribers must
/// too. If the ACK was forged, the hole's bytes can no longer pass, and the receiver waits for ever.
void TcpStage::skip_acknowledged_holes(PacketContext &context, Direction direction) {
    const TcpEnd &end = context.flow.tcp[direction];
    Outlet outlet(*this, context, direction);
    while (end.held != 0 && !context.flow.blocked &&
           acked_offset(end) >=
               static_cast<int64_t>(_reassembler.backlog(end).ranges.front().begin))
        _reassembler.skip_hole(outlet.stream());
}

void TcpStage::withhold_uninspected(PacketContext &context, const Accepted &accepted) {
    const TcpEnd &end = context.flow.tcp[context.direction];
    // Out-of-order bytes may pass uninspected only if their receiver cannot read them yet. So the
    // receiver must have sent an ACK which shows that it waits at the same hole.
    const bool is_early = accepted.piece.length != 0 && accepted.piece.offset > end.offset;
    if (is_early && verifies(context, context.direction) &&
        acked_offset(end) < (saw_handshake(context.flow) ? 0 : 1)) {
        context.drop = true;
        _events.emit_error(context, Anomaly::unverified_hole, context.direction,
                           {accepted.piece.bytes, accepted.piece.offset});
    } else if (accepted.unverified != 0) {
        _tx_queue.strip_payload(*context.packet, accepted.unverified);
    }
}

// By default a Linux receiver takes the urgent byte out of the stream, and others leave it in. To
// Linux, a pointer of zero marks the segment's first byte.
void TcpStage::remove_ambiguity(PacketContext &context) {
    const Packet &packet = *context.packet;
    const TcpHeader header{packet.transport};
    const bool is_reset = header.has(tcp_flag::rst);
    if (context.flow.ignored || (is_reset && packet.payload.empty()))
        return;
    if (_forwarding) {
        if (!TxQueue::can_normalize(packet))
            context.drop = true;
        else if (is_reset)
            _tx_queue.strip_payload(packet, packet.payload.size);
        else
            _tx_queue.clear_urgent(packet);
    }
    if (!is_reset || context.drop)
        _events.emit_error(context, is_reset ? Anomaly::data_after_fin : Anomaly::urgent_data,
                           context.direction);
}

/// Whether an inline chain must block a flow whose stream has lost bytes or reached its depth.
bool TcpStage::must_block(const PacketContext &context, Direction direction, Anomaly anomaly,
                          uint64_t lost) {
    // A depth that a subscriber has chosen for this flow lets the rest pass, as `IgnoreFlow` does.
    if (anomaly == Anomaly::depth_reached)
        return !context.flow.tcp[direction].tuned &&
               _events.needs(context.flow).events.meets(EventKind::data);
    if (!verifies(context.flow))
        return false;
    // Forged ACKs could skip once around the sequence numbers, and give an offset a second value.
    uint32_t &skipped = _skipped[stream_name(context.slot, direction)];
    skipped = std::min<uint64_t>(skipped + lost, max_window);
    return skipped == max_window;
}

/// Frees the retained bytes that are no longer of use.
void TcpStage::trim_retained(PacketContext &context, Direction direction) {
    TcpEnd &end = context.flow.tcp[direction];
    const StreamName name = stream_name(context.slot, direction);
    if (_verifies ? context.flow.ignored : end.offset > max_midstream) {
        end.retained = _verifies;
        return _retention.erase(name);
    }
    Retained *kept = _retention.find(name);
    if (!kept || !_verifies)
        return _retention.update(name, Retention::spare);

    const auto last = [](uint64_t offset, uint64_t count) {
        return offset - std::min(offset, count);
    };
    const bool keeps_all = may_restart(end) || may_restart(context.flow.tcp[opposite(direction)]);
    const uint64_t acked = keeps_all ? 0 : std::clamp<int64_t>(acked_offset(end), 0, end.offset);
    kept->erase_before(std::max(last(acked, _retention.is_tight() ? 0 : acknowledged_tail),
                                last(end.offset, end.ack_seen ? max_retained : max_unanswered)));
    const bool is_needed = acked < end.offset || !kept->damaged.ranges.empty();
    _retention.update(name, !is_needed     ? Retention::spare
                            : end.ack_seen ? Retention::in_flight
                                           : Retention::unanswered);
}

/// At the flow's end.
void TcpStage::release_retained(PacketContext &context, Direction direction) {
    const StreamName name = stream_name(context.slot, direction);
    if (verifies(context.flow) && !context.flow.blocked)
        adopt_damaged(context, direction, INT64_MAX);
    _retention.erase(name);
    context.flow.tcp[direction].retained = false;
    if (_forwarding && context.flow.tcp[direction].had_gap)
        _skipped[name] = 0;
}

} // namespace weir::engine
