// The replies that all threads share, and the fetches that are under way for them.
#pragma once

#include <mutex>

#include "proxy/cache/entry.hh"
#include "proxy/cache/invalidations.hh"
#include "proxy/core/lru_map.hh"

namespace weir::proxy {

class CacheStore {
  public:
    using Entry = std::shared_ptr<const CacheEntry>;

    /// One URL has at most this many entries that differ by `Vary`. The oldest makes room.
    static constexpr size_t max_variants = 32;
    /// A request waits for another's fetch for at most this long.
    static constexpr Time max_wait = 5 * second;

    explicit CacheStore(size_t capacity) : _resources(capacity) {}

    Entry find(std::string_view key, const CacheRequest &request, const Headers &request_fields);
    /// Take this before a fetch, and give it to `put`.
    uint64_t ticket() const { return _invalidations.ticket(); }
    /// Does nothing if the key has been invalidated since the ticket was taken.
    void put(std::string_view key, Entry entry, uint64_t ticket);
    void remove(std::string_view key, const Entry &entry);
    /// For a while, requests for this key do not wait for each other.
    void note_unstorable(std::string_view key, Time now);
    void invalidate(std::string_view key);
    void clear();

    enum class Role : uint8_t { leader, follower, alone };
    /// A leader must call `end_fetch`. For a follower it calls `make_waker`, and calls the result
    /// when the leader ends.
    Role begin_fetch(std::string_view key, Time now,
                     const std::function<std::function<void()>()> &make_waker);
    void end_fetch(std::string_view key);

    size_t memory() const;

  private:
    struct Resource {
        std::vector<Entry> variants;
        Time unstorable_until = 0;
    };
    struct SharedFetch {
        Time began;
        std::vector<std::function<void()>> wakers{};
    };

    void save(std::string_view key, Resource resource);

    mutable std::mutex _mutex;
    LruMap<Resource> _resources;
    std::unordered_map<std::string, SharedFetch> _fetches;
    Invalidations _invalidations;
};

} // namespace weir::proxy
