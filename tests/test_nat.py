"""NAT on scripted traffic. Every expected frame is built afresh, so its checksums are right."""

import struct

import pytest

from support.captures import SECOND, START, Record
from support.connection import Connection
from support.headers import UDP, ethernet, fragments, icmp_frame, ipv4, udp, udp_frame, with_ttl
from support.host import json_lines
from support.middlebox import GRAPH, through

GATEWAY, PUBLIC, ROUTER = "10.0.0.254", "203.0.113.2", "198.51.100.9"
HOST, OTHER, REMOTE = ("10.0.0.1", 40000), ("10.0.0.2", 40000), ("192.0.2.1", 80)
MAPPED = (PUBLIC, 5000)
COUNTERS = ["outbound", "inbound", "unsolicited", "exhausted", "expired", "untranslatable"]
SIZES = ["mappings", "sessions"]


@pytest.fixture
def nat(each_host):
    """With one public port, unless told otherwise, so that tests know it beforehand."""

    def run(frames, ports="5000", **parts):
        element = f"FlowNAT(all.packet, 10.0.0.0/24, {GATEWAY}, {PUBLIC}, PORTS {ports})"
        return through(each_host, element, frames, COUNTERS + SIZES, **parts)

    return run


def counts(effect):
    return {name: effect.handlers[name] for name in COUNTERS if effect.handlers[name]}


def forwarded(*frames):
    return [with_ttl(frame[14:], 63) for frame in frames]


def datagrams(frames):
    return [frame[14:] for frame in frames]


def syn(source, destination):
    return Connection(source, destination).client.send(flags="S")


def ping(source, destination, kind=8):
    identifier = destination[1] if kind == 0 else source[1]
    return icmp_frame(
        source[0], destination[0], kind, 0, struct.pack("!HH", identifier, 1) + b"abc"
    )


def pong(source, destination):
    return ping(source, destination, kind=0)


def error(source, destination, about, size=None):
    return icmp_frame(source, destination, 3, 4, b"\0\0\5\0" + about[14:][:size])


def later(seconds, frame):
    return Record(frame, START + seconds * SECOND)


def two_views(script):
    """A connection's frames as they reach the NAT, and as they should leave it."""
    inner, outer = script(Connection(HOST, REMOTE)), script(Connection(MAPPED, REMOTE))
    pairs = [(a, b) if a[26] == 10 else (b, a) for a, b in zip(inner, outer, strict=True)]
    return [arrives for arrives, _ in pairs], [leaves for _, leaves in pairs]


def test_tcp(nat, tmp_path):
    arriving, leaving = two_views(lambda c: c.exchange(b"hello", b"world!"))

    effect = nat(arriving, more="FlowLog(all.end, flows.json, WITH box);")

    assert datagrams(effect.passed) == forwarded(*leaving)
    assert counts(effect) == {"outbound": 5, "inbound": 4}
    assert [record["box"] for record in json_lines((tmp_path / "flows.json").read_text())] == [
        {"address": PUBLIC, "port": 5000},
        {"address": HOST[0], "port": HOST[1]},
    ]


@pytest.mark.parametrize(("ask", "answer"), [(udp_frame, udp_frame), (ping, pong)])
def test_udp_and_echo(nat, ask, answer):
    request = ask(HOST, REMOTE)
    mac = bytes.fromhex("020000000077")

    effect = nat([request[:6] + mac + request[12:], answer(REMOTE, MAPPED)])

    assert datagrams(effect.passed) == forwarded(ask(MAPPED, REMOTE), answer(REMOTE, HOST))
    assert effect.passed[1][:6] == mac


@pytest.mark.parametrize("size", [28, None])
@pytest.mark.parametrize("make", [syn, udp_frame, ping])
def test_an_error_from_outside_is_translated_with_its_quote(nat, make, size):
    effect = nat([make(HOST, REMOTE), error(ROUTER, PUBLIC, make(MAPPED, REMOTE), size)])

    assert datagrams(effect.passed[1:]) == forwarded(
        error(ROUTER, HOST[0], make(HOST, REMOTE), size)
    )


