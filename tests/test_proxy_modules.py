"""Stages and framers that RunModule loads. tests/modules/puppet.cc explains the orders."""

import contextlib
import http.client
import re
import shutil
import signal
import socket
import socketserver
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from support.chain import until
from support.functions import build_function, put
from support.host import ROOT, TIMEOUT_SECONDS
from support.installed import run
from support.proxy import LOOPBACK

GRAPH = """require(package "weir");
    define($THREADS 1, $ETCD);
    FromClients($LISTEN, THREADS $THREADS) -> FrameHTTP
      -> a :: RunModule(./puppet.so, ARGUMENT a) -> b :: RunModule(./puppet.so, ARGUMENT b)
      -> ToServers(web);
    a[1] -> RespondHTTP(200, "output 1");
    web :: ServerPool(FILE web.txt, RETRIES 0);
    other :: ServerPool($OTHER);
    Membership("$ETCD");
"""
BROKEN = (http.client.IncompleteRead, ConnectionError)


class Echo(BaseHTTPRequestHandler):
    """Answers with the request's body. Under /held, the second half waits for `server.gate`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def read_body(self):
        if not self.headers["Transfer-Encoding"]:
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    def do_POST(self):
        body = self.read_body()
        self.server.seen.append((self.path, body))
        if self.path == "/silent":
            self.server.gate.wait()
        if self.path == "/tenant":
            body = self.server.tenants.get(self.headers["Host"], "").encode()
        self.send_response(404 if self.path == "/tenant" and not body else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2])
        if self.path == "/held":
            self.server.gate.wait()
        self.wfile.write(body[len(body) // 2 :])

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


class Lines(socketserver.StreamRequestHandler):
    """Answers each line with the server's port and that line. `GET slow` waits for the gate."""

    def handle(self):
        for line in self.rfile:
            self.server.seen.append(line)
            if line == b"GET slow\n":
                self.server.gate.wait()
            self.wfile.write(b"%d %s" % (self.server.port, line))


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, handler):
        super().__init__((LOOPBACK, 0), handler)
        self.port = self.server_address[1]
        self.address = f"{LOOPBACK}:{self.port}"
        self.seen, self.tenants, self.gate = [], {}, threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def handle_error(self, *_):
        """Many tests cut a connection on purpose."""

    def close(self):
        self.gate.set()
        self.shutdown()
        self.server_close()


@pytest.fixture
def cleanup(proxy):
    """It closes connections before the proxy is stopped, which would wait for them."""
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture(scope="module")
def build(binary, tmp_path_factory):
    output = tmp_path_factory.mktemp("stages") / "built.so"
    return lambda name: build_function(ROOT / "tests/modules" / name, binary.parent, output)


@pytest.fixture(scope="module")
def puppet(build):
    code = build("puppet.cc")
    return lambda mark="A": code.replace(b"puppet-A", b"puppet-" + mark.encode())


@pytest.fixture(scope="module")
def tagged(build):
    return build("tagged.cc")


def make_example(name, binary, tmp_path_factory):
    folder = shutil.copytree(ROOT / "examples" / name, tmp_path_factory.mktemp(name) / name)
    includes = f"-I{ROOT / 'include'} -I{binary.parent / 'generated'}"
    run("make", "-B", "-C", folder, f"WEIR_CFLAGS={includes}", "CXXFLAGS=-Wall -Wextra -Werror")
    return (folder / f"{name}.so").read_bytes()


@pytest.fixture(scope="module")
def tenant(binary, tmp_path_factory):
    return make_example("tenant", binary, tmp_path_factory)


@pytest.fixture(scope="module")
def lines(binary, tmp_path_factory):
    return make_example("lines", binary, tmp_path_factory)


def connect(running):
    return http.client.HTTPConnection(LOOPBACK, running.port, TIMEOUT_SECONDS)


def ask(running, path="/", body=b"hello", **fields):
    with closing(connect(running)) as client:
        client.request("POST", path, body, fields)
        reply = client.getresponse()
        return reply.status, reply.read()


def hooks(running, name, ended=1):
    """The hooks that a puppet has had, once so many of its exchanges have ended."""

    def so_far():
        return re.findall(rf"^{name}: hook (\w+)$", running.stderr(), re.M)

    until(lambda: sum(hook in ("done", "cut") for hook in so_far()) >= ended, "the hook done")
    return " ".join(so_far())


def reload(running, answer):
    times = running.stderr().count(answer) + 1
    running.process.send_signal(signal.SIGHUP)
    running.wait_for(answer, times)


