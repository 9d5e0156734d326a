// Whether a parser can trust the start of a stream.
#pragma once

#include "weir/event.hh"

namespace weir::proto {

/// Neither end's SYN was seen, so the event's stream may begin inside a message.
inline bool picked_up(const Event &event) {
    const auto &ends = event.flow->tcp;
    return ((ends[to_server].flags | ends[to_client].flags) & tcp_flag::syn) == 0;
}

} // namespace weir::proto
