"""GRE (RFC 2784 and 2890), and PPTP's version of it (RFC 2637)."""

from weir_layers import Bit, Callback, Connectionless, Elif, If, Layer, Layout


class Gre(Layout):
    has_checksum = Bit(1)
    has_route = Bit(1, const=0)
    has_key = Bit(1)
    has_sequence = Bit(1)
    recursion = Bit(4)
    has_ack = Bit(1)
    flags = Bit(4)
    version = Bit(3)
    type = Bit(16)


class GreChecksum(Layout):
    checksum = Bit(32)


class GreKey(Layout):
    key = Bit(32)


class GreCall(Layout):
    length = Bit(16)
    call_id = Bit(16)


class GreSequence(Layout):
    sequence = Bit(32)


class GreAck(Layout):
    ack = Bit(32)


def gre() -> Layer:
    layer = Connectionless()
    layer.doc = "GRE, with the calls of PPTP's enhanced form."
    enhanced = Gre.version == 1
    layer.header = (
        Gre
        + (If(Gre.has_checksum) >> GreChecksum)
        + (If(enhanced) >> GreCall >> Elif(Gre.has_key) >> GreKey)
        + (If(Gre.has_sequence) >> GreSequence)
        + (If(enhanced & Gre.has_ack) >> GreAck)
    )
    layer.requires = (Gre.version <= 1) & (GreCall.length <= layer.payload.size)
    layer.event.call = If(enhanced) >> Callback(GreCall, GreSequence, GreAck)
    return layer
