// Counts matches by rule and host, for `detection_filter` and thresholds.
#pragma once

#include <functional>
#include <mutex>
#include <queue>
#include <unordered_map>
#include <vector>

#include "detect/rules/rule.hh"

namespace weir::detect::rules {

/// All engines share one table, because a host's flows may go to any thread. Its lock is taken only
/// when a rule matches.
class Rates {
  public:
    enum class Verdict : uint8_t {
        admitted,
        held_back,
        uncounted ///< the table is full of counts that are still running
    };

    /// The table grows up to `memory` bytes. A count is never evicted before it expires.
    explicit Rates(uint64_t memory);

    /// Counts a match that the thread `thread` found, and says whether the rate lets it through.
    Verdict admit(const Signature &signature, const Rate &rate, const Ends &ends, Time time,
                  uint32_t thread);

  private:
    /// Times are whole seconds, as in Snort.
    struct Tally {
        int64_t start;
        int64_t last;
        int64_t expiry;
        int64_t count;
        int64_t previous; ///< the count of the period before

        bool add(const Rate &rate, int64_t now);
    };
    /// A time before which the tally with this key does not expire.
    using Deadline = std::pair<int64_t, uint64_t>;

    Tally *find(uint64_t key, int64_t now);
    void remove_one_expired(int64_t now);

    std::mutex _mutex;
    std::unordered_map<uint64_t, Tally> _tallies;
    std::priority_queue<Deadline, std::vector<Deadline>, std::greater<>> _deadlines;
    size_t _capacity;
    uint64_t _seed;
};

} // namespace weir::detect::rules
