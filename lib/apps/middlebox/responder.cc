#include "apps/middlebox/responder.hh"

#include <algorithm>

#include "packet/decode/checksum.hh"
#include "packet/decode/transport.hh"
#include "packet/edit/envelope.hh"

namespace weir::apps::middlebox {
namespace {

bool may_answer(const Packet &packet) {
    const Frame &frame = packet.frame;
    return frame.link == link_type::ethernet && !is_group(destination_mac(frame.bytes)) &&
           !is_group(source_mac(frame.bytes)) && is_unicast(packet) && !is_icmp_error(packet);
}

/// The link header of a frame that goes back to the sender of `cause`.
Buffer link_back_to(const Packet &cause) {
    const Bytes link = cause.frame.bytes.first(read_link(cause.frame.bytes).size);
    Buffer frame(link.begin(), link.end());
    std::rotate(frame.data(), frame.data() + sizeof(Mac), frame.data() + 2 * sizeof(Mac));
    return frame;
}

/// `parameter` fills the second word of the ICMP header.
Buffer icmp_error(const Packet &cause, IcmpMessage kind, uint32_t parameter, Bytes source) {
    // The answer fits the smallest datagram that every host takes.
    const bool is_ipv4 = cause.key.ip_version == 4;
    const size_t room = (is_ipv4 ? 576 - ipv4_header_size : 1280 - ipv6_header_size) - icmp_size;
    Buffer message{kind.type, kind.code, 0, 0};
    append(message, view(bytes_of(parameter)));
    append(message, cause.ip.first(room));

    const Bytes destination = source_in(cause.ip);
    const uint8_t number = is_ipv4 ? protocol::icmp : protocol::icmp6;
    InternetChecksum sum;
    if (!is_ipv4)
        sum.add_pseudo_header(source, destination, number, message.size());
    put16(&message[2], sum.add(view(message)).value());

    Buffer frame = link_back_to(cause);
    append_ip_header(frame, source, destination, number, message.size());
    append(frame, view(message));
    return frame;
}

Buffer reset_frame(const Packet &cause) {
    Buffer frame = link_back_to(cause);
    append_tcp_datagram(frame, {destination_in(cause.ip), cause.transport.be16(2)},
                        {source_in(cause.ip), cause.transport.be16(0)}, reset_for(cause), 0);
    return frame;
}

} // namespace

Buffer too_big_error(const Packet &packet, size_t mtu, Bytes source) {
    constexpr IcmpMessage fragmentation_needed{3, 4}, packet_too_big{2, 0};
    if (!may_answer(packet))
        return {};
    return icmp_error(packet, packet.key.ip_version == 4 ? fragmentation_needed : packet_too_big,
                      std::min<size_t>(mtu, UINT16_MAX), source);
}

void send_answer(const Buffer &frame, const Packet &cause, Control &control) {
    if (!frame.empty())
        control.send({view(frame), cause.frame.time, static_cast<uint32_t>(frame.size())});
}

void Responder::refuse(const Packet &packet, Control &control) {
    if (packet.key.protocol == protocol::tcp) {
        if (!TcpHeader{packet.transport}.has(tcp_flag::rst) && may_answer(packet) &&
            is_within_rate(packet.frame.time))
            send_answer(reset_frame(packet), packet, control);
        return;
    }
    const bool is_udp = packet.key.protocol == protocol::udp;
    const IcmpMessage ipv4 = is_udp ? IcmpMessage{3, 3} : IcmpMessage{3, 13};
    const IcmpMessage ipv6 = is_udp ? IcmpMessage{1, 4} : IcmpMessage{1, 1};
    send_icmp_error(packet, packet.key.ip_version == 4 ? ipv4 : ipv6, destination_in(packet.ip),
                    control);
}

void Responder::send_icmp_error(const Packet &packet, IcmpMessage message, Bytes source,
                                Control &control) {
    if (may_answer(packet) && is_within_rate(packet.frame.time))
        send_answer(icmp_error(packet, message, 0, source), packet, control);
}

bool Responder::is_within_rate(Time now) {
    if (now / second != _second) {
        _second = now / second;
        _sent = 0;
    }
    return _sent < per_second && ++_sent != 0;
}

} // namespace weir::apps::middlebox
