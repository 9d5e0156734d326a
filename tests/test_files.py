"""ExtractFiles and conf/files.click: which files are found, and what their records say."""

import gzip
import hashlib
import shutil
import subprocess
import zlib
from random import Random

import pytest

from support.captures import SECOND, timed
from support.connection import Connection, numbered
from support.dialogues import spoken
from support.files import (
    BOUNDARY,
    content_range,
    contents_in,
    files_of,
    form,
    get,
    message,
    multipart,
    ok,
    partial,
    sha256,
)
from support.monitor import pick
from support.shared import SHARED

DATA = Random(1).randbytes(20_000)
GZIP = b"Content-Encoding: gzip"
NAMED = b'Content-Disposition: form-data; name="f"; filename="%s"'
WITH_HTTP = [
    path.name for path in sorted(SHARED.glob("captures/*.pcap*")) if b"HTTP/1." in path.read_bytes()
]
LOGGED = "files :: ExtractFiles(all.data, files); ProtocolLog(files);"


def fetch(*responses, request=None, connection=None, **cuts):
    turns = [(("client", request or get()), ("server", response)) for response in responses]
    return spoken(connection or Connection(), [turn for pair in turns for turn in pair], **cuts)


def upload(request, **cuts):
    return spoken(Connection(), [("client", request)], **cuts)


def in_segments(end, data):
    return [end.send(data[at : at + 1000]) for at in range(0, len(data), 1000)]


@pytest.fixture
def run(weir, capture):
    def run_graph(frames, body=LOGGED, *arguments, tcp=""):
        graph = f"""require(package "weir");
            FromCapture({capture(frames)}, STOP true) -> FlowClassifier -> TCPReassembler({tcp})
              -> all :: EventDispatcher -> Discard;
            {body}"""
        return weir(graph, *arguments)

    return run_graph


@pytest.fixture
def extract(run, tmp_path):
    """Gives the `fileinfo` objects and the stored contents."""

    def run_graph(frames, body=LOGGED, **options):
        shutil.rmtree(tmp_path / "files", ignore_errors=True)
        return files_of(run(frames, body, **options).records), contents_in(tmp_path / "files")

    return run_graph


def test_a_record(each_host, capture, tmp_path):
    content = b"%PDF-1.4 " + DATA
    frames = fetch(ok(content, b"Content-Type: text/x; a=b"), request=get(b"/a%20b.pdf?q=1"))
    (record,) = each_host("conf/files.click", IN=capture(frames), FILES="files").records

    assert record["fileinfo"] == {
        "filename": "/a b.pdf",
        "mimetype": "application/pdf",
        "content_type": "text/x",
        "gaps": False,
        "state": "CLOSED",
        **{name: hashlib.new(name, content).hexdigest() for name in ("md5", "sha1", "sha256")},
        "stored": True,
        "size": len(content),
        "tx_id": 0,
    }
    assert pick([record], "src_port", "app_proto") == [(80, "http")]
    assert pick([record["http"]], "hostname", "status") == [("example.org", 200)]
    assert contents_in(tmp_path / "files") == {content}


def test_without_a_directory_files_are_only_hashed(weir, capture, tmp_path):
    files = files_of(weir("conf/files.click", IN=capture(fetch(ok(DATA)))).records)

    assert pick(files, "sha256", "stored") == [(sha256(DATA), False)]
    assert [path.name for path in tmp_path.iterdir()] == ["in.pcap"]


