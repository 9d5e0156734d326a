"""Each cap holds, and what it costs is counted."""

import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from support import headers
from support.captures import MICROSECOND, SECOND, START, Record, timed
from support.connection import CLIENT, R_STREAMS, SERVER, TO_SERVER, Connection, capture_r, numbered
from support.monitor import pick, streams_in


def test_capacity_evicts_and_every_flow_still_ends_once(monitor):
    frames = [frame for c in numbered(100) for frame in capture_r(c)[:4]]

    seen = monitor(frames, classifier="CAPACITY 10", read=["flows.active", "flows.evicted"])

    assert seen.counters == {"flows.active": 10, "flows.evicted": 90}
    assert Counter(pick(seen.flows, "flow.reason")) == {"forced": 90, "shutdown": 10}
    assert sorted(pick(seen.of("end"), "flow_id")) == pick(seen.of("start"), "flow_id")
    assert list(seen.streams.values()) == [b"hello"] * 100


def test_a_syn_flood_does_not_evict_a_conversation(monitor):
    r = capture_r()
    flood = [c.client.send(flags="S") for c in numbered(500)]

    seen = monitor([*r[:5], *flood, *r[5:]], classifier="CAPACITY 10")

    ours = [flow for flow in seen.flows if flow["src_ip"] == CLIENT[0]]
    assert pick(ours, "flow.pkts_toserver", "flow.pkts_toclient") == [(5, 4)]


def test_eviction_releases_what_waits_behind_a_hole(monitor):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"late", at=2), headers.udp_frame(CLIENT, SERVER)]

    seen = monitor(frames, classifier="CAPACITY 1")

    assert seen.streams == {TO_SERVER: b"\0\0late"}
    assert pick(seen.flows, "flow.reason") == ["forced", "shutdown"]


@pytest.mark.parametrize(("hold", "first"), [(1000, b"a"), (999, b"\0")])
def test_hold_is_exact(monitor, hold, first):
    c = Connection()
    frames = [*c.handshake(), *(c.client.send(b"b" * 100, at=at) for at in range(1, 1001, 100))]
    frames.append(c.client.send(b"a", at=0))

    seen = monitor(frames, tcp=f"TCPReassembler(HOLD {hold})")

    assert seen.streams == {TO_SERVER: first + b"b" * 1000}
    assert seen.anomalies == ([] if first == b"a" else ["hold_limit", "gap", "unverified_resend"])


@pytest.mark.parametrize(("holes", "stream"), [(4, b"abababab"), (3, b"\0bababab")])
def test_too_many_holes_give_up_the_oldest(monitor, holes, stream):
    c = Connection()
    frames = c.handshake()
    frames += [c.client.send(b"b", at=at) for at in range(1, 8, 2)]
    frames += [c.client.send(b"a", at=at) for at in range(0, 8, 2)]

    seen = monitor(frames, tcp=f"TCPReassembler(HOLES {holes})", read=["flows.hold_limit"])

    assert seen.streams == {TO_SERVER: stream}
    assert seen.counters == {"flows.hold_limit": 4 - holes}


def test_memory_is_shared_by_all_flows_and_no_seen_byte_is_lost(monitor):
    connections = numbered(300)
    frames = [f for c in connections for f in [*c.handshake(), c.client.send(b"x" * 1000, at=1)]]

    seen = monitor(
        timed(frames, step=MICROSECOND),
        tcp="TCPReassembler(MEMORY 100K)",
        read=["tcp.held_memory", "flows.hold_limit"],
    )

    assert 0 < seen.counters["tcp.held_memory"] <= 100 * 1024
    assert seen.counters["flows.hold_limit"] >= 300 - 102
    assert seen.streams == {c.client.stream_name: b"\0" + b"x" * 1000 for c in connections}


def test_depth_ends_each_stream_and_says_so(monitor):
    seen = monitor(capture_r(), tcp="TCPReassembler(DEPTH 4)")

    assert seen.streams == {name: data[:4] for name, data in R_STREAMS.items()}
    assert seen.anomalies == ["depth_reached"] * 2
    assert pick(seen.flows, "flow.state") == ["closed"]


def test_match_memory_evicts_quiet_streams_and_counts_them(monitor):
    connections = numbered(2000)
    frames = [c.client.send(b"ev") for c in connections]
    frames += [connections[-1].client.send(b"il"), connections[0].client.send(b"il, evil")]
    capped = "capped :: StreamMatch(every.data, PATTERNS patterns.txt, MEMORY 4K);"

    seen = monitor(
        frames,
        capped + "EventLog(capped, events.json);",
        patterns="1:/evil/",
        events=(),
        read=["hit.evictions", "capped.evictions"],
    )

    assert pick(seen.alerts, "stream_offset") == [4, 4, 10]
    assert pick(seen.events, "stream_offset") == [4, 10]
    assert seen.counters["hit.evictions"] == 0 < seen.counters["capped.evictions"]


