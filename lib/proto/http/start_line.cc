#include "proto/http/start_line.hh"

#include <algorithm>

#include "base/ascii.hh"

namespace weir::proto {
namespace {

using namespace ascii;

constexpr std::string_view version_prefix = "HTTP/";
constexpr size_t longest_method = 256;

constexpr std::string_view known_methods[] = {
    "GET",        "POST",       "HEAD",   "PUT",       "DELETE",      "OPTIONS",  "CONNECT",
    "PATCH",      "TRACE",      "QUERY",  "PROPFIND",  "PROPPATCH",   "MKCOL",    "COPY",
    "MOVE",       "LOCK",       "UNLOCK", "SEARCH",    "REPORT",      "MERGE",    "CHECKOUT",
    "MKACTIVITY", "MKCALENDAR", "ACL",    "BIND",      "REBIND",      "UNBIND",   "LINK",
    "UNLINK",     "PURGE",      "NOTIFY", "SUBSCRIBE", "UNSUBSCRIBE", "M-SEARCH", "SOURCE"};

/// Python's server splits a request line at whatever counts as white space in Latin-1.
bool separates_words(char byte) {
    return is_space(byte) || (byte >= '\x1C' && byte <= '\x1F') || byte == '\x85' || byte == '\xA0';
}

std::string_view skip_separators(std::string_view text) {
    take(text, std::find_if_not(text.begin(), text.end(), separates_words) - text.begin());
    return text;
}

/// Removes and returns the first word, and removes the separators around it.
std::string_view take_method(std::string_view &line) {
    line = skip_separators(line);
    const std::string_view word =
        take(line, std::find_if(line.begin(), line.end(), separates_words) - line.begin());
    line = skip_separators(line);
    return word;
}

/// Removes and returns the last word. The URI before it keeps any byte that may be part of UTF-8.
std::string_view take_version(std::string_view &line) {
    const auto last = std::find_if_not(line.rbegin(), line.rend(), separates_words);
    const auto before = std::find_if(last, line.rend(), separates_words);
    const size_t begin = line.rend() - before;
    const std::string_view word = line.substr(begin, before - last);
    line = trim(line.substr(0, begin == 0 ? 0 : begin - 1));
    return word;
}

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
    const std::string_view method = take_method(rest);
    if (rest.empty() || !may_be_method(method))
        return std::nullopt;

    std::string_view uri = rest;
    const std::string_view last = take_version(uri);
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
    // The limit keeps the cost low for a line that arrives byte by byte.
    prefix = prefix.substr(0, 2 * longest_method);
    return may_be_method(take_method(prefix));
}

PrefixMatch resembles_message(bool request, std::string_view prefix) {
    if (!request) {
        if (!may_start_message(false, prefix))
            return PrefixMatch::no;
        return prefix.size() < version_prefix.size() ? PrefixMatch::so_far : PrefixMatch::yes;
    }
    const std::string_view word = prefix.substr(0, prefix.substr(0, longest_method).find(' '));
    if (word.size() < prefix.size())
        return is_known_method(word) ? PrefixMatch::yes : PrefixMatch::no;
    return std::any_of(std::begin(known_methods), std::end(known_methods),
                       [&](std::string_view known) { return starts_with(known, word); })
               ? PrefixMatch::so_far
               : PrefixMatch::no;
}

size_t find_start_line(bool request, std::string_view line) {
    return request ? find_request_line(line) : find_status_line(line);
}

} // namespace weir::proto
