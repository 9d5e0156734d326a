#include "proxy/stages/access_log.hh"

#include "proxy/cache/outcome.hh"
#include "proxy/core/client.hh"
#include "weir/framer.hh"

namespace weir::proxy {

void AccessLogStage::redirect(const output::Log *log) {
    tick();
    _is_open = log != nullptr;
    if (log)
        _log.redirect(*log);
}

void AccessLogStage::tick() {
    if (_is_open)
        _log.flush();
}

Step AccessLogStage::request(Exchange &x, AccessState &state) {
    state.began = x.client().lane.now();
    if (const auto *request = x.find_head<HttpRequest>()) {
        state.method = request->method();
        state.host = request->host();
        state.target = request->target();
        state.user_agent = request->headers.get("user-agent");
        state.referer = request->headers.get("referer");
    } else if (const auto *message = x.find_head<RequestMessage>()) {
        state.message_bytes[0] = message->bytes.size();
    }
    return Step::next();
}

Step AccessLogStage::reply(Exchange &x, AccessState &state) {
    if (const auto *reply = x.find_head<HttpReply>())
        state.status = reply->status();
    else if (const auto *message = x.find_head<ReplyMessage>())
        state.message_bytes[1] = message->bytes.size();
    return Step::next();
}

void AccessLogStage::done(Exchange &x, AccessState &state) {
    if (!_is_open)
        return;
    const Scheduler &clock = x.client().lane.scheduler;
    begin(clock.wall_time(), "access");
    add_end("src_ip", "src_port", x.client_address());
    add_end("dest_ip", "dest_port", x.local_address());
    json().word("proto", "TCP");
    if (const auto *request = x.find_head<HttpRequest>())
        add_http(*request, state);

    const bool is_to_head = state.method == "HEAD";
    json().open_object("proxy");
    json().flag("tls", x.is_tls());
    if (!x.server().empty())
        json().text("server", x.server());
    if (const std::string_view outcome = x.meta<CacheOutcome>().word; !outcome.empty())
        json().word("cache", outcome);
    json().number("request_bytes", x.body_bytes(Direction::request) + state.message_bytes[0]);
    json().number("reply_bytes",
                  is_to_head ? 0 : x.body_bytes(Direction::reply) + state.message_bytes[1]);
    json().number("microseconds", (clock.now() - state.began) / microsecond);
    json().flag("complete", !x.was_cut());
    json().close_object();
    finish();
    _records.store(_log.records(), std::memory_order_relaxed);
}

void AccessLogStage::add_end(std::string_view address_name, std::string_view port_name,
                             const Endpoint &end) {
    json().address(address_name, end.address, end.ip_version);
    json().number(port_name, end.port);
}

void AccessLogStage::add_http(const HttpRequest &request, const AccessState &state) {
    json().open_object("http");
    json().text("hostname", state.host);
    json().text("url", state.target);
    json().text("http_method", state.method);
    json().word("protocol", request.version == 20   ? "HTTP/2"
                            : request.version == 11 ? "HTTP/1.1"
                                                    : "HTTP/1.0");
    if (state.user_agent)
        json().text("http_user_agent", *state.user_agent);
    if (state.referer)
        json().text("http_refer", *state.referer);
    if (state.status != 0)
        json().number("status", state.status);
    json().close_object();
}

} // namespace weir::proxy
