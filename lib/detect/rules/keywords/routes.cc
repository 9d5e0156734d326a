#include "detect/rules/keywords/routes.hh"

#include <algorithm>

#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

template <typename Test>
bool has_step(const Rule &rule, Test &&test) {
    return std::any_of(rule.steps.begin(), rule.steps.end(), test);
}

/// The protocols that have all of the rule's keywords.
ProtocolSet protocols_with_keywords(const RuleDraft &draft) {
    const ParserNeeds &needs = draft.needs;
    ProtocolSet set = 0;
    for (size_t number = 0; number < protocols().size(); ++number)
        if ((needs.first_keyword.empty() || !needs.events[number].empty()) &&
            (!draft.rule.reads_byte_order || protocols()[number]->find_field("little_endian")))
            set |= 1U << number;
    return set;
}

ProtocolSet possible_protocols(RuleDraft &draft) {
    const ParserNeeds &needs = draft.needs;
    ProtocolSet set = protocols_with_keywords(draft);
    // A call of DCERPC is the same over TCP and in an SMB pipe, whichever of the two a rule names.
    const ProtocolSet carriers = protocols_named("dcerpc") | protocols_named("smb");
    ProtocolSet &named = draft.rule.header.applications;
    if ((named & carriers) != 0 && set == carriers)
        named = carriers;
    if (named != 0)
        set &= named;
    if (needs.request_body)
        set &= protocols_named("http");
    if (set == 0)
        reject("its protocol has no {}",
               needs.first_keyword.empty() ? "such buffer" : quote(needs.first_keyword));
    return set;
}

std::optional<uint8_t> first_event(const ParserNeeds &needs, size_t protocol, Direction sender) {
    const std::vector<EventSpec> &events = protocols()[protocol]->events;
    for (size_t event = 0; event < events.size(); ++event)
        if (events[event].sender == sender && events[event].kind == EventSpec::message &&
            (needs.first_keyword.empty() || needs.events[protocol].has(event)))
            return event;
    return std::nullopt;
}

/// Adds the route for what one end sends in one protocol. Returns false if there is none. A plain
/// message of HTTP/1 needs no route, since it is a message of its stream.
bool add_route(RuleDraft &draft, uint8_t protocol, Direction sender) {
    Rule &rule = draft.rule;
    const ParserNeeds &needs = draft.needs;
    const std::optional<uint8_t> event = first_event(needs, protocol, sender);
    const bool reads_file = needs.file || needs.file_facts;
    if ((!event && (!reads_file || !needs.first_keyword.empty())) ||
        (reads_file && !protocols()[protocol]->carries_files) ||
        (needs.request_body && sender != to_server))
        return false;
    const std::string_view name = protocols()[protocol]->name;
    const bool is_plain = !needs.file_facts && !rule.body_transforms;
    if (name == "http" && is_plain && (!reads_file || sender == to_client))
        rule.reads_wire = true;
    else if (reads_file && draft.dialect == Dialect::snort2 &&
             (name != "http2" || sender != to_client))
        return false;
    else if (reads_file)
        rule.routes.push_back({Route::Kind::file, protocol, sender, 0});
    else
        rule.routes.push_back(
            {needs.request_body ? Route::Kind::request_body : Route::Kind::transaction, protocol,
             sender, event.value_or(0)});
    return true;
}

