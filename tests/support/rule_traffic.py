"""Traffic that is built from rules: a flow that should fire each, and near misses beside it."""

import random
import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from ipaddress import IPv4Address, ip_address, ip_network
from typing import Any

from support import rule_dialogues
from support.connection import Connection, End
from support.headers import ethernet, fragments, icmp_frame, udp_frame
from support.rule_http import Encoding
from support.rule_payloads import Miss, buffers_for, misses_for, satisfying
from support.rule_text import Rule

# A flow's number is added to these addresses, so that a threshold never joins two flows. The first
# two are in every dialect's stock HOME_NET.
HOME_CLIENTS, HOME_SERVERS = IPv4Address("10.1.0.1"), IPv4Address("10.129.0.1")
OUTSIDERS = IPv4Address("198.18.0.1")
MOST_FLOWS = 100_000
SNORT2_SERVER = "192.0.2.2"
ANY_CLIENT_PORT, ANY_SERVER_PORT = 47000, 691
SEGMENT_SIZE = 1448
# One HTTP rule in so many gets its flows over HTTP/2 as well.
HTTP2_SHARE = 8
# A rule that needs more matches than this before it alerts is sent only one.
MOST_REPEATS = 5


@dataclass(frozen=True)
class Disguise:
    """Ways to send the same messages."""

    segment_size: int = SEGMENT_SIZE
    reorder: bool = False
    resend: bool = False
    fragment: bool = False
    encoding: Encoding = field(default_factory=Encoding)


@dataclass(frozen=True)
class Case:
    number: int
    rule: Rule
    miss: Miss
    setters: tuple[Rule, ...]  # of the flowbits that the rule needs
    is_http2: bool


def cases_for(rules: list[Rule]) -> list[Case]:
    setters = {bit: rule for rule in rules for bit in rule.flowbits("set")}
    cases: list[Case] = []
    for rule in rules:
        needed = tuple(setters[bit] for bit in rule.flowbits("isset") if bit in setters)
        kinds = [(miss, False) for miss in (None, *misses_for(rule))]
        if rule.service == "http" and "raw" not in rule.buffers and rule.sid % HTTP2_SHARE == 0:
            kinds += [(None, True), (kinds[-1][0], True)]
        for miss, is_http2 in kinds:
            cases.append(Case(len(cases), rule, miss, needed, is_http2))
    return cases


def frames_for(cases: Iterable[Case], disguise: Disguise = Disguise()) -> list[bytes]:
    choose = random.Random(1)
    frames = [frame for case in cases for frame in _flow(case, disguise, choose)]
    if not disguise.fragment:
        return frames
    return [piece for number, frame in enumerate(frames) for piece in _pieces(frame, number)]


def fired(alerts: Iterable[Any]) -> list[tuple[int, int]]:
    """The flow's number and the sid of each EVE alert, sorted."""
    return sorted(
        (flow_number(alert["src_ip"], alert["dest_ip"]), alert["alert"]["signature_id"])
        for alert in alerts
    )


def flow_number(*hosts: str | bytes) -> int:
    """The number of the case whose flow is between these hosts."""
    firsts = (HOME_CLIENTS, HOME_SERVERS, OUTSIDERS)
    offsets = (int(IPv4Address(host)) - int(first) for first in firsts for host in hosts)
    return next(offset for offset in offsets if 0 <= offset < MOST_FLOWS)


def _hosts(case: Case) -> tuple[str, str]:
    """The client and the server."""
    rule = case.rule
    if rule.dialect == "snort2":
        return str(HOME_CLIENTS + case.number), SNORT2_SERVER
    client, server = (rule.source, rule.destination)[:: -1 if rule.from_server else 1]
    if server == "any" and _host(client, HOME_CLIENTS, 0) == str(HOME_CLIENTS):
        server = "$EXTERNAL_NET"
    elif client == "any" and _host(server, HOME_SERVERS, 0) == str(HOME_SERVERS):
        client = "$EXTERNAL_NET"
    return _host(client, HOME_CLIENTS, case.number), _host(server, HOME_SERVERS, case.number)


def _host(addresses: str, first_at_home: IPv4Address, number: int) -> str:
    """A host that is among the addresses of one side of a rule."""
    if listed := re.match(r"\[*(\d+\.[\d./]+)", addresses):
        network = ip_network(listed[1], strict=False)
        return str(network[min(1, network.num_addresses - 1)])
    is_outside = re.match(r"\[?(\$EXTERNAL_NET|!)", addresses)
    return str((OUTSIDERS if is_outside else first_at_home) + number)


def _flow(case: Case, disguise: Disguise, choose: random.Random) -> Iterator[bytes]:
    rule = case.rule
    ports = (rule.source_port, rule.destination_port)
    client_port, server_port = reversed(ports) if rule.from_server else ports
    client_host, server_host = _hosts(case)
    usual_port = rule_dialogues.USUAL_PORTS.get(rule.service, ANY_SERVER_PORT)
    client = (client_host, client_port or ANY_CLIENT_PORT)
    server = (server_host, server_port or usual_port)
    buffers = buffers_for(rule, case.miss)
    if rule.protocol == "icmp":
        yield _icmp(rule, client_host, server_host, buffers.get("raw", b""))
    elif rule.protocol in ("udp", "ip", "dns"):
        question, answer = rule_dialogues.over_udp(rule, buffers)
        for _ in range(_repeats(rule)):
            yield udp_frame(client, server, question)
            if answer is not None:
                yield udp_frame(server, client, answer)
    else:
        steps = [(setter, buffers_for(setter)) for setter in case.setters]
        steps += [(rule, buffers)] * _repeats(rule)
        c = Connection(client, server)
        yield from c.handshake()
        for request, reply in (
            rule_dialogues.over_http2(steps)
            if case.is_http2
            else rule_dialogues.over_tcp(rule.service, server[1], steps, disguise.encoding)
        ):
            yield from _segments(c.client, request, disguise, choose)
            yield from _segments(c.server, reply, disguise, choose)
        yield from c.close()


def _repeats(rule: Rule) -> int:
    """How many matches the rule's threshold needs."""
    threshold = rule.value("threshold")
    count = re.search(r"count (\d+)", threshold) if "limit" not in threshold else None
    return int(count[1]) if count and int(count[1]) <= MOST_REPEATS else 1


def _icmp(rule: Rule, source: str, destination: str, payload: bytes) -> bytes:
    defaults = {"itype": "8", "icode": "0", "icmp_id": "1", "icmp_seq": "1"}
    kind, code, ident, seq = (satisfying(rule.value(*each)) for each in defaults.items())
    payload += bytes(12 * (kind in (13, 14, 17, 18)))  # timestamps, or a mask
    return icmp_frame(source, destination, kind, code, struct.pack("!HH", ident, seq) + payload)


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
