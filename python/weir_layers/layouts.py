"""Fields, and the layouts of headers and of what a layer keeps."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

from .errors import DescriptionError, UnknownNameError, checked_name
from .steps import Part, Step, Steps, steps_of, walk
from .values import Format, Kind, Operand, Value, condition, number


class Field(Value):
    name: str
    layout: LayoutType
    #: In bits, if that is the same in every packet.
    width: int | None = None

    def __init__(self, kind: Kind, format: Format = Format.HEX) -> None:
        super().__init__("field", kind, format=format)

    def __str__(self) -> str:
        return f"{self.layout.__name__}.{self.name}"

    @property
    def is_logged(self) -> bool:
        return not self.name.startswith("_")


class Bit(Field):
    """An unsigned number, most significant bit first. One bit alone is a condition."""

    width: int

    def __init__(self, width: int, *, const: int | None = None, little: bool = False) -> None:
        if not isinstance(width, int) or not 1 <= width <= 64:
            raise DescriptionError("Bit() takes from 1 to 64; for more, or a length, use Octets()")
        if not isinstance(const, int | None):
            raise DescriptionError("const is a number; compare bytes in the layer's `requires`")
        if const is not None and not 0 <= const < 2**width:
            raise DescriptionError(f"{const} does not fit in {width} bits")
        if little and width % 8:
            raise DescriptionError("a little-endian field takes whole bytes")
        super().__init__(Kind.FLAG if width == 1 else Kind.NUMBER)
        self.width, self.const, self.little = width, const, little


class VarInt(Field):
    """QUIC's number of 1, 2, 4 or 8 bytes."""

    def __init__(self) -> None:
        super().__init__(Kind.NUMBER)


class Octets(Field):
    """`count` bytes. In the data that a layer keeps, it holds at most `count` bytes."""

    def __init__(self, count: Operand, format: Format = Format.HEX) -> None:
        if not isinstance(format, Format):
            raise DescriptionError("Octets() takes a count; for text, use Text()")
        super().__init__(Kind.BYTES, format)
        self.count = number(count)
        self.padded = False
        if isinstance(count, int):
            self.width = count * 8


class Text(Octets):
    """Bytes that logs show as text. A padded one ends at its first zero."""

    def __init__(self, count: Operand, *, padded: bool = False) -> None:
        super().__init__(count, Format.TEXT)
        self.padded = padded


class Address(Octets):
    def __init__(self, width: int) -> None:
        if width not in (32, 128):
            raise DescriptionError("an address has 32 or 128 bits")
        super().__init__(width // 8, Format.ADDRESS)


class Rest(Field):
    """All that is left of the unit."""

    def __init__(self) -> None:
        super().__init__(Kind.BYTES)


class _Members(dict[str, object]):
    """A layout's class body. It refuses each assignment that would lose a field, as it runs."""

    def __setitem__(self, name: str, member: object) -> None:
        if isinstance(self.get(name), Field):
            raise DescriptionError(f"the layout already has a field '{name}'")
        if isinstance(member, type) and issubclass(member, Field):
            raise DescriptionError(f"'{name}' needs parentheses: {member.__name__}(...)")
        if isinstance(member, tuple) and member and isinstance(member[0], Field):
            raise DescriptionError(f"remove the comma: it makes '{name}' a tuple")
        if isinstance(member, Part):
            raise DescriptionError("a layout holds only fields; join layouts with '+'")
        if isinstance(member, Field):
            checked_name(name, "a field")
            if hasattr(member, "name") or any(member is other for other in self.values()):
                raise DescriptionError(f"the field of '{name}' has a name already; make a new one")
        super().__setitem__(name, member)


class LayoutType(type, Part):
    @classmethod
    def __prepare__(cls, *_: object, **__: object) -> _Members:
        return _Members()

    def __init__(cls, name: str, bases: tuple[type, ...], members: dict[str, object]) -> None:
        super().__init__(name, bases, members)
        checked_name(name, "a layout")
        if any(isinstance(base, LayoutType) and fields_of(base) for base in bases):
            raise DescriptionError("a layout does not inherit fields; join layouts with '+'")
        for field_name, hint in inspect.get_annotations(cls).items():
            if field_name not in members:
                place = hint.place if isinstance(hint, Field) else None
                raise DescriptionError(f"write {field_name} = ..., with no colon", place)
        for field_name, member in members.items():
            if isinstance(member, Field):
                member.name, member.layout = checked_name(field_name, "a field"), cls

    def __call__(cls, *_: object, **__: object) -> NoReturn:
        raise DescriptionError(f"name the layout without parentheses: {cls.__name__}")

    def as_steps(cls) -> tuple[Step, ...]:
        return (Read(cls),)

    if not TYPE_CHECKING:  # or mypy would accept any name

        def __getattr__(cls, name: str) -> NoReturn:
            known = (field.name for field in fields_of(cls))
            raise UnknownNameError(f"{cls.__name__} has no field", name, known)


def fields_of(layout: LayoutType) -> list[Field]:
    return [member for member in vars(layout).values() if isinstance(member, Field)]


class Layout(metaclass=LayoutType):
    """Its subclasses list fields, in the order of the wire."""


@dataclass(eq=False)
class Read(Step):
    layout: LayoutType


@dataclass(eq=False)
class Repeat(Step):
    options: tuple[tuple[Step, ...], ...]
    until: Value | None
    within: Value | None


def AnyUntil(
    options: Sequence[Part], until: Operand | None = None, *, within: Operand | None = None
) -> Steps:
    """A list of items in any order, each told by the `const` of its first field.

    A last option without one takes all others. The list ends when `until` holds, after `within`
    bytes, or with the unit. A fault `within` a list is reported, and reading goes on behind it.
    """
    if not isinstance(options, list | tuple) or not options:
        raise DescriptionError("AnyUntil() takes a list of layouts")
    return Steps(
        Repeat(
            tuple(map(steps_of, options)),
            None if until is None else condition(until),
            None if within is None else number(within),
        )
    )


def walk_header(steps: tuple[Step, ...]) -> Iterator[Step]:
    for step in walk(steps):
        yield step
        for option in step.options if isinstance(step, Repeat) else ():
            yield from walk_header(option)


def layouts_in(steps: tuple[Step, ...]) -> list[LayoutType]:
    return list(dict.fromkeys(step.layout for step in walk_header(steps) if isinstance(step, Read)))
