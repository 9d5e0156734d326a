"""Outputs whose reader is slow, absent or gone."""

import fcntl
import os
import re
import resource
import socket
import struct
import subprocess
import termios
import time
from contextlib import ExitStack

import pytest

from support.captures import frames_of
from support.chain import until
from support.connection import CLIENT, SERVER, Connection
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


def limit_files(process, size=resource.RLIM_INFINITY):
    """A write beyond this size fails, as on a full disk."""
    resource.prlimit(process.popen.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def ports_in_log(path):
    return pick(json_lines(path.read_text()), "src_port")


def ports_in_conn_log(path):
    assert path.read_text().count("#fields") == 1
    rows = [line.split("\t") for line in path.read_text().splitlines() if line[0] != "#"]
    assert {len(row) for row in rows} == {21}
    return [int(row[3]) for row in rows]


def ports_in_capture(path):
    return [int.from_bytes(frame[34:36]) for frame in frames_of(path.read_bytes())]


def ports_in_pcapng(path):
    data, ports = path.read_bytes(), []
    while data:
        kind, length = struct.unpack_from("II", data)
        assert data[length - 4 : length] == data[4:8]
        ports += [int.from_bytes(data[62:64])] if kind == 6 else []
        data = data[length:]
    return ports


@pytest.mark.parametrize(
    ("output", "ports_in"),
    [
        ("Discard; EventLog(all.start, out)", ports_in_log),
        ("Discard; FlowLog(all.start, out, FORMAT zeek)", ports_in_conn_log),
        ("ToCapture(out)", ports_in_capture),
        ("ToCapture(out, FORMAT pcapng)", ports_in_pcapng),
    ],
)
def test_a_live_run_outlasts_a_full_disk(daemons, tmp_path, output, ports_in):
    process = daemons.start(f"{LIVE} -> {output};")
    limit_files(process, 2000)
    daemons.send(datagrams(100))
    process.says("cannot write to out: File too large")
    daemons.send(datagrams(100, 100))
    time.sleep(1.5)  # a success right after a failure is not announced
    limit_files(process)
    time.sleep(1)
    daemons.send(datagrams(3, 200))
    process.says("writing to out works again")
    process.popen.terminate()
    process.wait(1)

    ports = ports_in(tmp_path / "out")
    assert ports[-3:] == [1224, 1225, 1226]
    assert ports == sorted(set(ports))
    assert len(ports) + lost_records(process.stderr) == 203
    assert process.stderr.count("cannot write") == process.stderr.count("out works again") == 1


def test_a_log_that_shares_its_file_with_messages_resumes_on_a_new_line(daemons, tmp_path):
    to_log = ["sh", "-c", 'exec "$@" >> log 2>&1', "sh"]
    process = daemons.start(f"{LIVE} -> Discard; EventLog(all.start);", wrapper=to_log)
    log = tmp_path / "log"
    until(lambda: "listening" in log.read_text(), "the first message")
    limit_files(process, log.stat().st_size + 20)
    daemons.send(datagrams(1))
    until(lambda: log.read_text().endswith("cannot w"), "a part of the message")
    limit_files(process)
    daemons.send(datagrams(1, 1))
    until(lambda: '"src_port":1025' in log.read_text(), "the next record")
    line = next(line for line in log.read_text().splitlines() if '"src_port":1025' in line)
    assert pick(json_lines(line), "src_port") == [1025]


def test_bytes_of_a_stream_that_found_the_disk_full_are_a_hole(daemons, tmp_path):
    graph = LIVE.replace("-> all", "-> TCPReassembler -> all")
    process = daemons.start(f"{graph} -> Discard; StreamDump(all.data, streams);")
    limit_files(process, 1000)
    c = Connection()
    daemons.send([*c.handshake(), c.client.send(b"a" * 1200)])
    process.says("File too large")
    limit_files(process)
    daemons.send([c.client.send(b"later")])
    holes = daemons.records("streams/holes.jsonl", 1)
    process.popen.terminate()
    process.wait(1)

    assert pick(holes, "offset", "length") == [(0, 1200)]
    assert (tmp_path / "streams" / holes[0]["file"]).read_bytes()[1200:] == b"later"


@pytest.mark.parametrize(
    ("keywords", "more", "goes_on"),
    [("", "", False), ("INLINE true", "", True), ("", "Idle -> ToInterface(lo);", True)],
    ids=["passive", "inline", "sending"],
)
def test_a_closed_standard_output_ends_only_a_passive_run(daemons, start, keywords, more, goes_on):
    chain = LIVE.replace("FlowClassifier", f"FlowClassifier({keywords})")
    graph = f"{chain} -> Discard; FlowLog(all.start); EventLog(all.start, seen.json); {more}"
    process = start([*daemons.enter, *daemons.chain.host.command(graph)])
    until((daemons.directory / "seen.json").exists, "the start")
    process.stdout.close()
    daemons.send(datagrams(1))
    assert any(b"cannot write to standard output: Broken pipe" in line for line in process.stderr)
    if goes_on:
        time.sleep(0.5)
        daemons.send(datagrams(1, 1))
        daemons.records("seen.json", 2)
        process.terminate()
        assert lost_records(process.stderr.read().decode()) == 2
    assert process.wait(TIMEOUT_SECONDS) == 1
