#include "detect/rules/rule_index.hh"

#include <algorithm>
#include <set>
#include <utility>

#include "base/ascii.hh"
#include "detect/rules/fast_pattern.hh"
#include "detect/rules/keywords/protocol_keywords.hh"
#include "detect/rules/port_classes.hh"

namespace weir::detect::rules {
namespace {

using Traffic = RuleIndex::Traffic;

// These limits apply to each protocol and direction. The ports beyond them share one group, which
// is slower to run but keeps a large rule set quick to compile.
constexpr size_t max_groups = 512;
constexpr size_t max_memberships = 250'000;

// Most ports share nearly all their rules with many other ports. The few rules that are special to
// a port go in a second, small database, so that the large one is compiled only once. That takes
// two scans, so busy ports get one combined database instead.
constexpr size_t few_ports = 16;
bool is_busy(const PortClass &ports) {
    return ports.ports.size() >= few_ports || ports.ports.has(53) || ports.ports.has(80) ||
           ports.ports.has(443);
}

/// A rule that needs nothing but an application protocol would first fire on the packet after the
/// one that showed the protocol. Inline, it must stop that one too, so it also reads the stream.
bool blocks_protocol(const Rule &rule) {
    return rule.blocks() && rule.header.named_protocols() != 0 && rule.steps.empty() &&
           rule.fields.empty();
}

/// A pass rule of that kind also reads the stream, to silence the bytes that showed the protocol.
bool passes_protocol(const Rule &rule) {
    return rule.action == Action::pass && !rule.alerts_on_pass && rule.per_packet &&
           rule.header.applications != 0 && rule.steps.empty() && rule.fields.empty() &&
           rule.state_options.empty();
}

/// A pass rule that matches within a segment also silences the rules that read that segment alone.
bool passes_segments(const Rule &rule) {
    return rule.passes_flow && !rule.alerts_on_pass && rule.monotone && !rule.position_dependent &&
           rule.state_options.empty() && !rule.reads_parser && !rule.steps.empty();
}

bool applies(const Rule &rule, Traffic traffic) {
    if (traffic == Traffic::tcp_stream &&
        (blocks_protocol(rule) || passes_protocol(rule) || rule.yields_to_stream))
        return rule.header.protocols[protocol::tcp];
    if (rule.once != Rule::Once::no || traffic >= Traffic::first_packet)
        return rule.once != Rule::Once::no &&
               traffic == (rule.once == Rule::Once::on_first_packet ? Traffic::first_packet
                                                                    : Traffic::detection);
    if (!rule.reads_wire || (rule.reads_parser && traffic != Traffic::tcp_stream))
        return false;
    const std::bitset<256> &protocols = rule.header.protocols;
    const bool has_icmp = protocols[protocol::icmp] || protocols[protocol::icmp6];
    switch (traffic) {
    case Traffic::tcp_stream:
        return protocols[protocol::tcp] && !rule.per_packet;
    case Traffic::tcp_segment:
        return protocols[protocol::tcp] && (rule.per_packet || passes_segments(rule));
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

std::vector<bool> find_guards(const RuleSet &set) {
    std::vector<bool> guards(set.rules.size());
    std::vector<std::vector<RuleId>> changers(set.bit_numbers.size());
    std::vector<RuleId> found;
    for (RuleId id = 0; id < set.rules.size(); ++id) {
        for (const StateOption &option : set.rules[id].state_options)
            for (const std::vector<uint32_t> *bits : {&option.bits, &option.group_bits})
                for (const uint32_t bit : *bits)
                    if (!option.is_test())
                        changers[bit].push_back(id);
        if (set.rules[id].blocks())
            found.push_back(id);
    }
    while (!found.empty()) {
        const RuleId id = found.back();
        found.pop_back();
        if (guards[id])
            continue;
        guards[id] = true;
        for (const StateOption &option : set.rules[id].state_options)
            for (const uint32_t bit : option.bits)
                if (option.is_test())
                    for (const RuleId changer : std::exchange(changers[bit], {}))
                        found.push_back(changer);
    }
    return guards;
}

bool has_chain(const Rule &rule, Chain::Tracking tracking) {
    return std::any_of(rule.chains.begin(), rule.chains.end(),
                       [&](const Chain &chain) { return chain.tracking == tracking; });
}

/// Calls `visit` with each step whose trigger has to be scanned for.
template <typename Visitor>
void for_each_trigger(const Rule &rule, Visitor &&visit) {
    for (const Chain &chain : rule.chains)
        for (size_t index = 0; index < chain.steps.size(); ++index)
            if (chain.tracking != Chain::Tracking::none && chain.fast != index &&
                !rule.steps[chain.steps[index]].trigger.bytes.empty())
                visit(chain.steps[index]);
}

/// How many addresses the set has, roughly.
double breadth_of(const HostSet &hosts) {
    double sum = 0;
    for (const Interval<Host> &interval : hosts.intervals())
        sum += static_cast<double>(interval.high - interval.low) + 1;
    return sum;
}

void insert_sorted(std::vector<Buffer> &buffers, Buffer buffer) {
    const auto place = std::lower_bound(buffers.begin(), buffers.end(), buffer);
    if (place == buffers.end() || *place != buffer)
        buffers.insert(place, buffer);
}

Buffer fast_buffer_of(const Rule &rule) {
    const Buffer buffer = rule.fast ? rule.steps[rule.fast->step].buffer : Buffer::raw;
    return is_field(buffer) ? buffer : Buffer::raw;
}

std::pair<std::string_view, bool> key_of(std::string_view literal, bool nocase) {
    return {literal, nocase && std::any_of(literal.begin(), literal.end(), ascii::is_lower)};
}

/// `list` gets the literals that Hyperscan looks for.
void add_literal(LiteralSet &set, const Literal &literal, std::vector<LiteralSet::User> users,
                 std::vector<Literal> &list) {
    if (literal.bytes.size() == 1 && !literal.nocase) {
        set.single_bytes.emplace_back(literal.bytes.front(), std::move(users));
    } else if (const size_t period = Repeats::period_of(literal.bytes)) {
        const LiteralSet::Repeating none{Repeats(period)};
        LiteralSet::Repeating &repeating = set.by_period.try_emplace(period, none).first->second;
        repeating.literals.add(literal);
        repeating.users.push_back(std::move(users));
    } else if (literal.bytes.find_first_not_of(literal.bytes.front()) == std::string_view::npos) {
        Content &run = set.short_runs.emplace_back(Content{}, std::move(users)).first;
        run.bytes = literal.bytes;
        run.nocase = literal.nocase;
    } else {
        list.push_back(literal);
        set.users.push_back(std::move(users));
    }
}

} // namespace

RuleIndex::RuleIndex(RuleSet set, const std::string &cache_folder) : _set(std::move(set)) {
    spread_fast_patterns(_set.rules);
    number_literals();
    _guards = find_guards(_set);
    for (size_t traffic = 0; traffic < _tables.size(); ++traffic)
        for (const Direction direction : {to_server, to_client})
            index(static_cast<Traffic>(traffic), direction);
    index_routes();
    _protocols = protocols_named("http1") | protocols_named("mime");
    for (RuleId rule = 0; rule < _set.rules.size(); ++rule) {
        _by_sid.emplace(_set.rules[rule].signature.id, rule);
        note_needs(_set.rules[rule]);
    }
    _databases = compile_literals(_lists, cache_folder);
    auto compiled = _databases.compiled.begin();
    for (LiteralSet &literals : _literal_sets)
        if (!literals.users.empty())
            literals.database = compiled++->get();
    _known_groups.clear();
    _known_literals.clear();
    _lists.clear();
    _literal_keys = {};
    _literal_uses = {};
}

std::optional<RuleId> RuleIndex::find(uint32_t sid) const {
    const auto found = _by_sid.find(sid);
    return found == _by_sid.end() ? std::nullopt : std::optional(found->second);
}

void RuleIndex::index(Traffic traffic, Direction direction) {
    std::vector<uint16_t> &table = _tables[static_cast<size_t>(traffic)][direction];
    // A literal in a field is seldom found, so the rules that have one are the same for all ports.
    // That spares each port its own copy of the largest databases.
    std::vector<RuleId> rules, with_fields;
    for (RuleId id = 0; id < _set.rules.size(); ++id) {
        const Rule &rule = _set.rules[id];
        if (!applies(rule, traffic))
            continue;
        if (fast_buffer_of(rule) == Buffer::raw)
            rules.push_back(id);
        else if (traffic > Traffic::udp || rule.header.direction.value_or(direction) == direction)
            with_fields.push_back(id);
    }
    RuleGroup common;
    add_rules(common, traffic, direction, with_fields, {});
    _known_groups.clear();
    if (traffic > Traffic::udp) {
        table = {group_of(traffic, direction, rules, common)};
        return;
    }

    std::vector<PortUse> port_uses;
    for (const RuleId rule : rules)
        add_port_uses(rule, _set.rules[rule].header, direction, port_uses);
    std::vector<PortClass> classes = classify_ports(port_uses);
    std::stable_partition(classes.begin(), classes.end(), is_busy);
    std::vector<bool> is_local(_set.rules.size());
    for (const PortUse &port_use : port_uses)
        is_local[port_use.rule] = port_use.ports->size() < few_ports;
    size_t own = 0;
    for (size_t sum = 0; own < std::min(classes.size(), max_groups) && sum < max_memberships; ++own)
        sum += classes[own].rules.size();
    std::set<RuleId> rest;
    for (size_t at = own; at < classes.size(); ++at)
        rest.insert(classes[at].rules.begin(), classes[at].rules.end());

    table.assign(port_count, group_of(traffic, direction, {rest.begin(), rest.end()}, common));
    for (size_t at = 0; at < own; ++at) {
        const uint16_t group =
            is_busy(classes[at])
                ? group_of(traffic, direction, classes[at].rules, common)
                : group_of(traffic, direction, classes[at].rules, common, is_local);
        for (const PortRange &span : classes[at].ports.intervals())
            std::fill(&table[span.low], &table[span.high] + 1, group);
    }
}

void RuleIndex::index_routes() {
    std::map<std::pair<Route, std::optional<Buffer>>, std::vector<RuleId>> lists;
    for (RuleId id = 0; id < _set.rules.size(); ++id)
        for (const Route &route : _set.rules[id].routes)
            lists[{route, _set.rules[id].body_transforms}].push_back(id);
    _known_groups.clear();
    for (const auto &[key, rules] : lists) {
        // A body may be long, as a server's message may.
        const Traffic like =
            key.first.kind == Route::Kind::transaction ? Traffic::udp : Traffic::tcp_stream;
        _routed[key.first.protocol].push_back(
            {key.first, key.second, group_of(like, to_client, rules)});
    }
}

const RuleGroup *RuleIndex::find_group(const Route &route, std::optional<Buffer> transforms) const {
    for (const RoutedGroup &routed : _routed[route.protocol])
        if (routed.route == route && routed.transforms == transforms)
            return &group(routed);
    return nullptr;
}

void RuleIndex::note_needs(const Rule &rule) {
    _protocols |= rule.header.named_protocols();
    _reads_protocols |= rule.header.named_protocols() != 0 || !rule.routes.empty();
    _passes_flows |= rule.passes_flow;
    _has_once_rules |= rule.once != Rule::Once::no;
    for (const Route &route : rule.routes) {
        const Protocol &protocol = *proto::protocols()[route.protocol];
        _protocols |= 1U << route.protocol;
        if (route.kind == Route::Kind::file) {
            _file_protocols |= 1U << route.protocol;
        } else if (protocol.name != "http") { // the messages of HTTP/1 come with their stream
            _events[route.protocol].add(route.event);
            for (uint32_t event = 0; event < protocol.events.size(); ++event)
                if (route.kind == Route::Kind::request_body &&
                    protocol.events[event].kind == EventSpec::stream)
                    _events[route.protocol].add(event);
        }
    }
}

uint16_t RuleIndex::group_of(Traffic traffic, Direction direction, const std::vector<RuleId> &rules,
                             const RuleGroup &common, const std::vector<bool> &apart) {
    const auto [known, is_new] = _known_groups.try_emplace(rules, _groups.size());
    if (!is_new)
        return known->second;
    if (_groups.size() > UINT16_MAX)
        throw std::runtime_error("the rules transform bodies in too many different ways");
    RuleGroup &group = _groups.emplace_back(common);
    add_rules(group, traffic, direction, rules, apart);
    if (traffic == Traffic::first_packet)
        set_listing_apart(group);
    return known->second;
}

/// The rules that are marked in `apart` get databases of their own.
void RuleIndex::add_rules(RuleGroup &group, Traffic traffic, Direction direction,
                          const std::vector<RuleId> &rules, const std::vector<bool> &apart) {
    const bool is_stream = traffic == Traffic::tcp_stream;
    std::map<std::pair<Buffer, bool>, std::vector<RuleId>> lists;
    for (const RuleId id : rules) {
        const Rule &rule = _set.rules[id];
        if (rule.fast)
            lists[{fast_buffer_of(rule), !apart.empty() && apart[id]}].push_back(id);
        else
            group.unfiltered.push_back(id);
        describe(group, id);
    }
    // A server's messages are often long, and a second scan for triggers would cost nearly as much
    // as the first, so one scan looks for both kinds of literal. A client's messages seldom fill a
    // window, and its heads hold many triggers, so those are scanned for only when a window slides.
    const Literals at_once = is_stream && direction == to_client ? both : fast_patterns;
    for (const auto &[kind, list] : lists) {
        if (kind.first != Buffer::raw) {
            group.field_literals.emplace_back(kind.first, literals_of(list, fast_patterns));
            continue;
        }
        group.literals.push_back(literals_of(list, at_once));
        if (is_stream && at_once != both)
            group.late_triggers.push_back(literals_of(list, triggers));
    }
}

void RuleIndex::set_listing_apart(RuleGroup &group) const {
    constexpr double few_hosts = 1 << 26;
    for (const RuleId id : std::exchange(group.unfiltered, {})) {
        const Header &header = _set.rules[id].header;
        // The end with more ranges has the list. The other is usually the home network.
        const auto rank = [&](const HostSet &hosts) {
            const double breadth = breadth_of(hosts);
            return std::tuple(breadth<few_hosts, hosts.intervals().size()> 3, -breadth);
        };
        const bool is_source = rank(*header.source.hosts) >= rank(*header.destination.hosts);
        const HostSet &hosts = *(is_source ? header.source : header.destination).hosts;
        if (header.both_ways || breadth_of(hosts) >= few_hosts)
            group.unfiltered.push_back(id);
        else
            (is_source ? group.by_source : group.by_destination).add(hosts, id);
    }
    group.by_source.sort();
    group.by_destination.sort();
}

/// Notes in the group what it must know of one of its rules.
void RuleIndex::describe(RuleGroup &group, RuleId id) const {
    const Rule &rule = _set.rules[id];
    group.empty = false;
    if (rule.action == Action::pass)
        group.passes.push_back(id);
    if (guards(id))
        group.guards.push_back(id);
    group.spans_lines |= guards(id) && rule.spans_lines;
    group.reads_byte_order |= rule.reads_byte_order;
    group.reads_body |= rule.reads_body_by_service;
    if (rule.per_packet || passes_segments(rule))
        group.segments.add(rule);
    for (const Step &step : rule.steps) {
        group.reads_raw |= step.buffer == Buffer::raw;
        group.reads_body |= is_body(step.buffer) && step.buffer != Buffer::transformed;
        group.reads_files |= step.buffer == Buffer::file || step.buffer == Buffer::sent_file;
        if (is_field(step.buffer))
            insert_sorted(group.fields, step.buffer);
        if (step.is_in_request_line)
            insert_sorted(group.request_line_fields, step.buffer);
    }
    if (has_chain(rule, Chain::Tracking::from_start))
        group.with_placed_chains.push_back(id);
    if (has_chain(rule, Chain::Tracking::costly) && guards(id))
        group.with_costly_chains.push_back(id);
    group.look_behind = std::max(group.look_behind, rule.look_behind);
}

/// A rule is in many groups, so its literals are looked up only once.
void RuleIndex::number_literals() {
    std::map<LiteralKey, uint32_t> numbers;
    _literal_uses.resize(_set.rules.size());
    for (RuleId id = 0; id < _set.rules.size(); ++id) {
        const Rule &rule = _set.rules[id];
        if (!rule.fast)
            continue;
        const auto add = [&](const LiteralKey &key, const LiteralSet::User &user) {
            const auto [known, is_new] = numbers.try_emplace(key, _literal_keys.size());
            if (is_new)
                _literal_keys.push_back(key);
            _literal_uses[id].push_back({known->second, user});
        };
        const FastPattern &fast = *rule.fast;
        const Content &content = *rule.steps[fast.step].content();
        add(key_of(std::string_view(content.bytes).substr(fast.offset, fast.size), content.nocase),
            {id, static_cast<uint32_t>(fast.offset + fast.size), 0});
        for_each_trigger(rule, [&](uint32_t step) {
            const Trigger &trigger = rule.steps[step].trigger;
            add(key_of(trigger.bytes, trigger.nocase), {id, 0, step});
        });
    }
}

const LiteralSet *RuleIndex::literals_of(const std::vector<RuleId> &rules, Literals which) {
    const LiteralSet *&known = _known_literals[{which, rules}];
    if (known)
        return known;
    std::vector<LiteralUse> uses;
    for (const RuleId id : rules)
        for (const LiteralUse &use : _literal_uses[id])
            if ((which & (use.user.is_trigger() ? triggers : fast_patterns)) != 0)
                uses.push_back(use);
    std::stable_sort(uses.begin(), uses.end(), [](const LiteralUse &a, const LiteralUse &b) {
        return a.literal < b.literal;
    });

    LiteralSet &set = _literal_sets.emplace_back();
    std::vector<Literal> list;
    for (auto use = uses.begin(); use != uses.end();) {
        const uint32_t number = use->literal;
        std::vector<LiteralSet::User> users;
        for (; use != uses.end() && use->literal == number; ++use)
            users.push_back(use->user);
        const auto [bytes, nocase] = _literal_keys[number];
        add_literal(set, {bytes, nocase}, std::move(users), list);
    }
    if (!list.empty())
        _lists.push_back(std::move(list));
    return known = &set;
}

} // namespace weir::detect::rules
