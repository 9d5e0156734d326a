"""Functions that are added, replaced and removed while a graph runs."""

import os
import re
import shutil
import socket
import threading
from functools import partial
from ipaddress import ip_address
from pathlib import Path

import pytest

from support.captures import SECOND, START, frames_of, pcap, timed
from support.chain import Feed, until
from support.connection import Connection, numbered
from support.daemon import IS_ROOT, hang_up
from support.functions import build_function, put
from support.host import ROOT
from support.monitor import REQUIRE, pick, records_in, streams_in, watch
from support.network import SERVER

SOURCES = ROOT / "tests/functions"
GUIDE = (ROOT / "docs/functions.md").read_text()
GRAPH = f"""{REQUIRE}
    define($IN in.pcap, $THREADS 1, $EVENT all.data, $KEYWORDS ALSO packet start);
    FromCapture($IN, STOP true, THREADS $THREADS) -> flows :: FlowClassifier(QUIET true)
      -> TCPReassembler -> all :: EventDispatcher -> Discard;
    run :: RunFunctions($EVENT, functions, $KEYWORDS);
    AlertLog(run, alerts.json);
    FlowLog(all.end, flows.json, WITH run);
"""


@pytest.fixture(scope="module")
def build(binary, tmp_path_factory):
    output = tmp_path_factory.mktemp("functions") / "built.so"
    return lambda name, *flags: build_function(SOURCES / name, binary.parent, output, *flags)


@pytest.fixture(scope="module")
def audit1(build):
    """The loader never lets go of this one."""
    return build("audit.cc", "-Wl,-z,nodelete")


@pytest.fixture(scope="module")
def audit2(build):
    return build("audit.cc", "-DVERSION=2", "-s")


@pytest.fixture(scope="module")
def puppet(build):
    code = build("puppet.cc")
    return lambda mark="A": code.replace(b"puppet-A", b"puppet-" + mark.encode())


@pytest.fixture
def folder(tmp_path):
    put(tmp_path / "functions")
    return tmp_path / "functions"


class Running:
    """GRAPH on a pipe."""

    def __init__(self, processes, pipe, folder, threads=1, more="", wrapper=()):
        self.folder, self.feed, self.size = folder, Feed(pipe), len(pcap([]))
        pipe.write(pcap([]))
        graph = GRAPH.replace("Discard", "ToDump(out.pcap, UNBUFFERED true)") + more
        handlers = ["-h", "run.functions", "-h", "run.faults", "-h", "flows.reload_failures"]
        command = processes.host.command(graph, "-j", str(threads), *handlers, THREADS=threads)
        self.process = processes.start([*wrapper, *command])

    def send(self, frames):
        """Waits until the functions have seen them."""
        frames = list(frames)
        self.feed.send(frames)
        self.size += len(pcap(frames)) - len(pcap([]))
        out = self.folder.parent / "out.pcap"
        until(lambda: out.exists() and out.stat().st_size == self.size, "the packets")

    def change(self, answer, **functions):
        change(self.process, self.folder, answer, **functions)

    def finish(self):
        """Returns the handlers' values."""
        self.feed.close()
        words = re.split(r"^\w+\.(\w+):$", self.process.wait().stdout, flags=re.M)
        return {name: value.split() for name, value in zip(words[1::2], words[2::2], strict=True)}


def change(process, folder, answer, **functions):
    times = process.stderr.count(answer) + 1
    put(folder, **functions)
    hang_up(process)
    process.says(answer, times)


@pytest.fixture
def start(processes, folder, tmp_path):
    os.mkfifo(tmp_path / "in.pcap")
    with (tmp_path / "in.pcap").open("r+b", buffering=0) as pipe:
        yield partial(Running, processes, pipe, folder)


def orders(*texts, connection=None):
    """A connection whose client sends one of these each second, and then nothing for a minute."""
    connection = connection or Connection()
    frames = timed(connection.handshake(), START - SECOND)
    for second, text in enumerate(texts):
        frames += timed([connection.client.send(text.encode())], START + second * SECOND)
    return frames + timed([connection.server.ack()], START + 60 * SECOND)


