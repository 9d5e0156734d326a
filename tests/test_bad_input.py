"""Every graph names what went wrong, exits non-zero, and still writes what it had read."""

import os
from functools import cache

import pytest

from support.captures import pcap
from support.connection import R_STREAMS, Connection, capture_r, numbered
from support.monitor import pick, streams_in

GRAPHS = ["flows", "streams", "match", "count", "inline"]


@pytest.fixture
def fails(weir, tmp_path):
    (tmp_path / "patterns.txt").write_text("1:/hello/\n")

    def run(graph, **keywords):
        if graph in ("match", "inline"):
            keywords["PATTERNS"] = "patterns.txt"
        return weir.fails(f"conf/{graph}.click", **keywords)

    return run


def lines_with(text, result):
    return [line for line in result.stderr.splitlines() if text in line]


@cache
def many_flows():
    """More output than a log buffers, so that writing fails in the middle of the run."""
    return [frame for c in numbered(4000) for frame in capture_r(c)[:4]]


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize(
    "content", [None, b"", b"Dear diary, " * 10], ids=["missing", "empty", "foreign"]
)
def test_a_file_that_is_no_capture(fails, tmp_path, graph, content):
    if content is not None:
        (tmp_path / "odd.pcap").write_bytes(content)

    result = fails(graph, IN="odd.pcap")

    assert len(lines_with("odd.pcap", result)) == 1
    assert result.stdout == ""


@pytest.mark.parametrize("graph", GRAPHS)
def test_no_input_at_all(fails, graph):
    assert "IN" in fails(graph).stderr


def test_a_cut_capture_gives_all_that_came_before_the_cut(fails, capture, tmp_path):
    path = capture(pcap(capture_r())[:-10], "cut.pcap")

    results = {graph: fails(graph, IN=path.name) for graph in GRAPHS}

    assert all(len(lines_with("cut.pcap", result)) == 1 for result in results.values())
    assert pick(results["flows"].records, "flow.pkts_toserver") == [4]
    assert pick(results["match"].records, "stream_offset") == [5]
    assert pick(results["count"].records, "packets", "stream_bytes") == [(8, 11)]
    assert streams_in(tmp_path / "streams") == R_STREAMS


@pytest.mark.parametrize("graph", ["flows", "match"])
@pytest.mark.parametrize("frames", [capture_r, many_flows])
def test_a_full_disk(fails, capture, graph, frames):
    result = fails(graph, IN=capture(frames()), OUT="/dev/full")

    (line,) = lines_with("No space left on device", result)
    assert "/dev/full" in line


def test_a_full_disk_under_forwarded_packets(fails, capture):
    result = fails("inline", IN=capture(capture_r()), PASSED="/dev/full")

    assert len(lines_with("No space left on device", result)) == 1


@pytest.mark.parametrize("graph", ["flows", "match", "count"])
def test_a_full_disk_behind_stdout(fails, capture, graph):
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        result = fails(graph, IN=capture(capture_r()), stdout=full)

    assert len(lines_with("No space left on device", result)) == 1


def test_a_stream_file_that_cannot_grow(fails, capture):
    c = Connection()
    frames = [*c.handshake(), *(c.client.send(bytes(1000)) for _ in range(100))]

    # With the signal ignored, the limit makes a write fail as a full disk does.
    limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 16; exec "$@"', "sh"]
    result = fails("streams", IN=capture(frames), wrapper=limited)

    (line,) = lines_with("File too large", result)
    assert c.client.stream_name in line


@pytest.mark.parametrize("graph", ["flows", "match", "count"])
@pytest.mark.parametrize("frames", [capture_r, many_flows])
def test_a_closed_pipe(fails, capture, graph, frames):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        result = fails(graph, IN=capture(frames()), stdout=pipe)

    assert len(lines_with("Broken pipe", result)) == 1


@pytest.mark.parametrize("graph", ["flows", "streams", "match"])
def test_an_output_that_cannot_be_made(fails, capture, graph):
    path = capture(capture_r())

    assert len(lines_with("in.pcap/out", fails(graph, IN=path.name, OUT="in.pcap/out"))) == 1


@pytest.mark.parametrize(
    ("graph", "output"), [("flows", "OUT"), ("match", "OUT"), ("inline", "PASSED")]
)
def test_an_output_does_not_overwrite_the_input(fails, capture, graph, output):
    path = capture(capture_r())

    fails(graph, IN=path, **{output: path.name})

    assert path.read_bytes() == pcap(capture_r())
