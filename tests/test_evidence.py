"""What an alert and the other records hold, and what they must not."""

import base64
import random
import re

import pytest

from support.captures import pcap
from support.connection import Connection
from support.dialogues import dns_query, http_request, http_response
from support.headers import ethernet, icmp_frame, ip, udp, udp_frame
from support.ids import talk
from support.monitor import pick

CLIENT, SERVER = ("10.0.0.1", 40000), ("10.0.0.2", 80)
CHAIN = """require(package "weir");
FromCapture("$IN", STOP true) -> FlowClassifier -> TCPReassembler
  -> all :: EventDispatcher -> Discard;
"""


@pytest.fixture
def sensor(weir, capture, tmp_path):
    def run(frames, rules="", **variables):
        if rules:
            (tmp_path / "test.rules").write_text(rules)
            variables |= {"RULES": "test.rules", "DIALECT": "suricata"}
        return weir("conf/sensor.click", IN=capture(frames), **variables)

    return run


def visit(target=b"/", headers=b"", response=None):
    request = b"GET " + target + b" HTTP/1.1\r\nHost: example.com\r\n" + headers + b"\r\n"
    return Connection().exchange(request, response or http_response())


def test_an_alert_has_its_transaction_its_flow_and_its_rule(sensor):
    connection = Connection()
    frames = connection.exchange(http_request("first.example"), http_response())[:-3]
    frames.append(connection.client.send(http_request("evil.example"), at=len(frames[3]) - 54))
    rule = """alert http any any -> any any (http.host; content:"evil"; target:src_ip; \\
        metadata:tag one, created_at 2020_01_01, tag two; sid:1;)"""

    (alert,) = sensor(frames, rule).of_type("alert")

    assert pick([alert], "app_proto", "tx_id", "http.hostname") == [("http", 1, "evil.example")]
    assert alert["alert"]["metadata"] == {"tag": ["one", "two"], "created_at": ["2020_01_01"]}
    assert alert["alert"]["target"] == {"ip": CLIENT[0], "port": CLIENT[1]}
    assert alert["alert"]["source"] == {"ip": SERVER[0], "port": SERVER[1]}
    assert alert["flow"] == {
        "pkts_toserver": 4,
        "pkts_toclient": 3,
        "bytes_toserver": sum(len(frames[n]) for n in (0, 2, 3, 6)),
        "bytes_toclient": sum(len(frames[n]) for n in (1, 4, 5)),
        "start": "2023-11-14T22:13:20.000000+0000",
        **dict(zip(["src_ip", "src_port", "dest_ip", "dest_port"], CLIENT + SERVER, strict=True)),
    }
    assert not {"payload", "payload_printable", "stream"} & set(alert)


def test_an_alert_has_a_dns_query_in_a_list(sensor):
    frames = [udp_frame(CLIENT, (SERVER[0], 53), dns_query("evil.example"))]

    result = sensor(frames, 'alert dns any any -> any any (dns.query; content:"evil"; sid:1;)')

    (alert,), (record,) = result.of_type("alert"), result.of_type("dns")
    assert alert["dns"] == {"version": record["dns"].pop("version"), "query": [record["dns"]]}
    assert (alert["tx_id"], alert["pkt_src"], record["pkt_src"]) == (0, "wire/pcap", "wire/pcap")


def test_an_alert_on_a_file_has_it_in_a_list_beside_its_carrier(weir, capture):
    graph = CHAIN + "files :: ExtractFiles(all.data); AlertLog(files.file);"
    response = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi"

    (alert,) = weir(graph, IN=capture(visit(b"/a.txt", response=response))).records

    assert pick(alert["files"], "filename", "size", "state") == [("/a.txt", 2, "CLOSED")]
    assert pick([alert], "http.url", "tx_id", "fileinfo") == [("/a.txt", 0, None)]


