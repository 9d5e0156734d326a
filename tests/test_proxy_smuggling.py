"""Sends mutated requests through a tap to real HTTP parsers, which must agree with the tap.

If a server accepted a request that the tap did not see in the same form, no rule could block it.
"""

import os
import random
import socket
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from importlib.util import find_spec

import pytest

from support import http2
from support.network import system_tool
from support.origin import (
    PRINT_COUNTERS,
    CutShort,
    Origin,
    Wire,
    chunks,
    connect,
    final_counters,
    reply,
    request,
)
from support.proxy import LOOPBACK, free_port

SEED = int(os.environ.get("WEIR_SMUGGLING_SEED", "1"))
CASES = int(os.environ.get("WEIR_SMUGGLING_CASES", "400"))
GRAPH = """
    require(package "weir");
    clients :: FromClients($LISTEN) -> FrameHTTP -> InspectStream(tap) -> ToServers(web);
    web :: ServerPool($BACKENDS, RETRIES 0, REPLY_TIMEOUT 2s);
    tap :: FromProxy -> FlowClassifier(INLINE true) -> TCPReassembler
      -> all :: EventDispatcher -> ToProxy(tap);
    StreamDump(all.data, streams);
"""

# Each of these servers prints a line for a request that it has read to its end. The line has the
# method, the target and the body in hexadecimal, separated by commas.
HTTP_SERVER = """
import http.server, os, socketserver, sys
class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def __getattr__(self, name):
        return self.answer
    def answer(self):
        if "Transfer-Encoding" in self.headers:
            return self.send_error(411)
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) == length:
            parts = [*self.raw_requestline.split()[:2], body]
            os.write(1, ",".join(part.hex() for part in parts).encode() + b"\\n")
            self.wfile.write(b"HTTP/1.1 204 No Content\\r\\n\\r\\n")
socketserver.ThreadingTCPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
H11 = """
import h11, os, socketserver, sys
class Handler(socketserver.BaseRequestHandler):
    def handle(self):
        parser = h11.Connection(h11.SERVER)
        while not isinstance(event := parser.next_event(), h11.ConnectionClosed):
            if event is h11.NEED_DATA:
                parser.receive_data(self.request.recv(65536))
            elif isinstance(event, h11.Request):
                parts = [event.method, event.target, b""]
            elif isinstance(event, h11.Data):
                parts[2] += event.data
            else:
                os.write(1, ",".join(part.hex() for part in parts).encode() + b"\\n")
                self.request.sendall(parser.send(h11.Response(status_code=204, headers=[])))
                parser.send(h11.EndOfMessage())
                parser.start_next_cycle()
socketserver.ThreadingTCPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
NODE = """
require("http").createServer((request, reply) => {
  const body = [];
  request.on("data", (data) => body.push(data)).on("end", () => {
    const parts = [request.method, request.url].map((text) => Buffer.from(text, "latin1"));
    console.log([...parts, Buffer.concat(body)].map((part) => part.toString("hex")).join());
    reply.writeHead(204).end();
  });
}).listen(process.argv[1], "127.0.0.1");
"""
GO = """
package main
import ("fmt"; "io"; "net/http"; "os")
func main() {
    http.ListenAndServe("127.0.0.1:"+os.Args[1], http.HandlerFunc(
        func(reply http.ResponseWriter, request *http.Request) {
            if body, err := io.ReadAll(request.Body); err == nil {
                fmt.Printf("%x,%x,%x\\n", request.Method, request.RequestURI, body)
                reply.WriteHeader(204)
            }
        }))
}
"""
HAPROXY = """
global
    nbthread 1
    maxconn 200
listen front
    mode http
    timeout connect 20s
    timeout client 20s
    timeout server 20s
    bind 127.0.0.1:{port}
    server origin {origin}
"""

FIELDS = [
    *[f"Content-Length: {value}" for value in ("0", "4", "04", "+4", "4, 4", "4 4", "0x4", "")],
    *[f"Transfer-Encoding: {value}" for value in ("chunked", "CHUNKED", "identity", "x, chunked")],
    *["Transfer_Encoding: chunked", "Content_Length: 0", "Transfer-Encoding : chunked"],
    *["Content.Length: 0", "X: 1\r\n Content-Length: 0", "X: 1\x85Content-Length: 0"],
    *[f"Connection: {value}" for value in ("Content-Length", "Transfer-Encoding", "Host", "close")],
    *["Connection: upgrade\r\nUpgrade: websocket", "Connection: upgrade\r\nUpgrade: h2c"],
    *["Expect: 100-continue", "Expect: x 100-continue", "Host: other.test", "Trailer: X"],
    "Sec-WebSocket-Key1: 1",
]
FRAGMENTS = [
    *[bytes([byte]) for byte in b'\r\n\0\t\v\f :;,"\\%#?/-+0aF\x7f\x85\xa0\xff'],
    *[b"\r\n", b"\r\n\r\n", b"\r\n ", b"0\r\n\r\n", b";a=b", b"%0d%0a", b"f" * 16, b" HTTP/1.1"],
]
METHODS = ["POST", "POST", "POST", "PUT", "GET", "GET", "HEAD", "DELETE", "OPTIONS"]


def mutated(data, chance):
    """Inserts, replaces or deletes a few bytes, most often beside one that delimits something."""
    delimiters = [at for at, byte in enumerate(data) if byte in b"\r\n: "]
    is_aimed = delimiters and chance.random() < 0.7
    at = chance.choice(delimiters) if is_aimed else chance.randrange(len(data) + 1)
    at += chance.randrange(2)
    return data[:at] + chance.choice([*FRAGMENTS, b"", b""]) + data[at + chance.randrange(2) :]


