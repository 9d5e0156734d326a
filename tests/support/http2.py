"""Writes HTTP/2 frames by hand, so that a request may hold what no client library would send."""

import struct
from collections.abc import Iterable
from typing import Literal

from support.origin import Wire

DATA, HEADERS, RST_STREAM, SETTINGS, GOAWAY = 0, 1, 3, 4, 7
END_STREAM, END_HEADERS = 1, 4
CANCEL = 8


def frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack("!BBI", kind, flags, stream) + payload


PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0)


def _literal(text: bytes) -> bytes:
    """Returns a string in HPACK's plain form, whose length has seven bits in each byte."""
    if len(text) < 127:
        return bytes([len(text)]) + text
    length, rest = [127], len(text) - 127
    while rest >= 128:
        length.append(128 | rest % 128)
        rest //= 128
    return bytes([*length, rest]) + text


def request(fields: Iterable[tuple[bytes, bytes]], body: bytes = b"", stream: int = 1) -> bytes:
    block = b"".join(b"\0" + _literal(name) + _literal(value) for name, value in fields)
    if not body:
        return frame(HEADERS, END_HEADERS | END_STREAM, stream, block)
    return frame(HEADERS, END_HEADERS, stream, block) + frame(DATA, END_STREAM, stream, body)


def cancel(stream: int) -> bytes:
    return frame(RST_STREAM, 0, stream, CANCEL.to_bytes(4, "big"))


def read_outcome(wire: Wire, stream: int = 1) -> bytes | Literal["reset", "goaway"]:
    """Reads until a stream has ended, and returns the body of its reply if that is whole."""
    body = b""
    while True:
        size = int.from_bytes(wire.read(3), "big")
        kind, flags, owner = struct.unpack("!BBI", wire.read(6))
        payload = wire.read(size)
        if kind == GOAWAY:
            return "goaway"
        if owner != stream:
            continue
        if kind == RST_STREAM:
            return "reset"
        if kind == DATA:
            body += payload
        if kind in (DATA, HEADERS) and flags & END_STREAM:
            return body
