"""Each option of Snort's rules, on a payload that it accepts and on those that it just refuses."""

import base64
import gzip
import struct

import pytest

from support.connection import CLIENT, SERVER, Connection, numbered
from support.headers import ethernet, fragments, icmp_frame, ipv4, tcp, udp, udp_frame
from support.ids import eve_hits, inspect, run_snort, unlimited_snort
from support.snort import SNORT

CALL = struct.pack("!6I", 9, 0, 2, 100000, 2, 3)
# The options, a payload that matches, and payloads that do not.
PAYLOADS = [
    ('content:"ab|00 0d|\\;\\"";', b'-ab\0\r;"', b'-AB\0\r;"'),
    ('content:"aB"; nocase;', b"Ab", b"\x01\x02"),
    ('content:"ab"; offset:2; depth:3;', b"...ab", b".ab..", b"....ab"),
    ('content:"a"; content:"b"; distance:1; within:2;', b"a..b", b"ab", b"a...b"),
    ('content:"a"; content:"b"; within:1;', b"a.a.ab", b"a.a.a.b"),
    ('content:"bc"; content:"a"; distance:-3; within:1;', b"abc", b"a.bc"),
    ('content:"abc"; fast_pattern:only;', b"ABC", b"AB"),
    ('content:"abcdef"; fast_pattern:2,3;', b"abcdef", b"..cdef"),
    ('content:"a"; content:!"b";', b"a.....", b"a....b"),
    ('content:"a"; content:!"b"; within:2;', b"a..b", b"a.b."),
    ('content:!"b"; depth:2;', b"..b", b".b."),
    ('pcre:"/^a+\\d$/i";', b"Aa1", b"aa1.", b".aa1"),
    ('content:"k="; pcre:"/^\\d\\d/R";', b"k=x k=12", b"12 k=1x"),
    ('pcre:"/a[\\w-.]/"; content:"z"; within:1;', b"ab a-z", b"a+z"),
    ('content:"a"; pcre:!"/b+c/";', b"a bb", b"a bbc"),
    ("byte_test:2,>,0x100,1;", b".\x01\x01", b".\x01\x00", b".\x02"),
    ("byte_test:2,=,1,0,little;", b"\x01\x00", b"\x00\x01"),
    ("byte_test:1,!&,6,0;", b"\x09", b"\x02"),
    ("byte_test:1,=,3,0,bitmask 0x30;", b"\x3f", b"\x2f"),
    ('content:"n"; byte_test:3,<,20,0,relative,string,dec;', b"n19.", b"n20.", b"nxxx"),
    ('byte_jump:1,0,multiplier 2; content:"z"; within:1;', b"\x01..z", b"\x01.z."),
    ('byte_jump:1,0,align; content:"z"; within:1;', b"\x01....z", b"\x01.z..."),
    ('byte_jump:1,1,from_beginning,post_offset 1; content:"z"; within:1;', b".\x02.z", b".\x02z."),
    ('byte_jump:0,0,from_end,post_offset -1; content:"z"; within:1;', b"..z", b".z."),
    ('byte_extract:1,0,n; content:"z"; distance:n; within:1;', b"\x02..z", b"\x01..z"),
    ("byte_math:bytes 1,offset 0,oper +,rvalue 2,result m; byte_test:1,=,m,1;", b"\1\3", b"\1\2"),
    ('content:"a"; isdataat:2,relative;', b"a...", b"a.."),
    ('content:"a"; isdataat:!1,relative;', b"a.", b"a.."),
    ('content:"a"; dsize:2<>3;', b"a..", b"a", b"a..."),
    ("dsize:>3;", b"....", b"..."),
    (
        'content:"k "; base64_decode:relative; base64_data; content:"hi"; depth:2;',
        b"k aGk=",
        b"k hi",
    ),
]
GET = b"GET %s HTTP/1.1\r\nHost: h\r\n%s\r\n"
POST = b"POST /%s HTTP/1.1\r\nContent-Length: 8\r\n\r\n%s"
REQUESTS = [
    ('content:"/b.c"; http_uri;', GET % (b"/%62.c", b""), GET % (b"/", b"X: /b.c\r\n")),
    ('uricontent:"/a/c";', GET % (b"/a/b/../c", b""), GET % (b"/a/b/c", b"")),
    ('content:"%62"; http_raw_uri;', GET % (b"/%62", b""), GET % (b"/b", b"")),
    ('pcre:"/\\.php$/U";', GET % (b"/a.php", b""), GET % (b"/a.php?", b"")),
    ("urilen:3;", GET % (b"/ab", b""), GET % (b"/abc", b"")),
    ('content:"PUT"; http_method;', b"PUT" + GET[3:] % (b"/", b""), GET % (b"/PUT", b"")),
    ('content:"X: y"; http_header;', GET % (b"/", b"X: y\r\n"), POST % (b"", b"..X: y..")),
    ('content:"GET"; content:!"X:"; http_header;', GET % (b"/", b""), GET % (b"/", b"X: y\r\n")),
    ('content:"i=1"; http_cookie;', GET % (b"/", b"Cookie: i=1\r\n"), GET % (b"/i=1", b"")),
    (
        'content:"k=v"; depth:3; http_client_body;',
        POST % (b"", b"k=v&a=bc"),
        POST % (b"k=v", b".k=v&a=b"),
    ),
]