@pytest.fixture
def web(cleanup):
    return cleanup(Server(Echo))


@pytest.fixture
def other(cleanup):
    return cleanup(Server(Echo))


@pytest.fixture
def start(proxy, puppet, web, other, tmp_path):
    put(tmp_path, puppet=puppet())
    (tmp_path / "web.txt").write_text(web.address)
    return lambda graph=GRAPH, **more: proxy(graph, OTHER=other.address, **more)


@pytest.fixture
def dial(cleanup):
    return lambda running: cleanup(
        socket.create_connection((LOOPBACK, running.port), TIMEOUT_SECONDS)
    )


def read_until(peer, end):
    data = b""
    while not data.endswith(end):
        byte = peer.recv(1)
        assert byte, data
        data += byte
    return data


def is_closed(peer):
    with suppress(ConnectionResetError):
        return peer.recv(1) == b""
    return True


def head(orders, length, path="/"):
    text = f"POST {path} HTTP/1.1\r\nHost: x\r\na: {orders}\r\nContent-Length: {length}\r\n\r\n"
    return text.encode()


def reply_on(peer):
    with closing(http.client.HTTPResponse(peer)) as reply:
        reply.begin()
        return reply.status, reply.read()


# The orders for stage b, the reply's status and body, and b's hooks between its first and last.
OUTCOMES = [
    ("", 200, b"hello", "reply"),
    ("request=refuse:403", 403, b"403 Forbidden\n", ""),
    ("request=tell:trail", 200, b"ab", ""),
    ("request=leave", 200, b"hello", ""),
    ("request=want:download,leave download=upper", 200, b"hello", ""),
    ("request=timer:1,wait", 200, b"hello", "resume reply"),
    ("request=timer:1,wait resume=timer:1,wait resume=next", 200, b"hello", "resume resume reply"),
    ("request=timer:1,wait resume=refuse:429", 429, b"429 Too Many Requests\n", "resume"),
    ("request=timer:1,leave,wait resume=abort", 200, b"hello", ""),
    ("request=timer:60000", 200, b"hello", "reply"),
    ("reply=timer:1,wait", 200, b"hello", "reply resume"),
    ("reply=refuse:502", 502, b"502 Bad Gateway\n", "reply"),
    ("request=gather:100 resume=tell:upload", 200, b"all hello", "resume"),
    ("request=gather:100", 200, b"hello", "resume reply"),
    ("reply=gather:100 resume=tell:download", 200, b"all hello", "reply resume"),
    ("request=call:/,wait resume=tell:answer", 200, b"200 asked", "resume"),
    ("reply=call:/,wait resume=tell:answer", 200, b"200 asked", "reply resume"),
    ("request=call:/silent,wait resume=tell:answer", 200, b"0 ", "resume"),
    ("request=offload:0,wait resume=tell:result", 200, b"elsewhere", "resume"),
    ("request=server:127.0.0.1:1", 503, b"503 Service Unavailable\n", "reply"),
    ("done=throw", 200, b"hello", "reply"),
    ("done=timer:0,offload:0,call:/", 200, b"hello", "reply"),
]
# The orders for stage b, and what the operator is told.
FAULTS = [
    ("request=throw", "it was told to throw"),
    ("request=throw:int", "no std::exception"),
    ("reply=throw", "it was told to throw"),
    ("request=timer:1,wait resume=throw", "it was told to throw"),
    ("request=want:upload upload=throw", "it was told to throw"),
    ("request=want:download download=throw", "it was told to throw"),
    ("request=offload:never,wait", "stol"),
    ("request=next:1", "it has no output 1"),
    ("request=gather:100 resume=gather:100", "that it has already"),
    ("request=pool:absent", "there is no ServerPool named"),
    ("request=split", ""),
    ("request=call:no-slash,wait", ""),
    ("request=refuse:99", ""),
    ("request=want:upload upload=gather:9", "whose head has passed"),
]


@pytest.mark.parametrize(
    ("orders", "status", "body", "middle"), OUTCOMES, ids=[o[0] for o in OUTCOMES]
)
def test_steps(start, orders, status, body, middle):
    running = start()

    assert ask(running, b=orders) == (status, body)

    assert hooks(running, "a") == "request reply done"
    assert hooks(running, "b").split()[1:-1] == middle.split()


