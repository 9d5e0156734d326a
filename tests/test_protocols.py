"""ParseHTTP, ParseTLS, ParseDNS and ProtocolLog in graphs."""

import gzip
import random
import struct

import pytest

from support.connection import CLIENT, Connection
from support.headers import udp_frame
from support.monitor import pick, records_in

RESOLVER = ("10.0.0.53", 5300)
GET = b"GET /a%41 HTTP/1.1\r\nHost: Example.org:81\r\nUser-Agent: test\r\n\r\n"
QUESTION = b"\x07example\x03org\x00\x00\x01\x00\x01"
QUERY = struct.pack("!6H", 7, 0x0100, 1, 0, 0, 0) + QUESTION


def ok(body, headers=b""):
    return b"HTTP/1.1 200 OK\r\n%sContent-Length: %d\r\n\r\n%s" % (headers, len(body), body)


def answer(*records):
    return struct.pack("!6H", 7, 0x8180, 1, len(records), 0, 0) + QUESTION + b"".join(records)


def record(kind, data, owner=b"\xc0\x0c"):
    return owner + struct.pack("!HHIH", kind, 1, 60, len(data)) + data


def talk(*turns, size=60_000, shuffle=False, connection=None):
    """A connection whose ends take turns, client first, in segments of `size` bytes."""
    connection = connection or Connection(server=("10.0.0.2", 1234))
    frames = connection.handshake()
    for number, data in enumerate(turns):
        end = connection.server if number % 2 else connection.client
        pieces = [end.send(data[at : at + size]) for at in range(0, len(data), size)]
        if shuffle:
            random.Random(number).shuffle(pieces)
        frames += pieces
    return frames + connection.close()


@pytest.fixture
def run(weir, capture):
    """Runs frames past the elements in `body`."""

    def run_graph(frames, body, *arguments, stage="-> TCPReassembler", runner=weir):
        graph = f"""require(package "weir");
            FromCapture({capture(frames)}, STOP true) -> flows :: FlowClassifier {stage}
              -> all :: EventDispatcher -> Discard;
            {body}"""
        return runner(graph, *arguments)

    return run_graph


def logged(weir, capture, frames):
    records = weir("conf/protocols.click", IN=capture(frames)).records
    return [each[each["event_type"]] for each in records]


def test_an_http_record(weir, capture):
    frames = talk(GET, ok(b"hello", b"Content-Type: text/html; charset=utf-8\r\n"))
    (found,) = weir("conf/protocols.click", IN=capture(frames)).records

    assert pick([found], "event_type", "app_proto", "dest_port", "tx_id") == [
        ("http", "http", 1234, 0)
    ]
    assert found["http"] == {
        "hostname": "example.org",
        "http_port": 81,
        "url": "/a%41",
        "http_user_agent": "test",
        "http_method": "GET",
        "protocol": "HTTP/1.1",
        "http_content_type": "text/html",
        "status": 200,
        "length": 5,
    }


@pytest.mark.parametrize("count", [3, 70])
def test_every_request_is_logged_once_answered_or_not(weir, capture, count):
    requests = b"".join(b"GET /%d HTTP/1.1\r\n\r\n" % number for number in range(count))
    records = logged(weir, capture, talk(requests, ok(b"") * (count - 1)))

    assert [(each["url"], "status" in each) for each in records if "url" in each] == [
        (f"/{number}", number < count - 1) for number in range(count)
    ]
    assert sum("status" in each for each in records) == count - 1


def test_bytes_from_the_wire_stay_text(weir, capture):
    (found,) = logged(weir, capture, talk(b'GET http://[::1]:8/"\\\x1b\xff HTTP/1.1\nHost: b\n\n'))
    assert pick([found], "hostname", "http_port", "url") == [
        ("::1", 8, 'http://[::1]:8/"\\\x1b\\xff')
    ]


@pytest.mark.parametrize("version", ["1.2", "1.3"])
def test_a_tls_record(weir, capture, tls_turns, version):
    (found,) = logged(weir, capture, talk(*tls_turns[version]))

    assert pick([found], "sni", "version") == [("example.org", f"TLS {version}")]
    assert found["client_alpns"] == ["h2", "http/1.1"]
    assert found["ja4"].startswith("t13d")
    visible = [["http/1.1"], "O=Test, CN=example.org", "00:80:01"]
    assert [found.get(name) for name in ("server_alpns", "subject", "serial")] == (
        visible if version == "1.2" else [None] * 3
    )


@pytest.mark.parametrize(
    "preamble",
    [
        b"PROXY TCP4 192.0.2.7 10.0.0.2 51000 443\r\n",
        b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c" + bytes(12),
        b"\5\1\0\5\1\0\3\4host\1\xbb",
    ],
    ids=["proxy1", "proxy2", "socks5"],
)
@pytest.mark.parametrize("size", [60_000, 5])
def test_a_hello_straight_after_a_preamble(weir, capture, tls_turns, preamble, size):
    hello, *others = tls_turns["1.3"]
    records = logged(weir, capture, talk(preamble + hello, *others, size=size))
    assert pick(records, "sni", "version") == [("example.org", "TLS 1.3")]


