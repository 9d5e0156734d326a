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
    def run_graph(frames, body=LOGGED, *arguments, tcp="", classifier="", sink="Discard"):
        graph = f"""require(package "weir");
            FromCapture({capture(frames)}, STOP true) -> FlowClassifier({classifier})
              -> TCPReassembler({tcp}) -> all :: EventDispatcher -> {sink};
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
    last = (NAMED % b"last", b"no line end")
    dialogue = [
        ("client", form(b" \r\n" + multipart(*parts) + b"\r\n") + form(multipart(last)[:-2])),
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
        *[("tricky", tricky), ("empty", b""), ("folded", b"\r\n"), ("last", b"no line end")],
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
    "client": {"client": ("10.0.0.4", 1024)},
    "port": {"server": ("10.0.0.2", 81)},
    "vlan": {"tag": b"\x81\0\0\7"},
    "name": {"response": partial(DATA, 9000, len(DATA), NAMED % b"other")},
    "type": {"response": partial(DATA, 9000, len(DATA), b"Content-Type: a/b")},
    "cookie": {"request": get()[:-2] + b"Cookie: a\r\n\r\n"},
    "user": {"request": get()[:-2] + b"Authorization: a\r\n\r\n"},
    "method": {"request": get().replace(b"GET", b"POST")},
    "late": {"delay": 601 * SECOND},
}


@pytest.mark.parametrize("difference", SECOND_HALVES)
def test_ranges_of_different_files_are_not_joined(extract, difference):
    half = SECOND_HALVES[difference]
    first = timed(fetch(partial(DATA, 0, 9000)))
    second = fetch(
        half.get("response", partial(DATA, 9000, len(DATA))),
        request=half.get("request"),
        connection=Connection(
            half.get("client", ("10.0.0.1", 1024)), half.get("server", ("10.0.0.2", 80))
        ),
    )
    second = [frame[:12] + half.get("tag", b"") + frame[12:] for frame in second]
    files, stored = extract(first + timed(second, first[-1].time + half.get("delay", SECOND)))

    assert (len(files), stored) == ((3, {DATA}) if difference == "same" else (2, set()))


def test_early_ranges_have_a_memory_limit(run):
    frames = fetch(partial(DATA, 1000, len(DATA)), partial(DATA, 0, 1000))
    body = "files :: ExtractFiles(all.data, RANGE_MEMORY 10KB);"

    assert run(frames, body, "-h", "files.joined").stdout.strip() == "0"
    assert run(frames, body.replace("10KB", "40KB"), "-h", "files.joined").stdout.strip() == "1"


FIELD = b'Content-Disposition: form-data; name="password"'
POST = b"POST /login HTTP/1.1"
POST_DATA = {
    "urlencoded": message(POST, b"secret", b"Content-Type: application/x-www-form-urlencoded"),
    "json": message(POST, b"secret", b"Content-Type: application/json; charset=utf-8"),
    "xml": message(b"PATCH / HTTP/1.1", b"secret", b"Content-Type: application/soap+xml"),
    "untyped": message(POST, b"secret"),
    "field": form(multipart((FIELD, b"secret"))),
    "typed field": form(multipart((FIELD + b"\r\nContent-Type: application/json", b"secret"))),
}


@pytest.mark.parametrize("kind", POST_DATA)
def test_post_data_is_a_file_only_on_request(extract, kind):
    frames = upload(POST_DATA[kind], pieces=3)

    assert extract(frames) == ([], set())
    assert extract(frames, LOGGED.replace("files);", "files, POST_DATA true);", 1))[1] == {
        b"secret"
    }


def with_header(request, header):
    return request.replace(b"\r\n", b"\r\n%s\r\n" % header, 1)


A_PART = NAMED % b"a"
HIDDEN = [b"x\n--%s--\nmore" % BOUNDARY, b"x\r\n--%s--more" % BOUNDARY]
# Each has the request, the stored content, and the number of truncated files.
UPLOADS = {
    "put": (message(b"PUT /a HTTP/1.1", b"x", b"Content-Type: text/plain"), b"x", 0),
    "binary": (message(POST, DATA[:600]), DATA[:600], 0),
    "typed": (message(POST, b"x", b"Content-Type: application/octet-stream"), b"x", 0),
    "named": (message(POST, b"x", b"Content-Type: application/json", A_PART), b"x", 0),
    "no boundary": (form(b"--other\r\n%s\r\n\r\nsecret" % FIELD), None, 1),
    "no parameter": (message(POST, b"secret", b"Content-Type: multipart/form-data"), None, 1),
    "range": (
        with_header(form(multipart((FIELD, b"secret"), (A_PART, b"x"))), b"Content-Range: x"),
        b"x",
        0,
    ),
    "bare line feed": (form(multipart((A_PART, HIDDEN[0]))), HIDDEN[0], 0),
    "false end": (form(multipart((A_PART, HIDDEN[1]))), HIDDEN[1], 0),
    "all line feeds": (form(multipart((A_PART, b"x")).replace(b"\r", b"")), b"x", 0),
    "outside": (form(b"before\r\n" + multipart((A_PART, b"x")) + b"after"), b"x", 2),
    "dispositions": (form(multipart((FIELD + b"\r\n" + A_PART, b"x"))), b"x", 0),
    "base64": (
        form(multipart((A_PART + b"\r\nContent-Transfer-Encoding: base64", b"eHl6"))),
        b"xyz",
        0,
    ),
}


@pytest.mark.parametrize("pieces", [1, 10_000])
@pytest.mark.parametrize("kind", UPLOADS)
def test_uploads(extract, kind, pieces):
    request, content, truncated = UPLOADS[kind]
    files, stored = extract(upload(request, pieces=pieces))

    assert stored == ({content} if content else set())
    assert pick(files, "state").count("TRUNCATED") == truncated


@pytest.mark.parametrize("pieces", [1, 10_000])
@pytest.mark.parametrize("pack", [gzip.compress, zlib.compress])
@pytest.mark.parametrize(("content", "state"), [(b"hello", "CLOSED"), (b"jello", "TRUNCATED")])
def test_checksums_are_verified(extract, pack, pieces, content, state):
    body, parts = (
        pack(b, 0).replace(b"hello", content) for b in (b"hello", multipart((A_PART, b"hello")))
    )
    files, _ = extract(fetch(ok(body, GZIP), request=with_header(form(parts), GZIP), pieces=pieces))

    assert pick(files, "state", "size") == [(state, 5)] * 2


OLD, NEW = b"a" * 20, b"b" * 20
STRONG, WEAK = b'ETag: "x"', b'ETag: W/"x"'
LONG = DATA * 4


def in_turn(*responses, **cuts):
    pairs = enumerate(responses, 1024)
    return [f for n, r in pairs for f in fetch(r, connection=Connection(("10.0.0.1", n)), **cuts)]


# Each has the responses and the stored contents.
OVERLAPS = {
    "range first": ([partial(NEW, 5, 20, STRONG), ok(OLD, STRONG)[:-10]], set()),
    "download first": ([ok(OLD, STRONG)[:-10], partial(NEW, 5, 20, STRONG)], set()),
    "agrees": ([ok(OLD)[:-10], partial(OLD, 5, 20)], {OLD}),
    "short download": ([partial(OLD, 0, 10), ok(NEW)[:-12], partial(NEW, 10, 20)], set()),
    "whole between": ([partial(OLD, 0, 10), ok(NEW), partial(NEW, 10, 20)], {NEW}),
    "late conflict": (
        [partial(OLD, 0, 10), partial(OLD[:5] + NEW[5:], 0, 10), partial(NEW, 10, 20)],
        set(),
    ),
    "too long": (
        [
            partial(OLD, 0, 10),
            b"HTTP/1.1 206 x\r\nTransfer-Encoding: chunked\r\n%s\r\n\r\n14\r\n%s\r\n0\r\n\r\n"
            % (content_range(OLD, 10, 20), NEW),
        ],
        set(),
    ),
    "partial 200": ([ok(OLD[:10], content_range(OLD, 0, 10))], set()),
}


@pytest.mark.parametrize("pieces", [1, 10_000])
@pytest.mark.parametrize("kind", OVERLAPS)
def test_only_bytes_that_agree_are_joined(extract, kind, pieces):
    responses, contents = OVERLAPS[kind]

    assert extract(in_turn(*responses, pieces=pieces))[1] == contents


@pytest.mark.parametrize(("tag", "is_joined"), [(STRONG, True), (WEAK, False)])
def test_an_old_overlap_needs_a_strong_version(extract, tag, is_joined):
    frames = in_turn(ok(LONG, tag)[:-10], partial(LONG, 5, len(LONG), tag), pieces=100)

    assert extract(frames)[1] == ({LONG} if is_joined else set())


def test_a_refused_upload_is_not_joined(extract):
    dialogue = []
    for whole, start, status in ((NEW, 10, 403), (OLD, 0, 200), (OLD, 10, 200)):
        header = content_range(whole, start, start + 10)
        dialogue += [
            ("client", message(b"PUT /a HTTP/1.1", whole[:10], header)),
            ("server", message(b"HTTP/1.1 %d x" % status, b"")),
        ]

    assert extract(spoken(Connection(), dialogue))[1] == {OLD}


def test_ranges_are_not_joined_after_lost_responses(extract):
    connection = Connection()
    frames = connection.handshake()
    frames.append(connection.client.send(b"".join(map(get, (b"/a", b"/x", b"/a", b"/b")))))
    frames.append(connection.server.send(partial(OLD, 0, 10)))
    connection.server.send(ok(b"x") + partial(OLD, 10, 20))
    frames.append(connection.server.send(partial(NEW, 10, 20)))
    files, stored = extract(frames + connection.close())

    assert (pick(files, "start"), stored) == ([0, 10], set())


def test_a_tunnel_whose_request_was_lost_is_not_stored(extract):
    connection = Connection()
    frames = connection.handshake()
    connection.client.send(b"CONNECT a:443 HTTP/1.1\r\n\r\n")
    frames += in_segments(connection.server, b"HTTP/1.1 200 OK\r\n\r\n" + DATA)
    files, stored = extract(frames + connection.close())

    assert (pick(files, "state"), stored) == (["TRUNCATED"], set())


def test_the_parts_of_a_form_repeat_little_of_its_head(run):
    request = form(multipart(*[(b"Content-Type: a/b", b"x")] * 1000))
    result = run(upload(request.replace(b"/form", b"/" + b"\xff" * 7000, 1), pieces=50))

    assert len(result.records) == 1000
    assert len(result.stdout) < 2_100_000


@pytest.mark.parametrize("pieces", [1, 10_000])
def test_a_match_names_its_file(run, tmp_path, pieces):
    (tmp_path / "patterns").write_text("1:/MARK/\n")
    body = """files :: ExtractFiles(all.data);
        pdf :: EventFilter(files.data, "files.mimetype == 'application/pdf'");
        hit :: StreamMatch(pdf, PATTERNS patterns); ProtocolLog(hit);"""
    frames = fetch(
        ok(b"MARK"), ok(b"%PDF-1.4 MARK"), ok(b"%PDF-1.4 MARK" + DATA[:900]), pieces=pieces
    )
    files = [record["fileinfo"] for record in run(frames, body).records]

    assert pick(files, "filename", "mimetype", "tx_id") == [
        ("/file", "application/pdf", n) for n in (1, 2)
    ]


@pytest.mark.parametrize("source", ["files.data", "pdf"])
def test_a_match_at_the_start_of_a_file_blocks_its_packet(run, tmp_path, source):
    (tmp_path / "patterns").write_text("1:/%PDF.MARK/\n")
    body = f"""files :: ExtractFiles(all.data);
        pdf :: EventFilter(files.data, "files.mimetype == 'application/pdf'");
        hit :: StreamMatch({source}, PATTERNS patterns); BlockFlow(hit);"""
    c = Connection()
    frames = [*c.handshake(), c.client.send(get())]
    frames += map(c.server.send, [b"HTTP/1.1 200 OK\r\n\r\n%PD", b"F-MARK"])
    run(frames + c.close(), body, classifier="INLINE true", sink="ToCapture(passed.pcap)")
    passed = (tmp_path / "passed.pcap").read_bytes()

    assert (b"%PD" in passed, b"MARK" in passed) == (True, False)


@pytest.mark.parametrize("pieces", [1, 7, 10_000])
def test_files_are_the_same_inline(extract, pieces):
    contents = [b"%PD", b" <html>x", b"text, then \0", b"x" * 257 + b"ustar" + DATA[:900]]
    post = message(b"POST / HTTP/1.1", b"password=secret")
    frames = fetch(*map(ok, contents), request=post, pieces=pieces)
    files, stored = extract(frames, classifier="INLINE true")

    assert (files, stored) == (extract(frames)[0], set(contents))


def test_a_filter_under_the_whole_element_logs_each_file_once(extract):
    body = """files :: ExtractFiles(all.data, files);
        named :: EventFilter(files, "files.filename == '/file'"); ProtocolLog(named);"""
    files, _ = extract(fetch(ok(DATA), pieces=20), body)

    assert pick(files, "size") == [len(DATA)]


@pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")
@pytest.mark.parametrize("name", WITH_HTTP or ["absent"])
def test_files_equal_those_of_tshark(weir, shared, tmp_path, name):
    path = shared / "captures" / name
    command = ["tshark", "-Qnr", path, "-o", "tcp.reassemble_out_of_order:true"]
    subprocess.run([*command, "--export-objects", f"http,{tmp_path / 'theirs'}"], check=False)
    theirs = {file.read_bytes() for file in tmp_path.glob("theirs/*")}
    records = weir("conf/files.click", IN=path, FILES="ours", POST_DATA="true").records
    records = [record for record in records if record["event_type"] == "fileinfo"]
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
