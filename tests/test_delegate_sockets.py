"""What a program sees of its sockets under weir-delegate, and who may attach."""

import errno
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.chain import until
from support.host import ROOT
from support.installed import run
from support.origin import PRINT_COUNTERS, Wire, connect, final_counters, write_graph
from support.proxy import LOOPBACK, free_port, kill
from support.proxy_load import wait_for_close

SERVER = ROOT / "tests/support/socket_server.py"
RELAY = """require(package "weir"); define($THREADS 1, $USER, $NEXT, $CONNECTIONS 0);
    clients :: FromProgram($SOCKET, THREADS $THREADS, USER "$USER", CONNECTIONS $CONNECTIONS)
      -> ToProgram(NEXT "$NEXT");"""
TCP, SOCKET = socket.IPPROTO_TCP, socket.SOL_SOCKET
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


@pytest.fixture
def module(proxy, tmp_path):
    graph = tmp_path / "relay.click"
    graph.write_text(RELAY)
    return lambda name="m.sock", **more: proxy(graph, *PRINT_COUNTERS, SOCKET=name, **more)


@pytest.fixture
def program(servers, delegate):
    def start(way="threads", address=LOOPBACK, wrapper=None, port=None):
        port = port or free_port()
        command = [*(wrapper or delegate()), sys.executable, "-I", SERVER, way, address, port]
        start.process = servers.start(command, port)
        return port

    return start


def order(client, *words):
    client.send(" ".join(str(int(w) if isinstance(w, int) else w) for w in words).encode() + b"\n")
    return json.loads(client.read_line())


def is_delegated(port):
    with connect(port) as client:
        return order(client, "is_pair")


@pytest.mark.parametrize("way", ["threads", "fork", "exec", "events"])
def test_the_program_sees_its_client_and_a_tcp_socket(module, program, way):
    running = module()
    port = program(way)

    for source in ("127.0.0.7", "127.0.0.8"):
        with connect(port, source) as client:
            assert order(client, "is_pair")
            ends = [list(client.socket.getsockname()), [LOOPBACK, port]]
            assert order(client, "addresses") == ends
            assert order(client, "kind") == [socket.AF_INET, socket.SOCK_STREAM, TCP]
            assert order(client, "received") == len("is_pair\naddresses\nkind\nreceived\n")
    assert final_counters(running)["connections"] == 2


def test_ipv6_addresses(module, program):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("the loopback has no IPv6 address")
    module()
    port = program(address="::1")

    with Wire(socket.create_connection(("::1", port))) as client:
        assert order(client, "is_pair")
        assert order(client, "addresses") == [list(client.socket.getsockname()[:2]), ["::1", port]]


@pytest.mark.parametrize("threads", [1, 2], ids=["plain", "two_threads"])
def test_options_reach_the_real_socket(module, program, threads):
    module(THREADS=threads)
    port = program()
    options = [
        (TCP, socket.TCP_NODELAY, 0),
        (TCP, socket.TCP_NODELAY, 1),
        (TCP, socket.TCP_KEEPIDLE, 77),
        (SOCKET, socket.SO_KEEPALIVE, 1),
        (socket.IPPROTO_IP, socket.IP_TTL, 33),
    ]

    with connect(port) as first, connect(port) as second:
        for client in (first, second):
            for level, option, value in options:
                assert order(client, "set", level, option, value) == 0
                assert order(client, "get", level, option) == value
            assert order(client, "set", TCP, socket.TCP_KEEPIDLE, -1) == errno.EINVAL


def test_closing_looks_as_it_does_without_a_module(module, program):
    module()
    port = program()

    with connect(port) as client:
        client.send(b"close\n")
        assert client.read_to_end() == b""
    with connect(port) as client:
        client.send(b"last\n")
        client.end_output()
        assert client.read_to_end() == b'"last"\n'
    with connect(port) as client:
        order(client, "reset_at_close")
        client.send(b"close\n")
        with pytest.raises(ConnectionResetError):
            client.read_to_end()


def test_connections_go_direct_whenever_no_module_runs(module, program):
    port = program()
    assert "no module listens there" in program.process.stderr
    assert not is_delegated(port)

    for end in ("kill", "stop"):
        running = module()
        until(lambda: is_delegated(port))
        getattr(running, end)()
        assert not is_delegated(port)


def test_a_module_that_hangs_is_passed_by(module, program):
    running = module()
    port = program()
    assert is_delegated(port)
    running.process.send_signal(signal.SIGSTOP)

    with ExitStack() as stack:
        waiting = [stack.enter_context(connect(port)) for _ in range(700)]
        assert not order(waiting[-1], "is_pair")
        running.process.send_signal(signal.SIGCONT)
        assert order(waiting[0], "is_pair")
        assert all(order(client, "hello") == "hello" for client in waiting)


