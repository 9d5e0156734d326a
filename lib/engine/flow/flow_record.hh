// A flow with the engine's bookkeeping: three cache lines in the slab.
#pragma once

#include <cstdint>

#include "weir/engine.hh"
#include "weir/flow.hh"

namespace weir::engine {

using Slot = uint32_t;
constexpr Slot no_slot = UINT32_MAX;

struct Links {
    uint32_t previous;
    uint32_t next;
};

/// A free record has serial 0, and `links.next` chains the free list.
struct alignas(64) FlowRecord : Flow {
    uint32_t hash;
    uint32_t touched; ///< the tick of the engine's clock at its last packet
    Links links;      ///< in a timer wheel
    uint32_t forest : 22;
    uint32_t wheel : 3;
    uint32_t filed_phase : 2; ///< the `Phase` whose timeout it was filed by
    bool inspected : 1;       ///< one of its subscriptions `inspects`
    bool has_alarms : 1;
    bool has_reuse_candidate : 1;
    uint32_t ignored_sides : 2; ///< a bit for each `Direction`
};
static_assert(sizeof(FlowRecord) == 192);

} // namespace weir::engine