@pytest.mark.parametrize("end", [b"\r\n\r\n", b"\n\n", b"\r\n"])
@pytest.mark.parametrize("size", [60_000, 5])
def test_a_hello_straight_after_a_connect_needs_no_http_parser(weir, capture, tls_turns, end, size):
    graph = """require(package "weir");
        FromCapture("$IN", STOP true) -> FlowClassifier -> TCPReassembler
          -> all :: EventDispatcher -> Discard;
        tls :: ParseTLS(all.data); ProtocolLog(tls);"""
    hello, answer, *others = tls_turns["1.3"]
    turns = [b"CONNECT h:443 HTTP/1.1" + end + hello, b"HTTP/1.1 200 OK\r\n\r\n" + answer, *others]

    records = weir(graph, IN=capture(talk(*turns, size=size))).of_type("tls")

    assert pick(records, "tls.sni", "tls.version") == [("example.org", "TLS 1.3")]


def test_an_unanswered_hello_is_logged_when_its_flow_ends(weir, capture, tls_turns):
    records = logged(weir, capture, talk(tls_turns["1.3"][0]))
    assert pick(records, "sni", "version") == [("example.org", "UNDETERMINED")]


def test_dns_records(weir, capture):
    reply = answer(
        record(1, bytes([192, 0, 2, 1])),
        record(15, b"\x00\x0a\x04mail\xc0\x0c"),
        record(16, b"\x02a=\x01b"),
        record(33, struct.pack("!3H", 1, 2, 443) + b"\xc0\x0c"),
    )
    frames = [udp_frame(CLIENT, RESOLVER, QUERY), udp_frame(RESOLVER, CLIENT, reply)]
    query, response = logged(weir, capture, frames)

    assert pick([query, response], "type", "id", "rrname", "rrtype") == [
        (kind, 7, "example.org", "A") for kind in ("query", "answer")
    ]
    assert response["answers"][0] == {
        "rrname": "example.org",
        "rrtype": "A",
        "ttl": 60,
        "rdata": "192.0.2.1",
    }
    assert response["grouped"] == {
        "A": ["192.0.2.1"],
        "MX": ["mail.example.org"],
        "TXT": ["a=b"],
        "SRV": [{"priority": 1, "weight": 2, "port": 443, "name": "example.org"}],
    }
    over_tcp = talk(*(struct.pack("!H", len(message)) + message for message in (QUERY, reply)))
    assert logged(weir, capture, over_tcp) == [query, response]


@pytest.mark.parametrize("size", [1, 7])
def test_records_do_not_depend_on_segments(weir, capture, tls_turns, size):
    connect = [b"CONNECT example.org:443 HTTP/1.1\r\n\r\n", b"HTTP/1.1 200 OK\r\n\r\n"]
    turns = [GET * 2, ok(b"a") + ok(b"bc"), *connect, *tls_turns["1.2"]]
    whole = logged(weir, capture, talk(*turns))

    assert len(whole) == 4
    assert logged(weir, capture, talk(*turns, size=size, shuffle=True)) == whole


def test_http_branches(run):
    body = ok(gzip.compress(bytes(100_000)), b"Content-Encoding: gzip\r\n")
    frames = talk(GET + b"GET / HTTP/1.1\r\nUpgrade: x\r\n\r\n", body + b"HTTP/1.1 101 Go\r\n\r\n")
    names = ["request", "response", "body", "transaction", "tunnel"]
    logs = "".join(f"EventLog(http.{name});" for name in names)
    records = run(frames, "http :: ParseHTTP(all.data);" + logs).records

    order = "request request response body body transaction response transaction tunnel"
    assert pick(records, "event") == [f"http.{name}" for name in order.split()]
    assert pick(records[3:5], "offset", "length") == [(0, 65_536), (65_536, 34_464)]


def test_encrypted_can_drive_ignore_flow(run, tls_turns):
    frames = talk(*tls_turns["1.3"], b"\x17\x03\x03\x00\x01x")
    body = """tls :: ParseTLS(all.data); IgnoreFlow(tls.encrypted);
        EventLog(all.data); ProtocolLog(tls); FlowLog(all.end, WITH tls);"""
    records = run(frames, body).records

    assert pick(records, "event_type") == ["data"] * 3 + ["tls", "flow"]
    assert pick(records[-1:], "app_proto", "tls.sni", "tls.version", "tls.encrypted") == [
        ("tls", "example.org", "TLS 1.3", True)
    ]


def test_fields_reach_a_flow_log_with_no_other_subscriber(run):
    frames = [*talk(GET, ok(b"")), udp_frame(CLIENT, RESOLVER, QUERY)]
    body = (
        "http :: ParseHTTP(all.data); dns :: ParseDNS(all.data); FlowLog(all.end, WITH http dns);"
    )
    web, lookup = run(frames, body).records

    assert pick([web], "app_proto", "http.uri", "http.status", "dns") == [("http", "/aA", 200, {})]
    assert pick([lookup], "app_proto", "dns.rrname", "dns.queries") == [("dns", "example.org", 1)]


