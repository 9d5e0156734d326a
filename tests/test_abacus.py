"""FakeRexmit, FlowAccount and conf/abacus.click."""

import random
from collections import Counter

import pytest

from support.captures import pcap
from support.connection import Connection, capture_r, numbered
from support.monitor import REQUIRE, pick, with_flow_numbers
from support.shared import CAPTURE_NAMES

MSS = 1000
BY_BUFFER = {"SAMPLED": 0}
BY_SAMPLING = {"HISTORY": 0}
MODES = pytest.mark.parametrize("mode", [BY_BUFFER, BY_SAMPLING], ids=["buffer", "sampling"])
KINDS = ["whole", "partial", "beyond a hole", "one byte", "old"]


def abacus(weir, path, **parameters):
    records = weir("conf/abacus.click", IN=path, **parameters).records
    return [[r for r in records if r["event_type"] == kind] for kind in ("alert", "flow")]


def flow_numbers(alerts, flows):
    """For each alert, the place of its flow's record, from 1. Open flows end oldest first."""
    return pick(with_flow_numbers(alerts, flows), "flow_id")


def sent(end, data):
    return [end.send(data[at : at + MSS]) for at in range(0, len(data), MSS)]


def changed(data, begin, end):
    return data[:begin] + bytes(byte ^ 0x55 for byte in data[begin:end]) + data[end:]


def resending(connection, kind, rng, forged):
    """A connection with one retransmission of that kind, from either end."""
    frames = connection.handshake()
    end = rng.choice([connection.client, connection.server])
    size = rng.randrange(20_000, 60_000) if kind == "old" else rng.randrange(2 * MSS, 4 * MSS)
    stream = rng.randbytes(size + 2 * MSS)
    frames += sent(end, stream[:size])
    at, begin, stop = rng.randrange(min(size - MSS, 5000)), 0, MSS
    if kind == "partial":  # old bytes, and then new ones
        stop = rng.randrange(400, 900)
        at = size - stop
    elif kind == "beyond a hole":
        frames.append(end.send(stream[size + MSS :], at=size + MSS))
        at = size + MSS - rng.randrange(500)
        begin = size + MSS - at + rng.randrange(500)
        stop = begin + 1
    elif kind == "one byte":
        begin = rng.randrange(MSS)
        stop = begin + 1
    copy = stream[at : at + MSS]
    return [*frames, end.send(changed(copy, begin, stop) if forged else copy, at=at)]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """1,000 attacks as flows 1 to 1,000, and then 250 honest flows of the same kinds."""
    rng = random.Random(1)
    frames = [
        frame
        for i, connection in enumerate(numbered(1250))
        for frame in resending(connection, KINDS[i % 5], rng, forged=i < 1000)
    ]
    path = tmp_path_factory.mktemp("abacus") / "planted.pcap"
    path.write_bytes(pcap(frames))
    return path


@pytest.mark.parametrize("mode", [{}, BY_BUFFER], ids=["default", "buffer"])
def test_every_planted_attack_is_found(weir, planted, mode):
    alerts, flows = abacus(weir, planted, **mode)

    assert flow_numbers(alerts, flows) == list(range(1, 1001))
    assert set(pick(flows, "fake.unchecked")) == {0}


def test_sampling_finds_all_but_most_single_bytes(weir, planted):
    alerts, flows = abacus(weir, planted, **BY_SAMPLING)

    found = Counter(KINDS[(number - 1) % 5] for number in flow_numbers(alerts, flows))
    assert found.pop("one byte", 0) < 25  # 200 / 64 are expected
    assert found == {kind: 200 for kind in KINDS if kind != "one byte"}
    assert max(flow_numbers(alerts, flows)) <= 1000
    assert set(pick(flows, "fake.unchecked")) == {0}


def test_the_odds_of_sampling_and_its_secret(weir, capture):
    """The same byte of 2,000 equal streams: a quarter are found, and other ones in each run."""
    frames = []
    for c in numbered(2000):
        frames += [c.client.send(b"a" * 40), c.client.send(b"a" * 20 + b"b" + b"a" * 19, at=0)]
    config = """FromCapture($IN, STOP true) -> FlowClassifier -> TCPReassembler
        -> all :: EventDispatcher -> Discard;
        fake :: FakeRexmit(all.rexmit, HISTORY 0, SAMPLED 1K, STRIDE 4); AlertLog(fake);"""
    path = capture(frames)

    first, second = (pick(weir(REQUIRE + config, IN=path).records, "flow_id") for _ in range(2))

    assert 370 < len(first) < 630  # 6.7 standard deviations
    assert first != second


