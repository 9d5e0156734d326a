"""The part of a layer that changes no state. The engine runs it some packets early, to learn which
flow to fetch from memory, and the layer proper goes on from where it stopped."""

from __future__ import annotations

from ..layer import Layer
from .ir import (
    Block,
    Branch,
    Call,
    Jump,
    Life,
    Op,
    Return,
    Set,
    Stmt,
    Type,
    Var,
    apply,
    code,
    is_volatile,
    operands,
    ops,
    parts,
    reads,
    rewrite,
    target_of,
)
from .lower_header import layer_id
from .storage import IN

_PURE = ("route", "tag", "saved", "predict")
_RESTART: Block = (Op("defer", "trip.resume = Trip::restart"), Return())


def look_ahead(block: Block, layer: Layer | None, layers: dict[str, Layer]) -> Block:
    """`layer` is None at the start of the stack."""
    can_repeat = layer is not None and _can_repeat(block)
    stop = _RESTART
    if layer and can_repeat:
        stop = (Op("defer", f"defer(trip, {layer_id(layer)}, {{}})", (IN,)), Return())

    def early(stmt: Stmt) -> Block:
        if isinstance(stmt, Return):
            return stop if stmt.is_fault else (Return(),)
        if _needs_state(stmt) or (isinstance(stmt, Set) and stmt.target.type is Type.INSTANCE):
            return stop
        if not isinstance(stmt, Op) or stmt.kind in _PURE:
            return (stmt,)
        if stmt.kind == "find_by_route" and can_repeat:
            return (Op("keyed", "trip.keyed = true"), *stop)
        if stmt.kind != "next":
            return stop
        _, passed, name = stmt.args
        assert isinstance(name, Call)
        target = layers[name.op]
        later: Block = (Op("defer", f"defer(trip, {layer_id(target)}, {{}})", (passed,)), Return())
        goes_on: Block = (
            later if target.repeats else (Set(IN, passed), Jump(f"ahead_{target.name}"))
        )
        if layer is None:
            return goes_on
        return (Branch(apply("!", code("go_deeper(trip)", Type.FLAG)), _RESTART), *goes_on)

    return rewrite(block, early)


def _can_repeat(block: Block) -> bool:
    """Whether it does the same on a route that it has already changed."""
    changes = [at for at, stmt in enumerate(block) if ops((stmt,), "route")]
    read = reads(block[: changes[-1] + 1]) if changes else []
    return not ops(block, "tag") and not any("trip.route" in var.name for var in read)


def _needs_state(stmt: Stmt) -> bool:
    used = [part for expr in operands(stmt) for part in parts(expr)] + [target_of(stmt)]
    return any(map(is_volatile, operands(stmt))) or any(
        isinstance(var, Var) and var.life in (Life.FLOW, Life.INSTANCE) for var in used
    )
