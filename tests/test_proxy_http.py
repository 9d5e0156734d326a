"""The HTTP proxy as clients and servers see it, byte for byte."""

import random
import shutil
import socket
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from hashlib import sha256
from threading import Barrier, Event

import pytest

from support import http2
from support.chain import until
from support.origin import (
    PATIENCE_SECONDS,
    PRINT_COUNTERS,
    CutShort,
    Origin,
    ask,
    chunks,
    connect,
    echo,
    final_counters,
    reply,
    request,
)
from support.proxy import LOOPBACK

GRAPH = """
    require(package "weir");
    clients :: FromClients($LISTEN, {clients}) -> FrameHTTP({frame}) -> {stages};
    web :: ServerPool("{backends}", {pool});
"""
CHUNKED = "Transfer-Encoding: chunked"
CONTINUE = "Expect: 100-continue"
WEBSOCKET = ["Connection: keep-alive, Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13"]
SWITCH = reply(None, "Connection: Upgrade", "Upgrade: websocket", status=101)
LARGE = random.Random(1).randbytes(6_000_001)
CURL = ["--disable", "--silent", "--show-error", "--noproxy", "*"]
CURL_HTTP2_STREAM_ERROR = 92


@pytest.fixture
def origin():
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Origin(*arguments, **options))


@pytest.fixture
def front(proxy):
    """Starts an HTTP proxy before some origins. Each keyword gives an element's arguments."""

    def start(*origins, clients="", frame="", stages="ToServers(web)", pool=""):
        backends = " ".join(each.address for each in origins)
        parts = {"clients": clients, "frame": frame, "stages": stages, "pool": pool}
        return proxy(GRAPH.format(backends=backends, **parts), *PRINT_COUNTERS)

    return start


def digest(data):
    """Keeps pytest from printing megabytes when two bodies differ."""
    return len(data), sha256(data).hexdigest()


def run(program, *arguments, stdin=b""):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    command = [program, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, timeout=60, check=False)


def curl2(*arguments, stdin=b""):
    return run("curl", *CURL, "--http2-prior-knowledge", *arguments, stdin=stdin)


def pieces(data, seed):
    """Cuts bytes into parts whose sizes range from one byte to more than a buffer."""
    sizes = random.Random(seed)
    at = 0
    while at < len(data):
        size = sizes.choice([1, 7, 255, 256, 4096, 16384, 16385, 300_000])
        yield data[at : at + size]
        at += size


def wait(event):
    assert event.wait(PATIENCE_SECONDS)


# Connections and bodies


def test_a_server_gets_the_request_with_only_the_forwarded_fields_added(origin, front):
    server = origin(lambda *_: reply(b"ok", "Set-Cookie: a=1", "Set-Cookie: b=2", "Date: then"))
    answer = ask(front(server).port, request("/a%2fb/../c?d=%41", "X-One:\t1 ", "x-one: \xe9"))
    assert server.received == (
        b"GET /a%2fb/../c?d=%41 HTTP/1.1\r\nHost: example.test\r\nX-One: 1\r\nx-one: \xe9\r\n"
        b"X-Forwarded-For: 127.0.0.1\r\nX-Forwarded-Proto: http\r\n\r\n"
    )
    assert answer.head + answer.body == reply(
        b"ok", "Set-Cookie: a=1", "Set-Cookie: b=2", "Date: then"
    )


def test_clients_keep_their_connections_and_share_one_to_the_server(origin, front):
    server = origin()
    running = front(server)
    with connect(running.port) as first, connect(running.port) as second:
        for number in range(10):
            assert first.ask(request(f"/{number}")).body == b"/%d" % number
            assert second.ask(request(method="POST", body=b"x" * (number + 1))).status == 200
        assert first.ask(request("/", "Connection: close"))["Connection"] == "close"
        assert first.read_to_end() == b""
        assert second.ask(request()).status == 200
    assert len(server.connections) == 1
    counters = final_counters(running)
    assert [counters[name] for name in ("connections", "requests", "replies_2xx")] == [2, 22, 22]


def test_replies_without_a_body_leave_both_connections_usable(origin, front):
    replies = {
        "/head": reply(None, "Content-Length: 500"),
        "/head-chunked": reply(None, CHUNKED),
        "/204": reply(None, status=204),
        "/304": reply(None, "Content-Length: 500", status=304),
        "/last": reply(b"last"),
    }
    server = origin(lambda _, asked: replies[asked.target])
    with connect(front(server).port) as client:
        assert client.ask(request("/head", method="HEAD"))["Content-Length"] == "500"
        assert client.ask(request("/head-chunked", method="HEAD"))["Content-Length"] is None
        empty = client.ask(request("/204"))
        assert (empty.status, empty["Content-Length"]) == (204, None)
        assert client.ask(request("/304")).status == 304
        assert client.ask(request("/last")).body == b"last"
    assert len(server.connections) == 1


def test_messages_may_arrive_one_byte_at_a_time(origin, front):
    def trickle(wire, data):
        for byte in data:
            wire.send(bytes([byte]))

    server = origin(lambda wire, asked: trickle(wire, reply(None, CHUNKED) + chunks(asked.body)))
    with connect(front(server).port) as client:
        for _ in range(3):
            trickle(client, b"\r\n" + request("/", CHUNKED, method="POST") + chunks(b"ab", b"cd"))
            assert client.read_reply().body == b"abcd"


def test_chunks_are_written_anew_and_only_a_replys_trailers_pass(origin, front):
    body = b"3;x=y\r\nabc\r\n002\r\nde\r\n0\r\nX-Sum: 5\r\n\r\n"
    server = origin(lambda *_: reply(None, CHUNKED) + body)
    with connect(front(server).port) as client:
        for _ in range(2):
            answer = client.ask(request("/", CHUNKED, method="POST") + body)
            assert (answer.body, answer.trailers) == (b"abcde", [("X-Sum", "5")])
    assert [(asked.body, asked.trailers) for asked in server.requests] == [(b"abcde", [])] * 2


