"""The rule keywords of TLS, DTLS, QUIC, SSH and DNS."""

import hashlib
import random
import struct

import pytest

from support import handshakes as tls
from support.connection import Connection
from support.dialogues import dns_query, spoken
from support.handshakes import attribute, certificate, certificates, message, record, sized
from support.headers import udp_frame
from support.quic import (
    CLIENT,
    SERVER,
    VERSION_2,
    Quic,
    client_hello,
    crypto,
    google_hello,
    google_packet,
)
from support.rule_graphs import judge

UP, DOWN = ["to_server"], ["to_client"]
BOTH, NONE = DOWN + UP, []
# The tests' captures are from after 2021.
OWN = certificate(attribute(b"own"), until=b"210101000000Z")
CHAIN = certificates(OWN, certificate(attribute(b"middle")))
HANDSHAKE = [
    ("client", record(tls.client_hello(), version=0x0301)),
    ("server", record(tls.server_hello(0x0302), CHAIN, message(tls.SERVER_KEY), version=0x0302)),
    ("client", record(certificates(certificate(attribute(b"mine"))), message(tls.CLIENT_KEY))),
    ("server", record(b"secret", kind=23)),
    ("client", record(b"secret", kind=23)),
]


def md5(text):
    return hashlib.md5(text.encode()).hexdigest()


@pytest.fixture
def check(weir, capture, tmp_path):
    """Takes the options of some rules, each with the directions in which it must alert."""

    def compare(protocol, frames, expected, dialect="suricata"):
        rules = tmp_path / "test.rules"
        rules.write_text(
            "".join(
                f"alert {protocol} any any -> any any ({options}; sid:{sid};)\n"
                for sid, options in enumerate(expected, 1)
            )
        )
        result = weir(
            "conf/sensor.click", IN=capture(frames), RULES=rules, DIALECT=dialect, STRICT="true"
        )
        found = {options: [] for options in expected}
        for alert in sorted(result.of_type("alert"), key=lambda each: each["direction"]):
            found[list(expected)[alert["alert"]["signature_id"] - 1]].append(alert["direction"])
        assert found == expected

    return compare


@pytest.mark.parametrize("pieces", [1, 9])
def test_tls(check, pieces):
    expected = {
        'tls_sni; content:"example.org"; bsize:11': UP,
        'tls.sni; content:"other"': NONE,
        f'ja3_hash; content:"{md5("771,47,0,,")}"': UP,
        'ja3.string; content:"771,47,0,,"; ja4.hash; content:"t12d"': UP,
        f'ja3s.hash; content:"{md5("770,47,")}"; ja3s.string; content:"770,"': DOWN,
        'tls.random; content:"timec"': UP,
        'tls.random_time; content:"TIME"; bsize:4; tls.random_bytes; content:"s"; bsize:28': DOWN,
        'tls.cert_subject; content:"CN=own"': DOWN,
        'tls.cert_subject; content:"CN=mine"; tls.sni; content:"example"': UP,
        'tls.cert_subject; content:"middle"': NONE,
        'tls.cert_issuer; content:"CN=issuer"; tls.cert_serial; content:"00:80:01"': BOTH,
        f'tls.cert_fingerprint; content:"{hashlib.sha1(OWN).digest().hex(":")}"': DOWN,
        f'tls.fingerprint:!"{hashlib.sha1(OWN).digest().hex(":")}"': UP,
        'tls.subject:"=own"; tls.issuerdn:"CN=issuer"': DOWN,
        'tls.certs; content:"middle"': DOWN,
        'tls.certs; content:"own"; content:"middle"': NONE,
        "tls.cert_chain_len:2": DOWN,
        "tls.cert_chain_len:<2": NONE,
        "tls_cert_notbefore:2019-12<>2020-01-01; tls_cert_notafter:<2021-01-01T00:00:01": DOWN,
        "tls_cert_notafter:>2021-01-01 00:00:01": NONE,
        "tls_cert_expired": DOWN,
        "tls_cert_valid": NONE,
        "tls.version:1.2": UP,
        "tls.version:0x0302": DOWN,
        "ssl_version:sslv3,tls1.1": DOWN,
        "ssl_version:!tls1.1,!tls1.0": UP,
        "ssl_state:client_hello": UP,
        "ssl_state:server_keyx|client_keyx": BOTH,
        'ssl_state:server_hello; content:"middle"': DOWN,
        'ssl_state:client_hello; content:"mine"': NONE,
    }
    check("tls", spoken(Connection(), HANDSHAKE, pieces, random.Random(1)), expected)


def test_a_hello_without_a_name_has_no_buffer_for_one(check):
    frames = spoken(Connection(), [("client", record(tls.client_hello("")))])
    check("tls", frames, {'tls.sni; content:!"x"': NONE, 'ja3.string; content:!"x"': UP})


@pytest.mark.parametrize("dialect", ["snort2", "snort3"])
def test_snort_tests_every_version_that_the_connection_has_had(check, dialect):
    expected = {
        'ssl_version:tls1.0; ssl_state:server_hello; content:"middle"': DOWN,
        'ssl_version:tls1.1; content:"example.org"': NONE,
        'ssl_version:!sslv3; ssl_state:client_keyx,server_keyx; content:"mine"': UP,
        'ssl_state:server_hello; content:"secret"': NONE,
    }
    check("tcp", spoken(Connection(), HANDSHAKE), expected, dialect)


