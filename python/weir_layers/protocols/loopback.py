"""The link headers of a host's own captures: BSD's loopback, and Linux's "any" interface."""

from weir_layers import Bit, Connectionless, Layer, Layout, Octets

from .ethernet import Ether


class Loopback(Layout):
    family = Bit(32, little=True)


class Cooked(Layout):
    packet_type = Bit(16)
    hardware = Bit(16)
    address_size = Bit(16)
    address = Octets(8)


def loopback() -> Layer:
    layer = Connectionless()
    layer.header = Loopback
    return layer


def cooked() -> Layer:
    layer = Connectionless()
    layer.header = Cooked + Ether
    return layer
