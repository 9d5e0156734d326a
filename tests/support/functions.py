"""Builds functions as docs/functions.md says, and puts them in a folder."""

from pathlib import Path

from support.host import ROOT
from support.installed import run


def build_function(source: Path, build: Path, output: Path, *flags: str) -> bytes:
    """`build` is the folder in which Weir was built."""
    includes = [f"-I{ROOT / 'include'}", f"-I{build / 'generated'}"]
    options = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", *flags]
    run("g++", *options, *includes, source, "-o", output)
    return output.read_bytes()


def put(folder: Path, **functions: bytes | None) -> None:
    """Overwrites each NAME.so in place, or for None removes it."""
    folder.mkdir(exist_ok=True)
    for name, code in functions.items():
        if code is None:
            (folder / f"{name}.so").unlink()
        else:
            (folder / f"{name}.so").write_bytes(code)
