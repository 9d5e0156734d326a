"""ET Open beside Suricata 7, and Snort 3's community rules beside Snort 3.

The real programs' verdicts are recorded, so only the tests of the recordings need them.
"""

import random
import re
import shutil
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, partial

import pytest

from support import verdicts
from support.captures import frames_of, pcap
from support.host import Host, json_lines
from support.ids import SURICATA, agreement, alerts_in, eve_hits, run_snort3, run_stock_suricata
from support.rule_sets import ET_OPEN, SNORT3_COMMUNITY, RuleSet
from support.rule_text import parse
from support.rule_traffic import Disguise, cases_for, fired, flow_number, frames_for
from support.shared import end_to_end
from support.snort import SNORT3

# Under a sanitizer, only one case in so many is sent.
SANITIZED_SHARE = 20
# These read single packets, or count matches, and so depend on how a stream was cut.
ABOUT_PACKETS = re.compile(
    r"^alert tcp-pkt|[( ](flags|fragbits|ttl|id|seq|ack|dsize|stream_size|detection_filter):"
    r"|no_stream|type (both|threshold)"
)
# A blocking rule of these kinds would block a flow on which it raises no alert.
SILENT = re.compile("noalert|type (both|threshold)|detection_filter")


@dataclass(frozen=True)
class Promise:
    rules: RuleSet
    least_loaded: float
    least_firing: int
    on_captures: tuple[int, int, int]  # the alerts of both, of Weir alone, and of the peer alone


class Trial:
    """A rule set and its traffic. Each result is computed once, for all the tests that use it."""

    def __init__(self, promise, host, shared):
        self.promise, self.host, self.shared = promise, host, shared
        self.dialect = promise.rules.dialect
        self.text = promise.rules.text(shared)
        self.rules = parse(self.text, self.dialect)
        self.all_cases = cases_for(self.rules)
        self.is_sample = host.is_sanitized()
        self.cases = sample(self.all_cases, SANITIZED_SHARE if self.is_sample else 1)

    def alerts(self, frames, graph="conf/ids.click", rules=None):
        (self.host.directory / "in.pcap").write_bytes(pcap(frames))
        log = self.host.directory / "eve.json"
        log.unlink(missing_ok=True)
        rules = rules or self.promise.rules.path(self.shared)
        self.host(graph, IN="in.pcap", RULES=rules, DIALECT=self.dialect, OUT=log)
        return alerts_in(log)

    @cached_property
    def report(self):
        """It names each rule that is refused, and ends with a count of those that load."""
        rules = self.promise.rules.path(self.shared)
        return self.host("conf/snort-check.click", RULES=rules, DIALECT=self.dialect).stdout

    @cached_property
    def frames(self):
        return frames_for(self.cases)

    @cached_property
    def ours(self):
        return set(fired(self.alerts(self.frames, "conf/sensor.click")))

    @cached_property
    def public(self):
        if not shutil.which("editcap"):
            pytest.skip("needs editcap, which comes with tshark")
        return end_to_end(self.shared, "ethernet", self.host.directory)

    def recording(self, traffic):
        return verdicts.Recording(f"{self.dialect}-{traffic}")


