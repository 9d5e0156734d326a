"""The keywords that Suricata adds, on packets, messages, transactions and files."""

import gzip
import hashlib
import struct
from base64 import b64encode
from random import Random

import pytest

from support import http2
from support.captures import SECOND, START, Record, pcap
from support.connection import Connection
from support.dialects import alert_counts, forwarded, rule_file, run_rules
from support.dialogues import client_hello, dns_query, spoken
from support.files import form, get, message, multipart, ok
from support.headers import icmp_frame, udp_frame
from support.ids import talk

CLIENT, RESOLVER = ("10.0.0.1", 4000), ("10.0.0.53", 53)
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + http2.settings({})
PAGE = b"<p>one  two\n\tthree</p>" + b"filler " * 9000 + b"the e n d"
BAD_HELLO = client_hello("bad.example")
POST = message(
    b"POST /a/b.php?q=%41+b HTTP/1.1",
    b"name=a%20b+c%2&key=" + b64encode(b"secret") + b"&x",
    b"Host: www.example.org",
    b"X-One: first",
    b"X-Two: second",
    b"User-Agent:",
)


def hex_content(data):
    return f'content:"|{data.hex(" ")}|";'


def lookup(name, client=CLIENT):
    return udp_frame(client, RESOLVER, dns_query(name))


HTTP_RULES = {
    'http.uri; content:"/a/"; startswith; content:".php"; distance:0;': 1,
    'http.uri; content:"b.php"; startswith;': 0,
    'http.host; content:".org"; endswith; bsize:15;': 1,
    'http.host; content:"example"; endswith;': 0,
    'http.host; content:!"example"; endswith; bsize:!14;': 1,
    'http.host; content:!".org"; endswith;': 0,
    'http.host; content:!"example.org"; startswith; endswith;': 1,
    'http.host; dotprefix; content:".www."; startswith;': 1,
    'http.host; to_uppercase; content:"WWW"; http.host; content:"www";': 1,
    "http.host; to_md5; " + hex_content(hashlib.md5(b"www.example.org").digest()): 1,
    'http.host; content:"www"; to_uppercase;': 1,
    'http.host; xor:"0102"; content:"vuv,"; depth:4;': 1,
    'http.uri.raw; pcrexform:"q=(.*)"; url_decode; content:"A b"; bsize:3;': 1,
    'http.header_names; header_lowercase; content:"|0a|x-one|0d|";': 1,
    # Each buffer has a cursor of its own.
    'content:"/a"; http_uri; content:"www"; http_host; content:"/b"; http_uri; within:2;': 1,
    # A buffer may be empty, which a missing one is not.
    "http.user_agent; bsize:0;": 1,
    'http.user_agent; content:!"curl";': 1,
    'http.referer; content:!"curl";': 0,
    # The options after one sticky buffer read the same value.
    'http.request_header; content:"X-One"; content:"first";': 1,
    'http.request_header; content:"X-One"; content:"second";': 0,
    'http.request_header; content:"X-One"; http.request_header; content:"second";': 1,
    'http.request_body; url_decode; content:"name=a b c%2&"; startswith;': 1,
    'http.method; content:"POST"; http.request_body; content:"%20"; url_decode; content:"a b";': 1,
    'http.request_body; content:"key="; base64_decode:relative; base64_data; '
    'content:"secret"; endswith;': 1,
    'file.data; content:"one  two"; content:"e n d"; endswith;': 1,
    'file.data; compress_whitespace; content:"one two";': 1,
    'file.data; strip_whitespace; content:"onetwothree"; content:"theend"; endswith;': 1,
    'http.stat_code; content:"404"; file.data; strip_whitespace; content:"onetwo";': 0,
    "http.response_body; to_sha256; " + hex_content(hashlib.sha256(PAGE).digest()): 1,
    'http.response_body; content:"name=";': 0,
    "flow:to_client; filesize:>60kb;": 1,
    "flow:to_client; filesize:<60kb;": 0,
    'http (content:"X-Two";)': 1,
    'tls (content:"X-Two";)': 0,
}


@pytest.mark.parametrize("seed", [None, 1, 2])
def test_buffers_and_transforms_however_the_stream_is_cut(weir, seed):
    reply = ok(gzip.compress(PAGE), b"Content-Encoding: gzip")
    dialogue = [("client", POST), ("server", reply)]
    frames = spoken(Connection(), dialogue, 60 if seed else 1, Random(seed) if seed else None)
    assert alert_counts(weir, HTTP_RULES, frames) == HTTP_RULES


