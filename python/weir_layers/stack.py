"""A stack: named layers, and the edges between them."""

from typing import Self

from .errors import DescriptionError, Place, UnknownNameError, checked_name, here
from .layer import Layer
from .tree import Edge

MAX_LAYERS = 200


class Stack:
    """Packets in which it finds no flow go on to the built-in layers, unless it is `alone`."""

    _layers: dict[str, Layer]
    _edges: list[Edge]
    _alone: bool
    _place: Place

    def __init__(self, *, alone: bool = False) -> None:
        vars(self).update(_layers={}, _edges=[], _alone=alone, _place=here())

    def __setattr__(self, name: str, layer: Layer) -> None:
        if not isinstance(layer, Layer):
            hint = "; call it" if callable(layer) else ""
            raise DescriptionError(f"a stack holds layers, not {type(layer).__name__}{hint}")
        if type(layer) is Layer:
            raise DescriptionError("make a layer with Connectionless() or ConnectionOriented()")
        if name in self._layers:
            raise DescriptionError(f"the stack already has a layer '{name}'")
        if layer.name:
            raise DescriptionError(f"this layer is '{layer.name}' already; make another")
        if len(self._layers) == MAX_LAYERS:
            raise DescriptionError(f"a stack has at most {MAX_LAYERS} layers")
        vars(layer).update(name=checked_name(name, "a layer"), place=here())
        self._layers[name] = layer

    def __getattr__(self, name: str) -> Layer:
        if name not in self._layers:
            raise UnknownNameError("so far, the stack has no layer", name, self._layers)
        return self._layers[name]

    def __iadd__(self, edge: Edge) -> Self:
        """Of the edges from one layer, a packet takes the first whose Pred holds."""
        if not isinstance(edge, Edge):
            raise DescriptionError("add an edge to a stack: st += (st.a >> st.b) + Pred(...)")
        self._edges.append(edge)
        return self
