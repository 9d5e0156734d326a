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
    """One number. A target is the most that it may be, or the least."""

    name: str
    value: float
    unit: str
    limit: float | None = None
    least: float | None = None


@dataclass(frozen=True)
class Speedup:
    """Two rates in packets per second, where the work is not one whole process."""

    name: str
    rate: float
    peer_rate: float
    target: float
    remark: str


@dataclass(frozen=True)
class Round:
    """One period of load on a server."""

    replies: int
    seconds: float
    cpu_seconds: float
    p99_seconds: float

    @property
    def per_cpu_second(self) -> float:
        return self.replies / self.cpu_seconds


@dataclass
class Service:
    """How one server did under a load."""

    name: str
    rounds: list[Round] = field(default_factory=list)
    failure: str = ""

    @property
    def per_cpu_second(self) -> float:
        return median(each.per_cpu_second for each in self.rounds)


@dataclass(frozen=True)
class Throughput:
    """Servers that answered the same requests."""

    workload: str
    weir: Service
    peers: list[Service]
    target: float | None
    """The least ratio wanted."""

    @property
    def ratio(self) -> float | None:
        """Against the best peer. If any peer failed, the best one is unknown."""
        if not self.peers or any(service.failure for service in (self.weir, *self.peers)):
            return None
        return self.weir.per_cpu_second / max(peer.per_cpu_second for peer in self.peers)


@dataclass(frozen=True)
class Missing:
    """A row that has no number, and why."""

    name: str
    reason: str
    failed: bool


Result = Comparison | Figure | Speedup | Throughput | Missing
