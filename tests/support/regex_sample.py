"""Makes a short text that a regular expression is likely to match."""

import importlib
import re
import warnings
from functools import cache
from typing import Any

_PARSER = importlib.import_module("re._parser")
_LIKELY_FIRST = [*b"a0 A", *range(33, 127), *range(256)]
_CATEGORIES = {"DIGIT": rb"\d", "SPACE": rb"\s", "WORD": rb"\w"}


@cache
def sample(pattern: str, *, verbose: bool = False) -> bytes | None:
    """None if Python cannot read the pattern."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            tree = _PARSER.parse(pattern.encode("latin-1"), re.VERBOSE if verbose else 0)
        except re.error:
            return None
    return _sample(tree, {})


def _sample(tree: Any, groups: dict[int, bytes]) -> bytes:
    text = b""
    for kind, value in tree:
        match kind.name:
            case "LITERAL":
                text += bytes([value])
            case "ANY":
                text += b"a"
            case "NOT_LITERAL":
                text += b"b" if value | 0x20 == ord("a") else b"a"
            case "IN":
                text += bytes([next(byte for byte in _LIKELY_FIRST if _has(value, byte))])
            case "BRANCH":
                text += min((_sample(branch, groups) for branch in value[1]), key=len)
            case "SUBPATTERN":
                groups[value[0]] = _sample(value[3], groups)
                text += groups[value[0]]
            case "GROUPREF":
                text += groups.get(value, b"")
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                text += _sample(value[2], groups) * value[0]
    return text


def _has(members: Any, byte: int) -> bool:
    def holds(kind: str, value: Any) -> bool:
        if kind == "CATEGORY":
            matches = re.match(_CATEGORIES[value.name.split("_")[-1]], bytes([byte]))
            return bool(matches) != ("NOT" in value.name)
        return bool(value[0] <= byte <= value[1] if kind == "RANGE" else value == byte)

    return any(holds(kind.name, value) for kind, value in members) != bool(
        members[0][0].name == "NEGATE"
    )
