// The keywords about flows and hosts: what is known of them, and what rules remember.
#include "detect/rules/keywords/draft.hh"
#include "detect/rules/keywords/range.hh"
#include "detect/rules/settings.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

using Verb = StateOption::Verb;
using Scope = StateOption::Scope;
using Sides = FlowTest::Sides;

constexpr std::pair<std::string_view, Verb> bit_verbs[] = {
    {"isset", Verb::is_set},  {"isnotset", Verb::is_not_set}, {"set", Verb::set},
    {"setx", Verb::set_only}, {"unset", Verb::unset},         {"reset", Verb::unset},
    {"toggle", Verb::toggle}};

template <typename T>
void set_once(std::optional<T> &setting, T value) {
    if (setting.value_or(value) != value)
        reject("it contradicts itself");
    setting = value;
}

void read_flow(RuleDraft &draft, const Option &option) {
    Rule &rule = draft.rule;
    for (const std::string_view written : split(option.value, ',')) {
        const std::string word = lower_case(written);
        if (word == "to_server" || word == "from_client")
            set_once(rule.header.direction, to_server);
        else if (word == "to_client" || word == "from_server")
            set_once(rule.header.direction, to_client);
        else if (word == "established" || word == "not_established")
            set_once(rule.header.established, word == "established");
        else if (word == "stateless")
            rule.header.established.reset();
        else if (word == "no_stream")
            rule.per_packet = true;
        else if (word == "only_stream")
            draft.only_stream = true;
        else if (word == "no_frag" || word == "only_frag")
            rule.fields.push_back({FieldTest::Name::reassembled, {1, 1}, word == "no_frag"});
        else
            reject("{} is not supported", quote(word));
    }
}

void add_state_option(RuleDraft &draft, StateOption option) {
    draft.rule.changes_bits |= !option.is_test();
    draft.rule.state_options.push_back(std::move(option));
}

std::string_view checked_name(std::string_view name) {
    if (name.empty() || name.find_first_of(" \t") != std::string_view::npos)
        reject("{} is not the name of a bit; is a ';' missing?", quote(name));
    return name;
}

/// Empty for `noalert`, which this applies.
std::optional<Verb> verb_of(RuleDraft &draft, std::string_view word) {
    const std::string name = lower_case(word);
    const Verb *verb = look_up(bit_verbs, name);
    if (!verb && name != "noalert")
        reject("{} is not supported", quote(word));
    draft.rule.silent |= !verb;
    return verb ? std::optional(*verb) : std::nullopt;
}

void read_flowbits(RuleDraft &draft, const Option &option) {
    const auto [word, arguments] = cut(option.value, ',');
    const std::optional<Verb> verb = verb_of(draft, word);
    if (!verb)
        return;
    const bool is_reset = lower_case(word) == "reset";
    const auto [bits, group] = cut(arguments, ',');
    StateOption flowbits;
    flowbits.verb = *verb;
    flowbits.group = is_reset ? bits : group;
    flowbits.any = bits == "any" || bits.find('|') != std::string_view::npos;
    if (!is_reset && (group.empty() || (bits != "any" && bits != "all"))) {
        if (bits.empty() || (flowbits.any && bits.find('&') != std::string_view::npos))
            reject("needs a bit, or several with either '&' or '|' between them");
        for (const std::string_view bit : split(bits, flowbits.any ? '|' : '&'))
            flowbits.names.emplace_back(checked_name(bit));
    }
    // Suricata's `isnotset,a|b` holds if either bit is not set.
    if (draft.is_suricata() && *verb == Verb::is_not_set)
        flowbits.any = false;
    add_state_option(draft, std::move(flowbits));
}

