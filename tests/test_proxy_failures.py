"""The proxy keeps serving while servers die and while it is reloaded, upgraded or swapped."""

import re
import shutil
from contextlib import contextmanager
from threading import Event

import pytest

from support.host import CLICK
from support.origin import CutShort, Origin, ask, connect, echo, reply, request
from support.proxy import LOOPBACK, free_port, listening_ports
from support.proxy_load import (
    DATA,
    ECHO,
    GOAWAY,
    PREFACE,
    Load,
    Metrics,
    eventually,
    graph,
    hang_up,
    hot_swap,
    next_frame,
    open_stream,
    origins_behind,
    records_in,
)

BALANCE = "conf/balance.click"
MODES = pytest.mark.parametrize(
    "mode",
    [{}, {"PIPELINE": 8}, {"PIPELINE": 8, "THREADS": 2}],
    ids=["plain", "pipelined", "pipelined_on_two_threads"],
)


def addresses(*origins):
    return " ".join(origin.address for origin in origins)


def logged_paths(*logs):
    return sorted(record["http"]["url"] for log in logs for record in records_in(log))


@contextmanager
def held_origin():
    """Yields a server that answers `/held` only once the event is set."""
    release = Event()

    def handler(wire, asked):
        if asked.target == "/held":
            release.wait()
        return echo(wire, asked)

    with Origin(handler) as origin:
        try:
            yield origin, release
        finally:
            release.set()


@MODES
def test_no_request_fails_while_servers_are_killed(proxy, nginx, mode):
    origins = [nginx(ECHO) for _ in range(3)]
    running = proxy(BALANCE, BACKENDS=addresses(*origins), **mode)
    with Load(running.port) as load:
        for victim in origins[:2]:
            assert victim.port in load.advance()
            victim.stop()
        load.advance()
        assert set(load.advance()) == {origins[2].port}
        origins[0].start()
        eventually(lambda: origins[0].port in load.advance(), "the server's return")
        origins[2].stop()
        load.advance()


@pytest.mark.skipif(not shutil.which("h2load"), reason="h2load is not installed")
def test_no_http2_stream_fails_at_a_kill_or_a_reload_on_two_threads(proxy, nginx, servers):
    victim, survivor = nginx(ECHO), nginx(ECHO)
    running = proxy(BALANCE, BACKENDS=addresses(victim, survivor), THREADS=2, PIPELINE=8)
    options = ["-n", 1600, "-c", 4, "-m", 10, "--rps", 300]
    client = servers.start(["h2load", *options, f"{running.url}/echo/"])
    eventually(lambda: len(victim.requests()) > 50, "the first requests")
    victim.stop()
    hang_up(running)
    assert "1600 succeeded, 0 failed" in client.wait().stdout
    assert "1600 2xx" in client.stdout


@MODES
def test_a_reload_loses_no_request_and_no_record(proxy, nginx, tmp_path, mode):
    log = tmp_path / "access.json"
    running = proxy(BALANCE, BACKENDS=addresses(nginx(ECHO), nginx(ECHO)), LOG=log, **mode)
    with Load(running.port) as load:
        for number in range(3):
            log.rename(tmp_path / f"access-{number}.json")
            hang_up(running)
            eventually(lambda: records_in(log), "records in the new log")
            load.advance()
    running.stop()
    assert logged_paths(*tmp_path.glob("access*.json")) == sorted(dict(load.answered))


@pytest.mark.parametrize("threads", [(1, 1, 1), (1, 2, 1)], ids=["alike", "other_threads"])
def test_an_upgrade_loses_no_request_and_no_record(proxy, nginx, tmp_path, socket_path, threads):
    log, metrics = tmp_path / "access.json", Metrics()
    settings = {"LISTEN": f"{LOOPBACK}:{free_port()}", "BACKENDS": nginx(ECHO).address}
    settings |= {"LOG": log, "METRICS": metrics.address, "HANDOVER": socket_path, "PIPELINE": 8}
    running = proxy(BALANCE, THREADS=threads[0], **settings)
    with Load(running.port) as load:
        for count in threads[1:]:
            old, running = running, proxy(BALANCE, THREADS=count, **settings)
            assert old.process.wait(20) == 0, old.stderr()
            load.advance()
        metrics.reaches("requests", 60)
    running.stop()
    assert logged_paths(log) == sorted(dict(load.answered))


