"""The many ways in which an HTTP message can carry a text."""

import gzip
import subprocess
import zlib
from collections.abc import Callable
from dataclasses import dataclass

WORD = b"FORBIDDEN"
RULES = """
drop tcp any any -> any any (msg:"down"; flow:to_client; file_data; content:"FORBIDDEN"; sid:1;)
drop tcp any any -> any any (msg:"up"; content:"FORBIDDEN"; http_client_body; sid:2;)
drop tcp any any -> any any (msg:"uri"; content:"FORBIDDEN"; http_uri; sid:3;)
"""
OK = b"HTTP/1.1 200 OK"
PUT = b"PUT /upload HTTP/1.1\r\nHost: a"
CHUNKED = b"Transfer-Encoding: chunked"


def brotli(text: bytes) -> bytes:
    return subprocess.check_output(["brotli", "--stdout", "--quality=5"], input=text)


def zstd(text: bytes) -> bytes:
    return subprocess.check_output(["zstd", "--stdout", "--quiet"], input=text)


def gzipped(text: bytes) -> bytes:
    return gzip.compress(text, mtime=0)


def raw_deflate(text: bytes) -> bytes:
    return zlib.compress(text)[2:-4]


def reserved_flag(text: bytes) -> bytes:
    packed = gzipped(text)
    return packed[:3] + b"\x20" + packed[4:]


def halves(text: bytes) -> tuple[bytes, bytes]:
    """Cut inside the word, if it is there."""
    at = text.find(WORD) + 4 if WORD in text else len(text) // 2
    return text[:at], text[at:]


def chunks(text: bytes, size: bytes = b"%x", end: bytes = b"\r\n", trailer: bytes = b"") -> bytes:
    framed = b"".join(size % len(half) + end + half + end for half in halves(text))
    return framed + b"0" + end + trailer + end


def message(start: bytes, body: bytes, *headers: bytes, end: bytes = b"\r\n") -> bytes:
    """`%d` in a header stands for the body's length."""
    lines = [header % len(body) if b"%d" in header else header for header in headers]
    return end.join([start, *lines, b"", body])


def sized(start: bytes, body: bytes, *headers: bytes) -> bytes:
    return message(start, body, *headers, b"Content-Length: %d")


@dataclass(frozen=True)
class Form:
    """`build` takes a start line and a text. `readers` are the real programs that then get it."""

    build: Callable[[bytes, bytes], bytes]
    readers: str
    # Receivers disagree on it, so that it is blocked whatever the text.
    ambiguous: bool = False


def coded(label: bytes, encode: Callable[[bytes], bytes], readers: str = "curl") -> Form:
    return Form(
        lambda start, text: sized(start, encode(text), b"Content-Encoding: " + label), readers
    )


def framed(
    readers: str, *headers: bytes, encode: Callable[[bytes], bytes] = bytes, ambiguous: bool = False
) -> Form:
    return Form(lambda start, text: message(start, encode(text), *headers), readers, ambiguous)


def restarted(start: bytes, form: Form, readers: str) -> Form:
    """The same form after another start line."""
    return Form(lambda _, text: form.build(start, text), readers)


ALL = "curl http.client nginx http.server"
NO_SERVER = "curl http.client"
DECHUNKERS = "curl http.client nginx"
DECODERS = "curl http.server"

