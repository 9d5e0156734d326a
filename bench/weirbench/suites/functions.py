"""What packets notice while functions are added, replaced and removed."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from support.chain import Process, chain_on
from support.daemon import hang_up
from support.functions import build_function, put
from support.host import CLICK, Host
from support.network import Network, can_make_namespaces

from ..measure import cores_from, pinned
from ..results import Figure, Missing, Result
from ..settings import BENCH, BUILD, ROOT, WORK, Settings
from ..workloads import PLANS, Workload, load, scaled

RATE = 200_000
LIMIT_MS = 10
DRAIN_SECONDS = 0.5
GRAPH = """
    require(package "weir");
    FromInterface(left) -> FlowClassifier -> TCPReassembler
      -> all :: EventDispatcher(SCOPE tcp) -> Discard;  // not what the kernel itself sends
    run :: RunFunctions(all.data, functions, ALSO packet end);
"""


@dataclass(frozen=True)
class Code:
    delay: bytes
    quota: bytes


@dataclass(frozen=True)
class Trial:
    packets: int
    stream_bytes: int
    waits_ms: list[float]  # the longest that each version of the function saw


def run(settings: Settings) -> Iterator[Result]:
    if len(os.sched_getaffinity(0)) < 2 or not can_make_namespaces():
        yield Missing("functions", "needs two cores, and network namespaces", failed=False)
        return
    workload = load(scaled(PLANS["short"], settings), settings)
    sources = BENCH / "functions/delay.cc", ROOT / "examples/functions/quota.cc"
    code = Code(*(build_function(file, BUILD, WORK / "function.so", "-O2") for file in sources))
    hosts = {"the runner": BUILD / "weir"} | ({"FastClick": Path(CLICK)} if CLICK else {})
    for name, binary in hosts.items():
        calm, busy = [], []
        for _ in range(settings.repeats):
            calm.append(_trial(binary, workload, code, settings, changing=False))
            busy.append(_trial(binary, workload, code, settings, changing=True))
        usual = max(trial.waits_ms[0] for trial in calm)
        waits = [wait for trial in busy for wait in trial.waits_ms]
        during = f"in {len(waits) - len(busy)} changes of functions, {name}"
        yield Figure(f"Longest wait of a packet with no change, {name}", usual, "ms")
        yield Figure(f"Longest wait of a packet {during}", max(waits), "ms", LIMIT_MS)
        yield Figure(f"Longest wait in the median change, {name}", median(waits), "ms")
        late = sum(wait > LIMIT_MS for wait in waits)
        yield Figure(f"Changes with a wait above {LIMIT_MS} ms, {name}", late, "changes")
        for total, unit in ("packets", "packets"), ("stream_bytes", "bytes"):
            lost = sum(abs(workload.totals[total] - getattr(trial, total)) for trial in busy)
            yield Figure(f"Miscounted {unit} {during}", lost, unit, 0)


def _priority() -> list[str]:
    """Where it is allowed, no other program delays the packets' thread. Its others stay normal."""
    chrt = ["chrt", "--reset-on-fork", "--fifo", "1"]
    refused = subprocess.run([*chrt, "true"], capture_output=True, check=False).returncode
    return [] if refused else chrt


def _trial(
    binary: Path, workload: Workload, code: Code, settings: Settings, changing: bool
) -> Trial:
    own_core, other_core = cores_from(settings.cpu, 2)
    with (
        tempfile.TemporaryDirectory(prefix="run-", dir=WORK) as directory,
        chain_on(Host(binary, Path(directory)), BUILD) as chain,
    ):
        folder = chain.directory / "functions"
        put(folder, delay=code.delay)
        network = Network(chain)
        command = pinned(chain.host.command(GRAPH), own_core)
        process = chain.start([*_priority(), *network.middle, *command])
        process.says("listening on")
        replay = pinned([BUILD / "bench-replay", workload.capture, "eth0", str(RATE)], other_core)
        sender = chain.start([*network.client, *replay])
        changes = 0
        while changing and sender.popen.poll() is None:
            changes += 1
            _change(process, folder, code, changes)
        sender.wait()
        time.sleep(DRAIN_SECONDS)
        rows = [list(map(int, line.split())) for line in process.stop().stdout.splitlines()]
        packets, stream_bytes, _ = rows[-1]
        return Trial(packets, stream_bytes, [row[2] / 1e6 for row in rows])


def _change(process: Process, folder: Path, code: Code, number: int) -> None:
    """Replaces one function, and adds or removes another."""
    # The loader ignores what follows a shared object, which makes it a new file.
    put(folder, delay=code.delay + bytes(number), quota=code.quota if number % 2 else None)
    hang_up(process)
    while process.stderr.count("replaced delay") < number and process.popen.poll() is None:
        time.sleep(0.05)  # seldom, since this process takes a core from the others
