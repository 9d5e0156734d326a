#include "proxy/http/body_codec.hh"

#include <fmt/format.h>

#include "proxy/http/syntax.hh"

namespace weir::proxy {
namespace {

constexpr uint32_t max_chunk_line = 4096;
constexpr size_t max_trailers_size = 64 << 10;
/// A smaller chunk is copied, so that a body of tiny chunks does not become as many slices.
constexpr uint64_t min_shared_chunk = 256;

} // namespace

bool BodyReader::read(Slices &input, Slices &body) {
    if (_end == BodyEnd::chunks)
        return read_chunks(input, body);
    const uint64_t size = std::min<uint64_t>(plain_bytes(), input.size());
    body.take_from(input, size);
    skip(size);
    return plain_bytes() == 0;
}

bool BodyReader::read_chunks(Slices &input, Slices &body) {
    while (!input.empty() && _part != Part::trailers) {
        if (_part == Part::data && _left != 0) {
            const std::string_view data = input.front().substr(0, _left);
            _left -= data.size();
            if (data.size() >= min_shared_chunk) {
                body.take_from(input, data.size());
                continue;
            }
            body.append(data);
            input.drop(data.size());
        } else {
            read_framing(input.front().front());
            input.drop(1);
        }
    }
    const size_t size = _part == Part::trailers ? _scanner.scan(input, max_trailers_size) : 0;
    trailers.take_from(input, size);
    return size != 0;
}

void BodyReader::read_framing(char byte) {
    const auto expect = [&](bool is_right, Part next) {
        if (!is_right || ++_line_size > max_chunk_line)
            throw HttpError("a chunk is malformed");
        _part = next;
    };
    const std::optional<unsigned> digit = ascii::hex_value(byte);
    switch (_part) {
    case Part::first_digit:
    case Part::digits:
        if (digit || _part == Part::first_digit) {
            expect(digit && _left >> 59 == 0, Part::digits);
            _left = _left << 4 | digit.value_or(0);
            return;
        }
        [[fallthrough]];
    case Part::blanks:
        if (byte == ' ' || byte == '\t')
            return expect(true, Part::blanks);
        return byte == ';' ? expect(true, Part::extension) : expect(byte == '\r', Part::size_lf);
    case Part::extension:
        return byte == '\r' ? expect(true, Part::size_lf)
                            : expect(is_field_byte(byte), Part::extension);
    case Part::size_lf:
        _line_size = 0;
        return expect(byte == '\n', _left == 0 ? Part::trailers : Part::data);
    case Part::data:
        return expect(byte == '\r', Part::data_lf);
    case Part::data_lf:
        return expect(byte == '\n', Part::first_digit);
    case Part::trailers:
        return;
    }
}

void BodyWriter::write(Slices &body, bool last, Slices &output, const Headers *trailers) {
    if (_end == BodyEnd::absent)
        return body.clear();
    if (_end == BodyEnd::length && (last ? body.size() != _left : body.size() > _left))
        throw HttpError("a body does not have the length that its head gives");
    skip(body.size());
    if (_end != BodyEnd::chunks)
        return output.take_from(body);
    if (!body.empty()) {
        output.append(fmt::format("{:x}\r\n", body.size()));
        output.take_from(body);
        output.append("\r\n");
    }
    if (!last)
        return;
    output.append("0\r\n");
    if (trailers)
        for (const Header &field : *trailers)
            output.append(fmt::format("{}: {}\r\n", field.name, field.value));
    output.append("\r\n");
}

} // namespace weir::proxy
