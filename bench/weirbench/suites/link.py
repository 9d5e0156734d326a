"""The Snort link alone: bench/snort/round_trip.cc against a DAQ client that only passes."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from ..measure import TIME_LIMIT, pinned
from ..results import Figure, Missing, Result
from ..settings import BUILD, Settings

PACKETS = 20_000_000
TARGET_NANOSECONDS = 1000 / 15
PACES = [(1000, 2000), (1_000_000, 1_000_000)]  # packets per second, and packets


def other_cpu(settings: Settings) -> int | None:
    return max(os.sched_getaffinity(0) - {settings.cpu}, default=None)


def run(settings: Settings) -> Iterator[Result]:
    if (graph_cpu := other_cpu(settings)) is None:
        yield Missing("link", "it needs two cores", failed=False)
        return

    def trial(mode: str, count: int, *more: object) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            socket = Path(folder) / "socket"
            where = settings.cpu if mode == "bare" else socket
            command = [str(word) for word in (BUILD / "bench-link", mode, count, where, *more)]
            with subprocess.Popen(pinned(command, graph_cpu), stdout=subprocess.PIPE) as graph:
                try:
                    if mode != "bare":
                        _pass_all(socket, count, settings.cpu)
                    return json.loads(graph.communicate(timeout=TIME_LIMIT)[0])
                finally:
                    graph.kill()

    count = settings.scaled(PACKETS)
    modes = ["bare", "pool", "copy"]
    rounds = [{mode: trial(mode, count) for mode in modes} for _ in range(settings.repeats)]
    bare, pool, copy = (median(r[mode]["seconds"] for r in rounds) / count * 1e9 for mode in modes)
    unit = "ns per round trip"
    yield Figure("link: a bare rte_ring", bare, unit)
    yield Figure("link: 64 bytes in an mbuf", pool, unit, round(TARGET_NANOSECONDS, 1))
    yield Figure("link: 64 bytes, copied", copy, unit, round(TARGET_NANOSECONDS, 1))
    yield Figure(
        "link: 64 bytes in an mbuf, against the bare ring", pool / bare, "times as long", 2
    )

    for rate, packets in PACES:
        trials = [trial("paced", settings.scaled(packets), rate) for _ in range(settings.repeats)]
        for key, name in (("median", "median"), ("p99", "99th percentile")):
            delay = median(each[key] for each in trials) / 1000
            yield Figure(f"link: delay at {rate:,} packets/s, {name}", delay, "µs")


def _pass_all(socket: Path, count: int, cpu: int) -> None:
    options = ["--daq-dir", str(BUILD / "daq2"), f"--daq-var=socket={socket}", "--daq-var=once"]
    client = pinned([BUILD / "daq2-client", *options], cpu)
    done = subprocess.run(client, stdout=subprocess.PIPE, timeout=TIME_LIMIT, check=True)
    if json.loads(done.stdout)["pass"] != count:
        raise OSError(f"the client did not pass {count} packets: {done.stdout.decode()}")
