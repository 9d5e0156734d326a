// The inspection of one direction of one connection. An object lives only while one event is
// handled.
#pragma once

#include <optional>

#include "detect/rules/message_reader.hh"
#include "detect/rules/stream_inspector.hh"
#include "proto/app_layer.hh"

namespace weir::detect::rules {

class StreamInspector::Side final : public StreamListener, private MessageReader {
  public:
    Side(StreamInspector &owner, const Event &event, Control &control, Direction direction);

    /// Takes a `data` or `close` event of this direction. Returns false if no rule needs it.
    bool before_parsing();
    /// The other side has begun to send.
    void on_direction_change();
    /// Evaluates this direction's rules with flowbits now, although its message is unfinished,
    /// because the other direction is about to test or change the bits.
    void flush_flowbits();
    /// See `StreamInspector::decide_leading`.
    bool decide_leading(std::optional<uint8_t> parser);
    /// Nothing has come for a while, so what has come is taken to be all.
    void on_timeout();
    /// The bytes of the event that the message has not taken yet.
    const Chunk &rest() const { return _rest; }

  private:
    void on_request_line(const MessageHead &request) override;
    void on_head(const MessageHead &head) override;
    void on_body(const MessageHead &head, const BodyPiece &piece) override;
    void on_declared_end(uint64_t stream_end) override;
    void on_end(const MessageEnd &end) override;
    bool wants_parts() const override { return _group.reads_files; }
    void on_part(const PartPiece &piece) override;
    bool must_block(Anomaly anomaly) override;
    void after_parsing() override;

    void note_eviction();
    void note_forwarded();
    void adopt_rules();
    void pass_on_request_body(const MessageHead &head, const BodyPiece &piece);
    bool starts_write() const;
    void note_segment();
    void save_state();

    void take(uint64_t until);
    void take_wire(uint64_t until);
    void take_parts(uint64_t until);
    void replace_part(Message::Body next);
    void add_to_body(const BodyPiece &piece);
    void open();
    void add_candidates();
    void finish(Edge edge);
    void finish_and_carry(Edge body_edge);

    // stream_rounds.cc
    Interpretations interpretations_for(const ReadLimit &read_limit) override;
    void decide_so_far(bool may_be_whole_write);
    Assumption assumption_for_blockers() const;
    void end_write();
    void decide_stray_bytes(uint64_t end);
    void decide_request_line(const MessageHead &request);
    bool bits_await_head() const;
    bool uses_bits() const;
    void carry_candidates();

    bool is_open() const { return _message && _message->open; }
    /// Whether the end of a turn is kept even if it ends a line.
    bool carries_lines() const { return _detector.is_inline() && _group.spans_lines; }
    /// Whether the end of an HTTP message is kept for the bytes that follow it.
    bool carries_http() const { return _message && !_message->open && _message->head.present(); }
    /// How far the HTTP parser has come in this direction.
    ParserPosition http() const {
        return _owner._client.layer().position(_context.event.slot, _owner._http,
                                               _context.direction);
    }
    bool speaks_http() const {
        const ParserPosition position = http();
        return position.is_confirmed && !position.is_ruled_out && !position.is_undecided;
    }
    AppLayer::Spoken spoken() const {
        return _owner._client.layer().spoken_in(_context.event.slot);
    }
    const RuleGroup &group_for(Direction direction) const {
        return _owner.group_for(_context.event, direction);
    }
    ParserCall http_call() const { return {_context.event, _context.control, _owner._http_number}; }
    BodyInspector::BodyId request_body_id() const { return uint64_t{1} << 32 | _context.direction; }
    PoolHandle &handle() { return _state.messages[_context.direction]; }

    StreamInspector &_owner;
    FlowState &_state;
    Chunk _rest; ///< the event's bytes that are not yet in a window
    size_t _parts_taken = 0;
    bool _is_new_write = false;
};

/// What is kept while the application layer parses one event.
struct StreamInspector::Parsing {
    /// A piece of a mail's part. It waits until the message has taken the bytes before it.
    struct Part {
        size_t begin, size; ///< in `part_bytes`
        uint64_t stream_end;
        bool is_first, is_last;
    };

    std::optional<Side> side;
    std::vector<Part> parts;
    std::vector<uint8_t> part_bytes;
    std::string narrowed; ///< scratch space
};

} // namespace weir::detect::rules
