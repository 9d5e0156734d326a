"""HTTP/2's records, files and errors, in scripted connections."""

import random

import pytest

from support import http2 as h2
from support.connection import Connection, numbered
from support.dialogues import spoken
from support.files import files_of, sha256
from support.http2 import PREFACE, frame, get, head, header_block, literal, ok, settings
from support.http2_dialogue import END, EVERYTHING, TEXT
from support.monitor import REQUIRE, pick

CHAIN = f"""{REQUIRE}
FromCapture("$IN", STOP true) -> FlowClassifier -> TCPReassembler -> all :: EventDispatcher
  -> Discard;
"""
GRAPH = f"""{CHAIN}
ProtocolLog(app); app :: ParseProtocol(all.data, any);
ProtocolLog(files); files :: ExtractFiles(all.data);
AnomalyLog(all.error); FlowLog(all.end);
"""
HELLO = [("client", PREFACE), ("server", settings({}))]


def added(name, value):
    return header_block([(name, value)], added=True)


def get_with(block, stream):
    return frame(h2.HEADERS, END, stream, b"\x82\x04" + literal(b"/%d" % stream) + block)


@pytest.fixture
def run(weir, capture):
    return lambda frames, graph=GRAPH: weir(graph, IN=capture(frames))


def lossy(turns):
    """The capture lacks the turns named "lost request" and "lost", which is the server's."""
    c = Connection()
    frames = c.handshake()
    for name, data in turns:
        if name.startswith("lost"):
            (c.client if name == "lost request" else c.server).send(data)
        else:
            frames.append(getattr(c, name).send(data))
    return frames + c.close()


def exchanges(result):
    return pick(result.of_type("http"), "http.url", "http.status")


def contents(result):
    return [(f.get("filename"), f["size"], f.get("sha256")) for f in files_of(result.records)]


def whole(name, content):
    return name, len(content), sha256(content)


def errors(result):
    return [e for e in pick(result.of_type("anomaly"), "anomaly.event") if e != "gap"]


def headers(listed):
    return [(h["name"], h["value"]) if "name" in h else h for h in listed]


def test_each_stream_and_each_frame_of_the_connection_is_a_transaction(run):
    result = run(spoken(Connection(), EVERYTHING))

    records = result.of_type("http")
    by_stream = {r["http"]["http2"]["stream_id"]: r["http"] for r in records}
    assert pick(records, "tx_id", "http.http2.stream_id", "http.url", "http.status") == [
        *[(0, 0, None, None), (1, 0, None, None), (5, 2, "/pushed", 200), (2, 1, "/zip", 200)],
        *[(3, 3, "/up", 204), (7, 0, None, None), (4, 5, "/cut", 200)],
    ]
    assert records[0]["http"]["http2"]["request"]["settings"] == [
        {"settings_id": "SETTINGSHEADERTABLESIZE", "settings_value": 8192},
        {"settings_id": "SETTINGSENABLEPUSH", "settings_value": 1},
    ]
    assert (by_stream[1]["hostname"], by_stream[1]["http_user_agent"]) == ("h.example", "u/1")
    assert headers(by_stream[1]["response_headers"])[-1] == ("grpc-status", "0")
    assert headers(by_stream[2]["response_headers"])[:2] == [
        (":method", "GET"),
        (":path", "/pushed"),
    ]
    assert headers(by_stream[3]["request_headers"]) == [
        {"table_size_update": 8192},
        *[(":method", "PUT"), (":path", "/up")],
    ]
    assert headers(by_stream[3]["response_headers"]) == [(":status", "100"), (":status", "204")]
    assert [by_stream[n]["http2"]["request"] for n in (3, 5, 0)] == [
        *[{"priority": 15}, {"error_code": "Cancel"}, {"error_code": "ENHANCEYOURCALM"}]
    ]
    assert contents(result) == [
        *[whole("/up", b"upload"), whole("/pushed", b"pushed"), whole("/zip", TEXT)],
        ("/cut", 8, None),
    ]
    assert (errors(result), pick(result.of_type("flow"), "app_proto")) == ([], ["http2"])


