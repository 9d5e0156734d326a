"""Two threads against one, on one large capture."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace

from .. import graphs
from ..measure import Job
from ..pairs import Program, compare
from ..results import Missing, Result
from ..settings import Settings
from ..workloads import Workload

SCALE = 4  # bulk then has 2 GB


def run(settings: Settings) -> Iterator[Result]:
    if len(os.sched_getaffinity(0)) < 2:
        yield Missing("two threads", "needs two cores", failed=False)
        return
    large = replace(settings, scale=SCALE * settings.scale)
    jobs: list[tuple[str, Callable[[Workload], Job], float]] = [
        ("match.click, 50 patterns", lambda workload: graphs.match(workload, 50), 1.8),
        ("count.click", graphs.count, 1.4),
    ]
    for name, job, target in jobs:
        two, one = (_on(threads, name, job) for threads in (2, 1))
        yield from compare(two, one, {"bulk": target}, large)
        yield from compare(two, one, {"short": None}, settings)


def _on(threads: int, name: str, job: Callable[[Workload], Job]) -> Program:
    def threaded(workload: Workload) -> Job:
        plain = job(workload)
        return replace(plain, command=[*plain.command, f"THREADS={threads}"], cores=threads)

    title = f"{name}, {threads} threads" if threads > 1 else "one thread"
    return Program(title, lambda workload, _: threaded(workload))
