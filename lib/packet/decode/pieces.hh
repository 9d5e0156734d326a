// The fragments of one datagram, and the datagram that they make.
#pragma once

#include <queue>
#include <vector>

#include "packet/decode/ip.hh"

namespace weir::packet {

/// How a datagram got here.
struct FrameTally {
    uint32_t frames = 0;
    uint32_t frame_bytes = 0;
    bool conflict = false;     ///< fragments disagreed
    bool bad_checksum = false; ///< in the header of a fragment
};

/// A stored fragment.
struct Piece {
    Piece(const Datagram &datagram, const Fragment &fragment, const FrameTally &tally);

    Bytes headers() const { return {bytes.data(), header_size}; }
    Bytes data() const { return Bytes{bytes.data(), bytes.size()}.after(header_size); }

    std::vector<uint8_t> bytes; ///< the headers for the whole datagram if `offset` is 0, then data
    uint32_t header_size = 0;
    uint32_t offset;
    uint32_t end; ///< on the wire; beyond the data after a short snap length
    bool more;
    FrameTally tally;
    uint64_t digest = 0; ///< for the defragmenter, which recognises repeats by it
};

/// How far ranges, given in any order, cover the numbers from 0 without a hole.
class Reach {
  public:
    void add(uint32_t begin, uint32_t end);
    uint32_t value() const { return _reach; }

  private:
    using Range = std::pair<uint32_t, uint32_t>;

    std::priority_queue<Range, std::vector<Range>, std::greater<>> _beyond;
    uint32_t _reach = 0;
};

/// Tells when pieces make a whole. The first piece that claims to be the last sets the length.
class Progress {
  public:
    void add(const Piece &piece);
    bool whole() const { return _length && _reach.value() >= *_length; }
    /// Of the data of a datagram that is whole.
    uint32_t length() const { return _length.value_or(0); }
    /// Whether the piece gives the datagram another end, or other IPv6 headers. A receiver that
    /// believes this piece could finish sooner, or read the same bytes as another protocol.
    bool is_contradicted_by(const Piece &piece) const;

  private:
    Reach _reach;
    std::optional<uint32_t> _length;
    std::optional<uint64_t> _headers; ///< a digest of the first piece's
};

struct Rebuilt {
    std::vector<uint8_t> bytes; ///< up to the first byte that was not captured
    uint32_t length;            ///< on the wire
    FrameTally tally;

    Bytes view() const { return {bytes.data(), bytes.size()}; }
};

/// Whether IP's length field can describe a datagram of this many bytes.
bool fits_length_field(uint8_t version, uint32_t length);

/// A datagram that holds only what its first piece has.
std::vector<uint8_t> rebuild_start(const Piece &first);

/// Joins pieces that make a whole, given in order of arrival. The first to bring a byte wins.
/// Nothing, if the result would be too long.
std::optional<Rebuilt> rebuild(const std::vector<Piece> &pieces);

} // namespace weir::packet
