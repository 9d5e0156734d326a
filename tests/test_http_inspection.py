"""Rules read an HTTP body as its receiver will, and honest messages pass."""

import itertools
import random

import pytest

from support.connection import Connection, numbered
from support.http_forms import (
    CHUNKED,
    OK,
    PUT,
    REQUEST_FORMS,
    RESPONSE_FORMS,
    RULES,
    WORD,
    brotli,
    chunks,
    gzipped,
    message,
    sized,
)
from support.ids import rules
from support.rule_graphs import judge

GET = b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"
GZIP = b"Content-Encoding: gzip"


def talk(connection, *turns, size=1400):
    """The ends take turns, client first."""
    frames = connection.handshake()
    for end, data in zip(itertools.cycle([connection.client, connection.server]), turns):
        frames += [end.send(data[at : at + size]) for at in range(0, len(data), size)]
    return frames + connection.close()


@pytest.fixture
def inspect(each_host, capture, tmp_path):
    """Runs frames through a shipped graph, inline by default."""
    (tmp_path / "word.rules").write_text(RULES)

    def run(frames, graph="conf/ips.click", **parameters):
        return each_host(graph, IN=capture(frames), RULES="word.rules", **parameters)

    return run


def anomalies(result):
    return [
        (each["anomaly"]["event"], each["anomaly"]["action"]) for each in result.of_type("anomaly")
    ]


def alerts(result):
    return [each["alert"]["signature_id"] for each in result.of_type("alert")]


def blocked(record):
    return record[record["event_type"]]["action"] == "blocked"


@pytest.mark.parametrize("is_request", [False, True], ids=["response", "request"])
def test_every_form_of_a_body(inspect, is_request):
    forms = REQUEST_FORMS if is_request else RESPONSE_FORMS
    connections = numbered(len(forms))
    names = {each.client.address[0]: name for each, name in zip(connections, forms, strict=True)}

    def run(text, graph):
        frames = []
        for old, form in zip(connections, forms.values(), strict=True):
            turns = [form.build(PUT, text)] if is_request else [GET, form.build(OK, text)]
            frames += talk(Connection(old.client.address), *turns)
        return inspect(frames, graph)

    def names_in(records):
        return {names.get(each["src_ip"]) or names[each["dest_ip"]] for each in records}

    hostile = b"Some text, then %s and more text" % WORD
    ambiguous = {name for name, form in forms.items() if form.ambiguous}
    passive = run(hostile, "conf/ids.click")
    assert names_in(passive.of_type("alert")) - ambiguous == set(forms) - ambiguous
    assert names_in(passive.of_type("anomaly")) >= ambiguous
    assert names_in(filter(blocked, run(hostile, "conf/ips.click").records)) == set(forms)
    honest = run(hostile.replace(WORD, b"something"), "conf/ips.click")
    assert names_in(filter(blocked, honest.records)) == ambiguous


def test_a_padded_length_leaves_no_doubt(inspect):
    upload = PUT + b"\r\nContent-Length: 14   \r\n\r\nGET / HTTP/1.1"
    assert inspect(talk(Connection(), upload, sized(OK, b""))).records == []


@pytest.mark.parametrize("size", [1400, 1])
@pytest.mark.parametrize("excess", [b"x", b"th", b"h", b"HTTP", b"see http", b"see http/1"])
def test_excess_bytes_that_end_like_a_status_line_do_not_block(inspect, excess, size):
    def run(text):
        turns = [GET, sized(OK, b"<p>wi") + excess, GET, sized(OK, gzipped(text), GZIP)]
        result = inspect(talk(Connection(), *turns, size=size))
        return alerts(result), anomalies(result)

    assert run(b"fine") == ([], [("bad_message", "allowed")])
    assert run(WORD)[0] == [1]


@pytest.mark.parametrize("excess", [b"", b"x"])
@pytest.mark.parametrize("cut", [1, 4, 6])
def test_a_status_line_that_spans_a_request_is_blocked(inspect, excess, cut):
    reply = sized(OK, b"fine")
    frames = talk(Connection(), GET, reply + excess + reply[:cut], GET, reply[cut:])
    assert ("bad_message", "blocked") in anomalies(inspect(frames))


