// TLS on one connection, as a transform between queues of bytes.
#pragma once

#include "proxy/core/memory.hh"
#include "proxy/net/tls_context.hh"
#include "weir/slices.hh"

namespace weir::proxy {

class TlsLayer {
  public:
    /// About what OpenSSL holds for a connection that has a record under way.
    static constexpr size_t state_size = 48 << 10;

    enum class Result : uint8_t { open, ended, failed };

    /// `context` is kept for as long as the connection.
    TlsLayer(SslConnection connection, std::shared_ptr<const void> context);

    /// Goes on with the handshake, and moves what `received` holds to `plain`.
    Result decrypt(Slices &plain);
    /// Moves bytes from `plain` to `sending`, until that has enough for one write. Returns false if
    /// it fails.
    bool encrypt(Slices &plain);
    /// Tells the peer that no bytes were cut off.
    void end();

    bool is_established() const { return _is_established; }
    std::string_view negotiated_protocol() const;
    const std::string &failure() const { return _failure; }

    Slices received;
    Slices sending;

  private:
    static const BIO_METHOD *queue_method();
    Result result_of(int returned);

    std::shared_ptr<const void> _context;
    SslConnection _connection;
    std::string _failure;
    bool _is_established = false;
    memory::Charge _charge{state_size};
};

} // namespace weir::proxy
