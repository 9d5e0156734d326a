// Stores each distinct forest once, so that a flow holds only its forest's number. The forest that
// each change of subscriptions leads to is cached.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/event/forest.hh"
#include "weir/engine.hh"

namespace weir::engine {

using ForestId = uint32_t;

class Forests {
  public:
    /// The subscriptions that start switched on, in the scopes that accept every flow.
    static constexpr ForestId initial = 0;

    Forests(Trees trees, uint64_t memory_limit, Counters &counters);

    struct Change {
        NodeId node;
        bool on;
    };
    /// The forest that results from applying `changes` to `from`, which must be held. Empty if a
    /// new forest is needed and there is no room for it.
    std::optional<ForestId> changing(ForestId from, const std::vector<Change> &changes);
    /// The forest of an ignored flow, which keeps only the trees under `end`. It may exceed the
    /// limits and so cannot fail: at worst it doubles the number of forests.
    ForestId ignoring(ForestId from);

    /// The forest with these members. It may exceed the limits, as `ignoring` may.
    ForestId with(const Members &members);
    const Members &members(ForestId id) const { return _shares[id].entry->members; }

    void hold(ForestId id) { _held += _shares[id].holders++ == 0; }
    void release(ForestId id) { _held -= --_shares[id].holders == 0; }

    const Trees &trees() const { return _trees; }
    Trees &trees() { return _trees; }
    const Forest &operator[](ForestId id) const { return _shares[id].entry->forest; }
    const Needs &needs(ForestId id) const { return _shares[id].needs; }

  private:
    struct Entry {
        Members members;
        Forest forest;
        /// The cached forests that differ from this one in one member, by that member's index.
        std::unordered_map<size_t, ForestId> steps;
    };
    struct Share {
        Needs needs; ///< a copy, since every packet reads it
        uint32_t holders = 0;
        std::unique_ptr<Entry> entry; ///< null if the number is free
    };

    bool is_full() const;
    std::optional<ForestId> step(ForestId from, size_t member, bool on, bool may_grow);
    ForestId add(const Members &members);
    /// Frees the forests that no flow holds. Returns false, and frees none, if they are too few.
    bool collect();
    static size_t memory_of(const Entry &entry);

    Trees _trees;
    std::vector<Share> _shares;
    std::vector<ForestId> _free;
    std::unordered_map<Members, ForestId> _ids;
    size_t _held = 0;
    uint64_t _memory_limit;
    Counters *_counters;
};

} // namespace weir::engine
