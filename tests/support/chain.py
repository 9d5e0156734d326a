"""Runs a graph and its DAQ consumers side by side."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from support.captures import Record, frames_of, pcap
from support.host import SANITIZER_OPTIONS, TIMEOUT_SECONDS, Host, json_lines

FATES = ["passed", "blocked", "dropped", "bypassed"]
COUNTERS = [
    *["sent", *FATES, "in_flight", "offloaded", "skipped", "overflows", "uninspected"],
    *["checked", "strays", "copies", "injected", "refusals", "buffers"],
]
GRAPH = """
    require(package "weir");
    {source} -> flows :: FlowClassifier({classifier}) -> {stages}
      snort :: ToSnort($SOCKET, {keywords});
    judged :: FromSnort(snort);
    judged[0] -> ToDump(passed.pcap, SNAPLEN 0, UNBUFFERED true);
    judged[1] -> ToDump(blocked.pcap, SNAPLEN 0);
    judged[2] -> ToDump(injected.pcap, SNAPLEN 0);
    {more}
"""


def until(condition: Callable[[], object], what: str = "") -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting for {what or condition}")
        time.sleep(0.002)


@dataclass(frozen=True)
class Process:
    popen: subprocess.Popen[bytes]
    log: Path

    @property
    def stdout(self) -> str:
        return self.log.with_suffix(".out").read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return self.log.with_suffix(".err").read_text(errors="replace")

    def says(self, text: str, times: int = 1) -> None:
        """Waits until standard error has the text so many times."""
        until(lambda: self.stderr.count(text) >= times or self.popen.poll() is not None, text)
        assert self.stderr.count(text) >= times, self.stderr

    def wait(self, status: int = 0) -> "Process":
        assert self.popen.wait(TIMEOUT_SECONDS) == status, self.stderr
        return self

    def stop(self) -> "Process":
        self.popen.terminate()
        return self.wait()

    def status(self, field: str) -> str:
        """The first word of a line in /proc/PID/status."""
        text = Path(f"/proc/{self.popen.pid}/status").read_text()
        return text.split(f"\n{field}:")[1].split()[0]

    @property
    def packets(self) -> list[Any]:
        """What a client printed before its statistics."""
        return [line for line in json_lines(self.stdout) if "received" not in line]

    @property
    def frames(self) -> list[bytes]:
        return [bytes.fromhex(packet["frame"]) for packet in self.packets]

    @property
    def stats(self) -> Any:
        return json_lines(self.stdout)[-1]

    @property
    def counters(self) -> dict[str, int]:
        """A graph's last counters, which must account for every packet and buffer."""
        words = self.stdout.split()
        found = {name: int(words[words.index(f"snort.{name}:") + 1]) for name in COUNTERS}
        assert found["sent"] == sum(found[fate] for fate in FATES) + found["in_flight"]
        assert found["buffers"] <= found["in_flight"]
        return found

    @property
    def fates(self) -> dict[str, int]:
        """The counts that are not zero, of those that add up to `sent`."""
        counters = self.counters
        return {fate: counters[fate] for fate in [*FATES, "in_flight"] if counters[fate]}


class Chain:
    """`build` holds the DAQ modules and clients."""

    def __init__(self, host: Host, build: Path, stack: ExitStack) -> None:
        self.host = host
        self.build = build
        self.options: Sequence[str] = ()  # go before the host's other arguments
        self.directory = host.directory
        self.daq = 2
        self._stack = stack
        self._started = 0
        # A socket's path must be short.
        self.socket = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "socket"

    def start(self, command: Sequence[object]) -> Process:
        self._started += 1
        log = self.directory / f"process-{self._started}"
        with log.with_suffix(".out").open("wb") as out, log.with_suffix(".err").open("wb") as err:
            popen = subprocess.Popen(
                list(map(str, command)),
                cwd=self.directory,
                env={**SANITIZER_OPTIONS, **os.environ},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )
        self._stack.enter_context(popen)
        self._stack.callback(popen.kill)
        return Process(popen, log)

    def run(self, graph: str, wrapper: Sequence[str] = (), **parameters: object) -> Process:
        """Starts a graph that has a ToSnort called `snort`."""
        handlers = [word for name in COUNTERS for word in ("-h", f"snort.{name}")]
        arguments = [*self.options, *handlers]
        command = self.host.command(graph, *arguments, SOCKET=self.socket, **parameters)
        return self.start([*wrapper, *command])

    def graph(
        self, frames: Iterable[bytes | Record] | bytes | None, keywords: str = "", **parts: str
    ) -> Process:
        """Starts GRAPH on frames, on a ready capture, or on whatever `in.pcap` is."""
        if frames is not None:
            capture = frames if isinstance(frames, bytes) else pcap(frames)
            (self.directory / "in.pcap").write_bytes(capture)
        source = "FromCapture(in.pcap, STOP true)"
        defaults = {"source": source, "classifier": "", "stages": "", "more": ""}
        if "INLINE" not in keywords:  # so that a passive client is welcome
            keywords = f"INLINE false, {keywords}"
        return self.run(GRAPH.format(keywords=keywords, **defaults | parts))

    def piped_graph(self, keywords: str = "", **parts: str) -> tuple[Process, "Feed"]:
        """Starts GRAPH on a pipe. It runs until the feed is closed."""
        os.mkfifo(self.directory / "in.pcap")
        pipe = self._stack.enter_context((self.directory / "in.pcap").open("r+b", buffering=0))
        pipe.write(pcap([]))
        graph = self.graph(None, keywords, **parts)
        graph.says("waiting for Snort")
        return graph, Feed(pipe)

    def daq_options(self, once: bool = True) -> list[object]:
        variables = [f"socket={self.socket}", *(["once"] if once else [])]
        directory = self.build / f"daq{self.daq}"
        return ["--daq-dir", directory, *(w for v in variables for w in ("--daq-var", v))]

    def client(self, *arguments: str, once: bool = True) -> Process:
        """An argument of the form TEXT=ACTION is a rule."""
        words = [w for a in arguments for w in (["--on", a] if "=" in a else [a])]
        return self.start([self.build / f"daq{self.daq}-client", *self.daq_options(once), *words])

    def judge(
        self,
        frames: Iterable[bytes | Record] | bytes,
        *arguments: str,
        keywords: str = "",
        **parts: str,
    ) -> tuple[Process, Process]:
        """Runs GRAPH and one client to their ends."""
        graph, client = self.graph(frames, keywords, **parts), self.client(*arguments)
        return graph.wait(), client.wait()

    def output(self, name: str) -> list[bytes]:
        path = self.directory / f"{name}.pcap"
        until(path.exists, path.name)
        return list(frames_of(path.read_bytes()))


@dataclass(frozen=True)
class Feed:
    pipe: IO[bytes]

    def send(self, frames: Iterable[bytes | Record]) -> None:
        self.pipe.write(pcap(frames)[len(pcap([])) :])

    def close(self) -> None:
        self.pipe.close()


@contextmanager
def chain_on(host: Host, build: Path) -> Iterator[Chain]:
    """Kills whatever is still running at the end."""
    with ExitStack() as stack:
        yield Chain(host, build, stack)
