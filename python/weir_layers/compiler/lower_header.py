"""Reads a layer's header. Every field lies behind a check that its bytes were captured."""

from __future__ import annotations

from dataclasses import replace
from itertools import groupby

from ..actions import Assignment
from ..errors import DescriptionError, Place
from ..layer import Layer
from ..layouts import (
    Bit,
    Field,
    Octets,
    Read,
    Repeat,
    Rest,
    VarInt,
    fields_of,
    layouts_in,
    walk_header,
)
from ..steps import Choice, Step, steps_of
from ..values import Kind, Value, value
from .ir import (
    TRUE,
    Block,
    Branch,
    Break,
    Const,
    Expr,
    Loop,
    Op,
    Return,
    Set,
    Stmt,
    Type,
    Var,
    apply,
    code,
    first_of,
    when,
)
from .scope import Scope
from .storage import AT, FLOW, IN, UNIT

BAD = Return(code("bad()", Type.OTHER), is_fault=True)


def layer_id(layer: Layer) -> str:
    return f"layer_{layer.name}"


def report(layer: Layer, anomaly: str) -> Op:
    return Op("report", f"host.report({{}}, {layer_id(layer)}, Anomaly::{anomaly})", (FLOW,))


class HeaderReader:
    def __init__(self, scope: Scope, layer: Layer) -> None:
        self.scope, self.layer = scope, layer
        # Whether a list with `within` is being read. A fault there ends only that list.
        self.in_list = False

    def lower(self) -> Block:
        steps = steps_of(self.layer.header)
        block: list[Stmt] = [Set(AT, Const(0))]
        known = self._steps_before_length(steps)
        block += self._steps(steps[:known])
        block += self._limit()
        block += self._steps(steps[known:])
        if self.layer.length is None and self._ends_with_header():
            block.append(Set(UNIT, code("{}.first({})", Type.BYTES, IN, AT)))
        elif self.layer.length is None:
            block.append(Set(UNIT, IN))
        return tuple(block)

    def _ends_with_header(self) -> bool:
        return self.layer.repeats or self.scope.graph.reads_stream(self.layer)

    def _steps_before_length(self, steps: tuple[Step, ...]) -> int:
        """The length bounds all that is read after the fields that state it."""
        if self.layer.length is None:
            return len(steps)
        used = list(value(self.layer.length).walk())
        if any(part.op == "header_size" for part in used):
            return len(steps)
        layouts = [part.layout for part in used if isinstance(part, Field)]
        layouts += [part.datum[1] for part in used if isinstance(part.datum, tuple)]

        def gives(step: Step) -> bool:
            assigns = any(isinstance(inner, Assignment) for inner in walk_header((step,)))
            given = layouts_in((step,)) + ([self.layer.temp] if assigns else [])
            return any(layout in layouts for layout in given)

        return max((i + 1 for i, step in enumerate(steps) if gives(step)), default=0)

    def _limit(self) -> Block:
        if self.layer.length is None:
            return ()
        length = Var("length", Type.NUMBER)
        stated = self._value(value(self.layer.length), self.layer.places["length"])
        self.scope.span = UNIT
        return (
            *stated[0],
            Set(length, stated[1]),
            when(apply("<", length, AT), BAD),
            when(
                apply("<", code("{}.length", Type.NUMBER, IN), length),
                Return(code("cut(0, {})", Type.OTHER, length), is_fault=True),
            ),
            Set(UNIT, code("Span({}.bytes.first({}), {})", Type.BYTES, IN, length, length)),
        )

    def _value(self, given: Value, place: Place) -> tuple[Block, Expr]:
        """The checks for the bytes that it peeks at, and the value."""
        checks = [check for arg in given.args[:1] for check in self._value(arg, place)[0]]
        for i, arg in enumerate(given.args[1:]):
            needs = self._value(arg, place)[0]
            if needs and given.op in ("&&", "||", "?"):
                # Check this operand's bytes only if the first operand does not short-circuit it.
                test = self.scope(given.args[0], place)
                needs = (Branch(apply("!", test) if given.op == "||" or i else test, needs),)
            checks += needs
        if given.op == "peek":
            checks.append(self._need(self.scope(given.args[0] + 1, place)))
        return tuple(checks), self.scope(given, place)

    def _fault(self) -> Block:
        return (report(self.layer, "bad_message"), Break()) if self.in_list else (BAD,)

    def _need(self, size: Expr) -> Stmt:
        span = self.scope.span
        lacks = apply("!", code("has({}, {}, {})", Type.FLAG, span, AT, size))
        if self.in_list:
            return when(lacks, *self._fault())
        if span is IN:
            return when(lacks, Return(code("cut({}, {})", Type.OTHER, AT, size), is_fault=True))
        overrun = code("overrun({}, {}, {})", Type.OTHER, span, AT, size)
        return when(lacks, Return(overrun, is_fault=True))

    def _steps(self, steps: tuple[Step, ...]) -> Block:
        block: list[Stmt] = []
        for step in steps:
            if isinstance(step, Read):
                block += self._layout(step)
            elif isinstance(step, Choice):
                block += self._choice(step, step.arms)
            elif isinstance(step, Repeat):
                block += self._list(step)
            elif isinstance(step, Assignment):
                block += (*self._value(step.source, step.place)[0], self.scope.assign(step))
            else:
                raise DescriptionError("this action does not belong in a header", step.place)
        return tuple(block)

    def _choice(
        self, step: Choice, arms: tuple[tuple[Value | None, tuple[Step, ...]], ...]
    ) -> Block:
        if not arms:
            return ()
        test, body = arms[0]
        if test is None:
            return self._steps(body)
        checks, holds = self._value(test, step.place)
        return checks + first_of([(holds, self._steps(body))], self._choice(step, arms[1:]))

    def _layout(self, step: Read) -> Block:
        block: list[Stmt] = []
        for is_fixed, run in groupby(fields_of(step.layout), lambda f: f.width is not None):
            if is_fixed:
                block += self._fixed(list(run))
            else:
                block += [stmt for field in run for stmt in self._variable(field)]
        return (*block, Set(self.scope.presence(step.layout), TRUE))

    def _fixed(self, fields: list[Field]) -> Block:
        total = sum(field.width or 0 for field in fields)
        if total % 8:
            raise DescriptionError(
                f"the fields up to {fields[-1]} take {total} bits, which is not whole bytes",
                fields[-1].place,
            )
        block = [self._need(Const(total // 8))]
        offset = 0
        for field in fields:
            var = self.scope.storage.local(field)
            block.append(Set(var, self._fixed_value(field, offset)))
            if isinstance(field, Bit) and field.const is not None:
                read = apply("widen", var) if field.kind is Kind.FLAG else var
                block.append(
                    when(apply("!", apply("==", read, Const(field.const))), *self._fault())
                )
            self.scope.read.add(field)
            offset += field.width or 0
        return (*block, Set(AT, apply("+", AT, Const(total // 8))))

    def _fixed_value(self, field: Field, offset: int) -> Expr:
        at, skip = apply("+", AT, Const(offset // 8)), offset % 8
        is_bitwise = isinstance(field, Bit) and not field.little
        if skip and (not is_bitwise or skip + (field.width or 0) > 64):
            raise DescriptionError(f"{field} must start on a whole byte", field.place)
        if isinstance(field, Octets):
            return self._bytes(field, at, self.scope(field.count))
        reader = f"bits_at<{skip}, {field.width}>" if is_bitwise else f"little_at<{field.width}>"
        read = code(reader + "({}, {})", Type.NUMBER, self.scope.span, at)
        return apply("!", apply("==", read, Const(0))) if field.kind is Kind.FLAG else read

    def _bytes(self, field: Octets, at: Expr, size: Expr) -> Expr:
        whole = code("{}.after({}).first({})", Type.BYTES, self.scope.span, at, size)
        return code("c_string({})", Type.BYTES, whole) if field.padded else whole

    def _variable(self, field: Field) -> Block:
        span, var = self.scope.span, self.scope.storage.local(field)
        size = Var(self.scope.storage.name((field, "size"), var.name, "size"), Type.NUMBER)
        block: Block
        if isinstance(field, Rest):
            self._require_end(field.place, "Rest()")
            rest = code("{}.after({})", Type.BYTES, span, AT)
            block = (Set(var, rest), Set(size, code("{}.length", Type.NUMBER, var)))
        elif isinstance(field, Octets):
            checks, count = self._value(field.count, field.place)
            block = (
                *checks,
                Set(size, count),
                self._need(size),
                Set(var, self._bytes(field, AT, size)),
            )
        else:
            block = (
                Set(size, code("varint_size({}, {})", Type.NUMBER, span, AT)),
                self._need(size),
                Set(var, code("varint_at({}, {})", Type.NUMBER, span, AT)),
            )
        self.scope.read.add(field)
        return (*block, Set(AT, apply("+", AT, size)))

    def _require_end(self, place: Place, what: str) -> None:
        if self.scope.span is IN and self.scope.graph.reads_stream(self.layer):
            raise DescriptionError(
                f"a stream has no end for {what} to reach; state the layer's length before it",
                place,
            )

    def _list(self, step: Repeat) -> Block:
        if step.within is None:
            if self.in_list:
                raise DescriptionError("a list inside one with `within` needs its own", step.place)
            return (self._loop(step),)
        checks, within = self._value(step.within, step.place)
        outer = self.scope.span, self.in_list
        region = Var(self.scope.storage.name(step, "list"), Type.BYTES)
        bounded = code("{}.first({})", Type.BYTES, outer[0], apply("+", AT, within))
        block = (*checks, self._need(within), Set(region, bounded))
        self.scope.span, self.in_list = region, True
        loop = replace(self._loop(step), is_bounded=True)
        self.scope.span, self.in_list = outer
        return (*block, loop, Set(AT, code("{}.length", Type.NUMBER, region)))

    def _loop(self, step: Repeat) -> Loop:
        more = apply("<", AT, code("{}.length", Type.NUMBER, self.scope.span))
        body = self._options(step)
        if step.until is None:
            self._require_end(step.place, "this list")
            return Loop(more, body)
        # The `until` test may name the items' own fields, which hold the last item's values.
        checks, is_over = self._value(step.until, step.place)
        return Loop(
            more if step.within is not None else TRUE, (*checks, when(is_over, Break()), *body)
        )

    def _options(self, step: Repeat) -> Block:
        arms: list[tuple[Expr, Block]] = []
        kinds: list[Bit] = []
        others = self._fault()
        for i, option in enumerate(step.options):
            fields = fields_of(option[0].layout) if option and isinstance(option[0], Read) else []
            if not fields or not (fields[0].width or isinstance(fields[0], VarInt)):
                raise DescriptionError(
                    "each item of a list must start with a field that takes room", step.place
                )
            kind = fields[0]
            if isinstance(kind, Bit) and kind.const is not None:
                if any((kind.width, kind.const) == (k.width, k.const) for k in kinds):
                    raise DescriptionError(f"an earlier item has the const of {kind}", step.place)
                kinds.append(kind)
                read = self._fixed_value(kind, 0)
                read = apply("widen", read) if kind.kind is Kind.FLAG else read
                arms.append((apply("==", read, Const(kind.const)), self._steps(option)))
            elif i == len(step.options) - 1:
                others = self._steps(option)
            else:
                raise DescriptionError(
                    f"{kind} needs a const, or its item must be last", step.place
                )
        checks = (self._need(Const(max((k.width + 7) // 8 for k in kinds))),) if kinds else ()
        return checks + first_of(arms, others)
