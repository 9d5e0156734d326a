#include "engine/layers/spool.hh"

namespace weir::engine::layers {

Spool *Spools::append(Place place, const Span &more) {
    if (_memory + more.bytes.size > _memory_limit)
        return nullptr;
    const auto [entry, is_new] = _spools.try_emplace(place);
    Spool &spool = entry->second;
    _memory += is_new ? spool.memory() : 0;
    if (spool.length + more.length > max_message)
        return nullptr;
    _memory -= spool.memory();
    spool.append(more);
    _memory += spool.memory();
    return &spool;
}

Spool Spools::take(Place place) {
    auto node = _spools.extract(place);
    if (!node)
        return {};
    _memory -= node.mapped().memory();
    return std::move(node.mapped());
}

void Spools::mark_cut(StreamName stream) {
    const auto [entry, is_new] = _spools.try_emplace({stream, in_order});
    _memory += is_new ? entry->second.memory() : 0;
    ++entry->second.length;
}

void Spools::erase(StreamName stream) {
    auto next = _spools.lower_bound({stream, 0});
    while (next != _spools.end() && next->first.first == stream)
        take((next++)->first);
}

} // namespace weir::engine::layers