def sample(cases, share):
    chosen = random.Random(1).sample(cases, len(cases) // share)
    return sorted(chosen, key=lambda case: case.number)


def only_of(cases, hits):
    numbers = {case.number for case in cases}
    return {(number, sid) for number, sid in hits if number in numbers}


@pytest.fixture(
    scope="module",
    params=[
        Promise(ET_OPEN, 0.98, 14_000, (105, 0, 0)),
        Promise(SNORT3_COMMUNITY, 0.97, 3300, (45, 9, 0)),
    ],
    ids=lambda promise: promise.rules.dialect,
)
def trial(request, binary, shared, tmp_path_factory):
    return Trial(request.param, Host(binary, tmp_path_factory.mktemp("agreement")), shared)


def test_nearly_all_rules_load(trial):
    loaded, total = map(int, re.search(r"loaded (\d+) of (\d+) rules", trial.report).groups())
    assert total == len(trial.rules)
    assert loaded >= trial.promise.least_loaded * total


def test_rules_fire_on_their_traffic_and_not_on_a_wrong_byte(trial):
    firing = Counter(
        (case.miss, case.is_http2)
        for case in trial.cases
        if (case.number, case.rule.sid) in trial.ours
    )
    least = trial.promise.least_firing * (0.8 / SANITIZED_SHARE if trial.is_sample else 1)
    assert firing[None, False] > least
    assert firing[None, True] > least / 40
    # In a few, a pcre or the protocol around it supplies the content a second time.
    assert firing["spelling", False] + firing["spelling", True] < least / 10


def test_the_peer_agrees_on_the_traffic_of_the_rules(trial):
    recorded = trial.recording("rules").read(None if trial.is_sample else trial.frames)
    # docs/agreement.md explains the differences.
    assert agreement(trial.ours, only_of(trial.cases, recorded)) >= 0.99 - 0.01 * trial.is_sample


def test_the_peer_agrees_on_the_public_captures(trial):
    theirs = trial.recording("captures").read(record.frame for record in trial.public)
    ours = verdicts.of_any_flows(eve_hits(trial.alerts(trial.public, "conf/sensor.click")))
    assert (len(ours & theirs), len(ours - theirs), len(theirs - ours)) == trial.promise.on_captures


@pytest.mark.parametrize(
    ("disguise", "share"),
    [(Disguise(segment_size=1), 60), (Disguise(segment_size=23, reorder=True, resend=True), 8)],
    ids=["bytes", "reordered-resent"],
)
def test_a_disguise_changes_no_alert(trial, disguise, share):
    sids = {rule.sid for rule in trial.rules if not ABOUT_PACKETS.search(rule.line)}
    chosen = sample(trial.cases, 4 if trial.is_sample else share)
    expected = {hit for hit in only_of(chosen, trial.ours) if hit[1] in sids}
    assert len(expected) > len(chosen) / 5
    disguised = fired(trial.alerts(frames_for(chosen, disguise)))
    assert {hit for hit in disguised if hit[1] in sids} == expected


def test_inline_a_match_is_blocked_and_a_near_miss_passes(trial):
    blocking = {rule.sid for rule in trial.rules if not SILENT.search(rule.line)}
    # An inline graph does not start without one of its blocking rules.
    blocking -= set(map(int, re.findall(r"sid (\d+):", trial.report)))
    lines = (
        rule.line.replace("alert", "drop", 1) if rule.sid in blocking else rule.line
        for rule in trial.rules
    )
    (trial.host.directory / "drop.rules").write_text("\n".join(lines), encoding="latin-1")
    chosen = sample(trial.cases, 1 if trial.is_sample else 3)
    frames = frames_for(chosen)
    trial.alerts(frames, "conf/ips.click", "drop.rules")

    passed = frames_of((trial.host.directory / "passed.pcap").read_bytes())
    dropped = Counter(frames) - Counter(passed)
    blocked = {flow_number(frame[26:30], frame[30:34]) for frame in dropped}
    matching = {number for number, sid in only_of(chosen, trial.ours) if sid in blocking}
    assert len(chosen) / 4 < len(matching) < len(chosen) * 3 / 4
    assert matching <= blocked
    # A few near misses are not valid in their protocol, and what cannot be read must not pass.
    malformed = {
        flow_number(record["src_ip"], record["dest_ip"])
        for record in json_lines((trial.host.directory / "eve.json").read_text())
        if record.get("anomaly", {}).get("action") == "blocked"
    }
    assert blocked - matching <= malformed
    assert len(blocked - matching) < len(chosen) / 40


@pytest.mark.parametrize("traffic", ["rules", "captures"])
def test_the_recorded_verdicts_are_those_of_the_peer(trial, traffic, capture, tmp_path):
    if trial.dialect == "snort3" and not SNORT3:
        pytest.skip("SNORT3 does not name a Snort 3 binary")
    if trial.dialect == "suricata" and not (SURICATA and verdicts.IS_RECORDING):
        pytest.skip("Suricata is slow to start, so it runs only with WEIR_RECORD")
    run = run_stock_suricata if trial.dialect == "suricata" else partial(run_snort3, SNORT3)
    if traffic == "rules":
        frames = frames_for(trial.all_cases)
        said = verdicts.of_cases(run(trial.text, capture(frames), tmp_path / "logs"))
    else:
        frames = [record.frame for record in trial.public]
        said = verdicts.of_any_flows(run(trial.text, capture(trial.public), tmp_path / "logs"))
    trial.recording(traffic).check(frames, said)
