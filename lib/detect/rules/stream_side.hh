// One direction of one connection, for the length of an event.
#pragma once

#include "detect/rules/stream_inspector.hh"

namespace weir::detect::rules {

class StreamInspector::Side final : private proto::HttpHandler {
  public:
    Side(StreamInspector &owner, const Event &event, Control &control, Direction direction);

    /// Takes a `data` event of this direction.
    void receive();
    /// The stream is over.
    void close();
    /// The other side has begun to send.
    void yield();
    /// The other side is about to test or change flowbits, while this message goes on.
    void settle_bits();
    /// Nothing has come for a while, so what has come is taken to be all.
    void lose_patience();

  private:
    void on_request_line(const proto::HttpMessage &request) override;
    void on_head(const proto::HttpMessage &head) override;
    void on_body(const proto::HttpMessage &head, const proto::HttpBody &body) override;
    void on_declared_end(uint64_t stream_end) override;
    void on_end(const proto::HttpMessage &head, const proto::HttpEnd &end) override;
    void on_anomaly(Anomaly anomaly) override { _occasion.control.report(anomaly); }
    void on_uninspected(Anomaly anomaly) override;

    void note_eviction();
    void note_forwarded();
    void adopt_rules();
    bool starts_write() const;
    void note_segment();
    void keep();

    void take(uint64_t until);
    void take_mail(uint64_t until);
    void add(Window &window, Bytes bytes);
    void open();
    void enlist();
    void finish(Edge edge);
    void finish_and_carry(Edge body_edge);
    void skip_gap(Window &window, uint64_t position);

    // stream_rounds.cc
    void scan();
    void scan(Window &window);
    void scan_head();
    Readings show(const Horizon &horizon);
    void decide(const Horizon &horizon, const Agenda &agenda = {});
    void decide_so_far(bool may_be_whole_write);
    Assumption assumption_for_blockers() const;
    void end_write();
    void decide_stray_bytes(uint64_t end);
    void decide_request_line(const proto::HttpMessage &request);
    bool bits_await_head() const;
    bool uses_bits() const;
    void move_on(Window &window);
    void clear(Window &window);
    void carry_candidates();

    bool is_open() const { return _message && _message->open; }
    /// Whether the end of a turn is kept even if it ends a line.
    bool carries_lines() const { return _detector.is_inline() && _group.spans_lines; }
    /// Whether the end of an HTTP message is kept for the bytes that follow it.
    bool carries_http() const { return _message && !_message->open && _message->head.present(); }
    bool speaks_http() const {
        return _state.http.recognised() && !_state.http.foreign(_occasion.direction) &&
               !_state.http.undecided(_occasion.direction);
    }
    const RuleGroup &group_for(Direction direction) const {
        return _detector.index().group(RuleIndex::Traffic::tcp_stream, direction,
                                       _occasion.event.flow->destination_port(to_server));
    }
    Ticket &ticket() { return _state.messages[_occasion.direction]; }

    StreamInspector &_owner;
    Detector &_detector;
    const Occasion _occasion;
    FlowState &_state;
    Message *_message;
    const RuleGroup &_group;
    Chunk _rest; ///< of the event's bytes, not yet in a window
};

} // namespace weir::detect::rules
