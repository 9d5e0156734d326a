"""Checks the given element files for what click-buildtool and the two hosts depend on.

click-buildtool reads sources with grep and awk, and leaves out what it misreads without a word.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

DECLARATION = r"(?:EXPORT_ELEMENT|ELEMENT_PROVIDES|ELEMENT_REQUIRES)\("


def found(pattern: str, text: str) -> list[str]:
    return re.findall(pattern, text, re.MULTILINE)


def source_faults(path: Path, text: str) -> Iterator[str]:
    if found(r"^#\s*include\s*(\S+)", text)[:1] != ["<click/config.h>"]:
        yield "<click/config.h> must be the first include"
    if not found(r"^(?:EXPORT_ELEMENT|ELEMENT_PROVIDES)\(", text):
        yield "needs EXPORT_ELEMENT or ELEMENT_PROVIDES at the start of a line"
    if found(rf"^.+{DECLARATION}", text):
        yield "EXPORT_ELEMENT and its kin must start their lines"
    if found(r"^ELEMENT_REQUIRES\((.*)\)", text) not in ([], ["userlevel"]):
        yield "may require only userlevel: anything else depends on how FastClick was configured"
    if found(r"^ELEMENT_LIBS", text):
        yield "libraries belong in configure.ac or a part.mk, not in ELEMENT_LIBS"

    header = path.with_suffix(".hh")
    if not header.exists():
        if found(r"^EXPORT_ELEMENT", text):
            yield f"needs {header.name} beside it"
        return
    for name in " ".join(found(r"^EXPORT_ELEMENT\((.*)\)", text)).split():
        if path.stem != name.lower():
            yield f"must be called {name.lower()}.cc"
        # The class ends at the first brace in column 0.
        body = "".join(found(rf"^class {name}\b(?:.*\n)*?\}}", header.read_text()))
        if not found(rf'^\s*const char \*class_name\(\) const.*return "{name}";', body):
            yield f"{header.name} needs `class {name}` at line start, and a one-line class_name()"


def faults(path: Path) -> Iterator[str]:
    text = path.read_text()
    conditions = found(r"^\s*#\s*((?:if|elif).*)", text)
    guards = [f"ifndef {name}" for name in found(r"^#define (\w+_HH)$", text)]
    for condition in conditions:
        if condition not in guards:
            yield f"#{condition}: both hosts must compile the same code"
    if found(r"^\s*using namespace weir", text):
        yield "`using namespace weir` collides with FastClick's global names"
    if path.suffix == ".hh" and found(r"\brun_(?:task|timer) *\( *\)", text):
        yield "FastClick's tools refuse any run_task or run_timer without an argument"
    if path.suffix == ".cc":
        yield from source_faults(path, text)


if __name__ == "__main__":
    report = [f"{name}: {fault}" for name in sys.argv[1:] for fault in faults(Path(name))]
    sys.exit("\n".join(report) or 0)
