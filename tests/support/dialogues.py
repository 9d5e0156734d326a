"""Application messages, and connections that carry them in arbitrary segments."""

import struct
from collections.abc import Sequence
from itertools import pairwise
from random import Random

from support.connection import Connection

# Who speaks, "client" or "server", and what it says.
Dialogue = Sequence[tuple[str, bytes]]


def _sized(body: bytes, width: int) -> bytes:
    return len(body).to_bytes(width) + body


def client_hello(name: str) -> bytes:
    server_name = b"\0\0" + _sized(_sized(b"\0" + _sized(name.encode(), 2), 2), 2)
    padding = b"\0\x15" + _sized(bytes(200), 2)
    ciphers = _sized(bytes.fromhex("c02fc030"), 2)
    body = b"\3\3" + bytes(range(32)) + b"\0" + ciphers + b"\1\0" + _sized(padding + server_name, 2)
    return b"\x16\3\1" + _sized(b"\1" + _sized(body, 3), 2)


def dns_query(name: str) -> bytes:
    labels = b"".join(_sized(label.encode(), 1) for label in name.split("."))
    return struct.pack("!6H", 0x1234, 0x0100, 1, 0, 0, 0) + labels + b"\0\0\1\0\1"


def http_request(host: str, agent: str = "curl/8.5.0") -> bytes:
    return f"GET /index.html HTTP/1.1\r\nUser-Agent: {agent}\r\nHost: {host}\r\n\r\n".encode()


def http_response(server: str = "nginx/1.22.1") -> bytes:
    return f"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nServer: {server}\r\n\r\nok".encode()


def spoken(
    connection: Connection, dialogue: Dialogue, pieces: int = 1, disorder: Random | None = None
) -> list[bytes]:
    """A whole connection, with each message in `pieces` segments, or one for each of its bytes.

    `disorder` chooses the cuts, shuffles each message's segments, and sends one of them twice.
    """
    frames = connection.handshake()
    for speaker, message in dialogue:
        count = min(pieces, len(message))
        if disorder:
            cuts = sorted(disorder.sample(range(1, len(message)), count - 1))
        else:
            cuts = [len(message) * i // count for i in range(1, count)]
        end = getattr(connection, speaker)
        segments = [end.send(message[a:b]) for a, b in pairwise([0, *cuts, len(message)])]
        if disorder:
            segments.append(disorder.choice(segments))
            disorder.shuffle(segments)
        frames += segments
    return frames + connection.close()