def test_the_metrics_pass_to_a_successor_without_a_gap(proxy, socket_path):
    metrics = Metrics()
    with held_origin() as (origin, release):
        settings = {"LISTEN": f"{LOOPBACK}:{free_port()}", "BACKENDS": origin.address}
        settings |= {"METRICS": metrics.address, "HANDOVER": socket_path}
        old = proxy(BALANCE, **settings)
        with connect(old.port) as client:
            client.send(request("/held"))
            metrics.reaches("requests", 1)
            new = proxy(BALANCE, **settings)
            # The old process is still draining, but its counters must not mix with the new ones.
            eventually(lambda: {metrics["requests"] for _ in range(30)} == {0}, "the new counters")
            assert old.process.poll() is None
            release.set()
            assert old.process.wait(20) == 0
        proxy(BALANCE, **settings)
        assert new.process.wait(20) == 0
        assert metrics["requests"] == 0


def test_a_successor_does_not_keep_a_metrics_port_that_it_does_not_use(proxy, nginx, socket_path):
    first, second = Metrics(), Metrics()
    settings = {"LISTEN": f"{LOOPBACK}:{free_port()}", "BACKENDS": nginx(ECHO).address}
    old = proxy(BALANCE, METRICS=first.address, HANDOVER=socket_path, **settings)
    new = proxy(BALANCE, METRICS=second.address, HANDOVER=socket_path, **settings)
    assert old.process.wait(20) == 0
    assert second["requests"] == 0
    assert first.port not in listening_ports(new.process.pid)


def test_a_successor_that_cannot_start_leaves_the_old_process_serving(proxy, nginx, socket_path):
    settings = {"LISTEN": f"{LOOPBACK}:{free_port()}", "BACKENDS": nginx(ECHO).address}
    settings |= {"HANDOVER": socket_path}
    running = proxy(BALANCE, **settings)
    with Load(running.port) as load:
        proxy.host.fails(BALANCE, LOG="missing/access.json", **settings)
        load.advance(300)
        assert "draining" not in running.stderr()
        proxy(BALANCE, **settings)
        assert running.process.wait(20) == 0
        load.advance()


@pytest.mark.skipif(not CLICK, reason="CLICK does not name a FastClick binary")
@pytest.mark.parametrize("each_host", ["click"], indirect=True)
@pytest.mark.parametrize("threads", [1, 2], ids=["plain", "two_threads"])
def test_a_hot_swap_loses_no_request_and_no_record(proxy, nginx, tmp_path, socket_path, threads):
    first, second = nginx(ECHO), nginx(ECHO)
    listen = f"{LOOPBACK}:{free_port()}"

    def serving(origin):
        return f"""require(package "weir");
            FromClients({listen}, THREADS {threads}) -> FrameHTTP -> AccessLog(access.json)
              -> ToServers(web);
            web :: ServerPool({origin.address}, PIPELINE 8);"""

    running = proxy(serving(first), "-R", "-u", str(socket_path), "-j", str(threads))
    with Load(running.port) as load:
        for origin in (second, first, second):
            hot_swap(socket_path, serving(origin))
            eventually(lambda o=origin: set(load.advance()) == {o.port}, "the new graph")
    running.stop()
    assert logged_paths(tmp_path / "access.json") == sorted(dict(load.answered))


@pytest.mark.skipif(not CLICK, reason="CLICK does not name a FastClick binary")
@pytest.mark.parametrize("each_host", ["click"], indirect=True)
def test_the_metrics_outlive_a_hot_swap_that_takes_over_from_another_process(
    proxy, nginx, socket_path
):
    metrics, origin, handover = Metrics(), nginx(ECHO), socket_path.with_name("handover")
    listen = f"{LOOPBACK}:{free_port()}"

    def serving(clients):
        return f"""require(package "weir"); ServeMetrics(LISTEN {metrics.address});
            FromClients({clients}) -> FrameHTTP -> ToServers(web);
            web :: ServerPool({origin.address});"""

    old = proxy(BALANCE, LISTEN=listen, BACKENDS=origin.address, HANDOVER=handover)
    proxy(serving(f"{LOOPBACK}:{free_port()}"), "-R", "-u", str(socket_path))
    hot_swap(socket_path, serving(f"{listen}, HANDOVER {handover}"))
    assert old.process.wait(20) == 0
    assert ask(old.port, request("/echo/")).status == 200
    assert metrics.reaches("requests") == 1


