"""Puts several proxies under load in turn, and takes the processor time that each one needs."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..checks import Failure
from ..results import Round, Service
from ..settings import Settings
from . import clients, origin, probe, tls
from .loads import Load
from .process import Program, Server, serve

WARM_UP_SECONDS = 1
CLOSE_SECONDS = 0.2  # for the proxy to close the connections that the client left


@dataclass(frozen=True)
class Testbed:
    """What the proxies of one load share."""

    directory: Path
    origin: Server
    identity: tls.Identity
    client_cpu: int
    settings: Settings


def measure(proxies: Sequence[tuple[Program, Load]], testbed: Testbed) -> list[Service]:
    """The proxies take turns, so that a drift in the machine's speed falls on all alike."""
    services = [Service(program.name) for program, _ in proxies]
    with ExitStack() as stack:
        running = []
        for (program, load), service in zip(proxies, services, strict=True):
            with _recording_failure(service):
                proxy = stack.enter_context(serve(program, testbed.directory, testbed.settings.cpu))
                probe.check(load, proxy.port, testbed.identity)
                _round(proxy, load, WARM_UP_SECONDS, testbed)
                running.append((proxy, load, service))
        for _ in range(testbed.settings.repeats):
            for proxy, load, service in running:
                if not service.failure:
                    with _recording_failure(service):
                        service.rounds.append(
                            _round(proxy, load, testbed.settings.seconds, testbed)
                        )
    return services


@contextmanager
def _recording_failure(service: Service) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        service.failure = str(failure)


def _round(proxy: Server, load: Load, seconds: int, testbed: Testbed) -> Round:
    served_before = origin.requests_served(testbed.origin)
    cpu_before = proxy.cpu_seconds()
    try:
        totals = clients.run(load, proxy.port, seconds, testbed.client_cpu, testbed.directory)
    finally:
        time.sleep(CLOSE_SECONDS)
        proxy.check_running()  # A crash explains more than the client's errors do.
    cpu_seconds = proxy.cpu_seconds() - cpu_before

    forwarded = origin.requests_served(testbed.origin) - served_before - 1
    if forwarded > 0 if load.cached else forwarded < totals.replies:
        raise Failure(f"the origin saw {forwarded:,} requests for {totals.replies:,} replies")
    return Round(totals.replies, totals.seconds, cpu_seconds, totals.p99_seconds)
