"""Tunnels through the shipped graphs: mirror formats, tenants, and what an inline chain reads.

Each header by itself is in unit/layer_test.cc.
"""

import struct
from itertools import chain as joined

import pytest

from support.captures import Interface, Record, frames_of, pcapng, timed
from support.connection import CLIENT, SERVER, Connection, capture_r
from support.headers import UDP, ethernet, fragments, ip, udp, udp_frame
from support.monitor import pick
from support.tunnels import gre_frame, gtp, gtp_frame

NEAR, FAR = "192.0.2.1", "192.0.2.2"
COUNTS = ("flow.pkts_toserver", "flow.pkts_toclient")
SNAP = bytes.fromhex("aaaa03 000000 0800")
LINK_WIFI, LINK_PKTAP, LINK_USB = 105, 258, 189
RULE = b'drop ip any any -> any any (msg:"word"; content:"FORBIDDEN"; sid:1;)\n'


def over_udp(port, payload):
    return udp_frame((NEAR, 50000), (FAR, port), payload)


def vxlan(network):
    return lambda inner: over_udp(4789, struct.pack("!II", 8 << 24, network << 8) + ethernet(inner))


def geneve(network):
    return lambda inner: over_udp(6081, struct.pack("!II", 0x0800, network << 8) + inner)


def gre(key):
    return lambda inner: gre_frame(struct.pack("!HHI", 0x2000, 0x0800, key) + inner)


def gtp_u(teid):
    return lambda inner: gtp_frame(gtp(inner, teid))


def erspan_with_ttag(inner):
    tagged = ethernet(bytes(6) + b"\x08\x00" + inner, ethertype=0x8988)
    return gre_frame(bytes.fromhex("100088be 00000000 10000001 00000000") + tagged)


MIRRORS = {
    "tzsp": (1, lambda inner: over_udp(37008, bytes.fromhex("0100000101") + ethernet(inner))),
    "nsh": (1, lambda inner: ethernet(bytes.fromhex("0fc20201 000001ff") + inner, (), 0x894F)),
    "erspan_ttag": (1, erspan_with_ttag),
    "pktap": (LINK_PKTAP, lambda inner: struct.pack("<III96x", 108, 1, 1) + ethernet(inner)),
}


def tenant(there, back=None, **numbers):
    connection = Connection(link=there, **numbers)
    connection.server.link = back or there
    return connection


def in_turns(*conversations):
    return list(joined.from_iterable(zip(*conversations, strict=True)))


@pytest.fixture
def flows(each_host, capture):
    def run(frames, **options):
        return each_host("conf/flows.click", IN=capture(frames, **options)).of_type("flow")

    return run


@pytest.fixture
def inline(each_host, capture):
    """Gives the result of a graph that forbids one word, and the frames that it passed."""

    def run(frames, graph="inline"):
        words = {"PATTERNS": capture(b"1:/FORBIDDEN/\n", "words")}
        if graph == "ips":
            words = {"RULES": capture(RULE, "word.rules")}
        result = each_host(f"conf/{graph}.click", IN=capture(frames), PASSED="out.pcap", **words)
        return result, list(frames_of((each_host.directory / "out.pcap").read_bytes()))

    return run


@pytest.mark.parametrize("name", MIRRORS)
def test_a_mirror_gives_the_inner_flow(flows, name):
    link, wrap = MIRRORS[name]

    seen = flows(capture_r(Connection(link=wrap)), link=link)

    assert pick(seen, "src_ip", *COUNTS) == [(CLIENT[0], 5, 4)]


def test_every_datagram_of_an_aggregate_frame_is_read(flows):
    arp = SNAP[:6] + b"\x08\x06" + bytes(28)
    queries = [SNAP + udp_frame(CLIENT, (SERVER[0], port), b"x" * port)[14:] for port in (1, 2, 3)]
    frame = b"\x88\x01" + bytes(22) + b"\x80\0"
    for body in [arp, *queries]:
        frame += bytes(-(len(frame) - 26) % 4 + 12) + len(body).to_bytes(2) + body

    seen = flows([frame], link=LINK_WIFI)

    assert pick(seen, "dest_port", "flow.bytes_toserver") == [(1, 29), (2, 30), (3, 31)]


