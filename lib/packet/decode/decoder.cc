#include "packet/decode/decoder.hh"

#include "packet/decode/layers.hh"
#include "packet/decode/teredo.hh"
#include "packet/decode/walk.hh"

namespace weir::packet {

Decoder::Decoder(const DecodeOptions &options) : _options(options), _defragmenter(options) {
    add_ethernet_layers(_layers);
    add_host_link_layers(_layers);
    add_mpls_layers(_layers);
    add_ppp_layers(_layers);
    add_ip_tunnel_layers(_layers);
    add_udp_tunnel_layers(_layers);
    add_wireless_layers(_layers);
    add_mirror_layers(_layers);
}

/// Completes `packet` if the datagram holds valid TCP, or valid UDP that cannot be a tunnel.
/// Returns whether it did.
inline bool Decoder::decode_transport(const Datagram &datagram, const Tags &tags,
                                      Packet &packet) const {
    Transport transport;
    if (__builtin_expect(datagram.protocol == protocol::tcp, true)) {
        if (read_tcp(datagram, transport) != Anomaly::none)
            return false;
    } else if (datagram.protocol != protocol::udp ||
               read_udp(datagram, transport) != Anomaly::none ||
               _layers.has_udp_port(transport.source_port) ||
               _layers.has_udp_port(transport.destination_port) ||
               (_options.teredo_on_any_port &&
                is_bare_teredo(transport.payload, transport.payload_length))) {
        return false;
    }
    describe(packet, {datagram, transport, tags, {1, packet.frame.wire_length}, 0});
    packet.anomaly = Anomaly::none;
    return true;
}

/// Finishes a frame whose link header ends in the EtherType of a whole datagram without options.
inline bool Decoder::decode_ip(size_t link_size, const Tags &tags, Packet &packet) const {
    const Frame &frame = packet.frame;
    const uint16_t type = frame.bytes.be16(link_size - 2);
    const Bytes ip = frame.bytes.after(link_size);
    const uint32_t room = frame.wire_length - link_size;
    Datagram datagram;
    if (type == ether_type::ipv4)
        return ip[0] == 0x45 && (ip.be16(6) & ipv4_fragment_bits) == 0 &&
               read_ipv4_header(ip, room, datagram) == Anomaly::none &&
               decode_transport(datagram, tags, packet);
    return type == ether_type::ipv6 && read_ipv6_header(ip, room, datagram) == Anomaly::none &&
           decode_transport(datagram, tags, packet);
}

[[gnu::noinline, gnu::flatten]] Decoded Decoder::decode_tagged(Packet &packet) const {
    const uint16_t tag = packet.frame.bytes.be16(ethernet_header_size);
    const uint16_t id = _options.key_on_vlan ? tag & vlan_id_mask : 0;
    if (decode_ip(ethernet_header_size + vlan_tag_size, {{id}}, packet))
        return Decoded::flow;
    return decode_layers(packet);
}

[[gnu::noinline]] Decoded Decoder::decode_layers(Packet &packet) const {
    return Walk(_layers, _options, nullptr).run(packet);
}

// Common packets take a fast path through the same header readers that `Walk` uses. Any other
// packet, malformed ones included, is decoded again from the start by `Walk`.
[[gnu::flatten]] Decoded Decoder::decode(Packet &packet) const {
    const Frame &frame = packet.frame;
    if (frame.link != link_type::ethernet || _options.verify_checksums ||
        frame.bytes.size < ethernet_header_size + vlan_tag_size + ipv4_header_size)
        return decode_layers(packet);
    if (frame.bytes.be16(ether_type_at) == ether_type::vlan)
        return decode_tagged(packet);
    return decode_ip(ethernet_header_size, {}, packet) ? Decoded::flow : decode_layers(packet);
}

Decoded Decoder::fragment_info(Packet &packet, FragmentInfo &fragment_info) const {
    return Walk(_layers, _options, nullptr, &fragment_info).run(packet);
}

Decoded Decoder::defragment(Packet &packet, Time now) {
    _rebuilt.clear();
    _defragmenter.begin_frame(packet.frame.bytes);
    const Walk::Store store{_defragmenter, _rebuilt, now};
    return Walk(_layers, _options, &store).run(packet, &_outers);
}

void Decoder::find_outers(Packet &packet) {
    Walk(_layers, _options, nullptr).run(packet, &_outers);
}

} // namespace weir::packet
