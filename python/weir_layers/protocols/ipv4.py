"""IPv4 (RFC 791)."""

from weir_layers import Address, Bit, Choose, Connectionless, Layer, Layout, Octets

from .fragments import join_fragments

IP_IN_IP, TCP, UDP, IPV6_IN_IP, GRE, SCTP = 4, 6, 17, 41, 47, 132


class Ipv4(Layout):
    version = Bit(4, const=4)
    words = Bit(4)
    service = Bit(8)
    length = Bit(16)
    id = Bit(16)
    reserved = Bit(1)
    dont_fragment = Bit(1)
    more_fragments = Bit(1)
    offset = Bit(13)
    ttl = Bit(8)
    protocol = Bit(8)
    checksum = Bit(16)
    source = Address(32)
    destination = Address(32)


class Ipv4Options(Layout):
    options = Octets(Ipv4.words * 4 - 20)


def ipv4() -> Layer:
    layer = Connectionless()
    layer.doc = "IPv4 and its fragments."
    layer.header = Ipv4 + Ipv4Options
    # With segmentation offload, the length is 0 until the NIC fills it in.
    layer.length = Choose(Ipv4.length == 0, layer.available, Ipv4.length)
    layer.addresses = (Ipv4.source, Ipv4.destination)
    layer.protocol = Ipv4.protocol
    join_fragments(layer, Ipv4.id, Ipv4.offset, Ipv4.more_fragments)
    return layer