def test_both_bodies_stream_before_either_has_ended(origin, front):
    def converse(wire, _):
        assert wire.read(4) == b"ping"
        wire.send(reply(None, "Content-Length: 8") + b"pong")
        assert wire.read(4) == b"more"
        return b"done"

    with connect(front(origin(converse, reads_bodies=False)).port) as client:
        client.send(request("/", "Content-Length: 8", method="POST") + b"ping")
        assert client.read_head().status == 200
        assert client.read(4) == b"pong"
        client.send(b"more")
        assert client.read(4) == b"done"


@pytest.mark.parametrize("window", [None, 8192], ids=["fast", "slow"])
def test_large_replies_arrive_exactly_in_each_framing(origin, front, window):
    def answer(wire, asked):
        if asked.target == "/close":
            wire.send(reply(None) + LARGE)
            return wire.close()
        if asked.target == "/chunks":
            return reply(None, CHUNKED) + chunks(*pieces(LARGE, 2))
        return reply(LARGE)

    with connect(front(origin(answer)).port, window=window) as client:
        for target in ("/length", "/chunks", "/close", "/length"):
            assert digest(client.ask(request(target)).body) == digest(LARGE), target


@pytest.mark.parametrize("window", [None, 8192], ids=["fast", "slow"])
def test_large_requests_arrive_exactly_and_end_where_they_should(origin, front, window):
    listener = socket.create_server((LOOPBACK, 0))
    if window:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window)
    server = origin(lambda *_: reply(), listener=listener)
    with connect(front(server).port) as client:
        client.send(
            request("/length", method="PUT", body=LARGE)
            + request("/chunks", CHUNKED, method="POST")
            + chunks(*pieces(LARGE, 3))
            + request("/length", method="POST", body=LARGE)
            + request("/next")
        )
        assert [client.read_reply().status for _ in range(4)] == [200] * 4
    assert server.targets == ["/length", "/chunks", "/length", "/next"]
    assert [digest(asked.body) for asked in server.requests[:3]] == [digest(LARGE)] * 3


def test_large_replies_to_clients_side_by_side_do_not_mix(origin, front):
    port = front(origin(lambda _, asked: reply(LARGE[int(asked.target[1:]) :]))).port

    def fetch(start):
        with connect(port, window=16384 if start % 2 else None) as client:
            client.send(request(f"/{start}"))
            # Every third client leaves with its reply half read.
            if start % 3 == 0:
                client.read_head()
                return client.read(500_000) == LARGE[start : start + 500_000]
            return client.read_reply().body == LARGE[start:]

    with ThreadPoolExecutor(6) as clients:
        assert all(clients.map(fetch, range(3_000_000, 3_000_018)))


def test_a_client_of_http_1_0_gets_no_chunks(origin, front):
    replies = {"/": reply(b"short"), "/long": reply(None, CHUNKED) + chunks(LARGE[:300_000])}
    server = origin(lambda _, asked: replies[asked.target])
    port = front(server).port
    with connect(port) as client:
        assert client.ask(b"GET / HTTP/1.0\r\n\r\n").body == b"short"
        assert client.read_to_end() == b""
    assert server.requests[0].line == "GET / HTTP/1.1"
    assert server.requests[0]["Host"] == f"{LOOPBACK}:{port}"
    with connect(port) as client:
        kept = client.ask(request("/", "Connection: keep-alive", version="1.0"))
        assert kept["Connection"] == "keep-alive"
        long = client.ask(request("/long", "Connection: keep-alive", version="1.0"))
    assert (long["Transfer-Encoding"], long["Connection"]) == (None, "close")
    assert digest(long.body) == digest(LARGE[:300_000])


def test_a_client_that_ends_its_output_still_gets_its_replies(origin, front):
    with connect(front(origin()).port) as client:
        client.send(request("/1") + request("/2", method="POST", body=b"two") + request("/3"))
        client.end_output()
        assert [client.read_reply().body for _ in range(3)] == [b"/1", b"two", b"/3"]
        assert client.read_to_end() == b""


def test_a_whole_url_as_the_target_decides_the_host(origin, front):
    server = origin()
    with connect(front(server).port) as client:
        client.ask(request("http://real.test:81/a?b", host="other.test"))
        client.ask(request("http://real.test?b"))
        client.ask(request("*", method="OPTIONS"))
    assert [(asked["Host"], asked.target) for asked in server.requests] == [
        ("real.test:81", "/a?b"),
        ("real.test", "/?b"),
        ("example.test", "*"),
    ]


# Pipelining


def test_safe_requests_run_side_by_side_and_their_replies_come_in_order(origin, front):
    answered = [Event() for _ in range(6)]
    answered[5].set()

    def answer_last_first(wire, asked):
        number = int(asked.target[1:])
        wait(answered[number + 1])
        wire.send(reply(LARGE[: 1 + number * 5000]))
        answered[number].set()

    with connect(front(origin(answer_last_first)).port) as client:
        client.send(b"".join(request(f"/{number}") for number in range(5)))
        for number in range(5):
            assert client.read_reply().body == LARGE[: 1 + number * 5000]


def test_large_pipelined_replies_come_in_order(origin, front):
    server = origin(lambda _, asked: reply(LARGE[int(asked.target[1:]) :]))
    starts = range(4_000_000, 4_000_005)
    with connect(front(server).port) as client:
        client.send(b"".join(request(f"/{start}") for start in starts))
        for start in starts:
            assert digest(client.read_reply().body) == digest(LARGE[start:])


def test_an_unsafe_request_runs_alone(origin, front):
    events = []

    def answer(wire, asked):
        events.append(f"start {asked.target}")
        # A round trip through the proxy gives it the time to send whatever else it would.
        ask(running.port, request("/own"))
        events.append(f"end {asked.target}")
        return echo(wire, asked)

    stages = "route :: RouteHTTP(-, /own) -> ToServers(web); route[1] -> RespondHTTP"
    running = front(origin(answer), stages=stages)
    methods = ["GET", "POST", "DELETE", "GET"]
    with connect(running.port) as client:
        client.send(b"".join(request(f"/{n}", method=name) for n, name in enumerate(methods)))
        assert [client.read_reply().body for _ in methods] == [b"/0", b"/1", b"/2", b"/3"]
    assert events == [f"{edge} /{number}" for number in range(4) for edge in ("start", "end")]


