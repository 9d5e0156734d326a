"""Workloads for rule engines, beyond the generator's."""

import gzip
import random
import struct
from collections.abc import Iterator
from pathlib import Path

from support import provoke
from support.captures import frames_of
from support.connection import Connection
from support.headers import udp_frame
from support.rule_text import HTTP_PORT, Rule

from .settings import WORK, Settings
from .snort_traffic import interleaved, vocabulary

STREAM_SIZE = 256 * 1024
SEGMENT_SIZE = 1448
SHORT = 5
REQUEST = b"GET /%s HTTP/1.1\r\nHost: example.com\r\nUser-Agent: curl/8.5.0\r\n\r\n"


def words(choose: random.Random) -> bytes:
    return " ".join(choose.choices(vocabulary(choose), k=STREAM_SIZE // 4)).encode()[:STREAM_SIZE]


def short_runs(unit: bytes, choose: random.Random) -> bytes:
    """Too short for the scanner to pass over."""
    runs = (unit * choose.randrange(20, 256) for _ in range(STREAM_SIZE // 20))
    return b".".join(runs)[:STREAM_SIZE]


def lures(rules: list[Rule], port: int, choose: random.Random) -> bytes:
    """Nothing but the fast patterns of those rules on a port that ask for more than that."""
    patterns = [pattern for pattern, is_all in _fast_patterns(rules, port) if not is_all]
    return b" ".join(choose.choices(patterns, k=STREAM_SIZE // 2))[:STREAM_SIZE]


def dense_lures(rules: list[Rule], port: int, choose: random.Random) -> bytes:
    """The shortest fast patterns on a port, with nothing between them."""
    patterns = [pattern for pattern, _ in _fast_patterns(rules, port) if len(pattern) <= SHORT]
    return b"".join(choose.choices(patterns, k=STREAM_SIZE))[:STREAM_SIZE]


def _fast_patterns(rules: list[Rule], port: int) -> Iterator[tuple[bytes, bool]]:
    """Each with whether it is all that its rule seeks."""
    for rule in rules:
        contents = [o for o in rule.options if o.name == "content" and not o.negated]
        on_port = rule.source_port == port if port == HTTP_PORT else rule.destination_port == port
        if on_port and contents:
            best = max(contents, key=lambda o: ("fast_pattern" in o.modifiers, len(o.content)))
            yield best.content, len(contents) == 1 and not rule.value("pcre")


def transfers(port: int, data: bytes, count: int, turn: int) -> bytes:
    """Connections that each carry `data`: as a download on HTTP's port, or else to the server.

    The server then answers after each `turn` bytes, a whole number of segments.
    """

    def frames(number: int) -> list[bytes]:
        c = Connection((_client(number), 40000), ("10.2.0.1", port))
        opening = c.handshake()
        if port == HTTP_PORT:
            return [*opening, *_get(c, b"page", data), *c.close()]
        sent = []
        for at in range(0, len(data), SEGMENT_SIZE):
            if at and at % turn == 0:
                sent.append(c.server.send(b"ok\n"))
            sent.append(c.client.send(data[at : at + SEGMENT_SIZE]))
        return [*opening, *sent, c.server.ack(), *c.close()]

    return interleaved(map(frames, range(count)), random.Random(1))


def mixed(planted: list[str], settings: Settings) -> tuple[Path, int]:
    """Visits: a DNS look-up, four pages on one connection, two of them gzipped, and TLS."""
    choose = random.Random(settings.seed)
    text, names = words(choose), vocabulary(choose)

    def connections() -> Iterator[list[bytes]]:
        for number in range(settings.scaled(4000)):
            client, name = _client(number), choose.choice(names).encode()
            asker, resolver = (client, 50000), ("10.2.0.53", 53)
            question = bytes([len(name)]) + name + b"\7example\0\0\1\0\1"
            yield [
                udp_frame(asker, resolver, struct.pack("!3H6x", 1, 0x0100, 1) + question),
                udp_frame(resolver, asker, struct.pack("!3H6x", 1, 0x8183, 1) + question),
            ]
            web = Connection((client, 40001), ("10.2.0.2", HTTP_PORT))
            frames = web.handshake()
            for page in range(4):
                start, size = choose.randrange(STREAM_SIZE // 2), choose.randint(200, 12_000)
                body = text[start : start + size] + choose.choice(planted).encode() * (page == 1)
                frames += _get(web, name, body, zipped=(number + page) % 2 == 0)
            yield frames + web.close()
            secure = Connection((client, 40002), ("10.2.0.1", 443))
            yield provoke.tls(secure, choose.randint(2000, 100_000), choose)

    path = WORK / "workloads" / f"visits-{settings.seed}-{settings.scale}.pcap"
    if not path.exists():
        path.with_suffix(".partial").write_bytes(interleaved(connections(), choose))
        path.with_suffix(".partial").rename(path)
    return path, sum(1 for _ in frames_of(path.read_bytes()))


def _client(number: int) -> str:
    return f"10.1.{number // 250}.{number % 250 + 1}"


def _get(c: Connection, name: bytes, body: bytes, *, zipped: bool = False) -> list[bytes]:
    coding = b"Content-Encoding: gzip\r\n" * zipped
    body = gzip.compress(body, mtime=0) if zipped else body
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n%sContent-Length: %d\r\n\r\n"
    return [c.client.send(REQUEST % name), *provoke.download(c, head % (coding, len(body)) + body)]
