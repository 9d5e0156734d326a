"""AnomalyLog, and the records of blocks that no log explains."""

import pytest

from support.connection import CLIENT, SERVER, Connection, capture_r
from support.headers import TCP, ethernet, ip
from support.host import json_lines

CUT_HEADER = ethernet(ip(CLIENT[0], SERVER[0], TCP, b"cut"))


def graph(subscribers, inline="false"):
    return f"""require(package "weir");
        FromCapture(in.pcap, STOP true, QUIET true) -> FlowClassifier(QUIET true, INLINE {inline})
          -> TCPReassembler -> all :: EventDispatcher -> Discard;
        {subscribers}"""


def with_gaps(count):
    """A connection whose client sends 2 bytes, and then loses 3 before each further 2."""
    c = Connection()
    opening = c.handshake()
    segments = [c.client.send(b"ab", at=5 * i) for i in range(count + 1)]
    return [*opening, *segments, c.server.ack()]


def test_a_gap_has_its_flow_direction_offset_and_length(each_host, capture):
    capture(with_gaps(1))
    anomaly, flow = each_host(graph("AnomalyLog(all.error); FlowLog(all.end);")).records
    assert anomaly["event_type"] == "anomaly"
    assert anomaly["anomaly"] == {
        "type": "stream",
        "event": "gap",
        "action": "allowed",
        "offset": 2,
        "length": 3,
    }
    assert anomaly["direction"] == "to_server"
    for name in ("flow_id", "src_ip", "src_port", "dest_ip", "dest_port", "community_id"):
        assert anomaly[name] == flow[name]
    assert not flow["flow"]["alerted"]


def test_a_stream_gets_records_for_its_first_gaps_only(weir, capture):
    capture(with_gaps(40))
    records = weir(graph("AnomalyLog(all.error);")).records
    assert [record["anomaly"]["offset"] for record in records] == [2 + 5 * i for i in range(16)]


def test_anomalies_outside_flows_are_limited_by_rate_and_counted(weir, capture):
    capture([CUT_HEADER] * 250)
    anomalies = [record["anomaly"] for record in weir(graph("AnomalyLog(all.error);")).records]
    expected = {"type": "decode", "event": "bad_transport_header", "action": "allowed"}
    assert anomalies == [expected] * 100 + [expected | {"omitted": 150}]


def test_fast_format(weir, capture):
    capture(with_gaps(1))
    (line,) = weir(graph("AnomalyLog(all.error, FORMAT fast);")).stdout.splitlines()
    assert line.split(maxsplit=1)[1] == (
        "[**] [0:0:0] anomaly: gap (offset 2, length 3) [**] [Priority: 3] "
        "{TCP} 10.0.0.1:40000 -> 10.0.0.2:80"
    )


def test_it_takes_only_errors(weir, capture):
    capture([])
    assert "name a dispatcher's 'error'" in weir.fails(graph("AnomalyLog(all.end);")).stderr


def records_among(stderr):
    return json_lines("\n".join(line for line in stderr.splitlines() if line.startswith("{")))


@pytest.mark.parametrize("action", ["BlockFlow(all.data)", "DropPacket(all.packet)"])
def test_a_verdict_without_a_log_is_recorded_once(each_host, capture, action):
    capture(capture_r())
    expected = {"type": "policy", "event": "verdict", "action": "blocked", "element": "stop"}

    alone = each_host(graph(f"stop :: {action};", inline="true"))
    logged = each_host(graph(f"stop :: {action}; AnomalyLog(all.error);", inline="true"))

    assert [record["anomaly"] for record in records_among(alone.stderr)] == [expected]
    verdicts = [record for record in logged.records if record["anomaly"]["type"] == "policy"]
    assert verdicts == records_among(alone.stderr)
    assert not records_among(logged.stderr)


def test_a_verdict_that_an_alert_explains_gets_no_second_record(weir, capture, tmp_path):
    capture(capture_r())
    (tmp_path / "p.txt").write_text("1:/hello/\n")
    blocker = "hit :: StreamMatch(all.data, p.txt); BlockFlow(hit); AlertLog(hit);"
    result = weir(graph(blocker, inline="true"))
    assert [record["alert"]["action"] for record in result.records] == ["blocked"]
    assert not records_among(result.stderr)


def test_rules_without_a_log_record_their_blocks(weir, capture, tmp_path):
    capture(capture_r())
    (tmp_path / "x.rules").write_text('drop tcp any any -> any any (content:"hello"; sid:7;)\n')
    result = weir(graph("ids :: SnortRules(all.data, RULES x.rules);", inline="true"))
    (record,) = records_among(result.stderr)
    assert (record["anomaly"]["element"], record["anomaly"]["signature_id"]) == ("ids", 7)


def test_an_inline_chain_without_a_log_records_what_it_drops(each_host, capture):
    c = Connection()
    capture([*c.handshake(), c.client.send(b"far from the window", at=2**31), CUT_HEADER])
    logged = each_host(graph("AnomalyLog(all.error);", inline="true")).records
    blocked = [record for record in logged if record["anomaly"]["action"] == "blocked"]
    assert "out_of_window" in [record["anomaly"]["event"] for record in blocked]
    assert records_among(each_host(graph("", inline="true")).stderr) == blocked
    assert not records_among(each_host(graph("")).stderr)
