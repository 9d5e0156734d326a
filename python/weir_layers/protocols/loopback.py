"""The link headers of a host's own captures: BSD's loopback, and Linux's "any" interface."""

from weir_layers import Bit, Connectionless, Else, If, Layer, Layout, Octets, packet

from .ethernet import Ether

COOKED, COOKED_2 = 113, 276


class Loopback(Layout):
    family = Bit(32, little=True)


class Cooked(Layout):
    packet_type = Bit(16)
    hardware = Bit(16)
    address_size = Bit(16)
    address = Octets(8)


class Cooked2(Layout):
    reserved = Bit(16)
    interface = Bit(32)
    hardware = Bit(16)
    packet_type = Bit(8)
    address_size = Bit(8)
    address = Octets(8)


def loopback() -> Layer:
    layer = Connectionless()
    layer.header = Loopback
    return layer


def cooked() -> Layer:
    layer = Connectionless()
    layer.header = If(packet.link == COOKED) >> Cooked + Ether >> Else() >> Ether + Cooked2
    return layer
