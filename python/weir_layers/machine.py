"""Protocol state machines, and the conditions that they share with the parse tree."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NoReturn

from .errors import DescriptionError, Place, checked_name, here
from .steps import Part, Step, steps_of
from .values import Operand, Value, condition, value


class Pred:
    def __init__(self, test: Operand) -> None:
        self.test = condition(test)

    def __rshift__(self, _: object) -> NoReturn:
        raise DescriptionError("a Pred() is for a transition or an edge; here, write If(...)")


class States:
    """`A | B`: where a transition may start."""

    def __init__(self, *members: PSMState) -> None:
        self.members = members

    def __or__(self, other: States) -> States:
        if not isinstance(other, States):
            raise DescriptionError("put the states in parentheses: ((A | B) >> C) + Pred(...)")
        return States(*self.members, *other.members)

    def __rshift__(self, target: PSMState) -> Transition:
        if not isinstance(target, PSMState):
            raise DescriptionError("write a transition as (A >> B) + Pred(...)")
        return Transition(self.members, target)


ANY_STATE = States()


class PSMState(States):
    """A flow is new in its `start` and `opening` states, and closed in one that `accept`s.

    A connectionless layer's instance is destroyed there.
    """

    def __init__(
        self, name: str, *, start: bool = False, opening: bool = False, accept: bool = False
    ) -> None:
        super().__init__(self)
        self.name = checked_name(name, "a state")
        self.start, self.opening, self.accept = start, opening, accept

    def __add__(self, _: object) -> Transition:
        raise DescriptionError("put the states in parentheses: (A >> B) + Pred(...)")


@dataclass(eq=False)
class Transition:
    sources: tuple[PSMState, ...]  # none stands for all
    target: PSMState
    test: Value = field(default_factory=lambda: value(True))
    actions: tuple[Step, ...] = ()
    place: Place = field(default_factory=here)

    def __add__(self, more: Pred | Part) -> Transition:
        if isinstance(more, Pred):
            return replace(self, test=self.test & more.test)
        return replace(self, actions=self.actions + steps_of(more))
