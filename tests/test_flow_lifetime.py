"""No pause, flood or wrong timestamp makes a chain forget what it has read or blocked."""

import resource

import pytest

from support.captures import MILLISECOND, SECOND, START, Record, frames_of, timed
from support.connection import CLIENT, SERVER, TO_SERVER, Connection, numbered
from support.headers import UDP, ethernet, fragments, udp, udp_frame
from support.layers import through
from support.monitor import pick, records_in, streams_in, watch

HOUR = 3600 * SECOND
DAY = 24 * HOUR
BLOCKING = {"extra": "BlockFlow(hit);", "patterns": "1:/FORBIDDEN/", "classifier": "INLINE true"}


def datagram(port, payload=b"x"):
    return udp_frame((CLIENT[0], port), (SERVER[0], 9), payload)


def crowd(start, count=40):
    """Enough packets of another flow to confirm that the time has come."""
    return timed([datagram(50_000)] * count, start)


def of_type(records, kind):
    return [record for record in records if record["event_type"] == kind]


@pytest.fixture
def inspect(each_host, capture, tmp_path):
    """Runs a shipped graph that looks for FORBIDDEN. Returns its records and what passed."""

    def run(graph, frames, pattern="FORBIDDEN"):
        (tmp_path / "p.txt").write_text(f"1:/{pattern}/\n")
        (tmp_path / "r.rules").write_text(
            'drop tcp any any -> any any (msg:"m"; content:"FORBIDDEN"; sid:1;)\n'
        )
        files = {"RULES": "r.rules"} if graph in ("ids", "ips") else {"PATTERNS": "p.txt"}
        is_inline = graph in ("inline", "ips")
        files |= {"PASSED": "passed.pcap"} if is_inline else {}
        each_host(f"conf/{graph}.click", IN=capture(frames), OUT="log.json", **files)
        passed = list(frames_of((tmp_path / "passed.pcap").read_bytes())) if is_inline else []
        return records_in(tmp_path / "log.json"), passed

    return run


def opening(state, c):
    """Frames that send the first half of the word, and leave the connection in some state."""
    if state == "picked up":
        return [c.client.send(b"FORB")]
    if state == "handshake":
        return [c.client.send(b"FORB", flags="S")]
    frames = [*c.handshake(), c.client.send(b"FORB")]
    if state == "half closed":
        frames += [c.server.fin(), c.client.ack()]
    if state == "reset":
        frames += [c.client.rst()]
    return frames


@pytest.mark.parametrize("graph", ["inline", "ips", "ids", "match"])
@pytest.mark.parametrize("state", ["open", "picked up", "handshake", "half closed", "reset"])
def test_a_pause_hides_no_match(inspect, graph, state):
    c = Connection()
    before, rest = opening(state, c), c.client.send(b"IDDEN")

    records, passed = inspect(graph, [*before, *crowd(START + 8000 * SECOND), rest])

    assert pick(of_type(records, "alert"), "alert.signature_id") == [1]
    assert rest not in passed


def test_a_pause_after_the_handshake_keeps_the_start_of_the_stream(inspect):
    c = Connection()
    frames = [*c.handshake()[:2], *crowd(START + 8000 * SECOND), c.client.send(b"FORBIDDEN")]

    records, _ = inspect("match", frames, pattern="^FORBIDDEN")

    assert len(of_type(records, "alert")) == 1


@pytest.mark.parametrize("graph", ["inline", "ips"])
@pytest.mark.parametrize("pause", [8000 * SECOND, 400 * DAY])
def test_a_pause_lifts_no_block(inspect, graph, pause):
    c = Connection()
    before, rest = opening("open", c), c.client.send(b"IDDEN")
    others = crowd(START + pause)

    _, passed = inspect(graph, [*before, rest, *others, rest, c.client.send(b"more")])

    assert passed == [*before, *(record.frame for record in others)]


