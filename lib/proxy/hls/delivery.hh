// Sends one segment to a client, and changes to a lower rendition when it would arrive too late.
#pragma once

#include <optional>
#include <string>

#include "proxy/core/memory.hh"
#include "proxy/hls/link_watch.hh"
#include "proxy/hls/policy.hh"
#include "proxy/hls/viewer_request.hh"
#include "proxy/hls/viewers.hh"

namespace weir::proxy::hls {

struct Settings {
    /// Larger segments pass unchanged.
    uint64_t max_segment = 16 * mebibyte;
    bool may_drop_frames = true;
};

/// The whole segment is read into the exchange's queue, so the server is free for sub-requests. A
/// switch yanks the queue back to a frame, fetches the lower rendition's playlist and then its
/// segment, and appends the spliced rest. If anything fails, it appends the yanked bytes again.
class Delivery {
  public:
    Delivery(Exchange &x, const Settings &settings, SubRequests &requests, KnownSegment known);

    /// The stage calls these from its hooks. `start` is for a reply with a whole segment.
    void start(HttpReply &reply);
    void add_body(Slices &bytes, bool last);
    void resume();
    void drained();
    /// Tells `viewers` when the player will have the segment, and how fast its link was.
    void report(Viewers &viewers, const std::string &key);

  private:
    enum class Phase : uint8_t {
        reading,
        watching,
        fetching_playlist,
        fetching_segment,
        /// The rest goes out as it is. The link is still measured, for the next segment.
        passing,
    };

    Time now() const;
    std::optional<Progress> progress() const;
    void on_timer();
    void set_lock();
    void consider_switch();
    void on_playlist();
    void on_segment();
    void set_segment(std::optional<Segment> segment);
    void abandon_switch();
    void stop_adapting();

    Exchange &_exchange;
    const Settings &_settings;
    SubRequests &_requests;
    /// After a switch, its bandwidth and its lower renditions are those of the new rendition.
    KnownSegment _known;
    Time _requested_at;
    LinkWatch _link;
    bool _is_locked = false;
    Queue *_queue = nullptr;
    Phase _phase = Phase::passing;
    /// The server's bytes. They are parsed only once the segment is late.
    Slices _original;
    /// All that has been sent, followed by all that will be.
    std::optional<Segment> _segment;
    std::optional<memory::Charge> _charge;
    Switch _switch{};
    Slices _yanked;
    /// Nothing may leave yet, since the segment is expected to be replaced from its start.
    bool _is_held = false;
    Time _started_at = 0;
    bool _has_switched = false;
};

} // namespace weir::proxy::hls
