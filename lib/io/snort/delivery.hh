// What a consumer takes from the ring.
#pragma once

#include <sys/time.h>

#include <algorithm>

#include "io/snort/protocol.hh"
#include "weir/flow.hh"

namespace weir::io::snort {

/// A packet or flow note that awaits its verdict.
struct Delivery {
    Descriptor descriptor;
    uint8_t *bytes;
    uint32_t epoch; ///< which attachment it came from

    bool has(uint16_t flags) const { return (descriptor.flags & flags) != 0; }
    bool is_note() const { return has(flag::note); }
    /// For a note that a flow is over.
    EndReason end_reason() const {
        const auto note = Bytes{bytes, descriptor.length}.load<FlowNote>(0);
        return std::min(EndReason{note.reason}, EndReason::reload);
    }
    timeval time() const { return to_timeval(descriptor.time); }
    /// Snort is told that a flow's client is on interface 0 and its server on interface 1.
    int ingress() const { return has(flag::from_server) ? 1 : 0; }

    static timeval to_timeval(Time time) { return {time / second, time % second / microsecond}; }
};

} // namespace weir::io::snort
