"""What headers and actions have in common: `+` for one after another, and If for a choice."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from types import FunctionType

from .errors import DescriptionError, Place, here
from .values import Operand, Value, condition

_CHOICE = "write If(a) >> x >> Elif(b) >> y >> Else() >> z"


@dataclass(eq=False)
class Step:
    place: Place = field(default_factory=here, kw_only=True)


class Part:
    """Whatever may stand in a header or an action."""

    def as_steps(self) -> tuple[Step, ...]:
        raise NotImplementedError

    def __add__(self, other: Part) -> Steps:
        return Steps(*steps_of(self), *steps_of(other))


@dataclass(eq=False)
class Choice(Step):
    """The first arm whose condition holds. Else has none."""

    arms: tuple[tuple[Value | None, tuple[Step, ...]], ...]


class Steps(Part):
    def __init__(self, *steps: Step) -> None:
        self._steps = steps

    def as_steps(self) -> tuple[Step, ...]:
        return self._steps

    def __rshift__(self, arm: Elif | Else) -> If:
        choice = self._steps[0] if len(self._steps) == 1 else None
        if not isinstance(choice, Choice) or not isinstance(arm, Elif | Else):
            raise DescriptionError(_CHOICE)
        if choice.arms[-1][0] is None:
            raise DescriptionError("nothing can follow Else()")
        following = If(True)
        following.earlier, following.test = choice, arm.test
        return following


class _Test:
    def __add__(self, _: object) -> Steps:
        return Steps(*steps_of(self))  # `steps_of` raises the error

    def __rshift__(self, part: Part) -> Steps:
        raise DescriptionError(_CHOICE)


class If(_Test):
    def __init__(self, test: Operand) -> None:
        self.test: Value | None = condition(test)
        self.earlier = Choice(())

    def __rshift__(self, part: Part) -> Steps:
        return Steps(Choice((*self.earlier.arms, (self.test, steps_of(part)))))


class Elif(_Test):
    def __init__(self, test: Operand) -> None:
        self.test = condition(test)


class Else(_Test):
    test = None


def steps_of(part: object) -> tuple[Step, ...]:
    if isinstance(part, If | Elif | Else):
        raise DescriptionError(
            "an If() needs '>>' and what it leads to; beside a '+', put both in parentheses"
        )
    if not isinstance(part, Part):
        raise DescriptionError(f"expected a layout or an action, not {_instead(part)}")
    # A layout is a class, whose own attributes are its fields.
    return type(part).as_steps(part)


def _instead(given: object) -> str:
    if isinstance(given, type):
        return f"a plain class; write class {given.__name__}(Layout)"
    if isinstance(given, FunctionType):
        return f"a function; write {given.__name__}(...)"
    hint = "; join them with '+'" if isinstance(given, list | tuple) else ""
    return type(given).__name__ + hint


def walk(steps: tuple[Step, ...]) -> Iterator[Step]:
    for step in steps:
        yield step
        for _, body in step.arms if isinstance(step, Choice) else ():
            yield from walk(body)
