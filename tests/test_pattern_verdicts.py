"""What patterns stop in an inline chain, and what the log then says."""

from dataclasses import dataclass
from typing import Any

import pytest

from support.captures import frames_of, pcap
from support.connection import CLIENT, SERVER, Connection, numbered
from support.headers import UDP, ethernet, fragments, icmp_frame, ip, udp, udp_frame
from support.monitor import REQUIRE, pick

WORD = b"FORBIDDEN"
CLIENT6, SERVER6 = ("2001:db8::1", 40000), ("2001:db8::2", 53)
GRAPH = f"""{REQUIRE}
    FromCapture("$IN", STOP true) -> FlowClassifier(INLINE $INLINE) -> TCPReassembler
      -> all :: EventDispatcher -> ToDump(passed.pcap, SNAPLEN 0);
    hit :: StreamMatch(all.data, PATTERNS "$PATTERNS", MEMORY $LIMIT);
    AlertLog(hit);
    AnomalyLog(all.error);
"""


@dataclass(frozen=True)
class Outcome:
    records: list[Any]
    passed: list[bytes]

    def of(self, kind, *fields):
        return pick([r for r in self.records if r["event_type"] == kind], *fields)

    @property
    def alerts(self):
        return self.of("alert", "alert.action", "stream_offset")

    @property
    def anomalies(self):
        return self.of("anomaly", "anomaly.event", "anomaly.action")


def run(host, frames, patterns="1:/FORBIDDEN/", graph="conf/inline.click", snap=65535, **more):
    (host.directory / "in.pcap").write_bytes(pcap(frames, snap=snap))
    (host.directory / "p.txt").write_text(patterns)
    records = host(graph, IN="in.pcap", PATTERNS="p.txt", **more).records
    passed = host.directory / "passed.pcap"
    return Outcome(records, list(frames_of(passed.read_bytes())) if passed.exists() else [])


def in_pieces(client, server, payload):
    message = udp(client, server, payload)
    return [ethernet(piece) for piece in fragments(client[0], server[0], UDP, message, 16)]


DATAGRAMS = {
    "UDP": lambda data: [udp_frame(CLIENT, SERVER, data)],
    "UDP over IPv6": lambda data: [udp_frame(CLIENT6, SERVER6, data)],
    "ICMP": lambda data: [icmp_frame(CLIENT[0], SERVER[0], 8, body=bytes(4) + data)],
    "ICMPv6": lambda data: [icmp_frame(CLIENT6[0], SERVER6[0], 128, body=bytes(4) + data)],
    "an unknown protocol": lambda data: [ethernet(ip(CLIENT[0], SERVER[0], 253, data))],
    "fragments": lambda data: in_pieces(CLIENT, SERVER, data),
    "IPv6 fragments": lambda data: in_pieces(CLIENT6, SERVER6, data),
}


@pytest.mark.parametrize("kind", DATAGRAMS)
def test_a_datagram_with_a_match_is_dropped(each_host, kind):
    frames = DATAGRAMS[kind](b"the " + WORD + b" word")

    seen = run(each_host, frames)

    assert seen.alerts == [("blocked", 13)]
    assert frames[-1] not in seen.passed


@pytest.mark.parametrize("kind", DATAGRAMS)
def test_an_honest_datagram_passes(weir, kind):
    frames = DATAGRAMS[kind](b"the permitted word")

    seen = run(weir, frames)

    assert (seen.alerts, seen.anomalies, seen.passed) == ([], [], frames)


def test_each_datagram_is_matched_alone(weir):
    frames = [udp_frame(CLIENT, SERVER, data) for data in (b"FORBI", b"DDEN", b"", b"aa", b"aa")]

    seen = run(weir, frames, "1:/FORBIDDEN/\n2:/^DDEN$/\n3:/a/H", "conf/match.click")

    assert seen.of("alert", "alert.signature_id", "stream_offset") == [(2, 4), (3, 1), (3, 1)]


def test_a_datagram_that_the_capture_cut_short_has_no_end_and_gets_a_record(weir):
    frames = [udp_frame(CLIENT, SERVER, WORD + b" and more")]

    seen = run(weir, frames, "1:/FORBIDDEN$/", GRAPH, 42 + len(WORD), INLINE="false", LIMIT="1M")

    assert seen.alerts == []
    assert set(seen.anomalies) == {("truncated_payload", "allowed")}


def in_vxlan(frame):
    return udp_frame(("192.0.2.1", 50000), ("192.0.2.2", 4789), b"\x08\0\0\0\0\0\1\0" + frame)


