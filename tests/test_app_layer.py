"""What the clients of the application layer share: one probe and one parser."""

import gzip
import struct

import pytest

from support.connection import CLIENT, Connection
from support.headers import udp_frame
from support.ids import rules, talk
from support.monitor import pick

GET = b"GET /a HTTP/1.1\r\nHost: a\r\nReferer: there\r\n\r\n"
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
QUERY = struct.pack("!6H", 7, 0x0100, 1, 0, 0, 0) + b"\x07example\x03org\x00\x00\x01\x00\x01"


@pytest.fixture
def run(each_host, capture):
    def run_graph(frames, body, *arguments, options=(), classifier="", runner=each_host):
        (each_host.directory / "r.rules").write_text(rules(*options))
        graph = f"""require(package "weir");
            FromCapture({capture(frames)}, STOP true) -> FlowClassifier({classifier})
              -> TCPReassembler -> all :: EventDispatcher
              -> web :: EventDispatcher(SCOPE "tcp port 80") -> Discard;
            {body}"""
        return runner(graph, *arguments)

    return run_graph


RULES = 'ids :: SnortRules(all.data, r.rules, CACHE ""); AlertLog(ids.alert);'


@pytest.mark.parametrize("scope", ["all", "web"])
def test_rules_and_records_share_a_parser(run, scope):
    """A second parser would report the bad coding a second time."""
    not_gzip = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 8\r\n\r\nnot evil"
    graph = f"""{RULES} http :: ParseHTTP({scope}.data); ProtocolLog(http);
        EventLog(http.body, /dev/null); EventLog(all.error);"""
    result = run(talk(GET, not_gzip), graph, options=['file_data; content:"evil";'])

    assert sorted(pick(result.records, "event_type")) == ["alert", "error", "http"]


def test_the_limits_of_one_element_do_not_bind_the_rules(run):
    body = gzip.compress(bytes(5000) + b"evil")
    head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n" % len(body)
    graph = f"{RULES} http :: ParseHTTP(all.data, INFLATE_SIZE 1KB); EventLog(http.body);"
    result = run(talk(GET, head + body), graph, options=['file_data; content:"evil";'])

    assert len(result.of_type("alert")) == 1
    assert sum(pick(result.of_type("data"), "length")) == 1024


def test_each_element_counts_the_flows_of_its_own_scope(run):
    frames = talk(GET, OK) + talk(GET, c=Connection(server=("10.0.0.2", 81)))
    graph = """a :: ParseHTTP(all.data); b :: ParseHTTP(web.data);
        DriverManager(pause, print a.flows, print a.count, print b.flows, print b.count);"""
    assert run(frames, graph).stdout.split() == ["2", "3", "1", "2"]


@pytest.mark.parametrize("classifier", ["", "INLINE true"])
@pytest.mark.parametrize("upgrade", [b"", b"Upgrade: x\r\n"])
def test_no_protocol_hides_another(run, tls_turns, classifier, upgrade):
    frames = talk(b"GET / HTTP/1.1\r\n%s\r\n" % upgrade, OK, *tls_turns["1.3"])
    graph = "ParseHTTP(all.data); tls :: ParseTLS(all.data); ProtocolLog(tls);"
    result = run(frames, graph, classifier=classifier)
    assert pick(result.of_type("tls"), "tls.sni", "tls.version") == [("example.org", "TLS 1.3")]


@pytest.mark.parametrize(
    ("lost", "field", "value"), [(0, "tls.sni", "example.org"), (1, "tls.version", "TLS 1.2")]
)
@pytest.mark.parametrize("beside", ["", "ParseHTTP(all.data);", RULES])
def test_tls_is_found_when_half_of_its_connect_was_lost(run, tls_turns, lost, field, value, beside):
    c = Connection()
    frames = c.handshake()
    turns = [b"CONNECT a:443 HTTP/1.1\r\n\r\n", b"HTTP/1.1 200 OK\r\n\r\n", *tls_turns["1.2"]]
    for number, data in enumerate(turns):
        frame = (c.server if number % 2 else c.client).send(data)
        frames += [frame] * (number != lost)
    graph = f"{beside} tls :: ParseTLS(all.data); ProtocolLog(tls);"
    result = run(frames + c.close(), graph, options=['content:"/b"; http_uri;'])
    assert pick(result.of_type("tls"), field) == [value]


def test_a_parser_that_joins_the_rules_names_the_flow(run):
    graph = f"""{RULES} http :: ParseHTTP(all.data, SUBSCRIBED false);
        Subscribe(ids.alert, http); FlowLog(all.end);"""
    result = run(talk(GET, OK), graph, options=['content:"/a"; http_uri;'])
    assert pick(result.of_type("flow"), "app_proto") == ["http"]


