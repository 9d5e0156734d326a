"""A scripted origin server and a strict HTTP/1 client, for tests that need exact bytes."""

import http.client
import re
import socket
import ssl
import struct
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Thread
from typing import Self

from support.certificates import Certificate
from support.proxy import LOOPBACK, Proxy

PATIENCE_SECONDS = 20
# With these arguments a graph prints the counters of its FromClients, `clients`, when it ends.
PRINT_COUNTERS = ("-h", "clients.counters")
FIELD = re.compile(rb"([-!#$%&'*+.^_`|~0-9A-Za-z]+): ?([^\x00\r\n]*)\r\n")
Fields = list[tuple[str, str]]


class CutShort(Exception):
    """The other end closed the connection before the end of a message."""


@dataclass
class Message:
    """A request or a reply. `head` has the exact bytes, and `body` is without chunk framing."""

    head: bytes
    line: str
    fields: Fields
    body: bytes = b""
    trailers: Fields = field(default_factory=list)

    @property
    def method(self) -> str:
        return self.line.split(" ")[0]

    @property
    def target(self) -> str:
        return self.line.split(" ")[1]

    @property
    def status(self) -> int:
        return int(self.line.split(" ")[1])

    def values(self, name: str) -> list[str]:
        return [value for other, value in self.fields if other.lower() == name.lower()]

    def __getitem__(self, name: str) -> str | None:
        """Returns the value of a field, which must not be repeated."""
        values = self.values(name)
        assert len(values) <= 1, self.head
        return values[0] if values else None


class Wire:
    """One end of a connection. It reads HTTP/1 strictly, and `received` has all that came."""

    def __init__(self, connected: socket.socket) -> None:
        connected.settimeout(PATIENCE_SECONDS)
        self.socket = connected
        self.received = bytearray()
        self._taken = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, data: bytes) -> None:
        self.socket.sendall(data)

    def end_output(self) -> None:
        self.socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self.socket.close()

    def reset(self) -> None:
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()

    def read(self, size: int) -> bytes:
        while len(self.received) - self._taken < size:
            self._need_more()
        self._taken += size
        return bytes(self.received[self._taken - size : self._taken])

    def read_some(self) -> bytes:
        """Returns at least one byte, or none at the end of the stream."""
        if self._taken == len(self.received):
            self._receive()
        return self.read(len(self.received) - self._taken)

    def read_line(self) -> bytes:
        while (end := self.received.find(b"\n", self._taken)) < 0:
            self._need_more()
        return self.read(end + 1 - self._taken)

    def read_to_end(self) -> bytes:
        """Waits for an orderly close. A reset raises ConnectionResetError."""
        return b"".join(iter(self.read_some, b""))

    def read_head(self) -> Message:
        start = self._taken
        line = self.read_line()
        assert line.endswith(b"\r\n"), line
        fields = self._read_fields()
        return Message(
            bytes(self.received[start : self._taken]), line[:-2].decode("latin1"), fields
        )

    def read_body(self, message: Message) -> Message:
        length, coding = message["Content-Length"], message["Transfer-Encoding"]
        if coding is not None:
            assert (coding, length) == ("chunked", None), message.head
            message.body = b"".join(iter(self.read_chunk, b""))
            message.trailers = self._read_fields()
        elif length is not None:
            assert length.isdigit(), message.head
            message.body = self.read(int(length))
        elif message.line.startswith("HTTP/"):
            message.body = self.read_to_end()
        return message

    def read_reply(self, method: str = "GET") -> Message:
        """Returns the next reply, which may be an interim one."""
        head = self.read_head()
        assert re.fullmatch(r"HTTP/1\.[01] \d{3} .*", head.line), head.line
        has_body = method != "HEAD" and head.status >= 200 and head.status not in (204, 304)
        return self.read_body(head) if has_body else head

    def ask(self, data: bytes) -> Message:
        """Sends one request and returns its reply."""
        self.send(data)
        return self.read_reply(data.split(b" ")[0].decode("latin1"))

    def _read_fields(self) -> Fields:
        fields = []
        while (line := self.read_line()) != b"\r\n":
            found = FIELD.fullmatch(line)
            assert found, line
            fields.append((found[1].decode(), found[2].decode("latin1")))
        return fields

    def read_chunk(self) -> bytes:
        line = self.read_line()
        assert re.fullmatch(rb"[0-9a-fA-F]+\r\n", line), line
        data = self.read(int(line, 16))
        assert not data or self.read(2) == b"\r\n"
        return data

    def _receive(self) -> bool:
        data = self.socket.recv(1 << 18)
        self.received += data
        return bool(data)

    def _need_more(self) -> None:
        if not self._receive():
            raise CutShort(bytes(self.received[-200:]))


def connect(port: int, source: str = LOOPBACK, window: int | None = None) -> Wire:
    """Connects to a port on loopback. A small `window` makes the client a slow reader."""
    made = socket.socket()
    made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if window:
        made.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window)
    made.bind((source, 0))
    # A proxy can accept and reset a connection before this call returns. Its next use then fails.
    with suppress(ConnectionResetError):
        made.connect((LOOPBACK, port))
    return Wire(made)


