"""Finds or makes a packet's flow, or its instance of a connectionless layer."""

from __future__ import annotations

from ..layer import Connectionless, ConnectionOriented, Layer
from ..selectors import Ends, Naming, Receiver, Selector, Within
from ..values import Value
from .ir import Block, Const, Expr, Life, Op, Return, Set, Stmt, Type, Var, apply, code, when
from .ir import parts as parts_of
from .lower_header import layer_id
from .scope import Scope, Stage
from .storage import FLOW, INSTANCE

CARRIER = Var("carrier", Type.INSTANCE)
FINDER = Var("finder", Type.NUMBER)
ENTERED = Var("entered", Type.FLAG)
NOTHING = code("nullptr", Type.INSTANCE)
#: Each layer has this many numbers to keep the keys of its selectors apart.
MAX_SELECTORS = 16


def is_null(instance: Var) -> Expr:
    return code("!{}", Type.FLAG, instance)


def _key(scope: Scope, layer: Layer, choice: int, parts: list[Expr]) -> Expr:
    space = scope.graph.layers.index(layer) * MAX_SELECTORS + choice
    return code(f"key_of(traversal, host, {space}{', {}' * len(parts)})", Type.OTHER, *parts)


def find_instance(scope: Scope, layer: Connectionless) -> Block:
    parts = [scope(part, layer.places["selector"]) for part in layer.selector or ()]
    key = _key(scope, layer, 0, parts)
    scope.stage = Stage.INSTANCE
    create = Op("create_instance", "host.create_instance({})", (key,), INSTANCE)
    return (
        Op("find_instance", "host.find_instance({})", (key,), INSTANCE),
        when(is_null(INSTANCE), create),
    )


def name_sender(scope: Scope, step: Naming) -> Op:
    owners = [
        layer
        for layer in scope.graph.layers
        if isinstance(layer, ConnectionOriented) and step.selector in layer.selectors()
    ]
    scope.place = step.place
    if len(owners) != 1:
        raise scope.fail("this Receiver() must be in the selector of exactly one layer")
    scope.require_instance(owners[0], "names_sender()")
    key = FlowFinder(scope, owners[0]).name(step.selector, step.parts)
    direction = "opposite({0}->direction)" if step.to_sender else "{0}->direction"
    return Op("name", f"host.name(*{{0}}, {{1}}, {direction})", (FLOW, key))


