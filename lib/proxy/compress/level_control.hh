// Chooses the level of compression that keeps both a client's link and the processor useful.
#pragma once

#include "weir/queue.hh"

namespace weir::proxy {

/// A connection has one, so that each reply begins where the last one ended.
class LevelControl {
  public:
    int level() const;
    /// Call it when a piece is ready, before that is queued. `previous_size` is that of the piece
    /// before it, compressed, and `load` is that of the workers.
    void adjust(const Path &path, size_t previous_size, double load);

  private:
    size_t _step = 2;
};

} // namespace weir::proxy
