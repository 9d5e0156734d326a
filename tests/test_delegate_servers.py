"""Unchanged web servers under conf/delegate.click."""

import gzip
import json
import random
import re
import socket
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from hashlib import md5
from threading import Event

import pytest

from support.apache import apache, apache_obstacle
from support.host import CLICK, ROOT
from support.origin import (
    PRINT_COUNTERS,
    CutShort,
    Origin,
    Wire,
    ask,
    connect,
    final_counters,
    reply,
    request,
    write_graph,
)
from support.proxy import LOOPBACK, free_port, listening_ports
from support.proxy_load import ECHO, Load, Metrics, eventually, hot_swap, slow_reader

GRAPH = "conf/delegate.click"
GZIP = "Accept-Encoding: gzip"
PAGE = "".join(f"<p>{random.Random(line).random()}</p>\n" for line in range(40_000)).encode()
PEER = 'location = /peer { return 200 "$remote_addr:$remote_port $http_x_forwarded_for"; }'
# It is long enough to be compressed, and needs no file that nginx's workers could not read.
TEXT = f'location = /text {{ return 200 "{"text " * 200}"; }}'


@pytest.fixture
def module(proxy):
    return lambda **more: proxy(GRAPH, *PRINT_COUNTERS, SOCKET="m.sock", **more)


def is_compressed(port):
    return ask(port, request("/text", GZIP))["Content-Encoding"] == "gzip"


def test_nginx(module, nginx, delegate):
    running = module()
    server = nginx(f"sendfile on; tcp_nopush on; {PEER}", wrapper=delegate())
    (server.root / "page.html").write_bytes(PAGE)

    with connect(server.port, "127.0.0.5") as client:
        own = "{}:{}".format(*client.socket.getsockname())
        assert client.ask(request("/peer")).body.decode() == f"{own} "
        assert client.ask(request("/peer", "X-Forwarded-For: a")).body.decode() == f"{own} a"
        assert client.ask(request("/page.html")).body == PAGE
        assert gzip.decompress(client.ask(request("/page.html", GZIP)).body) == PAGE
        client.send(request("/port") + request("/page.html") + request("/up", "Connection: close"))
        bodies = [client.read_reply().body for _ in range(3)]
        assert bodies == [str(server.port).encode(), PAGE, b"up"]
        assert client.read_to_end() == b""
    assert len({line.split()[0] for line in server.requests()}) == 1
    assert final_counters(running)["requests"] == 7


@pytest.mark.parametrize("threads", [1, 2], ids=["plain", "two_threads"])
def test_killing_the_module_under_load_harms_only_its_open_connections(
    module, nginx, delegate, threads
):
    running = module(THREADS=threads)
    server = nginx(ECHO + TEXT, wrapper=delegate(), workers=2)
    must_stop = Event()
    answered = []

    # It is odd while the module is dying.
    phase = 0

    def converse(number):
        while not must_stop.is_set():
            path, began_in = f"/echo/{number}/{len(answered)}", phase
            try:
                assert ask(server.port, request(path)).body == path.encode()
                answered.append(path)
            except (ConnectionError, CutShort):
                if began_in == phase and phase % 2 == 0:
                    raise

    def advance():
        goal = len(answered) + 100
        eventually(lambda: len(answered) > goal, "replies")

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(converse, number) for number in range(4)]
        try:
            for _ in range(2):
                eventually(lambda: is_compressed(server.port), "the module")
                advance()
                phase += 1
                running.kill()
                phase += 1
                advance()
                assert not is_compressed(server.port)
                running = module(THREADS=threads)
        finally:
            must_stop.set()
    assert [client.exception() for client in clients] == [None] * 4
    eventually(lambda: is_compressed(server.port), "the module")


@pytest.mark.parametrize("threads", [1, 2], ids=["plain", "two_threads"])
def test_stopping_and_starting_the_module_loses_no_request(module, nginx, delegate, threads):
    running = module(THREADS=threads)
    server = nginx(ECHO, wrapper=delegate(), workers=2)

    with Load(server.port) as load:
        for _ in range(2):
            running.stop()
            load.advance()
            running = module(THREADS=threads)
            load.advance(400)
    assert final_counters(running)["requests"] > 0