def test_an_error_from_inside_is_translated_with_its_quote(nat):
    complaint = error("10.0.0.9", REMOTE[0], udp_frame(REMOTE, HOST))

    effect = nat([udp_frame(HOST, REMOTE), complaint])

    assert datagrams(effect.passed[1:]) == forwarded(
        error(PUBLIC, REMOTE[0], udp_frame(REMOTE, MAPPED))
    )


def test_udp_without_a_checksum_gets_none(nat):
    def bare(source, destination):
        frame = udp_frame(source, destination)
        return frame[:40] + bytes(2) + frame[42:]

    effect = nat([bare(HOST, REMOTE), error(ROUTER, PUBLIC, bare(MAPPED, REMOTE))])

    assert datagrams(effect.passed) == forwarded(
        bare(MAPPED, REMOTE), error(ROUTER, HOST[0], bare(HOST, REMOTE))
    )


def test_what_nobody_asked_for_stays_out(nat):
    quoted = udp_frame(MAPPED, REMOTE)
    corrupt = error(ROUTER, PUBLIC, quoted)
    welcome = [
        syn(HOST, REMOTE),
        udp_frame(HOST, REMOTE),
        ping(HOST, REMOTE),
        udp_frame((REMOTE[0], 69), MAPPED),
    ]
    unsolicited = [
        syn((REMOTE[0], 81), MAPPED),
        udp_frame((ROUTER, 80), MAPPED),
        udp_frame(REMOTE, (PUBLIC, 4999)),
        udp_frame(REMOTE, HOST),
        ping((REMOTE[0], 5000), MAPPED),
        error(ROUTER, PUBLIC, udp_frame(MAPPED, (ROUTER, 80))),
    ]
    untranslatable = [
        corrupt[:-1] + b"!",
        error(ROUTER, PUBLIC, quoted[:24] + b"!!" + quoted[26:]),
        error(ROUTER, PUBLIC, quoted, 27),
        ethernet(ipv4(HOST[0], REMOTE[0], 47, bytes(8))),
        udp_frame(HOST, ("224.0.0.251", 5353)),
        udp_frame(HOST, OTHER),
        udp_frame(("fd00::1", 1), ("fd00::2", 2)),
    ]

    effect = nat(welcome + unsolicited + untranslatable)

    assert len(effect.passed) == len(welcome)
    assert counts(effect) == {"outbound": 3, "inbound": 1, "unsolicited": 6, "untranslatable": 7}


def test_an_endpoint_keeps_its_port_and_shares_it_with_no_other(nat):
    hosts = [(f"10.0.0.{n}", 40000) for n in range(1, 101)]
    frames = [udp_frame(host, remote) for remote in (REMOTE, (ROUTER, 53)) for host in hosts]

    effect = nat(frames, ports="5000-5099")

    ports = [int.from_bytes(frame[34:36]) for frame in effect.passed]
    assert ports[:100] == ports[100:] != sorted(ports[:100])
    assert sorted(ports[:100]) == list(range(5000, 5100))
    assert [effect.handlers[name] for name in SIZES] == [100, 200]


def test_exhaustion_is_counted_and_answered(nat):
    refused = udp_frame(OTHER, REMOTE)

    effect = nat([udp_frame(HOST, REMOTE), refused, udp_frame(REMOTE, MAPPED), later(301, refused)])

    assert counts(effect) == {"outbound": 2, "inbound": 1, "exhausted": 1}
    assert [frame[26:] for frame in effect.sent] == [
        icmp_frame(GATEWAY, OTHER[0], 3, 13, bytes(4) + refused[14:])[26:]
    ]


def test_capacity_limits_sessions(nat):
    frames = [udp_frame(HOST, (f"192.0.2.{n}", 53)) for n in range(5)]

    assert counts(nat(frames, classifier="CAPACITY 3")) == {"outbound": 3, "exhausted": 2}


@pytest.mark.parametrize(
    ("ending", "is_free"),
    [
        (lambda c: [], False),
        (lambda c: [c.client.fin(), c.server.ack()], False),
        (lambda c: c.close(), True),
        (lambda c: [c.server.rst()], True),
        (lambda c: [c.server.rst(), c.client.send(b"not believed")], False),
    ],
)
def test_a_closed_connection_gives_its_port_to_a_new_one(nat, ending, is_free):
    arriving, _ = two_views(lambda c: c.handshake() + ending(c))

    assert nat([*arriving, syn(OTHER, REMOTE)]).handlers["exhausted"] == (not is_free)


