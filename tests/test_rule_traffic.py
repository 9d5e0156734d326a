"""Snort 2's community rules, on traffic that is built from them and on the public captures."""

import re
import subprocess
from pathlib import Path

import pytest

from support import verdicts
from support.captures import frames_of, pcap
from support.host import Host, json_lines
from support.ids import (
    SURICATA,
    eve_hits,
    run_snort,
    suricata_command,
    unlimited_snort,
)
from support.rule_http import Encoding
from support.rule_text import all_switched_on, parse
from support.rule_traffic import Disguise, cases_for, fired, frames_for
from support.shared import EXPECTED
from support.snort import SNORT

needs_snort = pytest.mark.skipif(not SNORT, reason="SNORT does not name a Snort 2.9 binary")
RECORDING = verdicts.Recording("snort2-rules")
# The tunnels that Snort 2.9 has no way to open, and the size of what precedes their inner frames.
OUTER_SIZES = {"geneve": lambda frame: 50 + 4 * (frame[42] & 63), "erspanIII": lambda _: 54}
ABOUT_PACKETS = re.compile(
    r"[( ](flags|fragbits|ttl|id|seq|ack|detection_filter):|no_stream|dsize:0"
)


@pytest.fixture(scope="module")
def place(shared, tmp_path_factory):
    directory = tmp_path_factory.mktemp("community")
    text = all_switched_on(shared / "rules" / "community.rules")
    (directory / "all.rules").write_text(text, encoding="latin-1")
    return directory


@pytest.fixture(scope="module")
def rules(place):
    return parse((place / "all.rules").read_text(encoding="latin-1"))


@pytest.fixture(scope="module")
def cases(rules):
    return cases_for(rules)


@pytest.fixture(scope="module")
def ids(binary, place):
    """The alerts for a capture, or for frames."""

    def run(capture):
        if not isinstance(capture, Path):
            (place / "other.pcap").write_bytes(pcap(capture))
            capture = place / "other.pcap"
        return Host(binary, place)("conf/ids.click", IN=capture, RULES="all.rules").of_type("alert")

    return run


@pytest.fixture(scope="module")
def plain(ids, cases, place):
    (place / "plain.pcap").write_bytes(pcap(frames_for(cases)))
    return ids(place / "plain.pcap")


@pytest.fixture(scope="module")
def snort(place):
    return unlimited_snort(
        SNORT, place / "etc", (place / "all.rules").read_text(encoding="latin-1")
    )


def test_nearly_all_rules_load(weir, place, rules):
    *refusals, summary = weir(
        "conf/snort-check.click", RULES=place / "all.rules"
    ).stdout.splitlines()
    assert summary.startswith(f"loaded {len(rules) - len(refusals)} of {len(rules)} rules")
    assert len(refusals) < 0.03 * len(rules)


def test_rules_fire_on_their_traffic_and_not_on_a_wrong_byte(plain, cases):
    hits = set(fired(plain))
    firing = {miss: set() for miss in (None, "spelling", "place")}
    for case in cases:
        if (case.number, case.rule.sid) in hits:
            firing[case.miss].add(case.rule.sid)
    assert len(firing[None]) > 2800
    # In a few, a pcre or the HTTP around it supplies the content a second time.
    assert len(firing[None] - firing["spelling"]) > 2750


def is_about_streams(rule):
    return "content:" in rule.line and not ABOUT_PACKETS.search(rule.line)


def reads_only_decoded_bytes(rule):
    """Whether every content and pcre is in a buffer that HTTP's encodings leave alone."""
    in_file = False
    for option in rule.options:
        in_file = option.name == "file_data" or (in_file and option.name != "pkt_data")
        decoded = in_file and rule.from_server
        if option.name == "content":
            if named := {name for name in option.modifiers if name.startswith("http_")}:
                decoded = named <= {"http_uri", "http_client_body", "http_method"}
        elif option.name == "pcre":
            decoded |= bool({"U", "P"} & set(option.text.rpartition("/")[2]))
        elif option.name not in ("urilen", "dsize", "isdataat", "byte_test"):
            continue
        if not decoded:
            return False
    return is_about_streams(rule)


