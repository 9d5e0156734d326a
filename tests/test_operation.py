"""Signals, rotation, restarts and privileges of a graph that runs on a live link."""

import calendar
import configparser
import gzip
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.captures import pcap
from support.chain import until
from support.connection import TO_SERVER, Connection, capture_r, numbered
from support.daemon import IS_ROOT, hang_up
from support.dialogues import http_response
from support.headers import udp_frame
from support.host import ROOT
from support.monitor import REQUIRE, pick, streams_in

UNIT = ROOT / "systemd" / "weir@.service"
PAGE = os.sysconf("SC_PAGE_SIZE")
NOBODY = "65534"
# LeakSanitizer traces its own process, which a change of user forbids.
NO_LEAK_CHECK = ["env", "ASAN_OPTIONS=detect_leaks=0"]
GRAPH = f"""{REQUIRE}
    define($THREADS 1);
    FromInterface(lo, THREADS $THREADS, BUFFER 4MB) -> flows :: FlowClassifier
      -> TCPReassembler -> all :: EventDispatcher -> Discard;
    FlowLog(all.end, log.json);
    EventLog(all.data, data.json);
"""

needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root can change its user")


def threads(count):
    return ["-j", str(count), f"THREADS={count}"]


def statuses(process, field):
    """A line of each thread's status."""
    folder = Path(f"/proc/{process.popen.pid}")
    texts = [file.read_text() for file in folder.glob("task/*/status")]
    if "libtsan" in (folder / "maps").read_text():
        # The sanitizer's own thread blocks every signal, so it keeps its capabilities.
        texts = [text for text in texts if "SigBlk:\tf" not in text]
    return [re.search(rf"^{field}:\t(.*)", text, re.M)[1] for text in texts]


@pytest.mark.parametrize("count", [1, 2])
def test_rotation_and_sigterm_lose_nothing(daemons, count):
    process = daemons.start(GRAPH, *threads(count))
    connections = numbered(20)
    daemons.send(f for c in connections for f in [*c.handshake(), c.client.send(b"before")])
    daemons.records("data.json", 20)

    daemons.rotate(process, "data.json")
    daemons.send(c.client.send(b"after") for c in connections)
    daemons.records("data.json", 20)
    process.stop()

    assert len(daemons.records("data.json.1")) == len(daemons.records("data.json")) == 20
    ends = pick(daemons.records(), "flow.reason", "flow.pkts_toserver")
    assert ends == [("shutdown", 4)] * 20


def test_a_live_conn_log_says_when_it_was_opened(daemons, tmp_path):
    before = int(time.time())
    process = daemons.start("conf/flows.click", FORMAT="zeek")
    until(lambda: "#types" in (tmp_path / "log.json").read_text(), "the header")
    process.stop()

    lines = (tmp_path / "log.json").read_text().splitlines()
    (opened,) = (line for line in lines if line.startswith("#open"))
    seconds = calendar.timegm(time.strptime(opened, "#open\t%Y-%m-%d-%H-%M-%S"))
    assert before <= seconds <= time.time()


def test_a_rotated_conn_log_starts_with_its_header(daemons, tmp_path):
    process = daemons.start("conf/flows.click", FORMAT="zeek")
    until(lambda: "#types" in (tmp_path / "log.json").read_text(), "the header")

    daemons.rotate(process)
    process.stop()

    assert (tmp_path / "log.json").read_text() == (tmp_path / "log.json.1").read_text()


def test_a_log_that_cannot_be_reopened_stays_in_use(daemons, tmp_path):
    process = daemons.start(GRAPH)
    (tmp_path / "data.json").rename(tmp_path / "old.json")
    (tmp_path / "data.json").mkdir()

    hang_up(process)
    process.says("cannot reopen data.json: Is a directory; keeping the old file")
    daemons.send(capture_r())

    assert len(daemons.records("old.json", 2)) == 2
    process.stop()


