"""HTTP messages that hold the buffers of a rule."""

import gzip
import re
from dataclasses import dataclass

from support import http2

Buffers = dict[str, bytes]

# The buffers that hold the value of one header.
FIELDS = {
    "host": b"Host",
    "user_agent": b"User-Agent",
    "accept": b"Accept",
    "accept_lang": b"Accept-Language",
    "accept_enc": b"Accept-Encoding",
    "referer": b"Referer",
    "connection": b"Connection",
    "content_type": b"Content-Type",
    "server": b"Server",
    "location": b"Location",
}
FRAMING = re.compile(rb"(?i)content-length|(transfer|content)-encoding")
# HTTP/2 forbids these.
HOP_BY_HOP = (b"connection", b"keep-alive", b"proxy-connection", b"upgrade", b"te")
LARGEST_PADDED_BODY = 5000


@dataclass(frozen=True)
class Encoding:
    """Ways to write the same message in HTTP/1."""

    chunk: bool = False
    compress: bool = False
    escape: bool = False


def request(buffers: Buffers, encoding: Encoding) -> bytes:
    version = buffers.get("protocol", b"HTTP/1.1")
    line = b"%s %s %s" % (_method(buffers), _target(buffers, encoding.escape), version)
    lines = _lines(buffers, b"Cookie")
    if "has_host" not in buffers:
        lines.insert(0, b"Host: example.com")
    return _message([line, *lines], buffers.get("client_body", b""), encoding)


def response(buffers: Buffers, encoding: Encoding) -> bytes:
    status = buffers.get("stat_code", b"200") + b" " + buffers.get("stat_msg", b"OK")
    lines, body = _lines(buffers, b"Set-Cookie"), buffers.get("file", b"fine")
    if encoding.compress:
        lines, body = [b"Content-Encoding: gzip", *lines], gzip.compress(body, mtime=0)
    return _message([b"HTTP/1.1 " + status, *lines], body, encoding)


def http2_request(buffers: Buffers, stream: int) -> bytes:
    fields = _fields(buffers, b"Cookie")
    pseudo = {b":method": _method(buffers), b":scheme": b"http", b":path": _target(buffers, False)}
    pseudo[b":authority"] = dict(fields).get(b"host", b"example.com")
    others = [(name, value) for name, value in fields if name != b"host"]
    return http2.request([*pseudo.items(), *others], buffers.get("client_body", b""), stream)


def http2_response(buffers: Buffers, stream: int) -> bytes:
    fields = [(b":status", buffers.get("stat_code", b"200")), *_fields(buffers, b"Set-Cookie")]
    return http2.request(fields, buffers.get("file", b"fine"), stream)


def in_basic_buffers(buffers: Buffers, *, is_request: bool) -> Buffers:
    """Moves the buffers that only the newer dialects have into those that Snort 2 has."""
    buffers = dict(buffers)
    body = "client_body" if is_request else "file"
    if is_request and "file" in buffers:
        buffers[body] = buffers.get(body, b"") + buffers.pop("file")
    first, _, rest = buffers.get("start", b"").partition(b"\r\n")
    _split_start_line(buffers.get("request_line", buffers.get("response_line", first)), buffers)
    if (length := buffers.get("content_len", b"")).isdigit() and int(length) < LARGEST_PADDED_BODY:
        buffers[body] = buffers.get(body, b"").ljust(int(length), b"x")

    text = [b"%s: %s" % (FIELDS[name], buffers[name].strip()) for name in FIELDS if name in buffers]
    lines = re.split(rb"[\r\n]+", b"\r\n".join([*text, rest, buffers.get("header", b"")]))
    present = {line.partition(b":")[0].lower() for line in lines} | {b"cookie"}
    for name in re.findall(rb"[\w-]+", buffers.get("header_names", b"")):
        if name.lower() not in present:
            lines.append(name + b": example.com")
    order = buffers.get("header_names", b"")
    lines.sort(key=lambda line: order.find(b"\n" + line.partition(b":")[0]) % (len(order) + 1))
    # Snort 3's headers lack the last line's end, so a rule that has one needs another line.
    if re.search(rb"[^\n]\r\n\Z", buffers.get("header", b"")) and not order:
        lines.append(b"X-Last: 1")
    buffers["header"] = b"\r\n".join(lines)
    if re.search(rb"(?im)^host:", buffers["header"] + b"\n" + buffers.get("raw", b"")):
        buffers["has_host"] = b""
    return buffers


def _split_start_line(line: bytes, buffers: Buffers) -> None:
    if found := re.match(rb"(?:HTTP/1\.[01] )?(\d{3}) ?(.*)", line):
        buffers |= {"stat_code": found[1], "stat_msg": found[2] or b"OK"}
    elif line and (found := re.fullmatch(rb"(?s)(?:([A-Z]+) )?(.*?)(?: (HTTP/1\.[01])| )?", line)):
        parts = zip(("method", "uri", "protocol"), found.groups(), strict=True)
        buffers |= {name: part for name, part in parts if part}


def _method(buffers: Buffers) -> bytes:
    return buffers.get("method", b"POST" if buffers.get("client_body") else b"GET")


def _target(buffers: Buffers, escapes_letters: bool) -> bytes:
    uri = buffers.get("uri", b"/")
    uri = b"/" * (not uri.startswith(b"/")) + uri
    # Separators keep their meaning only as they are.
    escaped = rb"[^!-~]|(?<!%)(?<!%.)[a-z]" if escapes_letters else rb"[^!-~]"
    return re.sub(escaped, lambda found: b"%%%02x" % found[0][0], uri)


def _lines(buffers: Buffers, cookie_name: bytes) -> list[bytes]:
    text = b"\r\n".join([buffers.get("header", b""), buffers.get("raw", b"")])
    lines = [line for line in re.split(rb"[\r\n]+", text) if line]
    lines = [line if re.match(rb"[\w-]+:", line) else b"X-Note: " + line for line in lines]
    if "cookie" in buffers:
        lines.append(cookie_name + b": " + buffers["cookie"])
    return [line for line in lines if not FRAMING.match(line)]


def _fields(buffers: Buffers, cookie_name: bytes) -> list[tuple[bytes, bytes]]:
    parts = (line.partition(b":") for line in _lines(buffers, cookie_name))
    fields = [(name.lower(), value.strip()) for name, _, value in parts]
    return [(name, value) for name, value in fields if name not in HOP_BY_HOP]


def _message(lines: list[bytes], body: bytes, encoding: Encoding) -> bytes:
    if body and encoding.chunk:
        lines = [*lines, b"Transfer-Encoding: chunked"]
        chunks = [*(body[at : at + 3] for at in range(0, len(body), 3)), b""]
        body = b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in chunks)
    elif body:
        lines = [*lines, b"Content-Length: %d" % len(body)]
    return b"\r\n".join([*lines, b"", body])
