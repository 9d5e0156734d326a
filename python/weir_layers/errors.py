"""Mistakes in a description, with the line that made them."""

from __future__ import annotations

import difflib
import inspect
import re
import sys
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from types import FrameType

_PACKAGE = __name__.partition(".")[0]
_LIBRARIES = {_PACKAGE, *sys.stdlib_module_names}


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    #: The line inside a shipped protocol that this line's call led to.
    inside: Place | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def place_among(frames: Iterable[tuple[FrameType, int]]) -> Place | None:
    """The user's own line, given the innermost frame first. A shipped stack counts as theirs."""
    inside = None
    for frame, line in frames:
        file, module = frame.f_code.co_filename, frame.f_globals.get("__name__", "")
        package = (frame.f_globals.get("__package__") or module).partition(".")[0]
        if module.startswith(f"{_PACKAGE}.protocols."):
            inside = inside or Place(f"{module.replace('.', '/')}.py", line)
        elif package not in _LIBRARIES and not file.startswith("<"):
            return Place(file, line, inside)
    return inside


def here() -> Place:
    """The line of the description that is being run."""
    return place_among(traceback.walk_stack(inspect.currentframe())) or Place("<unknown>", 0)


class DescriptionError(Exception):
    def __init__(self, message: str, place: Place | None = None) -> None:
        self.place = place or here()
        origin = f" (in {self.place.inside})" if self.place.inside else ""
        super().__init__(f"{self.place}: {' '.join(message.splitlines())}{origin}")


def suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), n=1)
    return f"; did you mean '{close[0]}'?" if close else ""


class UnknownNameError(DescriptionError, AttributeError):
    """Also an AttributeError, so that `hasattr` and debuggers work on descriptions."""

    def __init__(self, what: str, name: str, known: Iterable[str]) -> None:
        super().__init__(f"{what} '{name}'{suggestion(name, known)}")


def checked_name(name: str, what: str) -> str:
    """Checks that a name is safe to use in configs, logs and C++."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name):
        raise DescriptionError(
            f"'{name}' cannot name {what}: use up to 64 ASCII letters, digits and underscores"
        )
    return name