def test_numbers_and_headers_of_packets(weir):
    expected = {
        "udp (byte_test:8,=,0x3132333435363738,0;)": 1,
        "udp (byte_test:0,=,123456789012,0,string,dec;)": 1,
        "udp (byte_extract:1,1,n,string,dec; byte_test:n,=,34,0,relative,string,dec;)": 1,
        'udp (content:"3"; byte_jump:0,0,relative,post_offset -9; content:"1"; within:1;)': 1,
        'udp (content:"x"; pcre:"/^$/R";)': 1,
        'udp (udp.hdr; content:"|0f a0|"; startswith; bsize:8;)': 1,
        'udp (ip.dst; content:"|0a 00 00 35|"; ipv4.hdr; content:"|45|"; depth:1;)': 1,
        'ip (ipv6.hdr; content:!"x";)': 0,
        "ip (udpv4-csum:valid; ipv4-csum:valid;)": 1,
        "ip (udpv4-csum:invalid;)": 0,
        "ipv6 (dsize:>0;)": 0,
        "ip any any -> any 54 (dsize:>0;)": 0,
        'udp (content:"|3 2,78|"; offset:0xb; depth:0x2; byte_test:1,=,0x78,0xc; tos:!x20;)': 1,
        "udp 10.0.0.0-10.0.0.1 any -> 10.0.0.48/255.255.255.248 any (dsize:>0;)": 1,
        "udp 10.0.0.2-10.0.0.9 any -> any any (dsize:>0;)": 0,
        "udp any any -> 10.0.0.48/255.255.255.252 any (dsize:>0;)": 0,
    }
    frames = [udp_frame(CLIENT, RESOLVER, b"123456789012x")]
    assert alert_counts(weir, expected, frames) == expected


def test_a_packet_without_ports_matches_no_rule_that_names_some(weir):
    expected = {"ip any any -> any !53 ()": 0, "ip any any -> any any ()": 1}
    assert alert_counts(weir, expected, [icmp_frame(CLIENT[0], RESOLVER[0], 8)]) == expected


def test_a_rule_on_a_transaction_may_read_the_raw_bytes_too(weir):
    expected = {
        'dns (dns.query; content:"example"; pkt_data; content:"|01 00|"; offset:2; depth:2;)': 1,
        'dns (content:"|81 80|"; offset:2; depth:2; dns.query; content:"example";)': 0,
        'dns (content:"|07|example";)': 2,
        'tls (content:"|16 03|"; depth:2; tls.sni; content:"b.example";)': 1,
        "app-layer-protocol:tls; flow:to_server;": 1,
        "app-layer-protocol:!tls; tcp.flags:F+;": 2,
    }
    query = dns_query("a.example")
    frames = [
        lookup("a.example"),
        *talk(struct.pack("!H", len(query)) + query, size=7, c=Connection(CLIENT, RESOLVER)),
        *talk(client_hello("b.example"), size=9),
    ]
    assert alert_counts(weir, expected, frames) == expected


def test_a_rule_about_addresses_fires_once_in_each_direction(weir):
    expected = {
        "ip 10.0.0.1 any -> any any ()": 1,
        "ip [10.0.0.2,10.9.0.0/16] any <> any any ()": 2,
        "tcp any any -> 10.0.0.2 81 ()": 0,
        "ip 10.0.0.1 any -> any any (flow:established;)": 3,
        "ip 10.0.0.1 any -> any any (flow:not_established;)": 2,
    }
    assert alert_counts(weir, expected, talk(b"hello", b"world")) == expected


def test_files_are_tested_by_name_size_and_hash(weir):
    def part(name, content):
        return b'Content-Disposition: form-data; name="f"; filename="%s"' % name, content

    listed = hashlib.sha256(b"MZ evil").hexdigest().upper()
    (weir.directory / "bad.sha256").write_text(f"\ufeff# bad\r\n{listed}  evil, too.exe\r\n\r\n")
    expected = {
        'fileext:"exe";': 1,
        'fileext:!"exe"; filename:"notes";': 1,
        'file.name; content:"a.EXE"; file.data; content:"MZ"; startswith;': 1,
        'file.name; content:"notes"; file.data; content:"MZ";': 0,
        'http.uri; content:"/form"; filestore;': 2,
        'file.data; content:"plain"; startswith;': 1,
        "filesize:7;": 1,
        "filesha256:bad.sha256;": 1,
        'filesha256:!bad.sha256; filename:"notes";': 1,
    }
    upload = form(multipart(part(b"a.EXE", b"MZ evil"), part(b"notes.exe.txt", b"plain")))
    assert alert_counts(weir, expected, talk(upload, size=5)) == expected


