"""Scripted TCP connections."""

from collections.abc import Callable
from ipaddress import ip_address

from support.headers import TCP, ethernet, ip, is_ipv6, packed, tcp

CLIENT = ("10.0.0.1", 40000)
SERVER = ("10.0.0.2", 80)


class End:
    """One end of a connection. Offsets count its stream's bytes from 0."""

    peer: "End"

    def __init__(
        self, address: tuple[str, int], isn: int, link: Callable[[bytes], bytes], options: bytes
    ) -> None:
        self.address = address
        self.isn = isn
        self.link = link
        self.options = options
        self.bad_checksum = False
        self.sent = 0  # just past the highest offset so far; a FIN counts as one

    def send(
        self,
        data: bytes = b"",
        *,
        at: int | None = None,
        ack: int | None = None,
        flags: str = "PA",
        options: bytes = b"",
    ) -> bytes:
        """A frame with `data` at offset `at` that acknowledges the peer's stream up to `ack`.

        By default it follows all that this end has sent, and acknowledges all that the peer has.
        """
        at = self.sent if at is None else at
        ack = self.peer.sent if ack is None else ack
        self.sent = max(self.sent, at + len(data) + ("F" in flags))
        segment = tcp(
            self.address,
            self.peer.address,
            self.isn + at + ("S" not in flags),
            self.peer.isn + 1 + ack if "A" in flags else 0,
            flags,
            data,
            options=self.options + options,
            bad_checksum=self.bad_checksum,
        )
        return self.link(ip(self.address[0], self.peer.address[0], TCP, segment))

    def ack(self, upto: int | None = None) -> bytes:
        return self.send(ack=upto, flags="A")

    def fin(self) -> bytes:
        return self.send(flags="FA")

    def rst(self) -> bytes:
        return self.send(flags="RA")

    @property
    def stream_name(self) -> str:
        """The file in which StreamDump puts what this end sends."""
        return stream_name(self.address, self.peer.address)


class Connection:
    """`link` frames each datagram, and `options` go into every TCP header."""

    def __init__(
        self,
        client: tuple[str, int] = CLIENT,
        server: tuple[str, int] = SERVER,
        *,
        client_isn: int = 1000,
        server_isn: int = 5000,
        link: Callable[[bytes], bytes] = ethernet,
        options: bytes = b"",
    ) -> None:
        self.client = End(client, client_isn, link, options)
        self.server = End(server, server_isn, link, options)
        self.client.peer, self.server.peer = self.server, self.client

    def handshake(self) -> list[bytes]:
        return [self.client.send(flags="S"), self.server.send(flags="SA"), self.client.ack()]

    def close(self) -> list[bytes]:
        return [self.client.fin(), self.server.fin(), self.client.ack()]

    def exchange(self, request: bytes, reply: bytes) -> list[bytes]:
        """A whole connection in nine frames."""
        return [
            *self.handshake(),
            self.client.send(request),
            self.server.ack(),
            self.server.send(reply),
            *self.close(),
        ]


def capture_r(connection: Connection | None = None) -> list[bytes]:
    """Capture R, the tests' reference: `hello` one way and `world!` the other."""
    return (connection or Connection()).exchange(b"hello", b"world!")


def numbered(count: int) -> list[Connection]:
    """Connections from as many different clients to one server."""
    first = ip_address("10.1.0.0")
    return [Connection((str(first + number), CLIENT[1])) for number in range(count)]


def stream_name(src: tuple[str, int], dst: tuple[str, int]) -> str:
    """What tcpflow calls the stream from `src` to `dst`."""

    def name(host: str, port: int) -> str:
        if is_ipv6(host):
            return f"{ip_address(host)}.{port:05}"
        return "{:03}.{:03}.{:03}.{:03}.{:05}".format(*packed(host), port)

    return f"{name(*src)}-{name(*dst)}"


TO_SERVER = stream_name(CLIENT, SERVER)
TO_CLIENT = stream_name(SERVER, CLIENT)
R_STREAMS = {TO_SERVER: b"hello", TO_CLIENT: b"world!"}
