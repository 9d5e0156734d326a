"""The TCP and UDP flows of a mobile core's users, inside GTP-U."""

from weir_layers import Pred, Stack, packet
from weir_layers.protocols.gtp import PORT, USER_DATA, Gtp, gtp
from weir_layers.protocols.internet import add_internet, add_ip, by_version
from weir_layers.protocols.ipv4 import TCP, UDP
from weir_layers.protocols.tcp import tcp
from weir_layers.protocols.udp import udp

st = Stack(alone=True)
st.carrier, st.gtp, st.tcp, st.udp = udp(flows=False), gtp(), tcp(), udp()
add_internet(st, {UDP: st.carrier})
st += (st.carrier >> st.gtp) + Pred(packet.has_port(PORT))
by_version(st, st.gtp, add_ip(st, {TCP: st.tcp, UDP: st.udp}, "user_"), Gtp.type == USER_DATA)
