"""Single requests that show, before any timing, that a proxy does the work that it should."""

import ssl
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection

from ..checks import Failure
from . import origin, rules, tls
from .loads import Load
from .process import LOOPBACK

TIMEOUT = 10  # seconds


def connect(port: int, identity: tls.Identity | None = None) -> HTTPConnection:
    if identity is None:
        return HTTPConnection(LOOPBACK, port, timeout=TIMEOUT)
    context = ssl.create_default_context(cafile=identity.certificate)
    return HTTPSConnection(LOOPBACK, port, timeout=TIMEOUT, context=context)


def expect(connection: HTTPConnection, path: str, status: int, body: bytes | None = None) -> None:
    try:
        connection.request("GET", path)
        reply = connection.getresponse()
        found = reply.read()
    except (OSError, HTTPException) as error:
        raise Failure(f"{path} got no reply ({error!r})") from error
    if reply.status != status:
        raise Failure(f"{path} got status {reply.status}, not {status}")
    if body is not None and found != body:
        raise Failure(f"{path} got {len(found)} bytes that begin {found[:40]!r}, not {body[:40]!r}")


def check(load: Load, port: int, identity: tls.Identity) -> None:
    """Checks the body, the forwarded headers and every rule. This also fills a cache."""

    def fetch(path: str, status: int, body: bytes | None = None) -> None:
        with closing(connect(port, identity if load.tls else None)) as connection:
            expect(connection, path, status, body)

    fetch(load.path, 200, origin.body(load))
    fetch(origin.FORWARDED_PATH, 200, f"{LOOPBACK} {'https' if load.tls else 'http'}".encode())
    for url in rules.blocked_urls(load.rules):
        fetch(url, 403)
