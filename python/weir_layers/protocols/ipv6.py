"""IPv6 and its extension headers (RFC 8200)."""

from weir_layers import Address, Bit, Choose, Connectionless, Layer, Layout, Octets

from .fragments import join_fragments

FRAGMENT, NOTHING = 44, 59
#: Hop-by-hop, routing and destination options.
OPTIONS = (0, 43, 60)


class Ipv6(Layout):
    version = Bit(4, const=6)
    traffic_class = Bit(8)
    label = Bit(20)
    length = Bit(16)
    next = Bit(8)
    hop_limit = Bit(8)
    source = Address(128)
    destination = Address(128)


class Extension(Layout):
    next = Bit(8)
    length = Bit(8)
    options = Octets(length * 8 + 6)


class Fragment(Layout):
    next = Bit(8)
    reserved = Bit(8)
    offset = Bit(13)
    flags = Bit(2)
    more = Bit(1)
    id = Bit(32)


def ipv6() -> Layer:
    layer = Connectionless()
    layer.header = Ipv6
    offloaded = (Ipv6.length == 0) & (Ipv6.next != NOTHING)
    layer.length = Choose(offloaded, layer.available, Ipv6.length + 40)
    layer.addresses = (Ipv6.source, Ipv6.destination)
    layer.protocol = Ipv6.next
    return layer


def ipv6_options() -> Layer:
    layer = Connectionless()
    layer.header = Extension
    layer.protocol = Extension.next
    return layer


def ipv6_fragment() -> Layer:
    layer = Connectionless()
    layer.doc = "The fragments of IPv6."
    layer.header = Fragment
    layer.protocol = Fragment.next
    join_fragments(layer, Fragment.id, Fragment.offset, Fragment.more)
    return layer
