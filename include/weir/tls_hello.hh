// Parses the ClientHello and ServerHello of TLS. The parser is inline, because generated modules use
// it and cannot link to the library.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "weir/byte_reader.hh"

namespace weir::proto {

/// Views into the message. Lists are without their lengths, and empty if they were not sent.
struct TlsHello {
    static constexpr uint16_t tls_1_3 = 0x0304;

    enum Extension : uint16_t {
        server_name_extension = 0,
        groups_extension = 10,
        point_formats_extension = 11,
        signatures_extension = 13,
        alpn_extension = 16,
        versions_extension = 43
    };

    /// The values that clients send at random, to keep servers tolerant (RFC 8701).
    static bool is_grease(uint16_t value) {
        return (value & 0x0F0F) == 0x0A0A && value >> 8 == (value & 0xFF);
    }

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
    /// The SNI or ALPN extension is empty, or a length in it overruns. All else is still valid.
    bool has_malformed_names = false;

    /// The highest that a client offers, or the one that a server chose.
    uint16_t version() const;
    std::vector<std::string_view> alpns() const;

    // The fingerprints are defined in the library, so a generated module cannot call them.
    /// The text that JA3, or for a server JA3S, is the hash of.
    std::string ja3_text() const;
    /// The JA4 fingerprint. Only a ClientHello has one.
    std::string ja4() const;

  private:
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
    } else if (type == versions_extension) {
        supported_versions = of_client ? data.counted(1) : data.bytes(2);
    }
}

inline std::optional<TlsHello> TlsHello::parse(Bytes body, bool of_client) {
    // The `random` of a HelloRetryRequest (RFC 8446, 4.1.3).
    constexpr std::string_view retry_random =
        "\xCF\x21\xAD\x74\xE5\x9A\x61\x11\xBE\x1D\x8C\x02\x1E\x65\xB8\x91"
        "\xC2\xA2\x11\x16\x7A\xBB\x8C\x5E\x07\x9E\x09\xE2\xC8\xA8\x33\x9C";

    TlsHello hello;
    hello.body = body;
    hello.of_client = of_client;
    FieldReader cursor(body);
    hello.legacy_version = cursor.number(2);
    hello.asks_retry = cursor.bytes(retry_random.size()).text() == retry_random && !of_client;
    cursor.counted(1); // the session ID
    hello.ciphers = of_client ? cursor.counted(2) : cursor.bytes(2);
    cursor.bytes(of_client ? cursor.number(1) : 1); // compression
    if (!cursor.done())
        hello.extensions = cursor.counted(2);

    FieldReader extensions(hello.extensions);
    while (!extensions.done()) {
        const uint16_t type = extensions.number(2);
        hello.read_extension(type, FieldReader(extensions.counted(2)));
    }
    if (cursor.overran() || extensions.overran() || hello.legacy_version < 0x0300)
        return std::nullopt;
    return hello;
}

inline uint16_t TlsHello::version() const {
    uint16_t highest = 0;
    for (size_t at = 0; at + 2 <= supported_versions.size; at += 2)
        if (!is_grease(supported_versions.be16(at)))
            highest = std::max(highest, supported_versions.be16(at));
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