@pytest.mark.parametrize(("orders", "message"), FAULTS, ids=[orders for orders, _ in FAULTS])
def test_a_fault_costs_one_exchange(start, dial, orders, message):
    running = start()
    bystander = dial(running)
    bystander.sendall(head("", 2) + b"o")

    assert ask(running, b=orders)[0] == 500

    bystander.sendall(b"k")
    assert reply_on(bystander) == (200, b"ok")
    assert re.search(f'^b: ".*{message}', running.stderr(), re.M)
    assert len(re.findall("done|cut", hooks(running, "b", ended=2))) == 2


def test_a_stage_chooses_the_output_the_pool_and_the_target(start, web, other):
    running = start()

    assert ask(running, a="request=next:1") == (200, b"output 1")
    assert ask(running, a="request=timer:1,wait resume=next:1") == (200, b"output 1")
    assert ask(running, a="request=pool:other,target:/new") == (200, b"hello")

    assert (web.seen, other.seen) == ([], [("/new", b"hello")])


@pytest.mark.parametrize("size", [5, 3_000_000])
def test_bodies_are_changed_and_held(start, size):
    running = start()
    body = (b"abcdefg" * size)[:size]
    grow = "request=want:upload,want:download,unsize:upload reply=unsize"
    grow += " upload=append:-up download=append:-down"
    hold = "request=want:{0} {0}=timer:20,wait {0}=upper"

    assert ask(running, body=body, a=grow) == (200, body + b"-up-down")
    for way in ("upload", "download"):
        assert ask(running, body=body, b=hold.format(way)) == (200, body.upper())
        assert ask(running, body=body, a=hold.format(way), b=grow) == (
            200,
            body.upper() + (b"-up-down" if way == "upload" else b"-UP-DOWN"),
        )
    assert ask(running, body=body, a="request=gather:4000000 resume=tell:upload")[1][4:] == body
    assert ask(running, body=body, a="reply=gather:4000000 resume=tell:download")[1][4:] == body


@pytest.mark.parametrize("change", ["append:more", "drop"])
def test_a_body_that_belies_its_length_is_not_passed_off_as_whole(start, web, change):
    running = start()

    with pytest.raises(BROKEN):
        ask(running, a=f"request=want:download download={change}")
    with suppress(*BROKEN):
        assert ask(running, a=f"request=want:upload upload={change}")[0] >= 500

    assert ask(running) == (200, b"hello")
    assert {body for _, body in web.seen} <= {b"hello", b""}


def test_gather_stops_at_its_limit(start, dial):
    running = start()
    client = dial(running)
    client.sendall(head("request=gather:4 resume=tell:upload", 100) + b"ab")
    running.wait_for("a: hook request")

    client.sendall(b"cd")

    assert reply_on(client) == (200, b"part abcd")


def test_a_wait_holds_only_its_own_exchange_and_for_its_time(start, dial):
    running = start()
    slow, began = dial(running), time.monotonic()
    dial(running).sendall(head("request=wait", 0))
    slow.sendall(head("request=timer:200,wait", 2) + b"ok")

    assert reply_on(slow) == (200, b"ok")
    assert time.monotonic() - began >= 0.2
    running.kill()


@pytest.mark.parametrize("step", ["abort", "refuse:500", "throw"])
def test_a_reply_that_has_begun_can_only_be_cut(start, dial, web, step):
    running = start()
    client = dial(running)
    orders = f"request=want:download download=next download={step}"
    client.sendall(head(orders, 4, "/held") + b"abcd")
    read_until(client, b"\r\n\r\nab")

    web.gate.set()

    assert is_closed(client)
    assert hooks(running, "a") == "request reply download download cut"


def test_abort_sends_nothing(start, web):
    running = start()

    with pytest.raises(ConnectionError):
        ask(running, b="request=abort")

    assert (hooks(running, "a"), hooks(running, "b"), web.seen) == (
        "request cut",
        "request cut",
        [],
    )


@pytest.mark.parametrize(
    "order", ["wait", "timer:200,wait", "offload:200,wait", "call:/silent,wait", "target:/silent"]
)
def test_done_comes_once_when_the_client_leaves(start, dial, web, order):
    running = start()
    client = dial(running)
    client.sendall(head(f"request={order}", 0))
    running.wait_for("a: hook request")

    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client.close()

    assert hooks(running, "a") == "request cut"
    web.gate.set()
    # This request outlasts whatever the first one waited for.
    assert ask(running, b="request=timer:250,wait")[0] == 200
    assert hooks(running, "a", ended=2) == "request cut request reply done"


