"""Mistakes in a description, with the line that made them."""

import difflib
import inspect
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

_LANGUAGE = Path(__file__).parent


@dataclass(frozen=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def is_own_file(file: str) -> bool:
    """The shipped protocols are descriptions like a user's, so they do not count."""
    return Path(file).parent in (_LANGUAGE, _LANGUAGE / "compiler")


def here() -> Place:
    """The line of the description that is being run."""
    frame = inspect.currentframe()
    while frame and is_own_file(frame.f_code.co_filename):
        frame = frame.f_back
    return Place(frame.f_code.co_filename, frame.f_lineno) if frame else Place("<unknown>", 0)


class DescriptionError(Exception):
    def __init__(self, message: str, place: Place | None = None) -> None:
        self.place = place or here()
        super().__init__(f"{self.place}: {message}")


class UnknownNameError(DescriptionError, AttributeError):
    """Also an AttributeError, so that `hasattr` and debuggers work on descriptions."""

    def __init__(self, what: str, name: str, known: Iterable[str]) -> None:
        close = difflib.get_close_matches(name, list(known), n=1)
        hint = f"; did you mean '{close[0]}'?" if close else ""
        super().__init__(f"{what} '{name}'{hint}")


def checked_name(name: str, what: str) -> str:
    """Names go into configs, logs and C++."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name):
        raise DescriptionError(
            f"'{name}' cannot name {what}: use up to 64 ASCII letters, digits and underscores"
        )
    return name
