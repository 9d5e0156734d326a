// The unit in which rules inspect a TCP stream. It is an HTTP message or, in other protocols, a
// turn: the bytes that one side sends before the other side answers. A body or a
// file that is inspected by itself is a message too.
#pragma once

#include "detect/rules/detector.hh"
#include "detect/rules/narrowed_body.hh"
#include "detect/rules/window.hh"

namespace weir::detect::rules {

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

/// What is known of a message's stream.
struct Surroundings {
    Direction direction;
    bool may_be_http;  ///< an HTTP head may still arrive
    bool is_of_frames; ///< it is HTTP/2, whose files are inspected apart from its raw bytes
};

struct Message {
    /// How long a message that is not known to be over may keep a match waiting.
    static constexpr Time idle_timeout = 5 * second;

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
    /// The stream offsets of an HTTP head.
    uint64_t head_begin = 0, head_end = 0;
    bool is_request = false;
    NarrowedBody text;
    std::unique_ptr<StreamTransformer> transformer; ///< only for a `BodyInspector`

    /// Fills `views` with the message's buffers, reading `wire` from the position `start`.
    void show(Views &views, uint64_t start, const ReadLimit &read_limit,
              const Surroundings &surroundings) const;
    /// Drops its bytes and its candidates, before it goes back to the pool.
    void empty();
    size_t footprint() const;
};

} // namespace weir::detect::rules
