"""Clients that keep a proxy busy, a reader of its metrics, and HTTP/2 frames."""

import re
import signal
import socket
import struct
import time
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import Any, NamedTuple, Self

from support.host import json_lines
from support.origin import PATIENCE_SECONDS, CutShort, Wire, ask, connect, request
from support.proxy import LOOPBACK, Proxy, free_port

# With these directives, nginx answers each request of a `Load` with its path.
ECHO = 'location /echo/ { return 200 "$uri"; }'


def eventually(condition: Callable[[], object], what: str) -> None:
    """Polls slowly enough for a condition that makes a request."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)


def graph(stages: str = "FrameHTTP", clients: str = "", pool: str = "", more: str = "") -> str:
    """Returns a balancer. `clients` and `pool` are further keywords of its two ends."""
    return f"""
        require(package "weir");
        define($THREADS 1, $METRICS none, $BACKENDS);
        clients :: FromClients($LISTEN, THREADS $THREADS, {clients}) -> {stages} -> ToServers(web);
        web :: ServerPool("$BACKENDS", {pool});
        ServeMetrics(LISTEN $METRICS);
        {more}
    """


def hang_up(running: Proxy) -> None:
    running.process.send_signal(signal.SIGHUP)


def hot_swap(path: Path, text: str) -> None:
    """Replaces the graph of the FastClick that has this control socket."""
    with socket.socket(socket.AF_UNIX) as control:
        control.settimeout(20)
        control.connect(str(path))
        control.sendall(f"WRITEDATA hotconfig {len(text)}\r\n{text}".encode())
        with control.makefile() as lines:
            status = next(line for line in lines if re.match(r"\d{3} ", line))
        assert status.startswith("2"), status


def records_in(path: Path) -> list[Any]:
    """Returns the whole lines that a log has so far."""
    return json_lines(path.read_bytes().rpartition(b"\n")[0].decode()) if path.exists() else []


def origins_behind(port: int, requests: int = 12) -> set[int]:
    """Returns the ports of the nginx servers that answer some requests."""
    replies = [ask(port, request("/port")) for _ in range(requests)]
    return {int(answer.body) for answer in replies if answer.status == 200}


def wait_for_close(client: Wire) -> None:
    """Reads until the connection is closed or reset."""
    with suppress(ConnectionResetError):
        client.read_to_end()


class Metrics:
    """Give `address` to a graph as METRICS. Names here lack `weir_proxy_` and `_total`."""

    def __init__(self) -> None:
        self.port = free_port()
        self.address = f"{LOOPBACK}:{self.port}"

    def page(self) -> str:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.address}/metrics", timeout=PATIENCE_SECONDS) as page:
            return str(page.read().decode())

    def __getitem__(self, name: str) -> int:
        pattern = rf"^weir_proxy_{re.escape(name)}(?:_total)? (\d+)$"
        found = re.search(pattern, self.page(), re.MULTILINE)
        return int(found[1]) if found else -1

    def reaches(self, name: str, least: int = 1) -> int:
        """Waits until a value is at least `least`, and returns it."""
        eventually(lambda: self[name] >= least, f"{name} to reach {least}")
        return self[name]


class Load:
    """Clients that send GETs for the length of a `with` block, at whose end none may have failed.

    Each request has a path of its own, which the reply's body must repeat. A client reconnects when
    a reply tells it to, and never repeats a request.
    """

    def __init__(self, port: int, clients: int = 6) -> None:
        self.answered: list[tuple[str, str | None]] = []  # the path, and the reply's X-Origin
        self._port = port
        self._failures: list[str] = []
        self._must_stop = Event()
        self._threads = [Thread(target=self._run, args=[n], daemon=True) for n in range(clients)]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        try:
            self.advance()
        except AssertionError:
            self._must_stop.set()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._must_stop.set()
        for thread in self._threads:
            thread.join()
        assert not self._failures, self._failures

    def advance(self, requests: int = 60) -> Counter[int]:
        """Waits for so many more replies, and returns how many came from each nginx."""
        start = len(self.answered)
        eventually(lambda: self._failures or len(self.answered) >= start + requests, "replies")
        assert not self._failures, self._failures
        return Counter(int(origin or 0) for _, origin in self.answered[start:])

    def _run(self, client: int) -> None:
        paths = (f"/echo/{client}/{number}" for number in range(10**9))
        try:
            while not self._must_stop.is_set():
                with connect(self._port) as wire:
                    self._converse(wire, paths)
        except (OSError, CutShort, AssertionError) as error:
            self._failures.append(f"client {client}: {error!r}")

    def _converse(self, wire: Wire, paths: Iterator[str]) -> None:
        for _ in range(25):
            path = next(paths)
            answer = wire.ask(request(path))
            assert (answer.status, answer.body) == (200, path.encode()), (path, answer)
            self.answered.append((path, answer["X-Origin"]))
            if answer["Connection"] == "close" or self._must_stop.wait(0.003):
                return


def slow_reader(port: int) -> Wire:
    """Connects with a small window, and with small segments so that the kernel buffers little."""
    made = socket.socket()
    made.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    made.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1000)
    made.connect((LOOPBACK, port))
    return Wire(made)


@contextmanager
def crowd(
    port: int, size: int, data: bytes = b"", opener: Callable[[int], Wire] = connect
) -> Iterator[list[Wire]]:
    """Opens connections that each send `data`, and closes them at the end."""
    with ExitStack() as stack:
        clients = [stack.enter_context(opener(port)) for _ in range(size)]
        for client in clients:
            # The proxy may have closed it already, to stay within a limit.
            with suppress(ConnectionError):
                client.send(data)
        yield clients


DATA, HEADERS, PRIORITY, RST_STREAM, SETTINGS, _, PING, GOAWAY, WINDOW_UPDATE = range(9)
END_STREAM, END_HEADERS = 1, 4


class Frame(NamedTuple):
    kind: int
    flags: int = 0
    stream: int = 0
    payload: bytes = b""

    def __bytes__(self) -> bytes:
        header = struct.pack(">BBI", self.kind, self.flags, self.stream)
        return len(self.payload).to_bytes(3) + header + self.payload


PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes(Frame(SETTINGS))


def open_stream(stream: int, path: str = "/", method: str = "GET") -> bytes:
    """Returns the HEADERS frame of a request. Any method but GET leaves the stream open."""
    fields = {":method": method, ":scheme": "http", ":authority": "example.test", ":path": path}
    block = "".join(f"\0{chr(len(n))}{n}{chr(len(v))}{v}" for n, v in fields.items())
    flags = END_HEADERS | (END_STREAM if method == "GET" else 0)
    return bytes(Frame(HEADERS, flags, stream, block.encode()))


def next_frame(client: Wire, *kinds: int) -> Frame:
    """Skips to the next frame of one of these kinds."""
    while True:
        size = int.from_bytes(client.read(3))
        kind, flags, stream = struct.unpack(">BBI", client.read(6))
        frame = Frame(kind, flags, stream, client.read(size))
        if kind in kinds:
            return frame