def test_interleaved_bodies_of_http2_are_kept_apart(weir):
    def data(stream, payload, flags=0):
        return http2.frame(http2.DATA, flags, stream, payload)

    requests = PREFACE + http2.get(b"/one", 1) + http2.get(b"/two", 3)
    replies = http2.settings({}) + http2.head(1) + http2.head(3, status=b"404")
    replies += data(1, b"ev") + data(3, b"en") + data(1, b"il", 1) + data(3, b"d", 1)
    expected = {
        'file.data; content:"evil"; bsize:4;': 1,
        'file.data; content:"even";': 0,
        'http.stat_code; content:"404"; http.response_body; content:"end";': 1,
        'http.stat_code; content:"404"; http.response_body; content:"evil";': 0,
        'http (http.uri; content:"/";)': 2,
        'http1 (http.uri; content:"/";)': 0,
    }
    assert alert_counts(weir, expected, talk(requests, replies, size=11)) == expected


def test_integers_and_bits_of_hosts_outlast_a_packet(weir):
    expected = {
        "udp (dsize:>0; flowint:seen,+,1; flowint:limit,=,2; noalert;)": 0,
        'udp (content:"a"; flowint:seen,>,limit;)': 1,
        'udp (content:"a"; flowint:other,notset;)': 3,
        'udp (content:"a"; xbits:set,bad,track ip_src,expire 10; noalert;)': 0,
        "icmp (itype:8; xbits:isset,bad,track ip_dst;)": 1,
        "icmp (itype:8; xbits:isnotset,bad,track ip_dst;)": 1,
        "icmp (itype:8; xbits:isset,bad,track ip_pair;)": 0,
        "icmp (itype:8; threshold:type limit,track by_rule,count 1,seconds 60;)": 1,
    }
    frames = [udp_frame(CLIENT, RESOLVER, b"a")] * 3
    frames += [
        Record(icmp_frame(f"10.0.1.{after}", CLIENT[0], 8), START + after * SECOND)
        for after in (5, 20)
    ]
    assert alert_counts(weir, expected, frames) == expected


def test_datasets_are_loaded_changed_and_saved(weir):
    (weir.directory / "known.lst").write_bytes(b64encode(b"a.example") + b",200\r\n")
    expected = {
        "dns (dns.query; dataset:isset,known,type string,load known.lst;)": 2,
        "dns (dns.query; dataset:isnotset,known;)": 1,
        "dns (dns.query; datarep:known,>,200;)": 0,
        "dns (dns.query; datarep:known,>,199;)": 2,
        "dns (dns.query; to_md5; dataset:set,seen,type md5,state seen.lst;)": 2,
    }
    frames = [lookup("a.example"), lookup("b.example"), lookup("a.example")]

    assert alert_counts(weir, expected, frames) == expected

    digests = sorted(hashlib.md5(name).hexdigest() for name in (b"a.example", b"b.example"))
    assert (weir.directory / "seen.lst").read_text().split() == digests
    assert list(alert_counts(weir, expected, frames).values())[-1] == 0


def test_checking_a_graph_does_not_empty_a_saved_dataset(weir):
    run_rules(weir, ["dns (dns.query; dataset:set,a,type string,save a.lst;)"], [lookup("a.b")])

    weir("conf/sensor.click", "-q", IN="in.pcap", RULES="test.rules")
    weir("conf/snort-check.click", RULES="test.rules")

    assert (weir.directory / "a.lst").read_bytes() == b64encode(b"a.b") + b"\n"


def test_a_dataset_does_not_replace_the_log_of_its_run(weir):
    rule = "dns (dns.query; dataset:set,a,type string,save out;)"
    (weir.directory / "a.rules").write_text(rule_file([rule]))
    (weir.directory / "in.pcap").write_bytes(pcap([lookup("a.b")]))

    weir.fails("conf/ids.click", IN="in.pcap", RULES="a.rules", OUT="out")

    assert '"event_type":"alert"' in (weir.directory / "out").read_text()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("dns.query; dataset:set,a,type string,save no/a.lst;", "its folder does not exist"),
        ("filesha256:list;", "list:1: '00ff' is not a SHA-256 hash"),
    ],
)
def test_a_mistake_in_a_list_is_named_at_the_start(weir, options, reason):
    (weir.directory / "list").write_text("00ff\n")
    (weir.directory / "a.rules").write_text(rule_file([options]))

    assert reason in weir("conf/snort-check.click", RULES="a.rules").stdout


def test_only_the_value_that_matched_is_added_to_a_dataset(weir):
    rule = 'http.request_header; content:"X-Two"; dataset:set,seen,type string,save seen.lst;'
    run_rules(weir, [rule], talk(POST))
    assert (weir.directory / "seen.lst").read_bytes().split() == [b64encode(b"X-Two: second")]


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [("", ",load a.lst", "has other files"), (",load missing.lst", "", "could not be loaded")],
)
def test_a_rule_never_gets_a_dataset_without_its_file(weir, first, second, reason):
    (weir.directory / "a.lst").write_bytes(b64encode(b"a.example"))
    rules = [f"dns.query; dataset:isnotset,known,type string{one};" for one in (first, second)]
    (weir.directory / "test.rules").write_text(rule_file(rules))
    result = weir("conf/snort-check.click", RULES="test.rules", DIALECT="suricata")
    assert f"sid 2: dataset: the set 'known' {reason}" in result.stdout


