"""ServeMetrics and conf/monitor.click."""

import http.client
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from support.captures import SECOND, START, Record, pcap
from support.chain import until
from support.connection import CLIENT, SERVER, Connection, capture_r, numbered
from support.headers import UDP, ethernet, fragments, udp, udp_frame, with_ttl
from support.ipfix import records_of
from support.monitor import REQUIRE, pick, records_in

GRAPH = """FromCapture("$IN", STOP true, THREADS {threads}) {before}
    -> flows :: FlowClassifier({classifier}) -> TCPReassembler -> all :: EventDispatcher -> Discard;
    log :: FlowLog(all.end, {log});
    metrics :: ServeMetrics(all.end, {listen});
    {more}"""
PRINT = "DriverManager(pause, print metrics.text);"
PORT = re.compile(r"metrics.port:\s+(\d+)\n")


def graph(more=PRINT, **parts):
    defaults = {"threads": 1, "before": "", "classifier": "", "log": "log.json", "listen": "none"}
    return REQUIRE + GRAPH.format(more=more, **{**defaults, **parts})


def samples(text):
    rows = [line.rsplit(" ", 1) for line in text.splitlines() if line.startswith("weir_")]
    return {name.removeprefix("weir_"): int(value) for name, value in rows}


def total(found, family):
    return sum(value for name, value in found.items() if name.startswith(family + "{"))


def assert_accounted(found, packets):
    seen = total(found, "verdicts_total")
    assert found["packets_total"] == seen + total(found, "packets_dropped_total") == packets
    assert total(found, "packets_classified_total") == seen
    assert found["flows_total"] == found["flows_active"] + total(found, "flows_ended_total")


def get(port, path="/metrics", method="GET"):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()


@pytest.fixture
def served(processes):
    """A running graph's port, and the pipe that feeds it."""
    pipe = processes.directory / "in.fifo"
    os.mkfifo(pipe)
    config = graph("DriverManager(read metrics.port, pause);", listen=0)
    process = processes.start(processes.host.command(config, IN=pipe))
    with pipe.open("r+b", buffering=0) as feed:
        feed.write(pcap(capture_r()))
        process.says("metrics.port:")
        until(lambda: PORT.search(process.stderr), "the port")
        yield int(PORT.search(process.stderr)[1]), feed
    process.wait()


def test_every_packet_is_accounted_for(weir, capture):
    holed, waiting, blocked = numbered(3)
    frames = [udp_frame(CLIENT, SERVER), Record(udp_frame(CLIENT, SERVER), START + 400 * SECOND)]
    frames += [*capture_r(), ethernet(bytes(28), ethertype=0x0806)]
    frames += map(
        ethernet, fragments(CLIENT[0], SERVER[0], UDP, udp(CLIENT, SERVER, bytes(40)), 16)
    )
    frames += [*holed.handshake(), holed.client.send(b"late", at=7), holed.server.ack()]
    frames += [*waiting.handshake(), waiting.client.send(b"early", at=3)]
    frames += [*blocked.handshake(), blocked.client.send(b"evil"), blocked.server.ack()]
    frames += [Record(holed.client.send(b"more"), START + 402 * SECOND)]
    frames += [ethernet(with_ttl(frames[-1].frame[14:], 63))]
    (weir.directory / "p.txt").write_text("1:/evil/\n")
    more = "hit :: StreamMatch(all.data, p.txt); BlockFlow(hit);" + PRINT

    found = samples(weir(graph(more, before="-> RemoveDuplicates"), IN=capture(frames)).stdout)

    assert_accounted(found, len(frames))
    expected = {
        'packets_dropped_total{reason="duplicate"}': 1,
        'verdicts_total{verdict="drop"}': 2,
        'packets_classified_total{class="orphan"}': 1,
        'packets_classified_total{class="fragment"}': 2,
        'anomalies_total{anomaly="gap"}': 1,
        'flows_ended_total{reason="timeout"}': 1,
        'output_records_total{output="log"}': 1,
        "flows_active": 5,
        "tcp_gap_bytes_total": 7,
    }
    assert {name: found[name] for name in expected} == expected
    assert found["reassembly_bytes"] > 0


def test_threads_are_summed(weir, capture):
    frames = [frame for connection in numbered(500) for frame in capture_r(connection)]
    more = "DriverManager(pause, write flows.flush, print metrics.text);"

    found = samples(weir(graph(more, threads=2), "-j", "2", IN=capture(frames)).stdout)

    assert_accounted(found, 4500)
    assert found['flows_ended_total{reason="shutdown"}'] == 500