# For requests and responses alike.
FORMS = {
    "length": framed(ALL, b"Content-Length: %d"),
    "length_with_sign": framed("http.client http.server", b"Content-Length: +%d"),
    "length_twice": framed("curl http.client http.server", *[b"Content-Length: %d"] * 2),
    "longer_length_first": framed(
        "http.client http.server", b"Content-Length: %d", b"Content-Length: 3"
    ),
    # curl 7 takes the last length, and curl 8 refuses the response.
    "longer_length_last": framed("", b"Content-Length: 3", b"Content-Length: %d"),
    "folded_length": framed("http.client http.server", b"Content-Length:\r\n %d"),
    "length_after_bare_cr": framed("http.client http.server", b"X: y\rContent-Length: %d"),
    "length_with_underscore": framed("http.client http.server", b"Content-Length: 0_%d"),
    "bare_line_feeds": Form(
        lambda start, text: message(start, text, b"Content-Length: %d", end=b"\n"), ALL
    ),
    "long_head": framed(
        "curl http.client http.server", *[b"X-Pad: " + b"a" * 1000] * 70, b"Content-Length: %d"
    ),
    "chunks": framed(DECHUNKERS, CHUNKED, encode=chunks),
    "chunks_and_length": framed(NO_SERVER, b"Content-Length: 3", CHUNKED, encode=chunks),
    "chunk_extensions": framed(
        DECHUNKERS, CHUNKED, encode=lambda text: chunks(text, b'%x;a="b"', trailer=b"X: y\r\n")
    ),
    "padded_chunk_sizes": framed(DECHUNKERS, CHUNKED, encode=lambda text: chunks(text, b"%08X ")),
    "prefixed_chunk_sizes": framed(
        "http.client", CHUNKED, encode=lambda text: chunks(text, b" 0x%x")
    ),
    "chunks_with_bare_line_feeds": framed(
        "curl nginx", CHUNKED, encode=lambda text: chunks(text, end=b"\n")
    ),
    "junk_after_chunk_sizes": framed(
        "curl nginx", CHUNKED, encode=lambda text: chunks(text, b"%x junk"), ambiguous=True
    ),
    "underscore_in_chunk_sizes": framed(
        "http.client", CHUNKED, encode=lambda text: chunks(text, b"0_%x"), ambiguous=True
    ),
    "junk_after_chunks": framed(
        "http.client",
        CHUNKED,
        encode=lambda text: (
            b"".join(b"%x\r\n%s.." % (len(half), half) for half in halves(text)) + b"0\r\n\r\n"
        ),
        ambiguous=True,
    ),
    "chunks_declared_but_not_used": framed(
        "http.client http.server", b"Transfer-Encoding: chunked ", b"Content-Length: %d"
    ),
    "gzip": coded(b"gzip", gzipped, DECODERS),
    "x-gzip": coded(b"X-GZIP", gzipped),
    "gzip_members": coded(
        b"gzip", lambda text: b"".join(map(gzipped, halves(text))), "http.server"
    ),
    "gzip_reserved_flag": coded(b"gzip", reserved_flag, "http.server"),
    "gzip_twice": coded(b"gzip, gzip", lambda text: gzipped(gzipped(text)), DECODERS),
    "gzip_in_chunks": framed(
        "curl", b"Content-Encoding: gzip", CHUNKED, encode=lambda text: chunks(gzipped(text))
    ),
    "gzip_as_transfer_coding": framed(
        "", b"Transfer-Encoding: gzip, chunked", encode=lambda text: chunks(gzipped(text))
    ),
    "zlib": coded(b"deflate", zlib.compress),
    "zlib_labelled_gzip": coded(b"gzip", zlib.compress),
    "raw_deflate": coded(b"deflate", raw_deflate),
    "brotli": coded(b"br", brotli),
    "zstd": coded(b"zstd", zstd),
    "zstd_frames": coded(b"zstd", lambda text: b"".join(map(zstd, halves(text)))),
    "list_of_codings": coded(b"deflate,identity, br", lambda text: brotli(zlib.compress(text))),
    "repeated_codings": coded(b"zstd\r\nContent-Encoding: gzip", lambda text: gzipped(zstd(text))),
    "compressible": coded(b"gzip", lambda text: gzipped(b" " * 3_000_000 + text), DECODERS),
    **{
        f"text_labelled_{label}": coded(label.encode(), bytes, "http.client nginx")
        for label in ("gzip", "deflate", "br", "zstd", "x-unknown", "UTF-8")
    },
    "text_that_starts_like_brotli": coded(
        b"br", lambda text: b"Lorem " + text, "http.client nginx"
    ),
    "ascii_labelled_utf16": framed(
        ALL, b"Content-Type: text/html; charset=utf-16le", b"Content-Length: %d"
    ),
}

RESPONSE_FORMS = FORMS | {
    "until_close": framed(NO_SERVER),
    "blank_before_first_name": framed("http.client", b" Content-Length: 3"),
    "blank_before_chunks": framed("http.client", b" " + CHUNKED),
    "length_after_bad_header": framed("http.client", b"No colon", b"Content-Length: 3"),
    "unused_chunks_in_http_1_0": restarted(b"HTTP/1.0 200 OK", framed("", CHUNKED), ""),
    "chunks_in_http_1_0": restarted(b"HTTP/1.0 200 OK", FORMS["chunks"], NO_SERVER),
    "length_on_204": restarted(b"HTTP/1.1 204 None", FORMS["length"], ""),
    "gzip_on_304": restarted(b"HTTP/1.1 304 Same", FORMS["gzip"], ""),
    **{
        f"chunks_on_{status}": restarted(b"HTTP/1.1 %d X" % status, FORMS["chunks"], "http.client")
        for status in (101, 103, 204, 304)
    },
    "after_continue": restarted(b"HTTP/1.1 100 Go\r\n\r\n" + OK, FORMS["chunks"], NO_SERVER),
    "no_head": Form(lambda _, text: text, "curl"),
    "beyond_length": framed("", b"Content-Length: 3"),
}

REQUEST_FORMS = FORMS | {
    "after_blank_lines": restarted(b"\r\n\r\n" + PUT, FORMS["chunks"], "nginx"),
    "blank_before_first_name": restarted(
        b"PUT /upload HTTP/1.1", framed("", b" Content-Length: %d"), ""
    ),
    "odd_spaces": restarted(b"PUT\xa0/upload\x85HTTP/1.1", FORMS["length"], "http.server"),
    "expects_continue": framed("nginx http.server", b"Expect: 100-continue", b"Content-Length: %d"),
    "length_beyond_chunks": framed(
        "http.server", CHUNKED, b"Content-Length: %d", encode=lambda text: b"0\r\n\r\n" + text
    ),
}
