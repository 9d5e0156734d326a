#include "engine/event/forests.hh"

namespace weir::engine {
namespace {
/// Half of the numbers that `FlowRecord::forest` can hold. The rest is reserved for `ignoring`.
constexpr size_t max_forests = 1 << 21;
constexpr size_t step_cost = 48;
} // namespace

Forests::Forests(Trees trees, uint64_t memory_limit, Counters &counters)
    : _trees(std::move(trees)), _memory_limit(memory_limit), _counters(&counters) {
    _trees.link_providers();
    Members members;
    for (NodeId id = 0; id < _trees.size(); ++id)
        members.push_back(_trees[id].starts_on);
    members.push_back(false);
    counters.forest_memory = 0;
    hold(add(members));
}

ForestId Forests::with(const Members &members) {
    const auto known = _ids.find(members);
    return known == _ids.end() ? add(members) : known->second;
}

std::optional<ForestId> Forests::changing(ForestId from, const std::vector<Change> &changes) {
    const auto walk = [&] {
        std::optional<ForestId> at = from;
        for (auto change = changes.begin(); at && change != changes.end(); ++change)
            at = step(*at, change->node, change->on, !is_full());
        return at;
    };
    const std::optional<ForestId> end = walk();
    return end || !collect() ? end : walk();
}

ForestId Forests::ignoring(ForestId from) {
    return step(from, _trees.size(), true, true).value_or(from);
}

bool Forests::is_full() const {
    return _counters->forest_memory >= _memory_limit || _ids.size() >= max_forests;
}

std::optional<ForestId> Forests::step(ForestId from, size_t member, bool on, bool may_grow) {
    Entry &entry = *_shares[from].entry;
    if (entry.members[member] == on)
        return from;
    if (const auto cached = entry.steps.find(member); cached != entry.steps.end())
        return cached->second;

    Members members = entry.members;
    members[member] = on;
    const auto known = _ids.find(members);
    if (!may_grow)
        return known == _ids.end() ? std::nullopt : std::optional(known->second);
    _counters->forest_memory += step_cost;
    return entry.steps[member] = known == _ids.end() ? add(members) : known->second;
}

ForestId Forests::add(const Members &members) {
    if (_free.empty()) {
        _free.push_back(_shares.size());
        _shares.emplace_back();
    }
    const ForestId id = _free.back();
    _free.pop_back();
    Share &share = _shares[id];
    share.entry = std::make_unique<Entry>(Entry{members, Forest(_trees, members), {}});
    share.needs = share.entry->forest.needs();
    _ids.emplace(members, id);
    _counters->forests = _ids.size();
    _counters->forest_memory += memory_of(*share.entry);
    return id;
}

bool Forests::collect() {
    // A pass must free a good share, or a full table would be swept for every change.
    if (_held > _ids.size() - _ids.size() / 8 - 1)
        return false;
    _counters->forest_memory = 0;
    for (ForestId id = 0; id < _shares.size(); ++id) {
        std::unique_ptr<Entry> &entry = _shares[id].entry;
        if (!entry)
            continue;
        if (_shares[id].holders != 0) {
            entry->steps = {};
            _counters->forest_memory += memory_of(*entry);
        } else {
            _ids.erase(entry->members);
            entry.reset();
            _free.push_back(id);
        }
    }
    _counters->forests = _ids.size();
    return true;
}

size_t Forests::memory_of(const Entry &entry) {
    constexpr size_t bookkeeping = sizeof(Share) + sizeof(Entry) - sizeof(Forest) + 128;
    return bookkeeping + entry.members.size() / 4 + entry.forest.memory();
}

} // namespace weir::engine
