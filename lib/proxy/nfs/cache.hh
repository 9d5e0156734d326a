// Answers NFS calls from what the server has said before, and learns from each reply.
//
// A caller gets only what the server has let the same credential have. Replies may arrive in any
// order, so one is believed only if no change to its files was under way at any time since its call.
#pragma once

#include <mutex>

#include "proxy/nfs/tables.hh"

namespace weir::proxy::nfs {

/// Any thread may use it.
class Cache {
  public:
    static constexpr size_t min_capacity = mebibyte;

    /// A call that is with the server.
    struct Ticket {
        uint64_t began = 0;
        /// The file that a changing call removes or may overwrite, if the cache knows it.
        std::string victim;
        bool holds_all = false;
    };

    Cache(size_t capacity, Time max_age) : _tables(capacity), _max_age(max_age) {}

    /// Returns the whole reply, or else fills in a ticket that must be given to `end`.
    std::optional<std::string> begin(const Call &call, Time now, Ticket &ticket);
    /// `reply` is null if the call failed.
    void end(const Call &call, const Reply *reply, Time now, const Ticket &ticket);
    /// For a call whose reply will never be seen, although the server may still carry it out.
    void abandon(const Call &call, Time now, const Ticket &ticket);
    void clear();
    size_t memory() const;

  private:
    /// The changes to all files whose handles share a hash.
    struct Activity {
        unsigned under_way = 0;
        uint64_t last_ended = 0;
        /// Until then, an abandoned change may still take effect.
        Time unsure_until = 0;
    };

    Activity &activity_of(std::string_view handle);
    bool is_quiet(std::string_view handle, uint64_t since);
    /// Null unless its attributes can be given to a client.
    const FileState *current(std::string_view handle, Time now);
    std::optional<std::string> answer(const Call &call, Time now);
    std::optional<std::string> answer_lookup(const Call &call, const FileState &folder, Time now);
    std::optional<std::string> answer_read(const Call &call, const FileState &file);
    Rights rights_of(const Call &call, const FileState &file, const Grant &grant);

    void begin_change(const Call &call, Time now, Ticket &ticket);
    void end_change(const Call &call, const Reply *reply, Time now, const Ticket &ticket);
    FileState observe(std::string_view handle, const Attributes &attributes, Time now,
                      bool is_own_change);
    void learn(const Call &call, const Reply &reply, Time now, const Ticket &ticket);
    void learn_child(const Call &call, const Reply &reply, const FileState &folder, Time now);

    mutable std::mutex _mutex;
    Tables _tables;
    Time _max_age;
    Time _now = 0;
    /// It advances whenever a change ends.
    uint64_t _clock = 0;
    /// Attributes from an earlier epoch must be confirmed by the server.
    uint64_t _epoch = 0;
    /// Nothing is kept of a file whose attributes are from before this epoch.
    uint64_t _first_valid_epoch = 0;
    Activity _all;
    std::array<Activity, 1 << 14> _activities{};
};

} // namespace weir::proxy::nfs
