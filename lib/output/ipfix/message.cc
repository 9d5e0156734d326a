#include "output/ipfix/message.hh"

namespace weir::output::ipfix {
namespace {

constexpr uint16_t version = 10;
constexpr size_t header_size = 16;
constexpr uint16_t template_set = 2;
constexpr uint16_t first_template = 256;
constexpr uint16_t variable_length = UINT16_MAX;
constexpr uint16_t enterprise_bit = 0x8000;
constexpr uint32_t reverse_enterprise = 29305;

/// IANA's information elements.
enum Element : uint16_t {
    octet_delta_count = 1,
    packet_delta_count = 2,
    protocol_identifier = 4,
    tcp_control_bits = 6,
    source_transport_port = 7,
    source_ipv4_address = 8,
    destination_transport_port = 11,
    destination_ipv4_address = 12,
    source_ipv6_address = 27,
    destination_ipv6_address = 28,
    icmp_type_code_ipv4 = 32,
    vlan_id = 58,
    application_name = 96,
    flow_end_reason = 136,
    icmp_type_code_ipv6 = 139,
    flow_start_milliseconds = 152,
    flow_end_milliseconds = 153,
    biflow_direction = 239
};

template <typename Number>
void put_at(std::string &bytes, size_t at, Number value) {
    const uint64_t swapped = __builtin_bswap64(uint64_t{value} << (64 - 8 * sizeof value));
    std::memcpy(&bytes[at], &swapped, sizeof value);
}

template <typename Number>
void put(std::string &bytes, Number value) {
    bytes.append(sizeof value, '\0');
    put_at(bytes, bytes.size() - sizeof value, value);
}

/// The one list of fields, from which both a template and its records are written.
template <typename Writer>
void write_fields(Writer &&out, const Record &record) {
    constexpr uint8_t initiator = 1;
    const auto &[flow, usage, reason, application] = record;
    const bool is_v4 = flow.key.ip_version == 4;
    const size_t address_size = is_v4 ? 4 : 16;

    out.number(flow_start_milliseconds, static_cast<uint64_t>(usage.first / millisecond));
    out.number(flow_end_milliseconds, static_cast<uint64_t>(usage.last / millisecond));
    out.bytes(is_v4 ? source_ipv4_address : source_ipv6_address,
              {flow.source(to_server).data(), address_size});
    out.bytes(is_v4 ? destination_ipv4_address : destination_ipv6_address,
              {flow.source(to_client).data(), address_size});
    out.number(protocol_identifier, flow.key.protocol);
    if (flow.key.is_icmp()) {
        // For ICMP, the key's port holds the type. So the request's type is known even if only its
        // reply was seen.
        out.number(
            is_v4 ? icmp_type_code_ipv4 : icmp_type_code_ipv6,
            static_cast<uint16_t>(flow.source_port(to_server) << 8 | flow.icmp[to_server].code));
    } else {
        out.number(source_transport_port, flow.source_port(to_server));
        out.number(destination_transport_port, flow.source_port(to_client));
    }
    for (const Direction direction : {to_server, to_client}) {
        const uint16_t reverse = direction == to_client ? enterprise_bit : 0;
        out.number(packet_delta_count | reverse, usage.packets[direction]);
        out.number(octet_delta_count | reverse, usage.octets[direction]);
        out.number(tcp_control_bits | reverse, uint16_t{usage.tcp_flags[direction]});
    }
    out.number(vlan_id, flow.key.vlan[0]);
    out.number(flow_end_reason, static_cast<uint8_t>(reason));
    out.number(biflow_direction, initiator);
    out.text(application_name, application);
}

struct TemplateWriter {
    std::string &out;
    uint16_t count = 0;

    void specify(uint16_t element, uint16_t length) {
        put(out, element);
        put(out, length);
        if ((element & enterprise_bit) != 0)
            put(out, reverse_enterprise);
        ++count;
    }
    template <typename Number>
    void number(uint16_t element, Number value) {
        specify(element, sizeof value);
    }
    void bytes(uint16_t element, Bytes value) { specify(element, value.size); }
    void text(uint16_t element, std::string_view) { specify(element, variable_length); }
};

struct RecordWriter {
    std::string &out;

    template <typename Number>
    void number(uint16_t, Number value) {
        put(out, value);
    }
    void bytes(uint16_t, Bytes value) { out += value.text(); }
    /// An application's name is far below the 255 bytes that need the longer prefix.
    void text(uint16_t, std::string_view value) {
        put(out, static_cast<uint8_t>(value.size()));
        out += value;
    }
};

} // namespace

void Message::start(bool templates) {
    _bytes.assign(header_size, '\0');
    _records = 0;
    if (templates)
        _announced = 0;
}

void Message::add(const Record &record) {
    const FlowKey &key = record.flow.key;
    const unsigned kind = (key.ip_version == 6 ? 1 : 0) + (key.is_icmp() ? 2 : 0);
    const uint16_t id = first_template + kind;
    if ((_announced >> kind & 1) == 0)
        add_template(id, record);
    _announced |= 1U << kind;
    if (_set_id != id)
        open_set(id);
    write_fields(RecordWriter{_bytes}, record);
    ++_records;
}

std::string_view Message::finish(Time now, uint32_t sequence, uint32_t domain) {
    close_set();
    put_at(_bytes, 0, version);
    put_at(_bytes, 2, static_cast<uint16_t>(_bytes.size()));
    put_at(_bytes, 4, static_cast<uint32_t>(now / second));
    put_at(_bytes, 8, sequence);
    put_at(_bytes, 12, domain);
    return _bytes;
}

void Message::add_template(uint16_t id, const Record &example) {
    open_set(template_set);
    put(_bytes, id);
    const size_t count_at = _bytes.size();
    put(_bytes, uint16_t{0});
    TemplateWriter writer{_bytes};
    write_fields(writer, example);
    put_at(_bytes, count_at, writer.count);
}

void Message::open_set(uint16_t id) {
    close_set();
    _set_id = id;
    _set_start = _bytes.size();
    put(_bytes, id);
    put(_bytes, uint16_t{0});
}

void Message::close_set() {
    if (_set_id != 0)
        put_at(_bytes, _set_start + 2, static_cast<uint16_t>(_bytes.size() - _set_start));
    _set_id = 0;
}

} // namespace weir::output::ipfix
