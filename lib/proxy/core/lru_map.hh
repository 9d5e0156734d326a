// A table of bounded size, which evicts the entries that were used least recently.
#pragma once

#include <list>
#include <string>
#include <string_view>
#include <unordered_map>

namespace weir::proxy {

template <typename Value>
class LruMap {
  public:
    /// `capacity` is in bytes.
    explicit LruMap(size_t capacity) : _capacity(capacity) {}

    size_t memory() const { return _memory; }
    size_t size() const { return _index.size(); }

    /// Null if there is none. The pointer is valid until the table is changed.
    Value *find(std::string_view key) {
        const auto found = _index.find(key);
        if (found == _index.end())
            return nullptr;
        _entries.splice(_entries.end(), _entries, found->second);
        return &found->second->value;
    }
    /// `extra` is the memory that the value holds outside itself.
    void put(std::string key, Value value, size_t extra = 0) {
        erase(key);
        const size_t size = sizeof(Entry) + node_overhead + key.size() + extra;
        if (size > _capacity)
            return;
        while (_memory + size > _capacity)
            erase(_entries.front().key);
        _entries.push_back({std::move(key), std::move(value), size});
        _index.emplace(_entries.back().key, std::prev(_entries.end()));
        _memory += size;
    }
    void erase(std::string_view key) {
        if (const auto node = _index.extract(key)) {
            _memory -= node.mapped()->size;
            _entries.erase(node.mapped());
        }
    }
    void clear() {
        _index.clear();
        _entries.clear();
        _memory = 0;
    }

  private:
    static constexpr size_t node_overhead = 128;

    struct Entry {
        std::string key;
        Value value;
        size_t size;
    };

    size_t _capacity;
    size_t _memory = 0;
    std::list<Entry> _entries; ///< The one that was used last is at the back.
    std::unordered_map<std::string_view, typename std::list<Entry>::iterator> _index;
};

} // namespace weir::proxy