def test_a_module_that_hangs_holds_up_only_one_call(module, program):
    running = module()
    port = program("keeping_alive")
    assert is_delegated(port)
    running.process.send_signal(signal.SIGSTOP)

    with connect(port) as first:
        assert not is_delegated(port)
        running.process.send_signal(signal.SIGCONT)
        assert order(first, "is_pair")
    until(lambda: is_delegated(port))


def test_options_need_no_room_in_a_full_module(module, program):
    running = module(CONNECTIONS=2)
    port = program()

    with connect(port) as silent, connect(port) as client:
        assert order(client, "set", TCP, socket.TCP_KEEPIDLE, 77) == 0
        assert order(client, "get", TCP, socket.TCP_KEEPIDLE) == 77
        assert order(silent, "is_pair")
    assert final_counters(running)["closed_for_connections"] == 0


def test_a_module_that_drains_keeps_its_open_connections(module, program):
    running = module()
    port = program()

    with connect(port) as client:
        assert order(client, "is_pair")
        running.process.terminate()
        until(lambda: not is_delegated(port))
        assert order(client, "set", TCP, socket.TCP_KEEPIDLE, 77) == 0
        assert order(client, "addresses")[0] == list(client.socket.getsockname())
    assert running.process.wait(20) == 0


def test_a_program_may_close_the_descriptors_that_it_does_not_know(module, program):
    module()
    port = program()

    with connect(port) as client:
        order(client, "close_unknown_descriptors")
        assert is_delegated(port)
        assert order(client, "hello") == "hello"
    kill(program.process)


def test_only_the_named_ports_are_delegated(module, program, delegate):
    module()
    chosen = free_port()
    wrapper = delegate("m.sock", "--port", chosen)

    assert is_delegated(program(wrapper=wrapper, port=chosen))
    assert not is_delegated(program(wrapper=wrapper))


def test_a_socket_in_a_deep_folder(proxy, program, delegate, tmp_path):
    deep = tmp_path / ("d" * 120)
    deep.mkdir()
    graph = write_graph(tmp_path / "deep.click", "FromProgram($SOCKET) -> ToProgram;")
    proxy(graph, wrapper=["env", "-C", str(deep)], SOCKET="m.sock")

    assert is_delegated(program(wrapper=delegate(deep / "m.sock")))


def test_modules_chain_and_one_that_has_gone_is_skipped(module, program):
    inner = module("inner.sock")
    outer = module(NEXT="inner.sock")
    port = program()

    with connect(port, "127.0.0.9") as client:
        assert order(client, "addresses")[0] == list(client.socket.getsockname())
        assert order(client, "set", TCP, socket.TCP_KEEPIDLE, 77) == 0
        assert order(client, "get", TCP, socket.TCP_KEEPIDLE) == 77
        client.send(b"close\n")
        assert client.read_to_end() == b""
    assert final_counters(inner)["connections"] == 1
    assert is_delegated(port)
    assert final_counters(outer)["connections"] == 2


def test_a_loop_of_modules_ends(module, program):
    first = module(NEXT="other.sock")
    second = module("other.sock", NEXT="m.sock")
    first.wait_for("the module is attached")
    second.wait_for("the module is attached")

    with connect(program()) as client:
        wait_for_close(client)
    assert "form a loop" in first.stderr() + second.stderr()


@pytest.fixture
def open_folder(weir):
    """A folder that every user can reach, with copies of the programs."""
    with tempfile.TemporaryDirectory(" with a space") as name:
        folder = Path(name)
        folder.chmod(0o755)
        for file in ("weir-delegate", "libweir-delegate.so"):
            shutil.copy(weir.binary.with_name(file), folder)
        shutil.copy(SERVER, folder)
        yield folder


def start_as(user, servers, folder, *options):
    port = free_port()
    command = [folder / "weir-delegate", *options, folder / "m.sock", "/usr/bin/python3", "-I"]
    command += [folder / SERVER.name, "threads", LOOPBACK, port]
    return port, servers.start([*user, *command], port, cwd=folder)


@needs_root
def test_only_the_configured_user_can_attach(module, servers, open_folder):
    path = open_folder / "m.sock"
    running = module(path)
    assert path.stat().st_mode & 0o777 == 0o600
    for mode in (0o600, 0o666):
        path.chmod(mode)
        port, process = start_as(NOBODY, servers, open_folder)
        assert not is_delegated(port)
        assert "this user may not attach" in process.stderr
    counters = final_counters(running)
    assert counters["connections"] == 0 < counters["refused_programs"]

    module(path, USER="nobody")
    assert is_delegated(start_as(NOBODY, servers, open_folder)[0])
    assert not is_delegated(start_as([], servers, open_folder)[0])


