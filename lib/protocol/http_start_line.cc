#include "protocol/http_start_line.hh"

#include <http_parser.h>

#include "protocol/ascii.hh"

namespace weir {
namespace {

using namespace ascii;

constexpr std::string_view version_prefix = "HTTP/";
constexpr size_t longest_method = 256;

#define WEIR_METHOD_NAME(number, name, text) #text,
constexpr std::string_view known_methods[] = {HTTP_METHOD_MAP(WEIR_METHOD_NAME)};
#undef WEIR_METHOD_NAME

bool is_known_method(std::string_view word) {
    return std::any_of(std::begin(known_methods), std::end(known_methods),
                       [&](std::string_view known) { return same(word, known); });
}

bool may_be_method(std::string_view word) {
    return word.size() <= longest_method &&
           std::all_of(word.begin(), word.end(), [](uint8_t byte) { return byte > ' '; });
}

bool is_version(std::string_view word) {
    return word.size() > version_prefix.size() && starts_with(word, version_prefix) &&
           std::all_of(word.begin() + version_prefix.size(), word.end(),
                       [](char byte) { return is_digit(byte) || byte == '.'; });
}

/// Whether `text` begins like `pattern`, in which `#` is any digit.
bool fits(std::string_view text, std::string_view pattern) {
    return text.size() >= pattern.size() &&
           std::equal(pattern.begin(), pattern.end(), text.begin(), [](char wanted, char byte) {
               return wanted == '#' ? is_digit(byte) : byte == wanted;
           });
}

/// The longest known method that `word` ends with, or else its last capitals.
size_t method_size_at_end(std::string_view word) {
    size_t size = 0;
    for (const std::string_view known : known_methods)
        if (known.size() <= word.size() && word.substr(word.size() - known.size()) == known)
            size = std::max(size, known.size());
    if (size == 0)
        size = std::find_if_not(word.rbegin(), word.rend(), is_upper) - word.rbegin();
    return std::min(size, longest_method);
}

size_t find_request_line(std::string_view line) {
    constexpr std::string_view ending = " HTTP/1.#";
    std::string_view rest = trim(line);
    if (rest.size() < ending.size() || !fits(rest.substr(rest.size() - ending.size()), ending))
        return std::string_view::npos;
    take_last_word(rest);
    take_last_word(rest);
    const size_t size = method_size_at_end(rest);
    return size == 0 ? std::string_view::npos : rest.data() + rest.size() - size - line.data();
}

size_t find_status_line(std::string_view line) {
    size_t at = line.find(version_prefix);
    while (at != std::string_view::npos && !fits(line.substr(at), "HTTP/1.# ###"))
        at = line.find(version_prefix, at + 1);
    return at;
}

} // namespace

std::optional<RequestLine> parse_request_line(std::string_view line) {
    std::string_view rest = trim(line);
    const std::string_view method = take_word(rest);
    if (rest.empty() || !may_be_method(method))
        return std::nullopt;

    std::string_view uri = rest;
    const std::string_view last = take_last_word(uri);
    if (is_version(last)) {
        if (method == "PRI" && uri == "*") // HTTP/2's preface
            return std::nullopt;
        return RequestLine{method, uri, last};
    }
    if (!is_known_method(method) || (rest.front() != '/' && !starts_with(rest, "http")))
        return std::nullopt;
    if (!uri.empty() && starts_with(last, version_prefix))
        return RequestLine{method, uri, last};
    return RequestLine{method, rest, rest.substr(rest.size())};
}

std::optional<StatusLine> parse_status_line(std::string_view line) {
    if (!starts_with(line, version_prefix))
        return std::nullopt;
    std::string_view rest = trim(line);
    const std::string_view version = take_word(rest);
    const std::string_view code = take_word(rest);
    return StatusLine{version, code, rest};
}

bool may_start_message(bool request, std::string_view prefix) {
    if (!request)
        return starts_with(version_prefix, prefix.substr(0, version_prefix.size()));
    for (size_t at = 0; at < prefix.size() && !is_space(prefix[at]); ++at)
        if (at == longest_method || !may_be_method(prefix.substr(at, 1)))
            return false;
    return true;
}

size_t find_start_line(bool request, std::string_view line) {
    return request ? find_request_line(line) : find_status_line(line);
}

} // namespace weir
