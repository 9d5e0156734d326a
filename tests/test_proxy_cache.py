"""What CacheHTTP shares among clients and what it must not, and the log and metrics of a proxy."""

import random
from contextlib import ExitStack, suppress
from threading import Event

import pytest

from support.origin import CutShort, Origin, ask, chunks, connect, reply, request
from support.proxy import LOOPBACK
from support.proxy_load import Metrics, crowd, eventually, graph, records_in

parser = pytest.importorskip("prometheus_client.parser", reason="scripts/test installs it")

FRESH = "Cache-Control: max-age=600"
MEBIBYTE = 1 << 20


@pytest.fixture
def metrics():
    return Metrics()


@pytest.fixture
def cached(proxy, metrics):
    """Starts a server with a handler, and conf/cache.click in front of it."""
    with ExitStack() as stack:

        def start(handler, **more):
            origin = stack.enter_context(Origin(handler))
            settings = {"BACKENDS": origin.address, "METRICS": metrics.address, **more}
            return proxy("conf/cache.click", LOG="access.json", **settings), origin

        yield start


@pytest.fixture
def log(tmp_path):
    """Stops a graph, and returns its access log."""

    def read(running):
        running.stop()
        return records_in(tmp_path / "access.json")

    return read


def numbered(*fields):
    """Returns a handler whose replies have the bodies 1, 2, 3 and so on."""
    numbers = iter(range(1, 10**6))
    return lambda *_: reply(b"%d" % next(numbers), *fields)


def bodies(running, *requests):
    return [ask(running.port, data).body for data in requests]


def test_a_fresh_reply_is_served_until_its_url_is_changed(cached, log):
    running, _ = cached(numbered(FRESH))
    get, post = request("/a"), request("/a", method="POST", body=b"")
    assert bodies(running, get, get) == [b"1", b"1"]
    head = ask(running.port, request("/a", method="HEAD"))
    assert (head["Content-Length"], head["Age"].isdigit()) == ("1", True)
    assert bodies(running, post, get, get) == [b"2", b"3", b"3"]
    outcomes = [record["proxy"].get("cache") for record in log(running)]
    assert outcomes == ["miss", "hit", "hit", None, "miss", "hit"]


PERSONAL = {
    "private": ([], ["Cache-Control: max-age=600, private"]),
    "private_in_a_second_field": ([], [FRESH, "cache-control: PRIVATE"]),
    "no_store": ([], ["Cache-Control: no-store, max-age=600"]),
    "request_no_store": (["Cache-Control: no-store"], [FRESH]),
    "set_cookie": ([], ["Cache-Control: public, max-age=600", "Set-Cookie: id=1"]),
    "authorization": (["Authorization: Basic YTpi"], [FRESH]),
    "cookie": (["Cookie: id=1"], ["Last-Modified: Mon, 01 Jan 2001 00:00:00 GMT"]),
    "vary_star": ([], [FRESH, "Vary: *"]),
    "vary": (["X-User: a"], [FRESH, "Vary: X-User"]),
}


@pytest.mark.parametrize("case", PERSONAL)
def test_a_personal_reply_is_not_served_to_the_next_client(cached, case):
    asked, answered = PERSONAL[case]
    running, _ = cached(numbered(*answered))
    assert bodies(running, request("/", *asked), request("/")) == [b"1", b"2"]


@pytest.mark.parametrize("field", ["Cookie: id=1", "Authorization: Basic YTpi"])
def test_a_public_reply_is_shared_whoever_asked(cached, field):
    running, _ = cached(numbered("Cache-Control: public, max-age=600"))
    assert bodies(running, request("/", field), request("/")) == [b"1", b"1"]


@pytest.mark.parametrize(
    "first",
    [
        reply(b"partial", FRESH)[:-1],
        reply(None, FRESH, "Transfer-Encoding: chunked") + chunks(b"partial")[:-5],
        reply(None, FRESH) + b"partial",
    ],
    ids=["cut", "cut_chunks", "close_delimited"],
)
def test_a_reply_that_may_be_incomplete_is_not_stored(cached, first):
    is_whole = Event()

    def handler(wire, _):
        wire.send(reply(b"whole", FRESH) if is_whole.is_set() else first)
        wire.close()

    running, _ = cached(handler)
    with suppress(CutShort, ConnectionResetError):
        ask(running.port, request())
    is_whole.set()
    assert ask(running.port, request()).body == b"whole"


