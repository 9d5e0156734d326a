#include "match/pattern_file.hh"

#include <fmt/format.h>
#include <hs.h>

#include <array>
#include <charconv>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <system_error>

namespace weir {
namespace {

constexpr size_t max_file_size = 64 << 20;

std::string_view trimmed(std::string_view text) {
    const size_t first = text.find_first_not_of(" \t");
    if (first == std::string_view::npos)
        return {};
    return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

bool skip_prefix(std::string_view &text, std::string_view prefix) {
    const bool found = text.substr(0, prefix.size()) == prefix;
    if (found)
        text.remove_prefix(prefix.size());
    return found;
}

template <typename Number>
std::optional<Number> number_in(std::string_view text) {
    text = trimmed(text);
    Number value{};
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc{} && stop == text.data() + text.size() ? std::optional(value)
                                                                     : std::nullopt;
}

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
    if (line.find('\0') != std::string_view::npos)
        throw std::invalid_argument(
            "NUL byte; save the file as UTF-8 text, and write NUL as \\x00");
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
    for (size_t number = 1; !text.empty(); ++number) {
        // Files that were joined have a byte-order mark inside too.
        skip_prefix(text, "\xef\xbb\xbf");
        const std::string_view whole = text.substr(0, text.find_first_of("\r\n"));
        text.remove_prefix(whole.size());
        skip_prefix(text, "\r");
        skip_prefix(text, "\n");

        const std::string_view line = trimmed(whole);
        if (line.empty() || line.front() == '#')
            continue;
        try {
            if (patterns.size() == Pattern::max_count)
                throw std::invalid_argument(
                    fmt::format("more than {} patterns", Pattern::max_count));
            patterns.push_back(parse_line(line));
            patterns.back().line = number;
        } catch (const std::invalid_argument &error) {
            throw std::runtime_error(fmt::format("{}:{}: {}", file_name, number, error.what()));
        }
    }
    if (patterns.empty())
        throw std::runtime_error(
            fmt::format("{}: no patterns; write one ID:/regex/flags per line", file_name));
    return patterns;
}

std::vector<Pattern> read_patterns(const std::string &path) {
    const std::unique_ptr<FILE, int (*)(FILE *)> file(std::fopen(path.c_str(), "rb"), std::fclose);
    std::string text;
    std::array<char, 1 << 16> block;
    while (file && text.size() <= max_file_size) {
        const size_t size = std::fread(block.data(), 1, block.size(), file.get());
        if (size == 0)
            break;
        text.append(block.data(), size);
    }
    if (!file || std::ferror(file.get()))
        throw std::system_error(errno, std::generic_category(), path);
    if (text.size() > max_file_size)
        throw std::runtime_error(fmt::format("{}: larger than {} MiB", path, max_file_size >> 20));
    return parse_patterns(text, path);
}

} // namespace weir
