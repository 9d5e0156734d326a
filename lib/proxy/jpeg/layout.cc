#include "proxy/jpeg/layout.hh"

#include "base/ascii.hh"
#include "weir/byte_reader.hh"

namespace weir::proxy::jpeg {
namespace {

/// The second bytes of the markers, from table B.1 of ITU-T T.81.
enum Marker : uint8_t {
    baseline_frame = 0xC0,
    extended_frame = 0xC1,
    progressive_frame = 0xC2,
    huffman_tables = 0xC4,
    first_restart = 0xD0,
    last_restart = 0xD7,
    start_of_scan = 0xDA,
    quantisation_tables = 0xDB,
    restart_interval = 0xDD,
    first_application = 0xE0,
    application_11 = 0xEB,
    last_application = 0xEF,
    comment = 0xFE,
};

uint64_t divide_up(uint64_t number, uint64_t divisor) {
    return (number + divisor - 1) / divisor;
}

/// The number of 8x8 blocks that a frame header declares, or 0 if the frame is refused.
uint64_t count_blocks(std::string_view header) {
    FieldReader fields(ascii::bytes_of(header));
    const unsigned precision = fields.number(1);
    const uint64_t height = fields.number(2);
    const uint64_t width = fields.number(2);
    const unsigned components = fields.number(1);
    if (precision != 8 || width * height > max_pixels ||
        (components != 1 && components != 3 && components != 4))
        return 0;

    unsigned widest = 1;
    unsigned tallest = 1;
    unsigned blocks_per_mcu = 0;
    for (unsigned component = 0; component < components; ++component) {
        const unsigned sampling = fields.number(3) >> 8 & 0xFF;
        widest = std::max(widest, sampling >> 4);
        tallest = std::max(tallest, sampling & 0xF);
        blocks_per_mcu += (sampling >> 4) * (sampling & 0xF);
    }
    if (fields.overran())
        return 0;
    return divide_up(width, 8 * widest) * divide_up(height, 8 * tallest) * blocks_per_mcu;
}

/// The offset of the marker that ends the entropy-coded data at `at`, or else of the file's end.
size_t end_of_scan(std::string_view file, size_t at) {
    for (; (at = file.find('\xFF', at)) < file.size() - 1; ++at) {
        const auto next = static_cast<uint8_t>(file[at + 1]);
        if (next != 0 && next != 0xFF && (next < first_restart || next > last_restart))
            return at;
    }
    return file.size();
}

bool is_metadata(uint8_t marker) {
    return marker == comment || (marker >= first_application && marker <= last_application);
}

} // namespace

std::optional<Layout> read_layout(std::string_view file) {
    if (file.substr(0, 2) != start_of_image)
        return std::nullopt;
    Layout layout;
    uint64_t blocks = 0;
    size_t at = start_of_image.size();
    for (size_t count = 0; file.substr(at) != end_of_image; ++count) {
        // Any number of 0xFF bytes may come before the second byte of a marker.
        const size_t code_at = file.find_first_not_of('\xFF', at);
        if (count == max_segments || code_at == at || code_at == std::string_view::npos)
            return std::nullopt;
        FieldReader fields(ascii::bytes_of(file.substr(code_at)));
        const uint8_t marker = fields.number(1);
        const size_t length = fields.number(2);
        const std::string_view content = fields.bytes(length - 2).text();
        if (length < 2 || fields.overran())
            return std::nullopt;
        at = code_at + 1 + length;

        if (marker >= baseline_frame && marker <= progressive_frame && blocks == 0) {
            // A block takes at least one bit, so a short file cannot make us allocate much.
            blocks = count_blocks(content);
            if (blocks == 0 || blocks > 8 * file.size())
                return std::nullopt;
        } else if (marker == start_of_scan && blocks != 0 && layout.scans.size() < max_scans) {
            layout.scans.push_back({at, end_of_scan(file, at)});
            at = layout.scans.back().end;
        } else if (is_metadata(marker) && marker != application_11 && layout.scans.empty()) {
            layout.metadata.push_back({code_at - 1, at});
        } else if (marker != huffman_tables && marker != quantisation_tables &&
                   marker != restart_interval) {
            return std::nullopt;
        }
    }
    if (layout.scans.empty())
        return std::nullopt;
    layout.memory = blocks * 64 * sizeof(int16_t);
    return layout;
}

} // namespace weir::proxy::jpeg
