"""Pass rules and flowbits hold between raw bytes, heads, transactions and files of one packet."""

import pytest

from support.dialects import alert_counts, forwarded
from support.dialogues import client_hello, dns_query
from support.files import form, get, multipart, ok
from support.headers import udp_frame
from support.ids import talk

UPLOAD = form(multipart((b'Content-Disposition: form-data; name="f"; filename="a.exe"', b"evil")))
HELLO = client_hello("good.example")
SIZES = pytest.mark.parametrize("size", [30, 1400])


def lookup(name, client="10.0.0.1"):
    return udp_frame((client, 4000), ("10.0.0.53", 53), dns_query(name))


@SIZES
def test_files_and_bodies_see_the_bits_that_their_head_sets(weir, size):
    expected = {
        'http.uri; content:"/form"; flowbits:set,a;': 1,
        'flowbits:isset,a; file.data; content:"evil";': 1,
        'flowbits:isset,a; http.request_body; url_decode; content:"evil";': 1,
        'flowbits:isnotset,a; fileext:"exe";': 0,
    }
    assert alert_counts(weir, expected, talk(UPLOAD, size=size)) == expected


@SIZES
def test_a_body_of_snort3_follows_the_rules_on_its_head(weir, size):
    frames = talk(UPLOAD, size=size)
    on_body = 'http_client_body; content:"evil";'
    expected = {'http_uri; content:"/form"; flowbits:set,a;': 1, "flowbits:isset,a; " + on_body: 1}
    assert alert_counts(weir, expected, frames, "snort3") == expected
    expected = {'pass http (http_uri; content:"/form";)': 0, on_body: 0}
    assert alert_counts(weir, expected, frames, "snort3") == expected


@pytest.mark.parametrize(
    "frames", [talk(HELLO), talk(HELLO, size=30), [lookup("good.example")]], ids=["1", "30", "udp"]
)
def test_bits_go_both_ways_between_raw_bytes_and_a_transaction(weir, frames):
    field = "dns.query" if len(frames) == 1 else "tls.sni"
    expected = {
        'ip (content:"good"; flowbits:set,raw;)': 1,
        f'ip (flowbits:isset,raw; {field}; content:"good"; flowbits:set,parsed;)': 1,
    }
    if len(frames) < 10:
        expected['ip (flowbits:isset,parsed; content:"example";)'] = 1
    assert alert_counts(weir, expected, frames) == expected


@SIZES
@pytest.mark.parametrize(
    ("allowed", "blocked", "sent"),
    [
        ('http (http.uri; content:"/form";)', 'http (fileext:"exe";)', UPLOAD),
        ('tcp (content:"good";)', 'tls (tls.sni; content:"example";)', HELLO),
        ("tcp (flow:established;)", 'tls (tls.sni; content:"example";)', HELLO),
    ],
    ids=["file", "stream", "segment"],
)
def test_a_pass_rule_overrides_a_block_on_what_a_parser_finds(weir, allowed, blocked, sent, size):
    frames = talk(sent, size=size)
    assert forwarded(weir, ["pass " + allowed, blocked], frames) == frames
    assert forwarded(weir, ['pass tcp (content:"other";)', blocked], frames) != frames


@pytest.mark.parametrize("allowed", ["ip 10.0.0.1 any -> any any ()", 'udp (content:"good";)'])
def test_a_pass_rule_on_a_datagram_overrides_a_block_on_its_transaction(weir, allowed):
    other = lookup("bad.example", "10.0.0.2")
    rules = ["pass " + allowed, 'dns (dns.query; content:"example";)']
    assert forwarded(weir, rules, [lookup("good.example"), other]) == [lookup("good.example")]


@pytest.mark.parametrize("form", ["pass {} ()", "pass ip (app-layer-protocol:{};)"])
@pytest.mark.parametrize(("passed", "counts"), [("tls", [0, 0, 1]), ("dns", [0, 1, 0])])
def test_passing_a_protocol_covers_the_packet_that_shows_it(weir, form, passed, counts):
    rules = [form.format(passed), 'tls.sni; content:"good";', 'dns (dns.query; content:"good";)']
    frames = [*talk(HELLO), lookup("good.example")]
    assert list(alert_counts(weir, rules, frames).values()) == counts


def test_a_pass_rule_on_a_transaction_precedes_a_block_that_sets_a_bit(weir):
    rules = [
        'pass tls (tls.sni; content:"good";)',
        'pass dns (dns.query; content:"good";)',
        'ip (content:"example"; flowbits:set,a;)',
    ]
    frames = [*talk(HELLO), lookup("good.example")]
    assert forwarded(weir, rules, [*frames, lookup("bad.example", "10.0.0.2")]) == frames


def test_an_allow_list_works_beside_a_rule_that_blocks_all_else(weir):
    rules = [
        'pass tls (tls.sni; content:"good.example";)',
        'pass http (http.uri; content:"/good";)',
        "tcp (flow:established,to_server;)",
    ]
    for frames in (talk(HELLO, b"more"), talk(get(b"/good"), ok(b""))):
        assert forwarded(weir, rules, frames) == frames
    for sent in (client_hello("bad.example"), get(b"/bad"), b"G", b"\r\n"):
        frames = talk(sent)
        assert forwarded(weir, rules, frames) == frames[:3]
