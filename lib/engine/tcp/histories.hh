// The latest delivered bytes of the streams whose subscribers may peek back.
#pragma once

#include <list>

#include "engine/tcp/sparse_bytes.hh"
#include "engine/tcp/stream.hh"
#include "weir/per_flow.hh"

namespace weir::engine {

class Histories {
  public:
    Histories(uint32_t flow_capacity, uint64_t memory_limit, Counters &counters)
        : _by_name(flow_capacity * 2), _memory_limit(memory_limit),
          _memory(counters.history_memory) {}

    /// Keeps `chunk` and the `depth` bytes before it. Returns false if an open stream's history
    /// had to make room.
    bool append(StreamName name, const Chunk &chunk, uint64_t depth);
    /// The stream is over, so its history is the first to make room.
    void retire(StreamName name);
    void erase(Slot slot);
    /// Frees histories until `limit` is kept, and returns how many were of open streams.
    uint64_t shrink_to(uint64_t limit);

    Chunk peek(StreamName name, uint64_t offset) const;

  private:
    struct History : SparseBytes {
        StreamName name = 0;
        bool retired = false;
        uint64_t charged = 0;
        std::list<History>::iterator place;
    };

    void free(History &history);

    std::list<History> _quietest_first;
    PerFlow<History *> _by_name;
    uint64_t _memory_limit;
    uint64_t &_memory;
};

} // namespace weir::engine
