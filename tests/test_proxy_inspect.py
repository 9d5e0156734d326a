"""Snort's rules and other chains see what passes an InspectStream, and may block it."""

import random
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from support.origin import CutShort, Origin, Wire, ask, chunks, connect, echo, reply, request
from support.proxy import LOOPBACK, free_port
from support.proxy_load import Metrics, eventually, graph, hang_up, records_in, wait_for_close

CLIENT = "127.0.0.7"
TO_SERVER = "tcp any any -> any any (flow:to_server,established;"
TO_CLIENT = "tcp any any -> any any (flow:to_client,established;"
RULES = f"""
drop {TO_SERVER} msg:"uri"; content:"/bad-uri"; http_uri; sid:1;)
drop {TO_SERVER} msg:"header"; content:"bad-header"; http_header; sid:2;)
drop {TO_SERVER} msg:"body"; content:"bad-body"; http_client_body; sid:3;)
drop {TO_SERVER} msg:"raw"; content:"bad-bytes"; sid:4;)
drop {TO_CLIENT} msg:"reply"; file_data; content:"secret-file"; sid:5;)
drop {TO_CLIENT} msg:"raw reply"; content:"secret-bytes"; sid:6;)
alert {TO_SERVER} msg:"noted"; content:"/noted"; http_uri; sid:7;)
"""
CHUNKED = request("/", "Transfer-Encoding: chunked", method="POST")
BLOCKED = {
    "uri": (1, request("/bad-uri")),
    "encoded_uri": (1, request("/x/../b%61d-uri")),
    "header": (2, request("/", "X-Note: bad-header")),
    "body": (3, request(method="POST", body=b"a=bad-body")),
    "chunked_body": (3, CHUNKED + chunks(b"a=bad", b"-bo", b"dy")),
    "raw_head": (4, request("/?bad-bytes")),
    "raw_body": (4, request(method="POST", body=b"x" * 200_000 + b"bad-bytes")),
}
CHAIN = "tap :: FromProxy -> FlowClassifier({}) -> TCPReassembler -> all :: EventDispatcher -> {};"
INSPECTED = "FrameHTTP -> InspectStream(tap)"
MEBIBYTE = 1 << 20


def answer(wire, asked):
    """Its replies have matches that the requests do not."""
    if asked.target.startswith("/leak/"):
        _, _, word, offset = asked.target.split("/")
        return reply(b"x" * int(offset) + b"secret-" + word.encode() + b"x" * 100)
    return echo(wire, asked)


@pytest.fixture
def origin():
    with Origin(answer) as started:
        yield started


@pytest.fixture
def rules(tmp_path):
    path = tmp_path / "web.rules"
    path.write_text(RULES)
    return path


@pytest.fixture
def waf(proxy, origin, rules):
    def start(**more):
        settings = {"BACKENDS": origin.address, "RULES": rules, "OUT": "alerts.json"}
        return proxy("conf/waf.click", STRICT="true", **settings, **more)

    return start


@pytest.fixture
def alerts(tmp_path):
    """Stops a graph, and returns the alerts that it wrote."""

    def read(running):
        running.stop()
        return records_in(tmp_path / "alerts.json")

    return read


def sids(records):
    return [record["alert"]["signature_id"] for record in records]


@pytest.mark.parametrize("case", BLOCKED)
def test_a_drop_rule_gives_403_and_the_server_hears_nothing(waf, origin, alerts, case):
    sid, data = BLOCKED[case]
    running = waf()
    with connect(running.port, CLIENT) as client:
        source = client.socket.getsockname()
        assert client.ask(data).status == 403
    (alert,) = alerts(running)
    assert origin.received == b""
    assert (alert["alert"]["signature_id"], alert["alert"]["action"]) == (sid, "blocked")
    assert (alert["src_ip"], alert["src_port"]) == source
    assert (alert["dest_ip"], alert["dest_port"]) == (LOOPBACK, running.port)


def test_a_connection_is_served_and_inspected_after_each_block(waf, origin, alerts):
    metrics = Metrics()
    running = waf(METRICS=metrics.address)
    with connect(running.port) as client:
        for case, (_, data) in BLOCKED.items():
            assert client.ask(data).status == 403, case
            assert client.ask(request(f"/after/{case}")).status == 200, case
    assert origin.targets == [f"/after/{case}" for case in BLOCKED]
    assert metrics.reaches("blocked", len(BLOCKED)) == len(BLOCKED)
    assert sids(alerts(running)) == [sid for sid, _ in BLOCKED.values()]


