"""Rules on HTTP/2's headers, bodies and frames, and the transactions that HTTP's alerts carry."""

import pytest

from support import http2 as h2
from support.connection import Connection
from support.dialogues import spoken
from support.http2 import PREFACE, frame, get, ok, settings
from support.http2_dialogue import EVERYTHING
from support.ids import inspect, rules, talk
from support.monitor import pick

# Options, and the streams on which they match. A frame of the connection has stream 0.
MATCHES = [
    ('http.uri; content:"/zip";', [1]),
    ('http.method; content:!"GET";', [3]),
    ('http.host; content:"h.example"; endswith;', [1, 5]),
    ('http.host.raw; content:"H.example:81";', [1, 5]),
    ('http.user_agent; content:"u/1";', [1]),
    ('http.request_line; content:"PUT /up HTTP/2|0d 0a|"; bsize:16;', [3]),
    ('http.header; content:":method: PUT|0d 0a|:path: /up|0d 0a|"; bsize:26;', [3]),
    ('http.header_names; content:"|0d 0a|user-agent|0d 0a 0d 0a|";', [1]),
    ('http.stat_code; content:"204";', [3]),
    ('http.response_header; content:"grpc-status: 0";', [1]),
    ('http.response_header; content:":path: /pushed";', [2]),
    ('http2.header_name; content:"content-encoding";', [1]),
    ('http.uri; content:"/up"; http.request_body; content:"upload"; bsize:6;', [3]),
    ('http.stat_code; content:"200"; file.data; content:"line 899";', [1]),
    ('file.data; content:"partlate";', [5]),
    ("http2.frametype:GOAWAY;", [0]),
    ("http2.frametype:PUSHPROMISE;", [2]),
    ('http2.frametype:CONTINUATION; http.uri; content:"/up";', [3]),
    ("http2.frametype:66;", [1]),
    ("http2.errorcode:CANCEL;", [5]),
    ("http2.errorcode:ENHANCE_YOUR_CALM;", [0]),
    ("http2.errorcode:NO_ERROR;", []),
    ("http2.priority:10-20;", [3]),
    ("http2.priority:>15;", []),
    ("http2.window:<1000;", [5]),
    ("http2.size_update:>4096;", [3]),
    ("http2.settings:SETTINGS_ENABLE_PUSH=1;", [0]),
    ("http2.settings:SETTINGS_ENABLE_PUSH=0;", []),
    ("http2.settings:SETTINGS_HEADER_TABLE_SIZE>4096;", [0]),
    ("http2.settings:SETTINGS_MAX_CONCURRENT_STREAMS;", [0]),
]


@pytest.mark.parametrize("pieces", [1, 10_000])
def test_each_keyword_matches_its_streams(weir, pieces):
    text = rules(*(options for options, _ in MATCHES), protocol="http2")

    seen = inspect(weir, text, spoken(Connection(), EVERYTHING, pieces), "DIALECT suricata")

    found = sorted(pick(seen.alerts, "alert.signature_id", "http.http2.stream_id"))
    assert [
        (options, [stream for sid, stream in found if sid == number])
        for number, (options, _) in enumerate(MATCHES, 1)
    ] == MATCHES


@pytest.mark.parametrize(
    "options", ["http2.frametype:BYE;", "http2.priority:300;", "http2.settings:SETTINGS_SPEED=1;"]
)
def test_a_wrong_argument_is_refused(weir, options):
    text = rules(options, 'http.uri; content:"x";', protocol="http2")

    assert "sid 1" in inspect(weir, text, [], "DIALECT suricata").stderr


@pytest.mark.parametrize(
    ("dialect", "options"),
    [
        ("snort2", 'content:"/admin"; http_uri; content:"evil"; http_cookie;'),
        ("snort3", 'http_uri; content:"/admin"; http_header; content:"x-a: 1",depth 6;'),
        ("suricata", 'http.uri; content:"/admin"; http.cookie; content:"a, evil";'),
        ("snort2", 'flow:to_client; file_data; content:"hidden";'),
        ("snort3", 'flow:to_client; file_data; content:"hidden";'),
    ],
)
def test_each_dialect_blocks_http2(weir, dialect, options):
    def conversation(path, second_half):
        request = get(path, 1, (b"x-a", b"1"), (b"cookie", b"a"), (b"cookie", b"evil"))
        reply = h2.head() + frame(h2.DATA, 0, 1, b"hid") + frame(h2.DATA, 1, 1, second_half)
        return talk(PREFACE + request, settings({}) + reply)

    def is_blocked(frames):
        text = rules(options, action="drop")
        seen = inspect(weir, text, frames, f"DIALECT {dialect}", classifier="INLINE true")
        return seen.sids, any(segment not in seen.passed for segment in frames[3:5])

    assert is_blocked(conversation(b"/x/../%61dmin", b"den")) == ([1], True)
    assert is_blocked(conversation(b"/index", b"e")) == ([], False)


def test_an_alert_on_raw_bytes_has_the_transaction_being_read(weir, capture, tmp_path):
    (tmp_path / "test.rules").write_text(rules('flow:to_client; content:"evil";'))
    requests = b"".join(b"GET /%d HTTP/1.1\r\n\r\n" % n for n in range(3))
    replies = [
        b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n" + body for body in (b"good", b"evil")
    ]
    frames = talk(requests, replies[0], b"", replies[1], c=Connection(("10.0.0.1", 1)))
    frames += talk(PREFACE + get(b"/a") + get(b"/b", 3), settings({}) + ok(b"evil", 3))

    result = weir("conf/sensor.click", IN=capture(frames), RULES="test.rules", DIALECT="suricata")

    assert pick(result.of_type("alert"), "http.url", "http.status") == [("/1", 200), ("/b", 200)]
