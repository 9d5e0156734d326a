// Counts matches by rule and host, for `detection_filter` and thresholds.
#pragma once

#include <mutex>

#include "detect/rules/expiring_table.hh"
#include "detect/rules/rule.hh"

namespace weir::detect::rules {

/// Its lock is taken only when a rule matches.
class Rates {
  public:
    enum class Verdict : uint8_t {
        admitted,
        held_back,
        uncounted ///< the table is full of counts that are still running
    };

    /// The table grows up to `memory` bytes. A count is never evicted before it expires.
    explicit Rates(uint64_t memory) : _tallies(memory) {}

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

    uint64_t key_of(const Signature &signature, const Rate &rate, const Ends &ends) const;

    std::mutex _mutex;
    ExpiringTable<Tally> _tallies;
};

} // namespace weir::detect::rules
