#include "packet/edit/envelope.hh"

#include <algorithm>

#include "packet/decode/checksum.hh"
#include "packet/decode/layer.hh"
#include "packet/decode/transport.hh"

namespace weir::packet {
namespace {

constexpr size_t mac_size = 6;
constexpr uint8_t hop_limit = 64;

/// The size of a link header that can be put in front of any datagram as it is.
std::optional<size_t> plain_header_size(const Frame &frame) {
    switch (frame.link) {
    case link_type::raw_ip:
        return 0;
    case link_type::null:
    case link_type::loop:
        return 4;
    case link_type::ethernet:
        for (size_t at = 2 * mac_size; at + 2 <= frame.bytes.size; at += 4) {
            const uint16_t type = frame.bytes.be16(at);
            if (type == ether_type::ipv4 || type == ether_type::ipv6)
                return at + 2;
            if (!ether_type::is_vlan_tag(type))
                break;
        }
        [[fallthrough]];
    default:
        return std::nullopt;
    }
}

class Writer {
  public:
    explicit Writer(std::vector<uint8_t> &frame) : _frame(frame) {}

    Writer &bytes(Bytes bytes) {
        _frame.insert(_frame.end(), bytes.begin(), bytes.end());
        return *this;
    }
    Writer &u8(uint8_t value) { return bytes({&value, 1}); }
    Writer &u16(uint16_t value) { return u8(value >> 8).u8(value & 0xff); }
    Writer &u32(uint32_t value) { return u16(value >> 16).u16(value & 0xffff); }

    size_t size() const { return _frame.size(); }
    Bytes since(size_t at) const { return {_frame.data() + at, size() - at}; }
    void patch(size_t at, uint16_t value) {
        _frame[at] = value >> 8;
        _frame[at + 1] = value & 0xff;
    }

  private:
    std::vector<uint8_t> &_frame;
};

} // namespace

void append_ip_header(std::vector<uint8_t> &frame, Bytes source, Bytes destination,
                      uint8_t protocol, size_t body_size) {
    Writer out(frame);
    const size_t at = out.size();
    if (source.size == 4) {
        constexpr uint16_t dont_fragment = 0x4000;
        out.u16(0x4500).u16(ipv4_header_size + body_size).u16(0).u16(dont_fragment);
        out.u8(hop_limit).u8(protocol).u16(0).bytes(source).bytes(destination);
        out.patch(at + 10, internet_checksum(out.since(at)));
    } else {
        out.u32(0x6000'0000).u16(body_size).u8(protocol).u8(hop_limit);
        out.bytes(source).bytes(destination);
    }
}

SegmentContent reset_for(const Packet &cause) {
    const TcpHeader header{cause.transport};
    const uint32_t length =
        cause.payload_length + header.has(tcp_flag::syn) + header.has(tcp_flag::fin);
    if (header.has(tcp_flag::ack))
        return {header.ack(), header.seq() + length, tcp_flag::rst, {}};
    return {Seq(0), header.seq() + length, tcp_flag::rst | tcp_flag::ack, {}};
}

void append_tcp_datagram(std::vector<uint8_t> &frame, const SegmentEnd &from, const SegmentEnd &to,
                         const SegmentContent &segment, uint16_t window) {
    const size_t length = tcp_header_size + segment.payload.size;
    append_ip_header(frame, from.address, to.address, protocol::tcp, length);

    Writer out(frame);
    const size_t tcp = out.size();
    out.u16(from.port).u16(to.port);
    out.u32(segment.seq.value()).u32(segment.flags & tcp_flag::ack ? segment.ack.value() : 0);
    out.u8(tcp_header_size / 4 << 4).u8(segment.flags);
    out.u16(segment.flags & tcp_flag::rst ? 0 : window).u32(0).bytes(segment.payload);
    out.patch(tcp + 16, InternetChecksum()
                            .add_pseudo_header(from.address, to.address, protocol::tcp, length)
                            .add(out.since(tcp))
                            .value());
}

std::optional<Envelope> Envelope::of(const Packet &packet) {
    const std::optional<size_t> size = plain_header_size(packet.frame);
    Envelope envelope{};
    if (packet.tunnels != 0 || !size || *size > envelope._header.size())
        return std::nullopt;
    std::copy_n(packet.frame.bytes.data, *size, envelope._header.begin());
    envelope._header_size = *size;
    envelope._link = packet.frame.link;
    envelope._window = TcpHeader{packet.transport}.window();
    return envelope;
}

Envelope Envelope::reversed() const {
    Envelope other = *this;
    if (_link == link_type::ethernet)
        std::rotate(other._header.begin(), other._header.begin() + mac_size,
                    other._header.begin() + 2 * mac_size);
    other._window = UINT16_MAX;
    return other;
}

void append_tcp_datagram(std::vector<uint8_t> &frame, const FlowKey &key, unsigned sender,
                         const SegmentContent &segment, uint16_t window) {
    const auto end = [&](unsigned which) {
        return SegmentEnd{{key.address[which].data(), key.ip_version == 4 ? 4U : 16U},
                          key.port[which]};
    };
    append_tcp_datagram(frame, end(sender), end(sender ^ 1), segment, window);
}

void Envelope::build(const FlowKey &key, unsigned sender, const SegmentContent &segment,
                     std::vector<uint8_t> &frame) const {
    frame.insert(frame.end(), _header.begin(), _header.begin() + _header_size);
    append_tcp_datagram(frame, key, sender, segment, _window);
}

} // namespace weir::packet
