"""Hot-swaps of a graph that runs on a live link, in the FastClick that $CLICK names."""

import gzip
import hashlib
import random
import subprocess
import sys

import pytest

from support.captures import LINK_RAW_IP, frames_of
from support.chain import until
from support.connection import TO_SERVER, Connection, capture_r, numbered
from support.daemon import IS_ROOT
from support.functions import build_function, put
from support.host import CLICK, ROOT
from support.monitor import REQUIRE, pick, streams_in
from support.snort import install_stand_in

pytestmark = [
    pytest.mark.skipif(not CLICK, reason="CLICK does not name a FastClick binary"),
    pytest.mark.parametrize("each_host", ["click"], indirect=True),
]

GRAPH = f"""{REQUIRE}
    define($THREADS 1);
    FromInterface(lo, THREADS $THREADS, BUFFER 64MB) -> flows :: FlowClassifier
      -> TCPReassembler -> all :: EventDispatcher -> Discard;
    FlowLog(all.end, log.json);
    EventLog(all.data, data.json);
"""
# Sends each stream through a real connection on the loopback, until its standard input ends.
TALKERS = """
import hashlib, random, select, socket, sys, time
server = socket.create_server(("127.0.0.1", 9000))
pairs = [(socket.create_connection(("127.0.0.1", 9000)), server.accept()[0]) for _ in range(8)]
digests = [hashlib.sha256() for _ in pairs]
print("ready", flush=True)
while not select.select([sys.stdin], [], [], 0.002)[0]:
    for (sender, receiver), digest in zip(pairs, digests):
        data = random.randbytes(random.randrange(1, 2000))
        digest.update(data)
        sender.sendall(data)
        receiver.recv(len(data), socket.MSG_WAITALL)
for (sender, receiver), digest in zip(pairs, digests):
    print(sender.getsockname()[1], digest.hexdigest())
    sender.close(), receiver.close()
"""


def start(daemons, graph, *arguments):
    return daemons.start(graph, "-R", "-u", f"{daemons.chain.socket}c", *arguments)


def across_a_swap(daemons, graph, new_graph, before, after):
    """Each list of frames must end with one that has stream bytes."""
    process = start(daemons, graph)
    daemons.send(before)
    logged = len(daemons.records("data.json", 1))
    assert daemons.hot_swap(new_graph)
    daemons.send(after)
    daemons.records("data.json", logged + 1)
    return process.stop()


def cut_in_two(data, at):
    connection = Connection()
    before = [*connection.handshake(), connection.client.send(data[:at])]
    return before, [connection.client.send(data[at:])]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_hundred_swaps_leave_every_stream_exact(daemons, tmp_path, threads):
    for number in range(2):
        (tmp_path / f"p{number}.txt").write_text(f"1:/never{number}/\n")
    base = GRAPH.replace("$THREADS 1", f"$THREADS {threads}").replace(
        "EventLog(all.data, data.json);", ""
    )
    extras = [
        "",
        "hit :: StreamMatch(all.data, p0.txt); AlertLog(hit, alerts.json);",
        "hit :: StreamMatch(all.data, p1.txt); AlertLog(hit, alerts.json);",
        "http :: ParseHTTP(all.data); ProtocolLog(http, http.json);",
        "meter :: MeasureTCP(all.packet); FlowLog(all.end, conn.log, FORMAT zeek);",
    ]
    graphs = [f"{base} {extra} StreamDump(all.data, streams);" for extra in extras]
    graphs.append(
        graphs[0]
        .replace("FlowClassifier", "FlowClassifier(TCP_TIMEOUT 1h)")
        .replace("TCPReassembler", "TCPReassembler(OVERLAP last)")
    )
    process = start(daemons, graphs[0], "-j", str(threads))
    command = [*daemons.enter, sys.executable, "-ISc", TALKERS]

    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as talkers:
        assert talkers.stdout.readline() == "ready\n"
        chance = random.Random(threads)
        for _ in range(100):
            assert daemons.hot_swap(chance.choice(graphs))
        sent = dict(line.split() for line in talkers.communicate("")[0].splitlines())

    def written():
        streams = streams_in(tmp_path / "streams").items()
        return {name[16:21].lstrip("0"): hashlib.sha256(data).hexdigest() for name, data in streams}

    until(lambda: written() == sent or process.popen.poll() is not None, "the streams")
    process.stop()
    assert len(sent) == 8
    assert written() == sent
    assert pick(daemons.records(), "flow.reason") == ["shutdown"] * 8


