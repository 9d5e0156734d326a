"""MeasureTCP, on scripted connections and against tshark."""

import shutil
import subprocess
from collections import defaultdict

import pytest

from support.captures import MILLISECOND, START, Record
from support.connection import Connection
from support.headers import udp_frame
from support.monitor import REQUIRE, pick

GRAPH = f"""{REQUIRE}
    FromCapture($IN, STOP true) -> FlowClassifier(TCP_TIMEOUT 0) -> TCPTracker
      -> all :: EventDispatcher -> Discard;
    health :: MeasureTCP(all.packet);
    FlowLog(all.end, WITH health);
"""


@pytest.fixture
def measure(weir, capture):
    """Takes (milliseconds, frame) pairs for `c`, after a handshake of 10 ms and 2 ms."""

    def run(handshake, *timed):
        timed = [*zip([0, 10, 12], handshake, strict=True), *timed]
        path = capture([Record(frame, START + int(ms * MILLISECOND)) for ms, frame in timed])
        (flow,) = weir(GRAPH, IN=path).records
        return flow["health"]

    return run


def test_round_trips_and_goodput(measure):
    c = Connection()

    health = measure(c.handshake(), (20, c.client.send(b"x" * 1000)), (50, c.server.ack()))

    quiet = dict.fromkeys(["retransmissions", "reordered", "zero_windows"], 0)
    client = {"rtt_samples": 1, "rtt_us": 2000, "rtt_min_us": 2000, "rtt_max_us": 2000}
    server = {"rtt_samples": 2, "rtt_us": 20000, "rtt_min_us": 10000, "rtt_max_us": 30000}
    client |= {"segments": 2, "goodput_bps": 400_000, **quiet}
    server |= {"segments": 1, "goodput_bps": 0, **quiet}
    assert health == {
        "rtt_us": 22000,
        "retransmissions": 0,
        **{f"client_{name}": value for name, value in client.items()},
        **{f"server_{name}": value for name, value in server.items()},
    }


def test_karns_rule(measure):
    """Neither the lost segment is timed, nor the one whose ACK had to wait for it."""
    c = Connection(client_isn=2**32 - 3)

    health = measure(
        c.handshake(),
        (20, c.client.send(b"lost")),
        (21, c.client.send(b"next")),
        (220, c.client.send(b"lost", at=0)),
        (230, c.server.ack(4)),
        (231, c.server.ack()),
        (240, c.client.send(b"last")),
        (251, c.server.ack()),
    )

    assert (health["server_rtt_samples"], health["server_rtt_max_us"]) == (2, 11000)
    assert (health["client_retransmissions"], health["client_reordered"]) == (1, 0)


def test_the_end_of_a_long_burst_is_timed(measure):
    c = Connection()

    health = measure(
        c.handshake(), *((20 + i, c.client.send(b"data")) for i in range(50)), (74, c.server.ack())
    )

    assert health["server_rtt_min_us"] == 5000


@pytest.mark.parametrize(
    ("delay", "offset", "expected"),
    [(1, 0, (1, 0)), (13, 0, (0, 1)), (1, 4, (0, 1))],
    ids=["late", "lost before the monitor", "a copy beyond the hole"],
)
def test_reordering_or_retransmission(measure, delay, offset, expected):
    c = Connection()

    health = measure(
        c.handshake(),
        (20, c.client.send(b"data", at=4)),
        (20 + delay, c.client.send(b"data", at=offset)),
    )

    assert (health["client_reordered"], health["client_retransmissions"]) == expected


def test_zero_windows_probes_and_keep_alives(measure):
    c = Connection()

    def shut():
        frame = c.server.ack(4)
        return frame[:48] + bytes(2) + frame[50:]

    health = measure(
        c.handshake(),
        (20, c.client.send(b"data")),
        (30, shut()),
        (40, c.client.send(b"m", at=4)),
        (50, shut()),
        (60, c.server.ack(4)),
        (70, c.client.send(b"more", at=4)),
        (80, c.server.ack()),
        (900, c.client.send(b"\0", at=7)),
        (910, c.client.send(b"far away", at=2**31 - 99)),
        (920, c.client.send(b"last", at=8)),
    )

    assert (health["server_zero_windows"], health["client_zero_windows"]) == (2, 0)
    assert (health["retransmissions"], health["client_segments"]) == (0, 4)


def test_other_protocols_have_no_measures(weir, capture):
    path = capture([udp_frame(("10.0.0.1", 5000), ("10.0.0.2", 53))])

    assert pick(weir(GRAPH, IN=path).records, "health") == [{}]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (GRAPH.replace("-> TCPTracker", ""), "needs a TCPTracker"),
        (GRAPH.replace("all.packet", "all.end"), "name a dispatcher's 'packet' event"),
        (GRAPH.replace("all.packet", "all.packet, HOOK receiver"), "on the sender's hook"),
    ],
    ids=["no tracker", "event", "hook"],
)
def test_refusals(weir, capture, config, message):
    assert message in weir.fails(config, IN=capture([])).stderr


def by_tshark(path):
    """For each sender and receiver: its segments out of sequence, zero windows and round trips."""
    marks = ["retransmission", "out_of_order", "zero_window", "acks_frame", "ack_rtt"]
    fields = ["_ws.col.Source", "tcp.srcport", "_ws.col.Destination", "tcp.dstport"]
    fields += [f"tcp.analysis.{mark}" for mark in marks]
    command = ["tshark", "-nr", path, "-Y", "tcp and not icmp and not icmpv6", "-T", "fields"]
    command += [word for field in fields for word in ("-e", field)]
    ends = defaultdict(lambda: {"behind": 0, "zero_windows": 0, "rtts": []})
    for line in subprocess.run(command, capture_output=True, check=True).stdout.splitlines():
        src, sport, dst, dport, resent, late, zero, acked, rtt = line.decode().split("\t")
        end = ends[src, int(sport), dst, int(dport)]
        end["behind"] += bool(resent or late)
        end["zero_windows"] += bool(zero)
        end["rtts"] += [round(float(rtt or 0) * 10**6)] if acked else []  # 0 is left out
    return ends


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
@pytest.mark.parametrize(
    "name",
    [
        "ndpi__reddit.pcap",
        "sanders__tcp_zerowindowrecovery.pcapng",
        "zeek__http-bro.org.pcap",
        "zeek__tcp-reassembly.pcap",
        "zeek__tcp-ssh-dups.pcap",
    ],
)
def test_against_tshark(weir, shared, name):
    theirs = by_tshark(shared / "captures" / name)
    flows = [f for f in weir(GRAPH, IN=shared / "captures" / name).records if f["health"]]

    assert flows
    for flow in flows:
        client, server = (flow["src_ip"], flow["src_port"]), (flow["dest_ip"], flow["dest_port"])
        for role, key in (("client_", client + server), ("server_", server + client)):
            ours = {k.removeprefix(role): v for k, v in flow["health"].items() if role in k}
            assert ours["retransmissions"] + ours["reordered"] == theirs[key]["behind"], key
            assert ours["zero_windows"] == theirs[key]["zero_windows"], key
            # tshark times every segment, and knows no Karn's rule.
            assert ours["rtt_samples"] <= len(theirs[key]["rtts"]), key
            if ours["rtt_samples"]:
                assert {ours["rtt_min_us"], ours["rtt_max_us"]} <= set(theirs[key]["rtts"]), key
