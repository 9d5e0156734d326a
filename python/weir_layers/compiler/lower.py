"""One layer in the intermediate form, in Rubik's order: header, instance, sequence, state machine,
events, next layer."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..actions import Assembly, Assignment, Raising
from ..errors import DescriptionError
from ..layer import Connectionless, ConnectionOriented, Layer, members_of
from ..layouts import Field, fields_of
from ..machine import PSMState, Transition
from ..selectors import Naming
from ..sequence import Sequence
from ..steps import Choice, Step, steps_of
from ..tree import ENDS, Edge
from ..values import Value
from . import storage as slots
from .graph import Graph, assembles, has_instances, states_of
from .ir import (
    FALSE,
    TRUE,
    Block,
    Branch,
    Const,
    Expr,
    Life,
    Op,
    Return,
    Set,
    Stmt,
    Type,
    Var,
    apply,
    code,
    first_of,
    rewrite,
    when,
)
from .lower_header import BAD, HeaderReader, layer_id, report
from .lower_instance import FlowFinder, find_instance, name_sender
from .scope import Scope, Stage, has_bit, literal, packet_layouts
from .storage import FLOW, INSTANCE, UNIT, Storage

#: The arguments of an `insert` or `store`, behind its instance.
DATA, META, ACK, STARTS, ENDS_SEQUENCE, ACKS, USE = range(1, 8)
UNUSED = code("Use::nothing", Type.OTHER)
STOPPED = code("{}->stopped", Type.FLAG, FLOW, volatile=True)
#: A placeholder for the number of the steady state, until `find_steady` has found it.
STEADY_STATE = Var("steady_state", Type.NUMBER, Life.GIVEN)


@dataclass
class Lowered:
    layer: Layer
    header: Block
    body: Block
    #: The events that have a Callback, with its fields.
    events: dict[str, dict[str, Value]] = field(default_factory=dict)


def lower_stack(graph: Graph, storage: Storage) -> list[Lowered]:
    lowered = [LayerLowering(graph, storage, layer).lower() for layer in graph.layers]
    # Only now is it known what higher layers read.
    return [_with_exports(each, graph, storage) for each in lowered]


def _with_exports(lowered: Lowered, graph: Graph, storage: Storage) -> Lowered:
    own = [field for layout in packet_layouts(lowered.layer) for field in fields_of(layout)]
    exports = tuple(Set(storage.carried[x], storage.local(x)) for x in own if x in storage.carried)
    # Clear the fields that higher layers set for the previous unit.
    if lowered.layer.repeats:
        lower = [x for x in (lowered.layer, *graph.below(lowered.layer)) if isinstance(x, Layer)]
        standing = [layout for x in lower for layout in packet_layouts(x)]
        exports += tuple(
            Set(var, code("Span()", var.type) if var.type is Type.BYTES else Const(0, var.type))
            for x, var in storage.carried.items()
            if x.layout not in standing
        )
    members = [m for (layer, _), m in storage.members.items() if layer is lowered.layer]
    zeroes = tuple(member.var() for member in members if member.type is not Type.BYTES)

    def complete(stmt: Stmt) -> Block:
        if isinstance(stmt, Op) and stmt.kind == "create_instance":
            return (replace(stmt, zeroes=zeroes),)
        return (*exports, stmt) if isinstance(stmt, Op) and stmt.kind == "next" else (stmt,)

    return replace(lowered, body=rewrite(lowered.body, complete))


def follow(edge: Edge, passed: Expr) -> Op:
    """The `next` operation. Its last argument is the layer's name, for `look_ahead`."""
    target = edge.target
    if not isinstance(target, Layer):
        return Op(
            "hand_over", f"hand_over(traversal, host, {{}}, {ENDS[target]}, {{}})", (FLOW, passed)
        )
    way = "pass_each" if target.repeats else "pass"
    call = f"{way}<read_{target.name}>(traversal, host, {{}}, {layer_id(target)}, {{}})"
    return Op("next", call, (FLOW, passed, code(target.name, Type.OTHER)))


def field_value(expr: Expr) -> Expr:
    return code("{{0, {}.bytes}}" if expr.type is Type.BYTES else "{{{}, {{}}}}", Type.OTHER, expr)


