"""The ends of live HTTP transfers, as a program: `python http_peers.py ROLE PLAN`.

A plan is a JSON list of transfers. Whatever a receiver reads goes at once into a file.
"""

import contextlib
import gzip
import http.client
import http.server
import json
import random
import socket
import socketserver
import sys
import threading
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

Transfer = dict[str, Any]


def send_in_pieces(connection: socket.socket, transfer: Transfer) -> None:
    """Sends a prepared message, cut at seeded places, and reads until the other end closes."""
    data, cuts = Path(transfer["message"]).read_bytes(), random.Random(transfer["seed"])
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    while data:
        size = cuts.choice([1, 7, 60, 1000, 20_000])
        connection.sendall(data[:size])
        data = data[size:]
    if transfer["shuts_down"]:
        connection.shutdown(socket.SHUT_WR)


def reply(transfer: Transfer) -> Callable[[], None]:
    """A server that answers one request with a prepared message."""
    listener = socket.create_server((transfer["host"], transfer["port"]))

    def run() -> None:
        connection, _ = listener.accept()
        with connection, connection.makefile("rb") as request, contextlib.suppress(ConnectionError):
            while request.readline().strip():
                pass
            send_in_pieces(connection, transfer)
            request.read()

    return run


def request(transfer: Transfer) -> Callable[[], None]:
    """A client that sends a prepared message, and waits for the final status."""

    def run() -> None:
        address = (transfer["host"], transfer["port"])
        with socket.create_connection(address, source_address=("", transfer["source"])) as made:
            send_in_pieces(made, transfer)
            with made.makefile("rb") as answer:
                next(line for line in answer if line.startswith(b"HTTP/1.1 2"))

    return run


def download(transfer: Transfer) -> Callable[[], None]:
    """Python's client. It does not decode."""

    def run() -> None:
        connection = http.client.HTTPConnection(transfer["host"], transfer["port"])
        connection.request("GET", transfer.get("path", "/"))
        response = connection.getresponse()
        with Path(transfer["output"]).open("wb", buffering=0) as output:
            while data := response.read1(65_536):
                output.write(data)

    return run


def upload(transfer: Transfer) -> Callable[[], None]:
    """urllib. It sends bytes with a length, and an iterable in chunks."""

    def run() -> None:
        text = Path(transfer["message"]).read_bytes()
        pieces = [text[at : at + 5] for at in range(0, len(text), 5)]
        url = f"http://{transfer['host']}:{transfer['port']}{transfer['path']}"
        put = urllib.request.Request(url, pieces if transfer["chunks"] else text, method="PUT")
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(put).close()

    return run


class Handler(http.server.SimpleHTTPRequestHandler):
    """Serves files, and stores uploads as a small application would: by their length."""

    protocol_version = "HTTP/1.1"

    def do_PUT(self) -> None:
        left, body = int(self.headers.get("Content-Length", 0)), b""
        stored = Path("received") / self.path.rsplit("/", 1)[-1]
        stored.write_bytes(self.path.encode())
        while left and (data := self.rfile.read1(left)):
            left -= len(data)
            body += data
            stored.write_bytes(body)
        for _ in range(self.headers.get("Content-Encoding", "").count("gzip")):
            body = gzip.decompress(body)
            stored.write_bytes(body)
        self.send_response(201)
        self.send_header("Content-Length", "0")
        self.end_headers()


class Server(socketserver.ThreadingTCPServer):
    request_queue_size = 256


def serve(transfer: Transfer) -> Callable[[], None]:
    return Server((transfer["host"], transfer["port"]), Handler).serve_forever


def main(role: str, plan: str) -> int:
    prepare = {each.__name__: each for each in (reply, request, download, upload, serve)}[role]
    failures: list[threading.ExceptHookArgs] = []
    threading.excepthook = failures.append
    threads = [
        threading.Thread(target=prepare(transfer), name=str(transfer))
        for transfer in json.loads(Path(plan).read_text())
    ]
    print("ready", flush=True)
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for failure in failures:
        print(failure.thread, repr(failure.exc_value), file=sys.stderr)
    return len(failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
