"""Meets the built-in layers in the ways that the shipped stacks do not."""

from weir_layers import Pred, Stack, builtin, packet
from weir_layers.protocols import gtp, pptp
from weir_layers.protocols.ipv4 import SCTP
from weir_layers.protocols.sctp import add_sctp

st = Stack()
st.gtp, st.pptp = gtp.gtp(), pptp.pptp()
st += (builtin.udp >> st.gtp) + Pred(packet.has_port(gtp.PORT))
st += st.gtp >> builtin.ip
st += (builtin.tcp.stream >> st.pptp) + Pred(packet.has_port(pptp.PORT))
st += (builtin.ip >> add_sctp(st)) + Pred(packet.protocol == SCTP)
