"""Firewall, JoinFragments and SplitFragments on scripted traffic."""

import random
from ipaddress import ip_address, ip_network

import pytest

from support.captures import SECOND, START, Record, frames_of
from support.connection import Connection
from support.headers import (
    TCP,
    UDP,
    ethernet,
    fragments,
    icmp_frame,
    ip,
    ipv4,
    is_ipv6,
    packed,
    tcp,
    udp,
    udp_frame,
)
from support.host import ROOT, json_lines
from support.middlebox import GRAPH, through
from support.monitor import REQUIRE

OUTBOUND = "accept from 10.0.0.0/24, fd00::/64\n"
COUNTERS = ["rules", "accepted", "denied", "related", "neighbours", "non_ip", "invalid"]
INSIDE, OUTSIDE = "10.0.0.1", "192.0.2.1"
both_versions = pytest.mark.parametrize(
    ("inside", "outside"), [(INSIDE, OUTSIDE), ("fd00::1", "2001:db8::1")], ids=["ipv4", "ipv6"]
)


@pytest.fixture
def wall(each_host):
    def run(frames, rules=OUTBOUND, keywords="", classifier="INLINE true", more=""):
        (each_host.directory / "rules").write_text(rules, newline="")
        element = f"Firewall(all.packet, RULES rules{keywords})"
        parts = {"classifier": classifier, "stages": "TCPTracker ->", "more": more}
        return through(each_host, element, frames, COUNTERS, **parts)

    return run


def error_about(frame, source, destination, kind=None, size=48):
    kind = kind or (2 if is_ipv6(source) else 3)
    return icmp_frame(source, destination, kind, 0, bytes(4) + frame[14 : 14 + size])


def echo(source, destination, reply=False):
    return icmp_frame(source, destination, (128 + reply) if is_ipv6(source) else 8 * (not reply))


@both_versions
def test_replies_pass_and_nothing_else_comes_in(wall, inside, outside):
    ours, theirs = (inside, 40000), (outside, 53)
    welcome = [
        *Connection(ours, theirs).exchange(b"hello", b"world"),
        *(udp_frame(ours, theirs), udp_frame(theirs, ours)),
        *(echo(inside, outside), echo(outside, inside, reply=True)),
    ]
    unwelcome = [
        *Connection((outside, 40000), (inside, 22)).exchange(b"hello", b"world"),
        udp_frame((outside, 54), ours),
        udp_frame(theirs, (inside, 40001)),
        echo(outside, inside),
    ]

    effect = wall(welcome + unwelcome)

    assert (effect.passed, effect.sent) == (welcome, [])


def test_the_real_sender_is_judged_and_not_the_likely_client(wall):
    assert wall([udp_frame((OUTSIDE, 53), (INSIDE, 40000))]).passed == []


def test_a_denied_packet_neither_opens_a_flow_nor_spoils_it(wall):
    ours, theirs = (INSIDE, 123), (OUTSIDE, 123)
    inward, outward = udp_frame(theirs, ours), udp_frame(ours, theirs)
    c = Connection(ours, theirs)
    strays = [Connection(theirs, ours, client_isn=9**9).client.send(flags=f) for f in ("A", "S")]
    exchange = c.exchange(b"hello", b"world")

    effect = wall([inward, inward, outward, inward, *strays, *exchange])

    assert effect.passed == [outward, inward, *exchange]


def test_an_echo_reply_opens_nothing(wall):
    reply = echo(INSIDE, OUTSIDE, reply=True)

    assert wall([reply, echo(OUTSIDE, INSIDE)]).passed == [reply]


@pytest.mark.parametrize("closed", [False, True])
def test_the_far_end_cannot_connect_back_through_a_flow(wall, closed):
    c = Connection((INSIDE, 22), (OUTSIDE, 4000))
    frames = c.handshake() + (c.close() if closed else [])
    back = Connection((OUTSIDE, 4000), (INSIDE, 22), client_isn=9**9, server_isn=7**9)

    assert wall([*frames, back.client.send(flags="S")]).passed == frames


