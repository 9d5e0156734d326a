#include "proto/http/buffers.hh"

#include <algorithm>

namespace weir::proto {
namespace {

/// Snort 2 has every buffer of a message, even if that is empty. The other dialects share those that
/// are the same for them.
void add_snort2_buffers(std::vector<FieldSpec> &fields) {
    const auto add = [&](std::string_view name, std::string_view keyword, HeadOf source,
                         std::string_view (HttpMessage::*part)() const, std::string_view meaning) {
        fields.push_back(head_buffer(
            name, meaning, source, Dialect::snort2, {keyword},
            [part](const HttpMessage &message, FieldValue &out) { out.text((message.*part)()); }));
    };
    const auto share_as = [&](std::string_view suricata_keyword) {
        std::vector<RuleKeyword> &keywords = fields.back().buffers;
        keywords.front().dialects.add(Dialect::snort3);
        keywords.push_back({{suricata_keyword}, keywords.front().events});
    };
    add("method", "http_method", HeadOf::request, &HttpMessage::method,
        "The method, such as `GET`.");
    share_as("http.method");
    add("url", "http_raw_uri", HeadOf::request, &HttpMessage::raw_uri,
        "The target of the request, as it was sent.");
    share_as("http.uri.raw");
    add("uri", "http_uri", HeadOf::request, &HttpMessage::uri, "The target in its normal form.");
    add("status_code", "http_stat_code", HeadOf::response, &HttpMessage::status_code,
        "The status code as text, as it was sent.");
    share_as("http.stat_code");
    add("status_message", "http_stat_msg", HeadOf::response, &HttpMessage::status_message,
        "The words after the status code.");
    add("headers", "http_header", HeadOf::any_block, &HttpMessage::headers,
        "The headers, without the values of cookies.");
    add("raw_headers", "http_raw_header", HeadOf::any_block, &HttpMessage::raw_headers,
        "The headers as they were sent.");
    add("cookies", "http_cookie", HeadOf::either, &HttpMessage::cookies,
        "The values of all `Cookie` or `Set-Cookie` headers.");
    add("raw_cookies", "http_raw_cookie", HeadOf::either, &HttpMessage::raw_cookies,
        "The cookies as they were sent, which `cookies` is too.");
}

} // namespace

FieldSpec head_buffer(std::string_view name, std::string_view meaning, HeadOf source,
                      Dialect dialect, std::vector<std::string_view> keywords, HeadBuffer give) {
    const bool of_requests = source != HeadOf::response && source != HeadOf::response_block;
    const bool of_responses = source != HeadOf::request && source != HeadOf::request_block;
    const bool of_other_headers = source > HeadOf::either;
    EventNumbers events;
    if (of_requests)
        events.add(http_event::request);
    if (of_responses)
        events.add(http_event::response);
    auto get = [=, give = std::move(give)](const Transaction &transaction, FieldValue &out) {
        const auto &http = static_cast<const HttpDetail &>(transaction);
        const HttpMessage *message = of_other_headers && http.other_headers ? http.other_headers
                                     : of_responses && http.response        ? http.response
                                     : of_requests                          ? http.request
                                                                            : nullptr;
        if (message)
            give(*message, out);
    };
    return FieldSpec{name, FieldType::text, meaning, std::move(get)}.not_logged().as_buffer(
        {std::move(keywords), events, {dialect}});
}

void add_head_buffers(std::vector<FieldSpec> &fields) {
    std::vector<FieldSpec> buffers;
    add_snort2_buffers(buffers);
    add_suricata_buffers(buffers);
    add_snort3_buffers(buffers);
    for (FieldSpec &buffer : buffers) {
        const auto known = std::find_if(fields.begin(), fields.end(), [&](const FieldSpec &field) {
            return field.name == buffer.name;
        });
        if (known == fields.end())
            fields.push_back(std::move(buffer));
        else
            known->buffers = std::move(buffer.buffers);
    }
}

} // namespace weir::proto
