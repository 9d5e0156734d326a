"""TCP and UDP over IP."""

from weir_layers import Pred, Stack
from weir_layers.protocols.arp import arp
from weir_layers.protocols.ethernet import ARP, Ether
from weir_layers.protocols.internet import add_internet
from weir_layers.protocols.ipv4 import TCP, UDP
from weir_layers.protocols.tcp import tcp
from weir_layers.protocols.udp import udp

st = Stack(alone=True)
st.tcp, st.udp, st.arp = tcp(), udp(), arp()
add_internet(st, {TCP: st.tcp, UDP: st.udp})
for link in (st.ethernet, st.vlan, st.cooked):
    st += (link >> st.arp) + Pred(Ether.type == ARP)
