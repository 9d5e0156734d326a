// Removes the framing from the body of an HTTP/1 message, and adds it anew.
#pragma once

#include "proxy/http/head_reader.hh"

namespace weir::proxy {

/// What tells a body's end.
enum class BodyEnd : uint8_t { absent, length, chunks, close };

class BodyReader {
  public:
    BodyReader() = default;
    explicit BodyReader(BodyEnd end, uint64_t length = 0)
        : _left(end == BodyEnd::length ? length : 0), _end(end) {}

    /// Moves the body's bytes out of the input, and returns whether it has ended. Throws `HttpError`.
    bool read(Slices &input, Slices &body);
    BodyEnd end() const { return _end; }
    /// How many of the next bytes are the body's, and need not be read.
    uint64_t plain_bytes() const {
        return _end == BodyEnd::close ? UINT64_MAX : _end == BodyEnd::length ? _left : 0;
    }
    void skip(uint64_t size) { _left -= _end == BodyEnd::length ? size : 0; }
    /// The lines after the last chunk, with the empty one, once the body has ended.
    Slices trailers;

  private:
    enum class Part : uint8_t {
        first_digit,
        digits,
        blanks,
        extension,
        size_lf,
        data,
        data_lf,
        trailers
    };

    bool read_chunks(Slices &input, Slices &body);
    void read_framing(char byte);

    uint64_t _left = 0;
    /// The bytes of chunk sizes and extensions since the last data.
    uint32_t _line_size = 0;
    HeadScanner _scanner;
    BodyEnd _end = BodyEnd::absent;
    Part _part = Part::first_digit;
};

class BodyWriter {
  public:
    BodyWriter() = default;
    explicit BodyWriter(BodyEnd end, uint64_t length = 0) : _left(length), _end(end) {}

    /// Moves the bytes to the output. Throws `HttpError` if they do not match the length, and then
    /// writes none of them.
    void write(Slices &body, bool last, Slices &output, const Headers *trailers = nullptr);
    BodyEnd end() const { return _end; }
    bool is_plain() const { return _end == BodyEnd::length || _end == BodyEnd::close; }
    void skip(uint64_t size) { _left -= _end == BodyEnd::length ? size : 0; }

  private:
    uint64_t _left = 0;
    BodyEnd _end = BodyEnd::absent;
};

} // namespace weir::proxy