@pytest.mark.parametrize("count", [1, 2])
def test_sighup_reloads_patterns_unless_they_are_bad(daemons, tmp_path, count):
    patterns = tmp_path / "p.txt"
    patterns.write_text("1:/kept whole/\n2:/gone/\n")
    process = daemons.start("conf/match.click", *threads(count), PATTERNS="p.txt")
    connection = Connection()
    daemons.send([*connection.handshake(), connection.client.send(b"gone new kept")])
    daemons.records(count=1)

    patterns.write_text("3:/new/\n1:/kept whole/\n")
    hang_up(process)
    process.says("reloaded p.txt: 1 added, 1 removed")
    patterns.write_text("4:/gone/\n5:/(/\n")
    hang_up(process)
    process.says("keeping the old file")
    daemons.send([connection.client.send(b" whole lost new")])
    daemons.records(count=3)

    assert re.search(r"hit: p\.txt:2: .*parenthesis.*; keeping", process.stop().stderr)
    alerts = pick(daemons.records(), "alert.signature_id", "stream_offset")
    assert alerts == [(2, 4), (1, 19), (3, 28)]


@pytest.mark.parametrize("count", [1, 2])
def test_sighup_reloads_snort_rules_and_keeps_what_flows_know(daemons, tmp_path, count):
    def write(*options):
        lines = (f"alert tcp any any -> any any ({text})\n" for text in options)
        (tmp_path / "x.rules").write_text("".join(lines))

    kept = ['content:"one"; flowbits:set,seen; sid:1;', 'content:"kept whole"; sid:2;']
    write(*kept, 'content:"lost"; sid:3;')
    process = daemons.start("conf/ids.click", *threads(count), RULES="x.rules")
    connection = Connection()
    daemons.send([*connection.handshake(), connection.client.send(b"one kept")])
    daemons.records(count=1)

    write('flowbits:isnotset,other; flowbits:isset,seen; content:"new"; sid:4;', *kept)
    hang_up(process)
    process.says("reloaded x.rules")
    daemons.send([connection.client.send(b" whole lost new")])
    daemons.records(count=3)

    process.stop()
    assert sorted(pick(daemons.records(), "alert.signature_id")) == [1, 2, 4]


@pytest.mark.parametrize("count", [1, 2])
def test_a_reload_of_suricata_rules_under_traffic_loses_no_packet(daemons, tmp_path, count):
    def write(generation):
        rule = 'alert http any any -> any any (http.uri; content:"{}"; sid:{};)\n'
        others = (rule.format(f"/other-{generation}-{sid}", sid) for sid in range(2, 2000))
        (tmp_path / "x.rules").write_text(rule.format("/wanted", 1) + "".join(others))

    write("old")
    process = daemons.start("conf/sensor.click", *threads(count), RULES="x.rules")
    connections, sent = iter(numbered(5000)), 0

    def visit(times, path=b"/wanted"):
        """Waits for the alerts, so that the bursts cannot overrun the ring of a slow machine."""
        nonlocal sent
        request = b"GET %s HTTP/1.1\r\nHost: example.com\r\n\r\n" % path
        flows = (next(connections).exchange(request, http_response()) for _ in range(times))
        daemons.send(frame for frames in flows for frame in frames)
        sent += times
        log = tmp_path / "log.json"
        until(lambda: log.read_text().count('"event_type":"alert"') == sent, "the alerts")

    visit(20)
    write("new")
    hang_up(process)
    visit(20)
    while "reloaded x.rules" not in process.stderr:
        visit(20)
    visit(1, b"/other-new-2")

    process.stop()
    records = daemons.records()
    flows = [record for record in records if record["event_type"] == "flow"]
    alerts = [record for record in records if record["event_type"] == "alert"]
    assert pick(flows, "flow.pkts_toserver", "flow.pkts_toclient") == [(5, 4)] * sent
    assert sorted(pick(alerts, "alert.signature_id")) == [1] * (sent - 1) + [2]


def test_the_reload_handler_and_its_counters(daemons, tmp_path):
    (tmp_path / "p.txt").write_text("1:/a/\n")
    graph = f"""{GRAPH}
        StreamMatch(all.data, p.txt, QUIET true);
        FromCapture(cue.pcap, STOP true) -> Discard;
        DriverManager(pause, write flows.reload, pause,
                      print "$(flows.reloads) $(flows.reload_failures)");
    """
    os.mkfifo(tmp_path / "cue.pcap")
    with (tmp_path / "cue.pcap").open("r+b", buffering=0) as cue:
        cue.write(pcap([]))
        process = daemons.start(graph)
        (tmp_path / "p.txt").write_text("nonsense")

    process.says("p.txt:1: expected ID:/regex/flags; keeping the old file")

    assert process.stop().stdout == "1 1\n"


