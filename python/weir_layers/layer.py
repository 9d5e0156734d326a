"""Layers: a header, an instance, a sequence, a state machine and events, each optional."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Generic, TypeVar

from .errors import DescriptionError, Place, UnknownNameError, checked_name, here
from .layouts import Address, LayoutType
from .machine import PSMState, Transition
from .selectors import Ends, Selector, parts_of
from .sequence import Sequence
from .steps import Part, Steps, steps_of
from .tree import Node
from .values import Kind, Operand, Value, condition, number, octets

T = TypeVar("T")


class Named(Generic[T]):
    """A layer's transitions or events. Reading one gives whether it happened for this packet."""

    _layer: Layer
    _what: str
    _check: Callable[[object], T]
    _members: dict[str, T]

    def __init__(self, layer: Layer, what: str, check: Callable[[object], T]) -> None:
        vars(self).update(_layer=layer, _what=what, _check=check, _members={})

    def __setattr__(self, name: str, member: T) -> None:
        if name in self._members:
            raise DescriptionError(f"the layer already has the {self._what} '{name}'")
        self._members[checked_name(name, f"the {self._what}")] = self._check(member)
        self._layer.places.setdefault(self._what, here())

    def __getattr__(self, name: str) -> Value:
        if name not in self._members:
            raise UnknownNameError(f"so far, the layer has no {self._what}", name, self._members)
        return Value(self._what, Kind.FLAG, datum=(self._layer, name))


def members_of(named: Named[T]) -> dict[str, T]:
    return named._members


def _instance_of(expected: type[T], form: str) -> Callable[[object], T]:
    def check(given: object) -> T:
        if not isinstance(given, expected):
            raise DescriptionError(f"expected {form}, not {type(given).__name__}")
        return given

    return check


def _steps(given: object) -> Part:
    return Steps(*steps_of(given))


def _pair(given: object) -> tuple[object, object]:
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise DescriptionError("expected a pair: (source, destination)")
    return given[0], given[1]


def _addresses(given: object) -> tuple[Address, Address]:
    source, destination = map(_instance_of(Address, "an Address field"), _pair(given))
    if source.width != destination.width:
        raise DescriptionError("the two addresses must have the same size")
    return source, destination


def _alignment(given: object) -> int:
    if not isinstance(given, int) or not 1 <= given <= 64:
        raise DescriptionError("align is a number of bytes, from 1 to 64")
    return given


def _label(given: object) -> str:
    """Logs write it without escaping."""
    label = _instance_of(str, "text")(given)
    if not re.fullmatch(r"[\w.-]{0,64}", label, re.ASCII):
        raise DescriptionError("app_proto has at most 64 letters, digits, '_', '.' and '-'")
    return label


_LAYOUT = _instance_of(LayoutType, "a Layout class")
_SETTINGS: dict[str, Callable[[object], object]] = {
    "doc": _instance_of(str, "text"),
    "header": _steps,
    "length": number,
    "align": _alignment,
    "repeats": _instance_of(bool, "True or False"),
    "requires": condition,
    "addresses": _addresses,
    "ports": lambda given: tuple(map(number, _pair(given))),
    "protocol": number,
    "vlan": number,
    "temp": _LAYOUT,
    "perm": _LAYOUT,
    "each_end": _LAYOUT,
    "app_proto": _label,
    "prep": _steps,
    "seq": _instance_of(Sequence, "a Sequence"),
    "passes": octets,
}


