"""The directory of extracted files: its caps, its faults, threads, and live transfers by curl."""

import gzip
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

import pytest

from support import file_server
from support.captures import SECOND, pcap, timed
from support.chain import until
from support.connection import Connection, numbered
from support.files import contents_in, files_of, get, ok, partial, sha256
from support.host import ROOT, json_lines
from support.monitor import pick
from support.network import SERVER

GRAPH = "conf/files.click"
LARGE = Random(2).randbytes(2_500_000)


def download(connection, response):
    frames = [*connection.handshake(), connection.client.send(get())]
    pieces = range(0, len(response), 60_000)
    return frames + [connection.server.send(response[at : at + 60_000]) for at in pieces]


def downloads(*contents):
    pairs = zip(numbered(len(contents)), contents, strict=True)
    return [frame for connection, content in pairs for frame in download(connection, ok(content))]


@pytest.fixture
def interposer(weir, tmp_path):
    """The variables that load support/interposer.c."""
    if weir.is_sanitized():
        pytest.skip("a sanitizer must be the first library to load")
    source, library = ROOT / "tests/support/interposer.c", tmp_path / "interposer.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return {"LD_PRELOAD": str(library)}


def test_a_content_is_written_once(weir, capture, tmp_path):
    path = capture(downloads(b"small", LARGE, b"small", LARGE))
    states = []
    for threads in (1, 3):
        files = files_of(weir(GRAPH, IN=path, FILES="files", THREADS=threads).records)
        assert pick(files, "stored") == [True] * 4
        states.append({(s.st_ino, s.st_mtime_ns) for s in map(Path.stat, tmp_path.glob("files/*"))})

    assert contents_in(tmp_path / "files") == {b"small", LARGE}
    assert states[0] == states[1]


def test_threads_give_the_same_records(weir, capture, tmp_path):
    frames, contents = [], {LARGE[:9000] + b"%d" % (number % 7) for number in range(7)}
    for number, first in enumerate(numbered(40)):
        content = LARGE[:9000] + b"%d" % (number % 7)
        frames += download(first, partial(content, 4000, len(content)))
        frames += download(Connection((first.client.address[0], 1)), partial(content, 0, 4000))
    one, four = (
        sorted(weir(GRAPH, IN=capture(frames), FILES=f"f{n}", THREADS=n).stdout.splitlines())
        for n in (1, 4)
    )

    assert (one, len(one)) == (four, 120)
    assert contents_in(tmp_path / "f4") == contents


@pytest.mark.parametrize(
    ("cap", "error"), [({"DISK": "12KB"}, "disk_cap"), ({"CAPACITY": 3}, "file_cap")]
)
def test_the_caps_count_earlier_runs(weir, capture, tmp_path, cap, error):
    weir(GRAPH, IN=capture(downloads(b"a", b"b")), FILES="files", **cap)
    result = weir(GRAPH, IN=capture(downloads(b"c", b"d", b"e", b"a")), FILES="files", **cap)

    assert [file.get("store_error") for file in files_of(result.records)] == [
        None,
        error,
        error,
        None,
    ]
    assert pick(files_of(result.records), "stored") == [True, False, False, True]
    assert result.stderr.count(f"has reached its {next(iter(cap))}") == 1
    assert contents_in(tmp_path / "files") == {b"a", b"b", b"c"}


def test_the_cap_counts_unfinished_files_until_they_expire(weir, capture):
    unfinished, during, after = numbered(3)
    frames = download(unfinished, ok(LARGE)[:900_000]) + download(during, ok(LARGE[:500_000]))
    frames = timed(frames + unfinished.close())
    # Until its time is up, a range could still resume the unfinished file.
    frames += timed(download(after, ok(LARGE[:500_000])), frames[-1].time + 601 * SECOND)
    files = files_of(weir(GRAPH, IN=capture(frames), FILES="files", DISK="1MB").records)

    assert pick(files, "state", "stored") == [
        ("CLOSED", False),
        ("TRUNCATED", False),
        ("CLOSED", True),
    ]


