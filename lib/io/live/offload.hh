// Does the work that a kernel leaves to the network card: checksums, and cutting up segments.
#pragma once

#include <vector>

#include "packet/decode/decoder.hh"

namespace weir::io::live {

/// `virtio_net_hdr`, whose own header does not compile as C++.
struct Offload {
    enum Kind : uint8_t { tcp4 = 1, tcp6 = 4, udp = 5, ecn = 0x80 };
    static constexpr uint8_t needs_checksum = 1;

    uint8_t flags;
    uint8_t kind;
    uint16_t header_size;
    uint16_t segment_size;
    uint16_t checksum_start;
    uint16_t checksum_offset; ///< from `checksum_start`

    bool merges_tcp() const { return (kind & ~ecn) == tcp4 || (kind & ~ecn) == tcp6; }
    bool merges_udp() const { return kind == udp; }
};
static_assert(sizeof(Offload) == 10);

/// Completes a checksum that so far covers only the pseudo-header. It writes to the frame's bytes.
void finish_checksum(const Frame &frame, const Offload &offload);

/// Cuts a merged frame into those that the wire has, with their lengths, numbers and checksums.
class Splitter {
  public:
    Splitter();

    /// False if the frame was cut short, or does not hold what `offload` says. Its bytes must last
    /// until `next` fails.
    bool start(const Frame &frame, const Offload &offload);
    /// A segment lasts until the next call.
    bool next(Frame &segment) { return !_rest.empty() && cut(segment); }

  private:
    bool cut(Frame &segment);
    uint8_t *copy_of(Bytes header) {
        return _bytes.data() + (header.data - _outer.frame.bytes.data);
    }
    Bytes rest_from(const uint8_t *start) const {
        return {start, static_cast<size_t>(_bytes.data() + _bytes.size() - start)};
    }
    void repair_ip(const Packet &level);
    void repair_transport(const Packet &level);

    Decoder _outer_decoder;
    Decoder _inner_decoder;
    Packet _outer{};
    Packet _inner{}; ///< equal to `_outer`, unless there is a tunnel
    Bytes _rest;
    uint32_t _segment_size = 0;
    uint32_t _count = 0;
    std::vector<uint8_t> _bytes;
};

} // namespace weir::io::live
