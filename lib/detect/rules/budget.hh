// The work that rules may do on one message, in units of about a nanosecond.
#pragma once

#include <algorithm>
#include <cstdint>

#include "detect/rules/window.hh"

namespace weir::detect::rules {

/// Each message has its own budget, so the cost of one flow never changes the result for another.
struct Budget {
    int64_t work = 0;
    int64_t backtracking = 0; ///< the part that PCRE2 may use, before Hyperscan takes over
};

/// How a budget starts and grows.
class BudgetPolicy {
  public:
    BudgetPolicy(int64_t first_work, int64_t work_per_byte)
        : _first_work(first_work), _work_per_byte(work_per_byte) {}

    Budget first() const { return {_first_work, first_backtracking}; }

    void add_segment(Budget &budget, size_t size) const {
        const auto bytes = static_cast<int64_t>(size);
        budget.work = std::min(budget.work + work_per_segment + _work_per_byte * bytes,
                               _first_work + _work_per_byte * most_saved_bytes);
        budget.backtracking =
            std::min(budget.backtracking + backtracking_per_byte * bytes,
                     first_backtracking + backtracking_per_byte * most_saved_bytes);
    }

    /// Tops the budget up before a chain is evaluated, so that the chain can confirm a few contents
    /// however much other rules have spent.
    static void add_evaluation(Budget &budget) {
        budget.work = std::max(budget.work, work_per_evaluation);
    }

  private:
    static constexpr int64_t work_per_segment = 4000;
    static constexpr int64_t work_per_evaluation = 1000;
    static constexpr int64_t first_backtracking = 50'000;
    static constexpr int64_t backtracking_per_byte = 8;
    /// Unused budget accumulates for at most as many bytes as a window can hold. This bounds the
    /// time spent on one packet.
    static constexpr int64_t most_saved_bytes = Window::max_retained + Window::capacity;

    int64_t _first_work;
    int64_t _work_per_byte;
};

} // namespace weir::detect::rules
