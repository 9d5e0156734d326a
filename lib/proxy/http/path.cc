#include "proxy/http/path.hh"

#include <fmt/format.h>

#include "proxy/http/syntax.hh"

namespace weir::proxy {
namespace {

/// The byte that an escape at this place stands for.
std::optional<char> escape_at(std::string_view path, size_t at) {
    if (path[at] != '%' || at + 2 >= path.size())
        return std::nullopt;
    const std::optional<unsigned> high = ascii::hex_value(path[at + 1]);
    const std::optional<unsigned> low = ascii::hex_value(path[at + 2]);
    return high && low ? std::optional(static_cast<char>(*high << 4 | *low)) : std::nullopt;
}

std::string without_dot_segments(std::string_view path, bool is_loose) {
    if (path.empty() || path.front() != '/')
        return std::string(path);
    std::string result;
    while (!path.empty()) {
        path.remove_prefix(1);
        std::string_view segment = ascii::take(path, path.find('/'));
        if (is_loose)
            segment = segment.substr(0, segment.find(';'));
        if (segment == ".." && !result.empty())
            result.resize(result.rfind('/'));
        if (segment != "." && segment != ".." && !(is_loose && segment.empty()))
            result.append("/").append(segment);
        else if (path.empty())
            result += '/';
    }
    return result;
}

std::string fully_decoded(std::string_view path) {
    std::string decoded;
    for (size_t at = 0; at < path.size(); ++at) {
        const std::optional<char> escaped = escape_at(path, at);
        const char byte = escaped.value_or(path[at]);
        at += escaped ? 2 : 0;
        decoded += byte == '\\' ? '/' : byte;
    }
    return decoded;
}

} // namespace

bool needs_normalising(std::string_view path) {
    return path.find('%') != std::string_view::npos || path.find("/.") != std::string_view::npos;
}

std::string normal_path(std::string_view path) {
    std::string decoded;
    for (size_t at = 0; at < path.size(); ++at) {
        const std::optional<char> escaped = escape_at(path, at);
        const char byte = escaped.value_or(path[at]);
        at += escaped ? 2 : 0;
        // A stray percent sign is escaped, or it could form a new escape with decoded bytes.
        if (escaped ? is_in(unreserved_bytes, byte) : byte != '%')
            decoded += byte;
        else
            decoded += fmt::format("%{:02X}", static_cast<uint8_t>(byte));
    }
    return without_dot_segments(decoded, false);
}

std::string loose_path(std::string_view path) {
    return without_dot_segments(fully_decoded(path), true);
}

bool hides_dot_segments(std::string_view path) {
    const std::string decoded = fully_decoded(path);
    for (std::string_view rest = decoded; !rest.empty();)
        if (const std::string_view segment = ascii::take_until(rest, '/');
            segment.substr(0, segment.find(';')) == "..")
            return true;
    return false;
}

} // namespace weir::proxy
