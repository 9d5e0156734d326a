// What rules remember across flows: rates, the bits of hosts, and tags.
#pragma once

#include <atomic>

#include "detect/rules/rates.hh"

namespace weir::detect::rules {

/// The bits of `xbits` and `hostbits`.
class HostBits {
  public:
    explicit HostBits(uint64_t memory) : _bits(memory) {}

    bool passes(const StateOption &test, const Ends &ends, Time time);
    /// Returns false if the table is full.
    bool apply(const StateOption &change, const Ends &ends, Time time);

  private:
    struct Bit {
        int64_t expiry;
    };

    uint64_t key_of(const StateOption &option, const Ends &ends) const;

    std::mutex _mutex;
    ExpiringTable<Bit> _bits;
};

/// The flows and hosts whose next packets a rule's `tag` asks for.
class Tags {
  public:
    explicit Tags(uint64_t memory) : _tags(memory) {}

    /// Returns false if the table is full.
    bool add(const Tag &tag, const Ends &ends, Time time);
    /// Whether any tag may be in force. It takes no lock.
    bool may_have_any(Time time) const {
        return time / second < _last_expiry.load(std::memory_order_relaxed);
    }
    /// Whether a packet is tagged. It is counted against its tags.
    bool take(const Ends &ends, uint32_t size, Time time);

  private:
    struct Allowance {
        int64_t expiry;
        int64_t packets;
        int64_t bytes;
    };

    uint64_t key_of(Tag::Scope scope, const Ends &ends) const;

    std::mutex _mutex;
    ExpiringTable<Allowance> _tags;
    std::atomic<int64_t> _last_expiry{0};
};

/// All engines share it, because a host's flows may go to any thread.
struct HostState {
    /// The rates may take `memory` bytes, the bits half as much, and the tags an eighth.
    explicit HostState(uint64_t memory) : rates(memory), bits(memory / 2), tags(memory / 8) {}

    Rates rates;
    HostBits bits;
    Tags tags;
};

} // namespace weir::detect::rules
