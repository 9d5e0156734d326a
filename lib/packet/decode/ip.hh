// IPv4 and IPv6 headers. The fixed parts are inline, since nearly every packet has nothing else.
#pragma once

#include <optional>

#include "weir/anomaly.hh"
#include "weir/bytes.hh"

namespace weir::packet {

constexpr uint32_t ipv4_header_size = 20;
constexpr uint32_t ipv6_header_size = 40;
constexpr uint16_t ipv4_fragment_bits = 0x3fff; ///< "more fragments" and the offset
/// The longest offloaded segment or jumbogram. Linux's BIG TCP stops at 512 KiB.
constexpr uint32_t max_datagram_length = 1 << 24;

/// An IP datagram whose headers were all captured.
struct Datagram {
    Bytes bytes;            ///< as captured, without what the link appended
    uint32_t length;        ///< on the wire: what the header states, if the frame had room for it
    uint32_t stated_length; ///< at least `length`
    uint32_t header_size;   ///< with the options and extension headers read so far
    const uint8_t *source;
    const uint8_t *destination;
    uint8_t version;
    uint8_t protocol; ///< of what follows `header_size`

    size_t address_size() const { return version == 4 ? 4 : 16; }
    /// What was captured behind the headers.
    Bytes body() const { return {bytes.data + header_size, bytes.size - header_size}; }
    uint32_t body_length() const { return length - header_size; }

    /// Ends the datagram where its header says, but never beyond the `room` that it had on the wire.
    void set_extent(Bytes captured, uint32_t stated, uint32_t room) {
        stated_length = stated;
        length = std::min(stated, room);
        bytes = captured.first(length);
    }
};

/// What makes a `Datagram` a piece of a larger one. Its body is the piece's data.
struct Fragment {
    uint32_t id;
    uint32_t offset;
    bool more;
    uint32_t repeated_size; ///< of the headers that every piece repeats
    uint32_t protocol_at;   ///< where they name what follows them
};

/// The length that the IP header at the start of `bytes` states, or 0 if there is no such header.
inline uint32_t stated_ip_length(Bytes bytes) {
    if (bytes.size < ipv4_header_size)
        return 0;
    const unsigned version = bytes[0] >> 4;
    return version == 4 ? bytes.be16(2) : version == 6 ? ipv6_header_size + bytes.be16(4) : 0;
}

/// Reads the header without looking into options. `room` is the length of `bytes` on the wire.
inline Anomaly read_ipv4_header(Bytes bytes, uint32_t room, Datagram &datagram) {
    if (bytes.size < ipv4_header_size)
        return Anomaly::truncated_header;
    const uint32_t header_size = (bytes[0] & 0x0f) * 4;
    uint32_t stated = bytes.be16(2);
    if (__builtin_expect(stated == 0, false)) // segmentation offload leaves it to the card
        stated = std::min(room, max_datagram_length);
    if (bytes[0] >> 4 != 4 || header_size < ipv4_header_size || stated < header_size)
        return Anomaly::bad_ip_header;
    if (bytes.size < header_size)
        return Anomaly::truncated_header;

    datagram.set_extent(bytes, stated, room);
    datagram.header_size = header_size;
    datagram.source = bytes.data + 12;
    datagram.destination = bytes.data + 16;
    datagram.version = 4;
    datagram.protocol = bytes[9];
    return Anomaly::none;
}

/// Reads the header without the extension headers behind it.
inline Anomaly read_ipv6_header(Bytes bytes, uint32_t room, Datagram &datagram) {
    constexpr uint8_t no_next_header = 59;
    if (bytes.size < ipv6_header_size)
        return Anomaly::truncated_header;
    if (bytes[0] >> 4 != 6)
        return Anomaly::bad_ip_header;
    uint32_t stated = ipv6_header_size + bytes.be16(4);
    if (__builtin_expect(stated == ipv6_header_size, false) && bytes[6] != no_next_header)
        stated = std::min(room, max_datagram_length); // offloaded, or a jumbogram

    datagram.set_extent(bytes, stated, room);
    datagram.header_size = ipv6_header_size;
    datagram.source = bytes.data + 8;
    datagram.destination = bytes.data + 24;
    datagram.version = 6;
    datagram.protocol = bytes[6];
    return Anomaly::none;
}

/// Reads every header up to the transport's or, if it sets `fragment`, up to the piece's data.
/// The addresses are those that the transport sees: a source route's end, a mobile node's home.
Anomaly read_ip(uint8_t version, Bytes bytes, uint32_t room, Datagram &datagram,
                std::optional<Fragment> &fragment);

} // namespace weir::packet
