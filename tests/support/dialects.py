"""Runs a table of rules in one dialect, each with the number of alerts that it must give."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from support.captures import Record, frames_of, pcap
from support.host import Host, Result

# The text of each rule, without its sid. Options alone stand for a rule about all of TCP.
Table = Mapping[str, int]


def rule_file(rules: Iterable[str], action: str = "alert") -> str:
    lines = []
    for sid, rule in enumerate(rules, 1):
        header, options = rule.split(" (", 1) if rule.endswith(")") else ("tcp", rule + ")")
        words = header.split()
        if words[0] not in ("alert", "pass", "drop"):
            words.insert(0, action)
        if len(words) == 2:
            words.append("any any -> any any")
        lines.append(f"{' '.join(words)} (sid:{sid}; {options}\n")
    return "".join(lines)


def run_rules(
    host: Host,
    rules: Iterable[str],
    frames: Iterable[bytes | Record],
    dialect: str = "suricata",
    *,
    graph: str = "ids",
    **parameters: Any,
) -> Result:
    """Every rule must load. In the graph `ips`, each blocks."""
    text = rule_file(rules, "drop" if graph == "ips" else "alert")
    (host.directory / "test.rules").write_text(text, encoding="latin-1")
    (host.directory / "in.pcap").write_bytes(pcap(frames))
    (host.directory / "passed.pcap").unlink(missing_ok=True)
    return host(
        f"conf/{graph}.click",
        IN="in.pcap",
        RULES="test.rules",
        DIALECT=dialect,
        STRICT="true",
        **parameters,
    )


def alert_counts(
    host: Host, rules: Iterable[str], frames: Iterable[bytes | Record], dialect: str = "suricata"
) -> Table:
    rules = list(rules)
    alerts = run_rules(host, rules, frames, dialect).of_type("alert")
    counts = Counter(alert["alert"]["signature_id"] for alert in alerts)
    return {rule: counts[sid] for sid, rule in enumerate(rules, 1)}


def forwarded(host: Host, rules: Iterable[str], frames: Iterable[bytes]) -> list[bytes]:
    """What an inline chain with these rules of Suricata lets through."""
    run_rules(host, rules, frames, graph="ips")
    return list(frames_of((host.directory / "passed.pcap").read_bytes()))