@needs_root
@pytest.mark.parametrize("owner", ["root", "daemon"])
def test_a_module_that_an_ordinary_user_starts(weir, servers, open_folder, owner):
    open_folder.chmod(0o777)
    (open_folder / "relay.click").write_text(RELAY)
    command = [shutil.copy(weir.binary, open_folder), "relay.click", "SOCKET=m.sock"]
    running = servers.start([*NOBODY, *command, f"USER={owner}"], cwd=open_folder)
    until(lambda: "listening on" in running.stderr)
    as_owner = ["setpriv", f"--reuid={owner}"]

    assert is_delegated(start_as(as_owner, servers, open_folder, "--module-user", "nobody")[0])
    assert not is_delegated(start_as(NOBODY, servers, open_folder)[0])
    assert "--module-user" in start_as(as_owner, servers, open_folder)[1].stderr


@needs_root
def test_a_stranger_at_the_socket_gets_no_connection(servers, open_folder):
    open_folder.chmod(0o777)
    code = """if True:
        import socket
        listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        listener.bind("m.sock")
        listener.listen()
        print("ready", flush=True)
        while True:
            print(listener.accept()[0].recv(100), flush=True)"""
    stranger = servers.start([*NOBODY, "/usr/bin/python3", "-c", code], cwd=open_folder)
    until(lambda: stranger.stdout)

    port, process = start_as([], servers, open_folder)

    assert not is_delegated(port)
    assert "another user has started the module" in process.stderr
    assert set(stranger.stdout.split()) <= {"ready", "b''"}


def test_the_broker_ends_with_its_program(module, program, tmp_path):
    def brokers():
        found = run("sh", "-c", f"pgrep -f {tmp_path}/[m].sock || true")
        return found.split()

    module()
    assert is_delegated(program())
    assert len(brokers()) == (os.geteuid() == 0)
    kill(program.process)
    until(lambda: not brokers())


def refusal(delegate, *command):
    result = subprocess.run([*delegate(), *command], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    return result.stderr


def test_a_static_program_is_refused_by_name(delegate, tmp_path):
    (tmp_path / "a.c").write_text('#include <stdio.h>\nint main(void) { puts("ran"); }\n')
    run("gcc", "-static", tmp_path / "a.c", "-o", tmp_path / "fixed")
    script = tmp_path / "script"
    script.write_text(f"#!/usr/bin/env -S A=b {tmp_path}/fixed\n")
    script.chmod(0o755)

    for command in (tmp_path / "fixed", script):
        message = refusal(delegate, command)
        assert f"cannot delegate {command}: {tmp_path}/fixed is statically linked" in message
        assert "FromClients" in message


def test_a_go_program_is_refused_although_it_has_the_c_library(delegate):
    if not shutil.which("etcd"):
        pytest.skip("etcd, which is written in Go, is not installed")
    assert "etcd is a Go program" in refusal(delegate, "etcd", "--version")


@needs_root
def test_a_program_that_gains_rights_is_refused(delegate, tmp_path):
    copy = Path(shutil.copy(shutil.which("true"), tmp_path))
    os.chown(copy, 65534, -1)
    copy.chmod(0o4755)
    assert "is set-user-ID" in refusal(delegate, copy)


def test_mistakes_on_the_command_line(delegate, tmp_path):
    assert "needs a SOCKET and a PROGRAM" in refusal(delegate)
    assert '"no-such-server" is not in PATH' in refusal(delegate, "no-such-server")
    assert "cannot run" in refusal(delegate, tmp_path)
    assert '"http" is not a port' in refusal(lambda: delegate("m.sock", "--port", "http"), "true")
    assert "stands where the PROGRAM should" in refusal(delegate, "--port", "80", "true")
    assert "/bin/sh is not a socket" in refusal(lambda: [delegate()[0], "/bin/sh"], "true")
    command = [delegate()[0], f"SOCKET={tmp_path}/none/m.sock", "true"]
    warning = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert f": {tmp_path}/none/m.sock: its folder does not exist" in warning


def test_the_program_keeps_its_arguments_and_its_exit_status(delegate):
    command = [*delegate(), "--", "sh", "-c", 'echo "$0"; exit 7', "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (7, "--help\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("FromClients(127.0.0.1:0) -> ToProgram", "takes only the connections of a FromProgram"),
        ("FromProgram(m.sock) -> ToProgram(NEXT ./m.sock)", "this graph's own socket"),
        (
            "FromProgram(m.sock) -> FrameHTTP -> r :: RouteHTTP(/a, -) -> ToProgram(NEXT n.sock);"
            "r[1] -> ToProgram",
            "needs the same NEXT",
        ),
        ("FromProgram(m.sock, USER no-such-user) -> ToProgram", "no such user"),
        ("FromProgram(graph.click) -> ToProgram", "exists, and is not a socket"),
        ("FromProgram(m.sock) -> ToProgram; FromProgram(m.sock) -> ToProgram", "listens on"),
    ],
)
def test_mistakes_in_a_graph(each_host, text, message):
    assert message in each_host.fails(f'require(package "weir"); {text};').stderr
