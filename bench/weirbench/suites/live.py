"""The highest rate without loss on a veth pair, for match.click and for Suricata's af-packet."""

import math
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from support.chain import chain_on
from support.host import Host
from support.network import Network, can_make_namespaces

from .. import graphs, peers
from ..checks import Failure
from ..measure import Job, cores_from, pinned
from ..results import Figure, Missing, Result, Speedup
from ..settings import BENCH, BUILD, WORK, Settings
from ..workloads import PLANS, Workload, load, scaled

PATTERNS = 50
INTERFACE = "left"
TARGET = 2
AS_FAST_AS_IT_CAN = 1e9
PRECISION = 1.1
# One core cannot send as fast as another receives. So both also run beside busy loops.
RIVALS = 4
MAX_TRIALS = 8
DRAIN_SECONDS = 2  # for what is still in the ring


@dataclass(frozen=True)
class Receiver:
    job: Job
    ready: str  # what it says when it listens
    totals: str  # a pattern for what it says at the end, with the groups `read` and `drops`
    rivals: int = 0  # busy loops that share its core


@dataclass(frozen=True)
class Trial:
    asked: float
    rate: float  # that was sent
    drops: int
    whole: bool  # whether every packet was read
    cpu_seconds: float  # the receiver's, without start-up


def run(settings: Settings) -> Iterator[Result]:
    if len(os.sched_getaffinity(0)) < 2 or not can_make_namespaces():
        yield Missing("live", "needs two cores, and network namespaces", failed=False)
        return
    for name in settings.workloads:
        if name == "lossy":
            continue
        # Several times what a ring holds.
        size = replace(settings, scale=settings.scale * (4 if name == "bulk" else 1))
        workload = load(scaled(PLANS[name], size), settings)
        yield from _compare(name, workload, 0, settings)
        yield from _compare(f"{name}, on 1/{RIVALS + 1} of a core", workload, RIVALS, settings)


def _compare(name: str, workload: Workload, rivals: int, settings: Settings) -> Iterator[Result]:
    title = f"match.click on a veth pair against Suricata, {name}"
    try:
        ours, theirs = (
            _best_trial(replace(receiver(workload), rivals=rivals), workload, settings)
            for receiver in (_weir, _suricata)
        )
    except Failure as failure:
        yield Missing(title, str(failure), failed=True)
        return
    sides = {"Weir": ours, "Suricata": theirs}
    unmet = [side for side, trial in sides.items() if trial.asked == AS_FAST_AS_IT_CAN]
    remark = f"held back by the sender: {' and '.join(unmet) or 'neither'}"
    yield Speedup(title, ours.rate, theirs.rate, TARGET, remark)
    for side, trial in sides.items():
        cost = trial.cpu_seconds * 1e9 / workload.totals["packets"]
        yield Figure(f"{side}'s own time for a packet at that rate, {name}", cost, "ns")


def _weir(workload: Workload) -> Receiver:
    job = graphs.match(workload, PATTERNS)
    command = [f"IN={INTERFACE}" if str(word).startswith("IN=") else word for word in job.command]
    totals = r"read (?P<read>\d+) packets from \w+; the kernel dropped (?P<drops>\d+)"
    return Receiver(replace(job, command=command), "listening on", totals)


def _suricata(workload: Workload) -> Receiver:
    job = peers.suricata_match(workload, workload.plan, PATTERNS)
    command = [word for word in job.command if word not in ("-r", workload.capture)]
    command += ["--include", BENCH / "peers" / "suricata-live.yaml"]
    command += ["--set=logging.default-log-level=notice", "--runmode=workers", "--af-packet"]
    totals = r"packets: (?P<read>\d+), drops: (?P<drops>\d+)"
    # It writes its notices to standard output.
    merged = ["sh", "-c", 'exec "$@" >&2', "sh", *command]
    return Receiver(replace(job, command=merged), "Engine started", totals)


def _best_trial(receiver: Receiver, workload: Workload, settings: Settings) -> Trial:
    trial = _trial(receiver, workload, AS_FAST_AS_IT_CAN, settings)
    if trial.whole:
        return trial
    best, high = None, trial.rate
    # What it took while it was overrun is a first guess.
    rate = high * min(1 - trial.drops / workload.totals["packets"], 1 / PRECISION)
    for _ in range(MAX_TRIALS):
        trial = _trial(receiver, workload, rate, settings)
        if trial.whole:
            best = trial
        else:
            high = trial.rate
        if best and high <= best.asked * PRECISION:
            break
        rate = math.sqrt(best.asked * high) if best else high * 0.7
    if not best:
        raise Failure(f"packets were lost at every rate down to {high:.0f} a second")
    return best


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _trial(receiver: Receiver, workload: Workload, rate: float, settings: Settings) -> Trial:
    """If every packet was read, the alerts are checked."""
    own_core, other_core = cores_from(settings.cpu, 2)
    with (
        tempfile.TemporaryDirectory(prefix="run-", dir=WORK) as directory,
        chain_on(Host(BUILD / "weir", Path(directory)), BUILD) as chain,
    ):
        network = Network(chain)
        process = chain.start([*network.middle, *pinned(receiver.job.command, own_core)])
        process.says(receiver.ready)
        start_up = _cpu_seconds(process.popen.pid)
        sender = pinned([BUILD / "bench-replay", workload.capture, "eth0", str(rate)], other_core)
        busy = pinned(["sh", "-c", "while :; do :; done"], own_core)
        rivals = [chain.start(busy) for _ in range(receiver.rivals)]
        reached = float(subprocess.check_output([*network.client, *sender]))
        for rival in rivals:
            rival.popen.kill()
        time.sleep(DRAIN_SECONDS)
        used = _cpu_seconds(process.popen.pid) - start_up
        totals = re.search(receiver.totals, process.stop().stderr)
        if not totals:
            raise Failure(f"no count of packets in: {process.stderr}")
        whole = totals["drops"] == "0" and int(totals["read"]) >= workload.totals["packets"]
        if whole:
            receiver.job.check(Path(directory))
        return Trial(rate, reached, int(totals["drops"]), whole, used)
