#include "proto/quic/frames.hh"

namespace weir::proto {
namespace {

void skip_quic_numbers(FieldReader &reader, uint64_t count) {
    for (; count != 0 && !reader.overran(); --count)
        read_quic_number(reader);
}

void read_crypto_frame(FieldReader &reader, const CryptoFrameVisitor &visit) {
    const uint64_t offset = read_quic_number(reader);
    const Bytes bytes = reader.bytes(read_quic_number(reader));
    if (!reader.overran())
        visit(offset, bytes);
}

/// Its type is the bits `1fdooo ss`: the end, whether it has a length, and the sizes of the offset
/// and of the stream's ID.
void read_google_stream_frame(uint8_t type, FieldReader &reader, const CryptoFrameVisitor &visit) {
    constexpr uint32_t handshake_stream = 1;
    const uint32_t stream = reader.number((type & 3) + 1);
    const unsigned offset_code = type >> 2 & 7;
    uint64_t offset = 0;
    for (const uint8_t byte : reader.bytes(offset_code == 0 ? 0 : offset_code + 1))
        offset = std::min<uint64_t>(offset << 8 | byte, UINT32_MAX);
    const Bytes bytes = (type & 0x20) != 0 ? reader.counted(2) : reader.bytes(reader.rest().size);
    if (stream == handshake_stream && !reader.overran())
        visit(offset, bytes);
}

/// Its type is the bits `01nullmm`: whether it has more blocks, and the sizes of the largest number
/// and of a block's length.
void skip_google_ack(uint8_t type, FieldReader &reader) {
    constexpr size_t delay_size = 2;
    const size_t block_size = google_number_size(type);
    reader.bytes(google_number_size(type >> 2) + delay_size);
    const size_t more_blocks = (type & 0x20) != 0 ? reader.number(1) : 0;
    reader.bytes(block_size + more_blocks * (1 + block_size));
    if (const size_t timestamps = reader.number(1); timestamps != 0)
        reader.bytes(2 + 3 * timestamps);
}

} // namespace

bool read_initial_frames(Bytes frames, const CryptoFrameVisitor &visit) {
    enum : uint8_t { padding, ping, ack, ack_with_ecn, crypto = 6, close = 0x1C };
    FieldReader reader(frames);
    while (!reader.done()) {
        const Bytes rest = reader.rest();
        reader.bytes(std::min(rest.text().find_first_not_of(char{padding}), rest.size));
        const uint64_t type = reader.done() ? uint64_t{padding} : read_quic_number(reader);
        if (type == ack || type == ack_with_ecn) {
            skip_quic_numbers(reader, 2);
            const uint64_t ranges = read_quic_number(reader);
            skip_quic_numbers(reader, 1 + 2 * ranges + (type == ack_with_ecn ? 3 : 0));
        } else if (type == crypto) {
            read_crypto_frame(reader, visit);
        } else if (type == close) {
            skip_quic_numbers(reader, 2);
            reader.bytes(read_quic_number(reader));
        } else if (type != padding && type != ping) {
            return false;
        }
    }
    return !reader.overran();
}

void read_google_frames(Bytes frames, size_t number_size, const CryptoFrameVisitor &visit) {
    enum : uint8_t { padding, stop_waiting = 6, ping, crypto, ack = 0x40, stream = 0x80 };
    for (FieldReader reader(frames); !reader.done();) {
        const uint8_t type = reader.number(1);
        if (type >= stream)
            read_google_stream_frame(type, reader, visit);
        else if (type >= ack)
            skip_google_ack(type, reader);
        else if (type == crypto)
            read_crypto_frame(reader, visit);
        else if (type == stop_waiting)
            reader.bytes(number_size);
        else if (type != padding && type != ping)
            return;
    }
}

} // namespace weir::proto
