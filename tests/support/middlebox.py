"""Runs frames through a middlebox's elements, with no network."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from support.captures import Record, frames_of, pcap
from support.host import Host

GRAPH = """
    require(package "weir");
    FromCapture(in.pcap, STOP true) -> join :: JoinFragments
      -> flows :: FlowClassifier(TUNNEL_DEPTH 0, {classifier}) -> {stages} all :: EventDispatcher
      -> SplitFragments -> ToDump(passed.pcap, SNAPLEN 0);
    flows[1] -> Discard;
    flows[2] -> ToDump(sent.pcap, SNAPLEN 0);
    {more}
    box :: {element};
"""


@dataclass(frozen=True)
class Effect:
    passed: list[bytes]
    sent: list[bytes]
    handlers: dict[str, Any]


def asking(handlers: Iterable[str]) -> list[str]:
    return [word for name in handlers for word in ("-h", name)]


def handlers_in(stdout: str) -> dict[str, Any]:
    """What two or more `-h` printed, by the handler's own name."""
    _, *parts = re.split(r"^\w+\.(\w+):\n", stdout, flags=re.MULTILINE)
    values = (text.strip() for text in parts[1::2])
    return {n: int(v) if v.isdigit() else v for n, v in zip(parts[::2], values, strict=True)}


def through(
    host: Host,
    element: str,
    frames: Iterable[bytes | Record],
    handlers: Sequence[str] = (),
    *,
    classifier: str = "QUIET true",
    stages: str = "",
    more: str = "",
) -> Effect:
    """`handlers` are those of the element, unless they name another."""
    (host.directory / "in.pcap").write_bytes(pcap(frames))
    graph = GRAPH.format(element=element, classifier=classifier, stages=stages, more=more)
    names = [name if "." in name else f"box.{name}" for name in handlers]
    stdout = host(graph, *asking(["flows.packets", "join.lost", *names])).stdout
    passed, sent = (
        list(frames_of((host.directory / f"{name}.pcap").read_bytes()))
        for name in ("passed", "sent")
    )
    return Effect(passed, sent, handlers_in(stdout))
