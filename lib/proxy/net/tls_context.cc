#include "proxy/net/tls_context.hh"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <new>
#include <stdexcept>
#include <system_error>

#include "base/ip_address.hh"

namespace weir::proxy {
namespace {

/// TLS 1.2 gets only the ciphers that HTTP/2 allows: forward secrecy, and authenticated encryption.
constexpr const char *tls12_ciphers = "ECDHE+AESGCM:ECDHE+CHACHA20";

SslContext make_context(const SSL_METHOD *method) {
    SslContext context(SSL_CTX_new(method));
    if (!context)
        throw std::runtime_error("cannot set up TLS: " + take_openssl_error());
    SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
    SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
    SSL_CTX_set_read_ahead(context.get(), 1);
    return context;
}

void require_loaded(int result, const std::string &path, const char *what) {
    if (result != 1)
        throw std::runtime_error(
            fmt::format("{}: cannot be used as {}: {}", path, what, take_openssl_error()));
}

SslConnection make_connection(SSL_CTX *context) {
    SslConnection connection(SSL_new(context));
    if (!connection)
        throw std::bad_alloc();
    return connection;
}

int choose_protocol(SSL *connection, const unsigned char **chosen, unsigned char *chosen_size,
                    const unsigned char *offered, unsigned offered_size, void *) {
    const auto &own = *static_cast<const std::string *>(SSL_get_app_data(connection));
    if (own.empty())
        return SSL_TLSEXT_ERR_NOACK;
    const int result = SSL_select_next_proto(const_cast<unsigned char **>(chosen), chosen_size,
                                             reinterpret_cast<const unsigned char *>(own.data()),
                                             own.size(), offered, offered_size);
    return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

void use_credential(SSL_CTX *context, const Credential &credential) {
    // OpenSSL would otherwise stop to ask for a pass phrase on the terminal.
    bool is_encrypted = false;
    SSL_CTX_set_default_passwd_cb_userdata(context, &is_encrypted);
    SSL_CTX_set_default_passwd_cb(context, [](char *, int, int, void *was_asked) {
        *static_cast<bool *>(was_asked) = true;
        return -1;
    });

    const std::string &chain = credential.certificate_chain;
    const std::string &key = credential.key.empty() ? chain : credential.key;
    require_loaded(SSL_CTX_use_certificate_chain_file(context, chain.c_str()), chain,
                   "a certificate in PEM");
    const int result = SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM);
    if (is_encrypted) {
        ERR_clear_error();
        throw std::runtime_error(key + ": the key is encrypted; save it without a pass "
                                       "phrase, where only Weir can read it");
    }
    if (result != 1 && credential.key.empty()) {
        ERR_clear_error();
        throw std::runtime_error(chain + ": it has no key; name the key's file too");
    }
    if (result == 1 && SSL_CTX_check_private_key(context) != 1) {
        ERR_clear_error();
        throw std::runtime_error(fmt::format("{} is not the key of {}", key, chain));
    }
    require_loaded(result, key, ("the PEM key of " + chain).c_str());
}

SslContext load(const Credential &credential) {
    SslContext owner = make_context(TLS_server_method());
    SSL_CTX *context = owner.get();
    SSL_CTX_set_cipher_list(context, tls12_ciphers);
    SSL_CTX_set_num_tickets(context, 1);
    // Without this, OpenSSL would try to complete the chain at every handshake.
    SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, nullptr);
    use_credential(context, credential);
    return owner;
}

} // namespace

std::string take_openssl_error() {
    const unsigned long error = ERR_get_error();
    ERR_clear_error();
    if (ERR_SYSTEM_ERROR(error))
        return std::generic_category().message(ERR_GET_REASON(error));
    const char *reason = ERR_reason_error_string(error);
    return reason ? reason : "an error in TLS";
}

TlsServer::TlsServer(const std::vector<Credential> &credentials) {
    for (const Credential &credential : credentials) {
        SSL_CTX *context = _contexts.emplace_back(load(credential)).get();
        SSL_CTX_set_tlsext_servername_callback(context, choose_certificate);
        SSL_CTX_set_tlsext_servername_arg(context, this);
    }
}

int TlsServer::choose_certificate(SSL *connection, int *, void *self) {
    const std::vector<SslContext> &contexts = static_cast<TlsServer *>(self)->_contexts;
    const char *name = SSL_get_servername(connection, TLSEXT_NAMETYPE_host_name);
    if (name && contexts.size() > 1)
        for (const SslContext &context : contexts)
            if (X509_check_host(SSL_CTX_get0_certificate(context.get()), name, 0, 0, nullptr) ==
                1) {
                SSL_set_SSL_CTX(connection, context.get());
                break;
            }
    return SSL_TLSEXT_ERR_OK;
}

SslConnection TlsServer::accept(const std::string &protocols) const {
    SslConnection connection = make_connection(_contexts.front().get());
    SSL_set_app_data(connection.get(), const_cast<std::string *>(&protocols));
    SSL_set_accept_state(connection.get());
    return connection;
}

TlsClient::TlsClient(Settings settings)
    : _settings(std::move(settings)), _context(make_context(TLS_client_method())) {
    if (!_settings.credential.certificate_chain.empty())
        use_credential(_context.get(), _settings.credential);
    const std::string &file = _settings.authorities;
    if (!file.empty())
        require_loaded(SSL_CTX_load_verify_file(_context.get(), file.c_str()), file,
                       "certificates in PEM");
    else if (_settings.verifies)
        SSL_CTX_set_default_verify_paths(_context.get());
    SSL_CTX_set_verify(_context.get(), _settings.verifies ? SSL_VERIFY_PEER : SSL_VERIFY_NONE,
                       nullptr);
}

SslConnection TlsClient::connect(const std::string &host) const {
    const std::string &name = _settings.server_name.empty() ? host : _settings.server_name;
    SslConnection connection = make_connection(_context.get());
    const bool is_named =
        parse_ip_address(name)
            ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(connection.get()), name.c_str()) == 1
            : SSL_set1_host(connection.get(), name.c_str()) == 1 &&
                  SSL_set_tlsext_host_name(connection.get(), name.c_str()) == 1;
    if (!is_named)
        throw std::system_error(EINVAL, std::generic_category(), "cannot ask TLS for " + name);
    SSL_set_connect_state(connection.get());
    return connection;
}

} // namespace weir::proxy
