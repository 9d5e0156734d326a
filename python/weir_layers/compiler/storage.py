"""Where each value of a stack lives in the generated code, and under what name."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..errors import DescriptionError
from ..layer import Layer
from ..layouts import Bit, Field, Octets
from ..values import Kind, Native
from .graph import has_instances
from .ir import Expr, Life, Type, Var, apply, code

TYPES = {Kind.NUMBER: Type.NUMBER, Kind.FLAG: Type.FLAG, Kind.BYTES: Type.BYTES}
MAX_STORED = 4096
MAX_CARRIED = 512

IN = Var("in", Type.BYTES, Life.GIVEN)
FLOW = Var("flow", Type.INSTANCE, Life.GIVEN)
INSTANCE = Var("instance", Type.INSTANCE)
UNIT = Var("unit", Type.BYTES)
AT = Var("at", Type.NUMBER)
SDU = Var("sdu", Type.BYTES)
ASSEMBLED = Var("assembled", Type.FLAG)
INSERTED = Var("placed", Type.NUMBER)
OUT_OF_WINDOW = Var("out_of_window", Type.FLAG)
TRANSITION = Var("transition", Type.NUMBER)
LISTENING = Var("host.listening", Type.FLAG, Life.GIVEN)
#: The bits of INSERTED.
REPEATED, NO_HOLE = 1, 2


@dataclass(frozen=True)
class Member:
    """One field of the data that a flow or an instance keeps."""

    name: str
    type: Type
    declared: str
    size: int
    life: Life
    per_end: bool

    def var(self, *, of_peer: bool = False) -> Var:
        if self.life is Life.INSTANCE:
            return Var(f"held(instance).{self.name}", self.type, self.life)
        end = "[opposite(flow->direction)]" if of_peer else "[flow->direction]"
        return Var(f"kept(flow).{self.name}{end * self.per_end}", self.type, self.life)

    def read(self, place: Var) -> Expr:
        if self.type is Type.BYTES:
            return code("{}.span()", Type.BYTES, place)
        return apply("widen", place) if self.type is Type.NUMBER and self.size < 8 else place


class Storage:
    def __init__(self) -> None:
        self.members: dict[tuple[Layer, object], Member] = {}
        self.carried: dict[Field, Var] = {}
        self.natives: dict[Native, None] = {}
        self._names: dict[object, str] = {}

    def name(self, key: object, *words: str) -> str:
        """A unique C++ name for `key`. Its trailing '_' avoids clashes with C++ and with Weir."""
        if key not in self._names:
            wanted = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", "_".join(words)).lower()
            wanted = re.sub("_+", "_", wanted).strip("_")
            wanted = wanted if wanted[:1].isalpha() else f"x{wanted}"
            taken = set(self._names.values())
            tries = (f"{wanted}{number or ''}_" for number in range(len(taken) + 1))
            self._names[key] = next(name for name in tries if name not in taken)
        return self._names[key]

    def local(self, field: Field) -> Var:
        return Var(self.name(field, field.layout.__name__, field.name), TYPES[field.kind])

    def flag(self, key: object, *words: str) -> Var:
        return Var(self.name(key, *words), Type.FLAG)

    def carry(self, field: Field) -> Var:
        var = self.local(field)
        self.carried[field] = Var(f"carried(traversal).{var.name}", var.type, Life.GIVEN)
        if sum(24 if x.kind is Kind.BYTES else 8 for x in self.carried) > MAX_CARRIED:
            raise DescriptionError(
                f"with {field}, higher layers read more than {MAX_CARRIED} bytes of lower ones' "
                "fields (8 for a number, 24 for bytes)",
                field.place,
            )
        return self.carried[field]

    def number(self, layer: Layer, name: str, width: int, *, per_end: bool = False) -> Member:
        """A number that the compiler adds to the layer's kept data, such as its state."""
        return self._member(layer, name, name, _number(width), per_end)

    def kept(self, layer: Layer, field: Field) -> Member:
        if isinstance(field, Bit):
            shape = _number(field.width)
        elif isinstance(field, Octets) and field.width and field.width // 8 <= MAX_STORED:
            shape = Type.BYTES, f"Stored<{field.width // 8}>", 2
        else:
            raise DescriptionError(
                f"{field} is kept between packets, so it must be a Bit, or from 1 to {MAX_STORED} "
                "Octets or Text",
                field.place,
            )
        return self._member(layer, field, field.name, shape, field.layout is layer.each_end)

    def _member(
        self, layer: Layer, key: object, name: str, shape: tuple[Type, str, int], per_end: bool
    ) -> Member:
        life = Life.INSTANCE if has_instances(layer) else Life.FLOW
        name = self.name((layer, "kept", key), layer.name, name)
        member = Member(name, *shape, life, per_end and life is Life.FLOW)
        return self.members.setdefault((layer, key), member)


def _number(width: int) -> tuple[Type, str, int]:
    if width == 1:
        return Type.FLAG, "bool", 1
    size = next(size for size in (1, 2, 4, 8) if size * 8 >= width)
    return Type.NUMBER, f"uint{size * 8}_t", size
