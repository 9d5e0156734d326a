#include "rules/rule_index.hh"

#include <set>

#include "protocol/ascii.hh"
#include "rules/fast_pattern.hh"
#include "rules/port_classes.hh"
#include "rules/regex.hh"

namespace weir::rules {
namespace {

using Traffic = RuleIndex::Traffic;

// For each protocol and direction. The ports that are left over share one group, which is slower
// to run and keeps a large set quick to compile.
constexpr size_t max_groups = 512;
constexpr size_t max_memberships = 250'000;

// Most ports differ from many others by a few rules of their own. Those get a second, small
// database, so that the large one is compiled once. Only busy ports are worth a single scan.
constexpr size_t few_ports = 16;
bool is_busy(const PortClass &ports) {
    return ports.ports.size() >= few_ports || ports.ports.has(53) || ports.ports.has(80) ||
           ports.ports.has(443);
}

bool applies(const Rule &rule, Traffic traffic) {
    const std::bitset<256> &protocols = rule.header.protocols;
    const bool has_icmp = protocols[protocol::icmp] || protocols[protocol::icmp6];
    switch (traffic) {
    case Traffic::tcp_stream:
        return protocols[protocol::tcp] && !rule.per_packet;
    case Traffic::tcp_segment:
        return protocols[protocol::tcp] && rule.per_packet;
    case Traffic::udp:
        return protocols[protocol::udp];
    case Traffic::icmp:
        return has_icmp;
    case Traffic::fragment:
        return rule.tests_fragments();
    default:
        return protocols.count() > size_t{protocols[protocol::tcp]} + protocols[protocol::udp] +
                                       protocols[protocol::icmp] + protocols[protocol::icmp6];
    }
}

bool roams(const Rule &rule) {
    const auto first = std::find_if(rule.steps.begin(), rule.steps.end(), [](const Step &step) {
        return step.content() || std::holds_alternative<Pcre>(step.test);
    });
    return first != rule.steps.end() && !first->content() &&
           !std::get<Pcre>(first->test).regex->anchored();
}

} // namespace

RuleIndex::RuleIndex(RuleSet set, const std::string &cache_folder) : _set(std::move(set)) {
    spread_fast_patterns(_set.rules);
    for (size_t traffic = 0; traffic < _tables.size(); ++traffic)
        for (const Direction direction : {to_server, to_client})
            index(static_cast<Traffic>(traffic), direction);
    for (RuleId rule = 0; rule < _set.rules.size(); ++rule)
        _by_sid.emplace(_set.rules[rule].signature.id, rule);
    _databases = compile_literals(_lists, cache_folder);
    auto compiled = _databases.compiled.begin();
    for (LiteralSet &literals : _literal_sets)
        if (!literals.users.empty())
            literals.database = compiled++->get();
    _known_groups.clear();
    _known_literals.clear();
    _lists.clear();
}

std::optional<RuleId> RuleIndex::find(uint32_t sid) const {
    const auto found = _by_sid.find(sid);
    return found == _by_sid.end() ? std::nullopt : std::optional(found->second);
}

void RuleIndex::index(Traffic traffic, Direction direction) {
    std::vector<uint16_t> &table = _tables[static_cast<size_t>(traffic)][direction];
    std::vector<RuleId> rules;
    for (RuleId rule = 0; rule < _set.rules.size(); ++rule)
        if (applies(_set.rules[rule], traffic))
            rules.push_back(rule);
    if (traffic > Traffic::udp) {
        table = {group_of(rules)};
        return;
    }

    std::vector<Claim> claims;
    for (const RuleId rule : rules)
        add_claims(rule, _set.rules[rule].header, direction, claims);
    std::vector<PortClass> classes = classify_ports(claims);
    std::stable_partition(classes.begin(), classes.end(), is_busy);
    std::vector<bool> is_local(_set.rules.size());
    for (const Claim &claim : claims)
        is_local[claim.rule] = claim.ports->size() < few_ports;
    size_t own = 0;
    for (size_t sum = 0; own < std::min(classes.size(), max_groups) && sum < max_memberships; ++own)
        sum += classes[own].rules.size();
    std::set<RuleId> rest;
    for (size_t at = own; at < classes.size(); ++at)
        rest.insert(classes[at].rules.begin(), classes[at].rules.end());

    table.assign(port_count, group_of({rest.begin(), rest.end()}));
    for (size_t at = 0; at < own; ++at) {
        const uint16_t group = is_busy(classes[at]) ? group_of(classes[at].rules)
                                                    : group_of(classes[at].rules, is_local);
        for (const PortSet::Span &span : classes[at].ports.spans)
            std::fill(&table[span.first], &table[span.last] + 1, group);
    }
}

/// The rules that are marked in `apart` get databases of their own.
uint16_t RuleIndex::group_of(const std::vector<RuleId> &rules, const std::vector<bool> &apart) {
    const auto [known, is_new] = _known_groups.try_emplace(rules, _groups.size());
    if (!is_new)
        return known->second;

    RuleGroup &group = _groups.emplace_back();
    std::map<std::pair<Buffer, bool>, std::vector<RuleId>> lists;
    for (const RuleId id : rules) {
        const Rule &rule = _set.rules[id];
        if (rule.fast) {
            const Buffer buffer = rule.steps[rule.fast->step].buffer;
            lists[{is_in_head(buffer) ? buffer : Buffer::raw, !apart.empty() && apart[id]}]
                .push_back(id);
        } else {
            group.unfiltered.push_back(id);
            group.roaming += roams(rule);
        }
        if (rule.action == Action::pass)
            group.passes.push_back(id);
        group.segments.add(rule);
        for (const Step &step : rule.steps)
            group.reads_files |= step.buffer == Buffer::file;
    }
    for (const auto &[kind, list] : lists)
        group.literals[static_cast<size_t>(kind.first)].push_back(literals_of(list));
    group.empty = rules.empty();
    return known->second;
}

const LiteralSet *RuleIndex::literals_of(const std::vector<RuleId> &rules) {
    const LiteralSet *&known = _known_literals[rules];
    if (known)
        return known;

    std::map<std::pair<std::string_view, bool>, std::vector<LiteralSet::User>> by_literal;
    for (const RuleId id : rules) {
        const Rule &rule = _set.rules[id];
        const FastPattern fast = rule.fast.value_or(FastPattern{});
        const Content &content = *rule.steps[fast.step].content();
        const std::string_view bytes =
            std::string_view(content.bytes).substr(fast.offset, fast.size);
        const bool nocase =
            content.nocase && std::any_of(bytes.begin(), bytes.end(), ascii::is_lower);
        by_literal[{bytes, nocase}].push_back({id, static_cast<uint32_t>(fast.offset + fast.size)});
    }

    LiteralSet &set = _literal_sets.emplace_back();
    std::vector<Literal> list;
    for (auto &[key, users] : by_literal) {
        const Literal literal{key.first, key.second};
        if (literal.bytes.size() == 1 && !literal.nocase) {
            set.single_bytes.emplace_back(literal.bytes.front(), std::move(users));
        } else if (const size_t period = Repeats::period_of(literal.bytes)) {
            const LiteralSet::Repeating none{Repeats(period)};
            LiteralSet::Repeating &repeating =
                set.by_period.try_emplace(period, none).first->second;
            repeating.literals.add(literal);
            repeating.users.push_back(std::move(users));
        } else if (literal.bytes.find_first_not_of(literal.bytes.front()) ==
                   std::string_view::npos) {
            Content &run = set.short_runs.emplace_back(Content{}, std::move(users)).first;
            run.bytes = literal.bytes;
            run.nocase = literal.nocase;
        } else {
            list.push_back(literal);
            set.users.push_back(std::move(users));
        }
    }
    if (!list.empty())
        _lists.push_back(std::move(list));
    return known = &set;
}

} // namespace weir::rules
