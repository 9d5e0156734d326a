#include "proxy/compress/gzip_stream.hh"

#include <zlib.h>

#include <array>
#include <new>

#include "base/ascii.hh"

namespace weir::proxy {
namespace {

using namespace std::string_view_literals;

/// RFC 1952: deflate, no name, no time, and made on Unix.
constexpr std::string_view gzip_header = "\x1F\x8B\x08\0\0\0\0\0\0\x03"sv;
constexpr size_t window_size = size_t{1} << MAX_WBITS;
/// Loading a dictionary takes time, so a small piece gets only so many times its own size.
constexpr size_t history_per_byte = 32;

/// Each thread has one, for all of its pieces.
struct Deflater : z_stream {
    Deflater() : z_stream{} {
        constexpr int memory_level = 8;
        if (deflateInit2(this, 1, Z_DEFLATED, -MAX_WBITS, memory_level, Z_DEFAULT_STRATEGY) != Z_OK)
            throw std::bad_alloc();
    }
    Deflater(const Deflater &) = delete;
    Deflater &operator=(const Deflater &) = delete;
    ~Deflater() { deflateEnd(this); }

    void run(std::string_view input, int flush, std::string &output) {
        std::array<char, 16 << 10> buffer;
        next_in = const_cast<Bytef *>(ascii::bytes_of(input).data);
        avail_in = input.size();
        do {
            next_out = reinterpret_cast<Bytef *>(buffer.data());
            avail_out = buffer.size();
            deflate(this, flush);
            output.append(buffer.data(), buffer.size() - avail_out);
        } while (avail_out == 0);
    }
};

void append_little_endian(Slices &output, uint32_t number) {
    output.append(std::string_view(reinterpret_cast<const char *>(&number), sizeof number));
}

void keep_last(Slices &bytes, size_t count) {
    bytes.drop(bytes.size() - std::min(bytes.size(), count));
}

} // namespace

GzipStream::Piece GzipStream::cut(Slices input, bool last) {
    Piece piece{_history, std::move(input), last};
    keep_last(piece.dictionary, piece.input.size() * history_per_byte);
    _history.append(piece.input);
    keep_last(_history, last ? 0 : window_size);
    _history.compact();
    return piece;
}

GzipStream::Compressed GzipStream::Piece::compress(int level) const {
    static thread_local Deflater deflater;
    deflateReset(&deflater);
    deflateParams(&deflater, level, Z_DEFAULT_STRATEGY);
    if (const std::string text = dictionary.text(); !text.empty())
        deflateSetDictionary(&deflater, ascii::bytes_of(text).data, text.size());
    Compressed output{{}, input.size(), 0, last};
    for (const Slice &slice : input) {
        deflater.run(slice.text(), Z_NO_FLUSH, output.bytes);
        output.checksum = crc32(output.checksum, ascii::bytes_of(slice.text()).data, slice.size);
    }
    deflater.run({}, last ? Z_FINISH : Z_SYNC_FLUSH, output.bytes);
    return output;
}

Slices GzipStream::join(const Compressed &piece) {
    Slices output(_size == 0 ? gzip_header : "");
    output.append(piece.bytes);
    _size += piece.input_size;
    _checksum = crc32_combine(_checksum, piece.checksum, static_cast<z_off_t>(piece.input_size));
    if (piece.last) {
        append_little_endian(output, _checksum);
        append_little_endian(output, static_cast<uint32_t>(_size));
    }
    return output;
}

} // namespace weir::proxy