def test_a_pipeline_longer_than_the_limit_is_served_in_parts(origin, front):
    server = origin()
    running = front(server, frame="MAX_PIPELINED 3")
    with connect(running.port) as client:
        client.send(b"".join(request(f"/{number}") for number in range(200)))
        assert [client.read_reply().body for _ in range(200)] == [b"/%d" % n for n in range(200)]
    assert len(server.connections) == 3
    assert final_counters(running)["pipeline_pauses"] > 0


def test_requests_before_a_malformed_one_are_answered_and_those_behind_it_are_not(origin, front):
    server = origin()
    with connect(front(server).port) as client:
        client.send(request("/1") + request("/2") + request("/3", "Bad : 1") + request("/4"))
        assert [client.read_reply().status for _ in range(3)] == [200, 200, 400]
        assert client.read_to_end() == b""
    assert sorted(server.targets) == ["/1", "/2"]


def test_pipeline_lets_clients_share_a_connection(origin, front):
    def answer_four_at_once(wire):
        while True:
            wire.send(b"".join(echo(wire, asked) for asked in [wire.read_head() for _ in range(4)]))

    server = origin(serve=answer_four_at_once)
    port = front(server, pool="PIPELINE 4, CONNECTIONS 1").port
    with ExitStack() as stack:
        clients = [stack.enter_context(connect(port)) for _ in range(4)]
        for turn in range(3):
            for number, client in enumerate(clients):
                client.send(request(f"/{turn}/{number}", method="GET" if number else "HEAD"))
            assert clients[0].read_reply("HEAD")["Content-Length"] == "4"
            for number in range(1, 4):
                assert clients[number].read_reply().body == b"/%d/%d" % (turn, number)
    assert len(server.connections) == 1


def test_pipeline_never_puts_a_post_beside_another_request(origin, front):
    all_here = Barrier(3, timeout=PATIENCE_SECONDS)

    def answer(wire, asked):
        all_here.wait()
        return echo(wire, asked)

    port = front(origin(answer), pool="PIPELINE 8").port
    asked = [request("/0"), request("/1", method="POST"), request("/2", method="POST", body=b"/2")]
    with ThreadPoolExecutor(3) as clients:
        assert list(clients.map(lambda data: ask(port, data).body, asked)) == [b"/0", b"/1", b"/2"]


def test_pipelined_requests_survive_a_server_that_closes_after_a_few(nginx, front):
    server = nginx('keepalive_requests 7; location /echo { return 200 "$request_uri"; }')
    port = front(server, pool="PIPELINE 8").port

    def fetch(name):
        targets = [f"/echo/{name}/{number}" for number in range(40)]
        with connect(port) as client:
            client.send(b"".join(map(request, targets)))
            assert [client.read_reply().body.decode() for _ in targets] == targets

    with ThreadPoolExecutor(4) as clients:
        list(clients.map(fetch, range(4)))


def test_a_reply_that_waits_for_its_turn_frees_the_connection_for_the_one_before(origin, front):
    def answer(wire, asked):
        if asked.target == "/retried" and server.targets.count("/retried") == 1:
            return wire.close()
        return reply(LARGE) if asked.target == "/large" else echo(wire, asked)

    server = origin(answer)
    with connect(front(server, pool="CONNECTIONS 1").port) as client:
        assert client.ask(request("/first")).body == b"/first"
        client.send(request("/retried") + request("/large"))
        assert client.read_reply().body == b"/retried"
        assert digest(client.read_reply().body) == digest(LARGE)
    assert server.targets == ["/first", "/retried", "/large", "/retried"]


@pytest.mark.parametrize("pool", ["PIPELINE 1", "PIPELINE 8, CONNECTIONS 2"])
def test_each_client_gets_its_own_replies_in_a_random_mix(origin, front, pool):
    def body_of(target):
        start, size = map(int, target.split("/")[2:])
        return LARGE[start : start + size]

    def answer(wire, asked):
        body = body_of(asked.target)
        assert asked.body == (body if asked.method == "PUT" else b"")
        if asked.method == "HEAD":
            return reply(None, f"Content-Length: {len(body)}")
        if asked.target.startswith("/chunks"):
            return reply(None, CHUNKED) + chunks(*pieces(body, len(body)))
        return reply(body)

    port = front(origin(answer), origin(answer), pool=pool).port

    def visit(seed):
        chance = random.Random(seed)
        plan = [
            (
                chance.choice(["GET", "GET", "GET", "HEAD", "PUT"]),
                f"/{chance.choice(['length', 'chunks'])}/{chance.randrange(1_000_000)}"
                f"/{chance.choice([0, 1, 900, 16_384, 70_000, 1_200_000, 3_000_000])}",
            )
            for _ in range(chance.randrange(1, 12))
        ]
        data = b"".join(
            request(target, method=method, body=body_of(target) if method == "PUT" else None)
            for method, target in plan
        )
        wanted = plan[: chance.choice([0, 1, None, None, None])]
        with connect(port) as client, ThreadPoolExecutor(1) as sender:
            sender.submit(client.send, data)
            for method, target in wanted:
                got = client.read_reply(method)
                assert got.status == 200
                assert digest(got.body) == digest(b"" if method == "HEAD" else body_of(target))
            client.socket.shutdown(socket.SHUT_RDWR)

    with ThreadPoolExecutor(10) as clients:
        list(clients.map(visit, range(48)))


# Interim, early and cut replies


def test_a_client_that_expects_100_gets_exactly_one(origin, front):
    server = origin(lambda wire, asked: reply(None, status=100) + echo(wire, asked))
    with connect(front(server).port) as client:
        assert client.ask(request("/", CONTINUE, "Content-Length: 4", method="PUT")).status == 100
        client.send(b"body")
        final = client.read_reply()
    assert (final.status, final.body) == (200, b"body")