class FlowFinder:
    def __init__(self, scope: Scope, layer: ConnectionOriented) -> None:
        self.scope, self.layer = scope, layer
        self.selectors = layer.selectors()
        only = self.selectors[0] if len(self.selectors) == 1 else None
        self.by_route = isinstance(only, Ends) and only.is_route

    def lower(self, leave: Return) -> Block:
        scope, layer = self.scope, self.layer
        if len(self.selectors) > MAX_SELECTORS:
            scope.place = layer.places["selector"]
            raise scope.fail(f"a layer has at most {MAX_SELECTORS} selectors")
        block: list[Stmt] = [Set(CARRIER, FLOW)]
        # Evaluate these before the lookup replaces `flow`, since they may read the flow below.
        opens = self._saved(block, "opens", scope(layer.opens, layer.places.get("opens")))
        role = self._saved(block, "role", self._role())
        naming: list[Stmt] = []
        if self.by_route:
            block.append(
                Op("find_by_route", f"find_by_route(host, traversal, {layer_id(layer)})", (), FLOW)
            )
        else:
            lookups: list[Stmt] = [Set(FLOW, NOTHING)]
            for selector in self.selectors:
                self._look_up(selector, block, lookups, naming)
            block += lookups

        scope.stage = Stage.INSTANCE
        restarts = scope(layer.restarts, layer.places.get("restarts"))
        by_route = str(self.by_route).lower()
        create = Op(
            "create", f"host.create(traversal, {layer_id(layer)}, {by_route}, {{}})", (role,), FLOW
        )
        return (
            *block,
            when(
                apply("&&", apply("!", is_null(FLOW)), restarts),
                Op("retire", "host.retire(traversal, *{})", (FLOW,), FLOW),
            ),
            when(
                is_null(FLOW),
                when(opens, create),
                when(is_null(FLOW), leave),
                Set(FINDER, Const(0)),
            ),
            Op("enter", "enter(host, traversal, *{})", (FLOW,), ENTERED),
            *naming,
            when(apply("!", ENTERED), leave),
        )

    def name(self, selector: Receiver, parts: tuple[Value, ...]) -> Expr:
        stem, last = self._name_parts(selector, parts)
        return code("ending_in({}, {})", Type.OTHER, stem, last)

    def _name_parts(self, selector: Receiver, parts: tuple[Value, ...]) -> tuple[Expr, Expr]:
        values = [self.scope(part) for part in parts]
        last = values.pop() if selector.ends_in_bytes else code("Span()", Type.BYTES)
        return self._key(selector, values), last

    def _key(self, selector: Selector, parts: list[Expr]) -> Expr:
        return _key(self.scope, self.layer, self.selectors.index(selector), parts)

    def _saved(self, block: list[Stmt], name: str, expr: Expr) -> Expr:
        reads_flow = any(
            part == FLOW or (isinstance(part, Var) and part.life is Life.FLOW)
            for part in parts_of(expr)
        )
        if not reads_flow:
            return expr
        var = Var(self.scope.storage.name((self.layer, len(block)), name), expr.type)
        block.append(Set(var, expr))
        return var

    def _role(self) -> Expr:
        if self.layer.from_server is not None:
            return apply(
                "widen", self.scope(self.layer.from_server, self.layer.places["from_server"])
            )
        if any(isinstance(selector, Within) for selector in self.selectors):
            return code("uint64_t{{{}->direction}}", Type.NUMBER, CARRIER, volatile=True)
        return code("Host::guess_role", Type.NUMBER)

    def _look_up(
        self, selector: Selector, block: list[Stmt], lookups: list[Stmt], naming: list[Stmt]
    ) -> None:
        """A flow that was found by one selector learns the packet's names under the others."""
        scope = self.scope
        scope.place = selector.place
        applies = learns = self._saved(block, "applies", scope(selector.when))
        if isinstance(selector, Receiver):
            stem, last = (
                self._saved(block, "name", part)
                for part in self._name_parts(selector, selector.parts)
            )
            prefix = self._saved(block, "prefix", scope(selector.prefix))
            find = Op(
                "find", "find_by_name(host, traversal, {}, {}, {})", (stem, last, prefix), FLOW
            )
            learn = Op(
                "name", "host.name(*{0}, ending_in({1}, {2}), {0}->direction)", (FLOW, stem, last)
            )
            learns = apply("&&", applies, apply("!", prefix))
        else:
            forth, back = (
                self._saved(block, "key", self._key(selector, side))
                for side in self._sides(selector)
            )
            find = Op("find", "host.find(traversal, {}, 0)", (forth,), FLOW)
            learn = Op("name", "name_both_ways(host, *{}, {}, {})", (FLOW, forth, back))
        if isinstance(selector, Ends):
            applies = apply("&&", applies, self._saved(block, "finds", scope(selector.finds)))
        number = Const(self.selectors.index(selector) + 1)
        found = when(apply("!", is_null(FLOW)), Set(FINDER, number))
        lookups.append(when(apply("&&", is_null(FLOW), applies), find, found))
        naming.append(when(apply("&&", apply("!", apply("==", FINDER, number)), learns), learn))

    def _sides(self, selector: Selector) -> tuple[list[Expr], list[Expr]]:
        own = [self.scope(part) for part in selector.parts]
        if isinstance(selector, Ends):
            other = [self.scope(part) for part in selector.receiver]
            return own + other, other + own
        identity, forth, back = (
            code(text, Type.NUMBER, CARRIER, volatile=True)
            for text in ("{}->identity", "{}->direction", "opposite({}->direction)")
        )
        return [identity, forth, *own], [identity, back, *own]