@pytest.mark.parametrize("seed", range(6))
def test_cuts_change_nothing(extract, seed):
    tricky = b"\r\n--%sx\r\r\n--%s\r\n--%s-\r" % (BOUNDARY, BOUNDARY[:-1], BOUNDARY)
    utf16, text = "hello".encode("utf-16"), b"no gzip, though it says so"
    packed = gzip.compress(DATA[:900])
    chunked = b"HTTP/1.1 200 OK\r\n%s\r\nTransfer-Encoding: chunked\r\n\r\n" % GZIP
    chunked += b"".join(b"%x\r\n%s\r\n" % (len(c), c) for c in (packed[:9], packed[9:], b""))
    parts = [
        (b'Content-Disposition: form-data; name="password"', b"secret"),
        (NAMED % b"tricky", tricky),
        (NAMED % b"", b""),
        (NAMED % b"empty", b""),
        (b"Content-Disposition: form-data;\r\n\tfilename=folded", b"\r\n"),
    ]
    dialogue = [
        ("client", form(b"preamble\r\n" + multipart(*parts) + b"epilogue") + form(b"no parts\r")),
        ("client", get(b"/2") + get(b"/3") + get(b"/4")),
        ("server", chunked + ok(utf16, b"Content-Type: text/html; charset=utf-16")),
        ("server", ok(text, GZIP) + ok(gzip.compress(b"packed") + b"trailing", GZIP)),
        ("server", b"HTTP/1.1 200 OK\r\n\r\nuntil the close"),
    ]
    pieces = [1, 10_000, 3, 20, 100, 300][seed]
    files, stored = extract(
        spoken(Connection(), dialogue, pieces, Random(seed) if seed > 1 else None)
    )

    expected = [
        *[("tricky", tricky), ("empty", b""), ("folded", b"\r\n"), ("/form", b"no parts\r")],
        *[("/form", DATA[:900]), ("/form", utf16), ("/2", text), ("/3", b"packed")],
        ("/4", b"until the close"),
    ]
    assert pick(files, "filename", "sha256") == [(name, sha256(c)) for name, c in expected]
    assert stored == {content for _, content in expected}


def test_a_form_has_a_limited_number_of_files(extract):
    files, stored = extract(upload(form(multipart(*[(NAMED % b"a", b"xy")] * 1100)), pieces=9))

    assert pick(files, "state") == ["CLOSED"] * 1000 + ["TRUNCATED"]
    assert stored == {b"xy"}


def test_a_body_that_starts_again_is_one_file(extract):
    body = zlib.compress(b"a short stream", wbits=-15) + b" was only the start of plain bytes"
    files, stored = extract(fetch(ok(body, b"Content-Encoding: deflate")))

    assert (pick(files, "size"), stored) == ([len(body)], {body})


@pytest.mark.parametrize(
    ("disposition", "name"),
    [
        (b'filename="../../escape"', "../../escape"),
        (b'filename="C:\\dir\\a\\";b"; x=y', 'C:\\dir\\a";b'),
        (b"filename=plain; filename*=UTF-8''%e2%82%ac%00%0a%2f", "€\0\n/"),
        (b"filename*=iso-8859-1'en'%e9", "é"),
        (b'x="; filename=decoy"', "/file"),
        (b"filename=" + b"n" * 5000, "n" * 1024),
    ],
    ids=range(6),
)
def test_names_stay_text(extract, tmp_path, disposition, name):
    files, stored = extract(fetch(ok(b"x", b"Content-Disposition: attachment; " + disposition)))

    assert (pick(files, "filename"), stored) == ([name], {b"x"})
    assert {path.name for path in tmp_path.iterdir()} == {"in.pcap", "graph.click", "files"}


RESPONSES = {
    "sized": ok(DATA),
    "gzip": ok(gzip.compress(DATA), GZIP),
    "unsized": b"HTTP/1.1 200 OK\r\n\r\n" + DATA,
    "chunked": b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%s0\r\n\r\n"
    % (b"64\r\n%s\r\n" % DATA[:100] * 200),
}


@pytest.mark.parametrize("kind", RESPONSES)
@pytest.mark.parametrize("fault", ["gap", "last segment", "capture ends", "reset", "depth"])
def test_a_damaged_file_is_marked(extract, kind, fault):
    connection = Connection()
    frames = [*connection.handshake(), connection.client.send(get())]
    is_cut = fault in ("capture ends", "reset")
    segments = in_segments(connection.server, RESPONSES[kind][: 9000 if is_cut else None])
    if fault in ("gap", "last segment"):
        del segments[5 if fault == "gap" else -1]
    frames += segments
    frames += (
        [connection.server.rst()] if fault == "reset" else [] if is_cut else connection.close()
    )
    files, stored = extract(frames, tcp="DEPTH 9000" if fault == "depth" else "")

    assert pick(files, "state", "gaps") == [("TRUNCATED", not is_cut)]
    assert not stored