class LayerLowering:
    def __init__(self, graph: Graph, storage: Storage, layer: Layer) -> None:
        self.graph, self.storage, self.layer = graph, storage, layer
        self.scope = Scope(graph, storage, layer, Stage.HEADER)
        self.events: dict[str, dict[str, Value]] = {}
        size: Expr = code("{}.length", Type.NUMBER, UNIT)
        if layer.align > 1:
            step = Const(layer.align)
            size = apply("*", apply("/", apply("+", size, Const(layer.align - 1)), step), step)
        self.size = size
        self.leave = Return(code("done({})", Type.OTHER, size))

    def lower(self) -> Lowered:
        layer = self.layer
        header = HeaderReader(self.scope, layer).lower()
        self.scope.stage = Stage.SELECTOR
        if layer.align > 1 and self.graph.reads_stream(layer):
            lacks = apply("<", code("{}.length", Type.NUMBER, slots.IN), self.size)
            header += (when(lacks, Return(code("cut(0, {})", Type.OTHER, self.size), True)),)
        header += (when(apply("!", self._setting("requires")), BAD),)
        body = (
            *self._route(),
            *self._instance(),
            *self._actions(steps_of(layer.prep)),
            *(self._sequence(layer.seq) if layer.seq else ()),
            *self._machine(),
            *self._events(),
            *self._destruction(),
            *self._next_layer(),
            self.leave,
        )
        return Lowered(layer, header, body, self.events)

    def _setting(self, name: str) -> Expr:
        return self.scope(getattr(self.layer, name), self.layer.places.get(name))

    def _route(self) -> Block:
        layer, block = self.layer, list[Stmt]()
        if layer.vlan is not None:
            block.append(Op("tag", "add_vlan(traversal.route, {})", (self._setting("vlan"),)))
        if layer.addresses:
            place = layer.places["addresses"]
            if any(field.layout not in self.scope.header for field in layer.addresses):
                raise DescriptionError("the addresses must be in this layer's header", place)
            ends = (self.scope(field, place) for field in layer.addresses)
            block.append(Op("tag", "set_addresses(traversal.route, {}, {}, {})", (UNIT, *ends)))
        if layer.protocol is not None:
            block.append(Op("route", "traversal.route.protocol = {}", (self._setting("protocol"),)))
        if layer.ports:
            ports = (self.scope(port, layer.places["ports"]) for port in layer.ports)
            args = (UNIT, self.scope(layer.payload), *ports)
            block.append(Op("route", "set_ports(traversal.route, {}, {}, {}, {})", args))
        elif isinstance(layer, ConnectionOriented):
            block.append(Op("route", "offer_payload(traversal.route, {})", (UNIT,)))
        return tuple(block)

    def _instance(self) -> Block:
        layer, block = self.layer, list[Stmt]()
        if isinstance(layer, ConnectionOriented):
            block += FlowFinder(self.scope, layer).lower(self.leave)
        elif isinstance(layer, Connectionless) and has_instances(layer):
            return find_instance(self.scope, layer)
        self.scope.stage = Stage.INSTANCE
        if logged_fields(layer) or members_of(layer.psm):
            block.append(Set(self.storage.number(layer, "seen", 1).var(), TRUE))
        if layer.app_proto:
            name = literal(layer.app_proto.encode())
            block.append(Op("label", "host.label(*{}, {}.bytes.text())", (FLOW, name)))
        return tuple(block)

    def _actions(self, steps: tuple[Step, ...], event: str | None = None) -> Block:
        block: list[Stmt] = []
        for step in steps:
            if isinstance(step, Choice):
                arms = [
                    (
                        self.scope(True if test is None else test, step.place),
                        self._actions(body, event),
                    )
                    for test, body in step.arms
                ]
                block += first_of(arms)
            elif isinstance(step, Assignment):
                block.append(self.scope.assign(step))
            elif isinstance(step, Naming):
                block.append(name_sender(self.scope, step))
            elif isinstance(step, Assembly):
                owner = INSTANCE if has_instances(self.layer) else FLOW
                call = (
                    "host.assemble(traversal, *{})" if owner is INSTANCE else "host.assemble(*{})"
                )
                block += (Op("assemble", call, (owner,), slots.SDU), Set(slots.ASSEMBLED, TRUE))
            elif isinstance(step, Raising) and event:
                block.append(self._callback(step, event))
            elif isinstance(step, Raising):
                raise DescriptionError(
                    "a Callback() belongs in an event, which names it", step.place
                )
            else:
                raise DescriptionError("a layout belongs in a header, not in an action", step.place)
        return tuple(block)

    def _callback(self, step: Raising, event: str) -> Stmt:
        if event in self.events:
            raise DescriptionError(f"the event '{event}' has a Callback() already", step.place)
        values = [field_value(self.scope(given, step.place)) for given in step.fields.values()]
        listed = ", ".join(["{}"] * len(values))
        call = f"announce(host, {{}}, {layer_id(self.layer)}, {len(self.events)}, {{{{{listed}}}}})"
        self.events[event] = step.fields
        return when(slots.LISTENING, Op("raise", call, (FLOW, *values)))

    def _sequence(self, seq: Sequence) -> Block:
        def of(given: Value) -> Expr:
            return self.scope(given, seq.place)

        layer = self.layer
        streams = self.graph.edges_from(layer, is_stream=True)
        use = "assembly" if assembles(layer) else "stream" if streams else "nothing"
        args = (
            *map(of, (seq.data, seq.meta, seq.ack, seq.starts, seq.ends, seq.acks)),
            code(f"Use::{use}", Type.OTHER),
        )
        settings = f"Numbering::{seq.numbering}, {{7}}, {seq.bits}"
        block = "{{{1}, {2}, {3}, " + settings + ", {4}, {5}, {6}}}"
        insertion: list[Stmt]
        if has_instances(layer):
            call = f"host.store(traversal, *{{0}}, {{8}}, {layer_id(layer)}, {block})"
            insertion = [Op("store", call, (INSTANCE, *args, FLOW), slots.INSERTED)]
        else:
            call = f"host.insert(traversal, *{{0}}, {layer_id(layer)}, {block})"
            insertion = [
                Op("insert", call, (FLOW, *args), slots.INSERTED),
                when(STOPPED, self.leave),
            ]
        for number, test in enumerate(layer.orderings):
            insertion += self._ordering(number, of(test))

        refusal = (Set(slots.OUT_OF_WINDOW, TRUE), report(layer, "out_of_window"))
        return (
            *(Set(self.scope.reached(number), FALSE) for number in range(len(layer.orderings))),
            when(of(seq.when), Branch(self._fits(seq), tuple(insertion), refusal)),
        )

    def _fits(self, seq: Sequence) -> Expr:
        if not seq.window:
            return TRUE
        first, size = seq.window
        for part in seq.window:  # so that a mistake in one is reported at the sequence's line
            self.scope(part, seq.place)
        if seq.numbering == "zero_based":
            return self.scope(seq.meta - first < size, seq.place)
        inside = (seq.meta - first) & (2**seq.bits - 1) < size
        is_next = (seq.meta - self.layer.expected) & (2**seq.bits - 1) == 0
        return self.scope(~self.layer.is_anchored | inside | (is_next & ~seq.starts), seq.place)

    def _ordering(self, number: int, test: Expr) -> Block:
        awaited = self.storage.number(self.layer, f"awaited{number}", 1, per_end=True).var()
        is_due = apply("&&", awaited, has_bit(slots.INSERTED, slots.NO_HOLE))
        return (
            when(test, Set(awaited, TRUE)),
            when(is_due, Set(self.scope.reached(number), TRUE), Set(awaited, FALSE)),
        )

    def _is_in(self, states: list[PSMState] | tuple[PSMState, ...]) -> Expr:
        test: Expr = FALSE
        for state in states:
            test = apply("||", test, self.scope(self.layer.at(state)))
        return test

    def _machine(self) -> Block:
        transitions = list(members_of(self.layer.psm).values())
        arms = [self._transition(each, number + 1) for number, each in enumerate(transitions)]
        return (Set(slots.TRANSITION, Const(0)), *first_of(arms))

    def _transition(self, transition: Transition, number: int) -> tuple[Expr, Block]:
        layer, target = self.layer, transition.target
        test = self.scope(transition.test, transition.place)
        if transition.sources:
            test = apply("&&", self._is_in(transition.sources), test)
        change: list[Stmt] = [
            Set(self.scope.state(layer).var(), Const(states_of(layer).index(target)))
        ]
        if not has_instances(layer) and self.graph.sets_phase(layer):
            is_new = target.start or target.opening
            phase = "closed" if target.accept else "fresh" if is_new else "established"
            is_steady = apply("==", STEADY_STATE, Const(states_of(layer).index(target)))
            call = f"host.change_state(*{{}}, Phase::{phase}, /*is_steady=*/{{}})"
            change.append(Op("state", call, (FLOW, is_steady)))
        if target in transition.sources or not transition.sources:
            change = [when(apply("!", self._is_in([target])), *change)]
        return test, (
            Set(slots.TRANSITION, Const(number)),
            *change,
            *self._actions(transition.actions),
        )

    def _events(self) -> Block:
        block: list[Stmt] = []
        for name, event in members_of(self.layer.event).items():
            steps = steps_of(event)
            happened = Set(self.scope.happened(name), TRUE)
            block.append(Set(happened.target, FALSE))
            for step in steps:
                lowered = self._actions((step,), name)
                block += (
                    _marking(lowered, len(step.arms), happened)
                    if isinstance(step, Choice)
                    else (happened, *lowered)
                )
        return tuple(block)

    def _destruction(self) -> Block:
        if not has_instances(self.layer):
            return ()
        accepting = [state for state in states_of(self.layer) if state.accept]
        return (when(self._is_in(accepting), Op("destroy", "host.destroy(*{})", (INSTANCE,))),)

    def _next_layer(self) -> Block:
        layer = self.layer
        edges = self.graph.edges_from(layer)
        if not edges:
            return ()
        if layer.passes is not None:
            passed = self._setting("passes")
        else:
            passed = slots.SDU if assembles(layer) else self.scope(layer.payload)
        arms: list[tuple[Expr, Block]] = [
            (self.scope(edge.test, edge.place), (follow(edge, passed),)) for edge in edges
        ]
        return (Branch(slots.ASSEMBLED if assembles(layer) else TRUE, first_of(arms)),)


def _marking(choice: Block, arms: int, mark: Stmt) -> Block:
    """Starts each arm of a lowered choice with `mark`."""
    if arms == 0:
        return choice
    (branch,) = choice
    assert isinstance(branch, Branch)
    return (Branch(branch.test, (mark, *branch.then), _marking(branch.otherwise, arms - 1, mark)),)


def logged_fields(layer: Layer) -> list[Field]:
    layouts = [layout for layout in (layer.perm, layer.each_end) if layout]
    return [field for layout in layouts for field in fields_of(layout) if field.is_logged]
