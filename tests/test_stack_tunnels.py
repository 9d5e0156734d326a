"""The GTP and PPTP stacks on scripted tunnels."""

import pytest

from support import tunnels
from support.connection import R_STREAMS, Connection, capture_r
from support.headers import UDP, ethernet, fragments, udp, udp_frame
from support.monitor import pick
from support.stacks import MUCH_LATER, SHORT_LIVED, faults, follow, packet_counts, raised
from support.tunnels import BASE_STATION, GATEWAY, gre_call, gre_frame, gtp, gtp_frame, ppp, pptp

DATAGRAM = udp_frame(("10.0.0.1", 40000), ("10.0.0.2", 53))[14:]
IPV4, IPV6 = ("10.0.0.1", "10.0.0.2"), ("fd00::1", "fd00::2")
QOS, NUMBERED = (0x85, b"\x10\x09"), (0x82, bytes(6))


def in_fragments(datagram):
    carried = udp((BASE_STATION, 2152), (GATEWAY, 2152), gtp(datagram))
    return map(ethernet, fragments(BASE_STATION, GATEWAY, UDP, carried, 24)[::-1])


TUNNELS = {
    "gtp plain": lambda d: [gtp_frame(gtp(d))],
    "gtp sequence": lambda d: [gtp_frame(gtp(d, sequence=7))],
    "gtp extensions": lambda d: [gtp_frame(gtp(d, extensions=[QOS, NUMBERED, QOS]))],
    "gtp over IPv6": lambda d: [gtp_frame(gtp(d), "fd01::1", "fd01::2")],
    "gtp in fragments": in_fragments,
    "pptp plain": lambda d: [gre_frame(gre_call(ppp(d), 1, 2))],
    "pptp compressed": lambda d: [gre_frame(gre_call(ppp(d, compressed=True), 1, 2, 3))],
    "pptp without address": lambda d: [gre_frame(gre_call(ppp(d)[2:], 1, 2))],
    "pptp keyed GRE": lambda d: [gre_frame(b"\xb0\0" + ethernet(d)[12:14] + bytes(12) + d)],
}


@pytest.mark.parametrize("tunnel", TUNNELS)
@pytest.mark.parametrize("hosts", [IPV4, IPV6], ids=["4", "6"])
def test_a_connection_comes_out_of_its_tunnel(weir, tunnel, hosts):
    c = Connection((hosts[0], 40000), (hosts[1], 80), link=bytes)
    frames = [frame for datagram in capture_r(c) for frame in TUNNELS[tunnel](datagram)]

    seen = follow(weir, tunnel.split()[0], frames)

    assert seen.streams == {c.client.stream_name: b"hello", c.server.stream_name: b"world!"}
    assert pick(seen.flows, "src_port", "flow.state") == [(40000, "closed")]
    assert faults(seen) == []


@pytest.mark.parametrize("tunnel", ["gtp plain", "pptp plain"])
def test_a_match_blocks_one_flow_of_a_tunnel(each_host, tunnel):
    def link(datagram):
        return TUNNELS[tunnel](datagram)[0]

    c = Connection(("10.0.0.3", 40000), link=link)
    frames = [*c.handshake(), c.client.send(b"ev"), c.client.send(b"il"), c.server.ack()]

    seen = follow(
        each_host,
        tunnel.split()[0],
        frames + capture_r(Connection(link=link)),
        "BlockFlow(hit);",
        patterns="1:/evil/",
        classifier="INLINE true",
    )

    assert seen.dropped == frames[-2:]
    assert seen.streams.items() >= R_STREAMS.items()


def test_a_bearer_is_blocked_by_its_teid(weir):
    barred, other = (
        capture_r(Connection(("10.0.0.1", teid), link=tunnels.gtp_link(teid))) for teid in (7, 8)
    )
    extra = """
        gtp :: LayerEvents(every.layer);
        barred :: EventFilter(gtp.message, "gtp.teid == 7");
        BlockFlow(barred);
    """

    seen = follow(weir, "gtp", barred + other, extra, classifier="INLINE true")

    assert (seen.dropped, seen.passed) == (barred, other)


def test_only_user_data_is_a_flow(weir):
    echo = gtp(DATAGRAM, 0, kind=tunnels.GTP_ECHO, sequence=9)

    seen = follow(weir, "gtp", [gtp_frame(echo), gtp_frame(gtp(DATAGRAM, 5))])

    messages = pick(raised(seen, "gtp.message"), "type", "teid", "sequence", "flow_id")
    assert messages == [(1, 0, 9, None), (255, 5, 0, 1)]
    assert packet_counts(seen) == [(1, 0)]


def test_a_call_has_more_than_datagrams(weir):
    payloads = [b"", ppp(b"\1\7\0\4", tunnels.PPP_LCP), ppp(DATAGRAM, tunnels.PPP_ENCRYPTED)]

    seen = follow(weir, "pptp", [gre_frame(gre_call(each, 5, ack=3)) for each in payloads])

    assert pick(raised(seen, "gre.call"), "call_id", "ack") == [(5, 3)] * 3
    assert pick(raised(seen, "ppp.control"), "protocol", "code", "id") == [(0xC021, 1, 7)]
    assert seen.flows == faults(seen) == []


