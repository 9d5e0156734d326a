"""Settings that change while a graph runs. Each is written between two captures."""

import pytest

from support.captures import SECOND, timed
from support.connection import TO_SERVER, Connection, numbered
from support.headers import udp_frame
from support.monitor import REQUIRE, pick, records_in, streams_in


@pytest.fixture
def between(each_host, capture):
    def run(before, steps, after, more, scope="", classifier="", check=True):
        before = timed(before)
        capture(before, "before.pcap")
        capture(timed(after, before[-1].time + SECOND), "after.pcap")
        graph = f"""{REQUIRE}
            flows :: FlowClassifier({classifier}) -> TCPReassembler
              -> all :: EventDispatcher(SCOPE "{scope}") -> Discard;
            FromCapture(before.pcap, STOP true) -> flows;
            later :: FromCapture(after.pcap, STOP true, ACTIVE false) -> flows;
            DriverManager(pause, {steps}, write later.active true, pause);
            {more}"""
        return each_host(graph, check=check)

    return run


def split_word(word=b"FORBIDDEN"):
    """A connection whose word is cut in two by the change."""
    connection = Connection()
    before = [*connection.handshake(), connection.client.send(word[:4])]
    return before, [connection.client.send(word[4:]), *connection.close()]


def test_a_new_scope_takes_in_and_lets_go_of_open_flows(between, tmp_path):
    web, other = Connection(), Connection(server=("10.0.0.2", 22))
    before = [f for c in (web, other) for f in [*c.handshake(), c.client.send(b"one")]]
    after = [c.client.send(b"three") for c in (web, other)]
    steps = 'write all.scope "tcp dst port 22", print all.scope'

    result = between(before, steps, after, "EventLog(all.data, log.json);", scope="port 80")

    assert result.stdout == "tcp dst port 22\n"
    assert pick(records_in(tmp_path / "log.json"), "dest_port", "offset") == [(80, 0), (22, 3)]


def test_a_new_scope_keeps_the_state_of_flows_that_stay(between, tmp_path):
    (tmp_path / "p.txt").write_text("1:/FORBIDDEN/\n")
    before, after = split_word()
    more = "hit :: StreamMatch(all.data, p.txt); AlertLog(hit); StreamDump(all.data, streams);"

    result = between(before, "write all.scope tcp", after, more, scope="port 80")

    assert len(result.records) == 1
    assert streams_in(tmp_path / "streams") == {TO_SERVER: b"FORBIDDEN"}


def test_a_new_expression_applies_to_open_flows(between):
    connection = Connection()
    before = [*connection.handshake(), connection.client.send(b"a"), connection.server.send(b"bb")]
    after = [connection.client.send(b"ccc"), connection.server.send(b"dddd")]
    more = 'some :: EventFilter(all.data, "direction == to_server"); EventLog(some);'

    result = between(before, "write some.expression direction == to_client", after, more)

    assert pick(result.records, "length") == [1, 4]


def test_a_parser_keeps_its_place_through_a_change(between):
    before, after = split_word(b"GET /page HTTP/1.1\r\nHost: b\r\n\r\n")
    more = """http :: ParseHTTP(all.data);
        some :: EventFilter(http.request, "http.hostname == 'a'"); EventLog(some);"""

    result = between(before, 'write some.expression http.hostname == "b"', after, more)

    assert len(result.records) == 1


@pytest.mark.parametrize(("timeout", "flows"), [("0.5s", 2), ("1h", 1)])
def test_a_new_timeout_applies_to_open_flows(between, timeout, flows):
    frame = udp_frame(("10.0.0.1", 5), ("10.0.0.2", 6))
    start = "IDLE_TIMEOUT 1h" if flows == 2 else "IDLE_TIMEOUT 0.5s"
    steps = f"write flows.idle_timeout {timeout}"

    result = between([frame], steps, [frame], "FlowLog(all.end);", classifier=start)

    assert len(result.records) == flows


@pytest.mark.parametrize("form", ["eve", "zeek"])
def test_a_log_moves_to_another_file(between, tmp_path, form):
    one, two = numbered(2)
    steps = "write flows.flush, write log.filename two.log, print log.filename"
    more = f"log :: FlowLog(all.end, one.log, FORMAT {form});"

    result = between(one.exchange(b"a", b"b"), steps, two.exchange(b"a", b"b"), more)

    assert result.stdout == "two.log\n"
    for name, own, other in (("one", "10.1.0.0", "10.1.0.1"), ("two", "10.1.0.1", "10.1.0.0")):
        text = (tmp_path / f"{name}.log").read_text()
        assert (text.count(own), text.count(other)) == (1, 0)
        assert text.count("#fields") == (form == "zeek")


def test_a_new_pattern_file_keeps_the_progress_of_unchanged_patterns(between, tmp_path):
    (tmp_path / "old.txt").write_text("1:/FORBIDDEN/\n2:/DEN/\n")
    (tmp_path / "new.txt").write_text("1:/FORBIDDEN/\n3:/IDD/\n")
    before, after = split_word()
    more = "hit :: StreamMatch(all.data, old.txt); AlertLog(hit);"

    result = between(before, "write hit.patterns new.txt", after, more)

    assert sorted(pick(result.records, "alert.signature_id")) == [1, 3]


def test_a_new_rule_file(between, tmp_path):
    for name, sid in (("old", 1), ("new", 2)):
        rule = f'alert udp any any -> any any (content:"ping"; sid:{sid};)\n'
        (tmp_path / f"{name}.rules").write_text(rule)
    frame = udp_frame(("10.0.0.1", 5), ("10.0.0.2", 6))
    more = "ids :: SnortRules(all.data, old.rules); AlertLog(ids);"

    result = between([frame], "write ids.rules new.rules", [frame], more)

    assert pick(result.records, "alert.signature_id") == [1, 2]


def test_new_firewall_rules(between, tmp_path):
    (tmp_path / "old.rules").write_text("accept udp\n")
    (tmp_path / "new.rules").write_text("drop udp\n")
    frames = [udp_frame(("10.0.0.1", port), ("10.0.0.2", 6)) for port in (4, 5)]
    more = "wall :: Firewall(all.packet, old.rules); FlowLog(all.end, WITH wall);"
    more += "flows[1] -> Discard; flows[2] -> Discard;"

    result = between(
        frames[:1], "write wall.rules new.rules", frames[1:], more, classifier="TUNNEL_DEPTH 0"
    )

    assert pick(result.records, "wall.action") == ["accept", "drop"]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("write all.scope port nonsense", "bad SCOPE"),
        ("write some.expression lenght > 3", "lenght"),
        ("write flows.tcp_timeout soon", "expected a time"),
        ("write log.filename missing/log.json", "missing"),
        ("write log.filename before.pcap", "an input"),
        ("write hit.patterns bad.txt", "bad.txt:1"),
        ("write hit.patterns missing.txt", "missing.txt"),
    ],
)
def test_a_bad_value_is_refused(between, tmp_path, step, message):
    (tmp_path / "p.txt").write_text("1:/FORBIDDEN/\n")
    (tmp_path / "bad.txt").write_text("1:/(/\n")
    before, after = split_word()
    more = """hit :: StreamMatch(all.data, p.txt); some :: EventFilter(hit, "signature_id == 1");
        log :: AlertLog(some);"""

    result = between(before, step, after, more, check=False)

    assert message in result.stderr
    # The runner stops at a write that fails. FastClick goes on, with the old value.
    assert result.returncode != 0 or len(result.records) == 1
