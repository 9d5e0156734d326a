"""FromCapture in a running graph. The formats themselves are in unit/capture_*_test.cc."""

import os
import pty
import select
import shutil
import signal
import struct
import subprocess
from contextlib import contextmanager
from decimal import Decimal

import pytest

from support.captures import SECOND, START, Record, frames_of, pcap, pcapng, timed
from support.chain import until
from support.connection import capture_r
from support.host import TIMEOUT_SECONDS
from support.shared import CAPTURE_NAMES, EXPECTED

R = capture_r()


def graph(source='"$IN"', keywords="STOP true", sink="out.pcap"):
    return f"""require(package "weir");
    in :: FromCapture({source}, {keywords}) -> ToDump({sink}, SNAPLEN 0, NANO true, FORCE_TS true);
    """


def dumped(weir):
    return (weir.directory / "out.pcap").read_bytes()


def frames_out(weir):
    return list(frames_of(dumped(weir)))


def headers_out(weir):
    """Time, captured length and wire length of each packet."""
    data, at, headers = dumped(weir), 24, []
    while at < len(data):
        seconds, fraction, captured, wire = struct.unpack_from("<4I", data, at)
        headers.append((seconds * SECOND + fraction, captured, wire))
        at += 16 + captured
    return headers


@contextmanager
def on_a_pipe(weir, config, stderr=subprocess.PIPE):
    """A run that reads what the test writes to its standard input."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        weir.command(config), cwd=weir.directory, bufsize=0, stdin=pipe, stdout=pipe, stderr=stderr
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(descriptor, ending):
    seen = b""
    while ending not in seen:
        assert select.select([descriptor], [], [], TIMEOUT_SECONDS)[0], seen
        more = os.read(descriptor, 4096)
        assert more, seen
        seen += more
    return seen


@pytest.mark.parametrize("name", CAPTURE_NAMES)
def test_public_captures_are_read_whole(weir, shared, name):
    weir(graph(), IN=shared / "captures" / name)
    assert len(frames_out(weir)) == EXPECTED[name]["packets"]


@pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")
@pytest.mark.parametrize("name", [n for n in CAPTURE_NAMES if "nano" in n or n.endswith("ng")])
def test_times_and_lengths_agree_with_tshark(weir, shared, name):
    path = shared / "captures" / name
    fields = ["-eframe.time_epoch", "-eframe.cap_len", "-eframe.len"]
    table = subprocess.check_output(["tshark", "-nr", path, "-Tfields", *fields], text=True)
    rows = [line.split("\t") for line in table.splitlines()]
    weir(graph(), IN=path)
    assert headers_out(weir) == [(Decimal(t) * SECOND, int(c), int(w)) for t, c, w in rows]


@pytest.mark.parametrize("burst", [1, 7, 32, 8192])
@pytest.mark.parametrize("write", [pcap, pcapng])
def test_the_burst_changes_nothing(weir, capture, write, burst):
    frames = [bytes([i % 251]) * (i * 37 % 1500) for i in range(2000)]
    weir(graph(keywords=f"STOP true, BURST {burst}"), IN=capture(write(frames)))
    assert frames_out(weir) == frames


def test_nanoseconds_and_wire_lengths_survive(weir, capture):
    times = [START + 999_999_999, START + SECOND + 1_999]
    weir(graph(), IN=capture([Record(b"x" * 90, time) for time in times], nano=True, snap=54))
    assert headers_out(weir) == [(time, 54, 90) for time in times]


def test_a_frame_may_be_larger_than_the_buffer(weir, capture):
    frames = [R[0], b"j" * 500_000, R[1]]
    weir(graph(), IN=capture(frames, snap=2**20))
    assert frames_out(weir) == frames


COMPRESSORS = ["gzip", "zstd", "xz", "bzip2", "lz4"]


def compressed(program, data):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    return subprocess.run([program, "-c"], input=data, capture_output=True, check=True).stdout


@pytest.mark.parametrize("program", COMPRESSORS)
def test_a_compressed_capture_from_standard_input(each_host, program):
    frames = R * 500
    each_host(graph("-"), stdin=compressed(program, pcapng(frames)))
    assert frames_out(each_host) == frames


def test_a_folder_of_compressed_and_empty_files(each_host, capture):
    (each_host.directory / "rotated").mkdir()
    records = timed(R)
    for record, program in zip(records, COMPRESSORS, strict=False):
        capture(compressed(program, pcap([record])), f"rotated/{program}")
    capture(records[len(COMPRESSORS) :], "rotated/plain")
    capture(b"", "rotated/new")

    result = each_host(graph(), IN="rotated")

    assert frames_out(each_host) == R
    assert "rotated/new is empty; skipping it" in result.stderr


@pytest.mark.parametrize("program", COMPRESSORS)
def test_a_compressed_capture_that_is_cut_short_fails(weir, capture, program):
    cut = compressed(program, pcap(R))[:-5]
    assert "the compressed data is cut short" in weir.fails(graph(), IN=capture(cut)).stderr


def test_a_signal_ends_the_wait_for_compressed_data(processes):
    os.mkfifo(processes.directory / "pipe")
    process = processes.start(processes.host.command(graph("pipe")))
    with (processes.directory / "pipe").open("wb") as pipe:
        pipe.write(compressed("gzip", pcap(R * 5000))[:-8])
        pipe.flush()
        until(lambda: (processes.directory / "out.pcap").exists() and dumped(processes))
        process.popen.send_signal(signal.SIGTERM)
        assert "stopped before the end of the input" in process.wait(1).stderr


def test_handlers_and_summary(weir, capture):
    path = capture(pcap(R) + bytes(32))
    handlers = [f"-hin.{name}" for name in ("count", "bytes", "skipped", "progress")]
    result = weir(graph(), *handlers, IN=path)
    values = [float(word) for word in result.stdout.split() if not word.endswith(":")]
    assert values == [9, 497, 2, 1]
    assert result.stderr == "in: read 9 packets; skipped 2 all-zero records\n"
    assert weir(graph(keywords="STOP true, QUIET true"), IN=path).stderr == ""


def test_a_capture_may_have_no_packets(weir, capture):
    assert weir(graph(), IN=capture([])).stderr == "in: read 0 packets\n"


def test_nothing_is_emitted_until_active(weir, capture):
    script = "DriverManager(wait 0.05s, print in.count, write in.active true, pause);"
    result = weir(graph(keywords="STOP true, ACTIVE false") + script, IN=capture(R))
    assert result.stdout == "0\n"
    assert frames_out(weir) == R


@pytest.mark.parametrize(
    "names", ["my dir", "my dir/*", "my dir/x [[]?].pcap", "b.pcap a.pcap", "./*b.pcap .//a.*"]
)
def test_ways_to_name_several_files(weir, capture, names):
    (weir.directory / "my dir").mkdir()
    for early, late in [("a.pcap", "b.pcap"), ("my dir/x [2].pcap", "my dir/x [1].pcap")]:
        capture(timed(R)[:4], early)
        capture(timed(R)[4:], late)
    weir(graph(), IN=names)
    assert frames_out(weir) == R


@pytest.mark.parametrize("source", ["$IN", '"$IN"'])
@pytest.mark.parametrize("name", ["my capture (1).pcap", "x[1].pcap", "MY FILE.pcap", "é.pcap"])
def test_a_name_that_exists_is_that_file(weir, capture, source, name):
    capture(R, name)
    weir(graph(source), IN=name)
    assert frames_out(weir) == R


@pytest.mark.parametrize("name", ["a, b.pcap", "bob's.pcap", ".//x.pcap"])
def test_quotes_protect_any_other_name(weir, capture, name):
    assert f"{name}: No such file" in weir.fails(graph(), IN=name).stderr
    capture(R, name)
    weir(graph(), IN=name)
    assert frames_out(weir) == R


def test_ten_thousand_files_need_few_descriptors(weir, capture):
    frames = [b"%060d" % number for number in range(10_000)]
    for number, record in enumerate(timed(frames)):
        capture([record], f"x.pcap{(number + 5000) % 10_000}")
    weir(graph(), IN="x.pcap*", wrapper=["prlimit", "--nofile=64"])
    assert frames_out(weir) == frames


@pytest.mark.parametrize(
    ("contents", "reason"),
    [
        (None, "No such file or directory"),
        (b"", "it is empty"),
        (b"PK\3\4", "not a pcap or pcapng capture: it is a zip archive; unpack it first"),
        (pcap([])[:20], "cut short at byte 20, inside the file header"),
    ],
)
def test_a_bad_file_is_refused_before_any_output(weir, capture, contents, reason):
    if contents is not None:
        capture(contents, "bad file")
    capture(b"precious", "out.pcap")
    stderr = weir.fails(graph(), IN="bad file").stderr
    assert f"bad file: {reason}\n" in stderr
    assert "packets" not in stderr
    assert dumped(weir) == b"precious"


@pytest.mark.parametrize("stop", ["true", "false"])
def test_cut_files_lose_only_their_last_packets(weir, capture, stop):
    records = timed(R)
    capture(pcap(records[:3])[:-1], "a")
    capture(pcapng(records[3:6])[:-1], "b")
    capture(records[6:], "c")
    result = weir.fails(graph(keywords=f"STOP {stop}, QUIET true"), IN="a b c")
    assert result.returncode == 1
    first, second = result.stderr.splitlines()
    assert first.endswith(f"a: cut short inside the record at byte {len(pcap(R[:2]))}")
    assert second.endswith(f"b: cut short inside the record at byte {len(pcapng(R[3:5]))}")
    assert frames_out(weir) == R[:2] + R[3:5] + R[6:]


def test_a_slow_pipe_is_not_held_back_and_can_be_interrupted(weir):
    with on_a_pipe(weir, graph("-", sink="-, UNBUFFERED true")) as process:
        process.stdin.write(pcap([]))
        for frame in R:
            process.stdin.write(pcap([frame])[24:])
            read_until(process.stdout.fileno(), frame)
        process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT_SECONDS) == 1
        assert b"stopped before the end of the input; read 9 packets" in process.stderr.read()


def test_a_terminal_shows_progress_and_then_erases_it(weir):
    screen, terminal = pty.openpty()
    with on_a_pipe(weir, graph("-"), stderr=terminal) as process:
        process.stdin.write(pcap(R))
        read_until(screen, b"9 packets, 0 MB\r")
        process.stdin.close()
        read_until(screen, b"\x1b[Kin: read 9 packets")
        assert process.wait(TIMEOUT_SECONDS) == 0
    os.close(screen)
    os.close(terminal)
