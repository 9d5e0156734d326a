// What a delegated program and its module say to each other. docs/delegation.md has the design.
#pragma once

#include <netinet/in.h>

#include <array>
#include <cstdint>

namespace weir::proxy::delegation {

/// Both ends come from one release. Any change to this file needs a new number.
constexpr uint32_t protocol_version = 0x57444C01;

/// The two ends of a client's TCP connection, as the kernel gave them to the program.
struct __attribute__((packed)) Addresses {
    struct __attribute__((packed)) End {
        std::array<uint8_t, 16> address;
        in_port_t port;
    };

    /// Both must be IPv4, or both IPv6.
    static Addresses of(const sockaddr_storage &peer, const sockaddr_storage &local);
    /// Returns the size of the address.
    socklen_t write(const End &end, sockaddr_storage &address) const;

    End peer;
    End local;
    uint32_t peer_scope;
    uint8_t family;
};

enum class Kind : uint32_t {
    /// From the module, which sends nothing else. It closes a link that it has refused.
    welcome,
    refusal,
    /// It comes with the client's socket and the module's end of the pair. From another module, the
    /// first is the end of a pair too, and the client's TCP socket follows as a third.
    handover,
    /// Sets TCP_NODELAY or TCP_CORK on the client's socket. It has no answer.
    set_option,
    /// Asks for the client's socket. It comes with the program's end of the pair, as proof that the
    /// connection is the sender's, and with a socket on which to answer.
    borrow,
};

struct Message {
    uint32_t version = protocol_version;
    Kind kind{};
    /// The SO_COOKIE of the program's end of the pair, which names the connection.
    uint64_t cookie = 0;
    int32_t option = 0;
    int32_t value = 0;
    Addresses addresses{};
    /// The modules that the connection has passed.
    uint8_t hops = 0;
    std::array<uint8_t, 6> padding{};
};

/// A number that the kernel gives to no other socket, or 0 if the descriptor is no socket.
uint64_t cookie_of(int socket);

} // namespace weir::proxy::delegation
