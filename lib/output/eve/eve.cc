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
        named(name).text({}, value);
    }

  private:
    JsonWriter &named(std::string_view name) {
        _json.key(name);
        return _json;
    }

    JsonWriter _json;
};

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
        if (event.flow->labelled)
            json().word("app_proto", control.app_proto());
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

void EveRecord::add_hosts(const Packet &packet) {
    json().address("src_ip", packet.key.address[packet.sender], packet.key.ip_version);
    json().address("dest_ip", packet.key.address[packet.sender ^ 1], packet.key.ip_version);
    if (knows_ports(packet.key)) {
        json().number("src_port", packet.key.port[packet.sender]);
        json().number("dest_port", packet.key.port[packet.sender ^ 1]);
    }
    add_protocol(packet.key.protocol);
}

void EveRecord::add_protocol(uint8_t number) {
    if (const std::string_view name = protocol_name(number); !name.empty())
        json().word("proto", name);
    else
        json().word("proto", std::to_string(number));
}

void EveRecord::add_community_id(const Flow &flow, uint16_t seed) {
    json().word("community_id", CommunityId(flow, seed).text());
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

    if (key.is_icmp()) {
        // The port is the type, even of a request that only its reply gave away.
        json().number("icmp_type", flow.source_port(direction));
        json().number("icmp_code", flow.packets[direction] != 0 ? flow.icmp[direction].code : 0);
    }
}

} // namespace weir::output
