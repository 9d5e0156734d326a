"""Finds a connection's steady state: one in which a plain packet does nothing but add its block to
the sequence. If that block is the next, the engine takes the packet without calling the layer."""

from __future__ import annotations

from dataclasses import dataclass

from ..layer import members_of
from .constants import Facts, assuming, propagate, prune
from .graph import Graph, states_of
from .ir import (
    FALSE,
    TRUE,
    Block,
    Branch,
    Const,
    Expr,
    Life,
    Op,
    Return,
    Set,
    Stmt,
    apply,
    is_volatile,
    ops,
    reads,
    rewrite,
    writes,
)
from .lower import ACK, ACKS, ENDS_SEQUENCE, META, STARTS, STOPPED, Lowered
from .lower_instance import ENTERED, is_null
from .storage import FLOW, LISTENING, OUT_OF_WINDOW, Storage


@dataclass(frozen=True)
class Steady:
    state: int
    #: Tells the engine whether a packet is plain, and gives it the block's numbers.
    prediction: Op


def find_steady(lowered: Lowered, graph: Graph, storage: Storage) -> Steady | None:
    layer, seq = lowered.layer, lowered.layer.seq
    lookups = ops(lowered.body, "find_by_route")
    if (
        not (seq and lookups and layer.ports and members_of(layer.psm))
        or (seq.numbering, seq.bits, seq.data.op) != ("wrapping", 32, "payload")
        or any(edge.source is layer for edge in graph.edges)
        # The engine knows when a sequence has ended, but not what else a layer waits for.
        or any(test is not seq.ends for test in layer.orderings)
    ):
        return None
    (insert,) = ops(lowered.body, "insert")
    rest = rewrite(lowered.body[lowered.body.index(lookups[0]) + 1 :], _as_predicted)
    plain = insert.args[ACKS]
    for flag in (STARTS, ENDS_SEQUENCE):
        plain = apply("&&", plain, apply("!", insert.args[flag]))

    facts: Facts = {is_null(FLOW): FALSE, LISTENING: FALSE}
    for number in range(len(layer.orderings)):
        facts[storage.number(layer, f"awaited{number}", 1, per_end=True).var()] = FALSE
    seen = Set(storage.number(layer, "seen", 1).var(), TRUE)
    for number in range(len(states_of(layer))):
        facts[storage.number(layer, "state", 8).var()] = Const(number)
        test = apply("&&", plain, _guard(propagate(rest, assuming(facts, plain, True))[0]))
        left = prune(propagate(rest, assuming(facts, test, True))[0])
        prediction = Op(
            "predict", "predict(traversal, {}, {}, {})", (test, insert.args[META], insert.args[ACK])
        )
        is_all = [
            stmt.kind if isinstance(stmt, Op) else stmt
            for stmt in left
            if not isinstance(stmt, Return)
        ] == [seen, "insert"]
        # A flow that is still at its start has never told the engine of a state.
        if number and is_all and _reads_only_header(prediction, lowered.body):
            return Steady(number, prediction)
    return None


def _as_predicted(stmt: Stmt) -> Block:
    """Simplifies a statement on the assumption that the packet goes on and its block is next."""
    if isinstance(stmt, Op) and stmt.kind == "enter":
        return (Set(ENTERED, TRUE),)
    if isinstance(stmt, Branch) and stmt.test == STOPPED:
        return ()
    if isinstance(stmt, Branch) and Set(OUT_OF_WINDOW, TRUE) in stmt.otherwise:
        return stmt.then
    return (stmt,)


def _guard(block: Block) -> Expr:
    """The part of the sequence's `when` condition that constant analysis has left."""
    guards = (stmt for stmt in block if isinstance(stmt, Branch) and ops(stmt.then, "insert"))
    return next((guard.test for guard in guards), TRUE)


def _reads_only_header(op: Op, body: Block) -> bool:
    written = writes(body)
    return not any(map(is_volatile, op.args)) and all(
        var.life is Life.LOCAL and var not in written for var in reads((op,))
    )
