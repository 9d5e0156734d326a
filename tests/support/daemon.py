"""Graphs that go on running, on the loopback of a network namespace that has nothing else."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from support.chain import Chain, Process, until
from support.host import TIMEOUT_SECONDS, json_lines, text_of

IS_ROOT = os.geteuid() == 0
# A namespace of users would have no second user to change to.
UNSHARE = ["unshare", "--net", *([] if IS_ROOT else ["--map-root-user"])]
SENDER = """
import socket, sys
link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
for line in sys.stdin:
    link.sendto(bytes.fromhex(line), ("lo", 0))
"""


def can_unshare() -> bool:
    return subprocess.run([*UNSHARE, "true"], capture_output=True, check=False).returncode == 0


class Daemons:
    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        self.directory = chain.directory
        self._swaps = 0
        self._pid = chain.start([*UNSHARE, "sleep", "infinity"]).popen.pid
        until(lambda: Path(f"/proc/{self._pid}/comm").read_text() == "sleep\n", "a namespace")
        as_mapped = [] if IS_ROOT else ["--user", "--preserve-credentials"]
        self.enter = ["nsenter", f"--target={self._pid}", "--net", *as_mapped]
        subprocess.run([*self.enter, "ip", "link", "set", "lo", "up"], check=True)

    def start(
        self, graph: Path | str, *arguments: str, wrapper: Sequence[str] = (), **parameters: object
    ) -> Process:
        """Starts a graph on IN=lo, and waits until it writes to OUT=log.json."""
        text = text_of(graph)
        usual: dict[str, object] = {"IN": "lo", "OUT": "log.json"}
        parameters = {name: usual[name] for name in usual if f"${name}" in text} | parameters
        command = self.chain.host.command(graph, *arguments, **parameters)
        process = self.chain.start([*self.enter, *wrapper, *command])
        until(lambda: self._has_started(process) or process.popen.poll() is not None, "the start")
        assert process.popen.poll() is None, process.stderr
        return process

    @staticmethod
    def _has_started(process: Process) -> bool:
        """A driver sleeps in poll or select, which nothing before it does."""
        waits_in = Path(f"/proc/{process.popen.pid}/wchan").read_text()
        return "poll" in waits_in or "select" in waits_in

    def send(self, frames: Iterable[bytes]) -> None:
        lines = "\n".join(frame.hex() for frame in frames).encode()
        subprocess.run([*self.enter, sys.executable, "-Sc", SENDER], input=lines, check=True)

    def records(self, name: str = "log.json", count: int = 0) -> list[Any]:
        """Waits until a log has at least so many records."""
        path = self.directory / name
        until(lambda: path.exists() and path.read_text().count("\n") >= count, f"{name}")
        return json_lines(path.read_text())

    def rotate(self, process: Process, name: str = "log.json") -> None:
        (self.directory / name).rename(self.directory / f"{name}.1")
        hang_up(process)
        until((self.directory / name).exists, "a new log")

    def hot_swap(self, graph: str) -> bool:
        """For a FastClick that was started with `-R -u` and the chain's socket. It returns once the
        new graph runs."""
        self._swaps += 1
        graph += f"\nswap{self._swaps} :: Idle;"
        with socket.socket(socket.AF_UNIX) as control:
            until(lambda: control.connect_ex(str(self.chain.socket) + "c") == 0, "the socket")
            control.settimeout(TIMEOUT_SECONDS)
            replies = control.makefile()
            replies.readline()

            def succeeds(command: str) -> bool:
                control.sendall(command.encode())
                while (reply := replies.readline())[3:4] == "-":
                    pass
                return reply.startswith("2")

            if not succeeds(f"WRITEDATA hotconfig {len(graph)}\r\n{graph}"):
                return False
            until(lambda: succeeds(f"CHECKREAD swap{self._swaps}.name\r\n"), "the new graph")
            return True


def hang_up(process: Process) -> None:
    process.popen.send_signal(signal.SIGHUP)
