#include "output/eve/eve.hh"

#include <fmt/chrono.h>

#include "output/eve/community_id.hh"

namespace weir::output {
namespace {

class Members final : Fields {
  public:
    template <typename Describe>
    static void add(Line &line, std::string_view name, Describe &&describe) {
        Members members(line);
        line.add(",", json_string(name), ":{");
        describe(static_cast<Fields &>(members));
        line.add("}");
    }

  private:
    explicit Members(Line &line) : _line(line) {}

    Line &next(std::string_view member) {
        _line.add(std::exchange(_separator, ","), json_string(member), ":");
        return _line;
    }
    void number(std::string_view member, uint64_t value) override {
        next(member).add_number(value);
    }
    void flag(std::string_view member, bool value) override {
        next(member).add(value ? "true" : "false");
    }
    void text(std::string_view member, std::string_view value) override {
        next(member).add(json_string(value));
    }

    Line &_line;
    std::string_view _separator;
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
    _line.clear();
    _line.add(R"({"timestamp":)");
    add_time(event.time);
    _record = {type, event.flow ? control.flow_id() : 0, {}};
    if (event.flow)
        add_number("flow_id", _record.key);
    add_word("event_type", type);
    if (event.flow) {
        add_vlans(event.flow->key);
        add_ends(*event.flow, direction);
        if (event.flow->labelled)
            add_word("app_proto", control.app_proto());
    }
}

void EveRecord::begin(Time time, std::string_view type) {
    _line.clear();
    _line.add(R"({"timestamp":)");
    add_time(time);
    _record = {type, 0, {}};
    add_word("event_type", type);
}

void EveRecord::add_fields(std::string_view name, const Subscriber &source, uint32_t slot) {
    Members::add(_line, name, [&](Fields &fields) { source.describe(slot, fields); });
}

void EveRecord::add_fields(std::string_view name, const std::function<void(Fields &)> &describe) {
    Members::add(_line, name, describe);
}

void EveRecord::finish() {
    _line.add("}\n");
    _record.bytes = _line.text();
    _log.add(_record);
}

void EveRecord::add_time(Time time) {
    const Time number = time / second;
    Second &recent = _recent_seconds[static_cast<size_t>(number) % _recent_seconds.size()];
    if (recent.number != number) {
        recent.number = number;
        fmt::format_to_n(recent.text.data(), recent.text.size(), "{:%FT%T}", fmt::gmtime(number));
    }
    _line.add("\"", std::string_view(recent.text.data(), recent.text.size()));
    _line.format(FMT_COMPILE(R"(.{:06}+0000")"),
                 static_cast<uint32_t>(time % second / microsecond));
}

void EveRecord::add_hosts(const Packet &packet) {
    _line.add(R"(,"src_ip":")");
    _line.add_address(packet.key.address[packet.sender], packet.key.ip_version);
    _line.add(R"(","dest_ip":")");
    _line.add_address(packet.key.address[packet.sender ^ 1], packet.key.ip_version);
    _line.add("\"");
    if (packet.key.has_ports() && (packet.key.port[0] | packet.key.port[1]) != 0) {
        add_number("src_port", packet.key.port[packet.sender]);
        add_number("dest_port", packet.key.port[packet.sender ^ 1]);
    }
    add_protocol(packet.key.protocol);
}

void EveRecord::add_protocol(uint8_t number) {
    if (const std::string_view name = protocol_name(number); !name.empty())
        add_word("proto", name);
    else
        _line.format(FMT_COMPILE(R"(,"proto":"{}")"), number);
}

void EveRecord::add_community_id(const Flow &flow, uint16_t seed) {
    add_word("community_id", CommunityId(flow, seed).text());
}

void EveRecord::add_vlans(const FlowKey &key) {
    if (key.vlan[0] == 0)
        return;
    const auto end = std::find(key.vlan.begin(), key.vlan.end(), 0);
    _line.format(FMT_COMPILE(R"(,"vlan":[{}])"), fmt::join(key.vlan.begin(), end, ","));
}

void EveRecord::add_ends(const Flow &flow, Direction direction) {
    const FlowKey &key = flow.key;
    _line.add(R"(,"src_ip":")");
    _line.add_address(flow.source(direction), key.ip_version);
    _line.add("\"");
    if (key.has_ports())
        add_number("src_port", flow.source_port(direction));
    _line.add(R"(,"dest_ip":")");
    _line.add_address(flow.destination(direction), key.ip_version);
    _line.add("\"");
    if (key.has_ports())
        add_number("dest_port", flow.destination_port(direction));

    add_protocol(key.protocol);

    if (key.is_icmp()) {
        // The port is the type, even of a request that only its reply gave away.
        add_number("icmp_type", flow.source_port(direction));
        add_number("icmp_code", flow.packets[direction] != 0 ? flow.icmp[direction].code : 0);
    }
}

} // namespace weir::output
