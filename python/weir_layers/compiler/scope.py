"""Turns a description's values into the intermediate form, and refuses those not known yet."""

from __future__ import annotations

from enum import IntEnum

from ..actions import Assignment
from ..errors import DescriptionError, Place
from ..layer import ConnectionOriented, Layer, members_of
from ..layouts import Bit, Field, LayoutType, Octets, Rest, fields_of, layouts_in
from ..machine import PSMState
from ..steps import steps_of
from ..tree import Node
from ..values import Native, Value, value
from . import storage as slots
from .graph import Graph, has_instances, states_of
from .ir import OPERATORS, Const, Expr, Life, Set, Type, Var, apply, code, parts
from .storage import AT, FLOW, IN, TYPES, UNIT, Member, Storage


class Stage(IntEnum):
    """How far a packet has come in its layer."""

    EDGE = 0  # in no layer: at a stack's start, or at a stream
    HEADER = 1
    SELECTOR = 2
    INSTANCE = 3


_FUNCTIONS = {
    "distance": "distance({}, {}, {})",
    "same": "same({}, {})",
    "size": "{}.length",
    "byte": "byte_at({}, {})",
    "first": "{}.first({})",
    "after": "{}.after({})",
}
_OF_PACKET = {
    "source": "traversal.route.address(traversal.route.source)",
    "destination": "traversal.route.address(traversal.route.destination)",
    "source_port": "uint64_t{traversal.route.source_port}",
    "destination_port": "uint64_t{traversal.route.destination_port}",
    "protocol": "uint64_t{traversal.route.protocol}",
    "link": "uint64_t{traversal.packet.frame.link}",
    "time": "uint64_t(traversal.packet.frame.time)",
    "after_gap": "traversal.after_gap",
}
_OF_FLOW = {
    "to_server": "({}->direction == to_server)",
    "is_new": "{}->is_new",
    "expected": "uint64_t{{{}->stream->next.value()}}",
    "is_anchored": "{}->stream->certain",
}


def string_view(data: bytes) -> str:
    """A C++ literal of any bytes."""
    plain = frozenset(range(0x20, 0x7F)) - frozenset(b'"\\?{}(),&|')
    spelt = "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in data)
    return f'"{spelt}"sv'


def literal(data: bytes) -> Expr:
    return code(f"text({string_view(data)})", Type.BYTES)


