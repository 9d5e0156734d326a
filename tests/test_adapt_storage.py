"""SpoolBody and ShareChunks, which hold the replies of slow clients."""

import os
import random
from contextlib import ExitStack
from pathlib import Path
from threading import Semaphore

import pytest

from support.network import can_make_namespaces
from support.origin import (
    PATIENCE_SECONDS,
    PRINT_COUNTERS,
    Origin,
    chunks,
    final_counters,
    reply,
    request,
)
from support.proxy_load import Metrics, eventually, graph, slow_reader

LONG = 12_000_000


def body_of(target):
    seed, size = map(int, target[1:].split("/"))
    return random.Random(seed).randbytes(size)


class Server:
    """Answers /SEED/SIZE, and counts the replies that it has got rid of."""

    def __init__(self, make_body=body_of):
        self._make_body = make_body
        self._sent = Semaphore(0)

    def __call__(self, wire, asked):
        body = self._make_body(asked.target)
        if asked["Chunked"]:
            wire.send(reply(None, "Transfer-Encoding: chunked") + chunks(body))
        else:
            wire.send(reply(body))
        self._sent.release()

    def wait(self, replies):
        for _ in range(replies):
            assert self._sent.acquire(timeout=PATIENCE_SECONDS)


@pytest.fixture
def stack():
    with ExitStack() as made:
        yield made


def stall(stack, port, targets, *fields):
    clients = {target: stack.enter_context(slow_reader(port)) for target in targets}
    for target, client in clients.items():
        client.send(request(target, *fields))
    return clients


def spool_of(running):
    links = Path(f"/proc/{running.process.pid}/fd").iterdir()
    return next(link for link in links if "weir-spool" in str(link.resolve()))


@pytest.mark.parametrize("threads", [1, 2], ids=["plain", "two_threads"])
def test_the_spool_frees_the_server_and_is_private(proxy, stack, tmp_path, threads):
    server = Server()
    origin = stack.enter_context(Origin(server))
    (tmp_path / "spool").mkdir()
    running = proxy("conf/adapt.click", BACKENDS=origin.address, SPOOL="spool", THREADS=threads)
    spool = spool_of(running)

    clients = stall(stack, running.port, [f"/1/{LONG}", f"/2/{LONG + 1}"])
    clients |= stall(stack, running.port, [f"/3/{LONG}"], "Chunked: 1")
    leaving = stall(stack, running.port, [f"/4/{LONG}"])
    server.wait(4)

    assert spool.stat().st_blocks * 512 > LONG
    assert (spool.stat().st_mode & 0o777, spool.stat().st_nlink) == (0o600, 0)
    assert not list((tmp_path / "spool").iterdir())
    leaving.popitem()[1].reset()
    for target, client in clients.items():
        assert client.read_reply().body == body_of(target)
    eventually(lambda: spool.stat().st_blocks * 512 < 100_000, "the space to be given back")


def test_seeded_readers_get_their_own_bytes(proxy, stack):
    origin = stack.enter_context(Origin(Server()))
    running = proxy(graph("FrameHTTP -> SpoolBody(CAPACITY 3MB)"), BACKENDS=origin.address)
    generator = random.Random(5)
    targets = [
        f"/{seed}/{generator.randrange(1 << generator.randint(15, 22))}" for seed in range(16)
    ]
    clients = stall(stack, running.port, targets)
    left = {target: body_of(target) for target in targets}
    for client in clients.values():
        client.read_head()

    while left:
        target = generator.choice(list(left))
        count = min(generator.randrange(1, 200_000), len(left[target]))
        assert clients[target].read(count) == left[target][:count]
        left[target] = left[target][count:]
        if not left[target]:
            del left[target]


