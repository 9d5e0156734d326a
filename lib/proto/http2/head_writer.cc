#include "proto/http2/head_writer.hh"

#include "base/ascii.hh"
#include "base/text_file.hh"

namespace weir::proto {
namespace {

constexpr std::string_view http2_version = "HTTP/2";

HeadSpan append_part(std::string &text, std::string_view part, std::string_view after) {
    const HeadSpan span{static_cast<uint32_t>(text.size()), static_cast<uint32_t>(part.size())};
    text.append(part).append(after);
    return span;
}

bool ends_a_line(std::string_view text) {
    return std::any_of(text.begin(), text.end(),
                       [](char byte) { return byte == '\r' || byte == '\n' || byte == '\0'; });
}

} // namespace

void Http2HeadWriter::add(std::string_view name, std::string_view value) {
    _is_malformed |= ends_a_line(name) || ends_a_line(value);
    const HeadSpan name_span = append_part(_lines, name, ": ");
    _headers.push_back({name_span, append_part(_lines, value, "\r\n")});
}

const Http2HeadWriter::Header *Http2HeadWriter::find(std::string_view name) const {
    for (const Header &header : _headers)
        if (header.name.in(_lines) == name)
            return &header;
    return nullptr;
}

std::string_view Http2HeadWriter::value_of(std::string_view name) const {
    const Header *header = find(name);
    return header ? header->value.in(_lines) : std::string_view();
}

void Http2HeadWriter::write_start_line(HttpMessage &message, std::string &head) const {
    if (message._is_request) {
        const std::string_view method = value_of(":method");
        const bool names_tunnel = method == "CONNECT" && !has(":path");
        message._method = append_part(head, method, " ");
        message._uri = append_part(head, value_of(names_tunnel ? ":authority" : ":path"), " ");
        message._version = append_part(head, http2_version, "\r\n");
    } else {
        message._version = append_part(head, http2_version, " ");
        message._status_code = append_part(head, value_of(":status"), "\r\n");
        message.status = number_in<unsigned>(value_of(":status")).value_or(0);
    }
    message._line_size = head.size();
}

HttpMessage Http2HeadWriter::finish(bool is_request) {
    HttpMessage message;
    message._is_request = is_request;
    message._is_http2 = true;
    std::string head;
    write_start_line(message, head);
    head.append(_lines).append("\r\n");

    // Snort's headers begin after the pseudo-headers.
    uint32_t headers_begin = message._line_size;
    for (Header header : _headers) {
        header.name.begin += message._line_size;
        header.value.begin += message._line_size;
        message._index.add(header.name, header.value);
        const std::string_view name = header.name.in(head);
        if (name.substr(0, 1) == ":" && header.name.begin == headers_begin)
            headers_begin = header.value.end() + 2;
        else if (ascii::same(name, "content-type"))
            message._content_type = header.value;
        else if (ascii::same(name, message.cookie_name()))
            message._cookies.push_back(header.value);
    }
    message._headers_begin = headers_begin - (is_request ? 0 : 2);
    message._index.finish(head);
    message._head.append(head);
    message.keep();
    clear();
    return message;
}

void Http2HeadWriter::clear() {
    _lines.clear();
    _headers.clear();
    _is_malformed = false;
}

HttpFraming http2_framing(const HttpMessage &message) {
    HttpFraming framing;
    for (const HeaderIndex::Entry &header : message.index().entries()) {
        const std::string_view name = header.name.in(message.head());
        if (!ascii::same(name, "content-length") && !ascii::same(name, "transfer-encoding"))
            framing.add(name, header.value.in(message.head()), true);
    }
    framing.finish(message.is_request(), http2_version);
    framing.length.reset();
    return framing;
}

} // namespace weir::proto
