"""A suite is a function from the settings to results. Add a module, and name it here."""

from collections.abc import Callable, Iterator

from ..results import Result
from ..settings import Settings
from . import engine, fast, fastclick, link, small, snort

SUITES: dict[str, Callable[[Settings], Iterator[Result]]] = {
    "count": fast.count,
    "flows": fast.flows,
    "match": fast.match,
    "streams": fast.streams,
    "fastclick": fastclick.run,
    "engine": engine.packets,
    "events": engine.events,
    "small": small.run,
    "link": link.run,
    "snort": snort.run,
}
