"""FlowLog, AlertLog and EventLog: what their records say, and how they treat their files."""

import os

import pytest

from support.connection import CLIENT, SERVER, Connection, capture_r
from support.headers import TCP, ethernet, icmp_frame, ip, udp_frame
from support.host import json_lines

LOGS = ["FlowLog", "AlertLog", "EventLog"]
ARP = ethernet(bytes(28), ethertype=0x0806)


def graph(subscribers, stage="TCPReassembler ->"):
    return f"""require(package "weir");
        FromCapture(in.pcap, STOP true, QUIET true) -> FlowClassifier(QUIET true) -> {stage}
          all :: EventDispatcher(TIMER 3ms) -> Discard;
        {subscribers}"""


def many_flows(count):
    return [udp_frame((CLIENT[0], 1024 + i), SERVER) for i in range(count)]


def pick(record, *names):
    return tuple(record.get(name) for name in names)


@pytest.mark.parametrize(
    ("closer", "closing"),
    [
        ("client", ["close_wait", "close_wait", "last_ack"]),
        ("server", ["fin_wait1", "fin_wait2", "time_wait"]),
    ],
)
def test_tcp_state_after_each_packet_is_suricatas(weir, capture, closer, closing):
    c = Connection()
    end = getattr(c, closer)
    capture([*c.handshake(), end.fin(), end.peer.ack(), end.peer.fin(), end.ack()])
    records = weir(graph("FlowLog(all.packet, HOOK receiver);")).records
    states = [record["tcp"]["state"] for record in records]
    assert states == ["syn_sent", "syn_recv", "established", *closing, "closed"]
    assert not any("reason" in record["flow"] for record in records)


def test_untracked_flow_has_no_tcp_object(weir, capture):
    capture(capture_r())
    assert "tcp" not in weir(graph("FlowLog(all.end);", stage="")).records[0]


@pytest.mark.parametrize(
    ("action", "field", "value"),
    [
        ("IgnoreFlow(all.start)", "state", "bypassed"),
        ("BlockFlow(all.start)", "action", "drop"),
        ("AlertLog(all.end, /dev/null)", "alerted", True),
    ],
)
def test_flow_record_shows_what_was_done(weir, capture, action, field, value):
    capture(capture_r())
    (record,) = weir(graph(f"{action}; FlowLog(all.end);")).records
    assert record["flow"][field] == value


def test_icmp_fields(weir, capture):
    a, b = CLIENT[0], SERVER[0]
    capture([icmp_frame(b, a, 8), icmp_frame(a, b, 0), icmp_frame(b, a, 3, 1)])
    names = [
        "src_ip",
        "src_port",
        "icmp_type",
        "icmp_code",
        "response_icmp_type",
        "response_icmp_code",
    ]
    assert [pick(record, *names) for record in weir(graph("FlowLog(all.end);")).records] == [
        (b, None, 8, 0, 0, 0),
        (b, None, 3, 1, None, None),
    ]


@pytest.mark.parametrize("stage", ["TCPReassembler ->", "TCPTracker ->", ""])
def test_conn_log(weir, capture, stage):
    capture(capture_r())
    *header, row = weir(graph("FlowLog(all.end, FORMAT zeek);", stage)).stdout.splitlines()
    assert header[0] == r"#separator \x09"
    assert header[5] == "#open\t2023-11-14-22-13-20"
    ts, uid, *rest = row.split("\t")
    assert ts == "1700000000.000000"
    assert uid.startswith("C") and uid.isalnum()
    assert " ".join(rest) == (
        "10.0.0.1 40000 10.0.0.2 80 tcp - 0.007000 5 6 SF T T 0 ShADadFf 5 205 4 166 -"
    )
    assert [len(line.split("\t")) for line in header[6:]] == [22, 22]


def test_a_conn_log_without_records_has_its_header(each_host, capture):
    capture([])
    lines = each_host(graph("FlowLog(all.end, FORMAT zeek);")).stdout.splitlines()
    assert [line.split()[0] for line in lines[-3:]] == ["#path", "#fields", "#types"]


