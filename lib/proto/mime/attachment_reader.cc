#include "proto/mime/attachment_reader.hh"

#include <utility>

#include "base/text_file.hh"

namespace weir::proto {
namespace {

constexpr size_t longest_header = 80;

} // namespace

size_t AttachmentReader::read(Bytes bytes, std::vector<uint8_t> &decoded) {
    for (size_t at = 0; at < bytes.size; ++at) {
        const uint8_t c = bytes[at];
        if (!_in_part) {
            if (c == '\n' && end_header_line())
                return at + 1;
            if (c != '\n' && c != '\r' && _line.size() < longest_header)
                _line += static_cast<char>(c);
            continue;
        }
        if (_line.size() < 3)
            _line += static_cast<char>(c);
        if (_line == "--" || _line == ".\r" || _line == ".\n") { // a boundary, or the mail's end
            *this = {};
            _line = "--";
            return at + 1;
        }
        if (_coding == Coding::base64)
            _base64.add(c, decoded);
        else
            unquote(c, decoded);
        if (c == '\n')
            _line.clear();
    }
    return bytes.size;
}

/// Returns whether a part begins.
bool AttachmentReader::end_header_line() {
    const std::string line = lower_case(std::exchange(_line, {}));
    if (std::string_view value = line; skip_prefix(value, "content-transfer-encoding:")) {
        value = trimmed(value);
        _coding = value == "base64"             ? Coding::base64
                  : value == "quoted-printable" ? Coding::quoted_printable
                                                : Coding::none;
    }
    return _in_part = line.empty() && _coding != Coding::none;
}

void AttachmentReader::unquote(uint8_t c, std::vector<uint8_t> &decoded) {
    if (_escape.empty() && c != '=') {
        decoded.push_back(c);
        return;
    }
    _escape += static_cast<char>(c);
    if (c != '\n' && _escape.size() < 3)
        return;
    uint8_t byte = 0;
    const char *end = _escape.data() + _escape.size();
    if (std::from_chars(_escape.data() + 1, end, byte, 16).ptr == end)
        decoded.push_back(byte);
    else if (c != '\n') // `=` at the end of a line only joins two lines
        decoded.insert(decoded.end(), _escape.begin(), _escape.end());
    _escape.clear();
}

} // namespace weir::proto