def test_sighup_reloads_firewall_rules_and_asset_signatures(daemons, tmp_path):
    (tmp_path / "my.rules").write_text("accept\n")
    (tmp_path / "my.sig").write_text("client tcp product=old /^one two/\n")
    graph = f"""{GRAPH}
        wall :: Firewall(all.packet, my.rules);
        EventLog(all.packet, packets.json);
        assets :: DetectAssets(all.data, assets.json, SIGNATURES my.sig);
        f[1] -> Discard; f[2] -> Discard;
    """
    graph = graph.replace(
        "flows :: FlowClassifier", "JoinFragments -> f :: FlowClassifier(TUNNEL_DEPTH 0)"
    )
    graph = graph.replace("Discard", "SplitFragments -> Discard")
    process = daemons.start(graph, "-h", "f.dropped")
    connection = Connection()
    daemons.send([*connection.handshake(), connection.client.send(b"one")])
    daemons.records("data.json", 1)

    (tmp_path / "my.sig").write_text("client tcp os=x /^x/\nclient tcp product=new /^one two/\n")
    hang_up(process)
    process.says("assets: reloaded my.sig")
    daemons.send([connection.client.send(b" two")])
    daemons.records("data.json", 2)
    (tmp_path / "my.rules").write_text("drop port 80\naccept\n")
    hang_up(process)
    process.says("wall: reloaded my.rules")
    daemons.send([connection.client.send(b" three")])
    daemons.records("packets.json", 6)

    assert process.stop().stdout == "1\n"
    assert process.stderr.count("reloaded") == 2
    assert set(pick(daemons.records("assets.json"), "asset.product")) == {None, "new"}


def test_sighup_while_a_pipe_has_no_header_yet(weir, capture):
    command = weir.command("conf/flows.click", IN="-")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        until(lambda: "poll" in Path(f"/proc/{process.pid}/wchan").read_text(), "the wait")
        process.send_signal(signal.SIGHUP)
        output, _ = process.communicate(capture(capture_r()).read_bytes())

    assert (process.returncode, output.count(b"\n")) == (0, 1)


def test_a_restart_after_sigkill_overwrites_nothing(daemons, tmp_path):
    graph = GRAPH + "StreamDump(all.data, streams);"
    for run, word in enumerate([b"first", b"second"], 1):
        process = daemons.start(graph)
        daemons.send(Connection().exchange(word, b"!"))
        daemons.records("data.json", 2 * run)
        until(lambda run=run: len(streams_in(tmp_path / "streams")) == 2 * run, "the streams")
        process.popen.kill()
        process.wait(-signal.SIGKILL)

    streams = streams_in(tmp_path / "streams")
    assert (streams[TO_SERVER], streams[TO_SERVER + "c1"]) == (b"first", b"second")
    assert len(daemons.records("data.json")) == 4


@pytest.mark.parametrize(
    ("tail", "kept"),
    [('{"torn":"'.ljust(PAGE - 3, "x"), []), ('{"mine":1}', [{"mine": 1}])],
    ids=["cut by the kernel", "saved without a newline"],
)
def test_a_restart_continues_on_a_whole_line(daemons, tmp_path, tail, kept):
    (tmp_path / "data.json").write_text("{}\n" + tail)

    process = daemons.start(GRAPH)
    daemons.send(capture_r())
    daemons.records("data.json", 3 + len(kept))
    process.stop()

    assert daemons.records("data.json")[:-2] == [{}, *kept]


def test_only_a_live_run_appends_by_default(daemons, capture, tmp_path):
    log = tmp_path / "log.json"
    log.write_text("{}\n")

    daemons.start("conf/flows.click").stop()
    assert log.read_text() == "{}\n"
    daemons.chain.host("conf/flows.click", IN=capture([]), OUT=log)
    assert log.read_text() == ""

    log.write_text("{}\n")
    daemons.start(GRAPH.replace("log.json", "log.json, APPEND false")).stop()
    assert log.read_text() == ""


@needs_root
def test_every_thread_drops_root_and_logs_still_rotate(daemons, tmp_path):
    tmp_path.chmod(0o777)
    process = daemons.start("conf/flows.click", *threads(2), wrapper=NO_LEAK_CHECK, USER="nobody")

    daemons.rotate(process)

    assert {status.split()[1] for status in statuses(process, "Uid")} == {NOBODY}
    assert {status.strip() for status in statuses(process, "Groups")} == {NOBODY}
    assert {int(status, 16) for status in statuses(process, "CapPrm")} == {0}
    assert (tmp_path / "log.json").stat().st_uid == int(NOBODY)
    process.stop()