@pytest.mark.parametrize(("pieces", "seed"), [(2, 1), (5, 2), (9, 3), (10_000, None)])
def test_records_do_not_depend_on_segments(run, pieces, seed):
    def found(*how):
        records = run(spoken(Connection(), EVERYTHING, *how)).records
        return [(r.get("http"), r.get("fileinfo")) for r in records if "http" in r]

    assert found(pieces, seed and random.Random(seed)) == found()


def test_each_body_is_a_stream(run, tmp_path):
    graph = CHAIN + "h2 :: ParseProtocol(all.data, http2); StreamDump(h2.body, bodies);"

    run(spoken(Connection(), EVERYTHING), graph)

    bodies = {path.read_bytes() for path in (tmp_path / "bodies").iterdir()}
    assert bodies - {b""} == {b"upload", TEXT, b"pushed", b"partlate"}


UPGRADE = (
    b"GET /first HTTP/1.1\r\nHost: h\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAAD_\r\n\r\n",
    b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: h2c\r\n\r\n",
)


@pytest.mark.parametrize("pieces", [1, 10_000])
@pytest.mark.parametrize("protocol", ["any", "http2"])
def test_an_upgraded_request_is_stream_1(run, protocol, pieces):
    turns = [
        *[("client", UPGRADE[0]), ("server", UPGRADE[1] + settings({3: 9}) + ok(b"one"))],
        *[("client", PREFACE + get(b"/second", 3)), ("server", ok(b"two", 3))],
    ]

    result = run(spoken(Connection(), turns, pieces), GRAPH.replace("any", protocol))

    assert exchanges(result) == [
        *[("/first", 101)] * (protocol == "any"),
        *[(None, None), (None, None), ("/first", 200), ("/second", 200)],
    ]
    assert pick(result.of_type("http"), "http.http2.request.settings")[-4] == [
        {"settings_id": "SETTINGSMAXCONCURRENTSTREAMS", "settings_value": 255}
    ]
    assert contents(result) == [whole("/first", b"one"), whole("/second", b"two")]


@pytest.mark.parametrize(
    "opening",
    [
        [("server", settings({3: 1})), ("client", PREFACE)],
        [("client", b"PROXY TCP4 192.0.2.1 192.0.2.2 1 80\r\n"), *HELLO],
        [("client", b"\4\1\0\x50\1\2\3\4me\0"), ("server", b"\0\x5a" + bytes(6)), *HELLO],
        [
            ("client", b"CONNECT h:80 HTTP/1.1\r\n\r\n"),
            ("server", b"HTTP/1.1 200 OK\r\n\r\n"),
            *HELLO,
        ],
    ],
    ids=["server first", "proxy", "socks", "tunnel"],
)
@pytest.mark.parametrize("pieces", [1, 10_000])
def test_it_is_found_after_other_openings(run, opening, pieces):
    turns = [*opening, ("client", get(b"/a")), ("server", ok(b"x"))]

    result = run(spoken(Connection(), turns, pieces))

    assert (exchanges(result)[-1], errors(result)) == (("/a", 200), [])


@pytest.mark.parametrize("first", [frame(h2.SETTINGS, 0x80, 0), frame(0x42, 0, 0, b"x"), b""])
def test_a_server_cannot_hide_behind_unusual_frames(run, first):
    reply = first + frame(h2.HEADERS, 0x44, 1, b"\x88") + frame(h2.DATA, 0x41, 1, b"x")

    result = run(lossy([("client", PREFACE + get(b"/a")), ("server", reply)]))

    assert contents(result) == [whole("/a", b"x")]


def test_other_protocols_are_not_taken_for_it(run):
    firsts = [PREFACE[:20] + b"x" * 9, bytes(40), settings({}), b"\0\0\0\x04\xffSMB" + bytes(20)]
    frames = [
        segment
        for c, first in zip(numbered(4), firsts, strict=True)
        for segment in spoken(c, [("server", first), ("client", first)])
    ]
    midstream = [c.client.send(first) for c, first in zip(numbered(9)[5:], firsts, strict=True)]

    assert "http2" not in pick(run(frames + midstream).of_type("flow"), "app_proto")


