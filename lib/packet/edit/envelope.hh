// Builds TCP segments that look as if one of a flow's ends had sent them.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "weir/packet.hh"
#include "weir/tcp_header.hh"

namespace weir::packet {

/// Appends an IP header without options. The size of the addresses decides the IP version.
void append_ip_header(std::vector<uint8_t> &frame, Bytes source, Bytes destination,
                      uint8_t protocol, size_t body_size);

/// What a TCP segment says, beyond its ends and its window.
struct SegmentContent {
    Seq seq;
    Seq ack; ///< sent only if `flags` has ACK
    uint8_t flags;
    Bytes payload;
};

/// The RST that answers a segment for which there is no connection (RFC 9293, section 3.10.7.1).
/// Its `ack` is right even where its flags lack ACK.
SegmentContent reset_for(const Packet &cause);

struct SegmentEnd {
    Bytes address;
    uint16_t port;
};
/// Appends the IP header, the TCP header and the payload. A RST has no window.
void append_tcp_datagram(std::vector<uint8_t> &frame, const SegmentEnd &from, const SegmentEnd &to,
                         const SegmentContent &segment, uint16_t window);
/// The same, from the end `sender` of a key to its other end.
void append_tcp_datagram(std::vector<uint8_t> &frame, const FlowKey &key, unsigned sender,
                         const SegmentContent &segment, uint16_t window);

/// What one end's packets look like, beyond the flow's key.
class Envelope {
  public:
    /// Empty for a tunnel, or a link header with lengths or state of its own, such as PPPoE's.
    static std::optional<Envelope> of(const Packet &packet);
    /// A guess at the other end's envelope, for use until that end has sent a packet.
    Envelope reversed() const;

    uint16_t link() const { return _link; }

    static constexpr size_t max_payload = 65535 - 40;
    /// `sender` says which end of `key` sends the segment.
    void build(const FlowKey &key, unsigned sender, const SegmentContent &segment,
               std::vector<uint8_t> &frame) const;

  private:
    std::array<uint8_t, 30> _header; ///< Ethernet with four tags
    uint8_t _header_size;
    uint16_t _link;
    uint16_t _window;
};

} // namespace weir::packet
