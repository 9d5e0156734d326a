"""Where things are, and what the command line chose."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parents[1]
ROOT = BENCH.parent
BUILD = ROOT / "build"
WORK = BUILD / "bench"


@dataclass(frozen=True)
class Settings:
    workloads: list[str]
    repeats: int
    scale: float
    seed: int
    cpu: int
    # The remaining settings are for the proxy suite.
    loads: Sequence[str] = ()
    peers: Sequence[str] = ()
    seconds: int = 3

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))
