"""Builds descriptions into modules, and runs frames through them."""

import os
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.captures import Record
from support.host import ROOT, Host
from support.monitor import STREAM_EVENTS, Seen, watch


def _weir_layers(*arguments: str, **env: str) -> str:
    command = [sys.executable, "-B", "-m", "weir_layers", *arguments]
    env = {**os.environ, "PYTHONPATH": str(ROOT / "python"), **env}
    return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout


def emitted(*arguments: str) -> str:
    return _weir_layers("emit", *arguments)


@dataclass(frozen=True)
class Modules:
    """Each is built once, against the headers of the build that is being tested."""

    build: Path
    folder: Path

    def __call__(self, name: str, *, optimised: bool = True) -> Path:
        """`name` is that of a shipped stack, of an example, or of a file in tests/stacks."""
        module = self.folder / f"{name}{'' if optimised else '-plain'}.so"
        if module.exists():
            return module
        own = [*ROOT.glob(f"tests/stacks/{name}.py"), *ROOT.glob(f"examples/*/{name}.py")]
        _weir_layers(
            *("build", str(own[0]) if own else name, "-o", str(module)),
            *(() if optimised else ["--no-optimise"]),
            CXXFLAGS="-O0 -Wall -Werror",
            WEIR_CFLAGS=f"-I'{ROOT / 'include'}' -I'{self.build / 'generated'}'",
        )
        return module


def through(
    host: Host,
    stack: Path | str,
    frames: Iterable[bytes | Record] | bytes,
    extra: str = "",
    **options: Any,
) -> Seen:
    """`watch`, with a LayerStack in the chain and its layers' events in the log."""
    options.setdefault("events", (*STREAM_EVENTS, "layer"))
    tcp = f'{options.pop("tcp", "TCPReassembler")} -> LayerStack("{stack}")'
    return watch(host, frames, extra, tcp=tcp, **options)


def raised(seen: Seen, event: str) -> list[Any]:
    """The fields of each LAYER.EVENT."""
    return [e["fields"] for e in seen.of("layer") if f"{e['layer']}.{e['name']}" == event]