@pytest.mark.parametrize("name", CAPTURE_NAMES)
def test_public_captures_raise_no_alert(weir, shared, name):
    for mode in (BY_BUFFER, BY_SAMPLING):
        assert abacus(weir, shared / "captures" / name, **mode)[0] == []


def test_the_alert_and_the_bills(weir, capture):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"hello"), c.client.send(b"hello", at=0)]
    frames += [c.client.send(b"heLLo", at=0), c.client.send(b"again", at=0), c.server.send(b"ok")]

    (alert,), (flow,) = abacus(weir, capture(frames))

    assert alert["alert"]["signature"] == "Forged TCP retransmission"
    assert (alert["direction"], alert["stream_offset"]) == ("to_server", 3)
    assert flow["goodput"] == {"events": 1, "bytes": 5, "bytes_toserver": 5, "bytes_toclient": 0}
    assert flow["penalty"] == {"events": 2, "bytes": 87, "bytes_toserver": 45, "bytes_toclient": 42}
    assert (flow["fake"]["forged"], flow["flow"]["alerted"]) == (2, True)


def test_the_papers_graph(weir, capture):
    config = """
        FromCapture($IN, STOP true) -> FlowClassifier -> TCPReassembler
          -> cell :: EventDispatcher(SCOPE "net 10.0.0.0/8") -> Discard;

        fake :: FakeRexmit(cell.rexmit, HISTORY 65536);        // a user-defined event
        goodput :: FlowAccount(cell.data);
        penalty :: FlowAccount(cell.packet, HOOK sender, SUBSCRIBED false);
        alert :: AlertLog(fake, $ALERTS);
        Subscribe(fake, penalty);
        Unsubscribe(fake, goodput alert);
        FlowLog(cell.end, $OUT, WITH goodput penalty);
    """
    c = Connection(("10.0.0.7", 40000))
    frames = [*capture_r(), *(c.client.send(data, at=0) for data in (b"one", b"two", b"six"))]

    records = weir(REQUIRE + config, IN=capture(frames), ALERTS="-", OUT="-").records

    assert pick(records, "event_type", "src_ip", "goodput.bytes", "penalty.bytes") == [
        ("alert", "10.0.0.7", None, None),
        ("flow", "10.0.0.1", 11, 0),
        ("flow", "10.0.0.7", 3, 43),
    ]


@MODES
def test_honest_oddities(weir, capture, mode):
    stream = random.Random(2).randbytes(MSS)
    keep_alive, one_sided, first_damaged, copy_damaged, padded = numbered(5)
    frames = [
        *keep_alive.handshake(),
        keep_alive.client.send(stream),
        keep_alive.server.ack(),
        keep_alive.client.send(b"\0", at=MSS - 1),
        one_sided.client.send(stream),
        one_sided.client.send(b"\0", at=MSS - 1),
        padded.client.send(b"ab") + b"junk",
        padded.client.send(b"ab", at=0) + b"JUNK",
        padded.client.send(b"abcdef", at=0),
    ]
    for c, damage in ((first_damaged, [True, False, True]), (copy_damaged, [False, True])):
        frames += c.handshake()
        for number, is_damaged in enumerate(damage):
            c.client.bad_checksum = is_damaged
            frames.append(c.client.send(changed(stream, number, MSS * is_damaged or number), at=0))

    alerts, flows = abacus(weir, capture(frames), **mode)

    assert alerts == []
    assert min(pick(flows[3:], "fake.unchecked_bytes")) >= MSS


@MODES
def test_a_short_snap_length(weir, capture, mode):
    stream = random.Random(3).randbytes(2 * MSS)
    c = Connection()
    frames = [*c.handshake(), *sent(c.client, stream), c.client.send(stream[100:1100], at=100)]

    alerts, (flow,) = abacus(weir, capture(frames, snap=300), **mode)

    assert (alerts, flow["fake"]["unchecked"]) == ([], 1)
    assert 854 - 64 <= flow["fake"]["unchecked_bytes"] <= MSS


def test_offloaded_checksums_excuse_nothing(weir, capture):
    c = Connection()
    c.client.bad_checksum = True
    frames = [*c.handshake(), c.client.send(b"hello"), c.client.send(b"HELLO", at=0)]

    assert len(abacus(weir, capture(frames))[0]) == 1