def test_the_key_is_the_host_and_the_normal_path_and_the_query(cached):
    running, origin = cached(numbered(FRESH))
    alike = [request("/x/../%61"), request("/a"), request("/./a")]
    alike += [request("http://example.test/a")]
    assert bodies(running, *alike) == [b"1"] * 4
    # The server must have been asked for the path under which its reply is stored.
    assert origin.targets == ["/a"]
    others = [request("/a", host=host) for host in ("other.test", "example.test:81")]
    others += [request(target) for target in ("/A", "/a?q", "/a%3Fq", "/a/", "/a%2F", "//a")]
    assert bodies(running, *others) == [b"%d" % number for number in range(2, 10)]


def held(release, handler):
    def wait(wire, asked):
        release.wait(20)
        return handler(wire, asked)

    return wait


@pytest.mark.parametrize("threads", [1, 2], ids=["plain", "two_threads"])
@pytest.mark.parametrize(("field", "fetches"), [(FRESH, 1), ("Cache-Control: private", 24)])
def test_misses_share_a_fetch_if_its_reply_may_be_shared(cached, metrics, threads, field, fetches):
    release = Event()
    running, origin = cached(held(release, numbered(field)), THREADS=threads)
    with crowd(running.port, 24, request()) as clients:
        metrics.reaches("requests", 24)
        assert len(origin.requests) == 1
        release.set()
        found = {client.read_reply().body for client in clients}
    assert found == {b"%d" % number for number in range(1, fetches + 1)}
    assert len(origin.requests) == fetches


@pytest.mark.parametrize("first_client", ["stalls", "leaves"])
@pytest.mark.parametrize("size", [12, 20], ids=["stored", "too_large"])
def test_the_first_client_does_not_hold_up_the_others(cached, metrics, first_client, size):
    release, body = Event(), random.Random(1).randbytes(size * MEBIBYTE)
    running, origin = cached(held(release, lambda *_: reply(body, FRESH)))
    with connect(running.port, window=4096) as first, connect(running.port) as second:
        first.send(request())
        eventually(lambda: origin.requests, "the fetch")
        second.send(request())
        metrics.reaches("requests", 2)
        if first_client == "leaves":
            first.reset()
        release.set()
        assert second.read_reply().body == body
        if first_client == "stalls":
            assert first.read_reply().body == body
            assert len(origin.requests) == (1 if size == 12 else 2)


def test_the_least_recently_used_urls_are_evicted(proxy):
    with Origin(lambda *_: reply(bytes(50_000), FRESH)) as origin:
        text = graph("FrameHTTP -> cache :: CacheHTTP(MEMORY 1MB)")
        running = proxy(text, "-h", "cache.memory", BACKENDS=origin.address)
        with connect(running.port) as client:
            for target in [*range(100), 99, 0]:
                assert len(client.ask(request(f"/{target}")).body) == 50_000
                assert len(client.ask(request("/popular")).body) == 50_000
        assert [origin.targets.count(target) for target in ("/popular", "/99", "/0")] == [1, 1, 2]
    running.stop()
    assert MEBIBYTE / 2 < int(running.stdout()) <= MEBIBYTE


def test_ranges_come_from_a_stored_reply(cached):
    body = random.Random(2).randbytes(100_000)
    running, origin = cached(lambda *_: reply(body, FRESH, 'ETag: "v1"'))
    ranges = {"0-0": (0, 0), "16000-70000": (16_000, 70_000), "-10": (99_990, 99_999)}
    ranges |= {"99999-": (99_999, 99_999), "5-999999999999": (5, 99_999)}
    with connect(running.port) as client:
        assert client.ask(request()).body == body
        for text, (first, last) in ranges.items():
            part = client.ask(request("/", f"Range: bytes={text}"))
            assert (part.status, part["Content-Range"]) == (206, f"bytes {first}-{last}/100000")
            assert part.body == body[first : last + 1]
        assert client.ask(request("/", "Range: bytes=0-0", 'If-Range: "v0"')).body == body
        beyond = client.ask(request("/", "Range: bytes=100000-"))
        assert (beyond.status, beyond["Content-Range"]) == (416, "bytes */100000")
    assert len(origin.requests) == 1


def test_a_partial_reply_is_not_served_as_the_whole(cached):
    part = reply(b"01", FRESH, "Content-Range: bytes 0-1/4", status=206)
    running, _ = cached(lambda _, asked: part if asked["Range"] else reply(b"0123", FRESH))
    assert bodies(running, request("/", "Range: bytes=0-1"), request()) == [b"01", b"0123"]