def test_early_hints_pass_at_once_but_not_to_http_1_0(origin, front):
    hinted = Event()

    def answer(wire, _):
        wire.send(reply(None, "Link: </a.css>", status=103))
        wait(hinted)
        return reply(b"page")

    running = front(origin(answer))
    with connect(running.port) as client:
        hint = client.ask(request())
        assert (hint.status, hint["Link"]) == (103, "</a.css>")
        hinted.set()
        assert client.read_reply().body == b"page"
    assert ask(running.port, request(version="1.0")).status == 200
    shown = curl2("--include", running.url).stdout
    assert shown.startswith(b"HTTP/2 103 \r\nlink: </a.css>\r\n")
    assert shown.endswith(b"page")


def test_an_early_refusal_reaches_the_client_and_retires_both_connections(origin, front):
    def answer(wire, asked):
        if asked.method == "GET":
            return reply(b"next")
        wire.send(reply(b"too large", status=413))
        wire.read_to_end()

    server = origin(answer, reads_bodies=False)
    port = front(server).port
    with connect(port) as client:
        refusal = client.ask(request("/", "Content-Length: 9999", method="POST") + b"start")
        assert (refusal.status, refusal.body) == (413, b"too large")
        client.send(request("/inside-the-body"))
        assert client.read_to_end() == b""
    assert ask(port, request("/next")).body == b"next"
    assert server.targets == ["/", "/next"]


def test_an_early_refusal_reaches_a_client_that_is_still_sending(nginx, front, tmp_path):
    url = front(nginx("location /small { client_max_body_size 1k; }")).url + "/small"
    upload = tmp_path / "upload"
    upload.write_bytes(LARGE)
    done = run("curl", *CURL, "--include", "-H", "Expect:", "--data-binary", f"@{upload}", url)
    assert done.stdout.startswith(b"HTTP/1.1 413 "), done.stderr
    # curl 7.88 discards a reply that RST_STREAM(NO_ERROR) follows, whichever server sends it.
    frames = run("nghttp", "--verbose", "--null-out", "--data", upload, url).stdout
    assert b":status: 413" in frames
    assert b"INTERNAL_ERROR" not in frames


@pytest.mark.parametrize("size", [10, 2_000_000])
def test_a_reply_that_is_cut_short_looks_cut_short(origin, front, size):
    starts = {
        "/length": reply(None, f"Content-Length: {size + 1}") + LARGE[:size],
        "/chunks": reply(None, CHUNKED) + chunks(LARGE[:size]).removesuffix(b"0\r\n\r\n"),
        "/close": reply(None) + LARGE[:size],
    }
    has_begun = Event()

    def answer(wire, asked):
        wire.send(starts[asked.target])
        wait(has_begun)
        has_begun.clear()
        wire.reset() if asked.target == "/close" else wire.close()

    running = front(origin(answer))
    for target in starts:
        for version in ("1.1", "1.0"):
            with connect(running.port) as client:
                client.send(request(target, version=version))
                head = client.read_head()
                assert head.status == 200
                has_begun.set()
                with pytest.raises((CutShort, ConnectionResetError)):
                    client.read_body(head)
    counters = final_counters(running)
    assert (counters["cut_exchanges"], counters["retries"]) == (6, 0)


@pytest.mark.parametrize("framing", ["Content-Length: 9999999", CHUNKED])
def test_a_cut_reply_resets_its_http2_stream(origin, front, framing):
    def answer(wire, _):
        wire.send(reply(None, framing) + b"fffff\r\n" + LARGE[:500_000])
        wire.close()

    done = curl2(front(origin(answer)).url)
    assert done.returncode == CURL_HTTP2_STREAM_ERROR, done.stderr


def test_a_request_that_is_cut_short_never_looks_whole(origin, front):
    server = origin()
    port = front(server).port
    for number, start in enumerate(["Content-Length: 99", CHUNKED]):
        with connect(port) as client:
            client.send(request("/", start, method="POST") + b"4\r\npart\r\n")
            until(lambda wanted=number + 1: server.received.count(b"part") == wanted)
        until(lambda: server.connections[-1].socket.fileno() < 0, "the server's connection to end")
    assert server.requests == []


def test_only_an_idempotent_request_is_sent_again(origin, front):
    def fail_the_first_time(wire, asked):
        seen = first.targets + second.targets
        return wire.close() if seen.count(asked.target) == 1 else echo(wire, asked)

    first, second = origin(fail_the_first_time), origin(fail_the_first_time)
    with connect(front(first, second).port) as client:
        assert client.ask(request("/get")).body == b"/get"
        assert client.ask(request("/put", method="PUT", body=b"again")).body == b"again"
        assert client.ask(request("/post", method="POST", body=b"once")).status == 502
    assert Counter(first.targets + second.targets) == {"/get": 2, "/put": 2, "/post": 1}


def test_each_timeout_has_its_status_and_its_counter(origin, front):
    limits = "HEAD_TIMEOUT 500ms, STALL_TIMEOUT 500ms, IDLE_TIMEOUT 500ms"
    running = front(origin(lambda *_: None), clients=limits, pool="REPLY_TIMEOUT 500ms, RETRIES 0")
    with connect(running.port) as head, connect(running.port) as body:
        head.send(b"GET / HTTP/1.1\r\nHost")
        body.send(request("/", "Content-Length: 9", method="POST") + b"part")
        with connect(running.port) as patient:
            assert patient.ask(request()).status == 504
            assert patient.read_to_end() == b""
        assert (head.read_reply().status, body.read_reply().status) == (408, 408)
    counters = final_counters(running)
    assert [counters[f"{name}_timeouts"] for name in ("head", "stall", "reply", "idle")] == [1] * 4


# Fields

FORGED = [
    "X-Forwarded-For: 192.0.2.66",
    "X-Forwarded-Proto: https",
    "X-Forwarded-Host: forged.test",
    "X_Forwarded_For: 192.0.2.67",
    "Forwarded: for=192.0.2.68",
    "x-real-ip: 192.0.2.69",
]


