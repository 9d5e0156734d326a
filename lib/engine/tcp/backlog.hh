// What waits behind the holes of each stream, and the memory that it all takes.
#pragma once

#include <list>
#include <vector>

#include "engine/tcp/sparse_bytes.hh"
#include "weir/tcp.hh"

namespace weir::engine {

struct Backlog : SparseBytes {
    enum class Wait : uint8_t { none, one_sided, acknowledged };

    uint64_t owner = 0; ///< the caller's name for the stream

    uint64_t longest_segment = 0; ///< of those that were added
    uint64_t charged = 0;         ///< its share of `Backlogs::memory`
    /// Why an alarm is set, and up to where holes are given up when it rings.
    Wait wait = Wait::none;
    uint64_t overdue_at = 0;
    uint8_t kind = 0;
};

/// `TcpEnd::held` is a handle into this.
class Backlogs {
  public:
    Backlog &of(const TcpEnd &end) { return *_by_handle[end.held - 1]; }
    const Backlog &of(const TcpEnd &end) const { return *_by_handle[end.held - 1]; }

    void open(TcpEnd &end, uint64_t owner);
    void close(TcpEnd &end);
    /// Call after changing a backlog.
    void recharge(Backlog &backlog);

    uint64_t memory() const { return _memory; }
    /// The backlog to evict: the oldest of the kind that takes most memory, so that a flood of one
    /// kind leaves the others alone. At least one backlog must exist.
    const Backlog &victim() const;

  private:
    struct Kind {
        std::list<Backlog> oldest_first;
        uint64_t memory = 0;
    };

    /// Streams that nobody has acknowledged, those with no bytes yet, and those under way.
    std::array<Kind, 3> _kinds;
    std::vector<std::list<Backlog>::iterator> _by_handle;
    std::vector<uint32_t> _free_handles;
    uint64_t _memory = 0;
};

} // namespace weir::engine
