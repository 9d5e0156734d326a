"""The intermediate form: structured control flow over typed values and the engine's operations."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from typing import TypeAlias

MASK = 2**64 - 1


class Type(Enum):
    NUMBER = "uint64_t"
    FLAG = "bool"
    BYTES = "Span"
    INSTANCE = "Instance *"
    OTHER = "auto"


class Life(Enum):
    LOCAL = 1
    GIVEN = 2  # a parameter, or part of the traversal
    FLOW = 3
    INSTANCE = 4


@dataclass(frozen=True)
class Const:
    value: int
    type: Type = Type.NUMBER


@dataclass(frozen=True)
class Var:
    """A variable. Its `name` is the C++ expression for it."""

    name: str
    type: Type
    life: Life = Life.LOCAL


@dataclass(frozen=True)
class Call:
    """`op` is an operator, or C++ with a {} for each argument."""

    op: str
    args: tuple[Expr, ...]
    type: Type
    #: It reads the engine's state or calls the user's code, so it is never moved or assumed.
    volatile: bool = False


Expr: TypeAlias = Const | Var | Call
TRUE, FALSE = Const(1, Type.FLAG), Const(0, Type.FLAG)


@dataclass(frozen=True)
class Set:
    target: Var
    value: Expr


@dataclass(frozen=True)
class Op:
    """Something that the engine does. The optimiser knows some by their `kind`."""

    kind: str
    code: str
    args: tuple[Expr, ...] = ()
    result: Var | None = None
    #: Variables that are 0 after it.
    zeroes: tuple[Var, ...] = ()


@dataclass(frozen=True)
class Branch:
    test: Expr
    then: Block
    otherwise: Block = ()


@dataclass(frozen=True)
class Loop:
    test: Expr
    body: Block
    #: The loop reads a list of known size. A fault ends only the loop, and reading continues after
    #: the list.
    is_bounded: bool = False


@dataclass(frozen=True)
class Break:
    pass


@dataclass(frozen=True)
class Jump:
    label: str


@dataclass(frozen=True)
class Return:
    value: Expr | None = None
    is_fault: bool = False


Stmt: TypeAlias = Set | Op | Branch | Loop | Break | Jump | Return
Block: TypeAlias = tuple[Stmt, ...]

_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: b and a // b,
    "%": lambda a, b: b and a % b,
    "<<": lambda a, b: a << b if b < 64 else 0,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {"==": operator.eq, "<": operator.lt}
OPERATORS = {*_ARITHMETIC, *_COMPARISONS, "&&", "||", "!", "?", "widen"}


def apply(op: str, *args: Expr) -> Expr:
    """An operator's result, worked out as far as its constant operands allow."""
    first, last = args[0], args[-1]
    if op == "!":
        if isinstance(first, Const):
            return FALSE if first.value else TRUE
        is_negation = isinstance(first, Call) and first.op == "!"
        return first.args[0] if isinstance(first, Call) and is_negation else _flag(op, args)
    if op == "widen":
        return Const(first.value) if isinstance(first, Const) else Call(op, args, Type.NUMBER)
    if op == "?":
        if isinstance(first, Const):
            return args[1] if first.value else last
        return Call(op, args, last.type)
    if op in ("&&", "||"):
        decisive = FALSE if op == "&&" else TRUE
        if first == decisive or (last == decisive and not is_volatile(first)):
            return decisive
        if isinstance(first, Const):
            return last
        return first if isinstance(last, Const) and last != decisive else _flag(op, args)
    if isinstance(first, Const) and isinstance(last, Const):
        if op in _COMPARISONS:
            return TRUE if _COMPARISONS[op](first.value, last.value) else FALSE
        return Const(_ARITHMETIC[op](first.value, last.value) & MASK)
    if op in _COMPARISONS:
        return FALSE if op == "<" and last == Const(0) else _flag(op, args)
    if last == Const(0) and op in ("+", "-", "|", "^", "<<", ">>"):
        return first
    return last if first == Const(0) and op == "+" else Call(op, args, Type.NUMBER)