def reply(status=b"200 OK", headers=b"", body=b"fine"):
    return b"HTTP/1.1 %s\r\n%sContent-Length: %d\r\n\r\n%s" % (status, headers, len(body), body)


ZIPPED = reply(headers=b"Content-Encoding: gzip\r\n", body=gzip.compress(b"MZ" + bytes(50)))
REPLIES = [
    ('content:"404"; http_stat_code;', reply(b"404 No"), reply(body=b"404")),
    ('content:"Gone"; http_stat_msg;', reply(b"410 Gone"), reply(body=b"Gone")),
    ('file_data; content:"MZ"; depth:2;', ZIPPED, reply(body=b".MZ")),
    ('file_data; content:"fine"; pkt_data; content:"X: y";', reply(headers=b"X: y\r\n"), reply()),
]


def rule(options, protocol="tcp"):
    return f"alert {protocol} any any -> any any ({options} sid:1;)\n"


def in_bytes(end, data):
    return [end.send(data[at : at + 1]) for at in range(len(data))]


def whole(end, data):
    return [end.send(data)]


def conversations(payloads, send, request=None):
    """One connection for each payload. With a `request`, they are the answers to it."""
    frames = []
    for c, payload in zip(numbered(len(payloads)), payloads, strict=True):
        frames += c.handshake()
        if request:
            frames += [c.client.send(request), c.server.ack(), *send(c.server, payload)]
        else:
            frames += [*send(c.client, payload), c.server.ack()]
        frames += c.close()
    return frames


def datagrams(payloads):
    return [udp_frame((f"10.1.0.{n}", 40000), SERVER, data) for n, data in enumerate(payloads)]


def clients(seen):
    return [min(a["src_ip"], a["dest_ip"], key=lambda ip: ip == SERVER[0]) for a in seen.alerts]


@pytest.mark.parametrize("case", PAYLOADS + REQUESTS + REPLIES, ids=lambda case: case[0])
def test_an_option_matches_its_payload_alone_however_that_is_cut(weir, case):
    options, *payloads = case
    request = GET % (b"/", b"") if case in REPLIES else None
    text = rule(f"flow:{'to_client' if request else 'to_server'},established; {options}")
    seen = [inspect(weir, text, conversations(payloads, cut, request)) for cut in (whole, in_bytes)]
    assert clients(seen[0]) == clients(seen[1]) == ["10.1.0.0"]
    assert seen[0].alerts[0]["stream_offset"] == seen[1].alerts[0]["stream_offset"]


def test_payload_options_read_datagrams_too(weir):
    cases = [*PAYLOADS, ("rpc:100000,*,3;", CALL, CALL[:-1] + b"\4")]
    text, frames = all_at_once(cases)
    assert [(a["dest_port"], a["src_ip"]) for a in inspect(weir, text, frames).alerts] == [
        (2000 + number, "10.1.0.0") for number in range(len(cases))
    ]


def all_at_once(cases):
    """Each case's rule on a UDP port of its own."""
    text, frames = "", []
    for port, (options, *payloads) in enumerate(cases, 2000):
        text += f"alert udp any any -> any {port} ({options} sid:{port};)\n"
        for number, payload in enumerate(payloads):
            frames.append(udp_frame((f"10.1.0.{number}", 40000), (SERVER[0], port), payload))
    return text, frames


@pytest.mark.skipif(not SNORT, reason="SNORT does not name a Snort 2.9 binary")
def test_snort_reads_these_options_in_the_same_way(weir, tmp_path):
    text, frames = all_at_once([*PAYLOADS, ("rpc:100000,*,3;", CALL, CALL[:-1] + b"\4")])
    for sid, (options, *payloads) in enumerate(REQUESTS + REPLIES, 1):
        is_reply = sid > len(REQUESTS)
        client = f"10.2.0.{sid}"
        ends = f"any 80 -> {client} any" if is_reply else f"{client} any -> any 80"
        text += f"alert tcp {ends} (flow:established; {options} sid:{sid};)\n"
        for port, payload in enumerate(payloads, 40000):
            exchange = (GET % (b"/", b""), payload) if is_reply else (payload, reply())
            frames += Connection((client, port)).exchange(*exchange)
    ours = eve_hits(inspect(weir, text, frames).alerts)
    snort = unlimited_snort(SNORT, tmp_path / "etc", text)
    assert ours == run_snort(snort, tmp_path / "in.pcap", tmp_path / "logs")


