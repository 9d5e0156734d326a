"""conf/snort.click with a real Snort 2.9 and a real Snort 3, which $SNORT and $SNORT3 name. With
$CLICK, the graph runs in FastClick."""

import os
import random
import re
import shlex
import signal
import subprocess
import threading
from collections import Counter
from datetime import datetime
from ipaddress import ip_address
from pathlib import Path

import pytest

from support import provoke
from support.captures import SECOND, START, pcap, timed
from support.chain import Feed, chain_on, until
from support.connection import Connection, numbered
from support.headers import UDP, ethernet, fragments, udp, udp_frame
from support.host import CLICK, ROOT, Host
from support.monitor import REQUIRE, pick, records_in
from support.network import CURL_RESET, CURL_TIMED_OUT
from support.processes import descendants, is_running
from support.shared import end_to_end
from support.snort import SNORT, SNORT3, configure, stock_snort3

# Both versions read these. They fire on ordinary traffic, which the community rules leave alone.
ORDINARY_RULES = """
alert tcp any any -> any any (msg:"get"; flow:established,to_server; content:"GET /"; sid:9000001;)
alert tcp any any -> any any (msg:"page"; flow:to_client; file_data; content:"<html"; sid:9000002;)
alert tcp any any -> any any (msg:"data"; flow:only_stream; content:"|17 03|"; sid:9000003;)
alert udp any 53 -> any any (msg:"answer"; flow:to_client; sid:9000004;)
alert icmp any any -> any any (msg:"ping"; itype:8; sid:9000005;)
"""
EVIL = 'alert udp any any -> any any (msg:"evil"; content:"evil"; sid:9000001;)\n'
GENEVE_PORT = "6081"
INLINE_GRAPH = f"""{REQUIRE} FromCapture(in.pcap, STOP true) -> FlowClassifier
    -> snort :: ToSnort(SNORT "$SNORT", INLINE true);
    FromSnort(snort) -> ToDump(passed.pcap, SNAPLEN 0);"""


class RealSnort:
    def __init__(self, version, directory):
        self.version, self.directory = version, directory

    def words(self, rules):
        if self.version == 3:
            return stock_snort3(SNORT3, self.directory, rules)
        return [SNORT, "-c", str(configure(SNORT, self.directory, rules).config), "-H"]

    def dropping(self, uri):
        options = ["http_uri", f'content:"{uri}"'][:: 1 if self.version == 3 else -1]
        return self.command(f"drop tcp any any -> any 80 ({'; '.join(options)}; sid:9000001;)\n")

    def command(self, rules):
        return shlex.join(self.words(rules))

    def community_rules(self, shared):
        name = "snort3-community.rules" if self.version == 3 else "community.rules"
        return re.sub(r"^# ?alert", "alert", (shared / "rules" / name).read_text(), flags=re.M)

    def alone(self, rules, capture):
        """What `snort -r` says: the time, rule and ends of each alert."""
        fields = "timestamp gid sid src_addr src_port dst_addr dst_port"
        words = [*self.words(rules), "-q", "-r", capture, "-l", self.directory, "-y", "-U"]
        if self.version == 3:
            words += ["-s", "65535", "--lua", f"alert_csv = {{ file = true, fields = '{fields}' }}"]
        else:
            fields = "timestamp,sig_generator,sig_id,src,srcport,dst,dstport"
            with (self.directory / "snort.conf").open("a") as config:
                config.write(f"output alert_csv: alert_csv.txt {fields}\n")
        subprocess.run(words, check=True, capture_output=True)
        alerts = Counter()
        for line in (self.directory / "alert_csv.txt").read_text().splitlines():
            time, gid, sid, *ends = (field.strip() for field in line.split(","))
            time = time.partition("-")[2]
            # Snort 3 prints the tunnel's ports for a ping inside it.
            if GENEVE_PORT in ends:
                ends[1] = ends[3] = 0
            alerts[time, int(gid), int(sid), *normal_ends(*ends)] += 1
        return alerts


