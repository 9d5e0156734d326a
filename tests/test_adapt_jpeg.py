"""Which images AdaptJPEG degrades, what it tells caches, and whether a browser shows the result."""

import json
import re
import shutil
import socket
import time
from contextlib import ExitStack, suppress

import pytest

from support.network import SERVER, system_tool
from support.origin import (
    PRINT_COUNTERS,
    CutShort,
    Origin,
    Wire,
    ask,
    chunks,
    connect,
    final_counters,
    reply,
    request,
)
from support.proxy import LOOPBACK
from support.proxy_load import graph

pytest.importorskip("PIL", reason="scripts/test installs it")
from support.images import QUARTERS, decode, is_degraded, jpeg, last_noise, turned

JPEG = "Content-Type: image/jpeg"
SMALL = jpeg()
LARGE = jpeg(1200, 900)
DATE = "Tue, 01 Dec 2026 00:00:00 GMT"
VALIDATORS = ['ETag: "v1"', f"Last-Modified: {DATE}", "Accept-Ranges: bytes"]


@pytest.fixture
def adapt(proxy):
    """Starts AdaptJPEG before a server, which has a handler or always gives the same reply."""
    with ExitStack() as stack:

        def start(answer, keywords="KEEP 3", clients=""):
            origin = stack.enter_context(Origin(answer if callable(answer) else lambda *_: answer))
            text = graph(f"FrameHTTP -> AdaptJPEG({keywords})", clients)
            return proxy(text, *PRINT_COUNTERS, BACKENDS=origin.address)

        yield start


class SlowWire(Wire):
    """A client that takes at most 200 KB in a second. A busy machine only makes it slower."""

    def __init__(self, port):
        made = socket.socket()
        made.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8192)
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)
        made.connect((LOOPBACK, port))
        super().__init__(made)
        self.pause = 0.01

    def _receive(self):
        time.sleep(self.pause)
        data = self.socket.recv(2000)
        self.received += data
        return bool(data)


def ask_slowly(port, data):
    with SlowWire(port) as client:
        return client.ask(data)


def site(files, *fields):
    """A handler that serves images by their targets, and knows only the tag "v1"."""

    def handle(_, asked):
        if asked["If-None-Match"] in ('"v1"', 'W/"v1"') or asked["If-Modified-Since"]:
            return reply(None, *VALIDATORS, *fields, status=304)
        return reply(files[asked.target], JPEG, *VALIDATORS, *fields)

    return handle


def is_untouched(answer, body):
    fields = (answer["ETag"], answer["Last-Modified"], answer["Content-Length"])
    return (answer.body, answer["Cache-Control"], fields) == (
        body,
        None,
        ('"v1"', DATE, str(len(body))),
    )


def test_the_look_of_an_image_is_kept(adapt):
    files = {
        "/grey": jpeg(mode="L"),
        "/cmyk": jpeg(mode="CMYK"),
        "/progressive": jpeg(321, 243, progressive=True, subsampling="4:4:4"),
        "/tagged": jpeg(exif=turned(), icc_profile=b"profile" * 100, subsampling="4:2:2"),
    }
    running = adapt(site(files))
    for target, original in files.items():
        answer = ask(running.port, request(target))
        assert is_degraded(answer.body, original), target
        assert decode(answer.body).info == decode(original).info
        assert answer["Content-Length"] == str(len(answer.body))
    assert final_counters(running)["adapted_images"] == len(files)


def test_a_chunked_image_is_adapted_unless_the_client_is_of_http_1_0(adapt):
    body = chunks(SMALL[:1], SMALL[1:5000], SMALL[5000:])
    running = adapt(reply(None, JPEG, "Transfer-Encoding: chunked") + body)
    assert is_degraded(ask(running.port, request()).body, SMALL)
    assert ask(running.port, request(version="1.0")).body == SMALL


def test_images_that_cannot_be_adapted_safely_pass_unchanged(adapt):
    frame = SMALL.index(b"\xff\xc0")
    files = {
        "/empty": b"",
        "/tiny": jpeg(32, 32),
        "/text": b"no image " * 1000,
        "/cut": SMALL[:-3000],
        "/corrupt": SMALL[:-3000] + SMALL[-2:],
        "/two-pictures": SMALL + SMALL,
        "/many-pixels": SMALL[: frame + 5] + b"\xf0\x00\xf0\x00" + SMALL[frame + 9 :],
        "/many-bytes": LARGE,
    }
    running = adapt(site(files), "KEEP 3, MAX_SIZE 100KB")
    with connect(running.port) as client:
        for target, body in files.items():
            assert is_untouched(client.ask(request(target)), body), target
    assert final_counters(running)["adapted_images"] == 0