@pytest.mark.parametrize("threads", [1, 2])
def test_flows_go_on_and_logs_are_kept(daemons, tmp_path, threads):
    graph = GRAPH.replace("$THREADS 1", f"$THREADS {threads}")
    if IS_ROOT:  # so that the new graph could open no ring of its own
        tmp_path.chmod(0o777)
        daemons.chain.socket.parent.chmod(0o777)
        graph += "DropPrivileges(nobody);"
    process = start(daemons, graph, "-j", str(threads))
    connection = Connection()
    daemons.send([*connection.handshake(), connection.client.send(b"before")])
    daemons.records("data.json", 1)
    (tmp_path / "other.json").write_text("{}\n")
    (tmp_path / "other.json").chmod(0o666)

    assert not daemons.hot_swap(graph + "FlowLog(all.end, missing/log.json);")
    assert daemons.hot_swap(graph + "FlowLog(all.end, other.json, APPEND false);")
    daemons.send([connection.client.send(b"after")])
    daemons.records("data.json", 2)
    daemons.rotate(process, "data.json")
    process.stop()

    (flow,) = daemons.records()
    assert pick([flow], "flow.reason", "flow.pkts_toserver") == [("shutdown", 4)]
    assert pick(daemons.records("data.json.1"), "flow_id", "offset") == [
        (flow["flow_id"], 0),
        (flow["flow_id"], 6),
    ]
    assert daemons.records("other.json") == [{}, flow]


def test_bytes_behind_a_hole_are_kept(daemons, tmp_path):
    connection = Connection()
    before = [
        *connection.handshake(),
        connection.client.send(b"ef", at=4),
        connection.client.send(b"ab", at=0),
    ]
    graph = GRAPH + "StreamDump(all.data, streams);"

    across_a_swap(daemons, graph, graph, before, [connection.client.send(b"cd", at=2)])

    assert streams_in(tmp_path / "streams") == {TO_SERVER: b"abcdef"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("hit :: StreamMatch(all.data, p.txt);",) * 2,
        ("hit :: StreamMatch(all.data, p.txt);", "hit :: StreamMatch(all.data, more.txt);"),
        ("hit :: SnortRules(all.data, r.rules);",) * 2,
        (
            "hit :: SnortRules(all.data, r.rules);",
            "ParseTLS(all.data); hit :: SnortRules(all.data, r.rules);",
        ),
        (
            "hit :: StreamMatch(all.data, p.txt);",
            "hit :: StreamMatch(all.data, p.txt, MEMORY 9MB);",
        ),
        (
            "hit :: SnortRules(all.data, r.rules);",
            "hit :: SnortRules(all.data, r.rules, WORK 99, MATCH_LIMIT 5000);",
        ),
    ],
)
def test_a_match_that_spans_a_swap_is_found(daemons, tmp_path, old, new):
    (tmp_path / "p.txt").write_text("1:/FORBIDDEN/\n")
    (tmp_path / "more.txt").write_text("2:/other/\n1:/FORBIDDEN/\n")
    rule = 'alert tcp any any -> any any (content:"FORBIDDEN"; http_uri; sid:1;)\n'
    (tmp_path / "r.rules").write_text(rule)
    logs = "AlertLog(hit, alerts.json); AnomalyLog(all.error, alerts.json);"

    across_a_swap(
        daemons,
        GRAPH + old + logs,
        GRAPH + new + logs,
        *cut_in_two(b"GET /FORBIDDEN HTTP/1.1\r\n\r\n", 9),
    )

    assert pick(daemons.records("alerts.json"), "alert.signature_id") == [1]


@pytest.mark.parametrize("event", ["web.data", "body"])
def test_a_match_is_found_when_names_and_arguments_change_together(daemons, tmp_path, event):
    (tmp_path / "p.txt").write_text("1:/FORBIDDEN/\n")
    (tmp_path / "more.txt").write_text("2:/other/\n1:/FORBIDDEN/\n")
    graph = GRAPH.replace("Discard", 'web :: EventDispatcher(SCOPE "port 80") -> Discard')
    graph += f"""http :: ParseHTTP(web.data); body :: EventFilter(http.body, "length > 0");
        hit :: StreamMatch({event}, p.txt); AlertLog(hit, alerts.json);"""
    changed = graph.replace("web", "wide").replace("port 80", "tcp")
    changed = changed.replace("hit", "found").replace("p.txt", "more.txt")
    request = b"POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nFORBIDDEN"

    across_a_swap(daemons, graph, changed, *cut_in_two(request, -5))

    assert pick(daemons.records("alerts.json"), "alert.signature_id") == [1]


