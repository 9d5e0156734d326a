"""AnomalyLog, and the records of blocks that no log explains."""

from support.connection import CLIENT, SERVER, Connection
from support.headers import TCP, ethernet, ip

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
