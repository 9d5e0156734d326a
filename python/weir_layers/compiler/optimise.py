"""Rubik's middle end. Branches are lifted above the work on instances and buffers, constant
analysis shows what each path then comes to, and peepholes remove the work that it undoes at once.

A branch stays lifted only if that paid, so the code grows by its fast paths alone.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .constants import Facts, assuming, is_first_block, propagate
from .ir import (
    TRUE,
    Block,
    Branch,
    Call,
    Const,
    Expr,
    Life,
    Op,
    Return,
    Set,
    Stmt,
    Type,
    Var,
    apply,
    is_volatile,
    ops,
    parts,
    reads,
    rewrite,
    substitute,
    walk,
    with_operands,
    writes,
)
from .lower import DATA, META, STARTS, UNUSED, USE
from .storage import ASSEMBLED, INSERTED, NO_HOLE, SDU

#: Each lifted branch may double the paths that are tried.
MAX_LIFTED = 6


def optimise(body: Block) -> Block:
    start: Facts = {ASSEMBLED: Const(0, Type.FLAG)}
    for at, stmt in enumerate(body):
        if isinstance(stmt, Op) and stmt.kind == "find_instance":
            return body[:at] + _around_lookup(stmt, body[at + 1], body[at + 2 :], start)
        if isinstance(stmt, Op) and stmt.kind == "enter":
            return propagate(body[: at + 1], {})[0] + _lift(body[at + 1 :], start, MAX_LIFTED)
    return _lift(body, start, MAX_LIFTED)


def _around_lookup(find: Op, creation: Stmt, rest: Block, facts: Facts) -> Block:
    assert isinstance(creation, Branch)
    anew = creation.then + rest
    general = propagate((find, creation, *rest), facts)[0]

    # If every packet with one value of a flag in the key destroys the instance that it makes,
    # no such packet can find one, so it need not look.
    (key,) = find.args
    assert isinstance(key, Call)
    for flag in (part for part in key.args if part.type is Type.FLAG and not is_volatile(part)):
        for holds in (True, False):
            fast = _lift(anew, assuming(facts, flag, holds), MAX_LIFTED)
            if not ops(fast, "create_instance"):
                test = flag if holds else apply("!", flag)
                return (Branch(test, fast, propagate(general, assuming({}, test, False))[0]),)

    fresh = _lift(anew, facts, MAX_LIFTED)
    if _saves(fresh):
        return (find, Branch(creation.test, fresh, propagate(rest, facts)[0]))
    return general


def _lift(block: Block, facts: Facts, depth: int) -> Block:
    block = _peepholes(propagate(block, facts)[0])
    test = next(_liftable(block), None) if depth and ops(block, "destroy", "assemble") else None
    if test is None or _saves(block):
        return block
    then = _lift(block, assuming(facts, test, True), depth - 1)
    otherwise = _lift(block, assuming(facts, test, False), depth - 1)
    return (Branch(test, then, otherwise),) if _saves(then) or _saves(otherwise) else block


def _saves(block: Block) -> bool:
    return bool(ops(block, "saved"))


def _liftable(block: Block) -> Iterator[Expr]:
    """Conditions on nothing but the header, which may therefore be tested first."""
    written = set(writes(block))
    for stmt in walk(block):
        tests: Iterator[Expr] = iter(())
        if isinstance(stmt, Branch) and _may_matter(stmt):
            tests = _atoms(stmt.test)
        elif isinstance(stmt, Op) and stmt.kind == "store":
            tests = _atoms(apply("==", stmt.args[META], Const(0)))
        elif isinstance(stmt, Op) and stmt.kind == "insert":
            tests = _atoms(stmt.args[STARTS])
        for test in tests:
            used = [part for part in parts(test) if isinstance(part, Var)]
            if used and not is_volatile(test) and all(_is_fixed(var, written) for var in used):
                yield test


def _may_matter(branch: Branch) -> bool:
    assigned = any(var.life is not Life.GIVEN for var in writes((branch,)))
    return assigned or bool(ops((branch,), "destroy"))


def _is_fixed(var: Var, written: set[Var]) -> bool:
    return var.life is Life.LOCAL and var.type is not Type.INSTANCE and var not in written


def _atoms(test: Expr) -> Iterator[Expr]:
    if isinstance(test, Call) and test.op in ("&&", "||", "!"):
        for arg in test.args:
            yield from _atoms(arg)
    else:
        yield test


def _peepholes(block: Block) -> Block:
    return _without_instance(_without_buffer(block))


def _top_level(block: Block, kind: str) -> Op | None:
    """The only operation of this kind, if every packet comes to it."""
    found = ops(block, kind)
    return found[0] if len(found) == 1 and found[0] in block else None


def _replacing(block: Block, changes: dict[Op, Block]) -> Block:
    return rewrite(
        block, lambda stmt: changes.get(stmt, (stmt,)) if isinstance(stmt, Op) else (stmt,)
    )


def _note(what: str) -> Op:
    return Op("saved", f"// {what}")


def _passing_on(block: Block, insertion: Op) -> tuple[Stmt, dict[Op, Block]] | None:
    """How to give the block's own bytes to the one Assemble() that follows its insertion."""
    assemblies = ops(block, "assemble")
    if len(assemblies) > 1 or ops(block[: block.index(insertion)], "assemble"):
        return None
    data = Var("block", Type.BYTES)
    return Set(data, insertion.args[DATA]), {each: (Set(SDU, data),) for each in assemblies}


def _without_buffer(block: Block) -> Block:
    """A block that starts a message and is assembled at once need not be copied."""
    insert = _top_level(block, "insert")
    if not insert or not _top_level(block, "assemble") or insert.args[STARTS] != TRUE:
        return block
    passing = _passing_on(block, insert)
    if not passing or "Numbering::none" not in insert.code:
        return block
    unbuffered = replace(insert, args=(*insert.args[:USE], UNUSED, *insert.args[USE + 1 :]))
    note = _note("A whole message: it needs no buffer.")
    return _replacing(block, passing[1] | {insert: (note, passing[0], unbuffered)})


def _without_instance(block: Block) -> Block:
    """An instance that its first packet destroys need not be made."""
    create, destroy = _top_level(block, "create_instance"), _top_level(block, "destroy")
    if not create or not destroy:
        return block
    lifetime = block[block.index(create) : block.index(destroy)]
    if any(isinstance(stmt, Return) for stmt in walk(lifetime)):
        return block
    changes: dict[Op, Block] = {destroy: ()}
    if ops(block, "store", "assemble"):
        store = _top_level(block, "store")
        passing = _passing_on(block, store) if store and is_first_block(store) else None
        if not store or not passing:
            return block
        changes |= passing[1] | {store: (passing[0], Set(INSERTED, Const(NO_HOLE)))}

    kept = [var for var in (*reads(block), *writes(block)) if var.life is Life.INSTANCE]
    if any(var.type is Type.BYTES for var in kept):
        return block
    local = {var: Var(var.name.rpartition(".")[2], var.type) for var in kept}
    zeroing = (Set(var, Const(0, var.type)) for var in local.values())
    changes[create] = (_note("The first packet is the last: it needs no instance."), *zeroing)

    def localised(stmt: Stmt) -> Block:
        stmt = with_operands(stmt, lambda expr: substitute(expr, dict(local.items())))
        return (
            (replace(stmt, target=local.get(stmt.target, stmt.target)),)
            if isinstance(stmt, Set)
            else (stmt,)
        )

    return rewrite(_replacing(block, changes), localised)
