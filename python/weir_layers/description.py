"""Runs a description, and finds its stack."""

import runpy
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path

from .errors import DescriptionError, Place, place_among, suggestion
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
    folder = str(file.parent.absolute())
    sys.path.append(folder)
    try:
        with redirect_stdout(sys.stderr):  # `emit` prints nothing but C++
            names = runpy.run_path(str(file), run_name="description")
    except DescriptionError:
        raise
    except (Exception, SystemExit) as error:
        raise _explained(error, name) from error
    finally:
        sys.path.remove(folder)

    stacks = list(dict.fromkeys(each for each in names.values() if isinstance(each, Stack)))
    if not stacks:
        raise DescriptionError("the file makes no Stack()", Place(name, 1))
    if len(stacks) > 1:
        raise DescriptionError("a file makes one Stack(), and this is another", stacks[1]._place)
    return stacks[0]


def _explained(error: BaseException, name: str) -> DescriptionError:
    if isinstance(error, SyntaxError) and error.filename:
        return DescriptionError(error.msg, Place(error.filename, error.lineno or 1))
    frames = list(traceback.walk_tb(error.__traceback__))[::-1]
    message = f"{type(error).__name__}: {error}"
    if isinstance(error, NameError) and error.name:
        message += suggestion(error.name, frames[0][0].f_globals)
    elif isinstance(error, AttributeError) and error.name:
        message += suggestion(error.name, dir(error.obj))
    elif "null bytes" in message:
        message = "this is not Python in UTF-8: it has null bytes"
    return DescriptionError(message, place_among(frames) or Place(name, 1))
