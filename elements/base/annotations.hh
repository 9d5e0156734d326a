#ifndef WEIR_ANNOTATIONS_HH
#define WEIR_ANNOTATIONS_HH
// The packet annotation bytes that Weir uses. docs/fastclick.md has the map.
#include <click/element.hh>
#include <click/packet.hh>
#include <cstdint>
#include <optional>
#include "weir/engine.hh"
CLICK_DECLS

namespace weir::anno {

/// Bits of the flags annotation, which a chain writes on every packet.
enum Flag : uint8_t {
    in_flow = 0x01, ///< the flow ID and the other bits are valid
    from_server = 0x02,
    first = 0x04,   ///< this packet started its flow
    last = 0x08,    ///< this packet closed its connection
    ignored = 0x10, ///< an IgnoreFlow has acted on its flow
    checked =
        0x20, ///< from FromChain only: the earlier graph found its headers and checksums right
};

/// The byte that holds the flags in the graph of `any`. It is 36, which is also a part of Click's
/// first timestamp annotation. In a graph that uses that timestamp, it is 18. Ask once, in
/// `initialize`.
int flags_offset(const Element &any);

constexpr int flow_id_offset = 40;

/// The flow that `Engine::find` knows by this ID. Valid if the flags have `in_flow`.
inline FlowId flow(const ::Packet &packet) {
    return FlowId{packet.anno_u64(flow_id_offset)};
}

/// `thread` is `Options::thread` of the flow's engine.
inline void set_flow(::Packet &packet, FlowId flow, uint32_t thread) {
    packet.set_anno_u64(flow_id_offset, static_cast<uint64_t>(flow) | uint64_t{thread} << 56);
}

// Weir's sources write the next two. Click uses their bytes only for an IPv6 destination, and a
// packet that has one also has its network header marked.
constexpr int position_offset = 8;
constexpr int link_offset = 12;

// A marker in the upper 16 bits, which tells a link type from whatever another element left in
// these bytes.
constexpr uint32_t link_tag = 0x4c6b'0000;

inline void set_link(::Packet &packet, uint16_t link) {
    packet.set_anno_u32(link_offset, link_tag | link);
}

/// The LINKTYPE_ number that the packet had when it left its source.
inline std::optional<uint16_t> link(const ::Packet &packet) {
    const uint32_t value = packet.anno_u32(link_offset);
    if ((value & 0xffff'0000) != link_tag)
        return std::nullopt;
    return static_cast<uint16_t>(value);
}

/// Where a packet lies in its block, from a FromCapture with several threads.
inline void set_position(::Packet &packet, uint32_t position) {
    packet.set_anno_u32(position_offset, position);
}

inline uint32_t position(const ::Packet &packet) {
    return packet.anno_u32(position_offset);
}

} // namespace weir::anno

CLICK_ENDDECLS
#endif
