#include "proto/mime/transfer_decoder.hh"

#include "base/ascii.hh"

namespace weir::proto {

// Mail readers pass over quotes and comments around the name.
TransferDecoder::Coding TransferDecoder::coding_of(std::string_view value) {
    const size_t base64 = ascii::find(value, "base64");
    const size_t quoted = ascii::find(value, "quoted-printable");
    if (base64 == quoted)
        return Coding::none;
    return base64 < quoted ? Coding::base64 : Coding::quoted_printable;
}

void TransferDecoder::add(std::string_view input, std::vector<uint8_t> &decoded) {
    if (_coding == Coding::none)
        decoded.insert(decoded.end(), input.begin(), input.end());
    else if (_coding == Coding::base64)
        for (const char byte : input)
            _base64.add(byte, decoded);
    else
        for (const char byte : input)
            unquote(byte, decoded);
}

void TransferDecoder::finish(std::vector<uint8_t> &decoded) {
    if (ascii::trim(_escape) == "=") // the line break belongs to the boundary that follows
        _escape.clear();
    release_escape(decoded);
}

void TransferDecoder::unquote(char byte, std::vector<uint8_t> &decoded) {
    if (!_escape.empty()) {
        const std::optional<unsigned> high = ascii::hex_value(_escape.back());
        const std::optional<unsigned> low = ascii::hex_value(byte);
        if (high && low) {
            decoded.push_back(*high << 4 | *low);
            return _escape.clear();
        }
        if (!high && byte == '\n') // an `=` at the end of a line only joins two lines
            return _escape.clear();
        const bool is_padding = !high && ascii::is_space(byte) && _escape.size() < longest_escape;
        if (is_padding || (low && _escape.size() == 1)) {
            _escape += byte;
            return;
        }
        release_escape(decoded);
    }
    if (byte == '=')
        _escape = byte;
    else
        decoded.push_back(byte);
}

void TransferDecoder::release_escape(std::vector<uint8_t> &decoded) {
    decoded.insert(decoded.end(), _escape.begin(), _escape.end());
    _escape.clear();
}

} // namespace weir::proto
