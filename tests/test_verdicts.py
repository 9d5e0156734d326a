"""What actions do to packets and flows."""

import pytest

from support import headers
from support.captures import SECOND, frames_of, timed
from support.connection import CLIENT, R_STREAMS, SERVER, TO_SERVER, Connection, capture_r, numbered
from support.monitor import REQUIRE, pick

INLINE = "INLINE true"


def bystander():
    return Connection((CLIENT[0], 40001)).exchange(b"good", b"day")


@pytest.mark.parametrize("burst", [1, 32])
def test_the_packet_that_completes_a_match_is_the_first_one_blocked(monitor, burst):
    c = Connection()
    before = [*c.handshake(), c.client.send(b"an ev")]
    after = [c.client.send(b"il plan"), c.server.ack(), *c.close()]

    seen = monitor(
        [*before, *after, *bystander()],
        "BlockFlow(hit);",
        patterns="1:/evil/",
        classifier=INLINE,
        burst=burst,
        read=["flows.dropped"],
    )

    assert seen.passed == [*before, *bystander()]
    assert seen.dropped == after
    assert seen.counters == {"flows.dropped": len(after)}
    assert pick(seen.alerts, "alert.action") == ["blocked"]
    assert pick(seen.flows, "flow.alerted") == [True, False]


def test_the_segment_that_fills_a_hole_before_a_match_is_blocked(monitor):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"il", at=2), c.client.send(b"ev", at=0)]

    seen = monitor(frames, "BlockFlow(hit);", patterns="1:/evil/", classifier=INLINE)

    assert seen.dropped == frames[-1:]


def test_a_blocked_flow_is_evicted_last(monitor):
    c = Connection()
    attack = [*c.handshake(), c.client.send(b"evil")]
    crowd = [frame for other in numbered(100) for frame in other.handshake()]
    retry = c.client.send(b"harmless")

    seen = monitor(
        [*attack, *crowd, retry],
        "BlockFlow(hit);",
        patterns="1:/evil/",
        classifier=INLINE + ", CAPACITY 8",
    )

    assert seen.dropped == [attack[-1], retry]


def test_the_receiver_never_sees_a_dropped_segment(monitor):
    c = Connection()
    start = [*c.handshake(), c.client.send(b"ab")]
    overlapping, fresh = c.client.send(b"bXX", at=1), c.client.send(b"cd", at=2)

    seen = monitor([*start, overlapping, fresh], "DropPacket(every.rexmit);", classifier=INLINE)

    assert (seen.passed, seen.dropped) == ([*start, fresh], [overlapping])
    assert seen.streams == {TO_SERVER: b"abcd"}


def test_dropping_on_the_sender_hook_keeps_to_its_scope(monitor):
    seen = monitor(
        [*capture_r(), *bystander()],
        "DropPacket(every.packet, HOOK sender);",
        classifier=INLINE,
        dispatcher='SCOPE "port 40000"',
    )

    assert (seen.passed, seen.dropped, seen.streams) == (bystander(), capture_r(), {})


def test_an_ignored_flow_is_forwarded_but_no_longer_watched(monitor):
    seen = monitor(
        [*capture_r(), *bystander()],
        "IgnoreFlow(hit);",
        patterns="1:/hello/\n2:/world/",
        classifier=INLINE,
    )

    assert seen.passed == [*capture_r(), *bystander()]
    assert seen.matches == [(1, "to_server", 5)]
    assert sorted(seen.streams.values()) == [b"day", b"good", b"hello"]
    assert pick(seen.flows, "flow.state", "flow.pkts_toserver") == [("bypassed", 5), ("closed", 5)]


def test_ignoring_frees_what_waits_behind_a_hole(monitor):
    c = Connection()
    frames = [*c.handshake(), c.server.send(b"late", at=100), c.client.send(b"hello", ack=0)]

    def held(extra):
        return monitor(frames, extra, patterns="1:/hello/", read=["tcp.held_memory"]).counters

    assert held("")["tcp.held_memory"] > 0
    assert held("IgnoreFlow(hit);")["tcp.held_memory"] == 0


@pytest.mark.parametrize(
    "actions", ["BlockFlow(hit); IgnoreFlow(hit);", "IgnoreFlow(hit); BlockFlow(hit);"]
)
def test_the_strongest_verdict_wins(monitor, actions):
    seen = monitor(capture_r(), actions, patterns="1:/hello/", classifier=INLINE)

    assert seen.dropped == capture_r()[3:]


@pytest.mark.parametrize(
    ("classifier", "action", "painted"),
    [
        ("", "PaintFlow(hit, COLOR 1);", capture_r()[3:]),
        ("PAINT true", "", [f for f in capture_r() + bystander() if f[34:36] == b"\0\x50"]),
    ],
    ids=["a flow from its match on", "what comes from port 80"],
)
def test_paint_steers(weir, capture, tmp_path, classifier, action, painted):
    (tmp_path / "patterns.txt").write_text("1:/hello/\n")
    everything = capture_r() + bystander()
    config = f"""
        FromCapture($IN, STOP true) -> Paint(0) -> FlowClassifier({classifier}) -> TCPReassembler
          -> every :: EventDispatcher -> switch :: PaintSwitch;
        switch[0] -> ToDump(plain.pcap); switch[1] -> ToDump(painted.pcap);
        hit :: StreamMatch(every.data, PATTERNS patterns.txt);
        {action}
    """

    weir(REQUIRE + config, IN=capture(everything))

    def frames(name):
        return list(frames_of((tmp_path / name).read_bytes()))

    assert frames("painted.pcap") == painted
    assert frames("plain.pcap") == [frame for frame in everything if frame not in painted]


def test_inline_waits_for_a_hole_that_the_receiver_has_not_acknowledged(monitor):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"il", at=2), c.server.ack(0)]
    frames.append(c.client.send(b"ev", at=0))

    seen = monitor(timed(frames, step=100 * SECOND), patterns="1:/evil/", classifier=INLINE)

    assert seen.matches == [(1, "to_server", 4)]


def test_inline_drops_what_it_cannot_hold_and_takes_it_when_resent(monitor):
    c = Connection()
    start = [*c.handshake(), c.client.send(b"b" * 800, at=100)]
    excess = c.client.send(b"c" * 800, at=900)
    rest = [c.client.send(b"a" * 100, at=0), excess]

    seen = monitor([*start, excess, *rest], classifier=INLINE, tcp="TCPReassembler(HOLD 1000)")

    assert (seen.passed, seen.dropped) == ([*start, *rest], [excess])
    assert seen.streams == {TO_SERVER: b"a" * 100 + b"b" * 800 + b"c" * 800}
    assert seen.anomalies == ["hold_limit"]


def test_a_required_checksum_keeps_forged_bytes_out_of_the_stream(monitor):
    c = Connection()
    c.handshake()
    c.client.bad_checksum = True
    r = capture_r()

    seen = monitor([*r[:3], c.client.send(b"HELLO"), *r[3:]], classifier="CHECKSUM require")

    assert seen.streams == R_STREAMS


def test_fragments_do_not_carry_a_match_past_a_block(monitor):
    c = Connection()
    start = c.handshake()
    segment = c.client.send(b"a long and evil plan")[34:]
    pieces = headers.fragments(CLIENT[0], SERVER[0], headers.TCP, segment, 24)
    frames = [*start, *map(headers.ethernet, pieces)]

    seen = monitor(frames, "BlockFlow(hit);", patterns="1:/evil/", classifier=INLINE)

    assert frames[-1] in seen.dropped
