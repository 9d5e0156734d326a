"""What a real Snort said of the traffic that is built from the community rules.

The file has a line for each flow with alerts: its number, and the sids. To record it again, after a
change to the traffic or to the rules:

    SNORT=PREFIX/bin/snort WEIR_RECORD=1 scripts/test tests/test_rule_traffic.py -k recorded
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from ipaddress import ip_address
from pathlib import Path

from support.ids import Hit
from support.rule_traffic import FIRST_CLIENT, client_of

PATH = Path(__file__).with_suffix(".txt")
HEADER = """\
# Snort 2.9's alerts on the traffic of rule_traffic.py: a flow's number, and then its sids.
# snort_verdicts.py says how to record them again.
"""

# The number of a flow, and a sid.
Verdict = tuple[int, int]


def verdicts_of(hits: Iterable[Hit]) -> set[Verdict]:
    return {
        (int(ip_address(client_of(one, other))) - int(FIRST_CLIENT), sid)
        for ((one, _), (other, _)), sid in hits
    }


def digest_of(frames: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(frames)).hexdigest()


def write(digest: str, verdicts: set[Verdict]) -> None:
    by_flow = defaultdict(list)
    for flow, sid in sorted(verdicts):
        by_flow[flow].append(str(sid))
    lines = (f"{flow} {' '.join(sids)}\n" for flow, sids in by_flow.items())
    PATH.write_text(f"{HEADER}sha256 {digest}\n{''.join(lines)}")


def read() -> tuple[str, set[Verdict]]:
    """The digest of the traffic that Snort was given, and its verdicts."""
    (_, digest), *flows = (
        line.split() for line in PATH.read_text().splitlines() if not line.startswith("#")
    )
    return digest, {(int(flow), int(sid)) for flow, *sids in flows for sid in sids}