void read_host_bit(RuleDraft &draft, const Option &option) {
    static constexpr std::pair<std::string_view, Scope> scopes[] = {{"ip_src", Scope::source},
                                                                    {"ip_dst", Scope::destination},
                                                                    {"ip_pair", Scope::pair},
                                                                    {"src", Scope::source},
                                                                    {"dst", Scope::destination}};
    const auto [word, arguments] = cut(option.value, ',');
    const std::optional<Verb> verb = verb_of(draft, word);
    if (!verb)
        return;
    const auto [name, rest] = cut(arguments, ',');
    StateOption bit;
    bit.verb = *verb;
    std::string_view track = rest.empty() ? "src" : rest;
    bit.seconds = 300;
    if (option.name == "xbits") {
        Settings settings(rest);
        track = settings.take("track");
        bit.seconds = decimal(settings.take_optional("expire").value_or("30"), 1, INT32_MAX);
        settings.finish();
    }
    const Scope *scope = look_up(scopes, track);
    if (!scope)
        reject("it cannot track {}", quote(track));
    bit.scope = *scope;
    bit.names = {fmt::format("{} {}", *scope == Scope::pair ? "pair" : "host", checked_name(name))};
    add_state_option(draft, std::move(bit));
}

void read_flowint(RuleDraft &draft, const Option &option) {
    static constexpr std::pair<std::string_view, Verb> verbs[] = {{"isset", Verb::is_set},
                                                                  {"notset", Verb::is_not_set},
                                                                  {"isnotset", Verb::is_not_set},
                                                                  {"=", Verb::set},
                                                                  {"+", Verb::add},
                                                                  {"-", Verb::subtract}};
    static constexpr std::pair<std::string_view, std::array<bool, 3>> relations[] = {
        {"<", {true, false, false}}, {"<=", {true, true, false}}, {"==", {false, true, false}},
        {"!=", {true, false, true}}, {">=", {false, true, true}}, {">", {false, false, true}}};
    const auto [name, arguments] = cut(option.value, ',');
    const auto [sign, operand] = cut(arguments, ',');
    const Verb *verb = look_up(verbs, sign);
    const auto *relation = look_up(relations, sign);
    if (!verb && !relation)
        reject("{} is not an operator", quote(sign));
    StateOption integer;
    integer.scope = Scope::flow_integer;
    integer.verb = verb ? *verb : Verb::compare;
    integer.relation = relation ? *relation : integer.relation;
    integer.names = {fmt::format("flowint {}", checked_name(name))};
    if (!operand.empty() && std::isalpha(static_cast<unsigned char>(operand[0])))
        integer.names.push_back(fmt::format("flowint {}", checked_name(operand)));
    else if (integer.verb >= Verb::compare)
        integer.operand = decimal(operand, 0, UINT32_MAX);
    add_state_option(draft, std::move(integer));
}

void read_rate(RuleDraft &draft, const Option &option) {
    const bool has_type = option.name == "threshold";
    (has_type ? draft.rule.event_filter : draft.rule.detection_filter) =
        Settings(option.value).take_rate(has_type, draft.dialect);
}

void read_stream_size(RuleDraft &draft, const Option &option) {
    static constexpr std::pair<std::string_view, Sides> names[] = {
        {"client", Sides::client},    {"server", Sides::server}, {"to_server", Sides::client},
        {"to_client", Sides::server}, {"both", Sides::both},     {"either", Sides::either}};
    auto [word, rest] = cut(option.value, ',');
    std::string comparison = fmt::format("{}{}", cut(rest, ',').first, cut(rest, ',').second);
    if (draft.dialect == Dialect::snort3)
        comparison = std::exchange(word, rest.empty() ? "either" : rest);
    const Sides *sides = look_up(names, word);
    if (!sides)
        reject("{} is not a side of a connection", quote(word));
    draft.rule.flow_tests.push_back(
        {FlowTest::Name::stream_size, *sides,
         parse_range(comparison, UINT32_MAX, draft.dialect).comparison()});
}

template <FlowTest::Name Counted, Sides Side>
void read_flow_count(RuleDraft &draft, const Option &option) {
    draft.rule.flow_tests.push_back({Counted, Side, Comparison::parse(option.value)});
}

