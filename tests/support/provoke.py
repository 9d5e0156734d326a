"""Makes traffic that Snort has something to say about."""

import random
import re
import struct
from collections.abc import Iterator

from support.connection import Connection
from support.headers import TCP, UDP, ethernet, fragments, ip, ipv4, tcp, udp, udp_frame
from support.rule_messages import certificate_chain

SERVER = "10.200.0.1"


def contents_of(rule: str) -> Iterator[tuple[bytes, str]]:
    """Each content that a rule wants, and the modifiers that follow it."""
    for text, modifiers in re.findall(r'content:"((?:[^"\\]|\\.)*)";(.*?)(?=content:|$)', rule):
        parts = re.sub(r"\\(.)", r"\1", text).split("|")
        pieces = (bytes.fromhex(p) if n % 2 else p.encode() for n, p in enumerate(parts))
        yield b"".join(pieces), modifiers


def against_rules(rules: str, clients: int = 62500) -> list[bytes]:
    """A DNS query or an HTTP request for each rule that is simple enough. Most of them fire. With
    fewer clients than rules, ports are reused."""
    frames = []
    for number, rule in enumerate(rules.splitlines()):
        client = (f"10.100.{number % clients // 250}.{number % clients % 250 + 1}", 40000)
        contents = list(contents_of(rule))
        if re.match(r"alert udp \S+ any -> \S+ 53 ", rule):
            question = b"".join(content for content, _ in contents) + b"\0\1\0\1"
            query = struct.pack("!3H6x", number, 0x0100, 1) + question
            frames.append(udp_frame(client, (SERVER, 53), query))
        elif re.match(r"alert tcp \S+ any -> \S+ \$HTTP_PORTS ", rule):
            uri = b"".join(c for c, modifiers in contents if "http_uri" in modifiers)
            header = b"".join(c for c, modifiers in contents if "http_header" in modifiers)
            request = b"GET /%s HTTP/1.1\r\n%s\r\n\r\n" % (uri.lstrip(b"/"), header.strip())
            # In two segments, so that only a Snort that sees one flow can match.
            first = number // clients << 16
            c = Connection(client, (SERVER, 80), client_isn=first + 1000, server_isn=first + 5000)
            frames += [*c.handshake(), c.client.send(request[:7]), c.client.send(request[7:])]
            frames += [c.server.send(b"HTTP/1.1 204 No Content\r\n\r\n"), *c.close()]
    return frames


def against_the_decoder() -> list[bytes]:
    """Packets that would lose an alert, or crash the thesis's Snort, if called checked."""
    a, b = ("10.150.0.1", 1000), (SERVER, 80)
    segments = [tcp(a, b, 1, 1, flags) for flags in ("", "SF", "FPU", "SR", "AU")]
    for options in ("01010102", "02000101", "0103030f", "fe040000", "0101080a"):
        segments.append(tcp(a, b, 1, 0, "S", options=bytes.fromhex(options)))
    segments += [tcp((a[0], 0), b, 1, 0, "S"), tcp(a, b, 674711609, 0, "S"), bytes(10)]
    datagrams = [ip(a[0], b[0], TCP, segment) for segment in segments]
    datagrams.append(ipv4(a[0], b[0], UDP, udp(a, b, b"x"), options=b"\1\1\1\7"))
    datagrams += fragments(a[0], b[0], UDP, udp(a, b, bytes(5000)), 1480)
    frames = [ethernet(datagram) for datagram in datagrams]
    frames += [
        udp_frame((source, 1), b) for source in (SERVER, "127.0.0.1", "0.0.0.1", "224.0.0.1")
    ]
    return frames


def tls(
    connection: Connection, size: int, choose: random.Random, ending: bytes = b""
) -> list[bytes]:
    """A TLS 1.2 handshake, then `size` bytes from the server. Snort's `ssl` whitelists it.

    `ending` replaces the last of those bytes.
    """

    def record(kind: int, body: bytes) -> bytes:
        return struct.pack("!BHH", kind, 0x0303, len(body)) + body

    def handshake(kind: int, body: bytes) -> bytes:
        return record(22, bytes([kind]) + len(body).to_bytes(3) + body)

    client, server = connection.client, connection.server
    hello = b"\3\3" + choose.randbytes(32) + b"\0"
    finished = record(20, b"\1") + record(22, choose.randbytes(40))
    chain = certificate_chain({}, choose.randbytes(650))
    offer = handshake(2, hello + b"\xc0\x2f\0") + handshake(11, chain)
    frames = [
        *connection.handshake(),
        client.send(handshake(1, hello + b"\0\2\xc0\x2f\1\0")),
        server.send(offer + handshake(12, choose.randbytes(300)) + handshake(14, b"")),
        client.send(handshake(16, choose.randbytes(66)) + finished),
        server.send(finished),
        client.send(record(23, choose.randbytes(400))),
    ]
    sizes = (min(16384, size - at) for at in range(0, size, 16384))
    data = b"".join(record(23, choose.randbytes(part)) for part in sizes)
    data = data[: len(data) - len(ending)] + ending
    return [*frames, *download(connection, data), *connection.close()]


def download(connection: Connection, data: bytes) -> Iterator[bytes]:
    """Full segments from the server, and an ACK for every second one."""
    for number, at in enumerate(range(0, len(data), 1460)):
        yield connection.server.send(data[at : at + 1460])
        if number % 2:
            yield connection.client.ack()
