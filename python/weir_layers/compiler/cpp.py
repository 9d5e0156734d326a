"""Writes the intermediate form as C++."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from .ir import (
    OPERATORS,
    Block,
    Branch,
    Break,
    Call,
    Const,
    Expr,
    Jump,
    Life,
    Loop,
    Op,
    Set,
    Stmt,
    Type,
    Var,
    ends,
    reads,
    target_of,
    writes,
)

INDENT = "    "
WIDTH = 100
#: Operators that C++ leaves undefined for some right-hand sides.
_GUARDED = {"/": "divide", "%": "modulo", "<<": "shift_left", ">>": "shift_right"}
_NEGATED = {"==": "!=", "<": ">="}


def expression(expr: Expr, *, nested: bool = False) -> str:
    if isinstance(expr, Var):
        return expr.name
    if isinstance(expr, Const):
        if expr.type is Type.FLAG:
            return "true" if expr.value else "false"
        return str(expr.value) if expr.value < 2**16 else f"{expr.value:#x}U"
    if expr.op not in OPERATORS:
        return _filled(expr.op, expr.args)
    text, binds_tightly = _operation(expr)
    return f"({text})" if nested and not binds_tightly else text


def _filled(template: str, args: tuple[Expr, ...]) -> str:
    # Only an argument whose member is taken needs parentheses.
    holes = re.findall(r"\{\d*\}(\.?)", template)
    nested = [dot == "." for dot in holes] + [False] * len(args)
    return template.format(*(expression(arg, nested=nested[i]) for i, arg in enumerate(args)))


def _operation(call: Call) -> tuple[str, bool]:
    op, first, last = call.op, call.args[0], call.args[-1]
    if op == "widen":
        return f"uint64_t{{{expression(first)}}}", True
    if op == "!" and isinstance(first, Call) and first.op in _NEGATED:
        return f" {_NEGATED[first.op]} ".join(expression(x, nested=True) for x in first.args), False
    if op == "!" and isinstance(first, Call) and first.op == "!{}":
        return expression(first.args[0]), True
    if op == "!":
        return f"!{expression(first, nested=True)}", True
    if op == "?":
        test, then, otherwise = (expression(arg, nested=True) for arg in call.args)
        if call.type is Type.NUMBER and isinstance(call.args[1], Const):
            then = f"uint64_t{{{then}}}"
        return f"{test} ? {then} : {otherwise}", False
    if op in _GUARDED and not (isinstance(last, Const) and 0 < last.value < 64):
        return f"{_GUARDED[op]}({expression(first)}, {expression(last)})", True
    is_chain = isinstance(first, Call) and first.op == op and op in ("&&", "||", "+")
    return f"{expression(first, nested=not is_chain)} {op} {expression(last, nested=True)}", False


def _declared(var: Var, *, is_constant: bool) -> str:
    if var.type is Type.INSTANCE:
        return f"Instance *{var.name}"
    return f"{'const ' * is_constant}{var.type.value} {var.name}"


def function(signature: str, block: Block) -> list[str]:
    lines = (part for line in _Body(block).lines() for part in wrapped(INDENT + line))
    return [f"{signature} {{", *lines, "}", ""]


def wrapped(line: str, margin: str = "") -> list[str]:
    """Breaks a long line after an operator or a comma, as far outside its brackets as it can."""
    margin = margin or " " * (len(line) - len(line.lstrip())) + 2 * INDENT

    def depth(at: int) -> int:
        return sum(map(line[:at].count, "({")) - sum(map(line[:at].count, ")}"))

    places = [found.end() for found in re.finditer(r"(&&|\|\||,| \?) ", line[:WIDTH])]
    places = [at for at in places if at > len(margin) + WIDTH // 5]
    if len(line) <= WIDTH or not places:
        return [line]
    at = min(reversed(places), key=depth)
    return [line[:at].rstrip(), *wrapped(margin + line[at:], margin)]


class _Body:
    """Declares a variable where it is assigned, if that is the only place and comes first."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.reads, self.writes = Counter(reads(block)), Counter(writes(block))
        self.declared: set[Var] = set()

    def lines(self) -> list[str]:
        body = list(self._block(self.block))
        used = dict.fromkeys((*self.writes, *self.reads))
        rest = [var for var in used if var.life is Life.LOCAL and var not in self.declared]
        return [f"{_declared(var, is_constant=False)}{{}};" for var in rest] + body

    def _block(self, block: Block) -> Iterator[str]:
        for at, stmt in enumerate(block):
            target = target_of(stmt)
            assigned = f"{target.name} = " if target else ""
            if target and self._starts_here(target, block[at + 1 :]):
                self.declared.add(target)
                assigned = f"{_declared(target, is_constant=self.writes[target] == 1)} = "
            yield from self._statement(stmt, assigned)

    def _starts_here(self, var: Var, rest: Block) -> bool:
        is_all_behind = reads(rest).count(var) == self.reads[var]
        return (
            var.life is Life.LOCAL
            and is_all_behind
            and writes(rest).count(var) + 1 == self.writes[var]
        )

    def _statement(self, stmt: Stmt, assigned: str) -> Iterator[str]:
        if isinstance(stmt, Set):
            yield f"{assigned}{expression(stmt.value)};"
        elif isinstance(stmt, Op):
            yield f"{assigned}{_filled(stmt.code, stmt.args)}{';' * (stmt.kind != 'saved')}"
        elif isinstance(stmt, Branch):
            yield from self._branch(stmt)
        elif isinstance(stmt, Loop):
            yield f"while ({expression(stmt.test)}) {{"
            yield from self._inside(stmt.body)
            yield "}"
        elif isinstance(stmt, Break):
            yield "break;"
        elif isinstance(stmt, Jump):
            yield f"goto {stmt.label};"
        else:
            yield "return;" if stmt.value is None else f"return {expression(stmt.value)};"

    def _inside(self, block: Block) -> list[str]:
        return [INDENT + line for line in self._block(block)]

    def _branch(self, branch: Branch) -> Iterator[str]:
        then = self._inside(branch.then)
        opening = f"if ({expression(branch.test)})"
        if len(then) == 1 and ends(branch.then) and not branch.otherwise:
            yield from (opening, *then)
            return
        yield from (f"{opening} {{", *then)
        while len(branch.otherwise) == 1 and isinstance(branch.otherwise[0], Branch):
            branch = branch.otherwise[0]
            yield f"}} else if ({expression(branch.test)}) {{"
            yield from self._inside(branch.then)
        if branch.otherwise:
            yield from ("} else {", *self._inside(branch.otherwise))
        yield "}"
