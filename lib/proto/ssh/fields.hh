// The events and fields of SSH.
#pragma once

#include <array>

#include "proto/ssh/messages.hh"
#include "weir/schema.hh"

namespace weir::proto {

namespace ssh_event {
enum : uint8_t {
    client_banner,
    server_banner,
    client_kexinit,
    server_kexinit,
    handshake,
    encrypted
};
} // namespace ssh_event

/// What a handshake has shown so far.
struct SshDetail final : Transaction {
    struct End {
        std::optional<SshBanner> banner;
        std::optional<std::string> hassh_text;
    };

    void clear() { *this = {}; }
    size_t footprint() const;
    std::optional<uint64_t> id_in_alert() const override { return 0; }

    std::array<End, 2> ends; ///< by the direction in which each sends
    bool encrypted = false;
    Direction sender = to_server; ///< the end whose banner rules read
};

Schema ssh_schema();

} // namespace weir::proto
