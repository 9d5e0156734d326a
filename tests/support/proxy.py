"""Starts proxy graphs and the servers around them, all on loopback."""

import os
import random
import re
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from support.chain import Process, until
from support.host import CLICK, SANITIZER_OPTIONS, Host

LOOPBACK = "127.0.0.1"
# Linux gives outgoing connections ports from 32768 up, so none of them takes one of these while its
# server is being restarted.
SERVER_PORTS = range(10_000, 32_000)
_reservations: list[socket.socket] = []


def free_port() -> int:
    """Returns a TCP port that is unused, and that no other test process will be given."""
    while True:
        port = random.SystemRandom().choice(SERVER_PORTS)
        reservation = socket.socket(socket.AF_UNIX)
        try:
            # An abstract socket's name is a lock that ends with this process.
            reservation.bind(f"\0weir-test-port-{port}")
            with socket.socket() as probe:
                probe.bind((LOOPBACK, port))
        except OSError:
            reservation.close()
        else:
            _reservations.append(reservation)
            return port


def listening_ports(pid: int) -> set[int]:
    """Returns the TCP ports that anything listens on in the network namespace of a process."""
    ports = set()
    for table in ("tcp", "tcp6"):
        with suppress(OSError):
            rows = map(str.split, Path(f"/proc/{pid}/net/{table}").read_text().splitlines()[1:])
            ports |= {int(row[1].split(":")[1], 16) for row in rows if row[3] == "0A"}
    return ports


def kill(process: Process) -> None:
    """Kills a program that `Servers` started, together with its children, and waits for it."""
    if process.popen.returncode is None:
        os.killpg(process.popen.pid, signal.SIGKILL)
        process.popen.wait()


class Servers:
    """Starts programs in a folder, and kills those that are left at the end of a `with` block."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._started: list[Process] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self._started):
            kill(process)

    def start(
        self,
        command: Sequence[object],
        port: int | None = None,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> Process:
        """Starts a program. With `port`, it also waits until that port is listened on."""
        log = self.directory / f"server-{len(self._started) + 1}"
        with log.with_suffix(".out").open("wb") as out, log.with_suffix(".err").open("wb") as err:
            popen = subprocess.Popen(
                list(map(str, command)),
                cwd=cwd or self.directory,
                env={**SANITIZER_OPTIONS, **os.environ, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                process_group=0,
            )
        process = Process(popen, log)
        self._started.append(process)
        if port is not None:
            # Reading /proc makes no connection that the server would log or count.
            until(
                lambda: popen.poll() is not None or port in listening_ports(popen.pid),
                f"port {port}",
            )
            assert popen.poll() is None, process.stdout + process.stderr
        return process


class Proxy:
    """A running graph. `address` is the first one that it said it listens on, or its socket."""

    def __init__(self, started: Process) -> None:
        self._started = started
        self.process = started.popen
        self.log = started.log.with_suffix(".err")
        ready = re.compile(r"listening on (\S+?(?::(\d+))?)\s")
        until(lambda: self.process.poll() is not None or ready.search(self.stderr()), "the proxy")
        found = ready.search(self.stderr())
        assert found, f"exit status {self.process.returncode}:\n{self.stderr()}"
        self.address: str = found[1]
        self.port = int(found[2] or 0)
        self.url = f"http://{self.address}"

    def stdout(self) -> str:
        return self._started.stdout

    def stderr(self) -> str:
        return self._started.stderr

    def wait_for(self, text: str, times: int = 1) -> None:
        """Waits until standard error has the text so many times."""
        self._started.says(text, times)

    def stop(self) -> None:
        """Sends SIGTERM and requires exit status 0, so that a sanitizer's finding fails a test."""
        self._started.stop()

    def kill(self) -> None:
        kill(self._started)


class Proxies:
    """Starts graphs on one host."""

    def __init__(self, host: Host, servers: Servers) -> None:
        self.host = host
        self._servers = servers
        self._started: list[Proxy] = []

    def __call__(
        self,
        graph: Path | str,
        *arguments: str,
        wrapper: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        **parameters: object,
    ) -> Proxy:
        """Starts `graph`, with each further keyword as a parameter, and waits until it listens."""
        if "SOCKET" not in parameters:
            parameters.setdefault("LISTEN", f"{LOOPBACK}:0")
        if "THREADS" in parameters and str(self.host.binary) == CLICK:
            arguments = ("-j", str(parameters["THREADS"]), *arguments)
        command = [*wrapper, *self.host.command(graph, *arguments, **parameters)]
        proxy = Proxy(self._servers.start(command, env=env, cwd=self.host.directory))
        self._started.append(proxy)
        return proxy

    def stop(self) -> None:
        """Stops each graph whose end nobody has waited for, which also reveals one that crashed."""
        for proxy in self._started:
            if proxy.process.returncode is None:
                proxy.stop()
