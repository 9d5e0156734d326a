"""Bodies and tunnels as streams, and readers under an EventFilter."""

import gzip
import random

import pytest

from support.connection import Connection
from support.ids import talk
from support.monitor import pick, records_in

GET = b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"
CONNECT = b"CONNECT example.org:443 HTTP/1.1\r\n\r\n"
ACCEPTED = b"HTTP/1.1 200 OK\r\n\r\n"
HTTP = "http :: ParseHTTP(all.data);"

any_cut = pytest.mark.parametrize(("size", "burst"), [(60_000, 256), (1, 1), (7, 3), (100, 32)])


def reply(body, headers=b""):
    return b"HTTP/1.1 200 OK\r\n%sContent-Length: %d\r\n\r\n%s" % (headers, len(body), body)


def gzipped(body):
    return reply(gzip.compress(body), b"Content-Encoding: gzip\r\n")


def chunked(*pieces):
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in (*pieces, b""))
    return b"POST /up HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks


@pytest.fixture
def run(each_host, capture):
    def run_graph(frames, body, *arguments, patterns="", burst=32, classifier="", runner=each_host):
        (each_host.directory / "p.txt").write_text(patterns)
        graph = f"""require(package "weir");
            FromCapture({capture(frames)}, STOP true, BURST {burst})
              -> flows :: FlowClassifier({classifier}) -> TCPReassembler
              -> all :: EventDispatcher -> ToCapture(passed.pcap);
            {body}"""
        return runner(graph, *arguments)

    return run_graph


@pytest.fixture
def dumped(each_host):
    def contents():
        files = (each_host.directory / "out").glob("0*")
        return sorted(path.read_bytes() for path in files)

    return contents


def matches(result):
    return pick(result.of_type("alert"), "alert.signature_id", "direction", "stream_offset")


@any_cut
def test_patterns_match_in_decoded_bodies(run, size, burst):
    frames = talk(
        chunked(b"an ev", b"il upload"), gzipped(b"xx evil"), GET, reply(b"ok"), size=size
    )
    graph = HTTP + "hit :: StreamMatch(http.body, p.txt); AlertLog(hit);"
    patterns = "1:/evil/\n2:/^ok$/\n3:/Host/\n4:/upload$/\n"

    assert matches(run(frames, graph, patterns=patterns, burst=burst)) == [
        (1, "to_server", 7),
        (4, "to_server", 14),
        (1, "to_client", 7),
        (2, "to_client", 2),
    ]


def test_no_match_spans_two_bodies_or_ends_a_cut_one(run):
    frames = talk(GET * 3, reply(b"ev") + reply(b"il") + reply(b"tail and more")[:-9])
    graph = HTTP + "hit :: StreamMatch(http.body, p.txt); AlertLog(hit);"
    found = matches(run(frames, graph, patterns="1:/evil/\n2:/tail$/\n3:/tail/\n"))
    assert found == [(3, "to_client", 4)]


def test_an_alert_on_a_body_has_the_fields_of_its_message(run):
    frames = talk(chunked(b"evil") + chunked(b"good").replace(b"/up", b"/next"))
    graph = f"""{HTTP} hit :: StreamMatch(http.body, p.txt);
        up :: EventFilter(hit, "http.url == '/up'"); ProtocolLog(up);"""
    assert pick(run(frames, graph, patterns="1:/evil|good/").records, "http.url") == ["/up"]


def test_a_match_in_a_body_blocks_the_packet_that_completes_it(run, each_host):
    frames = talk(GET, gzipped(b"xx evil"))
    graph = HTTP + "hit :: StreamMatch(http.body, p.txt); AlertLog(hit); BlockFlow(hit);"
    result = run(frames, graph, patterns="1:/evil/", classifier="INLINE true")

    assert pick(result.of_type("alert"), "alert.action") == ["blocked"]
    assert b"200 OK" not in (each_host.directory / "passed.pcap").read_bytes()


@any_cut
def test_each_body_is_dumped_as_it_was_sent(run, dumped, size, burst):
    wide = "\ufeffwide".encode("utf-16-le")
    bodies = [b"first", random.Random(1).randbytes(300) * 400, wide]
    replies = reply(bodies[0]) + gzipped(bodies[1]) + reply(wide, b"Content-Type: text/html\r\n")
    frames = talk(chunked(b"up", b"load") + GET * 3, replies + reply(b""), size=size)
    run(frames, HTTP + "StreamDump(http.body, out);", burst=burst)

    assert dumped() == sorted([b"upload", *bodies])