def test_a_capture_of_an_unknown_link_type_fails(each_host, capture):
    result = each_host.fails("conf/flows.click", IN=capture(capture_r(), link=LINK_USB))

    assert "9 packets of a link type that is not understood: 189 (USB_LINUX)" in result.stderr


def test_an_unknown_link_type_among_others_is_named(each_host, capture):
    records = timed(capture_r())
    records.append(Record(bytes(64), records[-1].time, interface=1))
    file = pcapng(records, interfaces=[Interface(), Interface(LINK_USB)])

    result = each_host("conf/flows.click", IN=capture(file))

    assert pick(result.records, *COUNTS) == [(5, 4)]
    assert "1 packet of a link type that is not understood: 189" in result.stderr


@pytest.mark.parametrize("tunnel", [vxlan, geneve, gre, gtp_u])
@pytest.mark.parametrize("back", [0, 10], ids=["symmetric", "asymmetric"])
@pytest.mark.parametrize("isn", [1000, 900_000_000], ids=["same numbers", "other numbers"])
def test_one_tenant_is_blocked_and_the_other_is_not(inline, tunnel, back, isn):
    def talk(connection, first, second):
        client = connection.client
        return [*connection.handshake(), client.send(first), client.send(second)]

    bad = talk(tenant(tunnel(1), tunnel(1 + back)), b"aFORB", b"IDDEN")
    honest = talk(tenant(tunnel(2), tunnel(2 + back), client_isn=isn), b"bbbbb", b"ccccc")
    frames = in_turns(bad, honest)

    result, passed = inline(frames)

    assert passed == [frame for frame in frames if frame != bad[-1]]
    assert pick(result.of_type("flow"), *COUNTS) == [(4, 1), (4, 1)]
    assert len({flow["flow_id"] for flow in result.of_type("flow")}) == 2
    assert len(result.of_type("alert")) == 1


def test_answers_find_their_tenants_by_their_numbers(flows):
    first = tenant(gtp_u(1), gtp_u(11)).exchange(b"a", b"b")
    second = tenant(gtp_u(2), gtp_u(12), client_isn=3000).handshake()

    seen = flows([first[0], *second, *first[1:]])

    assert pick(seen, *COUNTS) == [(5, 4), (2, 1)]


@pytest.mark.parametrize("back", [0, 10], ids=["symmetric", "asymmetric"])
def test_datagrams_of_many_tenants(flows, back):
    query, answer = udp_frame(CLIENT, SERVER)[14:], udp_frame(SERVER, CLIENT)[14:]
    networks = range(100, 4100, 100)
    frames = [vxlan(network)(query) for network in networks] * 2
    frames += [vxlan(network + back)(answer) for network in networks]

    assert pick(flows(frames), *COUNTS) == [(2, 1)] * len(networks)


def test_a_handover_and_an_untunnelled_reply_keep_one_flow(flows):
    connection = tenant(gtp_u(1), ethernet)
    frames = connection.handshake()
    connection.client.link = gtp_u(2)
    frames += [connection.client.send(b"moved"), *connection.close()]

    assert pick(flows(frames), *COUNTS) == [(5, 2)]


def test_tenants_fragments_are_not_mixed(flows):
    pieces = fragments(CLIENT[0], SERVER[0], UDP, udp(CLIENT, SERVER, bytes(24)), 16)

    seen = flows([vxlan(network)(piece) for piece in pieces for network in (1, 2)])

    assert pick(seen, *COUNTS) == [(2, 0), (2, 0)]


