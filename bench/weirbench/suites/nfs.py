"""Postmark's mix over a slow link, directly and through conf/nfs.click. See docs/performance.md."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.host import Host
from support.libnfs import Client
from support.nfs import ganesha, nfs_obstacle
from support.postmark import FILES, TRANSACTIONS, Postmark
from support.proxy import Proxies, Servers

from ..results import Figure, Missing, Result
from ..settings import BUILD, Settings

ROUND_TRIP_SECONDS = 0.1
TARGET_PERCENT = 50


def run(settings: Settings) -> Iterator[Result]:
    if obstacle := nfs_obstacle():
        yield Missing("nfs", obstacle, failed=False)
        return

    def seconds_for(client: Client) -> float:
        start = time.monotonic()
        Postmark(client, settings.seed).run(settings.scaled(FILES), settings.scaled(TRANSACTIONS))
        return time.monotonic() - start

    with (
        tempfile.TemporaryDirectory() as folder,
        Servers(Path(folder)) as servers,
        ganesha(servers) as server,
    ):
        direct, behind_proxy = server.link(ROUND_TRIP_SECONDS), server.link(ROUND_TRIP_SECONDS)
        start_proxy = Proxies(Host(BUILD / "weir", servers.directory), servers)
        proxy = start_proxy("conf/nfs.click", BACKENDS=behind_proxy.address)
        # Each run mounts its own folder, so that no path needs more than one LOOKUP.
        clients = []
        for name, port in (("direct", direct.port), ("proxied", proxy.port)):
            server.mount().call("mkdir", f"/{name}")
            clients.append(server.mount(port, name))
        direct.calls.clear()
        behind_proxy.calls.clear()
        # Both runs spend nearly all their time waiting, so they can go side by side.
        with ThreadPoolExecutor() as pool:
            without, with_proxy = pool.map(seconds_for, clients)
        proxy.stop()

    for name, seconds, link in (("without", without, direct), ("with", with_proxy, behind_proxy)):
        calls = ", ".join(f"{count:,} {call}" for call, count in Counter(link.calls).most_common())
        yield Figure(f"nfs: Postmark's mix {name} the proxy", seconds, f"s; the server got {calls}")
    yield Figure("nfs: with it, against without", 100 * with_proxy / without, "%", TARGET_PERCENT)
