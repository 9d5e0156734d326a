"""No output destroys or exposes a file of the user's."""

import os
import shutil
import stat
import struct
import subprocess

import pytest

from support.captures import START, Interface, Record, frames_of, pcap, pcapng
from support.chain import until
from support.connection import CLIENT, SERVER, Connection, capture_r
from support.headers import cooked_v2, udp_frame
from support.host import ROOT
from support.monitor import REQUIRE, pick, records_in

LINK_SLL2 = 276
RULE = 'drop tcp any any -> any any (content:"FORBIDDEN"; sid:1;)\n'
CHAIN = f"""{REQUIRE} FromCapture(in.pcap, STOP true) -> FlowClassifier -> TCPReassembler
    -> all :: EventDispatcher"""
EVERY_OUTPUT = f"""{CHAIN} -> ToCapture(passed.pcap);
    FlowLog(all.end, log.json); FlowLog(all.end, conn.log, FORMAT zeek);
    ExportIPFIX(all.end, flows.ipfix); HTMLReport(all.packet, report.html);
    StreamDump(all.data, deep/streams);"""


def contents(folder):
    """Every file and folder but the graph, with its bytes and its time of change."""
    return {
        path.relative_to(folder): (path.is_file() and path.read_bytes(), path.stat().st_mtime_ns)
        for path in folder.rglob("*")
        if path.name != "graph.click"
    }


@pytest.fixture
def site(tmp_path, capture):
    (tmp_path / "caps").mkdir()
    capture(capture_r())
    capture(capture_r(), "caps/a.pcap")
    (tmp_path / "x.rules").write_text("include more.rules\n")
    (tmp_path / "more.rules").write_text(RULE)
    shutil.copy(ROOT / "conf/ips.click", tmp_path / "mine.click")
    (tmp_path / "soft").symlink_to("x.rules")
    (tmp_path / "hard").hardlink_to(tmp_path / "in.pcap")
    return tmp_path


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        ({"IN": "caps", "PASSED": "caps/a.pcap"}, "an input"),
        ({"IN": "caps", "PASSED": "caps/new.pcap"}, "an input"),
        ({"IN": "caps/*.pcap", "PASSED": "caps/a.pcap"}, "an input"),
        ({"IN": "caps/*.pcap", "PASSED": "caps/new.pcap"}, "an input"),
        ({"PASSED": "hard"}, "an input"),
        ({"PASSED": "x.rules"}, "an input"),
        ({"PASSED": "more.rules"}, "an input"),
        ({"PASSED": "soft"}, "an input"),
        ({"PASSED": "mine.click"}, "an input"),
        ({"OUT": "mine.click"}, "an input"),
        ({"OUT": "more.rules"}, "an input"),
        ({"OUT": "caps/a.pcap"}, "a capture"),
        ({"OUT": "same", "PASSED": "caps/../same"}, "also written by"),
        ({"OUT": "-", "PASSED": "/dev/stdout"}, "also written by"),
    ],
    ids=str,
)
def test_no_output_is_an_input_or_another_output(each_host, site, parameters, reason):
    before = contents(site)
    usual = {"IN": "in.pcap", "RULES": "x.rules"}
    assert f"is {reason}" in each_host.fails(site / "mine.click", **usual | parameters).stderr
    assert contents(site) == before


@pytest.fixture
def rule_folder(site):
    (site / "rd/deep").mkdir(parents=True)
    (site / "rd/deep/a.rules").write_text(RULE)
    (site / "rd/b.rules").write_text(RULE.replace("sid:1", "sid:2"))
    (site / "glob.conf").write_text("include rd/*.rules\n")
    (site / "link").symlink_to("rd/linked.rules")
    return site