@pytest.mark.parametrize("other", [vxlan(2), gre(7), ethernet], ids=["VNI", "GRE", "none"])
@pytest.mark.parametrize("decoy", [None, 0, 4, 10**9])
def test_inline_another_identifier_does_not_split_a_stream(inline, other, decoy):
    """A decoy is a second SYN, this far from the first, which the receiver does not answer."""
    connection = tenant(vxlan(1))
    frames = [*connection.handshake(), connection.client.send(b"FORB")]
    if decoy is not None:
        frames.append(tenant(vxlan(2), client_isn=1000 + decoy).client.send(flags="S"))
    connection.client.link = other

    result, passed = inline([*frames, connection.client.send(b"IDDEN")])

    assert passed == frames
    assert len(result.of_type("alert")) == 1


@pytest.mark.parametrize("path", [ethernet, vxlan(1)], ids=["plain", "tunnelled"])
@pytest.mark.parametrize("forgery", ["reset", "handshake", "close"])
def test_inline_a_client_cannot_forge_the_server_inside_a_tunnel(inline, path, forgery):
    def forged(**numbers):
        return tenant(lambda inner: path(vxlan(1)(inner)[14:]), **numbers)

    connection, again = tenant(path), forged(client_isn=1004, server_isn=4999)
    frames = [*connection.handshake(), connection.client.send(b"FORB")]
    rest = connection.client.send(b"IDDEN")
    if forgery == "reset":
        frames.append(forged(server_isn=2**31).server.send(flags="R"))
    elif forgery == "handshake":
        frames += again.handshake()[:2]
    else:
        frames += [connection.client.send(at=4, flags="FA")]
        frames += [forged().server.send(ack=5, flags="FA")]
        frames += [connection.client.send(at=5, ack=1, flags="A"), again.client.send(flags="S")]

    assert rest not in inline([*frames, rest])[1]


def test_inline_a_forged_answer_that_comes_first_earns_no_trust(inline):
    connection, forged = Connection(), tenant(vxlan(1))
    again = tenant(vxlan(1), client_isn=1004, server_isn=4999)
    frames = [*connection.handshake(), connection.client.send(b"FORB"), *again.handshake()[:2]]
    frames.insert(1, forged.server.send(flags="SA"))
    rest = connection.client.send(b"IDDEN")

    assert rest not in inline([*frames, rest])[1]


def test_inline_another_identifier_does_not_split_a_datagram(inline):
    message = udp(CLIENT, SERVER, b"....FORBIDDEN")
    first, last = fragments(CLIENT[0], SERVER[0], UDP, message, 16)

    _, passed = inline([vxlan(1)(first), vxlan(2)(last)])

    assert vxlan(2)(last) not in passed


QUERY = udp_frame(CLIENT, SERVER, b"hello")
INNER = {
    "an address": b"FORBIDDEN" + QUERY[9:],
    "a trailer": QUERY + b"FORBIDDEN",
    "a reset": Connection().client.send(b"FORBIDDEN", flags="R"),
    "a lone piece": ethernet(fragments(CLIENT[0], SERVER[0], UDP, b"FORBIDDEN" * 4, 16)[0]),
}


@pytest.mark.parametrize("graph", ["inline", "ips"])
@pytest.mark.parametrize("place", INNER)
def test_inline_a_datagram_that_looks_like_a_tunnel_is_read_whole(inline, graph, place):
    frame = udp_frame((NEAR, 4789), (FAR, 53), struct.pack("!II", 8 << 24, 256) + INNER[place])

    result, passed = inline([frame], graph)

    assert passed == []
    assert pick(result.of_type("alert"), "alert.action") == ["blocked"]


@pytest.mark.parametrize(("depth", "passes"), [(16, True), (17, False)])
def test_inline_what_is_nested_too_deeply_is_dropped_with_a_record(inline, depth, passes):
    datagram = QUERY[14:]
    for _ in range(depth):
        datagram = ip(NEAR, FAR, 4, datagram)

    result, passed = inline([ethernet(datagram)])

    assert len(passed) == passes
    assert pick(result.of_type("flow"), "src_ip") == [CLIENT[0]] * passes
    anomalies = pick(result.of_type("anomaly"), "anomaly.event", "anomaly.action")
    assert anomalies == ([] if passes else [("too_many_layers", "blocked")])