@pytest.mark.parametrize("size", [1400, 1])
@pytest.mark.parametrize("before", [[], [GET, sized(OK, b"")]], ids=["first", "second"])
@pytest.mark.parametrize(
    "option",
    [
        'content:"FORBIDDEN"; http_uri;',
        'content:"GET"; http_method; content:"%46"; http_raw_uri;',
        'pcre:"/DEN$/U";',
        "urilen:>9;",
    ],
)
def test_a_request_line_is_blocked_as_soon_as_it_is_whole(weir, option, before, size):
    frames = talk(Connection(), *before, b"GET /%46ORBIDDEN HTTP/1.1\r\n", size=size)
    seen = judge(weir, rules(option, action="drop"), frames, inline=True)
    assert (seen.sids, seen.actions, seen.anomalies) == ([1], ["blocked"], [])
    assert seen.passed == frames[:-4]


@pytest.mark.parametrize(
    "text",
    [
        'drop tcp any any -> any any (uricontent:"/a"; content:!"Key"; http_header; sid:1;)',
        'drop tcp any any -> any any (uricontent:"/a"; sid:1;)\n'
        'pass tcp any any -> any any (content:"Key"; http_header; sid:2;)',
        'drop tcp any any -> any any (uricontent:"/a"; flowbits:isnotset,k; sid:1;)\n'
        'alert tcp any any -> any any (content:"Key"; http_header; flowbits:set,k; sid:2;)',
    ],
    ids=["negation", "pass", "flowbit"],
)
def test_a_request_line_is_not_blocked_if_a_header_may_allow_it(weir, text):
    frames = talk(Connection(), b"GET /a HTTP/1.1\r\nKey: 1\r\n\r\n", size=17)
    assert judge(weir, text, frames, inline=True).passed == frames


def test_a_body_in_answer_to_head_is_inspected(inspect):
    frames = talk(Connection(), b"HEAD / HTTP/1.1\r\n\r\n", sized(OK, gzipped(WORD), GZIP))
    assert alerts(inspect(frames)) == [1]


@pytest.mark.parametrize(
    ("body", "action"), [(b"plain text", "allowed"), (b"\x1f\x9d\x90FN", "blocked")]
)
def test_an_unknown_coding_is_reported(inspect, body, action):
    frames = talk(Connection(), GET, sized(OK, body, b"Content-Encoding: compress"))
    assert anomalies(inspect(frames)) == [("bad_encoding", action)]


AWS = b"Content-Encoding: aws-chunked"
SIGNED = b"%x;chunk-signature=" + b"5e" * 32
CHECKSUM = b"x-amz-checksum-crc32:sOO8/Q==\r\n"
S3_UPLOADS = {
    "signed": lambda data: sized(PUT, chunks(data, SIGNED), AWS),
    "padded": lambda data: sized(PUT, chunks(data, SIGNED + b"5e" * 39 + b"**"), AWS),
    "in_chunks": lambda data: message(PUT, chunks(chunks(data, trailer=CHECKSUM)), AWS, CHUNKED),
    "gzip_first": lambda data: sized(
        PUT, chunks(gzipped(data), trailer=CHECKSUM), GZIP + b",aws-chunked"
    ),
    "gzip_last": lambda data: sized(PUT, chunks(gzipped(data), SIGNED), AWS + b",gzip"),
    "gzip_outside": lambda data: sized(PUT, gzipped(chunks(data)), AWS + b",gzip"),
    "no_label": lambda data: sized(
        PUT, chunks(data, SIGNED), b"X-Amz-Content-Sha256: STREAMING-AWS4-HMAC-SHA256-PAYLOAD"
    ),
}


