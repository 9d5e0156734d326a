"""Writes HTTP/2 frames by hand, so that a request may hold what no client library would send."""

import struct
from collections.abc import Iterable, Mapping
from typing import Literal

from support.origin import Wire

DATA, HEADERS, PRIORITY, RST_STREAM, SETTINGS, PUSH_PROMISE = range(6)
PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = range(6, 10)
END_STREAM, END_HEADERS, PADDED, HAS_PRIORITY = 1, 4, 8, 0x20
Fields = Iterable[tuple[bytes, bytes]]
CANCEL = 8


def frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack("!BBI", kind, flags, stream) + payload


PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0)


def integer(first: int, prefix_bits: int, value: int) -> bytes:
    """Returns a number in HPACK's form, which begins in the low bits of the byte `first`."""
    mask = (1 << prefix_bits) - 1
    if value < mask:
        return bytes([first | value])
    value, rest = value - mask, b""
    while value >= 0x80:
        value, rest = value >> 7, rest + bytes([0x80 | value & 0x7F])
    return bytes([first | mask]) + rest + bytes([value])


def literal(text: bytes) -> bytes:
    return integer(0, 7, len(text)) + text


def header_block(fields: Fields, *, added: bool = False) -> bytes:
    """With `added`, each field goes into the dynamic table, whose newest entry is number 62."""
    first = b"\x40" if added else b"\0"
    return b"".join(first + literal(name) + literal(value) for name, value in fields)


def request(fields: Fields, body: bytes = b"", stream: int = 1) -> bytes:
    block = header_block(fields)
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


def get(path: bytes, stream: int = 1, *fields: tuple[bytes, bytes]) -> bytes:
    """As real clients do, it takes `:method` from the static table."""
    block = b"\x82" + header_block([(b":path", path), (b":authority", b"H.example:81"), *fields])
    return frame(HEADERS, END_HEADERS | END_STREAM, stream, block)


def head(stream: int = 1, *fields: tuple[bytes, bytes], status: bytes = b"200") -> bytes:
    """The head of a response whose stream goes on."""
    return frame(HEADERS, END_HEADERS, stream, b"\x08" + literal(status) + header_block(fields))


def ok(body: bytes, stream: int = 1, *fields: tuple[bytes, bytes]) -> bytes:
    return head(stream, *fields) + frame(DATA, END_STREAM, stream, body)


def settings(values: Mapping[int, int]) -> bytes:
    return frame(SETTINGS, 0, 0, b"".join(struct.pack("!HI", *pair) for pair in values.items()))
