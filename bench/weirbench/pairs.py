"""Runs Weir and a peer side by side."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from .measure import Job, measure
from .results import Comparison, Side
from .settings import Settings
from .workloads import ONE_CONNECTION, PLANS, Plan, Workload, load, scaled


@dataclass(frozen=True)
class Program:
    name: str
    job: Callable[[Workload, Plan], Job]
    """The job that reads a workload, with tables sized for a plan."""


def compare(
    weir: Program, peer: Program, targets: Mapping[str, float | None], settings: Settings
) -> Iterator[Comparison]:
    """One comparison for each chosen workload that `targets` names."""
    for name in settings.workloads:
        if name in targets:
            plan = scaled(PLANS[name], settings)
            yield compare_on(name, plan, weir, peer, targets[name], settings)


def compare_on(
    name: str, plan: Plan, weir: Program, peer: Program, target: float | None, settings: Settings
) -> Comparison:
    inputs = [load(plan, settings), load(ONE_CONNECTION, settings)]
    jobs = [program.job(workload, plan) for workload in inputs for program in (weir, peer)]
    ours, theirs, our_start, their_start = measure(jobs, settings)
    return Comparison(
        name, Side(weir.name, ours, our_start), Side(peer.name, theirs, their_start), target
    )
