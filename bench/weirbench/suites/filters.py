"""What 1,000 EventFilters that never fire add to a whole graph."""

from collections.abc import Iterator

from .. import checks
from ..measure import Job, measure
from ..results import Figure, Missing, Result
from ..settings import BUILD, ROOT, WORK, Settings
from ..workloads import ONE_CONNECTION, PLANS, Workload, load, scaled


def _job(filters: int, workload: Workload) -> Job:
    """count.click, and a filter on every packet for each of some ports around the servers' 80."""
    graph = WORK / f"filters-{filters}.click"
    text = (ROOT / "conf/count.click").read_text()
    trees = (
        f'f{n} :: EventFilter(all.packet, "server_port == {n} and psh"); BlockFlow(f{n});\n'
        for n in range(1, 2 * filters, 2)
    )
    graph.write_text(
        text.replace("-> Discard", "-> all :: EventDispatcher -> Discard") + "".join(trees)
    )
    command = [str(BUILD / "weir"), str(graph), f"IN={workload.capture}"]
    return Job(command, lambda out: checks.counts(out / "stdout", workload.totals))


def run(settings: Settings) -> Iterator[Result]:
    for name in settings.workloads:
        inputs = load(scaled(PLANS[name], settings), settings), load(ONE_CONNECTION, settings)
        results = measure([_job(n, each) for n in (1, 1000) for each in inputs], settings)
        title = f"1,000 quiet EventFilters on {name}"
        if failure := next((result.failure for result in results if result.failure), None):
            yield Missing(title, failure, failed=True)
            continue
        one, one_start, many, many_start = (result.seconds for result in results)
        ratio = (many - many_start) / (one - one_start)
        yield Figure(f"{title}, without start-up", ratio, "times the cost with 1", 1.1)
        yield Figure(f"{title}, start-up", many_start * 1e3, "ms")
