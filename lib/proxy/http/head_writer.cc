#include "proxy/http/head_writer.hh"

#include "proxy/http/syntax.hh"

namespace weir::proxy {
namespace {

/// Puts a head together in one piece of a block.
class HeadBuilder {
  public:
    /// `varying_size` is that of the texts, other than the fields, whose size has no bound.
    HeadBuilder(const Headers &headers, size_t varying_size) : _headers(headers) {
        size_t size = varying_size + max_fixed_size;
        for (const Header &field : headers)
            size += field.name.size() + field.value.size() + 4;
        _start = _at = Slices::room(size).bytes;
    }

    template <typename... Texts>
    void add(const Texts &...texts) {
        (put(texts), ...);
    }
    void add_fields() {
        for (const Header &field : _headers)
            add(field.name, ": ", field.value, "\r\n");
    }
    void add_length(uint64_t length) { add("Content-Length: ", digits(length), "\r\n"); }
    void add_upgrade(std::string_view protocol) {
        if (!is_field_value(protocol))
            throw HttpError("Upgrade has a control byte");
        add("Connection: upgrade\r\nUpgrade: ", protocol, "\r\n");
    }
    std::string_view digits(uint64_t number) {
        const char *end = std::to_chars(_digits.begin(), _digits.end(), number).ptr;
        return {_digits.data(), static_cast<size_t>(end - _digits.data())};
    }
    void finish(Slices &output) {
        put("\r\n");
        output.commit(_at - _start);
    }

  private:
    static constexpr size_t max_fixed_size = 160;

    void put(std::string_view text) { _at = std::copy(text.begin(), text.end(), _at); }

    const Headers &_headers;
    char *_start;
    char *_at;
    std::array<char, 20> _digits{};
};

} // namespace

BodyWriter write_request(const HttpRequest &request, std::string_view default_host, bool closes,
                         Slices &output) {
    const std::string_view host = request.host().empty() ? default_host : request.host();
    HeadBuilder head(request.headers, request.method().size() + request.target().size() +
                                          host.size() + request.upgrade.size());
    head.add(request.method(), " ", request.target(), " HTTP/1.1\r\nHost: ", host, "\r\n");
    head.add_fields();
    const bool is_chunked = request.has_body && !request.length;
    if (request.length)
        head.add_length(*request.length);
    else if (is_chunked)
        head.add("Transfer-Encoding: chunked\r\n");
    if (!request.upgrade.empty())
        head.add_upgrade(request.upgrade);
    else if (closes)
        head.add("Connection: close\r\n");
    head.finish(output);
    return is_chunked ? BodyWriter(BodyEnd::chunks)
                      : BodyWriter(BodyEnd::length, request.length.value_or(0));
}

BodyWriter write_reply(const HttpReply &reply, ReplyForm &form, Slices &output) {
    const unsigned status = reply.status();
    HeadBuilder head(reply.headers, reply.reason().size() + reply.upgrade.size());
    head.add("HTTP/1.1 ", head.digits(status), " ", reply.reason(), "\r\n");
    head.add_fields();
    if (reply.length && status >= 200 && status != 204)
        head.add_length(*reply.length);

    BodyEnd end = BodyEnd::close;
    if (status == 101)
        head.add_upgrade(reply.upgrade);
    else if (form.is_to_head || !status_has_body(status))
        end = BodyEnd::absent;
    else if (reply.length)
        end = BodyEnd::length;
    else if (form.version >= 11)
        end = BodyEnd::chunks;
    form.closes |= end == BodyEnd::close;

    if (end == BodyEnd::chunks)
        head.add("Transfer-Encoding: chunked\r\n");
    if (status >= 200 && (form.closes || form.version == 10))
        head.add("Connection: ", form.closes ? "close" : "keep-alive", "\r\n");
    head.finish(output);
    return BodyWriter(end, reply.length.value_or(0));
}

} // namespace weir::proxy