@pytest.mark.parametrize("size", [1400, 1])
@pytest.mark.parametrize("name", S3_UPLOADS)
def test_an_s3_upload_is_read_without_its_chunks(inspect, name, size):
    def run(word):
        upload = S3_UPLOADS[name](bytes(range(256)) + word + bytes(range(256)))
        result = inspect(talk(Connection(), upload, sized(OK, b""), size=size))
        return alerts(result), anomalies(result)

    assert run(b"something") == ([], [])
    assert run(WORD) == ([2], [])


@pytest.mark.parametrize("size", [1400, 1])
@pytest.mark.parametrize(
    ("body", "is_blocked"),
    [
        (b"\0\1 no chunks", False),
        (b"face to face", False),
        (b"face " + WORD, True),
        (chunks(WORD, b"%x;other"), True),
        (chunks(WORD, b" %x"), True),
        (b"1\r\na\r\n1;%s\r\nb\r\n0\r\n\r\n" % WORD, True),
        (b"1\r\na\r\n" + chunks(WORD, b"%x;other"), True),
        (chunks(b"fine", trailer=b"x-amz-checksum-crc32:%s\r\n" % WORD), True),
        (chunks(b"fine") + WORD, True),
    ],
)
def test_the_framing_of_an_s3_upload_hides_nothing(inspect, body, is_blocked, size):
    result = inspect(talk(Connection(), sized(PUT, body, AWS), size=size))
    assert any(map(blocked, result.records)) == is_blocked


def test_a_download_that_kept_the_label_of_its_s3_upload_is_read_as_it_is(inspect):
    assert inspect(talk(Connection(), GET, sized(OK, b"1\n\0\1\2\n", AWS))).records == []
    assert alerts(inspect(talk(Connection(), GET, sized(OK, b"\0" + WORD, AWS)))) == [1]


@pytest.mark.parametrize(
    ("graph", "action"), [("conf/ips.click", "blocked"), ("conf/ids.click", "allowed")]
)
def test_a_bomb_is_cut_short_with_a_record(inspect, graph, action):
    bomb = gzipped(gzipped(bytes(10 << 20)) * 1000)
    frames = talk(Connection(), GET, sized(OK, brotli(bomb), b"Content-Encoding: gzip, gzip, br"))
    assert anomalies(inspect(frames, graph)) == [("message_limit", action)]


def test_a_head_beyond_the_limit_is_blocked_with_a_record(inspect):
    frames = talk(Connection(), sized(PUT, WORD, b"X-Pad: " + b"a" * (1 << 20)))
    assert anomalies(inspect(frames)) == [("message_limit", "blocked")]


@pytest.mark.parametrize(
    "data",
    [b"Jan 1 web: GET /a HTTP/1.1\n" * 50_000, b"\0\1HTTP/1.1 200 OK\r\n\0\2\n\r\3\n\n\4"],
    ids=["log", "program"],
)
def test_a_start_line_in_other_data_does_not_block_a_connection_that_was_picked_up(inspect, data):
    assert inspect(talk(Connection(), data, data)[3:]).records == []


@pytest.mark.parametrize("count", [71, 2000])
def test_a_reply_in_a_deep_pipeline_is_inspected(inspect, count):
    requests = b"HEAD / HTTP/1.1\r\n\r\n" + GET * count
    replies = OK + b"\r\nContent-Length: 999999\r\n\r\n" + sized(OK, b"fine") * (count - 1)
    result = inspect(talk(Connection(), requests, replies + sized(OK, gzipped(WORD), GZIP)))
    assert (alerts(result), anomalies(result)) == ([1], [])


def downloads_at_once(count, ending):
    reply = sized(OK, gzipped(random.Random(1).randbytes(200).hex().encode() + ending), GZIP)
    connections = numbered(count)
    frames = []
    for each in connections:
        frames += [*each.handshake(), each.client.send(GET), each.server.send(reply[:-40])]
    return frames + [each.server.send(reply[-40:]) for each in connections]


def test_ten_thousand_downloads_at_once_are_all_inspected(inspect):
    result = inspect(downloads_at_once(10_000, WORD), MEMORY="2GB")
    assert (alerts(result), anomalies(result)) == ([1] * 10_000, [])


