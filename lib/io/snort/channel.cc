#include "io/snort/channel.hh"

#include <stdexcept>

namespace weir::io::snort {

void Channel::format() {
    for (size_t half = 0; half < 2; ++half) {
        if (rte_ring_init(ring_in(half), "weir", ring_size, RING_F_SP_ENQ | RING_F_SC_DEQ) != 0)
            throw std::runtime_error("cannot set up a ring");
        _area.unshare(half * half_size() + page_size(), page_size());
    }
}

} // namespace weir::io::snort
