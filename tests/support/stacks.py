"""Runs a shipped stack, and sorts what comes out."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from support.captures import SECOND, START, Record
from support.headers import udp_frame
from support.host import Host
from support.monitor import Seen, pick, watch

FAULTS = ("truncated_header", "bad_message", "out_of_window")
#: Ends all flows of a chain with SHORT_LIVED, so that the counters have what they left unfinished.
#: The step is small enough for the clock to believe it at once.
MUCH_LATER = Record(udp_frame(("10.9.9.1", 9), ("10.9.9.2", 9)), START + 500 * SECOND)
SHORT_LIVED = "TCP_TIMEOUT 300s"


def follow(
    host: Host, stack: str, frames: Iterable[bytes | Record] | bytes, extra: str = "", **more: Any
) -> Seen:
    """As `watch`, with the layers' own events and the counts of errors."""
    stages = f"TCPReassembler -> LayerStack({stack})"
    counters = [f"flows.{name}" for name in FAULTS]
    return watch(host, frames, extra, tcp=stages, events=["layer", "error"], read=counters, **more)


def raised(seen: Seen, event: str) -> list[Any]:
    """The fields of each LAYER.EVENT, with its `flow_id` and `direction`."""
    return [
        {"flow_id": record.get("flow_id"), "direction": record.get("direction")} | record["fields"]
        for record in seen.of("layer")
        if f"{record['layer']}.{record['name']}" == event
    ]


def faults(seen: Seen) -> list[str]:
    """The layer of each error. All of them must have been counted."""
    errors = seen.of("error")
    assert sum(seen.counters.values()) == len(errors), errors
    return pick(errors, "layer")


def packet_counts(seen: Seen, app_proto: str | None = None) -> list[tuple[int, int]]:
    """To the server and to the client, for each flow of this protocol as they started."""
    return [
        (record["flow"]["pkts_toserver"], record["flow"]["pkts_toclient"])
        for record in sorted(seen.flows, key=lambda record: record["flow_id"])
        if record.get("app_proto") == app_proto
    ]


def sctp_messages(seen: Seen) -> dict[tuple[str, int], list[bytes]]:
    """By direction and stream."""
    found = defaultdict(list)
    for message in raised(seen, "sctp_stream.message"):
        found[message["direction"], message["stream"]].append(bytes.fromhex(message["data"]))
    return dict(found)