def alerts(directory):
    """Each one's message, and the second of its minute. START is second 20."""
    found = pick(records_in(directory / "alerts.json"), "alert.signature", "timestamp")
    return [(message, int(stamp[17:19]) - 20) for message, stamp in found]


def loaded(process):
    return set(re.findall(r"/memfd:(\S+\.so)", Path(f"/proc/{process.popen.pid}/maps").read_text()))


@pytest.mark.parametrize("threads", [1, 2])
def test_add_replace_and_remove_lose_nothing(start, tmp_path, audit1, audit2, puppet, threads):
    put(tmp_path / "functions", audit=audit1)
    graph = start(threads, "StreamDump(all.data, streams);")
    connections = numbered(100)
    graph.send(f for c in connections for f in [*c.handshake(), c.client.send(b"one ")])

    graph.change("run: added late, added puppet", late=audit2, puppet=puppet())
    graph.send(c.client.send(b"A:speak") for c in connections[:50])
    graph.change("run: replaced audit, removed puppet", audit=audit2, puppet=None)
    graph.send(c.client.send(b"A:speak") for c in connections)
    assert "puppet.so" not in loaded(graph.process)

    assert graph.finish()["functions"] == ["audit", "late"]
    assert pick(records_in(tmp_path / "alerts.json"), "alert.signature") == ["A spoke"] * 50
    flows = sorted(records_in(tmp_path / "flows.json"), key=lambda flow: ip_address(flow["src_ip"]))
    texts = ["one A:speakA:speak"] * 50 + ["one A:speak"] * 50
    assert pick(flows, "run.audit_text") == texts
    assert pick(flows, "run.late_text") == [text[4:] for text in texts]
    assert pick(flows, "run.audit_packets", "run.audit_halves") == [(6, 6)] * 50 + [(5, 5)] * 50
    assert set(pick(flows, "run.audit_started", "run.late_started")) == {(True, False)}
    assert set(pick(flows, "run.audit_version", "run.functions")) == {(2, "audit late")}
    # These did not fit the new version's types.
    assert set(pick(flows, "run.audit_wide", "run.audit_retyped")) == {(7, "default")}
    counts = pick(flows, "run.audit_flows")
    assert all(counts.count(count) % count == 0 for count in counts)  # of each engine's flows
    streams = streams_in(tmp_path / "streams")
    assert [streams[c.client.stream_name].decode() for c in connections] == texts


def test_a_new_function_asks_for_no_huge_pages(start, audit2):
    """The first touch of one would hold up packets."""
    graph = start()
    graph.send(Connection().handshake())
    mappings = Path(f"/proc/{graph.process.popen.pid}/smaps")
    huge = partial(re.findall, r"^VmFlags:.* hg\b", flags=re.M)
    before = huge(mappings.read_text())
    if not before:
        pytest.skip("the kernel has no transparent huge pages")
    graph.change("run: added audit", audit=audit2)
    assert huge(mappings.read_text()) == before
    graph.finish()


@pytest.mark.parametrize("threads", [1, 2])
def test_changes_inline_under_real_traffic(lab, folder, tmp_path, audit1, audit2, puppet, threads):
    put(folder, audit=audit1)
    graph = f"""{REQUIRE}
        FromInterface(left, THREADS {threads}, BUFFER 8MB) -> Paint(0) -> flows :: FlowClassifier
          -> TCPReassembler -> all :: EventDispatcher -> side :: PaintSwitch;
        FromInterface(right, THREADS {threads}, BUFFER 8MB) -> Paint(1) -> flows;
        side[0] -> ToInterface(right);
        side[1] -> ToInterface(left);
        run :: RunFunctions(all.data, functions, ALSO packet start);
        FlowLog(all.end, flows.json, WITH run);
    """
    process = lab.run(graph, "-j", str(threads))
    server = lab.open_socket(lab.server, socket.AF_INET)
    server.bind((SERVER, 80))
    server.listen()
    client = lab.open_socket(lab.client, socket.AF_INET)
    client.connect((SERVER, 80))
    sent, received, done = [], [], threading.Event()

    def talk():
        with client, server.accept()[0] as far_end:
            while not done.is_set() and len(sent) < 1_000_000:
                sent.append(b"%08d" % len(sent))
                client.sendall(sent[-1])
                received.append(far_end.recv(8, socket.MSG_WAITALL))

    talker = threading.Thread(target=talk)
    talker.start()
    try:
        for answer, functions in [
            ("replaced audit, added puppet", {"audit": audit2, "puppet": puppet()}),
            ("replaced audit, replaced puppet", {"audit": audit1, "puppet": puppet("B")}),
            ("replaced audit, removed puppet", {"audit": audit2, "puppet": None}),
        ]:
            enough = len(received) + 5
            until(lambda enough=enough: len(received) > enough, "traffic")
            change(process, folder, answer, **functions)
    finally:
        done.set()
        talker.join()

    assert process.stop().stderr.count("the kernel dropped 0") == 2
    (flow,) = (flow for flow in records_in(tmp_path / "flows.json") if flow["proto"] == "TCP")
    assert flow["run"]["audit_text"].encode() == b"".join(sent) == b"".join(received)
    assert flow["run"]["audit_packets"] == sum(
        pick([flow], "flow.pkts_toserver", "flow.pkts_toclient")[0]
    )


