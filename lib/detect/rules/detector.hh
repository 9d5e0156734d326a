// From bytes to alerts: finds the rules that may match, confirms them, and carries them out.
#pragma once

#include <memory>
#include <vector>

#include "detect/rules/flowbits.hh"
#include "detect/rules/match_state.hh"
#include "detect/rules/rates.hh"
#include "detect/rules/scanner.hh"
#include "weir/monitor.hh"

namespace weir::detect::rules {

struct RuleLimits {
    /// For a chain's open messages, and as much again for HTTP's parser. 0 follows the process's cap.
    uint64_t memory = 0;
    uint32_t match_limit = 100'000; ///< units of work with which each message starts
    uint32_t work_per_byte = 64;    ///< what each of its bytes adds
};

struct RuleCounters {
    uint64_t alerts = 0;
    uint64_t blocked = 0;    ///< times that a rule dropped a packet or blocked a flow
    uint64_t filtered = 0;   ///< matches that a pass rule, a rate or a suppression silenced
    uint64_t bytes = 0;      ///< of payload
    uint64_t candidates = 0; ///< evaluations of a rule
    uint64_t limited = 0;    ///< rules that could not be decided, or counted by their rate
    uint64_t evictions = 0;  ///< of open messages
};

/// The events of the filter.
enum Branch : uint32_t { alert_branch, log_branch };

/// What is being inspected, and how to act on it.
struct MatchContext {
    const Event &event;
    Control &control;
    Direction direction;
    Direction role;       ///< the direction as `flow` options see it
    const Packet *packet; ///< whose headers the rules test; null for a stream

    /// Whether `packet` is a tunnel's own datagram, around that of the event.
    bool is_outer() const { return packet && packet != event.packet; }
    Ends ends() const {
        if (event.flow && !is_outer())
            return {event.flow->key, static_cast<unsigned>(event.flow->client ^ direction)};
        return {packet->key, packet->sender};
    }
};

/// What a round of evaluations is for. By default, it finds the matches that no later byte can undo.
struct RoundPlan {
    enum class Rules : uint8_t {
        all,
        urgent,       ///< not those that can only alert
        with_flowbits ///< which the other side is about to use
    };
    Rules rules = Rules::all;
    Assumption for_blockers = Assumption::none;
    Assumption for_others = Assumption::none;
    bool ends_write = false; ///< the sender's latest write is complete
    bool catches_up = false; ///< bytes are about to leave the view, so no search may put them off
};

/// One for each engine.
class Detector {
  public:
    Detector(std::shared_ptr<const RuleIndex> index, std::shared_ptr<Rates> rates,
             const Options &options, const RuleLimits &limits, RuleCounters &counters);

    const RuleIndex &index() const { return *_index; }
    bool is_inline() const { return _inline; }
    uint32_t generation() const { return _generation; }
    void adopt(std::shared_ptr<const RuleIndex> index, Scanner scanner);
    /// Moves a match state to the present rules. It keeps only which of them have fired.
    void renew(MatchState &match_state, const RuleGroup &group) const;

    /// Whether the rule's header, `flow` and header tests hold.
    bool admits(const Rule &rule, const MatchContext &context) const;

    /// Starts a message: gives it a budget, and adds the group's rules that have no fast pattern.
    void begin(MatchState &match_state, const MatchContext &context) const;
    /// Pays for a segment or a datagram of this size.
    void add_bytes(MatchState &match_state, size_t size) const {
        match_state.pay_for_round(size);
        for (Budget &budget : match_state.budgets)
            _budgets.add_segment(budget, size);
    }
    /// Adds the rules whose fast patterns for `buffer` are in `view`. One that ends at or before
    /// the position `old` has had its chance. `stays` says that the view outlasts its window's move.
    void collect(MatchState &match_state, Buffer buffer, const View &view,
                 const MatchContext &context, uint64_t old = 0, bool stays = false);
    /// Notes which of the group's `late_triggers` are in `bytes`.
    void collect_triggers(MatchState &match_state, Bytes bytes);
    /// Evaluates the pending candidates, and acts on matches in the order of the stream. Returns
    /// whether any was left waiting that may match if no more bytes come.
    bool decide(MatchState &match_state, const Interpretations &interpretations,
                const RoundPlan &round_plan, const MatchContext &context);
    /// Whether a pending candidate would stop this packet.
    bool may_block(const MatchState &match_state) const;

