// From bytes to alerts: finds the rules that may match, confirms them, and carries them out.
#pragma once

#include <memory>
#include <vector>

#include "detect/rules/flowbits.hh"
#include "detect/rules/host_state.hh"
#include "detect/rules/match_state.hh"
#include "detect/rules/scanner.hh"
#include "engine/event/evidence.hh"
#include "proto/app_layer.hh"
#include "weir/monitor.hh"

namespace weir::detect::rules {

struct RuleLimits {
    /// The most bytes for a chain's open messages. The HTTP parser may use as much again. With 0,
    /// the limit is derived from the process's memory cap.
    uint64_t memory = 0;
    uint32_t match_limit = 100'000; ///< units of work with which each message starts
    uint32_t work_per_byte = 64;    ///< units of work that each byte of the message adds
};

struct RuleCounters {
    uint64_t alerts = 0;
    uint64_t blocked = 0;    ///< times that a rule dropped a packet or blocked a flow
    uint64_t filtered = 0;   ///< matches that a pass rule, a rate or a suppression silenced
    uint64_t bytes = 0;      ///< of payload
    uint64_t candidates = 0; ///< evaluations of a rule
    uint64_t limited = 0;    ///< times that a rule was undecided, or found the rate table full
    uint64_t evictions = 0;  ///< of open messages
};

/// The events of the filter.
enum Branch : uint32_t { alert_branch, log_branch, tagged_branch };

/// What is being inspected, and how to act on it.
struct MatchContext {
    const Event &event;
    Control &control;
    Direction direction;
    Direction role;                  ///< the direction as `flow` options see it
    const Packet *packet;            ///< whose headers the rules test; null for a stream
    std::optional<uint8_t> parser{}; ///< the protocol that has found what is being inspected
    const Transaction *transaction = nullptr; ///< for `Rule::protocol_tests`, if it is at hand
    const Transaction *evidence = nullptr;    ///< the same, if it lasts as long as an alert does
    const std::string *file_name = nullptr;

    /// For something that `sender` has sent. A datagram goes the way that its packet does.
    static MatchContext of(const ParserCall &call, Direction sender) {
        const Event &event = call.event;
        const bool is_datagram = event.flow->key.protocol == protocol::udp && event.packet;
        return {event,
                call.control,
                is_datagram ? event.direction : sender,
                sender,
                is_datagram ? event.packet : nullptr,
                call.protocol};
    }

    /// Whether `packet` is the outer packet of a tunnel, which encloses the event's packet.
    bool is_outer() const { return packet && packet != event.packet; }
    Ends ends() const {
        if (event.flow && !is_outer())
            return {event.flow->key, static_cast<unsigned>(event.flow->client ^ direction)};
        return {packet->key, packet->sender};
    }
};

/// Which rules a round evaluates, and under which assumptions. A round is one pass over a message's
/// pending candidates. By default it finds only the matches that no later byte can undo.
struct RoundPlan {
    enum class Rules : uint8_t {
        all,
        urgent,        ///< only rules that block, pass or use flowbits
        with_flowbits, ///< only rules with flowbits, which the other direction is about to use
        /// Only rules that pass or change bits. A transaction or a body that lies within these bytes
        /// is about to be evaluated, and depends on them.
        leading,
        passing ///< only pass rules
    };
    Rules rules = Rules::all;
    Assumption for_blockers = Assumption::none;
    Assumption for_others = Assumption::none;
    bool ends_write = false; ///< the sender's latest write is complete
    /// Bytes are about to leave the window, so every chain must search them now.
    bool catches_up = false;
};

/// Evaluates rules and acts on their matches. Each engine has one.
class Detector {
  public:
    Detector(std::shared_ptr<const RuleIndex> index, std::shared_ptr<HostState> hosts,
             const LayerClient &client, const Options &options, const RuleLimits &limits,
             RuleCounters &counters);

