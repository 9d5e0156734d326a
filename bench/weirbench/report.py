"""Results as Markdown and as JSON."""

import json
import platform
import re
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import median

from .results import Comparison, Figure, Missing, Result, Service, Side, Speedup, Throughput
from .settings import ROOT, Settings


def machine() -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "CPU": model[1] if model else platform.machine(),
        "kernel": platform.release(),
        "Weir": _version("git", "-C", str(ROOT), "describe", "--always", "--dirty"),
        "libnids": _version("dpkg-query", "--show", "--showformat=${Version}", "libnids-dev"),
        "Suricata": _version("suricata", "-V"),
        "tcpflow": _version("tcpflow", "-V"),
        "nginx": _version("dpkg-query", "--show", "--showformat=${Version}", "nginx"),
        "HAProxy": _version("dpkg-query", "--show", "--showformat=${Version}", "haproxy"),
    }


def as_json(results: Sequence[Result], settings: Settings, about: dict[str, str]) -> str:
    rows = [
        {"type": type(result).__name__.lower(), **asdict(result)}
        | ({"ratio": result.ratio} if isinstance(result, Comparison | Throughput) else {})
        for result in results
    ]
    return json.dumps({"machine": about, "settings": asdict(settings), "results": rows}, indent=1)


def as_markdown(results: Sequence[Result], settings: Settings, about: dict[str, str]) -> str:
    comparisons = [result for result in results if isinstance(result, Comparison)]
    throughputs = [result for result in results if isinstance(result, Throughput)]
    figures = [result for result in results if not isinstance(result, Comparison | Throughput)]
    sections = [
        ", ".join(f"{name} {value}" for name, value in about.items())
        + f". Median of {settings.repeats}, scale {settings.scale:g}, seed {settings.seed}.",
        _table(
            "Weir | peer | workload | Weir (s) | peer (s) | ratio | target | start-up (s)"
            " | ratio without start-up",
            map(_comparison_row, comparisons),
        ),
        "\n".join(note for comparison in comparisons for note in _notes(comparison)),
        _table(
            "load | program | requests per CPU-second | range | requests/s | p99 (ms) | core used"
            " | ratio | target",
            (row for throughput in throughputs for row in _throughput_rows(throughput)),
        ),
        _table("measure | result | target", map(_figure_row, figures)),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _version(*command: str) -> str:
    try:
        output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    except OSError:
        return "unknown"
    return next(
        (word for word in output.split() if re.search(r"\d", word)), output.strip() or "unknown"
    )


def _table(header: str, rows: Iterable[list[str]]) -> str:
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in rows]
    rule = " | ".join("---" for _ in header.split("|"))
    return "\n".join(f"| {line} |" for line in [header, rule, *lines]) if lines else ""


def _comparison_row(row: Comparison) -> list[str]:
    sides = row.weir, row.peer
    ratio = target = net = ""
    if row.ratio is not None:
        ratio = f"{row.ratio:.2f}x"
        ours, theirs = (side.loaded.seconds - side.start_up.seconds for side in sides)
        net = f"{theirs / ours:.2f}x" if ours > 0 and theirs > 0 else ""
        if row.target is not None:
            target = _verdict(f"{row.target:g}x", row.ratio >= row.target)
    times = ["failed" if side.failure else f"{side.loaded.seconds:.3f}" for side in sides]
    start_up = " / ".join(map(_start_up, sides))
    return [row.weir.name, row.peer.name, row.workload, *times, ratio, target, start_up, net]


def _start_up(side: Side) -> str:
    return "failed" if side.start_up.failure else f"{side.start_up.seconds:.3f}"


def _notes(row: Comparison) -> list[str]:
    return [
        f"- {row.weir.name} and {row.peer.name} on {row.workload}: {side.name} {note}."
        for side in (row.weir, row.peer)
        if (note := f"failed: {side.failure}" if side.failure else side.loaded.remark)
    ]


def _throughput_rows(row: Throughput) -> list[list[str]]:
    ratio = target = ""
    if row.ratio is not None:
        ratio = f"{row.ratio:.2f}x"
        if row.target is not None:
            target = _verdict(f"{row.target:g}x", row.ratio >= row.target)
    peers = [["", peer.name, *_service_cells(peer), "", ""] for peer in row.peers]
    return [[row.workload, row.weir.name, *_service_cells(row.weir), ratio, target], *peers]


def _service_cells(service: Service) -> list[str]:
    if service.failure:
        return [f"failed: {service.failure}", "", "", "", ""]
    rates = [each.per_cpu_second for each in service.rounds]
    return [
        f"{service.per_cpu_second:,.0f}",
        f"{min(rates):,.0f} to {max(rates):,.0f}",
        f"{median(each.replies / each.seconds for each in service.rounds):,.0f}",
        f"{median(each.p99_seconds for each in service.rounds) * 1e3:.1f}",
        f"{median(each.cpu_seconds / each.seconds for each in service.rounds):.0%}",
    ]


def _figure_row(row: Figure | Speedup | Missing) -> list[str]:
    if isinstance(row, Speedup):
        ratio = row.rate / row.peer_rate
        rates = f"{row.rate / 1e6:.3f} against {row.peer_rate / 1e6:.3f} million packets/s"
        target = _verdict(f"{row.target:g}x", ratio >= row.target)
        return [row.name, f"{ratio:.2f}x: {rates}; {row.remark}", target]
    if isinstance(row, Missing):
        return [row.name, f"{'failed' if row.failed else 'skipped'}: {row.reason}", ""]
    target = "" if row.limit is None else _verdict(f"{row.limit:g}", row.value <= row.limit)
    if row.least is not None:
        target = _verdict(f"{row.least:g}", row.value >= row.least)
    return [row.name, f"{row.value:,.1f} {row.unit}", target]


def _verdict(target: str, met: bool) -> str:
    return f"{target}, {'met' if met else '**missed**'}"
