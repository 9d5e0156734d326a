// The headers of the records of TLS and SSL 2, and the numbers that DTLS and QUIC share with TLS.
#pragma once

#include <array>

#include "weir/tls_hello.hh"

namespace weir::proto {

/// The types of records.
namespace tls_content {
enum : uint8_t { change_cipher = 20, alert, handshake, application_data, heartbeat };
} // namespace tls_content

/// The types of handshake messages.
namespace tls_handshake {
enum : uint8_t {
    client_hello = 1,
    server_hello = 2,
    certificate = 11,
    server_key_exchange = 12,
    client_key_exchange = 16
};
} // namespace tls_handshake

namespace ssl2_message {
enum : uint8_t { client_hello = 1, master_key = 2, server_hello = 4 };
} // namespace ssl2_message

/// The last five bytes of `bytes`.
struct TlsRecordHeader {
    static constexpr uint8_t size = 5;
    static constexpr uint32_t longest = 16'384 + 2'048;

    explicit TlsRecordHeader(uint64_t bytes)
        : type(bytes >> 32), version(bytes >> 16), length(bytes) {}

    bool valid() const {
        return type >= tls_content::change_cipher && type <= tls_content::heartbeat &&
               version >= TlsHello::ssl_3 && version <= TlsHello::tls_1_3 && length <= longest;
    }

    uint8_t type;
    uint16_t version;
    uint16_t length;
};

/// The last five bytes of `bytes`, as a record of SSL 2: its length, its message's type, and the
/// first two bytes of the message's body.
struct Ssl2HelloStart {
    static constexpr uint8_t mark = 0x80; ///< the first byte has this bit
    static constexpr uint8_t type_end = 3;

    explicit Ssl2HelloStart(uint64_t bytes)
        : header(bytes >> 24),
          type(bytes >> 16), body{static_cast<char>(bytes >> 8), static_cast<char>(bytes)} {}

    bool of_client() const { return type == ssl2_message::client_hello; }
    uint16_t bytes_left() const { return (header & 0x7FFF) - 1 - body.size(); }
    bool valid() const {
        constexpr uint16_t shortest = 9;
        const unsigned start = static_cast<uint8_t>(body[0]) << 8 | static_cast<uint8_t>(body[1]);
        // A client's body starts with a version, and a server's with two bytes that are 0 or 1.
        const bool fits_type = of_client()
                                   ? start == TlsHello::ssl_2 ||
                                         (start >= TlsHello::ssl_3 && start <= TlsHello::tls_1_3)
                                   : type == ssl2_message::server_hello && (start & ~0x0101U) == 0;
        return fits_type && header >= (mark << 8) + shortest;
    }

    uint16_t header;
    uint8_t type;
    std::array<char, 2> body;
};

/// Whether a record that holds a hello may start with this byte.
constexpr bool may_begin_hello(uint8_t first) {
    return first == tls_content::handshake || first >= Ssl2HelloStart::mark;
}

/// Whether a record that holds a hello may start with these bytes, of which there is at least one.
inline bool may_begin_hello(Bytes start) {
    if (start[0] < Ssl2HelloStart::mark || start.size < Ssl2HelloStart::type_end)
        return may_begin_hello(start[0]);
    const uint8_t type = start[Ssl2HelloStart::type_end - 1];
    return type == ssl2_message::client_hello || type == ssl2_message::server_hello;
}

} // namespace weir::proto