def control(messages, size=1000, port=40000):
    """A control connection whose segments have `size` bytes, each pair of them swapped."""
    c = Connection(("10.0.0.1", port), (GATEWAY, tunnels.PPTP_PORT))
    frames = c.handshake()
    for from_client, message in messages:
        end = c.client if from_client else c.server
        segments = [end.send(message[at : at + size]) for at in range(0, len(message), size)]
        frames += [
            each for at in range(0, len(segments), 2) for each in segments[at : at + 2][::-1]
        ]
    return frames + c.close()


def test_control_messages_are_the_same_however_they_are_cut(weir):
    dialogue = tunnels.pptp_dialogue(11, 22)
    joined = [(side, b"".join(m for s, m in dialogue if s == side)) for side in (True, False)]
    sizes = range(1, 340)

    seen = follow(weir, "pptp", [frame for n in sizes for frame in control(joined, n, 40000 + n)])

    by_port = {40000 + size: [] for size in sizes}
    for event in seen.of("layer"):
        port = max(event["src_port"], event["dest_port"])
        by_port[port].append((event["name"], event["fields"]))
    first, *others = by_port.values()
    types = [fields["type"] for name, fields in first if name == "message"]
    assert types == [1, 7, 15, 12, 3, 2, 8, 13, 4]
    assert all(events == first for events in others)
    assert faults(seen) == []


@pytest.mark.parametrize(
    ("count", "state"), [(1, "starting"), (2, "ready"), (5, "in_call"), (7, "ready"), (9, "idle")]
)
def test_the_log_says_how_far_a_control_connection_came(weir, count, state):
    extra = "pptp :: LayerEvents(every.layer); FlowLog(every.end, events.json, WITH pptp);"

    seen = follow(weir, "pptp", control(tunnels.pptp_dialogue(11, 22)[:count]), extra)

    (record,) = seen.of("flow")
    assert (record["app_proto"], record["pptp"]["state"]) == ("pptp", state)
    caller = pick([record["pptp"]], "host_toserver", "vendor_toserver", "call_id_toserver")
    assert caller == [("laptop", "Weir", 11 if count > 2 else 0)]


def changed(message, at, value):
    return message[:at] + bytes([value]) + message[at + 1 :]


EXTENDED, ECHO = gtp(DATAGRAM, extensions=[QOS]), pptp(5, bytes(4))
CALL = gre_call(ppp(DATAGRAM), 1, 2, 3)
LIES = {
    "gtp cut": ([gtp_frame(gtp(b"")[:7])], "gtp"),
    "gtp long": ([gtp_frame(gtp(DATAGRAM)[:-1])], "gtp"),
    "gtp version": ([gtp_frame(changed(gtp(DATAGRAM), 0, 0x50))], "gtp"),
    "gtp without its options": ([gtp_frame(changed(EXTENDED, 3, 3))], "gtp"),
    "gtp empty extension": ([gtp_frame(changed(EXTENDED, 12, 0))], "gtp"),
    "gtp long extension": ([gtp_frame(changed(EXTENDED, 12, 255))], "gtp"),
    "gtp endless extensions": ([gtp_frame(changed(gtp(b"", extensions=[QOS]), 15, 0x85))], "gtp"),
    "gtp cut datagram": ([gtp_frame(gtp(DATAGRAM[:-1]))], "user_ipv4"),
    "pptp cut GRE": ([gre_frame(CALL[:15])], "gre"),
    "pptp long GRE": ([gre_frame(CALL[:-1])], "gre"),
    "pptp cut PPP": ([gre_frame(gre_call(b"\xff\3\xc0", 1))], "ppp"),
    "pptp long LCP": ([gre_frame(gre_call(ppp(b"\1\1\0\5", tunnels.PPP_LCP), 1))], "ppp"),
    "pptp short LCP": ([gre_frame(gre_call(ppp(b"\1\1\0\3", tunnels.PPP_LCP), 1))], "ppp"),
    "pptp cut": (control([(True, ECHO[:-1])]), "pptp"),
    "pptp empty": (control([(True, changed(ECHO, 1, 0))]), "pptp"),
    "pptp cookie": (control([(True, changed(ECHO, 4, 0))]), "pptp"),
    "pptp short start": (control([(True, pptp(1, bytes(20)) + bytes(200))]), "pptp"),
}


@pytest.mark.parametrize("lie", LIES)
def test_a_cut_or_lying_length_is_a_counted_error(weir, lie):
    frames, layer = LIES[lie]

    seen = follow(weir, lie.split()[0], [*frames, MUCH_LATER], classifier=SHORT_LIVED)

    assert faults(seen) == [layer]