def test_a_module_starts_in_the_place_of_one_that_still_drains(module, nginx, delegate, tmp_path):
    metrics = Metrics()
    old = module(METRICS=metrics.address)
    server = nginx(TEXT, wrapper=delegate())

    with connect(server.port) as client:
        assert client.ask(request("/up")).status == 200
        client.send(request("/text", GZIP)[:-2])
        old.process.terminate()
        new = module(METRICS=metrics.address)
        client.send(b"\r\n")
        assert client.read_reply()["Content-Encoding"] == "gzip"
    assert old.process.wait(20) == 0
    assert (tmp_path / "m.sock").is_socket()
    assert is_compressed(server.port)
    eventually(lambda: metrics.port in listening_ports(new.process.pid), "the metrics' port")
    metrics.reaches("compressed_replies", 1)


@pytest.mark.skipif(not CLICK, reason="CLICK does not name a FastClick binary")
@pytest.mark.parametrize("each_host", ["click"], indirect=True)
def test_a_hot_swap_loses_no_request(proxy, nginx, delegate, socket_path):
    proxy(GRAPH, "-R", "-u", str(socket_path), SOCKET="m.sock")
    server = nginx(ECHO + TEXT, wrapper=delegate(), workers=2)
    text = 'require(package "weir"); FromProgram(m.sock) -> FrameHTTP -> {} -> ToProgram;'

    with Load(server.port) as load:
        for stage in ("SpoolBody", "CompressHTTP") * 2:
            hot_swap(socket_path, text.format(stage))
            load.advance(200)
            eventually(lambda s=stage: is_compressed(server.port) == (s == "CompressHTTP"), stage)


def test_the_programs_own_tls_passes_unread(module, nginx, delegate, authority):
    running = module()
    server = nginx(PEER, tls=authority.issue("localhost"), wrapper=delegate())
    plain = socket.create_connection((LOOPBACK, server.port))

    with Wire(authority.client_context().wrap_socket(plain, server_hostname="localhost")) as client:
        own = "{}:{} ".format(*client.socket.getsockname())
        assert client.ask(request("/peer")).body.decode() == own
    assert final_counters(running)["opaque_connections"] == 1


def test_a_firewall_lets_nothing_pass_unread(proxy, nginx, delegate, authority, tmp_path):
    text = """FromProgram($SOCKET) -> FrameHTTP -> InspectStream(tap) -> ToProgram;
        tap :: FromProxy -> ToProxy(tap);"""
    proxy(write_graph(tmp_path / "waf.click", text), SOCKET="m.sock")
    server = nginx(tls=authority.issue("localhost"), wrapper=delegate())

    with connect(server.port) as client, pytest.raises((ssl.SSLError, ConnectionError)):
        authority.client_context().wrap_socket(client.socket, server_hostname="localhost")
    assert ask(nginx(wrapper=delegate()).port, request("/up")).body == b"up"


def test_a_proxy_header_passes_unread(module, nginx, delegate):
    module()
    server = nginx(
        'location = /peer { return 200 "$proxy_protocol_addr"; }',
        listen="proxy_protocol",
        wrapper=delegate(),
    )
    header = b"PROXY TCP4 192.0.2.7 192.0.2.1 5000 80\r\n"

    assert ask(server.port, header + request("/peer")).body == b"192.0.2.7"


def test_a_program_that_speaks_first(module, servers, delegate):
    module()
    port = free_port()
    script = ROOT / "tests/support/socket_server.py"
    servers.start([*delegate(), sys.executable, "-I", script, "greeting", LOOPBACK, port], port)

    with connect(port) as client:
        assert client.read_line() == b"220 hello\r\n"
        client.send(b"is_pair\n")
        assert client.read_line() == b"true\n"


def test_the_client_sees_the_program_close(module, nginx, delegate):
    module()
    directives = "keepalive_timeout 200ms; client_header_timeout 3s; location /drop { return 444; }"
    server = nginx(directives, wrapper=delegate())

    with ExitStack() as stack:
        silent, idle, dropped = (stack.enter_context(connect(server.port)) for _ in range(3))
        assert idle.ask(request("/up")).status == 200
        dropped.send(request("/drop"))
        assert [client.read_to_end() for client in (idle, dropped, silent)] == [b""] * 3


