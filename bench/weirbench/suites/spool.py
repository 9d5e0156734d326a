"""The replies of Apache with few workers, when half of its clients are slow.

See docs/performance.md.
"""

from collections.abc import Iterator

from support.apache import apache, apache_obstacle
from support.network import CLIENT

from ..results import Figure, Missing, Result
from ..settings import Settings
from ..site import ALONE, ORIGIN_PORT, PROXIED, PROXY_PORT, Site, site_obstacle

# The paper had 512 workers and 1,200 clients of each kind. These are a sixteenth of those.
WORKERS, CLIENTS = 32, 75
SLOW_KILOBITS = (175, 1000, 4000)
WARM_UP_SECONDS, SECONDS = 5, 30
TARGET = 9
SPOOLED = "under SpoolBody"
PAGE, LINES = "page.php", 800
SCRIPT = f'<?php for ($line = 0; $line < {LINES}; ++$line) printf("%0999d\\n", $line);'
# Apache refuses to serve as root, which is the only user in the namespace.
AS_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]


def run(settings: Settings) -> Iterator[Result]:
    if obstacle := site_obstacle() or apache_obstacle():
        yield Missing("spool", obstacle, failed=False)
        return
    seconds = settings.scaled(SECONDS)
    for kilobits in SLOW_KILOBITS:
        title = f"spool: slow clients at {kilobits:,} kbit/s"
        rates = {
            name: replies_per_second(name, kilobits, seconds) for name in (ALONE, PROXIED, SPOOLED)
        }
        for name, rate in rates.items():
            yield Figure(f"{title}, Apache {name}", rate, "replies/s")
        ratio = rates[SPOOLED] / (rates[ALONE] or 1 / seconds)
        unit = "times" if rates[ALONE] else "times or more, since Apache alone finished no reply"
        yield Figure(f"{title}, {SPOOLED} against {ALONE}", ratio, unit, least=TARGET)


def replies_per_second(name: str, kilobits: int, seconds: int) -> float:
    with Site(offload=True) as site:
        (site.folder / PAGE).write_bytes(b"".join(b"%0999d\n" % line for line in range(LINES)))
        sources = site.give_links(CLIENTS, 1000 * kilobits) + [CLIENT] * CLIENTS
        wrapper = [*site.link.server, *AS_USER, *(site.delegated if name == SPOOLED else [])]
        if name == SPOOLED:
            site.module("FrameHTTP -> SpoolBody ->")
        if name == PROXIED:
            site.nginx_proxy("proxy_buffers 16 16k; proxy_read_timeout 600s;")
        address, directives = f"0.0.0.0:{ORIGIN_PORT}", "KeepAlive Off"
        with apache(site.servers, address, {PAGE: SCRIPT}, WORKERS, directives, wrapper):
            port = PROXY_PORT if name == PROXIED else ORIGIN_PORT
            done = site.download(sources, port, PAGE, WARM_UP_SECONDS + seconds)
    return sum(each.ended_at > WARM_UP_SECONDS for each in done) / seconds
