#include "detect/rules/regex_dialect.hh"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>

#include "detect/patterns/regex_syntax.hh"
#include "base/ascii.hh"
#include "base/text_file.hh"

namespace weir::detect::rules {
namespace {

constexpr size_t npos = std::string_view::npos;

bool has_prefix(std::string_view text, std::string_view prefix) {
    return skip_prefix(text, prefix);
}

std::string_view take_token(std::string_view &pattern) {
    const std::string_view token = pattern.substr(0, token_size(pattern));
    pattern.remove_prefix(token.size());
    return token;
}

bool is_one_of(char c, std::string_view characters) {
    return characters.find(c) != npos;
}

/// The size of a leading member of a class that stands for many bytes, such as `\w` or `[:alpha:]`.
size_t set_size(std::string_view members) {
    if (members.size() > 1 && members[0] == '\\' && is_one_of(members[1], "dDsSwWhHvVpP"))
        return token_size(members);
    const size_t end = members.find_first_not_of("^abcdefghijklmnopqrstuvwxyz", 2);
    const bool is_posix =
        has_prefix(members, "[:") && end != npos && has_prefix(members.substr(end), ":]");
    return is_posix ? end + 2 : 0;
}

/// PCRE 8 takes the hyphen of `[\w-.]` or `[[:alpha:]-_]` as itself, where PCRE2 finds a bad range.
std::string with_plain_hyphens(std::string_view character_class) {
    std::string result = "[";
    bool after_set = false;
    for (std::string_view rest = character_class.substr(1); !rest.empty();) {
        if (rest.front() == '-' && (after_set || set_size(rest.substr(1)) != 0))
            result += '\\';
        const size_t set = set_size(rest);
        const size_t size = set != 0 ? set : rest.front() == '\\' ? token_size(rest) : 1;
        after_set = set != 0;
        result += rest.substr(0, size);
        rest.remove_prefix(size);
    }
    return result;
}

/// Whether `{n}`, `{n,}` or `{n,m}` starts here. PCRE2 10.43 added `{,m}` and forms with spaces,
/// which for Snort are plain text.
bool starts_repeat(std::string_view pattern) {
    constexpr std::string_view digits = "0123456789";
    size_t at = pattern.find_first_not_of(digits, 1);
    if (at == 1 || at == npos)
        return false;
    if (pattern[at] == ',')
        at = pattern.find_first_not_of(digits, at + 1);
    return at != npos && pattern[at] == '}';
}

/// Removes the first token, and returns the byte that it stands for if it is a literal.
std::optional<char> take_literal(std::string_view &pattern) {
    const std::string_view token = take_token(pattern);
    if (token.size() == 1)
        return is_one_of(token[0], "^$.|?*+(){[\\") ? std::nullopt : std::optional(token[0]);
    if (token.size() != 2 || token[0] != '\\')
        return std::nullopt;
    if (token[1] == 'x' && pattern.size() >= 2) {
        uint8_t byte = 0;
        const char *end = pattern.data() + 2;
        if (std::from_chars(pattern.data(), end, byte, 16).ptr != end)
            return std::nullopt;
        pattern.remove_prefix(2);
        return static_cast<char>(byte);
    }
    if (const size_t at = std::string_view("nrt").find(token[1]); at != npos)
        return "\n\r\t"[at];
    return std::isalnum(static_cast<unsigned char>(token[1])) ? std::nullopt
                                                              : std::optional(token[1]);
}

/// Whether a group such as `(?ix)` may make blanks insignificant.
bool sets_extended_mode(std::string_view pattern) {
    for (; !pattern.empty(); take_token(pattern))
        if (has_prefix(pattern, "(?") &&
            pattern.substr(0, pattern.find_first_not_of("imnsxJU^-", 2)).find('x') != npos)
            return true;
    return false;
}

/// Removes what may still belong to a token that is no literal, as in `{2,3}`, `\k<name>` or `\012`.
void skip_argument(std::string_view token, std::string_view &pattern) {
    const auto skip_through = [&](std::string_view ends) {
        pattern.remove_prefix(std::min(pattern.find_first_of(ends, 1), pattern.size() - 1) + 1);
    };
    if (pattern.empty())
        return;
    if (token == "{")
        return skip_through("}");
    if (token.size() != 2 || token[0] != '\\')
        return;
    if (is_one_of(token[1], "gkopPx") && is_one_of(pattern.front(), "{<'"))
        return skip_through("}>'");
    if (is_one_of(token[1], "gpPx"))
        take_token(pattern);
    if (is_one_of(token[1], "g0123456789"))
        pattern.remove_prefix(std::min(pattern.find_first_not_of("0123456789"), pattern.size()));
}

} // namespace

std::string portable_form(std::string_view pattern) {
    std::string result;
    std::string_view previous;
    while (!pattern.empty()) {
        const bool is_argument =
            previous.size() == 2 && previous[0] == '\\' && is_one_of(previous[1], "xogk");
        if (pattern.front() == '{' && !is_argument && !starts_repeat(pattern))
            result += '\\';
        previous = take_token(pattern);
        result += previous.front() == '[' ? with_plain_hyphens(previous) : std::string(previous);
    }
    return result;
}

bool mentions(std::string_view pattern, std::initializer_list<std::string_view> texts) {
    for (; !pattern.empty(); take_token(pattern))
        if (std::any_of(texts.begin(), texts.end(),
                        [&](std::string_view text) { return has_prefix(pattern, text); }))
            return true;
    return false;
}

bool has_alternatives(std::string_view pattern) {
    int depth = 0;
    while (!pattern.empty()) {
        const std::string_view token = take_token(pattern);
        depth += (token == "(") - (token == ")");
        if (token == "|" && depth == 0)
            return true;
    }
    return false;
}

std::string leading_literal_of(std::string_view pattern) {
    if (has_alternatives(pattern))
        return {};
    skip_prefix(pattern, "^");
    skip_prefix(pattern, "\\b");
    std::string literal;
    while (!pattern.empty()) {
        const std::optional<char> byte = take_literal(pattern);
        // Stop at a byte that a quantifier may make optional. The quantifier may also come after a
        // comment or an empty `\Q\E`.
        if (!byte || (!pattern.empty() && is_one_of(pattern.front(), "?*{")) ||
            has_prefix(pattern, "(?#") || has_prefix(pattern, "\\E") || has_prefix(pattern, "\\Q"))
            break;
        literal += *byte;
    }
    return literal;
}

std::vector<std::string> required_literals_of(std::string_view pattern) {
    if (has_alternatives(pattern) || mentions(pattern, {"(*", "(?#", "\\Q", "\\E"}) ||
        sets_extended_mode(pattern))
        return {};
    std::vector<std::string> literals(1);
    for (int depth = 0; !pattern.empty();) {
        const std::string_view token = pattern.substr(0, token_size(pattern));
        const std::optional<char> byte = take_literal(pattern);
        depth += (token == "(") - (token == ")");
        const char next = pattern.empty() ? '\0' : pattern.front();
        if (byte && depth == 0 && !is_one_of(next, "?*{")) {
            literals.back() += ascii::to_lower(*byte);
            continue;
        }
        if (!byte)
            skip_argument(token, pattern);
        literals.emplace_back();
    }
    return literals;
}

} // namespace weir::detect::rules
