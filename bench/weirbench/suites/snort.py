"""The chain with the real Snorts in $SNORT and $THESIS_SNORT, on their shipped configuration."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from support.chain import Chain, Process, chain_on, until
from support.host import Host
from support.network import Network, can_make_namespaces
from support.shared import SHARED
from support.snort import Snort, configure

from .. import snort_traffic
from ..measure import pinned
from ..results import Missing, Result, Speedup
from ..settings import BUILD, WORK, Settings
from .link import other_cpu

RULES = SHARED / "rules" / "community.rules"
READY = "Commencing packet processing"
SOURCE = 'require(package "weir"); FromCapture($IN, STOP true) -> FlowClassifier ->'


@dataclass(frozen=True)
class Sample:
    rate: float  # packets per second
    graph_cores: float = 0
    snort_cores: float = 0


Trial = Callable[[], Sample]


@dataclass(frozen=True)
class Rig:
    snort: Snort
    graph_cpu: int
    snort_cpu: int

    @contextmanager
    def _chain(self) -> Iterator[Chain]:
        with (
            tempfile.TemporaryDirectory(prefix="run-", dir=WORK) as folder,
            chain_on(Host(BUILD / "weir", Path(folder)), BUILD) as chain,
        ):
            yield chain

    def _start_snort(self, chain: Chain, *options: object, where: Sequence[str] = ()) -> Process:
        command = self.snort.command(chain.directory / "logs", *options)
        return chain.start([*where, *pinned(command, self.snort_cpu)])

    def from_memory(self, capture: Path) -> Sample:
        with self._chain() as chain:
            daq = ["--daq-dir", BUILD / "bench-daq", "--daq", "memory"]
            return Sample(float(self._start_snort(chain, *daq, "-r", capture).wait().stdout))

    def chained(self, capture: Path, keywords: str, *mode: str) -> Sample:
        """Timed from when Snort attaches until the graph has exited."""
        with self._chain() as chain:
            config = f"{SOURCE} snort :: ToSnort($SOCKET, {keywords})"
            graph = chain.run(config, list(map(str, pinned([], self.graph_cpu))), IN=capture)
            graph.says("waiting for Snort")
            snort = self._start_snort(chain, *chain.daq_options(), "--daq", "dpdkring", *mode)
            graph.says("attached")
            before = _clocks(graph, snort)
            os.waitid(os.P_PID, graph.popen.pid, os.WEXITED | os.WNOWAIT)
            after = _clocks(graph, snort)
            if not set(graph.wait().fates) <= {"passed", "bypassed"}:
                raise OSError(f"the chain lost packets: {graph.fates}")
            return Sample(graph.counters["sent"] / (after[0] - before[0]), *_cores(before, after))

    def over_afpacket(self, capture: Path) -> Sample:
        """Counts what Snort forwards while the graph offers all that it can."""
        with self._chain() as chain:
            network = Network(chain)
            bridge = ["--daq", "afpacket", "-Q", "-i", "left:right"]
            snort = self._start_snort(chain, *bridge, where=network.middle)
            snort.says(READY)
            devices = Path(f"/proc/{snort.popen.pid}/net/dev")

            def forwarded() -> int:
                return int(devices.read_text().split("right:")[1].split()[9])

            command = chain.host.command(f"{SOURCE} ToInterface(eth0)", IN=f"{capture} " * 100)
            graph = chain.start([*network.client, *pinned(command, self.graph_cpu)])
            until(lambda: forwarded() > 100_000, "Snort to forward")
            first, before = forwarded(), _clocks(graph, snort)
            time.sleep(1)
            last, after = forwarded(), _clocks(graph, snort)
            return Sample((last - first) / (after[0] - before[0]), *_cores(before, after))


def _clocks(*processes: Process) -> list[float]:
    """The time now, and then each process's time on a core."""
    texts = (Path(f"/proc/{process.popen.pid}/schedstat").read_text() for process in processes)
    return [time.monotonic(), *(int(text.split()[0]) / 1e9 for text in texts)]


def _cores(before: list[float], after: list[float]) -> list[float]:
    elapsed, *used = (end - start for start, end in zip(before, after, strict=True))
    return [seconds / elapsed for seconds in used]


def _compare(
    name: str, peer: Trial, ours: Sequence[tuple[str, Trial, float]], repeats: int
) -> Iterator[Result]:
    """The sides take turns."""
    rounds = [[peer(), *(side() for _, side, _ in ours)] for _ in range(repeats)]
    theirs, *others = zip(*rounds, strict=True)
    for (label, _, target), samples in zip(ours, others, strict=True):
        rates = (median(sample.rate for sample in side) for side in (samples, theirs))
        graph = median(sample.graph_cores for sample in samples)
        snort = median(sample.snort_cores for sample in samples)
        remark = f"cores: graph {graph:.2f}, Snort {snort:.2f}"
        yield Speedup(f"{label} against {name}", next(rates), next(rates), target, remark)


def _capture(name: str, make: Callable[[], bytes]) -> Path:
    path = WORK / "workloads" / f"snort-{name}.pcap"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".partial").write_bytes(make())
        path.with_suffix(".partial").rename(path)
    return path


def run(settings: Settings) -> Iterator[Result]:
    graph_cpu = other_cpu(settings)
    for variable, compare in (("SNORT", _stock), ("THESIS_SNORT", _thesis)):
        if not (binary := os.environ.get(variable)) or graph_cpu is None or not RULES.exists():
            yield Missing(f"snort: ${variable}", "it needs that, two cores and the rules", False)
            continue
        snort = configure(binary, WORK / variable.lower(), RULES.read_text())
        yield from compare(Rig(snort, graph_cpu, settings.cpu), settings)


def _udp_flows(settings: Settings) -> Iterator[tuple[str, Path]]:
    for size, packets in ((64, settings.scaled(2_000_000)), (1500, settings.scaled(300_000))):
        make = partial(snort_traffic.one_udp_flow, packets, size)
        yield f"one UDP flow of {size} bytes", _capture(f"udp-{size}-{packets}", make)


def _stock(rig: Rig, settings: Settings) -> Iterator[Result]:
    for name, capture in _udp_flows(settings) if can_make_namespaces() else ():
        ring = ("inline ring", partial(rig.chained, capture, "", "-Q"), 5.0)
        peer = partial(rig.over_afpacket, capture)
        yield from _compare(f"afpacket, {name}", peer, [ring], settings.repeats)

    pairs = settings.scaled(400)
    mix = _capture(
        f"mix-{pairs}-{settings.seed}", lambda: snort_traffic.tls_mix(pairs, settings.seed)
    )
    sides = [
        ("the chain", partial(rig.chained, mix, ""), 1.0),
        ("the chain with offload", partial(rig.chained, mix, "OFFLOAD true"), 3.0),
    ]
    yield from _compare("memory, 80% TLS", partial(rig.from_memory, mix), sides, settings.repeats)


def _thesis(rig: Rig, settings: Settings) -> Iterator[Result]:
    for name, capture in _udp_flows(settings):
        on = ("metadata", partial(rig.chained, capture, "METADATA thesis", "-Q"), 1.15)
        off = partial(rig.chained, capture, "METADATA off", "-Q")
        yield from _compare(f"none, {name}", off, [on], settings.repeats)
