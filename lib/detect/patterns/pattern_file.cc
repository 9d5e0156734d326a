#include "detect/patterns/pattern_file.hh"

#include <fmt/format.h>
#include <hs.h>

#include <algorithm>
#include <stdexcept>

#include "detect/patterns/regex_syntax.hh"
#include "base/ascii.hh"
#include "base/text_file.hh"

namespace weir::detect {
namespace {

using ascii::starts_with;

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

/// Parses what follows the closing slash, and returns it without its comment.
std::string_view parse_flags(std::string_view text, Pattern &pattern) {
    const std::string_view flags = trimmed(text.substr(0, text.find('#')));
    if (const std::optional<std::string> fault = find_look_alike(flags))
        throw std::invalid_argument(*fault);
    const size_t brace = flags.find('{');
    for (const char letter : trimmed(flags.substr(0, brace)))
        pattern.flags |= flag_of(letter);
    if (brace != std::string_view::npos)
        parse_bounds(flags.substr(brace + 1), pattern);
    return flags;
}

bool are_flags(std::string_view text) {
    try {
        Pattern unused;
        parse_flags(text, unused);
        return true;
    } catch (const std::invalid_argument &) {
        return false;
    }
}

/// Whether `text` starts with `//` or `ID:/`, as another language's comment or a second pattern does.
bool starts_other_text(std::string_view text) {
    const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    return starts_with(text, "//") || (digits != 0 && starts_with(text.substr(digits), ":/"));
}

/// The place of the slash that closes the regex in `body`, which starts with the opening one. Since a
/// regex may hold bare slashes, that is the last, unless an earlier one has a comment behind it.
size_t find_closing_slash(std::string_view body) {
    const size_t last = body.rfind('/');
    for (size_t at = 1; at < last && at <= Pattern::max_length + 1;
         at += token_size(body.substr(at))) {
        if (body[at] != '/')
            continue;
        const std::string_view rest = body.substr(at + 1);
        const std::string_view flags = rest.substr(0, rest.find_first_of("#/"));
        if (rest[flags.size()] == '#' && are_flags(flags)) {
            const bool follows_blank = flags.find_last_of(" \t") + 1 == flags.size();
            if ((!flags.empty() && follows_blank) || !are_flags(body.substr(last + 1)))
                return at;
            throw std::invalid_argument("the '#' may start a comment or be part of the regex; put "
                                        "a space before it, or write it as '\\#'");
        }
        const size_t blank = flags.find_first_of(" \t");
        if (blank != std::string_view::npos && starts_other_text(trimmed(rest.substr(blank))) &&
            are_flags(flags.substr(0, blank)))
            throw std::invalid_argument("text follows the pattern; start a comment with '#', or "
                                        "write a slash in the regex as '\\/'");
    }
    return last;
}

Pattern parse_line(std::string_view line) {
    if (const std::optional<std::string> fault = find_look_alike(line.substr(0, line.find('/'))))
        throw std::invalid_argument(*fault);
    const size_t colon = line.find(':');
    const std::string_view body =
        colon == std::string_view::npos ? "" : trimmed(line.substr(colon + 1));
    const size_t closing = starts_with(body, "/") ? find_closing_slash(body) : 0;
    if (closing == 0)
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
    if (pattern.regex.find("\u00a0") != std::string::npos)
        throw std::invalid_argument("the regex has a no-break space (U+00A0); type a plain space, "
                                    "or \\xc2\\xa0 to match those bytes");
    if (starts_with(pattern.regex, "(*U"))
        throw std::invalid_argument(
            "(*UTF8) and (*UCP) need valid UTF-8, which traffic is not; match bytes instead");

    const std::string_view flags = parse_flags(body.substr(closing + 1), pattern);
    pattern.text = fmt::format("/{}/{}", pattern.regex, flags);
    if (pattern.min_offset && (pattern.flags & HS_FLAG_SINGLEMATCH))
        throw std::invalid_argument("flag H cannot be combined with min_offset");
    if (pattern.min_offset.value_or(0) > pattern.max_offset.value_or(UINT64_MAX))
        throw std::invalid_argument("min_offset is above max_offset, so nothing can match");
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

} // namespace weir::detect
