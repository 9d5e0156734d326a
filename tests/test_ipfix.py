"""ExportIPFIX, and interim records in IPFIX and EVE."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from support.captures import SECOND, START, Record, pcap, timed
from support.chain import until
from support.connection import CLIENT, SERVER, TO_SERVER, Connection, capture_r, numbered
from support.headers import UDP, ethernet, fragments, icmp_frame, udp, udp_frame
from support.ipfix import messages_in, records_of, sequence_of, sets_in
from support.monitor import REQUIRE, pick, records_in
from support.network import PYTHON

IDLE, ACTIVE, END_OF_FLOW, FORCED, LACK_OF_RESOURCES = range(1, 6)
COUNTS = ("packets", "octets", "reverse_packets", "reverse_octets")
GRAPH = """FromCapture("$IN", STOP true, THREADS {threads}) -> flows :: FlowClassifier({classifier})
    -> TCPReassembler -> all :: EventDispatcher -> Discard;
    ipfix :: ExportIPFIX(all.end, {keywords});
    DriverManager(pause, write flows.flush, print ipfix.count, print ipfix.lost);"""
V6 = Connection(("2001:db8::1", 40000), ("2001:db8::2", 443))
MIXED = [
    *capture_r(),
    *capture_r(V6),
    icmp_frame(CLIENT[0], SERVER[0], 3, 1),
    icmp_frame("2001:db8::1", "2001:db8::2", 128),
    udp_frame(CLIENT, (SERVER[0], 53)),
]


def graph(keywords, classifier="", threads=1):
    return REQUIRE + GRAPH.format(keywords=keywords, classifier=classifier, threads=threads)


def many(count):
    return [udp_frame(connection.client.address, SERVER) for connection in numbered(count)]


def at(seconds, frame):
    return Record(frame, START + seconds * SECOND)


@pytest.fixture
def export(weir, capture, tmp_path):
    """The records in the file that these frames give."""

    def run(frames, keywords="", classifier="", extra=""):
        weir(graph(f"out.ipfix, {keywords}", classifier) + extra, IN=capture(frames))
        return records_of((tmp_path / "out.ipfix").read_bytes())

    return run


@pytest.fixture
def collector():
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(30)
        yield listener


def port_of(listener):
    return listener.getsockname()[1]


def receive(listener, records):
    """Datagrams, until they hold so many records."""
    datagrams = [listener.recv(65536)]
    while len(records_of(b"".join(datagrams), sequence_of(datagrams[0]))) < records:
        datagrams.append(listener.recv(65536))
    return datagrams


def test_capture_r(export):
    assert export(capture_r()) == [
        {
            "start": START // 10**6,
            "end": START // 10**6 + 8,
            **{"src": CLIENT[0], "src_port": CLIENT[1], "dst": SERVER[0], "dst_port": SERVER[1]},
            **{"protocol": 6, "packets": 5, "octets": 205, "flags": 0x1B},
            **{"reverse_packets": 4, "reverse_octets": 166, "reverse_flags": 0x1B},
            **{"vlan": 0, "reason": END_OF_FLOW, "direction": 1, "application": "", "domain": 1},
        }
    ]


def test_ipv6_icmp_and_udp(export):
    assert pick(export(MIXED)[1:], "src", "protocol", "dst_port", "icmp", "octets") == [
        ("2001:db8::1", 6, 443, None, 305),
        (CLIENT[0], 1, None, 0x0301, 28),
        ("2001:db8::1", 58, None, 0x8000, 48),
        (CLIENT[0], 17, 53, None, 32),
    ]


def test_octets_leave_out_the_link_and_its_padding(export):
    padded = Connection(link=lambda datagram: ethernet(datagram, [7, 8]) + bytes(9))

    assert pick(export(capture_r(padded)), *COUNTS, "vlan") == [(5, 205, 4, 166, 7)]


@pytest.mark.parametrize("ends", [(CLIENT, SERVER), (V6.client.address, V6.server.address)])
def test_octets_include_the_header_of_each_fragment(export, ends):
    pieces = fragments(ends[0][0], ends[1][0], UDP, udp(*ends, bytes(100)), 40)

    records = export(map(ethernet, pieces))

    assert pick(records, "packets", "octets") == [(3, sum(map(len, pieces)))]


def test_a_reused_tuple_counts_each_packet_once(export):
    first = Connection()
    frames = [*first.handshake(), *capture_r(Connection(client_isn=2**31, server_isn=2**30))]

    assert pick(export(frames), *COUNTS) == [(2, 80, 1, 40), (5, 205, 4, 166)]


def test_the_application(export, weir):
    if b"DetectApp" not in weir.binary.read_bytes():
        pytest.skip("built without nDPI 4.2")
    frames = Connection().exchange(b"SSH-2.0-a\r\n", b"SSH-2.0-b\r\n")

    assert pick(export(frames, extra="DetectApp(all.data);"), "application") == ["ssh"]


@pytest.mark.parametrize(
    ("keywords", "classifier"),
    [
        ("ACTIVE_TIMEOUT 300, IDLE_TIMEOUT 60", ""),
        ("ACTIVE_TIMEOUT 0, IDLE_TIMEOUT 0", "ACTIVE_TIMEOUT 300, IDLE_TIMEOUT 60"),
    ],
)
def test_a_packet_after_the_active_timeout_is_in_the_next_record(export, keywords, classifier):
    frames = [at(seconds, udp_frame(CLIENT, SERVER)) for seconds in range(0, 321, 40)]

    records = export(frames, keywords, classifier)

    assert [(r["packets"], r["end"] - r["start"], r["reason"]) for r in records] == [
        (8, 280_000, ACTIVE),
        (1, 0, FORCED),
    ]


def test_reasons(export):
    one, two = many(2)

    assert pick(export([at(0, one), at(59, one), at(119, one)]), "packets", "reason") == [
        (2, IDLE),
        (1, FORCED),
    ]
    assert pick(export([one, at(400, two)], "IDLE_TIMEOUT 0, ACTIVE_TIMEOUT 0"), "reason") == [
        IDLE,
        FORCED,
    ]
    assert pick(export([one, two], "", "CAPACITY 1"), "reason") == [LACK_OF_RESOURCES, FORCED]
    assert pick(export([*capture_r(), at(400, one)]), "reason") == [END_OF_FLOW, FORCED]


def test_interim_records_sum_to_the_total_and_leave_the_stream_whole(monitor, tmp_path):
    connection = Connection()
    text = b"the quick brown fox"
    frames = connection.handshake()
    for index in range(len(text)):
        frames += [at(10 * index + 5, connection.client.send(text[index : index + 1]))]
        frames += [connection.server.ack()]
    frames += connection.close()
    extra = f"""ExportIPFIX(every.end, {tmp_path}/out.ipfix, ACTIVE_TIMEOUT 60);
        long :: LongFlow(every.start, 60); FlowLog(long, flows.json);"""

    seen = monitor(frames, extra, patterns="1:/the quick brown fox/")
    records = records_of((tmp_path / "out.ipfix").read_bytes())

    assert (seen.streams, len(seen.matches)) == ({TO_SERVER: text}, 1)
    assert pick(records, "reason") == [ACTIVE] * 3 + [END_OF_FLOW]
    assert [sum(pick(records, name)) for name in COUNTS] == [23, 23 * 40 + 19, 21, 21 * 40]
    assert pick(seen.flows, "flow_id", "flow.pkts_toserver", "flow.reason") == [
        *[(1, packets, None) for packets in (8, 14, 20)],
        (1, 23, "shutdown"),
    ]


def test_only_flows_that_go_on_get_interim_records(monitor):
    short, steady, late = many(3)
    quiet, unanswered = numbered(2)
    frames = [*capture_r(), *quiet.handshake(), unanswered.client.send(flags="S"), short, steady]
    frames += [at(50, steady), at(100, steady), at(299, late)]

    seen = monitor(frames, "long :: LongFlow(every.start, 60); FlowLog(long, alerts.json);")

    assert pick(seen.alerts, "proto", "src_ip", "flow.pkts_toserver") == [
        ("TCP", "10.1.0.0", 2),
        ("UDP", "10.1.0.1", 2),
        ("UDP", "10.1.0.1", 3),
    ]


def test_each_thread_has_its_own_domain_and_sequence(weir, capture, tmp_path):
    weir(graph("out.ipfix, DOMAIN 7", threads=2), "-j", "2", IN=capture(many(3000)))

    records = records_of((tmp_path / "out.ipfix").read_bytes())

    assert set(pick(records, "domain")) == {7, 8}
    assert len(set(pick(records, "src"))) == len(records) == 3000


def test_a_second_run_appends_whole_messages(weir, capture, tmp_path):
    weir(graph("out.ipfix, APPEND true"), IN=capture(capture_r()))
    once = (tmp_path / "out.ipfix").read_bytes()

    weir(graph("out.ipfix, APPEND true"), IN=capture(capture_r()))

    assert (tmp_path / "out.ipfix").read_bytes() == once * 2


def test_a_restart_cuts_off_a_message_that_a_kill_tore(weir, capture, tmp_path):
    path = tmp_path / "out.ipfix"
    weir(graph("out.ipfix"), IN=capture(capture_r()))
    message = path.read_bytes()
    page = os.sysconf("SC_PAGE_SIZE")
    path.write_bytes((message * page)[:page])

    weir(graph("out.ipfix, APPEND true"), IN=capture(capture_r()))

    assert path.read_bytes() == message * (page // len(message) + 1)


def test_a_full_disk_leaves_whole_messages(weir, capture, tmp_path):
    limit = ["prlimit", "--fsize=50000"]

    result = weir.fails(graph("out.ipfix"), IN=capture(many(3000)), wrapper=limit)

    assert "File too large" in result.stderr
    assert len(list(messages_in((tmp_path / "out.ipfix").read_bytes()))) == 1


def test_udp_fits_the_path_and_repeats_its_templates(weir, capture, collector):
    result = weir(graph(f"COLLECTOR {port_of(collector)}"), IN=capture(many(600)))

    datagrams = receive(collector, 600)

    assert result.records == [600, 0]
    assert max(map(len, datagrams)) <= 1400
    assert [n for n, d in enumerate(datagrams) if 2 in dict(sets_in(d))] == list(
        range(0, len(datagrams), 20)
    )
    assert len(records_of(b"".join(datagrams[20:]), sequence_of(datagrams[20]))) > 0


def test_a_dead_collector_is_counted_and_a_deaf_one_stalls_nothing(weir, capture, collector):
    config = graph(f"COLLECTOR 127.0.0.1:{port_of(collector)}")
    path = capture(many(5000))
    collector.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)

    assert weir(config, IN=path).records == [5000, 0]
    collector.connect(collector.getsockname())  # it keeps its port, and refuses everyone else
    assert weir(config, IN=path).records == [5000, 5000]


def test_a_collector_that_comes_late_gets_templates_and_sees_the_loss(processes, collector):
    collector.connect(collector.getsockname())
    pipe = processes.directory / "in.fifo"
    os.mkfifo(pipe)
    config = graph(f"COLLECTOR {port_of(collector)}", "CAPACITY 1")
    config += "FlowLog(all.end, flows.json);"
    process = processes.start(processes.host.command(config, IN=pipe))
    records = timed(many(5))

    with pipe.open("r+b", buffering=0) as feed:
        feed.write(pcap(records[:4]))
        until(lambda: len(records_in(processes.directory / "flows.json")) == 3)
        disconnect(collector)
        feed.write(pcap(records[4:])[24:])
    datagrams = receive(collector, 2)

    assert process.wait().stdout.split() == ["5", "3"]
    assert pick(records_of(b"".join(datagrams), 3), "src") == ["10.1.0.3", "10.1.0.4"]


# Gives the namespace the collector's address, and prints the first datagram that comes to it.
LATE_COLLECTOR = """
import contextlib, select, socket, subprocess, sys
subprocess.run(["ip", "address", "add", sys.argv[1], "dev", "lo"], check=True)
family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET
listener = socket.socket(family, socket.SOCK_DGRAM)
listener.bind(("", 4739))
# The kernel routes a new IPv6 address a moment after `ip` has returned.
while not select.select([listener], [], [], 0.01)[0]:
    with contextlib.suppress(OSError):
        listener.sendto(b"", (sys.argv[1], 4739))
