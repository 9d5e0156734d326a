// The `flow_id` of records: a hash of a flow's key and start.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "weir/flow.hh"
#include "weir/per_flow.hh"

namespace weir::engine {

/// An ID depends on no flow with another key, so engines that share a capture need not agree on
/// anything. Flows with one key may also have one start, since timestamps can be coarse or run
/// backwards. Where that is possible, a flow's ID also depends on that of its predecessor.
class FlowIds {
  public:
    /// Programs that read JSON numbers as doubles keep this many bits.
    static constexpr unsigned bits = 53;

    /// Chains that see the same packets give them different IDs.
    FlowIds(uint32_t capacity, uint32_t chain) : _ids(capacity), _seed(chain) {}

    uint64_t operator[](uint32_t slot) const { return _ids[slot]; }

    /// `drift` is `Clock::drift`. It gives each pass of a repeated capture different IDs.
    void start(uint32_t slot, const Flow &flow, Time drift);
    /// Call after `start` for a flow of a generated layer. It makes the ID differ from those of
    /// other layers' flows with the same key and, if `is_named`, from those of its own layer too.
    void set_apart(uint32_t slot, const Flow &flow, uint32_t layer, bool is_named);
    /// Call after `start`, for a flow that an earlier engine has given its ID.
    void replace(uint32_t slot, uint64_t id) { _ids[slot] = id; }
    void end(uint32_t slot, const Flow &flow, EndReason reason, Time now);

  private:
    /// How many predecessors are kept beyond one for each open flow.
    static constexpr size_t spare_predecessors = 1 << 16;

    void remember(uint32_t slot, const Flow &flow);

    PerFlow<uint64_t> _ids;
    uint64_t _seed;
    size_t _open = 0;
    /// The ID of the newest flow, by a hash of its key.
    std::unordered_map<uint64_t, uint64_t> _predecessors;
};

} // namespace weir::engine
