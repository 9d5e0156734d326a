// What generated layers keep for each flow, behind what the engine keeps about them.
#pragma once

#include "engine/flow/flow_index.hh"
#include "base/prefetch.hh"
#include "weir/stack.hh"

namespace weir::engine::layers {

/// All zeros for a flow that no layer has seen.
struct alignas(8) FlowHeader {
    uint32_t newest_name;
    uint32_t entry; ///< during a packet: its place among the open instances, plus one
    LayerId sequence_layer;
    Numbering numbering;
    Use use;
    bool touched : 1;
    bool sets_phase : 1;
    bool follows_tcp : 1; ///< its sequence goes by the numbers of the TCP header
    /// A bit for each direction.
    uint8_t buffered : 2, abandoned : 2, after_gap : 2;
};

class FlowData {
  public:
    FlowData(size_t size, uint32_t capacity)
        : _stride(stride_for(sizeof(FlowHeader) + size)), _memory(_stride * capacity),
          _steady(capacity / 64 + 1) {}

    FlowHeader &header(Slot slot) const {
        return *reinterpret_cast<FlowHeader *>(static_cast<char *>(_memory.data()) +
                                               _stride * slot);
    }
    void *of(Slot slot) const { return &header(slot) + 1; }
    /// Whether the flow is in its steady state (see `Traversal::plain`). The bit is stored apart
    /// from the layers' data, so that a plain packet need not fetch that data.
    bool is_steady(Slot slot) const { return _steady[slot / 64] >> slot % 64 & 1; }
    void set_steady(Slot slot, bool is_steady) {
        uint64_t &word = _steady[slot / 64];
        word = (word & ~(uint64_t{1} << slot % 64)) | uint64_t{is_steady} << slot % 64;
    }
    void prefetch(Slot slot) const {
        prefetch_line(&header(slot));
        if (_stride > cache_line)
            prefetch_line(reinterpret_cast<const char *>(&header(slot)) + cache_line);
    }
    void clear(Slot slot) {
        std::memset(&header(slot), 0, _stride);
        set_steady(slot, false);
    }

  private:
    /// Pads entries so that each flow's data spans as few cache lines as possible.
    static size_t stride_for(size_t size) {
        return size <= cache_line / 2 ? cache_line / 2
                                      : (size + cache_line - 1) / cache_line * cache_line;
    }

    size_t _stride;
    LazyMemory _memory;
    PerFlow<uint64_t> _steady; ///< a bit for each flow, so that it stays in the cache
};

} // namespace weir::engine::layers