@needs_root
def test_a_thread_that_waits_in_a_system_call_drops_root_too(weir, capture, tmp_path):
    # The decompressor's thread fills its socket while the rules load, and then waits in `send`.
    frame = udp_frame(("10.0.0.1", 1), ("10.0.0.2", 2), bytes(1000))
    packets = capture(gzip.compress(pcap([frame] * 4000), 1))
    rule = 'alert tcp any any -> any any (content:"word{0}"; sid:{0};)\n'
    (tmp_path / "many.rules").write_text("".join(map(rule.format, range(1, 300))))
    (tmp_path / "graph.click").write_text(f"""{REQUIRE}
        FromCapture("{packets}", STOP true) -> FlowClassifier -> TCPReassembler
          -> all :: EventDispatcher -> Discard;
        SnortRules(all.data, RULES many.rules);
        DropPrivileges(nobody, KEEP net_raw);
    """)

    result = weir(tmp_path / "graph.click", wrapper=NO_LEAK_CHECK)

    assert "read 4000 packets" in result.stderr


@needs_root
def test_root_keeps_only_the_capabilities_that_it_still_needs(daemons, tmp_path):
    os.chown(tmp_path, int(NOBODY), int(NOBODY))
    process = daemons.start("conf/flows.click", *threads(2))

    daemons.rotate(process)

    dac_override, net_raw = 1 << 1, 1 << 13
    for field in ("CapPrm", "CapEff"):
        assert {int(status, 16) for status in statuses(process, field)} == {dac_override | net_raw}
    assert {status.strip() for status in statuses(process, "NoNewPrivs")} == {"1"}
    process.stop()


@needs_root
@pytest.mark.parametrize(
    ("user", "message"),
    [("nobody", "cannot write to log.json: Permission denied"), ("no-one", "no such user")],
)
def test_a_user_that_will_not_do_stops_the_start(daemons, user, message):
    wrapper = [*daemons.enter, *NO_LEAK_CHECK]

    result = daemons.chain.host.fails(
        "conf/flows.click", wrapper=wrapper, IN="lo", OUT="log.json", USER=user
    )

    assert message in result.stderr


@needs_root
@pytest.mark.parametrize("keep", [False, True])
def test_an_interface_that_is_made_again_needs_a_kept_capability(daemons, tmp_path, keep):
    def link(words):
        subprocess.run([*daemons.enter, "ip", "link", *words.split()], check=True)

    def make():
        for words in ["add v0 type veth peer name v1", "set v0 up", "set v1 up"]:
            link(words)

    tmp_path.chmod(0o777)
    make()
    graph = GRAPH.replace("(lo,", "(v0,") + f"DropPrivileges(nobody{', KEEP net_raw' * keep});"
    process = daemons.start(graph, wrapper=NO_LEAK_CHECK)
    link("delete v0")
    until(lambda: process.stderr.endswith("is down; waiting for it\n"), "the removal")
    ups = process.stderr.count("is up")

    make()

    if keep:
        process.says("is up", times=ups + 1)
        process.stop()
    else:
        assert "restart, or give DropPrivileges KEEP net_raw" in process.wait(1).stderr


@needs_root
def test_the_units_one_capability_is_enough_and_is_given_up(daemons, tmp_path):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(UNIT)
    capability = unit["Service"]["AmbientCapabilities"].removeprefix("CAP_").lower()
    # The checkout may be closed to other users, so it can read files too.
    capabilities = f"+{capability},+dac_read_search"
    setpriv = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    setpriv += [f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}"]
    tmp_path.chmod(0o777)

    process = daemons.start(GRAPH + "DropPrivileges;", wrapper=[*NO_LEAK_CHECK, *setpriv])
    daemons.send(capture_r())

    assert len(daemons.records("data.json", 2)) == 2
    assert {int(status, 16) for status in statuses(process, "CapPrm")} == {0}


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit(weir, tmp_path):
    text = UNIT.read_text().replace("/usr/bin/weir", str(weir.binary))
    (tmp_path / UNIT.name).write_text(text)

    command = ["systemd-analyze", "verify", "--man=no", tmp_path / "weir@eth1.service"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)

    assert "weir@" not in done.stderr
