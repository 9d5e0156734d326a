// Reads the markers of a JPEG file, to decide whether it is safe and worthwhile to decode.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "weir/bytes.hh"

namespace weir::proxy::jpeg {

constexpr uint64_t max_pixels = 25'000'000;
/// Each scan of a progressive image costs a pass over its blocks. Encoders write about ten.
constexpr size_t max_scans = 32;
/// The segments between the start and the end of the image, with tables and metadata.
constexpr size_t max_segments = 1024;

constexpr std::string_view start_of_image = "\xFF\xD8";
constexpr std::string_view end_of_image = "\xFF\xD9";

/// A part of a file, from the offset `begin` up to `end`.
struct Extent {
    size_t begin;
    size_t end;

    std::string_view in(std::string_view file) const { return file.substr(begin, end - begin); }
};

struct Layout {
    /// The bytes that its coefficients take once they are decoded.
    uint64_t memory = 0;
    /// The APPn and COM segments, with their markers. They hold EXIF, ICC profiles and the like.
    std::vector<Extent> metadata;
    /// The entropy-coded data of each scan.
    std::vector<Extent> scans;
};

/// Empty unless the file is exactly one 8-bit, Huffman-coded image within the limits above. It is
/// also empty if the file has APP11 segments, whose signatures or HDR layers fit only these pixels.
std::optional<Layout> read_layout(std::string_view file);

} // namespace weir::proxy::jpeg