def test_flows_that_come_and_go_during_a_handover(start, tmp_path, audit1, audit2):
    put(tmp_path / "functions", audit=audit1)
    graph = start()
    connections = numbered(3000)
    graph.send(c.client.send(flags="S") for c in connections)
    put(graph.folder, audit=audit2)
    hang_up(graph.process)

    # Each SYN ends the flow before it, and takes its slot.
    reborn = 0
    while "replaced audit" not in graph.process.stderr and reborn < len(connections):
        again = Connection(connections[reborn].client.address, client_isn=900_000)
        old = connections[reborn]
        graph.feed.send([old.server.rst(), again.client.send(flags="S")])
        reborn += 1
    graph.process.says("replaced audit")
    graph.finish()

    flows = records_in(tmp_path / "flows.json")
    counts = pick(flows, "run.audit_packets", "flow.pkts_toserver", "flow.pkts_toclient")
    assert len(flows) == len(connections) + reborn
    assert all(seen == out + back for seen, out, back in counts)


def test_bad_files_leave_the_old_functions_in_force(start, tmp_path, puppet):
    put(tmp_path / "functions", a=puppet())
    graph = start()
    connection = Connection()
    graph.send(connection.handshake())
    code = puppet("B")

    (tmp_path / "refuse").touch()
    graph.change('functions/a.so: its constructor threw "no\\nway"; keeping', a=code)
    (tmp_path / "refuse").unlink()
    graph.change("functions/z.so: not a shared object, or cut short; keeping", z=code[:9000])
    graph.send([connection.client.send(b"*:speak")])
    graph.change("run: replaced a\n", z=None)
    graph.send([connection.client.send(b"*:speak")])

    assert graph.finish()["reload_failures"] == ["2"]
    assert pick(records_in(tmp_path / "alerts.json"), "alert.signature") == ["A spoke", "B spoke"]


@pytest.mark.skipif(not IS_ROOT, reason="only root can change its user")
def test_loading_needs_no_privilege(start, tmp_path, puppet):
    tmp_path.chmod(0o777)
    # LeakSanitizer traces its own process, which a change of user forbids.
    graph = start(more="DropPrivileges(nobody);", wrapper=["env", "ASAN_OPTIONS=detect_leaks=0"])
    connection = Connection()
    graph.send(connection.handshake())

    graph.change("added a", a=puppet())
    graph.send([connection.client.send(b"A:speak")])

    assert graph.process.status("Uid") != "0"
    graph.finish()
    assert pick(records_in(tmp_path / "alerts.json"), "alert.signature") == ["A spoke"]


