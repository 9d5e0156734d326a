"""A flow whose units repeat, above a generated IP that joins fragments."""

from weir_layers import Bit, ConnectionOriented, Layout, Stack
from weir_layers.protocols.internet import add_internet
from weir_layers.protocols.ipv4 import UDP
from weir_layers.protocols.udp import udp


class Item(Layout):
    value = Bit(32)


st = Stack(alone=True)
st.udp, st.item = udp(flows=False), ConnectionOriented()
st.item.header, st.item.repeats = Item, True
add_internet(st, {UDP: st.udp})
st += st.udp >> st.item
