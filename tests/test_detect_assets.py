"""DetectAssets, its signature files and conf/assets.click."""

import struct
import subprocess
from random import Random

import pytest

from support.connection import CLIENT, SERVER, Connection, numbered
from support.daemon import UNSHARE, can_unshare
from support.dialogues import http_request, http_response, spoken
from support.headers import ethernet, icmp_frame, packed, udp_frame
from support.host import ROOT, json_lines
from support.monitor import REQUIRE, pick
from support.network import PYTHON

WAYS = [(pieces, reordered) for pieces in range(2, 26) for reordered in (False, True)]
MAC = bytes.fromhex("005056aabbcc")
CHROME = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/120.0.0.0 Safari/537.36"
)
CAPTURE_HANDSHAKE = """
import socket, subprocess
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
tap.bind(("lo", 0x0800))
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname())
print(tap.recv(1500).hex(), tap.recv(1500).hex())
"""


@pytest.fixture
def assets(weir, capture, tmp_path):
    """The assets of the given kinds that conf/assets.click logs."""

    def run(frames, *kinds, signatures=None):
        parameters = {}
        if signatures is not None:
            (tmp_path / "my.sig").write_bytes(signatures)
            parameters["SIGNATURES"] = "my.sig"
        records = weir("conf/assets.click", IN=capture(frames), **parameters).records
        return [asset for asset in pick(records, "asset") if asset["kind"] in kinds]

    return run


@pytest.fixture
def handlers(weir, capture, tmp_path):
    """What some handlers print at the end, with these keywords."""

    def run(frames, keywords, *names):
        prints = ", ".join(f"print assets.{name}" for name in names)
        graph = f"""FromCapture({capture(frames)}, STOP true) -> FlowClassifier -> TCPReassembler
            -> all :: EventDispatcher -> Discard;
            assets :: DetectAssets(all.data, log.json, {keywords});
            DriverManager(pause, {prints});"""
        return json_lines(weir(REQUIRE + graph).stdout)

    return run


def in_every_way(dialogue):
    """The dialogue between a new pair of hosts for each of WAYS."""
    return [
        frame
        for n, (pieces, reordered) in enumerate(WAYS)
        for frame in spoken(
            Connection((f"10.1.0.{n}", 40000), (f"10.2.0.{n}", 80)),
            dialogue,
            pieces,
            Random(n) if reordered else None,
        )
    ]


def software(found):
    return pick(found, "service", "product", "version", "os")


def test_banners_spread_over_2_to_25_packets(assets):
    dialogue = [("client", http_request("a.example")), ("server", http_response())]

    found = assets(in_every_way(dialogue), "client", "server")

    assert pick(found, "ip", "port", "product", "version") == [
        row
        for n in range(len(WAYS))
        for row in [(f"10.1.0.{n}", None, "curl", "8.5.0"), (f"10.2.0.{n}", 80, "nginx", "1.22.1")]
    ]


def test_a_pattern_spread_over_2_to_25_packets_is_found_by_stream_match_too(assets, monitor):
    pattern = b"secret-agent/([0-9.]+);"
    frames = in_every_way([("client", b"." * 20000), ("client", b"secret-agent/1.22.333.4444;")])

    found = assets(frames, "client", signatures=b"client tcp version=$1 /" + pattern + b"/")
    matches = monitor(frames, patterns=b"7:/" + pattern + b"/", events=()).matches

    assert pick(found, "version") == ["1.22.333.4444"] * len(WAYS)
    assert matches == [(7, "to_server", 20027)] * len(WAYS)


@pytest.mark.parametrize(
    ("speaker", "message", "expected"),
    [
        (
            "server",
            http_response("Apache/2.4.57 (Debian)"),
            [("http", "Apache", "2.4.57", "Debian")],
        ),
        ("server", b"HTTP/1.1 204 No\r\n\r\nServer: body/1\r\n", [("http", None, None, None)]),
        (
            "client",
            http_request("a", CHROME),
            [("http", "Chrome", "120.0.0.0", None), ("http", None, None, "Windows NT 10.0")],
        ),
        ("server", b"SSH-2.0-OpenSSH_9.2p1 Debian-2\r\n", [("ssh", "OpenSSH", "9.2p1", "Debian")]),
        ("client", b"SSH-2.0-PuTTY_Release_0.78\r\n", [("ssh", "PuTTY_Release", "0.78", None)]),
        ("server", b"220 (vsFTPd 3.0.3)\r\n", [("ftp", "vsFTPd", "3.0.3", None)]),
        ("server", b"220 mx ESMTP Exim 4.96 Mon\r\n", [("smtp", "Exim", "4.96", None)]),
        ("server", b"* OK [CAPABILITY IMAP4rev1] Dovecot.\r\n", [("imap", "Dovecot", None, None)]),
        ("server", b"J\0\0\0\n8.0.35\0\1\0\0\0", [("mysql", "MySQL", "8.0.35", None)]),
        ("server", b"J\0\0\0\n5.5.5-10.11.4-MariaDB\0", [("mysql", "MariaDB", "10.11.4", None)]),
        ("server", b"RFB 003.008\n", [("rfb", None, "3.8", None)]),
        ("server", b"world!", []),
    ],
)
def test_the_default_signatures(assets, speaker, message, expected):
    for pieces in (1, len(message)):
        found = assets(spoken(Connection(), [(speaker, message)], pieces), speaker)

        assert sorted(software(found), key=str) == sorted(expected, key=str)