class Scope:
    def __init__(self, graph: Graph, storage: Storage, node: Node, stage: Stage) -> None:
        self.graph, self.storage, self.node, self.stage = graph, storage, node, stage
        self.header = layouts_in(steps_of(node.header)) if isinstance(node, Layer) else []
        self.read: set[Field] = set()
        self.span = IN
        self.place = node.place

    def __call__(self, operand: object, place: Place | None = None) -> Expr:
        given = value(operand)
        # A field or a part of `packet` was made elsewhere than where it is used.
        self.place = place or (given.place if given.args else self.place)
        outer = self.place
        args = []
        for arg in given.args:
            args.append(self(arg))
            self.place = outer
        return self._translate(given, args)

    def fail(self, message: str) -> DescriptionError:
        return DescriptionError(message, self.place)

    def assign(self, step: Assignment) -> Set:
        source = self(step.source, step.place)
        self.place = step.place
        field = step.target if isinstance(step.target, Field) else step.target.datum
        assert isinstance(field, Field)
        if isinstance(field, Bit) and 1 < field.width < 64:
            source = apply("&", source, Const(2**field.width - 1))
        if self._is_temp(field) and step.target is field:
            if isinstance(field, Octets) and field.width:
                source = code("{}.first({})", Type.BYTES, source, Const(field.width // 8))
            if source.type is Type.BYTES and any(map(_is_kept_bytes, parts(source))):
                # Copy bytes that a flow or an instance keeps, since a later Assign() may overwrite
                # them.
                source = code("copy_of(host, {})", Type.BYTES, source, volatile=True)
            return Set(self.storage.local(field), source)
        member = self._member(field, of_peer=step.target is not field)
        if not member:
            raise self.fail(f"{field} is not in this layer's temp, nor in what its flow keeps")
        if self.stage is Stage.HEADER:
            raise self.fail("a header may be read more than once, so it assigns only to temp")
        return Set(member.var(of_peer=step.target is not field), source)

    def state(self, layer: Layer) -> Member:
        return self.storage.number(layer, "state", 8)

    def _translate(self, given: Value, args: list[Expr]) -> Expr:
        op, datum, type = given.op, given.datum, TYPES[given.kind]
        if isinstance(given, Field):
            return self._field(given)
        if op == "constant":
            assert isinstance(datum, int | bytes)
            return Const(datum, type) if isinstance(datum, int) else literal(datum)
        if op == "as":
            return args[0]
        if op in OPERATORS:
            return apply(op, *args)
        if op in _FUNCTIONS:
            return code(_FUNCTIONS[op], type, *args)
        if op in _OF_PACKET:
            return Var(_OF_PACKET[op], type, Life.GIVEN)
        if op == "peek":
            if self.stage is not Stage.HEADER:
                raise self.fail("peek() belongs in a header; elsewhere, write layer.payload[i]")
            return code("byte_at({}, {})", type, self.span, apply("+", AT, args[0]))
        if isinstance(datum, Native):
            self.storage.natives[datum] = None
            return code(f"::{datum.name}(host{', {}' * len(args)})", type, *args, volatile=True)
        if isinstance(datum, Field):
            member = self._member(datum, of_peer=True)
            if not member:
                raise self.fail(f"peer() takes a field of each_end, which {datum} is not")
            return member.read(member.var(of_peer=True))
        assert isinstance(datum, tuple)
        return self._of_layer(op, type, *datum)

    def _is_temp(self, field: Field) -> bool:
        return isinstance(self.node, Layer) and field.layout is self.node.temp

    def _field(self, field: Field) -> Expr:
        if not hasattr(field, "layout"):
            raise self.fail("this field is in no Layout class")
        if field.layout in self.header or self._is_temp(field):
            if self.stage is Stage.EDGE:
                raise self.fail(f"{field} belongs to one packet, and a stream has many")
            if self.stage is Stage.HEADER and field not in self.read and not self._is_temp(field):
                raise self.fail(f"{field} has not been read at this point of the header")
            return self.storage.local(field)
        if member := self._member(field, of_peer=False):
            return member.read(member.var())

        def provides(node: Node) -> bool:
            return isinstance(node, Layer) and field.layout in packet_layouts(node)

        in_packet = self.graph.below(self.node, lambda edge: not edge.is_stream)
        if self.stage is not Stage.EDGE and any(map(provides, in_packet)):
            return self.storage.carry(field)
        if any(map(provides, self.graph.below(self.node))):
            raise self.fail(f"{field} belongs to one packet, and '{self.node.name}' to a stream")
        raise self.fail(f"{field} is neither in '{self.node.name}' nor in a layer below it")

    def _member(self, field: Field, *, of_peer: bool) -> Member | None:
        if not isinstance(self.node, Layer):
            return None
        for layer in (self.node, *self.graph.below(self.node)):
            if not isinstance(layer, Layer):
                continue
            if field.layout is layer.each_end or (field.layout is layer.perm and not of_peer):
                self.require_instance(layer, str(field))
                return self.storage.kept(layer, field)
        return None

    def require_instance(self, owner: Layer, what: str) -> None:
        """Refuses a value that `owner` keeps, unless its flow or instance is known here."""
        node = self.node
        assert isinstance(node, Layer)
        if has_instances(owner):
            if owner is not node:
                raise self.fail(f"{what} is in an instance of '{owner.name}'; copy it to its temp")
            if self.stage < Stage.INSTANCE:
                raise self.fail(f"{what} is not known before the selector has found the instance")
            return
        is_early = isinstance(node, ConnectionOriented) and Stage.EDGE < self.stage < Stage.INSTANCE
        if is_early and owner is node:
            raise self.fail(f"{what} is not known before the selector has found the flow")
        flows = self.graph.carriers(node) if is_early else self.graph.flows_of(node)
        theirs = self.graph.flows_of(owner)
        if not self.graph.is_in_flow(owner) or not all(flow in theirs for flow in flows):
            raise self.fail(
                f"{what} needs the flow of '{owner.name}', which is not always this one"
            )

    def _of_layer(self, op: str, type: Type, layer: Layer, about: object) -> Expr:
        if layer not in self.graph.layers or not isinstance(self.node, Layer):
            raise self.fail(f"'{op}' is not known here")
        if op in _OF_FLOW:
            if has_instances(layer):
                raise self.fail(f"only a flow has '{op}'; use ConnectionOriented")
            self.require_instance(layer, f"'{op}'")
            found = code(_OF_FLOW[op], type, FLOW, volatile=True)
            bits = layer.seq.bits if op == "expected" and layer.seq else 32
            return apply("&", found, Const(2**bits - 1)) if bits < 32 else found
        if isinstance(about, PSMState):
            if about not in states_of(layer):
                raise self.fail(f"no transition of '{layer.name}' has the state '{about.name}'")
            self.require_instance(layer, "the state")
            return apply("==", self.state(layer).var(), Const(states_of(layer).index(about)))
        if layer is not self.node or self.stage is Stage.EDGE:
            raise self.fail(f"'{op}' is known only in '{layer.name}' itself; copy it to its temp")
        return self._of_unit(op, layer, about)

    def _of_unit(self, op: str, layer: Layer, about: object) -> Expr:
        if op in ("available", "offered"):
            if self.graph.reads_stream(layer):
                raise self.fail("in a stream, what is available depends on how it was cut")
            return IN if op == "offered" else code("{}.length", Type.NUMBER, IN)
        if op == "header_size":
            return AT
        if isinstance(about, LayoutType):
            if about not in self.header:
                raise self.fail(f"the header of '{layer.name}' has no {about.__name__}")
            return self.presence(about)
        if self.stage is Stage.HEADER:
            raise self.fail(f"'{op}' is not known before the header has been read")
        if op == "unit":
            return UNIT
        if op == "payload":
            # Only a Rest() lets a header end beyond what was captured.
            has_rest = any(isinstance(x, Rest) for each in self.header for x in fields_of(each))
            return code("{}.after({})" if has_rest else "behind({}, {})", Type.BYTES, UNIT, AT)
        if op == "transition":
            number = list(members_of(layer.psm)).index(str(about)) + 1
            return apply("==", slots.TRANSITION, Const(number))
        if op == "event":
            return self.happened(str(about))
        if not layer.seq:
            raise self.fail(f"'{op}' needs '{layer.name}' to have a seq")
        if op == "rexmit":
            return has_bit(slots.INSERTED, slots.REPEATED)
        if isinstance(about, int):
            return self.reached(about)
        return slots.SDU if op == "sdu" else slots.OUT_OF_WINDOW

    def presence(self, layout: LayoutType) -> Var:
        return self.storage.flag((layout, "has"), "has", layout.__name__)

    def happened(self, event: str) -> Var:
        return self.storage.flag(("happened", event), event, "happened")

    def reached(self, ordering: int) -> Var:
        return self.storage.flag(("reached", ordering), "reached")


def _is_kept_bytes(expr: Expr) -> bool:
    is_kept = isinstance(expr, Var) and expr.life in (Life.FLOW, Life.INSTANCE)
    return is_kept and expr.type is Type.BYTES


def has_bit(flags: Expr, bit: int) -> Expr:
    return apply("!", apply("==", apply("&", flags, Const(bit)), Const(0)))


def packet_layouts(layer: Layer) -> list[LayoutType]:
    return layouts_in(steps_of(layer.header)) + ([layer.temp] if layer.temp else [])
