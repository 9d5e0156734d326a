"""ARP, for IPv4 over Ethernet (RFC 826)."""

from weir_layers import Address, Bit, Callback, Connectionless, If, Layer, Layout, Octets


class Arp(Layout):
    _hardware = Bit(16)
    _protocol = Bit(16)
    _hardware_size = Bit(8, const=6)
    _protocol_size = Bit(8, const=4)
    operation = Bit(16)
    sender_mac = Octets(6)
    sender_ip = Address(32)
    target_mac = Octets(6)
    target_ip = Address(32)


def arp() -> Layer:
    layer = Connectionless()
    layer.doc = "ARP's requests and replies."
    layer.header = Arp
    layer.event.request = If(Arp.operation == 1) >> Callback(Arp)
    layer.event.reply = If(Arp.operation == 2) >> Callback(Arp)
    return layer
