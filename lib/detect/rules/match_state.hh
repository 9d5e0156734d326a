// What is known of the rules that may match one packet or message.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "detect/rules/matcher.hh"
#include "detect/rules/rule_index.hh"

namespace weir::detect::rules {

/// A rule that is being evaluated, because its fast pattern has occurred or it has none.
struct Candidate {
    enum class State : uint8_t { pending, failed, fired };
    RuleId rule;
    uint32_t sid; ///< identifies the rule across a reload, which changes `rule`
    SearchStart search_start{};
    Progress progress{};
    State state = State::pending;
    bool may_carry = false; ///< it only lacks bytes, which a later turn may bring
    /// The value for `search_start.from` after the window next slides. It is set only if an
    /// occurrence of the fast pattern will still be in the window then.
    std::optional<uint64_t> next_search_start{};
};

/// A rule that cannot match until its fast pattern occurs, but must keep its progress over the
/// bytes that have left the window. It is advanced only when a window slides.
struct TrackedRule {
    RuleId rule;
    Progress progress{};
};

/// The candidates, progress and budgets for one packet or message.
struct MatchState {
    const RuleGroup *group = nullptr;
    uint32_t generation = 0; ///< of the rules that `group` and `candidates` refer to
    std::vector<Candidate> candidates;
    std::vector<TrackedRule> tracked; ///< sorted by rule
    /// For each trigger literal that has occurred since a window last slid, the rules that use it.
    std::vector<const std::vector<LiteralSet::User> *> triggered;
    /// Inline, the guards (see `RuleIndex::guards`) use the second budget and all other rules the
    /// first. So a costly `alert` rule cannot cause a block by exhausting the budget.
    std::array<Budget, 2> budgets;
    bool active = false;      ///< some candidate is pending
    bool passed = false;      ///< a pass rule has matched
    bool is_tracking = false; ///< the rules that need no trigger are in `tracked`
    /// The bytes of memory that the progress of the candidates and of the tracked rules used when
    /// it last changed.
    size_t candidates_footprint = 0, tracked_footprint = 0;

    /// Credits a segment of `count` bytes. Each round of evaluations has a cost for the
    /// candidates that stay pending, and the next round is put off until new segments have covered it.
    /// This limits the work that tiny segments can cause.
    void credit_segment(size_t count) {
        const uint64_t credit =
            (++_segments <= prompt_segments ? credit_per_segment : 0) + credit_per_byte * count;
        _round_cost_left -= std::min(_round_cost_left, credit);
    }
    void charge_round(size_t pending) { _round_cost_left = round_cost_per_candidate * pending; }
    bool is_round_due() const { return _round_cost_left == 0; }

    void note_trigger(const std::vector<LiteralSet::User> *users) {
        if (std::find(triggered.begin(), triggered.end(), users) == triggered.end())
            triggered.push_back(users);
    }
    /// The first tracked rule whose number is not below `rule`.
    std::vector<TrackedRule>::iterator find_tracked(RuleId rule) {
        return std::partition_point(tracked.begin(), tracked.end(),
                                    [&](const TrackedRule &entry) { return entry.rule < rule; });
    }

    /// The buffers have changed, so every rule that has not fired starts over on what is in view.
    void restart() {
        for (Candidate &candidate : candidates)
            if (candidate.state != Candidate::State::fired) {
                candidate.progress.restart();
                candidate.state = Candidate::State::pending;
                active = true;
            }
        forget_progress();
    }
    /// Makes it ready for another message.
    void clear() {
        candidates.clear();
        triggered.clear();
        forget_progress();
        _round_cost_left = _segments = 0;
        active = passed = false;
    }

    size_t footprint() const {
        return candidates.capacity() * sizeof(Candidate) + candidates_footprint + tracked_footprint;
    }

  private:
    // In units of about a nanosecond.
    static constexpr uint64_t round_cost_per_candidate = 300;
    static constexpr uint64_t credit_per_segment = 1000;
    static constexpr uint64_t credit_per_byte = 2;
    /// After this many segments of one message, further ones are credited only for their bytes.
    static constexpr uint64_t prompt_segments = 256;

    void forget_progress() {
        tracked = std::vector<TrackedRule>();
        is_tracking = false;
        candidates_footprint = tracked_footprint = 0;
    }

    uint64_t _round_cost_left = 0;
    uint64_t _segments = 0;
};

} // namespace weir::detect::rules
