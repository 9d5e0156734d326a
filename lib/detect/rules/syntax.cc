#include "detect/rules/syntax.hh"

#include <algorithm>
#include <cstdlib>

namespace weir::detect::rules {
namespace {

int64_t in_range(std::optional<int64_t> number, std::string_view text, int64_t low, int64_t high) {
    if (!number || *number < low || *number > high)
        reject("{} is not a number from {} to {}", quote(text), low, high);
    return *number;
}

} // namespace

std::string printable(std::string_view text) {
    std::string shown(text);
    for (char &c : shown)
        if (c < ' ' || c > '~')
            c = '?';
    return shown;
}

std::string quote(std::string_view text) {
    constexpr size_t longest = 60;
    return "'" + printable(text.substr(0, longest)) + (text.size() > longest ? "...'" : "'");
}

void reject_look_alikes(std::string_view text) {
    if (const std::optional<std::string> fault = find_look_alike(text))
        throw std::invalid_argument(*fault);
}

std::pair<std::string_view, std::string_view> cut(std::string_view text, char mark) {
    const size_t at = text.find(mark);
    if (at == std::string_view::npos)
        return {trimmed(text), {}};
    return {trimmed(text.substr(0, at)), trimmed(text.substr(at + 1))};
}

std::vector<std::string_view> split(std::string_view text, char mark) {
    std::vector<std::string_view> parts;
    for (text = trimmed(text); !text.empty();)
        std::tie(parts.emplace_back(), text) = cut(text, mark);
    return parts;
}

std::string_view take_word(std::string_view &text) {
    text = trimmed(text);
    size_t size = 0;
    for (int depth = 0; size < text.size(); ++size) {
        const char c = text[size];
        if (depth <= 0 && (c == ' ' || c == '\t'))
            break;
        depth += (c == '[') - (c == ']');
    }
    const std::string_view word = text.substr(0, size);
    text = trimmed(text.substr(size));
    return word;
}

bool take_negation(std::string_view &text) {
    const bool negated = skip_prefix(text, "!");
    text = trimmed(text);
    return negated;
}

int64_t decimal(std::string_view text, int64_t low, int64_t high) {
    skip_prefix(text, "+");
    return in_range(number_in<int64_t>(text), text, low, high);
}

int64_t integer(std::string_view text, int64_t low, int64_t high) {
    const std::string word(text);
    char *end = nullptr;
    const int64_t number = std::strtoll(word.c_str(), &end, 0);
    const bool whole = !word.empty() && *end == '\0';
    return in_range(whole ? std::optional(number) : std::nullopt, text, low, high);
}

std::string_view unquoted(std::string_view text) {
    if (text.size() < 2 || text.front() != '"' || text.back() != '"')
        reject("{} is not in double quotes; write a ';' in a string as '\\;'", quote(text));
    return text.substr(1, text.size() - 2);
}

std::string message_text(std::string_view text) {
    if (text.substr(0, 1) == "\"")
        text = unquoted(text);
    std::string plain;
    for (size_t at = 0; at < text.size(); ++at)
        plain += text[text[at] == '\\' && at + 1 < text.size() ? ++at : at];
    return plain;
}

std::string hex_bytes(std::string_view digits) {
    std::string bytes;
    for (digits = trimmed(digits); !digits.empty(); digits = trimmed(digits.substr(2))) {
        uint8_t byte = 0;
        const char *begin = digits.data();
        if (digits.size() < 2 || std::from_chars(begin, begin + 2, byte, 16).ptr != begin + 2)
            reject("{} is not a byte in hexadecimal", quote(digits.substr(0, 2)));
        bytes += static_cast<char>(byte);
    }
    return bytes;
}

std::string content_bytes(std::string_view text, Dialect dialect) {
    text = unquoted(text);
    std::string bytes;
    for (size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '|') {
            const size_t end = text.find('|', at + 1);
            if (end == std::string_view::npos)
                reject("a '|' is not closed");
            std::string digits(text.substr(at + 1, end - at - 1));
            // Suricata skips spaces and commas, even within a byte.
            const auto is_skipped = [](char c) { return c == ' ' || c == ','; };
            if (dialect == Dialect::suricata)
                digits.erase(std::remove_if(digits.begin(), digits.end(), is_skipped),
                             digits.end());
            bytes += hex_bytes(digits);
            at = end;
        } else if (text[at] == '\\') {
            if (++at == text.size() || std::string_view("\";:\\|").find(text[at]) == text.npos)
                reject("{} is not an escape", quote(text.substr(at - 1, 2)));
            bytes += text[at];
        } else if (text[at] == '"') {
            reject("a '\"' inside the string needs a backslash; is a ';' missing?");
        } else {
            bytes += text[at];
        }
    }
    if (bytes.empty())
        reject("the string is empty");
    return bytes;
}

} // namespace weir::detect::rules
