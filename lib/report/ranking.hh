// The heaviest of any number of keys, in bounded memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

namespace weir::report {

/// Space-Saving (Metwally, Agrawal and El Abbadi), evicting half of the keys at a time. A key that
/// has more than 1 / `Kept` of the total weight is always there.
template <typename Key, size_t Kept = 2048>
class Ranking {
  public:
    /// The true weight is from `weight` to `weight + doubt`.
    struct Entry {
        uint64_t weight = 0;
        uint64_t count = 0; ///< of calls to `add`
        uint64_t doubt = 0;
    };
    using Row = std::pair<Key, Entry>;

    void add(const Key &key, uint64_t weight) {
        Entry &entry = entry_of(key);
        entry.weight += weight;
        ++entry.count;
        _total += weight;
        trim();
    }

    void merge(const Ranking &other) {
        for (auto &[key, entry] : _entries)
            if (other._entries.count(key) == 0)
                entry.doubt += other._floor;
        for (const auto &[key, theirs] : other._entries) {
            Entry &entry = entry_of(key);
            entry = {entry.weight + theirs.weight, entry.count + theirs.count,
                     entry.doubt + theirs.doubt};
        }
        _floor += other._floor;
        _total += other._total;
        trim();
    }

    /// Heaviest first, and in the keys' order among equals.
    std::vector<Row> top(size_t count) const {
        std::vector<Row> rows(_entries.begin(), _entries.end());
        std::stable_sort(rows.begin(), rows.end(), [](const Row &a, const Row &b) {
            return a.second.weight > b.second.weight;
        });
        rows.resize(std::min(count, rows.size()));
        return rows;
    }

    uint64_t total() const { return _total; }
    size_t size() const { return _entries.size(); }
    /// The most that a key which is not there can have.
    uint64_t floor() const { return _floor; }

  private:
    Entry &entry_of(const Key &key) {
        return _entries.try_emplace(key, Entry{0, 0, _floor}).first->second;
    }

    void trim() {
        if (_entries.size() <= 2 * Kept)
            return;
        std::vector<uint64_t> bounds;
        bounds.reserve(_entries.size());
        for (const auto &[key, entry] : _entries)
            bounds.push_back(entry.weight + entry.doubt);
        std::nth_element(bounds.begin(), bounds.begin() + Kept, bounds.end(), std::greater<>());
        _floor = std::max(_floor, bounds[Kept]);
        for (auto at = _entries.begin(); at != _entries.end();)
            at =
                at->second.weight + at->second.doubt <= _floor ? _entries.erase(at) : std::next(at);
    }

    std::map<Key, Entry> _entries;
    uint64_t _floor = 0;
    uint64_t _total = 0;
};

} // namespace weir::report