void read_application(RuleDraft &draft, const Option &option) {
    Header &header = draft.rule.header;
    std::string_view name = option.value;
    const bool negated = take_negation(name);
    const ProtocolSet named = protocols_named(name);
    if (named == 0)
        reject("Weir has no parser for {}", quote(name));
    if (!negated && header.applications != 0 && (header.applications & named) == 0)
        reject("the rule names another protocol too");
    if (negated)
        header.excluded_applications |= named;
    else
        header.applications = named;
    draft.tests_application = true;
}

/// A service that Weir has no parser for is known by the rule's ports, as it is in Snort 2.
void read_service(RuleDraft &draft, const Option &option) {
    for (const std::string_view name : split(option.value, ','))
        draft.rule.header.services |= protocols_named(name);
}

// Snort 2 and Suricata write `host,10,packets,src`, and Snort 3 writes `host_src,packets 10`.
void read_tag(RuleDraft &draft, const Option &option) {
    constexpr int64_t usual_packets = 256;
    const auto [scope, rest] = cut(option.value, ',');
    if (scope != "session" && scope != "host" && scope != "host_src" && scope != "host_dst")
        reject("{} is neither 'session' nor a host", quote(scope));
    Tag tag;
    tag.scope = scope == "session"    ? Tag::Scope::flow
                : scope == "host_src" ? Tag::Scope::source
                                      : Tag::Scope::destination;
    tag.packets = usual_packets;
    std::string_view count;
    for (std::string_view item : split(rest, ',')) {
        const std::string_view word = take_word(item);
        count = item.empty() ? count : item;
        if (word == "packets" || word == "bytes" || word == "seconds") {
            const int64_t limit = decimal(count, 0, INT32_MAX);
            (word == "packets" ? tag.packets
             : word == "bytes" ? tag.bytes
                               : tag.seconds) = limit == 0 ? INT32_MAX : limit;
        } else if ((word == "src" || word == "dst") && scope == "host") {
            tag.scope = word == "src" ? Tag::Scope::source : Tag::Scope::destination;
        } else if (number_in<uint32_t>(word)) {
            count = word;
        } else {
            reject("{} is not supported", quote(word));
        }
    }
    draft.rule.tag = tag;
}

void read_alert(RuleDraft &draft, const Option &option) {
    draft.rule.silent = option.name == "noalert";
    draft.rule.alerts_on_pass = !draft.rule.silent;
}

void read_bypass(RuleDraft &draft, const Option &) {
    draft.rule.bypasses = true;
}

} // namespace

std::vector<Keyword> state_keywords() {
    using Name = FlowTest::Name;
    constexpr Argument needed = Argument::needed;
    return {
        {"flow", in_all, needed, read_flow},
        {"flowbits", in_all, needed, read_flowbits},
        {"flowint", in_suricata, needed, read_flowint},
        {"xbits", in_suricata, needed, read_host_bit},
        {"hostbits", in_suricata, needed, read_host_bit},
        {"detection_filter", in_all, needed, read_rate},
        {"threshold", not_in_snort3, needed, read_rate},
        {"stream_size", in_all, needed, read_stream_size},
        {"flow.age", in_suricata, needed, read_flow_count<Name::age, Sides::both>},
        {"flow.pkts_toserver", in_suricata, needed, read_flow_count<Name::packets, Sides::client>},
        {"flow.pkts_toclient", in_suricata, needed, read_flow_count<Name::packets, Sides::server>},
        {"flow.bytes_toserver", in_suricata, needed, read_flow_count<Name::bytes, Sides::client>},
        {"flow.bytes_toclient", in_suricata, needed, read_flow_count<Name::bytes, Sides::server>},
        {"app-layer-protocol", in_suricata, needed, read_application},
        {"service", in_snort3, needed, read_service},
        {"tag", in_all, needed, read_tag},
        {"alert", in_suricata, Argument::none, read_alert},
        {"noalert", in_suricata, Argument::none, read_alert},
        {"bypass", in_suricata, Argument::none, read_bypass}};
}

} // namespace weir::detect::rules
