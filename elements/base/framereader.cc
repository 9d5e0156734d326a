#include <click/config.h>
#include "framereader.hh"
#include <click/handlercall.hh>
#include <map>
#include "packet/decode/checksum.hh"
#include "packet/decode/ip.hh"
#include "packet/decode/layer.hh"
#include "support.hh"
#include "topology.hh"
CLICK_DECLS

namespace weir::host {
namespace {

/// The link type of a FromDump's file. Its `encap` handler gives a name, or `#` and a number.
uint16_t link_of_dump(Element &dump) {
    static const std::map<std::string, uint16_t> links = {{"NULL", link_type::null},
                                                          {"ETHER", link_type::ethernet},
                                                          {"PPP", link_type::ppp},
                                                          {"IP", link_type::raw_ip},
                                                          {"SLL", link_type::linux_sll},
                                                          {"FDDI", 10},
                                                          {"PPP_HDLC", 50},
                                                          {"ATM", 100},
                                                          {"HDLC", 104},
                                                          {"802_11", 105},
                                                          {"PRISM", 119},
                                                          {"AIRONET", 120},
                                                          {"SUNATM", 123},
                                                          {"802_11_RADIO", 127}};
    const String encap = HandlerCall::call_read(&dump, "encap");
    if (const auto named = links.find(to_std(encap)); named != links.end())
        return named->second;
    uint16_t number = link_type::ethernet;
    IntArg().parse(encap.substring(1), number);
    return number;
}

bool is_stock_source(Element &element) {
    return element.ninputs() == 0 && element.noutputs() != 0 && !element.cast("SourceElement") &&
           !element.cast("FromSnort") && !element.cast("EventElement") && !element.cast("Idle");
}

/// A source whose packets have their time even if it is 0, as in a capture that starts in 1970.
bool reads_times(Element &source) {
    const std::string name = source.class_name();
    return name == "FromTcpdump" ||
           (name.rfind("From", 0) == 0 && name.find("Dump") != std::string::npos);
}

/// DPDK's sources leave in the annotations what an earlier packet had there.
bool leaves_stale_times(Element &source) {
    if (!source.cast("FromDPDKDevice") && !source.cast("FromDPDKRing"))
        return false;
    const std::vector<Element *> later = downstream_of(source);
    return std::none_of(later.begin(), later.end(),
                        [](Element *element) { return element->cast("SetTimestamp"); });
}

bool has_ip_version(Bytes bytes) {
    return !bytes.empty() && (bytes[0] >> 4 == 4 || bytes[0] >> 4 == 6);
}

/// Whether the frame is one IP datagram, by its stated length or else by its checksum.
bool starts_with_ip(const Frame &frame) {
    constexpr uint32_t max_padding = 30;
    const uint32_t length = stated_ip_length(frame.bytes);
    if (length >= ipv4_header_size && frame.wire_length - length <= max_padding)
        return true;
    return frame.bytes.size >= ipv4_header_size && frame.bytes[0] >> 4 == 4 &&
           internet_checksum(frame.bytes.first(std::max(frame.bytes[0] & 0x0f, 5) * 4)) == 0;
}

/// Whether the bytes in the place of an EtherType name IP, ARP, a VLAN tag, MPLS or PPPoE.
bool has_ether_type(Bytes bytes) {
    constexpr uint16_t arp = 0x0806, mpls_multicast = 0x8848;
    if (bytes.size < 14)
        return false;
    const uint16_t type = bytes.be16(12);
    return type == ether_type::ipv4 || type == ether_type::ipv6 || type == arp ||
           ether_type::is_vlan_tag(type) || type == ether_type::mpls || type == mpls_multicast ||
           type == ether_type::pppoe;
}

bool is_ip_over_ethernet(Frame frame) {
    uint32_t header_size = 14;
    while (header_size + 4 < frame.bytes.size &&
           ether_type::is_vlan_tag(frame.bytes.be16(header_size - 2)))
        header_size += 4;
    if (!has_ether_type(frame.bytes))
        return false;
    frame.bytes = frame.bytes.after(header_size);
    frame.wire_length -= header_size;
    return starts_with_ip(frame);
}

} // namespace

void FrameReader::survey(const Element &reader) {
    _has_own_source = !elements_of<Element>(reader, "SourceElement").empty();
    // Packets also come from elements such as FromSnort, so look at every source of the graph.
    std::vector<Element *> stock_sources;
    for (Element *element : all_elements(reader))
        if (is_stock_source(*element))
            stock_sources.push_back(element);
    _must_infer = _fixed_link || !stock_sources.empty() || has_header_elements(reader);
    for (Element *source : stock_sources)
        if (source->cast("FromDump") && _assumed_link == link_type::ethernet)
            _assumed_link = link_of_dump(*source);

    if (_clock != Clock::automatic)
        return;
    const std::vector<Element *> sources = sources_of(reader);
    const auto any_source = [&](auto test) {
        return std::any_of(sources.begin(), sources.end(), test);
    };
    if (any_source([](Element *source) { return leaves_stale_times(*source); }))
        _clock = Clock::wall;
    else if (!any_source([](Element *one) { return is_stock_source(*one) && !reads_times(*one); }))
        _clock = Clock::packet;
}

// A sender chooses a frame's bytes but not its annotations. So the bytes never overrule the mark of
// an Ethernet header, or a forged MAC address could hide a packet from inspection.
uint16_t FrameReader::infer_link(const ::Packet &packet, const Frame &frame) const {
    if (_fixed_link)
        return *_fixed_link;
    const bool starts_at_mac = packet.has_mac_header() && packet.mac_header() == packet.data();
    // Some sources leave the marks of an earlier packet, so one of two that disagree may be stale.
    if (packet.has_network_header() && packet.network_header() == packet.data() &&
        has_ip_version(frame.bytes) && !(starts_at_mac && is_ip_over_ethernet(frame)))
        return link_type::raw_ip;

    if (const uint16_t link = link_at_source(packet); link != link_type::ethernet) {
        // FromDump marks a MAC header whatever the link, and so does EtherEncap.
        if (starts_at_mac && is_ip_over_ethernet(frame))
            return link_type::ethernet;
        return starts_with_ip(frame) ? link_type::raw_ip : link;
    }
    if (starts_at_mac || (!packet.has_mac_header() && has_ether_type(frame.bytes)))
        return link_type::ethernet;
    return starts_with_ip(frame) ? link_type::raw_ip : link_type::ethernet;
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirFrameReader)