@pytest.mark.parametrize("dialect", ["snort2", "snort3"])
def test_snort_reads_a_malformed_hello_of_ssl_2(check, dialect):
    hello = b"\x80\x20\1\0\2\0\3\0\0\xff\xff" + b"overflow".ljust(23)
    rule = 'ssl_version:sslv2; ssl_state:client_hello; content:"overflow"'
    check("tcp", spoken(Connection(), [("client", hello)]), {rule: UP}, dialect)


def test_dtls_has_the_buffers_of_tls(check):
    hello = tls.client_hello(version=0xFEFD, cookie=b"")
    fragment = hello[:4] + bytes(5) + sized(3, hello[4:])
    frames = [udp_frame(CLIENT, SERVER, b"\x16\xfe\xfd" + bytes(8) + sized(2, fragment))]
    check("dtls", frames, {'tls.sni; content:"example"': UP, 'tls.sni; content:"other"': NONE})
    check("tls", frames, {'tls.sni; content:"example"': NONE})


def test_quic(check):
    expected = {
        'quic.version; content:"|6b 33 43 cf|"': BOTH,
        'quic.sni; content:"example.org"; ja4.hash; content:"q13d"': UP,
        'quic.sni; content:!"example.org"': NONE,
        f'ja3.hash; content:"{md5("771,4865,43-21-0-16,,")}"': UP,
        'ja3s.string; content:"771,4865,43"': DOWN,
    }
    check("quic", Quic(version=VERSION_2).handshake(), expected)


def test_googles_quic(check):
    expected = {
        'quic.ua; content:"Chrome"; quic.version; content:"Q046"': UP,
        'quic.cyu.string; content:"46,SNI-UAID"': UP,
        f'quic.cyu.hash; content:"{md5("46,SNI-UAID")}"': UP,
    }
    check("quic", [google_packet(46, google_hello(SNI=b"a.b", UAID=b"Chrome"))], expected)


def test_inline_a_quic_hello_that_cannot_be_read_is_blocked(weir):
    rule = 'drop quic any any -> any any (quic.sni; content:"forbidden"; sid:1;)'
    link = Quic()
    hello = client_hello("example.org")
    conflict = link.client.initial(crypto(hello[:-1]) + crypto(b"forbidden", 50))
    flows = [Quic().handshake(), Quic().handshake("forbidden"), [link.client.send(conflict)]]
    passed = [len(judge(weir, rule, frames, inline=True).passed) for frames in flows]
    assert passed == [4, 0, 0]


def test_ssh(check):
    def kexinit(exchange):
        lists = b"".join(sized(4, each) for each in [exchange, b"key", *[b"x"] * 8])
        return sized(4, b"\4\x14" + bytes(16) + lists + bytes(9))

    dialogue = [
        ("client", b"SSH-2.0-one\r\n"),
        ("server", b"SSH-1.99-two words\r\n" + kexinit(b"theirs")),
        ("client", kexinit(b"ours")),
    ]
    expected = {
        'ssh_proto; content:"2.0"': UP,
        'ssh.software; content:"two"; endswith': DOWN,
        "ssh.protoversion:2_compat": BOTH,
        "ssh.protoversion:1.9": NONE,
        'ssh.softwareversion:"one"': UP,
        f'ssh.hassh; content:"{md5("ours;x;x;x")}"; ssh.software; content:"one"': UP,
        'ssh.hassh.string; content:"theirs"': NONE,
        'ssh.hassh.server.string; content:"theirs"': DOWN,
        f'ssh.hassh.server; content:"{md5("theirs;x;x;x")}"': DOWN,
    }
    check("ssh", spoken(Connection(), dialogue, 3), expected)


def test_dns_has_a_value_for_each_question(check):
    questions = dns_query("first.org")[12:] + dns_query("second.org")[12:]
    query, answer = (struct.pack("!6H", 1, flags, 2, 0, 0, 0) + questions for flags in (0, 0xA000))
    resolver = (SERVER[0], 53)
    expected = {
        'dns_query; content:"second.org"; startswith': UP,
        'dns.query; content:"first"; content:"second"': NONE,
        "dns.opcode:4": DOWN,
        "dns.opcode:!4": UP,
    }
    check(
        "dns", [udp_frame(CLIENT, resolver, query), udp_frame(resolver, CLIENT, answer)], expected
    )


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("tls.version:1.4", "1.0, 1.1, 1.2, 1.3"),
        ("ssl_version:sslv3,!sslv2", "negate all"),
        ("ssl_state:finished", "'finished'"),
        ("tls_cert_notafter:2021-01<>2020-01", "later than"),
        ("tls_cert_notbefore:tomorrow", "needs a date"),
        ("ssh.protoversion:two", "2_compat"),
    ],
)
def test_a_refusal_says_what_the_keyword_needs(weir, capture, tmp_path, options, reason):
    rules = tmp_path / "test.rules"
    rules.write_text(f"alert tcp any any -> any any ({options}; sid:1;)\n")
    settings = {"RULES": rules, "DIALECT": "suricata", "STRICT": "true"}
    assert reason in weir.fails("conf/sensor.click", IN=capture([]), **settings).stderr
