"""The parse tree: which layer follows which."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from .errors import DescriptionError, Place, here
from .machine import Pred
from .values import Value, value


class Node:
    name: str
    place: Place

    def __init__(self, name: str = "") -> None:
        vars(self).update(name=name, place=here())

    def __rshift__(self, target: Node) -> Edge:
        return Edge(self, _checked(target))

    def __add__(self, _: object) -> Edge:
        raise DescriptionError("put the layers in parentheses: (st.a >> st.b) + Pred(...)")

    @property
    def stream(self) -> Stream:
        """What its sequence has put in order, for a layer that reads messages from that."""
        return Stream(self)


@dataclass
class Stream:
    node: Node

    def __rshift__(self, target: Node) -> Edge:
        return Edge(self.node, _checked(target), is_stream=True)


def _checked(target: object) -> Node:
    if not isinstance(target, Node):
        raise DescriptionError(f"'>>' leads to a layer, not to {type(target).__name__}")
    return target


@dataclass(eq=False)
class Edge:
    source: Node
    target: Node
    is_stream: bool = False
    test: Value = field(default_factory=lambda: value(True))
    place: Place = field(default_factory=here)

    def __rshift__(self, _: object) -> Edge:
        raise DescriptionError("an edge joins two layers; add each edge on a line of its own")

    def __add__(self, pred: Pred) -> Edge:
        if not isinstance(pred, Pred):
            raise DescriptionError("only a Pred(...) can be added to an edge")
        return replace(self, test=self.test & pred.test)


class _Builtin:
    """Weir's hand-written layers, where a stack starts or ends."""

    frame = Node("builtin.frame")  # a start: the whole frame
    ip = Node("builtin.ip")  # a start: what follows the IP header; an end: an IP datagram
    udp = Node("builtin.udp")  # a start: the payload
    tcp = Node("builtin.tcp")  # a start, as builtin.tcp.stream
    ethernet = Node("builtin.ethernet")  # an end
    ppp = Node("builtin.ppp")  # an end


builtin = _Builtin()
#: The link type with which the built-in layers read on.
ENDS = {builtin.ethernet: 1, builtin.ppp: 9, builtin.ip: 101}
STARTS = (builtin.frame, builtin.ip, builtin.udp, builtin.tcp)
