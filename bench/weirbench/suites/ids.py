"""conf/ids.click beside Suricata and the Snort in $SNORT, with every community rule switched on."""

import random
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from support import rule_text
from support.host import json_lines
from support.ids import Hit, agreement, eve_hits, snort_hits, suricata_command, unlimited_snort
from support.shared import SHARED
from support.snort import SNORT

from .. import ids_traffic
from ..checks import Failure
from ..measure import Job, measure
from ..results import Figure, Measurement, Missing, Result, Speedup
from ..settings import BUILD, ROOT, WORK, Settings
from ..workloads import ONE_CONNECTION, PLANS, Workload, load, scaled

COMMUNITY = SHARED / "rules" / "community.rules"
# Suricata alone finds it in one of the generator's user agents, and would log far more alerts.
DISPUTED = r"(?m)^.*sid:2570;.*$"
PLANTED = 50
PLANTED_RULE = (
    "alert tcp any $HTTP_PORTS -> any any "
    '(flow:to_client,established; file_data; content:"{}"; sid:{};)\n'
)
FIRST_PLANTED_SID = 9_000_000
PATHOLOGICAL = 'alert tcp any any -> any any (content:"aaaa"; pcre:"/(a+)+[bc]/"; sid:9100000;)\n'
LEAST_AGREEMENT = 0.97
# What hostile traffic may cost, in multiples of the usual. Traffic that keeps regular expressions
# busy can use the whole budget of each message, which is sized so that honest traffic never does.
SCAN_TARGET, BUDGET_TARGET = 10, 500

# A program's runs on a workload, and its runs on one connection.
Timings = tuple[Measurement, Measurement]


@dataclass(frozen=True)
class Program:
    name: str
    command: Callable[[Path], list[str | Path]]
    hits: Callable[[Path], set[Hit]]
    target: float = 0

    def job(self, capture: Path, expected: set[Hit] | None = None) -> Job:
        """An empty `expected` is filled by the first run, and holds the others to that."""

        def check(out: Path) -> str:
            if expected is None:
                return ""
            hits = self.hits(out)
            if not hits:
                raise Failure("no alerts")
            if not expected:
                expected.update(hits)
            remark = f"{len(hits & expected):,} of {len(hits | expected):,} alerts are shared"
            if agreement(hits, expected) < LEAST_AGREEMENT:
                raise Failure(f"only {remark}")
            return remark

        return Job(self.command(capture), check)


def run(settings: Settings) -> Iterator[Result]:
    if not COMMUNITY.exists():
        yield Missing("Snort rules", f"there is no {COMMUNITY}; set WEIR_SHARED", failed=False)
        return
    if not SNORT:
        yield Missing("ids.click against Snort", "SNORT is not set", failed=False)
    idle = load(ONE_CONNECTION, settings)
    text = re.sub(DISPUTED, "", rule_text.all_switched_on(COMMUNITY)) + "".join(
        PLANTED_RULE.format(idle.contents[n], FIRST_PLANTED_SID + n) for n in range(1, PLANTED + 1)
    )
    with tempfile.TemporaryDirectory(prefix="ids-", dir=WORK) as name:
        programs = _programs(Path(name), text)
        first = measure([programs[0].job(idle.capture)], Settings([], 1, 1, 0, settings.cpu))
        starts = measure([program.job(idle.capture) for program in programs], settings)
        yield from start_figures("ids.click, first start", first[0])
        for program, start in zip(programs, starts, strict=True):
            yield from start_figures(f"{program.name}, start", start)
        for workload in ("short", "bulk", "mixed"):
            yield from _compare(workload, programs, starts, idle, settings)