def ask(port: int, data: bytes) -> Message:
    """Sends one request on a connection of its own, and returns the reply."""
    with connect(port) as client:
        return client.ask(data)


def _message(line: str, fields: Iterable[str], body: bytes | None) -> bytes:
    length = [] if body is None else [f"Content-Length: {len(body)}"]
    return "\r\n".join([line, *fields, *length, "", ""]).encode("latin1") + (body or b"")


def request(
    target: str = "/",
    *fields: str,
    method: str = "GET",
    body: bytes | None = None,
    host: str = "example.test",
    version: str = "1.1",
) -> bytes:
    """Each field is `Name: value`. A `body` brings its Content-Length with it."""
    return _message(f"{method} {target} HTTP/{version}", [f"Host: {host}", *fields], body)


def reply(body: bytes | None = b"", *fields: str, status: int = 200) -> bytes:
    """With None for `body`, it is only a head, without a Content-Length."""
    return _message(f"HTTP/1.1 {status} Status", fields, body)


def chunks(*parts: bytes, trailers: bytes = b"") -> bytes:
    """Returns a whole chunked body."""
    framed = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in parts)
    return framed + b"0\r\n" + trailers + b"\r\n"


Handler = Callable[[Wire, Message], bytes | None]


def echo(_: Wire, asked: Message) -> bytes:
    """Answers with the request's body, or with its target if it has no body."""
    body = asked.body or asked.target.encode("latin1")
    return reply(body).removesuffix(body) if asked.method == "HEAD" else reply(body)


class Origin:
    """A server with a thread for each connection. It stops at the end of a `with` block.

    `handler` gets each request, and returns the bytes to send. It may also wait, write to the
    connection or close it. With `reads_bodies` off, it is called as soon as the head has come.
    For a protocol other than HTTP, `serve` gets each whole connection instead.
    """

    def __init__(
        self,
        handler: Handler = echo,
        *,
        serve: Callable[[Wire], object] | None = None,
        reads_bodies: bool = True,
        tls: Certificate | None = None,
        listener: socket.socket | None = None,
    ) -> None:
        self.connections: list[Wire] = []
        self.requests: list[Message] = []
        self._handler = handler
        self._serve = serve or self.serve_http
        self._reads_bodies = reads_bodies
        self._context = None
        if tls:
            self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._context.load_cert_chain(tls.cert, tls.key)
        self._listener = listener or socket.create_server((LOOPBACK, 0), backlog=512)
        self.port: int = self._listener.getsockname()[1]
        self.address = f"{self._listener.getsockname()[0]}:{self.port}"
        self._failures: list[Exception] = []
        self._acceptor = Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def received(self) -> bytes:
        """All the bytes so far, one connection after another."""
        return b"".join(bytes(wire.received) for wire in self.connections)

    @property
    def targets(self) -> list[str]:
        return [asked.target for asked in self.requests]

    def stop(self) -> None:
        """Closes every connection, and raises the first error of a handler or of the parser."""
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        for wire in self.connections:
            with suppress(OSError):
                wire.socket.shutdown(socket.SHUT_RDWR)
        if self._failures:
            raise self._failures[0]

    def serve_http(self, wire: Wire) -> None:
        while True:
            asked = wire.read_head()
            if self._reads_bodies:
                wire.read_body(asked)
            self.requests.append(asked)
            if answer := self._handler(wire, asked):
                wire.send(answer)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                accepted = self._listener.accept()[0]
                accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.connections.append(wire := Wire(accepted))
                Thread(target=self._run, args=[wire], daemon=True).start()

    def _run(self, wire: Wire) -> None:
        try:
            with wire, suppress(OSError, CutShort):
                if self._context:
                    wire.socket = self._context.wrap_socket(wire.socket, server_side=True)
                self._serve(wire)
        except Exception as error:
            self._failures.append(error)


def scrape_counters(port: int) -> dict[str, int]:
    """Returns the counters from a graph's METRICS port. The page changes once a second."""
    client = http.client.HTTPConnection(LOOPBACK, port, timeout=PATIENCE_SECONDS)
    try:
        client.request("GET", "/metrics")
        page = client.getresponse().read().decode()
    finally:
        client.close()
    found = re.findall(r"^weir_proxy_(\w+)_total (\d+)$", page, re.MULTILINE)
    return {name: int(number) for name, number in found}


def final_counters(running: Proxy) -> dict[str, int]:
    """Stops a graph that was started with `PRINT_COUNTERS`, and returns its counters."""
    running.stop()
    found = re.findall(r"^(\w+) (\d+)$", running.stdout(), re.MULTILINE)
    assert found, running.stdout() + running.stderr()
    return {name: int(number) for name, number in found}


def write_graph(path: Path, text: str) -> Path:
    """Writes a graph to a file of its own, for a test that runs several or changes one."""
    path.write_text(f'require(package "weir");\n{text}\n')
    return path
