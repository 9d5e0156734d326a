// The parts of a request's target (RFC 9112, section 3.2).
#pragma once

#include <optional>
#include <string_view>

namespace weir::proto {

/// Each part is as it was sent, without its delimiter.
struct RequestTarget {
    /// The target of CONNECT is only an authority.
    static RequestTarget parse(std::string_view target, bool is_connect);

    std::string_view scheme;
    std::string_view authority; ///< without a user's name and password
    std::string_view resource;  ///< all that follows the authority, with its delimiters
    std::string_view path;
    std::optional<std::string_view> query, fragment;
};

/// An IPv6 address keeps its brackets.
struct HostAndPort {
    static HostAndPort parse(std::string_view authority);

    std::string_view host, port;
};

} // namespace weir::proto