def test_an_alert_names_the_outermost_tunnel(sensor):
    inner = ip(CLIENT[0], SERVER[0], 17, udp(CLIENT, SERVER, b"evil"))
    vxlan = b"\x08" + bytes(7) + ethernet(ip("172.16.0.1", "172.16.0.2", 4, inner))
    frames = [udp_frame(("192.0.2.1", 999), ("192.0.2.2", 4789), vxlan)]

    rule = 'alert udp any any -> any 80 (content:"evil"; sid:1;)'
    (alert,) = sensor(frames, rule).of_type("alert")

    ends = pick([alert["tunnel"]], "src_ip", "src_port", "dest_ip", "dest_port", "proto", "depth")
    assert ends == [("192.0.2.1", 999, "192.0.2.2", 4789, "UDP", 2)]
    assert alert["pkt_src"] == "ipv4 tunnel"


def test_an_icmp_alert_has_the_code_of_its_own_packet(sensor):
    frames = [icmp_frame(CLIENT[0], SERVER[0], 8, code) for code in (0, 9)]

    alerts = sensor(frames, "alert icmp any any -> any any (icode:9; sid:1;)").of_type("alert")

    assert pick(alerts, "icmp_type", "icmp_code") == [(8, 9)]


def test_the_payload_on_request(sensor):
    data = b"\x00\xff\r\nevil"
    frames = [udp_frame(CLIENT, SERVER, data), *Connection().exchange(bytes(9000) + data, b"ok")]
    rule = 'alert ip any any -> any any (content:"evil"; sid:1;)'

    datagram, stream = sensor(frames, rule, PAYLOAD="true").of_type("alert")

    assert base64.b64decode(datagram["payload"]) == data
    assert pick([datagram], "payload_printable", "stream") == [("..\r\nevil", 0)]
    assert base64.b64decode(stream["payload"]).endswith(bytes(100) + data)
    assert len(stream["payload_printable"]) <= 4096


@pytest.mark.parametrize(
    ("sent", "logged"),
    [
        ("http://joe:s3cret@example.com/", "http://joe:***@example.com/"),
        ("ftp://joe:s3cret@x@example.com:21", "ftp://joe:***@example.com:21"),
        ("//:s3cret@example.com", "//:***@example.com"),
        ("/go?to=http://joe:s3cret@a/&b=//c:d@e", "/go?to=http://joe:***@a/&b=//c:d@e"),
        ("/in?user=joe&Password=s3cret&pass=s3cret", "/in?user=joe&Password=***&pass=***"),
        ("http://a:s3cret@b/?new_pwd=s3cret&c=d", "http://a:***@b/?new_pwd=***&c=d"),
        ("http://joe@example.com:80/a:b@c?bypass=1&pwd=&x=/etc/passwd", None),
    ],
)
def test_passwords_in_urls_are_in_no_record(sensor, sent, logged):
    url = sent.encode()
    response = b"HTTP/1.1 302 Found\r\nLocation: %s\r\nContent-Length: 2\r\n\r\nhi" % url
    rule = 'alert http any any -> any any (http.method; content:"GET"; sid:1;)'

    result = sensor(visit(url, b"Referer: %s\r\n" % url, response), rule)

    urls = pick(result.of_type("http"), "http.url", "http.http_refer", "http.redirect")
    assert urls == [(logged or sent,) * 3]
    assert pick(result.of_type("alert"), "http.url") == [logged or sent]
    assert result.of_type("fileinfo")
    assert "s3cret" not in result.stdout


def test_passwords_on_request(weir, capture):
    logs = """http :: ParseHTTP(all.data); ProtocolLog(http, PASSWORDS true);
        AlertLog(http.request, PASSWORDS true); FlowLog(all.end, WITH http);"""

    records = weir(CHAIN + logs, IN=capture(visit(b"/?pwd=x"))).records

    assert pick(records, "http.url") == ["/?pwd=x", "/?pwd=x", "/?pwd=***"]


def original_bytes(record, text):
    """The recipe in docs/formats.md."""
    if not record.get("escaped"):
        return text.encode()
    escape = rb"\\x(5c|[89a-f][0-9a-f])"
    return re.sub(escape, lambda found: bytes.fromhex(found[1].decode()), text.encode())


