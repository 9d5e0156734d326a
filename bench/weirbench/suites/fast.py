"""Each of Weir's graphs beside the tool that people use for that job today."""

from collections.abc import Iterator

from .. import graphs, peers
from ..pairs import Program, compare
from ..results import Result
from ..settings import Settings
from ..workloads import PLANS


def count(settings: Settings) -> Iterator[Result]:
    weir = Program("count.click", lambda workload, _: graphs.count(workload))
    targets = {"short": 8, "bulk": 4, "lossy": 4}
    return compare(weir, Program("libnids", peers.libnids), targets, settings)


def flows(settings: Settings) -> Iterator[Result]:
    weir = Program("flows.click", lambda workload, _: graphs.flows(workload))
    peer = Program("Suricata", peers.suricata_flows)
    return compare(weir, peer, dict.fromkeys(PLANS, 5), settings)


def match(settings: Settings) -> Iterator[Result]:
    for patterns in (50, 1000):
        yield from _match(patterns, settings)


def streams(settings: Settings) -> Iterator[Result]:
    # Not on short, where creating 400,000 files would time the file system alone.
    weir = Program("streams.click", lambda workload, _: graphs.streams(workload))
    return compare(weir, Program("tcpflow", peers.tcpflow), {"bulk": 2, "lossy": None}, settings)


def _match(patterns: int, settings: Settings) -> Iterator[Result]:
    weir = Program(
        f"match.click, {patterns:,} patterns", lambda workload, _: graphs.match(workload, patterns)
    )
    peer = Program(
        "Suricata", lambda workload, load: peers.suricata_match(workload, load, patterns)
    )
    return compare(weir, peer, dict.fromkeys(PLANS, 3), settings)
