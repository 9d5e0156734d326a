"""HTTP/2 between real programs, and its records against tshark's fields."""

import json
import random
import selectors
import shutil
import socket
import subprocess
from collections import Counter

import pytest

from support.connection import Connection
from support.files import files_of, sha256
from support.host import TIMEOUT_SECONDS
from support.monitor import pick
from support.proxy import LOOPBACK

TEXT = b"".join(b"<p>paragraph %d</p>\n" % n for n in range(9000))
IMAGE = random.Random(1).randbytes(150_000)
DIRECTIVES = """
gzip on; dav_methods PUT; add_trailer X-Done yes;
location = /index.html { http2_push /image.bin; }
"""


def recorded(port, command):
    """Runs a client through a relay to a port, and returns the frames of its one connection."""
    c = Connection()
    frames = c.handshake()
    with socket.create_server((LOOPBACK, 0)) as listener, selectors.DefaultSelector() as selector:
        listener.settimeout(TIMEOUT_SECONDS)
        url = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        words = [str(word).replace("URL", url) for word in command]
        with (
            subprocess.Popen(words, stdout=subprocess.DEVNULL) as program,
            listener.accept()[0] as client,
            socket.create_connection((LOOPBACK, port)) as server,
        ):
            selector.register(client, selectors.EVENT_READ, (client, server, c.client))
            selector.register(server, selectors.EVENT_READ, (server, client, c.server))
            while True:
                source, target, end = selector.select(TIMEOUT_SECONDS)[0][0].data
                if not (data := source.recv(1400)):
                    break
                frames.append(end.send(data))
                target.sendall(data)
    assert program.returncode == 0
    return frames + c.close()


def headers_of_tshark(capture):
    fields = ["http2.header.name", "http2.header.value"]
    command = ["tshark", "-r", capture, "-d", "tcp.port==80,http2", "-T", "json"]
    output = subprocess.check_output([*command, *(f"-e{field}" for field in fields)])
    packets = [packet["_source"]["layers"] for packet in json.loads(output)]
    return Counter(
        pair for p in packets for pair in zip(*(p.get(f, []) for f in fields), strict=True)
    )


def headers_of_weir(records):
    lists = (
        r["http"].get(f"{kind}_headers", []) for r in records for kind in ("request", "response")
    )
    return Counter((h["name"], h["value"]) for listed in lists for h in listed if "name" in h)


CURL = ["curl", "-q", "-sSf", "--noproxy", "*", "--http2-prior-knowledge"]
CLIENTS = {
    "curl download": ([*CURL, "--compressed", "URL/text.html"], {"/text.html": TEXT}),
    "curl upload": ([*CURL, "-T", "IMAGE", "URL/new.bin"], {"/new.bin": IMAGE}),
    "nghttp push": (
        ["nghttp", "--padding=40", "URL/index.html", "URL/text.html"],
        {"/index.html": b"Hello from nginx.\n", "/image.bin": IMAGE, "/text.html": TEXT},
    ),
    "nghttp continuation": (
        ["nghttp", "--continuation", "--encoder-header-table-size=64", "URL/image.bin"],
        {"/image.bin": IMAGE},
    ),
}


@pytest.mark.parametrize("name", CLIENTS)
def test_records_and_files_of_real_programs(weir, nginx, capture, name):
    command, expected = CLIENTS[name]
    if not (shutil.which(command[0]) and shutil.which("tshark")):
        pytest.skip(f"needs {command[0]} and tshark")
    server = nginx(DIRECTIVES + "large_client_header_buffers 8 64k;", listen="http2")
    (server.root / "text.html").write_bytes(TEXT)
    (server.root / "image.bin").write_bytes(IMAGE)
    command = [server.root / "image.bin" if word == "IMAGE" else word for word in command]
    path = capture(recorded(server.port, command))

    result = weir("conf/sensor.click", IN=path)

    files = {file["filename"]: file.get("sha256") for file in files_of(result.records)}
    assert files == {url: sha256(content) for url, content in expected.items()}
    assert set(pick(result.of_type("http"), "http.url")) == {*expected, None}
    assert headers_of_weir(result.of_type("http")) == headers_of_tshark(path)
    assert result.of_type("anomaly") == []
