#include "output/eve/eve.hh"

#include <fmt/chrono.h>

#include "output/eve/community_id.hh"
#include "packet/decode/flow_key.hh"

namespace weir::output {
namespace {

/// Writes the fields of a subscriber or a layer, whose names come from outside and are escaped.
class JsonFields final : public Fields {
  public:
    explicit JsonFields(JsonWriter json) : _json(json) {}

    void number(std::string_view name, uint64_t value) override { named(name).number({}, value); }
    void flag(std::string_view name, bool value) override { named(name).flag({}, value); }
    void text(std::string_view name, std::string_view value) override {
        add_traffic_text(named(name), {}, value, Passwords::hidden);
    }

  private:
    JsonWriter &named(std::string_view name) {
        _json.key(name);
        return _json;
    }

    JsonWriter _json;
};

/// In Suricata's words.
std::string_view source_of(const Packet &packet) {
    constexpr uint8_t gre = 47;
    static constexpr std::pair<uint16_t, std::string_view> udp_tunnels[] = {
        {4789, "vxlan encapsulation"}, {6081, "geneve encapsulation"}, {3544, "teredo tunnel"}};
    if (!packet.outer)
        return packet.frames > 1 ? "defrag" : "wire/pcap";
    const FlowKey &tunnel = packet.outer->key;
    if (tunnel.protocol == gre)
        return "gre tunnel";
    if (tunnel.protocol != protocol::udp)
        return tunnel.ip_version == 4 ? "ipv4 tunnel" : "ipv6 tunnel";
    for (const auto &[port, name] : udp_tunnels)
        if (tunnel.port[0] == port || tunnel.port[1] == port)
            return name;
    return "udp tunnel";
}

} // namespace

std::string_view protocol_name(uint8_t number) {
    static constexpr std::pair<uint8_t, std::string_view> names[] = {
        {6, "TCP"},        {17, "UDP"},        {1, "ICMP"},       {58, "IPv6-ICMP"},
        {0, "HOPOPT"},     {2, "IGMP"},        {4, "IP-in-IP"},   {8, "EGP"},
        {9, "IGP"},        {33, "DCCP"},       {41, "IPv6"},      {43, "IPv6-Route"},
        {44, "IPv6-Frag"}, {46, "RSVP"},       {47, "GRE"},       {50, "ESP"},
        {51, "AH"},        {59, "IPv6-NoNxt"}, {60, "IPv6-Opts"}, {88, "EIGRP"},
        {89, "OSPF"},      {97, "ETHERIP"},    {103, "PIM"},      {108, "IPComp"},
        {112, "VRRP"},     {113, "PGM"},       {115, "L2TP"},     {124, "IS-IS"},
        {132, "SCTP"},     {135, "Mobility"},  {136, "UDPLite"},  {137, "MPLS-in-IP"},
        {139, "HIP"},      {140, "Shim6"}};
    for (const auto &[known, name] : names)
        if (known == number)
            return name;
    return {};
}

void add_traffic_text(JsonWriter json, std::string_view name, std::string_view text,
                      Passwords passwords) {
    const std::optional<std::string> hidden =
        passwords == Passwords::hidden ? hide_passwords(text) : std::nullopt;
    json.text(name, hidden ? *hidden : text);
}

void EveRecord::begin(const Event &event, const Control &control, std::string_view type,
                      Direction direction) {
    json().begin_record();
    add_time("timestamp", event.time);
    _record = {type, event.flow ? control.flow_id() : 0, {}};
    if (event.flow)
        json().number("flow_id", _record.key);
    json().word("event_type", type);
    if (event.flow) {
        add_vlans(event.flow->key);
        add_ends(*event.flow, direction);
        if (event.flow->key.is_icmp())
            add_icmp(event, type, direction);
        json().word("community_id", CommunityId(*event.flow, _seed).text());
    }
    if (event.flow && event.flow->labelled) {
        json().word("app_proto", control.app_proto());
        if (const std::string_view former = control.former_app_proto(); !former.empty())
            json().word("app_proto_orig", former);
    }
}

void EveRecord::begin(Time time, std::string_view type) {
    json().begin_record();
    add_time("timestamp", time);
    _record = {type, 0, {}};
    json().word("event_type", type);
}

void EveRecord::add_fields(std::string_view name, const Subscriber &source, uint32_t slot) {
    add_fields(name, [&](Fields &fields) { source.describe(slot, fields); });
}

void EveRecord::add_fields(std::string_view name, const std::function<void(Fields &)> &describe) {
    json().key(name);
    json().open_object({});
    JsonFields fields(json());
    describe(fields);
    json().close_object();
}

void EveRecord::add_description(const Subscriber &source, uint32_t slot) {
    JsonFields fields(json());
    source.describe(slot, fields);
}

void EveRecord::finish() {
    json().end_record();
    _record.bytes = _line.text();
    _log.add(_record);
}

void EveRecord::format_time(Time time) {
    const Time number = time / second;
    Second &recent = _recent_seconds[static_cast<size_t>(number) % _recent_seconds.size()];
    if (recent.number != number) {
        recent.number = number;
        fmt::format_to_n(recent.text.data(), recent.text.size(), "{:%FT%T}", fmt::gmtime(number));
    }
    _line.add(std::string_view(recent.text.data(), recent.text.size()));
    _line.format(FMT_COMPILE(".{:06}+0000"), static_cast<uint32_t>(time % second / microsecond));
}

void EveRecord::add_packet_source(const Event &event) {
    if (event.flow)
        json().word("pkt_src", event.packet ? source_of(*event.packet) : "stream (flow timeout)");
}

void EveRecord::add_hosts(const Packet &packet) {
    add_tuple(packet.key, packet.sender);
    if (knows_ports(packet.key) || !(packet.key.has_ports() || packet.key.is_icmp()))
        json().word("community_id", CommunityId(packet.key, packet.sender, _seed).text());
}

void EveRecord::add_tuple(const FlowKey &key, uint8_t sender) {
    json().address("src_ip", key.address[sender], key.ip_version);
    json().address("dest_ip", key.address[sender ^ 1], key.ip_version);
    if (knows_ports(key)) {
        json().number("src_port", key.port[sender]);
        json().number("dest_port", key.port[sender ^ 1]);
    }
    add_protocol(key.protocol);
}

void EveRecord::add_flow_counts(const Flow &flow) {
    json().number("pkts_toserver", flow.packets[to_server]);
    json().number("pkts_toclient", flow.packets[to_client]);
    json().number("bytes_toserver", flow.bytes[to_server]);
    json().number("bytes_toclient", flow.bytes[to_client]);
    add_time("start", flow.first_time);
}

void EveRecord::add_protocol(uint8_t number) {
    if (const std::string_view name = protocol_name(number); !name.empty())
        json().word("proto", name);
    else
        json().word("proto", std::to_string(number));
}

void EveRecord::add_vlans(const FlowKey &key) {
    if (key.vlan[0] == 0)
        return;
    json().open_array("vlan");
    for (size_t i = 0; i < key.vlan.size() && key.vlan[i] != 0; ++i)
        json().number({}, key.vlan[i]);
    json().close_array();
}

void EveRecord::add_ends(const Flow &flow, Direction direction) {
    const FlowKey &key = flow.key;
    json().address("src_ip", flow.source(direction), key.ip_version);
    if (key.has_ports())
        json().number("src_port", flow.source_port(direction));
    json().address("dest_ip", flow.destination(direction), key.ip_version);
    if (key.has_ports())
        json().number("dest_port", flow.destination_port(direction));

    add_protocol(key.protocol);
}

void EveRecord::add_icmp(const Event &event, std::string_view type, Direction direction) {
    const Flow &flow = *event.flow;
    // The port is the type, even of a request that only its reply gave away.
    IcmpMessage message{static_cast<uint8_t>(flow.source_port(direction)), 0};
    if (type == "alert" && event.packet && event.packet->key == flow.key &&
        event.packet->transport.size >= 2)
        message = {event.packet->transport[0], event.packet->transport[1]};
    else if (flow.packets[direction] != 0)
        message.code = flow.icmp[direction].code;
    json().number("icmp_type", message.type);
    json().number("icmp_code", message.code);
}

} // namespace weir::output
