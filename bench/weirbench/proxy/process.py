"""Runs a server on one core, and reads the processor time and memory of its processes."""

import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from ..checks import Failure
from ..measure import pinned

LOOPBACK = "127.0.0.1"
START_LIMIT = 60  # seconds
STOP_LIMIT = 5  # seconds
CPUCLOCK_SCHED = 2  # Linux's clock of run time, in user and kernel mode together

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Program:
    name: str
    configure: Callable[[Path, int], Command]
    """Given an empty directory and a port, writes any configuration and returns the command."""
    ready_message: str = ""
    """What it prints once it is ready. Without one, it is ready when it accepts a connection."""


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    port: int
    log: Path

    def cpu_seconds(self) -> float:
        """This is the sum of the threads' schedstat times, but it also counts ended threads."""
        # The clock's number is what clock_getcpuclockid(3) returns, which Python does not wrap.
        return sum(time.clock_gettime(~pid << 3 | CPUCLOCK_SCHED) for pid in self._pids())

    def resident_bytes(self) -> int:
        text = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in self._pids())
        return 1024 * sum(map(int, re.findall(r"(?m)^Rss: +(\d+)", text)))

    def check_running(self) -> None:
        if (status := self.process.poll()) is None:
            return
        how = f"died of {signal.Signals(-status).name}" if status < 0 else f"exited with {status}"
        last_line = self.log.read_text(errors="replace").strip().splitlines()[-1:]
        raise Failure(": ".join([how, *last_line]))

    def _pids(self) -> list[int]:
        """The server leads a process group, which holds all of its descendants."""
        pids = []
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(ProcessLookupError):
                if os.getpgid(int(entry.name)) == self.process.pid:
                    pids.append(int(entry.name))
        return pids


@contextmanager
def serve(program: Program, parent: Path, cpu: int) -> Iterator[Server]:
    """Runs the program in a new directory under `parent`, on a free port of the loopback."""
    port = _free_port()
    directory = Path(mkdtemp(dir=parent))
    log = directory / "log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            pinned(program.configure(directory, port), cpu),
            cwd=directory,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            process_group=0,
        )
    try:
        server = Server(process, port, log)
        _wait_until_ready(server, program.ready_message)
        yield server
    finally:
        _stop(process)


def _free_port() -> int:
    with socket.socket() as unused:
        unused.bind((LOOPBACK, 0))
        return int(unused.getsockname()[1])


def _wait_until_ready(server: Server, message: str) -> None:
    deadline = time.monotonic() + START_LIMIT
    while time.monotonic() < deadline:
        server.check_running()
        if message in server.log.read_text(errors="replace"):
            with suppress(ConnectionError), socket.create_connection((LOOPBACK, server.port)):
                return
        time.sleep(0.02)
    raise Failure(f"not ready after {START_LIMIT} s")


def _stop(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is not None:
        return
    os.killpg(process.pid, signal.SIGTERM)
    try:
        process.wait(STOP_LIMIT)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