def test_secrets_are_not_logged(run):
    secrets = [(b"authorization", b"Basic s3cret"), (b"proxy-authorization", b"s3cret s3cret")]
    secrets += [(b"cookie", b"s3cret"), (b"X-Auth-Token", b"s3cret")]
    reply = ok(b"x", 1, (b"set-cookie", b"s3cret"))

    result = run(lossy([*HELLO, ("client", get(b"/", 1, *secrets)), ("server", reply)]))

    logged = dict(headers(result.of_type("http")[0]["http"]["request_headers"]))
    assert (logged["authorization"], logged["cookie"]) == ("Basic ***", "***")
    assert "s3cret" not in result.stdout


def test_ranges_are_joined(run):
    def part(stream, start, stop):
        given = (b"content-range", b"bytes %d-%d/%d" % (start, stop - 1, len(TEXT)))
        body = frame(h2.DATA, h2.END_STREAM, stream, TEXT[start:stop])
        return head(stream, given, status=b"206") + body

    turns = [("client", get(b"/f", 1) + get(b"/f", 3))]
    turns += [("server", part(3, 500, len(TEXT)) + part(1, 0, 500))]

    assert contents(run(spoken(Connection(), HELLO + turns, 7)))[-1] == whole("/f", TEXT)


def test_the_dynamic_table_follows_its_size(run):
    big = b"v" * 6000
    grow, empty = h2.integer(0x20, 5, 8192), b"\x20"
    requests = [grow + added(b"a", big), b"\xbe", empty + grow + b"\xbe"]
    turns = [("client", get_with(block, 2 * n + 1)) for n, block in enumerate(requests)]

    result = run(spoken(Connection(), HELLO + turns, 9))

    listed = pick(result.of_type("http"), "http.request_headers")
    assert [("a", big.decode()) in headers(each) for each in listed] == [True, True, False]
    assert errors(result) == ["bad_message"]


def test_a_gap_inside_a_frame_loses_only_its_bytes(run):
    first = ok(b"0123456789")
    turns = [("client", get(b"/a") + get(b"/b", 3)), ("server", first[:-7]), ("lost", first[-7:-2])]

    result = run(lossy([*HELLO, *turns, ("server", first[-2:] + ok(b"next", 3))]))

    assert exchanges(result) == [("/a", 200), ("/b", 200)]
    assert (contents(result), errors(result)) == ([("/a", 10, None), whole("/b", b"next")], [])


def test_after_lost_frames_only_the_newer_entries_of_the_table_are_used(run):
    lost = get_with(added(b"x-lost", b"1"), 3) + get_with(b"", 5)
    turns = [("client", get_with(added(b"x-old", b"0"), 1)), ("lost request", lost[:-4])]
    # Entry 62 is the lost one, then a value under its name, and then the new one.
    later = get_with(b"\xbe\x7e" + literal(b"2") + added(b"x-new", b"3"), 7)
    turns += [("client", lost[-4:] + later + get_with(b"\xbe\xbf\xc0\xc1", 9))]

    result = run(lossy(HELLO + turns))

    assert [headers(each)[1:] for each in pick(result.of_type("http"), "http.request_headers")] == [
        [(":path", "/1"), ("x-old", "0")],
        [(":path", "/7"), ("x-new", "3")],
        [(":path", "/9"), ("x-new", "3")],
    ]
    assert errors(result) == []


@pytest.mark.parametrize("server_first", [False, True])
def test_it_is_found_in_midstream(run, server_first):
    c = Connection(("10.0.0.1", 40000), ("10.0.0.2", 50051))
    earlier = frame(h2.DATA, 0, 7, b"old") + ok(b"early", 9)
    frames = [c.server.send(earlier)] if server_first else []
    frames += [c.client.send(frame(h2.PING, 0, 0, bytes(8)) + get(b"/a", 11))]
    frames += [c.server.send(b"the rest of a frame" * (not server_first) + ok(b"x", 11))]

    result = run(frames)

    assert ("/a", 200) in exchanges(result)
    assert (contents(result)[-1], errors(result)) == (whole("/a", b"x"), [])


