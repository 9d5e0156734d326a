#include "detect/prefilter/policy.hh"

#include "detect/rules/fast_pattern.hh"
#include "detect/rules/port_classes.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::prefilter {
namespace {

using namespace rules;

/// Adds a rule that matches wherever the real one might. Its message says why it forces inspection.
void add_outline(RuleSet &outlines, const Header &header, const Place &place, uint32_t sid,
                 const Content *content, std::string_view reason) {
    // Snort takes the first sender of a UDP flow for its client, whatever the ports.
    for (const uint8_t number : {protocol::tcp, protocol::udp}) {
        if (!header.protocols[number])
            continue;
        Rule &rule = outlines.rules.emplace_back();
        rule.header = header;
        rule.header.applications = 0;
        rule.header.protocols.reset().set(number);
        if (number == protocol::udp)
            rule.header.direction.reset();
        rule.signature.message =
            fmt::format("sid {} ({}:{}), which {}", sid, printable(place.file), place.line, reason);
        if (content) {
            Content anywhere;
            anywhere.bytes = lower_case(content->bytes);
            anywhere.nocase = true;
            rule.steps.push_back({anywhere});
            rule.fast = choose_fast_pattern(rule.steps, {});
        }
    }
}

RuleSet outlines_of(const RuleSet &set) {
    RuleSet outlines;
    outlines.files = set.files;
    for (const Rule &rule : set.rules) {
        const Content *longest = nullptr;
        bool needs_http = false;
        for (const Step &step : rule.steps) {
            needs_http |=
                step.buffer == Buffer::client_body ||
                (is_field(step.buffer) && set.buffers[step.buffer].keyword.substr(0, 5) == "http_");
            const Content *content = step.content();
            if (content && !step.negated && !step.is_implied && step.buffer <= Buffer::file &&
                (!longest || content->bytes.size() > longest->bytes.size()))
                longest = content;
        }
        // Snort has HTTP buffers only on the ports of http_inspect, which are inspected anyway.
        if (!needs_http)
            add_outline(outlines, rule.header, rule.place, rule.signature.id, longest,
                        "has no raw content");
    }

    const Endpoint any{std::make_shared<HostSet>(parse_hosts("any")),
                       std::make_shared<PortSet>(parse_ports("any"))};
    const Header everything{std::bitset<256>().set(), any, any, false, {}, {}};
    for (const Refusal &refusal : set.refused)
        add_outline(outlines, refusal.header.value_or(everything), refusal.place, refusal.sid,
                    nullptr, "is not understood");
    return outlines;
}

std::string list_of(const std::vector<PortRange> &ports) {
    std::string text;
    for (const PortRange &span : ports) {
        text += fmt::format("{}{}", text.empty() ? "" : ",", span.low);
        if (span.high != span.low)
            text += fmt::format(":{}", span.high);
    }
    return text;
}

} // namespace

Policy::Policy(const RuleSet &set, const std::string &cache_folder)
    : _normalisers(normalisers_of(set)), _index(outlines_of(set), cache_folder) {}

const RuleGroup &Policy::group(uint8_t number, Direction direction, uint16_t server_port) const {
    using Traffic = RuleIndex::Traffic;
    return _index.group(number == protocol::tcp ? Traffic::tcp_stream : Traffic::udp, direction,
                        server_port);
}

Treatment Policy::treatment_of(const Flow &flow) const {
    const uint8_t number = flow.key.protocol;
    const uint16_t client_port = flow.source_port(to_server);
    const uint16_t server_port = flow.destination_port(to_server);
    for (const Normaliser &normaliser : _normalisers)
        if (normaliser.reads(number) &&
            (normaliser.ports.has(server_port) || normaliser.ports.has(client_port) ||
             normaliser.server_ports.has(server_port)))
            return Treatment::inspect;

    bool has_rules = false;
    for (const Direction direction : {to_server, to_client}) {
        const RuleGroup &rules = group(number, direction, server_port);
        const Ends ends(flow.key, flow.client ^ direction);
        for (const RuleId rule : rules.unfiltered)
            if (_index[rule].header.covers(ends))
                return Treatment::inspect;
        has_rules |= !rules.literals.empty();
    }
    return has_rules ? Treatment::watch : Treatment::skip;
}

std::string Policy::describe(uint8_t number, uint16_t port) const {
    for (const Normaliser &normaliser : _normalisers)
        if (normaliser.reads(number) &&
            (normaliser.ports.has(port) || normaliser.server_ports.has(port)))
            return "inspected for " + normaliser.name;

    const auto is_any = [](const auto &set) {
        const auto [low, high] = set.intervals().front();
        return low == 0 && high == static_cast<decltype(high)>(~decltype(high){0});
    };
    std::string exception;
    bool has_rules = false;
    for (const Direction direction : {to_server, to_client}) {
        const RuleGroup &rules = group(number, direction, port);
        for (const RuleId id : rules.unfiltered) {
            const Rule &rule = _index[id];
            const Header &header = rule.header;
            const Endpoint &client = direction == to_server ? header.source : header.destination;
            if (is_any(*client.ports) && is_any(*header.source.hosts) &&
                is_any(*header.destination.hosts))
                return "inspected for " + rule.signature.message;
            if (exception.empty())
                exception = "; some flows are inspected for " + rule.signature.message;
        }
        has_rules |= !rules.literals.empty();
    }
    return (has_rules ? "prefiltered" : "skipped") + exception;
}

std::string Policy::report() const {
    std::string text;
    for (const uint8_t number : {protocol::tcp, protocol::udp}) {
        std::map<std::string, std::vector<PortRange>> ports;
        for (size_t port = 0; port < port_count; ++port) {
            std::vector<PortRange> &spans = ports[describe(number, port)];
            if (spans.empty() || size_t{spans.back().high} + 1 != port)
                spans.push_back({static_cast<uint16_t>(port), 0});
            spans.back().high = port;
        }
        for (const auto &[treatment, set] : ports)
            text += fmt::format("{} {}: {}\n", number == protocol::tcp ? "tcp" : "udp",
                                list_of(set), treatment);
    }
    return text;
}

} // namespace weir::detect::prefilter
