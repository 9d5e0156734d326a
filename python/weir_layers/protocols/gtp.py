"""GTP-U, version 1 (3GPP TS 29.281)."""

from weir_layers import AnyUntil, Bit, Callback, Choose, Connectionless, If, Layer, Layout, Octets

PORT = 2152
USER_DATA = 255


class Gtp(Layout):
    _version = Bit(3, const=1)
    _not_charging = Bit(1, const=1)
    _reserved = Bit(1)
    _extended = Bit(1)
    _sequenced = Bit(1)
    _numbered = Bit(1)
    type = Bit(8)
    length = Bit(16)
    teid = Bit(32)


class GtpOptions(Layout):
    sequence = Bit(16)
    number = Bit(8)
    next = Bit(8)


class GtpExtension(Layout):
    words = Bit(8)
    content = Octets(words * 4 - 2)
    next = Bit(8)


def gtp() -> Layer:
    layer = Connectionless()
    layer.doc = "The messages of a GTP-U tunnel."
    following = Choose(layer.has(GtpExtension), GtpExtension.next, GtpOptions.next)
    layer.header = (
        Gtp
        + (If(Gtp._extended | Gtp._sequenced | Gtp._numbered) >> GtpOptions)
        + (If(Gtp._extended) >> AnyUntil([GtpExtension], following == 0))
    )
    layer.length = Gtp.length + 8
    layer.event.message = Callback(Gtp, sequence=GtpOptions.sequence)
    return layer
