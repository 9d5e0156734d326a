"""Where a keyword means something else in Snort 3 or in Suricata than in Snort 2.

With SNORT3, the real Snort 3 is held to the same table.
"""

import pytest

from support import http2, rule_http
from support.connection import Connection
from support.headers import icmp_frame
from support.ids import inspect, run_snort3, talk
from support.snort import SNORT3

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
UP, DOWN = "flow:to_server,established;", "flow:to_client,established;"


def post(body=b"", note=b"-"):
    head = b"POST /form HTTP/1.1\r\nHost: h\r\nX-Note: %s\r\nContent-Length: %d\r\n\r\n"
    return [head % (note, len(body)) + body, OK]


def page(body=b"", note=b"-"):
    head = b"HTTP/1.1 200 OK\r\nX-Note: %s\r\nContent-Length: %d\r\n\r\n"
    return [post()[0], head % (note, len(body)) + body]


def chunked_post(*chunks):
    head = b"POST /form HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n"
    return [head + b"".join(b"%x\r\n%s\r\n" % (len(each), each) for each in (*chunks, b"")), OK]


def over_http2(asked=b"", answered=b"-"):
    settings, acknowledgement = (http2.frame(http2.SETTINGS, flags, 0) for flags in (0, 1))
    request = rule_http.http2_request({"uri": b"/form", "client_body": asked}, 1)
    response = rule_http.http2_response({"file": answered}, 1)
    return [http2.PREFACE, settings + acknowledgement, acknowledgement + request, response]


BESIDE_URI = f'80 ({UP} http_uri; content:"/form"; pkt_data; content:"a%41",depth 4; service:http;'
BY_SERVICE = f'81 ({UP} content:"word"; service:http;'
ON_ITS_PORT = f'80 ({UP} content:"word"; service:http;'
IN_RESPONSE = f'any ({DOWN} content:"word",depth 4; service:http;'
BESIDE_FILE = f'any ({DOWN} content:"wo"; file_data; content:"rd"; service:http;'
UNESCAPED = f'80 ({UP} http_client_body; content:"aA+%z|E9|",depth 6; service:http;'
LACKS_IN_HEADER = f'80 ({UP} http_header:field referer; content:!"x"; service:http;'
LAST_SLASH = 'any (content:"/"; content:!"/"{} content:"x"{}'

# The end of a rule from its destination port on, the turns of a flow to port 80, and the alerts.
OF_SNORT3 = [
    (BESIDE_URI, post(b"a%41"), 1),
    (BESIDE_URI, chunked_post(b"a%", b"41"), 1),
    (BESIDE_URI, post(b"-", note=b"a%41"), 0),
    (BY_SERVICE, post(b"a word"), 1),
    (BY_SERVICE, chunked_post(b"wo", b"rd"), 1),
    (BY_SERVICE, post(b"-", note=b"word"), 0),
    (BY_SERVICE, [b"\0word", b"\0"], 0),
    (ON_ITS_PORT, post(b"-", note=b"word"), 1),
    (IN_RESPONSE, page(b"word"), 1),
    (IN_RESPONSE, [b"\0", b"word\0"], 1),
    (f'any ({DOWN} content:"word"; service:http;', page(b"-", note=b"word"), 0),
    (BESIDE_FILE, page(b"word"), 1),
    (BESIDE_FILE, page(b"rd", note=b"wo"), 0),
    (UNESCAPED, post(b"a%2541+%%z%c3%a9"), 1),
    (UNESCAPED, post(b"a%41%20%z%e9"), 0),
    (f'80 ({UP} http_client_body; content:"%41"; service:http;', post(b"%41"), 0),
    (f'80 ({UP} http_client_body; content:"a%4"; service:http;', post(b"a%4"), 1),
    (f'80 ({UP} http_raw_body; content:"%41",depth 3; service:http;', post(b"%41"), 1),
    (f'any ({DOWN} http_raw_body; content:"%41",depth 3; service:http;', page(b"%41"), 1),
    (f'80 ({UP} http_raw_body; content:"%41"; service:http;', post(b"-", note=b"%41"), 0),
    ('any (content:"n="; byte_test:4,=,257,0,relative,string;', [b"n=0257", b"-"], 1),
    (LACKS_IN_HEADER, post(note=b"-\r\nReferer: y"), 1),
    (LACKS_IN_HEADER, post(note=b"-\r\nReferer:"), 0),
    ('any (content:"ab"; content:!"cd",distance 5,within 2;', [b"abc", b"-"], 1),
    (LAST_SLASH.format(",distance 0;", ",within 1;"), [b"/a/x", b"-"], 1),
    (LAST_SLASH.format(",distance 0;", ",within 1;"), [b"/x/a", b"-"], 0),
]
# Snort 3 has no `pkt_data` in HTTP/2, where Weir applies the same rules as in HTTP/1.
BEYOND_SNORT3 = [
    (BESIDE_URI, over_http2(b"a%41"), 1),
    (BY_SERVICE, over_http2(b"word"), 1),
    (ON_ITS_PORT, over_http2(b"word"), 1),
    (IN_RESPONSE, over_http2(answered=b"word"), 1),
]
NOT_AT_END = 'any (http.uri; content:!"{}"; isdataat:!1,relative;'
OF_SURICATA = [
    (NOT_AT_END.format("for"), post(), 1),
    (NOT_AT_END.format("orm"), post(), 0),
    (LAST_SLASH.format("; distance:0;", "; within:1;"), [b"/a/x", b"-"], 1),
    (LAST_SLASH.format("; distance:0;", "; within:1;"), [b"/x/a", b"-"], 0),
]


def rule(ending):
    return f"alert tcp any any -> any {ending} sid:1;)\n"


@pytest.mark.parametrize(
    ("dialect", "ending", "turns", "alerts"),
    [("snort3", *row) for row in OF_SNORT3 + BEYOND_SNORT3]
    + [("suricata", *row) for row in OF_SURICATA],
    ids=lambda value: "" if isinstance(value, list) else None,
)
def test_a_rule_has_the_meaning_of_its_dialect(weir, dialect, ending, turns, alerts):
    ports = {40_000: 1400, 40_001: 1, 40_002: 5}
    flows = (talk(*turns, size=size, c=Connection(("10.0.0.1", p))) for p, size in ports.items())
    frames = [frame for flow in flows for frame in flow]
    found = inspect(weir, rule(ending), frames, f"DIALECT {dialect}").alerts
    clients = [max(alert["src_port"], alert["dest_port"]) for alert in found]
    assert sorted(clients) == list(ports) * alerts


@pytest.mark.parametrize(("dialect", "sids"), [("snort2", []), ("snort3", [1])])
def test_only_in_snort_3_does_an_empty_payload_lack_a_content(weir, dialect, sids):
    text = 'alert icmp any any -> any any (itype:8; content:!"x"; sid:1;)\n'
    ping = icmp_frame("10.0.0.1", "10.0.0.2", 8)
    assert inspect(weir, text, [ping], f"DIALECT {dialect}").sids == sids


@pytest.mark.skipif(not SNORT3, reason="SNORT3 does not name a Snort 3 binary")
def test_the_table_is_true_of_snort_3(capture, tmp_path):
    said = [
        len(run_snort3(SNORT3, rule(ending), capture(talk(*turns)), tmp_path / str(number)))
        for number, (ending, turns, _) in enumerate(OF_SNORT3)
    ]
    assert said == [alerts for *_, alerts in OF_SNORT3]
