"""Prints the source folders that a runner needs for one command line, for scripts/run to build.

The arguments are the runner's. The folders are those that export an element whose name is in the
graph, and those whose headers they include, directly or not. A folder brings its subfolders. It
prints nothing if only the whole runner will do.
"""

import getopt
import os
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INCLUDE_PATH = [ROOT / "lib", ROOT / "elements", ROOT / "runner"]
# Besides the runner itself, these define what the public headers declare, for modules to call.
ALWAYS = ["runner", "lib/base", "lib/packet", "lib/engine"]


def graph_text(arguments: list[str]) -> str | None:
    """None if the graph cannot be read ahead of the runner, as when it comes through a pipe."""
    long_options = ["file=", "expression=", "handler=", "exit-handler=", "threads=", "if-used="]
    try:
        options, operands = getopt.gnu_getopt(
            arguments, "f:e:h:x:j:qv", [*long_options, "quit", "dot", "help", "version"]
        )
    except getopt.GetoptError:
        return None
    names = [operand for operand in operands if not re.match(r"\w+=", operand)]
    for option, value in options:
        if option in ("--help", "--version", "-v"):
            return ""
        if option in ("-e", "--expression"):
            return value
        if option in ("-f", "--file"):
            names.append(value)
    if len(names) != 1 or names[0] == "-":
        return None
    path = Path(names[0])
    try:
        if path.is_dir() or not path.exists():
            path = ROOT / "conf" / f"{names[0]}.click"
        if not path.exists():
            return ""  # The runner will say so.
        return path.read_text(errors="replace") if path.is_file() else None
    except OSError:
        return None


def element_folders(graph: str) -> set[Path]:
    words = set(re.findall(r"\w+", graph))
    return {
        source.parent
        for source in ROOT.glob("elements/*/*.cc")
        if words.intersection(re.findall(r"(?m)^EXPORT_ELEMENT\((\w+)\)", source.read_text()))
    }


def folders_used_by(folder: Path) -> set[Path]:
    used = {child for child in folder.glob("*") if child.is_dir()}
    for file in [*folder.glob("*.cc"), *folder.glob("*.hh")]:
        for name in re.findall(r'(?m)^#include "(.+)"', file.read_text()):
            found = [place / name for place in (folder, *INCLUDE_PATH) if (place / name).exists()]
            used.update(Path(os.path.normpath(header.parent)) for header in found[:1])
    return used


def needed_folders(graph: str) -> list[str]:
    needed: set[Path] = set()
    pending = element_folders(graph) | {ROOT / name for name in ALWAYS}
    while pending:
        needed |= pending
        pending = {used for folder in pending for used in folders_used_by(folder)} - needed
    if "LayerStack" in graph:
        needed.add(ROOT / "python/weir_layers/stacks")
    return sorted(f"{folder.relative_to(ROOT)}/" for folder in needed)


def loads_other_package(graph: str) -> bool:
    """An outside package may call any part of Weir."""
    return "require" in re.sub(r'require\(\s*package\s+"?weir"?\s*\)', "", graph)


if __name__ == "__main__":
    text = graph_text(sys.argv[1:])
    if text is not None and not loads_other_package(text):
        print(*needed_folders(text), sep="\n")
