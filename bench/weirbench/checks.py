"""Compares a program's output with the generator's truth."""

import json
import zlib
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .workloads import SEGMENT_SIZE, Direction, Match, Workload


class Failure(Exception):
    """A program failed, or its output was wrong."""


def counts(path: Path, expected: Mapping[str, int]) -> None:
    """The file is a JSON object with these members."""
    same_counts(json.loads(path.read_text()), expected)


def same_counts(found: Mapping[str, int], expected: Mapping[str, int]) -> None:
    for name, value in expected.items():
        if found.get(name) != value:
            raise Failure(f"{name} is {found.get(name)}, not {value}")


def flow_log(path: Path, workload: Workload) -> None:
    """One flow for each connection, with a Community ID, its state and its counts each way."""
    state = "established" if workload.plan.shape == "idle" else "closed"
    names = ["pkts_toserver", "bytes_toserver", "pkts_toclient", "bytes_toclient", "state"]
    found = (
        (_direction(record), "community_id" in record, *(record["flow"][name] for name in names))
        for record in _records(path)
    )
    expected = (
        (up.direction, True, up.packets, up.frame_bytes, down.packets, down.frame_bytes, state)
        for up, down in zip(workload.streams[::2], workload.streams[1::2], strict=True)
    )
    _same("flows", found, expected)


def exact_alerts(path: Path, workload: Workload, patterns: int) -> None:
    """One alert for each occurrence, at its offset."""
    found = (Match(*_alert(record), record["stream_offset"]) for record in _alerts(path))
    _same("alerts", found, _matches(workload, patterns))


def alert_set(path: Path, workload: Workload, patterns: int) -> str:
    """The right set of (flow, signature), except that matches across segments may be missing.

    Suricata scans a stream in chunks that end with a segment, and loses a match that two chunks
    share. The result says how many were lost.
    """
    found = {_alert(record) for record in _alerts(path)}
    matches = _matches(workload, patterns)
    expected = {(match.direction, match.pattern) for match in matches}
    within_a_segment = {
        (match.direction, match.pattern)
        for match in matches
        if (match.end - 1) % SEGMENT_SIZE + 1 >= len(workload.contents[match.pattern])
    }
    lost = expected - within_a_segment - found
    _same("alerts", found, expected - lost)
    return f"missed {len(lost)} of {len(expected)} alerts, all across segments" if lost else ""


def stream_files(directory: Path, workload: Workload) -> None:
    """One file for each stream, under tcpflow's name, with the right length and CRC."""
    files = ((path.name, path.read_bytes()) for path in directory.glob("[0-9]*"))
    found = ((name, len(data), zlib.crc32(data)) for name, data in files)
    expected = ((file_name(s.direction), s.size, s.crc) for s in workload.streams if s.size)
    _same("streams", found, expected)


def file_name(direction: Direction) -> str:
    def end(address: str, port: int) -> str:
        return ".".join([*(part.zfill(3) for part in address.split(".")), f"{port:05}"])

    return f"{end(*direction[:2])}-{end(*direction[2:])}"


def _records(path: Path) -> Iterator[Any]:
    with path.open() as lines:
        yield from map(json.loads, lines)


def _alerts(path: Path) -> Iterator[Any]:
    return (record for record in _records(path) if record["event_type"] == "alert")


def _direction(record: Any) -> Direction:
    return Direction(record["src_ip"], record["src_port"], record["dest_ip"], record["dest_port"])


def _alert(record: Any) -> tuple[Direction, int]:
    return _direction(record), record["alert"]["signature_id"]


def _matches(workload: Workload, patterns: int) -> list[Match]:
    return [match for match in workload.matches if match.pattern <= patterns]


def _same(what: str, found: Iterable[Hashable], expected: Iterable[Hashable]) -> None:
    have, want = Counter(found), Counter(expected)
    missing, extra = want - have, have - want
    if missing or extra:
        raise Failure(
            f"{missing.total()} of {want.total()} {what} missing and {extra.total()} unexpected,"
            f" such as {next(iter(extra or missing))}"
        )
