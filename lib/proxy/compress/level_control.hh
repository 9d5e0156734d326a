// Chooses the level of compression that keeps both a client's link and the processor useful.
#pragma once

#include "weir/queue.hh"

namespace weir::proxy {

/// A connection has one, so that each reply begins where the last one ended.
class LevelControl {
  public:
    /// The level for the next piece, where 0 only stores it. `load` is that of the workers.
    int choose(double load);
    /// Call it when a piece is ready, before that is queued. `previous_size` is that of the piece
    /// before it, compressed, which the link has had the time of one piece to carry.
    void adjust(const Path &path, size_t previous_size, double load);

  private:
    size_t _step = 1;
    bool _is_link_faster = false;
};

} // namespace weir::proxy