@pytest.mark.parametrize("size", [60_000, 1])
@pytest.mark.parametrize(
    ("event", "expression"),
    [
        ("http.request", "http.uri == '/aA'"),
        ("http.response", "http.status == 200"),
        ("http.transaction", "http.uri == '/aA' and http.status == 200"),
        ("dns.query", "dns.rrname == 'example.org'"),
    ],
)
def test_a_filter_sees_each_of_the_messages_in_a_segment(run, event, expression, size):
    queries = (QUERY, QUERY.replace(b"org", b"net"))
    frames = [
        *talk(GET + b"GET /b HTTP/1.1\r\n\r\n", ok(b"") + b"HTTP/1.1 204 \r\n\r\n", size=size),
        *talk(
            b"".join(struct.pack("!H", len(query)) + query for query in queries),
            size=size,
            connection=Connection(server=RESOLVER),
        ),
    ]
    body = f"""http :: ParseHTTP(all.data); dns :: ParseDNS(all.data);
        first :: EventFilter({event}, "{expression}"); EventLog(first);"""
    assert len(run(frames, body).records) == 1


def test_a_query_can_be_dropped_without_a_reassembler(run):
    frames = [udp_frame(CLIENT, RESOLVER, payload) for payload in (QUERY, answer())]
    body = """dns :: ParseDNS(all.packet); DropPacket(dns.query);
        flows[1] -> dropped :: Counter -> Discard;"""
    assert run(frames, body, "-h", "dropped.count", stage="").stdout == "1\n"


BOMB = ok(gzip.compress(bytes(3 << 20)), b"Content-Encoding: gzip\r\n")
LOOP = answer(record(1, b"", owner=b"\xc0\x1d"))


@pytest.mark.parametrize(
    ("parser", "frames", "counter"),
    [
        ("ParseHTTP(all.data, HEAD_SIZE 64)", talk(b"GET /" + b"a" * 64), "oversized"),
        (
            "ParseHTTP(all.data, INFLATE_RATIO 2000, INFLATE_SIZE 2MB)",
            talk(GET, BOMB),
            "inflate_limited",
        ),
        ("ParseHTTP(all.data)", talk(b"GET / HTTP/1.1\n\n" * 65_537, ok(b"")), "pipeline_limited"),
        (
            "ParseDNS(all.data)",
            [udp_frame(CLIENT, RESOLVER, QUERY), udp_frame(RESOLVER, CLIENT, LOOP)],
            "pointer_limited",
        ),
    ],
    ids=["head", "size", "pipeline", "pointers"],
)
def test_a_limit_is_counted_and_reported(run, tmp_path, parser, frames, counter):
    body = f"p :: {parser}; EventLog(p, events.json); EventLog(all.error, errors.json);"
    assert run(frames, body, "-h", f"p.{counter}").stdout == "1\n"
    assert pick(records_in(tmp_path / "errors.json"), "anomaly") == ["message_limit"]


def test_memory_is_capped(run):
    connections = [Connection((CLIENT[0], port)) for port in range(40_000, 40_050)]
    frames = [
        frame
        for connection in connections
        for frame in (*connection.handshake(), connection.client.send(b"GET /" + b"a" * 10_000))
    ]
    body = "http :: ParseHTTP(all.data, MEMORY 100KB); ProtocolLog(http, eve.json);"
    assert int(run(frames, body, "-h", "http.evictions").stdout) >= 45


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("ParseHTTP(all.packet);", "carries no stream"),
        ("ParseDNS(all.end);", "carries no stream"),
        ("ParseHTTP(all.data, HEAD_SIZE 1);", "HEAD_SIZE must be"),
        ("ProtocolLog(all.data);", "carries no message"),
        ("h :: ParseHTTP(all.data); ProtocolLog(h.requests);", "did you mean 'request'"),
    ],
)
def test_config_errors(weir, run, body, message):
    assert message in run([], body, runner=weir.fails).stderr


def test_http_in_a_tunnel_counts_its_transactions_from_0(weir, capture):
    connect, refused = b"CONNECT h:80 HTTP/1.1\r\n\r\n", ok(b"").replace(b"200", b"407")
    turns = [connect, refused, connect, b"HTTP/1.1 200 OK\r\n\r\n", GET, ok(b"a"), GET, ok(b"b")]

    records = weir("conf/protocols.click", IN=capture(talk(*turns))).records

    assert pick(records, "tx_id", "http.http_method") == [
        *[(0, "CONNECT"), (1, "CONNECT"), (0, "GET"), (1, "GET")]
    ]


def test_a_body_whose_end_is_lost_has_its_declared_length(weir, capture):
    c = Connection()
    frames = [*c.handshake(), c.client.send(GET * 3), c.server.send(ok(b"0123456789")[:-6])]
    c.server.send(b"456789" + ok(b"lost"))
    frames += [c.server.send(ok(b"abc")), *c.close()]

    first = weir("conf/protocols.click", IN=capture(frames)).of_type("http")[0]["http"]

    assert (first["status"], first["length"]) == (200, 10)
