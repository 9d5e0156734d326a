"""The part of a layer that changes no state. The engine runs it some packets early, to learn which
flow to fetch from memory, and the layer proper goes on from where it stopped."""

from __future__ import annotations

from ..layer import Layer
from .constants import assuming, propagate, prune
from .ir import (
    FALSE,
    Block,
    Branch,
    Call,
    Jump,
    Life,
    Loop,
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
    walk,
    writes,
)
from .lower_header import layer_id
from .storage import AT, IN

SHORTEST_WAY = "shortest_way"
_PURE = ("route", "tag", "saved", "predict")
_RESTART: Block = (Op("defer", "traversal.resume = Traversal::restart"), Return())


def look_ahead(
    block: Block, layer: Layer | None, layers: dict[str, Layer], *, optimised: bool = False
) -> Block:
    """`layer` is None at the start of the stack."""
    can_repeat = layer is not None and _can_repeat(block)
    stop = _RESTART
    if layer and can_repeat:
        stop = (Op("defer", f"defer(traversal, {layer_id(layer)}, {{}})", (IN,)), Return())

    def early(stmt: Stmt) -> Block:
        if isinstance(stmt, Return):
            return stop if stmt.is_fault else (Return(),)
        if _needs_state(stmt) or (isinstance(stmt, Set) and stmt.target.type is Type.INSTANCE):
            return stop
        if not isinstance(stmt, Op) or stmt.kind in _PURE:
            return (stmt,)
        if stmt.kind == "find_by_route" and layer and can_repeat:
            return (
                Op("keyed", f"take_key(traversal, host, {layer_id(layer)}, {{}})", (IN,)),
                Return(),
            )
        if stmt.kind != "next":
            return stop
        _, passed, name = stmt.args
        assert isinstance(name, Call)
        target = layers[name.op]
        later: Block = (
            Op("defer", f"defer(traversal, {layer_id(target)}, {{}})", (passed,)),
            Return(),
        )
        goes_on: Block = (
            later if target.repeats else (Set(IN, passed), Jump(f"ahead_{target.name}"))
        )
        if layer is None:
            return goes_on
        return (Branch(apply("!", code("go_deeper(traversal)", Type.FLAG)), _RESTART), *goes_on)

    ahead = rewrite(block, early)
    return rewrite(_skipping_lists(block), early) if optimised and ops(ahead, "keyed") else ahead


def _skipping_lists(block: Block) -> Block:
    """Up to the lookup, without the header's lists if the route needs nothing from them. The layer
    proper reads them in any case, and reports what is wrong with them."""
    early = block[: block.index(ops(block, "find_by_route")[0]) + 1]
    # A plain packet (see steady.py) skips the full layer, so its lists must be checked here.
    if any(_lists(_if_plain(early, prediction)) for prediction in ops(early, "predict")):
        return early
    without = prune(rewrite(early, lambda stmt: () if _is_list(stmt) else (stmt,)))
    found = set(writes(_lists(early))) - {AT}
    is_needed = any(var.life is not Life.LOCAL or var in reads(without) for var in found)
    return early if is_needed else without


def _if_plain(block: Block, prediction: Op) -> Block:
    """The code that a plain packet runs. It omits the reads of the fields that the prediction
    tests, since those would make constant analysis forget the prediction.
    """
    fields = reads((prediction,))
    rest = tuple(stmt for stmt in block if target_of(stmt) not in fields)
    return propagate(rest, assuming({}, prediction.args[0], True))[0]


def _lists(block: Block) -> Block:
    return tuple(stmt for stmt in walk(block) if _is_list(stmt))


def _is_list(stmt: Stmt) -> bool:
    return isinstance(stmt, Loop) and stmt.is_bounded


def shortest_ways(start: Block, ahead: dict[str, Block]) -> dict[str, Block]:
    """What is left of the look-ahead on the shortest ways from the stack's first link to a flow.
    It is a function for each layer and then SHORTEST_WAY, which return whether they got there."""
    levels = [_jumps(start)[:1]]
    while not any(ops(ahead[label], "keyed") for label in levels[-1]):
        seen = {label for level in levels for label in level}
        further = (to for label in levels[-1] for to in _jumps(ahead[label]) if to not in seen)
        levels.append(list(dict.fromkeys(further)))
        if not levels[-1]:
            return {}

    functions: dict[str, Block] = {}
    for level in reversed(levels):
        onward = set(functions)
        for label in level:
            if ops(ahead[label], "keyed") or onward.intersection(_jumps(ahead[label])):
                functions[label] = _straight(ahead[label], onward)
    return functions | {SHORTEST_WAY: _straight(start, set(levels[0]))}


def _jumps(block: Block) -> list[str]:
    return [stmt.label for stmt in walk(block) if isinstance(stmt, Jump)]


def _straight(block: Block, onward: set[str]) -> Block:
    """Gives up wherever the block does not go on to one of these labels, or come to its flow."""

    def straight(stmt: Stmt) -> Block:
        if isinstance(stmt, Jump) and stmt.label in onward:
            return (Return(code(f"{stmt.label}(traversal, host, {{}})", Type.FLAG, IN)),)
        if isinstance(stmt, Op) and stmt.kind == "keyed":
            return (Return(code(stmt.code, Type.FLAG, *stmt.args)),)
        if isinstance(stmt, Op) and stmt.kind == "defer":
            return ()
        return (Return(FALSE),) if isinstance(stmt, Jump | Return) else (stmt,)

    return prune(rewrite((*block, Return()), straight))


def _can_repeat(block: Block) -> bool:
    """Whether the block can safely run again on a route that it has already changed."""
    changes = [at for at, stmt in enumerate(block) if ops((stmt,), "route")]
    read = reads(block[: changes[-1] + 1]) if changes else []
    return not ops(block, "tag") and not any("traversal.route" in var.name for var in read)


def _needs_state(stmt: Stmt) -> bool:
    used = [part for expr in operands(stmt) for part in parts(expr)] + [target_of(stmt)]
    return any(map(is_volatile, operands(stmt))) or any(
        isinstance(var, Var) and var.life in (Life.FLOW, Life.INSTANCE) for var in used
    )
