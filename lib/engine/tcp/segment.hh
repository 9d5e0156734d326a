// The fields of a TCP segment that tracking needs, read once.
#pragma once

#include "weir/packet.hh"
#include "weir/tcp.hh"

namespace weir::engine {

/// How far from the known numbers a segment may lie, and still be taken for a neighbour.
constexpr int64_t slack = 1 << 20;

struct Segment {
    Seq first; ///< of the first payload byte, which follows a SYN
    Seq ack;
    uint32_t length; ///< on the wire; 0 for a RST, whose payload is a remark and not stream data
    uint8_t flags;
    Bytes payload;

    Segment() = default;
    explicit Segment(const Packet &packet) {
        const TcpHeader header{packet.transport};
        flags = header.flags();
        first = header.seq() + has(tcp_flag::syn);
        ack = header.ack();
        length = has(tcp_flag::rst) ? 0 : packet.payload_length;
        payload = packet.payload.first(length);
    }

    bool has(uint8_t any_of) const { return (flags & any_of) != 0; }
    Seq end() const { return first + length; }
};

/// The sequence number of offset 0, as long as the stream has not wrapped.
inline Seq start_of(const TcpEnd &end) {
    return end.next - end.offset;
}

/// Whether the stream has neither delivered bytes nor waiting ones.
inline bool has_no_bytes(const TcpEnd &end) {
    return end.offset == 0 && end.held == 0;
}

/// Whether the stream has neither bytes nor a FIN.
inline bool is_empty(const TcpEnd &end) {
    return has_no_bytes(end) && !end.fin_seen;
}

/// A keep-alive repeats the last number that was sent, with a byte that means nothing.
inline bool looks_like_keep_alive(const Segment &segment, const TcpEnd &end) {
    return segment.length == 1 && !segment.has(tcp_flag::fin) &&
           segment.end() == end.highest + end.fin_seen;
}

/// A segment that looks like a keep-alive is certainly one if its byte was already acknowledged.
inline bool is_keep_alive(const Segment &segment, const TcpEnd &end) {
    return looks_like_keep_alive(segment, end) && end.ack_seen && end.acked == segment.end();
}

/// The stream offset of a sequence number; negative before the stream's start.
inline int64_t offset_of(Seq seq, const TcpEnd &end) {
    return static_cast<int64_t>(end.offset) + (seq - end.next);
}

} // namespace weir::engine