def test_the_default_signatures_are_those_of_the_file(assets):
    frames = Connection().exchange(http_request("a"), http_response())
    signatures = (ROOT / "conf" / "assets.sig").read_bytes()

    assert assets(frames, "server", signatures=signatures) == assets(frames, "server") != []


def test_a_capture_ends_at_a_fin_but_not_at_a_hole(assets):
    signatures = b"server tcp version=$1 /^v([0-9.]+)/"
    closed = spoken(Connection(), [("server", b"v1.22")], 5)
    holed = closed[:6] + closed[7:]

    assert pick(assets(closed, "server", signatures=signatures), "version") == ["1.22"]
    assert assets(holed, "server", signatures=signatures) == []
    assert assets(closed[:7], "server", signatures=signatures) == []


def test_udp(assets):
    peer = (SERVER[0], 5060)
    frames = [
        udp_frame(CLIENT, peer, b"OPTIONS sip:a SIP/2.0\r\nUser-Agent: Phone 2\r\n\r\n"),
        udp_frame(peer, CLIENT, b"SIP/2.0 200 OK\r\nServer: Asterisk PBX 18\r\n\r\n"),
    ]

    assert pick(assets(frames, "host", "client", "server"), "ip", "proto", "port", "product") == [
        (CLIENT[0], None, None, None),
        (CLIENT[0], "UDP", None, "Phone 2"),
        (SERVER[0], None, None, None),
        (SERVER[0], "UDP", 5060, "Asterisk PBX 18"),
    ]


def test_bytes_from_the_wire_stay_text(assets):
    frames = spoken(Connection(), [("server", b'v"\x1b\xff\\' + b"x" * 500 + b"\n")])

    (found,) = assets(frames, "server", signatures=b"server tcp product=$1 /^v(.*)/")

    assert found["product"] == '"\x1b\\xff\\' + "x" * 124


def test_a_logged_fingerprint_is_a_signature(assets):
    options = struct.pack("!BBH", 2, 4, 1285) + bytes([1, 3, 3, 8, 99, 2, 0, 0])
    frames = Connection(options=options).handshake()
    fingerprint = "ttl=64 df=0 window=mss*51 scale=8 options=mss,nop,ws,99,eol"
    signatures = f"syn ttl=128 os=No\nsyn {fingerprint} os=Mine\nsyn os=Late".encode()

    assert pick(assets(frames, "syn", "synack", signatures=signatures), "port", "os") == [
        (None, "Mine"),
        (80, None),
    ]
    assert pick(assets(frames, "syn"), "fingerprint", "os") == [(fingerprint, None)]


def test_this_kernel_is_linux(assets):
    if not can_unshare():
        pytest.skip("no privilege to make a network namespace")
    # The machine's own loopback carries other tests' traffic, which would overflow the tap.
    printed = subprocess.check_output([*UNSHARE, *PYTHON, CAPTURE_HANDSHAKE], text=True, timeout=60)
    frames = [bytes.fromhex(line) for line in printed.split()]

    assert pick(assets(frames, "syn", "synack"), "kind", "os") == [
        ("syn", "Linux"),
        ("synack", "Linux"),
    ]


def test_mac_addresses(assets):
    def arp(address, vlans=()):
        body = bytes.fromhex("0001080006040001") + MAC + packed(address) + bytes(10)
        return ethernet(body, vlans, ethertype=0x0806)

    body = bytes(4) + packed("fe80::7") + b"\2\1" + MAC
    advert = bytearray(icmp_frame("fe80::1", "fe80::2", 136, body=body))
    routed = bytes(advert).replace(packed("fe80::7"), packed("fe80::8"))
    advert[21] = 255  # the hop limit
    frames = [arp("10.0.0.5"), arp("10.0.0.5"), arp("10.0.0.6", [7, 8]), arp("0.0.0.0")]
    frames += [arp("10.0.0.9")[:30], routed, bytes(advert)]

    assert pick(assets(frames, "mac"), "ip", "mac", "vendor") == [
        (address, MAC.hex(":"), "VMware") for address in ("10.0.0.5", "10.0.0.6", "fe80::7")
    ]


