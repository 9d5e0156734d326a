// The buffers of Snort 3's `http_inspect`, with its default settings. It has no empty buffers.
#include "base/ascii.hh"
#include "base/text_file.hh"
#include "proto/http/buffers.hh"
#include "proto/http/uri_decoding.hh"

namespace weir::proto {
namespace {

enum class UriPart : uint8_t { scheme, host, port, path, query, fragment };

/// Only these targets are taken apart: a path, an absolute URI with a path, and that of CONNECT.
bool is_well_formed(const RequestTarget &target) {
    return target.path.substr(0, 1) == "/" || (target.scheme.empty() && !target.authority.empty());
}

std::string_view raw_uri_part(const HttpMessage &request, UriPart part) {
    RequestTarget target = request.target();
    if (!is_well_formed(target))
        return {};
    if (request.is_http2()) {
        target.scheme = request.header(":scheme");
        target.authority = request.header(":authority");
    }
    switch (part) {
    case UriPart::scheme:
        return target.scheme;
    case UriPart::host:
        return HostAndPort::parse(target.authority).host;
    case UriPart::port:
        return HostAndPort::parse(target.authority).port;
    case UriPart::path:
        return target.path;
    case UriPart::query:
        return target.query.value_or("");
    case UriPart::fragment:
        return target.fragment.value_or("");
    }
    return {};
}

void give_uri_part(const HttpMessage &request, UriPart part, FieldValue &out) {
    const std::string_view raw = raw_uri_part(request, part);
    BufferText text;
    if (part == UriPart::scheme)
        give_if_any(lower_case(raw), out);
    else
        give_if_any(part == UriPart::port ? raw : snort3_uri_part(raw, part == UriPart::path, text),
                    out);
}

void give_snort3_uri(const HttpMessage &request, FieldValue &out) {
    const RequestTarget target = request.target();
    BufferText text;
    if (!is_well_formed(target))
        give_if_any(request.raw_uri(), out);
    else if (target.path.empty())
        give_if_any(snort3_uri_part(request.raw_uri(), false, text), out);
    else
        give_if_any(snort3_uri(target, text), out);
}

/// The headers as they were sent, without the line breaks before the first and after the last.
std::string_view header_section(const HttpMessage &message) {
    std::string_view lines = message.is_http2() ? message.raw_headers() : message.header_lines();
    ascii::take(lines, lines.find_first_not_of("\r\n"));
    return lines.substr(0, lines.find_last_not_of("\r\n") + 1);
}

void give_header_section(const HttpMessage &message, FieldValue &out) {
    give_if_any(header_section(message), out);
}

void give_unescaped(std::string_view raw, FieldValue &out) {
    BufferText text;
    give_if_any(snort3_unescaped(raw, text), out);
}

void give_cookieless_headers(const HttpMessage &message, FieldValue &out) {
    const std::string_view section = header_section(message);
    const HeaderIndex &index = message.index();
    const HeaderIndex::Entry *cookie = index.find(message.head(), message.cookie_name());
    if (!cookie || section.empty())
        return give_unescaped(section, out);
    const HeadSpan whole = HeadSpan::of(section, message.head());
    BufferText text;
    uint32_t from = whole.begin;
    for (; cookie;
         cookie = cookie->next_of_name != 0 ? &index.entries()[cookie->next_of_name] : nullptr) {
        text += message.head().substr(from, std::max(from, cookie->name.begin) - from);
        from = cookie == &index.entries().back() ? whole.end() : cookie[1].name.begin;
    }
    text += message.head().substr(from, std::max(from, whole.end()) - from);
    give_unescaped(text.view(), out);
}

/// The values of all headers of a name, with a comma between them, and one space for any white space.
std::string_view normal_values(const HttpMessage &message, std::string_view name, BufferText &out) {
    const HeaderIndex &index = message.index();
    for (const HeaderIndex::Entry *header = index.find(message.head(), name); header;) {
        for (std::string_view rest = header->value.in(message.head()); !rest.empty();) {
            out += ascii::take_word(rest);
            out += rest.empty() ? "" : " ";
        }
        header = header->next_of_name != 0 ? &index.entries()[header->next_of_name] : nullptr;
        out += header ? "," : "";
    }
    return out.view();
}

void give_raw_cookies(const HttpMessage &message, FieldValue &out) {
    BufferText text;
    give_if_any(normal_values(message, message.cookie_name(), text), out);
}

void give_unescaped_cookies(const HttpMessage &message, FieldValue &out) {
    BufferText text;
    give_unescaped(normal_values(message, message.cookie_name(), text), out);
}

void give_true_ip(const HttpMessage &request, FieldValue &out) {
    BufferText text;
    std::string_view list = normal_values(request, "x-forwarded-for", text);
    if (list.empty())
        list = normal_values(request, "true-client-ip", text);
    give_if_any(list.substr(list.find_last_of(", ") + 1), out);
}

struct UriPartNames {
    UriPart part;
    std::string_view field, keyword, raw_field, raw_keyword;
};

constexpr UriPartNames uri_part_names[] = {
    {UriPart::scheme, "uri_scheme", "http_uri:scheme", "raw_uri_scheme", "http_raw_uri:scheme"},
    {UriPart::host, "uri_host", "http_uri:host", "raw_uri_host", "http_raw_uri:host"},
    {UriPart::port, "uri_port", "http_uri:port", "raw_uri_port", "http_raw_uri:port"},
    {UriPart::path, "uri_path", "http_uri:path", "raw_uri_path", "http_raw_uri:path"},
    {UriPart::query, "uri_query", "http_uri:query", "raw_uri_query", "http_raw_uri:query"},
    {UriPart::fragment, "uri_fragment", "http_uri:fragment", "raw_uri_fragment",
     "http_raw_uri:fragment"}};

} // namespace

void add_snort3_buffers(std::vector<FieldSpec> &fields) {
    const auto add = [&](std::string_view name, std::string_view keyword, HeadOf source,
                         HeadBuffer give, std::string_view meaning) {
        fields.push_back(
            head_buffer(name, meaning, source, Dialect::snort3, {keyword}, std::move(give)));
    };
    constexpr HeadOf request = HeadOf::request;
    constexpr HeadOf response = HeadOf::response;
    constexpr HeadOf either = HeadOf::either;

    add("snort3_uri", "http_uri", request, give_snort3_uri,
        "The path, query and fragment of the target, decoded twice, with the path simplified.");
    for (const UriPartNames &names : uri_part_names) {
        const UriPart part = names.part;
        add(
            names.field, names.keyword, request,
            [part](const HttpMessage &head, FieldValue &out) { give_uri_part(head, part, out); },
            "This part of the target, decoded as in `snort3_uri`.");
        add(
            names.raw_field, names.raw_keyword, request,
            [part](const HttpMessage &head, FieldValue &out) {
                give_if_any(raw_uri_part(head, part), out);
            },
            "This part of the target, as it was sent.");
    }
    add("snort3_request_line", "http_raw_request", request, head_part(&HttpMessage::start_line),
        "The first line of the request, without its line break.");
    add("snort3_status_line", "http_raw_status", response, head_part(&HttpMessage::start_line),
        "The first line of the response, without its line break.");
    add("snort3_headers", "http_header", either, give_cookieless_headers,
        "`snort3_raw_headers` without the cookies, and with `%` escapes decoded.");
    add("snort3_raw_headers", "http_raw_header", either, give_header_section,
        "The headers as they were sent, without the line break of the last one.");
    add("snort3_cookies", "http_cookie", either, give_unescaped_cookies,
        "`snort3_raw_cookies` with `%` escapes decoded.");
    add("snort3_raw_cookies", "http_raw_cookie", either, give_raw_cookies,
        "The `Cookie` or `Set-Cookie` headers, with a comma between them.");
    add("true_ip", "http_true_ip", request, give_true_ip,
        "The last address in `X-Forwarded-For`, or else in `True-Client-IP`.");
}

} // namespace weir::proto
