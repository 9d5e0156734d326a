// Reads Hyperscan's pattern files: one `ID:/regex/flags` per line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir::detect {

struct Pattern {
    static constexpr size_t max_length = 16'000;
    static constexpr size_t max_count = 100'000;

    uint32_t id = 0;
    std::string regex;
    unsigned flags = 0; ///< HS_FLAG_ bits
    std::optional<uint64_t> min_offset;
    std::optional<uint64_t> max_offset;
    std::string text; ///< `/regex/flags`, as written
    size_t line = 0;
};

/// Both throw `std::runtime_error`, with the file's name, the line and the reason.
std::vector<Pattern> parse_patterns(std::string_view text, const std::string &file_name);
std::vector<Pattern> read_patterns(const std::string &path);

} // namespace weir::detect