def normal_ends(source, source_port, target, target_port):
    return ip_address(source), int(source_port or 0), ip_address(target), int(target_port or 0)


def ends_of(record):
    names = ["src_ip", "src_port", "dest_ip", "dest_port"]
    return normal_ends(*(record.get(name) for name in names))


def as_snort_has_it(record):
    time, alert = record["timestamp"][11:26], record["alert"]
    return time, alert["gid"], alert["signature_id"], *ends_of(record)


@pytest.fixture(params=[2, 3], ids=["snort2", "snort3"])
def snort(request, tmp_path):
    if not (SNORT3 if request.param == 3 else SNORT):
        pytest.skip(f"{'SNORT3' if request.param == 3 else 'SNORT'} does not name a Snort binary")
    (tmp_path / "etc").mkdir()
    return RealSnort(request.param, tmp_path / "etc")


@pytest.fixture
def chain(weir):
    host = Host(Path(CLICK), weir.directory) if CLICK else weir
    with chain_on(host, ROOT / "build") as running:
        yield running


def logged(chain, kind):
    return [r for r in records_in(chain.directory / "log.json") if r["event_type"] == kind]


def on_a_pipe(chain, graph, command, **parameters):
    os.mkfifo(chain.directory / "in.pcap")
    pipe = (chain.directory / "in.pcap").open("r+b", buffering=0)
    pipe.write(pcap([]))
    process = chain.start(chain.host.command(graph, SNORT=command, **parameters))
    process.says("attached")
    return process, Feed(pipe)


@pytest.mark.parametrize("snorts", [1, 2])
@pytest.mark.parametrize("workload", ["shared", "provoking"])
def test_the_log_has_the_alerts_of_snort_alone(chain, snort, shared, workload, snorts):
    rules = snort.community_rules(shared) + ORDINARY_RULES
    if workload == "shared":
        records = end_to_end(shared, "ethernet", chain.directory)
    else:
        written = RealSnort(2, None).community_rules(shared)
        records = timed(provoke.against_rules(written, clients=7))
    (chain.directory / "in.pcap").write_bytes(pcap(records))
    expected = snort.alone(rules, chain.directory / "in.pcap")

    parameters = {"IN": "in.pcap", "OUT": "log.json", "SNORTS": snorts}
    chain.host("conf/snort.click", SNORT=snort.command(rules), **parameters)

    alerts, flows = logged(chain, "alert"), {f["flow_id"]: f for f in logged(chain, "flow")}
    found = Counter(map(as_snort_has_it, alerts))
    assert (found - expected, expected - found) == ({}, {})
    assert len({sid for _, _, sid, *_ in found}) >= (5 if workload == "shared" else 100)
    for alert in alerts:
        flow = flows[alert["flow_id"]]
        start, end = (datetime.fromisoformat(flow["flow"][name]) for name in ("start", "end"))
        assert alert["community_id"] == flow["community_id"]
        assert {*ends_of(alert)} == {*ends_of(flow)}
        assert start <= datetime.fromisoformat(alert["timestamp"]) <= end, alert
    alerted = {number for number, flow in flows.items() if flow["flow"]["alerted"]}
    assert alerted == set(pick(alerts, "flow_id"))


def test_a_first_datagram_in_fragments_is_inspected(chain, snort, capture):
    datagram = udp(("10.0.0.5", 7000), ("10.0.0.6", 9000), b"evil" + bytes(3000))
    capture(map(ethernet, fragments("10.0.0.5", "10.0.0.6", UDP, datagram, 1000)))

    result = chain.host("conf/snort.click", IN="in.pcap", SNORT=snort.command(EVIL))

    (flow,) = result.of_type("flow")
    assert pick(result.of_type("alert"), "flow_id") == [flow["flow_id"]]


