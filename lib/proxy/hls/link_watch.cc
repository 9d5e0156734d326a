#include "proxy/hls/link_watch.hh"

#include <algorithm>

namespace weir::proxy::hls {
namespace {

constexpr size_t min_samples = 4;
constexpr size_t max_samples = 11;

} // namespace

void LinkWatch::sample(Time now, const Path &path) {
    // A slow link has bytes in flight. With none, it is the player's window that is closed.
    if (!_samples.empty() && _samples.back().delivered == path.delivered && path.in_flight == 0)
        _has_paused = true;
    _samples.push_back({now, path.delivered});
    if (_samples.size() > max_samples)
        _samples.pop_front();
    if (_samples.size() < min_samples && !_has_paused)
        return;

    _has_measured = true;
    const Sample &first = _samples.front();
    const uint64_t bytes = path.delivered - first.delivered;
    const bool is_down = bytes == 0 && _samples.size() == max_samples;
    if (_has_paused || !(path.is_saturated || is_down))
        _rate.reset();
    else
        _rate = std::max<uint64_t>(1, bytes * second / std::max<Time>(1, now - first.time));
}

void LinkWatch::finish(const Path &path) {
    if (!_has_measured)
        _rate = path.is_saturated ? std::optional(path.rate) : std::nullopt;
}

} // namespace weir::proxy::hls