def test_a_full_dataset_is_reported(weir):
    rule = "dns (dns.query; dataset:set,seen,type string,memcap 100;)"
    result = run_rules(weir, [rule], [lookup("a.example"), lookup("b.example")])
    assert [one["anomaly"]["event"] for one in result.of_type("anomaly")] == ["match_limit"]


def test_a_pass_rule_silences_the_rest_of_its_flow(weir):
    rules = ['pass http (http.uri; content:"/ok"; alert;)', 'http.uri; content:"/";']
    frames = talk(get(b"/first"), ok(b""), get(b"/ok"), ok(b""), get(b"/last"), ok(b""))
    result = run_rules(weir, rules, frames, graph="sensor")
    alerts = [(one["alert"]["signature_id"], one["http"]["url"]) for one in result.of_type("alert")]
    assert alerts == [(2, "/first"), (1, "/ok")]
    assert [one["flow"]["action"] for one in result.of_type("flow")] == ["pass"]


def test_bypass_ends_the_inspection_of_a_flow(weir):
    rules = ['http.uri; content:"/big"; bypass;', 'content:"later";']
    frames = talk(get(b"/big"), ok(b"later"))
    assert list(alert_counts(weir, rules, frames).values()) == [1, 0]


@pytest.mark.parametrize("dialect", ["snort2", "suricata"])
def test_stream_size_counts_what_each_end_has_sent(weir, dialect):
    expected = {
        'content:"hello"; stream_size:server,=,1;': 1,
        'content:"hello"; stream_size:client,>,6;': 1,
        'content:"hello"; stream_size:both,>,1;': 1,
        'content:"hello"; stream_size:either,>,11;': 0,
    }
    assert alert_counts(weir, expected, talk(b"hello", b"hi", b"hello"), dialect) == expected


@pytest.mark.parametrize(("tag", "captures"), [("", 1), ("tag:host,1,packets,src;", 2)])
def test_a_tag_has_the_next_packets_of_a_host_captured(weir, tag, captures):
    frames = [udp_frame((CLIENT[0], port), RESOLVER, b"%d" % port) for port in (4001, 4002, 4003)]
    run_rules(weir, [f'udp (content:"4001"; {tag})'], frames, "snort2", graph="sensor", PCAPS="p")
    assert len(list((weir.directory / "p").glob("*.pcap"))) == captures


@pytest.mark.parametrize(
    ("rule", "turns", "forbidden"),
    [
        ('tls (tls.sni; content:"bad.example";)', [BAD_HELLO], BAD_HELLO),
        ("ssh ()", [b"SSH-2.0-x\r\n"], b"SSH-2.0-x\r\n"),
        ('file.data; strip_whitespace; content:"evil";', [get(), ok(b"e v i l and more")], b"i l"),
        ('http.request_body; url_decode; content:"a b";', [POST], b"%20b"),
        ('http.uri; content:"/bad"; noalert;', [PREFACE + http2.get(b"/bad")], b"H.example:81"),
    ],
)
@pytest.mark.parametrize("size", [1, 1400])
def test_inline_the_bytes_that_complete_a_match_never_pass(weir, rule, turns, forbidden, size):
    frames = talk(*turns, size=size)
    passed = forwarded(weir, [rule], frames)
    stream = b"".join(frame[54:] for frame in passed)
    assert passed == frames[: len(passed)]
    assert forbidden not in stream
    assert forwarded(weir, ['tls (tls.sni; content:"other";)'], frames) == frames


def test_inline_a_rule_about_addresses_stops_every_packet(weir):
    pings = [icmp_frame(CLIENT[0], RESOLVER[0], 8)] * 3
    assert forwarded(weir, ["ip 10.0.0.1 any -> any any ()"], pings) == []


@pytest.mark.parametrize(("omit", "is_logged"), [({}, False), ({"OMIT": ""}, True)])
def test_the_sensor_has_ja4_in_alerts_and_on_request_in_all_records(weir, omit, is_logged):
    rule = 'tls (ja4.hash; content:"t"; startswith;)'
    result = run_rules(weir, [rule], talk(BAD_HELLO), graph="sensor", **omit)
    assert ["ja4" in one["tls"] for one in result.of_type("alert")] == [True]
    assert ["ja4" in one["tls"] for one in result.of_type("tls")] == [is_logged]