def test_a_new_connection_from_a_blocked_port_is_judged_afresh(waf):
    running, source = waf(), (LOOPBACK, free_port())
    for target, status in [("/bad-uri", 403), ("/", 200), ("/bad-uri", 403), ("/", 200)]:
        client = Wire(socket.create_connection((LOOPBACK, running.port), source_address=source))
        try:
            assert client.ask(request(target)).status == status
        finally:
            # A reset frees the port at once.
            client.reset()


def test_a_match_that_arrives_in_pieces_is_blocked(waf, origin, alerts):
    running = waf()
    with connect(running.port) as client, connect(running.port) as other:
        client.send(request(method="POST", body=b"a=bad-body")[:-4])
        # The proxy has read the first piece by the time it has answered a later request.
        assert other.ask(request("/other")).status == 200
        client.send(b"body")
        assert client.read_reply().status == 403
    assert sids(alerts(running)) == [3]
    assert origin.targets == ["/other"]


def test_only_the_bad_one_of_pipelined_requests_is_blocked(waf, origin, alerts):
    running = waf()
    targets = ["/a", "/bad-uri", "/b", "/?bad-bytes", "/c"]
    with connect(running.port, CLIENT) as client:
        client.send(b"".join(map(request, targets)))
        assert [client.read_reply().status for _ in targets] == [200, 403, 200, 403, 200]
    assert sorted(origin.targets) == ["/a", "/b", "/c"]
    found = alerts(running)
    assert sorted(sids(found)) == [1, 4]
    assert {alert["src_ip"] for alert in found} == {CLIENT}


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
@pytest.mark.parametrize("version", ["1.1", "2"])
def test_rules_see_through_tls(waf, origin, alerts, authority, version):
    site = authority.issue()
    running = waf(CERT=site.cert, KEY=site.key)
    common = [f"--http{version}", "-sS", "--noproxy", "*", "--cacert", authority.cert, "-m", "20"]
    common += ["--interface", CLIENT, "-o", "/dev/null"]
    common += ["-w", "%{http_version} %{http_code} %{num_connects}\n"]
    url = f"https://{running.address}"
    transfers = [[f"{url}/bad-uri"], ["-H", "X-Note: bad-header", url], ["-d", "bad-body", url]]
    transfers += [[f"{url}/leak/file/0"], [f"{url}/fine"]]
    words = [word for transfer in transfers for word in ["--next", *common, *transfer]]
    done = subprocess.run(["curl", "-q", *words[1:]], capture_output=True, text=True, check=True)
    outcomes = ["403 1", "403 0", "403 0", "403 0", "200 0"]
    assert done.stdout.splitlines() == [f"{version} {outcome}" for outcome in outcomes]
    assert origin.targets == ["/leak/file/0", "/fine"]
    found = alerts(running)
    assert sids(found) == [1, 2, 3, 5]
    assert [alert["src_ip"] for alert in found[:3]] == [CLIENT] * 3


def test_an_alert_rule_lets_each_request_pass(waf, alerts):
    running = waf()
    with connect(running.port) as client:
        assert [client.ask(request("/noted")).body for _ in range(3)] == [b"/noted"] * 3
    found = alerts(running)
    assert sids(found) == [7] * 3
    assert {alert["alert"]["action"] for alert in found} == {"allowed"}


@pytest.mark.parametrize(("word", "sid"), [("file", 5), ("bytes", 6)])
def test_a_match_in_a_short_reply_gives_403(waf, alerts, word, sid):
    running = waf()
    with connect(running.port) as client:
        assert client.ask(request(f"/leak/{word}/10")).status == 403
        assert client.ask(request("/next")).body == b"/next"
        assert b"secret" not in client.received
    assert sids(alerts(running)) == [sid]


@pytest.mark.parametrize(("word", "sid"), [("file", 5), ("bytes", 6)])
def test_a_match_late_in_a_reply_cuts_it_off(waf, alerts, word, sid):
    running = waf()
    with connect(running.port) as client:
        with pytest.raises((CutShort, ConnectionResetError)):
            client.ask(request(f"/leak/{word}/{3 * MEBIBYTE}"))
        assert f"secret-{word}".encode() not in client.received
    assert sids(alerts(running)) == [sid]


@pytest.mark.parametrize(("match", "sid"), [(b"bad-body", 3), (b"bad-bytes", 4)])
def test_a_match_late_in_a_request_never_reaches_the_server(waf, origin, alerts, match, sid):
    running = waf()
    data = request(method="POST", body=b"x" * 3 * MEBIBYTE + match + b"x" * 100)
    assert ask(running.port, data).status == 403
    assert ask(running.port, request("/next")).status == 200
    assert sids(alerts(running)) == [sid]
    assert origin.targets == ["/next"]
    assert match not in origin.received