def test_another_version_is_refused_before_its_code_runs(each_host, capture, folder, puppet):
    stamp = re.search(rb"\d+\.\d+\.\d+_[0-9a-f]{8}", puppet())[0].decode()
    other = stamp[:-8] + "00000000"
    put(folder, old=puppet().replace(stamp.encode(), other.encode()))

    stderr = each_host.fails(GRAPH, IN=capture([])).stderr

    assert f'functions/old.so: built for Weir "{other}", and this is "{stamp}"' in stderr
    assert "puppet is loaded" not in stderr


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda code: b"", "not a shared object, or cut short"),
        (lambda code: code[:-100], "not a shared object, or cut short"),
        (lambda code: code.replace(b"weir_module", b"weir_nodule"), "it has no WEIR_MODULE"),
        (lambda code: code.replace(b"weir_function", b"weir_junction"), "it has no WEIR_FUNCTION"),
        (lambda code: code.replace(b"access\0", b"excess\0"), "loaded: undefined symbol: excess"),
    ],
)
def test_a_bad_file_is_named(each_host, capture, folder, puppet, spoil, message):
    put(folder, bad=spoil(puppet()))

    assert re.search(
        f"functions/bad.so: .*{message}", each_host.fails(GRAPH, IN=capture([])).stderr
    )


def test_a_bad_folder_is_named(weir, capture, folder, puppet):
    def refusal():
        return weir.fails(GRAPH, IN=capture([])).stderr

    os.mkfifo(folder / "pipe.so")
    assert "functions/pipe.so: not a regular file" in refusal()
    put(folder, **{"1-a": puppet(), "2-a": puppet()})
    assert "functions/2-a.so: an earlier file is 'a' too" in refusal()
    put(folder, **{f"f{number}": b"" for number in range(62)})
    assert "functions: more than 64 functions" in refusal()
    put(folder, **{"a (copy)": b""})
    assert '"functions/a (copy).so": expected NAME.so or NUMBER-NAME.so' in refusal()
    shutil.rmtree(folder)
    assert "functions: No such file or directory" in refusal()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ("ALSO start", "functions/audit.so: it needs the event 'packet', which ALSO lacks"),
        ("ALSO strat", "ALSO: unknown event 'strat'; did you mean 'start'?"),
        ("ALSO timer", "functions get no dispatcher's 'timer'"),
        ("ALSO packet start, SENDS true", "sends packets; connect this classifier's outputs"),
    ],
)
def test_a_bad_graph_is_refused(each_host, capture, folder, audit2, keywords, message):
    put(folder, audit=audit2)

    assert (
        message
        in each_host.fails(GRAPH.replace("$KEYWORDS)", f"{keywords})"), IN=capture([])).stderr
    )


def test_numbers_set_the_order_and_other_files_are_left_out(start, tmp_path, puppet):
    folder = tmp_path / "functions"
    put(folder, **{"10-a": puppet("A"), "9-c": puppet("C"), "b": puppet("B"), ".half": b""})
    (folder / "notes.txt").touch()
    graph = start()
    connection = Connection()
    graph.send([*connection.handshake(), connection.client.send(b"*:speak")])

    (folder / "b.so").rename(folder / "1-b.SO")
    graph.change("run: changed the order")
    graph.send([connection.client.send(b"*:speak")])

    assert graph.finish()["functions"] == ["b", "c", "a"]
    assert "".join(message[0] for message, _ in alerts(tmp_path)) == "CABBCA"
    assert graph.process.stderr.count("puppet is loaded") == 3


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["A:9", "B:3"], [("B rang", 4), ("A rang", 9)]),
        (["B:3", "A:9"], [("B rang", 3), ("A rang", 10)]),
        (["*:5"], [("A rang", 5), ("B rang", 5)]),
        (["*:5", "A:7"], [("B rang", 5), ("A rang", 8)]),
        (["A:3", "B:5", "A:cancel"], [("B rang", 6)]),
        (["*:5", "A:leave", "*:speak"], [("B spoke", 2), ("B rang", 5)]),
        (["*:5", "A:throw", "*:speak"], [("B spoke", 2), ("B rang", 5)]),
    ],
)
def test_each_has_its_own_timer_and_subscription(
    each_host, capture, folder, puppet, texts, expected
):
    put(folder, a=puppet("A"), b=puppet("B"))

    each_host(GRAPH, IN=capture(orders(*texts)))

    assert alerts(folder.parent) == expected


