#include "output/eve/eve_flows.hh"

namespace weir::output {
namespace {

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
    default:
        return name_of(state);
    }
}

} // namespace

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
        add_number("response_icmp_type", flow.icmp[to_client].type);
        add_number("response_icmp_code", flow.icmp[to_client].code);
    }
    add_flow(event);
    add_community_id(flow, _seed);
    if (flow.tracked)
        add_tcp(flow);
    for (const auto &[name, node] : _additions)
        add_fields(name, *control.peer(node), event.slot);
    finish();
}

void EveFlowWriter::add_flow(const Event &event) {
    const Flow &flow = *event.flow;
    line().format(FMT_COMPILE(R"(,"flow":{{"pkts_toserver":{},"pkts_toclient":{},)"
                              R"("bytes_toserver":{},"bytes_toclient":{},"start":)"),
                  flow.packets[to_server], flow.packets[to_client], flow.bytes[to_server],
                  flow.bytes[to_client]);
    add_time(flow.first_time);
    line().add(R"(,"end":)");
    add_time(flow.last_time);
    add_number("age", std::max<Time>(flow.last_time / second - flow.first_time / second, 0));
    add_word("state", flow_state(flow));
    if (event.kind == EventKind::end)
        add_word("reason", name_of(event.reason));
    line().add(flow.alerted ? R"(,"alerted":true)" : R"(,"alerted":false)");
    if (flow.blocked)
        add_word("action", "drop");
    line().add("}");
}

void EveFlowWriter::add_tcp(const Flow &flow) {
    static constexpr std::pair<uint8_t, std::string_view> flag_fields[] = {
        {tcp_flag::syn, R"(,"syn":true)"}, {tcp_flag::fin, R"(,"fin":true)"},
        {tcp_flag::rst, R"(,"rst":true)"}, {tcp_flag::psh, R"(,"psh":true)"},
        {tcp_flag::ack, R"(,"ack":true)"}, {tcp_flag::urg, R"(,"urg":true)"},
        {tcp_flag::ece, R"(,"ecn":true)"}, {tcp_flag::cwr, R"(,"cwr":true)"}};
    const TcpEnd &client = flow.tcp[to_server];
    const TcpEnd &server = flow.tcp[to_client];
    const uint8_t flags = client.flags | server.flags;

    line().format(FMT_COMPILE(R"(,"tcp":{{"tcp_flags":"{:02x}",)"
                              R"("tcp_flags_ts":"{:02x}","tcp_flags_tc":"{:02x}")"),
                  flags, client.flags, server.flags);
    for (const auto &[flag, field] : flag_fields)
        if ((flags & flag) != 0)
            line().add(field);
    add_word("state", connection_state(flow));
    if (client.had_gap)
        line().add(R"(,"ts_gap":true)");
    if (server.had_gap)
        line().add(R"(,"tc_gap":true)");
    line().add("}");
}

} // namespace weir::output
