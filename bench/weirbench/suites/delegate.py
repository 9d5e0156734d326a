"""What a module that only forwards bytes costs a server. See docs/performance.md."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import median

from support.network import SERVER, system_tool

from ..measure import pinned
from ..proxy import clients
from ..proxy.loads import Load
from ..proxy.process import Server
from ..results import Figure, Missing, Result
from ..settings import Settings
from ..site import ALONE, PROXIED, Site, site_obstacle

RELAYED, FRAMED = "under a module that relays", "under a module that frames HTTP"
STAGES = {RELAYED: "", FRAMED: "FrameHTTP ->"}
# By default nginx opens a connection to its server for each request, as a module needs a pair.
PROXIES = {PROXIED: False, "behind nginx that keeps its connections to the server": True}
LOAD = Load("delegate", target=None, size=1024, keep_alive=False)
BITS_PER_SECOND = 1e9
TARGET_PERCENT = 75


def run(settings: Settings) -> Iterator[Result]:
    others = sorted(os.sched_getaffinity(0) - {settings.cpu})
    obstacle = site_obstacle() or (
        None if others and system_tool("wrk") else "it needs wrk and 2 cores"
    )
    if obstacle:
        yield Missing("delegate", obstacle, failed=False)
        return
    rates: dict[str, list[float]] = {name: [] for name in (ALONE, *PROXIES, *STAGES)}
    costs: dict[str, list[float]] = {name: [] for name in rates}
    with ExitStack() as stack:
        sites = {name: stack.enter_context(Site(offload=True)) for name in rates}
        servers = {name: start(site, name, settings.cpu) for name, site in sites.items()}
        for _ in range(settings.repeats):
            for name, site in sites.items():
                before = sum(server.cpu_seconds() for server in servers[name])
                where = (site.folder, SERVER, site.link.client)
                done = clients.run(
                    LOAD, servers[name][-1].port, settings.seconds, others[0], *where
                )
                spent = sum(server.cpu_seconds() for server in servers[name]) - before
                rates[name].append(done.replies / done.seconds)
                costs[name].append(1e6 * spent / done.replies)

    for name in rates:
        unit = f"connections/s, at {median(costs[name]):.1f} µs of the servers' core each"
        yield Figure(f"delegate: nginx {name}", median(rates[name]), unit)
    for name in STAGES:
        for peer, least in ((ALONE, TARGET_PERCENT), *((proxy, 100) for proxy in PROXIES)):
            percent = 100 * median(
                ours / its for ours, its in zip(rates[name], rates[peer], strict=True)
            )
            target = least if name == RELAYED else None
            yield Figure(f"delegate: {name}, against {peer}", percent, "%", least=target)


def start(site: Site, name: str, cpu: int) -> list[Server]:
    """The last of the servers is the one that clients connect to. All share one core."""
    file = site.folder / LOAD.path[1:]
    file.parent.mkdir(parents=True)
    file.write_bytes(b"x" * LOAD.size)
    site.link.set_rate(BITS_PER_SECOND)
    on_core = pinned([], cpu)
    if name in STAGES:
        return [site.module(STAGES[name], on_core), site.nginx(wrapper=[*on_core, *site.delegated])]
    origin = site.nginx(wrapper=on_core)
    return [origin, site.nginx_proxy("", on_core, PROXIES[name])] if name in PROXIES else [origin]