def test_a_drop_rule_stops_curl_on_default_veth_pairs(chain, snort, network):
    content = random.Random(1).randbytes(1 << 20)
    for name in ("good", "evil"):
        (chain.directory / name).write_bytes(content)
    network.serve(chain.directory)
    command = snort.dropping("/evil")
    graph = network.run("conf/snort.click", IN="left:right", OUT="log.json", SNORT=command)
    graph.says("attached, inline")

    assert network.curl("good").stdout == content
    stopped = network.curl("evil", seconds=2)

    graph.stop()
    assert (stopped.returncode in (CURL_TIMED_OUT, CURL_RESET), stopped.stdout) == (True, b"")
    (dropped,) = [flow for flow in logged(chain, "flow") if flow["flow"].get("action") == "drop"]
    alerts = pick(logged(chain, "alert"), "flow_id", "alert.action")
    assert set(alerts) == {(dropped["flow_id"], "blocked")}


def test_a_dropped_segment_stays_dropped_when_it_is_resent(chain, snort, capture):
    connection = Connection()
    opening = connection.handshake()
    request = connection.client.send(b"GET /evil HTTP/1.1\r\nHost: a\r\n\r\n")
    capture([*opening, request, request, request])

    chain.host(INLINE_GRAPH, SNORT=snort.dropping("/evil"))

    assert chain.output("passed") == opening


def test_an_ftp_transfer_delays_no_other_flow(chain, snort):
    control = Connection(server=("10.0.0.2", 21))
    data = Connection(("10.0.0.1", 40001), ("10.0.0.2", 5001))
    frames = [*control.handshake(), control.server.send(b"220 FTP server ready\r\n")]
    for command, reply in [
        (b"USER a", b"331 go on"),
        (b"PASS b", b"230 in"),
        (b"PASV", b"227 Entering Passive Mode (10,0,0,2,19,137)"),
        (b"RETR x.pdf", b"150 here it comes"),
    ]:
        frames += [control.client.send(command + b"\r\n"), control.server.send(reply + b"\r\n")]
        frames.append(control.client.ack())
        if command == b"PASV":
            frames += data.handshake()
    # Snort 3 keeps a short segment until it knows whether the file ends with it.
    frames += [data.server.send(b"%PDF-1.4" + bytes(1392)), data.server.send(b"the end")]
    others = [f for connection in numbered(200) for f in connection.exchange(b"hello", b"world")]
    ending = data.close()
    (chain.directory / "in.pcap").write_bytes(pcap([*frames, *others, *ending]))

    chain.host(INLINE_GRAPH, SNORT=snort.dropping("/evil"))

    passed = chain.output("passed")
    assert [frame for frame in passed if frame in others] == others
    assert [frame for frame in passed if frame not in others] == frames + ending
    assert (passed.index(others[0]) < passed.index(frames[-1])) == (snort.version == 3)