def test_each_connection_has_its_own_state_and_addresses(start, dial):
    running = start()
    first, second = dial(running), dial(running)

    def tell(client, fact):
        client.sendall(head(f"request=tell:{fact}", 0))
        return reply_on(client)[1].decode()

    assert [tell(client, "visits") for client in (first, first, second, first)] == list("1213")
    assert tell(first, "ports") == f"{first.getsockname()[1]} {running.port}"


def test_a_stage_hears_of_members_and_ticks(start, web, other, tmp_path):
    running = start()
    running.wait_for("a: goes on ticking")

    (tmp_path / "web.txt").write_text(f"{web.address}\n{other.address}\n")

    reload(running, f"a: members of web: {web.address} {other.address}.")
    assert 'a: "the second tick"' in running.stderr()
    assert "replaced" not in running.stderr()


def test_a_stage_reads_settings_from_etcd(start, etcd):
    running = start(ETCD=etcd.url)

    def becomes(value):
        until(lambda: ask(running, a="request=tell:setting") == (200, value), str(value))

    becomes(b"unset")
    etcd.put("/weir/config/colour", "green")
    becomes(b"green")
    etcd.delete("/weir/config/colour")
    becomes(b"unset")


def before_the_framer(orders):
    raw = f'RunModule(./puppet.so, ARGUMENT raw, ARGUMENT "{orders}")'
    return GRAPH.replace("-> FrameHTTP", f"-> {raw} -> FrameHTTP")


def test_a_stage_before_the_framer_sees_the_stream(start, dial):
    running = start(before_the_framer("request=want:download,timer:1,wait download=upper"))
    client = dial(running)

    for _ in range(2):
        client.sendall(head("", 5) + b"hello")
        assert b"\r\nCONTENT-LENGTH: 5\r\n" in read_until(client, b"\r\n\r\nHELLO")
    client.close()

    assert hooks(running, "raw").count("request") == 1
    assert hooks(running, "a", ended=2) == "request reply done request reply done"


def test_a_stage_before_the_framer_can_refuse_a_client(start, dial):
    running = start(before_the_framer("request=refuse:403"))

    # The reset may come before `connect` has returned.
    with contextlib.suppress(ConnectionResetError):
        assert is_closed(dial(running))
    assert hooks(running, "raw") == "request cut"


def loaded(running):
    maps = Path(f"/proc/{running.process.pid}/maps").read_text()
    return len(set(re.findall(r"(\d+) +/memfd:\S*puppet", maps)))


@pytest.mark.parametrize("threads", [1, 2])
def test_replacement_loses_no_request(start, dial, puppet, tmp_path, threads):
    running = start(THREADS=threads)
    copies, stop = loaded(running), threading.Event()
    old = dial(running)
    old.sendall(head("request=gather:9 resume=tell:version", 1))
    running.wait_for("a: hook request")

    def flow():
        with closing(connect(running)) as client:
            while not stop.is_set():
                client.request("POST", "/", b"x", {"a": "request=offload:1,wait"})
                assert client.getresponse().read() == b"x"
                client.request("GET", "/", None, {"b": "request=tell:visits"})
                assert client.getresponse().read().isdigit()

    with ThreadPoolExecutor() as pool:
        flows = [pool.submit(flow) for _ in range(3)]
        try:
            for mark in "BCD":
                put(tmp_path, puppet=puppet(mark))
                reload(running, "a: replaced")
                running.wait_for(f"the job of puppet-{mark} has ended", 5)
        finally:
            stop.set()
        for one in flows:
            one.result()

    assert ask(running, a="request=tell:version") == (200, b"puppet-D")
    assert loaded(running) > copies
    old.sendall(b"x")
    assert reply_on(old) == (200, b"puppet-A")
    until(lambda: loaded(running) == copies, "the old code to be unloaded")


def test_a_bad_replacement_keeps_the_old_code(start, puppet, tagged, tmp_path):
    running = start()

    for code, complaint in [
        (puppet("B")[:5000], "puppet.so"),
        (None, "No such file"),
        (tagged, "a stage and a framer cannot replace each other"),
        (puppet("!"), "this version cannot start"),
    ]:
        put(tmp_path, puppet=code)
        reload(running, complaint)
        assert ask(running, a="request=tell:version") == (200, b"puppet-A")
    assert "replaced" not in running.stderr()

    put(tmp_path, puppet=puppet("B"))
    reload(running, "a: replaced")
    assert ask(running, a="request=tell:version") == (200, b"puppet-B")


def test_a_constructor_that_throws_stops_the_start(start, puppet, tmp_path):
    put(tmp_path, puppet=puppet("!"))

    with pytest.raises(AssertionError, match=r"exit status 1:[\s\S]*this version cannot start"):
        start()


