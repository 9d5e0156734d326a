"""Each limit of the proxy stops the client that reaches it, is counted, and spares the others."""

import re
import select
import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event

import pytest

from support.origin import CutShort, Origin, ask, connect, echo, reply, request
from support.proxy_load import (
    DATA,
    GOAWAY,
    PING,
    PREFACE,
    PRIORITY,
    RST_STREAM,
    SETTINGS,
    Frame,
    Metrics,
    crowd,
    eventually,
    graph,
    next_frame,
    open_stream,
    slow_reader,
    wait_for_close,
)

MEBIBYTE = 1 << 20
# This is more than the kernel's buffers and the proxy's hold together.
LARGE = bytes(range(256)) * (24 * MEBIBYTE // 256)
SMALL_WINDOW = 4096
REFUSED_STREAM, CANCEL, ENHANCE_YOUR_CALM = (code.to_bytes(4) for code in (7, 8, 11))


@pytest.fixture
def metrics():
    return Metrics()


@pytest.fixture
def release():
    return Event()


@pytest.fixture
def origin(release):
    """It answers paths that begin with `/held` only once `release` is set."""

    def handler(wire, asked):
        if asked.target.startswith("/held"):
            release.wait()
        return reply(LARGE) if asked.target.endswith("/large") else echo(wire, asked)

    with Origin(handler) as started:
        yield started
        release.set()


@pytest.fixture
def start(proxy, origin, metrics):
    def run(stages="FrameHTTP", clients="", pool="", **more):
        more.setdefault("BACKENDS", origin.address)
        return proxy(graph(stages, clients, pool), METRICS=metrics.address, **more)

    return run


def serves(running):
    return ask(running.port, request("/honest")).body == b"/honest"


def is_readable(client, seconds=0):
    return bool(select.select([client.socket], [], [], seconds)[0])


def test_a_head_may_reach_its_limits_but_not_pass_them(start, metrics):
    running = start("FrameHTTP(MAX_HEAD 2048, MAX_FIELDS 10)")
    room = 2048 - len(request("/", "X: "))
    assert ask(running.port, request("/", "X: " + "x" * room)).status == 200
    assert ask(running.port, request("/", "X: " + "x" * (room + 1))).status == 431
    assert ask(running.port, request("/", *["X: x"] * 9)).status == 200
    assert ask(running.port, request("/", *["X: x"] * 10)).status == 431
    assert metrics.reaches("heads_too_large", 2) == 2


def test_a_head_that_trickles_gets_408(start, metrics):
    running = start(clients="HEAD_TIMEOUT 500ms")
    with connect(running.port) as slow:
        slow.send(b"GET / HTTP/1.1\r\nX: ")
        assert serves(running)
        eventually(lambda: is_readable(slow) or slow.send(b"x"), "the timeout")
        assert slow.read_reply().status == 408
        wait_for_close(slow)
    assert metrics.reaches("head_timeouts") == 1


def test_an_unfinished_handshake_or_http2_head_is_closed(start, metrics, authority):
    site = authority.issue()
    running = start(f'TerminateTLS("{site.cert}", "{site.key}") -> FrameHTTP', "HEAD_TIMEOUT 500ms")
    with connect(running.port) as handshake, connect(running.port) as http2:
        handshake.send(b"\x16\x03\x01\x02\x00\x01")
        context = authority.client_context("h2")
        http2.socket = context.wrap_socket(http2.socket, server_hostname="localhost")
        http2.send(PREFACE + open_stream(1)[:-3])
        wait_for_close(handshake)
        wait_for_close(http2)
    metrics.reaches("head_timeouts", 2)


def test_a_body_that_stalls_gets_408(start, origin, metrics):
    running = start(clients="STALL_TIMEOUT 500ms")
    with connect(running.port) as slow:
        slow.send(request("/stalled", method="POST", body=b"0123456789")[:-1])
        assert serves(running)
        assert slow.read_reply().status == 408
        wait_for_close(slow)
    assert origin.targets == ["/honest"]
    assert metrics.reaches("stall_timeouts") == 1


@pytest.mark.parametrize("kind", ["body", "window"])
def test_an_http2_stream_that_stalls_is_ended(start, metrics, kind):
    running = start(clients="STALL_TIMEOUT 500ms")
    stream = open_stream(1, "/", "POST") if kind == "body" else open_stream(1, "/large")
    with connect(running.port) as slow:
        slow.send(PREFACE + stream)
        assert serves(running)
        with suppress(CutShort, ConnectionResetError):
            next_frame(slow, RST_STREAM, GOAWAY)
    metrics.reaches("stall_timeouts")


def test_a_client_that_stops_reading_is_cut_off(start, metrics):
    running = start(clients="STALL_TIMEOUT 500ms")
    with connect(running.port, window=SMALL_WINDOW) as slow:
        slow.send(request("/large"))
        assert serves(running)
        assert metrics.reaches("stall_timeouts") == 1
        with pytest.raises((CutShort, ConnectionResetError)):
            slow.read_reply()


def test_an_idle_connection_is_closed_and_one_that_awaits_a_server_is_not(start, metrics, release):
    running = start(clients="IDLE_TIMEOUT 500ms, STALL_TIMEOUT 500ms, HEAD_TIMEOUT 500ms")
    port = running.port
    with connect(port) as waiting, connect(port) as idle, connect(port) as http2:
        waiting.send(request("/held"))
        assert idle.ask(request()).status == 200
        http2.send(PREFACE + open_stream(1))
        assert idle.read_to_end() == b""
        next_frame(http2, GOAWAY)
        metrics.reaches("idle_timeouts", 2)
        release.set()
        assert waiting.read_reply().body == b"/held"


def test_pipelined_requests_beyond_the_limit_wait_their_turn(start, origin, metrics, release):
    running = start("FrameHTTP(MAX_PIPELINED 4)")
    targets = [f"/held/{number}" for number in range(20)]
    with connect(running.port) as client:
        client.send(b"".join(map(request, targets)))
        eventually(lambda: len(origin.requests) >= 4, "the first requests")
        metrics.reaches("pipeline_pauses")
        assert serves(running)
        assert sorted(origin.targets) == [*targets[:4], "/honest"]
        release.set()
        assert [client.read_reply().body.decode() for _ in targets] == targets


def test_http2_streams_beyond_the_limit_are_refused(start, metrics, release):
    running = start("FrameHTTP(MAX_STREAMS 4)")
    with connect(running.port) as client:
        client.send(PREFACE + b"".join(open_stream(n, f"/held/{n}") for n in range(1, 13, 2)))
        refusals = [next_frame(client, RST_STREAM) for _ in range(2)]
        assert refusals == [Frame(RST_STREAM, 0, stream, REFUSED_STREAM) for stream in (9, 11)]
        assert serves(running)
        release.set()
        bodies = {next_frame(client, DATA).payload for _ in range(4)}
        assert bodies == {b"/held/%d" % stream for stream in (1, 3, 5, 7)}
    assert metrics.reaches("refused_streams", 2) == 2


FLOODS = {
    "rapid_reset": lambda n: open_stream(n, "/held") + bytes(Frame(RST_STREAM, 0, n, CANCEL)),
    "ping": lambda _: bytes(Frame(PING, payload=bytes(8))),
    "settings": lambda _: bytes(Frame(SETTINGS)),
    "empty_data": lambda _: bytes(Frame(DATA, 0, 1)),
    "priority": lambda n: bytes(Frame(PRIORITY, 0, n, bytes(5))),
    "unknown": lambda _: bytes(Frame(0xEE)),
}


@pytest.mark.parametrize("kind", FLOODS)
def test_a_flood_of_useless_frames_gets_goaway(start, metrics, kind):
    running = start()
    flood = b"".join(map(FLOODS[kind], range(3, 6000, 2)))
    with connect(running.port) as client:
        client.send(PREFACE + open_stream(1, "/held", "POST") + flood)
        assert serves(running)
        assert next_frame(client, GOAWAY).payload[4:8] == ENHANCE_YOUR_CALM
        wait_for_close(client)
    assert metrics.reaches("floods") == 1


@pytest.mark.parametrize("sent", [b"", b"GET / HT"], ids=["silent", "half_a_head"])
def test_quiet_connections_make_room_at_the_limit(start, origin, metrics, release, sent):
    running = start(clients="CONNECTIONS 8, HEAD_TIMEOUT 60s")
    with connect(running.port) as busy:
        busy.send(request("/held"))
        eventually(lambda: origin.requests, "the request")
        with crowd(running.port, 16, sent):
            assert serves(running)
            metrics.reaches("closed_for_connections", 10)
            assert metrics["open_connections"] <= 8
        release.set()
        assert busy.read_reply().body == b"/held"


def test_a_client_waits_while_all_connections_are_busy(start, origin, release):
    running = start(clients="CONNECTIONS 4")
    with crowd(running.port, 4, request("/held")) as busy:
        eventually(lambda: len(origin.requests) == 4, "the requests")
        with connect(running.port) as late:
            late.send(request("/late"))
            assert not is_readable(late, 0.5)
            release.set()
            assert [client.read_reply().status for client in [*busy, late]] == [200] * 5


def test_a_reply_that_is_about_to_be_written_is_not_dropped_to_make_room(start, origin, release):
    running = start(clients="CONNECTIONS 4")
    with crowd(running.port, 4, request("/held")) as busy:
        eventually(lambda: len(origin.requests) == 4, "the requests")
        assert not is_readable(busy[0], 0.3)
        # While the proxy is stopped, the replies and a new client gather for the same round.
        running.process.send_signal(signal.SIGSTOP)
        release.set()
        assert not is_readable(busy[0], 0.3)
        with connect(running.port) as late:
            late.send(request("/late"))
            running.process.send_signal(signal.SIGCONT)
            assert [client.read_reply().status for client in [*busy, late]] == [200] * 5


@pytest.mark.parametrize("threads", [1, 2], ids=["plain", "two_threads"])
def test_few_descriptors_fail_no_request(start, metrics, threads):
    running = start(wrapper=["prlimit", "--nofile=128:128"], THREADS=threads)
    with crowd(running.port, 60):
        assert serves(running)
        metrics.reaches("closed_for_connections")
    with crowd(running.port, 150, request("/many", "Connection: close")) as clients:
        for client in clients:
            assert client.read_reply().body == b"/many"
            client.close()
    assert "Too many open files" not in running.stderr()


def test_a_full_queue_gives_503(start, origin, metrics, release):
    running = start(pool="CONNECTIONS 1, QUEUE 3, CONNECT_TIMEOUT 20s")
    with crowd(running.port, 4, request("/held")) as waiting:
        metrics.reaches("requests", 4)
        assert ask(running.port, request()).status == 503
        release.set()
        assert [client.read_reply().status for client in waiting] == [200] * 4
    assert serves(running)
    assert len(origin.connections) == 1
    assert metrics.reaches("queue_overflows") == 1


def test_requests_behind_a_slow_client_move_to_another_connection(start, origin, metrics, release):
    running = start(pool="PIPELINE 8")
    assert serves(running)
    with connect(running.port, window=SMALL_WINDOW) as slow, connect(running.port) as other:
        # Requests that are read together share a connection to the server.
        slow.send(request("/held/large") + request("/behind"))
        eventually(lambda: "/held/large" in origin.targets, "the first request")
        other.send(request("/other"))
        metrics.reaches("requests", 4)
        release.set()
        assert other.read_reply().body == b"/other"
        metrics.reaches("moved_requests")
        assert slow.read_reply().body == LARGE
        assert slow.read_reply().body == b"/behind"


def kilobytes(running, field):
    status = Path(f"/proc/{running.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1])


@pytest.mark.usefixtures("unsanitized")
def test_a_firewall_keeps_no_copy_of_what_an_idle_client_has_read(proxy, nginx, tmp_path):
    count, page = 300, LARGE[:100_000]
    files = nginx()
    (files.root / "page").write_bytes(page)
    (tmp_path / "one.rules").write_text('drop tcp any any -> any any (content:"bad"; sid:1;)')
    running = proxy("conf/waf.click", BACKENDS=files.address, RULES="one.rules")
    assert ask(running.port, request("/page")).body == page
    before = kilobytes(running, "RssAnon")
    with ExitStack() as clients:
        for _ in range(count):
            assert clients.enter_context(connect(running.port)).ask(request("/page")).body == page
        assert (kilobytes(running, "RssAnon") - before) / count < 32


WIDE_WINDOWS = bytes(Frame(SETTINGS, payload=b"\0\4" + (1 << 30).to_bytes(4)))
HOARDERS = {
    "readers": (300, request("/large")),
    "pipelining_readers": (40, request("/large") * 16),
    "http2_readers": (
        12,
        PREFACE + WIDE_WINDOWS + b"".join(open_stream(n, "/large") for n in range(1, 100, 2)),
    ),
    "unfinished_heads": (500, b"GET / HTTP/1.1\r\nX: " + b"x" * 60_000),
}


@pytest.mark.parametrize("kind", HOARDERS)
def test_slow_clients_stay_within_the_memory_cap(start, nginx, metrics, weir, kind):
    cap = 16 * MEBIBYTE
    files = nginx(listen="sndbuf=65536")
    (files.root / "large").write_bytes(LARGE)
    (files.root / "honest").write_text("/honest")
    running = start(clients="MEMORY 16MB", BACKENDS=files.address)
    assert serves(running)
    before = kilobytes(running, "VmRSS")
    size, data = HOARDERS[kind]
    samples = []

    def is_sampled():
        samples.append(metrics["memory_bytes"])
        assert serves(running)
        return sum(sample > cap / 8 for sample in samples) >= 40

    with crowd(running.port, size, data, slow_reader):
        eventually(is_sampled, "the buffers to fill")
    assert max(samples) <= cap
    if not weir.is_sanitized():
        assert (kilobytes(running, "VmHWM") - before) * 1024 <= cap * 1.25
    eventually(lambda: metrics["memory_bytes"] < cap / 8, "the buffers to be freed")
