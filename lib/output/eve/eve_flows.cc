#include "output/eve/eve_flows.hh"

#include "base/hex.hh"

namespace weir::output {
namespace {

constexpr std::pair<uint8_t, std::string_view> tcp_flag_names[] = {
    {tcp_flag::syn, "syn"}, {tcp_flag::fin, "fin"}, {tcp_flag::rst, "rst"}, {tcp_flag::psh, "psh"},
    {tcp_flag::ack, "ack"}, {tcp_flag::urg, "urg"}, {tcp_flag::ece, "ecn"}, {tcp_flag::cwr, "cwr"}};

std::string_view flow_state(const Flow &flow) {
    if (flow.ignored)
        return "bypassed";
    if (flow.phase == Phase::fresh)
        return "new";
    return flow.phase == Phase::established ? "established" : "closed";
}

/// Suricata names one state for the whole connection, which is mostly the server's.
std::string_view connection_state(const Flow &flow) {
    const TcpEnd &client = flow.tcp[to_server];
    const TcpEnd &server = flow.tcp[to_client];
    if (client.state == TcpState::time_wait && server.state == TcpState::time_wait)
        return "closed"; // their FINs crossed
    const bool by_client = client.state == TcpState::closed || server.state == TcpState::listen;
    switch (const TcpState state = by_client ? client.state : server.state) {
    case TcpState::listen:
        return "none";
    case TcpState::syn_received:
        return client.state == TcpState::syn_sent && (server.flags & tcp_flag::syn) == 0
                   ? "syn_sent"
                   : "syn_recv";
    case TcpState::fin_wait_1:
        return "fin_wait1";
    case TcpState::fin_wait_2:
        return "fin_wait2";
    case TcpState::closing:
        return "last_ack";
    default:
        return name_of(state);
    }
}

} // namespace

bool could_be_named(const Flow &flow) {
    if (flow.tracked)
        return flow.tcp[to_server].offset != 0 && flow.tcp[to_client].offset != 0;
    return flow.key.protocol == protocol::udp;
}

bool EveFlowWriter::uses(std::string_view name) {
    static constexpr std::string_view members[] = {"timestamp",
                                                   "flow_id",
                                                   "event_type",
                                                   "vlan",
                                                   "src_ip",
                                                   "src_port",
                                                   "dest_ip",
                                                   "dest_port",
                                                   "proto",
                                                   "icmp_type",
                                                   "icmp_code",
                                                   "response_icmp_type",
                                                   "response_icmp_code",
                                                   "app_proto",
                                                   "app_proto_orig",
                                                   "escaped",
                                                   "flow",
                                                   "community_id",
                                                   "tcp"};
    return std::find(std::begin(members), std::end(members), name) != std::end(members);
}

void EveFlowWriter::handle(const Event &event, Control &control) {
    if (!event.flow)
        return;
    const Flow &flow = *event.flow;
    begin(event, control, "flow", to_server);
    if (flow.key.is_icmp() && flow.packets[to_client] != 0) {
        json().number("response_icmp_type", flow.icmp[to_client].type);
        json().number("response_icmp_code", flow.icmp[to_client].code);
    }
    if (_marks_failed && !flow.labelled && could_be_named(flow))
        json().word("app_proto", "failed");
    add_flow(event);
    if (flow.tracked)
        add_tcp(flow);
    for (const auto &[name, node] : _additions)
        add_fields(name, *control.peer(node), event.slot);
    finish();
}

void EveFlowWriter::add_flow(const Event &event) {
    const Flow &flow = *event.flow;
    json().open_object("flow");
    add_flow_counts(flow);
    add_time("end", flow.last_time);
    json().number("age", std::max<Time>(flow.last_time / second - flow.first_time / second, 0));
    json().word("state", flow_state(flow));
    if (event.kind == EventKind::end)
        json().word("reason", name_of(event.reason));
    json().flag("alerted", flow.alerted);
    if (flow.blocked || flow.blocked_downstream)
        json().word("action", "drop");
    else if (flow.action == FlowAction::pass)
        json().word("action", "pass");
    json().close_object();
}

void EveFlowWriter::add_tcp(const Flow &flow) {
    const TcpEnd &client = flow.tcp[to_server];
    const TcpEnd &server = flow.tcp[to_client];
    const uint8_t flags = client.flags | server.flags;

    json().open_object("tcp");
    json().word("tcp_flags", {hex_digits(flags).data(), 2});
    json().word("tcp_flags_ts", {hex_digits(client.flags).data(), 2});
    json().word("tcp_flags_tc", {hex_digits(server.flags).data(), 2});
#pragma GCC unroll 8 // so that each name is a constant
    for (const auto &[flag, name] : tcp_flag_names)
        if ((flags & flag) != 0)
            json().flag(name, true);
    json().word("state", connection_state(flow));
    if (client.had_gap)
        json().flag("ts_gap", true);
    if (server.had_gap)
        json().flag("tc_gap", true);
    json().number("ts_max_regions", client.most_holes + 1);
    json().number("tc_max_regions", server.most_holes + 1);
    json().close_object();
}

} // namespace weir::output
