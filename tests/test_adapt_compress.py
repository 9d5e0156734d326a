"""CompressHTTP, in conf/adapt.click."""

import gzip
import random
import socket
import subprocess
import zlib
from contextlib import ExitStack
from threading import Event

import pytest

from support.origin import Origin, Wire, ask, chunks, connect, reply, request
from support.proxy import LOOPBACK
from support.proxy_load import graph, slow_reader

GZIP = "Accept-Encoding: gzip"
HTML = "Content-Type: text/html; charset=utf-8"


def page(size, seed=1):
    generator = random.Random(seed)
    words = [generator.randbytes(4).hex() for _ in range(50)]
    return " ".join(generator.choices(words, k=size // 9 + 1)).encode()[:size]


PAGE = page(5000)


@pytest.fixture
def behind(proxy):
    """Starts a proxy in front of an origin that gives each request the same reply."""
    with ExitStack() as stack:

        def start(answer, text="conf/adapt.click", **parameters):
            origin = stack.enter_context(Origin(answer if callable(answer) else lambda *_: answer))
            return proxy(text, BACKENDS=origin.address, **parameters).port

        yield start


@pytest.mark.parametrize("level", ["adaptive", "1", "9"])
@pytest.mark.parametrize("threads", [1, 2], ids=["plain", "two_threads"])
def test_every_size_and_framing_comes_back_whole(behind, level, threads):
    def answer(_, asked):
        size = int(asked.target[1:])
        if asked["Framing"] == "length":
            return reply(page(size), HTML)
        parts = [page(size)[at : at + 70_001] for at in range(0, size, 70_001)]
        return reply(None, HTML, "Transfer-Encoding: chunked") + chunks(*parts)

    port = behind(answer, LEVEL=level, THREADS=threads)

    for size in (256, 16384, 16385, 65536, 300_000, 1_500_000):
        for framing, open_client in (("length", connect), ("chunks", slow_reader)):
            with open_client(port) as client:
                got = client.ask(request(f"/{size}", GZIP, f"Framing: {framing}"))
            assert gzip.decompress(got.body) == page(size)
            # On loopback, the adaptive level soon finds that it is quicker not to compress.
            if size > 1000 and (level != "adaptive" or size <= 65536):
                assert len(got.body) < size / 3


def test_a_higher_level_gives_fewer_bytes(behind):
    sizes = [
        len(ask(behind(reply(page(500_000), HTML), LEVEL=level), request("/", GZIP)).body)
        for level in (1, 9)
    ]
    assert sizes[1] < 0.95 * sizes[0]
    assert sizes[1] < 1.03 * len(gzip.compress(page(500_000), 9))


def test_the_head_of_a_compressed_reply(behind):
    fields = [HTML, 'ETag: "a"', "Accept-Ranges: bytes", "Vary: Cookie"]
    whole = reply(PAGE, *fields)
    port = behind(lambda _, asked: whole.removesuffix(PAGE) if asked.method == "HEAD" else whole)

    got = ask(port, request("/", GZIP))
    with connect(port) as client:
        client.send(request("/", GZIP, method="HEAD"))
        head = client.read_reply("HEAD")
    plain = ask(port, request("/"))

    for message in (got, head):
        assert (message["Content-Encoding"], message["ETag"]) == ("gzip", 'W/"a"')
        assert (message["Vary"], message["Accept-Ranges"]) == ("Cookie, Accept-Encoding", "none")
    assert (got["Content-Length"], head["Content-Length"]) == (str(len(got.body)), None)
    assert (plain.body, plain["ETag"], plain["Accept-Ranges"]) == (PAGE, '"a"', "bytes")
    assert plain["Vary"] == "Cookie, Accept-Encoding"


def test_validators_and_ranges_with_a_real_server(proxy, nginx):
    server = nginx()
    (server.root / "page.html").write_bytes(PAGE)
    port = proxy("conf/adapt.click", BACKENDS=server.address).port
    weak = ask(port, request("/page.html", GZIP))["ETag"]

    for tag in (weak, weak.removeprefix("W/")):
        unchanged = ask(port, request("/page.html", GZIP, f"If-None-Match: {tag}"))
        assert (unchanged.status, unchanged["ETag"]) == (304, tag)
    part = ask(port, request("/page.html", GZIP, "Range: bytes=1000-"))
    assert (part.status, part.body) == (206, PAGE[1000:])
    resumed = ask(port, request("/page.html", GZIP, "Range: bytes=1000-", f"If-Range: {weak}"))
    assert (resumed.status, resumed.body) == (200, PAGE)


def test_which_clients_get_gzip(behind):
    port = behind(reply(PAGE, HTML))
    wanted = {
        "gzip": True,
        "br, GZip ; q=0.5": True,
        "x-gzip": True,
        "*": True,
        "gzip;q=0": False,
        "gzip; Q=0.000, *": False,
        "*;q=0": False,
        "br, gzipped": False,
        "": False,
    }

    got = {
        text: ask(port, request("/", f"Accept-Encoding: {text}")).body != PAGE for text in wanted
    }

    assert got == wanted
    assert ask(port, request("/", GZIP, "Cache-Control: max-age=0, No-Transform")).body == PAGE


def test_which_replies_are_compressed(behind):
    wanted = {
        "Content-Type: Application/JSON": True,
        "Content-Type: image/svg+xml": True,
        "Content-Type: image/png": False,
        "Content-Type: text/event-stream": False,
        "X-No-Type: 1": False,
        f"{HTML}|Content-Encoding: identity": True,
        f"{HTML}|Content-Encoding: br": False,
        f"{HTML}|Cache-Control: public, no-transform": False,
        f"{HTML}|Content-Digest: sha-256=:AAAA:": False,
        f"{HTML}|Set-Cookie: id=1": False,
    }
    port = behind(lambda _, asked: reply(PAGE, *asked["Fields"].split("|")))

    got = {text: ask(port, request("/", GZIP, f"Fields: {text}")).body != PAGE for text in wanted}

    assert got == wanted


@pytest.mark.parametrize("secrets", [False, True])
def test_replies_to_credentials_over_tls(behind, authority, secrets):
    identity = authority.issue("localhost")
    stages = f"FrameHTTP(TRUST 127.0.0.2) -> CompressHTTP(SECRETS {str(secrets).lower()})"
    plain = behind(reply(PAGE, HTML), graph(stages))
    tls = f'TerminateTLS("{identity.cert}", "{identity.key}")'
    secure = behind(reply(PAGE, HTML), graph(f"{tls} -> {stages}"))
    made = socket.create_connection((LOOPBACK, secure))

    with (
        Wire(authority.client_context().wrap_socket(made, server_hostname="localhost")) as client,
        connect(plain, "127.0.0.2") as front,
    ):
        assert client.ask(request("/", GZIP)).body != PAGE
        for field in ("Cookie: id=1", "Authorization: Basic YTpi"):
            assert (client.ask(request("/", GZIP, field)).body != PAGE) == secrets
            forwarded = front.ask(request("/", GZIP, field, "X-Forwarded-Proto: https"))
            assert (forwarded.body != PAGE) == secrets
            assert front.ask(request("/", GZIP, field)).body != PAGE


def test_a_streamed_reply_is_not_held_back(behind):
    may_end = Event()

    def answer(wire, _):
        wire.send(reply(None, HTML, "Transfer-Encoding: chunked") + b"5\r\nfirst\r\n")
        may_end.wait(20)
        return chunks(b"second")

    with connect(behind(answer)) as client:
        client.send(request("/", GZIP))
        client.read_head()
        decoder, text = zlib.decompressobj(wbits=31), b""
        while text != b"first":
            text += decoder.decompress(client.read_chunk())
        may_end.set()
        assert decoder.decompress(b"".join(iter(client.read_chunk, b""))) == b"second"
    assert decoder.eof


def test_a_client_of_http_1_0_keeps_the_length_of_its_reply(behind):
    got = ask(behind(reply(page(400_000), HTML)), request("/", GZIP, version="1.0"))

    assert (got["Content-Length"], got.body) == ("400000", page(400_000))


def test_a_reply_that_is_cut_short_looks_so(behind):
    def answer(wire, _):
        wire.send(reply(page(400_000), HTML)[:300_000])
        wire.close()

    url = f"http://{LOOPBACK}:{behind(answer)}/"
    for version in ("--http1.1", "--http2-prior-knowledge"):
        command = ["curl", "--silent", "--fail", "--noproxy", "*", "--compressed", version, url]
        assert subprocess.run(command, capture_output=True, check=False).returncode != 0


def test_a_cache_keeps_both_forms_apart(behind):
    port = behind(
        reply(page(200_000), HTML, "Cache-Control: max-age=600"),
        graph("FrameHTTP -> CacheHTTP -> CompressHTTP -> SpoolBody"),
    )

    for _ in range(2):
        assert gzip.decompress(ask(port, request("/", GZIP)).body) == page(200_000)
        assert ask(port, request("/")).body == page(200_000)


def test_a_level_that_does_not_exist(each_host):
    result = each_host.fails(
        "conf/adapt.click", LISTEN="127.0.0.1:0", BACKENDS="127.0.0.1:9", LEVEL=10
    )
    assert "adaptive" in result.stderr
