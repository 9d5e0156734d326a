// The stable names of the engine's enumerations.
#include <iterator>

#include "weir/event.hh"

namespace weir {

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

std::string_view name_of(EventKind kind) {
    static constexpr std::string_view names[] = {"packet", "orphan", "start", "state",
                                                 "rexmit", "data",   "close", "error",
                                                 "timer",  "end",    "layer", "datagram"};
    static_assert(std::size(names) == event_kind_count);
    return names[static_cast<size_t>(kind)];
}

std::string_view name_of(TcpState state) {
    static constexpr std::string_view names[] = {
        "listen",     "syn_sent", "syn_received", "established", "fin_wait_1", "fin_wait_2",
        "close_wait", "closing",  "last_ack",     "time_wait",   "closed"};
    return names[static_cast<size_t>(state)];
}

std::string_view name_of(EndReason reason) {
    static constexpr std::string_view names[] = {"timeout", "forced", "shutdown", "tcp_reuse",
                                                 "reload"};
    return names[static_cast<size_t>(reason)];
}

std::string_view name_of(Direction direction) {
    return direction == to_server ? "to_server" : "to_client";
}

std::string_view name_of(Hook hook) {
    return hook == Hook::sender ? "sender" : "receiver";
}

} // namespace weir
