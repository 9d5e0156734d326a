// The fields of a TCP segment that tracking needs, read once.
#pragma once

#include "weir/packet.hh"
#include "weir/tcp.hh"

namespace weir {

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

/// The stream offset of a sequence number; negative before the stream's start.
inline int64_t offset_of(Seq seq, const TcpEnd &end) {
    return static_cast<int64_t>(end.offset) + (seq - end.next);
}

} // namespace weir
