"""The folder of public captures, which is not part of the repository."""

import hashlib
import json
import os
import re
import struct
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

from support.captures import SECOND, START, Record
from support.connection import stream_name
from support.host import ROOT
from support.monitor import streams_in

SHARED = Path(os.environ.get("WEIR_SHARED") or ROOT.parent / "shared").resolve()
_INDEX = SHARED / "captures" / "expected.json"

# What each capture holds, by file name. Empty without the folder.
EXPECTED: dict[str, Any] = json.loads(_INDEX.read_text()) if _INDEX.exists() else {}
# For `parametrize`: without the folder, one case remains so that the `shared` fixture can skip it.
CAPTURE_NAMES = sorted(EXPECTED) or ["absent"]


def _name_of(stream: dict[str, Any]) -> str:
    return stream_name((stream["src"], stream["sport"]), (stream["dst"], stream["dport"]))


def exact_streams(capture: str) -> Counter[tuple[str, int, str]]:
    """The name, length and digest of each stream on which independent tools agree."""
    return Counter((_name_of(s), s["length"], s["sha256"]) for s in EXPECTED[capture]["streams"])


def streams_found(capture: str, folder: Path) -> Counter[tuple[str, int, str]]:
    """The same of StreamDump's files, without those on which the tools disagree."""
    disputed = {_name_of(stream) for stream in EXPECTED[capture]["disputed"]}
    found: Counter[tuple[str, int, str]] = Counter()
    for file, data in streams_in(folder).items():
        name = re.sub(r"(\.\d{5})(--\d+)*(c\d+)?$", r"\1", file)
        stream = name, len(data), hashlib.sha256(data).hexdigest()
        found[stream] += name not in disputed or stream in exact_streams(capture)
    return +found


def end_to_end(shared: Path, link: str, directory: Path) -> list[Record]:
    """Every shared capture of one link type, one after another, each at its own pace."""
    records, now, last = [], START, 0
    for name, about in EXPECTED.items():
        if [tag for tag in about["tags"] if tag.startswith("link-")] != [f"link-{link}"]:
            continue
        plain = directory / "plain.pcap"
        subprocess.run(["editcap", "-F", "pcap", shared / "captures" / name, plain], check=True)
        data, at = plain.read_bytes(), 24
        while at < len(data):
            seconds, micros, size = struct.unpack_from("=III", data, at)
            time = seconds * SECOND + micros * 1000
            # Some captures jump by years, and libpcap misreads times beyond 2038.
            now += SECOND if at == 24 else max(-SECOND, min(time - last, 3600 * SECOND))
            records.append(Record(data[at + 16 : at + 16 + size], now))
            at, last = at + 16 + size, time
    return records