def test_the_table_is_bounded_and_keeps_what_was_seen_last(handlers):
    hosts = [1, 2, 3, 1, 4, 5]
    frames = [udp_frame((f"10.1.0.{n}", 2000 + i), SERVER) for i, n in enumerate(hosts)]

    *table, evictions, logged = handlers(frames, "CAPACITY 3", "table", "evictions", "count")

    assert pick(table, "ip", "count") == [("10.1.0.1", 2), ("10.1.0.4", 1), ("10.1.0.5", 1)]
    assert (evictions, logged) == (2, 5)


def test_depth_and_memory(handlers):
    request = http_request("a.example")
    connections = numbered(50)
    frames = [f for c in connections for f in (*c.handshake(), c.client.send(request[:30]))]
    frames += [c.client.send(request[30:]) for c in reversed(connections)]

    def clients(keywords):
        *table, abandoned = handlers(frames, keywords, "table", "abandoned")
        return pick(table, "product").count("curl"), abandoned

    assert clients("DEPTH 49") == (50, 0)
    assert clients("DEPTH 47") == (0, 0)
    found, abandoned = clients("MEMORY 4K")
    assert 0 < found < 50
    assert found + abandoned == 50


def test_a_search_that_explodes_is_given_up(handlers, tmp_path):
    (tmp_path / "my.sig").write_text("client tcp product=x /^(a|a?)+\\1b/")
    frames = spoken(Connection(), [("client", b"a" * 60 + b"cb")])

    assert handlers(frames, "SIGNATURES my.sig", "abandoned") == [1]


def test_a_search_that_is_given_up_gets_a_record(weir, capture, tmp_path):
    (tmp_path / "my.sig").write_text("client tcp product=x /^(a|a?)+\\1b/")
    frames = spoken(Connection(), [("client", b"a" * 60 + b"cb")])

    result = weir("conf/assets.click", IN=capture(frames), SIGNATURES="my.sig")

    assert pick(result.of_type("anomaly"), "anomaly.event") == ["match_limit"]


def test_a_file_as_people_save_it(assets):
    text = (
        "\ufeff# mine\r\n\r\n"
        '  SERVER\tTCP Product = "My server" VERSION=$1 /^V/([0-9]+)/I # a/b \r\n'
        "MAC 00-50-56 vendor=x # note"
    )
    frames = spoken(Connection(), [("server", b"v/12\n")])

    assert software(assets(frames, "server", signatures=text.encode())) == [
        (None, "My server", "12", None)
    ]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("sever tcp product=x /a/", "starts with server"),
        ("server product=x /a/", "expected tcp or udp"),
        ("server tcp product=x", "expected /regex/flags"),
        ("server tcp product=x /a", "expected /regex/flags"),
        ("server tcp product=x //", "empty"),
        ("server tcp product=x /a(/", "missing closing parenthesis"),
        ("server tcp product=x /a/q", "unknown flag"),
        ("server tcp prodcut=x /a/", "did you mean 'product'"),
        ("server tcp product=two words /a/", "quote a value"),
        ('server tcp product="x /a/', "no closing quote"),
        ("server tcp version=$2 /(a)/", "group 2"),
        ("server tcp os=a os=b /a/", "twice"),
        ("server tcp /a/", "says nothing"),
        ("syn ttl=63 os=x", "32, 64, 128 or 255"),
        ("syn window=70000 os=x", "0 to 65535"),
        ("syn options=mss,sock os=x", "unknown TCP option"),
        ("syn os=x /a/", "only server and client"),
        ("mac 00:5g vendor=x", "MAC address"),
    ],
)
def test_a_bad_signature_is_refused_with_its_line(weir, tmp_path, line, reason):
    (tmp_path / "my.sig").write_text(f"# comment\nsyn os=x\n{line}\n")

    stderr = weir.fails(
        "conf/assets.click", IN=ROOT / "examples/web.pcap", SIGNATURES="my.sig"
    ).stderr

    assert "my.sig:3: " in stderr
    assert reason in stderr


def test_the_log_does_not_replace_the_signatures(weir, tmp_path):
    (tmp_path / "my.sig").write_text("syn os=x\n")

    weir.fails(
        "conf/assets.click", IN=ROOT / "examples/web.pcap", SIGNATURES="my.sig", OUT="my.sig"
    )

    assert (tmp_path / "my.sig").read_text() == "syn os=x\n"
