// The heaviest of any number of keys, in bounded memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

namespace weir::apps::report {

/// Space-Saving (Metwally, Agrawal and El Abbadi), evicting half of the keys at a time. A key that
/// has more than 1 / `Kept` of the total weight is always there.
template <typename Key, size_t Kept = 32768>
class Ranking {
  public:
    /// The true weight is from `weight` to `weight + doubt`.
    struct Entry {
        uint64_t weight = 0;
        uint64_t count = 0; ///< of calls to `add`
        uint64_t max_error = 0;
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
                entry.max_error += other._floor;
        for (const auto &[key, theirs] : other._entries) {
            Entry &entry = entry_of(key);
            entry = {entry.weight + theirs.weight, entry.count + theirs.count,
                     entry.max_error + theirs.max_error};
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
    /// The highest weight that a key which is missing from the ranking can have.
    uint64_t floor() const { return _floor; }

  private:
    Entry &entry_of(const Key &key) {
        return _entries.try_emplace(key, Entry{0, 0, _floor}).first->second;
    }

    void trim() {
        if (_entries.size() <= 2 * Kept)
            return;
        // Ties go by the keys' order, so that exactly `Kept` stay even if all weigh the same.
        using Position = typename std::map<Key, Entry>::iterator;
        const auto bound = [](Position at) { return at->second.weight + at->second.max_error; };
        std::vector<Position> order;
        order.reserve(_entries.size());
        for (auto at = _entries.begin(); at != _entries.end(); ++at)
            order.push_back(at);
        const auto first_evicted = order.begin() + Kept;
        std::nth_element(order.begin(), first_evicted, order.end(), [&](Position a, Position b) {
            return bound(a) != bound(b) ? bound(a) > bound(b) : a->first < b->first;
        });
        _floor = std::max(_floor, bound(*first_evicted));
        for (auto at = first_evicted; at != order.end(); ++at)
            _entries.erase(*at);
    }

    std::map<Key, Entry> _entries;
    uint64_t _floor = 0;
    uint64_t _total = 0;
};

} // namespace weir::apps::report