def test_eviction_lets_nothing_in(wall):
    good = Connection((INSIDE, 40000), (OUTSIDE, 80))
    bad = Connection((OUTSIDE, 40000), (INSIDE, 22))
    query, filler = udp_frame((INSIDE, 4000), (OUTSIDE, 53)), udp_frame((INSIDE, 1), (OUTSIDE, 1))
    before = [*good.handshake(), query]
    after = [
        bad.client.send(flags="S"),
        filler,
        bad.client.send(b"denied, then evicted"),
        good.server.send(b"accepted, then evicted"),
        udp_frame((OUTSIDE, 53), (INSIDE, 4000)),
        error_about(query, OUTSIDE, INSIDE),
    ]

    assert wall(before + after, classifier="CAPACITY 1").passed == [*before, filler]


def test_a_scan_does_not_evict_a_connection(wall):
    c = Connection((INSIDE, 40000), (OUTSIDE, 80))
    scan = [Connection((OUTSIDE, 4000), (INSIDE, n)).client.send(flags="S") for n in range(1, 300)]
    handshake, reply = c.handshake(), c.server.send(b"still here")

    assert wall([*handshake, *scan, reply], classifier="CAPACITY 16").passed == [*handshake, reply]


def test_a_late_reply_is_no_reply(wall):
    query = udp_frame((INSIDE, 4000), (OUTSIDE, 53))
    late = Record(udp_frame((OUTSIDE, 53), (INSIDE, 4000)), START + 301 * SECOND)

    assert wall([query, late]).passed == [query]


@pytest.mark.parametrize("midstream", [False, True])
def test_midstream_packets(wall, midstream):
    c = Connection((INSIDE, 40000), (OUTSIDE, 80))
    frames = [c.server.send(b"first"), c.client.send(b"second"), c.server.send(b"third")]

    effect = wall(frames, keywords=f", MIDSTREAM {str(midstream).lower()}")

    assert effect.passed == (frames[1:] if midstream else [])
    assert effect.handlers["invalid"] == (0 if midstream else 3)


@pytest.mark.parametrize("flags", ["", "F", "FPU", "SF", "SR", "FRA"])
def test_impossible_flags_are_dropped_even_in_an_open_flow(wall, flags):
    c = Connection((INSIDE, 40000), (OUTSIDE, 80))
    handshake = c.handshake()

    assert wall([*handshake, c.server.send(flags=flags)]).passed == handshake


@both_versions
def test_icmp_errors_pass_only_if_related(wall, inside, outside):
    router, other = (str(ip_address(address) + 1) for address in (outside, inside))
    size = 48 if is_ipv6(inside) else 28
    opening = [
        Connection((inside, 40000), (outside, 80)).client.send(flags="S"),
        udp_frame((inside, 4000), (outside, 53)),
        echo(inside, outside),
    ]
    related = [error_about(frame, router, inside, size=size) for frame in opening]
    denied = udp_frame((outside, 1), (inside, 2))
    unrelated = [
        error_about(udp_frame((inside, 4001), (outside, 53)), router, inside),
        error_about(udp_frame((inside, 2), (outside, 1)), router, inside),
        error_about(opening[0], router, other),
        error_about(opening[0], router, inside, size=size - 1),
        error_about(opening[0], router, inside, kind=137 if is_ipv6(inside) else 5),
    ]

    effect = wall([*opening, denied, *related, *unrelated])

    assert effect.passed == opening + related
    assert effect.handlers["related"] == 3


