"""Constant analysis: carries what assignments and branches prove, and drops what cannot matter."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeAlias

from .ir import (
    FALSE,
    TRUE,
    Block,
    Branch,
    Break,
    Call,
    Const,
    Expr,
    Life,
    Loop,
    Op,
    Return,
    Set,
    Stmt,
    Type,
    Var,
    apply,
    ends,
    is_volatile,
    operands,
    ops,
    parts,
    reads,
    rewrite,
    substitute,
    target_of,
    walk,
    with_operands,
    writes,
)
from .lower import META
from .storage import INSERTED, NO_HOLE

Facts: TypeAlias = dict[Expr, Expr]
#: True from the creation of an instance until its first block is stored.
_IS_EMPTY = Var("is_empty", Type.FLAG, Life.INSTANCE)
#: These may change the route, or what a flow keeps.
_CLOBBERING = ("next", "hand_over", "route", "tag")


def assuming(facts: Facts, test: Expr, holds: bool) -> Facts:
    facts = dict(facts)
    if not is_volatile(test):
        facts[test] = TRUE if holds else FALSE
    if not isinstance(test, Call):
        return facts
    if test.op == "!":
        return assuming(facts, test.args[0], not holds)
    if test.op == ("&&" if holds else "||"):
        return assuming(assuming(facts, test.args[0], holds), test.args[1], holds)
    if test.op == "==" and holds and isinstance(test.args[1], Const) and not is_volatile(test):
        facts[test.args[0]] = test.args[1]
    return facts


def is_first_block(store: Op) -> bool:
    """Whether the block lands at the start of an empty sequence. Unnumbered blocks count as 0."""
    return store.kind == "store" and store.args[META] == Const(0)


def _forgetting(facts: Facts, block: Block) -> Facts:
    written = set(writes(block))
    kinds = {op.kind for op in ops(block, *_CLOBBERING, "store")}
    written |= {_IS_EMPTY} if "store" in kinds else set()
    clobbered = bool(kinds - {"store"})
    # A flow's variables are accessed through `flow`, so assigning to it invalidates them.
    moved = any(var.type is Type.INSTANCE and var.life is Life.GIVEN for var in written)

    def survives(part: Expr) -> bool:
        if not isinstance(part, Var):
            return True
        if part.life is Life.FLOW and (clobbered or moved):
            return False
        return part not in written and not (clobbered and "traversal" in part.name)

    return {key: known for key, known in facts.items() if all(map(survives, parts(key)))}


def propagate(block: Block, facts: Facts) -> tuple[Block, Facts]:
    result: list[Stmt] = []
    for stmt in block:
        if isinstance(stmt, Branch):
            done, facts = _branch(stmt, facts)
        elif isinstance(stmt, Loop):
            facts = _forgetting(facts, stmt.body)
            body = propagate(stmt.body, facts)[0]
            done = (replace(stmt, test=substitute(stmt.test, facts), body=body),)
        else:
            done, facts = _simple(stmt, facts)
        result += done
        if ends(done):
            break
    return tuple(result), facts


def _simple(stmt: Stmt, before: Facts) -> tuple[Block, Facts]:
    stmt = with_operands(stmt, lambda expr: substitute(expr, before))
    facts = _forgetting(before, (stmt,))
    if isinstance(stmt, Set) and isinstance(stmt.value, Const):
        facts[stmt.target] = stmt.value
    elif isinstance(stmt, Op) and stmt.kind == "create_instance":
        facts.update((var, Const(0, var.type)) for var in stmt.zeroes)
        facts[_IS_EMPTY] = TRUE
    elif isinstance(stmt, Op) and _IS_EMPTY in before and is_first_block(stmt):
        facts[INSERTED] = Const(NO_HOLE)
    return (stmt,), facts


def _branch(branch: Branch, facts: Facts) -> tuple[Block, Facts]:
    test = substitute(branch.test, facts)
    if isinstance(test, Const):
        return propagate(branch.then if test.value else branch.otherwise, facts)
    then, if_so = propagate(branch.then, assuming(facts, test, True))
    otherwise, if_not = propagate(branch.otherwise, assuming(facts, test, False))
    if ends(then) or ends(otherwise):
        facts = if_not if ends(then) else if_so
    else:
        facts = {key: known for key, known in if_so.items() if if_not.get(key) == known}
    return (Branch(test, then, otherwise),), facts


def prune(block: Block) -> Block:
    """Drops assignments that nothing reads, and branches that decide nothing."""
    while (pruned := _prune_once(block)) != block:
        block = pruned
    return block


def _prune_once(block: Block) -> Block:
    read = set(reads(block))

    def kept(stmt: Stmt) -> Block:
        target = target_of(stmt)
        has_effect = any(map(is_volatile, operands(stmt)))
        if target and target.life is Life.LOCAL and target not in read:
            if isinstance(stmt, Op):
                return (replace(stmt, result=None),)
            return (Op("native", "(void)({})", operands(stmt)),) if has_effect else ()
        if isinstance(stmt, Set) and stmt.value == target:
            return ()
        if not isinstance(stmt, Branch):
            return (stmt,)
        if isinstance(stmt.test, Const):
            return stmt.then if stmt.test.value else stmt.otherwise
        if stmt.then == stmt.otherwise and not has_effect:
            return stmt.then
        if not stmt.then:
            return (Branch(apply("!", stmt.test), stmt.otherwise),) if stmt.otherwise else (stmt,)
        return (replace(stmt, then=_without_overwritten(stmt.then)),)

    return _without_overwritten(rewrite(block, kept))


def _without_overwritten(block: Block) -> Block:
    def is_overwritten(at: int, var: Var) -> bool:
        for stmt in block[at + 1 :]:
            if var in reads((stmt,)) or any(isinstance(inner, Break) for inner in walk((stmt,))):
                return False
            if target_of(stmt) == var or isinstance(stmt, Return):
                return True
        return False

    return tuple(
        stmt
        for at, stmt in enumerate(block)
        if not isinstance(stmt, Set)
        or stmt.target.life is not Life.LOCAL
        or is_volatile(stmt.value)
        or not is_overwritten(at, stmt.target)
    )
