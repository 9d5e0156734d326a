"""Scripted SCTP associations."""

import struct
from functools import reduce

from support.headers import ethernet, ip, is_ipv6, packed

SCTP = 132
CLIENT, SERVER = ("10.0.0.1", 40000), ("10.0.0.2", 5000)
DATA, INIT, INIT_ACK, SACK, HEARTBEAT, HEARTBEAT_ACK, ABORT, SHUTDOWN, SHUTDOWN_ACK = range(9)
COOKIE_ECHO, COOKIE_ACK, SHUTDOWN_COMPLETE = 10, 11, 14
ENDS, BEGINS, UNORDERED = 1, 2, 4
COOKIE = b"cookie"
WINDOW = 2**20

_CRC32C = [
    reduce(lambda crc, _: crc >> 1 ^ 0x82F63B78 * (crc & 1), range(8), byte) for byte in range(256)
]


def _crc32c(data: bytes) -> bytes:
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ _CRC32C[crc & 0xFF ^ byte]
    return (crc ^ 0xFFFFFFFF).to_bytes(4, "little")


def parameter(kind: int, value: bytes) -> bytes:
    return struct.pack("!HH", kind, 4 + len(value)) + value + bytes(-len(value) % 4)


def chunk(kind: int, value: bytes = b"", flags: int = 0) -> bytes:
    return parameter(kind << 8 | flags, value)


def sctp(source_port: int, destination_port: int, tag: int, chunks: bytes) -> bytes:
    header = struct.pack("!HHI", source_port, destination_port, tag)
    return header + _crc32c(header + bytes(4) + chunks) + chunks


class Endpoint:
    """Its methods make chunks, and `send` puts any number of them into a frame."""

    peer: "Endpoint"

    def __init__(self, address: tuple[str, int], tag: int, tsn: int) -> None:
        self.host, self.port = address
        self.other_hosts: list[str] = []
        self.tag = tag  # that it expects
        self.tsn = tsn  # of its next DATA chunk
        self._ssns: dict[int, int] = {}

    def send(
        self, *chunks: bytes, tag: int | None = None, path: tuple[str, str] | None = None
    ) -> bytes:
        tag = self.peer.tag if tag is None else tag
        message = sctp(self.port, self.peer.port, tag, b"".join(chunks))
        return ethernet(ip(*(path or (self.host, self.peer.host)), SCTP, message))

    def init(self, kind: int = INIT) -> bytes:
        parameters = [parameter(5 + is_ipv6(host), packed(host)) for host in self.other_hosts]
        cookie = parameter(7, COOKIE + bytes(2)) if kind == INIT_ACK else b""
        fixed = struct.pack("!IIHHI", self.tag, WINDOW, 16, 16, self.tsn)
        return chunk(kind, fixed + b"".join(parameters) + cookie)

    def data(
        self,
        message: bytes,
        stream: int = 0,
        *,
        size: int = 1200,
        unordered: bool = False,
        ppid: int = 0,
    ) -> list[bytes]:
        """The fragments of one message."""
        ssn = self._ssns.get(stream, 0)
        self._ssns[stream] = ssn + (not unordered)
        chunks = []
        for at in range(0, len(message), size):
            flags = UNORDERED * unordered | BEGINS * (at == 0) | ENDS * (at + size >= len(message))
            header = struct.pack("!IHHI", self.tsn, stream, ssn % 2**16, ppid)
            chunks.append(chunk(DATA, header + message[at : at + size], flags))
            self.tsn = (self.tsn + 1) % 2**32
        return chunks

    def say(self, message: bytes, stream: int = 0, *, size: int = 1200) -> list[bytes]:
        """A frame for each fragment."""
        return [self.send(fragment) for fragment in self.data(message, stream, size=size)]

    def sack(self) -> bytes:
        """For all that the peer has made."""
        return chunk(SACK, struct.pack("!II4x", (self.peer.tsn - 1) % 2**32, WINDOW))


class Association:
    def __init__(
        self,
        client: tuple[str, int] = CLIENT,
        server: tuple[str, int] = SERVER,
        *,
        tags: tuple[int, int] = (0xC1, 0x5E),
        tsns: tuple[int, int] = (1000, 5000),
    ) -> None:
        self.client, self.server = map(Endpoint, (client, server), tags, tsns)
        self.client.peer, self.server.peer = self.server, self.client

    def handshake(self) -> list[bytes]:
        return [
            self.client.send(self.client.init(), tag=0),
            self.server.send(self.server.init(INIT_ACK)),
            self.client.send(chunk(COOKIE_ECHO, COOKIE + bytes(2))),
            self.server.send(chunk(COOKIE_ACK)),
        ]

    def close(self) -> list[bytes]:
        return [
            self.client.send(chunk(SHUTDOWN, ((self.server.tsn - 1) % 2**32).to_bytes(4))),
            self.server.send(chunk(SHUTDOWN_ACK)),
            self.client.send(chunk(SHUTDOWN_COMPLETE)),
        ]
