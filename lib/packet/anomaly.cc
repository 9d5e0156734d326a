// The stable names of anomalies.
#include "weir/anomaly.hh"

#include <iterator>

namespace weir::packet {

std::string_view name_of(Anomaly anomaly) {
    static constexpr std::string_view names[] = {"none",
                                                 "unknown_link",
                                                 "not_ip",
                                                 "truncated_header",
                                                 "bad_ip_header",
                                                 "bad_transport_header",
                                                 "bad_checksum",
                                                 "too_many_layers",
                                                 "truncated_payload",
                                                 "bad_fragment",
                                                 "fragment_conflict",
                                                 "fragment_timeout",
                                                 "fragment_evicted",
                                                 "fragment_blocked",
                                                 "spoofed_source",
                                                 "source_routed",
                                                 "bad_tcp_flags",
                                                 "denied_by_rule",
                                                 "no_session",
                                                 "untranslatable",
                                                 "nat_exhausted",
                                                 "ttl_expired",
                                                 "packet_too_big",
                                                 "no_next_hop",
                                                 "flow_evicted",
                                                 "clock_jump",
                                                 "gap",
                                                 "overlap_conflict",
                                                 "depth_reached",
                                                 "hold_limit",
                                                 "out_of_window",
                                                 "data_before_start",
                                                 "data_after_fin",
                                                 "unverified_resend",
                                                 "unverified_hole",
                                                 "urgent_data",
                                                 "bad_message",
                                                 "bad_encoding",
                                                 "message_limit",
                                                 "match_limit",
                                                 "late_match",
                                                 "state_evicted",
                                                 "function_failed",
                                                 "history_limit",
                                                 "subscription_limit",
                                                 "cannot_send"};
    static_assert(std::size(names) == anomaly_count);
    return names[static_cast<size_t>(anomaly)];
}

} // namespace weir::packet
