// Takes a TCP segment through state tracking, reassembly and their events. tcp_stage.cc has those
// steps and decides how long a hole is waited for, tcp_verify.cc keeps uninspected bytes from the
// receiver of an inline chain, and tcp_midstream.cc finds the start of a midstream connection.
#pragma once

#include "engine/event/dispatcher.hh"
#include "engine/flow/alarms.hh"
#include "engine/tcp/connection.hh"
#include "engine/tcp/digests.hh"
#include "engine/tcp/reassembler.hh"
#include "engine/tcp/retention.hh"

namespace weir::engine {

/// Sees the bytes of every stream before subscribers do.
class StreamTap {
  public:
    /// Returns whether subscribers get them too.
    virtual bool on_chunk(PacketContext &context, Direction direction, const Chunk &chunk) = 0;

  protected:
    ~StreamTap() = default;
};

class TcpStage {
  public:
    TcpStage(const Options &options, const Services &parts, Dispatcher &events);

    /// Whether this is the common case: an established connection, plain ACK or PSH, the expected
    /// number, nothing stored, and no event wanted but `data`.
    bool predicts(const FlowRecord &flow, Direction direction, const Segment &segment) const {
        return flow.tcp[direction].state == TcpState::established &&
               flow.tcp[opposite(direction)].state == TcpState::established &&
               is_next(flow, direction, segment);
    }
    /// Like `predicts`, but without the test that both ends are established.
    bool is_next(const FlowRecord &flow, Direction direction, const Segment &segment) const {
        const TcpEnd &sender = flow.tcp[direction];
        const TcpEnd &receiver = flow.tcp[opposite(direction)];
        return (segment.flags & ~tcp_flag::psh) == tcp_flag::ack && segment.first == sender.next &&
               sender.highest == sender.next && sender.certain && !sender.retained &&
               receiver.held == 0 && segment.payload.size == segment.length &&
               _reassembler.passes_through(sender, segment.length) && !flow.ignored &&
               !_events.needs(flow).every_packet;
    }
    /// The fast path: has the effect of `follow`, for a segment that `predicts` accepts.
    void follow_predicted(PacketContext &context, const Segment &segment) {
        TcpEnd &sender = context.flow.tcp[context.direction];
        TcpEnd &receiver = context.flow.tcp[opposite(context.direction)];
        const Chunk chunk{{segment.payload.data, segment.payload.size}, sender.offset};
        sender.flags |= segment.flags;
        Reassembler::advance(sender, segment.length);
        sender.highest = sender.next;
        acknowledge(receiver, segment.ack);
        if (_reassembler.delivers(sender) && segment.length != 0)
            emit_data(context, context.direction, chunk);
    }

    void prefetch(Slot slot) const { _digests.prefetch(stream_name(slot, to_server)); }

    /// `is_first` adds the flow's `start` event.
    void follow(PacketContext &context, Segment &segment, bool is_first);

    /// Like `follow`, for a generated layer's block. It tracks numbers and bytes, but no states.
    void follow_block(PacketContext &context, Segment segment);
    /// The last step for any segment that passes, whether or not it was followed. It deals with what
    /// receivers read in different ways: urgent data, and the payload of a RST.
    void normalize(PacketContext &context) {
        if (context.flow.tracked && context.packet && !context.drop && _options.reassemble &&
            TcpHeader{context.packet->transport}.has(tcp_flag::urg | tcp_flag::rst))
            remove_ambiguity(context);
    }
    /// Whether retransmissions in this flow are compared with the bytes that were inspected.
    bool verifies(const FlowRecord &flow) const {
        return _verifies && flow.tracked && !flow.ignored;
    }
    Retention &retention() { return _retention; }
    const Retention &retention() const { return _retention; }
    /// Watches a stream's holes, or closes it, after its numbers have changed.
    void update_stream(PacketContext &context, Direction direction);
    /// See `Engine::can_revise` for what may change.
    void set_options(const TcpOptions &options) {
        _options = options;
        _reassembler.set_options(options);
    }
    void tap(StreamTap &tap) { _tap = &tap; }

    void on_alarm(PacketContext &context, Direction direction);
    /// Gives up every hole.
    void release(PacketContext &context);
    /// Delivers all that waits, and closes both streams.
    void finish(PacketContext &context);
    /// Frees the buffers of a flow that is ignored.
    void discard(FlowRecord &flow);