def test_only_a_trusted_client_may_speak_for_another(origin, front):
    server = origin()
    port = front(server, frame="TRUST 127.0.0.2/31").port
    for source in ("127.0.0.1", "127.0.0.3"):
        with connect(port, source) as client:
            client.ask(request("/", *FORGED))
    stranger, trusted = server.requests
    assert stranger.fields[1:] == [("X-Forwarded-For", LOOPBACK), ("X-Forwarded-Proto", "http")]
    assert trusted["X-Forwarded-For"] == "192.0.2.66, 127.0.0.3"
    assert (trusted["X-Forwarded-Proto"], trusted["X-Forwarded-Host"]) == ("https", "forged.test")


def test_forged_fields_are_removed_even_if_none_are_added(origin, front):
    server = origin()
    ask(front(server, frame="FORWARDED false").port, request("/", *FORGED, "Proxy: forged.test"))
    assert server.received == request()


def test_hop_by_hop_fields_pass_in_neither_direction(origin, front):
    hop = ["X-Hop: 1", "Keep-Alive: timeout=5", "Proxy-Connection: keep-alive", "TE: gzip"]
    hop += ["Upgrade: other", "Connection: x-hop, Host, Content-Length, X-Forwarded-For"]
    server = origin(lambda *_: reply(b"ok", *hop, "X-Kept: 1"))
    answer = ask(front(server).port, request("/", *hop, "X-Kept: 1", method="POST", body=b"in"))
    [asked] = server.requests
    added = {"X-Forwarded-For", "X-Forwarded-Proto"}
    assert set(dict(asked.fields)) == {"Host", "X-Kept", "Content-Length", *added}
    assert set(dict(answer.fields)) == {"X-Kept", "Date", "Content-Length"}
    assert (asked.body, answer.body) == (b"in", b"ok")


# Upgrades


def test_after_a_101_bytes_are_relayed_until_each_end_has_closed(origin, front):
    def answer(wire, _):
        wire.send(SWITCH + b"hello")
        for data in iter(wire.read_some, b""):
            wire.send(data)
        wire.send(b"bye")
        wire.close()

    server = origin(answer)
    with connect(front(server).port) as client, ThreadPoolExecutor(1) as reader:
        switched = client.ask(request("/chat", *WEBSOCKET) + b"early")
        assert (switched.status, switched["Upgrade"]) == (101, "websocket")
        assert client.read(10) == b"helloearly"
        rest = reader.submit(client.read_to_end)
        client.send(LARGE)
        client.end_output()
        assert digest(rest.result()) == digest(LARGE + b"bye")
    [asked] = server.requests
    assert (asked["Connection"].lower(), asked["Upgrade"]) == ("upgrade", "websocket")


def test_a_declined_upgrade_opens_no_tunnel(origin, front):
    server = origin()
    with connect(front(server).port) as client:
        client.send(request("/chat", *WEBSOCKET) + request("/next", *FORGED))
        assert [client.read_reply().body for _ in range(2)] == [b"/chat", b"/next"]
    assert server.requests[1]["X-Forwarded-For"] == LOOPBACK


def test_an_upgrade_to_another_version_of_http_is_not_passed_on(origin, front):
    server = origin(lambda *_: SWITCH)
    port = front(server).port
    for name in ("h2c", "H2C", "websocket, h2c", "TLS/1.2"):
        offer = ["Connection: Upgrade, HTTP2-Settings", f"Upgrade: {name}", "HTTP2-Settings: AA"]
        assert ask(port, request("/", *offer)).status == 502
    assert b"upgrade" not in server.received.lower()
    assert b"settings" not in server.received.lower()


# Malformed messages


def post(*fields, body=b"0\r\n\r\n", **options):
    return request("/", *fields, method="POST", **options) + body


MALFORMED_REQUESTS = {
    "both lengths": (400, post("Content-Length: 5", CHUNKED)),
    "differing lengths": (400, post("Content-Length: 5", "Content-Length: 4")),
    "list of lengths": (400, post("Content-Length: 5, 4")),
    "signed length": (400, post("Content-Length: +5")),
    "negative length": (400, post("Content-Length: -1")),
    "hexadecimal length": (400, post("Content-Length: 0x5")),
    "empty length": (400, post("Content-Length:")),
    "length beyond 64 bits": (400, post(f"Content-Length: {2**64 + 5}")),
    "unknown coding": (400, post("Transfer-Encoding: gzip, chunked")),
    "identity coding": (400, post("Transfer-Encoding: identity")),
    "chunked twice": (400, post(CHUNKED, CHUNKED)),
    "vertical tab before chunked": (400, post("Transfer-Encoding: \vchunked")),
    "chunked in HTTP/1.0": (400, post(CHUNKED, version="1.0")),
    "blank before a colon": (400, post("Transfer-Encoding : chunked")),
    "folded line": (400, request("/", "A: 1", " folded")),
    "no colon": (400, request("/", "Word")),
    "empty name": (400, request("/", ": 1")),
    "bare LF": (400, request("/", "A: 1\nB: 2")),
    "bare CR": (400, request("/", "A: 1\rB: 2")),
    "NUL in a value": (400, request("/", "A: 1\0")),
    "no host": (400, b"GET / HTTP/1.1\r\n\r\n"),
    "two hosts": (400, request("/", "Host: other.test")),
    "path in the host": (400, request(host="example.test/admin")),
    "user in the URL": (400, request("http://user@example.test/")),
    "blank in the target": (400, request("/a b")),
    "tab in the target": (400, request("/a\tb")),
    "relative target": (400, request("a")),
    "fragment": (400, request("/a#b")),
    "star without OPTIONS": (400, request("*")),
    "lower-case method": (400, request(method="head")),
    "no version": (400, b"GET /\r\n\r\n"),
    "long version": (400, request(version="1.10")),
    "TLS hello": (400, b"\x16\x03\x01\x02\x00\x01"),
    "chunk size with a prefix": (400, post(CHUNKED, body=b"0x1\r\na\r\n0\r\n\r\n")),
    "chunk size beyond 64 bits": (400, post(CHUNKED, body=b"10000000000000001\r\na\r\n0\r\n\r\n")),
    "chunk that is too long": (400, post(CHUNKED, body=b"1\r\nabc0\r\n\r\n")),
    "bare LF in an extension": (400, post(CHUNKED, body=b"1;a\nb\r\na\r\n0\r\n\r\n")),
    "bare LF in the trailers": (400, post(CHUNKED, body=b"0\r\n\n")),
    "large head": (431, request("/", "A: " + "a" * 66_000)),
    "many fields": (431, request("/", *["A: 1"] * 100)),
    "CONNECT": (501, request("example.test:443", method="CONNECT")),
    "HTTP/3.0": (505, request(version="3.0")),
}


