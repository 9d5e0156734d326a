"""The package in a real FastClick, which $CLICK names."""

import os
import re
from pathlib import Path

import pytest

from support.captures import frames_of, pcap
from support.connection import capture_r, numbered
from support.host import CLICK, ROOT, Host
from support.monitor import REQUIRE, pick, watch
from support.shared import CAPTURE_NAMES

pytestmark = pytest.mark.skipif(not CLICK, reason="CLICK does not name a FastClick binary")

GRAPHS = {
    "flows": {},
    "streams": {},
    "count": {},
    "abacus": {"SAMPLED": 0},  # samples differ from run to run
    "netstat": {"INTERVAL": 0},
    "apps": {},
    "assets": {},
    "report": {"OUT": "report.html"},
    "protocols": {},
    "files": {"FILES": "files"},
    "layers-tcpip": {},
    "layers": {},
    "match": {"PATTERNS": "../patterns.txt"},
    "ids": {"RULES": ROOT / "examples" / "web.rules"},
    "ips": {"RULES": ROOT / "examples" / "web.rules"},
    "sensor": {"RULES": ROOT / "examples" / "web.rules", "FILES": "files", "PCAPS": "pcaps"},
    "inline": {"PATTERNS": "../patterns.txt", "PASSED": "passed.pcap"},
}
PATTERNS = "1:/HTTP\\/1\\.[01] 200/\n2:/\\x17\\x03[\\x01-\\x03]/\n3:/^SSH-/\n4:/\\n$/\n"
CHAIN = "TCPReassembler -> every :: EventDispatcher"
LOGS = "FlowLog(every.end); EventLog(every.data);"
WEB = ROOT / "examples" / "web.pcap"


@pytest.fixture
def click(tmp_path):
    return Host(Path(CLICK).resolve(), tmp_path)


@pytest.fixture
def on_the_runner(weir):
    """What LOGS print for the example capture."""
    config = f"FromCapture($IN, STOP true) -> FlowClassifier -> {CHAIN} -> Discard; {LOGS}"
    return weir(REQUIRE + config, IN=WEB).stdout


def outputs(host, folder, graph, **parameters):
    """Everything that a run in a new folder writes."""
    folder.mkdir()
    stdout = Host(host.binary, folder)(graph, **parameters).stdout
    files = [path for path in folder.rglob("*") if path.is_file()]
    contents = {str(path.relative_to(folder)): path.read_bytes() for path in files}
    # The file header and the unit of time are ToDump's own business.
    return stdout, {
        name: list(frames_of(data)) if name.endswith(".pcap") else data
        for name, data in contents.items()
    }


def test_every_graph_is_compared():
    names = {path.stem for path in ROOT.glob("conf/*.click")}

    # These need interfaces: see test_live.py and test_middleboxes_live.py.
    names -= {"bridge", "firewall", "nat", "halfback", "reset"}
    names -= {"monitor"}  # it needs a collector: see test_metrics.py
    names -= {"balance", "relay", "cache", "waf", "s3", "nfs"}  # see test_proxy_*.py
    names -= {"delegate", "adapt", "hls"}  # see test_delegate_*.py and test_adapt_*.py
    # The others need a consumer: see test_snort_elements.py.
    assert set(GRAPHS) == {name for name in names if not name.startswith("snort")}


@pytest.mark.parametrize("name", CAPTURE_NAMES)
@pytest.mark.parametrize("graph", GRAPHS)
def test_both_hosts_give_the_same_output(click, weir, shared, tmp_path, graph, name):
    (tmp_path / "patterns.txt").write_text(PATTERNS)
    parameters = {"graph": f"conf/{graph}.click", "IN": shared / "captures" / name, **GRAPHS[graph]}

    expected = outputs(weir, tmp_path / "runner", **parameters)

    assert outputs(click, tmp_path / "click", **parameters) == expected


def test_a_chain_between_stock_elements(click, weir, capture, tmp_path):
    frames = [frame for c in numbered(50) for frame in capture_r(c)]
    config = f"""
        FromDump($IN, STOP true) -> CheckIPHeader(OFFSET 14) -> FlowClassifier -> {CHAIN}
          -> queue :: Queue(1000) -> Unqueue -> ToDump(out.pcap);
        DriverManager(pause, label drain, wait 1ms, goto drain $(queue.length), stop);
        FlowLog(every.end);
    """

    records = click(REQUIRE + config, IN=capture(frames)).records

    assert records == weir("conf/flows.click", IN="in.pcap").records
    assert list(frames_of((tmp_path / "out.pcap").read_bytes())) == frames


def test_a_chain_behind_an_element_that_pushes_single_packets(click, on_the_runner):
    config = f"""
        FromDump($IN, STOP true) -> Suppressor -> FlowClassifier -> {CHAIN} -> Discard; {LOGS}
    """

    assert click(REQUIRE + config, IN=WEB).stdout == on_the_runner


def test_a_chain_behind_a_stripped_link_header(click, capture):
    config = f"""
        FromDump($IN, STOP true) -> Strip(14) -> CheckIPHeader -> FlowClassifier(LINK ip)
          -> {CHAIN} -> Discard;
        EventLog(every.data);
    """

    assert pick(click(REQUIRE + config, IN=capture(capture_r())).records, "length") == [5, 6]


def test_verdicts_in_batches_of_thousands(click, weir):
    frames = [frame for c in numbered(1000) for frame in capture_r(c)]
    options = {"patterns": "1:/world/", "classifier": "INLINE true", "read": ["flows.dropped"]}

    seen = watch(click, frames, "BlockFlow(hit);", burst=8192, **options)

    assert seen.counters == {"flows.dropped": 4000}
    assert seen == watch(weir, frames, "BlockFlow(hit);", **options)


@pytest.mark.parametrize(
    ("graph", "parameters", "message", "records"),
    [
        ("flows", {"IN": "missing.pcap"}, "missing.pcap", 0),
        ("flows", {"IN": "cut.pcap"}, "cut.pcap", 1),
        ("count", {"IN": "cut.pcap"}, "cut.pcap", 1),
        ("flows", {"IN": WEB, "OUT": "/dev/full"}, "No space left on device", 0),
        ("flows", {"IN": WEB, "FORMAT": "xml"}, "FORMAT", 0),
        ("match", {"IN": WEB, "PATTERNS": "bad.txt"}, "bad.txt:1", 0),
    ],
)
def test_faults_give_status_1(click, capture, tmp_path, graph, parameters, message, records):
    capture(pcap(capture_r())[:-10], "cut.pcap")
    (tmp_path / "bad.txt").write_text("1:/(/\n")

    result = click.fails(f"conf/{graph}.click", **parameters)

    assert (result.returncode, len(result.records)) == (1, records)
    assert message in result.stderr


def test_a_closed_pipe_gives_status_1(click):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        result = click.fails("conf/flows.click", IN=WEB, stdout=pipe)

    assert (result.returncode, "Broken pipe" in result.stderr) == (1, True)


def test_no_name_collides_with_fastclicks(click):
    def classes(config):
        return click(config, "-q", "-h", "classes").stdout.split()

    sources = "".join(path.read_text() for path in ROOT.glob("elements/*/*.cc"))
    ours = set(re.findall(r"^EXPORT_ELEMENT\((\w+)\)", sources, re.M))
    stock = set(classes("Idle;"))

    assert "Queue" in stock
    assert not ours & stock
    assert {"FlowClassifier"} <= set(classes(REQUIRE)) - stock <= ours
