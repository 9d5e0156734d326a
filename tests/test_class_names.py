"""The linker silently merges two classes of one name, and the program then fails at random."""

import re
from collections import defaultdict

from support.host import ROOT

FOLDERS = ("include", "lib", "elements", "runner")
NAMESPACE = re.compile(r"namespace ?([\w:]*) ?\{$")
DEFINITION = re.compile(r"(?:class|struct) (\w+)(?: final)?(?: :[^:]| \{)")


def classes_in(text):
    """The full names of its outermost classes, but for those in an unnamed namespace."""
    scopes = []
    for line in text.splitlines():
        if opened := NAMESPACE.match(line):
            scopes.append(opened[1])
        elif line.startswith("} // namespace"):
            scopes.pop()
        elif all(scopes) and (defined := DEFINITION.match(line)):
            yield "::".join([*scopes, defined[1]])


def test_no_two_classes_share_a_name():
    files = defaultdict(set)
    for folder in FOLDERS:
        for path in (ROOT / folder).rglob("*.[ch][ch]"):
            for name in classes_in(path.read_text()):
                files[name].add(path.name)

    assert files["weir::engine::Engine"] == {"engine.hh"}
    assert {name: found for name, found in files.items() if len(found) > 1} == {}