def test_a_gap_in_a_body_is_a_listed_hole(run, each_host, dumped):
    head, body = reply(b"a" * 300).split(b"\r\n\r\n")
    c = Connection()
    frames = [*c.handshake(), c.client.send(GET), c.server.send(head + b"\r\n\r\n" + body[:100])]
    c.server.send(body[100:200])
    frames += [c.server.send(body[200:]), *c.close()]
    run(frames, HTTP + "StreamDump(http.body, out);")

    assert dumped() == [b"a" * 100 + bytes(100) + b"a" * 100]
    assert pick(records_in(each_host.directory / "out/holes.jsonl"), "offset", "length") == [
        (100, 100)
    ]


@any_cut
def test_tls_is_parsed_in_a_tunnel(run, tls_turns, size, burst):
    frames = talk(CONNECT, ACCEPTED, *tls_turns["1.2"], size=size)
    frames += talk(*tls_turns["1.3"], c=Connection(("10.0.0.3", 40_000)))
    graph = HTTP + "tls :: ParseTLS(http.tunnel); ProtocolLog(tls); FlowLog(all.end, WITH tls);"
    result = run(frames, graph, burst=burst)

    assert pick(result.of_type("tls"), "tls.sni", "tls.version") == [("example.org", "TLS 1.2")]
    assert [each["tls"].get("sni") for each in result.of_type("flow")] == ["example.org", None]


@pytest.mark.parametrize("source", ["http.tunnel", "all.data"])
@any_cut
def test_a_hello_that_does_not_wait_for_the_proxy(run, tls_turns, source, size, burst):
    hello, answer, *rest = tls_turns["1.3"]
    frames = talk(CONNECT + hello, ACCEPTED + answer, *rest, size=size)
    result = run(frames, HTTP + f"tls :: ParseTLS({source}); ProtocolLog(tls);", burst=burst)
    assert pick(result.records, "tls.sni", "tls.version") == [("example.org", "TLS 1.3")]


@any_cut
def test_a_tunnel_holds_what_follows_the_accepted_request(run, dumped, size, burst):
    refused = b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n"
    frames = talk(CONNECT, refused, CONNECT, ACCEPTED + b"\1hi", b"\2ping", b"\3pong", size=size)
    result = run(frames, HTTP + "StreamDump(http.tunnel, out); EventLog(http.tunnel);", burst=burst)

    assert dumped() == [b"\1hi\3pong", b"\2ping"]
    assert len(result.records) == 1


def nested(depth):
    """Parsers of which each reads the tunnel of the one before."""
    sources = ["all.data", *(f"h{level}.tunnel" for level in range(depth))]
    return "".join(f"h{level} :: ParseHTTP({source});" for level, source in enumerate(sources))


@any_cut
def test_streams_nest_eight_deep(run, size, burst):
    frames = talk(*(CONNECT, ACCEPTED) * 7, GET, gzipped(b"evil"), size=size)
    graph = nested(7) + "hit :: StreamMatch(h7.body, p.txt); AlertLog(hit); ProtocolLog(h7);"
    result = run(frames, graph, patterns="1:/^evil$/", burst=burst)

    assert matches(result) == [(1, "to_client", 4)]
    assert pick(result.of_type("http"), "http.url", "tx_id") == [("/", 0)]


def test_deeper_nesting_is_refused(run, each_host):
    graph = nested(8) + "StreamDump(h8.body, out);"
    assert (
        "nested in 9 streams, and the limit is 8" in run([], graph, runner=each_host.fails).stderr
    )


@any_cut
def test_a_parser_reads_each_of_the_bodies_in_a_segment(run, size, burst):
    inner = [b"GET /%d HTTP/1.1\r\n\r\n" % number for number in range(100)]
    frames = talk(b"".join(map(chunked, inner)), size=size)
    graph = HTTP + "inner :: ParseHTTP(http.body); ProtocolLog(inner);"
    urls = pick(run(frames, graph, burst=burst).records, "http.url")
    assert urls == [f"/{number}" for number in range(100)]


