"""Memory per flow, the cost of a small capture, and how time grows with the input."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from .. import graphs
from ..measure import Job, measure
from ..results import Figure, Measurement, Missing, Result
from ..settings import Settings
from ..workloads import ONE_CONNECTION, PLANS, Plan, Workload, load, scaled

Graph = Callable[[Workload], Job]

FLOW_GRAPHS = {"count.click": graphs.count, "flows.click": graphs.flows}
SMALL_CAPTURE = Plan("http", connections=100, open=10, size=10 * 1024)


def run(settings: Settings) -> Iterator[Result]:
    for rows in (_idle_flows, _small_capture, _growth):
        yield from rows(settings)


def _idle_flows(settings: Settings) -> Iterator[Result]:
    flows = settings.scaled(1_000_000)
    idle, baseline = load(Plan("idle", flows, 1), settings), load(ONE_CONNECTION, settings)
    for graph, job in FLOW_GRAPHS.items():
        name = f"{graph}: memory at {flows:,} idle TCP flows"
        full, empty = measure([job(idle), job(baseline)], replace(settings, repeats=1))
        yield _failure(name, [full, empty]) or Figure(
            name, (full.peak_bytes - empty.peak_bytes) / flows, "bytes per flow", 256
        )


def _small_capture(settings: Settings) -> Iterator[Result]:
    workload = load(SMALL_CAPTURE, settings)
    jobs = {
        "count.click": graphs.count(workload),
        "flows.click": graphs.flows(workload),
        "match.click, 50 patterns": graphs.match(workload, 50),
        "streams.click": graphs.streams(workload),
    }
    for graph, result in zip(jobs, measure(list(jobs.values()), settings), strict=True):
        name = f"{graph}: a capture of 1 MB"
        if failure := _failure(name, [result]):
            yield failure
        else:
            yield Figure(f"{name}, time", result.seconds * 1e3, "ms", 50)
            yield Figure(f"{name}, peak RSS", result.peak_bytes / 1e6, "MB", 30)


def _growth(settings: Settings) -> Iterator[Result]:
    tenth = replace(settings, scale=settings.scale / 10)
    for workload in settings.workloads:
        plans = scaled(PLANS[workload], tenth), scaled(PLANS[workload], settings)
        for name, graph in FLOW_GRAPHS.items():
            yield _ratio(f"{name}: {workload} against a tenth of it", graph, plans, settings)

    size = max(1024, settings.scaled(200_000))
    yield _ratio(
        f"count.click: {10 * size:,} one-byte segments in reverse against {size:,}",
        graphs.count,
        (Plan("reverse", 1, 1, size), Plan("reverse", 1, 1, 10 * size)),
        settings,
    )


def _ratio(name: str, graph: Graph, plans: tuple[Plan, Plan], settings: Settings) -> Result:
    less, more = measure([graph(load(plan, settings)) for plan in plans], settings)
    return _failure(name, [less, more]) or Figure(
        name, more.seconds / less.seconds, "times as long", 12
    )


def _failure(name: str, results: Sequence[Measurement]) -> Missing | None:
    return next((Missing(name, r.failure, failed=True) for r in results if r.failure), None)