def _flag(op: str, args: tuple[Expr, ...]) -> Call:
    return Call(op, args, Type.FLAG)


def code(text: str, type: Type, *args: Expr, volatile: bool = False) -> Call:
    return Call(text, args, type, volatile)


def when(test: Expr, *then: Stmt) -> Branch:
    return Branch(test, then)


def first_of(arms: list[tuple[Expr, Block]], otherwise: Block = ()) -> Block:
    for test, body in reversed(arms):
        otherwise = (Branch(test, body, otherwise),)
    return otherwise


def parts(expr: Expr) -> Iterator[Expr]:
    yield expr
    for arg in expr.args if isinstance(expr, Call) else ():
        yield from parts(arg)


def is_volatile(expr: Expr) -> bool:
    return any(isinstance(part, Call) and part.volatile for part in parts(expr))


def walk(block: Block) -> Iterator[Stmt]:
    for stmt in block:
        yield stmt
        if isinstance(stmt, Branch):
            yield from walk(stmt.then + stmt.otherwise)
        elif isinstance(stmt, Loop):
            yield from walk(stmt.body)


def operands(stmt: Stmt) -> tuple[Expr, ...]:
    """The operands of the statement itself, without those of the statements inside it."""
    if isinstance(stmt, Op):
        return stmt.args
    if isinstance(stmt, Branch | Loop):
        return (stmt.test,)
    return () if isinstance(stmt, Break | Jump) or stmt.value is None else (stmt.value,)


def reads(block: Block) -> list[Var]:
    used = (part for stmt in walk(block) for expr in operands(stmt) for part in parts(expr))
    return [part for part in used if isinstance(part, Var)]


def target_of(stmt: Stmt) -> Var | None:
    return stmt.target if isinstance(stmt, Set) else stmt.result if isinstance(stmt, Op) else None


def writes(block: Block) -> list[Var]:
    return [target for stmt in walk(block) if (target := target_of(stmt))]


def ops(block: Block, *kinds: str) -> list[Op]:
    return [stmt for stmt in walk(block) if isinstance(stmt, Op) and stmt.kind in kinds]


def ends(block: Block) -> bool:
    """Whether the block always leaves, so that no statement after it can run."""
    last = block[-1] if block else None
    if isinstance(last, Branch):
        return ends(last.then) and ends(last.otherwise)
    return isinstance(last, Return | Break | Jump)


def rewrite(block: Block, change: Callable[[Stmt], Block]) -> Block:
    """Replaces each statement, inner ones first."""
    result: list[Stmt] = []
    for stmt in block:
        if isinstance(stmt, Branch):
            stmt = Branch(stmt.test, rewrite(stmt.then, change), rewrite(stmt.otherwise, change))
        elif isinstance(stmt, Loop):
            stmt = replace(stmt, body=rewrite(stmt.body, change))
        result += change(stmt)
        if ends(tuple(result[-1:])):
            break
    return tuple(result)


def with_operands(stmt: Stmt, change: Callable[[Expr], Expr]) -> Stmt:
    if isinstance(stmt, Op):
        return replace(stmt, args=tuple(map(change, stmt.args)))
    if isinstance(stmt, Branch | Loop):
        return replace(stmt, test=change(stmt.test))
    if isinstance(stmt, Break | Jump) or stmt.value is None:
        return stmt
    return replace(stmt, value=change(stmt.value))


def substitute(expr: Expr, known: dict[Expr, Expr]) -> Expr:
    if expr in known:
        return known[expr]
    if not isinstance(expr, Call):
        return expr
    args = tuple(substitute(arg, known) for arg in expr.args)
    result = apply(expr.op, *args) if expr.op in OPERATORS else replace(expr, args=args)
    return known.get(result, result)