def test_a_download_whose_decoder_was_evicted_is_blocked(each_host, capture):
    graph = f"""require(package "weir");
        FromCapture({capture(downloads_at_once(20, b""))}, STOP true)
          -> FlowClassifier(INLINE true) -> TCPReassembler -> all :: EventDispatcher -> Discard;
        http :: ParseHTTP(all.data, MEMORY 1MB);
        EventLog(http.body, bodies.json); AnomalyLog(all.error);"""
    found = anomalies(each_host(graph))
    assert set(found) == {("state_evicted", "blocked")}
    assert 5 < len(found) < 20


PROXY_2 = b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c" + bytes(12)
PREAMBLES = {
    "proxy1": [b"PROXY TCP4 192.0.2.7 10.0.0.2 51000 80\r\n"],
    "proxy2": [PROXY_2],
    "socks4": [b"\4\1\0P\1\2\3\4user\0", b"\0\x5a" + bytes(6), b""],
    "socks5": [b"\5\1\0", b"\5\0", b"\5\1\0\3\4host\0P", b"\5\0\0\1" + bytes(6), b""],
}


@pytest.mark.parametrize("name", PREAMBLES)
def test_what_follows_a_preamble_is_inspected_and_logged(inspect, each_host, capture, name):
    *turns, last = PREAMBLES[name]
    frames = talk(Connection(), *turns, last + b"GET /%46ORBIDDEN HTTP/1.1\r\n\r\n", sized(OK, b""))
    assert alerts(inspect(frames)) == [3]
    assert transactions(each_host, capture, frames) == [("/%46ORBIDDEN", 200)]


def transactions(host, capture, frames):
    records = host("conf/protocols.click", IN=capture(frames)).of_type("http")
    return [(each["http"].get("url"), each["http"].get("status")) for each in records]


def test_a_request_after_a_refused_upload_is_inspected_and_logged(inspect, each_host, capture):
    upload = PUT + b"\r\nExpect: 100-continue\r\nContent-Length: 5000\r\n\r\n"
    turns = [upload, sized(b"HTTP/1.1 401 No", b"no"), GET.replace(b"/", b"/" + WORD, 1)]
    frames = talk(Connection(), *turns, sized(OK, b""))
    assert alerts(inspect(frames)) == [3]
    assert transactions(each_host, capture, frames) == [("/upload", 401), ("/FORBIDDEN", 200)]


def exchanges(count, method=b"GET"):
    """The handshake, then request `/n` and its response 20n in turn, then the close."""
    connection = Connection()
    opening, frames = connection.handshake(), []
    for number in range(count):
        reply = sized(b"HTTP/1.1 %d X" % (200 + number), b"ok")
        frames.append(connection.client.send(b"%s /%d HTTP/1.1\r\n\r\n" % (method, number)))
        frames.append(connection.server.send(reply[:-2] if method == b"HEAD" else reply))
    return opening, frames, connection.close()


@pytest.mark.parametrize("count", [1, 2, 3])
def test_pairs_survive_any_lost_messages(weir, capture, count):
    opening, frames, close = exchanges(4)
    for lost in itertools.combinations(range(6), count):
        kept = [frame for at, frame in enumerate(frames) if at not in lost]
        expected = {
            (None if 2 * n in lost else f"/{n}", None if 2 * n + 1 in lost else 200 + n)
            for n in range(4)
        }
        found = transactions(weir, capture, opening + kept + close)
        assert sorted(found, key=str) == sorted(expected - {(None, None)}, key=str), lost


@pytest.mark.parametrize("method", [b"GET", b"HEAD"])
@pytest.mark.parametrize("swapped", [0, 1, 2])
def test_a_reply_that_is_captured_before_its_request(each_host, capture, method, swapped):
    opening, frames, close = exchanges(3, method)
    frames.insert(2 * swapped, frames.pop(2 * swapped + 1))
    found = transactions(each_host, capture, opening + frames + close)
    assert found == [("/0", 200), ("/1", 201), ("/2", 202)]