def test_a_pause_splits_no_stream_file(each_host, capture, tmp_path):
    c = Connection()
    frames = [*opening("open", c), *crowd(START + 30 * DAY), c.client.send(b"IDDEN")]

    each_host("conf/streams.click", IN=capture(frames), OUT="streams")

    assert streams_in(tmp_path / "streams") == {TO_SERVER: b"FORBIDDEN"}


def test_a_finished_connection_and_a_lone_syn_still_time_out(inspect):
    finished, lone = numbered(2)
    frames = [*finished.exchange(b"a", b"b"), lone.client.send(flags="S")]

    records, _ = inspect("inline", [*frames, *crowd(START + 200 * SECOND)])

    assert pick(of_type(records, "flow"), "flow.reason") == ["timeout", "timeout", "shutdown"]


def test_unclosed_connections_cost_no_time_while_they_wait(weir, capture, tmp_path):
    (tmp_path / "p.txt").write_text("1:/FORBIDDEN/\n")
    frames = [c.client.send(b"x") for c in numbered(20_000)]

    def cost(span):
        path = capture(timed(frames, step=span // len(frames)))
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        assert "20000 flows" in weir("conf/match.click", IN=path, PATTERNS="p.txt").stderr
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before

    assert cost(7000 * DAY) < 10 * cost(28 * DAY) + 1


# Flows that could not be kept


def flood(count=64):
    """Connections that look real, and so can take the place of any other."""
    return [frame for c in numbered(count) for frame in (*c.handshake(), c.client.send(b"x"))]


def inline_with(setting):
    return BLOCKING | {"classifier": f"INLINE true, {setting}"}


def test_half_open_connections_take_the_place_of_no_inspected_one(each_host):
    c = Connection()
    syns = [other.client.send(flags="S") for other in numbered(64)]
    frames = [*opening("reset", c), *syns, c.client.send(b"IDDEN")]

    seen = watch(each_host, frames, **inline_with("CAPACITY 8"))

    assert (seen.matches, seen.dropped) == ([(1, "to_server", 9)], frames[-1:])


@pytest.mark.parametrize("stack", [None, "tcpip"])
@pytest.mark.parametrize("feint", [False, True])
def test_inline_an_evicted_connection_does_not_resume_unread(each_host, stack, feint):
    c = Connection()
    before = opening("open", c)
    syn = [c.client.send(flags="S", at=4)] if feint else []
    rest = c.client.send(b"IDDEN")
    frames, options = [*before, *flood(), *syn, rest], inline_with("CAPACITY 8")

    seen = (
        through(each_host, stack, frames, **options)
        if stack
        else watch(each_host, frames, **options)
    )

    assert seen.dropped == [rest]
    assert pick(seen.of("error"), "src_ip", "anomaly")[-1] == (CLIENT[0], "flow_evicted")


def test_inline_an_expired_connection_is_blocked_with_a_record(each_host, tmp_path):
    c = Connection()
    frames = [*opening("open", c), *crowd(START + DAY), c.client.send(b"IDDEN")]
    log = tmp_path / "anomalies.json"
    options = inline_with("INSPECTED_TIMEOUT 20000s") | {
        "extra": f"AnomalyLog(every.error, {log});"
    }

    seen = watch(each_host, frames, **options)

    assert seen.dropped == frames[-1:]
    assert pick(records_in(log), "anomaly.event", "anomaly.action") == [("flow_evicted", "blocked")]


def test_inline_a_short_timeout_stops_no_honest_connection(each_host):
    c = Connection()
    frames = [*opening("open", c), *crowd(START + DAY), c.client.send(b"ID")]

    assert watch(each_host, frames, **inline_with("TCP_TIMEOUT 5s")).dropped == []


def test_idle_connections_do_not_keep_the_memory_for_holes_full(each_host):
    idle = [f for c in numbered(64) for f in (*c.handshake(), c.client.send(b"x" * 1000, at=10))]
    frames = [*idle, *crowd(START + DAY)]

    def held(memory):
        tcp = f"TCPReassembler(MEMORY {memory})"
        return watch(each_host, frames, tcp=tcp, read=["tcp.held_memory"]).counters

    assert held("64MB")["tcp.held_memory"] > held("64KB")["tcp.held_memory"] == 0


def test_a_new_connection_may_take_the_ports_of_an_evicted_one(each_host):
    again = Connection(client_isn=900_000, server_isn=700_000).exchange(b"hello", b"world")
    frames = [*opening("open", Connection()), *flood(), *again]

    assert watch(each_host, frames, **inline_with("CAPACITY 8")).passed == frames


def test_a_flood_of_blocked_flows_lifts_no_block(each_host):
    c = Connection()
    blocked = [c.client.send(b"FORBIDDEN"), datagram(40_001, b"FORBIDDEN")]
    others = [other.client.send(b"FORBIDDEN") for other in numbered(64)]
    frames = [*blocked, *timed(others, START + SECOND), c.client.send(b"x"), datagram(40_001)]

    seen = watch(each_host, frames, read=["flows.evicted"], **inline_with("CAPACITY 8"))

    assert (seen.passed, seen.counters["flows.evicted"]) == ([], 60)


def test_a_passive_eviction_is_reported_when_it_happens_and_when_the_flow_resumes(each_host):
    c = Connection()
    frames = [*opening("open", c), *flood(), c.client.send(b"IDDEN")]

    seen = watch(each_host, frames, classifier="CAPACITY 8", patterns="1:/FORBIDDEN/")

    errors = [error for error in seen.of("error") if error["src_ip"] == CLIENT[0]]
    assert (pick(errors, "anomaly"), seen.dropped) == (["flow_evicted"] * 2, [])


# Wrong timestamps


def flow_log(host, capture, frames, threads=1):
    result = host("conf/flows.click", IN=capture(frames), THREADS=threads)
    return sorted(
        of_type(result.records, "flow"), key=lambda r: (r["src_port"], r["flow"]["start"])
    )


def outline(records):
    """Each flow's client port, packets and reason."""
    fields = ("src_port", "flow.pkts_toserver", "flow.pkts_toclient", "flow.reason")
    return [(port, out + back, why) for port, out, back, why in pick(records, *fields)]


@pytest.mark.parametrize("jump", [HOUR, DAY, 3650 * DAY, -3650 * DAY])
@pytest.mark.parametrize(("place", "count"), [(0, 1), (0, 3), (5, 1), (5, 20)])
def test_wrong_timestamps_end_no_flow(weir, capture, jump, place, count):
    frames = timed([datagram(40_001), *Connection().exchange(b"a", b"b"), datagram(40_001)])
    frames[place:place] = timed([datagram(50_000)] * count, START + jump)

    records = flow_log(weir, capture, frames)

    assert [row[:2] for row in outline(records)] == [(40_000, 9), (40_001, 2), (50_000, count)]


@pytest.mark.parametrize("place", range(9))
@pytest.mark.parametrize("jump", [365 * DAY, -START])
def test_a_wrong_timestamp_does_not_split_its_own_connection(weir, capture, place, jump):
    frames = timed(Connection().exchange(b"a", b"b"))
    frames[place] = Record(frames[place].frame, START + jump)

    assert [row[:2] for row in outline(flow_log(weir, capture, frames))] == [(40_000, 9)]


@pytest.mark.parametrize("graph", ["inline", "ips"])
def test_a_wrong_timestamp_lifts_no_block_and_is_reported(inspect, graph):
    c = Connection()
    frames = timed([*c.handshake(), c.client.send(b"FORBIDDEN"), c.client.send(b"afterwards")])
    frames.insert(4, Record(datagram(50_000), START + DAY))

    records, passed = inspect(graph, frames)

    assert passed == [frames[i].frame for i in (0, 1, 2, 4)]
    assert pick(of_type(records, "anomaly"), "anomaly.event") == ["clock_jump"]


def pieces(text, ident):
    message = udp(CLIENT, SERVER, text.ljust(16, b"."))
    return [ethernet(piece) for piece in fragments(CLIENT[0], SERVER[0], UDP, message, 16, ident)]


@pytest.mark.parametrize("place", range(3))
def test_a_wrong_timestamp_on_a_fragment_loses_no_datagram(inspect, place):
    (first, last), other = pieces(b"FORBIDDEN", 1), pieces(b"other", 2)
    frames = timed([datagram(50_000), first, other[0], last, other[1]])
    frames[place + 1] = Record(frames[place + 1].frame, START + DAY)

    records, _ = inspect("match", frames)

    assert len(of_type(records, "alert")) == 1
    assert pick(of_type(records, "anomaly"), "anomaly.event") == ["clock_jump"]


def test_a_wrong_timestamp_on_a_fragment_frees_no_blocked_id(inspect):
    first, last = pieces(b"FORBIDDEN", 1)
    frames = timed([first, last, pieces(b"other", 2)[0], last])
    frames[2] = Record(frames[2].frame, START + DAY)

    assert last not in inspect("inline", frames)[1]


def test_fragments_time_out_behind_one_with_a_wrong_timestamp(inspect):
    first, last = pieces(b"FORBIDDEN", 1)
    frames = timed([datagram(50_000), pieces(b"other", 2)[0], first])
    frames[1] = Record(frames[1].frame, START + DAY)

    records, _ = inspect("match", [*frames, Record(last, START + 61 * SECOND)])

    assert of_type(records, "alert") == []


def test_flows_time_out_after_a_wrong_first_timestamp(weir, capture):
    frames = [Record(datagram(50_001), START + 3650 * DAY), *timed([datagram(40_001)] * 3)]

    records = flow_log(weir, capture, [*frames, *crowd(START + 400 * SECOND)])

    assert outline(records)[:2] == [(40_001, 3, "timeout"), (50_000, 40, "shutdown")]


@pytest.mark.parametrize("silence", [8000 * SECOND, 30 * DAY])
@pytest.mark.parametrize("followers", [0, 40])
def test_an_honest_silence_ends_old_flows_and_no_new_one(weir, capture, silence, followers):
    later = START + silence
    frames = [
        *Connection().handshake(),
        datagram(40_001),
        *timed([datagram(40_001), datagram(40_002)], later),
        *crowd(later + SECOND, followers),
        datagram(40_002),
    ]

    assert outline(flow_log(weir, capture, frames))[:4] == [
        (40_000, 3, "timeout"),
        (40_001, 1, "timeout"),
        (40_001, 1, "shutdown"),
        (40_002, 2, "shutdown"),
    ]


def test_a_flow_log_keeps_its_timeout_for_a_connection_that_pauses(weir, capture):
    c = Connection()
    frames = [*c.handshake(), *timed([c.client.send(b"x"), c.server.ack()], START + 8000 * SECOND)]

    assert outline(flow_log(weir, capture, frames)) == [
        (40_000, 3, "timeout"),
        (40_000, 2, "shutdown"),
    ]


def test_a_timer_that_is_set_during_a_jump_counts_from_its_packet(monitor):
    frames = [datagram(40_001), *timed([datagram(40_002)] * 45, START + HOUR, 100 * MILLISECOND)]

    seen = monitor(frames, dispatcher="TIMER 2s", events=["timer"])

    assert pick(seen.of("timer"), "src_port").count(40_002) == 2


def test_threads_agree_about_jumps(weir, capture):
    frames, time = [], START
    for number, c in enumerate(numbered(300)):
        time += {0: 9000, 50: 20}.get(number % 100, 1) * SECOND
        frames += timed([*c.handshake(), c.client.send(b"x")], time)
        if number % 7 == 3:
            frames.append(Record(c.server.ack(), time + number * DAY))

    one, three = (
        sorted(flow_log(weir, capture, frames, threads), key=lambda r: r["src_ip"])
        for threads in (1, 3)
    )

    assert len(one) == 300
    assert one == three
