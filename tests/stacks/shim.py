"""A layer under the built-in IP, and a protocol that has no IP at all."""

from weir_layers import (
    Bit,
    Callback,
    Connectionless,
    ConnectionOriented,
    Layout,
    Pred,
    Sequence,
    Stack,
    builtin,
)
from weir_layers.protocols.ethernet import Ether, Macs, ethernet


class Shim(Layout):
    hops = Bit(8)


st = Stack()
st.ethernet, st.shim, st.bare = ethernet(), Connectionless(), ConnectionOriented()
st.shim.header = Shim
st.shim.event.seen = Callback(Shim, mac=Macs.source)
st.bare.selector = ([Macs.source], [Macs.destination])
st.bare.seq = Sequence(data=st.bare.payload)

st += builtin.frame >> st.ethernet
st += (st.ethernet >> st.shim) + Pred(Ether.type == 0x88B5)
st += (st.ethernet >> st.bare) + Pred(Ether.type == 0x88B6)
st += (st.shim >> st.shim) + Pred(Shim.hops != 0)
st += st.shim >> builtin.ip