def test_a_malformed_request_is_refused_counted_and_not_passed_on(origin, front):
    server = origin()
    running = front(server)
    outcomes = {}
    for name, (_, data) in MALFORMED_REQUESTS.items():
        with connect(running.port) as client:
            client.send(data + request("/behind"))
            refusal = client.read_reply()
            closes = refusal["Connection"] == "close" and client.read_to_end() == b""
            outcomes[name] = (refusal.status, closes)
    assert outcomes == {name: (status, True) for name, (status, _) in MALFORMED_REQUESTS.items()}
    counters = final_counters(running)
    assert (counters["malformed"], counters["heads_too_large"]) == (len(outcomes) - 2, 2)
    assert (counters["server_connections"], server.received) == (0, b"")


def test_the_limits_on_a_head_are_exact(origin, front):
    port = front(origin(), frame="MAX_HEAD 2048, MAX_FIELDS 3").port
    room = 2048 - len(request("/"))
    assert ask(port, request("/" + "a" * room)).status == 200
    assert ask(port, request("/" + "a" * (room + 1))).status == 431
    assert ask(port, request("/", "A: 1", "B: 2")).status == 200
    assert ask(port, request("/", "A: 1", "B: 2", "C: 3")).status == 431


MALFORMED_REPLIES = {
    "not-http": b"SSH-2.0-server\r\n\r\n",
    "short-status": b"HTTP/1.1 20 OK\r\n\r\n",
    "version": b"HTTP/2.0 200 OK\r\n\r\n",
    "bare-lf": b"HTTP/1.1 200 OK\nContent-Length: 0\n\n",
    "bare-cr": reply(b"", "A: 1\rSet-Cookie: a"),
    "folded": reply(b"", "A: 1", " folded"),
    "blank-before-colon": reply(None, "Content-Length : 0"),
    "both-lengths": reply(b"0\r\n\r\n", CHUNKED),
    "differing-lengths": reply(b"ab", "Content-Length: 1"),
    "negative-length": reply(None, "Content-Length: -1"),
    "unknown-coding": reply(None, "Transfer-Encoding: gzip"),
    "bad-chunk": reply(None, CHUNKED) + b"z\r\n",
    "bad-trailer": reply(None, CHUNKED) + chunks(b"a", trailers=b"no colon\r\n"),
    "large-head": reply(b"", "A: " + "a" * 70_000),
    "unasked-switch": SWITCH,
}


def test_a_malformed_reply_becomes_502_and_ends_only_the_servers_connection(origin, front):
    server = origin(lambda _, asked: MALFORMED_REPLIES.get(asked.target[1:], reply(b"good")))
    running = front(server, pool="RETRIES 0")
    with connect(running.port) as client:
        for name in MALFORMED_REPLIES:
            assert client.ask(request(f"/{name}")).status == 502, name
            assert client.ask(request()).body == b"good", name
    assert len(server.connections) == len(MALFORMED_REPLIES) + 1
    assert final_counters(running)["bad_replies"] == len(MALFORMED_REPLIES)


def test_bytes_behind_a_reply_never_answer_another_request(origin, front):
    port = front(origin(lambda wire, asked: echo(wire, asked) + reply(b"planted"))).port
    for number in range(3):
        assert ask(port, request(f"/{number}")).body == b"/%d" % number


# HTTP/2


def test_an_http2_request_reaches_the_server_as_http_1_1(origin, front):
    server = origin(lambda *_: reply(b"page", "Keep-Alive: timeout=5", "X-Mixed-Case: 1"))
    running = front(server)
    fields = [f"-H{field}" for field in ("Cookie: a=1", "Cookie: b=2", *FORGED)]
    done = curl2("--include", *fields, f"{running.url}/a?b")
    assert done.stdout.startswith(b"HTTP/2 200 \r\n"), done.stderr
    assert b"\r\nx-mixed-case: 1\r\n" in done.stdout
    assert done.stdout.endswith(b"\r\n\r\npage")
    [asked] = server.requests
    assert (asked.line, asked["Host"]) == ("GET /a?b HTTP/1.1", running.address)
    assert (asked["Cookie"], asked["X-Forwarded-For"]) == ("a=1; b=2", LOOPBACK)
    assert (asked["Content-Length"], asked["Transfer-Encoding"]) == (None, None)


@pytest.mark.parametrize("upload", [["--data-binary", "@-"], ["-T", "-"]], ids=["length", "open"])
def test_large_http2_bodies_arrive_exactly(origin, front, upload):
    done = curl2(*upload, front(origin()).url + "/", stdin=LARGE)
    assert digest(done.stdout) == digest(LARGE), done.stderr


def test_http2_obeys_a_small_window_and_carries_trailers(origin, front):
    body = chunks(b"a" * 200_000, trailers=b"X-Sum: 5\r\n")
    url = front(origin(lambda *_: reply(None, CHUNKED) + body)).url
    assert digest(run("nghttp", "--window-bits=10", url).stdout) == digest(b"a" * 200_000)
    assert b"x-sum: 5" in run("nghttp", "--verbose", "--null-out", url).stdout


