"""The memory that slow clients take, for pages from one template. See docs/performance.md."""

import http.client
import random
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from support.network import SERVER

from ..proxy.process import Server
from ..results import Figure, Missing, Result
from ..settings import Settings
from ..site import ALONE, ORIGIN_PORT, PROXIED, Site, site_obstacle
from ..template import fill_in, make_template

CLIENTS = 240
# Each has a link of its own, on which a page takes about 16 s.
BITS_PER_SECOND = 175e3
ARRIVAL_SECONDS = 2
SAMPLE_SECONDS = (3, 4, 5, 6, 7)
TARGET = 7
SHARED = "under ShareChunks"
NGINX, APPLICATION = "nginx with server-side includes", "an event-driven application"
PAGE = "page.html"


def run(settings: Settings) -> Iterator[Result]:
    if obstacle := site_obstacle():
        yield Missing("share", obstacle, failed=False)
        return
    template = make_template(random.Random(settings.seed))
    for server in (NGINX, APPLICATION):
        totals = {}
        for name in (ALONE, PROXIED, SHARED):
            parts = memory_per_client(server, name, template, CLIENTS)
            totals[name] = sum(parts.values())
            unit = "KB a client: " + ", ".join(f"{size:.1f} {part}" for part, size in parts.items())
            yield Figure(f"share: {server} {name}", totals[name], unit)
        ratio = totals[ALONE] / totals[SHARED]
        yield Figure(f"share: {server}, {ALONE} against {SHARED}", ratio, "times", least=TARGET)


def memory_per_client(server: str, name: str, template: bytes, count: int) -> dict[str, float]:
    """The growth in KB since before the clients came, while all of them are in mid-page."""
    with Site() as site, ThreadPoolExecutor(count) as pool:
        servers = start(site, server, name, template)
        port = servers[-1].port
        first, *sockets = site.link.open_sockets(site.link.client, count + 1, socket.AF_INET)
        download(first, port, template, 0)
        for client, address in zip(sockets, site.give_links(count, BITS_PER_SECOND), strict=True):
            client.bind((address, 0))
        before, began = memory(site, servers), time.monotonic()
        downloads = [
            pool.submit(download, client, port, template, ARRIVAL_SECONDS * number / count)
            for number, client in enumerate(sockets)
        ]
        samples = []
        for second in SAMPLE_SECONDS:
            time.sleep(max(began + second - time.monotonic(), 0))
            waiting = sum(not each.done() for each in downloads)
            now = memory(site, servers)
            samples.append({part: (now[part] - before[part]) / waiting / 1000 for part in now})
        site.link.tc("qdisc delete dev left root")
        for each in downloads:
            each.result()
    return {part: median(sample[part] for sample in samples) for part in before}


def start(site: Site, server: str, name: str, template: bytes) -> list[Server]:
    """The last of the servers is the one that clients connect to."""
    (site.folder / PAGE).write_bytes(template)
    servers = [site.module("FrameHTTP -> ShareChunks ->")] if name == SHARED else []
    wrapper = site.delegated if name == SHARED else []
    if server == NGINX:
        servers.append(site.nginx("ssi on;", wrapper))
    else:
        package = Path(__file__).parents[2]
        command = [sys.executable, "-m", "weirbench.page_server", site.folder / PAGE, ORIGIN_PORT]
        servers.append(site.start(["env", "-C", package, *wrapper, *command], ORIGIN_PORT))
    # A page that nginx put in a temporary file would take the kernel's page cache instead.
    buffers = "proxy_max_temp_file_size 0; proxy_buffers 32 16k;"
    return [*servers, site.nginx_proxy(buffers)] if name == PROXIED else servers


def download(client: socket.socket, port: int, template: bytes, delay: float) -> None:
    time.sleep(delay)
    client.connect((SERVER, port))
    user = random.Random(client.getsockname()[1]).randbytes(28).hex().encode()
    client.sendall(b"GET /%s?%s HTTP/1.1\r\nHost: example.test\r\n\r\n" % (PAGE.encode(), user))
    with http.client.HTTPResponse(client) as reply:
        reply.begin()
        if reply.read() != fill_in(template, user):
            raise OSError("a client has got the wrong page")


def memory(site: Site, servers: list[Server]) -> dict[str, int]:
    """The kernel's part is what the server's TCP and Unix sockets hold to send and to be read."""
    command = [*site.link.server, "ss", "--memory", "--numeric", "--tcp", "--unix"]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    found = re.findall(r"skmem:\(r(\d+),rb\d+,t(\d+),tb\d+,f\d+,w(\d+)", listing)
    return {
        "in processes": sum(server.resident_bytes() for server in servers),
        "in the kernel": sum(
            int(read) + max(int(sent), int(queued)) for read, sent, queued in found
        ),
    }