void route_through_parsers(RuleDraft &draft) {
    Rule &rule = draft.rule;
    const ParserNeeds &needs = draft.needs;
    const ProtocolSet possible = possible_protocols(draft);
    // Snort tests a protocol's state beside a rule's raw contents, wherever those lie.
    if (!draft.is_suricata() && !rule.protocol_tests.empty() && !rule.reads_byte_order &&
        !rule.steps.empty() &&
        !has_step(rule, [](const Step &step) { return step.buffer != Buffer::raw; })) {
        rule.header.applications = possible;
        return;
    }
    if (draft.dialect != Dialect::snort2 && needs.request_body && (needs.file || needs.file_facts))
        reject("it reads both a request's body and a file");

    const bool is_of_http = (possible & protocols_named("http1")) != 0;
    rule.reads_wire = draft.dialect == Dialect::snort2 && is_of_http;
    std::optional<Direction> &direction = rule.header.direction;
    SmallSet<Direction> senders;
    for (size_t protocol = 0; protocol < protocols().size(); ++protocol)
        for (const Direction sender : {to_server, to_client})
            if ((possible >> protocol & 1) != 0 && direction.value_or(sender) == sender &&
                add_route(draft, protocol, sender))
                senders.add(sender);
    if (senders.empty() && !rule.reads_wire)
        reject("no message{} has all that it reads",
               direction ? fmt::format(" {}", name_of(*direction)) : "");
    if (draft.dialect == Dialect::snort2)
        return;
    if (!senders.has(to_server) || !senders.has(to_client))
        direction = senders.has(to_server) ? to_server : to_client;
    if (!needs.first_keyword.empty() || needs.request_body)
        rule.header.applications = possible;
}

/// `flags:A+` is the old way to say that a segment belongs to a stream.
void drop_tests_of_ack(Rule &rule) {
    const auto is_test_of_ack = [](const FieldTest &test) {
        return test.name == FieldTest::Name::tcp_flags && test.mask == tcp_flag::ack &&
               test.accepts(tcp_flag::ack);
    };
    if (rule.header.protocols[protocol::tcp] && rule.header.protocols.count() == 1)
        rule.fields.erase(std::remove_if(rule.fields.begin(), rule.fields.end(), is_test_of_ack),
                          rule.fields.end());
}

/// Suricata evaluates a rule that tests nothing but addresses, ports or the application protocol
/// once for each direction, and its `pass` then holds for the whole flow.
void note_suricata_occasion(RuleDraft &draft) {
    Rule &rule = draft.rule;
    const Header &header = rule.header;
    const bool is_bare = rule.per_packet && rule.steps.empty() && rule.fields.empty() &&
                         rule.flow_tests.empty() && !rule.tests_bits() &&
                         std::all_of(rule.state_options.begin(), rule.state_options.end(),
                                     [](const StateOption &option) {
                                         return option.scope != StateOption::Scope::flow_integer;
                                     });
    const bool is_of_addresses =
        is_bare && header.named_protocols() == 0 && !header.direction && !header.established;
    if (is_bare && draft.tests_application)
        rule.once = Rule::Once::on_detection;
    else if (is_of_addresses && !draft.negates_hosts)
        rule.once = Rule::Once::on_first_packet;
    rule.yields_to_stream = is_bare && is_blocking(rule.action) && rule.once == Rule::Once::no &&
                            !rule.detection_filter;
    rule.passes_flow = rule.action == Action::pass &&
                       (!rule.per_packet || is_of_addresses || rule.once != Rule::Once::no);
}

} // namespace

void choose_routes(RuleDraft &draft) {
    Rule &rule = draft.rule;
    const ParserNeeds &needs = draft.needs;
    // Snort 2's `file_data` reads the payload where there is no file, so a packet will do for it.
    const bool needs_parser = !needs.first_keyword.empty() || needs.request_body ||
                              needs.file_facts || rule.reads_byte_order ||
                              (needs.file && draft.dialect != Dialect::snort2);
    const bool needs_bytes =
        needs_parser || has_step(rule, [](const Step &step) {
            const auto *length = std::get_if<Length>(&step.test);
            return !length || step.buffer != Buffer::raw || length->allowed.has(0) == step.negated;
        });
    if (needs_bytes)
        drop_tests_of_ack(rule);
    rule.per_packet |= !rule.fields.empty() || (!needs_bytes && !draft.only_stream);
    if (rule.per_packet && (needs_parser || draft.only_stream))
        reject("it tests single packets and also the stream or a protocol's buffer");
    if (draft.only_stream)
        rule.header.protocols &= std::bitset<256>().set(protocol::tcp);
    if (needs_parser || (needs.file && !rule.per_packet))
        route_through_parsers(draft);
    rule.reads_parser = needs_parser && rule.protocol_tests.empty();
    if (draft.is_suricata())
        note_suricata_occasion(draft);
}

} // namespace weir::detect::rules
