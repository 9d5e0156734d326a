// Everything that the `error` event can report.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "weir/namespaces.hh"

namespace weir::packet {

/// The names are stable: logs and handlers use them. docs/events.md explains each.
enum class Anomaly : uint8_t {
    none,
    // Decoding
    unknown_link,
    not_ip,
    truncated_header,
    bad_ip_header,
    bad_transport_header,
    bad_checksum,
    too_many_layers,
    truncated_payload,
    // Fragments
    bad_fragment,
    fragment_conflict,
    fragment_timeout,
    fragment_evicted,
    fragment_blocked,
    // Middleboxes
    spoofed_source,
    source_routed,
    bad_tcp_flags,
    denied_by_rule,
    no_session,
    untranslatable,
    nat_exhausted,
    ttl_expired,
    packet_too_big,
    no_next_hop,
    // Flows
    flow_evicted,
    clock_jump,
    // TCP
    gap,
    overlap_conflict,
    depth_reached,
    hold_limit,
    out_of_window,
    data_before_start,
    data_after_fin,
    unverified_resend,
    unverified_hole,
    urgent_data,
    // Application protocols
    bad_message,
    bad_encoding,
    message_limit,
    // Subscribers
    match_limit,
    late_match,
    state_evicted,
    function_failed,
    history_limit,
    subscription_limit,
    cannot_send,
};
constexpr size_t anomaly_count = static_cast<size_t>(Anomaly::cannot_send) + 1;

std::string_view name_of(Anomaly anomaly);

} // namespace weir::packet
