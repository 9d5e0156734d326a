// The events and fields of QUIC.
#pragma once

#include "proto/quic/packet.hh"
#include "weir/schema.hh"

namespace weir::proto {

namespace quic_event {
enum : uint8_t { client_packet, server_packet };
} // namespace quic_event

/// What one packet has shown, or in a flow's summary, the latest of each value. A hello counts for
/// the packet that completes it. What has not been shown is empty.
struct QuicDetail final : Transaction {
    void clear() { *this = {}; }
    size_t footprint() const;
    std::optional<uint64_t> id_in_alert() const override { return number; }
    /// Takes over the values that a later packet has, other than `extensions`.
    void update(const QuicDetail &later);

    uint64_t number = 0; ///< of the packet among those of its flow that have an event, from 0
    QuicVersion version;
    bool has_long_header = false;
    std::string server_name, user_agent;
    std::string ja3_text, ja3s_text, ja4;
    std::string extensions;             ///< of the hello, as they were sent
    std::vector<std::string> cyu_texts; ///< one for each hello of Google's
};

Schema quic_schema();

} // namespace weir::proto
