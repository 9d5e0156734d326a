// The ClientHello and ServerHello of TLS.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weir/bytes.hh"

namespace weir::proto {

/// Views into the message. Lists are without their lengths, and empty if they were not sent.
struct TlsHello {
    static constexpr uint16_t tls_1_3 = 0x0304;

    /// `body` follows the four bytes of a handshake message's header.
    static std::optional<TlsHello> parse(Bytes body, bool of_client);

    Bytes body;
    bool of_client = true;
    bool asks_retry = false; ///< a HelloRetryRequest, which looks like a ServerHello
    uint16_t legacy_version = 0;
    Bytes ciphers;
    Bytes extensions;
    std::string_view server_name;
    Bytes alpn_list, supported_versions, groups, point_formats, signature_algorithms;

    /// The highest that a client offers, or the one that a server chose.
    uint16_t version() const;
    std::vector<std::string_view> alpns() const;
    /// The text that JA3, or for a server JA3S, is the hash of.
    std::string ja3_text() const;
    /// The JA4 fingerprint. Only a ClientHello has one.
    std::string ja4() const;
};

/// As Suricata spells it: `TLS 1.2`, `TLSv1`, `SSLv3`, `0x7f17`.
std::string tls_version_name(uint16_t version);

} // namespace weir::proto
