"""StatsLog: a chain's counters as EVE records."""

import pytest

from support.captures import SECOND, timed
from support.connection import numbered
from support.dialogues import dns_query, http_request, http_response
from support.headers import icmp_frame, udp_frame
from support.monitor import pick

GRAPH = """require(package "weir");
define($THREADS 1, $INTERVAL 8s);
FromCapture("$IN", STOP true, THREADS $THREADS) -> FlowClassifier -> TCPReassembler
  -> all :: EventDispatcher -> Discard;
app :: ParseProtocol(all.data, any);
ProtocolLog(app, /dev/null);
AlertLog(app.dns, /dev/null);
StatsLog(all.end, INTERVAL $INTERVAL);
"""
VISITS = [
    frame
    for connection in numbered(40)
    for frame in connection.exchange(http_request("example.com"), http_response())
]


def test_the_final_record_counts_everything(each_host, capture):
    frames = [
        *VISITS[1:],  # the first starts at its SYN-ACK
        *numbered(41)[40].exchange(b"\x01\x02\x03", b"\x04\x05\x06")[3:],
        udp_frame(("2001:db8::1", 4000), ("2001:db8::2", 53), dns_query("example.com")),
        icmp_frame("10.0.0.1", "10.0.0.2", 8),
        VISITS[0][:20],
    ]

    (record,) = each_host(GRAPH, IN=capture(frames)).records

    stats = record["stats"]
    size = sum(map(len, frames))
    assert stats["decoder"] == {
        **dict.fromkeys(["icmpv6", "sctp", "too_many_layers"], 0),
        **dict.fromkeys(["icmpv4", "udp", "ipv6", "invalid"], 1),
        "pkts": len(frames),
        "bytes": size,
        "avg_pkt_size": size // len(frames),
        "tcp": len(frames) - 3,
        "ipv4": len(frames) - 2,
    }
    assert pick([stats["flow"]], "total", "tcp", "udp", "icmpv4", "active") == [(43, 41, 1, 1, 0)]
    assert pick([stats["tcp"]], "sessions", "midstream_pickups") == [(41, 1)]
    assert stats["app_layer"] == {
        "flow": {"http": 40, "dns_udp": 1, "failed_tcp": 1},
        "tx": {"http": 40, "dns_udp": 1},
    }
    assert (stats["detect"]["alert"], stats["anomalies"]) == (1, {"truncated_header": 1})


def test_records_follow_the_packets_time_on_any_number_of_threads(each_host, capture):
    path = capture(timed(VISITS, step=SECOND // 10))

    one = each_host(GRAPH, IN=path).records
    four = each_host(GRAPH, "-j4", IN=path, THREADS=4).records

    assert pick(one, "stats.uptime") == [8, 16, 24, 32, 35]
    assert pick(one, "stats.decoder.pkts") == pytest.approx([80, 160, 240, 320, 360], abs=3)
    assert sorted(four, key=lambda record: record["timestamp"]) == one


def test_an_interval_of_zero_leaves_the_final_record(weir, capture):
    path = capture(timed(VISITS, step=SECOND))

    assert pick(weir(GRAPH, IN=path, INTERVAL=0).records, "stats.uptime") == [359]
    assert "at least 1s" in weir.fails(GRAPH, IN=path, INTERVAL="10ms").stderr
