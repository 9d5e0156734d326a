"""conf/sensor.click beside Suricata, with the ET Open rules and the same records on both sides."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from support.rule_sets import ET_OPEN
from support.shared import SHARED

from .. import ids_traffic
from ..checks import Failure
from ..measure import Job, measure
from ..results import Figure, Measurement, Missing, Result
from ..rule_copies import distinct_rules
from ..settings import BENCH, BUILD, ROOT, WORK, Settings
from ..workloads import ONE_CONNECTION, PLANS, load, scaled
from .ids import speedup, start_figures

# The least ratio wanted on each workload, and the network of its clients.
WORKLOADS = {"short": (8, "10.0.0.0/8"), "bulk": (4, "10.0.0.0/8"), "mixed": (4, "10.1.0.0/16")}
MOST_MEMORY_PERCENT = 50
COMPARED_RECORDS = ("flow", "http", "dns", "tls", "fileinfo", "alert")
# The share of one type's records that may be missing on either side.
RECORD_TOLERANCE = 0.01
LARGE_SET = 50_000
LEAST_LOADED = 0.98
COLD_SECONDS, CACHED_SECONDS = 30, 2


def run(settings: Settings) -> Iterator[Result]:
    if not ET_OPEN.path(SHARED).exists():
        reason = f"there is no {ET_OPEN.path(SHARED)}; set WEIR_SHARED"
        yield Missing("sensor.click", reason, failed=False)
        return
    text = ET_OPEN.text(SHARED)
    idle = load(ONE_CONNECTION, settings)
    with tempfile.TemporaryDirectory(prefix="sensor-", dir=WORK) as name:
        rules = Path(name) / "all.rules"
        rules.write_text(text, encoding="latin-1")
        for workload in WORKLOADS:
            if workload == "mixed":
                capture, packets = ids_traffic.mixed(list(idle.contents.values()), settings)
            elif workload in settings.workloads:
                made = load(scaled(PLANS[workload], settings), settings)
                capture, packets = made.capture, made.totals["packets"]
            else:
                continue
            yield from _compare(workload, rules, capture, packets, idle.capture, settings)
        yield from _large_start(text, Path(name), idle.capture, settings)


def _weir(rules: Path, capture: Path, home: str) -> list[str | Path]:
    command: list[str | Path] = ["env", f"XDG_CACHE_HOME={rules.parent / 'cache'}", BUILD / "weir"]
    command += [ROOT / "conf" / "sensor.click", f"IN={capture}", "OUT=eve.json"]
    return [*command, f"RULES={rules}", "DIALECT=suricata", f"HOME_NET={home}"]


def _suricata(rules: Path, capture: Path, home: str, flows: int) -> list[str | Path]:
    changes = {
        "vars.address-groups.HOME_NET": home,
        "flow.hash-size": max(65536, 2 * flows),
        "flow.prealloc": flows,
    }
    options = [f"--set={name}={value}" for name, value in changes.items()]
    configuration = BENCH / "peers" / "suricata-sensor.yaml"
    return ["suricata", "-c", configuration, "-l", ".", *options, "-S", rules, "-r", capture]


def _compare(
    workload: str, rules: Path, capture: Path, packets: int, idle: Path, settings: Settings
) -> Iterator[Result]:
    target, home = WORKLOADS[workload]
    flows = settings.scaled(PLANS[workload].connections if workload in PLANS else 12_000)
    ours: Counter[str] = Counter()

    def count_ours(out: Path) -> None:
        ours.clear()
        ours.update(record_counts(out / "eve.json"))

    weir_start = Job(_weir(rules, idle, home), lambda _: None)
    measure([weir_start], replace(settings, repeats=1))  # fills the cache
    jobs = [
        weir_start,
        Job(_weir(rules, capture, home), count_ours),
        Job(_suricata(rules, idle, home, flows), lambda _: None),
        Job(
            _suricata(rules, capture, home, flows),
            lambda out: same_records(ours, record_counts(out / "eve.json")),
        ),
    ]
    start, loaded, peer_start, peer_loaded = measure(jobs, settings)
    title = f"sensor.click against Suricata, {workload}"
    result = speedup(title, packets, (loaded, start), (peer_loaded, peer_start), target)
    yield result
    if not isinstance(result, Missing):
        share = 100 * loaded.peak_bytes / peer_loaded.peak_bytes
        yield Figure(f"{title}, peak memory", share, "% of Suricata's", MOST_MEMORY_PERCENT)
    if workload == "mixed":
        yield from start_figures("sensor.click, start", start)
        yield from start_figures("Suricata, start", peer_start)


def record_counts(log: Path) -> Counter[str]:
    with log.open("rb") as lines:
        types = (re.search(rb'"event_type":"(\w+)"', line) for line in lines)
        return Counter(found[1].decode() for found in types if found)


def same_records(ours: Counter[str], theirs: Counter[str]) -> str:
    """Fails unless both programs wrote about as many records of each type."""
    for name in COMPARED_RECORDS:
        if abs(ours[name] - theirs[name]) > RECORD_TOLERANCE * max(ours[name], theirs[name]):
            raise Failure(f"Weir wrote {ours[name]} {name} records, and Suricata {theirs[name]}")
    if not ours["flow"]:
        raise Failure("no flow records")
    totals = (sum(counts[name] for name in COMPARED_RECORDS) for counts in (ours, theirs))
    return "{:,} against {:,} records".format(*totals)


def _large_start(text: str, folder: Path, idle: Path, settings: Settings) -> Iterator[Result]:
    """The wall time of a whole run on one connection."""
    count = settings.scaled(LARGE_SET)
    rules = folder / "large.rules"
    rules.write_text(distinct_rules(re.findall("(?m)^alert.*", text), count), encoding="latin-1")

    def check_loaded(out: Path) -> None:
        found = re.search(r"loaded (\d+) of", (out / "stderr").read_text(errors="replace"))
        if not found or int(found[1]) < LEAST_LOADED * count:
            raise Failure(f"{found[1] if found else 'none'} of {count} rules loaded")

    def check_and_empty_cache(out: Path) -> None:
        shutil.rmtree(folder / "cache", ignore_errors=True)
        check_loaded(out)

    shutil.rmtree(folder / "cache", ignore_errors=True)
    command = _weir(rules, idle, WORKLOADS["short"][1])
    cold, cached = measure(
        [Job(command, check_loaded), Job(command, check_and_empty_cache)], settings
    )
    yield from _start(f"Start of {count:,} rules, compiling them", cold, COLD_SECONDS)
    yield from _start(f"Start of {count:,} rules, from the cache", cached, CACHED_SECONDS)


def _start(name: str, start: Measurement, limit: float) -> Iterator[Result]:
    if start.failure:
        yield Missing(name, start.failure, failed=True)
    else:
        yield Figure(name, start.seconds, "s", limit)
        yield Figure(f"{name}, memory", start.peak_bytes / 1e6, "MB")
