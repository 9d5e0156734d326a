#include "engine/flow/flow_table.hh"

#include <algorithm>
#include <utility>

namespace weir::engine {

FlowTable::FlowTable(uint32_t capacity, uint64_t seed, uint32_t first, uint32_t step)
    : _records(capacity), _capacity(capacity), _next_serial(first), _serial_step(step) {
    XXH3_generateSecret_fromSeed(_secret.data(), seed);
}

void FlowTable::reserve(uint64_t flows) {
    _reserved = std::min<uint64_t>(flows, _capacity);
    _reserve_at = flows / 16;
}

Slot FlowTable::find(FlowId id) const {
    const Slot slot = slot_of(id);
    const bool live = slot < _used && _records[slot].serial != 0;
    return live && id_of(_records[slot], slot) == id ? slot : no_slot;
}

Slot FlowTable::insert(const FlowKey &key, uint32_t hash) {
    Slot slot = _free;
    if (slot != no_slot) {
        _free = _records[slot].links.next;
    } else {
        slot = _used++;
        if (_used == _reserve_at)
            _index.reserve(_reserved);
    }

    FlowRecord &flow = _records[slot];
    flow = _blank;
    flow.key = key;
    flow.hash = hash;
    flow.serial = _next_serial;
    _next_serial += _serial_step;
    _index.insert(hash, slot);
    return slot;
}

void FlowTable::retire(Slot slot) {
    _index.erase(std::exchange(_records[slot].hash, 0), slot);
}

void FlowTable::erase(Slot slot) {
    FlowRecord &flow = _records[slot];
    if (!is_retired(slot))
        _index.erase(flow.hash, slot);
    flow.serial = 0;
    flow.links.next = _free;
    _free = slot;
}

void FlowTable::clear() {
    _index = FlowIndex();
    _used = 0;
    _free = no_slot;
}

std::vector<Slot> FlowTable::slots() const {
    std::vector<Slot> live;
    live.reserve(_used);
    bool in_order = true;
    uint64_t newest = 0;
    for (Slot slot = 0; slot < _used; ++slot) {
        if (const uint64_t serial = _records[slot].serial) {
            in_order = in_order && serial > newest;
            newest = serial;
            live.push_back(slot);
        }
    }
    if (!in_order)
        std::sort(live.begin(), live.end(),
                  [&](Slot a, Slot b) { return _records[a].serial < _records[b].serial; });
    return live;
}

} // namespace weir::engine