@pytest.mark.parametrize(
    ("directives", "age", "is_served"),
    [("", 100, True), (", must-revalidate", 100, False), ("", 7200, False)],
    ids=["stale", "forbidden", "beyond_max_stale"],
)
def test_a_stale_reply_stands_in_for_a_dead_server(cached, log, directives, age, is_served):
    fields = [f"Cache-Control: max-age=10{directives}", f"Age: {age}", 'ETag: "v1"']
    running, origin = cached(numbered(*fields))
    assert bodies(running, request(), request()) == [b"1", b"2"]
    origin.stop()
    answer = ask(running.port, request())
    if is_served:
        assert (answer.status, answer.body) == (200, b"2")
        assert log(running)[-1]["proxy"]["cache"] == "stale"
    else:
        assert answer.status in (502, 504)


def test_the_access_log_describes_an_exchange(cached, log):
    running, origin = cached(lambda *_: reply(b"created", status=201))
    fields = ["User-Agent: probe/1", "Referer: http://example.test/form"]
    with connect(running.port, "127.0.0.7") as client:
        port = client.socket.getsockname()[1]
        client.ask(request("/a?b=c", *fields, method="POST", body=b"12345"))
    (record,) = log(running)
    assert record.pop("timestamp")
    assert 0 <= record["proxy"].pop("microseconds") < 20_000_000
    assert record == {
        "event_type": "access",
        "src_ip": "127.0.0.7",
        "src_port": port,
        "dest_ip": LOOPBACK,
        "dest_port": running.port,
        "proto": "TCP",
        "http": {
            "hostname": "example.test",
            "url": "/a?b=c",
            "http_method": "POST",
            "protocol": "HTTP/1.1",
            "http_user_agent": "probe/1",
            "http_refer": "http://example.test/form",
            "status": 201,
        },
        "proxy": {
            "tls": False,
            "server": origin.address,
            "request_bytes": 5,
            "reply_bytes": 7,
            "complete": True,
        },
    }


def test_odd_bytes_leave_the_access_log_valid(cached, log):
    running, _ = cached(numbered())
    agents = ['a"b\\c\td', "caf\xc3\xa9", "\xff\xc3(\xed\xa0\x80 end", "x" * 30_000]
    for agent in agents:
        assert ask(running.port, request('/?"\\', f"User-Agent: {agent}")).status == 200
    found = [record["http"] for record in log(running)]
    assert [http["url"] for http in found] == ['/?"\\'] * 4
    assert [http["http_user_agent"] for http in found[:2]] == [agents[0], "café"]
    assert found[2]["http_user_agent"].endswith(" end")


def test_the_access_log_shows_an_exchange_that_the_client_left(cached, tmp_path):
    running, _ = cached(lambda *_: reply(b"0123456789")[:-4])
    client = connect(running.port)
    client.send(request())
    client.read_head()
    client.read(6)
    client.reset()
    eventually(lambda: records_in(tmp_path / "access.json"), "the record")
    (record,) = records_in(tmp_path / "access.json")
    assert (record["proxy"]["complete"], record["proxy"]["reply_bytes"]) == (False, 6)


def test_prometheus_reads_the_metrics(cached, metrics):
    running, origin = cached(lambda _, asked: reply(b"", FRESH, status=int(asked.target[1:])))
    with connect(running.port) as client:
        for status in (200, 200, 200, 301, 404, 500):
            assert client.ask(request(f"/{status}")).status == status
        metrics.reaches("replies_5xx")
        families = list(parser.text_string_to_metric_families(metrics.page()))
    assert len({family.name for family in families}) == len(families)
    assert all(family.documentation for family in families)
    found = {family.name.removeprefix("weir_proxy_"): family for family in families}
    counters = {"connections": 1, "requests": 6, "cache_hits": 2, "cache_misses": 4}
    counters |= {"replies_2xx": 3, "replies_3xx": 1, "replies_4xx": 1, "replies_5xx": 1}
    counters |= {"server_connections": 1, "server_requests": 4, "cut_exchanges": 0}
    gauges = {"open_connections": 1, "server_up": 1}
    for kind, values in [("counter", counters), ("gauge", gauges)]:
        assert {name: found[name].samples[0].value for name in values} == values
        assert {found[name].type for name in values} == {kind}
    assert found["server_up"].samples[0].labels == {"pool": "web", "server": origin.address}
