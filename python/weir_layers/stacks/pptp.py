"""A PPTP VPN: its control connection, and the flows inside calls that are not encrypted."""

from weir_layers import Pred, Stack, packet
from weir_layers.protocols import ethernet, ppp
from weir_layers.protocols.gre import Gre, gre
from weir_layers.protocols.internet import add_internet
from weir_layers.protocols.ipv4 import GRE, TCP, UDP
from weir_layers.protocols.pptp import PORT, pptp
from weir_layers.protocols.tcp import tcp
from weir_layers.protocols.udp import udp

st = Stack(alone=True)
st.tcp, st.udp, st.pptp, st.gre, st.ppp = tcp(), udp(), pptp(), gre(), ppp.ppp()
add_internet(st, {TCP: st.tcp, UDP: st.udp, GRE: st.gre})
st += (st.tcp.stream >> st.pptp) + Pred(packet.has_port(PORT))
st += (st.gre >> st.ppp) + Pred((Gre.type == ethernet.PPP) & (st.gre.payload.size != 0))
st += (st.gre >> st.ipv4) + Pred(Gre.type == ethernet.IPV4)
st += (st.gre >> st.ipv6) + Pred(Gre.type == ethernet.IPV6)
st += (st.ppp >> st.ipv4) + Pred(ppp.Ppp.protocol == ppp.IPV4)
st += (st.ppp >> st.ipv6) + Pred(ppp.Ppp.protocol == ppp.IPV6)
