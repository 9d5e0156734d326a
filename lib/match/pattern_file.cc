#include "match/pattern_file.hh"

#include <fmt/format.h>
#include <hs.h>

#include <stdexcept>

#include "text_file.hh"

namespace weir {
namespace {

unsigned flag_of(char letter) {
    switch (letter) {
    case 'i':
    case 'I':
        return HS_FLAG_CASELESS;
    case 's':
    case 'S':
        return HS_FLAG_DOTALL;
    case 'm':
    case 'M':
        return HS_FLAG_MULTILINE;
    case 'H':
    case 'h':
        return HS_FLAG_SINGLEMATCH;
    case 'V':
        return HS_FLAG_ALLOWEMPTY;
    case 'P':
        return HS_FLAG_PREFILTER;
    case 'L': // asks for the start of a match, which changes no alert
        return 0;
    case '8':
    case 'W':
        throw std::invalid_argument(fmt::format(
            "flag {} needs valid UTF-8, which traffic is not; match bytes instead", letter));
    default:
        throw std::invalid_argument(
            fmt::format("unknown flag {:?}; the flags are i, s, m, H, V, P and L", letter));
    }
}

/// Parses `min_offset=4,max_offset=9}`.
void parse_bounds(std::string_view text, Pattern &pattern) {
    while (!text.empty()) {
        const size_t stop = text.find_first_of(",}");
        std::string_view item = trimmed(text.substr(0, stop));
        std::optional<uint64_t> *bound = skip_prefix(item, "min_offset=")   ? &pattern.min_offset
                                         : skip_prefix(item, "max_offset=") ? &pattern.max_offset
                                                                            : nullptr;
        if (stop == std::string_view::npos || !bound || !(*bound = number_in<uint64_t>(item)))
            throw std::invalid_argument("expected {min_offset=N,max_offset=N} after the flags");
        text.remove_prefix(stop + 1);
    }
}

Pattern parse_line(std::string_view line) {
    const size_t colon = line.find(':');
    const std::string_view body =
        colon == std::string_view::npos ? "" : trimmed(line.substr(colon + 1));
    const size_t closing = body.rfind('/');
    if (body.empty() || body.front() != '/' || closing == 0)
        throw std::invalid_argument("expected ID:/regex/flags");
    const std::optional<uint32_t> id = number_in<uint32_t>(line.substr(0, colon));
    if (!id)
        throw std::invalid_argument("the ID must be a number from 0 to 4294967295");

    Pattern pattern;
    pattern.id = *id;
    pattern.regex = body.substr(1, closing - 1);
    if (pattern.regex.size() > Pattern::max_length)
        throw std::invalid_argument(
            fmt::format("the regex is longer than {} bytes", Pattern::max_length));

    std::string_view flags = body.substr(closing + 1);
    flags = trimmed(flags.substr(0, flags.find('#')));
    pattern.text = fmt::format("/{}/{}", pattern.regex, flags);
    const size_t brace = flags.find('{');
    for (const char letter : trimmed(flags.substr(0, brace)))
        pattern.flags |= flag_of(letter);
    if (brace != std::string_view::npos)
        parse_bounds(flags.substr(brace + 1), pattern);
    if (pattern.min_offset && (pattern.flags & HS_FLAG_SINGLEMATCH))
        throw std::invalid_argument("flag H cannot be combined with min_offset");
    return pattern;
}

} // namespace

std::vector<Pattern> parse_patterns(std::string_view text, const std::string &file_name) {
    std::vector<Pattern> patterns;
    for_each_line(text, file_name, [&](std::string_view line, size_t number) {
        if (patterns.size() == Pattern::max_count)
            throw std::invalid_argument(fmt::format("more than {} patterns", Pattern::max_count));
        patterns.push_back(parse_line(line));
        patterns.back().line = number;
    });
    if (patterns.empty())
        throw std::runtime_error(
            fmt::format("{}: no patterns; write one ID:/regex/flags per line", file_name));
    return patterns;
}

std::vector<Pattern> read_patterns(const std::string &path) {
    return parse_patterns(read_text_file(path), path);
}

} // namespace weir
