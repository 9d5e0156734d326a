#include "detect/rules/keywords/snort3_payload.hh"

#include <algorithm>

namespace weir::detect::rules {
namespace {

bool is_raw_step(const Step &step) {
    return step.buffer == Buffer::raw;
}

void move_raw_steps(Rule &rule, Buffer body) {
    for (Step &step : rule.steps)
        if (is_raw_step(step))
            step.buffer = body;
}

uint8_t number_of_protocol(std::string_view name) {
    return static_cast<uint8_t>(__builtin_ctz(protocols_named(name)));
}

/// Whether the rule can match in no other protocol.
bool needs_http(const RuleDraft &draft) {
    const ParserNeeds &needs = draft.needs;
    const ProtocolSet http = protocols_named("http");
    return needs.request_body || draft.reads_raw_body ||
           !needs.events[number_of_protocol("http1")].empty() ||
           draft.rule.header.applications == http ||
           (needs.file && draft.rule.header.services == http);
}

/// The bodies of HTTP/2 are not a part of their stream's messages.
void route_http2_bodies(Rule &rule, Direction sender) {
    const uint8_t http2 = number_of_protocol("http2");
    if (sender == to_client) {
        rule.routes.push_back({Route::Kind::file, http2, sender, 0});
        return;
    }
    const std::vector<EventSpec> &events = protocols()[http2]->events;
    const auto request = std::find_if(events.begin(), events.end(), [](const EventSpec &event) {
        return event.sender == to_server && event.kind == EventSpec::message;
    });
    rule.routes.push_back(
        {Route::Kind::request_body, http2, sender, static_cast<uint8_t>(request - events.begin())});
}

} // namespace

void move_payload_to_body(RuleDraft &draft) {
    Rule &rule = draft.rule;
    ParserNeeds &needs = draft.needs;
    if (draft.reads_raw_data || rule.per_packet ||
        std::none_of(rule.steps.begin(), rule.steps.end(), is_raw_step))
        return;
    const std::optional<Direction> sender = needs.request_body ? to_server : rule.header.direction;

    if (needs_http(draft) && (sender || draft.reads_raw_body)) {
        const bool is_request = sender == to_server && !needs.file;
        (is_request ? needs.request_body : needs.file) = true;
        move_raw_steps(rule, is_request ? Buffer::client_body : Buffer::sent_file);
        if (draft.reads_raw_body)
            rule.header.applications = protocols_named("http");
        return;
    }
    // The remaining rules also read traffic on their ports that is not HTTP. Snort takes a flow's
    // first request for such traffic, and so a request keeps its head on those ports.
    const bool searches = std::any_of(rule.steps.begin(), rule.steps.end(), [](const Step &step) {
        return step.content() || step.regex();
    });
    if (!sender || !searches || needs.file || !needs.first_keyword.empty() ||
        !rule.fields.empty() || rule.header.services != protocols_named("http"))
        return;
    if (sender == to_client)
        move_raw_steps(rule, Buffer::file);
    else
        rule.reads_body_by_service = true;
    route_http2_bodies(rule, *sender);
}

} // namespace weir::detect::rules
