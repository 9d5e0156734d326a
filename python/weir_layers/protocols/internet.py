"""The lower half that most stacks share."""

from collections.abc import Mapping

from weir_layers import Connectionless, Layer, Pred, Stack, Value, builtin, packet

from . import ethernet as ether
from .ethernet import Ether
from .ipv4 import IP_IN_IP, IPV6_IN_IP, ipv4
from .ipv6 import FRAGMENT, OPTIONS, ipv6, ipv6_fragment, ipv6_options
from .loopback import COOKED, COOKED_2, cooked, loopback

NULL, ETHERNET, LOOP = 0, 1, 108
RAW = (12, 101, 228, 229)


def add_ip(st: Stack, transports: Mapping[int, Layer], prefix: str = "") -> tuple[Layer, Layer]:
    """Adds both versions of IP under these protocols, and returns them."""
    layers = {"ipv4": ipv4(), "ipv6": ipv6()}
    layers |= {"ipv6_options": ipv6_options(), "ipv6_fragment": ipv6_fragment()}
    for name, layer in layers.items():
        setattr(st, prefix + name, layer)
    v4, v6, options, fragment = layers.values()
    for layer in layers.values():
        for number, upper in {**transports, IP_IN_IP: v4, IPV6_IN_IP: v6}.items():
            st += (layer >> upper) + Pred(packet.protocol == number)
        if layer is not v4:
            st += (layer >> options) + Pred(packet.protocol.among(*OPTIONS))
            st += (layer >> fragment) + Pred(packet.protocol == FRAGMENT)
    return v4, v6


def by_version(st: Stack, lower: Layer, ip: tuple[Layer, Layer], also: Value | bool = True) -> None:
    """For a layer that does not say which version it carries."""
    for version, upper in zip((4, 6), ip, strict=True):
        st += (lower >> upper) + Pred((lower.payload[0] >> 4 == version) & also)


def add_internet(st: Stack, transports: Mapping[int, Layer]) -> None:
    """Adds the usual link layers, and IP under these protocols."""
    st.ethernet, st.vlan, st.cooked = ether.ethernet(), ether.vlan(), cooked()
    st.loopback, st.raw = loopback(), Connectionless()
    ip = add_ip(st, transports)
    st += (builtin.frame >> st.ethernet) + Pred(packet.link == ETHERNET)
    st += (builtin.frame >> st.cooked) + Pred(packet.link.among(COOKED, COOKED_2))
    st += (builtin.frame >> st.loopback) + Pred(packet.link.among(NULL, LOOP))
    st += (builtin.frame >> st.raw) + Pred(packet.link.among(*RAW))
    for layer in (st.ethernet, st.vlan, st.cooked):
        st += (layer >> st.ipv4) + Pred(Ether.type == ether.IPV4)
        st += (layer >> st.ipv6) + Pred(Ether.type == ether.IPV6)
        st += (layer >> st.vlan) + Pred(Ether.type.among(*ether.TAGS))
    by_version(st, st.loopback, ip)
    by_version(st, st.raw, ip)
