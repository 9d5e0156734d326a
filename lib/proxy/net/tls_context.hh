// The certificates and the settings of TLS, towards clients and towards servers.
#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>
#include <vector>

namespace weir::proxy {

struct OpensslDeleter {
    void operator()(SSL_CTX *context) const { SSL_CTX_free(context); }
    void operator()(SSL *connection) const { SSL_free(connection); }
};
using SslContext = std::unique_ptr<SSL_CTX, OpensslDeleter>;
using SslConnection = std::unique_ptr<SSL, OpensslDeleter>;

/// The reason of OpenSSL's oldest error on this thread. It clears them all.
std::string take_openssl_error();

/// Two PEM files, which may be the same one.
struct Credential {
    std::string certificate_chain;
    std::string key; ///< It may be empty if the first file has it.
};

class TlsServer {
  public:
    /// A client gets the first certificate that has the name it asks for, or else the first of all.
    /// Throws `std::runtime_error`.
    explicit TlsServer(const std::vector<Credential> &credentials);
    TlsServer(const TlsServer &) = delete;
    TlsServer &operator=(const TlsServer &) = delete;

    /// `protocols` is an ALPN list, best first. It and this object must outlive the handshake.
    SslConnection accept(const std::string &protocols) const;

  private:
    static int choose_certificate(SSL *connection, int *alert, void *self);

    std::vector<SslContext> _contexts;
};

class TlsClient {
  public:
    struct Settings {
        /// A PEM file of the authorities to trust, in place of the system's.
        std::string authorities;
        /// The name that every server must prove, in place of its own.
        std::string server_name;
        bool verifies = true;
        /// What this end proves to servers that ask, if it has a certificate.
        Credential credential{};
    };

    /// Throws `std::runtime_error`.
    explicit TlsClient(Settings settings);

    SslConnection connect(const std::string &host) const;

  private:
    Settings _settings;
    SslContext _context;
};

} // namespace weir::proxy
