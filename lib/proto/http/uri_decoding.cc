#include "proto/http/uri_decoding.hh"

#include <algorithm>
#include <cstring>

#include "base/ascii.hh"
#include "base/percent_escape.hh"
#include "proto/http/best_fit.hh"

namespace weir::proto {
namespace {

/// Consumes a `%XX` or else one byte, of text that is not empty.
char take_unescaped(std::string_view &text) {
    const std::optional<unsigned> value = percent::take_escape(text);
    return value ? static_cast<char>(*value) : ascii::take(text, 1).front();
}

void append_unescaped(std::string_view text, BufferText &out) {
    while (!text.empty())
        out.push_back(take_unescaped(text));
}

/// Replaces the text from `from` on, byte by byte. `take` consumes at least one byte, and returns one.
template <typename Take>
void rewrite_from(size_t from, BufferText &text, Take take) {
    for (std::string_view rest = text.view(from); !rest.empty();)
        text.begin()[from++] = take(rest);
    text.resize(from);
}

char look_alike(unsigned code_point) {
    return static_cast<char>(code_point <= UINT8_MAX ? code_point
                                                     : best_fit(code_point).value_or('?'));
}

char take_path_escape(std::string_view &text) {
    const auto wide =
        ascii::starts_with(text, "%u") ? percent::leading_hex(text.substr(2), 4) : std::nullopt;
    if (wide)
        text.remove_prefix(6);
    return wide ? look_alike(*wide) : take_unescaped(text);
}

char take_narrowed(std::string_view &text) {
    const uint8_t lead = ascii::take(text, 1).front();
    const size_t count = percent::continuation_count(lead);
    if (count == 0)
        return lead < 0x80 ? static_cast<char>(lead) : '?';
    unsigned code_point = lead & (0x3F >> count);
    for (size_t at = 0; at < count; ++at) {
        if (text.empty() || !percent::is_continuation(static_cast<uint8_t>(text.front())))
            return '?';
        code_point = code_point << 6 | (ascii::take(text, 1).front() & 0x3F);
    }
    return look_alike(code_point);
}

/// Joins the slashes of a path, and resolves its `.` and `..` segments. If it ends in such a segment,
/// the result ends in a slash only with `marks_directory`.
void simplify_path(BufferText &path, bool marks_directory) {
    std::string_view rest = path.view();
    const bool is_rooted = rest.substr(0, 1) == "/";
    size_t size = is_rooted;
    while (!rest.empty()) {
        const size_t slash = rest.find('/');
        const std::string_view segment = ascii::take_until(rest, '/');
        if (segment == "." || segment == "..") {
            if (segment == ".." && size > size_t{is_rooted})
                size = path.view().substr(0, size - 1).rfind('/') + 1;
            if (!marks_directory && size != 0 &&
                rest.find_first_not_of('/') == std::string_view::npos)
                --size;
        } else if (!segment.empty()) {
            const size_t kept = segment.size() + (slash != std::string_view::npos);
            std::memmove(path.begin() + size, segment.data(), kept);
            size += kept;
        }
    }
    path.resize(size);
}

/// Whether no dialect changes this path, except for a `+`.
bool is_plain_path(std::string_view path) {
    char before = '\0';
    for (const char byte : path) {
        if (byte == '%' || byte == '\\' || static_cast<uint8_t>(byte) >= 0x80 ||
            (before == '/' && (byte == '/' || byte == '.')))
            return false;
        before = byte;
    }
    return path.substr(0, 1) != ".";
}

void append_snort3_unescaped(std::string_view text, BufferText &out) {
    const size_t from = out.size();
    while (!text.empty())
        out.push_back(percent::take_snort3_escape(text));
    rewrite_from(from, out, take_unescaped);
}

void append_snort3_part(std::string_view part, BufferText &out) {
    const size_t from = out.size();
    append_snort3_unescaped(part, out);
    std::replace(out.begin() + from, out.end(), '\\', '/');
    std::replace(out.begin() + from, out.end(), '+', ' ');
}

bool is_plain_for_snort3(std::string_view text) {
    return std::none_of(text.begin(), text.end(),
                        [](char byte) { return byte == '%' || byte == '+' || byte == '\\'; });
}

template <typename Append>
void append_query_and_fragment(const RequestTarget &target, BufferText &out, Append append) {
    if (target.query)
        append(*target.query, out += "?");
    if (target.fragment)
        append(*target.fragment, out += "#");
}

} // namespace

std::string_view suricata_uri(const RequestTarget &target, BufferText &storage) {
    if (is_plain_path(target.path) &&
        target.resource.find('%', target.path.size()) == std::string_view::npos)
        return target.resource;
    storage += target.path;
    rewrite_from(0, storage, take_path_escape);
    std::replace(storage.begin(), storage.end(), '\\', '/');
    rewrite_from(0, storage, take_narrowed);
    simplify_path(storage, false);
    append_query_and_fragment(target, storage, append_unescaped);
    return storage.view();
}

std::string_view snort3_unescaped(std::string_view text, BufferText &storage) {
    if (text.find('%') == std::string_view::npos)
        return text;
    append_snort3_unescaped(text, storage);
    return storage.view();
}

std::string_view snort3_uri_part(std::string_view part, bool is_path, BufferText &storage) {
    if (is_plain_for_snort3(part) && (!is_path || is_plain_path(part)))
        return part;
    append_snort3_part(part, storage);
    if (is_path)
        simplify_path(storage, true);
    return storage.view();
}

std::string_view snort3_uri(const RequestTarget &target, BufferText &storage) {
    if (is_plain_for_snort3(target.resource) && is_plain_path(target.path))
        return target.resource;
    append_snort3_part(target.path, storage);
    simplify_path(storage, true);
    append_query_and_fragment(target, storage, append_snort3_part);
    return storage.view();
}

} // namespace weir::proto