@pytest.mark.parametrize(
    ("disguise", "every", "is_kept"),
    [
        (Disguise(segment_size=1), 13, is_about_streams),
        (Disguise(segment_size=40, reorder=True, resend=True), 5, is_about_streams),
        (Disguise(fragment=True), 5, is_about_streams),
        (Disguise(encoding=Encoding(chunk=True, escape=True)), 1, reads_only_decoded_bytes),
        (
            Disguise(segment_size=9, reorder=True, encoding=Encoding(chunk=True, compress=True)),
            5,
            reads_only_decoded_bytes,
        ),
    ],
    ids=["bytes", "reordered-resent", "fragmented", "chunked-escaped", "gzipped-and-all"],
)
def test_a_disguise_changes_no_alert(ids, plain, rules, cases, disguise, every, is_kept):
    sids = {rule.sid for rule in rules if is_kept(rule)}
    chosen = [case for case in cases if case.rule.sid in sids][::every]
    flows = {case.number for case in chosen}
    expected = [(flow, sid) for flow, sid in fired(plain) if flow in flows and sid in sids]
    assert len(expected) > 150
    assert [hit for hit in fired(ids(frames_for(chosen, disguise))) if hit[1] in sids] == expected


def test_snort_agrees_on_the_traffic_of_the_rules(plain, cases):
    ours, theirs = set(fired(plain)), RECORDING.read(frames_for(cases))
    # docs/agreement.md explains each difference.
    assert (len(ours & theirs), len(ours - theirs), len(theirs - ours)) == (3971, 7, 6)


@needs_snort
def test_the_recorded_verdicts_are_those_of_snort(cases, snort, capture, tmp_path):
    frames = frames_for(cases)
    hits = run_snort(snort, capture(frames), tmp_path / "logs")
    RECORDING.check(frames, verdicts.of_cases(hits))


def opened_for_snort(path, directory):
    for name, outer_size in OUTER_SIZES.items():
        if name in path.name:
            inner = (frame[outer_size(frame) :] for frame in frames_of(path.read_bytes()))
            (directory / path.name).write_bytes(pcap(inner))
            return directory / path.name
    return path


@needs_snort
def test_snort_agrees_on_the_public_captures(ids, snort, shared, tmp_path):
    ours, theirs = set(), set()
    for name, about in EXPECTED.items():
        if [tag for tag in about["tags"] if tag.startswith("link-")] == ["link-ethernet"]:
            path = shared / "captures" / name
            ours |= eve_hits(ids(path))
            theirs |= run_snort(snort, opened_for_snort(path, tmp_path), tmp_path / path.stem)
    assert len(theirs) > 40
    assert not theirs - ours
    # One is in a Fast Open SYN. The other spans two turns, and Snort flushes between them.
    assert sorted(sid for _, sid in ours - theirs) == [1122, 1325]


@pytest.mark.skipif(not SURICATA, reason="Suricata is not on PATH")
def test_suricata_is_of_much_the_same_opinion(ids, cases, place, tmp_path):
    chosen = [case for case in cases if case.rule.sid % 4 == 0]
    lines = dict.fromkeys(rule.line for case in chosen for rule in (*case.setters, case.rule))
    (tmp_path / "some.rules").write_text("\n".join(lines), encoding="latin-1")
    ours = set(fired(ids(frames_for(chosen))))
    command = suricata_command(tmp_path / "some.rules", place / "other.pcap")
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    theirs = set(fired(json_lines((tmp_path / "eve.json").read_text())))
    own = [(case.number, case.rule.sid) for case in chosen]
    assert sum((hit in ours) == (hit in theirs) for hit in own) > 0.97 * len(own)
