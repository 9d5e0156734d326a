// Entries about hosts that expire, in a bounded table.
#pragma once

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <functional>
#include <queue>
#include <random>
#include <unordered_map>
#include <vector>

#include "detect/rules/value_set.hh"

namespace weir::detect::rules {

/// `Entry::expiry` is a time in whole seconds. An entry is never evicted before it.
template <typename Entry>
class ExpiringTable {
  public:
    /// The table grows up to `memory` bytes.
    explicit ExpiringTable(uint64_t memory) : _capacity(memory / bytes_per_entry) {
        std::random_device random;
        _seed = std::uniform_int_distribution<uint64_t>()(random);
    }

    /// The key for two hosts, or one and 0, and a number that says what is kept about them.
    uint64_t key_of(Host first, Host second, Host subject) const {
        const std::array<Host, 3> identity{first, second, subject};
        return XXH3_64bits_withSeed(identity.data(), sizeof identity, _seed);
    }

    /// It may have expired.
    Entry *find(uint64_t key) {
        const auto found = _entries.find(key);
        return found == _entries.end() ? nullptr : &found->second;
    }
    /// Adds `fresh` if there is no entry. Null if the table is full of entries that have not expired.
    Entry *find_or_add(uint64_t key, int64_t now, const Entry &fresh) {
        if (Entry *known = find(key))
            return known;
        if (_entries.size() >= std::min(least_kept, _capacity))
            remove_one_expired(now);
        if (_entries.size() >= _capacity)
            return nullptr;
        _deadlines.emplace(now + 1, key);
        return &_entries.emplace(key, fresh).first->second;
    }

  private:
    /// A time before which the entry with this key is not removed.
    using Deadline = std::pair<int64_t, uint64_t>;

    /// An entry also has a hash node, a bucket and a deadline.
    static constexpr size_t bytes_per_entry = sizeof(Entry) + 72;
    /// Expired entries are kept until the table has this many. When a capture file is read, a thread
    /// that lags behind may still need them.
    static constexpr size_t least_kept = 1 << 18;

    void remove_one_expired(int64_t now) {
        while (!_deadlines.empty() && _deadlines.top().first <= now) {
            const auto entry = _entries.find(_deadlines.top().second);
            _deadlines.pop();
            if (entry->second.expiry <= now) {
                _entries.erase(entry);
                return;
            }
            _deadlines.emplace(entry->second.expiry, entry->first);
        }
    }

    std::unordered_map<uint64_t, Entry> _entries;
    std::priority_queue<Deadline, std::vector<Deadline>, std::greater<>> _deadlines;
    size_t _capacity;
    uint64_t _seed;
};

} // namespace weir::detect::rules
