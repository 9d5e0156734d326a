// The EVE names are those of Suricata's extended logging. buffers.hh adds the rule buffers.
#include "proto/http/fields.hh"

#include "proto/http/buffers.hh"
#include "proto/http/content_range.hh"
#include "proto/mime/parameters.hh"

namespace weir::proto {
namespace {

template <typename Get>
FieldSpec request_field(std::string_view name, std::string_view meaning, Get get) {
    return field<HttpDetail>(name, meaning, [get](const HttpDetail &http) {
        return http.request ? std::optional(std::invoke(get, *http.request)) : std::nullopt;
    });
}

template <typename Get>
FieldSpec response_field(std::string_view name, std::string_view meaning, Get get) {
    return field<HttpDetail>(name, meaning, [get](const HttpDetail &http) {
        return http.response ? std::optional(std::invoke(get, *http.response)) : std::nullopt;
    });
}

FieldSpec http_count(std::string_view name, std::string_view meaning, uint64_t HttpCounts::*count) {
    const auto get = [count](const HttpDetail &http) {
        return http.counts ? std::optional(http.counts->*count) : std::nullopt;
    };
    return field<HttpDetail>(name, meaning, get).not_logged().in_flow_record();
}

auto header_named(std::string_view name) {
    return [name](const HttpMessage &message) { return message.header(name); };
}

std::optional<uint16_t> host_port(const HttpDetail &http) {
    const uint16_t port = http.request ? port_of(*http.request) : 0;
    return port != 0 ? std::optional(port) : std::nullopt;
}

std::string_view media_type(const HttpMessage &response) {
    return without_parameters(response.content_type());
}

void write_content_range(const HttpDetail &http, FieldValue &out) {
    const std::string_view header = http.response ? http.response->header("content-range") : "";
    if (header.empty())
        return;
    out.object([&] {
        out.member("raw").text(header);
        const std::optional<ContentRange> found = ContentRange::parse(header);
        if (!found)
            return;
        out.member("start").number(found->range.start);
        out.member("end").number(found->range.end);
        if (found->total_size)
            out.member("size").number(*found->total_size);
    });
}

std::optional<unsigned> status_of(const HttpDetail &http) {
    if (http.counts && http.counts->responses != 0)
        return http.counts->status;
    if (http.response && http.response->status != 0)
        return http.response->status;
    return std::nullopt;
}

std::optional<uint64_t> body_length(const HttpDetail &http) {
    return http.counts ? std::nullopt : std::optional(http.body_size);
}

std::vector<FieldSpec> http_fields() {
    std::vector<FieldSpec> fields = {
        http_count("requests", "The number of requests in the flow.", &HttpCounts::requests),
        http_count("responses", "The number of final responses in the flow.",
                   &HttpCounts::responses),
        request_field("hostname", "The host that the request names, in lower case.",
                      [](const HttpMessage &request) { return host_of(request).name; })
            .in_flow_record(),
        field<HttpDetail>("port", "The port that the request names with its host.", host_port)
            .logged_as("http_port"),
        request_field("url", "The target of the request, as it was sent.", &HttpMessage::raw_uri)
            .logged_if_empty()
            .in_flow_record(),
        request_field("uri", "The target in its normal form.", &HttpMessage::uri)
            .not_logged()
            .in_flow_record(),
        request_field("user_agent", "The `User-Agent` header.", header_named("user-agent"))
            .logged_as("http_user_agent")
            .in_flow_record(),
        request_field("xff", "The `X-Forwarded-For` header.", header_named("x-forwarded-for")),
        request_field("referer", "The `Referer` header.", header_named("referer"))
            .logged_as("http_refer"),
        request_field("method", "The method, such as `GET`.", &HttpMessage::method)
            .logged_as("http_method")
            .logged_if_empty()
            .in_flow_record(),
        request_field("protocol", "The request's version, such as `HTTP/1.1`.",
                      &HttpMessage::version),
        response_field("content_type", "The response's `Content-Type`, without its parameters.",
                       media_type)
            .logged_as("http_content_type"),
        structured_field<HttpDetail>(
            "content_range",
            "The `Content-Range` of the response: `raw`, `start`, `end` and `size`.",
            write_content_range),
        field<HttpDetail>("status", "The status code of the response.", status_of).in_flow_record(),
        response_field("redirect", "The response's `Location` header.", header_named("location")),
        field<HttpDetail>("length",
                          "In a transaction, the size of the response's body without chunk framing "
                          "and before decompression.",
                          body_length),
    };
    add_head_buffers(fields);
    return fields;
}

} // namespace

// The copy may keep pointing into the event's bytes, which live as long as the arena's contents.
HttpDetail &lasting_detail(const HttpMessage &message, Arena &arena) {
    return arena.make<HttpDetail>(arena.make<HttpMessage>(message));
}

Schema http_schema() {
    return {
        "http",
        "HTTP/1, on any port.",
        {{"request", "The head of a request is whole, or was cut short.", EventSpec::message, true,
          to_server},
         {"response",
          "The head of a response is whole, or was cut short. `100 Continue` is a response too.",
          EventSpec::message, true, to_client},
         {"body",
          "A piece of the body of a request or a response, without chunk framing and codings. "
          "Each body is a stream.",
          EventSpec::stream, true},
         {"transaction", "A final response has ended, or a request is known to get none."},
         {"tunnel",
          "A response has accepted a CONNECT or an upgrade. The stream is what both ends send "
          "afterwards.",
          EventSpec::opens_stream}},
        http_fields(),
        http_event::transaction};
}

} // namespace weir::proto
