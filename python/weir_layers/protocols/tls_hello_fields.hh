// The native functions of tls.py. Each takes the body of a hello, without the handshake header.
#pragma once

#include "weir/stack.hh"
#include "weir/tls_hello.hh"

namespace weir::tls {

inline bool is_valid_hello(layers::Host &, const layers::Span &body, bool of_client) {
    const std::optional<TlsHello> hello = TlsHello::parse(body.bytes, of_client);
    return hello && !hello->has_malformed_names;
}

inline layers::Span server_name(layers::Host &, const layers::Span &client_hello) {
    const std::optional<TlsHello> hello = TlsHello::parse(client_hello.bytes, true);
    const std::string_view name = hello ? hello->server_name : std::string_view();
    return layers::Span::of({reinterpret_cast<const uint8_t *>(name.data()), name.size()});
}

inline layers::Span first_alpn(layers::Host &, const layers::Span &client_hello) {
    const std::optional<TlsHello> hello = TlsHello::parse(client_hello.bytes, true);
    return layers::Span::of(hello ? FieldReader(hello->alpn_list).counted(1) : Bytes{});
}

inline uint64_t chosen_cipher(layers::Host &, const layers::Span &server_hello) {
    const std::optional<TlsHello> hello = TlsHello::parse(server_hello.bytes, false);
    return hello ? hello->ciphers.be16(0) : 0;
}

} // namespace weir::tls