def test_offsets_older_than_the_history(weir, capture):
    rng = random.Random(4)
    c = Connection()
    frames = [*c.handshake(), *sent(c.client, rng.randbytes(200 * MSS))]
    frames += [c.client.send(rng.randbytes(MSS), at=0) for _ in range(70)]
    path = capture(frames)

    alerts, (flow,) = abacus(weir, path, **BY_BUFFER)

    assert (alerts, flow["fake"]["unchecked_bytes"]) == ([], 70 * MSS)
    assert flow["penalty"]["events"] == 70 - 66  # the 66th passes 64 KB
    assert len(abacus(weir, path)[0]) == 1


@pytest.mark.parametrize(("size", "free"), [(MSS, 20), (200, 100)])
def test_samples_vouch_for_twice_the_stream_and_no_more(weir, capture, size, free):
    """Otherwise bytes that lie between samples could be resent, with other data, without end."""
    stream = random.Random(5).randbytes(10 * MSS)
    c = Connection()
    frames = [*sent(c.client, stream), *(c.client.send(stream[:size], at=0) for _ in range(120))]

    (flow,) = abacus(weir, capture(frames), **BY_SAMPLING)[1]

    assert flow["fake"]["unchecked"] == 120 - free


def test_a_retransmission_that_meets_no_sample_is_unchecked(weir, capture):
    c = Connection()
    frames = [c.client.send(b"a" * MSS), *(c.client.send(b"b", at=at) for at in range(64))]

    (flow,) = abacus(weir, capture(frames), **BY_SAMPLING)[1]

    assert flow["fake"]["unchecked"] == 63


@pytest.mark.parametrize("filled", [False, True])
def test_bytes_behind_a_hole_are_billed_after_the_flow_is_caught(weir, capture, filled):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"a"), c.client.send(b"x" * 3000, at=2)]
    frames += [c.client.send(b"b", at=0)]
    later = [c.client.send(b"-", at=1), c.client.send(b"y", at=3003)] if filled else []

    (flow,) = abacus(weir, capture(frames + later))[1]

    assert pick([flow], "goodput.bytes", "penalty.bytes") == [(1, 3000 + 41 * len(later))]


def test_the_new_bytes_of_a_forgery_are_billed(weir, capture):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"ab"), c.client.send(b"AB" + b"x" * 900, at=0)]

    assert pick(abacus(weir, capture(frames))[1], "goodput.bytes", "penalty.bytes") == [(2, 900)]


def test_payload_outside_the_stream_is_billed(weir, capture):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"hello"), c.client.send(b"x" * 60, at=-500)]

    assert pick(abacus(weir, capture(frames))[1], "goodput.bytes", "stray.bytes") == [(5, 100)]


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ("SAMPLED 1MB", [2, 0, 0, 512, 0]),
        ("SAMPLED 4K", [0, 2, 2 * MSS, 128, 0]),
        ("SAMPLED 1MB, MEMORY 256", [1, 1, MSS, 256, 10]),
    ],
)
def test_the_reach_and_the_memory_of_samples(weir, capture, keywords, expected):
    frames = []
    for c in numbered(2):
        frames += [*sent(c.client, b"a" * 10 * MSS), c.client.send(b"b" * MSS, at=0)]
    names = ["count", "unchecked", "unchecked_bytes", "memory", "limited"]
    config = f"""FromCapture($IN, STOP true) -> flows :: FlowClassifier -> TCPReassembler
        -> all :: EventDispatcher -> Discard;
        fake :: FakeRexmit(all.rexmit, HISTORY 0, {keywords});
        DriverManager(pause, {", ".join(f"print fake.{name}" for name in names)},
                      write flows.flush, print fake.memory);"""

    assert weir(REQUIRE + config, IN=capture(frames)).records == [*expected, 0]


@pytest.mark.parametrize(
    ("tcp", "element", "message"),
    [
        ("TCPTracker", "FakeRexmit(all.rexmit)", "needs a TCPReassembler"),
        ("TCPReassembler", "FakeRexmit(all.data)", "name a dispatcher's 'rexmit' event"),
        ("TCPReassembler", "FakeRexmit(all.rexmit, HISTORY 2GB)", "at most 1GB"),
        ("TCPReassembler", "FakeRexmit(all.rexmit, STRIDE 0)", "STRIDE"),
        ("TCPReassembler", "FlowAccount(all.data, ARREARS true)", "a dispatcher's 'packet' event"),
        ("TCPTracker", "FlowAccount(all.packet, ARREARS true)", "needs a TCPReassembler"),
    ],
)
def test_refusals(weir, tcp, element, message):
    config = f"Idle -> FlowClassifier -> {tcp} -> all :: EventDispatcher -> Discard; {element};"

    assert message in weir.fails(REQUIRE + config, "-q").stderr
