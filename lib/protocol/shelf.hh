// Where parsers keep unfinished messages: reused objects under one memory cap.
#pragma once

#include <cstdint>
#include <list>
#include <vector>

namespace weir {

/// What a flow holds in place of a pointer, since its object may be evicted. Zero is none.
struct Ticket {
    uint32_t place;
    uint32_t generation;

    explicit operator bool() const { return generation != 0; }
};

/// `T::footprint()` gives the bytes that an object has on the heap.
template <typename T>
class Shelf {
  public:
    Shelf(uint64_t memory, uint64_t &evictions) : _memory(memory), _evictions(evictions) {}

    /// A new object, or a used one as it was left.
    T &take(Ticket &ticket) {
        if (_entries.empty() || _entries.front().taken)
            add_entry();
        const auto entry = _entries.begin();
        entry->taken = true;
        _entries.splice(_entries.end(), _entries, entry);
        ticket = {entry->place, _places[entry->place].generation};
        return entry->value;
    }

    /// Null if the ticket is zero or its object was evicted.
    T *find(Ticket ticket) const {
        if (!ticket || _places[ticket.place].generation != ticket.generation)
            return nullptr;
        return &_places[ticket.place].entry->value;
    }

    /// Weighs an object that its flow goes on holding, and evicts others to make room for it:
    /// spare ones first, then those that have waited longest. While large objects take more than
    /// half of the memory they go first, so that a few flows cannot push out all the others.
    void keep(Ticket ticket) {
        const auto entry = _places[ticket.place].entry;
        std::list<Entry> &old_list = list_of(*entry);
        weigh(*entry);
        list_of(*entry).splice(list_of(*entry).end(), old_list, entry);
        while (_used > _memory) {
            const bool has_small = !_entries.empty() && &_entries.front() != &*entry;
            const bool has_large = !_large.empty() && &_large.front() != &*entry;
            if (has_small && (!has_large || !_entries.front().taken || _large_used <= _memory / 2))
                remove_first(_entries);
            else if (has_large)
                remove_first(_large);
            else
                break;
        }
    }

    /// Zeroes the ticket, which may be zero or stale.
    void give_back(Ticket &ticket) {
        if (find(ticket)) {
            const auto entry = _places[ticket.place].entry;
            _entries.splice(_entries.begin(), list_of(*entry), entry);
            void_tickets(*entry);
            weigh(*entry);
            entry->taken = false;
            if (_used > _memory || is_large(*entry))
                remove_first(_entries);
        }
        ticket = {};
    }

    uint64_t used() const { return _used; }

  private:
    struct Entry {
        T value;
        uint64_t weight = 0;
        uint32_t place = 0;
        bool taken = false;
    };
    struct Place {
        typename std::list<Entry>::iterator entry;
        uint32_t generation = 1;
    };
    /// A list node's links, the allocator's header, and the entry's place.
    static constexpr uint64_t overhead = 32 + sizeof(Place);
    static constexpr uint64_t large_weight = 1 << 20;

    static bool is_large(const Entry &entry) { return entry.weight > large_weight; }
    std::list<Entry> &list_of(const Entry &entry) { return is_large(entry) ? _large : _entries; }

    void add_entry() {
        if (_vacant.empty()) {
            _vacant.push_back(_places.size());
            _places.emplace_back();
        }
        _entries.emplace_front().place = _vacant.back();
        _places[_vacant.back()].entry = _entries.begin();
        _vacant.pop_back();
    }
    void remove_first(std::list<Entry> &list) {
        Entry &entry = list.front();
        _evictions += entry.taken;
        set_weight(entry, 0);
        void_tickets(entry);
        _vacant.push_back(entry.place);
        list.pop_front();
    }
    void weigh(Entry &entry) {
        set_weight(entry, overhead + sizeof(Entry) + entry.value.footprint());
    }
    void set_weight(Entry &entry, uint64_t weight) {
        _used += weight - entry.weight;
        _large_used -= is_large(entry) ? entry.weight : 0;
        entry.weight = weight;
        _large_used += is_large(entry) ? entry.weight : 0;
    }
    void void_tickets(const Entry &entry) {
        uint32_t &generation = _places[entry.place].generation;
        generation = generation == UINT32_MAX ? 1 : generation + 1;
    }

    std::list<Entry> _entries; ///< spare ones, then taken ones from the longest unused
    std::list<Entry> _large;   ///< taken ones over `large_weight`, from the longest unused
    std::vector<Place> _places;
    std::vector<uint32_t> _vacant;
    uint64_t _used = 0;
    uint64_t _large_used = 0;
    uint64_t _memory;
    uint64_t &_evictions;
};

} // namespace weir
