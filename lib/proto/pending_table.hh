// Requests that await their responses, by the key that pairs them and in the order of their arrival.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace weir::proto {

/// Several values may have one key. `Value::footprint()` gives the bytes that one has on the heap.
template <typename Key, typename Value>
class PendingTable {
  public:
    /// Names a value until that is taken. Zero is none.
    using Id = uint64_t;

    Id add(const Key &key, Value value) {
        _entries.emplace_hint(_entries.end(), ++_last_id, Entry{key, std::move(value), 0});
        _index.emplace(key, _last_id);
        weigh(_last_id);
        return _last_id;
    }
    Value &operator[](Id id) { return _entries.at(id).value; }
    const Value &operator[](Id id) const { return _entries.at(id).value; }
    /// Call it after a value has grown or shrunk.
    void weigh(Id id) {
        Entry &entry = _entries.at(id);
        const size_t weight = overhead + entry.value.footprint();
        _footprint += weight - std::exchange(entry.weight, weight);
    }
    Value take(Id id) {
        const auto place = _entries.find(id);
        Entry entry = std::move(place->second);
        _entries.erase(place);
        _index.erase({entry.key, id});
        _footprint -= entry.weight;
        return std::move(entry.value);
    }

    Id oldest() const { return _entries.empty() ? 0 : _entries.begin()->first; }
    Id newest() const { return _entries.empty() ? 0 : _entries.rbegin()->first; }
    Id oldest(const Key &key) const {
        const auto place = _index.lower_bound({key, 0});
        return place != _index.end() && place->first == key ? place->second : 0;
    }
    Id newest(const Key &key) const {
        auto place = _index.upper_bound({key, UINT64_MAX});
        return place != _index.begin() && (--place)->first == key ? place->second : 0;
    }
    size_t size() const { return _entries.size(); }
    size_t footprint() const { return _footprint; }

  private:
    struct Entry {
        Key key;
        Value value;
        size_t weight;
    };
    /// An entry, and its nodes in both trees.
    static constexpr size_t overhead = sizeof(Entry) + sizeof(Key) + 112;

    std::map<Id, Entry> _entries;
    std::set<std::pair<Key, Id>> _index;
    Id _last_id = 0;
    size_t _footprint = 0;
};

} // namespace weir::proto
