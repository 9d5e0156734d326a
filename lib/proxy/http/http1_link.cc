// Speaks HTTP/1.1 to a server.
#include <fmt/format.h>

#include "proxy/http/date.hh"
#include "proxy/http/head_writer.hh"
#include "proxy/http/protocol.hh"
#include "proxy/pool/server_link.hh"

namespace weir::proxy {
namespace {

constexpr size_t max_reply_head = 64 << 10;
/// For all the interim replies to one request together.
constexpr size_t max_interim_size = 256 << 10;
/// A short reply waits this long for its end. If its server dies meanwhile, no byte has reached the
/// client, and so the request can still go to another server.
constexpr Time max_hold_time = 20 * millisecond;
constexpr size_t max_held_size = 64 << 10;

/// What a request's tag says of it.
enum RequestTag : uint8_t { is_head = 1, offers_upgrade = 2, ends_connection = 4 };

class Http1Link final : public ServerLink {
  public:
    explicit Http1Link(std::shared_ptr<Backend> backend)
        : ServerLink(std::move(backend)), _hold_timer(lane().scheduler, [this] {
              if (!is_closed())
                  release_reply();
          }) {}

  private:
    uint64_t write_head(Exchange &x) override {
        const auto &request = x.head<HttpRequest>();
        // A server that ignores the body of such a request would read it as the next request.
        const bool closes = (request.is_safe() && request.has_body && request.length != 0U) ||
                            (request.is_last && leads_to_program());
        _writer = write_request(request, request.host().empty() ? default_host() : "", closes,
                                channel().output);
        return (request.method() == "HEAD" ? is_head : 0) | (closes ? ends_connection : 0) |
               (request.upgrade.empty() ? 0 : offers_upgrade);
    }

    std::string default_host() const {
        const Server &server = *backend()->server;
        const bool is_ipv6 = server.host.find(':') != std::string::npos;
        return is_ipv6 ? server.name : fmt::format("{}:{}", server.host, server.endpoint.port);
    }

    void write_body(Slices &body, bool last) override {
        _writer.write(body, last, channel().output);
        if (!last || !_is_tunnel)
            return;
        channel().end_output();
        end_after_reply();
    }

    void read() override {
        while (!is_closed() && !channel().input.empty()) {
            if (_requests.empty())
                throw HttpError("bytes that nobody asked for");
            if (!_is_in_body && !read_head())
                return;
            if (_is_in_body && !read_body())
                return;
        }
    }

    /// Returns whether there was a whole head, which may be an interim one.
    bool read_head() {
        // CGI scripts often end lines with a bare LF, and their clients accept that. A program's
        // connection has only one client, so no misreading could give a reply to another.
        const bool is_lenient = leads_to_program();
        const auto take_head = is_lenient ? take_head_with_crlf : take_text;
        const size_t size = _scanner.scan(channel().input, max_reply_head, is_lenient);
        if (size == 0)
            return false;
        Exchange *x = front_exchange();
        StatusLine line{};
        Framing framing;
        if (x) {
            auto &reply = x->make<HttpReply>(*x, 200);
            framing =
                parse_reply(take_head(channel().input, size, x->arena()), line, reply.headers);
            take_reply(*x, reply, line, framing);
        } else {
            std::pmr::monotonic_buffer_resource scratch;
            Headers unwanted(scratch);
            framing = parse_reply(take_head(channel().input, size, scratch), line, unwanted);
        }
        if (line.status >= 200 || line.status == 101)
            begin_body(line.status, framing);
        else if ((_interim_size += size) > max_interim_size)
            throw HttpError("there are too many interim replies");
        return true;
    }

    void take_reply(Exchange &x, HttpReply &reply, const StatusLine &line, const Framing &framing) {
        if (line.status != reply.status())
            reply.set_status(line.status);
        reply.set_reason(line.reason);
        reply.version = framing.version;
        if (line.status < 200 && line.status != 101) {
            // The proxy has sent its own 100 Continue.
            if (line.status != 100 && x.head<HttpRequest>().takes_interim_replies)
                x.pass_interim(reply);
            return;
        }
        if (line.status == 101)
            reply.upgrade = framing.upgrade;
        else
            reply.length = framing.length;
        if (!reply.headers.get("date"))
            reply.headers.add("Date", http_date(lane().scheduler.wall_time()));
        x.set_head(Direction::reply, &reply);
    }

