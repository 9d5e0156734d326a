"""SCTP associations and their streams, directly on IP or inside UDP (RFC 6951)."""

from weir_layers import Pred, Stack, packet
from weir_layers.protocols.internet import add_internet
from weir_layers.protocols.ipv4 import SCTP, UDP
from weir_layers.protocols.sctp import add_sctp
from weir_layers.protocols.udp import udp

TUNNEL_PORT = 9899

st = Stack(alone=True)
st.udp = udp(flows=False)
add_internet(st, {SCTP: add_sctp(st), UDP: st.udp})
st += (st.udp >> st.sctp) + Pred(packet.has_port(TUNNEL_PORT))
