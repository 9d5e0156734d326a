"""`flow_id` is unique in a log, fits a double, and depends on nothing but its flow."""

import pytest

from support.captures import START, Record, pcap
from support.connection import Connection, capture_r, numbered
from support.monitor import REQUIRE, pick, records_in


def ids(host, path, threads=1):
    records = host("conf/flows.click", "-j", str(threads), IN=path, THREADS=threads).records
    return sorted(pick(records, "flow_id"))


def conversations(connections):
    return [frame for connection in connections for frame in capture_r(connection)]


def reusing_one_port(count):
    return [Connection(client_isn=n * 10**7, server_isn=n * 10**7 + 5) for n in range(1, count + 1)]


def test_ids_are_unique_fit_a_double_and_ignore_threads(each_host, capture):
    path = capture(conversations(numbered(300)))
    found = ids(each_host, path)
    assert len(set(found)) == 300
    assert min(found) > 0 and max(found) < 2**53
    assert ids(each_host, path, threads=3) == found


def test_flows_with_one_key_and_one_timestamp_differ(weir, capture):
    frames = conversations([*reusing_one_port(20), *numbered(20)])
    path = capture([Record(frame, START) for frame in frames])
    found = ids(weir, path)
    assert len(set(found)) == 40
    assert ids(weir, path, threads=3) == found


def test_flows_that_are_evicted_and_return_at_one_timestamp_differ(weir, capture):
    syns = [connection.handshake()[0] for connection in numbered(3)]
    path = capture([Record(frame, START) for frame in syns * 5])
    graph = """FromCapture($IN, STOP true) -> FlowClassifier(CAPACITY 1)
        -> all :: EventDispatcher -> Discard; FlowLog(all.end);"""
    assert len(set(pick(weir(REQUIRE + graph, IN=path).records, "flow_id"))) == 15


def test_a_flow_keeps_its_id_when_it_is_cut_out_of_its_capture(weir, capture):
    own = [Record(frame, START + 10**9 + i * 1000) for i, frame in enumerate(capture_r())]
    (alone,) = ids(weir, capture(own))
    assert alone in ids(weir, capture([*conversations(numbered(5)), *own]))


@pytest.mark.parametrize(("log_format", "field"), [("eve", "flow_id"), ("zeek_json", "uid")])
def test_two_runs_and_two_chains_write_one_log(each_host, capture, log_format, field):
    graph = f"""{REQUIRE} FromCapture($IN, STOP true) -> copy :: Tee;
        copy[0] -> FlowClassifier -> a :: EventDispatcher -> Discard;
        copy[1] -> FlowClassifier -> b :: EventDispatcher -> Discard;
        FlowLog(a.end, log, FORMAT {log_format}, APPEND true);
        FlowLog(b.end, log, FORMAT {log_format});"""
    for day in range(2):
        frames = [Record(frame, START + day * 86400 * 10**9) for frame in capture_r()]
        each_host(graph, IN=capture(pcap(frames)))
    assert len(set(pick(records_in(each_host.directory / "log"), field))) == 4


def test_a_flow_can_be_chosen_by_its_id_with_threads(each_host, capture):
    path = capture(conversations(numbered(20)))
    chosen = ids(each_host, path)[7]
    graph = f"""{REQUIRE} FromCapture($IN, STOP true, THREADS 2) -> FlowClassifier
        -> all :: EventDispatcher -> Discard;
        EventLog(all.start, FLOW {chosen});
        one :: EventFilter(all.end, "flow_id == {chosen}"); EventLog(one);"""
    records = each_host(graph, "-j", "2", IN=path).records
    assert pick(records, "event_type", "flow_id") == [("start", chosen), ("end", chosen)]
