// The events and fields of TLS.
#pragma once

#include <memory>

#include "proto/tls/certificate.hh"
#include "weir/schema.hh"

namespace weir::proto {

namespace tls_event {
enum : uint8_t { client_hello, server_hello, handshake, encrypted };
} // namespace tls_event

/// What a handshake has shown. What it has not shown is empty.
struct TlsSummary {
    uint16_t version = 0; ///< the server's choice
    uint16_t cipher = 0;
    uint16_t client_version = 0; ///< the highest that was offered
    std::string server_name;
    std::string ja3_text, ja3s_text, ja4;
    std::vector<std::string> client_alpns;
    std::string alpn;        ///< the server's choice, which TLS 1.3 hides
    std::string certificate; ///< in DER; it is there for `handshake` only
    bool encrypted = false;
};

class TlsDetail final : public Transaction {
  public:
    TlsSummary summary;

    /// It is parsed at the first call. Null if there is none, or if it is malformed.
    const Certificate *certificate() const;
    /// Frees the certificate.
    void drop_certificate();

    void clear() { *this = {}; }
    size_t footprint() const;

  private:
    mutable std::shared_ptr<const Certificate> _certificate;
    mutable bool _has_parsed_certificate = false;
};

Schema tls_schema();

} // namespace weir::proto
