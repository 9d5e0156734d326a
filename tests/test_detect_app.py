"""DetectApp and conf/apps.click."""

import struct
from random import Random

import pytest

from support.connection import CLIENT, SERVER, Connection, capture_r, numbered
from support.dialogues import client_hello, dns_query, http_request, http_response, spoken
from support.headers import icmp_frame, ipv6, udp_frame
from support.monitor import REQUIRE, pick

DETECT = "app :: DetectApp(every.data);"
QUERY = dns_query("www.wikipedia.org")
SMB = b"\0\0\0\x66\xfeSMB\x40" + bytes(97)
MYSQL = b"\x0a8.0.35\0\x2a\0\0\0saltsalt\0\xff\xf7\x08\2\0" + bytes(13) + b"s" * 12
MYSQL += b"\0mysql_native_password\0"
# For each protocol: its service, and a dialogue.
DIALOGUES = {
    "http": ("youtube", [("client", http_request("www.youtube.com")), ("server", http_response())]),
    "tls": ("netflix", [("client", client_hello("www.netflix.com"))]),
    "ssh": (
        None,
        [("server", b"SSH-2.0-OpenSSH_9.2p1 Debian-2\r\n"), ("client", b"SSH-2.0-Go\r\n")],
    ),
    "dns": ("wikipedia", [("client", len(QUERY).to_bytes(2) + QUERY)]),
    "smb": (None, [("client", SMB), ("server", SMB)]),
    "mysql": (None, [("server", len(MYSQL).to_bytes(4, "little") + MYSQL), ("client", bytes(40))]),
    "redis": (None, [("client", b"*1\r\n$4\r\nPING\r\n"), ("server", b"+PONG\r\n")]),
    "smtp": (
        None,
        [
            ("server", b"220 mail.example ESMTP Postfix\r\n"),
            ("client", b"EHLO client.example\r\n"),
            ("server", b"250-mail.example\r\n250 8BITMIME\r\n"),
            ("client", b"MAIL FROM:<a@client.example>\r\n"),
            ("server", b"250 2.1.0 Ok\r\n"),
        ],
    ),
    "ftp": (
        None,
        [
            ("server", b"220 (vsFTPd 3.0.3)\r\n"),
            ("client", b"USER anonymous\r\n"),
            ("server", b"331 Please specify the password.\r\n"),
            ("client", b"PASS guest\r\n"),
            ("server", b"230 Login successful.\r\n"),
        ],
    ),
}


@pytest.fixture(autouse=True)
def _needs_ndpi(weir):
    if b"DetectApp" not in weir.binary.read_bytes():
        pytest.skip("built without nDPI 4.2")


@pytest.fixture
def apps(weir, capture):
    """The protocol and the service of each flow."""

    def run(frames):
        records = weir("conf/apps.click", IN=capture(frames)).of_type("flow")
        return pick(records, "app_proto", "app.service")

    return run


@pytest.mark.parametrize("name", DIALOGUES)
def test_messages_spread_over_2_to_25_packets(apps, name):
    service, dialogue = DIALOGUES[name]
    ways = [(n, disorder) for n in range(1, 26) for disorder in (None, Random(n))]
    connections = zip(numbered(len(ways)), ways, strict=True)

    found = apps([frame for c, way in connections for frame in spoken(c, dialogue, *way)])

    assert found == [(name, service)] * len(ways)


@pytest.mark.parametrize("name", DIALOGUES)
def test_the_port_does_not_decide(apps, name):
    service, dialogue = DIALOGUES[name]
    ports = [20, 21, 22, 53, 80, 443, 445, 993, 5201, 31337]
    connections = [Connection(server=(SERVER[0], port)) for port in ports]

    found = apps([frame for c in connections for frame in spoken(c, dialogue)])

    assert found == [(name, service)] * len(ports)


def test_no_port_and_no_address_names_noise(apps):
    noise = [("client", b"qwertyuiop" * 6), ("server", b"zxcvbnm,./" * 6)] * 2
    frames = []
    for port in [*range(1, 1025), 3306, 3389, 3544, 5001, 5201, 5353, 5355, 8080]:
        server = ("8.8.8.8", port)
        frames += spoken(Connection(server=server), noise)
        frames += [udp_frame(CLIENT, server, noise[0][1]), udp_frame(server, CLIENT, noise[1][1])]

    assert set(apps(frames)) == {(None, None)}


