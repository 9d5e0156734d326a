"""Runs rules on frames: in Weir, in a real Snort 2.9 or 3, and in Suricata."""

import csv
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from support.captures import Record, frames_of, pcap
from support.connection import Connection
from support.host import ROOT, Host, json_lines
from support.monitor import REQUIRE, pick
from support.snort import Snort, configure, stock_snort3

SURICATA = shutil.which("suricata")
COUNTERS = ("count", "blocked", "filtered", "candidates", "limited", "evictions")

# The two hosts of a flow with their ports, in order, and a sid.
Hit = tuple[tuple[tuple[str, int], ...], int]


@dataclass(frozen=True)
class Inspected:
    alerts: list[Any]
    passed: list[bytes]
    sent: list[bytes]
    counters: dict[str, int]
    stderr: str

    @property
    def sids(self) -> list[int]:
        return pick(self.alerts, "alert.signature_id")


def rules(*options: str, action: str = "alert", protocol: str = "tcp") -> str:
    """A rule for each, with sids from 1."""
    lines = (
        f"{action} {protocol} any any -> any any ({o} sid:{n};)\n" for n, o in enumerate(options, 1)
    )
    return "".join(lines)


def talk(*turns: bytes, size: int = 1400, c: Connection | None = None) -> list[bytes]:
    """A whole connection in which the client and the server speak in turn."""
    c = c or Connection()
    frames = c.handshake()
    for number, data in enumerate(turns):
        end = c.server if number % 2 else c.client
        frames += [end.send(data[at : at + size]) for at in range(0, len(data), size)]
    return frames + c.close()


def inspect(
    host: Host,
    rules: str,
    frames: Iterable[bytes | Record],
    keywords: str = "",
    *,
    classifier: str = "",
) -> Inspected:
    """`keywords` are those of SnortRules."""
    (host.directory / "test.rules").write_text(rules, encoding="latin-1", newline="")
    (host.directory / "in.pcap").write_bytes(pcap(frames))
    prints = ", ".join(f"print ids.{name}" for name in COUNTERS)
    result = host(
        f"""{REQUIRE}
        FromCapture(in.pcap, STOP true) -> flows :: FlowClassifier({classifier}) -> TCPReassembler
          -> every :: EventDispatcher -> ToDump(passed.pcap, SNAPLEN 0);
        flows[1] -> Discard;
        flows[2] -> ToDump(sent.pcap, SNAPLEN 0);
        ids :: SnortRules(every.data, RULES test.rules, {keywords});
        AlertLog(ids.alert, alerts.json);
        DriverManager(pause, write flows.flush, {prints});"""
    )
    return Inspected(
        json_lines((host.directory / "alerts.json").read_text()),
        list(frames_of((host.directory / "passed.pcap").read_bytes())),
        list(frames_of((host.directory / "sent.pcap").read_bytes())),
        dict(zip(COUNTERS, map(int, result.stdout.split()), strict=True)),
        result.stderr,
    )


def unlimited_snort(binary: str, directory: Path, rules: str) -> Snort:
    """As shipped, but it logs every match of a packet, takes any checksum and opens GTP."""
    snort = configure(binary, directory, rules)
    text = snort.config.read_text().replace("checksum_mode: all", "checksum_mode: none")
    text = text.replace("# config enable_gtp", "config enable_gtp")
    text = re.sub(r"max_queue \d+ log \d+", "max_queue 100 log 100", text)
    snort.config.write_text(
        text.replace("config detection:", "config detection: max_queue_events 100")
    )
    return snort


def suricata_command(rules: Path, capture: Path) -> list[str | Path]:
    """It writes eve.json where it runs."""
    configuration = ROOT / "tests" / "support" / "suricata.yaml"
    return ["suricata", "-c", configuration, "-l", ".", "-S", rules, "-r", capture]


def run_snort(snort: Snort, capture: Path, logs: Path) -> set[Hit]:
    subprocess.run(snort.command(logs, "-q", "-r", capture), capture_output=True, check=True)
    return snort_hits(logs / "alerts.csv")


def run_snort3(binary: str, rules: str, capture: Path, logs: Path) -> set[Hit]:
    """As shipped, but it logs every match of a packet and takes any checksum."""
    logs.mkdir()
    changes = """
        event_queue = { max_queue = 100, log = 100, process_all_events = true }
        search_engine = { max_queue_events = 100 }
        alert_csv = { file = true, fields = 'gid sid proto src_addr src_port dst_addr dst_port' }"""
    options: list[str | Path] = ["--lua", changes, "-k", "none", "-s", "65535", "-q", "-l", logs]
    command = [*stock_snort3(binary, logs, rules), *options, "-r", capture]
    subprocess.run(command, capture_output=True, check=True)
    return snort_hits(logs / "alert_csv.txt")


def run_stock_suricata(rules: str, capture: Path, logs: Path) -> set[Hit]:
    """As shipped, but it logs every match, takes any checksum, picks up midstream, has no limit on
    depth, and has room for all flows. SURICATA_ETC names the folder with suricata.yaml."""
    logs.mkdir()
    (logs / "test.rules").write_text(rules, encoding="latin-1")
    etc = Path(os.environ.get("SURICATA_ETC") or "/etc/suricata")
    http = "app-layer.protocols.http.libhtp.default-config"
    changes = {
        "packet-alert-max": 200,
        "stream.midstream": "true",
        "stream.reassembly.depth": 0,
        f"{http}.request-body-limit": 0,
        f"{http}.response-body-limit": 0,
        **dict.fromkeys(("flow.memcap", "stream.memcap", "stream.reassembly.memcap"), "2gb"),
        "unix-command.enabled": "no",
        "classification-file": etc / "classification.config",
        "reference-config-file": etc / "reference.config",
        "threshold-file": etc / "threshold.config",
    }
    command: list[str | Path] = ["suricata", "-c", etc / "suricata.yaml", "--runmode=single"]
    command += [f"--set={name}={value}" for name, value in changes.items()]
    command += ["-k", "none", "-l", logs, "-S", logs / "test.rules", "-r", capture]
    subprocess.run(command, capture_output=True, check=True)
    return eve_hits(alerts_in(logs / "eve.json"))


def alerts_in(log: Path) -> list[Any]:
    """The alerts of an EVE log. This is faster than parsing its other records too."""
    with log.open("rb") as lines:
        return [json.loads(line) for line in lines if b'"event_type":"alert"' in line]


def eve_hits(records: Iterable[Any]) -> set[Hit]:
    alerts = [record for record in records if record["event_type"] == "alert"]
    fields = ("src_ip", "src_port", "dest_ip", "dest_port", "alert.signature_id")
    return {_hit(*row) for row in pick(alerts, *fields)}


def snort_hits(log: Path) -> set[Hit]:
    """Those of text rules, from the fields that `configure` asks for."""
    rows = csv.reader(log.read_text().splitlines(), skipinitialspace=True)
    hits = set()
    for gid, sid, protocol, source, source_port, target, target_port in rows:
        if protocol == "ICMP":  # Snort 3 gives it the ports of a tunnel that carries it
            source_port = target_port = ""
        if gid == "1":
            hits.add(_hit(source, source_port, target, target_port, sid))
    return hits


def agreement(ours: set[Any], theirs: set[Any]) -> float:
    return len(ours & theirs) / len(ours | theirs)


def _hit(source: str, source_port: Any, target: str, target_port: Any, sid: Any) -> Hit:
    ends = ((source, source_port), (target, target_port))
    return tuple(sorted((str(ip_address(host)), int(port or 0)) for host, port in ends)), int(sid)