@pytest.mark.parametrize(("seen", "expected"), [("client", ("/a", None)), ("server", (None, 200))])
def test_one_direction_is_enough(run, seen, expected):
    c, streams = Connection(), range(1, 601, 2)
    end = getattr(c, seen)
    messages = [get(b"/a", n) if seen == "client" else ok(b"x", n) for n in streams]
    opening = PREFACE if seen == "client" else settings({3: 1})
    frames = [
        end.send(flags="S" if seen == "client" else "SA"),
        *map(end.send, [opening, *messages]),
    ]

    result = run(frames)

    assert (exchanges(result).count(expected), errors(result)) == (len(streams), [])


BOMB = h2.integer(0x20, 5, 1 << 16) + added(b"a", b"v" * 60_000) + b"\xbe" * 20
FAULTS = {
    "interrupted block": (frame(h2.HEADERS, 0, 1, b"\x82"), "bad_message", True),
    "lone continuation": (frame(h2.CONTINUATION, 4, 1, b"\x82"), "bad_message", True),
    "corrupt block": (frame(h2.HEADERS, END, 1, b"\x82\x00\x7f"), "bad_message", True),
    "bad huffman code": (frame(h2.HEADERS, END, 1, b"\x04\x81\x00"), "bad_message", True),
    "unknown entry": (frame(h2.HEADERS, END, 1, b"\x82\xc0"), "bad_message", True),
    "header bomb": (frame(h2.HEADERS, END, 1, BOMB), "message_limit", True),
    "endless block": (
        frame(h2.HEADERS, 0, 1, b"\x82")
        + frame(h2.CONTINUATION, 0, 1, b"\x20" * 16_000) * 66
        + frame(h2.CONTINUATION, 4, 1),
        "message_limit",
        True,
    ),
    "too many settings": (settings(dict.fromkeys(range(300), 0)), "message_limit", True),
    "too many open bodies": (
        b"".join(frame(h2.HEADERS, 4, n, b"\x83") for n in range(1, 2 * 4096, 2)),
        "message_limit",
        True,
    ),
    "line break": (get(b"/", 1, (b"a", b"b\r\nc: d")), "bad_message", False),
    "short frame": (frame(h2.RST_STREAM, 0, 1, b"\0"), "bad_message", False),
    "too much padding": (frame(h2.DATA, h2.PADDED, 1, b"\x09x"), "bad_message", False),
    "data after the end": (get(b"/") + frame(h2.DATA, 0, 1, b"x"), "bad_message", False),
    "wrong length": (h2.request([(b"content-length", b"9")], b"x"), "bad_message", False),
    "rapid reset": (b"".join(get(b"/", n) + h2.cancel(n) for n in range(1, 9000, 2)), None, False),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_blocks_only_if_it_hides_something(run, monitor, name):
    fault, error, blocks = FAULTS[name]
    turns = [*HELLO, ("client", fault), ("client", get(b"/after", 10_001))]
    frames = spoken(Connection(), turns, 1 + len(fault) // 30_000)
    reader = "h2 :: ParseProtocol(every.data, http2); EventLog(h2.request, requests.json);"

    result = run(frames)
    inline = monitor(frames, reader, classifier="INLINE true")

    assert (errors(result), bool(inline.dropped)) == ([error] if error else [], blocks)
    assert ("/after", None) in exchanges(result)


def test_an_evicted_connection_goes_on(run):
    first, *others = numbered(40)
    frames = [*first.handshake(), first.client.send(PREFACE + get(b"/a"))]
    frames += [first.server.send(settings({}) + head() + frame(h2.DATA, 0, 1, b"x"))]
    for c in others:
        frames += [*c.handshake(), c.client.send(PREFACE + get(b"/", 1, (b"a", b"v" * 40_000)))]
    frames += [first.client.send(get(b"/b", 3)), first.server.send(ok(b"y", 3))]

    result = run(frames, GRAPH.replace("any", "any, MEMORY 1MB"))

    assert ("/b", 200) in exchanges(result)
    assert (contents(result), errors(result)) == (
        [("/a", 1, None), whole("/b", b"y")],
        ["state_evicted"],
    )