def ber(tag, content):
    return bytes([tag, len(content)]) + content


def ldap(operation):
    return ber(0x30, ber(2, b"\1") + operation)


LDAP_BIND = ldap(ber(0x60, ber(2, b"\3") + ber(4, b"cn=admin,dc=example") + ber(0x80, b"secret")))
LDAP_BOUND = ldap(ber(0x61, ber(10, b"\0") + ber(4, b"") + ber(4, b"")))
MQTT_CONNECT = ber(0x10, b"\0\4MQTT\4\2\0\x3c\0\6sensor")
JSON_RPC = b'{"jsonrpc":"2.0","method":"sum","params":[1,2],"id":1}\n'
OPENFLOW_1_2_HELLO = b"\3\0\0\x08\0\0\0\1"


@pytest.mark.parametrize(
    ("name", "request_", "reply"),
    [
        ("ldap", LDAP_BIND, LDAP_BOUND),
        ("ldap", ldap(ber(0x77, ber(0x80, b"1.3.6.1.4.1.1466.20037"))), LDAP_BOUND),
        ("mqtt", MQTT_CONNECT, b"\x20\2\0\0"),
        (None, ber(0x30, ber(4, b"some other ASN.1")), ber(0x30, ber(4, b"its reply"))),
        (None, b"PING\r\n", b"+OK\r\n"),
        (None, JSON_RPC, JSON_RPC),
        (None, OPENFLOW_1_2_HELLO, OPENFLOW_1_2_HELLO),
    ],
    ids=["bind", "starttls", "mqtt", "asn1", "inline_redis", "json_rpc", "openflow"],
)
def test_a_chance_likeness_names_nothing(apps, name, request_, reply):
    dialogue = [("client", request_), ("server", reply)]
    connections = [Connection(server=(SERVER[0], port)) for port in (389, 31337)]

    assert apps([frame for c in connections for frame in spoken(c, dialogue)]) == [(name, None)] * 2


def test_teredo_between_peers_is_not_bittorrent(apps):
    bubble = ipv6("2001:0:4137:9e50::1", "2001:db8::1", 59, b"")
    not_teredo = ipv6("2001:db8::2", "2001:db8::1", 59, b"")
    frames = [udp_frame(CLIENT, (SERVER[0], 32900), bubble)]
    frames += [udp_frame(CLIENT, (SERVER[0], 32901), not_teredo)]

    assert apps(frames) == [("teredo", None), (None, None)]


def test_rtp_needs_two_packets_of_one_source(apps):
    def stream(port, sources):
        headers = (struct.pack("!BBHII", 0x80, 0, n, 160 * n, s) for n, s in enumerate(sources))
        return [udp_frame(CLIENT, (SERVER[0], port), h + b"\xff" * 160) for h in headers]

    frames = stream(20000, [77, 77, 77]) + stream(20002, [77, 78, 79])

    assert apps(frames) == [("rtp", None), (None, None)]


def test_an_evicted_flow_is_told_so(monitor):
    hello = client_hello("a.example")
    connections = numbered(100)
    frames = [frame for c in connections for frame in (*c.handshake(), c.client.send(hello[:200]))]
    frames += [c.client.send(hello[200:]) for c in reversed(connections)]
    counters = ["app.evictions", "flows.state_evicted"]

    seen = monitor(frames, "app :: DetectApp(every.data, MEMORY 10K);", read=counters)

    evictions, errors = seen.counters.values()
    assert evictions == errors > 0


def test_flows_without_a_protocol(apps):
    ping = icmp_frame(CLIENT[0], SERVER[0], 8)
    silent = Connection(server=(SERVER[0], 443)).handshake()

    assert apps([*capture_r(), ping, *silent]) == [(None, None)] * 3


def test_udp(apps):
    frames = [
        udp_frame(CLIENT, (SERVER[0], 53), QUERY),
        udp_frame(CLIENT, (SERVER[0], 5300), QUERY),
        udp_frame(("2001:db8::1", 40000), ("2001:db8::2", 53), dns_query("host.example")),
        udp_frame(CLIENT, ("224.0.0.251", 5353), dns_query("printer.local")),
        udp_frame(CLIENT, (SERVER[0], 123), b"\x23" + bytes(47)),
    ]

    assert apps(frames) == [
        *[("dns", "wikipedia")] * 2,
        *[(name, None) for name in ("dns", "mdns", "ntp")],
    ]


