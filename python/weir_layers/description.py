"""Runs a description, and finds its stack."""

import runpy
import sys
import traceback
from pathlib import Path

from .errors import DescriptionError, Place, is_own_file
from .stack import Stack

_SHIPPED = Path(__file__).parent / "stacks"


def shipped() -> list[str]:
    return sorted(file.stem for file in _SHIPPED.glob("[a-z]*.py"))


def load(name: str) -> Stack:
    """`name` is a file, or one of `shipped()`. A description is Python, and may do anything."""
    file = _SHIPPED / f"{name}.py" if name in shipped() else Path(name)
    if not file.is_file():
        raise FileNotFoundError(f"{name} is neither a file nor one of: {', '.join(shipped())}")
    # As for a script, so that it may import its neighbours.
    sys.path.append(str(file.parent))
    try:
        names = runpy.run_path(str(file), run_name="description")
    except DescriptionError:
        raise
    except SyntaxError as error:
        raise DescriptionError(
            error.msg, Place(error.filename or name, error.lineno or 1)
        ) from error
    except Exception as error:
        raise DescriptionError(
            f"{type(error).__name__}: {error}", _place_of(error, name)
        ) from error
    finally:
        sys.path.pop()

    stacks = list(dict.fromkeys(each for each in names.values() if isinstance(each, Stack)))
    if not stacks:
        raise DescriptionError("the file makes no Stack()", Place(name, 1))
    if len(stacks) > 1:
        raise DescriptionError("a file makes one Stack(), and this is another", stacks[1]._place)
    return stacks[0]


def _place_of(error: Exception, name: str) -> Place:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if not is_own_file(f.filename) and not f.filename.startswith("<")]
    return Place(theirs[-1].filename, theirs[-1].lineno or 1) if theirs else Place(name, 1)
