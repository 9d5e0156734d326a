// Counts matches by rule and host, for `detection_filter` and thresholds.
#pragma once

#include <mutex>

#include "rules/rule.hh"
#include "weir/per_flow.hh"

namespace weir::rules {

/// A host's flows go to any thread, so engines share it. Only a match takes its lock.
class Rates {
  public:
    static constexpr size_t capacity = 1 << 18;

    Rates();

    /// Counts a match on a thread, and says whether it gets through. If a count that is still
    /// running has to make room, `evictions` goes up.
    bool admit(const Signature &signature, const Rate &rate, const Ends &ends, Time time,
               uint32_t thread, uint64_t &evictions);

  private:
    /// Times are whole seconds, as in Snort.
    struct Tally {
        uint64_t key; ///< 0 if it is unused
        int64_t start;
        int64_t last;
        int64_t expiry;
        int64_t count;
        int64_t previous; ///< the count of the period before
    };
    using Bucket = std::array<Tally, 8>;

    Tally &find(uint64_t key, int64_t now, uint64_t &evictions);

    std::mutex _mutex;
    PerFlow<Bucket> _buckets;
    uint64_t _seed;
};

} // namespace weir::rules