def test_messages_that_forbid_a_change_pass_unchanged(adapt):
    chunked = reply(None, JPEG, "Transfer-Encoding: chunked")
    replies = {
        "/": reply(SMALL, JPEG, "Content-Disposition: inline; filename=attachment"),
        "/download": reply(SMALL, JPEG, "Content-Disposition: Attachment; filename=a.jpg"),
        "/no-transform": reply(SMALL, JPEG, "Cache-Control: public, no-transform"),
        "/digest": reply(SMALL, JPEG, "Content-Digest: sha-256=:AAAA:"),
        "/trailer": chunked + chunks(SMALL, trailers=b"Content-Digest: sha-256=:AAAA:\r\n"),
        "/other-type": reply(SMALL, "Content-Type: application/octet-stream"),
        "/missing": reply(SMALL, JPEG, status=404),
    }
    running = adapt(lambda _, asked: replies[asked.target])
    requests = [request(target) for target in replies if target != "/"]
    requests += [request("/", "Cache-Control: no-transform"), request("/", "Range: bytes=0-")]
    for data in [*requests, request(method="POST", body=b"")]:
        assert ask(running.port, data).body == SMALL, data
    assert is_degraded(ask(running.port, request()).body, SMALL)


def test_a_chunked_image_over_the_limit_passes_unchanged(adapt):
    answer = reply(None, JPEG, "Transfer-Encoding: chunked") + chunks(LARGE)
    assert ask(adapt(answer, "KEEP 3, MAX_SIZE 20KB").port, request()).body == LARGE


def test_head_describes_the_original(adapt):
    running = adapt(reply(SMALL, JPEG, *VALIDATORS).removesuffix(SMALL))
    answer = ask(running.port, request(method="HEAD"))
    assert (answer["ETag"], answer["Content-Length"]) == ('"v1"', str(len(SMALL)))


def test_the_original_passes_when_memory_is_short(adapt):
    running = adapt(site({"/large": LARGE, "/small": SMALL}), clients="MEMORY 6MB")
    assert is_untouched(ask(running.port, request("/large")), LARGE)
    assert is_degraded(ask(running.port, request("/small")).body, SMALL)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ([], "private, max-age=0"),
        (["Cache-Control: public, max-age=31536000, immutable"], "private, max-age=3600"),
        (["Cache-Control: s-maxage=600, max-age=60"], "private, max-age=60"),
        (["Cache-Control: no-store"], "private, no-store, max-age=0"),
        ([f"Date: {DATE}", "Expires: Tue, 01 Dec 2026 00:02:00 GMT"], "private, max-age=120"),
    ],
)
def test_a_degraded_image_is_private_and_expires_soon(adapt, fields, expected):
    answer = ask(adapt(site({"/": SMALL}, *fields)).port, request())
    assert answer["Cache-Control"] == expected
    assert (answer["ETag"], answer["Accept-Ranges"]) == ('W/"adaptive-v1"', "none")
    assert (answer["Last-Modified"], answer["Expires"]) == (None, None)


def test_a_fast_client_gets_the_originals(adapt):
    # Even a busy machine carries more than this on loopback.
    running = adapt(site({"/large": LARGE, "/small": SMALL}), "FAST 0.01")
    with connect(running.port) as client:
        assert is_untouched(client.ask(request("/small")), SMALL)
    with connect(running.port, source="127.0.0.2") as client:
        assert client.ask(request("/large")).body == LARGE
        assert is_untouched(client.ask(request("/large")), LARGE)
    assert final_counters(running)["adapted_images"] == 0


def test_a_slow_client_keeps_degraded_images_only_while_it_is_slow(adapt):
    running = adapt(site({"/large": LARGE, "/small": SMALL}, "Cache-Control: max-age=86400"), "")
    first = ask_slowly(running.port, request("/large"))
    assert is_degraded(first.body, LARGE)
    assert first.body[:10_000] == LARGE[:10_000]
    assert (first["ETag"], first["Cache-Control"]) == ('W/"adaptive-v1"', "private, max-age=3600")

    # The next connections from this address are known to be slow from their start.
    assert is_degraded(ask_slowly(running.port, request("/small")).body, SMALL)
    revalidation = request("/small", f"If-None-Match: {first['ETag']}")
    kept = ask_slowly(running.port, revalidation)
    assert kept.status == 304
    assert (kept["ETag"], kept["Cache-Control"]) == (first["ETag"], first["Cache-Control"])
    original = ask_slowly(running.port, request("/small", 'If-None-Match: "v1"'))
    assert (original.status, original["ETag"]) == (304, '"v1"')

    with connect(running.port, source="127.0.0.2") as elsewhere:
        replaced = elsewhere.ask(revalidation)
    assert (replaced.status, replaced["ETag"], replaced.body) == (200, '"v1"', SMALL)
    assert final_counters(running)["adapted_images"] == 2


def test_the_loss_grows_when_the_link_gets_slower(adapt):
    running = adapt(reply(LARGE, JPEG), "FAST 2.2")
    with SlowWire(running.port) as client:
        client.send(request())
        client.read_head()
        image = b""
        while len(image) < 45_000:
            image += client.read_chunk()
        client.pause = 0.04
        image += b"".join(iter(client.read_chunk, b""))
    assert is_degraded(image, LARGE)
    assert last_noise(image) < last_noise(LARGE) / 3
    assert final_counters(running)["adapted_images"] == 1


