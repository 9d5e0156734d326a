"""The exact contents of HTTP's rule buffers, in Weir and in Suricata where that is installed."""

import subprocess

import pytest

from support.connection import numbered
from support.ids import SURICATA, inspect, suricata_command, talk
from support.monitor import pick, records_in

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
PLAIN = b"GET /a?b HTTP/1.1\r\nHost: Example.org\r\nUser-Agent: curl\r\nAccept: */*\r\n\r\n"
ODD = (
    b"POST /x HTTP/1.0\r\nhost:h.example:8080 \r\nCookie: a=%41;  b\nX-A:  1%252f\r\n"
    b"Referer: one\r\n\ttwo\r\nx-a: 2\r\ncookie: c\r\nAccept-Language:\r\n"
    b"Content-Length: 0\r\nContent-Length: 0\r\n"
    b"X-Forwarded-For: 192.0.2.1, 192.0.2.2\r\nConnection: close\r\n\r\n"
)
ODD_HEADERS = (
    b"host: h.example:8080\r\n%sX-A: 1%%252f, 2\r\nReferer: one\ttwo\r\nAccept-Language: \r\n"
    b"Content-Length: 0\r\nX-Forwarded-For: 192.0.2.1, 192.0.2.2\r\nConnection: close\r\n"
)
MOVED = (
    b"HTTP/1.1 302 Found it\r\nServer: s/1\r\nSet-Cookie: a\r\nLocation: /l\r\nSet-Cookie: b\r\n"
    b"Content-Type: text/html; x=y\r\nContent-Length: 0\r\n\r\n"
)


def get(target):
    return b"GET " + target + b" HTTP/1.1\r\nHost: h\r\n\r\n"


# A keyword, a message, and the buffer. None stands for a buffer that the message lacks.
OF_SURICATA = [
    ("http.uri", PLAIN, b"/a?b"),
    (
        "http.uri",
        get(b"/A%41%2541+/%2e%2e/b%2fc\\d//e/./f?%41+%2f//%u0041"),
        b"/b/c/d/e/f?A+///%u0041",
    ),
    ("http.uri", get(b"/A%41%2541+%zz%4"), b"/AA%41+%zz%4"),
    ("http.uri", get(b"/%u0041%uff21%c3%a9%c1%81%e4%b8%ad%80x#%41"), b"/AA\xe9A??x#A"),
    ("http.uri", get(b"/../../a/b/.."), b"/a"),
    ("http.uri", get(b"/a/b/../"), b"/a"),
    ("http.uri", get(b"/.hidden/..a/"), b"/.hidden/..a/"),
    ("http.uri", get(b"http://u:p@Other.example.:81/p?q"), b"/p?q"),
    ("http.uri.raw", get(b"http://h/%41"), b"http://h/%41"),
    ("http.method", ODD, b"POST"),
    ("http.protocol", ODD, b"HTTP/1.0"),
    ("http.protocol", MOVED, b"HTTP/1.1"),
    ("http.request_line", PLAIN, b"GET /a?b HTTP/1.1"),
    ("http.response_line", MOVED, b"HTTP/1.1 302 Found it"),
    ("http.stat_code", MOVED, b"302"),
    ("http.stat_msg", MOVED, b"Found it"),
    ("http.start", PLAIN, PLAIN),
    (
        "http.start",
        ODD,
        b"POST /x HTTP/1.0\r\n" + ODD_HEADERS % b"Cookie: a=%41;  b, c\r\n" + b"\r\n",
    ),
    ("http.start", b"GET / HTTP/1.0\r\n\r\n", b"GET / HTTP/1.0\r\n"),
    ("http.header", PLAIN, PLAIN[19:-2]),
    ("http.header", ODD, ODD_HEADERS % b""),
    ("http.header", b"GET / HTTP/1.0\r\n\r\n", None),
    ("http.header.raw", ODD, ODD[18:]),
    ("http.header.raw", MOVED, MOVED[23:]),
    ("http.header_names", PLAIN, b"\r\nHost\r\nUser-Agent\r\nAccept\r\n\r\n"),
    (
        "http.header_names",
        MOVED,
        b"\r\nServer\r\nSet-Cookie\r\nLocation\r\nContent-Type\r\nContent-Length\r\n\r\n",
    ),
    ("http.request_header", PLAIN, b"User-Agent: curl"),
    ("http.request_header", ODD, b"X-A: 1%252f, 2"),
    ("http.response_header", MOVED, b"Set-Cookie: a, b"),
    ("http.cookie", ODD, b"a=%41;  b, c"),
    ("http.cookie", MOVED, b"a, b"),
    ("http.cookie", PLAIN, None),
    ("http.host", PLAIN, b"example.org"),
    ("http.host", ODD, b"h.example"),
    ("http.host", get(b"http://u:p@Other.example.:81/"), b"other.example"),
    ("http.host", b"GET / HTTP/1.1\r\nHost: [::1]:80\r\n\r\n", b"[::1]"),
    ("http.host.raw", PLAIN, b"Example.org"),
    ("http.host.raw", ODD, b"h.example:8080"),
    ("http.host.raw", get(b"http://Other.example:81/"), b"other.example"),
    ("http.user_agent", PLAIN, b"curl"),
    ("http.user_agent", ODD, None),
    ("http.accept", PLAIN, b"*/*"),
    ("http.accept_enc", b"GET / HTTP/1.1\r\nAccept-Encoding: br\r\n\r\n", b"br"),
    ("http.accept_lang", ODD, b""),
    ("http.referer", ODD, b"one\ttwo"),
    ("http.connection", ODD, b"close"),
    ("http.content_len", ODD, b"0"),
    ("http.content_type", MOVED, b"text/html; x=y"),
    ("http.server", MOVED, b"s/1"),
    ("http.location", MOVED, b"/l"),
]
ABSOLUTE = get(b"HTTP://H%41:81/a%2fb/../c+?q%20+#f%41")
OF_SNORT3 = [
    ("http_uri", PLAIN, b"/a?b"),
    ("http_uri", get(b"/A%2541+%%\\x//y/./z/..?%41+\\//%u0041"), b"/AA %/x/y/?A ///%u0041"),
    ("http_uri", get(b"/%c3%a9%c1%81%e4%b8%ad\xc3\xa9"), b"/\xe9A\xff\xc3\xa9"),
    ("http_uri", ABSOLUTE, b"/a/c ?q  #fA"),
    ("http_uri", get(b"a%41"), b"a%41"),
    ("http_uri:scheme", ABSOLUTE, b"http"),
    ("http_uri:host", ABSOLUTE, b"HA"),
    ("http_uri:host", PLAIN, None),
    ("http_uri:port", ABSOLUTE, b"81"),
    ("http_uri:path", ABSOLUTE, b"/a/c "),
    ("http_uri:query", ABSOLUTE, b"q  "),
    ("http_uri:fragment", ABSOLUTE, b"fA"),
    ("http_raw_uri", ABSOLUTE, b"HTTP://H%41:81/a%2fb/../c+?q%20+#f%41"),
    ("http_raw_uri:path", ABSOLUTE, b"/a%2fb/../c+"),
    ("http_raw_uri:query", ABSOLUTE, b"q%20+"),
    ("http_method", ODD, b"POST"),
    ("http_version", ODD, b"HTTP/1.0"),
    ("http_raw_request", PLAIN, b"GET /a?b HTTP/1.1"),
    ("http_raw_status", MOVED, b"HTTP/1.1 302 Found it"),
    ("http_stat_code", MOVED, b"302"),
    ("http_stat_msg", MOVED, b"Found it"),
    ("http_header", PLAIN, PLAIN[19:-4]),
    ("http_header", b"GET / HTTP/1.1\r\nCookie: a\r\nA: %2541+\r\nCookie: b\r\n\r\n", b"A: A+\r\n"),
    ("http_raw_header", ODD, ODD[18:-4]),
    ("http_cookie", ODD, b"a=A; b,c"),
    ("http_raw_cookie", ODD, b"a=%41; b,c"),
    ("http_raw_cookie", MOVED, b"a,b"),
    ("http_cookie", PLAIN, None),
    ("http_true_ip", ODD, b"192.0.2.2"),
]