def test_some_requests_may_go_to_other_servers(proxy, nginx, delegate, tmp_path):
    text = """FromProgram($SOCKET) -> FrameHTTP -> route :: RouteHTTP(/api/, /own, -);
        route[0] -> ToServers(api); route[1] -> RespondHTTP(200, own); route[2] -> ToProgram;
        api :: ServerPool($API);"""
    with Origin() as api:
        proxy(write_graph(tmp_path / "mixed.click", text), SOCKET="m.sock", API=api.address)
        server = nginx(wrapper=delegate())
        with connect(server.port) as client:
            assert client.ask(request("/own")).body.strip() == b"own"
            assert client.ask(request("/api/x", "X-Forwarded-For: 192.0.2.9")).body == b"/api/x"
            assert client.ask(request("/up")).body == b"up"

    assert api.requests[0]["X-Forwarded-For"] == LOOPBACK


def test_the_stages_of_two_processes(proxy, nginx, delegate, tmp_path):
    inner = "FromProgram($SOCKET) -> FrameHTTP -> CompressHTTP -> SpoolBody -> ToProgram;"
    outer = """FromProgram($SOCKET) -> FrameHTTP -> RewriteHTTP(REPLY_SET "X-Outer: 1")
        -> ToProgram(NEXT inner.sock);"""
    proxy(write_graph(tmp_path / "inner.click", inner), SOCKET="inner.sock")
    proxy(write_graph(tmp_path / "outer.click", outer), SOCKET="m.sock").wait_for("is attached")
    server = nginx(wrapper=delegate())
    (server.root / "page.html").write_bytes(PAGE)

    with slow_reader(server.port) as client:
        for _ in range(2):
            answer = client.ask(request("/page.html", GZIP))
            assert (answer["X-Outer"], gzip.decompress(answer.body)) == ("1", PAGE)


@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_pythons_web_server(module, servers, delegate, tmp_path, version):
    module()
    (tmp_path / "page.html").write_bytes(PAGE)
    port = free_port()
    options = ["--bind", LOOPBACK, "--protocol", f"HTTP/{version}", "--directory", tmp_path, port]
    server = servers.start([*delegate(), sys.executable, "-m", "http.server", *options], port)

    with connect(port, "127.0.0.6") as client:
        answer = client.ask(request("/page.html", GZIP))
        assert gzip.decompress(answer.body) == PAGE
        if version == "1.0":
            assert (answer["Connection"], client.read_to_end()) == ("close", b"")
        else:
            assert client.ask(request("/page.html")).body == PAGE
    assert re.search(r'^127\.0\.0\.6 .*"GET /page.html', server.stderr, re.MULTILINE)


SCRIPTS = {
    "see.php": """<?php echo json_encode([$_SERVER["REMOTE_ADDR"], (int) $_SERVER["REMOTE_PORT"],
        $_SERVER["SERVER_ADDR"], md5(file_get_contents("php://input"))]);""",
    "long.php": """<?php for ($line = 0; $line < 8000; ++$line) printf("%01000d\\n", $line);""",
}
LONG = b"".join(b"%01000d\n" % line for line in range(8000))


@pytest.fixture
def php(servers, delegate):
    if obstacle := apache_obstacle():
        pytest.skip(obstacle)
    with ExitStack() as stack:

        def start(directives=""):
            port = free_port()
            address = f"{LOOPBACK}:{port}"
            stack.enter_context(apache(servers, address, SCRIPTS, 2, directives, delegate()))
            return port

        yield start


def test_apache_with_php(module, php):
    module()
    port = php()

    with connect(port, "127.0.0.4") as client:
        answer = client.ask(request("/see.php", method="PUT", body=PAGE))
        seen = [*client.socket.getsockname(), LOOPBACK, md5(PAGE).hexdigest()]
        assert json.loads(answer.body) == seen
        assert gzip.decompress(client.ask(request("/long.php", GZIP)).body) == LONG


