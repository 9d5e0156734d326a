"""Several threads on one capture give what one thread gives."""

import gzip
import re
from collections import defaultdict

import pytest

from support.captures import frames_of, pcap, pcapng
from support.connection import Connection, numbered
from support.headers import UDP, ethernet, fragments, udp, udp_frame
from support.host import ROOT, text_of
from support.monitor import REQUIRE, pick
from support.shared import CAPTURE_NAMES
from support.traffic import mixed_traffic

EVENTS = ["packet", "start", "state", "data", "rexmit", "error", "orphan", "timer", "end"]
EVERYTHING = f"""{REQUIRE}
    source :: FromCapture("$IN", STOP true, THREADS $THREADS)
      -> flows :: FlowClassifier(TCP_TIMEOUT 100s, CLOSED_TIMEOUT 2s)
      -> tcp :: TCPReassembler -> all :: EventDispatcher(TIMER 40s)
      -> web :: EventDispatcher(SCOPE "tcp port 80") -> Discard;
    {" ".join(f"EventLog(all.{event}, log);" for event in EVENTS)}
    hit :: StreamMatch(web.data, PATTERNS "$PATTERNS");
    alerts :: AlertLog(hit, log);
    FlowLog(all.end, log);
    FlowLog(all.end, conn.log, FORMAT zeek);
    dump :: StreamDump(all.data, streams);
    DriverManager(pause, write flows.flush, print "$(source.count) $(source.bytes) $(flows.flows)",
      print "$(tcp.stream_bytes) $(web.flows) $(hit.count) $(alerts.count) $(dump.files)");
"""
COUNT = "conf/count.click"


@pytest.fixture(scope="module")
def traffic():
    return mixed_traffic(400, seed=1)


@pytest.fixture
def outputs(each_host, tmp_path):
    """What a run prints, its files, and the lines of its logs in any order."""
    (tmp_path / "patterns").write_text("1:/needle/\n2:/HTTP/\n")

    def run(graph, threads, **parameters):
        here = each_host.inside(f"threads-{threads}")
        parameters["THREADS"] = threads
        if "$PATTERNS" in text_of(graph):
            parameters["PATTERNS"] = tmp_path / "patterns"
        found = {"stdout": sorted(here(graph, "-j", str(threads), **parameters).stdout.split("\n"))}
        for path in filter(lambda path: path.is_file(), here.directory.rglob("*")):
            data = path.read_bytes()
            if path.suffix == ".pcap":
                data = sorted(frames_of(data))
            elif path.name.endswith(("log", "jsonl")):
                data = sorted(line for line in data.split(b"\n") if not line.startswith(b"#open"))
            found[path.name] = data
        return found

    return run


@pytest.mark.parametrize(("threads", "packed"), [(2, False), (5, True)])
def test_every_record_and_stream_is_the_same(outputs, capture, traffic, threads, packed):
    # Each gzip member is a block, so the blocks go round their ring many times.
    whole = pcap(traffic)
    members = (gzip.compress(whole[at : at + 9000], 1) for at in range(0, len(whole), 9000))
    path = capture(b"".join(members) if packed else whole)
    expected = outputs(EVERYTHING, 1, IN=path)

    assert outputs(EVERYTHING, threads, IN=path) == expected
    log = b"".join(expected["log"])
    for word in [b"timeout", b"tcp_reuse", b"fragment_timeout", b"gap", b"alert", b"timer"]:
        assert b'"' + word + b'"' in log
    assert any(name.endswith("c1") for name in expected)


def test_each_flows_records_keep_their_order(each_host, capture, traffic):
    graph = f"""{REQUIRE} FromCapture($IN, STOP true, THREADS $THREADS) -> FlowClassifier
        -> TCPReassembler -> all :: EventDispatcher -> Discard;
        EventLog(all.start); EventLog(all.data); FlowLog(all.end);"""

    def by_flow(threads):
        flows = defaultdict(list)
        for record in each_host(graph, "-j", "3", IN=capture(traffic), THREADS=threads).records:
            flows[record["flow_id"]].append(record)
        return flows

    assert by_flow(3) == by_flow(1)


def test_the_zeek_header_comes_once_and_first(each_host, capture, traffic):
    result = each_host("conf/flows.click", "-j", "4", IN=capture(traffic), FORMAT="zeek", THREADS=4)
    kinds = "".join("#" if line.startswith("#") else "r" for line in result.stdout.splitlines())

    assert re.fullmatch("#{7,8}r+", kinds)


@pytest.mark.parametrize("name", CAPTURE_NAMES[::6])
def test_public_captures(outputs, shared, name):
    path = shared / "captures" / name

    assert outputs(EVERYTHING, 3, IN=path) == outputs(EVERYTHING, 1, IN=path)


def test_every_graph_that_reads_a_capture_takes_threads():
    graphs = {path.stem: path.read_text() for path in ROOT.glob("conf/*.click")}
    lacking = {name for name, text in graphs.items() if "THREADS $THREADS" not in text}

    assert {name for name in lacking if not name.startswith("snort")} == set()


