#include "engine/layers/names.hh"

#include <xxhash.h>

namespace weir::engine::layers {

uint32_t Names::hash_of(const Key &key, size_t size) const {
    return static_cast<uint32_t>(XXH3_64bits_withSeed(key.bytes.data(), size, _seed)) |
           FlowIndex::occupied;
}

Slot Names::index_of(const Key &key, size_t size) const {
    return _index.find(hash_of(key, size), [&](Slot index) {
        const Key &known = _names[index].key;
        return known.size == size && std::memcmp(known.bytes.data(), key.bytes.data(), size) == 0;
    });
}

const Names::Target *Names::find(const Key &key, size_t size) const {
    const Slot index = _sizes[size] ? index_of(key, size) : no_slot;
    return index == no_slot ? nullptr : &_names[index].target;
}

const Names::Target *Names::find_prefix(const Key &key, size_t stem) const {
    for (size_t size = key.size; size > stem; --size)
        if (const Target *target = find(key, size))
            return target;
    return nullptr;
}

void Names::add(const Key &key, Target target, uint32_t &newest) {
    uint32_t *link = &newest;
    for (unsigned count = 1; *link != 0 && count < max_names; ++count)
        link = &_names[*link - 1].older;
    if (*link != 0)
        unlink(*link);

    if (_free.empty()) {
        _free.push_back(_names.size());
        _names.emplace_back();
    }
    const uint32_t index = _free.back();
    _free.pop_back();
    _names[index] = {key, target, hash_of(key, key.size), newest};
    _index.insert(_names[index].hash, index);
    _sizes[key.size] = true;
    newest = index + 1;
}

void Names::remove(const Key &key, uint32_t &newest) {
    const uint32_t handle = index_of(key, key.size) + 1;
    uint32_t *link = &newest;
    while (*link != handle)
        link = &_names[*link - 1].older;
    unlink(*link);
}

void Names::remove_all(uint32_t &newest) {
    while (newest != 0)
        unlink(newest);
}

void Names::unlink(uint32_t &link) {
    const uint32_t index = link - 1;
    _index.erase(_names[index].hash, index);
    _free.push_back(index);
    link = _names[index].older;
}

} // namespace weir::engine::layers
