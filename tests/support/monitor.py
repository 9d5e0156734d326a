"""One graph that records all that a chain does, so that a test need only state its packets."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from support.captures import Record, frames_of, pcap
from support.host import Host, json_lines

REQUIRE = 'require(package "weir");\n'
HOLE_REPORT = "holes.jsonl"
STREAM_EVENTS = ("start", "rexmit", "data", "close", "error", "end")


def records_in(path: Path) -> list[Any]:
    return json_lines(path.read_text()) if path.exists() else []


def streams_in(directory: Path) -> dict[str, bytes]:
    return {p.name: p.read_bytes() for p in directory.iterdir() if p.name != HOLE_REPORT}


def pick(records: Iterable[Mapping[str, Any]], *fields: str) -> list[Any]:
    """The named fields of each record: bare if there is one. A dot leads into an object."""

    def get(value: Any, field: str) -> Any:
        for name in field.split("."):
            value = value.get(name) if value else None
        return value

    rows = [tuple(get(record, field) for field in fields) for record in records]
    return [row[0] for row in rows] if len(fields) == 1 else list(rows)


def with_flow_numbers(records: Iterable[Any], starts: Sequence[Any]) -> list[Any]:
    """The records, with each `flow_id` replaced by its flow's place among `starts`, from 1."""
    numbers = {start["flow_id"]: number for number, start in enumerate(starts, 1)}
    assert len(numbers) == len(starts), "two flows have one flow_id"
    return [r | {"flow_id": numbers[r["flow_id"]]} if "flow_id" in r else r for r in records]


@dataclass(frozen=True)
class Seen:
    events: list[Any]
    flows: list[Any]
    alerts: list[Any]
    streams: dict[str, bytes]
    holes: list[Any]
    passed: list[bytes]
    dropped: list[bytes]
    counters: dict[str, int]  # at the end of input, before open flows are flushed

    def of(self, kind: str) -> list[Any]:
        return [event for event in self.events if event["event_type"] == kind]

    @property
    def anomalies(self) -> list[str]:
        return pick(self.of("error"), "anomaly")

    @property
    def matches(self) -> list[tuple[int, str, int]]:
        return pick(self.alerts, "alert.signature_id", "direction", "stream_offset")


def watch(
    host: Host,
    frames: Iterable[bytes | Record] | bytes,
    extra: str = "",
    *,
    classifier: str = "",
    tcp: str = "TCPReassembler",
    dispatcher: str = "",
    patterns: str | bytes | None = None,
    events: Sequence[str] = STREAM_EVENTS,
    read: Sequence[str] = (),
    burst: int = 32,
    env: Mapping[str, str] | None = None,
) -> Seen:
    """Runs frames, or a ready capture, through `flows -> tcp -> every`.

    `extra` is more config: it can name those three elements, the filter `hit` if there are
    `patterns`, and the file events.json. `read` names the handlers that become `counters`.
    In the records, flows are numbered as they start: see `with_flow_numbers`.
    """
    here = Path(tempfile.mkdtemp(dir=host.directory))
    (here / "in.cap").write_bytes(frames if isinstance(frames, bytes) else pcap(frames))
    has_bytes = tcp.startswith("TCPReassembler")
    stage = f"-> tcp :: {tcp}" if tcp else ""
    lines = [
        f"FromCapture(in.cap, STOP true, BURST {burst}) -> flows :: FlowClassifier({classifier})",
        f"  {stage} -> every :: EventDispatcher({dispatcher}) -> ToDump(passed.pcap, SNAPLEN 0);",
        "flows[1] -> ToDump(dropped.pcap, SNAPLEN 0);",
        "FlowLog(every.end, flows.json);",
        "EventLog(every.start, starts.json);",
        *(f"EventLog(every.{event}, events.json);" for event in events),
        "DriverManager(" + ", ".join(["pause", *(f"print {name}" for name in read)]) + ");",
    ]
    if has_bytes:
        lines.append("StreamDump(every.data, streams);")
    if patterns is not None:
        text = patterns.encode() if isinstance(patterns, str) else patterns
        (here / "patterns.txt").write_bytes(text)
        lines += ["hit :: StreamMatch(every.data, PATTERNS patterns.txt);"]
        lines += ["AlertLog(hit, alerts.json);"]

    result = replace(host, directory=here)(REQUIRE + "\n".join([*lines, extra]), env=env)
    starts = records_in(here / "starts.json")
    return Seen(
        events=with_flow_numbers(records_in(here / "events.json"), starts),
        flows=with_flow_numbers(records_in(here / "flows.json"), starts),
        alerts=with_flow_numbers(records_in(here / "alerts.json"), starts),
        streams=streams_in(here / "streams") if has_bytes else {},
        holes=records_in(here / "streams" / HOLE_REPORT),
        passed=list(frames_of((here / "passed.pcap").read_bytes())),
        dropped=list(frames_of((here / "dropped.pcap").read_bytes())),
        counters=dict(zip(read, map(int, result.stdout.split()), strict=True)),
    )