SMALL_DISK = 'mount -t tmpfs -o size=2m none spool && exec "$@"'
OBSTACLES = {
    "capacity": ("CAPACITY 2MB", [], "at its CAPACITY"),
    "full_disk": (
        "",
        ["unshare", "--map-root-user", "--mount", "sh", "-c", SMALL_DISK, "sh"],
        "No space left on device",
    ),
    "file_size_limit": ("", ["prlimit", "--fsize=2097152"], "File too large"),
}


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_a_full_spool_slows_a_reply_and_never_corrupts_it(proxy, stack, tmp_path, obstacle):
    if obstacle == "full_disk" and not can_make_namespaces():
        pytest.skip("no privilege to mount a small file system")
    keywords, wrapper, message = OBSTACLES[obstacle]
    origin = stack.enter_context(Origin(Server()))
    (tmp_path / "spool").mkdir()
    text = graph(f"FrameHTTP -> SpoolBody(spool, {keywords})")
    running = proxy(text, *PRINT_COUNTERS, wrapper=wrapper, BACKENDS=origin.address)

    clients = stall(stack, running.port, [f"/1/{LONG}", f"/2/{LONG}"])
    running.wait_for(message)

    assert spool_of(running).stat().st_size <= 2 << 20 or obstacle == "full_disk"
    for target, client in clients.items():
        assert client.read_reply().body == body_of(target)
    assert final_counters(running)["spool_failures"] > 0


def test_a_damaged_spool_cuts_the_reply_short(proxy, stack):
    server = Server()
    origin = stack.enter_context(Origin(server))
    running = proxy(graph("FrameHTTP -> SpoolBody"), BACKENDS=origin.address)
    (client,) = stall(stack, running.port, [f"/1/{LONG}"]).values()
    server.wait(1)
    spool = spool_of(running)
    eventually(lambda: spool.stat().st_size > LONG - 400_000, "the whole reply")

    os.truncate(spool, 1 << 20)

    client.read_head()
    got = client.read_to_end()
    assert len(got) < LONG
    assert body_of(f"/1/{LONG}").startswith(got)
    assert "cannot read the spool" in running.stderr()


def test_a_spool_that_cannot_be_made(each_host):
    result = each_host.fails("conf/delegate.click", SOCKET="m.sock", SPOOL="missing")
    assert "cannot spool in missing: No such file or directory" in result.stderr


TEMPLATE = random.Random(0).randbytes(346_000)


def page_of(target):
    """The template, with a few insertions of the client's own."""
    own = target.encode() * 9
    return own + TEMPLATE[:1000] + own + TEMPLATE[1000:200_000] + own + TEMPLATE[200_000:] + own


@pytest.mark.parametrize("threads", [1, 2], ids=["plain", "two_threads"])
def test_pages_from_one_template_are_kept_once(proxy, stack, threads):
    server, metrics, count = Server(page_of), Metrics(), 100
    origin = stack.enter_context(Origin(server))
    text = graph("FrameHTTP -> ShareChunks")
    running = proxy(text, BACKENDS=origin.address, METRICS=metrics.address, THREADS=threads)

    clients = stall(stack, running.port, [f"/{number}" for number in range(count)])
    server.wait(count)

    metrics.reaches("shared_chunks", count * 5)
    eventually(lambda: metrics["memory_bytes"] < count * len(TEMPLATE) / 4, "the chunks' sharing")
    for target, client in clients.items():
        assert client.read_reply().body == page_of(target)


def test_pages_with_nothing_in_common_go_to_the_spool(proxy, stack):
    server = Server()
    origin = stack.enter_context(Origin(server))
    text = graph("FrameHTTP -> ShareChunks(MEMORY 1MB) -> SpoolBody")
    running = proxy(text, *PRINT_COUNTERS, BACKENDS=origin.address)

    clients = stall(stack, running.port, [f"/{seed}/{LONG}" for seed in range(3)])
    server.wait(3)

    for target, client in clients.items():
        assert client.read_reply().body == body_of(target)
    counters = final_counters(running)
    assert (counters["spooled_replies"], counters["shared_chunks"]) == (3, 0)
