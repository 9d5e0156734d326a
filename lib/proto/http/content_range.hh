// The `Content-Range` header.
#pragma once

#include "base/ascii.hh"
#include "base/text_file.hh"
#include "weir/file.hh"

namespace weir::proto {

struct ContentRange {
    FileRange range;
    std::optional<uint64_t> total_size;

    /// Reads `bytes 0-99/1000` or `bytes 0-99/*`. Empty unless the range lies within the file.
    static std::optional<ContentRange> parse(std::string_view value) {
        if (!ascii::same(ascii::take(value, value.find_first_of(" \t=")), "bytes"))
            return std::nullopt;
        ascii::take(value, 1);
        const auto start = number_in<uint64_t>(ascii::take_until(value, '-'));
        const auto end = number_in<uint64_t>(ascii::take_until(value, '/'));
        const auto total = number_in<uint64_t>(value);
        if (!start || !end || *start > *end || *end >= total.value_or(UINT64_MAX))
            return std::nullopt;
        return ContentRange{{*start, *end}, total};
    }
};

} // namespace weir::proto
