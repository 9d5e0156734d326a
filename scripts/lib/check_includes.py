"""Checks that each file includes only what its group may. docs/architecture.md has the rules.

Run it from the top of the tree, with the files to check as arguments.
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

UP_TO_ENGINE = {"base", "packet", "engine"}
# What each group of lib/ may include, besides itself.
GROUPS: dict[str, set[str]] = {
    "base": set(),
    "packet": {"base"},
    "engine": {"base", "packet"},
    "io": UP_TO_ENGINE,
    "proto": UP_TO_ENGINE,
    "output": UP_TO_ENGINE,
    "detect": UP_TO_ENGINE,
    "apps": UP_TO_ENGINE | {"proto", "output", "detect"},
    "proxy": UP_TO_ENGINE | {"output"},
}
# The headers of include/weir that are not listed here belong to the engine.
PUBLIC_HEADERS = {
    "base": {"arena", "byte_reader", "bytes", "memory_gauge", "module", "namespaces", "per_flow"},
    "packet": {"anomaly", "decode_options", "flow_key", "packet", "tcp_header"},
    "proto": {"parser_limits", "protocol", "quic_keys", "tls_hello"},
    "proxy": {"exchange", "framer", "http_head", "proxy", "queue", "slices", "stage"},
}
# Each folder of elements/ may include those before it, and all of lib/.
ELEMENT_FOLDERS = [
    "base",
    "output",
    "flow",
    "io",
    "layers",
    "events",
    "operation",
    "protocols",
    "rules",
    "snort",
    "collect",
    "middleboxes",
    "monitors",
    "proxy",
    "adapt",
]
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')


def group_of(path: Path) -> str:
    top, folder = path.parts[:2]
    if top == "include":
        return next(
            (name for name, stems in PUBLIC_HEADERS.items() if path.stem in stems), "engine"
        )
    return folder if top == "lib" else f"{top}/{folder}"


def allowed_groups() -> dict[str, set[str]]:
    folders = [f"elements/{folder}" for folder in ELEMENT_FOLDERS]
    return GROUPS | {name: {*GROUPS, *folders[:at]} for at, name in enumerate(folders)}


def resolve(name: str, source: Path) -> Path | None:
    """The file of this tree that an include names, or None for any other header."""
    for folder in (source.parent, Path("include"), Path("lib"), Path("elements")):
        if (folder / name).is_file():
            return Path(os.path.relpath(folder / name))
    return None


def faults_in(source: Path) -> Iterator[str]:
    group = group_of(source)
    allowed = allowed_groups().get(group)
    if allowed is None:
        yield f"{source}: {group} is not in the tables of {Path(__file__).name}"
        return
    for number, line in enumerate(source.read_text().splitlines(), 1):
        include = INCLUDE.match(line)
        target = resolve(include[1], source) if include else None
        if target is None:
            continue
        is_outside_protocols = target.parent in (Path("lib/proto"), Path("include/weir"))
        is_registry = group == "detect" and is_outside_protocols
        if source.parts[0] == "include" and target.parts[0] != "include":
            yield f"{source}:{number}: a public header may not include {target}"
        elif group_of(target) not in {group, *allowed} and not is_registry:
            yield f"{source}:{number}: {group} may not include {target}"


if __name__ == "__main__":
    faults = [fault for name in sys.argv[1:] for fault in faults_in(Path(name))]
    sys.exit("\n".join(faults) or None)
