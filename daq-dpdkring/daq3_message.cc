#include "daq3_message.hh"

#include <net/ethernet.h>

namespace weir::io::snort {
namespace {

/// DAQ 3 wants IPv4 as ::ffff:a.b.c.d.
void write_address(const Address &address, uint8_t version, uint8_t *out) {
    if (version == 6) {
        std::copy(address.begin(), address.end(), out);
    } else {
        out[10] = out[11] = 0xff;
        std::copy_n(address.begin(), 4, out + 12);
    }
}

} // namespace

void Daq3Message::describe() {
    message.meta[DAQ_PKT_META_DECODE_DATA] = nullptr;
    if (delivery.is_note())
        describe_flow();
    else
        describe_packet();
}

void Daq3Message::describe_packet() {
    _header = {};
    _header.ts = delivery.time();
    _header.pktlen = delivery.descriptor.wire_length;
    _header.ingress_index = delivery.ingress();
    _header.egress_index = 1 - delivery.ingress();
    _header.ingress_group = _header.egress_group = DAQ_PKTHDR_UNKNOWN;
    _header.flow_id = delivery.descriptor.flow;
    // At NEW_FLOW, Snort frees all that it has under the packet's key, such as earlier fragments.
    _header.flags = (_header.flow_id != 0 ? DAQ_PKT_FLAG_FLOWID_IS_VALID : 0) |
                    (delivery.has(flag::opens) ? DAQ_PKT_FLAG_NEW_FLOW : 0) |
                    (delivery.has(flag::from_server) ? DAQ_PKT_FLAG_REV_FLOW : 0);

    message.type = DAQ_MSG_TYPE_PACKET;
    message.hdr = &_header;
    message.hdr_len = sizeof _header;
    message.data = delivery.bytes;
    message.data_len = delivery.descriptor.length;
    if (delivery.has(flag::checked))
        describe_headers();
}

/// A checked packet is Ethernet, any VLAN tags, IPv4 without options, and TCP or UDP.
void Daq3Message::describe_headers() {
    const Bytes frame{delivery.bytes, delivery.descriptor.length};
    uint16_t ip = ETHER_HDR_LEN;
    while (frame.be16(ip - 2) != ETHERTYPE_IP)
        ip += 4;
    const uint16_t transport = ip + 20;
    const bool is_tcp = frame[ip + 9] == protocol::tcp;

    _decoded = {};
    _decoded.l3_offset = ip;
    _decoded.l4_offset = transport;
    _decoded.payload_offset = transport + (is_tcp ? (frame[transport + 12] >> 4) * 4 : 8);
    _decoded.checksum_offset = _decoded.payload_offset;
    auto &bits = _decoded.flags.bits;
    bits.l2 = bits.ethernet = bits.l3 = bits.ipv4 = bits.l3_checksum = 1;
    bits.l4 = bits.l4_checksum = 1;
    bits.vlan = ip > ETHER_HDR_LEN;
    bits.vlan_qinq = ip > ETHER_HDR_LEN + 4;
    bits.tcp = is_tcp;
    bits.udp = !is_tcp;
    message.meta[DAQ_PKT_META_DECODE_DATA] = &_decoded;
}

void Daq3Message::describe_flow() {
    const auto note = Bytes{delivery.bytes, sizeof(FlowNote)}.load<FlowNote>(0);
    _flow = {};
    _flow.ingress_group = _flow.egress_group = DAQ_PKTHDR_UNKNOWN;
    _flow.egress_intf = 1;
    write_address(note.address[0], note.ip_version, _flow.initiator_ip);
    write_address(note.address[1], note.ip_version, _flow.responder_ip);
    _flow.initiator_port = htons(note.port[0]);
    _flow.responder_port = htons(note.port[1]);
    _flow.vlan_tag = note.vlan;
    _flow.protocol = note.protocol;
    _flow.sof_timestamp = Delivery::to_timeval(note.first_time);
    if (delivery.has(flag::flow_end)) {
        _flow.initiator_pkts = note.packets[0];
        _flow.responder_pkts = note.packets[1];
        _flow.initiator_bytes = note.bytes[0];
        _flow.responder_bytes = note.bytes[1];
        _flow.eof_timestamp = Delivery::to_timeval(note.last_time);
    }

    message.type = delivery.has(flag::flow_end) ? DAQ_MSG_TYPE_EOF : DAQ_MSG_TYPE_SOF;
    message.hdr = &_flow;
    message.hdr_len = sizeof _flow;
    message.data = nullptr;
    message.data_len = 0;
}

} // namespace weir::io::snort
