#include "engine/tcp/histories.hh"

namespace weir::engine {

bool Histories::append(StreamName name, const Chunk &chunk, uint64_t depth) {
    if (!_by_name[name]) {
        const auto place = _quietest_first.emplace(_quietest_first.end());
        place->name = name;
        place->place = place;
        _by_name[name] = &*place;
    }
    History &history = *_by_name[name];
    _quietest_first.splice(_quietest_first.end(), _quietest_first, history.place);

    const uint64_t oldest = chunk.offset - std::min(depth, chunk.offset);
    history.erase_before(oldest);
    const Range added{chunk.offset, chunk.offset + chunk.bytes.size};
    history.ranges.add(added, [](Range, bool) {});
    history.bytes.write(added, chunk.bytes.data);

    _memory -= history.charged;
    history.charged = sizeof history + SparseBytes::node_cost + history.memory();
    _memory += history.charged;
    return shrink_to(_memory_limit) == 0;
}

void Histories::retire(StreamName name) {
    if (History *history = _by_name[name]) {
        history->retired = true;
        _quietest_first.splice(_quietest_first.begin(), _quietest_first, history->place);
    }
}

void Histories::erase(Slot slot) {
    for (const Direction direction : {to_server, to_client})
        if (History *history = _by_name[stream_name(slot, direction)])
            free(*history);
}

uint64_t Histories::shrink_to(uint64_t limit) {
    uint64_t open = 0;
    while (_memory > limit) {
        open += !_quietest_first.front().retired;
        free(_quietest_first.front());
    }
    return open;
}

void Histories::free(History &history) {
    _memory -= history.charged;
    _by_name[history.name] = nullptr;
    _quietest_first.erase(history.place);
}

Chunk Histories::peek(StreamName name, uint64_t offset) const {
    const History *history = _by_name[name];
    return history ? history->first_within({offset, UINT64_MAX}) : Chunk{};
}

} // namespace weir::engine
