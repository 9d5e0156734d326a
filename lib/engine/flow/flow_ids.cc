#include "engine/flow/flow_ids.hh"

#include <xxhash.h>

#include <algorithm>
#include <initializer_list>

namespace weir::engine {
namespace {

uint64_t hash_of(const FlowKey &key) {
    return XXH3_64bits(&key, sizeof key);
}

uint64_t id_from(std::initializer_list<uint64_t> parts) {
    const uint64_t hash = XXH3_64bits(parts.begin(), parts.size() * sizeof(uint64_t));
    return std::max<uint64_t>(hash >> (64 - FlowIds::bits), 1);
}

} // namespace

void FlowIds::start(uint32_t slot, const Flow &flow, Time drift) {
    ++_open;
    const uint64_t key = hash_of(flow.key);
    const auto predecessor = _predecessors.empty() ? _predecessors.end() : _predecessors.find(key);
    const bool has_predecessor = predecessor != _predecessors.end();
    _ids[slot] = id_from({key, static_cast<uint64_t>(flow.first_time), static_cast<uint64_t>(drift),
                          _seed, has_predecessor ? predecessor->second : 0});
    if (has_predecessor)
        predecessor->second = _ids[slot];
}

void FlowIds::set_apart(uint32_t slot, const Flow &flow, uint32_t layer, bool is_named) {
    _ids[slot] = id_from({_ids[slot], layer});
    if (const auto newest = _predecessors.find(hash_of(flow.key)); newest != _predecessors.end())
        newest->second = _ids[slot];
    else if (is_named)
        remember(slot, flow);
}

void FlowIds::end(uint32_t slot, const Flow &flow, EndReason reason, Time now) {
    --_open;
    if (reason == EndReason::tcp_reuse || now <= flow.first_time)
        return remember(slot, flow);
    if (_predecessors.empty())
        return;
    const auto newest = _predecessors.find(hash_of(flow.key));
    if (newest != _predecessors.end() && newest->second == _ids[slot])
        _predecessors.erase(newest);
}

void FlowIds::remember(uint32_t slot, const Flow &flow) {
    // Only a capture whose clock stands still gets here. A new seed keeps later IDs unique too.
    if (_predecessors.size() > _open + spare_predecessors) {
        _predecessors.clear();
        _seed = _ids[slot];
    }
    _predecessors.try_emplace(hash_of(flow.key), _ids[slot]);
}

} // namespace weir::engine
