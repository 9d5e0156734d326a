// The buffers of Suricata 7. In HTTP/1 it joins the headers that have the same name. In HTTP/2 it
// lists them one by one, with the pseudo-headers.
#include "base/ascii.hh"
#include "proto/http/buffers.hh"
#include "proto/http/uri_decoding.hh"

namespace weir::proto {
namespace {

using IndexEntry = HeaderIndex::Entry;

void append_value(const HttpMessage &message, const IndexEntry &header, BufferText &out) {
    std::string_view value = header.value.in(message.head());
    while (header.is_folded && value.find('\n') != std::string_view::npos) {
        const std::string_view line = ascii::take_until(value, '\n');
        out += line.substr(0, line.find_last_not_of('\r') + 1);
    }
    out += value;
}

/// Appends the values of this header and of the later ones of its name. Only the first length counts.
void append_values(const HttpMessage &message, const IndexEntry &first, BufferText &out) {
    append_value(message, first, out);
    if (first.next_of_name == 0 || ascii::same(first.name.in(message.head()), "content-length"))
        return;
    const std::vector<IndexEntry> &headers = message.index().entries();
    for (uint32_t next = first.next_of_name; next != 0; next = headers[next].next_of_name)
        append_value(message, headers[next], out += ", ");
}

bool is_listed(const HttpMessage &message, const IndexEntry &header) {
    return !header.is_repeat || message.is_http2();
}

void append_header(const HttpMessage &message, const IndexEntry &header, BufferText &out) {
    (out += header.name.in(message.head())) += ": ";
    (message.is_http2() ? append_value : append_values)(message, header, out);
}

/// Appends a line for each header, except those of the name `omitted`.
void append_headers(const HttpMessage &message, std::optional<std::string_view> omitted,
                    BufferText &out) {
    for (const IndexEntry &header : message.index().entries()) {
        if (!is_listed(message, header) ||
            (omitted && ascii::same(header.name.in(message.head()), *omitted)))
            continue;
        append_header(message, header, out);
        out += "\r\n";
    }
}

void give_joined(const HttpMessage &message, std::string_view name, FieldValue &out) {
    const IndexEntry *header = message.index().find(message.head(), name);
    if (!header)
        return;
    if (header->next_of_name == 0 && !header->is_folded)
        return out.text(header->value.in(message.head()));
    BufferText text;
    append_values(message, *header, text);
    out.text(text.view());
}

HeadBuffer joined_header(std::string_view name) {
    return [name](const HttpMessage &message, FieldValue &out) { give_joined(message, name, out); };
}

void give_cookie(const HttpMessage &message, FieldValue &out) {
    give_joined(message, message.cookie_name(), out);
}

void give_uri(const HttpMessage &request, FieldValue &out) {
    BufferText text;
    out.text(suricata_uri(request.target(), text));
}

void give_reason(const HttpMessage &response, FieldValue &out) {
    if (response.is_http2() || !response.status_message().empty())
        out.text(response.status_message());
}

void give_start_line(const HttpMessage &message, FieldValue &out) {
    const std::string_view line = message.start_line();
    give_if_any(message.is_http2() ? message.head().substr(0, line.size() + 2) : line, out);
}

void give_start(const HttpMessage &message, FieldValue &out) {
    const std::string_view head = message.head();
    const HeaderIndex &index = message.index();
    if (head.empty())
        return;
    if (index.is_canonical() && !index.entries().empty() && !message.truncated &&
        head.substr(message.start_line().size(), 2) == "\r\n")
        return out.text(head);
    BufferText text;
    (text += message.start_line()) += "\r\n";
    append_headers(message, std::nullopt, text);
    if (!index.entries().empty())
        text += "\r\n";
    out.text(text.view());
}

void give_headers(const HttpMessage &message, FieldValue &out) {
    const HeaderIndex &index = message.index();
    if (index.entries().empty())
        return;
    if (index.is_canonical() && !index.find(message.head(), message.cookie_name())) {
        const size_t begin = index.entries().front().name.begin;
        return out.text(
            message.head().substr(begin, index.entries().back().value.end() + 2 - begin));
    }
    BufferText text;
    append_headers(message, message.cookie_name(), text);
    give_if_any(text.view(), out);
}

void give_raw_headers(const HttpMessage &message, FieldValue &out) {
    std::string_view lines = message.header_lines();
    if (message.is_http2())
        lines.remove_suffix(std::min<size_t>(lines.size(), 2));
    give_if_any(lines, out);
}

void give_header_names(const HttpMessage &message, FieldValue &out) {
    BufferText text;
    for (const IndexEntry &header : message.index().entries())
        if (is_listed(message, header))
            (text += "\r\n") += header.name.in(message.head());
    if (text.size() != 0)
        out.text((text += "\r\n\r\n").view());
}

void give_each_header(const HttpMessage &message, FieldValue &out) {
    const HeaderIndex &index = message.index();
    out.list([&] {
        BufferText text;
        for (const IndexEntry &header : index.entries()) {
            if (index.is_canonical()) {
                out.text(message.head().substr(header.name.begin,
                                               header.value.end() - header.name.begin));
            } else if (is_listed(message, header)) {
                text.resize(0);
                append_header(message, header, text);
                out.text(text.view());
            }
        }
    });
}

void give_lower_case(std::string_view name, FieldValue &out) {
    if (std::none_of(name.begin(), name.end(), ascii::is_upper))
        return give_if_any(name, out);
    BufferText text;
    for (const char byte : name)
        text.push_back(ascii::to_lower(byte));
    out.text(text.view());
}

/// The host of an absolute URI or of CONNECT, without the dots at its end.
std::string_view host_in_target(const HttpMessage &request) {
    const std::string_view host = HostAndPort::parse(request.target().authority).host;
    return host.substr(0, host.find_last_not_of('.') + 1);
}

void give_host(const HttpMessage &request, FieldValue &out) {
    std::string_view host = host_in_target(request);
    if (host.empty()) {
        std::string_view authority = request.header(request.host_header_name());
        if (request.is_http2())
            authority.remove_prefix(authority.rfind('@') + 1);
        host = HostAndPort::parse(authority).host;
    }
    give_lower_case(host, out);
}

void give_raw_host(const HttpMessage &request, FieldValue &out) {
    const std::string_view host = request.is_http2() ? "" : host_in_target(request);
    if (host.empty())
        give_joined(request, request.host_header_name(), out);
    else
        give_lower_case(host, out);
}

} // namespace

void add_suricata_buffers(std::vector<FieldSpec> &fields) {
    const auto add = [&](std::string_view name, std::vector<std::string_view> keywords,
                         HeadOf source, HeadBuffer give, std::string_view meaning) {
        fields.push_back(head_buffer(name, meaning, source, Dialect::suricata, std::move(keywords),
                                     std::move(give)));
    };
    constexpr HeadOf request = HeadOf::request;
    constexpr HeadOf response = HeadOf::response;
    constexpr HeadOf either = HeadOf::either;
    constexpr HeadOf any_block = HeadOf::any_block;

    add("suricata_uri", {"http.uri", "http.uri.normalized"}, request, give_uri,
        "The path, query and fragment of the target, decoded once, with the path simplified.");
    add("request_line", {"http.request_line", "http_request_line"}, request, give_start_line,
        "The first line of the request.");
    add("response_line", {"http.response_line", "http_response_line"}, response, give_start_line,
        "The first line of the response.");
    add("reason", {"http.stat_msg"}, response, give_reason,
        "The words after the status code, if there are any. In HTTP/2 it is empty.");
    fields.back().buffers.push_back({{"http_stat_msg"}, {http_event::response}, {Dialect::snort3}});
    add("message_version", {"http.protocol", "http_protocol"}, either,
        head_part(&HttpMessage::version), "The version in the first line of the message.");
    fields.back().buffers.push_back(
        {{"http_version"}, {http_event::request, http_event::response}, {Dialect::snort3}});
    add("start", {"http.start", "http_start"}, either, give_start,
        "The first line, all headers in the form of `suricata_headers`, and a blank line.");
    add("suricata_headers", {"http.header"}, any_block, give_headers,
        "A line `Name: value` for each header but the cookies. HTTP/1 has one line for each name, "
        "with commas between its values.");
    add("suricata_raw_headers", {"http.header.raw"}, any_block, give_raw_headers,
        "All of the head after its first line.");
    add("header_names", {"http.header_names", "http_header_names"}, any_block, give_header_names,
        "A line break, a line with the name of each header, and a blank line.");
    add("request_header", {"http.request_header"}, HeadOf::request_block, give_each_header,
        "Each header of the request, as `Name: value`.");
    fields.back().type = FieldType::structure;
    add("response_header", {"http.response_header"}, HeadOf::response_block, give_each_header,
        "Each header of the response, as `Name: value`.");
    fields.back().type = FieldType::structure;
    add("host", {"http.host"}, request, give_host,
        "The host that the request names, in lower case. An IPv6 address has its brackets.");
    add("raw_host", {"http.host.raw"}, request, give_raw_host,
        "The host in the target, or else the `Host` header as it was sent.");
    add("cookie_header", {"http.cookie"}, any_block, give_cookie,
        "The `Cookie` or `Set-Cookie` headers, with commas between them.");
    add("user_agent_header", {"http.user_agent"}, request, joined_header("user-agent"),
        "The `User-Agent` headers.");
    add("accept_header", {"http.accept", "http_accept"}, request, joined_header("accept"),
        "The `Accept` headers.");
    add("accept_encoding_header", {"http.accept_enc", "http_accept_enc"}, request,
        joined_header("accept-encoding"), "The `Accept-Encoding` headers.");
    add("accept_language_header", {"http.accept_lang", "http_accept_lang"}, request,
        joined_header("accept-language"), "The `Accept-Language` headers.");
    add("referer_header", {"http.referer", "http_referer"}, request, joined_header("referer"),
        "The `Referer` headers.");
    add("connection_header", {"http.connection", "http_connection"}, either,
        joined_header("connection"), "The `Connection` headers.");
    add("content_type_header", {"http.content_type", "http_content_type"}, either,
        joined_header("content-type"), "The `Content-Type` headers, with their parameters.");
    add("content_length_header", {"http.content_len", "http_content_len"}, either,
        joined_header("content-length"), "The first `Content-Length` header.");
    add("server_header", {"http.server"}, response, joined_header("server"),
        "The `Server` headers.");
    add("location_header", {"http.location"}, response, joined_header("location"),
        "The `Location` headers.");
}

} // namespace weir::proto
