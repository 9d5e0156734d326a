// Notices when a source sends the packets of one flow to different threads.
#pragma once

#include <xxhash.h>

#include <array>
#include <atomic>

#include "weir/packet.hh"

namespace weir::io {

/// Each thread shows it the flows that it starts. A flow that two threads start has been split,
/// most often by direction. A link that only carries one direction splits nothing.
class SplitWatch {
  public:
    /// Any thread may call it. Returns true once, when enough flows have been split to rule out
    /// chance. A source that splits flows does so from the start, so the watch ends after a while.
    bool add(const FlowKey &key, uint8_t thread) {
        constexpr uint64_t thread_mask = 0xff;
        _flows.fetch_add(1, std::memory_order_relaxed);
        const uint64_t digest = XXH3_64bits(&key, sizeof key);
        const uint64_t entry = (digest & ~thread_mask) | thread;
        const uint64_t earlier =
            _recent[digest % _recent.size()].exchange(entry, std::memory_order_relaxed);
        const bool is_split = earlier != entry && (earlier ^ entry) <= thread_mask;
        return is_split && ++_splits == enough_splits;
    }
    bool has_ended() const { return _flows.load(std::memory_order_relaxed) >= watched_flows; }

  private:
    static constexpr uint64_t watched_flows = 100'000;
    static constexpr uint64_t enough_splits = 3;

    std::array<std::atomic<uint64_t>, 4096> _recent{};
    std::atomic<uint64_t> _flows{0};
    std::atomic<uint64_t> _splits{0};
};

} // namespace weir::io
