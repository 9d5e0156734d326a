"""Ethernet and its 802.1Q tags."""

from weir_layers import Bit, Connectionless, Layer, Layout, Octets

IPV4, ARP, IPV6, PPP = 0x0800, 0x0806, 0x86DD, 0x880B
TAGS = (0x8100, 0x88A8, 0x9100)


class Macs(Layout):
    destination = Octets(6)
    source = Octets(6)


class Tag(Layout):
    priority = Bit(4)
    id = Bit(12)


class Ether(Layout):
    type = Bit(16)


def ethernet() -> Layer:
    layer = Connectionless()
    layer.header = Macs + Ether
    return layer


def vlan() -> Layer:
    layer = Connectionless()
    layer.header = Tag + Ether
    layer.vlan = Tag.id
    return layer
