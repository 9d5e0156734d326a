"""UDP (RFC 768)."""

from weir_layers import Bit, Choose, Connectionless, ConnectionOriented, Layer, Layout


class Udp(Layout):
    source = Bit(16)
    destination = Bit(16)
    length = Bit(16)
    checksum = Bit(16)


def udp(*, flows: bool = True) -> Layer:
    """Without `flows`, UDP makes no flows, as under a tunnel or a protocol with its own."""
    layer = ConnectionOriented() if flows else Connectionless()
    layer.header = Udp
    layer.length = Choose(Udp.length == 0, layer.available, Udp.length)
    layer.ports = (Udp.source, Udp.destination)
    return layer