def test_http2_streams_run_side_by_side(origin, front, tmp_path):
    all_here = Barrier(10, timeout=PATIENCE_SECONDS)

    def answer(wire, asked):
        all_here.wait()
        return echo(wire, asked)

    server = origin(answer)
    (tmp_path / "upload").write_bytes(LARGE[:200_000])
    done = run("h2load", "-n30", "-c1", "-m10", "-d", tmp_path / "upload", front(server).url)
    assert b"30 succeeded, 0 failed" in done.stdout, done.stdout
    assert [digest(asked.body) for asked in server.requests] == [digest(LARGE[:200_000])] * 30


def http2_request(*fields, body=b"", stream=1, **pseudo):
    """Each field is a name and a value. A keyword replaces a pseudo-field; None omits it."""
    first = {"method": "POST", "scheme": "http", "authority": "example.test", "path": "/"} | pseudo
    texts = [(f":{name}", value) for name, value in first.items() if value is not None]
    pairs = [(name.encode(), value.encode()) for name, value in (*texts, *fields)]
    return http2.request(pairs, body, stream)


MALFORMED_HTTP2 = {
    "body beyond its length": http2_request(("content-length", "1"), body=b"ab"),
    "body short of its length": http2_request(("content-length", "3"), body=b"ab"),
    "length without a body": http2_request(("content-length", "3")),
    "chunked": http2_request(("transfer-encoding", "chunked"), body=chunks()),
    "connection field": http2_request(("connection", "close")),
    "line end in a value": http2_request(("a", "1\r\nb: 2")),
    "colon in a name": http2_request(("a: 1", "2")),
    "blank in the path": http2_request(path="/a HTTP/1.1"),
    "whole URL as the path": http2_request(path="http://other.test/"),
    "blank in the method": http2_request(method="GET /a"),
    "path in the authority": http2_request(authority="example.test/a"),
    "two hosts": http2_request(("host", "other.test")),
    "no host": http2_request(authority=None),
    "two paths": http2_request((":path", "/b")),
    "many fields": http2_request(*[("a", "1")] * 101),
    "CONNECT": http2_request(method="CONNECT", scheme=None, path=None),
}


def test_a_malformed_http2_request_costs_only_its_stream(origin, front):
    server = origin()
    running = front(server)
    for name, frames in MALFORMED_HTTP2.items():
        with connect(running.port) as client:
            client.send(http2.PREFACE + frames)
            assert http2.read_outcome(client) != "goaway", name
            client.send(http2_request(path="/good", stream=3))
            assert http2.read_outcome(client, stream=3) == b"/good", name
    counters = final_counters(running)
    assert server.targets == ["/good"] * len(MALFORMED_HTTP2)
    assert (counters["malformed"], counters["heads_too_large"]) == (len(MALFORMED_HTTP2) - 1, 1)


def test_a_cancelled_http2_stream_frees_its_server_and_its_place(origin, front):
    server = origin(lambda wire, asked: None if asked.target == "/slow" else echo(wire, asked))
    with connect(front(server, frame="MAX_STREAMS 1").port) as client:
        client.send(http2.PREFACE + http2_request(path="/slow"))
        until(lambda: server.requests)
        client.send(http2_request(path="/beyond", stream=3))
        assert http2.read_outcome(client, stream=3) == "reset"
        client.send(http2.cancel(1) + http2_request(path="/next", stream=5))
        assert http2.read_outcome(client, stream=5) == b"/next"
        until(lambda: server.connections[0].socket.fileno() < 0, "the server's connection to end")
    assert server.targets == ["/slow", "/next"]


