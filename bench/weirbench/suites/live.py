"""The highest rate without loss on a veth pair, for match.click and for Suricata's af-packet."""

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
from ..results import Missing, Result, Speedup
from ..settings import BUILD, WORK, Settings
from ..workloads import PLANS, Workload, load, scaled

PATTERNS = 50
INTERFACE = "left"
TARGET = 2
AS_FAST_AS_IT_CAN = 1e9
PRECISION = 1.1
MAX_TRIALS = 8
DRAIN_SECONDS = 2  # for what is still in the ring
# One worker, and a ring as large as Weir's: 64 MB in blocks of 256 KB.
AF_PACKET = {
    "interface": INTERFACE,
    "threads": 1,
    "cluster-id": 1,
    "cluster-type": "cluster_flow",
    "defrag": "no",
    "use-mmap": "yes",
    "tpacket-v3": "yes",
    "block-size": 262144,
    "ring-size": 41600,
    "checksum-checks": "no",
}


@dataclass(frozen=True)
class Receiver:
    job: Job
    ready: str  # what it says when it listens
    totals: str  # a pattern for what it says at the end, with the groups `read` and `drops`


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
        title = f"match.click on a veth pair against Suricata, {name}"
        try:
            ours, is_top = _highest_rate(_weir(workload), workload, settings)
            theirs, _ = _highest_rate(_suricata(workload), workload, settings)
        except Failure as failure:
            yield Missing(title, str(failure), failed=True)
            continue
        remark = f"Weir's is {'all that the sender can do' if is_top else 'its limit'}"
        yield Speedup(title, ours, theirs, TARGET, remark)


def _weir(workload: Workload) -> Receiver:
    job = graphs.match(workload, PATTERNS)
    command = [f"IN={INTERFACE}" if str(word).startswith("IN=") else word for word in job.command]
    totals = r"read (?P<read>\d+) packets from \w+; the kernel dropped (?P<drops>\d+)"
    return Receiver(replace(job, command=command), "listening on", totals)


def _suricata(workload: Workload) -> Receiver:
    job = peers.suricata_match(workload, workload.plan, PATTERNS)
    command = [word for word in job.command if word not in ("-r", workload.capture)]
    command += [f"--set=af-packet.0.{name}={value}" for name, value in AF_PACKET.items()]
    command += ["--set=logging.default-log-level=notice", "--runmode=workers", "--af-packet"]
    totals = r"packets: (?P<read>\d+), drops: (?P<drops>\d+)"
    # It writes its notices to standard output.
    merged = ["sh", "-c", 'exec "$@" >&2', "sh", *command]
    return Receiver(replace(job, command=merged), "Engine started", totals)


def _highest_rate(receiver: Receiver, workload: Workload, settings: Settings) -> tuple[float, bool]:
    """The rate, and whether that is all that the sender can do."""
    lossy, whole = _trial(receiver, workload, AS_FAST_AS_IT_CAN, settings)
    if whole:
        return lossy, True
    best = 0.0
    for _ in range(MAX_TRIALS):
        rate, whole = _trial(receiver, workload, (best + lossy) / 2, settings)
        best, lossy = (rate, lossy) if whole else (best, rate)
        if lossy < best * PRECISION:
            break
    if not best:
        raise Failure(f"packets were lost at every rate down to {lossy:.0f} a second")
    return best, False


def _trial(
    receiver: Receiver, workload: Workload, rate: float, settings: Settings
) -> tuple[float, bool]:
    """The rate that was sent, and whether every packet was read. If so, the alerts are checked."""
    own_core, other_core = cores_from(settings.cpu, 2)
    with (
        tempfile.TemporaryDirectory(prefix="run-", dir=WORK) as directory,
        chain_on(Host(BUILD / "weir", Path(directory)), BUILD) as chain,
    ):
        network = Network(chain)
        process = chain.start([*network.middle, *pinned(receiver.job.command, own_core)])
        process.says(receiver.ready)
        sender = pinned([BUILD / "bench-replay", workload.capture, "eth0", str(rate)], other_core)
        reached = float(subprocess.check_output([*network.client, *sender]))
        time.sleep(DRAIN_SECONDS)
        totals = re.search(receiver.totals, process.stop().stderr)
        if not totals:
            raise Failure(f"no count of packets in: {process.stderr}")
        whole = totals["drops"] == "0" and int(totals["read"]) >= workload.totals["packets"]
        if whole:
            receiver.job.check(Path(directory))
        return reached, whole
