#include "engine/core/lockstep.hh"

#include "base/prefetch.hh"

namespace weir::engine {

// The processor's own prefetcher takes over after a few lines.
void Follower::fetch(Bytes bytes) {
    const Bytes early = bytes.first(6 * cache_line).after(cache_line);
    prefetch_lines(early.data, early.size);
}

} // namespace weir::engine
