"""Generated stacks: against the built-in layers and libnids, and against themselves unoptimised."""

import json
import random
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from support.captures import MICROSECOND, SECOND, START, pcap, timed
from support.stack_traffic import sessions

from .. import checks, graphs, peers
from ..measure import Job, measure
from ..pairs import Program, compare, compare_on
from ..results import Comparison, Figure, Result, Side
from ..settings import BUILD, ROOT, WORK, Settings
from ..workloads import PLANS, Plan, Workload, load, scaled

STACKS = ("tcpip", "gtp", "pptp", "quic", "sctp")
#: Rubik's paper: 96,000 connections at once, each of which fetches 1 KB and is then replaced.
PAPER = Plan("http", 192_000, 96_000, 1024)


def _command(
    name: str, capture: Path, stack: Path | str | None, tcp: str = "TCPReassembler"
) -> list[str | Path]:
    """A graph as it ships, with this TCP stage and any stack behind that."""
    graph = WORK / f"layers-{name}-{Path(stack or 'none').stem}-{tcp}.click"
    text = (ROOT / "conf" / f"{name}.click").read_text()
    stage = f'LayerStack("{stack}") -> ' if stack else ""
    graph.write_text(text.replace("tcp :: TCPReassembler", f"{stage}tcp :: {tcp}"))
    return [BUILD / "weir", graph, f"IN={capture}"]


def _track(workload: Workload, stack: str | None) -> Job:
    return Job(
        _command("count", workload.capture, stack, "TCPTracker"),
        lambda out: checks.counts(out / "stdout", workload.totals | {"stream_bytes": 0}),
    )


def _reassemble(workload: Workload, stack: str | None) -> Job:
    return Job(_command("count", workload.capture, stack), graphs.count(workload).check)


def _match(workload: Workload, stack: str | None) -> Job:
    built_in = graphs.match(workload, 50)
    return Job([*_command("match", workload.capture, stack), *built_in.command[3:]], built_in.check)


def _program(name: str, job: Callable[[Workload, str | None], Job], stack: str | None) -> Program:
    return Program(name, lambda workload, _: job(workload, stack))


def run(settings: Settings) -> Iterator[Result]:
    generated = _program("generated TCP/IP", _reassemble, "tcpip")
    built_in = Program("count.click", lambda workload, _: graphs.count(workload))
    yield from compare(generated, built_in, dict.fromkeys(PLANS, 0.9), settings)
    yield from compare(
        generated, Program("libnids", peers.libnids), dict.fromkeys(PLANS, 1), settings
    )


def paper_loads(settings: Settings) -> Iterator[Result]:
    plan = scaled(PAPER, settings)
    bits = 8 * sum(stream.frame_bytes for stream in load(plan, settings).streams)
    for name, job in {"track": _track, "reassemble": _reassemble, "match 50": _match}.items():
        ours = _program(f"generated: {name}", job, "tcpip")
        theirs = _program(f"built-in: {name}", job, None)
        result = compare_on("96,000 of 1 KB", plan, ours, theirs, None, settings)
        yield result
        if result.ratio is not None:
            yield Figure(ours.name, bits / result.weir.loaded.seconds / 1e9, "Gbit/s")


def _sessions(stack: str, rounds: int, settings: Settings) -> Path:
    """Sessions of 32 KB, as in the paper's TCP trace. Each round starts when all have timed out."""
    frames = sessions(stack, random.Random(settings.seed), settings.scaled(1000), 32 * 1024)
    path = WORK / f"layers-{rounds}.pcap"
    with path.open("wb") as file:
        file.write(header := pcap([]))
        for number in range(rounds):
            records = timed(frames, START + number * 10_000 * SECOND, MICROSECOND)
            file.write(pcap(records)[len(header) :])
    return path


def optimiser(settings: Settings) -> Iterator[Result]:
    for stack in STACKS:
        yield _gain(stack, settings)


def _gain(stack: str, settings: Settings) -> Comparison:
    modules = [WORK / f"{stack}-on.so", WORK / f"{stack}-off.so"]
    for module, options in zip(modules, ([], ["--no-optimise"]), strict=True):
        subprocess.run(
            [ROOT / "scripts/layers", "build", stack, "-o", module, *options], check=True
        )
    first_counts: dict[Path, dict[str, int]] = {}

    def job(capture: Path, module: Path) -> Job:
        def check(out: Path) -> None:
            counts = json.loads((out / "stdout").read_text())
            checks.same_counts(counts, first_counts.setdefault(capture, counts))
            if counts["packets"] and not counts["stream_bytes"]:
                raise checks.Failure("no stream was read")

        return Job(_command("count", capture, module), check)

    captures = [_sessions(stack, rounds, settings) for rounds in (16, 0)]
    on, off, on_start, off_start = measure([job(c, m) for c in captures for m in modules], settings)
    for capture in captures:
        capture.unlink()
    return Comparison(
        stack, Side("optimised", on, on_start), Side("unoptimised", off, off_start), None
    )