def test_timers_pass_to_a_replacement_and_end_with_a_removal(start, tmp_path, puppet):
    put(tmp_path / "functions", a=puppet("A"), b=puppet("B"))
    graph = start()
    *before, after = orders("A:9", "B:3")
    graph.send(before)

    graph.change("replaced a, removed b", a=puppet("C"), b=None)
    graph.send([after])
    graph.finish()

    assert alerts(tmp_path) == [("C rang", 9)]


def test_an_exception_costs_one_function_one_flow(start, tmp_path, puppet):
    put(tmp_path / "functions", a=puppet())
    graph = start()
    connections = numbered(4)
    texts = [b"A:throw", b"A:throw", b"A:brittle", b"nothing"]
    for connection, text in zip(connections, texts, strict=True):
        graph.send([*connection.handshake(), connection.client.send(text)])

    graph.change("replaced a", a=puppet("B"))
    graph.send(connection.client.send(b"B:speak") for connection in connections)

    assert graph.finish()["faults"] == ["3"]
    assert graph.process.stderr.count('run: a threw "told to"') == 1
    assert pick(records_in(tmp_path / "alerts.json"), "src_ip") == ["10.1.0.2", "10.1.0.3"]


def test_inline_an_exception_blocks_the_flow(each_host, folder, puppet):
    put(folder, a=puppet())
    c = Connection()
    opening = c.handshake()
    frames = [*opening, c.client.send(b"A:throw"), c.client.send(b"unread")]

    seen = watch(
        each_host, frames, f'RunFunctions(every.data, "{folder}");', classifier="INLINE true"
    )

    assert (seen.passed, seen.anomalies) == (opening, ["function_failed"])


def test_verdicts_history_and_packets(each_host, capture, folder, tmp_path, puppet):
    put(folder, a=puppet())
    graph = GRAPH.replace("$KEYWORDS)", "HISTORY 1KB, SENDS true)")
    graph += "flows[1] -> ToDump(dropped.pcap); flows[2] -> ToDump(sent.pcap);"

    each_host(graph, IN=capture(orders("past", "A:peek", "A:reset")[:-1]))

    assert alerts(tmp_path) == [("A past", 1)]
    for name, count in ("dropped.pcap", 1), ("sent.pcap", 2):
        assert len(list(frames_of((tmp_path / name).read_bytes()))) == count


def test_under_a_filter_and_in_an_expression(each_host, capture, folder, tmp_path, puppet, audit2):
    put(folder, a=puppet(), audit=audit2)
    (tmp_path / "p.txt").write_text("1:/B:speak|\\*:speak/\n")
    graph = (
        GRAPH.replace("$KEYWORDS)", "ALSO packet start data, FIELDS audit_packets)")
        + """
        hit :: StreamMatch(all.data, p.txt);
        long :: EventFilter(all.end, "run.audit_packets > 5");
        FlowLog(long, long.json);
    """
    )
    first, second = numbered(2)
    frames = orders("A:speak", "*:speak", connection=first) + orders("A:speak", connection=second)

    each_host(graph, IN=capture(frames), EVENT="hit")

    assert alerts(tmp_path) == [("A spoke", 1)]
    assert pick(records_in(tmp_path / "long.json"), "src_ip") == ["10.1.0.0"]


def test_the_guides_example_with_an_installed_weir(each_host, installed, folder):
    example = installed.examples / "functions"
    source = (example / "quota.cc").read_text()
    (command,) = re.findall(r"^g\+\+ .*pkg-config.*", GUIDE, re.M)
    shutil.copy(example / "quota.cc", folder.parent)

    installed.run("sh", "-c", command.replace("-O2", "-DLIMIT=100"), cwd=folder.parent)
    records = each_host(example / "functions.click", IN=ROOT / "examples/web.pcap").records

    sizes = [record["run"].get("quota_bytes", 0) for record in records if "run" in record]
    assert 0 < sum(size > 100 for size in sizes) == sum("alert" in record for record in records)
    assert source in GUIDE


def test_functions_reach_every_call_of_control():
    """One that was left out would compile, and do nothing."""
    declared = (ROOT / "include/weir/control.hh").read_text()
    forwarded = (ROOT / "lib/engine/event/forwarding_control.hh").read_text()

    assert re.findall(r"virtual .*?(\w+)\(", declared) == re.findall(r"_engine\.(\w+)\(", forwarded)
