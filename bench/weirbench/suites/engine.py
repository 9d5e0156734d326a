"""The engine alone, on packets in memory, as bench/engine.cc and bench/events time it."""

import json
import subprocess
from collections.abc import Iterator

from ..measure import pinned
from ..results import Figure, Missing, Result
from ..settings import BUILD, Settings


def figures_of(program: str, settings: Settings) -> Iterator[Result]:
    command = pinned([BUILD / f"bench-{program}"], settings.cpu)
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    for case in map(json.loads, process.stdout.splitlines()):
        yield Figure(f"{program}: {case['name']}", case["value"], case["unit"], case["target"])
    if process.returncode:
        reason = f"exited with {process.returncode}: {process.stderr.strip()}"
        yield Missing(program, reason, failed=True)


def packets(settings: Settings) -> Iterator[Result]:
    return figures_of("engine", settings)


def events(settings: Settings) -> Iterator[Result]:
    return figures_of("events", settings)
