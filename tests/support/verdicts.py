"""The alerts that the real Snort 2.9, Snort 3 and Suricata raised on the tests' traffic.

Each file in tests/verdicts is compressed text. Its first line is a digest of the traffic, and each
other line is a flow's number and then its sids. docs/contributing.md says how to record them again
after a change to the traffic or to the rules.
"""

import hashlib
import lzma
import os
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from support.ids import Hit
from support.rule_traffic import flow_number

FOLDER = Path(__file__).parents[1] / "verdicts"
IS_RECORDING = bool(os.environ.get("WEIR_RECORD"))

# The number of a flow, and a sid.
Verdict = tuple[int, int]


def of_cases(hits: Iterable[Hit]) -> set[Verdict]:
    """For traffic that was built from rules, in which each flow has the number of its case."""
    return {(flow_number(one, other), sid) for ((one, _), (other, _)), sid in hits}


def of_any_flows(hits: Iterable[Hit]) -> set[Verdict]:
    """For other traffic, in which a flow's number is a checksum of its ends."""
    return {(zlib.crc32(repr(ends).encode()), sid) for ends, sid in hits}


def digest_of(frames: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(frames)).hexdigest()


@dataclass(frozen=True)
class Recording:
    name: str

    @property
    def path(self) -> Path:
        return FOLDER / f"{self.name}.txt.xz"

    def read(self, frames: Iterable[bytes] | None) -> set[Verdict]:
        """The verdicts, once it is clear that they are about `frames`, if those are given."""
        digest, *flows = lzma.decompress(self.path.read_bytes()).decode().splitlines()
        assert frames is None or digest == digest_of(frames), f"{self.path} is about other traffic"
        return {(int(flow), int(sid)) for flow, *sids in map(str.split, flows) for sid in sids}

    def check(self, frames: list[bytes], verdicts: set[Verdict]) -> None:
        """Holds the file to what the real program has just said, or records that."""
        if IS_RECORDING:
            self.write(digest_of(frames), verdicts)
        assert self.read(frames) == verdicts

    def write(self, digest: str, verdicts: set[Verdict]) -> None:
        by_flow = defaultdict(list)
        for flow, sid in sorted(verdicts):
            by_flow[flow].append(str(sid))
        lines = (f"{flow} {' '.join(sids)}\n" for flow, sids in by_flow.items())
        self.path.write_bytes(lzma.compress(f"{digest}\n{''.join(lines)}".encode()))
