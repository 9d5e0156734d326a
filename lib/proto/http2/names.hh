// The names of HTTP/2's numbers (RFC 9113, section 11).
#pragma once

#include <string>
#include <string_view>

#include "base/ascii.hh"

namespace weir::proto {

// Each list is in the order of the numbers. Settings are numbered from 1, and the others from 0.

constexpr std::string_view http2_frame_names[] = {
    "DATA",         "HEADERS", "PRIORITY", "RST_STREAM",    "SETTINGS",
    "PUSH_PROMISE", "PING",    "GOAWAY",   "WINDOW_UPDATE", "CONTINUATION"};

constexpr std::string_view http2_error_names[] = {"NO_ERROR",
                                                  "PROTOCOL_ERROR",
                                                  "INTERNAL_ERROR",
                                                  "FLOW_CONTROL_ERROR",
                                                  "SETTINGS_TIMEOUT",
                                                  "STREAM_CLOSED",
                                                  "FRAME_SIZE_ERROR",
                                                  "REFUSED_STREAM",
                                                  "CANCEL",
                                                  "COMPRESSION_ERROR",
                                                  "CONNECT_ERROR",
                                                  "ENHANCE_YOUR_CALM",
                                                  "INADEQUATE_SECURITY",
                                                  "HTTP_1_1_REQUIRED"};

constexpr std::string_view http2_setting_names[] = {
    "SETTINGS_HEADER_TABLE_SIZE",   "SETTINGS_ENABLE_PUSH",    "SETTINGS_MAX_CONCURRENT_STREAMS",
    "SETTINGS_INITIAL_WINDOW_SIZE", "SETTINGS_MAX_FRAME_SIZE", "SETTINGS_MAX_HEADER_LIST_SIZE"};

/// Without its underscores, as in `NOERROR`, or in mixed case, as in `NoError`.
inline std::string joined_words(std::string_view name, bool is_mixed_case = false) {
    std::string joined;
    char before = '_';
    for (const char byte : name) {
        if (byte != '_')
            joined += is_mixed_case && before != '_' ? ascii::to_lower(byte) : byte;
        before = byte;
    }
    return joined;
}

} // namespace weir::proto