def test_many_open_files_need_few_descriptors(weir, capture, tmp_path):
    """Together they are too large for memory, so some are on the disk."""
    count, contents = 100_000, [b"%700d" % number for number in range(50)]
    ends = [connection.server for connection in numbered(len(contents))]
    pairs = [(e.send(ok(c)[:-1]), e.send(c[-1:])) for e, c in zip(ends, contents, strict=True)]
    # Only the client's port differs between the copies of a frame. Checksums are not verified.
    frames = [
        pair[half][:36] + port.to_bytes(2) + pair[half][38:]
        for half in (0, 1)
        for port in range(1024, 1024 + count // len(pairs))
        for pair in pairs
    ]
    limit = ["prlimit", "--nofile=1024"]
    result = weir(GRAPH, IN=capture(frames), FILES="files", MEMORY="4GB", wrapper=limit)

    assert result.stdout.count('"stored":true') == count
    assert contents_in(tmp_path / "files") == set(contents)


def test_a_kill_leaves_only_whole_files(weir, tmp_path):
    command = weir.command(GRAPH, IN="-", FILES="files")
    with subprocess.Popen(
        command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as run:
        run.stdin.write(pcap(downloads(b"whole", LARGE)[:-1]))
        run.stdin.flush()
        descriptors = Path(f"/proc/{run.pid}/fd")
        until(lambda: any("(deleted)" in os.path.realpath(d) for d in descriptors.iterdir()))
        until(lambda: (tmp_path / "files" / sha256(b"whole")).exists())
        run.kill()

    assert contents_in(tmp_path / "files") == {b"whole"}


def test_a_failed_write_ends_the_run(weir, capture, tmp_path):
    limit = ["env", "--ignore-signal=XFSZ", "prlimit", "--fsize=50000"]
    path = capture(downloads(b"small", LARGE[:55_000]))
    result = weir(GRAPH, IN=path, FILES="files", wrapper=limit, check=False)

    assert (result.returncode, "cannot write to files" in result.stderr) == (1, True)
    assert [file.get("store_error") for file in files_of(result.records)] == [None, "write_failed"]
    assert contents_in(tmp_path / "files") == {b"small"}


def test_another_file_under_a_hash_is_left_alone(weir, capture, tmp_path):
    path = capture(downloads(b"content"), sha256(b"content"))
    before = path.read_bytes()

    assert "is not the content" in weir.fails(GRAPH, IN=path, FILES=".").stderr
    assert path.read_bytes() == before
    assert "holds the input" in weir.fails(GRAPH, IN=tmp_path, FILES=".").stderr


@pytest.mark.parametrize(
    ("parameters", "complaint"),
    [
        ({"FILES": "files", "OUT": "files/eve.json"}, "only for extracted files"),
        ({"FILES": "./files/", "OUT": "files"}, "only for extracted files"),
        ({"FILES": "plain"}, "plain is not a directory"),
        ({"FILES": "files", "DISK": 0}, "more than 0"),
    ],
)
def test_refusals(weir, capture, tmp_path, parameters, complaint):
    (tmp_path / "files").mkdir()
    (tmp_path / "plain").touch()

    assert complaint in weir.fails(GRAPH, IN=capture(downloads(b"a")), **parameters).stderr
    assert not contents_in(tmp_path / "files")


def test_no_streams_are_dumped_among_the_files(weir, capture):
    graph = f"""require(package "weir");
        FromCapture({capture(downloads(b"a"))}, STOP true) -> FlowClassifier -> TCPReassembler
          -> all :: EventDispatcher -> Discard;
        ExtractFiles(all.data, files); StreamDump(all.data, files/streams);"""

    assert "only for extracted files" in weir.fails(graph).stderr


def test_a_run_counts_its_files(weir, capture):
    path = capture(downloads(b"a", b"b"))

    assert "2 files seen, 0 truncated, 2 stored in f\n" in weir(GRAPH, IN=path, FILES="f").stderr
    assert "none stored, since no directory" in weir(GRAPH, IN=path).stderr


def test_anomalies_are_logged(weir, capture):
    frames = download(Connection(), ok(b"plain", b"Content-Encoding: gzip"))

    assert "anomaly" in pick(weir(GRAPH, IN=capture(frames)).records, "event_type")


def test_threads_share_the_memory_for_ranges(unsanitized, capture, tmp_path):
    content = LARGE * 2
    frames = download(Connection(), partial(content, 1000, len(content)))
    frames += download(Connection(("10.0.0.1", 1)), partial(content, 0, 1000))
    unsanitized(GRAPH, IN=capture(frames), FILES="files", MEMORY="100MB", THREADS=8)

    assert contents_in(tmp_path / "files") == {content}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user")
def test_another_user_stores_the_files(weir):
    with tempfile.TemporaryDirectory() as name:
        shutil.chown(name, "nobody")
        folder = Path(name) / "files"
        weir(GRAPH, IN="-", FILES=folder, USER="nobody", stdin=pcap(downloads(LARGE)))

        assert contents_in(folder) == {LARGE}
        assert (folder / sha256(LARGE)).owner() == "nobody"


def test_rules_records_and_files_inflate_each_body_once(weir, capture, tmp_path, interposer):
    content = b"some text " * 30_000 + b"needle"
    rule = 'alert tcp any any -> any any (msg:"m"; file_data; content:"needle"; sid:1;)\n'
    (tmp_path / "rules").write_text(rule)
    frames = download(Connection(), ok(gzip.compress(content), b"Content-Encoding: gzip"))
    graph = f"""require(package "weir");
        FromCapture({capture(frames)}, STOP true) -> FlowClassifier -> TCPReassembler
          -> all :: EventDispatcher -> Discard;
        ids :: SnortRules(all.data, RULES rules); AlertLog(ids.alert);
        http :: ParseHTTP(all.data); ProtocolLog(http);
        files :: ExtractFiles(all.data, files); ProtocolLog(files);"""
    result = weir(graph, env=interposer)

    assert sorted(pick(result.records, "event_type")) == ["alert", "fileinfo", "http"]
    assert contents_in(tmp_path / "files") == {content}
    assert f"inflated {len(content)}\n" in result.stderr


def watch(lab, content, *wrapper, **parameters):
    """Starts a server of `content`, and files.click on the client's interface."""
    directory = lab.chain.directory
    (directory / "served").write_bytes(content)
    lab.middle.ip(
        "link add name span type bridge",
        "link set left master span",
        "link set right master span",
        "link set span up",
    )
    server = lab.chain.start([*lab.server, sys.executable, file_server.__file__, SERVER, "served"])
    until(lambda: server.stdout, "the web server")
    command = lab.chain.host.command(GRAPH, IN="left", FILES="files", **parameters)
    graph = lab.chain.start([*lab.middle, *wrapper, *command])
    graph.says("listening on")
    return graph


def test_files_equal_what_curl_transferred(lab):
    directory, content = lab.chain.directory, LARGE[:400_000]
    graph = watch(lab, content)
    paths = ["plain", "gzip", "chunked", "gzip-chunked", "unsized"]
    expected = [lab.curl(path, "--compressed").stdout for path in paths]
    tail, head = (lab.curl("ranges", "-r", span).stdout for span in ("1000-", "0-999"))
    lab.curl("several", "-r", "5000-,0-4999")
    for _ in range(2):
        lab.curl("breaks", "-C", "-", "-o", str(directory / "resumed"))
    expected += [head + tail, b"/several" + content, (directory / "resumed").read_bytes()]
    assert all(each.endswith(content) for each in expected)
    for name in "abcd":
        expected.append(name.encode() + content)
        (directory / name).write_bytes(expected[-1])
    lab.curl("put", "-T", str(directory / "a"))
    lab.curl("put", "-T", str(directory / "b"), "-H", "Transfer-Encoding: chunked")
    lab.curl("form", "-F", f"c=@{directory / 'c'}", "-F", "field=1", "-F", f"d=@{directory / 'd'}")
    until(lambda: '"filename":"d"' in graph.stdout or graph.popen.poll() is not None)
    files = files_of(json_lines(graph.stop().stdout))

    assert sorted(f["sha256"] for f in files if f["stored"]) == sorted(map(sha256, expected))
    assert contents_in(directory / "files") == set(expected)


def test_a_stalled_disk_does_not_stop_packets(lab, interposer):
    hold = lab.chain.directory / "hold"
    hold.touch()
    variables = [f"HOLD_WRITES={hold}", f"LD_PRELOAD={interposer['LD_PRELOAD']}"]
    graph = watch(lab, LARGE, "env", *variables, MEMORY="300MB")
    for number in range(16):
        lab.curl(str(number))
    until(lambda: graph.stdout.count("\n") == 16, "the records")
    hold.unlink()
    files = files_of(json_lines(graph.stop().stdout))

    assert {file.get("store_error") for file in files} == {None, "queue_full"}
    stored = contents_in(lab.chain.directory / "files")
    assert {file["sha256"] for file in files if file["stored"]} == set(map(sha256, stored))


def test_a_reload_counts_the_directory_again(lab):
    graph = watch(lab, b"", CAPACITY=1)
    folder = lab.chain.directory / "files"
    lab.curl("first")
    lab.curl("second")
    graph.says("has reached its CAPACITY")
    until((folder / sha256(b"/first")).exists)
    (folder / sha256(b"/first")).unlink()
    graph.popen.send_signal(signal.SIGHUP)
    until(lambda: lab.curl("third") and (folder / sha256(b"/third")).exists())
    graph.stop()