def test_the_limit_of_an_inspector_that_keeps_its_flows_changes(daemons, tmp_path):
    (tmp_path / "p.txt").write_text("1:/FORBIDDEN/\n")
    graph = GRAPH + "AlertLog(hit); AnomalyLog(all.error, errors.json);"
    graph += "hit :: StreamMatch(all.data, p.txt);"
    first, second = numbered(2)
    before = [*first.handshake(), first.client.send(b"a")]
    after = [*second.handshake(), second.client.send(b"b"), first.client.send(b"c")]
    process = start(daemons, graph)
    daemons.send(before)
    daemons.records("data.json", 1)

    assert daemons.hot_swap(graph.replace("p.txt", "p.txt, MEMORY 1"))
    daemons.send(after)
    daemons.records("data.json", 3)

    process.stop()
    # There is room for one stream, so each evicts the other's state.
    assert pick(daemons.records("errors.json"), "src_ip", "anomaly.event")[-1] == (
        "10.1.0.1",
        "state_evicted",
    )


def test_an_inspector_that_starts_afresh_says_so(daemons, tmp_path):
    (tmp_path / "p.txt").write_text("1:/FORBIDDEN/\n")
    (tmp_path / "r.rules").write_text('alert tcp any any -> any any (content:"other"; sid:1;)\n')
    graph = (
        GRAPH
        + "hit :: StreamMatch(all.data, p.txt); AlertLog(hit); AnomalyLog(all.error, errors.json);"
    )

    changed = graph.replace("StreamMatch(all.data, p.txt)", "SnortRules(all.data, r.rules)")

    across_a_swap(daemons, graph, changed, *cut_in_two(b"FORBIDDEN", 4))

    assert pick(daemons.records("errors.json"), "anomaly.event") == ["state_evicted"]


def test_a_compressed_file_that_spans_a_swap_is_whole(daemons, tmp_path):
    content = random.Random(1).randbytes(600)
    body = gzip.compress(content)
    head = b"POST /f HTTP/1.1\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n" % len(body)
    graph = (
        GRAPH
        + "found :: ExtractFiles(all.data, files, POST_DATA true); ProtocolLog(found, files.json);"
    )

    across_a_swap(daemons, graph, graph, *cut_in_two(head + body, 300))

    assert [path.read_bytes() for path in (tmp_path / "files").iterdir()] == [content]


def test_the_capture_and_the_stats_of_a_flow_span_a_swap(daemons, tmp_path):
    (tmp_path / "evil.txt").write_text("1:/evil/\n")
    graph = f"""{GRAPH} hit :: StreamMatch(all.data, PATTERNS evil.txt);
        dump :: FlowDump(hit, pcaps); stats :: StatsLog(all.end, stats.json, INTERVAL 0);"""

    across_a_swap(daemons, graph, graph, *cut_in_two(b"good evil", 4))

    (saved,) = (tmp_path / "pcaps").iterdir()
    assert len(list(frames_of(saved.read_bytes()))) == 5
    assert pick(daemons.records("stats.json", 1), "stats.tcp.sessions") == [1]


def test_a_flow_keeps_what_it_was_subscribed_to(daemons):
    graph = (
        GRAPH
        + """late :: EventLog(all.data, late.json, SUBSCRIBED false);
        short :: EventFilter(all.data, "length == 2"); Subscribe(short, late);"""
    )

    across_a_swap(daemons, graph, "Idle -> Discard;" + graph, *cut_in_two(b"abcde", 2))

    assert pick(daemons.records("late.json"), "length") == [3]


