// Finds flows and instances by what a selector makes of a packet: a connection ID, a tag, an
// address pair. One flow may have several such names.
#pragma once

#include <bitset>
#include <vector>

#include "engine/flow/flow_index.hh"
#include "weir/stack.hh"

namespace weir::engine::layers {

class Names {
  public:
    /// The most names that one owner may have. A further name replaces its oldest.
    static constexpr unsigned max_names = 64;

    struct Target {
        uint32_t owner;
        Direction direction;
    };

    explicit Names(uint64_t seed) : _seed(seed) {}

    const Target *find(const Key &key) const { return find(key, key.size); }
    /// The longest name that `key` starts with, if that is longer than `stem`.
    const Target *find_prefix(const Key &key, size_t stem) const;

    /// An owner's names are a list, which starts at `newest`; 0 is none. The key must be free.
    void add(const Key &key, Target target, uint32_t &newest);
    void remove(const Key &key, uint32_t &newest);
    void remove_all(uint32_t &newest);

  private:
    struct Name {
        Key key;
        Target target;
        uint32_t hash;
        uint32_t older; ///< a handle: an index plus one
    };

    uint32_t hash_of(const Key &key, size_t size) const;
    Slot index_of(const Key &key, size_t size) const;
    const Target *find(const Key &key, size_t size) const;
    /// Makes `link` skip the name that it leads to.
    void unlink(uint32_t &link);

    uint64_t _seed;
    FlowIndex _index;
    std::vector<Name> _names;
    std::vector<uint32_t> _free;
    std::bitset<Key::capacity + 1> _sizes; ///< a bit for each length that a name has ever had
};

} // namespace weir::engine::layers