def test_a_flush_before_the_first_record_leaves_conn_log_its_open_line(each_host, capture):
    capture(capture_r())
    config = """require(package "weir"); source :: FromCapture(in.pcap, STOP true, ACTIVE false)
        -> flows :: FlowClassifier -> all :: EventDispatcher -> Discard;
        FlowLog(all.end, FORMAT zeek);
        DriverManager(write flows.flush, write source.active true, pause);"""
    assert "#open\t2023-11-14-22-13-20" in each_host(config).stdout.splitlines()


def test_conn_log_as_json_leaves_out_unset_fields(weir, capture):
    capture([udp_frame(CLIENT, ("2.2.2.2", 53))])
    (record,) = weir(graph("FlowLog(all.end, FORMAT zeek_json);")).records
    assert len(record.pop("uid")) == 18
    assert record == {
        **{"ts": 1700000000, "id.orig_h": "10.0.0.1", "id.orig_p": 40000},
        **{"id.resp_h": "2.2.2.2", "id.resp_p": 53, "proto": "udp", "conn_state": "S0"},
        **{"local_orig": True, "local_resp": False, "missed_bytes": 0, "history": "D"},
        **{"orig_pkts": 1, "orig_ip_bytes": 32, "resp_pkts": 0, "resp_ip_bytes": 0},
    }


def test_a_gap_shows_in_every_log(weir, capture):
    c = Connection()
    capture([*c.handshake(), c.client.send(b"ab"), c.client.send(b"ef", at=5), c.server.ack()])
    logs = "EventLog(all.error); AlertLog(all.error); FlowLog(all.end);"
    event, alert, flow, conn = weir(graph(logs + "FlowLog(all.end, FORMAT zeek_json);")).records
    assert pick(event, "anomaly", "direction", "offset", "gap") == ("gap", "to_server", 5, 3)
    assert pick(alert["alert"], "signature_id", "signature") == (0, "all.error: gap")
    assert pick(flow["tcp"], "ts_gap", "tc_gap") == (True, None)
    assert pick(conn, "missed_bytes", "orig_bytes", "history") == (3, 7, "ShADaG")


def test_conn_log_starts_afresh_in_a_reused_slot(weir, capture):
    capture([*capture_r(), *capture_r(Connection(client_isn=90000, server_isn=70000))])
    first, again = weir(graph("FlowLog(all.end, FORMAT zeek_json);")).records
    assert first.pop("uid") != again.pop("uid")
    assert first | {"ts": 0} == again | {"ts": 0}


def test_logs_under_a_filter(weir, capture, tmp_path):
    capture(capture_r())
    (tmp_path / "patterns").write_bytes(b'7:/rld|"\xff\\\\/\n')
    alert, event, conn = weir(
        graph("""hit :: StreamMatch(all.data, PATTERNS patterns);
            AlertLog(hit); EventLog(hit); FlowLog(hit, FORMAT zeek_json); BlockFlow(hit);""")
    ).records
    where = ("src_port", "direction", "stream_offset")
    assert pick(alert, *where) == pick(event, *where) == (80, "to_client", 5)
    assert pick(alert["alert"], "action", "signature_id") == ("blocked", 7)
    assert pick(event, "event", "event_type", "signature_id") == ("hit", "data", 7)
    assert conn["history"] == "ShADad"


def test_event_details(weir, capture):
    c = Connection()
    capture([ARP, *c.handshake(), c.server.send(b"abc"), c.server.send(b"bc", at=1)])
    kinds = ["orphan", "start", "data", "rexmit", "close", "end"]
    records = weir(graph("".join(f"EventLog(all.{kind});" for kind in kinds))).records
    orphan, start, data, rexmit, close, end = records
    assert [record["event_type"] for record in records] == kinds
    assert pick(orphan, "anomaly", "length", "flow_id") == ("not_ip", 42, None)
    assert pick(start, "flow_id", "client_state") == (end["flow_id"], "syn_sent")
    assert pick(data, "src_port", "offset", "length", "gap") == (80, 0, 3, 0)
    assert pick(rexmit, "direction", "offset", "length") == ("to_client", 1, 2)
    assert pick(close, "offset", "gap") == (3, 0)
    assert pick(end, "reason", "server_state") == ("shutdown", "established")


