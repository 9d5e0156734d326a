"""Flow completion times over a lossy path, with and without Halfback. See docs/performance.md."""

import random
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from math import hypot, sqrt
from pathlib import Path
from statistics import fmean, stdev

from support.chain import chain_on
from support.host import Host
from support.network import Network, can_make_namespaces, system_tool

from ..results import Figure, Missing, Result
from ..settings import BUILD, Settings

FLOWS = 3200
AT_ONCE = 16  # more would queue for a small machine's processors, and time that instead
SIZE = 100_000
LOSS_PERCENT = 5
TARGET_PERCENT = 80
DELAY = """
    require(package "weir");
    FromDevice(left, PROMISC true, BURST 32) -> DelayLine(30ms) -> ToInterface(right);
    FromDevice(right, PROMISC true, BURST 32) -> DelayLine(30ms) -> ToInterface(left);
"""


def run(settings: Settings) -> Iterator[Result]:
    if not (can_make_namespaces() and system_tool("nginx") and system_tool("nft")):
        yield Missing("halfback", "it needs network namespaces, nginx and nftables", failed=False)
        return
    each = max(2, settings.scaled(FLOWS) // AT_ONCE)
    # No flow of the test is UDP, so that scope leaves a plain bridge.
    plain, helped = (completion_times(scope, each) for scope in ("udp", "tcp"))

    for name, times in (("without", plain), ("with", helped)):
        unit = f"ms ± {margin(times):.0f}, {len(times):,} flows"
        yield Figure(f"halfback: mean completion time {name} it", fmean(times), unit)
    percent = 100 * fmean(helped) / fmean(plain)
    spread = percent * hypot(*(margin(times) / fmean(times) for times in (plain, helped)))
    yield Figure("halfback: with it, against without", percent, f"% ± {spread:.1f}", TARGET_PERCENT)


def margin(times: list[float]) -> float:
    """Half of the mean's 95% confidence interval."""
    return 1.96 * stdev(times) / sqrt(len(times))


def completion_times(scope: str, each: int) -> list[float]:
    """In milliseconds, from before the SYN to the last byte, in new namespaces."""
    with (
        tempfile.TemporaryDirectory() as folder,
        chain_on(Host(BUILD / "weir", Path(folder)), BUILD) as chain,
    ):
        (chain.directory / "file").write_bytes(random.Random(1).randbytes(SIZE))
        network = Network(chain, hops=2)
        lossy, far = network.hops
        lossy.ip(
            "link add name both up type bridge",
            *(f"link set {side} master both" for side in ("left", "right")),
        )
        lossy.drop(f"ip protocol tcp numgen random mod 100 < {LOSS_PERCENT}", "bridge", "forward")
        network.run(DELAY, where=far)
        network.run("conf/halfback.click", A="left", B="right", SCOPE=scope)
        network.nginx()
        network.curl("peer")  # ARP is not part of the first flows

        def fetch(_: int) -> list[float]:
            report = "%{exitcode} %{size_download} %{time_total}\n"
            options = [
                "--header",
                "Connection: close",
                "--output",
                "/dev/null",
                "--write-out",
                report,
            ]
            rows = (
                network.curl(f"file?[1-{each}]", *options, seconds=300).stdout.decode().splitlines()
            )
            if [row.split()[:2] for row in rows] != [["0", str(SIZE)]] * each:
                raise OSError(f"a download failed: {rows}")
            return [float(row.split()[2]) * 1000 for row in rows]

        with ThreadPoolExecutor(AT_ONCE) as pool:
            return [time for times in pool.map(fetch, range(AT_ONCE)) for time in times]