    const RuleIndex &index() const { return *_index; }
    bool is_inline() const { return _inline; }
    uint32_t generation() const { return _generation; }
    void adopt(std::shared_ptr<const RuleIndex> index, Scanner scanner);
    void take_budgets(const Detector &other) { _budgets = other._budgets; }
    /// Moves a match state to the current rule set after a reload. Only the record of which rules
    /// have fired is kept.
    void renew(MatchState &match_state, const RuleGroup &group) const;

    // Which rules apply: detector_admission.cc

    /// Whether the rule's header and its tests of packets, flows and protocols hold. In a stream, an
    /// application protocol counts until its parser has ruled it out.
    bool admits(const Rule &rule, const MatchContext &context) const;
    /// Whether the header of any of the group's guards covers the flow.
    bool has_guard_for(const RuleGroup &group, const MatchContext &context) const;
    /// Reports that some of the group's rules could not read all that they should.
    void report_limit(Anomaly anomaly, const RuleGroup &group, const MatchContext &context) const;
    /// Whether a pass rule has silenced the rest of the event's flow.
    bool has_passed(const Event &event) const {
        return index().passes_flows() && event.flow && _passed_flows[event.slot];
    }

    /// Starts a message: gives it a budget, and adds the group's rules that have no fast pattern.
    void begin(MatchState &match_state, const MatchContext &context) const;
    void add_unfiltered(MatchState &match_state, const RuleGroup &group,
                        const MatchContext &context) const;
    /// Copies the fields that the group's rules read, and collects the candidates in them.
    void read_head(MatchState &match_state, Head &head, const FieldSource &source,
                   const MatchContext &context);
    TransformScratch &transform_scratch() { return _transform_scratch; }
    /// Reports it if a transform has reached a limit since the last call.
    void check_transforms(const RuleGroup &group, const MatchContext &context);
    /// Adds the budget and the round credit that a segment or a datagram of this size brings.
    void add_bytes(MatchState &match_state, size_t size) const {
        match_state.credit_segment(size);
        for (Budget &budget : match_state.budgets)
            _budgets.add_segment(budget, size);
    }
    /// Makes candidates of the rules whose fast patterns occur in `view`. Occurrences
    /// that end at or before the position `old` were evaluated earlier, and are not searched again.
    /// `stays` says that the bytes of `view` will still be in the window after it next slides.
    void collect(MatchState &match_state, const RuleGroup::Literals &literals, const View &view,
                 const MatchContext &context, uint64_t old = 0, bool stays = false);
    void collect(MatchState &match_state, const Head &head, const MatchContext &context);
    /// Notes which of the group's `late_triggers` are in `bytes`.
    void collect_triggers(MatchState &match_state, Bytes bytes);
    /// Evaluates the pending candidates, and acts on matches in the order of the stream. Returns
    /// whether any was left waiting that may match if no more bytes come.
    bool decide(MatchState &match_state, const Interpretations &interpretations,
                const RoundPlan &round_plan, const MatchContext &context);
    /// Whether a pending candidate would stop this packet.
    bool may_block(const MatchState &match_state) const;

    // Tracking of rules through messages that are longer than a window: detector_tracking.cc

    /// Call this before a window slides. It advances the rules that are not candidates yet, but
    /// would need the departing bytes if their fast pattern came later. The fast patterns of those
    /// rules do not occur before `search_start`.
    void track(MatchState &match_state, const Interpretations &interpretations,
               SearchStart search_start, const MatchContext &context);
    /// Call this when a window slides. It removes the candidates that cannot match unless their
    /// fast pattern occurs again, and returns whether there were any.
    bool retire(MatchState &match_state, Source window) const;
    /// The first position in a window that some rule will read again.
    uint64_t first_needed(MatchState &match_state, Source window) const;
    /// Discards what rules have found in the current body, because another body replaces it.
    void restart_body(MatchState &match_state) const;
    /// The sender starts another write at this position, in which each rule may fire again.
    void start_write(MatchState &match_state, uint64_t position) const;

