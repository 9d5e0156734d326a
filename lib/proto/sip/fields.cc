// The names are those of Suricata's `sip` object.
#include "proto/sip/fields.hh"

#include <stdexcept>

#include "base/ascii.hh"
#include "base/text_file.hh"

namespace weir::proto {
namespace {

constexpr Dialects sip_snort_dialects = {Dialect::snort2, Dialect::snort3};

/// A field that only requests have, or only responses.
FieldSpec sip_line_field(bool is_of_requests, std::string_view name, std::string_view meaning,
                         std::string_view SipMessage::*part) {
    return field<SipMessage>(name, meaning, [=](const SipMessage &message) {
        return message.is_request() == is_of_requests ? std::optional(message.*part) : std::nullopt;
    });
}

/// A part of a request's line, with `***` for the password in `sip:user:password@host`.
FieldSpec sip_logged_field(std::string_view name, std::string_view meaning,
                           std::string_view SipMessage::*part) {
    return field<SipMessage>(name, meaning,
                             [=](const SipMessage &message) -> std::optional<std::string> {
                                 if (!message.is_request())
                                     return std::nullopt;
                                 std::string text(message.*part);
                                 const size_t colon = text.find(':', text.find(':') + 1);
                                 if (const size_t at_sign = text.find('@');
                                     at_sign != std::string::npos && colon < at_sign)
                                     text.replace(colon + 1, at_sign - colon - 1, "***");
                                 return text;
                             });
}

std::vector<FieldSpec> sip_fields() {
    return {
        sip_line_field(true, "method", "A request's method.", &SipMessage::method)
            .as_buffer({{"sip.method"}}),
        sip_logged_field("uri", "A request's URI, with `***` for a password.", &SipMessage::uri),
        sip_line_field(true, "raw_uri", "A request's URI, as it was sent.", &SipMessage::uri)
            .not_logged()
            .as_buffer({{"sip.uri"}}),
        field<SipMessage>("version", "As in `SIP/2.0`.", &SipMessage::version)
            .as_buffer({{"sip.protocol"}}),
        sip_logged_field("request_line", "A request's first line, with `***` for a password.",
                         &SipMessage::start_line),
        sip_line_field(true, "raw_request_line", "A request's first line, as it was sent.",
                       &SipMessage::start_line)
            .not_logged()
            .as_buffer({{"sip.request_line"}}),
        sip_line_field(false, "code", "A response's status code.", &SipMessage::code)
            .as_buffer({{"sip.stat_code"}}),
        sip_line_field(false, "reason", "The text behind the code.", &SipMessage::reason)
            .as_buffer({{"sip.stat_msg"}}),
        sip_line_field(false, "response_line", "A response's first line.", &SipMessage::start_line)
            .as_buffer({{"sip.response_line"}}),
        field<SipMessage>("headers", "The headers, as they were sent.", &SipMessage::headers)
            .not_logged()
            .as_buffer({{"sip_header"}, EventNumbers::all(), sip_snort_dialects}),
        field<SipMessage>("body", "The body, if there is one.",
                          [](const SipMessage &message) {
                              return message.body.empty() ? std::nullopt
                                                          : std::optional(message.body);
                          })
            .not_logged()
            .as_buffer({{"sip_body"}, EventNumbers::all(), sip_snort_dialects}),
    };
}

TransactionTest parse_sip_method(std::string_view argument, Dialect) {
    argument = ascii::trim(argument);
    const bool is_negated = skip_prefix(argument, "!");
    const std::vector<std::string> methods = words_in(argument);
    if (methods.empty() || argument.find('!') != std::string_view::npos ||
        (is_negated && methods.size() != 1))
        throw std::invalid_argument("it takes a list of methods, or '!' and one method");
    return [methods, is_negated](const Transaction &transaction) {
        const auto &message = static_cast<const SipMessage &>(transaction);
        const auto is_it = [&](const std::string &name) {
            return ascii::same(name, message.method);
        };
        return message.is_request() &&
               std::any_of(methods.begin(), methods.end(), is_it) != is_negated;
    };
}

TransactionTest parse_sip_stat_code(std::string_view argument, Dialect) {
    std::vector<unsigned> codes;
    for (const std::string &word : words_in(argument))
        codes.push_back(number_in<unsigned>(word).value_or(0));
    const auto is_valid = [](unsigned code) {
        return (code >= 1 && code <= 9) || (code >= 100 && code <= 999);
    };
    if (codes.empty() || !std::all_of(codes.begin(), codes.end(), is_valid))
        throw std::invalid_argument("it takes a list of status codes, or of their first digits");
    return [codes](const Transaction &transaction) {
        const unsigned code =
            number_in<unsigned>(static_cast<const SipMessage &>(transaction).code).value_or(0);
        return std::any_of(codes.begin(), codes.end(),
                           [&](unsigned wanted) { return wanted == code || wanted == code / 100; });
    };
}

} // namespace

Schema sip_schema() {
    return {
        "sip",
        "SIP over UDP or TCP, on any port. Each request and each response has a record, whose\n"
        "`src_ip` is its sender. Over TCP, a message is cut to 256 KiB with a `message_limit` "
        "error,\n"
        "and after a gap reading goes on at the next start line.",
        {{"to_server", "A message from the end that began the flow.", EventSpec::message, true,
          to_server},
         {"to_client", "A message from the other end, which may send requests too.",
          EventSpec::message, true, to_client}},
        sip_fields(),
        Schema::every_event,
        {{{{"sip_method"}, EventNumbers::all(), sip_snort_dialects},
          "A request has one of these methods, in any letter case. After `!`, it has another.",
          "invite,cancel",
          parse_sip_method},
         {{{"sip_stat_code"}, EventNumbers::all(), sip_snort_dialects},
          "A response has one of these codes. A single digit stands for all that start with it.",
          "180,4",
          parse_sip_stat_code}}};
}

} // namespace weir::proto