@pytest.mark.skipif(not CLICK, reason="CLICK does not name a FastClick binary")
@pytest.mark.parametrize("each_host", ["click"], indirect=True)
@pytest.mark.parametrize("stage", ["AccessLog(access.json)", "CacheHTTP", "RouteHTTP(-)"])
def test_an_open_request_outlives_a_hot_swap(proxy, socket_path, stage):
    start = f'require(package "weir"); FromClients({LOOPBACK}:{free_port()}) -> FrameHTTP ->'
    with held_origin() as (origin, release):
        old = f"{start} {stage} -> ToServers(web); web :: ServerPool({origin.address});"
        running = proxy(old, "-R", "-u", str(socket_path))
        with connect(running.port) as client:
            client.send(request("/held"))
            eventually(lambda: origin.requests, "the request")
            hot_swap(socket_path, f"{start} RespondHTTP(202);")
            eventually(lambda: ask(running.port, request()).status == 202, "the new graph")
            release.set()
            assert client.read_reply().body == b"/held"


@pytest.mark.skipif(not CLICK, reason="CLICK does not name a FastClick binary")
@pytest.mark.parametrize("each_host", ["click"], indirect=True)
def test_open_requests_are_still_inspected_after_a_hot_swap(proxy, socket_path, tmp_path):
    (tmp_path / "web.rules").write_text('drop tcp any any -> any any (content:"secret"; sid:1;)\n')
    release = Event()

    def handler(_, asked):
        release.wait(20)
        return reply(b"secret" if asked.target == "/leak" else b"fine")

    with Origin(handler) as origin:
        text = f"""require(package "weir");
            FromClients({LOOPBACK}:{free_port()}) -> FrameHTTP -> InspectStream(tap)
              -> ToServers(web);
            web :: ServerPool({origin.address});
            tap :: FromProxy -> FlowClassifier(INLINE true) -> TCPReassembler
              -> all :: EventDispatcher -> ToProxy(tap);
            SnortRules(all.data, RULES web.rules);"""
        running = proxy(text, "-R", "-u", str(socket_path))
        with connect(running.port) as honest, connect(running.port) as leaking:
            honest.send(request("/fine"))
            leaking.send(request("/leak"))
            eventually(lambda: len(origin.requests) == 2, "both requests")
            hot_swap(socket_path, text)
            running.wait_for("listening on", 2)
            release.set()
            assert leaking.read_reply().status == 403
            assert honest.read_reply().body == b"fine"


@pytest.mark.parametrize("ending", ["close", "reset"])
@pytest.mark.parametrize(
    ("method", "body", "attempts"),
    [("POST", b"pay", 1), ("POST", b"", 1), ("PATCH", b"x", 1), ("GET", None, 3), ("PUT", b"x", 3)],
)
def test_only_an_idempotent_request_is_sent_again(proxy, ending, method, body, attempts):
    def handler(wire, asked):
        return echo(wire, asked) if asked.target == "/warm" else getattr(wire, ending)()

    with Origin(handler) as a, Origin(handler) as b, Origin(handler) as c:
        running = proxy(BALANCE, BACKENDS=addresses(a, b, c))
        with connect(running.port) as client:
            if attempts == 1:
                # A reused connection that breaks looks like one that the server had timed out.
                assert [client.ask(request("/warm")).status for _ in range(3)] == [200] * 3
            assert client.ask(request("/once", method=method, body=body)).status == 502
        heard = [origin.targets.count("/once") for origin in (a, b, c)]
    assert (sum(heard), max(heard)) == (attempts, 1)


def test_a_post_that_was_never_sent_goes_to_another_server(proxy):
    with Origin() as origin:
        running = proxy(BALANCE, BACKENDS=f"{LOOPBACK}:{free_port()} {origin.address}")
        bodies = [b"order %d" % number for number in range(6)]
        for body in bodies:
            assert ask(running.port, request(method="POST", body=body)).body == body
        assert [asked.body for asked in origin.requests] == bodies


def test_a_reply_that_has_begun_is_cut_and_not_fetched_again(proxy):
    seen = Event()

    def handler(wire, _):
        wire.send(reply(b"0123456789")[:-5])
        seen.wait(20)
        wire.close()

    with Origin(handler) as a, Origin(handler) as b:
        with connect(proxy(BALANCE, BACKENDS=addresses(a, b)).port) as client:
            client.send(request())
            head = client.read_head()
            seen.set()
            with pytest.raises((CutShort, ConnectionResetError)):
                client.read_body(head)
        assert len(a.requests + b.requests) == 1


