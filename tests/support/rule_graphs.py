"""Runs rules through the shipped graphs, with their default settings."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from support.captures import Record, frames_of, pcap
from support.host import Host
from support.monitor import pick

GET = b"GET / HTTP/1.1\r\nHost: a.example\r\n\r\n"


@dataclass(frozen=True)
class Verdicts:
    alerts: list[Any]
    anomalies: list[tuple[str, str]]  # the name and the action of each
    passed: list[bytes]  # only inline

    @property
    def sids(self) -> list[int]:
        return pick(self.alerts, "alert.signature_id")

    @property
    def actions(self) -> list[str]:
        return pick(self.alerts, "alert.action")


def judge(host: Host, rules: str, frames: Iterable[bytes | Record], *, inline: bool) -> Verdicts:
    (host.directory / "test.rules").write_text(rules, encoding="latin-1")
    (host.directory / "in.pcap").write_bytes(pcap(frames))
    passed = host.directory / "passed.pcap"
    passed.unlink(missing_ok=True)
    result = host(
        "conf/ips.click" if inline else "conf/ids.click", IN="in.pcap", RULES="test.rules"
    )
    return Verdicts(
        result.of_type("alert"),
        pick(result.of_type("anomaly"), "anomaly.event", "anomaly.action"),
        list(frames_of(passed.read_bytes())) if inline else [],
    )


def response(body: bytes, headers: bytes = b"") -> bytes:
    return b"HTTP/1.1 200 OK\r\n%sContent-Length: %d\r\n\r\n%s" % (headers, len(body), body)
