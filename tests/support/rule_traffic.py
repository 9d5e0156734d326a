"""Traffic that is built from rules: a flow that should fire each, and near misses beside it."""

import gzip
import random
import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any

from support.connection import Connection, End
from support.headers import ethernet, fragments, icmp_frame, udp_frame
from support.rule_payloads import Miss, buffers_for, satisfying
from support.rule_text import HTTP_PORT, Rule

SERVER = "192.0.2.2"
FIRST_CLIENT = ip_address("10.1.0.1")
ANY_CLIENT_PORT, ANY_SERVER_PORT = 47000, 691
SEGMENT_SIZE = 1448


@dataclass(frozen=True)
class Disguise:
    """Ways to send the same messages."""

    segment_size: int = SEGMENT_SIZE
    reorder: bool = False
    resend: bool = False
    fragment: bool = False
    chunk: bool = False
    compress: bool = False
    escape: bool = False


@dataclass(frozen=True)
class Case:
    rule: Rule
    miss: Miss
    client: str
    setters: tuple[Rule, ...]  # of the flowbits that the rule needs


def cases_for(rules: list[Rule]) -> list[Case]:
    setters = {bit: rule for rule in rules for bit in rule.flowbits("set")}
    cases: list[Case] = []
    for rule in rules:
        is_placed = re.search(r'depth:|pcre:"/\^', rule.line)
        misses: list[Miss] = [None, "spelling", "place"] if is_placed else [None, "spelling"]
        needed = tuple(setters[bit] for bit in rule.flowbits("isset") if bit in setters)
        for miss in misses if "content:" in rule.line else [None]:
            cases.append(Case(rule, miss, str(FIRST_CLIENT + len(cases)), needed))
    return cases


def frames_for(cases: Iterable[Case], disguise: Disguise = Disguise()) -> list[bytes]:
    choose = random.Random(1)
    frames = [frame for case in cases for frame in _flow(case, disguise, choose)]
    if not disguise.fragment:
        return frames
    return [piece for number, frame in enumerate(frames) for piece in _pieces(frame, number)]


def fired(alerts: Iterable[Any]) -> list[tuple[str, int]]:
    """The client and the sid of each EVE alert, sorted."""
    return sorted(
        (client_of(alert["src_ip"], alert["dest_ip"]), alert["alert"]["signature_id"])
        for alert in alerts
    )


def client_of(source: str, destination: str) -> str:
    return destination if source == SERVER else source


def _flow(case: Case, disguise: Disguise, choose: random.Random) -> Iterator[bytes]:
    rule = case.rule
    ports = (rule.source_port, rule.destination_port)
    client_port, server_port = reversed(ports) if rule.from_server else ports
    client = (case.client, client_port or ANY_CLIENT_PORT)
    server = (SERVER, server_port or ANY_SERVER_PORT)
    payload = buffers_for(rule, case.miss).get("raw", b"")
    if rule.protocol == "icmp":
        kind, code, ident, seq = (
            satisfying(rule.value(name, default))
            for name, default in (
                ("itype", "8"),
                ("icode", "0"),
                ("icmp_id", "1"),
                ("icmp_seq", "1"),
            )
        )
        payload += bytes(12 * (kind in (13, 14, 17, 18)))  # timestamps, or a mask
        yield icmp_frame(case.client, SERVER, kind, code, struct.pack("!HH", ident, seq) + payload)
    elif rule.protocol != "tcp":
        yield udp_frame(client, server, b"?" if rule.from_server else payload)
        if rule.from_server:
            yield udp_frame(server, client, payload)
    else:
        c = Connection(client, server)
        yield from c.handshake()
        for step, miss in [*((setter, None) for setter in case.setters), (rule, case.miss)]:
            request, reply = _exchange(step, buffers_for(step, miss), server[1], disguise)
            yield from _segments(c.client, request, disguise, choose)
            yield from _segments(c.server, reply, disguise, choose)
        yield from c.close()


