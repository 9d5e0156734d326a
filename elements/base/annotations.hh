#ifndef WEIR_ANNOTATIONS_HH
#define WEIR_ANNOTATIONS_HH
// The packet annotation bytes that Weir uses. docs/architecture.md has the map.
#include <click/packet.hh>
#include <cstdint>
#include <optional>
CLICK_DECLS

namespace weir::anno {

constexpr int link_offset = 32;
constexpr int flags_offset = 36;
constexpr int flow_id_offset = 40;

/// Bits of the byte at `flags_offset`, which a classifier writes on every packet.
enum Flag : uint8_t {
    in_flow = 0x01, ///< the flow ID and the other bits are valid
    from_server = 0x02,
    first = 0x04,   ///< this packet started its flow
    last = 0x08,    ///< this packet closed its connection
    ignored = 0x10, ///< an IgnoreFlow has acted on its flow
};

// A marker in the upper 16 bits, which tells a link type from whatever another element left in
// these bytes.
constexpr uint32_t link_tag = 0x4c6b'0000;

inline void set_link(::Packet &packet, uint16_t link) {
    packet.set_anno_u32(link_offset, link_tag | link);
}

inline std::optional<uint16_t> link(const ::Packet &packet) {
    const uint32_t value = packet.anno_u32(link_offset);
    if ((value & 0xffff'0000) != link_tag)
        return std::nullopt;
    return static_cast<uint16_t>(value);
}

/// Where a packet lies in its block, from a FromCapture with several threads. It overwrites the flags.
inline void set_position(::Packet &packet, uint32_t position) {
    packet.set_anno_u32(flags_offset, position << 8);
}

inline uint32_t position(const ::Packet &packet) {
    return packet.anno_u32(flags_offset) >> 8;
}

} // namespace weir::anno

CLICK_ENDDECLS
#endif