def test_a_gap_in_a_form_spares_its_other_files(extract):
    connection = Connection()
    frames = connection.handshake()
    parts = [(NAMED % b"a", b"first"), (NAMED % b"b", DATA), (NAMED % b"c", b"last")]
    frames += in_segments(connection.client, form(multipart(*parts)))
    del frames[9]
    files, stored = extract(frames + connection.close())

    assert pick(files, "filename", "gaps") == [("a", False), ("b", True), ("c", False)]
    assert stored == {b"first", b"last"}


@pytest.mark.parametrize(
    ("body", "parser"),
    [
        (gzip.compress(DATA)[:-3000], ""),
        (gzip.compress(DATA)[:100], ""),
        (gzip.compress(DATA), "ParseHTTP(all.data, INFLATE_SIZE 5000);"),
    ],
    ids=["ends early", "ends very early", "limit"],
)
def test_a_body_that_is_not_decoded_to_its_end_is_marked(extract, body, parser):
    files, stored = extract(fetch(ok(body, GZIP)), LOGGED + parser)

    assert (pick(files, "state"), stored) == (["TRUNCATED"], set())


@pytest.mark.parametrize("action", ["IgnoreFlow", "BlockFlow"])
@pytest.mark.parametrize("source", ["all.data", "http.tunnel"])
def test_a_verdict_does_not_hide_an_open_file(extract, tmp_path, action, source):
    (tmp_path / "patterns").write_text("1:/MARK/\n")
    tunnel = [("client", b"CONNECT a:80 HTTP/1.1\r\n\r\n"), ("server", b"HTTP/1.1 200 OK\r\n\r\n")]
    dialogue = [*tunnel, ("client", get()), ("server", ok(DATA + b"MARK" + DATA))]
    files, stored = extract(
        spoken(Connection(), dialogue, 20),
        f"""http :: ParseHTTP(all.data); files :: ExtractFiles({source}, files); ProtocolLog(files);
            hit :: StreamMatch(files.data, PATTERNS patterns); {action}(hit);""",
    )

    assert (pick(files, "filename", "state"), stored) == ([("/file", "TRUNCATED")], set())


def test_evicted_state_does_not_hide_an_open_file(extract):
    connections = numbered(300)
    frames = [
        frame for each in connections for frame in (*each.handshake(), each.client.send(get()))
    ]
    response = ok(gzip.compress(DATA[:2000]), GZIP)
    frames += [each.server.send(response[:1000]) for each in connections]
    frames += [each.server.send(response[1000:]) for each in connections]
    files, stored = extract(frames, LOGGED + "ParseHTTP(all.data, MEMORY 2MB);")

    assert len(files) == len(connections)
    assert (set(pick(files, "state")), stored) == ({"CLOSED", "TRUNCATED"}, {DATA[:2000]})


def test_an_expression_reads_the_fields(run):
    two = sha256(b"two")
    body = f"""files :: ExtractFiles(all.data); http :: ParseHTTP(all.data);
        known :: EventFilter(files, "files.sha256 == '{two}' and http.status == 200");
        ProtocolLog(known);"""
    files = files_of(run(fetch(ok(b"one"), ok(b"two"), ok(b"three")), body).records)

    assert pick(files, "tx_id") == [1]


@pytest.mark.parametrize("seed", range(4))
def test_ranges_are_joined_in_any_order(extract, seed):
    spans = [(start, min(start + 3000, len(DATA))) for start in range(0, len(DATA), 2500)]
    Random(seed).shuffle(spans)
    frames = []
    for port, span in enumerate(spans, 1024):
        frames += fetch(partial(DATA, *span), connection=Connection(("10.0.0.1", port)), pieces=7)
    (*parts, whole), stored = extract(frames)

    assert pick(parts, "start", "end", "state") == [(a, b - 1, "TRUNCATED") for a, b in spans]
    assert pick([whole], "sha256", "size", "joined") == [(sha256(DATA), len(DATA), True)]
    assert stored == {DATA}


