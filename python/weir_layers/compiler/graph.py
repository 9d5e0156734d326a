"""What follows from a layer's place in its stack, and the mistakes that only show there."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ..actions import Assembly
from ..errors import DescriptionError
from ..layer import Connectionless, ConnectionOriented, Layer, members_of
from ..layouts import layouts_in
from ..machine import PSMState
from ..selectors import Within
from ..stack import Stack
from ..steps import Step, steps_of, walk
from ..tree import ENDS, STARTS, Edge, Node, builtin

MAX_STATES = 255


def has_instances(layer: Layer) -> bool:
    """Whether the layer has instances of its own that are not flows."""
    return isinstance(layer, Connectionless) and layer.selector is not None


def actions_of(layer: Layer) -> Iterator[Step]:
    yield from walk(steps_of(layer.prep))
    for transition in members_of(layer.psm).values():
        yield from walk(transition.actions)
    for event in members_of(layer.event).values():
        yield from walk(steps_of(event))


def assembles(layer: Layer) -> bool:
    return any(isinstance(step, Assembly) for step in actions_of(layer))


def states_of(layer: Layer) -> list[PSMState]:
    """The layer's states. The start state comes first, since an instance begins as zeros."""
    transitions = list(members_of(layer.psm).values())
    states = list(dict.fromkeys(s for t in transitions for s in (*t.sources, t.target)))
    if transitions and sum(state.start for state in states) != 1:
        raise DescriptionError(
            "the transitions need exactly one state with start=True", transitions[0].place
        )
    named = {state.name: state for state in reversed(states)}
    for transition in transitions:
        for state in (*transition.sources, transition.target):
            if named[state.name] is not state:
                raise DescriptionError(f"two states are called '{state.name}'", transition.place)
    if len(states) > MAX_STATES:
        raise DescriptionError(f"a layer has at most {MAX_STATES} states", transitions[-1].place)
    return sorted(states, key=lambda state: not state.start)


