"""Seeded captures, with the truth about what is in them."""

import hashlib
import shutil
import subprocess
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from .settings import WORK, Settings

SEGMENT_SIZE = 1448  # as in generator/capture.hh


class Direction(NamedTuple):
    source: str
    source_port: int
    destination: str
    destination_port: int


class Stream(NamedTuple):
    direction: Direction
    packets: int
    frame_bytes: int
    size: int
    crc: int


class Match(NamedTuple):
    direction: Direction
    pattern: int
    end: int


@dataclass(frozen=True)
class Plan:
    """The generator's arguments."""

    shape: Literal["http", "idle", "reverse"]
    connections: int
    open: int
    size: int = 0
    late_percent: int = 0


PLANS = {
    "short": Plan("http", 200_000, 100_000, 1024),
    "bulk": Plan("http", 2000, 2000, 256 * 1024),
    "lossy": Plan("http", 2000, 2000, 256 * 1024, late_percent=2),
}
# Stands in for an empty capture, on which Suricata fails.
ONE_CONNECTION = Plan("http", 1, 1, 1024)


@dataclass
class Workload:
    plan: Plan
    directory: Path

    @property
    def capture(self) -> Path:
        return self.directory / "capture.pcap"

    @cached_property
    def streams(self) -> list[Stream]:
        """Two for each connection, the client's first."""
        return [Stream(direction, *rest) for direction, rest in self._table("streams.txt")]

    @cached_property
    def matches(self) -> list[Match]:
        return [Match(direction, *rest) for direction, rest in self._table("matches.txt")]

    @cached_property
    def contents(self) -> dict[int, str]:
        return dict(enumerate((self.directory / "contents.txt").read_text().splitlines(), 1))

    @cached_property
    def totals(self) -> dict[str, int]:
        return {
            "packets": sum(stream.packets for stream in self.streams),
            "flows": len(self.streams) // 2,
            "stream_bytes": sum(stream.size for stream in self.streams),
        }

    def patterns(self, count: int) -> Path:
        """The first `count` contents as a pattern file."""
        path = self.directory / f"patterns-{count}.txt"
        escaped = {n: "".join(map(_escape, self.contents[n])) for n in range(1, count + 1)}
        path.write_text("".join(f"{n}:/{regex}/\n" for n, regex in escaped.items()))
        return path

    def rules(self, count: int) -> Path:
        """The same contents as Suricata rules."""
        path = self.directory / f"patterns-{count}.rules"
        rule = 'alert tcp any any -> any any (flow:established; content:"{}"; sid:{};)\n'
        path.write_text("".join(rule.format(self.contents[n], n) for n in range(1, count + 1)))
        return path

    def _table(self, name: str) -> list[tuple[Direction, list[int]]]:
        rows = (line.split() for line in (self.directory / name).read_text().splitlines())
        return [
            (Direction(row[0], int(row[1]), row[2], int(row[3])), [int(n) for n in row[4:]])
            for row in rows
        ]


def _escape(character: str) -> str:
    return character if character.isalnum() else f"\\x{ord(character):02x}"


def generate(plan: Plan, seed: int, generator: Path, cache: Path) -> Workload:
    """Reuses what the same generator made from the same plan and seed."""
    version = hashlib.sha256(generator.read_bytes()).hexdigest()[:8]
    shape, *sizes = map(str, astuple(plan))
    arguments = [shape, str(seed), *sizes]
    directory = cache / "-".join([*arguments, version])
    if not directory.exists():
        for stale in cache.glob("-".join([*arguments, "*"])):
            shutil.rmtree(stale)
        partial = directory.with_suffix(".partial")
        partial.mkdir(parents=True)
        subprocess.run([generator, partial, *arguments], check=True)
        partial.rename(directory)
    return Workload(plan, directory)


def load(plan: Plan, settings: Settings) -> Workload:
    """Generates the workload if need be, and reads its capture into the page cache."""
    workload = generate(plan, settings.seed, WORK / "generate", WORK / "workloads")
    with workload.capture.open("rb") as capture:
        while capture.read(1 << 20):
            pass
    return workload


def scaled(plan: Plan, settings: Settings) -> Plan:
    return replace(
        plan, connections=settings.scaled(plan.connections), open=settings.scaled(plan.open)
    )