def test_several_ranges_in_one_response(extract):
    parts = [(content_range(DATA, a, b), DATA[a:b]) for a, b in ((9000, len(DATA)), (0, 9000))]
    kind = b'Content-Type: multipart/byteranges; boundary="%s"' % BOUNDARY
    files, stored = extract(fetch(message(b"HTTP/1.1 206 OK", multipart(*parts), kind), pieces=50))

    assert ([file.get("start") for file in files], stored) == ([9000, 0, None], {DATA})


def test_a_range_that_is_the_whole_file(extract):
    files, stored = extract(fetch(partial(DATA, 0, len(DATA))))

    assert (pick(files, "start", "state"), stored) == ([(0, "CLOSED")], {DATA})


SECOND_HALVES = {
    "same": {},
    "etag": {"response": partial(DATA, 9000, len(DATA), b"ETag: 2")},
    "date": {"response": partial(DATA, 9000, len(DATA), b"Last-Modified: today")},
    "size": {"response": partial(DATA + b"x", 9000, len(DATA) + 1)},
    "overlap": {"response": partial(DATA[::-1], 8000, len(DATA))},
    "coding": {"response": partial(DATA, 9000, len(DATA), GZIP)},
    "host": {"request": get(host=b"example.com")},
    "query": {"request": get(b"/file?2")},
    "server": {"server": ("10.0.0.3", 80)},
    "late": {"delay": 601 * SECOND},
}


@pytest.mark.parametrize("difference", SECOND_HALVES)
def test_ranges_of_different_files_are_not_joined(extract, difference):
    half = SECOND_HALVES[difference]
    first = timed(fetch(partial(DATA, 0, 9000)))
    second = fetch(
        half.get("response", partial(DATA, 9000, len(DATA))),
        request=half.get("request"),
        connection=Connection(("10.0.0.1", 1024), half.get("server", ("10.0.0.2", 80))),
    )
    files, stored = extract(first + timed(second, first[-1].time + half.get("delay", SECOND)))

    assert (len(files), stored) == ((3, {DATA}) if difference == "same" else (2, set()))


def test_early_ranges_have_a_memory_limit(run):
    frames = fetch(partial(DATA, 1000, len(DATA)), partial(DATA, 0, 1000))
    body = "files :: ExtractFiles(all.data, RANGE_MEMORY 10KB);"

    assert run(frames, body, "-h", "files.joined").stdout.strip() == "0"
    assert run(frames, body.replace("10KB", "40KB"), "-h", "files.joined").stdout.strip() == "1"


@pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")
@pytest.mark.parametrize("name", WITH_HTTP or ["absent"])
def test_files_equal_those_of_tshark(weir, shared, tmp_path, name):
    path = shared / "captures" / name
    command = ["tshark", "-Qnr", path, "-o", "tcp.reassemble_out_of_order:true"]
    subprocess.run([*command, "--export-objects", f"http,{tmp_path / 'theirs'}"], check=False)
    theirs = {file.read_bytes() for file in tmp_path.glob("theirs/*")}
    records = weir("conf/files.click", IN=path, FILES="ours").records
    ours = contents_in(tmp_path / "ours")
    assert {f["sha256"] for f in files_of(records) if f["stored"]} == set(map(sha256, ours))

    by_hash, flows_with_gaps = {sha256(content): content for content in ours}, set()
    behind_gaps, headless = set(), set()
    for record in records:
        content = by_hash.get(record["fileinfo"].get("sha256"))
        if record["fileinfo"]["gaps"]:
            flows_with_gaps.add(record["flow_id"])
        elif content and record["flow_id"] in flows_with_gaps:
            behind_gaps.add(content)
        elif content and record["http"]["length"] != 0 and "status" not in record["http"]:
            headless.add(content)
    # tshark reads no further in a connection than its first gap. It exports empty bodies too, and
    # makes an object of each segment of a response that has no head.
    assert ours - theirs <= behind_gaps | headless
    assert all(not other or any(other in whole for whole in headless) for other in theirs - ours)