    /// If the backlogs take too much memory, the stream that must be evicted.
    struct EvictionVictim {
        Slot slot;
        Direction direction;
    };
    std::optional<EvictionVictim> eviction_victim() const {
        if (_forwarding || !_reassembler.out_of_memory())
            return std::nullopt;
        const uint64_t name = _reassembler.backlogs().victim().owner;
        return EvictionVictim{static_cast<Slot>(name / 2), static_cast<Direction>(name % 2)};
    }
    /// Gives up that stream's first hole.
    void evict_backlog(PacketContext &context, Direction direction);

  private:
    class Outlet;

    /// What a stream takes of a segment's payload.
    struct Accepted {
        StreamPiece piece{};     ///< the part that was not delivered before
        uint32_t unverified = 0; ///< leading bytes that are old, and could not be compared
    };

    /// Whether retransmissions are compared by hash: in a passive chain, where it matters what an
    /// inspector has read and something listens for errors.
    bool digests(const FlowRecord &flow) const {
        return flow.inspected && !_verifies && flow.key.protocol == protocol::tcp &&
               _events.needs(flow).events.meets(EventKind::error);
    }
    void emit_data(PacketContext &context, Direction direction, const Chunk &chunk) {
        // A copy, so that `chunk` can stay in registers.
        if (_tap &&
            !_tap->on_chunk(context, direction,
                            {{chunk.bytes.data, chunk.bytes.size}, chunk.offset, chunk.gap}))
            return;
        _counters.stream_bytes += chunk.bytes.size;
        if (digests(context.flow))
            _digests.add(stream_name(context.slot, direction),
                         {{chunk.bytes.data, chunk.bytes.size}, chunk.offset, chunk.gap});
        _events.emit(context, EventKind::data, Hook::receiver, [&](Event &event) {
            event.direction = direction;
            event.chunk = chunk;
        });
    }
    Anomaly reason_to_ignore(PacketContext &context, Segment &segment);
    Accepted accept_payload(PacketContext &context, const Segment &segment);
    void complete(PacketContext &context, const Accepted &accepted);
    void deliver(PacketContext &context, Direction direction, const Chunk &chunk);
    void report_loss(PacketContext &context, Direction direction, Anomaly anomaly,
                     const Chunk &where);
    void record(PacketContext &context, Direction direction, const Chunk &chunk);
    void check_retransmission(PacketContext &context, const Segment &segment);
    StreamPiece new_part(PacketContext &context, const Segment &segment);
    void check_new_bytes(PacketContext &context, const StreamPiece &piece);
    void receive(PacketContext &context, Direction direction, const StreamPiece &piece);
    bool retract_jumps(PacketContext &context, Direction direction);
    void watch_holes(PacketContext &context, Direction direction);
    void close(PacketContext &context, Direction direction);

    // In tcp_verify.cc.
    bool verifies(const PacketContext &context, Direction direction) const;
    bool trusts_fin(const FlowRecord &flow) const;
    Anomaly check_segment(PacketContext &context, Segment &segment);
    void set_aside(PacketContext &context, const Segment &damaged);
    void adopt_damaged(PacketContext &context, Direction direction, int64_t up_to);
    uint32_t verify_resend(PacketContext &context, const Segment &segment);
    void compare_digests(PacketContext &context, const Segment &segment);
    void skip_acknowledged_holes(PacketContext &context, Direction direction);
    void withhold_uninspected(PacketContext &context, const Accepted &accepted);
    void remove_ambiguity(PacketContext &context);
    bool must_block(const PacketContext &context, Direction direction, Anomaly anomaly,
                    uint64_t lost);
    void trim_retained(PacketContext &context, Direction direction);
    void release_retained(PacketContext &context, Direction direction);

    // In tcp_midstream.cc.
    void revise_start(PacketContext &context, const Segment &segment);
    bool can_restart(const PacketContext &context) const;
    void restart(PacketContext &context, Seq start);

    TcpOptions _options;
    bool _forwarding;
    bool _verifies;
    bool _is_source_reliable;
    Reassembler &_reassembler;
    Histories &_histories;
    TxQueue &_tx_queue;
    const Time &_clock;
    Alarms &_alarms;
    Dispatcher &_events;
    Counters &_counters;
    Retention _retention;
    Digests _digests;
    PerFlow<uint32_t> _skipped; ///< inline, by stream: the bytes that were given up as gaps
    StreamTap *_tap = nullptr;
};

} // namespace weir::engine
