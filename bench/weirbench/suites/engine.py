"""The engine alone, on packets in memory, as bench/engine.cc times it."""

import json
import subprocess
from collections.abc import Iterator

from ..measure import pinned
from ..results import Figure, Missing, Result
from ..settings import BUILD, Settings


def run(settings: Settings) -> Iterator[Result]:
    command = pinned([BUILD / "bench-engine"], settings.cpu)
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    for case in map(json.loads, process.stdout.splitlines()):
        name = f"engine: {case['case']}, {case['flows']:,} flows"
        yield Figure(name, case["cycles_per_packet"], "cycles per packet", case["target"])
    if process.returncode:
        reason = f"exited with {process.returncode}: {process.stderr.strip()}"
        yield Missing("engine", reason, failed=True)
