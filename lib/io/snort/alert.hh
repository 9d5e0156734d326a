// Snort's alerts, as the graph reads them from its standard output.
#pragma once

#include <optional>
#include <string_view>

#include "weir/event.hh"

namespace weir::io::snort {

struct Alert {
    Signature signature;
    /// Of the packet, to the microsecond. For reassembled bytes, that of one of their segments.
    Time time = 0;
    /// Source first. Without an IP header, `ip_version` is 0; without ports, both are 0.
    FlowKey ends{};
    bool drops = false; ///< Snort has stopped the packet

    /// False for the alerts of Snort's decoder, defragmenter and TCP tracker.
    bool is_about_content() const {
        return signature.gid != 116 && signature.gid != 123 && signature.gid != 129;
    }
};

/// The Lua that has Snort 3 print what `parse_snort3_alert` reads.
extern const char *const snort3_alert_setup;

/// Both are empty for a line that is no alert. Snort 2.9 must run with `-A console -y -U`.
std::optional<Alert> parse_snort2_alert(std::string_view line);
std::optional<Alert> parse_snort3_alert(std::string_view line);

} // namespace weir::io::snort
