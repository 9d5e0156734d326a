"""The reference of protocols' events and fields, which a built runner prints."""

import subprocess
import sys
from pathlib import Path

from . import ROOT

INTRODUCTION = """\
# Protocol fields

`scripts/reference` generates this page from the tables of fields in the sources: edit those.

Each section lists the events and fields of one [protocol](protocols.md). To use them, name a parser
after the protocol. Its events are then `tls.client_hello` and so on, and its fields `tls.sni`:

```click
tls :: ParseProtocol(all.data);
ads :: EventFilter(tls.client_hello, "tls.sni contains 'ads.'");
EventLog(ads);
ProtocolLog(tls);
FlowLog(all.end, WITH tls);
```

| Column | Meaning |
|---|---|
| Stream | The event carries a nested stream, which elements such as `StreamMatch` can read |
| Logged | `ProtocolLog` writes a record for this event when it is given the parser's name alone |
| Field | The name in an [expression](expressions.md). Lists and objects are only in records |
| In its record | The name in the protocol's EVE record. Each dot is a nested object |
| In a flow's record | `FlowLog(WITH ...)` writes the field's latest value |
| Rule buffer | The [keyword](rule-keywords.md) under which rules read the field |

The `reference` handler of `ParseProtocol` prints the same tables for a protocol from a package.
"""
STACKS = """\
## Generated stacks

These are the layers of the [shipped stacks](stacks.md) that have events or fields. Name one with
`LayerEvents(all.layer, LAYER)` in a chain that has its `LayerStack`.
"""
SOURCE = "Idle -> FlowClassifier -> {stage} -> all :: EventDispatcher -> Discard;"


def current_runner() -> Path | None:
    """build/weir, unless it is missing or older than its sources."""
    runner = ROOT / "build/weir"
    question = ["make", "--question", "-C", str(runner.parent), runner.name]
    if (
        runner.exists()
        and not subprocess.run(question, capture_output=True, check=False).returncode
    ):
        return runner
    return None


def printed(runner: Path, stage: str, filters: dict[str, str]) -> list[str]:
    """The `reference` handler of each filter, in a chain with this stage."""
    graph = 'require(package "weir");' + SOURCE.format(stage=stage)
    graph += "".join(f"{name} :: {element};" for name, element in filters.items())
    graph += f"DriverManager({', '.join(f'print {name}.reference' for name in filters)});"
    done = subprocess.run([runner, "-e", graph], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return [f"## {section.strip()}\n" for section in f"\n{done.stdout}".split("\n## ")[1:]]


def layer_sections(runner: Path) -> list[str]:
    """Each different layer once, with the names of the stacks that have it."""
    sys.path.insert(0, str(ROOT / "python"))
    from weir_layers.description import load, shipped

    stacks_of: dict[str, list[str]] = {}
    for stack in shipped():
        filters = {f"layer_{n}": f"LayerEvents(all.layer, {n})" for n in load(stack)._layers}
        for section in printed(runner, f"LayerStack({stack})", filters):
            # Every layer has the field `event`.
            if section.count("\n| `") > 1:
                stacks_of.setdefault(section, []).append(f"`{stack}`")
    sections = []
    for section, stacks in sorted(stacks_of.items()):
        title, text = section.removeprefix("## ").split("\n", 1)
        sections.append(f"### `{title}` in {', '.join(stacks)}\n{text}")
    return sections


def reference(runner: Path) -> str:
    protocols = printed(runner, "TCPReassembler", {"app": "ParseProtocol(all.data, any)"})
    files = printed(runner, "TCPReassembler", {"files": "ExtractFiles(all.data)"})
    return "\n".join([INTRODUCTION, *sorted(protocols), *files, STACKS, *layer_sections(runner)])
