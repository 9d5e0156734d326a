// Objects that flows hold, such as unfinished messages, under one memory cap.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "base/pool_group.hh"
#include "base/prefetch.hh"

namespace weir::base {

/// What a flow holds in place of a pointer, since its object may be evicted. Zero is none.
struct PoolHandle {
    uint32_t place;
    uint32_t generation;

    explicit operator bool() const { return generation != 0; }
};

/// `T::footprint()` gives the bytes that an object has on the heap.
template <typename T>
class LruPool final : public PoolGroup::Member {
  public:
    /// `on_eviction` is called before each object that a flow holds is evicted.
    LruPool(uint64_t memory, uint64_t &evictions, PoolGroup *group = nullptr,
            void (*on_eviction)(T &) = nullptr)
        : _memory(memory), _evictions(evictions), _group(group), _on_eviction(on_eviction) {
        if (_group)
            _group->join(*this);
    }
    LruPool(const LruPool &) = delete;
    LruPool &operator=(const LruPool &) = delete;
    ~LruPool() {
        if (_group)
            _group->leave(*this);
    }

    /// Returns a new object, or a recycled one that still has its old contents, and sets `handle`.
    T &acquire(PoolHandle &handle) {
        if (_spare.empty())
            add_spare();
        const uint32_t index = _spare.back();
        _spare.pop_back();
        note_use(index);
        handle = {index, _places[index].generation};
        return *_places[index].object;
    }

    /// Null if the handle is zero or its object was evicted.
    T *find(PoolHandle handle) const {
        if (!handle || _places[handle.place].generation != handle.generation)
            return nullptr;
        T *object = _places[handle.place].object.get();
        // With many flows the object is probably not in the cache, so fetch all its lines at once.
        prefetch_lines(object, sizeof(T));
        return object;
    }

    /// An object is found through a table, so fetching it into the cache takes two steps.
    void prefetch_place(PoolHandle handle) const {
        if (handle)
            prefetch_line(&_places[handle.place]);
    }
    void prefetch(PoolHandle handle) const { find(handle); }

    /// Updates the size of an object that its flow still holds, and evicts others to make room for
    /// it: spare ones first, then the least recently used. While large objects take more than half
    /// of the memory they go first, so that a few flows cannot push out all the others.
    void touch(PoolHandle handle) {
        touch(handle, [](const T &) {});
    }
    /// The same, and calls `on_eviction(object)` before each object that a flow holds is evicted.
    template <typename OnEviction>
    void touch(PoolHandle handle, OnEviction &&on_eviction) {
        Place &kept = _places[handle.place];
        end_use(kept);
        weigh(kept);
        note_use(handle.place);
        const bool is_kept_large = is_large(kept);
        while (_used > _memory && free_one(!is_kept_large, is_kept_large, on_eviction)) {
        }
    }

    /// Returns the object to the pool and zeroes the handle, which may already be zero or stale.
    void release(PoolHandle &handle) {
        if (find(handle)) {
            Place &place = _places[handle.place];
            make_spare(handle.place);
            weigh(place);
            if (_used > _memory || is_large(place))
                remove_spare();
        }
        handle = {};
    }

    /// As `release`, but the object is destroyed and not kept for reuse.
    void destroy(PoolHandle &handle) {
        if (find(handle)) {
            make_spare(handle.place);
            remove_spare();
        }
        handle = {};
    }

    uint64_t used() const override { return _used; }
    void shrink() override {
        const auto ignore = [](const T &) {};
        free_one(0, 0, ignore);
    }
    /// This can be true after `touch` only if the touched object alone is larger than the cap.
    bool is_over_cap() const { return _used > _memory; }

  private:
    struct Place {
        std::unique_ptr<T> object; ///< null if the place is vacant
        uint64_t weight = 0;
        uint64_t last_use = 0; ///< 0 unless a flow holds the object
        uint32_t generation = 1;
    };
    /// The number of a use, and the place that was used.
    using Use = std::pair<uint64_t, uint32_t>;

