#include "proto/http/decompressor.hh"

#include <algorithm>
#include <cstdlib>

#include <brotli/decode.h>
#include <malloc.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

namespace weir::proto {
namespace {

constexpr size_t kibibyte = 1024;

class Zlib final : public Decompressor {
  public:
    Zlib(Format format, bool verifies_checksum)
        : _is_gzip(format == Format::gzip),
          _verifies(verifies_checksum && format != Format::raw_deflate),
          _checksum(_is_gzip ? 0 : 1) {
        constexpr int gzip_header = 16;
        const int window_bits = format == Format::raw_deflate ? -MAX_WBITS
                                : _is_gzip                    ? MAX_WBITS + gzip_header
                                                              : MAX_WBITS;
        _ready = inflateInit2(&_stream, window_bits) == Z_OK;
        // zlib must not fail on a checksum: the receiver already has the bytes by the time that
        // their checksum arrives.
        inflateValidate(&_stream, 0);
    }
    ~Zlib() override { inflateEnd(&_stream); }

    Result run(std::string_view &input, uint8_t *output, size_t capacity) override {
        if (!_ready)
            return {0, Status::too_large};
        _stream.next_out = output;
        _stream.avail_out = capacity;
        int code = Z_OK;
        // zlib refuses a gzip header with a reserved flag, but other decoders ignore the flag.
        while (_is_gzip && _stream.total_in <= flags_offset && !input.empty() && code == Z_OK) {
            const char byte = static_cast<char>(
                _stream.total_in == flags_offset ? input.front() & defined_flags : input.front());
            std::string_view one(&byte, 1);
            code = feed(one);
            input.remove_prefix(1);
        }
        if (code == Z_OK)
            code = feed(input);
        const size_t size = capacity - _stream.avail_out;
        if (_verifies)
            _checksum = (_is_gzip ? crc32_z : adler32_z)(_checksum, output, size);
        return {size, status_of(code)};
    }
    /// gzip ends with its CRC-32 and its length, in little-endian order. zlib ends with its
    /// Adler-32, in big-endian order.
    bool has_wrong_checksum() const override {
        if (!_is_gzip)
            return _verifies && static_cast<uint32_t>(_last_bytes) != _checksum;
        return _verifies &&
               __builtin_bswap64(_last_bytes) != (uint64_t{_stream.total_out} << 32 | _checksum);
    }
    size_t footprint() const override { return 40 * kibibyte; }

  private:
    static constexpr unsigned flags_offset = 3;
    static constexpr char defined_flags = 0x1F;

    int feed(std::string_view &input) {
        _stream.next_in = reinterpret_cast<Bytef *>(const_cast<char *>(input.data()));
        _stream.avail_in = input.size();
        const int code = inflate(&_stream, Z_NO_FLUSH);
        const size_t used = input.size() - _stream.avail_in;
        for (size_t at = used - std::min(used, sizeof _last_bytes); _verifies && at < used; ++at)
            _last_bytes = _last_bytes << 8 | static_cast<uint8_t>(input[at]);
        input.remove_prefix(used);
        return code;
    }
    static Status status_of(int code) {
        if (code == Z_OK || code == Z_BUF_ERROR)
            return Status::running;
        if (code == Z_STREAM_END)
            return Status::finished;
        return code == Z_MEM_ERROR ? Status::too_large : Status::corrupt;
    }

    z_stream _stream{};
    bool _is_gzip;
    bool _verifies;
    bool _ready;
    uLong _checksum;
    uint64_t _last_bytes = 0; ///< of the input, with the latest in the low end
};

class Brotli final : public Decompressor {
  public:
    Brotli() : _state(BrotliDecoderCreateInstance(allocate, release, this)) {}
    ~Brotli() override { BrotliDecoderDestroyInstance(_state); }

    Result run(std::string_view &input, uint8_t *output, size_t capacity) override {
        if (!_state)
            return {0, Status::too_large};
        const auto *next = reinterpret_cast<const uint8_t *>(input.data());
        size_t left = input.size();
        size_t room = capacity;
        const BrotliDecoderResult code =
            BrotliDecoderDecompressStream(_state, &left, &next, &room, &output, nullptr);
        input.remove_prefix(input.size() - std::min(left, input.size()));
        if (code == BROTLI_DECODER_RESULT_ERROR)
            return {capacity - room, _out_of_memory ? Status::too_large : Status::corrupt};
        return {capacity - room,
                code == BROTLI_DECODER_RESULT_SUCCESS ? Status::finished : Status::running};
    }
    size_t footprint() const override { return _allocated; }

  private:
    // The library cannot say how much memory it has, so its allocations are counted.
    static void *allocate(void *self, size_t size) {
        void *block = std::malloc(size);
        static_cast<Brotli *>(self)->_allocated += malloc_usable_size(block);
        static_cast<Brotli *>(self)->_out_of_memory |= block == nullptr;
        return block;
    }
    static void release(void *self, void *block) {
        static_cast<Brotli *>(self)->_allocated -= malloc_usable_size(block);
        std::free(block);
    }

    size_t _allocated = 0;
    bool _out_of_memory = false;
    BrotliDecoderState *_state;
};

/// It takes windows of up to 128 MB, which is the library's default and so also curl's.
class Zstd final : public Decompressor {
  public:
    ~Zstd() override { ZSTD_freeDCtx(_context); }

    Result run(std::string_view &input, uint8_t *output, size_t capacity) override {
        if (!_context)
            return {0, Status::too_large};
        ZSTD_inBuffer in{input.data(), input.size(), 0};
        ZSTD_outBuffer out{output, capacity, 0};
        const size_t code = ZSTD_decompressStream(_context, &out, &in);
        input.remove_prefix(in.pos);
        _written += in.pos + out.pos;
        if (ZSTD_isError(code) == 0)
            return {out.pos, code == 0 ? Status::finished : Status::running};
        const ZSTD_ErrorCode error = ZSTD_getErrorCode(code);
        const bool too_large = error == ZSTD_error_frameParameter_windowTooLarge ||
                               error == ZSTD_error_memory_allocation;
        return {out.pos, too_large ? Status::too_large : Status::corrupt};
    }
    /// The library allocates the whole window at once, but only the pages that it has written
    /// take up memory.
    size_t footprint() const override {
        constexpr size_t tables = 96 * kibibyte;
        return std::min<uint64_t>(ZSTD_sizeof_DCtx(_context), tables + _written);
    }

  private:
    ZSTD_DCtx *_context = ZSTD_createDCtx();
    uint64_t _written = 0;
};

} // namespace

std::unique_ptr<Decompressor> Decompressor::make(Format format, bool verifies_checksum) {
    if (format == Format::brotli)
        return std::make_unique<Brotli>();
    if (format == Format::zstd)
        return std::make_unique<Zstd>();
    return std::make_unique<Zlib>(format, verifies_checksum);
}

} // namespace weir::proto
