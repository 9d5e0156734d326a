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
        _decoder.add(bytes.text().substr(at, 1), decoded);
        if (c == '\n')
            _line.clear();
    }
    return bytes.size;
}

/// Returns whether a part begins.
bool AttachmentReader::end_header_line() {
    const std::string line = lower_case(std::exchange(_line, {}));
    if (std::string_view value = line; skip_prefix(value, "content-transfer-encoding:"))
        _decoder = TransferDecoder(TransferDecoder::coding_of(value));
    return _in_part = line.empty() && _decoder.coding() != TransferDecoder::Coding::none;
}

} // namespace weir::proto
