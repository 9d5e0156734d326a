// A rule set, grouped by what each rule can apply to. It is immutable, so engines share it.
#pragma once

#include <deque>
#include <map>

#include "detect/rules/databases.hh"
#include "detect/rules/repeats.hh"
#include "detect/rules/rule_set.hh"
#include "detect/rules/segment_prefilter.hh"

namespace weir::detect::rules {

/// The fast patterns and the triggers that one scan looks for.
struct LiteralSet {
    struct User {
        RuleId rule;
        /// For a fast pattern: the distance from the start of its content to the end of the
        /// literal. It is 0 for a trigger.
        uint32_t reach;
        uint32_t step; ///< of a trigger: the step that it wakes

        bool is_trigger() const { return reach == 0; }
    };
    const hs_database *database = nullptr; ///< null if `users` is empty
    std::vector<std::vector<User>> users;  ///< by literal
    /// Literals of one byte. Hyperscan would confirm each occurrence, and a space is everywhere.
    std::vector<std::pair<uint8_t, std::vector<User>>> single_bytes;
    /// Runs of one byte that are too short for `Repeats`. Each takes a search of its own.
    std::vector<std::pair<Content, std::vector<User>>> short_runs;
    struct Repeating {
        Repeats literals;
        std::vector<std::vector<User>> users{}; ///< by literal
    };
    std::map<size_t, Repeating> by_period;
};

struct RuleGroup {
    /// Indexed by buffer. The sets for `raw` are also used for bodies, since most bodies are a part
    /// of the raw bytes.
    std::array<std::vector<const LiteralSet *>, buffer_count> literals;
    std::vector<RuleId> unfiltered; ///< with no fast pattern
    std::vector<RuleId> passes;
    std::vector<RuleId> guards; ///< see `RuleIndex::guards`

    // For messages that outgrow a window. See `Chain::Tracking`.

    /// Triggers that are not among `literals`, and are scanned for only when a window slides.
    std::vector<const LiteralSet *> late_triggers;
    std::vector<RuleId> with_placed_chains;
    std::vector<RuleId> with_costly_chains; ///< only guards
    int64_t look_behind = 0;                ///< the longest of any rule

    SegmentPrefilter segments;
    bool reads_files = false;
    bool spans_lines = false; ///< some guard has `Rule::spans_lines`
    bool empty = true;

    const std::vector<const LiteralSet *> &in(Buffer buffer) const {
        return literals[static_cast<size_t>(buffer)];
    }
};

class RuleIndex {
  public:
    enum class Traffic : uint8_t { tcp_stream, tcp_segment, udp, icmp, other, fragment };

    /// Throws `std::runtime_error`.
    RuleIndex(RuleSet set, const std::string &cache_folder);
    RuleIndex(const RuleIndex &) = delete;

    const RuleSet &set() const { return _set; }
    const Rule &operator[](RuleId rule) const { return _set.rules[rule]; }
    std::optional<RuleId> find(uint32_t sid) const;
    /// Whether the rule is a guard: it blocks, or it changes a flowbit on which a blocking rule
    /// depends.
    bool guards(RuleId rule) const { return _guards[rule]; }
    const Databases &databases() const { return _databases; }

    /// Holds every rule that can apply, and perhaps more.
    const RuleGroup &group(Traffic traffic, Direction direction, uint16_t server_port) const {
        const std::vector<uint16_t> &table = _tables[static_cast<size_t>(traffic)][direction];
        return _groups[table[traffic <= Traffic::udp ? server_port : 0]];
    }

  private:
    /// By a literal's bytes, and whether it is caseless.
    using UsersByLiteral =
        std::map<std::pair<std::string_view, bool>, std::vector<LiteralSet::User>>;

    /// Which of its rules' literals a set holds.
    enum Literals : uint8_t { fast_patterns = 1, triggers = 2, both = fast_patterns | triggers };

    void index(Traffic traffic, Direction direction);
    uint16_t group_of(Traffic traffic, Direction direction, const std::vector<RuleId> &rules,
                      const std::vector<bool> &apart = {});
    void add_tracking(RuleGroup &group, RuleId id) const;
    const LiteralSet *literals_of(const std::vector<RuleId> &rules, Literals which);
    const LiteralSet *add_literals(UsersByLiteral by_literal);

    RuleSet _set;
    std::map<uint32_t, RuleId> _by_sid;
    std::vector<bool> _guards;
    std::array<std::array<std::vector<uint16_t>, 2>, 6> _tables;
    std::vector<RuleGroup> _groups;
    std::deque<LiteralSet> _literal_sets;
    Databases _databases;

    // The remaining members are used only during construction.
    /// The groups so far, keyed by their rules and, for streams, by the direction.
    std::map<std::pair<std::optional<Direction>, std::vector<RuleId>>, uint16_t> _known_groups;
    std::map<std::pair<Literals, std::vector<RuleId>>, const LiteralSet *> _known_literals;
    std::vector<std::vector<Literal>> _lists;
};

} // namespace weir::detect::rules