def test_snort_comes_back_from_a_hundred_kills_under_load(chain, snort):
    parameters = {"IN": "in.pcap", "OUT": "log.json"}
    command = snort.command(EVIL)
    graph, feed = on_a_pipe(chain, "conf/snort.click", command, **parameters)
    sent, is_over = 0, threading.Event()

    def load():
        nonlocal sent
        while not is_over.wait(0.02):
            ends = [
                ((f"10.2.0.{n}", 1024 + sent // 50 % 60000), ("10.0.0.2", 9)) for n in range(50)
            ]
            frames = [udp_frame(*pair, b"evil") for pair in ends]
            feed.send(timed(frames, START + sent * SECOND // 100))
            sent += len(frames)
        feed.close()

    feeder = threading.Thread(target=load, daemon=True)
    feeder.start()
    for kills in range(1, 101):
        # Ten deaths in a row with no verdict between them would end the run.
        size = (chain.directory / "log.json").stat().st_size
        until(lambda s=size: (chain.directory / "log.json").stat().st_size > s, "more records")
        os.kill(descendants(graph.popen.pid)[0], signal.SIGKILL)
        graph.says("attached", kills + 1)
    is_over.set()
    feeder.join()

    assert f"sent {sent}: passed {sent}" in graph.wait().stderr
    assert pick(logged(chain, "flow"), "flow.alerted") == [True] * sent


def test_snort_does_not_outlive_a_killed_graph(chain, snort):
    command = snort.command(EVIL)
    graph, _ = on_a_pipe(chain, "conf/snort.click", command, IN="in.pcap", SNORTS=2)
    graph.says("attached", 2)
    snorts = descendants(graph.popen.pid)
    assert len(snorts) == (1 if snort.version == 3 else 2)

    graph.popen.kill()

    until(lambda: not any(map(is_running, snorts)), "the end of every Snort")


def test_a_bad_rule_fails_the_run_with_snorts_message(chain, snort, capture):
    command = snort.command("alert tcp any any -> any any (no_such_option; sid:1;)\n")

    result = chain.host.fails("conf/snort.click", IN=capture([]), SNORT=command)

    assert "no_such_option" in result.stderr


def test_both_ends_of_three_processes_have_the_same_flows(chain, snort, shared):
    records = end_to_end(shared, "ethernet", chain.directory)
    (chain.directory / "in.pcap").write_bytes(pcap(records))
    stages = "FlowClassifier -> TCPTracker -> all :: EventDispatcher"
    first = f"""{REQUIRE} FromCapture(in.pcap, STOP true) -> {stages}
        -> snort :: ToSnort(SNORT "$SNORT");
        FromSnort(snort) -> ToSnort($SOCKET); FlowLog(all.end, first.json);"""
    (chain.directory / "second.click").write_text(
        f"""{REQUIRE} FromChain($SOCKET, STOP true) -> {stages} -> Discard;
        FlowLog(all.end, log.json);"""
    )

    second = chain.start(chain.host.command(chain.directory / "second.click", SOCKET=chain.socket))
    chain.host(first, SNORT=snort.command(ORDINARY_RULES), SOCKET=chain.socket)

    second.wait()
    first_flows, second_flows = (
        {
            record["flow_id"]: record | {"timestamp": 0}
            for record in records_in(chain.directory / name)
        }
        for name in ("first.json", "log.json")
    )
    assert len(first_flows) > 500
    assert second_flows == first_flows


def test_a_reload_takes_a_good_rule_and_survives_a_bad_one(chain, snort):
    parameters = {"IN": "in.pcap", "OUT": "log.json"}
    graph, feed = on_a_pipe(chain, "conf/snort.click", snort.command(EVIL), **parameters)
    rules = snort.directory / "test.rules"

    rules.write_text("alert tcp any any -> any any (no_such_option; sid:1;)\n")
    graph.popen.send_signal(signal.SIGHUP)
    graph.says("keeping the old configuration")
    rules.write_text(EVIL.replace("9000001", "9000002"))
    graph.popen.send_signal(signal.SIGHUP)
    graph.says("Snort is reloading")

    def has_new_alerts():
        feed.send([udp_frame(("10.0.0.1", 5), ("10.0.0.2", 6), b"evil")])
        return "9000002" in (chain.directory / "log.json").read_text()

    until(has_new_alerts, "the new rule")
    feed.close()
    assert "no_such_option" in graph.wait().stderr
    assert graph.stderr.count("attached") == 1


def test_snort_keeps_its_own_outputs(chain, snort, capture):
    words = snort.words(EVIL)
    if snort.version == 3:
        words += ["--lua", "unified2 = { }"]
    else:
        (chain.directory / "more.conf").write_text("output unified2: filename unified2.log\n")
        with (snort.directory / "snort.conf").open("a") as config:
            config.write("include ../more.conf\n")
    capture([udp_frame(("10.0.0.1", 5), ("10.0.0.2", 6), b"evil")])

    result = chain.host("conf/snort.click", IN="in.pcap", SNORT=shlex.join([*words, "-l", "logs"]))

    (own_log,) = chain.directory.glob("logs/*unified2*")
    assert b"evil" in own_log.read_bytes()
    assert len(result.of_type("alert")) == 1
