"""FastClick's own flow tables and TCP stack beside Weir's package, in the binary in $CLICK."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from .. import checks
from ..measure import Job
from ..pairs import Program, compare
from ..results import Missing, Result
from ..settings import BENCH, Settings
from ..workloads import PLANS, Plan, Workload

TABLES = ["FlowIPManager", "FlowIPManager_DPDK", "FlowIPManager_CuckooPP"]
LAUNCHERS = {
    # It crashes at start-up on an uninitialised index, unless malloc clears what it hands out.
    "FlowIPManager_CuckooPP": ["env", "MALLOC_PERTURB_=255"],
    # Its flow tree takes over 100 KB per connection here, which on short would exhaust the machine.
    "TCPIn": ["prlimit", f"--data={4 << 30}"],
}


def run(settings: Settings) -> Iterator[Result]:
    click = os.environ.get("CLICK")
    if not click:
        yield Missing("FastClick's flow tables and TCPIn", "CLICK is not set", failed=False)
        return
    classes = subprocess.run(
        [click, "--quit", "--expression=", "--handler=classes"],
        capture_output=True,
        text=True,
        check=True,
    ).stdout.split()
    host = [click, *(_dpdk_options(settings.cpu) if "DPDKInfo" in classes else [])]

    def program(name: str, graph: str, counts: Sequence[str]) -> Program:
        text = (BENCH / "fastclick" / graph).read_text().replace("TABLE(", f"{name}(")
        command = [*LAUNCHERS.get(name, []), *host]
        return Program(name, lambda workload, load: _job(command, text, counts, workload, load))

    classifier = program("FlowClassifier", "weir-table.click", ["packets", "flows"])
    pairs = [(classifier, program(n, "table.click", ["packets", "directions"])) for n in TABLES]
    reassembler = program("TCPReassembler", "weir-tcp.click", ["packets", "flows", "stream_bytes"])
    pairs.append((reassembler, program("TCPIn", "tcpin.click", ["packets"])))
    for weir, peer in pairs:
        if peer.name not in classes:
            yield Missing(peer.name, "this FastClick was built without it", failed=False)
        elif peer.name == "TCPIn" and not _provides(click, "flow-dynamic"):
            yield Missing(peer.name, "this FastClick lacks dynamic flows", failed=False)
        else:
            yield from compare(weir, peer, dict.fromkeys(PLANS), settings)


def _provides(click: str, feature: str) -> bool:
    # CLICKPATH leads to Weir's package alone, and would hide FastClick's own element map.
    buildtool = ["env", "--unset=CLICKPATH", str(Path(click).with_name("click-buildtool"))]
    return subprocess.run([*buildtool, "provides", feature], check=False).returncode == 0


def _dpdk_options(cpu: int) -> list[str]:
    alone = ["--no-huge", "--no-pci", "--no-shconf", "--no-telemetry"]
    return ["--dpdk", *alone, f"--lcores=0@{cpu}", "-m", "512", "--"]


def _job(host: list[str], graph: str, counts: Sequence[str], workload: Workload, load: Plan) -> Job:
    # FastClick's tables have an entry for each direction, and here none expires.
    variables = [f"IN={workload.capture}"]
    if "$CAPACITY" in graph:
        variables.append(f"CAPACITY={max(65536, 4 * load.connections)}")
    totals = workload.totals | {"directions": len(workload.streams)}

    def check(out: Path) -> None:
        lines = (line.partition(" ") for line in (out / "stdout").read_text().splitlines())
        found = {name: int(value) for name, _, value in lines if name in counts}
        checks.same_counts(found, {name: totals[name] for name in counts})

    return Job([*host, "--expression", graph, *variables], check)
