"""Workloads for a real Snort, made with the tests' builders."""

import random
from collections.abc import Iterable, Iterator

from support import provoke
from support.captures import MICROSECOND, pcap, timed
from support.connection import Connection
from support.headers import udp_frame

OPEN_AT_ONCE = 100
TLS_BYTES, HTTP_BYTES = 1024 * 1024, 256 * 1024  # one of each makes 80% TLS


def one_udp_flow(packets: int, frame_size: int) -> bytes:
    """The thesis's load: one flow from a packet generator, whose payload is zeros."""
    frame = udp_frame(("10.0.0.1", 1234), ("10.0.0.2", 5678), bytes(frame_size - 42))
    return pcap(timed([frame] * packets, step=MICROSECOND))


def vocabulary(choose: random.Random) -> list[str]:
    letters = "abcdefghijklmnopqrstuvwxyz"
    return ["".join(choose.choices(letters, k=choose.randint(2, 9))) for _ in range(5000)]


def tls_mix(pairs: int, seed: int) -> bytes:
    """Interleaved downloads, over TLS and over HTTP."""
    choose = random.Random(seed)
    words = vocabulary(choose)

    def connections() -> Iterator[Iterator[bytes]]:
        for number in range(pairs):
            client = f"10.1.{number // 250}.{number % 250 + 1}"
            secure = Connection((client, 40000), ("10.2.0.1", 443))
            yield iter(provoke.tls(secure, TLS_BYTES, choose))
            page = " ".join(choose.choices(words, k=HTTP_BYTES // 4)).encode()[:HTTP_BYTES]
            yield iter(_http(Connection((client, 40001), ("10.2.0.2", 80)), page))

    return interleaved(connections(), choose)


def interleaved(connections: Iterable[Iterable[bytes]], choose: random.Random) -> bytes:
    """A capture in which so many of the connections are open at once."""
    waiting = map(iter, connections)
    frames: list[bytes] = []
    running: list[Iterator[bytes]] = []
    while True:
        if len(running) < OPEN_AT_ONCE and (new := next(waiting, None)):
            running.append(new)
        if not running:
            return pcap(timed(frames, step=10 * MICROSECOND))
        picked = choose.choice(running)
        if frame := next(picked, None):
            frames.append(frame)
        else:
            running.remove(picked)


def _http(c: Connection, page: bytes) -> list[bytes]:
    request = b"GET /page.html HTTP/1.1\r\nHost: example.com\r\nUser-Agent: curl/8.5.0\r\n\r\n"
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n" % len(page)
    return [*c.handshake(), c.client.send(request), *provoke.download(c, head + page), *c.close()]
