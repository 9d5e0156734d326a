"""The memory that a proxy holds for a keep-alive client between its requests."""

import time
from contextlib import ExitStack, closing

from ..checks import Failure
from . import origin, probe
from .loads import Load
from .process import Server

IDLE_SECONDS = 0.5


def bytes_per_client(proxy: Server, load: Load) -> float:
    """The proxy must be newly started, or it could reuse memory that an earlier load freed."""
    body = origin.body(load)
    with ExitStack() as stack:
        first, *clients = (
            stack.enter_context(closing(probe.connect(proxy.port))) for _ in range(load.clients + 1)
        )
        # The first request pages in the code, which is no part of the cost of a client.
        probe.expect(first, load.path, 200, body)
        before = proxy.resident_bytes()
        for client in clients:
            probe.expect(client, load.path, 200, body)
        time.sleep(IDLE_SECONDS)
        after = proxy.resident_bytes()

        # A proxy that had closed its idle connections would have saved memory unfairly.
        for client in clients:
            if client.sock is None:
                raise Failure("a reply closed its keep-alive connection")
            probe.expect(client, load.path, 200, body)
    return (after - before) / load.clients