def test_no_protocol_hides_http_from_the_rules(run):
    frames = talk(b"", struct.pack("!H", len(QUERY)) + QUERY, GET)
    graph = f"{RULES} app :: ParseProtocol(all.data, any); ProtocolLog(app.dns);"
    result = run(frames, graph, options=['content:"/a"; http_uri;'])
    assert pick(result.records, "event_type") == ["dns", "alert"]


@pytest.mark.parametrize(("turns", "found"), [(7, 1), (8, 0)])
def test_the_search_ends_after_16_turns(run, tls_turns, turns, found):
    frames = talk(*(b"NOOP\r\n", b"250 ok\r\n") * turns, tls_turns["1.3"][0])
    result = run(frames, "app :: ParseProtocol(all.data, any); ProtocolLog(app);")
    assert len(result.of_type("tls")) == found


def test_a_tunnel_starts_the_search_again(run, tls_turns):
    connect = [b"CONNECT a:443 HTTP/1.1\r\n\r\n", b"HTTP/1.1 200 OK\r\n\r\n"]
    page = b"HTTP/1.1 200 OK\r\nContent-Length: 9000\r\n\r\n" + bytes(9000)
    frames = talk(*(GET, page) * 10, *connect, *tls_turns["1.3"])
    result = run(frames, "app :: ParseProtocol(all.data, any); ProtocolLog(app.tls);")
    assert pick(result.records, "tls.sni", "tls.version") == [("example.org", "TLS 1.3")]


def test_a_parser_that_is_subscribed_late_finds_the_next_message(run):
    post = b"POST / HTTP/1.1\r\nContent-Length: 3000\r\n\r\n" + bytes(2999) + b"\n"
    graph = """ParseTLS(all.data); http :: ParseHTTP(all.data, SUBSCRIBED false);
        Subscribe(all.data, http); ProtocolLog(http.request);"""
    assert pick(run(talk(post, OK, GET), graph).records, "http.url") == ["/a"]


def test_every_field_of_a_record_can_be_tested(run):
    frames = [*talk(GET, OK), udp_frame(CLIENT, ("10.0.0.53", 53), QUERY)]
    graph = """http :: ParseProtocol(all.data); names :: ParseProtocol(all.data, DNS);
        a :: EventFilter(http.response, "http.referer == 'there' and http.status_message == 'ok'");
        b :: EventFilter(names.query, "names.id == 7 and not names.aa");
        ProtocolLog(a); ProtocolLog(b);"""
    assert pick(run(frames, graph).records, "event_type") == ["http", "dns"]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("http.status == '200'", "'status' is a number"),
        ("http.status contains '2'", "'contains' is for text"),
        ("http.url", "expected a comparison"),
        ("http.url > 1", "is text, which has no '>'"),
    ],
)
def test_the_type_of_a_field_is_checked(run, each_host, expression, message):
    graph = f'http :: ParseHTTP(all.data); EventFilter(http, "{expression}");'
    assert message in run([], graph, runner=each_host.fails).stderr


def test_a_filter_under_a_whole_parser_gives_each_record_once(run):
    graph = """http :: ParseHTTP(all.data);
        good :: EventFilter(http, "http.status_code == 200"); ProtocolLog(good);"""
    assert pick(run(talk(GET, OK), graph).records, "http.url", "http.status") == [("/a", 200)]


def test_an_unknown_event_is_refused_with_the_known_ones(run, each_host):
    graph = "dns :: ParseDNS(all.data); EventLog(dns.lookup);"
    assert "it has query, response" in run([], graph, runner=each_host.fails).stderr


BANNER = b"SSH-2.0-x\r\n"


@pytest.mark.parametrize(
    ("turns", "software"),
    [((b"", b"scan results\n" + BANNER), []), ((b"", b"\x1b[1mhi\r\n" + BANNER, BANNER), ["x"])],
    ids=["quoted", "coloured"],
)
def test_a_banner_after_other_text_needs_a_client(run, turns, software):
    result = run(talk(*turns), "ssh :: ParseProtocol(all.data); ProtocolLog(ssh);")
    assert pick(result.records, "ssh.server.software_version") == software


def test_a_filter_under_datagrams_chooses_what_is_parsed(run):
    frames = [udp_frame(CLIENT, ("10.0.0.53", port), QUERY) for port in (53, 54)]
    graph = """some :: EventFilter(all.datagram, "server_port == 54");
        dns :: ParseDNS(some); ProtocolLog(dns);"""
    assert pick(run(frames, graph).records, "dest_port") == [54]


def test_an_unknown_protocol_is_refused_with_the_known_ones(run, each_host):
    stderr = run([], "ParseProtocol(all.data, htp);", runner=each_host.fails).stderr
    assert "there is no protocol 'htp'" in stderr
    assert {"http", "tls", "dns"} <= set(stderr.split("PROTOCOL: ")[1].strip().split(", "))
