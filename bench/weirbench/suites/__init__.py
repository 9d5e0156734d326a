"""A suite is a function from the settings to results. Add a module, and name it here."""

from collections.abc import Callable, Iterator

from ..results import Result
from ..settings import Settings
from . import (
    engine,
    fast,
    fastclick,
    filters,
    functions,
    halfback,
    ids,
    jpeg,
    layers,
    link,
    live,
    nfs,
    overload,
    proxy,
    small,
    snort,
    threads,
)

SUITES: dict[str, Callable[[Settings], Iterator[Result]]] = {
    "count": fast.count,
    "flows": fast.flows,
    "match": fast.match,
    "ids": ids.run,
    "hostile": ids.hostile,
    "streams": fast.streams,
    "layers": layers.run,
    "rubik": layers.paper_loads,
    "optimiser": layers.optimiser,
    "threads": threads.run,
    "live": live.run,
    "fastclick": fastclick.run,
    "engine": engine.packets,
    "events": engine.events,
    "filters": filters.run,
    "functions": functions.run,
    "floods": overload.run_floods,
    "soak": overload.run_soak,
    "small": small.run,
    "link": link.run,
    "snort": snort.run,
    "halfback": halfback.run,
    "nfs": nfs.run,
    "jpeg": jpeg.run,
    "proxy": proxy.run,
}
