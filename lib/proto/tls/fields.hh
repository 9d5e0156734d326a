// The events and fields of TLS.
#pragma once

#include <array>
#include <memory>

#include "proto/tls/certificate.hh"
#include "weir/schema.hh"

namespace weir::proto {

namespace tls_event {
enum : uint8_t {
    client_hello,
    server_hello,
    server_certificate,
    client_certificate,
    handshake,
    encrypted,
    client_state,
    server_state
};
} // namespace tls_event

/// The events at which rules read the certificate of the sender.
constexpr EventNumbers from_tls_certificates = {tls_event::server_certificate,
                                                tls_event::client_certificate,
                                                tls_event::client_state, tls_event::server_state};

/// What a handshake has shown. What it has not shown is empty.
struct TlsSummary {
    struct End {
        std::optional<std::array<char, 32>> random;
        std::shared_ptr<const Certificate> certificate; ///< null if it is malformed
        uint32_t chain_length = 0;
    };

    End &end(bool of_client) { return ends[of_client ? 0 : 1]; }
    const End &end(bool of_client) const { return ends[of_client ? 0 : 1]; }

    uint16_t version = 0; ///< the server's choice
    uint16_t cipher = 0;
    uint16_t client_version = 0; ///< the highest that was offered
    std::string server_name;
    std::string ja3_text, ja3s_text, ja4;
    std::vector<std::string> client_alpns;
    std::string alpn;            ///< the server's choice, which TLS 1.3 hides
    std::string offered_session; ///< the client's session ID
    std::string former_protocol; ///< set when the handshake is over
    std::array<End, 2> ends;
    bool offers_ticket = false;
    bool is_resumed = false;
    bool encrypted = false;
};

struct TlsDetail final : Transaction {
    void clear() { *this = {}; }
    size_t footprint() const;
    std::optional<uint64_t> id_in_alert() const override { return 0; }

    TlsSummary summary;
    Time time = 0; ///< of the latest message

    // Rules read the rest, which is about the end that has sent the message.
    bool of_client = false;
    CertificateChain chain;      ///< only the two events for certificates have it
    uint8_t states = 0;          ///< see `TlsFlow::states`
    uint8_t versions_seen = 0;   ///< see `TlsFlow::versions_seen`
    uint16_t record_version = 0; ///< see `TlsFlow::record_version`
};

Schema tls_schema();

} // namespace weir::proto
