// The unit in which rules inspect a TCP stream. It is an HTTP message or, in other protocols, a
// turn: the bytes that one side sends before the other side answers.
#pragma once

#include "detect/rules/detector.hh"
#include "detect/rules/narrowed_body.hh"
#include "detect/rules/window.hh"

namespace weir::detect::rules {

/// The fields of the HTTP protocol that hold the parts of a head.
struct HeadFields {
    explicit HeadFields(const Schema &http);
    /// Returns a copy with only the fields that come from the request line.
    HeadFields of_request_line() const;

    std::array<const FieldSpec *, buffer_count> by_buffer{}; ///< null for the other buffers
};

/// A copy of the parts of an HTTP head.
class Head {
  public:
    void assign(const MessageHead &message, const HeadFields &fields);
    void clear() { _present = false; }
    void show(Views &views) const;

    Bytes operator[](Buffer buffer) const { return _parts[static_cast<size_t>(buffer)]; }
    bool present() const { return _present; }
    uint64_t begin() const { return _begin; }
    bool is_request() const { return _is_request; }
    size_t footprint() const { return _copy.capacity(); }

  private:
    std::array<Bytes, buffer_count> _parts;
    std::vector<uint8_t> _copy;
    uint64_t _begin = 0;
    uint64_t _end = 0;
    bool _present = false;
    bool _is_request = false;
};

/// How far a message is read, and what follows.
struct ReadLimit {
    Edge wire;
    Edge body;
    uint64_t end = UINT64_MAX; ///< a position in `wire`
    /// A window is full and about to slide, so no bytes can be held back for an HTTP head that may
    /// follow.
    bool about_to_slide = false;
};

/// The latest segment of a message, as far as it tells where its sender's write ended.
struct LastSegment {
    Time time = 0;
    bool is_pushed = false;
    bool is_short = false;
};

struct Message {
    /// Where a body or an attachment is to be found.
    enum class Body : uint8_t { none, on_wire, decoded };

    MatchState match_state;
    Window wire{Source::wire};
    Window decoded{Source::decoded};
    /// The message's start in `wire`, including any stray bytes before an HTTP head.
    uint64_t origin = 0;
    uint64_t earlier_origin = 0; ///< where the turns that it may continue start
    uint64_t write_origin = 0;   ///< where its sender's latest write starts
    uint64_t body_origin = 0;    ///< where the body starts in its window
    Body body = Body::none;
    bool open = false; ///< if false, only the end of the last turn is kept
    /// Alerts are put off until the message ends, because a pass rule may still match.
    bool waits = false;
    bool has_length = false; ///< inline: its head says where it ends
    LastSegment last_segment;
    Positions forwarded{};      ///< inline: where the windows ended before the present packet
    uint64_t packet_number = 0; ///< the number of the present packet in its flow
    Head head;
    NarrowedBody text;

    /// Fills `views` with the message's buffers, reading `wire` from the position `start`.
    /// `http_possible` says that an HTTP head may still arrive.
    void show(Views &views, uint64_t start, const ReadLimit &read_limit, bool http_possible) const;
    size_t footprint() const;
};

} // namespace weir::detect::rules