def test_large_bodies_pass_whole_and_the_chain_sees_no_fault(proxy, origin, rules, tmp_path):
    more = CHAIN.format("INLINE true", "ToProxy(tap)")
    more += f"""ids :: SnortRules(all.data, RULES "{rules}"); AlertLog(ids.alert, faults.json);
        AnomalyLog(all.error, faults.json); FlowLog(all.end, flows.json);"""
    running = proxy(graph(INSPECTED, more=more), BACKENDS=origin.address)
    body = random.Random(1).randbytes(3 * MEBIBYTE + 1)
    with connect(running.port) as client:
        assert client.ask(request(method="POST", body=body)).body == body
        assert client.ask(CHUNKED + chunks(body[:70_000], body[70_000:])).body == body
        assert client.ask(request(method="HEAD")).status == 200
        assert client.ask(request("/last")).body == b"/last"
    running.stop()
    assert records_in(tmp_path / "faults.json") == []
    (record,) = records_in(tmp_path / "flows.json")
    assert record["flow"]["bytes_toserver"] > 2 * len(body)
    assert record["flow"]["bytes_toclient"] > 2 * len(body)
    assert record["flow"]["state"] == "closed"
    assert not any("gap" in name and value for name, value in record["tcp"].items())


def test_a_passive_tap_captures_and_blocks_nothing(proxy, origin, rules, alerts, tmp_path):
    more = CHAIN.format("", "ToCapture(seen.pcap)")
    more += f"""ids :: SnortRules(all.data, RULES "{rules}"); AlertLog(ids.alert, alerts.json);
        FlowLog(all.end, flows.json);"""
    running = proxy(graph(INSPECTED, more=more), BACKENDS=origin.address)
    with connect(running.port, CLIENT) as client:
        source = client.socket.getsockname()
        assert client.ask(request("/bad-uri")).status == 200
    assert sids(alerts(running)) == [1]
    captured = (tmp_path / "seen.pcap").read_bytes()
    assert origin.requests[0].head in captured
    assert b"HTTP/1.1 200 " in captured
    (record,) = records_in(tmp_path / "flows.json")
    assert (record["src_ip"], record["src_port"]) == source


def test_a_tap_with_no_framer_blocks_bytes_of_a_relay(proxy, rules, alerts):
    ended = Event()

    def repeat(wire):
        try:
            for data in iter(wire.read_some, b""):
                wire.send(data)
        finally:
            ended.set()

    more = CHAIN.format("INLINE true", "ToProxy(tap)")
    more += f'ids :: SnortRules(all.data, RULES "{rules}"); AlertLog(ids.alert, alerts.json);'
    with Origin(serve=repeat) as origin:
        running = proxy(graph("InspectStream(tap)", more=more), BACKENDS=origin.address)
        with connect(running.port) as client:
            client.send(b"hello bad-")
            assert client.read(10) == b"hello bad-"
            client.send(b"bytes")
            wait_for_close(client)
            assert client.received == b"hello bad-"
        assert ended.wait(20)
        assert origin.received == b"hello bad-"
    assert sids(alerts(running)) == [4]


def test_rules_are_reloaded_unless_they_are_bad(waf, rules):
    running = waf()
    with connect(running.port) as client:
        assert client.ask(request("/new")).status == 200
        rules.write_text(f'drop {TO_SERVER} content:"/new"; http_uri; sid:9;)\n')
        hang_up(running)
        eventually(lambda: ask(running.port, request("/new")).status == 403, "the new rules")
        assert client.ask(request("/new")).status == 403
        assert client.ask(request("/bad-uri")).status == 200
        rules.write_text("drop nonsense\n")
        hang_up(running)
        running.wait_for("keeping the old")
        assert client.ask(request("/new")).status == 403


def test_two_threads_block_alike_during_reloads(waf, origin, alerts):
    running = waf(THREADS=2)

    def converse(number):
        if number % 8 == 0:
            hang_up(running)
        with connect(running.port) as client:
            return [client.ask(request(t)).status for t in ["/fine", "/bad-uri", "/fine"] * 5]

    with ThreadPoolExecutor(6) as clients:
        assert list(clients.map(converse, range(32))) == [[200, 403, 200] * 5] * 32
    assert sids(alerts(running)) == [1] * 160
    assert set(origin.targets) == {"/fine"}