def test_the_tenant_example(proxy, cleanup, tenant, web, other, tmp_path):
    put(tmp_path, tenant=tenant)
    directory = cleanup(Server(Echo))
    directory.tenants = {"one": f"{web.address}\n", "two": other.address, "lost": "127.0.0.1:1"}
    running = proxy(
        ROOT / "examples/tenant/tenant.click",
        DIRECTORY=directory.address,
        BACKENDS=f"{web.address} {other.address}",
    )

    hosts = ["one", "one", "two", "two", "one", "nobody", "lost"]
    statuses = [ask(running, f"/{host}", Host=host)[0] for host in hosts]

    assert statuses == [200] * 5 + [404, 503]
    assert (web.seen, other.seen) == ([("/one", b"hello")] * 3, [("/two", b"hello")] * 2)


@pytest.mark.parametrize("source", ["tenant/tenant.cc", "lines/lines.cc"])
def test_the_guide_shows_the_examples(source):
    assert (ROOT / "examples" / source).read_text() in (ROOT / "docs/proxy-modules.md").read_text()


def test_the_lines_example_pairs_replies_by_order(proxy, cleanup, dial, lines, tmp_path):
    put(tmp_path, lines=lines)
    stores = [cleanup(Server(Lines)) for _ in range(2)]
    backends = " ".join(store.address for store in stores)
    client = dial(proxy(ROOT / "examples/lines/lines.click", BACKENDS=backends))

    client.sendall(b"GET slow\nGET fast\nSET 1\nSET 2\nSE")
    until(lambda: all(store.seen for store in stores), "a GET at each server")
    for store in stores:
        store.gate.set()
    client.sendall(b"T 3\n")

    replies = [read_until(client, b"\n").split(b" ", 1) for _ in range(5)]
    assert b"".join(line for _, line in replies) == b"GET slow\nGET fast\nSET 1\nSET 2\nSET 3\n"
    assert len({port for port, _ in replies[2:]}) == 1


def test_a_stage_answers_behind_a_framer(proxy, dial, lines, puppet, tmp_path):
    put(tmp_path, lines=lines, puppet=puppet())
    graph = """require(package "weir");
        FromClients($LISTEN) -> RunModule(./lines.so)
          -> RunModule(./puppet.so, ARGUMENT a, ARGUMENT "request=timer:1,wait resume=message:hi");
    """
    client = dial(proxy(graph))

    client.sendall(b"one\ntwo\n")

    assert read_until(client, b"hi\nhi\n") == b"hi\nhi\n"


@pytest.fixture
def by_id(proxy, cleanup, tagged, tmp_path):
    """A proxy for tests/modules/tagged.cc, and a function that accepts its next connection."""
    put(tmp_path, tagged=tagged)
    listener = cleanup(socket.create_server((LOOPBACK, 0)))
    listener.settimeout(TIMEOUT_SECONDS)
    graph = f"""require(package "weir");
        FromClients($LISTEN) -> RunModule(./tagged.so) -> ToServers(pool);
        pool :: ServerPool({LOOPBACK}:{listener.getsockname()[1]});
    """

    def accept():
        server = cleanup(listener.accept()[0])
        server.settimeout(TIMEOUT_SECONDS)
        return server

    return proxy(graph), accept


def test_a_framer_pairs_replies_by_id(by_id, dial):
    running, accept = by_id
    first, second = dial(running), dial(running)
    first.sendall(b"1 slow;2 fast;")
    server = accept()
    assert read_until(server, b"fast;") == b"1 slow;2 fast;"
    second.sendall(b"1 same;")
    second_server = accept()
    assert read_until(second_server, b";") == b"1 same;"

    server.sendall(b"2 FAST;")
    assert read_until(first, b";") == b"2 FAST;"
    second_server.sendall(b"1 SAME;")
    server.sendall(b"1 SLOW;")
    assert (read_until(first, b";"), read_until(second, b";")) == (b"1 SLOW;", b"1 SAME;")


@pytest.mark.parametrize("sender", ["client", "server"])
@pytest.mark.parametrize("message", [b"no number;", b"throw an int;"])
def test_a_framer_that_throws_costs_one_connection(by_id, dial, sender, message):
    running, accept = by_id
    client = dial(running)
    client.sendall(b"1 a;")
    server = accept()
    read_until(server, b";")

    (client if sender == "client" else server).sendall(message)

    assert is_closed(client)
    dial(running).sendall(b"2 b;")
    assert read_until(accept(), b";") == b"2 b;"
