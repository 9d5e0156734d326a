#include "engine/tcp/retention.hh"

#include <algorithm>
#include <utility>

namespace weir::engine {
namespace {

/// A deque's index and its two partly filled blocks, and the list's node.
constexpr uint64_t entry_overhead = 1280;

} // namespace

bool Retained::differs(uint64_t offset, Bytes copy) const {
    const uint64_t from = std::max(offset, begin);
    const uint64_t to = std::min(offset + copy.size, end());
    if (from >= to)
        return false;
    const Bytes shared = copy.after(from - offset).first(to - from);
    return !std::equal(shared.begin(), shared.end(), bytes.begin() + (from - begin));
}

void Retained::erase_before(uint64_t offset) {
    const uint64_t count = std::clamp(offset, begin, end()) - begin;
    bytes.erase(bytes.begin(), bytes.begin() + count);
    begin += count;
}

Retained &Retention::find_or_add(StreamName name) {
    if (!_by_name[name]) {
        std::list<Entry> &queue = _queues[spare].oldest_first;
        const auto place = queue.emplace(queue.end());
        place->name = name;
        place->place = place;
        _by_name[name] = &*place;
    }
    return *_by_name[name];
}

void Retention::append(StreamName name, const Chunk &chunk) {
    Retained &kept = find_or_add(name);
    if (chunk.offset != kept.end()) {
        kept.bytes.clear();
        kept.begin = chunk.offset;
    }
    kept.bytes.insert(kept.bytes.end(), chunk.bytes.begin(), chunk.bytes.end());
    kept.damaged.erase_before(kept.end());
}

void Retention::update(StreamName name, Need need) {
    Entry *entry = _by_name[name];
    if (!entry)
        return;
    Queue &from = _queues[std::exchange(entry->need, need)];
    Queue &to = _queues[need];
    to.oldest_first.splice(to.oldest_first.end(), from.oldest_first, entry->place);
    from.memory -= entry->charged;
    entry->charged = sizeof(Entry) + entry_overhead + entry->bytes.size() + entry->damaged.memory();
    to.memory += entry->charged;

    while (_queues[spare].memory > _spare_limit)
        erase(_queues[spare].oldest_first.front().name);
    shrink_to(_limit);
}

void Retention::erase(StreamName name) {
    if (Entry *entry = std::exchange(_by_name[name], nullptr)) {
        Queue &queue = _queues[entry->need];
        queue.memory -= entry->charged;
        queue.oldest_first.erase(entry->place);
    }
}

uint64_t Retention::memory() const {
    return _queues[spare].memory + _queues[unanswered].memory + _queues[in_flight].memory;
}

void Retention::shrink_to(uint64_t limit) {
    for (Queue &queue : _queues) {
        std::list<Entry> &entries = queue.oldest_first;
        while (queue.memory != 0 && memory() > limit) {
            // Skip streams below half of the average size. The larger ones hold at least half of
            // the queue's memory, so each pass through the queue frees that much.
            if (entries.front().charged * 2 < queue.memory / entries.size())
                entries.splice(entries.end(), entries, entries.begin());
            else
                erase(entries.front().name);
        }
    }
}

} // namespace weir::engine