@pytest.mark.parametrize("name", ["smb", "mysql", "ftp", "smtp"])
def test_an_answer_may_overtake_the_end_of_what_it_answers(apps, name):
    service, dialogue = DIALOGUES[name]
    frames = spoken(Connection(), dialogue, 2)
    for last in range(4, len(frames) - 4, 2):
        frames[last], frames[last + 1] = frames[last + 1], frames[last]

    assert apps(frames) == [(name, service)]


def test_a_reply_decides_when_the_request_was_lost(apps):
    frames = Connection().exchange(http_request("a.example"), http_response())
    del frames[3]

    assert apps(frames) == [("http", None)]


def test_the_event_comes_once_with_the_packet_that_decides(monitor):
    frames = spoken(Connection(), DIALOGUES["tls"][1], 3)

    seen = monitor(frames, DETECT + "AlertLog(app, alerts.json); BlockFlow(app);")

    assert pick(seen.alerts, "app_proto", "alert.action") == [("tls", "blocked")]
    assert seen.dropped == frames[5:]


def test_counters_and_the_memory_cap(monitor):
    hello = client_hello("a.example")
    connections = numbered(100)
    frames = [frame for c in connections for frame in (*c.handshake(), c.client.send(hello[:200]))]
    frames += [c.client.send(hello[200:]) for c in reversed(connections)]
    frames += capture_r()
    counters = ["app.count", "app.evictions", "app.unknown"]

    seen = monitor(frames, "app :: DetectApp(every.data, MEMORY 10K);", read=counters)

    found, evicted, unknown = seen.counters.values()
    assert 10 <= found <= 10 * 1024 // 200
    assert (evicted, unknown) == (100 - found, 1)
    by_client = dict(pick(seen.flows, "src_ip", "app_proto"))
    assert [by_client[c.client.address[0]] for c in connections] == [None] * evicted + [
        "tls"
    ] * found


def test_other_graphs_do_not_load_ndpi(weir, capture):
    def loads(graph):
        return "libndpi" in weir(graph, IN=capture(capture_r()), env={"LD_DEBUG": "files"}).stderr

    assert (loads("conf/flows.click"), loads("conf/apps.click")) == (False, True)


def test_it_needs_a_stream(weir):
    graph = "Idle -> FlowClassifier -> every :: EventDispatcher -> Discard; DetectApp(every.end);"

    assert "name a dispatcher's 'data' event" in weir.fails(REQUIRE + graph).stderr


@pytest.mark.parametrize(
    ("name", "protocols"),
    [
        ("zeek__http-get.pcap", {"http"}),
        ("zeek__tls1.2.pcap", {"tls"}),
        ("zeek__ssh-single-conn.pcap", {"ssh"}),
        ("zeek__smb2readwrite.pcap", {"smb"}),
        ("zeek__ipv6-fragmented-dns.pcap", {"dns"}),
        ("zeek__quic-curl-8.1.2-dev-http3-www-google-de.pcap", {"quic"}),
    ],
)
def test_public_captures(weir, shared, name, protocols):
    records = weir("conf/apps.click", IN=shared / "captures" / name).records

    assert set(pick(records, "app_proto")) - {None} == protocols


def test_a_service_drives_actions(monitor):
    names = ["www.netflix.com", "www.youtube.com", "a.example"]
    connections = zip(numbered(3), names, strict=True)
    frames = [f for c, name in connections for f in spoken(c, [("client", client_hello(name))])]
    video = "video :: EventFilter(app, \"app.service == 'youtube'\"); AlertLog(video, alerts.json);"

    assert pick(monitor(frames, DETECT + video).alerts, "src_ip") == ["10.1.0.1"]


def test_flows_are_named_while_nothing_below_is_subscribed(monitor):
    frames = spoken(Connection(), DIALOGUES["http"][1])

    seen = monitor(frames, DETECT + "AlertLog(app, alerts.json, SUBSCRIBED false);")

    assert pick(seen.flows, "app_proto") == ["http"]