def test_any_bytes_can_be_recovered_and_valid_text_is_unchanged(sensor):
    choose = random.Random(1).choices
    parts = [b"\\", b"x", b"5c", b"e9", b"41", b'"', b"\xe9", b"\xc3", b"\xa9", b"\xef\xbf\xbd"]
    agents = [b"".join(choose(parts, [5, 5, 2, 2, 1, 1, 1, 1, 1, 1], k=9)) for _ in range(400)]
    agents += [b"\\xe9", b"\xe9", b"\\xe9\xe9", b"\\x5c\xe9"]
    frames = []
    for number, agent in enumerate(agents):
        request = b"GET / HTTP/1.1\r\nUser-Agent: %s\r\n\r\n" % agent
        frames += Connection((CLIENT[0], 2000 + number)).exchange(request, http_response())

    records = sorted(sensor(frames).of_type("http"), key=lambda record: record["src_port"])

    assert [original_bytes(r, r["http"]["http_user_agent"]) for r in records] == agents
    is_invalid = [agent.decode(errors="ignore").encode() != agent for agent in agents]
    assert [record.get("escaped", False) for record in records] == is_invalid
    assert pick(records[-4:-1], "http.http_user_agent") == ["\\xe9", "\\xe9", "\\x5cxe9\\xe9"]


def test_a_flow_names_its_former_protocol_or_says_that_none_was_found(sensor):
    tunnel = Connection((CLIENT[0], 1001))
    frames = tunnel.handshake()
    frames += [tunnel.client.send(b"CONNECT a:22 HTTP/1.1\r\n\r\n")]
    frames += [tunnel.server.send(b"HTTP/1.1 200 OK\r\n\r\n")]
    frames += [tunnel.client.send(b"SSH-2.0-a\r\n"), tunnel.server.send(b"SSH-2.0-b\r\n")]
    frames += Connection((CLIENT[0], 1002)).exchange(b"\x01\x02", b"\x03\x04")
    frames += Connection((CLIENT[0], 1003)).handshake()

    flows = sensor(frames).of_type("flow")

    assert pick(flows, "app_proto", "app_proto_orig") == [
        ("ssh", "http"),
        ("failed", None),
        (None, None),
    ]


def test_a_flow_counts_the_regions_of_a_reordered_stream(sensor):
    connection = Connection()
    frames = connection.handshake()
    frames += [connection.client.send(b"x", at=offset) for offset in (2, 4, 0, 1, 3)]

    flows = sensor(frames).of_type("flow")

    assert pick(flows, "tcp.ts_max_regions", "tcp.tc_max_regions") == [(3, 1)]


def test_the_client_of_a_lone_reply_or_of_an_empty_datagram(sensor, weir, capture):
    frames = [icmp_frame(SERVER[0], CLIENT[0], 0), udp_frame((SERVER[0], 53), CLIENT, b"")]

    inferred = weir("conf/flows.click", IN=capture(frames)).records
    as_suricata = sensor(frames).of_type("flow")

    assert pick(inferred, "src_ip") == [CLIENT[0], SERVER[0]]
    assert pick(as_suricata, "src_ip") == [SERVER[0], SERVER[0]]
    assert pick(as_suricata, "community_id") == pick(inferred, "community_id")


@pytest.mark.parametrize(
    ("status", "inside", "names"),
    [
        (b"200", b"\0\1\2\3", ("failed", "http")),
        (b"200", b"\x16\3\1\0\x20", ("tls", "http")),
        (b"200", b"GET / HTTP/1.1\r\n\r\n", ("http", None)),
        (b"200", b"", ("http", None)),
        (b"403", b"\0\1\2\3", ("http", None)),
    ],
)
def test_a_flow_is_named_after_what_its_tunnel_carried(weir, status, inside, names):
    turns = b"CONNECT a:443 HTTP/1.1\r\n\r\n", b"HTTP/1.1 %s X\r\n\r\n" % status, inside
    (weir.directory / "in.pcap").write_bytes(pcap(talk(*turns)))
    [flow] = weir("conf/sensor.click", IN="in.pcap").of_type("flow")
    assert (flow["app_proto"], flow.get("app_proto_orig")) == names