class Layer(Node):
    """docs/layers.md explains each setting."""

    doc: str = ""
    header: Part = Steps()
    length: Operand | None = None
    align: int = 1
    repeats: bool = False
    requires: Operand = True
    addresses: tuple[Address, Address] | None = None
    ports: tuple[Operand, Operand] | None = None
    protocol: Operand | None = None
    vlan: Operand | None = None
    temp: LayoutType | None = None
    perm: LayoutType | None = None
    each_end: LayoutType | None = None
    app_proto: str | None = None
    prep: Part = Steps()
    seq: Sequence | None = None
    passes: Operand | None = None

    psm: Named[Transition]
    event: Named[Part]
    places: dict[str, Place]
    orderings: list[Value]
    _settings = _SETTINGS

    def __init__(self) -> None:
        super().__init__()
        transition = _instance_of(Transition, "a transition: (A >> B) + Pred(...)")
        vars(self).update(
            psm=Named(self, "transition", transition),
            event=Named(self, "event", _steps),
            places={},
            orderings=[],
        )

    def __setattr__(self, name: str, given: object) -> None:
        if name in ("psm", "event"):
            raise DescriptionError(f"each needs a name: write layer.{name}.NAME = ...")
        if name not in self._settings:
            raise UnknownNameError(f"{type(self).__name__} has no setting", name, self._settings)
        vars(self)[name] = self._settings[name](given)
        self.places[name] = here()

    def _own(self, op: str, kind: Kind, *args: Value, about: object = None) -> Value:
        return Value(op, kind, *args, datum=(self, about))

    @property
    def available(self) -> Value:
        """How many bytes the layer below has passed on."""
        return self._own("available", Kind.NUMBER)

    @property
    def offered(self) -> Value:
        """The bytes that the layer below has passed on. Unlike `unit`, the header can read them."""
        return self._own("offered", Kind.BYTES)

    @property
    def unit(self) -> Value:
        """The header and the payload."""
        return self._own("unit", Kind.BYTES)

    @property
    def header_size(self) -> Value:
        """In the header itself: how much has been read."""
        return self._own("header_size", Kind.NUMBER)

    @property
    def payload(self) -> Value:
        return self._own("payload", Kind.BYTES)

    @property
    def sdu(self) -> Value:
        """What Assemble() took."""
        return self._own("sdu", Kind.BYTES)

    @property
    def to_server(self) -> Value:
        return self._own("to_server", Kind.FLAG)

    @property
    def is_new(self) -> Value:
        """This packet started the flow."""
        return self._own("is_new", Kind.FLAG)

    @property
    def expected(self) -> Value:
        """The next number of the sender's sequence, once `is_anchored`."""
        return self._own("expected", Kind.NUMBER)

    @property
    def is_anchored(self) -> Value:
        """A block has shown where the sender's sequence stands."""
        return self._own("is_anchored", Kind.FLAG)

    @property
    def rexmit(self) -> Value:
        return self._own("rexmit", Kind.FLAG)

    @property
    def out_of_window(self) -> Value:
        return self._own("out_of_window", Kind.FLAG)

    def has(self, layout: LayoutType) -> Value:
        """Whether this part of the header was there."""
        return self._own("has", Kind.FLAG, about=_LAYOUT(layout))

    def at(self, state: PSMState) -> Value:
        return self._own("at", Kind.FLAG, about=_instance_of(PSMState, "a PSMState")(state))

    def ordered(self, test: Operand) -> Value:
        """As if packets came in order: holds once a block met `test` and no hole is left."""
        self.orderings.append(condition(test))
        return self._own("ordered", Kind.FLAG, about=len(self.orderings) - 1)


class Connectionless(Layer):
    """With a selector it has instances of its own. Without, it shares the flow below it."""

    selector: list[Operand] | None = None
    _settings = _SETTINGS | {"selector": lambda given: list(parts_of(given))}


def _selectors(given: object) -> list[Selector]:
    choices = list(given) if isinstance(given, list | tuple) else [given]
    if len(choices) == 2 and isinstance(choices[0], list) and isinstance(choices[1], list):
        return [Ends(choices[0], choices[1])]
    selectors = [choice for choice in choices if isinstance(choice, Selector)]
    if not choices or len(selectors) != len(choices):
        raise DescriptionError(
            "a connection's selector is ([sender...], [receiver...]), or a list of Ends(), "
            "Receiver() and Within()"
        )
    return selectors


class ConnectionOriented(Layer):
    """Its instances are flows: by default, one for each pair of addresses and ports."""

    selector: Selector | list[Selector] | tuple[list[Operand], list[Operand]] = Ends()
    opens: Operand = True
    restarts: Operand = False
    from_server: Operand | None = None
    _settings = _SETTINGS | {
        "selector": _selectors,
        "opens": condition,
        "restarts": condition,
        "from_server": condition,
    }

    def selectors(self) -> list[Selector]:
        return _selectors(self.selector)
