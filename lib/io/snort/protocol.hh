// What the graph and a function behind it say to each other, over the socket and in the rings. The
// function is Snort's DAQ module, a FromChain or the C client. Comments call all of them Snort.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "weir/packet.hh"

namespace weir::io::snort {

constexpr const char *default_socket = "/run/weir-snort.sock";

/// Raise it with any change to this file or to channel.hh.
constexpr uint32_t protocol_version = 3;

/// The most packets that one Snort has at a time. Later ones wait in the graph, where a verdict
/// on their flow can still spare Snort the work.
constexpr uint32_t window = 512;
/// The most descriptors that one ring operation moves.
constexpr uint32_t burst = 64;
/// The longest frame: a full IP datagram, with room for link and tunnel headers.
constexpr uint32_t max_frame = 66 * 1024;
/// Buffers that the graph lends each Snort, which fills them in turn with packets to inject.
constexpr uint32_t lent_buffers = 32;

enum class MessageKind : uint32_t {
    hello = 0x7765'6972, ///< from Snort. Every version starts with this word and its number
    refusal,             ///< from the graph, with one line of text. Every version can read it
    welcome,             ///< from the graph, with the channel's file
    segment,             ///< from the graph, with a file of packet memory
    wake,                ///< either way: look at the rings
};

struct Hello {
    MessageKind kind = MessageKind::hello;
    uint32_t version = protocol_version;
    uint32_t ring_layout = 0; ///< see `Channel::ring_layout`
    uint8_t is_inline = 0;
    uint8_t wants_flow_notes = 0;
    uint8_t wants_labels = 0; ///< a `Label` behind each descriptor, and a note when a flow is over
    uint8_t child = 0;        ///< from 1, if the graph has started this Snort
};

struct Refusal {
    MessageKind kind = MessageKind::refusal;
    std::array<char, 200> reason{};
};

struct Welcome {
    MessageKind kind = MessageKind::welcome;
    uint32_t segments = 0;  ///< how many `Segment` messages follow
    uint64_t span = 0;      ///< all offsets lie below it
    uint64_t replaying = 0; ///< non-zero if the packets come from a file, with its old times
    std::array<uint64_t, lent_buffers> lent{};
};

/// Offsets in descriptors count from the start of an area in which Snort maps every segment.
struct Segment {
    MessageKind kind = MessageKind::segment;
    uint32_t unused = 0;
    uint64_t offset = 0;
    uint64_t size = 0;
    uint64_t file_offset = 0;
};
/// The area's alignment, and so the largest page size.
constexpr uint64_t area_alignment = uint64_t{1} << 30;

namespace flag {
constexpr uint16_t from_server = 0x01;
constexpr uint16_t new_flow = 0x02;
/// Whole, untunnelled IPv4 TCP or UDP with right lengths, options and checksums, for which Snort's
/// decoder would raise no event.
constexpr uint16_t checked = 0x04;
/// The thesis's Snort may look the flow up by its number alone.
constexpr uint16_t keyed = 0x08;
/// With one of these the bytes are a `FlowNote`.
constexpr uint16_t flow_start = 0x10;
constexpr uint16_t flow_end = 0x20;
constexpr uint16_t flow_over = 0x40; ///< for those who want labels; the other two are for Snort 3
constexpr uint16_t note = flow_start | flow_end | flow_over;
/// With `new_flow`: a plain SYN or UDP datagram, so nothing that Snort knows of these addresses and
/// ports can belong to this flow.
constexpr uint16_t opens = 0x80;
constexpr uint16_t closes = 0x100; ///< it closed its connection
} // namespace flag

/// One Ethernet frame for Snort.
struct [[gnu::may_alias]] Descriptor {
    uint64_t offset : 48;
    uint64_t flags : 16;
    Time time;
    uint32_t handle; ///< names the packet in replies
    uint32_t flow;   ///< the same in both directions; 0 for none
    uint32_t length;
    uint32_t wire_length;
};
static_assert(sizeof(Descriptor) == 32);

using ProtocolName = std::array<char, 32>; ///< padded with NULs

inline std::string_view text_of(const ProtocolName &name) {
    return {name.data(), strnlen(name.data(), name.size())};
}

/// What the graph knows of a descriptor's flow. It is all zeros outside any flow, but for the paint.
struct [[gnu::may_alias]] Label {
    uint64_t flow : 56; ///< a `FlowId`
    uint64_t paint : 8;
    uint64_t flow_id; ///< of the graph's records
    ProtocolName application;
    ProtocolName former_application;

    std::string_view app_proto() const { return text_of(application); }
    std::string_view former_app_proto() const { return text_of(former_application); }
};
static_assert(sizeof(Label) == 80);

/// A flow that has started or ended. Arrays have the client first.
struct FlowNote {
    std::array<Address, 2> address;
    std::array<uint64_t, 2> packets;
    std::array<uint64_t, 2> bytes;
    Time first_time;
    Time last_time;
    std::array<uint16_t, 2> port;
    uint16_t vlan;
    uint8_t protocol;
    uint8_t ip_version; ///< 0 if the flow was evicted, and only `reason` is known
    uint8_t reason;     ///< an `EndReason`, with `flow_over`
};

enum class Verdict : uint8_t {
    pass,
    block,
    replace, ///< edited in place, and perhaps shorter
    whitelist,
    blacklist,
    /// These two are not verdicts. The next lent buffer holds a packet to send, in the direction of
    /// the packet that the reply names or in the opposite one.
    inject_forward,
    inject_reverse,
    /// Nor is this one. Snort keeps the packet for a while, and judges later ones first.
    held,
};

constexpr bool blocks(Verdict verdict) {
    return verdict == Verdict::block || verdict == Verdict::blacklist;
}

/// DPDK copies it as one 64-bit word.
struct [[gnu::may_alias, gnu::aligned(8)]] Reply {
    uint32_t handle;
    Verdict verdict : 8;
    uint32_t length : 24; ///< of a replaced or injected frame
};
static_assert(sizeof(Reply) == 8);

} // namespace weir::io::snort
