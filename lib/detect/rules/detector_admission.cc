// Whether a rule applies to a packet or a flow, whatever its payload.
#include <algorithm>

#include "detect/rules/detector.hh"
#include "detect/rules/packet_fields.hh"

namespace weir::detect::rules {
namespace {

bool has_answered(const Flow &flow, Dialect dialect) {
    if (!flow.tracked)
        return flow.phase != Phase::fresh;
    // For Suricata, the ACK that completes a handshake is still a part of that.
    if (dialect == Dialect::suricata && flow.tcp[to_client].state == TcpState::syn_received)
        return false;
    const uint8_t client = flow.tcp[to_server].flags;
    const uint8_t server = flow.tcp[to_client].flags;
    return (client & server & tcp_flag::ack) != 0;
}

/// The receiver of TCP data reads it whether or not the chain saw the handshake, as with Fast Open,
/// after a restart, or where only one direction passes here. So `established` holds for any.
bool has_state(const Header &header, const MatchContext &context, Dialect dialect) {
    if (!header.established)
        return true;
    const Flow *flow = context.event.flow;
    const Packet *packet = context.packet;
    const bool is_data =
        !packet || (flow && packet->key.protocol == protocol::tcp && !packet->payload.empty());
    if (is_data && (*header.established || dialect == Dialect::suricata))
        return *header.established;
    return *header.established == (flow && has_answered(*flow, dialect));
}

/// Whether the packet is a segment whose bytes its stream is about to deliver.
bool continues_stream(const MatchContext &context) {
    const Flow *flow = context.event.flow;
    const Packet *packet = context.packet;
    if (!packet || context.is_outer() || !flow || !flow->tracked || packet->payload.empty())
        return false;
    const TcpEnd &sender = flow->tcp[context.direction];
    const TcpHeader header{packet->transport};
    return sender.certain && !sender.past_depth && header.seq() == sender.next &&
           !header.has(tcp_flag::syn) && !header.has(tcp_flag::rst) && header.has(tcp_flag::ack);
}

} // namespace

bool Detector::admits(const Rule &rule, const MatchContext &context) const {
    if (!admits_packet(rule, context) || has_passed(context.event) ||
        (!rule.protocol_tests.empty() && !passes_protocol_tests(rule, context)))
        return false;
    // A pass rule may match these very bytes, as in an allow list of server names.
    if (rule.yields_to_stream && _inline && index().passes_flows() && continues_stream(context))
        return false;
    // On its own ports, such a rule finds a body of HTTP/2 among the raw frames.
    if (rule.reads_body_by_service && context.parser && payload_of(rule, context) == Buffer::raw)
        return false;
    // A rule that applies to the inner packet of a tunnel does not fire again on the outer packet.
    // Inline, a blocking rule inspects both, because a receiver that is not a tunnel endpoint reads
    // the outer payload as plain data.
    if (!context.is_outer() || (_inline && rule.blocks()))
        return true;
    MatchContext inner = context;
    for (inner.packet = context.event.packet; inner.packet != context.packet;
         inner.packet = inner.packet->outer)
        if (admits_packet(rule, inner))
            return false;
    return true;
}

bool Detector::admits_packet(const Rule &rule, const MatchContext &context) const {
    const Header &header = rule.header;
    const Flow *flow = context.event.flow;
    if (header.direction && flow && *header.direction != context.role)
        return false;
    if (context.packet ? !passes(rule.fields, *context.packet)
                       : rule.per_packet && !_inline && rule.action != Action::pass)
        return false;
    if (!rule.flow_tests.empty() && !(flow && passes(rule.flow_tests, *flow, context.event.time)))
        return false;
    return has_state(header, context, index().set().dialect) &&
           covers(header, context, context.packet != nullptr);
}

/// With `needs_proof`, only an application protocol that its parser has confirmed counts.
bool Detector::covers(const Header &header, const MatchContext &context, bool needs_proof) const {
    const FlowKey &key = context.packet ? context.packet->key : context.event.flow->key;
    if (!header.protocols[key.protocol] ||
        (header.ip_version != 0 && header.ip_version != key.ip_version))
        return false;
    if (header.named_protocols() == 0)
        return header.covers(context.ends());
    AppLayer::Spoken spoken{};
    if (context.event.flow && !context.is_outer())
        spoken = _client.layer().spoken_in(context.event.slot);
    spoken.confirmed |= context.parser ? 1U << *context.parser : 0;
    const ProtocolSet counted = spoken.confirmed | (needs_proof ? 0 : spoken.running);
    if (header.applications != 0 && (counted & header.applications) == 0)
        return false;
    if (header.excluded_applications != 0 &&
        (counted == 0 || (spoken.confirmed & header.excluded_applications) != 0))
        return false;
    return header.covers(context.ends(), counted);
}

Buffer Detector::payload_of(const Rule &rule, const MatchContext &context) {
    return rule.reads_body_by_service && !rule.header.covers(context.ends()) ? Buffer::client_body
                                                                             : Buffer::raw;
}

bool Detector::passes_protocol_tests(const Rule &rule, const MatchContext &context) const {
    const std::vector<ProtocolTest> &tests = rule.protocol_tests;
    const auto all_pass = [&](uint8_t protocol, const Transaction *transaction) {
        return transaction &&
               std::all_of(tests.begin(), tests.end(), [&](const ProtocolTest &test) {
                   return test.protocol != protocol || test.passes(*transaction);
               });
    };
    if (context.parser && context.transaction)
        return all_pass(*context.parser, context.transaction);
    return context.event.flow &&
           std::any_of(tests.begin(), tests.end(), [&](const ProtocolTest &test) {
               return all_pass(test.protocol, _client.layer().current_transaction(
                                                  context.event.slot, 1U << test.protocol,
                                                  context.direction, context.control.arena()));
           });
}

bool Detector::has_guard_for(const RuleGroup &group, const MatchContext &context) const {
    return !has_passed(context.event) &&
           std::any_of(group.guards.begin(), group.guards.end(), [&](RuleId id) {
               const Header &header = index()[id].header;
               return header.direction.value_or(context.role) == context.role &&
                      has_state(header, context, index().set().dialect) &&
                      covers(header, context, false);
           });
}

void Detector::report_limit(Anomaly anomaly, const RuleGroup &group,
                            const MatchContext &context) const {
    if (has_guard_for(group, context))
        context.control.report_uninspected(anomaly);
    else
        context.control.report(anomaly);
}

} // namespace weir::detect::rules
