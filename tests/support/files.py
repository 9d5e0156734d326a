"""HTTP messages that carry files, and checks of what ExtractFiles makes of them."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

BOUNDARY = b"----cut"


def get(path: bytes = b"/file", host: bytes = b"example.org") -> bytes:
    return b"GET %s HTTP/1.1\r\nHost: %s\r\n\r\n" % (path, host)


def message(start_line: bytes, body: bytes, *headers: bytes) -> bytes:
    return b"\r\n".join([start_line, *headers, b"Content-Length: %d" % len(body), b"", body])


def ok(body: bytes, *headers: bytes) -> bytes:
    return message(b"HTTP/1.1 200 OK", body, *headers)


def content_range(whole: bytes, start: int, stop: int) -> bytes:
    return b"Content-Range: bytes %d-%d/%d" % (start, stop - 1, len(whole))


def partial(whole: bytes, start: int, stop: int, *headers: bytes) -> bytes:
    line = b"HTTP/1.1 206 Partial Content"
    return message(line, whole[start:stop], content_range(whole, start, stop), *headers)


def multipart(*parts: tuple[bytes, bytes]) -> bytes:
    """Each part is its headers and its content."""
    body = b"".join(b"--%s\r\n%s\r\n\r\n%s\r\n" % (BOUNDARY, *part) for part in parts)
    return body + b"--%s--\r\n" % BOUNDARY


def form(body: bytes) -> bytes:
    kind = b"Content-Type: multipart/form-data; boundary=" + BOUNDARY
    return message(b"POST /form HTTP/1.1", body, kind)


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def contents_in(folder: Path) -> set[bytes]:
    """The folder must hold nothing but private files, each named by its hash."""
    contents = set()
    for path in folder.iterdir():
        content = path.read_bytes()
        assert path.name == sha256(content)
        assert path.lstat().st_mode == 0o100600
        contents.add(content)
    return contents


def files_of(records: Iterable[Any]) -> list[Any]:
    """Their `fileinfo` objects. Only a whole file may have hashes, or be stored."""
    files = [record["fileinfo"] for record in records if record["event_type"] == "fileinfo"]
    for file in files:
        is_whole = file["state"] == "CLOSED"
        assert [name in file for name in ("md5", "sha1", "sha256")] == [is_whole] * 3
        assert not file["gaps"] if is_whole else not file["stored"]
    return files