@both_versions
def test_fragments_pass_or_fail_as_a_whole(wall, inside, outside):
    def pieces(source, destination, ident):
        message = udp((source, 4000), (destination, 53), bytes(range(256)) * 11 + bytes(176))
        return [ethernet(p, [7]) for p in fragments(source, destination, UDP, message, 1000, ident)]

    good, bad, forged = (
        pieces(inside, outside, 1),
        pieces(outside, inside, 2),
        pieces(inside, outside, 3),
    )
    overlap = forged[0][:-1] + b"!"

    effect = wall([*reversed(good), *bad, forged[0], overlap, *forged[1:]])

    id_at = 18 + 44
    if is_ipv6(inside):
        assert len({frame[id_at : id_at + 4] for frame in effect.passed}) == 1
        good = [
            frame[:id_at] + effect.passed[0][id_at : id_at + 4] + frame[id_at + 4 :]
            for frame in good
        ]
    assert effect.passed == good
    assert effect.handlers["lost"] == 1


def test_later_fragments_repeat_only_the_options_that_are_copied(wall):
    message = udp((INSIDE, 1), (OUTSIDE, 2), bytes(24))
    record_route, router_alert = bytes([7, 4, 4, 0]), bytes([148, 4, 0, 0])

    def piece(offset, options):
        part = message[offset : offset + 16]
        return ethernet(
            ipv4(INSIDE, OUTSIDE, UDP, part, offset=offset, more=not offset, options=options)
        )

    first = piece(0, record_route + router_alert)

    assert wall([first, piece(16, router_alert)]).passed == [
        first,
        piece(16, b"\1" * 4 + router_alert),
    ]


def test_fragments_that_were_not_joined_are_dropped(weir, capture, tmp_path):
    message = udp((INSIDE, 1), (OUTSIDE, 2), bytes(100))
    capture(map(ethernet, fragments(INSIDE, OUTSIDE, UDP, message, 48)))
    (tmp_path / "rules").write_text("accept")
    graph = GRAPH.format(element="Firewall(all.packet, rules)", classifier="", stages="", more="")
    graph = graph.replace("-> join :: JoinFragments", "").replace("-> SplitFragments", "")

    assert weir(graph, "-h", "box.invalid").stdout == "3\n"
    assert list(frames_of((tmp_path / "passed.pcap").read_bytes())) == []


@pytest.mark.parametrize("non_ip", [False, True])
def test_what_is_not_a_flow(wall, non_ip):
    def with_hop_limit(frame, limit):
        return frame[:21] + bytes([limit]) + frame[22:]

    solicitation = icmp_frame("2001:db8::1", "ff02::1:ff00:1", 135, body=bytes(20))
    listener = icmp_frame("fe80::1", "ff02::16", 143)
    needed = [
        ethernet(bytes(28), ethertype=0x0806),
        with_hop_limit(solicitation, 255),
        with_hop_limit(listener, 1),
    ]
    datagram = udp_frame((INSIDE, 1), (OUTSIDE, 2))[14:]
    others = [
        ethernet(bytes(40), ethertype=0x88CC),
        ethernet(b"\0\1\1\x40" + datagram, ethertype=0x8847),
    ]
    route = bytes([131, 7, 4]) + packed(OUTSIDE) + b"\0"
    never = [
        solicitation,
        ethernet(datagram[:22]),
        ethernet(datagram, vlans=[1, 2, 3, 4]),
        ethernet(ipv4(INSIDE, "192.0.2.9", UDP, datagram[20:], options=route)),
        ethernet(ipv4(OUTSIDE, INSIDE, 4, datagram)),
    ]

    effect = wall(needed + others + never, keywords=f", NON_IP {str(non_ip).lower()}")

    assert effect.passed == needed + (others if non_ip else [])
    assert [effect.handlers[name] for name in COUNTERS[1:]] == [0, 2, 0, 3, 2, 3]