    /// The allocator's header, and the object's entries in the lists.
    static constexpr uint64_t overhead = 16 + sizeof(Place) + sizeof(Use);
    static constexpr uint64_t large_weight = 1 << 20;

    static bool is_large(const Place &place) { return place.weight > large_weight; }

    /// It spares so many of the newest small and large objects. Returns false if no other is left.
    template <typename OnEviction>
    bool free_one(size_t small_spared, size_t large_spared, OnEviction &on_eviction) {
        const bool has_small = _small_count > small_spared;
        const bool has_large = _large.size() > large_spared;
        if (!_spare.empty())
            remove_spare();
        else if (has_small && (!has_large || _large_used <= std::min(_memory, _used) / 2))
            evict(oldest_small(), on_eviction);
        else if (has_large)
            evict(_large.begin()->second, on_eviction);
        else
            return false;
        return true;
    }

    void note_use(uint32_t index) {
        Place &place = _places[index];
        place.last_use = ++_uses;
        if (is_large(place))
            note_large_use(index);
        else
            ++_small_count;
    }
    [[gnu::noinline]] void note_large_use(uint32_t index) { _large.emplace(_uses, index); }
    void end_use(Place &place) {
        if (is_large(place))
            _large.erase(place.last_use);
        else
            --_small_count;
        place.last_use = 0;
    }
    /// Small objects are sorted only when one must go, since moving one to the end of a list at
    /// each use would touch its neighbours too.
    uint32_t oldest_small() {
        while (true) {
            if (_newest_first.empty())
                sort_small();
            const auto [use, index] = _newest_first.back();
            _newest_first.pop_back();
            if (_places[index].last_use == use)
                return index;
        }
    }
    void sort_small() {
        for (uint32_t index = 0; index < _places.size(); ++index)
            if (const Place &place = _places[index]; place.last_use != 0 && !is_large(place))
                _newest_first.emplace_back(place.last_use, index);
        std::sort(_newest_first.rbegin(), _newest_first.rend());
    }

    void add_spare() {
        if (_vacant.empty()) {
            _vacant.push_back(_places.size());
            _places.emplace_back();
        }
        _places[_vacant.back()].object = std::make_unique<T>();
        _spare.push_back(_vacant.back());
        _vacant.pop_back();
    }
    /// Makes the object's handle stale.
    void make_spare(uint32_t index) {
        Place &place = _places[index];
        end_use(place);
        place.generation = place.generation == UINT32_MAX ? 1 : place.generation + 1;
        _spare.push_back(index);
    }
    void remove_spare() {
        Place &place = _places[_spare.back()];
        set_weight(place, 0);
        place.object.reset();
        _vacant.push_back(_spare.back());
        _spare.pop_back();
    }
    template <typename OnEviction>
    void evict(uint32_t index, OnEviction &on_eviction) {
        on_eviction(*_places[index].object);
        if (_on_eviction)
            _on_eviction(*_places[index].object);
        ++_evictions;
        make_spare(index);
        remove_spare();
    }

    void weigh(Place &place) {
        set_weight(place, overhead + sizeof(T) + place.object->footprint());
    }
    void set_weight(Place &place, uint64_t weight) {
        if (_group)
            _group->reweigh(place.weight, weight);
        _used += weight - place.weight;
        _large_used -= is_large(place) ? place.weight : 0;
        place.weight = weight;
        _large_used += is_large(place) ? place.weight : 0;
    }

    std::vector<Place> _places;
    std::vector<uint32_t> _spare;        ///< places with an object that no flow holds
    std::vector<uint32_t> _vacant;       ///< places without an object
    std::map<uint64_t, uint32_t> _large; ///< held objects over `large_weight`, by their last use
    std::vector<Use> _newest_first;      ///< the other held ones, as they were when last sorted
    size_t _small_count = 0;
    uint64_t _uses = 0;
    uint64_t _used = 0;
    uint64_t _large_used = 0;
    uint64_t _memory;
    uint64_t &_evictions;
    PoolGroup *_group;
    void (*_on_eviction)(T &);
};

} // namespace weir::base
