// The CHLO message, with which a client of Google's QUIC opens its handshake.
#pragma once

#include <optional>
#include <string>

#include "weir/bytes.hh"

namespace weir::proto {

/// Its views point into the message.
struct GoogleHello {
    static constexpr size_t most_tags = 128;

    /// Reads the message that `bytes` start with. Empty if it is malformed or not yet whole.
    static std::optional<GoogleHello> parse(Bytes bytes);

    size_t size = 0;
    std::string tags; ///< their names, with dashes between them
    std::string_view server_name, user_agent;
};

} // namespace weir::proto