    /// Raises `tagged` if an earlier alert has tagged the event's packet.
    void check_tags(const MatchContext &context);
    void forget(uint32_t slot) {
        _variables.erase(slot);
        if (_has_passed_flows)
            _passed_flows[slot] = false;
    }

  private:
    struct Round {
        MatchState &match_state;
        const Interpretations &interpretations;
        const RoundPlan &round_plan;
        const MatchContext &context;
        bool waiting = false;
        bool limited = false;       ///< some rule could not be decided
        bool limited_guard = false; ///< an undecided rule might have led to a block
        bool has_blocked = false;
        bool block_is_explained = false; ///< an alert of this round reports the block
    };
    struct Queued {
        Match match;
        Candidate *candidate;
        Interpretations::Start start =
            Interpretations::turn; ///< of the interpretation that matched
        bool is_assumed = false;   ///< the match depends on an `Assumption`
    };

    static bool reads_from(Interpretations::Start start, const Rule &rule,
                           const Interpretations &interpretations);
    void add_candidates(MatchState &match_state, const std::vector<Scanner::Hit> &hits,
                        const View &view, const MatchContext &context, uint64_t old, bool stays);
    void list_candidates(const MatchState &match_state);
    void evaluate(Candidate &candidate, Round &round);
    Queued best_match(Candidate &candidate, const Round &round);
    Queued match_from(Interpretations::Start start, Candidate &candidate, const Round &round);
    Budget &budget_of(RuleId rule, MatchState &match_state) const {
        return match_state.budgets[is_guard(rule)];
    }
    bool comes_later(const Queued &a, const Queued &b) const;
    void advance_tracked(TrackedRule &tracked, MatchState &match_state,
                         const Interpretations &interpretations, SearchStart search_start,
                         const MatchContext &context);
    /// Whether the rule may lead to a block in this chain.
    bool is_guard(RuleId rule) const { return _inline && index().guards(rule); }

    // detector_admission.cc
    bool admits_packet(const Rule &rule, const MatchContext &context) const;
    bool covers(const Header &header, const MatchContext &context, bool needs_proof) const;
    /// The buffer that the steps of a rule read if they name none.
    static Buffer payload_of(const Rule &rule, const MatchContext &context);
    bool passes_protocol_tests(const Rule &rule, const MatchContext &context) const;

    // detector_actions.cc
    bool bits_allow(const Rule &rule, const MatchContext &context) const;
    bool change_state(const Rule &rule, const MatchContext &context);
    const Evidence &evidence_for(const Queued &queued, const Round &round) const;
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
    std::shared_ptr<HostState> _hosts;
    const LayerClient &_client;
    uint32_t _generation = 0;
    Scanner _scanner;
    Matcher _matcher;
    TransformScratch _transform_scratch;
    Contexts<FlowVariables> _variables;
    PerFlow<bool> _passed_flows;
    bool _has_passed_flows = false; ///< if not, `_passed_flows` has never been touched
    const bool _inline;
    const uint32_t _thread;
    BudgetPolicy _budgets;
    RuleCounters &_counters;

    /// A per-rule index into the candidates. If `collect_count` equals `_collect_count`, the rule is a
    /// candidate of the current message, at index `place`.
    struct CandidateIndex {
        uint64_t collect_count;
        size_t place;
        /// During `track`: the `trigger_bit`s of the rule's triggers that have occurred.
        uint64_t triggers;
    };
    std::vector<CandidateIndex> _candidate_index;
    uint64_t _collect_count = 0;
    std::vector<RuleId> _triggered;
    std::vector<ChainProgress> _trial; ///< scratch for a rule's first evaluation in a message
    std::vector<Queued> _queue;        ///< a heap
    std::vector<Queued> _fired;
};

} // namespace weir::detect::rules
