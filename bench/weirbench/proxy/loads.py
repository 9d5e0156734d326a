"""The loads of the proxy suite, and the target for each."""

from dataclasses import dataclass
from typing import Literal

KB = 1024
MB = 1024 * KB


@dataclass(frozen=True)
class Load:
    title: str
    target: float | None
    """The least ratio wanted, in requests per CPU-second."""
    client: Literal["wrk", "h2load"] = "wrk"
    clients: int = 64
    outstanding: int = 1
    """The pipelined requests or HTTP/2 streams that each client keeps open."""
    size: int = KB
    """Of a reply's body, in bytes."""
    keep_alive: bool = True
    tls: bool = False
    http2: bool = False
    cached: bool = False
    pipeline: int = 0
    """Weir's PIPELINE setting, or 0 for its default. The peers have no such feature."""
    rules: int = 0
    """If there are URL rules, Weir is compared with itself and not with the peers."""
    quota: int = 0
    """If set, each h2load client makes this many requests for every second of the duration, and
    the run lasts until all are answered."""
    idle_memory: bool = False
    """Whether to measure Weir's memory with this many idle clients too."""

    @property
    def path(self) -> str:
        return f"/{'cached' if self.cached else 'files'}/pages/index-{self.size}.html"


# The TLS loads use h2load, which reports the cipher and never resumes a session. So does xOMB's
# load, because wrk would wait for all ten replies before it sent another request.
LOADS = {
    "small": Load("1 KB, 64 keep-alive clients", 1.2),
    "collapsed": Load("1 KB, 64 keep-alive clients, PIPELINE=16", 1.4, pipeline=16),
    "xomb": Load(
        "1 KB, 100 clients with 10 requests outstanding, PIPELINE=16",
        1.8,
        client="h2load",
        clients=100,
        outstanding=10,
        pipeline=16,
    ),
    "large": Load("1 MB, 16 keep-alive clients", 1.0, clients=16, size=MB),
    "connect": Load("1 KB, new connections", 1.0, keep_alive=False),
    "tls": Load("1 KB, TLS, 64 keep-alive clients", 1.0, client="h2load", tls=True),
    # A timed run of h2load never ends if its clients reconnect.
    "tls-connect": Load(
        "1 KB, TLS, new connections", 1.0, client="h2load", tls=True, keep_alive=False, quota=20
    ),
    "http2": Load(
        "1 KB, HTTP/2 over TLS, 16 clients with 10 streams",
        1.2,
        client="h2load",
        clients=16,
        outstanding=10,
        tls=True,
        http2=True,
    ),
    "cache": Load("1 KB, cache hits, 64 keep-alive clients", 1.2, cached=True),
    # A timed run would not notice a client that was never served.
    "crowd": Load(
        "1 KB, 10,000 clients", None, client="h2load", clients=10_000, quota=2, idle_memory=True
    ),
    "rules": Load("4 KB, 285 URL rules", 0.9, size=4 * KB, rules=285),
}
