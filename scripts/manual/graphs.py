"""The reference of the shipped graphs, from the comment and the variables of each file in conf/."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import ROOT, elements, fill

INTRODUCTION = """\
# Graphs and their variables

`scripts/reference` generates this page from the files in `conf/`: edit those.

Run a graph as `scripts/run conf/NAME.click` in a checkout, as `weir NAME` once Weir is installed,
or as `click conf/NAME.click` in FastClick. Set its variables with `NAME=value` arguments.
`weir NAME --help` prints its usage. These variables mean the same in every graph that has them:

| Variable | Default | Meaning |
|---|---|---|
"""
COMMON = {
    "IN": "required | A pcap or pcapng file, compressed or not; a folder or a glob of rotated "
    "captures; `-` for standard input; or a network interface",
    "OUT": "see the graph | [Where the output goes](logs.md#where-output-goes). `-` is standard "
    "output",
    "THREADS": "`1` | How many [threads](live.md#threads) process packets",
    "MEMORY": "half of the machine's | The [memory cap](limits.md#the-memory-cap) of the process",
    "USER": "none | The account to [run as](operation.md#privileges) once the devices are open",
}
# Every graph gives these the default above, so its own table leaves them out.
UNLISTED = {"IN", "THREADS", "MEMORY", "USER"}
VARIABLE = r"\$\{?([A-Z_]+)"


@dataclass(frozen=True)
class Graph:
    name: str
    summary: str
    usage: list[str]
    notes: str
    code: str


def read_graph(path: Path) -> Graph:
    """A graph starts with a comment: what it does, its usage (indented), and optional notes."""
    text = path.read_text()
    head = re.match(r"((?:// \S.*\n)+)((?://  .*\n)+)((?://.*\n)*)", text)
    if not head:
        sys.exit(f"conf/{path.name}: it must start with a comment that has a summary and a usage")
    summary, usage, notes = (
        [line[3:] for line in part.splitlines()] for part in head.groups(default="")
    )
    code = re.sub(r"(?<!:)//.*", "", text)
    return Graph(path.stem, " ".join(summary), [line[2:] for line in usage], " ".join(notes), code)


def prose(text: str) -> str:
    """The text of a comment as Markdown, with its mentions of other pages as links."""
    return re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", text)


def defaults(graph: Graph) -> dict[str, str]:
    found = dict(re.findall(r"\$\{(\w+)-([^}]*)\}", graph.code))
    for arguments in re.findall(r"^define\((.*?)\);", graph.code, re.M | re.S):
        found |= dict(re.findall(r"(?:^|,)\s*\$(\w+) *([^,]*)", arguments))
    return {name: value.strip('"') for name, value in found.items()}


def uses(graph: Graph, classes: set[str]) -> dict[str, list[str]]:
    """For each variable, the elements that it is passed to, each with its keyword."""
    found: dict[str, list[str]] = {}
    for element, arguments in re.findall(r"\b([A-Z]\w+)\(([^()]*)\)", graph.code):
        label = f"[{element}](elements.md#{element.lower()})" if element in classes else element
        for keyword, name in re.findall(r'(?:\b([A-Z_]+) "?)?' + VARIABLE, arguments):
            found.setdefault(name, []).append(f"`{keyword}` of {label}" if keyword else label)
    return found


def describe(graph: Graph, classes: set[str]) -> Iterator[str]:
    yield f"## {graph.name}"
    source = f"Source: [conf/{graph.name}.click](../conf/{graph.name}.click)."
    yield fill(prose(" ".join(filter(None, [graph.summary, graph.notes]))) + " " + source)
    yield "\n".join(["```text", *graph.usage, "```"])
    values, rows = defaults(graph), []
    for name, places in uses(graph, classes).items():
        if name not in UNLISTED:
            value = values.get(name)
            default = "required" if value is None else f"`{value}`" if value else "none"
            rows.append(f"| `{name}` | {default} | {', '.join(dict.fromkeys(places))} |")
    if rows:
        yield "\n".join(["| Variable | Default | Passed to |", "|---|---|---|", *rows])


def reference() -> str:
    graphs = [read_graph(path) for path in sorted(ROOT.glob("conf/*.click"), key=lambda p: p.stem)]
    classes = {page.name for page in elements.read_pages()}
    common = "\n".join(f"| `{name}` | {cells} |" for name, cells in COMMON.items())
    index = ["| Graph | What it does |", "|---|---|"]
    for graph in graphs:
        first_sentence = re.split(r"(?<=\.) ", graph.summary)[0]
        index.append(f"| [{graph.name}](#{graph.name}) | {prose(first_sentence)} |")
    parts = [common, "\n".join(index), *(b for graph in graphs for b in describe(graph, classes))]
    return INTRODUCTION + "\n\n".join(parts) + "\n"
