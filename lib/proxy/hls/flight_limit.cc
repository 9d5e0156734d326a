#include "proxy/hls/flight_limit.hh"

#include <algorithm>
#include <utility>

namespace weir::proxy::hls {
namespace {

/// The limit is what the link carries in two round trips and this time.
constexpr Time flight_margin = 400 * millisecond;
constexpr uint64_t min_flight_limit = 16 << 10;
/// A client that takes nothing for this long is left to the socket's own timeout.
constexpr Time max_flight_wait = 10 * second;

} // namespace

bool FlightLimit::is_reached(Time now, const Path &path, Time min_round_trip, uint64_t sent) {
    const uint64_t on_its_way = path.in_flight + path.unsent;
    if (std::exchange(_delivered, path.delivered) != path.delivered || on_its_way == 0)
        _progressed_at = now;
    if (path.delivered >= _mark) {
        _acknowledged = std::exchange(_sent_at_mark, sent);
        _mark = path.delivered + on_its_way;
    }
    const auto span = static_cast<uint64_t>((flight_margin + 2 * min_round_trip) / millisecond);
    const uint64_t limit = std::max(min_flight_limit, path.rate * span / 1000);
    // The reply's own bytes are counted too, or other streams of HTTP/2 could starve it.
    return std::min(on_its_way, sent - _acknowledged) >= limit &&
           now < _progressed_at + max_flight_wait;
}

} // namespace weir::proxy::hls
