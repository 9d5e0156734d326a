#include "packet/decode/pieces.hh"

#include <xxhash.h>

#include "packet/decode/checksum.hh"

namespace weir::packet {
namespace {

void store_be16(uint8_t *to, uint32_t value) {
    to[0] = value >> 8;
    to[1] = value;
}

/// Makes the first piece's headers describe the whole datagram.
void finish_headers(uint8_t *headers, uint32_t header_size, uint32_t length) {
    if (headers[0] >> 4 == 6) {
        store_be16(headers + 4, length - ipv6_header_size);
        return;
    }
    const Bytes header{headers, header_size};
    store_be16(headers + 2, length);
    store_be16(headers + 6, header.be16(6) & ~ipv4_fragment_bits);
    store_be16(headers + 10, 0);
    store_be16(headers + 10, internet_checksum(header));
}

/// The data up to the first byte that no piece has.
uint32_t captured_size(const std::vector<Piece> &pieces) {
    Reach captured;
    for (const Piece &piece : pieces)
        captured.add(piece.offset, piece.offset + piece.data().size);
    return captured.value();
}

bool disagrees(const Piece &piece, Bytes data, uint32_t length) {
    if (piece.more ? piece.end > length : piece.end != length)
        return true;
    const Bytes kept = data.after(piece.offset).first(piece.data().size);
    return !std::equal(kept.begin(), kept.end(), piece.data().begin());
}

/// A digest of the headers that say how an IPv6 datagram's data is to be read. It is 0 for IPv4,
/// whose protocol is already part of the datagram's key.
uint64_t digest_of_headers(const Piece &first) {
    constexpr size_t next_header_at = 6;
    const Bytes headers = first.headers();
    if (headers[0] >> 4 != 6)
        return 0;
    const Bytes extensions = headers.after(ipv6_header_size);
    return XXH3_64bits_withSeed(extensions.data, extensions.size, headers[next_header_at]);
}

} // namespace

Piece::Piece(const Datagram &datagram, const Fragment &fragment, const FrameTally &tally)
    : offset(fragment.offset), end(offset + datagram.body_length()), more(fragment.more),
      tally(tally) {
    const Bytes data = datagram.body();
    if (offset == 0)
        header_size = fragment.repeated_size;
    bytes.reserve(header_size + data.size);
    bytes.assign(datagram.bytes.data, datagram.bytes.data + header_size);
    bytes.insert(bytes.end(), data.begin(), data.end());
    if (offset == 0) // unlinks IPv6's fragment header
        bytes[fragment.protocol_at] = datagram.protocol;
}

void Reach::add(uint32_t begin, uint32_t end) {
    if (begin > _reach) {
        _beyond.emplace(begin, end);
        return;
    }
    _reach = std::max(_reach, end);
    for (; !_beyond.empty() && _beyond.top().first <= _reach; _beyond.pop())
        _reach = std::max(_reach, _beyond.top().second);
}

void Progress::add(const Piece &piece) {
    _reach.add(piece.offset, piece.end);
    if (!piece.more && !_length)
        _length = piece.end;
    if (piece.offset == 0 && !_headers)
        _headers = digest_of_headers(piece);
}

bool Progress::is_contradicted_by(const Piece &piece) const {
    return (!piece.more && _length && piece.end != *_length) ||
           (piece.offset == 0 && _headers && digest_of_headers(piece) != *_headers);
}

bool fits_length_field(uint8_t version, uint32_t length) {
    return length <= 0xffff + (version == 6 ? ipv6_header_size : 0);
}

std::vector<uint8_t> rebuild_start(const Piece &first) {
    std::vector<uint8_t> bytes = first.bytes;
    finish_headers(bytes.data(), first.header_size, bytes.size());
    return bytes;
}

std::optional<Rebuilt> rebuild(const std::vector<Piece> &pieces) {
    const auto is_first = [](const Piece &piece) { return piece.offset == 0; };
    const auto is_last = [](const Piece &piece) { return !piece.more; };
    const Bytes headers = std::find_if(pieces.begin(), pieces.end(), is_first)->headers();
    const uint32_t data_length = std::find_if(pieces.begin(), pieces.end(), is_last)->end;
    const uint32_t length = headers.size + data_length;
    if (!fits_length_field(headers[0] >> 4, length))
        return std::nullopt;

    const uint32_t size = std::min(captured_size(pieces), data_length);
    Rebuilt whole{std::vector<uint8_t>(headers.size + size), length, {}};
    uint8_t *data = std::copy(headers.begin(), headers.end(), whole.bytes.data());
    finish_headers(whole.bytes.data(), headers.size, length);

    // Latest first, so that earlier bytes are written over later ones.
    for (auto piece = pieces.rbegin(); piece != pieces.rend(); ++piece) {
        if (piece->offset < size) {
            const Bytes part = piece->data().first(size - piece->offset);
            std::copy(part.begin(), part.end(), data + piece->offset);
        }
    }
    FrameTally &sum = whole.tally;
    for (const Piece &piece : pieces) {
        sum.frames += piece.tally.frames;
        sum.frame_bytes += piece.tally.frame_bytes;
        sum.conflict |= piece.tally.conflict || disagrees(piece, {data, size}, data_length);
        sum.bad_checksum |= piece.tally.bad_checksum;
    }
    return whole;
}

} // namespace weir::packet
