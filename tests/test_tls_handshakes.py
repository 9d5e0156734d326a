"""The records of rarer handshakes: client certificates, resumption, drafts, SSL 2 and DTLS."""

import random
import shutil

import pytest

from support import handshakes as tls
from support.connection import Connection
from support.dialogues import spoken
from support.handshakes import (
    GRAPH,
    LOOPBACK,
    attribute,
    certificate,
    certificates,
    client_hello,
    record,
    server_hello,
    sized,
)
from support.headers import udp_frame
from support.monitor import pick
from support.quic import CLIENT, SERVER, extension

OWN = certificate(attribute(b"own"))
DATA = record(b"secret", kind=23)
DTLS_1_2, DTLS_1_3 = 0xFEFD, 0xFEFC


@pytest.fixture
def logged(weir, capture):
    """Gives the one record of a connection whose ends take turns, in shuffled segments."""

    def record_of(*turns):
        dialogue = [(("client", "server")[at % 2], turn) for at, turn in enumerate(turns)]
        frames = spoken(Connection(), dialogue, 4, random.Random(1))
        (found,) = weir(GRAPH, IN=capture(frames)).records
        return found["tls"]

    return record_of


def test_a_clients_certificate_is_logged_apart(logged):
    mine = record(certificates(certificate(attribute(b"mine"))))
    found = logged(record(client_hello()), record(server_hello(), certificates(OWN)), mine)
    assert pick([found, found["client"]], "subject", "issuerdn", "serial", "notafter") == [
        (name, "CN=issuer", "00:80:01", "2030-01-01T00:00:00") for name in ("CN=own", "CN=mine")
    ]


def test_names_are_spelt_as_in_suricata(logged):
    own = certificate(
        attribute(b"a@b", bytes.fromhex("2a864886f70d010901"), tag=22),
        attribute(b"x") + attribute("é".encode("utf-16-be"), b"\x55\4\x0a", tag=30),
        attribute(b"\xab", b"\x2a\3\4", tag=4),
    )
    found = logged(record(client_hello()), record(server_hello(), certificates(own)))
    assert found["subject"] == "Email=a@b, CN=x + O=é, OID(1.2.3.4)=AB"


@pytest.mark.parametrize(
    ("offer", "answer", "expected"),
    [
        ({"session": b"id"}, server_hello(session=b"id"), True),
        ({"session": b"id"}, server_hello(session=b"other"), None),
        ({"session": b"id"}, server_hello(session=b"id", extensions=extension(43, b"\3\4")), None),
        ({"extensions": extension(35, b"ticket")}, server_hello(), True),
        ({"extensions": extension(35, b"ticket")}, server_hello() + certificates(OWN), None),
    ],
    ids=["same ID", "other ID", "TLS 1.3", "ticket", "ticket refused"],
)
def test_resumption(logged, offer, answer, expected):
    found = logged(record(client_hello(**offer)), record(answer), DATA, DATA)
    assert found.get("session_resumed") == expected


@pytest.mark.parametrize(("version", "name"), [(0x0304, "draft-<16"), (0x7F12, "draft-18")])
def test_the_shorter_hello_of_early_drafts(logged, version, name):
    body = version.to_bytes(2) + tls.SERVER_RANDOM + b"\x13\1" + sized(2, extension(40, b""))
    found = logged(record(client_hello()), record(tls.message(tls.SERVER_HELLO, body)))
    assert (found["version"], found["ja3s"]["string"]) == (f"TLS 1.3 {name}", f"{version},4865,40")


def test_ssl_2_has_a_certificate_and_no_fingerprints(logged):
    rest = b"\1\0\x80" + bytes(16)
    hello = b"\1\0\2\0\3\0\0\0\x10" + rest
    answer = b"\4\0\1\0\2" + len(OWN).to_bytes(2) + b"\0\3\0\x10" + OWN + rest
    found = logged(*((0x8000 + len(each)).to_bytes(2) + each for each in (hello, answer)))
    assert pick([found], "version", "subject", "ja3", "ja4") == [("SSLv2", "CN=own", None, None)]


def test_a_handshake_in_a_tunnel_names_the_protocol_before_it(weir, capture):
    dialogue = [
        ("client", b"CONNECT example.org:443 HTTP/1.1\r\n\r\n"),
        ("server", b"HTTP/1.1 200 OK\r\n\r\n"),
        ("client", record(client_hello())),
    ]
    results = [weir(GRAPH, IN=capture(spoken(Connection(), dialogue[at:]))) for at in (0, 2)]
    assert [pick(each.of_type("tls"), "tls.from_proto") for each in results] == [["http"], [None]]


@pytest.mark.parametrize(("size", "expected"), [(4, None), (5, "tls")])
def test_the_header_of_a_handshake_record_names_its_flow(weir, capture, size, expected):
    frames = spoken(Connection(), [("client", record(client_hello())[:size])], 3)
    records = weir(GRAPH + "FlowLog(all.end);", IN=capture(frames)).records
    assert pick(records, "event_type", "app_proto") == [("flow", expected)]


def dtls_record(body, epoch=0):
    return b"\x16\xfe\xfd" + epoch.to_bytes(2) + bytes(6) + sized(2, body)


def fragments(message, number=0, size=1000):
    start, body = message[:4] + number.to_bytes(2), message[4:]
    pieces = (at.to_bytes(3) + sized(3, body[at : at + size]) for at in range(0, len(body), size))
    return [dtls_record(start + piece) for piece in pieces]


