// What a consumer takes from the ring.
#pragma once

#include <sys/time.h>

#include "io/snort/protocol.hh"

namespace weir::io::snort {

/// A packet or flow note that awaits its verdict.
struct Delivery {
    Descriptor descriptor;
    uint8_t *bytes;
    uint32_t epoch; ///< which attachment it came from

    bool has(uint16_t flags) const { return (descriptor.flags & flags) != 0; }
    bool is_note() const { return has(flag::note); }
    timeval time() const { return to_timeval(descriptor.time); }
    /// Snort is told that a flow's client is on interface 0 and its server on interface 1.
    int ingress() const { return has(flag::from_server) ? 1 : 0; }

    static timeval to_timeval(Time time) { return {time / second, time % second / microsecond}; }
};

} // namespace weir::io::snort
