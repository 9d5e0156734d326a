// A rule set, grouped by what each rule can apply to. It is immutable, so engines share it.
#pragma once

#include <deque>
#include <map>

#include "detect/rules/databases.hh"
#include "detect/rules/host_index.hh"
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
    using Literals = std::vector<const LiteralSet *>;

    /// The fast patterns of the raw bytes and of bodies, since most bodies are a part of the raw bytes.
    Literals literals;
    std::vector<std::pair<Buffer, const LiteralSet *>> field_literals; ///< sorted
    /// The fields that its rules read, sorted, and those of them that lie in a request line.
    std::vector<Buffer> fields, request_line_fields;
    std::vector<RuleId> unfiltered; ///< with no fast pattern
    /// The rules for a flow's first packets that name few hosts, as those from a list of addresses
    /// do. They are not in `unfiltered`.
    HostIndex by_source, by_destination;
    std::vector<RuleId> passes;
    std::vector<RuleId> guards; ///< see `RuleIndex::guards`

    // For messages that outgrow a window. See `Chain::Tracking`.

    /// Triggers that are not among `literals`, and are scanned for only when a window slides.
    Literals late_triggers;
    std::vector<RuleId> with_placed_chains;
    std::vector<RuleId> with_costly_chains; ///< only guards
    int64_t look_behind = 0;                ///< the longest of any rule

    SegmentPrefilter segments;
    bool reads_raw = false;
    bool reads_body = false; ///< without transforms
    bool reads_files = false;
    bool reads_byte_order = false;
    bool spans_lines = false; ///< some guard has `Rule::spans_lines`
    bool empty = true;
};

/// The rules of one route that transform a body in the same way, or not at all.
struct RoutedGroup {
    Route route;
    std::optional<Buffer> transforms;
    uint16_t group;
};

class RuleIndex {
  public:
    enum class Traffic : uint8_t {
        tcp_stream,
        tcp_segment,
        udp,
        icmp,
        other,
        fragment,
        first_packet,
        detection
    };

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

    const std::vector<RoutedGroup> &groups_of(uint8_t protocol) const { return _routed[protocol]; }
    const RuleGroup &group(const RoutedGroup &routed) const { return _groups[routed.group]; }
    /// Null if no rule has this route and these transforms.
    const RuleGroup *find_group(const Route &route, std::optional<Buffer> transforms) const;

    /// The protocols whose parsers must run.
    ProtocolSet protocols() const { return _protocols; }
    /// Whether any rule has a route, or names an application protocol.
    bool reads_protocols() const { return _reads_protocols; }
    EventNumbers events_of(uint8_t protocol) const { return _events[protocol]; }
    ProtocolSet file_protocols() const { return _file_protocols; }
    bool passes_flows() const { return _passes_flows; }
    /// Whether any rule is in the groups of `first_packet` or `detection`.
    bool has_once_rules() const { return _has_once_rules; }

  private:
    /// A literal's bytes, and whether it is caseless.
    using LiteralKey = std::pair<std::string_view, bool>;
    struct LiteralUse {
        uint32_t literal; ///< its place in `_literal_keys`
        LiteralSet::User user;
    };

    /// Which of its rules' literals a set holds.
    enum Literals : uint8_t { fast_patterns = 1, triggers = 2, both = fast_patterns | triggers };

    void index(Traffic traffic, Direction direction);
    void index_routes();
    void note_needs(const Rule &rule);
    uint16_t group_of(Traffic traffic, Direction direction, const std::vector<RuleId> &rules,
                      const RuleGroup &common = {}, const std::vector<bool> &apart = {});
    void add_rules(RuleGroup &group, Traffic traffic, Direction direction,
                   const std::vector<RuleId> &rules, const std::vector<bool> &apart);
    void describe(RuleGroup &group, RuleId id) const;
    void set_listing_apart(RuleGroup &group) const;
    const LiteralSet *literals_of(const std::vector<RuleId> &rules, Literals which);
    void number_literals();

    RuleSet _set;
    std::map<uint32_t, RuleId> _by_sid;
    std::vector<bool> _guards;
    std::array<std::array<std::vector<uint16_t>, 2>, 8> _tables;
    std::array<std::vector<RoutedGroup>, max_protocols> _routed;
    std::array<EventNumbers, max_protocols> _events{};
    ProtocolSet _protocols = 0;
    ProtocolSet _file_protocols = 0;
    bool _reads_protocols = false;
    bool _passes_flows = false;
    bool _has_once_rules = false;
    std::vector<RuleGroup> _groups;
    std::deque<LiteralSet> _literal_sets;
    Databases _databases;

    // The remaining members are used only during construction.
    /// The groups of the table that is being made, by their rules.
    std::map<std::vector<RuleId>, uint16_t> _known_groups;
    std::map<std::pair<Literals, std::vector<RuleId>>, const LiteralSet *> _known_literals;
    std::vector<LiteralKey> _literal_keys;
    std::vector<std::vector<LiteralUse>> _literal_uses; ///< by rule
    std::vector<std::vector<Literal>> _lists;
};

} // namespace weir::detect::rules
