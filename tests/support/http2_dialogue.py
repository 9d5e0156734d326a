"""One HTTP/2 connection with every kind of frame, on streams that overlap."""

import gzip
import struct

from support import http2 as h2
from support.http2 import PREFACE, frame, get, head, header_block, literal, settings

TEXT = b"".join(b"line %d\n" % n for n in range(900))
ZIPPED = gzip.compress(TEXT, mtime=0)
END = h2.END_HEADERS | h2.END_STREAM


def padded(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return frame(kind, flags | h2.PADDED, stream, b"\5" + payload + bytes(5))


UPLOAD = b"\x3f\xe1\x3f" + header_block([(b":method", b"PUT"), (b":path", b"/up")], added=True)
PUSHED = struct.pack("!I", 2) + b"\x82\x04" + literal(b"/pushed")
EVERYTHING = [
    ("client", PREFACE[:24] + settings({1: 8192, 0x0A0A: 1, 2: 1})),
    ("server", settings({3: 100}) + frame(h2.SETTINGS, 1, 0)),
    ("client", get(b"/zip", 1, (b"user-agent", b"u/1")) + frame(0x42, 0xFF, 1, b"unknown")),
    ("client", padded(h2.HEADERS, h2.HAS_PRIORITY, 3, b"\0\0\0\0\x0f" + UPLOAD[:9])),
    ("client", frame(h2.CONTINUATION, 0, 3, UPLOAD[9:12])),
    ("client", frame(h2.CONTINUATION, h2.END_HEADERS, 3, UPLOAD[12:]) + get(b"/cut", 5)),
    ("server", head(3, status=b"100") + padded(h2.PUSH_PROMISE, h2.END_HEADERS, 1, PUSHED)),
    ("client", padded(h2.DATA, 0, 3, b"up") + frame(h2.DATA, h2.END_STREAM, 3, b"load")),
    ("server", head(1, (b"content-encoding", b"gzip")) + head(5) + head(2)),
    ("server", frame(h2.DATA, 0, 1, ZIPPED[:99]) + frame(h2.DATA, 0, 5, b"part")),
    ("server", frame(h2.DATA, h2.END_STREAM, 2, b"pushed") + padded(h2.DATA, 0, 1, ZIPPED[99:])),
    ("server", frame(h2.HEADERS, END, 1, header_block([(b"grpc-status", b"0")]))),
    ("client", frame(h2.WINDOW_UPDATE, 0, 5, struct.pack("!I", 999))),
    ("client", h2.cancel(5) + frame(h2.PING, 0, 0, bytes(8))),
    ("server", frame(h2.DATA, 0, 5, b"late") + frame(h2.HEADERS, END, 3, b"\x89")),
    ("client", frame(h2.GOAWAY, 0, 0, struct.pack("!II", 2, 11))),
]