def dtls_hello(name="example.org", cookie=b"", **options):
    return client_hello(name, version=DTLS_1_2, cookie=cookie, **options)


def up(*payloads):
    return [udp_frame(CLIENT, SERVER, each) for each in payloads]


def down(*payloads):
    return [udp_frame(SERVER, CLIENT, each) for each in payloads]


@pytest.mark.parametrize("seed", range(4))
def test_dtls_is_the_same_in_shuffled_and_repeated_fragments(weir, capture, seed):
    def found(size, disorder):
        hello = fragments(dtls_hello(), 0, size)
        answer = fragments(server_hello(DTLS_1_2), 0, size) + fragments(certificates(OWN), 1, size)
        frames = up(*disorder(hello)) + down(*disorder(answer))
        (only,) = weir(GRAPH, IN=capture(frames)).records
        return only["dtls"]

    whole = found(1000, list)

    assert pick([whole], "sni", "version", "subject") == [("example.org", "DTLS 1.2", "CN=own")]
    assert whole["ja4"].startswith("dd2d0101")
    assert found(7, lambda each: random.Random(seed).sample(each * 2, len(each) * 2)) == whole


def test_dtls_reads_a_repeated_hello_again_only_if_its_name_differs(weir, capture):
    graph = GRAPH + "dtls :: ParseProtocol(all.data); ProtocolLog(dtls.client_hello);"
    verify = down(*fragments(tls.message(3, b"\xfe\xff\6cookie")))
    frames = up(*fragments(dtls_hello("first"))) + verify
    for number, name in enumerate(["first", "second"], 1):
        frames += up(*fragments(dtls_hello(name, b"cookie"), number))
    assert pick(weir(graph, IN=capture(frames)).records, "dtls.sni") == ["first"] + ["second"] * 2


def test_dtls_1_3_after_stun_with_the_roles_reversed(weir, capture):
    graph = GRAPH + "dtls :: ParseProtocol(all.data); EventLog(dtls.encrypted);"
    offer = dtls_hello(extensions=extension(43, b"\4\xfe\xfd\xfe\xfc"))
    answer = server_hello(DTLS_1_2, extensions=extension(43, DTLS_1_3.to_bytes(2)))
    stun, hidden = b"\0\1\0\0\x21\x12\xa4\x42" + bytes(12), b"\x2e" + bytes(30)
    frames = up(stun) + down(*fragments(offer), stun) + up(*fragments(answer), hidden)

    results = [weir(graph, IN=capture(each)) for each in (frames, frames + down(hidden))]

    assert [len(each.records) for each in results] == [1, 2]
    (found,) = pick(results[1].of_type("dtls"), "dtls")
    assert (found["version"], found["ja4"][:3]) == ("DTLS 1.3", "dd3")


def test_a_dtls_fragment_takes_memory_for_its_bytes_and_not_for_its_offset(weir, capture):
    graph = GRAPH + "dtls :: ParseProtocol(all.data, MEMORY 1MB);"
    graph += "DriverManager(pause, print dtls.evictions);"
    last_byte = dtls_record(b"\1\x0f\0\1\0\0\x0f\0\0" + sized(3, b"x"))
    frames = [
        udp_frame(("10.0.0.1", port), ("10.0.0.2", 443), last_byte) for port in range(2000, 2009)
    ]

    assert weir(graph, IN=capture(frames)).stdout.split() == ["0"]


def test_dtls_faults_and_limits(weir, capture):
    def anomalies(*payloads):
        return pick(weir(GRAPH, IN=capture(up(*payloads))).of_type("anomaly"), "anomaly.event")

    conflicting = [fragments(dtls_hello(session=each), size=40)[0] for each in (b"a", b"b")]
    starts = [fragments(dtls_hello(), number, 10)[0] for number in range(9)]
    assert anomalies(*conflicting) == ["bad_message"]
    assert [anomalies(*starts[:count]) for count in (8, 9)] == [[], ["message_limit"]]
    assert anomalies(dtls_record(b"\1\x10\0\1" + bytes(5) + sized(3, b"x"))) == ["message_limit"]


@pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")
def test_openssls_dtls_with_a_cookie_and_fragments_agrees_with_tshark(weir, capture, authority):
    own, mine = authority.issue("server.test"), authority.issue("client.test")
    shared = ["-dtls1_2", "-mtu", 300, "-CAfile", authority.cert]
    serving = [*shared, "-listen", "-Verify", 1, "-cert", own.cert, "-key", own.key]
    asking = [*shared, "-servername", "server.test", "-cert", mine.cert, "-key", mine.key]
    frames = tls.relayed(
        lambda port: ["openssl", "s_server", *serving, "-accept", f"{LOOPBACK}:{port}"],
        lambda port: ["openssl", "s_client", *asking, "-connect", f"{LOOPBACK}:{port}"],
    )

    (found,) = weir(GRAPH, IN=capture(frames)).records

    assert pick([found["dtls"]], "sni", "subject", "client.subject") == [
        ("server.test", "CN=server.test", "CN=client.test")
    ]
    serials = pick([found["dtls"], found["dtls"]["client"]], "serial")
    theirs = tls.tshark_values(capture(frames), "x509af.serialNumber", "-dudp.port==443,dtls")
    assert {int(each.replace(":", ""), 16) for each in serials} <= {
        int(each, 16) for each in theirs
    }