@both_versions
def test_reject_answers_as_the_destination_would(wall, inside, outside):
    syn = Connection((outside, 4000), (inside, 22)).client.send(flags="S")
    datagram, gre = (
        udp_frame((outside, 1), (inside, 2)),
        ethernet(ip(outside, inside, 47, bytes(8))),
    )
    group = udp_frame((outside, 1), ("ff02::1" if is_ipv6(inside) else "224.0.0.1", 2))

    effect = wall([syn, datagram, gre, group], "reject")

    size = 14 + (40 if is_ipv6(inside) else 20)
    kind, no_port, prohibited = (1, 4, 1) if is_ipv6(inside) else (3, 3, 13)
    assert [frame[size:] for frame in effect.sent] == [
        tcp((inside, 22), (outside, 4000), 0, 1001, "RA", window=0),
        icmp_frame(inside, outside, kind, no_port, bytes(4) + datagram[14:])[size:],
        icmp_frame(inside, outside, kind, prohibited, bytes(4) + gre[14:])[size:],
    ]
    assert {frame[:12] for frame in effect.sent} == {syn[6:12] + syn[:6]}


def test_rejections_keep_to_a_rate(wall):
    frame = udp_frame((OUTSIDE, 1), (INSIDE, 2))

    assert (
        len(wall([Record(frame, START)] * 1100 + [Record(frame, START + SECOND)], "reject").sent)
        == 1001
    )


def test_each_rule_has_counts_and_each_flow_its_rule(wall, tmp_path):
    rules = "# web\naccept tcp port 80  # comment\nreject udp\n"
    frames = [
        *Connection().exchange(b"hello", b"world!"),
        udp_frame((INSIDE, 1), (OUTSIDE, 2)),
        echo(INSIDE, OUTSIDE),
    ]

    effect = wall(frames, rules, more="FlowLog(all.end, flows.json, WITH box);")

    assert effect.handlers["rules"].splitlines()[1:] == [
        "2\t1\t9\t497\taccept tcp port 80",
        "3\t0\t1\t46\treject udp",
        "0\t0\t1\t42\tdrop (no rule matched)",
    ]
    assert [record["box"] for record in json_lines((tmp_path / "flows.json").read_text())] == [
        {"action": "accept", "line": 2},
        {"action": "reject", "line": 3},
        {"action": "drop", "line": 0},
    ]


def test_the_first_matching_rule_decides(wall):
    rng = random.Random(1)

    def address():
        return ip_address(rng.choice(["10.0.0.0", "::a00:0", "::ffff:a00:0"])) + rng.randrange(64)

    def network():
        host = address()
        return ip_network((host, host.max_prefixlen - rng.randrange(4)), strict=False)

    rules = [
        (network(), range(low := rng.randrange(60), low + rng.randrange(1, 9))) for _ in range(300)
    ]
    packets = [(address(), rng.randrange(64)) for _ in range(1000)]
    text = "".join(f"drop udp to {net} port {ports[0]}-{ports[-1]}\n" for net, ports in rules)
    frames = [
        udp_frame(("::9" if to.version == 6 else OUTSIDE, 99), (str(to), port))
        for to, port in packets
    ]

    rows = wall(frames, text).handlers["rules"].splitlines()[1:]

    expected = [0] * (len(rules) + 1)
    for to, port in packets:
        expected[
            next((n for n, (net, ports) in enumerate(rules) if to in net and port in ports), -1)
        ] += 1
    assert [int(row.split("\t")[2]) for row in rows] == expected
    assert 100 < expected[-1] < 900


@pytest.mark.parametrize(
    ("rule", "ports"),
    [
        ("accept udp from any port 80 to any", [(80, 80), (80, 443)]),
        ("accept udp from any to any port 80", [(80, 80), (443, 80)]),
        ("accept udp from any port 80 to any port 443", [(80, 443)]),
        ("accept udp to any port 443 from any port 80", [(80, 443)]),
        ("accept udp from any sport 443 port 80", [(443, 80)]),
    ],
)
def test_a_port_belongs_to_the_end_that_it_follows(wall, rule, ports):
    frames = {(a, b): udp_frame((OUTSIDE, a), (INSIDE, b)) for a in (80, 443) for b in (80, 443)}

    assert wall(frames.values(), rule).passed == [frames[pair] for pair in ports]