@pytest.mark.parametrize(
    ("rules", "output"),
    [
        ("rd/*", "rd/eve.json"),
        ("rd/*", "rd/deep/new.rules"),
        ("r?/*.{rules,json}", "caps/../rd/eve.json"),
        ("rd", "rd/new.rules"),
        ("rd", "rd/deep/new.RULES"),
        ("rd", "link"),
        ("rd/b.rules", "rd/classification.config"),
        ("glob.conf", "rd/new.rules"),
    ],
)
def test_no_output_goes_where_the_next_run_would_read_rules(each_host, rule_folder, rules, output):
    before = sorted(rule_folder.rglob("*"))
    result = each_host.fails("conf/ids.click", IN="in.pcap", RULES=rules, OUT=output)
    assert f"{output} is an input once it exists" in result.stderr
    assert sorted(rule_folder.rglob("*")) == before


@pytest.mark.parametrize(
    ("rules", "output"),
    [
        ("rd", "rd/eve.json"),
        ("rd", "rd/.new.rules"),
        ("rd/*", "rd/deep/eve.json"),
        ("rd/*.rules", "rd/eve.json"),
        ("rd/b.rules", "rd/new.rules"),
    ],
)
def test_an_output_may_lie_beside_the_rules(weir, rule_folder, rules, output):
    for _ in range(2):
        weir("conf/ids.click", IN="in.pcap", RULES=rules, OUT=output)


def test_no_folder_of_streams_is_made_where_a_glob_would_match_it(weir, site):
    result = weir.fails("conf/streams.click", IN="caps/*", OUT="caps/streams")
    assert "holds the input" in result.stderr


def test_a_link_to_a_missing_file_is_the_same_output(weir, site):
    (site / "link").symlink_to("target")
    result = weir.fails(
        "conf/ips.click", IN="in.pcap", RULES="x.rules", OUT="link", PASSED="target"
    )
    assert "also written by" in result.stderr
    assert not (site / "target").exists()


def test_a_link_to_a_missing_file_among_the_captures_is_an_input(weir, site):
    (site / "link").symlink_to("caps/new.json")
    assert "an input once it exists" in weir.fails("conf/flows.click", IN="caps", OUT="link").stderr
    assert not (site / "caps/new.json").exists()


def test_redirections_do_not_hide_an_input(each_host, site):
    before = contents(site)
    with (site / "in.pcap").open("ab") as output:
        assert "an input" in each_host.fails("conf/flows.click", IN="in.pcap", stdout=output).stderr
    from_file = ["sh", "-c", '"$@" < in.pcap', "sh"]
    result = each_host.fails(
        "conf/ips.click", wrapper=from_file, IN="-", RULES="x.rules", PASSED="in.pcap"
    )
    assert "an input" in result.stderr
    assert contents(site) == before


def appending(redirection):
    return ["sh", "-c", f'exec "$@" {redirection}', "sh"]


@pytest.mark.parametrize("redirection", [">> {}", "2>> {}", ">> {} 2>&1"])
@pytest.mark.parametrize(
    ("graph", "parameters", "name"),
    [
        ("count", {"IN": "in.pcap"}, "hard"),
        ("count", {"IN": "caps"}, "caps/a.pcap"),
        ("ids", {"IN": "in.pcap", "RULES": "x.rules", "OUT": "log"}, "in.pcap"),
        ("ids", {"IN": "in.pcap", "RULES": "x.rules", "OUT": "log"}, "more.rules"),
        ("match", {"IN": "in.pcap", "PATTERNS": "p.txt", "OUT": "log"}, "p.txt"),
    ],
)
def test_no_standard_stream_is_an_input(each_host, site, graph, parameters, name, redirection):
    (site / "p.txt").write_text("1:/a/\n")
    before = contents(site)
    wrapper = appending(redirection.format(name))
    result = each_host.fails(f"conf/{graph}.click", wrapper=wrapper, **parameters)
    assert contents(site) == before
    assert ("is an input" in result.stdout + result.stderr) == ("2>&1" not in redirection)


@pytest.mark.parametrize(
    "element", ["Firewall(all.packet, own.txt)", "DetectAssets(all.data, SIGNATURES own.txt)"]
)
def test_the_complaint_about_a_file_does_not_go_into_it(each_host, site, element):
    (site / "own.txt").write_text("nonsense\n")
    result = each_host.fails(f"{CHAIN} -> Discard; {element};", wrapper=appending("2>> own.txt"))
    assert (site / "own.txt").read_text() == "nonsense\n"
    assert "standard error is an input" in result.stdout