def test_http2_can_be_turned_off(origin, front):
    with connect(front(origin(), frame="HTTP2 false").port) as client:
        assert client.ask(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").status == 505


# Stages


def test_the_most_specific_route_wins(origin, front):
    patterns = ["/img/ /css/", "/img/big/", "api.test", "*.api.test", "api.test/v2/", "/pub"]
    stages = f"route :: RouteHTTP({', '.join(patterns)})" + "".join(
        f"; route[{port}] -> RespondHTTP({210 + port})" for port in range(len(patterns))
    )
    expected = {
        ("a.test", "/img/a"): 210,
        ("a.test", "/css/a?/img/big/"): 210,
        ("a.test", "/img/big/a"): 211,
        ("a.test", "/a/../%69mg/a"): 210,
        ("a.test", "/img/%2e%2e/secret"): 404,
        ("a.test", "/img"): 404,
        ("a.test", "/public"): 215,
        ("api.test", "/img/big/a"): 212,
        ("API.Test:8080", "/"): 212,
        ("api.test.", "/"): 212,
        ("a.b.api.test", "/v2/"): 213,
        ("notapi.test", "/"): 404,
        ("api.test", "/v2/a"): 214,
        ("a.test", "/img/a%2Fb"): 210,
        ("a.test", "/img/..%2Fsecret"): 400,
        ("a.test", "/img/..;/secret"): 400,
        ("a.test", "/img\\a"): 400,
        ("a.test", "//img/a"): 400,
    }
    port = front(origin(), stages=stages).port
    found = {(host, path): ask(port, request(path, host=host)).status for host, path in expected}
    assert found == expected


def test_a_routed_request_goes_on_with_the_path_that_was_compared(origin, front):
    port = front(origin(), stages="RouteHTTP(/img/) -> ToServers(web)").port
    assert ask(port, request("/a/../%69mg/./b?c=/../%69")).body == b"/img/b?c=/../%69"


def test_rewriting_changes_requests_and_replies(origin, front):
    server = origin(lambda *_: reply(b"", "Server: old", "X-Set: old", "X-Add: old"))
    stages = """RewriteHTTP(PREFIX /api/ /v2/, HOST inner.test, REMOVE X-Gone, SET "X-User: a, b",
        ADD X-Add: new, REPLY_REMOVE server, REPLY_SET X-Set: new, REPLY_ADD X-Add: new)
        -> ToServers(web)"""
    with connect(front(server, stages=stages).port) as client:
        fields = ["x-gone: 1", "X-User: old", "X_User: old", "X-Add: old", "Connection: X-User"]
        answer = client.ask(request("/api/a?b=/api/", *fields))
        client.ask(request("/other/api/a"))
    asked = server.requests[0]
    assert server.targets == ["/v2/a?b=/api/", "/other/api/a"]
    assert (asked["Host"], asked["X-User"]) == ("inner.test", "a, b")
    assert (asked["X-Gone"], asked["X_User"], answer["Server"]) == (None, None, None)
    assert asked.values("X-Add") == answer.values("X-Add") == ["old", "new"]
    assert answer["X-Set"] == "new"


def test_the_proxy_answers_and_redirects_by_itself(origin, front):
    stages = r"""route :: RouteHTTP(/no, /old, /empty, -);
        route[0] -> RespondHTTP(403, "Not from here.\n", SET Content-Type: text/html);
        route[1] -> RespondHTTP(301, REDIRECT "https://new.test/base");
        route[2] -> RespondHTTP(204);
        route[3] -> RespondHTTP(REDIRECT https)"""
    with connect(front(origin(), stages=stages).port) as client:
        assert client.ask(request("/no", method="HEAD"))["Content-Length"] == "15"
        assert client.ask(request("/empty")).status == 204
        refusal = client.ask(request("/no", method="POST", body=request("/inside")))
        assert (refusal.status, refusal.body) == (403, b"Not from here.\n")
        assert refusal["Content-Type"] == "text/html"
        moved = client.ask(request("/old?a"))
        assert (moved.status, moved["Location"]) == (301, "https://new.test/base/old?a")
        secure = client.ask(request("/a?b", host="example.test:8080"))
        assert (secure.status, secure["Location"]) == (308, "https://example.test/a?b")


# Policies


@pytest.fixture
def three(origin):
    """Three origins, each of which answers with its own number."""
    return [origin(lambda *_, name=name: reply(name)) for name in (b"0", b"1", b"2")]


def chosen(port, targets, source=LOOPBACK):
    with connect(port, source) as client:
        return [client.ask(request(target)).body for target in targets]


def test_round_robin_takes_turns(three, front):
    order = chosen(front(*three).port, ["/"] * 12)
    assert sorted(order[:3]) == [b"0", b"1", b"2"]
    assert order == order[:3] * 4


def test_random_uses_every_server_in_no_fixed_order(three, front):
    order = chosen(front(*three, pool="POLICY random").port, ["/"] * 90)
    assert len(set(order)) == 3
    assert order != order[:3] * 30


def test_sticky_keeps_a_connection_with_one_server(three, front):
    port = front(*three, pool="POLICY sticky").port
    used = [set(chosen(port, ["/a", "/b", "/c"])) for _ in range(30)]
    assert {len(servers) for servers in used} == {1}
    assert len(set.union(*used)) > 1


def test_address_keeps_a_client_with_one_server(three, front):
    port = front(*three, pool="POLICY address").port
    sources = [f"127.0.0.{number}" for number in range(1, 25)]
    used = [{*chosen(port, ["/a"], source), *chosen(port, ["/b"], source)} for source in sources]
    assert {len(servers) for servers in used} == {1}
    assert len(set.union(*used)) > 1


def test_hash_moves_only_the_share_of_a_server_that_leaves(three, front):
    port = front(*three, pool="POLICY hash").port
    targets = [f"/{number}" for number in range(90)]
    before = chosen(port, targets)
    assert len(set(before)) == 3
    three[2].stop()
    after = chosen(port, targets)
    assert set(after) == {b"0", b"1"}
    assert all(old in (new, b"2") for old, new in zip(before, after, strict=True))


def test_least_avoids_a_busy_server(origin, front):
    def server(name):
        return origin(lambda _, asked: None if asked.target == "/slow" else reply(name))

    pair = [server(b"0"), server(b"1")]
    port = front(*pair, pool="POLICY least").port
    with connect(port) as slow:
        slow.send(request("/slow"))
        until(lambda: pair[0].requests or pair[1].requests)
        idle = b"1" if pair[0].requests else b"0"
        assert chosen(port, ["/"] * 10) == [idle] * 10
        slow.reset()


# Mistakes in a graph

MISTAKES = {
    "FrameHTTP -> Counter -> ToServers(web)": "sends it packets",
    "FrameHTTP -> Discard": "takes packets",
    "CacheHTTP -> ToServers(web)": "needs a FrameHTTP before it",
    "FrameHTTP -> FrameHTTP -> ToServers(web)": "cannot follow this framer",
    "FrameHTTP -> r :: RouteHTTP(/a, -) -> ToServers(web); r[1] -> AccessLog -> r": "loop",
    "FrameHTTP -> ToServers(nowhere)": "element",
    "FrameHTTP -> RouteHTTP(/a, -) -> ToServers(web)": "output",
    "FrameHTTP -> RewriteHTTP(SET Content-Length: 1) -> ToServers(web)": "writes Content-Length",
    "FrameHTTP -> RespondHTTP(101)": "STATUS",
    "FrameHTTP(MAX_HEAD 10) -> ToServers(web)": "MAX_HEAD",
    "ToServers(other); other :: ServerPool(127.0.0.1:1, POLICY best)": "round_robin",
}


@pytest.mark.parametrize("stages", MISTAKES)
def test_a_mistake_in_a_graph_is_named(each_host, stages):
    graph = f'require(package "weir"); web :: ServerPool(127.0.0.1:1); FromClients(0) -> {stages};'
    failed = each_host.fails(graph, wrapper=["timeout", str(PATIENCE_SECONDS)])
    assert "listening on" not in failed.stderr
    assert MISTAKES[stages] in failed.stderr


def test_an_address_in_use_is_refused_even_if_another_proxy_has_it(each_host, origin, front):
    server = origin()
    for taken in (server.address, front(server).address):
        failed = each_host.fails(
            "conf/balance.click",
            LISTEN=taken,
            BACKENDS=server.address,
            wrapper=["timeout", str(PATIENCE_SECONDS)],
        )
        assert taken in failed.stderr
        assert "in use" in failed.stderr
