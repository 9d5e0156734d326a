"""The graphs in conf/, the examples, and the README's first command."""

import gzip
import re
import shlex
import subprocess
import sys

import pytest

from support.captures import frames_of, pcap
from support.connection import R_STREAMS, capture_r
from support.host import ROOT
from support.monitor import pick, records_in, streams_in

WEB = ROOT / "examples" / "web.pcap"
PATTERNS = ROOT / "examples" / "patterns.txt"


def test_flows(weir, capture):
    (record,) = weir("conf/flows.click", IN=capture(capture_r())).records

    assert record == {
        "timestamp": record["timestamp"],
        "flow_id": record["flow_id"],
        "event_type": "flow",
        "src_ip": "10.0.0.1",
        "src_port": 40000,
        "dest_ip": "10.0.0.2",
        "dest_port": 80,
        "proto": "TCP",
        "community_id": "1:3k1SoWXs/FltHw2aBCgUTgbDQF4=",
        "flow": {
            "pkts_toserver": 5,
            "pkts_toclient": 4,
            "bytes_toserver": 275,
            "bytes_toclient": 222,
            "start": "2023-11-14T22:13:20.000000+0000",
            "end": "2023-11-14T22:13:20.008000+0000",
            "age": 0,
            "state": "closed",
            "reason": "shutdown",
            "alerted": False,
        },
        "tcp": {
            **dict.fromkeys(["tcp_flags", "tcp_flags_ts", "tcp_flags_tc"], "1b"),
            **dict.fromkeys(["syn", "fin", "psh", "ack"], True),
            "state": "closed",
            **dict.fromkeys(["ts_max_regions", "tc_max_regions"], 1),
        },
    }


def test_flows_as_a_conn_log(weir, capture):
    log = weir("conf/flows.click", IN=capture(capture_r()), FORMAT="zeek").stdout

    fields = re.search(r"^#fields\t(.*)", log, re.M)[1].split("\t")
    (row,) = re.findall(r"^[^#].*", log, re.M)
    record = dict(zip(fields, row.split("\t"), strict=True))
    assert (record["conn_state"], record["history"]) == ("SF", "ShADadFf")
    assert (record["orig_ip_bytes"], record["resp_ip_bytes"]) == ("205", "166")


@pytest.mark.parametrize("parameters", [{}, {"OUT": "some/where"}])
def test_streams(weir, capture, tmp_path, parameters):
    weir("conf/streams.click", IN=capture(capture_r()), **parameters)

    assert streams_in(tmp_path / parameters.get("OUT", "streams")) == R_STREAMS


def test_count_prints_one_line_and_stores_nothing(weir, capture, tmp_path):
    result = weir("conf/count.click", IN=capture(capture_r()))

    assert pick(result.records, "packets", "flows", "stream_bytes") == [(9, 1, 11)]
    assert [path.name for path in tmp_path.iterdir()] == ["in.pcap"]


def test_match_finds_what_no_packet_holds(weir):
    alerts = weir("conf/match.click", IN=WEB, PATTERNS=PATTERNS).records

    assert b"etc/passwd" not in WEB.read_bytes()
    assert pick(alerts, "event_type", "alert.signature_id", "src_port", "direction") == [
        ("alert", 1001, 40404, "to_server"),
        ("alert", 1002, 40405, "to_server"),
    ]
    assert alerts[0]["stream_offset"] == len("GET /download?file=../../etc/passwd")


def test_inline_passes_everything_up_to_each_match(weir, tmp_path):
    records = weir("conf/inline.click", IN=WEB, PATTERNS=PATTERNS, PASSED="passed.pcap").records

    alerts = [record for record in records if record["event_type"] == "alert"]
    assert pick(alerts, "alert.signature_id", "alert.action") == [
        (1001, "blocked"),
        (1002, "blocked"),
    ]
    # The capture ends with the two attacks: ten frames, then nine.
    frames = list(frames_of(WEB.read_bytes()))
    passed = list(frames_of((tmp_path / "passed.pcap").read_bytes()))
    assert passed == frames[:-19] + frames[-19:-14] + frames[-9:-6]


@pytest.mark.parametrize("graph", ["flows", "streams", "match", "count", "inline"])
def test_a_capture_is_enough_for_a_first_try_and_the_run_ends_with_a_summary(weir, graph):
    patterns = {"PATTERNS": WEB.with_name("patterns.txt")} if graph in ("match", "inline") else {}

    result = weir(f"conf/{graph}.click", IN=WEB, **patterns)

    assert f"{len(list(frames_of(WEB.read_bytes())))} packets" in result.stderr
    assert "6 flows" in result.stderr
    assert "warning" not in result.stderr


@pytest.mark.parametrize(
    ("graph", "variable"),
    [("match", "PATTERNS"), ("inline", "PATTERNS"), ("ids", "RULES"), ("ips", "RULES")],
)
@pytest.mark.parametrize("mistake", ["forgotten", "misspelt", "empty"])
def test_no_graph_falls_back_on_an_example(each_host, graph, variable, mistake):
    (each_host.directory / "examples").symlink_to(WEB.parent)
    given = {"forgotten": {}, "misspelt": {variable[:-1]: "x"}, "empty": {variable: ""}}[mistake]

    result = each_host.fails(f"conf/{graph}.click", IN=WEB, **given)

    assert variable in result.stderr
    assert result.stdout == ""


def test_standard_input_in_and_a_file_out(weir, tmp_path):
    result = weir("conf/flows.click", IN="-", OUT="o.json", stdin=gzip.compress(WEB.read_bytes()))

    assert result.stdout == ""
    assert records_in(tmp_path / "o.json") == weir("conf/flows.click", IN=WEB).records


@pytest.mark.parametrize(
    "name", ["my capture", "a,b", "copy (1)", "it's", "caf\u00e9", "$HOME", "a//b", "STOP it"]
)
def test_file_names_stay_text(weir, tmp_path, name):
    (tmp_path / "a").mkdir()
    (tmp_path / f"{name}.pcap").write_bytes(pcap(capture_r()))
    (tmp_path / f"{name}.txt").write_text("1:/hello/\n")

    weir("conf/match.click", IN=f"{name}.pcap", PATTERNS=f"{name}.txt", OUT=f"{name}.json")

    assert pick(records_in(tmp_path / f"{name}.json"), "stream_offset") == [5]


def test_the_example_capture_is_what_its_script_makes():
    made = subprocess.check_output([sys.executable, WEB.with_name("make_web_pcap.py")])

    assert made == WEB.read_bytes()


def test_the_first_command_in_the_readme(weir, tmp_path):
    command = re.search(r"^[$ ]*scripts/run (.*)", (ROOT / "README.md").read_text(), re.M)[1]
    for folder in ("conf", "examples"):
        (tmp_path / folder).symlink_to(ROOT / folder)

    result = weir(None, *shlex.split(command, comments=True))

    assert set(pick(result.of_type("flow"), "proto")) == {"TCP", "UDP", "ICMP"}
    assert set(pick(result.records, "event_type")) >= {"alert", "dns", "http", "fileinfo", "stats"}
