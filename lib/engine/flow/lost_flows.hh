// Remembers flows that had to leave the table while they were being inspected or were blocked, so
// that their next packet is not taken for the start of an innocent flow.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <unordered_map>

#include "weir/options.hh"
#include "weir/packet.hh"
#include "weir/per_flow.hh"

namespace weir::engine {

/// The engines of a chain share one, and so does the chain that replaces it in a hot-swap. Any
/// thread may call it.
class LostFlows {
  public:
    /// Takes at most 2% of the memory cap, and nothing until a flow is lost.
    explicit LostFlows(const Options &chain);

    bool empty() const { return !_used.load(std::memory_order_relaxed); }

    /// TCP connections go into a Bloom filter, so a flood cannot push one out. False positives grow
    /// as the filter fills. Inline they block a connection, which is the safe choice. In a passive
    /// chain they would only cause false reports, so there a full filter is cleared.
    void add_connection(const FlowKey &key);
    bool has_connection(const FlowKey &key) const;

    /// Blocks are kept exactly, since a flow that is not TCP has no handshake with which to prove
    /// that it is new. If there are too many, the older half is forgotten.
    void add_block(const FlowKey &key, Time until);
    /// Whether this flow was blocked, and still is at `now`. It removes the entry, so the caller
    /// must mark the new flow as blocked.
    bool take_block(const FlowKey &key, Time now);

  private:
    struct KeyHash {
        uint64_t seed;
        size_t operator()(const FlowKey &key) const;
    };
    using Blocks = std::unordered_map<FlowKey, Time, KeyHash>;

    std::array<uint64_t, 4> bits_of(FlowKey key) const;

    uint64_t _seed;
    bool _is_inline;
    std::atomic<bool> _used = false;

    uint64_t _word_count;
    PerFlow<uint64_t> _words;
    std::atomic<uint64_t> _connections = 0;

    size_t _blocks_per_half;
    std::atomic<bool> _has_blocks = false;
    std::mutex _mutex; ///< for the two below
    Blocks _newer_blocks;
    Blocks _older_blocks;
};

} // namespace weir::engine