@any_cut
def test_a_parser_under_a_filter(run, size, burst):
    frames = talk(GET * 2, reply(b"a") + gzipped(b"evil"), size=size)
    frames += talk(GET, reply(b"evil"), c=Connection(server=("10.0.0.2", 81)))
    graph = """web :: EventFilter(all.data, "server_port == 80");
        http :: ParseHTTP(web); ProtocolLog(http);
        hit :: StreamMatch(http.body, p.txt); AlertLog(hit);"""
    result = run(frames, graph, patterns="1:/evil/", burst=burst)

    assert pick(result.of_type("http"), "dest_port", "http.status") == [(80, 200)] * 2
    assert matches(result) == [(1, "to_client", 4)]


@any_cut
def test_a_filter_chooses_among_bodies(run, dumped, size, burst):
    replies = reply(b"one", b"Content-Type: a/b\r\n") + reply(b"two", b"Content-Type: c/d\r\n")
    graph = f"""{HTTP} chosen :: EventFilter(http.body, "http.content_type == 'c/d'");
        StreamDump(chosen, out); hit :: StreamMatch(chosen, p.txt); AlertLog(hit);"""
    result = run(talk(GET * 2, replies, size=size), graph, patterns="1:/(one|two)$/", burst=burst)

    assert dumped() == [b"two"]
    assert matches(result) == [(1, "to_client", 3)]


@any_cut
def test_a_body_comes_with_the_request_that_it_answers(run, dumped, size, burst):
    frames = talk(GET + GET.replace(b": a", b": b"), reply(b"for a") + reply(b"for b"), size=size)
    graph = f"""{HTTP} chosen :: EventFilter(http.body, "http.hostname == 'a'");
        StreamDump(chosen, out);"""
    run(frames, graph, burst=burst)
    assert dumped() == [b"for a"]


def test_a_filter_counts_each_piece_once(run):
    graph = f"""{HTTP} chosen :: EventFilter(http.body, "length > 0");
        StreamDump(chosen, out); EventLog(chosen, /dev/null);"""
    assert run(talk(GET, reply(b"a")), graph, "-h", "chosen.count").stdout == "1\n"


def test_a_reader_can_subscribe_when_a_tunnel_opens(run, tls_turns):
    graph = f"""{HTTP} tls :: ParseTLS(http.tunnel, SUBSCRIBED false);
        Subscribe(http.tunnel, tls); ProtocolLog(tls);"""
    result = run(talk(CONNECT, ACCEPTED, *tls_turns["1.3"]), graph)
    assert pick(result.records, "tls.sni") == ["example.org"]


@any_cut
def test_a_refused_tunnel_ends_although_another_is_asked_for(run, dumped, size, burst):
    refused = b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n"
    frames = talk(CONNECT * 2, refused + ACCEPTED, b"\2ping", size=size)
    run(frames, HTTP + "StreamDump(http.tunnel, out);", burst=burst)
    assert dumped() == [b"\2ping", CONNECT]


def test_what_a_filter_leaves_out_is_a_gap(run, dumped):
    graph = """some :: EventFilter(all.data, "offset != 2");
        hit :: StreamMatch(some, p.txt); AlertLog(hit); StreamDump(some, out);"""
    result = run(talk(b"evXXil", size=2), graph, patterns="1:/evil/\n2:/il$/\n")

    assert matches(result) == [(2, "to_server", 6)]
    assert dumped() == [b"ev\0\0il"]


def test_a_parser_resumes_after_what_a_filter_leaves_out(run):
    requests = b"".join(b"GET /%d HTTP/1.1\r\n\r\n" % number for number in range(4))
    graph = """some :: EventFilter(all.data, "offset != 20");
        http :: ParseHTTP(some); ProtocolLog(http.request);"""
    urls = pick(run(talk(requests, size=10), graph).records, "http.url")
    assert urls == ["/0", "/2", "/3"]


@pytest.mark.parametrize(
    "reader",
    [
        "StreamDump(http.request, out);",
        "StreamDump(http, out);",
        "ParseTLS(http.transaction);",
        "hit :: StreamMatch(http.body, p.txt); ParseTLS(hit);",
        "SnortRules(http.body, p.txt, CHECK true);",
    ],
)
def test_an_event_that_is_no_stream_is_refused(run, each_host, reader):
    patterns = "" if "Snort" in reader else "1:/a/"
    assert (
        "carries no stream"
        in run([], HTTP + reader, patterns=patterns, runner=each_host.fails).stderr
    )