@pytest.mark.parametrize(
    ("opening", "reply", "timeout"),
    [
        ([udp_frame(HOST, REMOTE)], udp_frame(REMOTE, MAPPED), 300),
        ([ping(HOST, REMOTE)], pong(REMOTE, MAPPED), 60),
        ([syn(HOST, REMOTE)], syn(REMOTE, MAPPED), 240),
        (two_views(Connection.handshake)[0], Connection(MAPPED, REMOTE).server.ack(), 7440),
    ],
    ids=["udp", "echo", "opening", "established"],
)
def test_timeouts(nat, opening, reply, timeout):
    times = [timeout - 1, 2 * timeout - 2, 3 * timeout - 2]

    effect = nat([*opening, *(later(time, reply) for time in times)])

    assert (len(effect.passed) - len(opening), effect.handlers["unsolicited"]) == (2, 1)


def test_an_error_neither_renews_nor_ends_a_session(nat):
    complaint = error(ROUTER, PUBLIC, udp_frame(MAPPED, REMOTE))

    effect = nat([udp_frame(HOST, REMOTE), *(later(time, complaint) for time in (1, 299, 301))])

    assert counts(effect) == {"outbound": 1, "inbound": 2, "unsolicited": 1}


def test_a_connection_without_a_session_is_reset(nat):
    effect = nat([Connection(HOST, REMOTE).client.send(b"late")])

    assert effect.passed == []
    assert [(frame[38:42], frame[47]) for frame in effect.sent] == [((5001).to_bytes(4), 0x04)]


def test_hairpin(nat):
    """Each host tries both ports, so it reaches itself, and the second also reaches the first."""
    frames = [udp_frame(host, (PUBLIC, port)) for host in (HOST, OTHER) for port in (5000, 5001)]

    effect = nat(frames, ports="5000-5001")

    first = int.from_bytes(effect.passed[0][34:36])
    ends = [(first, HOST), (10001 - first, HOST), (10001 - first, OTHER)]
    expected = forwarded(*(udp_frame((PUBLIC, port), host) for port, host in ends))
    assert sorted(datagrams(effect.passed)) == sorted(expected)


def test_fragments_in_any_order(nat):
    def pieces(source, destination):
        message = udp(source, destination, bytes(range(250)) * 4)
        return [ethernet(p) for p in fragments(source[0], destination[0], UDP, message, 336)]

    effect = nat([*pieces(HOST, REMOTE), *reversed(pieces(REMOTE, MAPPED))])

    assert datagrams(effect.passed) == forwarded(*pieces(MAPPED, REMOTE), *pieces(REMOTE, HOST))


def test_it_shows_as_a_hop_and_answers_pings(nat):
    dying = ethernet(with_ttl(udp_frame(HOST, REMOTE)[14:], 1))

    effect = nat([dying, ping(HOST, (GATEWAY, 0))])

    assert [frame[26:] for frame in effect.sent] == [
        icmp_frame(GATEWAY, HOST[0], 11, 0, bytes(4) + dying[14:])[26:]
    ]
    assert datagrams(effect.passed) == datagrams([pong((GATEWAY, 0), HOST)])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("10.0.0.0/24, 10.0.1.1, 192.0.2.1", "GATEWAY must lie in NETWORKS"),
        ("10.0.0.0/24, 10.0.0.1, 10.0.0.2", "PUBLIC must lie outside NETWORKS"),
        ("10.0.0.0/24, 10.0.0.1, ::1", "is not one IPv4 address"),
        ("10.0.0.0/24, 10.0.0.1, 192.0.2.1, PORTS 9-1", "is not a port"),
        ("10.0.0.0/24, 10.0.0.1, 192.0.2.1, PORTS 0-9", "must not include 0"),
    ],
)
def test_bad_settings(weir, capture, settings, message):
    capture([])
    graph = GRAPH.format(
        element=f"FlowNAT(all.packet, {settings})", classifier="", stages="", more=""
    )

    assert message in weir.fails(graph).stderr