def hostile(settings: Settings) -> Iterator[Result]:
    """The cost of a byte, against that in connections of the same shape that carry words."""
    if not COMMUNITY.exists():
        yield Missing("Hostile traffic", f"there is no {COMMUNITY}; set WEIR_SHARED", failed=False)
        return
    text = rule_text.all_switched_on(COMMUNITY)
    rules = rule_text.parse(text)
    choose = random.Random(settings.seed)
    web, oracle = (ids_traffic.lures(rules, port, choose) for port in (80, 1521))
    letters, nops, signs, telnet = (
        ids_traffic.short_runs(unit, choose) for unit in (b"a", b"\x90", b"@", b"\xff\xf3")
    )
    dense = ids_traffic.dense_lures(rules, 445, choose)
    whole, segment = ids_traffic.STREAM_SIZE, ids_traffic.SEGMENT_SIZE
    kinds = {
        "fast patterns in downloads": (80, web, whole, BUDGET_TARGET),
        "fast patterns of 290 rules with pcre": (1521, oracle, whole, BUDGET_TARGET),
        "a pathological pcre": (80, b"a" * whole, whole, BUDGET_TARGET),
        "a pathological pcre, on shorter runs": (80, letters, whole, BUDGET_TARGET),
        "fast patterns of 290 rules, in turns of one segment": (
            1521,
            oracle,
            segment,
            BUDGET_TARGET,
        ),
        "short fast patterns, back to back": (445, dense, whole, SCAN_TARGET),
        "fast patterns that repeat one byte": (80, nops, whole, SCAN_TARGET),
        "a fast pattern of two equal bytes": (79, signs, whole, SCAN_TARGET),
        "a fast pattern that repeats two bytes": (23, telnet, whole, SCAN_TARGET),
    }
    with tempfile.TemporaryDirectory(prefix="ids-", dir=WORK) as name:
        folder = Path(name)
        weir = _programs(folder, text + PATHOLOGICAL)[0]
        idle = load(ONE_CONNECTION, settings).capture
        measure([weir.job(idle)], Settings([], 1, 1, 0, settings.cpu))  # fills the cache
        for kind, (port, content, turn, target) in kinds.items():
            captures = [folder / "hostile.pcap", folder / "usual.pcap", idle]
            for path, data in zip(captures, (content, ids_traffic.words(choose)), strict=False):
                path.write_bytes(ids_traffic.transfers(port, data, settings.scaled(1000), turn))
            jobs = [Job(weir.command(capture), _limits_reached) for capture in captures]
            bad, usual, start = measure(jobs, settings)
            if failure := bad.failure or usual.failure or start.failure:
                yield Missing(kind, failure, failed=True)
                continue
            cost = _net(bad, start) / _net(usual, start)
            yield Figure(f"Cost of {kind} ({bad.remark})", cost, "times the usual", target)


def _cpu_seconds(measurement: Measurement) -> float:
    """Not wall time, since Suricata sleeps as it starts and stops."""
    return median(run.cpu_seconds for run in measurement.runs)


def _net(loaded: Measurement, start: Measurement) -> float:
    """Without the start, which would favour Weir. Processor time comes in ticks of 10 ms."""
    return max(_cpu_seconds(loaded) - _cpu_seconds(start), 0.01)


def _limits_reached(out: Path) -> str:
    found = re.search(r"limits reached: \d+", (out / "stderr").read_text())
    return found[0] if found else "no limit reached"


def _programs(folder: Path, text: str) -> list[Program]:
    rules = folder / "all.rules"
    rules.write_text(text, encoding="latin-1")
    weir: list[str | Path] = ["env", f"XDG_CACHE_HOME={folder}", BUILD / "weir"]
    weir += [ROOT / "conf" / "ids.click", f"RULES={rules}", "OUT=eve.json"]
    tables = ["--set=flow.hash-size=400000", "--set=flow.prealloc=200000"]

    def eve(out: Path) -> set[Hit]:
        return eve_hits(json_lines((out / "eve.json").read_text()))

    programs = [
        Program("ids.click", lambda capture: [*weir, f"IN={capture}"], eve),
        Program("Suricata", lambda capture: [*suricata_command(rules, capture), *tables], eve, 3),
    ]
    if SNORT:
        snort = unlimited_snort(SNORT, folder / "etc", text)
        # Room for every open connection, or it would evict them and miss their alerts.
        config = snort.config.read_text().replace("max_tcp ", "memcap 1073741824, max_tcp ")
        snort.config.write_text(config)
        command: list[str | Path] = [snort.binary, "-q", "-N", "-c", snort.config, "-l", ".", "-r"]
        programs.append(
            Program(
                "Snort",
                lambda capture: [*command, capture],
                lambda out: snort_hits(out / "alerts.csv"),
                4,
            )
        )
    return programs


def start_figures(name: str, start: Measurement) -> Iterator[Result]:
    if start.failure:
        yield Missing(name, start.failure, failed=True)
    else:
        yield Figure(name, _cpu_seconds(start) * 1000, "ms")
        yield Figure(f"{name}, memory", start.peak_bytes / 1e6, "MB")


def _compare(
    name: str,
    programs: list[Program],
    starts: list[Measurement],
    idle: Workload,
    settings: Settings,
) -> Iterator[Result]:
    if name == "mixed":
        capture, packets = ids_traffic.mixed(list(idle.contents.values())[:PLANTED], settings)
    elif name in settings.workloads:
        workload = load(scaled(PLANS[name], settings), settings)
        capture, packets = workload.capture, workload.totals["packets"]
    else:
        return
    expected: set[Hit] = set()
    runs = measure([program.job(capture, expected) for program in programs], settings)
    for program, start, loaded in list(zip(programs, starts, runs, strict=True))[1:]:
        title = f"ids.click against {program.name}, {name}"
        yield speedup(title, packets, (runs[0], starts[0]), (loaded, start), program.target)


def speedup(title: str, packets: int, ours: Timings, theirs: Timings, target: float) -> Result:
    if failures := [each.failure for each in (*ours, *theirs) if each.failure]:
        return Missing(title, failures[0], failed=True)
    memory = f"{ours[0].peak_bytes / 1e6:,.0f} against {theirs[0].peak_bytes / 1e6:,.0f} MB"
    rates = (packets / _net(*ours), packets / _net(*theirs))
    return Speedup(title, *rates, target, f"{theirs[0].remark}; {memory}")