@pytest.mark.parametrize("untidy", [False, True])
def test_the_example_rules(wall, untidy):
    rules = (ROOT / "examples" / "firewall.rules").read_text()
    if untidy:
        rules = "\ufeff" + rules.upper().replace(" ", " \t").replace("\n", "\r\n\r\n")

    def syn(source, destination, port):
        return ethernet(
            ip(source, destination, TCP, tcp((source, 4000), (destination, port), 1, 0, "S"))
        )

    welcome = [
        syn("192.168.1.7", "203.0.113.25", 25),
        syn("2001:db8:2::1", "2001:db8:1::10", 443),
        syn("198.51.100.15", "192.168.1.7", 22),
        echo("2001:db8:2::1", "2001:db8:1::7"),
        udp_frame(("0.0.0.0", 68), ("255.255.255.255", 67)),
    ]
    unwelcome = [
        syn("192.168.1.7", OUTSIDE, 25),
        syn("198.51.100.16", "192.168.1.7", 22),
        icmp_frame(OUTSIDE, "192.168.1.7", 13),
    ]

    effect = wall(welcome + unwelcome, rules)

    assert (effect.passed, len(effect.sent)) == (welcome, 1)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("acept tcp", "did you mean 'accept'?"),
        ("accept tpc", "neither a protocol nor a keyword"),
        ("accept from 10.0.0.256", '"10.0.0.256" is not an IP address'),
        ("accept from \x1b[2J", '"\\x1b[2j" is not an IP address'),
        ("accept from 10.0.0.1/8", "bits set beyond its prefix"),
        ("accept to ::/129", "from 0 to 128"),
        ("accept to 10.0.0.9-10.0.0.1", "must go upwards"),
        ("accept from ::1 to 10.0.0.1", "no IP version in common"),
        ("accept port 65536", "is not a port"),
        ("accept port", "nothing follows 'port'"),
        ("accept port 1 port 2", "'port' comes twice"),
        ("accept port 1, any", "'any' must stand alone"),
        ("accept icmp port 1", "only tcp, udp and sctp have ports"),
        ("accept tcp type echo", "only icmp and icmp6 have a type"),
        ("accept from $lna", "not defined above"),
        ("lan = ::1", "already defined"),
        ("accept tcp dport 80", "did you mean 'port'?"),
        ("accept tcp to $lan --dport 80", "did you mean 'port'?"),
        ("pass tcp", "did you mean 'accept'?"),
        ("accept tcp from $lan port 80", "write 'to any port'"),
        ("accept tcp to any from $lan port 80", "could mean either end"),
        ("accept sport 1 from any port 2 to any", "comes twice"),
        ("accept port=80", "is not a name"),
    ],
)
def test_a_bad_rule_is_refused_with_its_line(weir, capture, tmp_path, rule, message):
    capture([])
    (tmp_path / "my.rules").write_text(f"lan = 10.0.0.0/8\n\n{rule}\n")
    graph = GRAPH.format(
        element="Firewall(all.packet, my.rules)", classifier="", stages="", more=""
    )

    (line,) = weir.fails(graph).stderr.splitlines()

    assert "my.rules:3: " in line
    assert message in line


@pytest.mark.parametrize(
    ("classifier", "event", "message"),
    [
        ("", "all.packet", "TUNNEL_DEPTH 0"),
        ("TUNNEL_DEPTH 0", "all.start", "does not bring every packet"),
        ("TUNNEL_DEPTH 0", "all.packet, HOOK receiver", "does not bring every packet"),
    ],
)
def test_a_graph_with_a_way_round_is_refused(weir, classifier, event, message):
    graph = f"""
        Idle -> flows :: FlowClassifier({classifier}) -> all :: EventDispatcher -> Discard;
        flows[1] -> Discard; flows[2] -> Discard; Firewall({event}, RULES "$RULES");
    """

    assert (
        message in weir.fails(REQUIRE + graph, "-q", RULES=ROOT / "examples/firewall.rules").stderr
    )
