"""Subscribe, Unsubscribe, TuneFlow and ResetFlow in graphs."""

import struct

import pytest

from support.captures import frames_of
from support.connection import CLIENT, TO_SERVER, Connection, capture_r
from support.monitor import REQUIRE, pick, streams_in

CHAIN = "Idle -> flows :: FlowClassifier -> TCPReassembler -> all :: EventDispatcher -> Discard;\n"


def talk(port, *pieces):
    c = Connection((CLIENT[0], port))
    return [*c.handshake(), *(c.client.send(piece) for piece in pieces)]


@pytest.mark.parametrize("burst", [1, 32])
def test_a_match_swaps_subscribers_from_the_next_event_of_its_flow(monitor, burst):
    seen = monitor(
        [*talk(1, b"a", b"evil", b"bc", b"evil"), *talk(2, b"good", b"day")],
        """Subscribe(hit, after); Unsubscribe(hit, before hit);
           before :: EventLog(every.data, events.json);
           after :: EventLog(every.packet, events.json, SUBSCRIBED false);""",
        patterns="1:/evil/",
        events=(),
        burst=burst,
    )

    assert pick(seen.events, "flow_id", "event_type", "length") == [
        (1, "data", 1),
        (1, "data", 4),
        (1, "packet", 2),
        (1, "packet", 4),
        (2, "data", 4),
        (2, "data", 3),
    ]
    assert seen.matches == [(1, "to_server", 5)]


def test_a_matcher_that_is_switched_off_and_on_joins_nothing_across_the_pause(monitor):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"ev"), c.client.send(b"v", at=1)]
    frames += [c.client.send(b"--"), c.client.send(b"!", at=5), c.client.send(b"?", at=5)]
    frames += [c.client.send(b"-", at=4), c.client.send(b"il evil")]

    seen = monitor(
        frames,
        "Unsubscribe(every.rexmit, hit); Subscribe(every.error, hit);",
        patterns="1:/ev.?.?il/",
    )

    assert seen.matches == [(1, "to_server", 13)]


def test_a_dump_that_is_switched_off_and_on_goes_on_in_its_file(monitor, tmp_path):
    monitor(
        talk(CLIENT[1], b"a", b"off", b"back", b"z"),
        f"""dump :: StreamDump(every.data, "{tmp_path}/paused");
            off :: EventFilter(every.data, "length == 3"); Unsubscribe(off, dump);
            on :: EventFilter(every.data, "length == 4"); Subscribe(on, dump);""",
    )

    assert streams_in(tmp_path / "paused") == {TO_SERVER: b"aoff\0\0\0\0z"}


def test_an_action_that_unsubscribes_itself_acts_once_for_each_flow(monitor):
    seen = monitor(
        [*talk(1, b"a", b"b"), *talk(2, b"c", b"d")],
        "once :: Unsubscribe(every.data, once);",
        read=["once.count"],
    )

    assert seen.counters == {"once.count": 2}


def test_one_side_can_be_left_unmonitored(monitor):
    seen = monitor(capture_r(), "TuneFlow(every.start, DIRECTION to_client, MONITOR false);")

    assert seen.streams == {TO_SERVER: b"hello"}
    assert pick(seen.flows, "flow.pkts_toclient", "flow.state") == [(4, "closed")]


@pytest.mark.parametrize(
    ("settings", "stream"),
    [("OVERLAP last", b"-new"), ("DEPTH 2", b"-o"), ("HOLD 2", b"\0old"), ("HOLD 1K", b"-old")],
)
def test_a_flow_can_have_its_own_buffer_settings(monitor, settings, stream):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"old", at=1), c.client.send(b"new", at=1)]

    seen = monitor([*frames, c.client.send(b"-", at=0)], f"TuneFlow(every.start, {settings});")

    assert seen.streams == {TO_SERVER: stream}


@pytest.mark.parametrize(("chain", "flow", "holes"), [(0, 2, []), (2, 0, [(4, 6)])])
def test_a_lost_end_is_a_hole_within_the_flows_own_depth(monitor, chain, flow, holes):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"abcd"), c.client.send(at=10, flags="FA")]

    seen = monitor(
        frames, f"TuneFlow(every.start, DEPTH {flow});", tcp=f"TCPReassembler(DEPTH {chain})"
    )

    assert pick(seen.holes, "offset", "length") == holes


@pytest.mark.parametrize("cut", [4, 6, 9, 12])
def test_a_match_lifts_the_depth_wherever_its_segment_ends(monitor, cut):
    stream = b"evil, and more"

    seen = monitor(
        talk(CLIENT[1], stream[:cut], stream[cut:]),
        "TuneFlow(hit, DEPTH 0);",
        tcp="TCPReassembler(DEPTH 6)",
        patterns="1:/evil/",
    )

    assert (seen.streams, seen.anomalies) == ({TO_SERVER: stream}, [])


@pytest.mark.parametrize("burst", [1, 32])
def test_resets_leave_by_the_third_output_painted_with_their_direction(monitor, tmp_path, burst):
    frames = talk(1, b"an ev", b"il plan")

    seen = monitor(
        frames,
        f"""ResetFlow(hit);
            flows[2] -> way :: PaintSwitch -> ToDump("{tmp_path}/server.pcap");
            way[1] -> ToDump("{tmp_path}/client.pcap");""",
        patterns="1:/evil/",
        classifier="INLINE true, PAINT true",
        burst=burst,
        read=["flows.sent"],
    )

    def resets(name):
        return [
            struct.unpack_from("!2xHI5xB", f, 34) for f in frames_of((tmp_path / name).read_bytes())
        ]

    assert resets("server.pcap") == [(80, 1006, 0x14)]
    assert resets("client.pcap") == [(1, 5001, 0x14)]
    assert seen.dropped == frames[-1:]
    assert seen.counters == {"flows.sent": 2}
    assert pick(seen.alerts, "alert.action") == ["blocked"]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("ResetFlow(all.data);", "outputs 1 (dropped) and 2 (sent)"),
        ("ResetFlow(all.orphan);", "no connection to reset"),
        ("Subscribe(all.data, nobody);", "nobody"),
        ("Subscribe(all.data, flows);", "neither a filter nor an action"),
        ("Subscribe(all.data);", "TARGETS"),
        ("x :: Unsubscribe(all.orphan, x);", "no flow"),
        ("TuneFlow(all.start);", "changes nothing"),
        ("x :: BlockFlow(all.data); FlowLog(all.end, WITH x);", "no fields"),
        ("x :: BlockFlow(all.data); FlowLog(all.end, FORMAT zeek, WITH x);", "FORMAT eve"),
        (
            "Idle -> FlowClassifier -> far :: EventDispatcher -> Discard; "
            "x :: BlockFlow(far.start); Subscribe(all.start, x);",
            "another chain",
        ),
    ],
)
def test_what_cannot_work_is_refused(weir, config, cause):
    assert cause in weir.fails(REQUIRE + CHAIN + config).stderr
