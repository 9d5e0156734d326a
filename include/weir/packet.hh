// A frame as it enters the engine, and what decoding learns about it.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "weir/anomaly.hh"
#include "weir/bytes.hh"

namespace weir::packet {

/// LINKTYPE_ numbers, as in capture files.
namespace link_type {
constexpr uint16_t null = 0;
constexpr uint16_t ethernet = 1;
constexpr uint16_t ppp = 9;
constexpr uint16_t raw_ip = 101;
constexpr uint16_t loop = 108;
constexpr uint16_t linux_sll = 113;
constexpr uint16_t linux_sll2 = 276;
} // namespace link_type

namespace protocol {
constexpr uint8_t icmp = 1;
constexpr uint8_t tcp = 6;
constexpr uint8_t udp = 17;
constexpr uint8_t icmp6 = 58;
constexpr uint8_t sctp = 132;
} // namespace protocol

struct Frame {
    Bytes bytes;              ///< as captured
    Time time = 0;            ///< from 0 up to, but not including, `never`
    uint32_t wire_length = 0; ///< at least `bytes.size`
    uint16_t link = link_type::ethernet;
    uint16_t subframe = 0; ///< which datagram to decode, if the frame is an 802.11 A-MSDU
};

/// Where an edit's offset counts from.
enum class Anchor : uint8_t { link, ip, transport, payload };

/// An IPv6 address, or an IPv4 address followed by zeros.
using Address = std::array<uint8_t, 16>;

/// What makes packets one flow. The two ends are sorted, so both directions give the same key.
///
/// For ICMP the ports are those of Community ID: a type and its counterpart's type, or a type and
/// its code if the message has no counterpart. Protocols without ports have zeros.
struct FlowKey {
    std::array<Address, 2> address;
    std::array<uint16_t, 2> port;
    uint8_t protocol;
    uint8_t ip_version;
    std::array<uint16_t, 3> vlan; ///< non-zero IDs, outermost first; zeros if not told apart
    uint32_t tunnel; ///< tells apart flows of different virtual networks; zero if there is no need

    bool is_icmp() const {
        return protocol == (ip_version == 4 ? protocol::icmp : protocol::icmp6);
    }
    bool has_ports() const {
        return protocol == protocol::tcp || protocol == protocol::udp || protocol == protocol::sctp;
    }
    bool operator==(const FlowKey &other) const {
        return std::memcmp(this, &other, sizeof(FlowKey)) == 0;
    }
};
static_assert(sizeof(FlowKey) == 48, "keys are hashed and compared as bytes, so have no padding");

/// The innermost IP datagram of a frame. The views point into the frame, or into the
/// defragmenter's copy.
struct Packet {
    FlowKey key;
    Frame frame;
    Bytes ip;                ///< from the IP header on, without link padding
    Bytes transport;         ///< the transport header; for TCP, at least its fixed 20 bytes
    Bytes payload;           ///< what was captured behind the transport header
    uint32_t ip_length;      ///< of the datagram on the wire
    uint32_t payload_length; ///< on the wire; above `payload.size` after a short snap length
    uint32_t frames;         ///< frames that carried the datagram: above 1 if it was fragmented
    uint32_t frame_bytes;    ///< their lengths on the wire, summed
    uint8_t sender;          ///< which end of `key` sent it
    uint8_t tunnels;         ///< how many tunnels were opened to reach it
    Anomaly anomaly;         ///< what was wrong with it, if anything
    bool more_subframes;     ///< whether the frame holds a further datagram
    uint32_t tunnel_id;      ///< the innermost VNI, GRE key, TEID or the like; zero if none
    /// The datagram that carries this one through a tunnel, or null. It lasts as long as the
    /// packet's events.
    const Packet *outer;
};

} // namespace weir::packet
