"""Outputs whose reader is slow, absent or gone."""

import fcntl
import os
import re
import socket
import struct
import subprocess
import termios
from contextlib import ExitStack

import pytest

from support.chain import chain_on, until
from support.connection import CLIENT, SERVER
from support.daemon import Daemons, can_unshare
from support.headers import udp_frame
from support.host import TIMEOUT_SECONDS, json_lines
from support.monitor import REQUIRE, pick

FILE = f"{REQUIRE} FromCapture(in.pcap, STOP true) -> FlowClassifier -> all :: EventDispatcher"
LIVE = f"{REQUIRE} FromInterface(lo) -> FlowClassifier -> all :: EventDispatcher"


def datagrams(count, first=0):
    return [udp_frame((CLIENT[0], 1024 + i), SERVER) for i in range(first, first + count)]


def unread_bytes(pipe):
    return struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))[0]


def lost_records(stderr):
    return int(re.search(r"lost (\d+) records? that", stderr)[1])


@pytest.fixture
def daemons(weir, each_host):
    if not can_unshare():
        pytest.skip("no privilege to make a network namespace")
    with chain_on(each_host, weir.binary.parent) as chain:
        yield Daemons(chain)


@pytest.fixture
def start(each_host):
    """Starts a command whose standard output is a small pipe that nobody reads yet."""
    with ExitStack() as stack:

        def start(command, stderr=subprocess.PIPE):
            process = subprocess.Popen(
                command, cwd=each_host.directory, stdout=subprocess.PIPE, stderr=stderr
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


def test_a_file_waits_for_a_slow_reader_and_loses_nothing(each_host, start, capture):
    capture(datagrams(12_000))
    process = start(each_host.command(f"{FILE} -> Discard; FlowLog(all.start);"))
    until(lambda: unread_bytes(process.stdout) > 50_000, "a full pipe")
    output, _ = process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode == 0
    ports = pick(json_lines(output.decode()), "src_port", "dest_port")
    assert list(map(max, ports)) == list(range(1024, 13_024))


@pytest.mark.parametrize("stderr", [subprocess.PIPE, subprocess.STDOUT], ids=["apart", "same pipe"])
@pytest.mark.parametrize("output", ["Discard; FlowLog(all.start)", "ToCapture(-)"])
def test_sigterm_ends_a_run_that_a_reader_holds_back(each_host, start, capture, output, stderr):
    capture(udp_frame((CLIENT[0], 1024 + i), SERVER, bytes(300)) for i in range(12_000))
    process = start(each_host.command(f"{FILE} -> {output};"), stderr)
    until(lambda: unread_bytes(process.stdout) > 50_000, "a full pipe")
    process.terminate()
    assert process.wait(TIMEOUT_SECONDS) == 1
    if process.stderr:
        assert lost_records(process.stderr.read().decode()) > 0


@pytest.mark.parametrize("has_reader", [True, False], ids=["stuck reader", "no reader"])
def test_packets_go_on_and_every_record_is_written_or_counted(daemons, tmp_path, has_reader):
    os.mkfifo(tmp_path / "fifo")
    with ExitStack() as stack:
        if has_reader:
            reader = os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK)
            stack.callback(os.close, reader)
        graph = f"{LIVE} -> Discard; FlowLog(all.start, fifo); EventLog(all.start, seen.json);"
        process = daemons.start(graph)
        for first in range(0, 600, 200):
            daemons.send(datagrams(200, first))
            daemons.records("seen.json", first + 200)
        process.stop()
        written = json_lines(os.read(reader, 1 << 20).decode()) if has_reader else []

    assert len(written) + lost_records(process.stderr) == 600


def test_sigterm_ends_a_live_run_whose_messages_share_the_stuck_pipe(daemons, start):
    graph = f"{LIVE} -> Discard; FlowLog(all.start); EventLog(all.start, seen.json);"
    process = start([*daemons.enter, *daemons.chain.host.command(graph)], subprocess.STDOUT)
    until((daemons.directory / "seen.json").exists, "the start")
    daemons.send(datagrams(200))
    daemons.records("seen.json", 200)
    daemons.send(datagrams(200, 200))
    daemons.records("seen.json", 400)
    process.terminate()
    assert process.wait(TIMEOUT_SECONDS) == 0


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM], ids=["stream", "dgram"])
def test_a_unix_socket_gets_the_records(processes, capture, kind):
    capture(datagrams(3))
    with socket.socket(socket.AF_UNIX, kind) as server:
        server.settimeout(TIMEOUT_SECONDS)
        server.bind(str(processes.socket))
        if kind == socket.SOCK_STREAM:
            server.listen()
        processes.host("conf/flows.click", IN="in.pcap", OUT=f"unix://{processes.socket}")
        if kind == socket.SOCK_STREAM:
            with server.accept()[0] as connection, connection.makefile() as lines:
                messages = list(lines)
        else:
            messages = [server.recv(65536).decode() for _ in range(3)]
    assert [pick(json_lines(message), "src_port") for message in messages] == [
        [1024],
        [1025],
        [1026],
    ]


def test_a_missing_socket_is_refused_for_a_file(weir, capture):
    result = weir.fails("conf/flows.click", IN=capture([]), OUT="unix://missing")
    assert "cannot connect to unix://missing: No such file" in result.stderr


def test_a_live_run_finds_a_listener_that_starts_late_or_again(daemons):
    path = daemons.chain.socket
    process = daemons.start(f'{LIVE} -> Discard; EventLog(all.start, "unix://{path}");')
    for number in range(2):
        daemons.send(datagrams(1, number))
        with socket.socket(socket.AF_UNIX) as server:
            server.settimeout(TIMEOUT_SECONDS)
            server.bind(str(path))
            server.listen()
            with server.accept()[0] as connection, connection.makefile() as lines:
                assert pick(json_lines(lines.readline()), "src_port") == [1024 + number]
        path.unlink()
    process.stop()
