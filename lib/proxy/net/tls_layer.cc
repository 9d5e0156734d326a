#include "proxy/net/tls_layer.hh"

#include <openssl/err.h>

#include <array>

namespace weir::proxy {
namespace {

constexpr size_t record_size = 16 << 10;
constexpr size_t encrypted_per_write = 128 << 10;

TlsLayer &layer_of(BIO *bio) {
    return *static_cast<TlsLayer *>(BIO_get_data(bio));
}

} // namespace

const BIO_METHOD *TlsLayer::queue_method() {
    static const BIO_METHOD *const method = [] {
        BIO_METHOD *made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "slices");
        BIO_meth_set_write(made, [](BIO *bio, const char *bytes, int size) {
            layer_of(bio).sending.append(std::string_view(bytes, size));
            return size;
        });
        BIO_meth_set_read(made, [](BIO *bio, char *bytes, int room) {
            Slices &received = layer_of(bio).received;
            BIO_clear_retry_flags(bio);
            if (received.empty()) {
                BIO_set_retry_read(bio);
                return -1;
            }
            const size_t size = std::min<size_t>(room, received.size());
            received.copy_to(bytes, size);
            received.drop(size);
            return static_cast<int>(size);
        });
        BIO_meth_set_ctrl(made, [](BIO *, int command, long, void *) -> long {
            return command == BIO_CTRL_FLUSH;
        });
        return made;
    }();
    return method;
}

TlsLayer::TlsLayer(SslConnection connection, std::shared_ptr<const void> context)
    : _context(std::move(context)), _connection(std::move(connection)) {
    BIO *bio = BIO_new(queue_method());
    if (!bio)
        throw std::bad_alloc();
    BIO_set_data(bio, this);
    BIO_set_init(bio, 1);
    SSL_set_bio(_connection.get(), bio, bio);
}

TlsLayer::Result TlsLayer::result_of(int returned) {
    SSL *connection = _connection.get();
    const int error = SSL_get_error(connection, returned);
    if (error == SSL_ERROR_WANT_READ)
        return Result::open;
    if (error == SSL_ERROR_ZERO_RETURN && _is_established)
        return Result::ended;
    _failure = take_openssl_error();
    if (const long verdict = SSL_get_verify_result(connection); verdict != X509_V_OK)
        _failure += std::string(": ") + X509_verify_cert_error_string(verdict);
    return Result::failed;
}

TlsLayer::Result TlsLayer::decrypt(Slices &plain) {
    SSL *connection = _connection.get();
    // `SSL_get_error` would be misled by errors that other code has left behind.
    if (ERR_peek_error() != 0)
        ERR_clear_error();
    if (!_is_established) {
        if (const int returned = SSL_do_handshake(connection); returned != 1)
            return result_of(returned);
        _is_established = true;
    }
    std::array<char, record_size> record;
    while (!received.empty() || SSL_has_pending(connection)) {
        const int size = SSL_read(connection, record.data(), record.size());
        if (size <= 0)
            return result_of(size);
        plain.append(std::string_view(record.data(), size));
    }
    return Result::open;
}

bool TlsLayer::encrypt(Slices &plain) {
    std::array<char, record_size> record;
    while (_is_established && !plain.empty() && sending.size() < encrypted_per_write) {
        const size_t size = std::min(plain.size(), record_size);
        const char *bytes = plain.front().data();
        if (plain.front().size() < size) {
            plain.copy_to(record.data(), size);
            bytes = record.data();
        }
        if (SSL_write(_connection.get(), bytes, static_cast<int>(size)) <= 0) {
            _failure = take_openssl_error();
            return false;
        }
        plain.drop(size);
    }
    return true;
}

void TlsLayer::end() {
    if (_is_established && SSL_shutdown(_connection.get()) < 0)
        ERR_clear_error();
}

std::string_view TlsLayer::negotiated_protocol() const {
    const unsigned char *name = nullptr;
    unsigned size = 0;
    SSL_get0_alpn_selected(_connection.get(), &name, &size);
    return Bytes{name, size}.text();
}

} // namespace weir::proxy