def test_no_early_message_goes_into_an_input(weir, site):
    before = contents(site)
    wrapper = appending("2>> in.pcap")
    weir.fails("conf/count.click", wrapper=wrapper, IN="in.pcap", MISSPELT=1)
    weir.fails("conf/count.click", wrapper=appending("2>> caps/a.pcap"), IN="caps", MISSPELT=1)
    weir.fails(f"{REQUIRE} SnortRules(all.data, x.rules); {CHAIN} -> Discard;", wrapper=wrapper)
    weir.fails(f"{CHAIN} -> Discard; SnortRules(all.data, missing);", wrapper=wrapper)
    assert contents(site) == before


def test_messages_are_appended_to_a_file_that_is_no_input(weir, site):
    (site / "messages").write_text("earlier\n")
    wrapper = appending("2>> messages")
    weir("conf/ids.click", wrapper=wrapper, IN="in.pcap", RULES="x.rules")
    weir.fails("conf/ids.click", wrapper=wrapper, IN="in.pcap", RULES="missing")
    lines = (site / "messages").read_text().splitlines()
    assert lines[0] == "earlier"
    assert "loaded 1 of 1 rules" in lines[1]
    assert "missing: No such file" in lines[-1]


def test_streams_do_not_go_among_the_captures(weir, site):
    assert "holds the input" in weir.fails("conf/streams.click", IN="caps", OUT="caps").stderr


def test_a_sockets_name_is_not_taken_for_a_folder_of_streams(weir, site):
    before = contents(site)
    result = weir.fails("conf/streams.click", IN="in.pcap", OUT="unix://log.sock")
    assert "cannot go to a socket" in result.stderr
    assert contents(site) == before


def test_the_runners_todump_spares_inputs_and_logs(weir, site):
    (site / "p.txt").write_text("1:/a/\n")
    before = contents(site)
    for name in ("p.txt", "log"):
        weir.fails(
            f"{CHAIN} -> ToDump({name}); AlertLog(hit, log); hit :: StreamMatch(all.data, p.txt);"
        )
    assert contents(site) == before


@pytest.mark.parametrize(
    ("graph", "variable"),
    [("ips", "OUT"), ("ips", "PASSED"), ("report", "OUT")],
)
def test_a_file_of_another_kind_is_kept(weir, site, graph, variable):
    (site / "notes.txt").write_text("a year of work\n")
    parameters = {variable: "notes.txt"} | ({"RULES": "x.rules"} if graph == "ips" else {})
    result = weir(f"conf/{graph}.click", IN="in.pcap", **parameters)
    assert "notes.txt.~1~" in result.stderr
    weir(f"conf/{graph}.click", IN="in.pcap", **parameters)
    kept = [path.read_text() for path in site.glob("notes.txt.*")]
    assert kept == ["a year of work\n"]


@pytest.mark.parametrize(
    "line",
    [
        '{"timestamp":"2024-01-01T10:00:00Z","level":"info"}',
        '{"timestamp":"2024-01-01T10:00:00.000000+0000","flow_id":1,"in_iface":"eth0"}',
        '{"ts":1700000000.1,"level":"info"}',
        '{"ts":1700000000.1,"uid":"CHhAvVGS1DHFjwGM9a","id.orig_h":"10.0.0.1","query":"a"}',
        '{"file":"a.txt","size":1}',
        "#separator \\x09\n#path\tdns",
        "01/02-10:00:00 started",
    ],
)
def test_the_log_of_another_program_is_kept(weir, site, line):
    (site / "log").write_text(line + "\n")
    weir("conf/flows.click", IN="in.pcap", OUT="log")
    assert (site / "log.~1~").read_text() == line + "\n"


LOG_IN_EACH_FORMAT = [
    "FlowLog(all.end, log)",
    "FlowLog(all.end, log, FORMAT zeek)",
    "FlowLog(all.end, log, FORMAT zeek_json)",
    "AlertLog(all.start, log, FORMAT fast)",
]


