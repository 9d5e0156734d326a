#include <click/config.h>
#include "headermarker.hh"
#include <click/packet_anno.hh>
#include <algorithm>
#include <cstring>
#include "topology.hh"
CLICK_DECLS

namespace weir::host {
namespace {

DecodeOptions outermost_only() {
    DecodeOptions options;
    options.tunnel_depth = 0;
    return options;
}

bool has_inner_mark(const ::Packet &packet, const uint8_t *outer_body) {
    const uint8_t *marked = packet.has_network_header() ? packet.network_header() : nullptr;
    return marked && marked >= outer_body && marked < packet.end_data() &&
           stated_ip_length({marked, static_cast<size_t>(packet.end_data() - marked)}) != 0;
}

} // namespace

HeaderMarker::HeaderMarker(bool may_be_marked)
    : _decoder(outermost_only()), _may_be_marked(may_be_marked) {}

bool HeaderMarker::follows_ip_element(const Element &element) {
    const std::vector<Element *> earlier = upstream_of(element);
    return std::any_of(earlier.begin(), earlier.end(), [](const Element *one) {
        return std::strstr(one->class_name(), "IP") != nullptr;
    });
}

void HeaderMarker::mark(::Packet &packet, const Frame &frame) const {
    if (frame.link == link_type::ethernet)
        packet.set_mac_header(packet.data());

    weir::Packet decoded{};
    decoded.frame = frame;
    const bool is_piece = _decoder.decode(decoded) == Decoded::fragment;
    FragmentInfo info;
    if (is_piece)
        _decoder.fragment_info(decoded, info);
    const Bytes ip = is_piece ? info.outermost.piece.bytes : decoded.ip;
    if (ip.empty())
        return packet.set_network_header(packet.end_data(), 0);

    const bool is_v4 = ip[0] >> 4 == 4;
    size_t header_size = is_v4 ? (ip[0] & 0x0f) * 4 : ipv6_header_size;
    if (is_piece)
        header_size = info.outermost.piece.header_size;
    else if (!decoded.transport.empty())
        header_size = decoded.transport.data - ip.data;
    if (_may_be_marked && has_inner_mark(packet, ip.data + header_size))
        return;
    // An element that has marked this header may also have chosen a next hop.
    const bool was_marked =
        _may_be_marked && packet.has_network_header() && packet.network_header() == ip.data;
    packet.set_network_header(ip.data, header_size);
    if (is_v4 && (!was_marked || packet.anno_u32(DST_IP_ANNO_OFFSET) == 0))
        packet.set_anno_u32(DST_IP_ANNO_OFFSET, ip.load<uint32_t>(16));
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirHeaderMarker)
