// Remembers, in fixed memory, which keys were invalidated while a fetch was under way.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace weir::proxy {

/// Only `ticket` may be called without the owner's lock.
class Invalidations {
  public:
    uint64_t ticket() const { return _count; }

    void add(std::string_view key) {
        const size_t hash = std::hash<std::string_view>()(key);
        Slot &slot = _slots[hash % _slots.size()];
        slot = {hash, ++_count, slot.last_hash == hash ? slot.others : slot.last};
    }

    void add_all() {
        const uint64_t now = ++_count;
        _slots.fill({0, now, now});
    }

    /// It never misses an invalidation. It reports a false one only if two other keys that share
    /// this key's slot were both invalidated since the ticket was taken.
    bool has_since(std::string_view key, uint64_t ticket) const {
        const size_t hash = std::hash<std::string_view>()(key);
        const Slot &slot = _slots[hash % _slots.size()];
        return (slot.last_hash == hash ? slot.last : slot.others) > ticket;
    }

  private:
    struct Slot {
        size_t last_hash = 0;
        /// The count when that key was last invalidated, and when any other key of the slot was.
        uint64_t last = 0;
        uint64_t others = 0;
    };

    std::atomic<uint64_t> _count = 0;
    std::array<Slot, 4096> _slots{};
};

} // namespace weir::proxy
