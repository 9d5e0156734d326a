// Follows a client's link while one segment is sent.
#pragma once

#include <deque>
#include <optional>

#include "weir/exchange.hh"

namespace weir::proxy::hls {

/// The rate of a `Path` follows every lost packet. A switch cannot be undone, so it is based on the
/// mean over the last second.
class LinkWatch {
  public:
    static constexpr Time sample_interval = 100 * millisecond;

    /// `earlier_rate` is the link's during the last segment. It stands in until there are samples.
    explicit LinkWatch(std::optional<uint64_t> earlier_rate = {}) : _rate(earlier_rate) {}

    /// Call it once in each interval in which bytes wait for the client.
    void sample(Time now, const Path &path);
    /// Call it for an interval in which none did, since that says nothing about the link.
    void skip() { _samples.clear(); }
    /// Call it after the last byte, so that `rate` is right even for a segment that was over quickly.
    void finish(const Path &path);

    /// In bytes per second, and never 0. There is none unless the link is what holds the bytes up.
    std::optional<uint64_t> rate() const { return _rate; }

  private:
    struct Sample {
        Time time;
        uint64_t delivered;
    };

    std::deque<Sample> _samples;
    std::optional<uint64_t> _rate;
    bool _has_measured = false;
    /// The player has stopped reading at some point, so it is not waiting for this segment.
    bool _has_paused = false;
};

} // namespace weir::proxy::hls
