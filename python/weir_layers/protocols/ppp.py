"""PPP (RFC 1661), with or without its two kinds of header compression."""

from weir_layers import Assign, Bit, Callback, Choose, Connectionless, Else, If, Layer, Layout, peek

IPV4, IPV6 = 0x21, 0x57
#: Protocols from here on negotiate: LCP, IPCP, CHAP and their like.
CONTROL = 0x8000


class Hdlc(Layout):
    address = Bit(8, const=0xFF)
    control = Bit(8, const=3)


class ShortProtocol(Layout):
    number = Bit(8)


class LongProtocol(Layout):
    number = Bit(16)


class Negotiation(Layout):
    code = Bit(8)
    id = Bit(8)
    length = Bit(16)


class Ppp(Layout):
    protocol = Bit(16)


def ppp() -> Layer:
    layer = Connectionless()
    layer.doc = "PPP, with the messages that negotiate its link."
    layer.header = (
        (If(peek() == 0xFF) >> Hdlc)
        + (If(peek() % 2 == 1) >> ShortProtocol >> Else() >> LongProtocol)
        + (If(LongProtocol.number >= CONTROL) >> Negotiation)
    )
    stated = layer.header_size - 4 + Negotiation.length  # which counts its own header
    layer.length = Choose(layer.has(Negotiation), stated, layer.available)
    layer.temp = Ppp
    layer.prep = Assign(Ppp.protocol, ShortProtocol.number | LongProtocol.number)
    layer.event.control = If(layer.has(Negotiation)) >> Callback(Ppp, Negotiation)
    return layer
