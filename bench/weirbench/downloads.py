"""Clients that download one file again and again, on a new connection each time.

It runs in the clients' namespace, and prints the downloads as JSON. Its arguments are a port, the
file that each reply must equal, the seconds to run for, and the address of each client.
"""

import gzip
import http.client
import json
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from support.network import SERVER

FIELDS = {"Accept-Encoding": "gzip", "Connection": "close"}


class Download(NamedTuple):
    source: str
    ended_at: float
    seconds: float
    size: int


def download(source: str, port: int, file: Path, deadline: float) -> bytes:
    """Raises `TimeoutError` at the deadline."""
    connection = http.client.HTTPConnection(SERVER, port, deadline - time.monotonic(), (source, 0))
    with closing(connection):
        connection.request("GET", f"/{file.name}", headers=FIELDS)
        reply, parts = connection.getresponse(), []
        while part := reply.read1(1 << 20):
            parts.append(part)
            if time.monotonic() > deadline:
                raise TimeoutError
    return b"".join(parts)


def keep_downloading(
    source: str, port: int, file: Path, start: float, end: float
) -> list[Download]:
    expected = file.read_bytes()
    # Decompressing every reply would take the processor from the server. So all but the first are
    # checked by the checksum and the size at their end.
    trailer = zlib.crc32(expected).to_bytes(4, "little") + len(expected).to_bytes(4, "little")
    done: list[Download] = []
    with suppress(TimeoutError):
        while (began := time.monotonic()) < end - 0.01:
            body = download(source, port, file, end)
            now = time.monotonic()
            is_gzip = body.endswith(trailer) and (done or gzip.decompress(body) == expected)
            if not is_gzip and body != expected:
                sys.exit(f"a reply of {len(body):,} bytes is not {file.name}")
            done.append(Download(source, now - start, now - began, len(body)))
    return done


def main(port: str, file: str, seconds: str, *sources: str) -> None:
    start = time.monotonic()
    job = (int(port), Path(file), start, start + float(seconds))
    with ThreadPoolExecutor(len(sources)) as pool:
        clients = [pool.submit(keep_downloading, source, *job) for source in sources]
    print(json.dumps([each for client in clients for each in client.result()]))


if __name__ == "__main__":
    main(*sys.argv[1:])
