"""Compiles a stack's C++ into a module."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from .emit import Source


class BuildError(Exception):
    pass


def _words(variable: str, default: str = "") -> list[str]:
    return shlex.split(os.environ.get(variable, default))


def _run(command: list[str], failure: str) -> str:
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    except OSError as error:
        raise BuildError(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        raise BuildError(failure)
    return done.stdout


def weir_flags() -> list[str]:
    if "WEIR_CFLAGS" in os.environ:
        return _words("WEIR_CFLAGS")
    failure = "Weir's headers were not found: install Weir, or set PKG_CONFIG_PATH or WEIR_CFLAGS"
    return shlex.split(_run(["pkg-config", "--cflags", "--silence-errors", "weir"], failure))


def build(source: Source, output: Path) -> None:
    """The module appears by a rename, so a failed build leaves an older one as it was."""
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=f".{output.name}.") as folder:
        file, module = Path(folder, "stack.cc"), Path(folder, "stack.so")
        file.write_text(source.text)
        command = [
            *_words("CXX", "c++"),
            *("-std=c++17", "-shared", "-fPIC", "-fvisibility=hidden"),
            # The engine uses this flag too: a vectorised copy of a struct that was just written
            # stalls the processor's store forwarding.
            "-fno-tree-slp-vectorize",
            *_words("CXXFLAGS", "-O2"),
            *weir_flags(),
            *(f"-iquote{header.parent}" for header in source.headers),
            *(str(file.absolute()), "-o", str(module.absolute())),
            *_words("LDFLAGS"),
            *(f"-l{library}" for library in source.libraries),
        ]
        _run(
            command, "the C++ compiler failed; 'weir-layers emit' prints the code that it was given"
        )
        module.replace(output)