@pytest.mark.parametrize("place", ["padding", "early segment", "next segment", "datagram"])
def test_a_datagram_that_looks_like_a_tunnel_is_read_whole(weir, place):
    c = Connection()
    handshake = c.handshake()
    inner = {
        "padding": c.client.ack() + WORD,
        "early segment": c.client.send(WORD, at=100),
        "next segment": c.client.send(WORD, at=0),
        "datagram": udp_frame(CLIENT, SERVER, WORD),
    }[place]
    frames = [in_vxlan(frame) for frame in (*handshake, inner)]

    seen = run(weir, frames)

    end = 9 if place in ("next segment", "datagram") else 8 + len(inner)
    # The bytes of an early segment are also delivered as a stream when their flow ends.
    ends = [end, 109] if place == "early segment" else [end]
    assert (seen.alerts, seen.passed) == ([("blocked", end) for end in ends], frames[:3])


def test_a_match_at_the_end_of_bytes_that_passed_is_not_called_blocked(each_host):
    c = Connection()
    frames = [*c.handshake(), c.client.send(WORD), c.server.ack(), *c.close()]

    seen = run(each_host, frames, "1:/FORBIDDEN$/")

    assert seen.alerts == [("allowed", 9)]
    assert seen.anomalies == [("late_match", "blocked")]
    assert seen.passed == frames[:5]


def test_a_match_at_the_end_is_stopped_if_it_comes_with_the_fin(weir):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"FORBI"), c.client.send(b"DDEN", flags="FPA")]

    seen = run(weir, [*frames, c.server.ack()], "1:/FORBIDDEN$/")

    assert (seen.alerts, seen.anomalies) == ([("blocked", 9)], [])
    assert seen.passed == frames[:4]


def test_a_match_that_comes_with_the_fin_is_raised_once(weir):
    c = Connection()
    frames = [*c.handshake(), c.client.send(WORD, flags="FPA"), c.server.ack()]

    seen = run(weir, frames, "1:/FORBIDDEN$/", GRAPH, INLINE="true", LIMIT="1M")

    assert (seen.alerts, seen.passed) == ([("allowed", 9)], frames)


@pytest.mark.parametrize(
    ("rest", "alerts", "anomalies", "passed"),
    [(b" fruit", [("allowed", 9)], [("late_match", "blocked")], 4), (b"LY", [], [], 5)],
)
def test_the_next_segment_decides_a_word_boundary(weir, rest, alerts, anomalies, passed):
    c = Connection()
    frames = [*c.handshake(), c.client.send(WORD), c.client.send(rest)]

    seen = run(weir, frames, r"1:/FORBIDDEN\b/")

    assert (seen.alerts, seen.anomalies, seen.passed) == (alerts, anomalies, frames[:passed])


def test_a_word_that_fills_a_hole_is_stopped_although_its_boundary_came_first(weir):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b" fruit", at=9), c.client.send(WORD, at=0)]

    seen = run(weir, frames, r"1:/FORBIDDEN\b/")

    assert seen.alerts == [("blocked", 9)]
    assert frames[-1] not in seen.passed


def test_a_blocked_stream_has_no_end_to_match(weir):
    c = Connection()

    seen = run(weir, [*c.handshake(), c.client.send(WORD)], "1:/FORBID/\n2:/DEN$/")

    assert seen.of("alert", "alert.signature_id") == [1]


@pytest.mark.parametrize(("inline", "action"), [("true", "blocked"), ("false", "allowed")])
def test_a_stream_that_lost_its_state_is_the_one_that_gets_the_record(each_host, inline, action):
    connections = numbered(100)
    frames = [frame for c in connections for frame in (*c.handshake(), c.client.send(b"FORBI"))]
    last = connections[0].client.send(b"DDEN")

    seen = run(each_host, [*frames, last], graph=GRAPH, INLINE=inline, LIMIT="4K")

    first = seen.of("anomaly", "src_ip", "anomaly.event", "anomaly.action")[0]
    assert first == (connections[0].client.address[0], "state_evicted", action)
    assert seen.passed == frames + [last] * (action == "allowed")


def test_a_chunk_with_too_many_matches_blocks_its_flow(weir):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"a" * 1400)]
    patterns = "".join(f"{n}:/a/\n" for n in range(200))
    quiet = GRAPH.replace("AlertLog(hit)", "PaintFlow(hit, 1)")

    seen = run(weir, frames, patterns, quiet, INLINE="true", LIMIT="1M")

    assert (seen.anomalies, seen.passed) == ([("match_limit", "blocked")], frames[:3])
