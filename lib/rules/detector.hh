// From bytes to alerts: finds the rules that may match, confirms them, and carries them out.
#pragma once

#include "rules/flowbits.hh"
#include "rules/matcher.hh"
#include "rules/rates.hh"
#include "rules/scanner.hh"
#include "weir/monitor.hh"

namespace weir::rules {

struct RuleLimits {
    uint64_t memory = 256 * mebibyte; ///< for open messages, and as much again for HTTP's parser
    uint32_t match_limit = 1'000'000; ///< units of work for one rule on one message
    uint32_t work_per_byte = 2;       ///< what a message earns for all its rules
};

struct RuleCounters {
    uint64_t alerts = 0;
    uint64_t blocked = 0;    ///< times that a rule dropped a packet or blocked a flow
    uint64_t filtered = 0;   ///< matches that a pass rule, a rate or a suppression silenced
    uint64_t bytes = 0;      ///< of payload
    uint64_t candidates = 0; ///< evaluations of a rule
    uint64_t limited = 0;    ///< evaluations that ran out of work
    uint64_t evictions = 0;  ///< of open messages, and of running counts
};

/// The events of the filter.
enum Branch : uint32_t { alert_branch, log_branch };

/// A rule that may match a packet or a message.
struct Candidate {
    enum class State : uint8_t { pending, failed, fired };
    RuleId rule;
    uint32_t sid; ///< which outlasts a change of rules
    State state = State::pending;
    bool may_carry = false; ///< it only lacks bytes, which a later turn may bring
    Lead lead;
    /// Where the lead will be when its window has moved on, if the literal is then still in view.
    std::optional<uint64_t> next_lead{};
};

/// The search of one packet or message.
struct Inquiry {
    const RuleGroup *group = nullptr;
    uint32_t edition = 0; ///< of the rules that `group` and `candidates` refer to
    std::vector<Candidate> candidates;
    int64_t credit = 0;    ///< work that its bytes have earned
    int64_t rereading = 0; ///< more, for a round at each segment; never goes to the reserve
    int64_t last_cost = 0; ///< of the latest round of evaluations
    bool active = false;   ///< some candidate is pending
    bool passed = false;   ///< a pass rule has matched
};

/// What is being inspected, and how to act on it.
struct Occasion {
    const Event &event;
    Control &control;
    Direction direction;
    Direction role;       ///< the direction as `flow` options see it
    const Packet *packet; ///< whose headers the rules test; null for a stream
};

/// One for each engine.
class Detector {
  public:
    /// What a round of evaluations is for.
    enum class Purpose : uint8_t {
        certain,  ///< matches that no later byte can undo
        blockers, ///< those, and provisional matches that would block
        all,      ///< those, and every provisional match
        flowbits  ///< only rules with flowbits, which the other side is about to use
    };

    Detector(std::shared_ptr<const RuleIndex> index, std::shared_ptr<Rates> rates,
             const Options &options, const RuleLimits &limits, RuleCounters &counters);

    const RuleIndex &index() const { return *_index; }
    bool is_inline() const { return _inline; }
    uint32_t edition() const { return _edition; }
    void adopt(std::shared_ptr<const RuleIndex> index, Scanner scanner);
    /// Moves an inquiry to the present rules. It keeps only which of them have fired.
    void renew(Inquiry &inquiry, const RuleGroup &group) const;

    /// Whether the rule's header, `flow` and header tests hold, or on a stream may yet.
    bool admits(const Rule &rule, const Occasion &occasion) const;

    /// Adds the group's rules that have no fast pattern.
    void begin(Inquiry &inquiry, const Occasion &occasion) const;
    /// Pays for one packet with so many bytes, which follow others that are still `in_view`.
    void earn(Inquiry &inquiry, size_t bytes, size_t in_view = 0);
    /// Adds the rules whose fast patterns for `buffer` are in `view`. One that ends at or before
    /// the position `old` has had its chance. `stays` says that the view outlasts its window's move.
    void collect(Inquiry &inquiry, Buffer buffer, const View &view, const Occasion &occasion,
                 uint64_t old = 0, bool stays = false);
    /// Evaluates the pending candidates, and acts on matches in the order of the stream. Returns
    /// whether anything was left waiting. If `urgent_only`, so are rules that can only alert.
    bool decide(Inquiry &inquiry, const Readings &readings, Purpose purpose,
                const Occasion &occasion, bool urgent_only = false);
    /// Hands what is left of its credit to the reserve.
    void settle(Inquiry &inquiry);
    /// Whether a pending candidate would stop this packet.
    bool may_block(const Inquiry &inquiry) const;

    void forget(uint32_t slot) { _bits.erase(slot); }

  private:
    struct Round;
    struct Queued {
        Match match;
        Candidate *candidate;
    };

    void evaluate(Candidate &candidate, Round &round);
    Match best_match(const Candidate &candidate, const Round &round);
    Match metered_match(const Candidate &candidate, const Views &views, Inquiry &inquiry);
    bool comes_later(const Queued &a, const Queued &b) const;
    bool bits_allow(const Rule &rule, const Event &event) const;
    void take_effect(const Queued &queued, Round &round);
    bool admit(const Rule &rule, const std::optional<Rate> &rate, const Occasion &occasion);
    void act(const Rule &rule, uint64_t end, const Occasion &occasion);
    void block(const Rule &rule, const Occasion &occasion);

    std::shared_ptr<const RuleIndex> _index;
    std::shared_ptr<Rates> _rates;
    uint32_t _edition = 0;
    Scanner _scanner;
    Matcher _matcher;
    Contexts<BitSet> _bits;
    const bool _inline;
    const uint32_t _thread;
    const int64_t _match_limit;
    const int64_t _work_per_byte;
    int64_t _reserve;
    RuleCounters &_counters;

    /// For each rule, the latest `collect` that met it, and its place among the candidates then.
    struct Listing {
        uint64_t collection;
        size_t place;
    };
    std::vector<Listing> _listed;
    uint64_t _collection = 0;
    std::vector<Queued> _queue; ///< a heap
    std::vector<Queued> _fired;
};

} // namespace weir::rules