class Graph:
    def __init__(self, stack: Stack) -> None:
        self.layers = list(stack._layers.values())
        self.edges = stack._edges
        self.alone = stack._alone
        self.place = stack._place
        for edge in self.edges:
            self._check_edge(edge)
        if not self.layers:
            raise DescriptionError("the stack has no layers", self.place)
        for layer in self.layers:
            self._check_layer(layer)

    def edges_from(self, node: Node, *, is_stream: bool = False) -> list[Edge]:
        return [e for e in self.edges if e.source is node and e.is_stream == is_stream]

    def below(self, node: Node, follows: Callable[[Edge], bool] = lambda _: True) -> list[Node]:
        """The nodes from which edges lead to this one, nearest first."""
        found: list[Node] = []
        for upper in (queue := [node]):
            for edge in self.edges:
                if edge.target is upper and edge.source not in found and follows(edge):
                    found.append(edge.source)
                    queue += [edge.source] if isinstance(edge.source, Layer) else []
        return found

    def carriers(self, layer: Layer) -> list[Node]:
        """The nearest flow below the layer on each path, or that path's start if it has no flow."""
        path = self.below(
            layer,
            lambda edge: edge.target is layer or not isinstance(edge.target, ConnectionOriented),
        )
        return [n for n in path if isinstance(n, ConnectionOriented) or not isinstance(n, Layer)]

    def flows_of(self, layer: Layer) -> list[Node]:
        return [layer] if isinstance(layer, ConnectionOriented) else self.carriers(layer)

    def is_in_flow(self, layer: Layer) -> bool:
        return all(map(_is_flow, self.flows_of(layer)))

    def sharers(self, flow: Node) -> list[Layer]:
        """The layers that keep their data in this flow, lowest first."""
        sharing = [x for x in self.layers if not has_instances(x) and flow in self.flows_of(x)]
        return sorted(sharing, key=lambda layer: (layer is not flow, len(self.below(layer))))

    def sets_phase(self, layer: Layer) -> bool:
        """Whether the layer's states set its flows' phase, as the lowest state machine's do."""

        def leader(flow: Node) -> Layer | None:
            machines = [other for other in self.sharers(flow) if members_of(other.psm)]
            return machines[0] if machines and isinstance(flow, Layer) else None

        return all(leader(flow) is layer for flow in self.flows_of(layer))

    def reads_stream(self, layer: Layer) -> bool:
        """Whether it must find the end of its unit in bytes that may not all be there yet."""
        return any(
            edge.is_stream and edge.target is layer and not _passes_messages(edge.source)
            for edge in self.edges
        )

    def before_streams(self, layer: Layer) -> bool:
        """Whether no sequence can have taken the packet's bytes by the time of its events."""
        lower = [layer, *self.below(layer)]
        takers = [x for x in self.layers if x.seq and not has_instances(x)]
        if builtin.tcp in lower or any(taker in lower for taker in takers):
            return False
        loops = [node for node in lower if isinstance(node, Layer) and node.repeats]
        return not any(loop in self.below(taker) for loop in loops for taker in takers)

    def _check_edge(self, edge: Edge) -> None:
        def fail(message: str) -> DescriptionError:
            return DescriptionError(message, edge.place)

        source, target = edge.source, edge.target
        for node in (source, target):
            if isinstance(node, Layer) and node not in self.layers:
                raise fail("this layer is not in the stack; write st.NAME = layer first")
        if not isinstance(source, Layer) and source not in STARTS:
            raise fail(f"a stack cannot start at {source.name}")
        if not isinstance(target, Layer) and target not in ENDS:
            raise fail(f"a stack cannot end in {target.name}")
        if not isinstance(target, Layer) and (edge.is_stream or not isinstance(source, Layer)):
            raise fail(f"put a layer between {source.name} and {target.name}")
        if source is builtin.tcp and not edge.is_stream:
            raise fail("write builtin.tcp.stream")
        if edge.is_stream and source is not builtin.tcp:
            if not isinstance(source, Layer) or not source.seq or has_instances(source):
                raise fail(f"'{source.name}' has no stream: that takes a flow's sequence")
            if assembles(source):
                raise fail(f"'{source.name}' assembles its sequence, so leave out '.stream'")

    def _check_layer(self, layer: Layer) -> None:
        def fail(setting: str, message: str) -> DescriptionError:
            return DescriptionError(message, layer.places.get(setting, layer.place))

        if all(isinstance(node, Layer) for node in self.below(layer)):
            raise fail("", f"no edge leads from a builtin layer to '{layer.name}'")
        roles = dict.fromkeys(layouts_in(steps_of(layer.header)), "header")
        for setting in (name for name in layer.places if name in ("temp", "perm", "each_end")):
            layout = getattr(layer, setting)
            if (role := roles.setdefault(layout, setting)) != setting:
                raise fail(setting, f"{layout.__name__} is in this layer's {role} already")
        if assembles(layer) and not layer.seq:
            step = next(step for step in actions_of(layer) if isinstance(step, Assembly))
            raise DescriptionError("Assemble() needs the layer to have a seq", step.place)
        if layer.seq and layer.seq.numbering == "messages" and assembles(layer):
            raise fail("seq", "messages go to the next layer one by one; assemble them there")
        if isinstance(layer, ConnectionOriented):
            within = any(isinstance(selector, Within) for selector in layer.selectors())
            if within and not all(map(_is_flow, self.carriers(layer))):
                raise fail("selector", f"Within() needs a flow below '{layer.name}' on every path")
        if has_instances(layer):
            for setting in ("each_end", "app_proto"):
                if getattr(layer, setting):
                    raise fail(setting, f"only a flow has {setting}; use ConnectionOriented")
            if layer.seq and layer.seq.numbering not in ("zero_based", "none"):
                raise fail("seq", "a connectionless sequence is zero_based, or has no meta")
            return

        kept = [name for name in ("perm", "each_end", "seq", "app_proto") if getattr(layer, name)]
        if (kept or members_of(layer.psm)) and not self.is_in_flow(layer):
            raise fail(
                kept[0] if kept else "transition",
                f"'{layer.name}' keeps state, but is not always in a flow; give it a selector, or "
                "make it ConnectionOriented",
            )
        for flow in self.flows_of(layer) if layer.seq else ():
            first = next(x for x in self.sharers(flow) if x.seq)
            if flow is builtin.tcp or first is not layer:
                raise fail(
                    "seq",
                    f"the flows of '{flow.name}' have a sequence already; make '{layer.name}' "
                    "ConnectionOriented, with Within() as its selector",
                )


def _is_flow(node: Node) -> bool:
    return isinstance(node, Layer) or node is builtin.tcp


def _passes_messages(node: Node) -> bool:
    return isinstance(node, Layer) and node.seq is not None and node.seq.numbering == "messages"