def test_kernel_drops_are_accounted_for(chain, network):
    config = f"""{REQUIRE} FromInterface(left, BUFFER 1MB) -> FlowClassifier
        -> all :: EventDispatcher -> Discard; ServeMetrics(all.end);"""
    flood = f"""from socket import *
wire = socket(AF_PACKET, SOCK_RAW)
for _ in range(2000): wire.sendto({udp_frame(CLIENT, SERVER, bytes(1400))!r}, ("eth0", 0))"""
    subprocess.run([*network.middle, "ip", "link", "set", "lo", "up"], check=True)
    live = chain.start([*network.middle, *chain.host.command(config)])
    live.says("listening on")

    def page():
        curl = [*network.middle, "curl", "-s", "--noproxy", "*", "127.0.0.1:9347/metrics"]
        return samples(subprocess.run(curl, capture_output=True, text=True, check=False).stdout)

    live.popen.send_signal(signal.SIGSTOP)
    subprocess.run([*network.client, sys.executable, "-c", flood], check=True)
    live.popen.send_signal(signal.SIGCONT)
    until(lambda: page().get("packets_total", 0) >= 2000, "the flood")

    found = page()
    assert_accounted(found, pytest.approx(2010, abs=10))  # IPv6 announces itself too
    assert found['packets_dropped_total{reason="kernel"}'] > 1000


def test_lost_log_lines(weir, capture):
    more = "DriverManager(pause, write flows.flush, print metrics.text);"

    found = samples(weir.fails(graph(more, log="/dev/full"), IN=capture(capture_r())).stdout)

    assert found['output_records_lost_total{output="log"}'] == 1


def test_prometheus_parses_the_text(weir, capture):
    parser = pytest.importorskip("prometheus_client.parser", reason="scripts/test installs it")
    text = weir(graph(), IN=capture(capture_r())).stdout

    families = list(parser.text_string_to_metric_families(text))

    assert sum(len(family.samples) for family in families) == len(samples(text))
    assert all(family.documentation for family in families)
    assert {f.name for f in families if f.type != "counter"} == {
        "weir_flows_active",
        "weir_reassembly_bytes",
    }


def test_the_page_follows_the_packets_while_other_clients_stall(served):
    port, feed = served
    with ExitStack() as stack:
        for request in [b"", b"GET /met", b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n"] * 5:
            stack.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(request)

        feed.write(pcap(capture_r(Connection(("10.0.0.9", 40000))))[24:])
        until(lambda: samples(get(port)[1]).get("packets_total") == 18, "the second flow")

    assert_accounted(samples(get(port)[1]), 18)
    assert [get(port, "/")[0], get(port, method="POST")[0]] == [404, 501]


def test_a_port_alone_means_loopback(served):
    with Path("/proc/net/tcp").open() as table:
        listening = [row[1] for row in map(str.split, table) if row[3] == "0A"]

    assert f"0100007F:{served[0]:04X}" in listening


def test_the_server_lets_a_new_graph_drop_privileges(processes):
    """After a hot-swap, DropPrivileges finds the server's thread, and reaches it by a signal."""
    pipe = processes.directory / "in.fifo"
    os.mkfifo(pipe)
    config = graph("DriverManager(read metrics.port, pause);", listen=0)
    process = processes.start(processes.host.command(config, IN=pipe))
    with pipe.open("r+b", buffering=0) as feed:
        feed.write(pcap([]))
        until(lambda: PORT.search(process.stderr), "the port")
        get(int(PORT.search(process.stderr)[1]))  # a thread starts with every signal blocked
        files = Path(f"/proc/{process.popen.pid}/task").glob("*/status")
        masks = [int(re.search(r"SigBlk:\t(.*)", file.read_text())[1], 16) for file in files]
    process.wait()

    shielded = [mask for mask in masks if mask >> (signal.SIGHUP - 1) & 1]
    assert any(not mask >> (signal.SIGRTMAX - 2) & 1 for mask in shielded)


def test_a_port_in_use_is_refused(weir, capture):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        stderr = weir.fails(graph(listen=port), IN=capture(capture_r())).stderr

    assert f"cannot listen on 127.0.0.1:{port}: Address already in use" in stderr


def test_only_a_server_loads_libmicrohttpd(weir, capture):
    def loads(listen):
        result = weir(graph(listen=listen), IN=capture(capture_r()), env={"LD_DEBUG": "files"})
        return "libmicrohttpd" in result.stderr

    assert (loads("none"), loads(0)) == (False, True)


def test_the_monitor_graph(weir, capture, tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as collector:
        collector.bind(("127.0.0.1", 0))
        collector.settimeout(30)
        ports = {"COLLECTOR": collector.getsockname()[1], "METRICS": 0}
        for _ in range(2):  # a run on a capture replaces the log, as in every graph
            weir("conf/monitor.click", IN=capture(capture_r()), OUT="flows.json", **ports)
        exported = records_of(collector.recv(65536))

    assert pick(records_in(tmp_path / "flows.json"), "flow.bytes_toserver") == [275]
    assert pick(exported, "octets", "reverse_octets") == [(205, 166)]
