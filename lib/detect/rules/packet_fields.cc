#include "detect/rules/packet_fields.hh"

#include "packet/decode/checksum.hh"
#include "packet/decode/ip.hh"

namespace weir::detect::rules {
namespace {

using Name = FieldTest::Name;
constexpr size_t icmp_header_size = 8;

uint32_t option_bits(Bytes ip) {
    uint32_t bits = 0;
    for (Bytes rest = ip.first((ip[0] & 0x0f) * 4).after(ipv4_header_size); !rest.empty();) {
        const uint8_t type = rest[0];
        bits |= ip_option_bit(type);
        if (type == 0 || (type != 1 && (rest.size < 2 || rest[1] < 2)))
            break;
        rest = rest.after(type == 1 ? 1 : rest[1]);
    }
    return bits;
}

bool is_echo(const Packet &packet) {
    const uint8_t type = packet.transport[0];
    return packet.key.ip_version == 4 ? type == 0 || type == 8 : type == 128 || type == 129;
}

/// The word with the flags and the offset, as IPv4 has it.
uint16_t fragment_word(const Packet &packet) {
    constexpr uint8_t fragment_header = 44;
    const Bytes ip = packet.ip;
    if (packet.key.ip_version == 4)
        return ip.be16(6);
    if (ip[6] != fragment_header || ip.size < ipv6_header_size + 4)
        return 0;
    const uint16_t word = ip.be16(ipv6_header_size + 2);
    return word >> 3 | (word & 1) << 13;
}

std::optional<uint32_t> ip_field(Name name, const Packet &packet) {
    const Bytes ip = packet.ip;
    const bool v4 = packet.key.ip_version == 4;
    switch (name) {
    case Name::ttl:
        return ip[v4 ? 8 : 7];
    case Name::tos:
        return v4 ? ip[1] : ip.be16(0) >> 4 & 0xff;
    case Name::id:
        return v4 ? ip.be16(4) : 0;
    case Name::fragment_bits:
        return fragment_word(packet) >> 13;
    case Name::fragment_offset:
        return (fragment_word(packet) & 0x1fff) * 8;
    case Name::ip_options:
        return v4 ? option_bits(ip) : 0;
    case Name::same_ip:
        return packet.key.address[0] == packet.key.address[1];
    default:
        return packet.frames > 1;
    }
}

Bytes address_of(const Packet &packet, unsigned end) {
    return {packet.key.address[end].data(), packet.key.ip_version == 4 ? 4U : 16U};
}

/// The transport header with the payload.
Bytes segment_of(const Packet &packet) {
    return {packet.transport.data, packet.transport.size + packet.payload.size};
}

std::optional<uint32_t> has_good_checksum(uint8_t number, const Packet &packet) {
    if (number == 0)
        return internet_checksum(packet.ip.first((packet.ip[0] & 0x0f) * 4)) == 0;
    if (packet.key.protocol != number || packet.transport.empty() ||
        packet.payload.size != packet.payload_length)
        return std::nullopt;
    if (number == protocol::udp && packet.transport.be16(6) == 0) // the sender has left it out
        return packet.key.ip_version == 4;
    const Bytes segment = segment_of(packet);
    InternetChecksum sum;
    if (number != protocol::icmp)
        sum.add_pseudo_header(address_of(packet, 0), address_of(packet, 1), number, segment.size);
    return sum.add(segment).value() == 0;
}

/// Some types of ICMPv4 have fixed fields beyond the first eight bytes.
Bytes icmp_header_of(const Packet &packet) {
    constexpr uint8_t router_advertisement = 9;
    const Bytes message = segment_of(packet);
    const uint8_t type = message[0];
    if (type == router_advertisement && message.size >= icmp_header_size)
        return message.first(icmp_header_size + size_t{4} * message[4] * message[5]);
    const bool is_timestamp = type == 13 || type == 14;
    const bool is_address_mask = type == 17 || type == 18;
    return message.first(is_timestamp ? 20 : is_address_mask ? 12 : icmp_header_size);
}

std::optional<uint32_t> mss_of(Bytes tcp) {
    constexpr size_t fixed_size = 20;
    constexpr uint8_t mss_option = 2;
    for (Bytes rest = tcp.after(fixed_size); rest.size >= 4 && rest[0] != 0;) {
        if (rest[0] == mss_option && rest[1] == 4)
            return rest.be16(2);
        rest = rest.after(rest[0] == 1 ? 1 : std::max<size_t>(rest[1], 2));
    }
    return std::nullopt;
}

std::optional<uint32_t> field_of(const FieldTest &test, const Packet &packet) {
    constexpr uint8_t packet_too_big = 2;
    const Name name = test.name;
    const Bytes header = packet.transport;
    if (name == Name::good_checksum)
        return has_good_checksum(test.protocol, packet);
    if (name < Name::tcp_flags)
        return ip_field(name, packet);
    if (name < Name::icmp_type) {
        if (packet.key.protocol != protocol::tcp || header.empty())
            return std::nullopt;
        if (name == Name::mss)
            return mss_of(header);
        const TcpHeader tcp{header};
        return name == Name::tcp_flags ? tcp.flags()
               : name == Name::seq     ? tcp.seq().value()
               : name == Name::ack     ? tcp.ack().value()
                                       : tcp.window();
    }
    if (!packet.key.is_icmp() || header.empty())
        return std::nullopt;
    if (name <= Name::icmp_code)
        return header[name == Name::icmp_code];
    if (header.size < icmp_header_size)
        return std::nullopt;
    if (name == Name::icmp_mtu)
        return packet.key.ip_version == 6 && header[0] == packet_too_big
                   ? std::optional(header.be32(4))
                   : std::nullopt;
    if (!is_echo(packet))
        return std::nullopt;
    return header.be16(name == Name::icmp_id ? 4 : 6);
}

} // namespace

uint32_t ip_option_bit(uint8_t type) {
    const auto *found = std::find_if(std::begin(ip_options), std::end(ip_options),
                                     [&](const auto &option) { return option.second == type; });
    return 1U << (found - std::begin(ip_options));
}

bool passes(const std::vector<FieldTest> &tests, const Packet &packet) {
    return std::all_of(tests.begin(), tests.end(), [&](const FieldTest &test) {
        const std::optional<uint32_t> value = field_of(test, packet);
        return value && test.accepts(*value);
    });
}

bool passes(const std::vector<FlowTest> &tests, const Flow &flow, Time time) {
    return std::all_of(tests.begin(), tests.end(), [&](const FlowTest &test) {
        if (test.name == FlowTest::Name::age)
            return test.wanted.accepts(time / second - flow.first_time / second);
        if (test.name == FlowTest::Name::stream_size && !flow.tracked)
            return false;
        // A stream's size counts its SYN.
        const auto holds = [&](Direction side) {
            return test.wanted.accepts(test.name == FlowTest::Name::packets ? flow.packets[side]
                                       : test.name == FlowTest::Name::bytes
                                           ? flow.bytes[side]
                                           : flow.tcp[side].length() + 1);
        };
        switch (test.sides) {
        case FlowTest::Sides::both:
            return holds(to_server) && holds(to_client);
        case FlowTest::Sides::either:
            return holds(to_server) || holds(to_client);
        default:
            return holds(test.sides == FlowTest::Sides::client ? to_server : to_client);
        }
    });
}

Bytes part_of(const Packet &packet, PacketPart part) {
    const FlowKey &key = packet.key;
    const auto header_of = [&](uint8_t number) {
        return key.protocol == number ? packet.transport : Bytes();
    };
    const Bytes rest = packet.transport.empty() ? packet.payload : packet.transport;
    switch (part) {
    case PacketPart::ipv4:
        return key.ip_version == 4 ? packet.ip.first((packet.ip[0] & 0x0f) * 4) : Bytes();
    case PacketPart::ipv6: // with its extension headers
        if (key.ip_version != 6)
            return {};
        return rest.data && packet.ip.holds(rest) ? packet.ip.first(rest.data - packet.ip.data)
                                                  : packet.ip;
    case PacketPart::tcp:
        return header_of(protocol::tcp);
    case PacketPart::udp:
        return header_of(protocol::udp);
    case PacketPart::icmp4:
        return header_of(protocol::icmp).empty() ? Bytes() : icmp_header_of(packet);
    case PacketPart::icmp6:
        return header_of(protocol::icmp6);
    default:
        return address_of(packet, packet.sender ^ (part == PacketPart::destination));
    }
}

Bytes payload_of(const Packet &packet) {
    const FlowKey &key = packet.key;
    const bool is_sctp = key.protocol == protocol::sctp;
    if ((!key.is_icmp() && !is_sctp) || packet.transport.empty())
        return packet.payload;
    const Bytes whole = segment_of(packet);
    if (is_sctp)
        return whole;
    const uint8_t type = whole[0];
    const bool is_error = key.ip_version == 4 ? (type >= 3 && type <= 5) || type == 11 || type == 12
                                              : type >= 1 && type <= 4;
    return is_error || is_echo(packet) ? packet.payload : whole.after(4);
}

} // namespace weir::detect::rules
