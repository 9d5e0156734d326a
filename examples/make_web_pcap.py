#!/usr/bin/env python3
"""Writes web.pcap, the example capture, to standard output. Its addresses and names are made up.

examples/make_web_pcap.py > examples/web.pcap
"""

import struct
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.captures import MILLISECOND, pcap, timed
from support.connection import Connection
from support.headers import icmp_frame, packed, udp_frame

LAPTOP, STRANGER, RESOLVER, WEB = "192.0.2.10", "203.0.113.66", "192.0.2.1", "198.51.100.80"
LAPTOP_V6, WEB_V6 = "2001:db8::10", "2001:db8:1::80"
SITE = "www.example.com"


def request(target: str, agent: str = "curl/8.5.0") -> bytes:
    return f"GET {target} HTTP/1.1\r\nHost: {SITE}\r\nUser-Agent: {agent}\r\n\r\n".encode()


def reply(status: str, body: str) -> bytes:
    head = f"HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {len(body)}\r\n"
    return f"{head}\r\n{body}".encode()


def look_up() -> list[bytes]:
    name = b"".join(bytes([len(label)]) + label.encode() for label in SITE.split("."))
    question = name + struct.pack("!xHH", 1, 1)
    answer = struct.pack("!HHHIH", 0xC00C, 1, 1, 300, 4) + packed(WEB)
    asker, resolver = (LAPTOP, 53211), (RESOLVER, 53)
    return [
        udp_frame(asker, resolver, struct.pack("!4H4x", 7, 0x0100, 1, 0) + question),
        udp_frame(resolver, asker, struct.pack("!4H4x", 7, 0x8180, 1, 1) + question + answer),
    ]


def ping() -> list[bytes]:
    body = struct.pack("!HH", 1, 1) + b"are you there?"
    return [icmp_frame(LAPTOP, WEB, 8, body=body), icmp_frame(WEB, LAPTOP, 0, body=body)]


def download() -> list[bytes]:
    """A reply that takes several segments."""
    c = Connection((LAPTOP, 49152), (WEB, 80))
    levels = "".join(f"day {day:3}: the river is at {90 + day * 7 % 31} cm\n" for day in range(100))
    data = reply("200 OK", levels)
    frames = [*c.handshake(), c.client.send(request("/levels.txt"))]
    for at in range(0, len(data), 1460):
        frames += [c.server.send(data[at : at + 1460]), c.client.ack()]
    return frames + c.close()


def evasion() -> list[bytes]:
    """A request that is cut inside `/etc/passwd` and sent second half first."""
    c = Connection((STRANGER, 40404), (WEB, 80))
    data = request("/download?file=../../etc/passwd")
    cut = data.index(b"sswd")
    return [
        *c.handshake(),
        c.client.send(data[cut:], at=cut),
        c.server.ack(0),
        c.client.send(data[:cut], at=0),
        c.server.send(reply("403 Forbidden", "No.\n")),
        *c.close(),
    ]


def frames() -> list[bytes]:
    over_ipv6 = Connection((LAPTOP_V6, 49153), (WEB_V6, 80)).exchange(
        request("/"), reply("200 OK", "Welcome to the weir.\n")
    )
    scan = Connection((STRANGER, 40405), (WEB, 80)).exchange(
        request("/admin", agent="Nikto/2.5.0"), reply("404 Not Found", "Not here.\n")
    )
    return [*look_up(), *ping(), *download(), *over_ipv6, *evasion(), *scan]


if __name__ == "__main__":
    sys.stdout.buffer.write(pcap(timed(frames(), step=15 * MILLISECOND)))