@pytest.mark.parametrize(
    "kind",
    ["packet", "orphan", "start", "state", "rexmit", "data", "close", "error", "timer", "end"],
)
def test_any_log_takes_any_event(weir, capture, tmp_path, kind):
    c = Connection()
    frames = [*c.handshake(), *(c.client.send(b"ab", at=at) for at in (0, 0, 9))]
    capture([ARP, *frames, ethernet(ip(CLIENT[0], SERVER[0], TCP, b"cut"))])
    logs = "".join(f"{log}(all.{kind}, {log});" for log in LOGS)
    weir(graph(logs + f"FlowLog(all.{kind}, conn, FORMAT zeek_json);"))
    flows, alerts, events, conn = (
        json_lines((tmp_path / name).read_text()) for name in [*LOGS, "conn"]
    )
    assert len(alerts) == len(events) > 0
    assert len(flows) == len(conn) == sum("flow_id" in event for event in events)


def test_a_run_replaces_the_log_unless_it_appends_or_never_starts(weir, capture, tmp_path):
    log = tmp_path / "log"
    log.write_text("old\n")
    capture([])
    weir.fails(graph("FlowLog(all.end, log); AlertLog(all.end, missing/log);"))
    weir.fails(graph("FlowLog(all.end, log); Idle -> FlowClassifier(CAPACITY 0) -> Discard;"))
    weir(graph("FlowLog(all.end, log, APPEND true);"))
    assert log.read_text() == "old\n"
    capture(capture_r())
    for _ in range(2):
        weir(graph("FlowLog(all.end, log);"))
        assert len(json_lines(log.read_text())) == 1
    capture([])
    weir(graph("FlowLog(all.end, log);"))
    assert log.read_text() == ""


@pytest.mark.parametrize("log", LOGS)
def test_a_log_does_not_overwrite_the_input(weir, capture, tmp_path, log):
    path = capture(capture_r())
    before = path.read_bytes()
    (tmp_path / "alias").symlink_to(path)
    assert "alias is an input" in weir.fails(graph(f"{log}(all.end, alias);")).stderr
    assert path.read_bytes() == before


@pytest.mark.parametrize(("name", "reason"), [("p.txt", "an input"), ("other.pcap", "a capture")])
def test_a_log_replaces_no_pattern_file_and_no_capture(weir, capture, tmp_path, name, reason):
    (tmp_path / "other.pcap").write_bytes(capture(capture_r()).read_bytes())
    (tmp_path / "p.txt").write_text("1:/hello/\n")
    before = (tmp_path / name).read_bytes()

    result = weir.fails(graph(f"hit :: StreamMatch(all.data, p.txt); AlertLog(hit, {name});"))

    assert f"{name} is {reason}" in result.stderr
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize("flows", [1, 2000], ids=["in the last flush", "midway"])
def test_a_full_disk_gives_one_line(weir, capture, flows):
    capture(many_flows(flows))
    result = weir.fails(graph("FlowLog(all.start, /dev/full); EventLog(all.end, /dev/full);"))
    (line,) = (line for line in result.stderr.splitlines() if "Log" in line)
    assert line.endswith("cannot write to /dev/full: No space left on device")


def test_a_closed_pipe_gives_one_line(weir, capture):
    capture(many_flows(2000))
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        result = weir.fails(graph("FlowLog(all.start);"), stdout=pipe)
    (line,) = (line for line in result.stderr.splitlines() if "Log" in line)
    assert line.endswith("cannot write to standard output: Broken pipe")


def test_count_handler(weir, capture):
    capture(many_flows(3))
    subscriber = "log :: FlowLog(all.start, conn.log, FORMAT zeek);"
    assert weir(graph(subscriber), "-h", "log.count").stdout.split() == ["3"]