print("listening", file=sys.stderr, flush=True)
while not (datagram := listener.recv(65536)):
    pass  # one of its own, which are empty
print(datagram.hex())
"""


@pytest.mark.parametrize("address", ["192.0.2.7", "2001:db8::7"])
def test_a_route_that_comes_late_is_used_and_the_loss_is_counted(daemons, address):
    chain, pipe = daemons.chain, daemons.directory / "in.fifo"
    os.mkfifo(pipe)
    config = graph(f"COLLECTOR {address}", "CAPACITY 1") + "FlowLog(all.end, flows.json);"
    process = chain.start([*daemons.enter, *chain.host.command(config, IN=pipe)])
    records = timed(many(5))

    with pipe.open("r+b", buffering=0) as feed:
        feed.write(pcap(records[:4]))
        until(lambda: len(records_in(daemons.directory / "flows.json")) == 3)
        listener = chain.start([*daemons.enter, *PYTHON, LATE_COLLECTOR, address])
        listener.says("listening")
        feed.write(pcap(records[4:])[24:])

    assert process.wait().stdout.split() == ["5", "3"]
    received = records_of(bytes.fromhex(listener.wait().stdout), 3)
    assert received[0]["src"] == "10.1.0.3"


def test_a_collector_that_can_never_be_sent_to_is_refused(daemons, capture):
    config = graph("COLLECTOR 127.255.255.255")
    result = daemons.chain.host.fails(config, IN=capture([]), wrapper=daemons.enter)
    assert "cannot send to 127.255.255.255:4739" in result.stderr


def disconnect(listener):
    """Makes it hear everyone again, on the same port."""
    with socket.socket(type=socket.SOCK_DGRAM) as fresh:
        fresh.setblocking(False)
        address = listener.getsockname()
        os.dup2(fresh.fileno(), listener.fileno())
    listener.bind(address)


def test_nfcapd_reads_it(weir, capture, processes, collector, tmp_path):
    if not shutil.which("nfcapd"):
        pytest.skip("nfdump is not installed")
    port = port_of(collector)
    collector.close()
    (tmp_path / "nf").mkdir()
    nfcapd = processes.start(["nfcapd", "-b", "127.0.0.1", "-p", port, "-w", "nf"])

    def queued():
        """The bytes that wait at its socket; None without one."""
        rows = map(str.split, Path("/proc/net/udp").read_text().splitlines())
        return next((int(r[4][9:], 16) for r in rows if r[1] == f"0100007F:{port:04X}"), None)

    until(lambda: queued() is not None, "nfcapd")
    weir(graph(f"COLLECTOR {port}"), IN=capture([*MIXED, *many(100)]))
    until(lambda: queued() == 0, "nfcapd to read")
    nfcapd.stop()
    layout = "fmt:%sa %da %pr %dp %ipkt %ibyt %opkt %obyt"
    dump = subprocess.check_output(
        ["nfdump", "-qN6", "-R", tmp_path / "nf", "-o", layout], text=True
    )

    rows = [" ".join(line.split()) for line in dump.splitlines()]
    assert rows[:5] == [
        "10.0.0.1 10.0.0.2 6 80 5 205 4 166",
        "2001:db8::1 2001:db8::2 6 443 5 305 4 246",
        "10.0.0.1 10.0.0.2 1 3.1 1 28 0 0",
        "2001:db8::1 2001:db8::2 58 128.0 1 48 0 0",
        "10.0.0.1 10.0.0.2 17 53 1 32 0 0",
    ]
    assert len(rows) == 105
    assert "Sequence Errors: 0," in nfcapd.stderr + nfcapd.stdout


def test_tshark_reads_the_file(export, tmp_path):
    if not shutil.which("tshark"):
        pytest.skip("tshark is not installed")
    export([*MIXED, *many(1000)])
    fields = ["-e", "cflow.octets", "-e", "_ws.expert.message"]

    text = subprocess.check_output(["tshark", "-r", tmp_path / "out.ipfix", "-Tfields", *fields])

    rows = [line.split("\t") for line in text.decode().splitlines()]
    assert len(rows) == len(list(messages_in((tmp_path / "out.ipfix").read_bytes()))) > 1
    assert rows[0][0].startswith("205,166,305,246,28,0,48,0,32,0,")
    assert {complaint for _, complaint in rows} == {""}


@pytest.mark.parametrize(
    ("element", "reason"),
    [
        ("ExportIPFIX(all.start, out.ipfix)", "'end' event"),
        ("ExportIPFIX(all.end, COLLECTOR 127.0.0.1:70000)", "port up to 65535"),
        ("ExportIPFIX(all.end, COLLECTOR [::1]:x)", "port up to 65535"),
        ("ExportIPFIX(all.end, out.ipfix, COLLECTOR 0)", "FILENAME or COLLECTOR"),
        ("LongFlow(all.end)", "'start' event"),
        ("LongFlow(all.start, 0)", "at least 1s"),
    ],
)
def test_refusals(weir, element, reason):
    chain = "Idle -> FlowClassifier -> all :: EventDispatcher -> Discard;"

    assert reason in weir.fails(f"{REQUIRE}{chain}{element};").stderr
