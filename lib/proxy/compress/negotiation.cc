#include "proxy/compress/negotiation.hh"

#include "proxy/core/client.hh"
#include "proxy/http/syntax.hh"

namespace weir::proxy {
namespace {

/// `parameters` are what follows a coding's name, such as ` q=0.5`.
bool has_weight(std::string_view parameters) {
    const std::string_view weight = ascii::trim(parameters);
    return !ascii::starts_with(weight, "q") ||
           weight.find_first_of("123456789") != std::string_view::npos;
}

/// TLS may have ended at another proxy in front of this one.
bool came_over_tls(const Exchange &x, const Headers &fields) {
    return x.is_tls() || ascii::contains(fields.joined("x-forwarded-proto"), "https") ||
           ascii::contains(fields.joined("forwarded"), "https");
}

} // namespace

bool is_compressible(std::string_view media_type) {
    static constexpr std::string_view types[] = {"application/javascript",
                                                 "application/json",
                                                 "application/wasm",
                                                 "application/x-javascript",
                                                 "application/x-ndjson",
                                                 "application/xml",
                                                 "application/yaml",
                                                 "application/vnd.ms-fontobject",
                                                 "font/otf",
                                                 "font/ttf",
                                                 "image/bmp",
                                                 "image/vnd.microsoft.icon",
                                                 "image/x-icon"};
    const std::string_view suffix = media_type.substr(media_type.rfind('+') + 1);
    // The events of a stream are small, and some clients cannot read them compressed.
    return (ascii::starts_with(media_type, "text/") && media_type != "text/event-stream") ||
           suffix == "json" || suffix == "xml" ||
           std::find(std::begin(types), std::end(types), media_type) != std::end(types);
}

bool accepts_gzip(const HttpRequest &request) {
    const std::string joined = request.headers.joined("accept-encoding");
    bool accepts_any = false;
    for (std::string_view list = joined; !list.empty();) {
        std::string_view parameters = take_member(list);
        const std::string_view name = ascii::trim(ascii::take_until(parameters, ';'));
        if (ascii::same(name, "gzip") || ascii::same(name, "x-gzip"))
            return has_weight(parameters);
        accepts_any |= name == "*" && has_weight(parameters);
    }
    return accepts_any;
}

bool may_leak_secret(const Exchange &x) {
    const Headers &fields = x.head<HttpRequest>().headers;
    const bool has_credentials =
        fields.get("authorization") || fields.get("cookie") || x.client().is_authenticated;
    return x.head<HttpReply>().headers.get("set-cookie") ||
           (has_credentials && came_over_tls(x, fields));
}

} // namespace weir::proxy