def frames_and_rules(cases, size_keyword):
    """Each case has a client and a sid. An absent buffer must fail even a negated option."""
    frames, text = [], ""
    for sid, c in enumerate(numbered(len(cases)), 1):
        keyword, message, buffer = cases[sid - 1]
        is_response = message.startswith(b"HTTP/")
        frames += talk(*([get(b"/"), message] if is_response else [message, OK]), c=c)
        if buffer is None:
            options = 'content:!"never";'
        else:
            content = f' content:"|{buffer.hex(" ")}|";' if buffer else ""
            options = f"{size_keyword}:{len(buffer)};{content}"
        client, direction = (
            f"{c.client.address[0]} any",
            "to_client" if is_response else "to_server",
        )
        ends = f"any any -> {client}" if is_response else f"{client} -> any any"
        text += f"alert tcp {ends} (flow:{direction}; {keyword}; {options} sid:{sid};)\n"
    return frames, text


def wrong_cases(cases, sids):
    return [case for sid, case in enumerate(cases, 1) if (sid in sids) == (case[2] is None)]


@pytest.mark.parametrize(
    ("dialect", "cases", "size_keyword"),
    [("suricata", OF_SURICATA, "bsize"), ("snort3", OF_SNORT3, "bufferlen")],
    ids=["suricata", "snort3"],
)
def test_each_buffer_has_the_bytes_of_its_dialect(weir, dialect, cases, size_keyword):
    frames, text = frames_and_rules(cases, size_keyword)

    seen = inspect(weir, text, frames, f"DIALECT {dialect}")

    assert wrong_cases(cases, seen.sids) == []


@pytest.mark.skipif(not SURICATA, reason="needs Suricata")
def test_suricata_has_the_same_bytes(capture, tmp_path):
    frames, text = frames_and_rules(OF_SURICATA, "bsize")
    (tmp_path / "test.rules").write_text(text)

    command = suricata_command(tmp_path / "test.rules", capture(frames))
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)

    sids = pick(records_in(tmp_path / "eve.json"), "alert.signature_id")
    assert wrong_cases(OF_SURICATA, sids) == []
