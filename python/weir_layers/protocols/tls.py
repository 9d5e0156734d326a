"""The hellos of a TLS handshake (RFC 8446), from a stream of handshake messages as QUIC has it."""

from weir_layers import (
    AnyUntil,
    Assign,
    Bit,
    Callback,
    Connectionless,
    Elif,
    If,
    Layer,
    Layout,
    Octets,
    Text,
)

CLIENT_HELLO, SERVER_HELLO = 1, 2


class Handshake(Layout):
    type = Bit(8)
    length = Bit(24)


class Hello(Layout):
    version = Bit(16)
    random = Octets(32)
    session_size = Bit(8)
    session = Octets(session_size)


class Offer(Layout):
    ciphers_size = Bit(16)
    ciphers = Octets(ciphers_size)
    methods_size = Bit(8)
    methods = Octets(methods_size)
    extensions_size = Bit(16)


class Answer(Layout):
    cipher = Bit(16)


class ServerName(Layout):
    type = Bit(16, const=0)
    length = Bit(16)
    list_size = Bit(16)
    kind = Bit(8)
    name_size = Bit(16)
    name = Text(name_size)
    others = Octets(length - name_size - 5)


class Alpn(Layout):
    type = Bit(16, const=16)
    length = Bit(16)
    list_size = Bit(16)
    first_size = Bit(8)
    first = Text(first_size)
    others = Octets(length - first_size - 3)


class OtherExtension(Layout):
    type = Bit(16)
    length = Bit(16)
    value = Octets(length)


class Session(Layout):
    server_name = Text(255)
    alpn = Text(32)  # the client's first choice
    cipher = Bit(16)


def tls_hello() -> Layer:
    layer = Connectionless()
    layer.doc = "The hellos of a TLS handshake."
    extensions = AnyUntil([ServerName, Alpn, OtherExtension], within=Offer.extensions_size)
    layer.header = Handshake + (
        If(Handshake.type == CLIENT_HELLO)
        >> Hello + Offer + extensions
        >> Elif(Handshake.type == SERVER_HELLO)
        >> Hello + Answer
    )
    layer.length = Handshake.length + 4
    layer.perm = Session
    layer.event.hello = If(layer.has(Offer)) >> (
        Assign(Session.server_name, ServerName.name)
        + Assign(Session.alpn, Alpn.first)
        + Callback(server_name=ServerName.name, alpn=Alpn.first)
    )
    layer.event.server_hello = If(layer.has(Answer)) >> (
        Assign(Session.cipher, Answer.cipher) + Callback(Answer)
    )
    return layer