def segment(flags="S", seq=1, ack=0, window=512, **ip):
    return ethernet(
        ipv4(CLIENT[0], SERVER[0], 6, tcp(CLIENT, SERVER, seq, ack, flags, window=window), **ip)
    )


def with_byte(frame, at, value):
    return frame[:at] + bytes([value]) + frame[at + 1 :]


def ping(kind=8, code=0, body=b"\0\7\0\x09data"):
    return icmp_frame(CLIENT[0], SERVER[0], kind, code, body)


PIECES = [ethernet(piece) for piece in fragments(CLIENT[0], SERVER[0], 2, bytes(24), 8)]
HEADERS = [
    ("tcp", "flags:SF;", segment("SF"), segment("SFP")),
    ("tcp", "flags:S,12;", segment("SEC"), segment("SA")),
    ("tcp", "flags:+SF;", segment("SFP"), segment("SP")),
    ("tcp", "flags:*UR;", segment("U"), segment("S")),
    ("tcp", "flags:!SA;", segment("F"), segment("FA")),
    ("tcp", "flags:0;", segment(""), segment("S")),
    ("tcp", "seq:7; ack:0;", segment(seq=7), segment(seq=7, ack=1)),
    ("tcp", "window:!512;", segment(window=1), segment()),
    ("tcp", "dsize:0; flow:not_established;", segment(), Connection().client.send(b"x", flags="S")),
    ("ip", "ttl:<3;", with_byte(segment(), 22, 2), with_byte(segment(), 22, 3)),
    ("ip", "ttl:3-5;", with_byte(segment(), 22, 5), with_byte(segment(), 22, 6)),
    ("ip", "tos:4;", with_byte(segment(), 15, 4), segment()),
    ("ip", "id:9;", segment(ident=9), segment(ident=8)),
    ("ip", "ipopts:rr;", segment(options=b"\1\7\3\4"), segment(options=b"\1\1\1\0")),
    ("ip", "ipopts:lsrre;", segment(options=b"\x84\3\4\0"), segment(options=b"\x44\4\5\0")),
    ("ip", "fragbits:D;", with_byte(segment(), 20, 0x40), segment()),
    ("ip", "fragbits:M+; ip_proto:2;", PIECES[0], segment()),
    ("ip", "fragoffset:>0;", PIECES[1], PIECES[0]),
    ("ip", "ip_proto:!6;", ping(), segment()),
    ("ip", "sameip;", ethernet(ipv4(SERVER[0], SERVER[0], 17, udp(SERVER, SERVER, b""))), ping()),
    ("icmp", "itype:8; icode:>0;", ping(code=1), ping()),
    ("icmp", "itype:3<>5;", ping(4), ping(5)),
    ("icmp", "icmp_id:7; icmp_seq:9;", ping(), ping(13)),
    ("icmp", 'content:"data"; depth:4;', ping(), ping(body=b"data....")),
]


@pytest.mark.parametrize(
    ("protocol", "options", "hit", "miss"), HEADERS, ids=[h[1] for h in HEADERS]
)
def test_a_header_option_matches_its_packet_alone(weir, protocol, options, hit, miss):
    (alert,) = inspect(weir, rule(options, protocol), [hit]).alerts
    assert alert["dest_ip"] == SERVER[0]
    assert inspect(weir, rule(options, protocol), [miss]).alerts == []


def test_header_options_apply_on_each_of_many_client_ports(weir):
    ports = range(5000, 5200, 4)
    heads = ["{} -> any any", "any <> any {}", "[{},9] -> any 1:"]
    text = "".join(
        f"alert tcp any {heads[port % 3].format(port)} (flags:{'SF'[port % 8 // 4]}; sid:{port};)\n"
        for port in ports
    )
    ends = [Connection(client=(CLIENT[0], port)).client for port in range(4999, 5200)]
    frames = [end.send(b"", flags=flags) for end in ends for flags in "SF"]
    alerts = inspect(weir, text, frames).alerts
    assert [(alert["src_port"], alert["alert"]["signature_id"]) for alert in alerts] == [
        (port, port) for port in ports
    ]


@pytest.mark.parametrize("send", [whole, in_bytes])
@pytest.mark.parametrize(
    ("coding", "encoded"),
    [
        (b"base64", base64.encodebytes(b"MZ" + bytes(90) + b"evil")),
        (b"Quoted-Printable", b"=4DZ e=\r\nvil\r\n"),
    ],
)
def test_file_data_is_a_decoded_attachment_in_mail(weir, send, coding, encoded):
    part = b"--b\r\nContent-Transfer-Encoding: %s\r\n\r\n%s"
    mail = b"Subject: x\r\n\r\n" + part % (b"base64", b"aGk=\r\n") + part % (coding, encoded)
    c = Connection(server=(SERVER[0], 25))
    frames = [*c.handshake(), *send(c.client, mail + b"--b--\r\n.\r\n"), *c.close()]
    text = rule('file_data; content:"MZ"; depth:2; content:"evil"; distance:0;')
    assert inspect(weir, text, frames).sids == [1]