def http1_case(number, chance):
    """Returns a request whose body looks like another request, and an ordinary one behind it."""
    inner = request(f"/inner/{number}")
    framing, body = chance.choice(
        [
            ([], b""),
            ([f"Content-Length: {len(inner)}"], inner),
            ([f"Content-Length: {len(inner) + 5}"], chunks() + inner),
            (["Transfer-Encoding: chunked"], chunks(b"body", inner)),
            (["Transfer-Encoding: chunked"], chunks(b"body", trailers=inner[:-2])),
        ]
    )
    fields = framing + chance.sample(FIELDS, chance.choice([0, 1, 1, 2]))
    chance.shuffle(fields)
    target = chance.choice(["", "", "", "http://other.test"]) + f"/outer/{number}?a=b"
    version = chance.choice(["1.1"] * 9 + ["1.0"])
    data = request(target, *fields, method=chance.choice(METHODS), version=version) + body
    for _ in range(chance.choice([0, 0, 1, 1, 2])):
        data = mutated(data, chance)
    return data + request(f"/behind/{number}", method="POST", body=b"behind")


def http2_case(number, chance):
    """Returns the frames of one request, whose fields may hold any bytes."""
    inner = request(f"/inner/{number}")
    body = chance.choice([b"", inner, chunks() + inner])
    texts = [f":method: {chance.choice(METHODS)}", ":scheme: http", ":authority: example.test"]
    texts += [f":path: /outer/{number}", "x: 1"]
    texts += chance.choice([[], [f"content-length: {len(body)}"]])
    texts += [text.lower() for text in chance.sample(FIELDS, chance.choice([0, 0, 1]))]
    strings = [part.encode("latin1") for text in texts for part in text.split(": ", 1)]
    if chance.random() < 0.6:
        at = chance.randrange(len(strings))
        strings[at] = chance.choice(
            [mutated(strings[at], chance), strings[at] + b"\r\n\r\n" + inner]
        )
    return http2.request(zip(strings[::2], strings[1::2], strict=True), body)


def send_http1(port, data):
    with connect(port) as client:
        client.send(data)
        client.end_output()
        with suppress(ConnectionResetError):
            client.read_to_end()


def send_http2(port, data):
    with connect(port) as client:
        client.send(http2.PREFACE + data)
        http2.read_outcome(client)


def summary(message):
    return message.method.encode("latin1"), message.target.encode("latin1"), message.body


def whole_requests(stream):
    """Parses strictly what the tap saw of one flow. A request that was cut short is left out."""
    ours, theirs = socket.socketpair()
    theirs.close()
    with Wire(ours) as wire, suppress(CutShort):
        wire.received += stream
        while True:
            yield summary(wire.read_body(wire.read_head()))


def required(program):
    return system_tool(program) or pytest.skip(f"{program} is not installed")


def command_of(name, directory):
    if name == "http.server":
        return [sys.executable, "-c", HTTP_SERVER]
    if name == "h11":
        if not find_spec("h11"):
            pytest.skip("h11 is not installed")
        return [sys.executable, "-c", H11]
    if name == "llhttp":
        return [required("node"), "-e", NODE]
    (directory / "server.go").write_text(GO)
    # h2spec is built without cgo too, so Go's cache already holds the standard library.
    environment = {**os.environ, "CGO_ENABLED": "0"}
    build = [required("go"), "build", "server.go"]
    subprocess.run(build, cwd=directory, env=environment, check=True)
    return [directory / "server"]


@pytest.fixture(params=["nginx", "haproxy", "http.server", "h11", "llhttp", "go"])
def parser(request, servers, tmp_path):
    """Gives a server's port, and a function that returns the requests which it has accepted."""
    port = free_port()
    if request.param not in ("nginx", "haproxy"):
        server = servers.start([*command_of(request.param, tmp_path), port], port)
        yield (
            port,
            lambda: [
                tuple(map(bytes.fromhex, line.split(","))) for line in server.stdout.splitlines()
            ],
        )
        return
    # These two show how they have read a request by passing it on.
    with Origin(lambda *_: reply(None, status=204)) as origin:
        if request.param == "nginx":
            directives = f"location / {{ proxy_pass http://{origin.address}; }}"
            port = request.getfixturevalue("nginx")(directives).port
        else:
            (tmp_path / "haproxy.cfg").write_text(HAPROXY.format(port=port, origin=origin.address))
            servers.start([required("haproxy"), "-db", "-f", "haproxy.cfg"], port)
        yield port, lambda: list(map(summary, origin.requests))


def test_a_server_accepts_only_requests_that_the_tap_saw(proxy, parser, tmp_path):
    port, accepted_requests = parser
    running = proxy(GRAPH, *PRINT_COUNTERS, BACKENDS=f"{LOOPBACK}:{port}")
    chance = random.Random(SEED)
    for number in range(CASES):
        if number % 4:
            send_http1(running.port, http1_case(number, chance))
        else:
            send_http2(running.port, http2_case(number, chance))
    counters = final_counters(running)

    streams = (tmp_path / "streams").glob(f"*-*.{running.port:05}*")
    seen = Counter(found for path in streams for found in whole_requests(path.read_bytes()))
    accepted = Counter(accepted_requests())
    assert list(accepted - seen) == []
    # A server that read a longer body than the tap did would wait for the rest of it.
    assert counters["reply_timeouts"] == 0
    # The comparison means something only if many requests were refused and many got through.
    assert counters["malformed"] > CASES / 5
    assert sum(b"/inner/" in body for _, _, body in accepted) > CASES / 20