def test_a_corrupt_image_reaches_a_slow_client_as_it_is(adapt):
    corrupt = jpeg(800, 600)[:-3000] + b"\xff\xd9"
    assert ask_slowly(adapt(reply(corrupt, JPEG), "").port, request()).body == corrupt


def test_clients_may_leave_at_any_point(adapt):
    running = adapt(site({"/": LARGE}), "")
    for size in (60_000, 1, 0, 0, 0):
        with SlowWire(running.port) as client:
            client.send(request("/", "Connection: close"))
            # The whole reply may be shorter, if the image was spliced early.
            with suppress(CutShort):
                client.read(size)
            client.reset()
    assert decode(ask(running.port, request()).body).size == (1200, 900)


@pytest.mark.parametrize("version", ["--http1.1", "--http2-prior-knowledge"])
def test_the_first_image_on_a_slow_link_is_adapted(shaped, version):
    if not system_tool("nginx"):
        pytest.skip("nginx is not installed")
    (shaped.chain.directory / "a.jpg").write_bytes(LARGE)
    shaped.nginx()
    shaped.set_rate(2e6)
    settings = {"LISTEN": f"{SERVER}:8000", "BACKENDS": f"{LOOPBACK}:80"}
    command = shaped.chain.host.command(graph("FrameHTTP -> AdaptJPEG"), **settings)
    running = shaped.chain.start([*shaped.server, *command])
    running.says("listening on")
    done = shaped.curl("a.jpg", version, host=settings["LISTEN"])
    assert done.returncode == 0
    assert is_degraded(done.stdout, LARGE)
    running.stop()


# It reports the size of each image, and the mean colour of a patch in each of its quarters.
PAGE = """<!doctype html><body><script>
const report = {};
function show(image) {
    const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
    canvas.drawImage(image, 0, 0);
    const colours = [[0.1, 0.1], [0.9, 0.1], [0.1, 0.9], [0.9, 0.9]].map(([x, y]) => {
        const patch = canvas.getImageData(x * image.width, y * image.height, 16, 16).data;
        return [0, 1, 2].map(channel =>
            patch.reduce((sum, level, at) => sum + (at %% 4 == channel ? level : 0), 0) / 256);
    });
    report[new URL(image.src).pathname] = {size: [image.width, image.height], colours};
    next();
}
const targets = %s;
function next() {
    if (targets.length == 0)
        return document.body.textContent = JSON.stringify(report);
    const image = document.body.appendChild(new Image());
    image.onload = () => show(image);
    image.src = targets.pop();
}
next();
</script>"""


def test_chromium_shows_adapted_images(adapt, servers, tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    whole = {
        "/baseline": SMALL,
        "/progressive": jpeg(progressive=True),
        "/cmyk": jpeg(mode="CMYK"),
        "/turned": jpeg(exif=turned()),
    }
    originals = {
        "/spliced": jpeg(1001, 803, restart_marker_rows=3),
        "/ended-early": jpeg(1001, 803, progressive=True),
    }
    # The browser reads too fast to cause a splice, so it is shown what a slow client got.
    replies = {target: reply(file, JPEG) for target, file in whole.items()}
    for target, file in originals.items():
        slow = adapt(reply(file, JPEG), "FAST 100")
        spliced = ask_slowly(slow.port, request()).body
        assert spliced[:10_000] == file[:10_000]
        assert final_counters(slow)["adapted_images"] == 1
        replies[target] = reply(spliced, JPEG, "Cache-Control: no-transform")
    page = reply((PAGE % json.dumps(list(replies))).encode(), "Content-Type: text/html")
    running = adapt(lambda _, asked: replies.get(asked.target, page))
    options = [
        *["--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--disable-sync"],
        # With these, the browser contacts nothing but the proxy.
        f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}",
        *["--no-proxy-server", "--disable-background-networking", "--disable-component-update"],
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    command = ["chromium", *options, "--dump-dom", running.url]
    shown = servers.start(command, env={"HOME": str(tmp_path)}).wait().stdout
    report = json.loads(re.search(r"<body>(.*)</body>", shown, re.S)[1])

    assert report.keys() == replies.keys()
    for target, file in (whole | originals).items():
        size, colours = list(decode(file).size), QUARTERS
        if target == "/turned":
            size, colours = size[::-1], [QUARTERS[at] for at in (2, 0, 3, 1)]
        assert report[target]["size"] == size
        assert report[target]["colours"] == [pytest.approx(rgb, abs=6) for rgb in colours], target
    assert final_counters(running)["adapted_images"] == len(whole)


@pytest.mark.parametrize("keyword", ["KEEP 0", "KEEP 65", "STRENGTH 0", "FAST 0", "MAX_SIZE 1GB"])
def test_a_value_out_of_range_is_refused(weir, keyword):
    text = graph(f"FrameHTTP -> AdaptJPEG({keyword})")
    result = weir(text, check=False, LISTEN=f"{LOOPBACK}:0", BACKENDS=f"{LOOPBACK}:1")
    assert f"{keyword.split()[0]} must be from" in result.stderr
