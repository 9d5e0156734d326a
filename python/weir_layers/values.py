"""Expressions. They are worked out for each packet, not while the description runs."""

from __future__ import annotations

import operator
import re
import sys
from collections.abc import Iterator
from enum import Enum
from functools import reduce
from pathlib import Path
from typing import NoReturn, TypeAlias

from .errors import DescriptionError, here

MAX_DEPTH, MAX_PARTS = 200, 10_000


class Kind(Enum):
    NUMBER = "a number"
    FLAG = "a condition"
    BYTES = "bytes"


class Format(Enum):
    """How logs show bytes."""

    HEX = "hex"
    TEXT = "text"
    ADDRESS = "address"


class Value:
    """An unsigned 64-bit number, a condition, or bytes."""

    def __init__(
        self,
        op: str,
        kind: Kind,
        *args: Value,
        datum: object = None,
        format: Format = Format.HEX,
    ) -> None:
        self.op = op
        self.kind = kind
        self.args = args
        self.datum = datum
        self.format = format
        self.place = here()
        self.depth: int = 1 + max((arg.depth for arg in args), default=0)
        self.parts: int = 1 + sum(arg.parts for arg in args)
        if self.depth > MAX_DEPTH or self.parts > MAX_PARTS:
            raise DescriptionError(
                f"an expression has at most {MAX_PARTS} parts, nested {MAX_DEPTH} deep; use "
                "among(), or assign a part of it to a field of temp"
            )

    def walk(self) -> Iterator[Value]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    __hash__ = object.__hash__

    def __bool__(self) -> NoReturn:
        raise DescriptionError(
            "this is known only when a packet comes: write &, |, ~, among() and If() in place of "
            "and, or, not, in and if, and put each comparison in parentheses"
        )

    def __iter__(self) -> NoReturn:
        raise DescriptionError("a value is not a list; write [value] for a list of one")

    def __len__(self) -> NoReturn:
        raise DescriptionError("in place of len(), write .size")

    def __truediv__(self, _: Operand) -> NoReturn:
        raise DescriptionError("numbers are whole: write //")

    def __add__(self, other: Operand) -> Value:
        return _arithmetic("+", self, other)

    def __radd__(self, other: Operand) -> Value:
        return _arithmetic("+", other, self)

    def __sub__(self, other: Operand) -> Value:
        return _arithmetic("-", self, other)

    def __rsub__(self, other: Operand) -> Value:
        return _arithmetic("-", other, self)

    def __mul__(self, other: Operand) -> Value:
        return _arithmetic("*", self, other)

    def __rmul__(self, other: Operand) -> Value:
        return _arithmetic("*", other, self)

    def __floordiv__(self, other: Operand) -> Value:
        return _arithmetic("/", self, other)

    def __rfloordiv__(self, other: Operand) -> Value:
        return _arithmetic("/", other, self)

    def __mod__(self, other: Operand) -> Value:
        return _arithmetic("%", self, other)

    def __rmod__(self, other: Operand) -> Value:
        return _arithmetic("%", other, self)

    def __lshift__(self, other: Operand) -> Value:
        return _arithmetic("<<", self, other)

    def __rlshift__(self, other: Operand) -> Value:
        return _arithmetic("<<", other, self)

    def __rshift__(self, other: Operand) -> Value:
        return _arithmetic(">>", self, other)

    def __rrshift__(self, other: Operand) -> Value:
        return _arithmetic(">>", other, self)

    def __xor__(self, other: Operand) -> Value:
        return _arithmetic("^", self, other)

    def __rxor__(self, other: Operand) -> Value:
        return _arithmetic("^", other, self)

    def __and__(self, other: Operand) -> Value:
        return _bitwise("&", self, other)

    def __rand__(self, other: Operand) -> Value:
        return _bitwise("&", other, self)

    def __or__(self, other: Operand) -> Value:
        return _bitwise("|", self, other)

    def __ror__(self, other: Operand) -> Value:
        return _bitwise("|", other, self)

    def __invert__(self) -> Value:
        return Value("!", Kind.FLAG, condition(self))

    def __eq__(self, other: Operand) -> Value:  # type: ignore[override]
        if self.kind is Kind.BYTES:
            return Value("same", Kind.FLAG, self, octets(other))
        return Value("==", Kind.FLAG, number(self), number(other))

    def __ne__(self, other: Operand) -> Value:  # type: ignore[override]
        return ~(self == other)

    def __lt__(self, other: Operand) -> Value:
        return Value("<", Kind.FLAG, number(self), number(other))

    def __gt__(self, other: Operand) -> Value:
        return Value("<", Kind.FLAG, number(other), number(self))

    def __le__(self, other: Operand) -> Value:
        return ~(self > other)

    def __ge__(self, other: Operand) -> Value:
        return ~(self < other)

    def among(self, first: Operand, *others: Operand) -> Value:
        return _any([self == option for option in (first, *others)])

    @property
    def size(self) -> Value:
        """The number of bytes, as they were on the wire."""
        return Value("size", Kind.NUMBER, octets(self))

    def __getitem__(self, at: Operand | slice) -> Value:
        """A byte beyond the end is 0, and a slice stops at the end."""
        part = octets(self)
        if not isinstance(at, slice):
            return Value("byte", Kind.NUMBER, part, number(at))
        if at.step is not None:
            raise DescriptionError("a slice of bytes has no step")
        for op, bound in (("first", at.stop), ("after", at.start)):
            if bound is not None:
                part = Value(op, Kind.BYTES, part, number(bound), format=self.format)
        return part

    def as_text(self) -> Value:
        """The same bytes, which logs then show as text and not in hex."""
        return Value("as", Kind.BYTES, octets(self), format=Format.TEXT)


