"""What a suite yields. The report and the plot know these types, and no suite."""

from dataclasses import dataclass, field
from statistics import median


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


@dataclass
class Measurement:
    command: str
    runs: list[Run] = field(default_factory=list)
    failure: str = ""
    remark: str = ""

    @property
    def seconds(self) -> float:
        return median(run.seconds for run in self.runs)

    @property
    def peak_bytes(self) -> float:
        return median(run.peak_bytes for run in self.runs)


@dataclass(frozen=True)
class Side:
    name: str
    loaded: Measurement
    start_up: Measurement

    @property
    def failure(self) -> str:
        return self.loaded.failure or self.start_up.failure


@dataclass(frozen=True)
class Comparison:
    """Two programs that did the same work."""

    workload: str
    weir: Side
    peer: Side
    target: float | None
    """The least ratio wanted."""

    @property
    def ratio(self) -> float | None:
        if self.weir.failure or self.peer.failure:
            return None
        return self.peer.loaded.seconds / self.weir.loaded.seconds


@dataclass(frozen=True)
class Figure:
    """One number, for which less is better."""

    name: str
    value: float
    unit: str
    limit: float | None = None


@dataclass(frozen=True)
class Speedup:
    """Two rates in packets per second, where the work is not one whole process."""

    name: str
    rate: float
    peer_rate: float
    target: float
    remark: str


@dataclass(frozen=True)
class Missing:
    """A row that has no number, and why."""

    name: str
    reason: str
    failed: bool


Result = Comparison | Figure | Speedup | Missing
