// The pages of DPDK's pools, and where Snort finds each of them.
#pragma once

#include <optional>
#include <vector>

#include "io/snort/protocol.hh"

namespace weir::io::snort {

class PoolMap {
  public:
    struct Share {
        Segment segment;
        int file; ///< DPDK owns it
    };

    /// Covers every mempool that exists now, so a NIC's packets need no copy.
    static PoolMap of_all_pools();

    /// Empty unless all of `bytes` lies in the pools.
    std::optional<uint64_t> offset_of(Bytes bytes) const {
        const auto address = reinterpret_cast<uintptr_t>(bytes.data);
        for (const Run &run : _runs)
            if (address - run.address < run.size && bytes.size <= run.address + run.size - address)
                return run.offset + (address - run.address);
        return std::nullopt;
    }

    const std::vector<Share> &shares() const { return _shares; }
    uint64_t span() const { return _runs.empty() ? 0 : _runs.back().offset + _runs.back().size; }

  private:
    /// Pages that are adjacent in the graph, and so in Snort. There are few.
    struct Run {
        uintptr_t address;
        uint64_t size;
        uint64_t offset;
    };

    /// Pages come in order of address.
    void add(uintptr_t address, uint64_t size, int file, uint64_t file_offset);

    std::vector<Run> _runs;
    std::vector<Share> _shares;
};

} // namespace weir::io::snort
