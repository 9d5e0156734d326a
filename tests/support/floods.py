"""Floods with honest connections running through them, as pcap bytes made on the fly."""

import random
import struct
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from support import headers
from support.captures import pcap
from support.connection import SERVER, Connection, numbered
from support.monitor import REQUIRE, streams_in

RECORD = struct.Struct("<IIII")
START = 1_700_000_000
# Stands for a flood's sender, and is replaced by each one's own address.
SENDER = "254.253.252.251"
ROUNDS = 40
COUNTERS = ("packets", "orphans", "fragments", "flows", "evicted", "hold_limit", "fragment_evicted")

GRAPH = (
    REQUIRE
    + """
FromCapture($IN, STOP true, THREADS $THREADS)
  -> flows :: FlowClassifier(MEMORY $MEMORY, CAPACITY 100000000, FRAGMENT_MEMORY 64GB, QUIET true)
  -> TCPReassembler(MEMORY 64GB)
  -> every :: EventDispatcher
  -> honest :: EventDispatcher(SCOPE "src net 10.1.0.0/16")
  -> Discard;
StreamDump(honest.data, streams);
seen :: PaintFlow(every.packet, 0);
"""
)


def _attack(kind: str) -> list[bytes]:
    """What each sender of a flood sends."""
    c = Connection((SENDER, 40000))
    if kind == "syn":
        return [c.client.send(flags="S")]
    if kind == "holes":
        return [*c.handshake(), *(c.client.send(b"x", at=4096 * n) for n in range(1, 6))]
    if kind == "datagrams":  # of no protocol, so that a detector waits for more
        return [headers.udp_frame((SENDER, 40000), SERVER, b"\x81abcdefgh" * 5)]
    datagram = headers.udp((SENDER, 40000), SERVER, bytes(2000))
    first = headers.fragments(SENDER, SERVER[0], headers.UDP, datagram, 1000)[0]
    return [headers.ethernet(first)]


def records(frames: list[bytes], second: int) -> bytes:
    return b"".join(RECORD.pack(second, 0, len(frame), len(frame)) + frame for frame in frames)


@dataclass(frozen=True)
class Outcome:
    peak_bytes: int
    sent: int
    counters: dict[str, int]
    packets_of_flows: int
    exact: bool
    """Whether the honest connections' streams were whole."""

    @property
    def accounted(self) -> int:
        return self.packets_of_flows + self.counters["orphans"] + self.counters["fragments"]


class Flood:
    """`kind` is syn, holes, datagrams or fragments. Each honest client always has a hole open."""

    def __init__(self, kind: str, senders: int) -> None:
        self._attack = _attack(kind)
        self._senders_per_round = senders // ROUNDS
        self._honest = numbered(50)
        self._streams = {c.client.stream_name: bytearray() for c in self._honest}
        self._sent = 0

    def _pieces(self) -> Iterator[bytes]:
        choose = random.Random(1)
        yield pcap([]) + self._framed([f for c in self._honest for f in c.handshake()], 0)
        late: list[bytes] = []
        for turn in range(ROUNDS):
            frames = list(late)
            late.clear()
            for c in self._honest:
                parts = [choose.randbytes(100) for _ in range(3)]
                self._streams[c.client.stream_name] += b"".join(parts)
                first, middle, last = map(c.client.send, parts)
                frames += [first, last]
                late.append(middle)
            yield self._framed(frames, turn)
            yield from self._wave(turn)
        yield self._framed(late, ROUNDS)

    def _framed(self, frames: list[bytes], second: int) -> bytes:
        self._sent += len(frames)
        return records(frames, START + second)

    def _wave(self, turn: int) -> Iterator[bytes]:
        around = records(self._attack, START + turn).split(headers.packed(SENDER))
        first = (11 << 24) + turn * self._senders_per_round
        senders = range(first, first + self._senders_per_round)
        self._sent += len(senders) * len(self._attack)
        for at in range(0, len(senders), 4096):
            yield b"".join(n.to_bytes(4, "big").join(around) for n in senders[at : at + 4096])

    def feed(self, command: Sequence[str], directory: Path, pipe: bool = True) -> tuple[int, bytes]:
        """Pipes the flood to a command. Returns its peak RSS in bytes, and what it printed."""
        # GNU time, because a child of this process would inherit its peak RSS.
        with subprocess.Popen(
            ["time", "--output=peak", "--format=%M", *command],
            cwd=directory,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as process:
            assert process.stdin
            process.stdin.writelines(self._pieces() if pipe else [])
            printed, _ = process.communicate()
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        return int((directory / "peak").read_text()) * 1024, printed

    def run(self, binary: Path, directory: Path, cap: int, threads: int = 1) -> Outcome:
        """Several threads get a file, which they can read further ahead than a pipe."""
        source = "-" if threads == 1 else "flood.pcap"
        if threads > 1:
            with (directory / source).open("wb") as file:
                file.writelines(self._pieces())
        prints = ", ".join(f"print flows.{name}" for name in COUNTERS)
        script = f"DriverManager(pause, write flows.flush, print seen.count, {prints});"
        values = [f"IN={source}", f"THREADS={threads}", f"MEMORY={cap}"]
        command = [str(binary), "-e", GRAPH + script, *values]
        peak, printed = self.feed(command, directory, pipe=threads == 1)
        (directory / "flood.pcap").unlink(missing_ok=True)
        of_flows, *counters = map(int, printed.split())
        return Outcome(
            peak_bytes=peak,
            sent=self._sent,
            counters=dict(zip(COUNTERS, counters, strict=True)),
            packets_of_flows=of_flows,
            exact=streams_in(directory / "streams") == self._streams,
        )
