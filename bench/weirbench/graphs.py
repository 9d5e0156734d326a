"""Weir's graphs as they ship, in the embedded runner. None is told the size of the load."""

from pathlib import Path

from . import checks
from .measure import Job
from .settings import BUILD, ROOT
from .workloads import Workload


def count(workload: Workload) -> Job:
    return Job(
        _command("count", workload), lambda out: checks.counts(out / "stdout", workload.totals)
    )


def flows(workload: Workload) -> Job:
    return Job(
        _command("flows", workload, "OUT=eve.json"),
        lambda out: checks.flow_log(out / "eve.json", workload),
    )


def match(workload: Workload, patterns: int) -> Job:
    return Job(
        _command("match", workload, "OUT=eve.json", f"PATTERNS={workload.patterns(patterns)}"),
        lambda out: checks.exact_alerts(out / "eve.json", workload, patterns),
    )


def streams(workload: Workload) -> Job:
    return Job(
        _command("streams", workload, "OUT=streams"),
        lambda out: checks.stream_files(out / "streams", workload),
    )


def _command(graph: str, workload: Workload, *variables: str) -> list[str | Path]:
    return [BUILD / "weir", ROOT / "conf" / f"{graph}.click", f"IN={workload.capture}", *variables]