def _exchange(
    rule: Rule, buffers: dict[str, bytes], port: int, disguise: Disguise
) -> tuple[bytes, bytes]:
    raw = buffers.get("raw", b"")
    is_placed = re.search(r'depth:|dsize:|pcre:"/\^', rule.line) or b" HTTP/1." in raw
    if port != HTTP_PORT or (set(buffers) <= {"raw"} and is_placed):
        data = raw + buffers.get("file", b"") + buffers.get("uri", b"")
        return (b"hello\r\n", data) if rule.from_server else (data, b"ok\r\n")
    if rule.from_server:
        return _request({}, disguise), _response(buffers, disguise)
    return _request(buffers, disguise), _response({}, disguise)


def _request(buffers: dict[str, bytes], disguise: Disguise) -> bytes:
    uri = buffers.get("uri", b"/")
    uri = b"/" * (not uri.startswith(b"/")) + uri
    # Separators keep their meaning only as they are.
    escaped = rb"[^!-~]|(?<!%)(?<!%.)[a-z]" if disguise.escape else rb"[^!-~]"
    uri = re.sub(escaped, lambda found: b"%%%02x" % found[0][0], uri)
    body = buffers.get("client_body", b"")
    method = buffers.get("method", b"POST" if body else b"GET")
    headers = b"Host: example.com\r\n" + _headers(buffers, b"Cookie")
    return b"%s %s HTTP/1.1\r\n%s%s" % (method, uri, headers, _framed(body, disguise))


def _response(buffers: dict[str, bytes], disguise: Disguise) -> bytes:
    status = buffers.get("stat_code", b"200") + b" " + buffers.get("stat_msg", b"OK")
    headers, body = _headers(buffers, b"Set-Cookie"), buffers.get("file", b"fine")
    if disguise.compress:
        headers, body = b"Content-Encoding: gzip\r\n" + headers, gzip.compress(body, mtime=0)
    return b"HTTP/1.1 %s\r\n%s%s" % (status, headers, _framed(body, disguise))


def _headers(buffers: dict[str, bytes], cookie_name: bytes) -> bytes:
    text = b"\r\n".join([buffers.get("header", b""), buffers.get("raw", b"")])
    lines = [line for line in re.split(rb"[\r\n]+", text) if line]
    lines = [line if re.match(rb"[\w-]+:", line) else b"X-Note: " + line for line in lines]
    if "cookie" in buffers:
        lines.append(cookie_name + b": " + buffers["cookie"])
    framing = rb"(?i)content-length|(transfer|content)-encoding"
    return b"".join(line + b"\r\n" for line in lines if not re.match(framing, line))


def _framed(body: bytes, disguise: Disguise) -> bytes:
    """The end of a head, and the body."""
    if not body:
        return b"\r\n"
    if not disguise.chunk:
        return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
    chunks = [*(body[at : at + 3] for at in range(0, len(body), 3)), b""]
    return b"Transfer-Encoding: chunked\r\n\r\n" + b"".join(
        b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in chunks
    )


def _segments(end: End, data: bytes, disguise: Disguise, choose: random.Random) -> list[bytes]:
    size = disguise.segment_size
    frames = [end.send(data[at : at + size]) for at in range(0, len(data), size)]
    if disguise.resend:
        frames = [copy for frame in frames for copy in [frame] * choose.randint(1, 2)]
        frames.append(end.send(data[-2 * size :], at=end.sent - len(data[-2 * size :])))
    if disguise.reorder:
        choose.shuffle(frames)
    return [*frames, end.peer.ack()]


def _pieces(frame: bytes, number: int) -> list[bytes]:
    """A frame's datagram in fragments, last first."""
    source, destination = str(ip_address(frame[26:30])), str(ip_address(frame[30:34]))
    size = max(24, len(frame) // 32 * 8)
    pieces = fragments(source, destination, frame[23], frame[34:], size, ident=number % 65536)
    return [ethernet(piece) for piece in reversed(pieces)]