@pytest.mark.parametrize("fields", [["Connection: close"], []], ids=["close", "keep_alive"])
def test_slow_clients_hold_none_of_apaches_workers(module, php, fields):
    running = module()
    port = php("KeepAlive On\nKeepAliveTimeout 1")

    with ExitStack() as stack:
        stalled = [stack.enter_context(slow_reader(port)) for _ in range(5)]
        for client in stalled:
            client.send(request("/long.php", *fields))
        assert ask(port, request("/see.php")).status == 200
        for client in stalled:
            assert client.read_reply().body == LONG
    assert final_counters(running)["spooled_replies"] == 5


@pytest.fixture
def script(module, servers, delegate):
    """Starts a server that reads a request's head, and then runs these lines with `client`."""

    def start(lines, setup="", **parameters):
        port = free_port()
        code = f"""if True:
            import socket, struct
            listener = socket.create_server(("{LOOPBACK}", {port}))
            {setup}
            while True:
                with listener.accept()[0] as client:
                    client.recv(65536)
                    {"; ".join(lines)}"""
        module(**parameters)
        start.process = servers.start([*delegate(), sys.executable, "-u", "-c", code], port)
        return port

    return start


def test_the_program_learns_that_its_client_has_left(script):
    port = script(['print("asked")', 'print("then", client.recv(1))'])

    with connect(port) as client:
        client.send(request("/poll"))
        eventually(lambda: "asked" in script.process.stdout, "the request")
    eventually(lambda: "then b''" in script.process.stdout, "the end of the client's input")


@pytest.mark.parametrize("size", [100, 1_000_000])
@pytest.mark.parametrize("last_line", ["client.recv(1)", "pass"], ids=["waits", "closes"])
def test_a_program_that_closes_with_a_reset_loses_no_reply(script, size, last_line):
    port = script(
        [
            'client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))',
            f"client.sendall({reply(None, 'Connection: close', f'Content-Length: {size}')!r})",
            f"client.sendall(bytes({size}))",
            last_line,
        ]
    )

    with slow_reader(port) as client:
        assert client.ask(request("/")).body == bytes(size)


def test_a_reply_whose_lines_end_in_a_bare_lf(script):
    port = script([r'client.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: a/b\n\nbody\n\n")'])

    answer = ask(port, request("/"))

    assert (answer.status, answer["Content-Type"], answer.body) == (200, "a/b", b"body\n\n")


@pytest.mark.parametrize("size", [1000, 3_000_000])
def test_a_reply_that_the_program_cuts_short_keeps_what_was_sent(script, size):
    head = reply(None, f"Content-Length: {size + 1}")
    port = script([f"client.sendall({head!r} + bytes({size}))", 'print("sent")'])

    with slow_reader(port) as client:
        client.send(request("/"))
        eventually(lambda: script.process.stdout, "the program's end")
        assert client.read_head()["Content-Length"] == str(size + 1)
        assert client.read_to_end() == bytes(size)


def test_a_socket_inherits_its_listeners_timeout(script):
    option = "socket.SOL_SOCKET, socket.SO_RCVTIMEO"
    port = script(
        [f'print(struct.unpack("ll", client.getsockopt({option}, 16)))'],
        f'listener.setsockopt({option}, struct.pack("ll", 600, 0))',
    )

    with connect(port) as client:
        client.send(request("/"))
        eventually(lambda: "(600, 0)" in script.process.stdout, "the timeout")


def test_one_connection_may_pass_several_ends(proxy, nginx, delegate, tmp_path):
    text = """FromProgram($SOCKET) -> FrameHTTP -> route :: RouteHTTP(/text, -);
        route[0] -> CompressHTTP -> ToProgram; route[1] -> ToProgram;"""
    proxy(write_graph(tmp_path / "ends.click", text), SOCKET="m.sock")

    with connect(nginx(TEXT, wrapper=delegate()).port) as client:
        codings = [
            client.ask(request(path, GZIP))["Content-Encoding"] for path in ("/text", "/up") * 2
        ]

    assert codings == ["gzip", None] * 2
