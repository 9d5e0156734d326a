"""The hellos of a TLS handshake (RFC 8446), from a stream of handshake messages as QUIC has it."""

from weir_layers import (
    Assign,
    Bit,
    Callback,
    Connectionless,
    If,
    Layer,
    Layout,
    Native,
    Octets,
    Text,
)

CLIENT_HELLO, SERVER_HELLO = 1, 2

# These call the parser that ParseTLS uses.
is_valid_hello = Native("weir::tls::is_valid_hello", "tls_hello_fields.hh", bool)
server_name = Native("weir::tls::server_name", "tls_hello_fields.hh", bytes)
first_alpn = Native("weir::tls::first_alpn", "tls_hello_fields.hh", bytes)
chosen_cipher = Native("weir::tls::chosen_cipher", "tls_hello_fields.hh", int)


class Handshake(Layout):
    type = Bit(8)
    length = Bit(24)


class Hello(Layout):
    body = Octets(Handshake.length)


class Offer(Layout):
    server_name = Text(255)
    alpn = Text(255)


class Session(Layout):
    server_name = Text(255)
    alpn = Text(32)  # the client's first choice
    cipher = Bit(16)


def tls_hello() -> Layer:
    layer = Connectionless()
    layer.doc = "The hellos of a TLS handshake."
    of_client = Handshake.type == CLIENT_HELLO
    layer.header = Handshake + (If(Handshake.type.among(CLIENT_HELLO, SERVER_HELLO)) >> Hello)
    layer.length = Handshake.length + 4
    layer.requires = ~layer.has(Hello) | is_valid_hello(Hello.body, of_client)
    layer.perm, layer.temp = Session, Offer
    layer.event.hello = If(of_client) >> (
        Assign(Offer.server_name, server_name(Hello.body))
        + Assign(Offer.alpn, first_alpn(Hello.body))
        + Assign(Session.server_name, Offer.server_name)
        + Assign(Session.alpn, Offer.alpn)
        + Callback(Offer)
    )
    layer.event.server_hello = If(Handshake.type == SERVER_HELLO) >> (
        Assign(Session.cipher, chosen_cipher(Hello.body)) + Callback(cipher=Session.cipher)
    )
    return layer
