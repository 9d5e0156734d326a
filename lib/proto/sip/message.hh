// A message of SIP (RFC 3261).
#pragma once

#include <optional>
#include <string_view>

#include "weir/schema.hh"

namespace weir::proto {

/// Its texts are views of the message.
struct SipMessage final : Transaction {
    /// Empty unless the text starts with a request line or a status line, and its line break.
    static std::optional<SipMessage> parse(std::string_view text);
    /// Whether these bytes, however few, could begin a message.
    static bool may_begin(std::string_view text);

    bool is_request() const { return !method.empty(); }
    /// 0 without the header, and empty if it is no number.
    std::optional<uint64_t> content_length() const;

    std::string_view start_line; ///< without its line break
    std::string_view version;
    std::string_view method;
    std::string_view uri;
    std::string_view code;
    std::string_view reason;
    std::string_view headers; ///< with the line break of the last, but not the blank line
    std::string_view body;
};

} // namespace weir::proto
