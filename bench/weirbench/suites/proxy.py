"""Requests per CPU-second of the proxy, beside tuned nginx and HAProxy."""

import resource
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from support.network import system_tool

from ..checks import Failure
from ..measure import cores_from
from ..proxy import haproxy, idle, nginx, origin, rounds, tls, weir
from ..proxy.loads import LOADS, Load
from ..proxy.process import Program, serve
from ..proxy.rounds import Testbed
from ..results import Figure, Missing, Result, Throughput
from ..settings import Settings

PEERS = {"nginx": nginx.program, "haproxy": haproxy.program}
TMPFS = "/dev/shm"  # It holds nginx's cache, the origin's files and h2load's log.
IDLE_CLIENT_BYTES = 1024
SPARE_DESCRIPTORS = 2048  # beyond those for the clients


def run(settings: Settings) -> Iterator[Result]:
    tools = sorted({"nginx", "wrk", "h2load", "openssl", *settings.peers})
    if lacking := [tool for tool in tools if not system_tool(tool)]:
        yield Missing("proxy", f"it needs {', '.join(lacking)}", failed=False)
        return
    cpus = cores_from(settings.cpu, 2)
    if len(cpus) < 2:
        yield Missing("proxy", "it needs two cores", failed=False)
        return
    _, descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))

    for load in (LOADS[name] for name in settings.loads):
        if descriptors < (needed := load.clients + SPARE_DESCRIPTORS):
            yield Missing(load.title, f"it needs {needed:,} open files", failed=False)
            continue
        try:
            yield from _run_load(load, cpus[1], settings)
        except Failure as failure:
            yield Missing(load.title, f"the origin {failure}", failed=True)


def _run_load(load: Load, client_cpu: int, settings: Settings) -> Iterator[Result]:
    with (
        tempfile.TemporaryDirectory(prefix="weir-bench-", dir=TMPFS) as folder,
        serve(origin.program(load), Path(folder), client_cpu) as backend,
    ):
        identity = tls.make_identity(Path(folder))
        testbed = Testbed(Path(folder), backend, identity, client_cpu, settings)
        yield from (_against_fewer_rules if load.rules else _against_peers)(load, testbed)
        if load.idle_memory:
            yield from _idle_memory(load, testbed)


def _against_peers(load: Load, testbed: Testbed) -> Iterator[Result]:
    ours = [_weir(name, host, load, testbed) for name, host in weir.hosts().items()]
    names = list(testbed.settings.peers)
    # nginx cannot queue requests, so it may open a connection to the origin for every client.
    needed = 2 * load.clients + SPARE_DESCRIPTORS
    if "nginx" in names and resource.getrlimit(resource.RLIMIT_NOFILE)[0] < needed:
        names.remove("nginx")
        yield Missing(f"{load.title}: nginx", f"it needs {needed:,} open files", failed=False)
    peers = [PEERS[name](load, testbed.origin.port, testbed.identity) for name in names]
    services = rounds.measure([(program, load) for program in ours + peers], testbed)
    for service in services[: len(ours)]:
        yield Throughput(load.title, service, services[len(ours) :], load.target)


def _against_fewer_rules(load: Load, testbed: Testbed) -> Iterator[Result]:
    variants = {
        f"waf.click with {load.rules} rules": load,
        "balance.click": replace(load, rules=0),
        "waf.click with 1 rule": replace(load, rules=1),
    }
    for name, host in weir.hosts().items():
        proxies = [
            (_weir(f"{name}, {graph}", host, variant, testbed), variant)
            for graph, variant in variants.items()
        ]
        all_rules, *baselines = rounds.measure(proxies, testbed)
        for baseline in baselines:
            if baseline.failure:
                yield Missing(f"{load.title}: {baseline.name}", baseline.failure, failed=True)
            yield Throughput(load.title, all_rules, [baseline], load.target)


def _idle_memory(load: Load, testbed: Testbed) -> Iterator[Result]:
    for name, host in weir.hosts().items():
        title = f"{name}: resident memory at {load.clients:,} idle keep-alive clients"
        program = _weir(name, host, load, testbed)
        try:
            with serve(program, testbed.directory, testbed.settings.cpu) as proxy:
                each = idle.bytes_per_client(proxy, load)
        except Failure as failure:
            yield Missing(title, str(failure), failed=True)
        else:
            yield Figure(title, each, "bytes per client", IDLE_CLIENT_BYTES)


def _weir(name: str, host: Path, load: Load, testbed: Testbed) -> Program:
    return weir.program(name, host, load, testbed.origin.port, testbed.identity)