    void begin_body(unsigned status, const Framing &framing) {
        const Request &request = _requests.front();
        BodyEnd end = BodyEnd::close;
        if (status == 101)
            switch_protocols(request);
        else if ((request.tag & is_head) != 0 || !status_has_body(status))
            end = BodyEnd::absent;
        else if (framing.is_chunked || framing.length)
            end = framing.is_chunked ? BodyEnd::chunks : BodyEnd::length;
        if (end == BodyEnd::close && request.forward)
            request.forward->exchange.head<HttpReply>().ends_at_close = true;
        // A server that refuses a request before its end may never read the rest.
        const bool is_refused_early =
            status >= 300 && request.forward && !request.forward->is_request_complete();
        if (!_is_tunnel && (!framing.keeps_alive || end == BodyEnd::close || is_refused_early ||
                            (request.tag & ends_connection) != 0))
            end_after_reply();
        _reader = BodyReader(end, framing.length.value_or(0));
        _is_in_body = _is_held = true;
        _interim_size = _held_size = 0;
    }

    void switch_protocols(const Request &request) {
        if ((request.tag & offers_upgrade) == 0 || !request.forward)
            throw HttpError("it switches protocols without being asked");
        request.forward->reopen();
        _writer = BodyWriter(BodyEnd::close);
        _is_tunnel = true;
    }

    /// Returns whether the body has ended.
    bool read_body() {
        Slices body;
        if (_reader.read(channel().input, body)) {
            finish(body);
            return true;
        }
        _held_size += body.size();
        deliver(body);
        if (!_is_held || is_closed())
            return false;
        const uint64_t rest = _reader.end() == BodyEnd::length ? _reader.plain_bytes() : 0;
        if (_is_tunnel || _held_size + rest > max_held_size)
            release_reply();
        else if (!_hold_timer.is_set())
            _hold_timer.set_after(max_hold_time);
        return false;
    }

    void release_reply() {
        _hold_timer.cancel();
        if (std::exchange(_is_held, false))
            start_reply();
    }

    void finish(Slices &body) {
        Slices &trailers = _reader.trailers;
        if (Exchange *x = trailers.size() > 2 ? front_exchange() : nullptr)
            parse_trailers(take_text(trailers, trailers.size(), x->arena()),
                           x->head<HttpReply>().trailers);
        trailers.clear();
        // Whatever follows the last reply must not be taken for the reply to another request.
        if (_requests.size() == 1 && !channel().input.empty())
            end_after_reply();
        _is_in_body = false;
        _hold_timer.cancel();
        finish_reply(0, body, std::exchange(_is_held, false));
    }

    bool read_end() override {
        // No other server could answer in a program's place, so its client gets what there is.
        if (_is_in_body && leads_to_program() && _reader.end() != BodyEnd::close && !is_closed())
            release_reply();
        if (!_is_in_body || _reader.end() != BodyEnd::close ||
            (channel().has_unproven_end() && !_is_tunnel))
            return false;
        Slices none;
        finish(none);
        return true;
    }

    bool has_partial_reply() const override { return _is_in_body || !channel().input.empty(); }
    bool is_tunnel() const override { return _is_tunnel; }

    Channel *request_bypass() override { return _writer.is_plain() ? &channel() : nullptr; }
    void on_request_bypassed(size_t size) override { _writer.skip(size); }
    Bypass bypass() override {
        const Exchange *x = _is_in_body && !_is_held && !is_closed() ? front_exchange() : nullptr;
        return {x ? x->bypass(Direction::reply) : nullptr, _reader.plain_bytes()};
    }
    void on_bypassed(size_t size) override {
        _reader.skip(size);
        front_exchange()->bypassed(Direction::reply, size);
        if (_reader.plain_bytes() != 0)
            return;
        Slices none;
        finish(none);
        update();
    }

    HeadScanner _scanner;
    BodyReader _reader;
    BodyWriter _writer;
    Timer _hold_timer;
    size_t _interim_size = 0;
    size_t _held_size = 0;
    bool _is_in_body = false;
    /// The reply has a head, and its exchange has not been told to start it.
    bool _is_held = false;
    bool _is_tunnel = false;
};

} // namespace

std::unique_ptr<ServerLink> make_http1_link(std::shared_ptr<Backend> backend) {
    return std::make_unique<Http1Link>(std::move(backend));
}

} // namespace weir::proxy
