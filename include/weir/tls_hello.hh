// Parses the ClientHello and ServerHello of TLS, DTLS and SSL 2. The parser is inline, because
// generated modules use it and cannot link to the library.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "weir/byte_reader.hh"

namespace weir::proto {

/// Views into the message. Lists are without their lengths, and empty if they were not sent.
struct TlsHello {
    static constexpr uint16_t ssl_2 = 0x0002, ssl_3 = 0x0300, tls_1_3 = 0x0304;
    static constexpr uint16_t early_dtls = 0x0100; ///< OpenSSL's version from before RFC 4347

    /// What carries the handshake.
    enum class Carrier : uint8_t { tls, dtls, quic, ssl2 };

    enum Extension : uint16_t {
        server_name_extension = 0,
        groups_extension = 10,
        point_formats_extension = 11,
        signatures_extension = 13,
        alpn_extension = 16,
        ticket_extension = 35,
        versions_extension = 43
    };

    /// The values that clients send at random, to keep servers tolerant (RFC 8701).
    static bool is_grease(uint16_t value) {
        return (value & 0x0F0F) == 0x0A0A && value >> 8 == (value & 0xFF);
    }

    /// `body` follows the header of a handshake message. In SSL 2, it follows the message's type.
    static std::optional<TlsHello> parse(Bytes body, bool of_client, Carrier = Carrier::tls);

    Bytes body;
    Carrier carrier = Carrier::tls;
    bool of_client = true;
    bool asks_retry = false; ///< a HelloRetryRequest, which looks like a ServerHello
    uint16_t legacy_version = 0;
    Bytes random, session_id, session_ticket;
    Bytes ciphers;     ///< empty in SSL 2, whose ciphers have other numbers
    Bytes certificate; ///< only the ServerHello of SSL 2 has one
    Bytes extensions;
    std::string_view server_name;
    Bytes alpn_list, supported_versions, groups, point_formats, signature_algorithms;
    /// The SNI or ALPN extension is empty, or a length in it overruns. All else is still valid.
    bool has_malformed_names = false;

    /// The highest that a client offers, or the one that a server chose.
    uint16_t version() const;
    std::vector<std::string_view> alpns() const;

    // The fingerprints are defined in the library, so a generated module cannot call them.
    /// The text that JA3, or for a server JA3S, is the hash of. SSL 2 has no fingerprints.
    std::string ja3_text() const;
    /// The JA4 fingerprint. Only a ClientHello has one.
    std::string ja4() const;

  private:
    bool read_tls();
    bool read_ssl2();
    void read_extension(uint16_t type, FieldReader data);
};

inline void TlsHello::read_extension(uint16_t type, FieldReader data) {
    if (type == server_name_extension && server_name.empty()) {
        FieldReader names(data.counted(2));
        if (names.number(1) == 0)
            server_name = names.counted(2).text();
        // A server acknowledges the name with an empty extension.
        has_malformed_names |= of_client && names.overran();
    } else if (type == groups_extension) {
        groups = data.counted(2);
    } else if (type == point_formats_extension) {
        point_formats = data.counted(1);
    } else if (type == signatures_extension) {
        signature_algorithms = data.counted(2);
    } else if (type == alpn_extension) {
        alpn_list = data.counted(2);
        FieldReader names(alpn_list);
        do
            names.counted(1);
        while (!names.done());
        has_malformed_names |= names.overran();
    } else if (type == ticket_extension) {
        session_ticket = data.rest();
    } else if (type == versions_extension) {
        supported_versions = of_client ? data.counted(1) : data.bytes(2);
    }
}

inline bool TlsHello::read_tls() {
    // The `random` of a HelloRetryRequest (RFC 8446, 4.1.3).
    constexpr std::string_view retry_random =
        "\xCF\x21\xAD\x74\xE5\x9A\x61\x11\xBE\x1D\x8C\x02\x1E\x65\xB8\x91"
        "\xC2\xA2\x11\x16\x7A\xBB\x8C\x5E\x07\x9E\x09\xE2\xC8\xA8\x33\x9C";

    FieldReader cursor(body);
    legacy_version = cursor.number(2);
    random = cursor.bytes(retry_random.size());
    asks_retry = random.text() == retry_random && !of_client;
    // Up to draft 21 of TLS 1.3, a ServerHello had neither a session ID nor a compression method.
    const bool is_draft = !of_client && (legacy_version == tls_1_3 || legacy_version >> 8 == 0x7F);
    if (!is_draft)
        session_id = cursor.counted(1);
    if (of_client && carrier == Carrier::dtls)
        cursor.counted(1); // the cookie
    ciphers = of_client ? cursor.counted(2) : cursor.bytes(2);
    if (!is_draft)
        cursor.bytes(of_client ? cursor.number(1) : 1); // compression
    if (!cursor.done())
        extensions = cursor.counted(2);

    FieldReader list(extensions);
    while (!list.done()) {
        const uint16_t type = list.number(2);
        read_extension(type, FieldReader(list.counted(2)));
    }
    return !cursor.overran() && !list.overran() &&
           (legacy_version >= ssl_3 || (carrier == Carrier::dtls && legacy_version == early_dtls));
}

/// A client may offer any later version in this format (RFC 5246, appendix E.2).
inline bool TlsHello::read_ssl2() {
    constexpr size_t cipher_size = 3;
    FieldReader cursor(body);
    cursor.bytes(of_client ? 0 : 2); // whether the session is resumed, and the certificate's type
    legacy_version = cursor.number(2);
    const size_t certificate_size = of_client ? 0 : cursor.number(2);
    const size_t ciphers_size = cursor.number(2);
    const size_t session_id_size = of_client ? cursor.number(2) : 0;
    const size_t challenge_size = cursor.number(2);
    certificate = cursor.bytes(certificate_size);
    cursor.bytes(ciphers_size);
    session_id = cursor.bytes(session_id_size);
    cursor.bytes(challenge_size);
    return !cursor.overran() && cursor.done() && ciphers_size % cipher_size == 0 &&
           challenge_size != 0 &&
           (legacy_version == ssl_2 || (of_client && legacy_version >> 8 == ssl_3 >> 8));
}

inline std::optional<TlsHello> TlsHello::parse(Bytes body, bool of_client, Carrier carrier) {
    TlsHello hello;
    hello.body = body;
    hello.of_client = of_client;
    hello.carrier = carrier;
    const bool is_valid = carrier == Carrier::ssl2 ? hello.read_ssl2() : hello.read_tls();
    return is_valid ? std::optional(hello) : std::nullopt;
}

inline uint16_t TlsHello::version() const {
    uint16_t highest = 0;
    for (size_t at = 0; at + 2 <= supported_versions.size; at += 2) {
        const uint16_t offered = supported_versions.be16(at);
        // The numbers of DTLS count downwards.
        const bool is_higher = carrier == Carrier::dtls ? offered < highest : offered > highest;
        if (!is_grease(offered) && (highest == 0 || is_higher))
            highest = offered;
    }
    return highest != 0 ? highest : legacy_version;
}

inline std::vector<std::string_view> TlsHello::alpns() const {
    std::vector<std::string_view> names;
    for (FieldReader cursor(alpn_list); !cursor.done();)
        if (const Bytes name = cursor.counted(1); !name.empty())
            names.push_back(name.text());
    return names;
}

} // namespace weir::proto