Operand: TypeAlias = Value | int | bytes | str


def value(operand: object) -> Value:
    if isinstance(operand, Value):
        return operand
    if isinstance(operand, bool):
        return Value("constant", Kind.FLAG, datum=int(operand))
    if isinstance(operand, int):
        if not 0 <= operand < 2**64:
            raise DescriptionError(f"{operand} is not an unsigned number of 64 bits")
        return Value("constant", Kind.NUMBER, datum=operand)
    if isinstance(operand, str):
        return Value("constant", Kind.BYTES, datum=operand.encode(), format=Format.TEXT)
    if isinstance(operand, bytes):
        return Value("constant", Kind.BYTES, datum=operand)
    raise DescriptionError(f"expected a field, a number or bytes, not {type(operand).__name__}")


def number(operand: object) -> Value:
    """A condition counts as 0 or 1."""
    given = value(operand)
    if given.kind is Kind.BYTES:
        raise DescriptionError("expected a number, not bytes; take their .size, or one with [i]")
    return Value("widen", Kind.NUMBER, given) if given.kind is Kind.FLAG else given


def condition(operand: object) -> Value:
    given = value(operand)
    if given.kind is not Kind.FLAG:
        raise DescriptionError(
            f"expected a condition, not {given.kind.value}; compare it with something"
        )
    return given


def octets(operand: object) -> Value:
    given = value(operand)
    if given.kind is not Kind.BYTES:
        raise DescriptionError(f"expected bytes, not {given.kind.value}")
    return given


def _arithmetic(op: str, left: Operand, right: Operand) -> Value:
    return Value(op, Kind.NUMBER, number(left), number(right))


def _bitwise(op: str, left: Operand, right: Operand) -> Value:
    a, b = value(left), value(right)
    if a.kind is b.kind is Kind.FLAG:
        return Value(op * 2, Kind.FLAG, a, b)
    if Kind.FLAG in (a.kind, b.kind):
        raise DescriptionError(
            f"'{op}' joins two conditions or two numbers, not one of each; it binds more tightly "
            "than a comparison, so put each comparison in parentheses"
        )
    return _arithmetic(op, a, b)


def _any(tests: list[Value]) -> Value:
    """Long lists are halved, to keep the expression shallow."""
    if len(tests) <= 16:
        return reduce(operator.or_, tests)
    half = len(tests) // 2
    return _any(tests[:half]) | _any(tests[half:])


def Choose(test: Operand, then: Operand, otherwise: Operand) -> Value:
    a, b = value(then), value(otherwise)
    if a.kind is not b.kind:
        a, b = number(a), number(b)
    return Value("?", a.kind, condition(test), a, b, format=a.format)


def distance(a: Operand, b: Operand, bits: int = 32) -> Value:
    """How far apart two numbers are that wrap at this many bits, the short way round."""
    return Value("distance", Kind.NUMBER, number(a), number(b), value(2**bits - 1))


def peek(offset: int = 0) -> Value:
    """In a header: a byte that has not been read yet."""
    return Value("peek", Kind.NUMBER, number(offset))


class Native:
    """A C++ function, for what the language cannot say, such as decryption.

    It takes `weir::layers::Host &` and then a `uint64_t`, `bool` or `Span` for each argument.
    """

    def __init__(
        self,
        name: str,
        header: str,
        gives: type[int] | type[bool] | type[bytes],
        libraries: tuple[str, ...] = (),
    ) -> None:
        if not re.fullmatch(r"\w+(::\w+)*", name, re.ASCII):
            raise DescriptionError(f"'{name}' is not the name of a C++ function")
        self.name = name
        if gives not in (int, bool, bytes):
            raise DescriptionError("a native function gives int, bool or bytes")
        if isinstance(libraries, str):
            raise DescriptionError("the libraries are a list of names, even of one")
        caller = Path(sys._getframe(1).f_code.co_filename)
        self.header = (caller.parent / header).resolve()
        if not self.header.is_file():
            raise DescriptionError(f"there is no file {self.header}")
        self.kind = {int: Kind.NUMBER, bool: Kind.FLAG, bytes: Kind.BYTES}[gives]
        self.libraries = libraries

    def __call__(self, *args: Operand) -> Value:
        return Value("native", self.kind, *map(value, args), datum=self)


class _Packet:
    """What the layers so far have said of the packet."""

    source = Value("source", Kind.BYTES, format=Format.ADDRESS)
    destination = Value("destination", Kind.BYTES, format=Format.ADDRESS)
    source_port = Value("source_port", Kind.NUMBER)
    destination_port = Value("destination_port", Kind.NUMBER)
    protocol = Value("protocol", Kind.NUMBER)
    link = Value("link", Kind.NUMBER)
    time = Value("time", Kind.NUMBER)
    after_gap = Value("after_gap", Kind.FLAG)

    def has_port(self, first: int, *others: int) -> Value:
        return self.source_port.among(first, *others) | self.destination_port.among(first, *others)


packet = _Packet()
