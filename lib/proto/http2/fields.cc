// The EVE names are those of Suricata, which writes HTTP/2 as records of the type `http`.
#include "proto/http2/fields.hh"

#include "base/text_file.hh"
#include "proto/http/buffers.hh"
#include "proto/http2/keywords.hh"
#include "proto/http2/names.hh"

namespace weir::proto {
namespace {

/// A field of the head that `sender` has sent.
template <typename Get>
FieldSpec sent_field(Direction sender, std::string_view name, std::string_view meaning, Get get) {
    return field<Http2Detail>(name, meaning, [sender, get](const Http2Detail &http2) {
        const HttpMessage *head = http2.exchange->head(sender);
        return head ? std::optional(std::invoke(get, *head)) : std::nullopt;
    });
}

/// What a record shows of a header's value. It keeps the scheme of an authorization.
std::string_view loggable_value(std::string_view name, std::string_view value,
                                std::string &storage) {
    constexpr std::string_view redacted = "***";
    constexpr std::string_view secret_words[] = {"cookie",  "token",  "secret",  "password",
                                                 "api-key", "apikey", "session", "authorization"};
    constexpr std::string_view schemes[] = {"Basic", "Bearer", "Digest", "Negotiate", "NTLM"};
    if (std::none_of(std::begin(secret_words), std::end(secret_words),
                     [&](std::string_view word) { return ascii::contains(name, word); }))
        return value;
    const std::string_view first_word = ascii::take_word(value);
    for (const std::string_view scheme : schemes)
        if (ascii::same(first_word, scheme))
            return storage = fmt::format("{} {}", first_word, redacted);
    return redacted;
}

/// Calls `visit(name, value)` for each header whose name is known.
template <typename Visit>
void for_each_named_header(const HttpMessage &message, Visit &&visit) {
    for (const HeaderIndex::Entry &header : message.index().entries())
        if (header.name.size != 0)
            visit(header.name.in(message.head()), header.value.in(message.head()));
}

void write_block(const Http2Block &block, FieldValue &out) {
    for (const uint32_t size : block.table_sizes.values())
        out.object([&] { out.member("table_size_update").number(size); });
    std::string storage;
    for_each_named_header(block.message, [&](std::string_view name, std::string_view value) {
        out.object([&] {
            out.member("name").text(name);
            out.member("value").text(loggable_value(name, value, storage));
        });
    });
}

auto headers_of(Direction sender) {
    return [sender](const Http2Detail &http2, FieldValue &out) {
        const auto &blocks = http2.exchange->sides[sender].blocks;
        bool has_any = false;
        for (const auto &block : blocks)
            for_each_named_header(block->message, [&](auto, auto) { has_any = true; });
        if (has_any)
            out.list([&] {
                for (const auto &block : blocks)
                    write_block(*block, out);
            });
    };
}

void write_settings(const std::vector<Http2Setting> &settings, FieldValue &out) {
    const auto has_name = [](Http2Setting setting) {
        return setting.id != 0 && setting.id <= std::size(http2_setting_names);
    };
    if (std::none_of(settings.begin(), settings.end(), has_name))
        return;
    out.member("settings").list([&] {
        for (const Http2Setting setting : settings)
            if (has_name(setting))
                out.object([&] {
                    out.member("settings_id")
                        .text(joined_words(http2_setting_names[setting.id - 1]));
                    out.member("settings_value").number(setting.value);
                });
    });
}

auto frames_of(Direction sender) {
    return [sender](const Http2Detail &http2, FieldValue &out) {
        const Http2Side &side = http2.exchange->sides[sender];
        out.object([&] {
            write_settings(side.settings, out);
            if (sender == to_server && !side.priorities.values().empty())
                out.member("priority").number(side.priorities.values().front());
            if (side.error_codes.values().empty())
                return;
            const uint32_t code = side.error_codes.values().front();
            out.member("error_code")
                .text(code < std::size(http2_error_names)
                          ? joined_words(http2_error_names[code], http2.exchange->stream != 0)
                          : std::to_string(code));
        });
    };
}

std::optional<unsigned> final_status(const Http2Detail &http2) {
    const HttpMessage *response = http2.exchange->head(to_client);
    return response && response->status != 0 ? std::optional(response->status) : std::nullopt;
}

std::optional<uint64_t> declared_length(const Http2Detail &http2) {
    for (const Direction sender : {to_client, to_server})
        if (const HttpMessage *head = http2.exchange->head(sender))
            if (const auto length = number_in<uint64_t>(head->header("content-length")))
                return length;
    return std::nullopt;
}

void give_each_name(const HttpMessage &message, FieldValue &out) {
    out.list([&] {
        for_each_named_header(message, [&](std::string_view name, auto) { out.text(name); });
    });
}

/// A rule that tests frames too reads the buffers at the event of the frames.
void offer_buffers_with_frames(std::vector<FieldSpec> &fields) {
    for (FieldSpec &field : fields) {
        for (RuleKeyword &keyword : field.buffers) {
            if (keyword.events.has(http2_event::request))
                keyword.events.add(http2_event::client_frames);
            if (keyword.events.has(http2_event::response))
                keyword.events.add(http2_event::server_frames);
        }
    }
}

std::vector<FieldSpec> http2_fields() {
    std::vector<FieldSpec> fields = {
        field<Http2Detail>("version", "Always `2`.",
                           [](const Http2Detail &) { return std::string_view("2"); }),
        structured_field<Http2Detail>(
            "request_headers",
            "Each header that the client has sent, as `name` and `value`, and each "
            "`table_size_update`. The values of cookies and credentials are left out.",
            headers_of(to_server)),
        structured_field<Http2Detail>(
            "response_headers",
            "Each header that the server has sent, including those of a pushed request, in the "
            "form of `request_headers`.",
            headers_of(to_client)),
        sent_field(to_server, "hostname", "The host that the request names, in lower case.",
                   [](const HttpMessage &request) { return host_of(request).name; })
            .in_flow_record(),
        sent_field(to_server, "http_method", "The request's `:method`.", &HttpMessage::method)
            .in_flow_record(),
        sent_field(to_server, "path", "The request's `:path`.", &HttpMessage::raw_uri)
            .logged_as("url")
            .in_flow_record(),
        sent_field(to_server, "user_agent", "The `user-agent` header.",
                   [](const HttpMessage &request) { return request.header("user-agent"); })
            .logged_as("http_user_agent")
            .in_flow_record(),
        field<Http2Detail>("status", "The status code of the final response.", final_status)
            .in_flow_record(),
        field<Http2Detail>("length",
                           "The `content-length` of the response, or else of the request.",
                           declared_length),
        field<Http2Detail>("stream_id", "The number of the stream, or 0 for the connection.",
                           [](const Http2Detail &http2) { return http2.exchange->stream; })
            .logged_as("http2.stream_id"),
        structured_field<Http2Detail>(
            "client_frames", "The client's `settings`, and its first `priority` and `error_code`.",
            frames_of(to_server))
            .logged_as("http2.request"),
        structured_field<Http2Detail>("server_frames",
                                      "The server's `settings`, and its first `error_code`.",
                                      frames_of(to_client))
            .logged_as("http2.response"),
        head_buffer("header_name", "The name of each header.", HeadOf::any_block, Dialect::suricata,
                    {"http2.header_name"}, give_each_name),
    };
    fields.back().type = FieldType::structure;
    add_head_buffers(fields);
    offer_buffers_with_frames(fields);
    return fields;
}

} // namespace

Http2Detail::Http2Detail(std::shared_ptr<const Http2Exchange> known, Direction from)
    : exchange(std::move(known)), sender(from) {
    schema = &http2_protocol();
    tx_id = exchange->number;
    orientation = exchange->client;
    response = sender == to_client ? exchange->head(to_client) : nullptr;
    request = sender == to_server || response ? exchange->head(to_server) : nullptr;
}

Schema http2_schema() {
    Schema schema{
        "http2",
        "HTTP/2 without TLS, on any port. Its records have the type `http`.",
        {{"request",
          "The client has sent a block of headers: the head of a request, or its trailers.",
          EventSpec::message, true, to_server, true},
         {"response",
          "The server has sent a block of headers: the head of an interim or a final response, "
          "its trailers, or a pushed request.",
          EventSpec::message, true, to_client, true},
         {"body",
          "A piece of the body of a request or a response, without its codings. Each body is a "
          "stream.",
          EventSpec::stream, true},
         {"transaction",
          "A stream is over, or a frame of the whole connection has come. It has headers, "
          "settings, a priority or an error code."},
         {"client_frames", "The client has sent its last frame of a transaction.",
          EventSpec::message, true, to_server},
         {"server_frames", "The server has sent its last frame of a transaction.",
          EventSpec::message, true, to_client}},
        http2_fields(),
        http2_event::transaction,
        http2_tests()};
    schema.record_type = "http";
    return schema;
}

} // namespace weir::proto