def test_a_generated_stack_keeps_its_flows(daemons):
    graph = GRAPH.replace("TCPReassembler", "LayerStack(tcpip)")

    across_a_swap(daemons, graph, graph, *cut_in_two(b"abcde", 2))

    assert pick(daemons.records(), "flow.reason", "flow.pkts_toserver") == [("shutdown", 4)]


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("keeps_table", [True, False])
def test_a_blocked_flow_stays_blocked(daemons, tmp_path, threads, keeps_table):
    (tmp_path / "p.txt").write_text("1:/FORBIDDEN/\n")
    graph = GRAPH.replace("$THREADS 1", f"$THREADS {threads}")
    graph = graph.replace("FlowClassifier", "FlowClassifier(INLINE true)")
    graph += """hit :: StreamMatch(all.data, PATTERNS p.txt); BlockFlow(hit);
        AnomalyLog(all.error, anomalies.json);"""
    process = start(daemons, graph, "-j", str(threads))
    bad, good = numbered(2)
    daemons.send([*bad.handshake(), bad.client.send(b"FORBIDDEN")])
    daemons.send([*good.handshake(), good.client.send(b"before")])
    daemons.records("data.json", 2)

    graph = graph if keeps_table else graph.replace("INLINE true", "INLINE true, CAPACITY 1000")
    assert daemons.hot_swap(graph.replace("flows ::", "renamed ::"))
    daemons.send([bad.client.send(b"after"), good.client.send(b"after")])
    daemons.records("data.json", 3)
    errors = [("10.1.0.0", "verdict", "blocked")]
    if not keeps_table:
        errors += [
            ("10.1.0.0", "flow_evicted", "blocked"),
            ("10.1.0.1", "state_evicted", "allowed"),
        ]
    daemons.records("anomalies.json", len(errors))
    process.stop()

    anomalies = pick(daemons.records("anomalies.json"), "src_ip", "anomaly.event", "anomaly.action")
    assert sorted(anomalies) == sorted(errors)
    assert pick(daemons.records("data.json"), "src_ip").count("10.1.0.0") == 1
    assert pick(daemons.records(), "flow.reason").count("reload") == (0 if keeps_table else 2)


def test_functions_go_on(daemons, tmp_path):
    source, build = ROOT / "tests/functions/puppet.cc", daemons.chain.build
    put(tmp_path / "functions", puppet=build_function(source, build, tmp_path / "built.so"))
    graph = GRAPH + "run :: RunFunctions(all.data, functions); AlertLog(run, spoken.json);"

    across_a_swap(daemons, graph, graph, *cut_in_two(b"A:speakA:speak", 7))

    assert pick(daemons.records("spoken.json"), "alert.signature") == ["A spoke"] * 2


@pytest.mark.parametrize("keywords", ["", "CAPACITY 99"])
def test_snort_keeps_its_link_unless_that_changes(daemons, keywords):
    chain = daemons.chain
    if not (chain.build / "daq2-client").exists():
        pytest.skip("built without DPDK or libdaq: run scripts/test")
    graph = GRAPH.replace("Discard", f"snort :: ToSnort({chain.socket}, )")
    graph += "FromSnort(snort) -> Discard;"
    process = start(daemons, graph)
    inode = chain.socket.stat().st_ino
    assert not daemons.hot_swap(graph + "EventDispatcher -> FlowClassifier;")
    client = chain.client("--print")
    process.says("attached")
    frames = capture_r()
    daemons.send(frames[:4])
    daemons.records("data.json", 1)

    assert daemons.hot_swap(graph.replace(", )", f", {keywords})"))
    process.says("attached", times=2 if keywords else 1)
    daemons.send(frames[4:])
    daemons.records("data.json", 2)

    assert chain.socket.stat().st_ino == inode
    assert process.stop().stderr.count("attached") == (2 if keywords else 1)
    assert client.wait().frames == frames
    assert len(daemons.records()) == 1


def test_a_script_keeps_sighup(daemons):
    script = 'Script(TYPE SIGNAL HUP, print "mine", write flows.reload);'
    process = start(daemons, GRAPH + script)
    daemons.rotate(process)
    assert daemons.hot_swap(GRAPH)
    daemons.send(capture_r())
    daemons.records("data.json", 2)

    daemons.rotate(process)

    assert process.stop().stdout == "mine\n"


def test_a_snort_that_could_not_start_fails_the_swap(daemons):
    install_stand_in(daemons.directory, daemons.chain.build)
    graph = GRAPH.replace("Discard", 'ToSnort(SNORT "./snort")')
    process = start(daemons, graph)
    process.says("attached")

    assert not daemons.hot_swap(graph.replace("./snort", "./snort --fail typo"))

    daemons.send(capture_r())
    daemons.records("data.json", 2)
    assert "sent 9: passed 9" in process.stop().stderr


def test_a_capture_that_is_still_empty_gets_its_link_type_later(daemons, tmp_path):
    graph = GRAPH + "FromStream(all.data) -> ToCapture(streams.pcap);"
    process = start(daemons, graph)

    assert daemons.hot_swap(graph)
    daemons.send(capture_r())
    daemons.records("data.json", 2)

    process.stop()
    assert (tmp_path / "streams.pcap").read_bytes()[20] == LINK_RAW_IP
