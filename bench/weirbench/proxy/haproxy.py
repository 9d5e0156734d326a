"""HAProxy as a peer."""

from pathlib import Path

from support.network import system_tool

from . import tls
from .loads import MB, Load
from .process import LOOPBACK, Command, Program

# HAProxy reserves two descriptors for each client. It needs fewer, because the server's `maxconn`
# bounds the pool, so `no strict-limits` lets it take 10,000 clients under a limit of 20,000.
CONFIGURATION = """
global
    nbthread 1
    maxconn {connections}
    no strict-limits
    tune.pool-low-fd-ratio 90
    tune.pool-high-fd-ratio 95
    tune.pipesize 262144

cache replies
    total-max-size 16
    max-age 3600

listen proxy
    mode http
    bind {address}:{port} backlog 65535 defer-accept {tls}
    timeout connect 10s
    timeout client 600s
    timeout server 600s
    option http-keep-alive
    option tcp-smart-accept
    option tcp-smart-connect
    http-reuse always
    option forwardfor
    http-request set-header X-Forwarded-Proto {scheme}
    {settings}
    server origin {address}:{origin} maxconn 1024 pool-purge-delay 600s
"""


def program(load: Load, origin: int, identity: tls.Identity) -> Program:
    settings = []
    if load.size >= MB:
        settings.append("option splice-response")
    if load.cached:
        settings += ["http-request cache-use replies", "http-response cache-store replies"]
    tls_options = f"ssl crt {identity.certificate} ssl-min-ver {tls.VERSION} alpn h2,http/1.1"

    def configure(directory: Path, port: int) -> Command:
        path = directory / "haproxy.cfg"
        path.write_text(
            CONFIGURATION.format(
                address=LOOPBACK,
                origin=origin,
                port=port,
                connections=load.clients + 2048,
                scheme="https" if load.tls else "http",
                tls=tls_options if load.tls else "",
                settings="\n    ".join(settings),
            )
        )
        return [system_tool("haproxy") or "haproxy", "-db", "-f", path]

    return Program("HAProxy", configure)
