#include "middlebox/responder.hh"

#include "decode/checksum.hh"
#include "decode/transport.hh"
#include "wire/envelope.hh"

namespace weir::middlebox {

void Responder::refuse(const Packet &packet, Control &control) {
    if (packet.key.protocol == protocol::tcp)
        return reset(packet, control);
    const bool is_udp = packet.key.protocol == protocol::udp;
    const IcmpMessage ipv4 = is_udp ? IcmpMessage{3, 3} : IcmpMessage{3, 13};
    const IcmpMessage ipv6 = is_udp ? IcmpMessage{1, 4} : IcmpMessage{1, 1};
    complain(packet, packet.key.ip_version == 4 ? ipv4 : ipv6, destination_in(packet.ip), control);
}

void Responder::complain(const Packet &packet, IcmpMessage message, Bytes source,
                         Control &control) {
    if (is_icmp_error(packet) || !may_answer(packet))
        return;
    // The answer fits the smallest datagram that every host takes.
    const bool is_ipv4 = packet.key.ip_version == 4;
    const size_t room = (is_ipv4 ? 576 - ipv4_header_size : 1280 - ipv6_header_size) - icmp_size;
    _message = {message.type, message.code, 0, 0, 0, 0, 0, 0};
    append(_message, packet.ip.first(room));
    send(packet, source, is_ipv4 ? protocol::icmp : protocol::icmp6, control);
}

bool Responder::may_answer(const Packet &packet) {
    const Frame &frame = packet.frame;
    if (frame.link != link_type::ethernet || is_group(destination_mac(frame.bytes)) ||
        is_group(source_mac(frame.bytes)) || !is_unicast(packet))
        return false;
    if (frame.time / second != _second) {
        _second = frame.time / second;
        _sent = 0;
    }
    return _sent < per_second && ++_sent != 0;
}

// RFC 9293, section 3.10.7.1.
void Responder::reset(const Packet &packet, Control &control) {
    const TcpHeader header{packet.transport};
    if (header.has(tcp_flag::rst) || !may_answer(packet))
        return;
    _message.assign(tcp_header_size, 0);
    put16(&_message[0], header.bytes.be16(2));
    put16(&_message[2], header.bytes.be16(0));
    _message[12] = tcp_header_size / 4 << 4;
    _message[13] = tcp_flag::rst;
    if (header.has(tcp_flag::ack)) {
        put32(&_message[4], header.ack().value());
    } else {
        const uint32_t length =
            packet.payload_length + header.has(tcp_flag::syn) + header.has(tcp_flag::fin);
        put32(&_message[8], (header.seq() + length).value());
        _message[13] |= tcp_flag::ack;
    }
    send(packet, destination_in(packet.ip), protocol::tcp, control);
}

void Responder::send(const Packet &cause, Bytes source, uint8_t protocol, Control &control) {
    const Bytes destination = source_in(cause.ip);
    InternetChecksum sum;
    if (protocol != protocol::icmp)
        sum.add_pseudo_header(source, destination, protocol, _message.size());
    put16(&_message[protocol == protocol::tcp ? 16 : 2], sum.add(view(_message)).value());

    const Bytes link = cause.frame.bytes.first(read_link(cause.frame.bytes).size);
    _frame.assign(link.begin(), link.end());
    std::rotate(_frame.data(), _frame.data() + sizeof(Mac), _frame.data() + 2 * sizeof(Mac));
    append_ip_header(_frame, source, destination, protocol, _message.size());
    append(_frame, view(_message));
    control.send({view(_frame), cause.frame.time, static_cast<uint32_t>(_frame.size())});
}

} // namespace weir::middlebox