@pytest.mark.parametrize("graph", ["flows", "streams", "match", "inline", "count"])
def test_shipped_graphs(outputs, capture, traffic, graph):
    graph, path = f"conf/{graph}.click", capture(traffic)

    assert outputs(graph, 2, IN=path) == outputs(graph, 1, IN=path)


def test_a_tunnels_pieces_may_come_last_first(each_host, capture):
    def pieces(number, frame):
        message = udp(("192.0.2.1", 50000), ("192.0.2.2", 4789), b"\x08" + bytes(7) + frame)
        found = fragments("192.0.2.1", "192.0.2.2", UDP, message, 128, number)
        return [ethernet(piece) for piece in reversed(found)]

    frames = [frame for tcp in numbered(8) for frame in tcp.exchange(bytes(300), b"ok")]
    path = capture([piece for entry in enumerate(frames) for piece in pieces(*entry)])

    totals = each_host(COUNT, "-j", "4", IN=path, THREADS=4).records
    assert pick(totals, "flows", "stream_bytes") == [(8, 8 * 302)]


@pytest.mark.parametrize("form", ["pcapng", "gzip", "pipe", "files", "huge", "cut", "corrupt"])
def test_every_form_of_input(each_host, capture, traffic, form):
    whole = pcap(traffic)
    middle = len(pcap(traffic[: len(traffic) // 2]))
    huge = udp_frame(("10.0.0.1", 1), ("10.0.0.2", 2)) + bytes(700_000)
    data = {
        "pcapng": lambda: pcapng(traffic),
        "gzip": lambda: gzip.compress(whole, 1),
        "files": lambda: whole[:middle],
        "huge": lambda: pcap([*traffic[:900], huge, *traffic[900:]], snap=1 << 20),
        "cut": lambda: whole[:-9],
        "corrupt": lambda: whole[:middle] + b"\x7f" * 16 + whole[middle:],
    }.get(form, lambda: whole)()
    names = "-" if form == "pipe" else str(capture(data))
    if form == "files":
        names += f" {capture(whole[:24] + whole[middle:], 'rest.pcap')}"
    stdin = data if form == "pipe" else b""

    one, three = (
        each_host(COUNT, "-j", "3", IN=names, THREADS=n, stdin=stdin, check=False) for n in (1, 3)
    )

    assert three == one
    assert one.returncode == (form in ("cut", "corrupt"))


def test_the_capacity_is_a_total(each_host, capture):
    graph = f"""{REQUIRE} FromCapture($IN, STOP true, THREADS 3)
        -> flows :: FlowClassifier(CAPACITY 10) -> Discard;"""
    path = capture([tcp.client.send(flags="S") for tcp in numbered(200)])

    assert each_host(graph, "-j", "3", "-h", "flows.active", IN=path).stdout == "10\n"


def test_handlers_are_read_while_the_threads_run(each_host, capture, traffic):
    looks = 'wait 1ms, print "$(flows.packets) $(hit.bytes) $(log.count) $(in.count)", ' * 30
    graph = f"""{REQUIRE} in :: FromCapture("$IN", THREADS 3) -> flows :: FlowClassifier
        -> TCPReassembler -> all :: EventDispatcher -> Discard;
        hit :: StreamMatch(all.data, PATTERNS {ROOT}/examples/patterns.txt);
        log :: EventLog(hit, log); EventLog(all.start, log);
        DriverManager({looks} write flows.flush, print flows.active, stop);"""
    path = capture(pcap(traffic) * 10)

    # It may stop before the end of the input, which is a fault.
    *rows, _ = each_host(graph, "-j", "3", IN=path, check=False).stdout.splitlines()

    assert len(rows) == 30
    for column in zip(*(map(int, row.split()) for row in rows), strict=True):
        assert list(column) == sorted(column)
    numbers = re.findall(
        r'"flow_id":(\d+),"event_type":"start"', (each_host.directory / "log").read_text()
    )
    assert len(set(numbers)) == len(numbers) > 0


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("FromCapture($IN, THREADS 0) -> Discard", "THREADS"),
        ("FromCapture($IN, THREADS 257) -> Discard", "THREADS"),
        ("FromCapture($IN, THREADS 2) -> FlowClassifier(CAPACITY 1) -> Discard", "CAPACITY"),
        (
            "FromCapture($IN, THREADS 2) -> f :: FlowClassifier -> Discard; FromCapture($IN) -> f",
            "give each source the same THREADS",
        ),
        (
            "FromCapture($IN, THREADS 2) -> FlowClassifier -> FlowClassifier(TUNNEL_DEPTH 0)"
            "-> Idle",
            "must open the same tunnels",
        ),
    ],
)
def test_refusals(each_host, capture, graph, message):
    path = capture(Connection().handshake())

    assert message in each_host.fails(REQUIRE + graph, "-j", "2", IN=path).stderr