@pytest.mark.parametrize(
    "log",
    [
        *LOG_IN_EACH_FORMAT,
        "AlertLog(all.start, log, FORMAT fast); BlockFlow(all.start)",
        "EventLog(all.orphan, log)",
    ],
)
def test_an_earlier_log_in_any_format_is_replaced(weir, site, capture, log):
    capture([bytes(60), *capture_r()])
    for _ in range(2):
        weir(f"{CHAIN} -> Discard; {log};")
    assert (site / "log").read_text()
    assert not list(site.glob("*~"))


@pytest.mark.parametrize("log", [*LOG_IN_EACH_FORMAT, "ExportIPFIX(all.end, log)"])
@pytest.mark.parametrize("history", ["created", "appended to Weir's", "appended to by Weir"])
def test_the_log_of_another_program_in_weirs_format_is_kept(weir, site, log, history):
    graph = f"{CHAIN} -> Discard; {log};"
    weir(graph)
    own = (site / "log").read_bytes()
    if history != "appended to Weir's":
        (site / "log").unlink()
    with (site / "log").open("ab") as other_program:
        other_program.write(own)
    if history == "appended to by Weir":
        weir(graph.replace(", log", ", log, APPEND true"))
    before = (site / "log").read_bytes()

    for _ in range(2):
        weir(graph)

    assert [path.read_bytes() for path in site.glob("log.*")] == [before]
    assert (site / "log").read_bytes() == own


def test_a_file_that_cannot_be_read_is_kept(weir, site):
    (site / "notes.txt").write_text("a year of work\n")
    (site / "notes.txt").chmod(0o200)
    as_owner = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    weir("conf/flows.click", IN="in.pcap", OUT="notes.txt", wrapper=as_owner)
    assert (site / "notes.txt.~1~").stat().st_size == len("a year of work\n")


def test_a_capture_from_another_program_is_kept(weir, site):
    original = (site / "caps/a.pcap").read_bytes()
    weir("conf/ips.click", IN="in.pcap", RULES="x.rules", PASSED="caps/a.pcap")
    assert (site / "caps/a.pcap.~1~").read_bytes() == original


@pytest.mark.parametrize("keywords", ["", ", SNAPLEN 0", ", SNAPLEN 60", ", NANO false"])
def test_the_runners_todump_replaces_only_its_own_captures(weir, site, keywords):
    original = (site / "caps/a.pcap").read_bytes()
    for _ in range(2):
        weir(f"{CHAIN} -> ToDump(caps/a.pcap{keywords});")
    assert [path.read_bytes() for path in site.glob("caps/*~")] == [original]


def test_the_log_of_a_running_weir_is_shared_but_not_replaced(processes, site):
    host = processes.host
    os.mkfifo(site / "feed")
    with (site / "feed").open("r+b", buffering=0) as feed:
        feed.write(pcap(capture_r()))
        graph = CHAIN.replace("in.pcap", "feed") + " -> Discard; EventLog(all.start, log);"
        running = processes.start(host.command(graph))
        until(lambda: records_in(site / "log"), "the first record")

        refusal = host.fails("conf/flows.click", IN="in.pcap", OUT="log").stderr
        host(f"{CHAIN} -> Discard; FlowLog(all.end, log, APPEND true);")
    running.wait()

    assert "log is being written by a running Weir" in refusal
    assert pick(records_in(site / "log"), "event_type") == ["start", "flow"]


def test_a_graph_that_does_not_run_touches_nothing(each_host, capture, tmp_path):
    capture(capture_r())
    late_failure = EVERY_OUTPUT + "ResetFlow(all.start);"  # its classifier lacks two outputs
    for _ in ("no outputs yet", "old outputs"):
        before = contents(tmp_path)
        each_host(EVERY_OUTPUT, "-q")
        each_host.fails(late_failure)
        assert contents(tmp_path) == before
        each_host(EVERY_OUTPUT)
    assert not list(tmp_path.glob("*~"))