    // What carries a rule through a long message: detector_tracking.cc

    /// Shows the bytes that are about to leave a window to the rules that are no candidates, but
    /// would need them if their fast pattern came later. None has come before `search_start`.
    void track(MatchState &match_state, const Interpretations &interpretations,
               SearchStart search_start, const MatchContext &context);
    /// A window moves on. Takes out the candidates that now need their fast pattern to show again,
    /// and returns whether there were any.
    bool retire(MatchState &match_state, Source window) const;
    /// The first position in a window that some rule will read again.
    uint64_t first_needed(MatchState &match_state, Source window) const;
    /// Another body takes the place of the present one.
    void restart_body(MatchState &match_state) const;
    /// The sender starts another write at this position, in which each rule may fire again.
    void start_write(MatchState &match_state, uint64_t position) const;

    void forget(uint32_t slot) { _bits.erase(slot); }

  private:
    struct Round {
        MatchState &match_state;
        const Interpretations &interpretations;
        const RoundPlan &round_plan;
        const MatchContext &context;
        bool waiting = false;
        bool limited = false;       ///< some rule could not be decided
        bool limited_guard = false; ///< and it might have led to a block
        bool has_blocked = false;
        bool block_is_explained = false; ///< by an alert that says so
    };
    struct Queued {
        Match match;
        Candidate *candidate;
        Interpretations::Start start =
            Interpretations::turn; ///< of the interpretation that matched
        bool is_assumed = false;   ///< it rests on an `Assumption`
    };

    static bool reads_from(Interpretations::Start start, const Rule &rule,
                           const Interpretations &interpretations);
    bool admits_packet(const Rule &rule, const MatchContext &context) const;
    void list_candidates(const MatchState &match_state);
    void evaluate(Candidate &candidate, Round &round);
    Queued best_match(Candidate &candidate, const Round &round);
    Queued match_from(Interpretations::Start start, Candidate &candidate, const Round &round);
    Budget &budget_of(RuleId rule, MatchState &match_state) const {
        return match_state.budgets[is_guard(rule)];
    }
    bool comes_later(const Queued &a, const Queued &b) const;
    void advance_tracked(TrackedRule &tracked, MatchState &match_state,
                         const Interpretations &interpretations, SearchStart search_start);
    /// Whether the rule may lead to a block in this chain.
    bool is_guard(RuleId rule) const { return _inline && index().guards(rule); }

    // detector_actions.cc
    bool bits_allow(const Rule &rule, const Event &event) const;
    void take_effect(const Queued &queued, Round &round);
    void carry_out(Round &round);
    void note_limit(RuleId rule, Round &round);
    Rates::Verdict count(const Rule &rule, const std::optional<Rate> &rate,
                         const MatchContext &context);
    bool is_silenced(const Rule &rule, const MatchContext &context);
    Match advance(const Matcher::Request &request, Progress &progress, Interpretations::Start start,
                  Budget &budget);
    void act(const Queued &queued, Round &round);
    void block(const Rule &rule, const MatchContext &context);

    std::shared_ptr<const RuleIndex> _index;
    std::shared_ptr<Rates> _rates;
    uint32_t _generation = 0;
    Scanner _scanner;
    Matcher _matcher;
    Contexts<BitSet> _bits;
    const bool _inline;
    const uint32_t _thread;
    const BudgetPolicy _budgets;
    RuleCounters &_counters;

    /// For each rule, the latest `list_candidates` that met it, and its place among them then.
    struct Listing {
        uint64_t collection;
        size_t place;
        uint64_t triggers; ///< during `track`: the `trigger_bit`s of those that have shown
    };
    std::vector<Listing> _listed;
    uint64_t _collection = 0;
    std::vector<RuleId> _triggered;
    std::vector<ChainProgress> _trial; ///< of a rule's first evaluation in a message
    std::vector<Queued> _queue;        ///< a heap
    std::vector<Queued> _fired;
};

} // namespace weir::detect::rules