def test_sigterm_lets_open_requests_finish_and_closes_idle_connections(proxy):
    with held_origin() as (origin, release):
        running = proxy(BALANCE, BACKENDS=origin.address)
        port = running.port
        with connect(port) as idle, connect(port) as busy, connect(port) as http2:
            assert idle.ask(request()).status == 200
            busy.send(request("/held"))
            http2.send(PREFACE + open_stream(1, "/held"))
            eventually(lambda: origin.targets.count("/held") == 2, "both requests")
            running.process.terminate()
            assert idle.read_to_end() == b""
            next_frame(http2, GOAWAY)
            assert port not in listening_ports(running.process.pid)
            release.set()
            answer = busy.read_reply()
            assert (answer.body, answer["Connection"]) == (b"/held", "close")
            assert next_frame(http2, DATA).payload == b"/held"
        assert running.process.wait(20) == 0


def test_a_second_sigterm_ends_the_drain(proxy):
    with held_origin() as (origin, _):
        running = proxy(BALANCE, BACKENDS=origin.address)
        with connect(running.port) as client:
            client.send(request("/held"))
            eventually(lambda: origin.requests, "the request")
            running.process.terminate()
            eventually(lambda: running.port not in listening_ports(running.process.pid), "a drain")
            running.process.terminate()
            assert running.process.wait(20) == 0


def test_a_server_that_refuses_gives_502_and_is_used_as_soon_as_it_is_back(proxy, nginx):
    origin, metrics = nginx(), Metrics()
    running = proxy(BALANCE, BACKENDS=origin.address, METRICS=metrics.address)
    origin.stop()
    assert [ask(running.port, request()).status for _ in range(5)] == [502] * 5
    origin.start()
    assert ask(running.port, request()).status == 200
    metrics.reaches("failed_connects", 5)


def test_a_silent_server_gives_504(proxy):
    metrics = Metrics()
    with held_origin() as (origin, _):
        text = graph(pool="REPLY_TIMEOUT 300ms")
        with connect(proxy(text, BACKENDS=origin.address, METRICS=metrics.address).port) as client:
            assert client.ask(request("/held")).status == 504
            assert client.ask(request("/next")).body == b"/next"
    metrics.reaches("reply_timeouts")


def test_health_checks_take_servers_out_and_bring_them_back(proxy, nginx):
    origins, metrics = [nginx(ECHO), nginx(ECHO)], Metrics()
    first, second = (origin.root / "healthy" for origin in origins)
    first.touch()
    second.touch()
    text = graph(pool="HEALTH /healthy, HEALTH_INTERVAL 50ms")
    running = proxy(text, BACKENDS=addresses(*origins), METRICS=metrics.address)
    with Load(running.port) as load:
        first.unlink()
        running.wait_for(f"{origins[0].address} is out of service")
        load.advance()
        assert set(load.advance()) == {origins[1].port}
    second.unlink()
    running.wait_for(f"{origins[1].address} is out of service")
    assert ask(running.port, request()).status == 503
    first.touch()
    running.wait_for(f"{origins[0].address} is back in service")
    assert origins_behind(running.port) == {origins[0].port}
    metrics.reaches("no_server")


def test_a_file_of_servers_is_reloaded_unless_it_is_bad(proxy, nginx, tmp_path):
    first, second, listing = nginx(ECHO), nginx(ECHO), tmp_path / "servers.txt"
    listing.write_text(f"{first.address}\n")
    running = proxy(graph(pool="FILE servers.txt"))
    with Load(running.port) as load:
        listing.write_bytes(f"\ufeff{second.address} # new\r\n\r\n# {first.address}\r\n".encode())
        hang_up(running)
        eventually(lambda: set(load.advance()) == {second.port}, "the new list")
        bad = [f"{first.address}\n{LOOPBACK}:99999\n", f"{first.address}\n\0\n", None]
        for times, text in enumerate(bad, 1):
            listing.unlink() if text is None else listing.write_text(text)
            hang_up(running)
            running.wait_for("keeping the old", times)
            assert set(load.advance()) == {second.port}
    assert re.search(r"servers\.txt\D+2\b", running.stderr())


def test_a_removed_server_finishes_its_open_request(proxy, nginx, tmp_path):
    successor, listing = nginx(), tmp_path / "servers.txt"
    with held_origin() as (origin, release):
        listing.write_text(origin.address)
        running = proxy(graph(pool="FILE servers.txt"))
        with connect(running.port) as client:
            client.send(request("/held", method="POST", body=b"kept"))
            eventually(lambda: origin.requests, "the request")
            listing.write_text(successor.address)
            hang_up(running)
            eventually(lambda: ask(running.port, request())["X-Origin"], "the new list")
            release.set()
            assert client.read_reply().body == b"kept"
            assert client.ask(request("/port")).body == b"%d" % successor.port
