"""QUIC connections and their server names."""

from weir_layers import Pred, Stack, packet
from weir_layers.protocols.internet import add_internet
from weir_layers.protocols.ipv4 import UDP
from weir_layers.protocols.quic import add_quic
from weir_layers.protocols.udp import udp

#: HTTP/3, DNS over QUIC, and the usual ports for trying them out.
PORTS = (443, 853, 4433, 8443)

st = Stack(alone=True)
st.udp = udp(flows=False)
add_internet(st, {UDP: st.udp})
st += (st.udp >> add_quic(st)) + Pred(packet.has_port(*PORTS))