def test_only_the_owner_can_read_what_is_created(each_host, capture, tmp_path):
    c = Connection()
    capture([*c.handshake(), c.client.send(b"behind a hole", at=5), c.server.ack()])
    each_host(EVERY_OUTPUT, wrapper=["sh", "-c", 'umask 022; exec "$@"', "sh"])
    created = [path for path in contents(tmp_path) if path.name != "in.pcap"]
    assert len(created) == 9
    assert {stat.S_IMODE((tmp_path / path).stat().st_mode) for path in created} == {0o600, 0o700}


def test_a_full_disk_keeps_the_old_report(each_host, capture, tmp_path):
    capture(capture_r())
    graph = f"{CHAIN} -> Discard; HTMLReport(all.packet, report.html);"
    each_host(graph)
    before = (tmp_path / "report.html").read_bytes()
    result = each_host.fails(graph, wrapper=["prlimit", "--fsize=1000"])
    assert "cannot write to report.html: File too large" in result.stderr
    assert (tmp_path / "report.html").read_bytes() == before
    assert {path.name for path in contents(tmp_path)} == {"in.pcap", "report.html"}


@pytest.mark.parametrize(
    ("graph", "old", "is_refused"),
    [("report", "", True), ("flows", "notes\n", True), ("flows", "", False)],
)
def test_a_mounted_file_that_would_be_renamed_is_refused_at_the_start(
    each_host, site, graph, old, is_refused
):
    (site / "outside").write_text(old)
    (site / "out").touch()
    mounted = ["unshare", "--mount", "--map-root-user", "sh", "-c"]
    mounted += ['mount --bind outside out && exec "$@"', "sh"]
    if subprocess.run([*mounted, "true"], cwd=site, check=False).returncode != 0:
        pytest.skip("no privilege to mount a file")
    path, parameters = f"conf/{graph}.click", {"IN": "in.pcap", "OUT": "out"}
    if is_refused:
        result = each_host.fails(path, "-q", wrapper=mounted, **parameters)
        assert "out is a mount point" in result.stderr
    else:
        for _ in range(2):
            each_host(path, wrapper=mounted, **parameters)
        assert len(records_in(site / "outside")) == 1


def test_passed_has_the_link_type_times_and_whole_packets_of_the_input(each_host, site, capture):
    frames = [*capture_r(), udp_frame(CLIENT, SERVER, bytes(9000))]
    cooked = [Record(cooked_v2(frame[14:]), START + i) for i, frame in enumerate(frames)]
    original = capture(cooked, link=LINK_SLL2, nano=True).read_bytes()
    each_host("conf/ips.click", IN="in.pcap", RULES="x.rules")
    passed = (site / "passed.pcap").read_bytes()
    assert passed[:4] == original[:4]
    assert passed[20:] == original[20:]


def test_an_empty_capture_can_be_read(weir, site, capture):
    weir("conf/ips.click", IN=capture([]), RULES="x.rules")
    assert struct.unpack("<I16xI", (site / "passed.pcap").read_bytes()) == (0xA1B23C4D, 1)


@pytest.mark.parametrize("name", ["passed.pcap", "passed.pcapng"])
def test_mixed_link_types_are_written_as_pcapng(weir, site, capture, name):
    records = [
        Record(cooked_v2(frame[14:]) if i % 3 == 2 else frame, START + i * 1000, i % 3 // 2)
        for i, frame in enumerate(capture_r())
    ]
    capture(pcapng(records, interfaces=[Interface(), Interface(LINK_SLL2)]))
    for _ in range(2):
        weir("conf/ips.click", IN="in.pcap", RULES="x.rules", PASSED=name)

    (flow,) = weir("conf/flows.click", IN=name).records
    assert [flow] == weir("conf/flows.click", IN="in.pcap").records
    assert flow["flow"]["pkts_toserver"] + flow["flow"]["pkts_toclient"] == len(records)
    assert not list(site.glob("*~"))


def test_a_capture_on_a_pipe(weir, site):
    command = weir.command("conf/ips.click", IN="in.pcap", RULES="x.rules", OUT="log", PASSED="-")
    passed = subprocess.run(command, cwd=site, capture_output=True, check=True).stdout
    assert list(frames_of(passed)) == capture_r()