@pytest.mark.parametrize(("delay", "stream"), [(3, b"abcd"), (8, b"a\0cd")])
@pytest.mark.parametrize("wait", ["REORDER_WAIT", "ONE_SIDED_WAIT"])
def test_a_hole_is_waited_for_as_long_as_the_keyword_says(monitor, wait, delay, stream):
    c = Connection()
    frames = [c.client.send(b"a"), c.client.send(b"cd", at=2)]
    if wait == "REORDER_WAIT":
        frames.append(c.server.ack())
    frames.append(Record(c.client.send(b"b", at=1), START + delay * SECOND))

    assert monitor(frames, tcp=f"TCPReassembler({wait} 5s)").streams == {TO_SERVER: stream}


@pytest.mark.parametrize(("silence", "reason"), [(9, "shutdown"), (12, "timeout")])
@pytest.mark.parametrize(
    ("timeout", "frames"),
    [
        ("IDLE_TIMEOUT", [headers.udp_frame(CLIENT, SERVER)]),
        ("HANDSHAKE_TIMEOUT", capture_r()[:1]),
        ("TCP_TIMEOUT", capture_r()[:4]),
        ("CLOSED_TIMEOUT", capture_r()),
    ],
    ids=["idle", "handshake", "established", "closed"],
)
def test_each_phase_has_its_timeout(monitor, timeout, frames, silence, reason):
    later = Record(headers.icmp_frame(CLIENT[0], SERVER[0], 8), START + silence * SECOND)

    seen = monitor([*frames, later], classifier=f"{timeout} 10")

    assert pick(seen.flows, "flow.reason") == [reason, "shutdown"]


def pieces(ident):
    message = headers.udp(CLIENT, SERVER, bytes(1992))
    datagrams = headers.fragments(CLIENT[0], SERVER[0], headers.UDP, message, 1000, ident)
    return [headers.ethernet(datagram) for datagram in datagrams]


def test_fragment_memory_evicts_the_oldest_datagrams(monitor):
    frames = [pieces(ident)[0] for ident in range(200)] + [pieces(199)[1], pieces(0)[1]]

    seen = monitor(frames, classifier="FRAGMENT_MEMORY 64K", read=["flows.fragment_evicted"])

    assert 200 - 65 <= seen.counters["flows.fragment_evicted"] < 200
    assert pick(seen.flows, "flow.pkts_toserver") == [2]


@pytest.mark.parametrize(("delay", "flows"), [(4, 1), (7, 0)])
def test_fragments_time_out(monitor, delay, flows):
    first, second = pieces(1)
    frames = [first, Record(second, START + delay * SECOND)]

    seen = monitor(frames, classifier="FRAGMENT_TIMEOUT 5", read=["flows.fragment_timeout"])

    assert (len(seen.flows), seen.counters["flows.fragment_timeout"]) == (flows, 1 - flows)


@pytest.mark.parametrize(("depth", "protocol"), [(2, "UDP"), (1, "IP-in-IP"), (0, "IP-in-IP")])
def test_tunnel_depth(monitor, depth, protocol):
    datagram = headers.udp_frame(CLIENT, SERVER)[14:]
    for net in ("192.0.2.", "198.51.100."):
        datagram = headers.ipv4(net + "1", net + "2", 4, datagram)

    seen = monitor([headers.ethernet(datagram)], classifier=f"TUNNEL_DEPTH {depth}")

    sources = ["198.51.100.1", "192.0.2.1", CLIENT[0]]
    assert pick(seen.flows, "proto", "src_ip") == [(protocol, sources[depth])]


def test_many_one_byte_segments_in_reverse(monitor):
    """Quadratic work would take the run past the harness's time limit."""
    c = Connection()
    data = bytes(range(251)) * 400
    order = [*range(len(data) - 1, 0, -2), *range(len(data) - 2, -1, -2)]
    frames = [*c.handshake(), *(c.client.send(data[at : at + 1], at=at) for at in order)]

    seen = monitor(timed(frames, step=MICROSECOND), events=["error"])

    assert (seen.streams, seen.anomalies) == ({TO_SERVER: data}, [])


@pytest.fixture
def roomy_folder(tmp_path):
    """In memory if there is room: a disk can take minutes to make and remove 100,000 files."""
    memory = Path("/dev/shm")
    fits = memory.is_dir() and shutil.disk_usage(memory).free > 2**30
    with tempfile.TemporaryDirectory(dir=memory if fits else tmp_path) as folder:
        yield Path(folder)


def test_100_000_open_flows_need_few_descriptors(weir, capture, roomy_folder):
    clients = [c.client for c in numbered(100_000)]
    frames = [client.send(b"%d," % n) for n, client in enumerate(clients)]
    frames += [client.send(b"again") for client in clients[::7]]

    weir(
        "conf/streams.click",
        IN=capture(timed(frames, step=MICROSECOND)),
        OUT=roomy_folder,
        wrapper=["prlimit", "--nofile=1024:1024"],
    )

    assert streams_in(roomy_folder) == {
        client.stream_name: b"%d," % n + (b"" if n % 7 else b"again")
        for n, client in enumerate(clients)
    }
