"""The benchmark's workloads are what they claim to be, and its checks catch wrong output."""

import json
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import zlib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "bench"))

from weirbench import checks, report
from weirbench.measure import Job, measure
from weirbench.results import Comparison, Measurement, Run, Side
from weirbench.rule_copies import distinct_rules
from weirbench.settings import BENCH, WORK, Settings
from weirbench.suites.sensor import record_counts, same_records
from weirbench.workloads import SEGMENT_SIZE, Direction, Match, Plan, Stream, generate

LOSSY = Plan("http", connections=12, open=5, size=200_000, late_percent=10)
SHORT = Plan("http", connections=300, open=100, size=1024)
SETTINGS = Settings(workloads=[], repeats=2, scale=1, seed=1, cpu=min(os.sched_getaffinity(0)))
FIN, SYN = 1, 2


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    subprocess.run(["make", "-s", "-C", BENCH, f"out={WORK}", WORK / "generate"], check=True)
    return lambda plan, seed=1: generate(
        plan, seed, WORK / "generate", tmp_path_factory.mktemp("w")
    )


@pytest.fixture(scope="module")
def workload(make):
    return make(LOSSY)


def checksum_holds(data):
    return int.from_bytes(data + bytes(len(data) % 2)) % 0xFFFF == 0


def segments(workload):
    """(direction, frame length, flags, stream offset, payload), read back from the capture."""
    data, at, origins, timestamps = workload.capture.read_bytes(), 24, {}, {}
    while at < len(data):
        (length,) = struct.unpack_from("=I", data, at + 8)
        ip, tcp = data[at + 30 : at + 50], data[at + 50 : at + 16 + length]
        at += 16 + length
        assert checksum_holds(ip)
        assert checksum_holds(ip[12:] + struct.pack("!HH", 6, len(tcp)) + tcp)
        source_port, port, sequence, _, size, flags = struct.unpack_from("!HHIIBB", tcp)
        source, destination = socket.inet_ntoa(ip[12:16]), socket.inet_ntoa(ip[16:])
        direction = Direction(source, source_port, destination, port)
        # Suricata refuses a handshake with a wrong echo, and then does much less work.
        timestamps[direction], echo = struct.unpack_from("!II", tcp, size // 4 - 8)
        assert echo == timestamps.get((destination, port, source, source_port), 0)
        origin = origins.setdefault(direction, sequence + 1)
        yield direction, length, flags, (sequence - origin) % 2**32, tcp[size // 4 :]


def reassemble(workload):
    pieces = defaultdict(list)
    for direction, _, _, offset, payload in segments(workload):
        pieces[direction].append((offset, payload))
    return {key: b"".join(payload for _, payload in sorted(found)) for key, found in pieces.items()}


def test_the_seed_decides_the_workload(make, workload):
    def files(made):
        return {path.name: path.read_bytes() for path in made.directory.iterdir()}

    assert files(make(LOSSY)) == files(make(LOSSY))
    assert make(LOSSY, seed=2).capture.read_bytes() != workload.capture.read_bytes()


@pytest.mark.parametrize("plan", [LOSSY, SHORT, Plan("idle", 50, 1), Plan("reverse", 1, 1, 2000)])
def test_the_truth_about_streams(make, plan):
    workload = make(plan)
    lengths = defaultdict(list)
    for direction, length, *_ in segments(workload):
        lengths[direction].append(length)
    assert sorted(workload.streams) == sorted(
        Stream(key, len(lengths[key]), sum(lengths[key]), len(data), zlib.crc32(data))
        for key, data in reassemble(workload).items()
    )
    assert workload.totals["flows"] == plan.connections
    assert workload.totals["stream_bytes"] == plan.connections * plan.size


def test_the_truth_about_matches(workload):
    lines = (line.partition(":") for line in workload.patterns(1000).read_text().splitlines())
    patterns = {int(number): re.compile(regex.strip("/").encode()) for number, _, regex in lines}
    assert sorted(workload.matches) == sorted(
        Match(direction, number, found.end())
        for direction, data in reassemble(workload).items()
        for number, pattern in patterns.items()
        for found in pattern.finditer(data)
    )
    assert {crosses_segments(workload, match) for match in workload.matches} == {True, False}
    assert {match.pattern <= 50 for match in workload.matches} == {True, False}


def crosses_segments(workload, match):
    start = match.end - len(workload.contents[match.pattern])
    return start // SEGMENT_SIZE != (match.end - 1) // SEGMENT_SIZE


def test_as_many_connections_are_open_as_planned(make):
    now = most = 0
    for direction, _, flags, *_ in segments(make(SHORT)):
        if direction.destination_port == 80:
            now += bool(flags & SYN) - bool(flags & FIN)
            most = max(most, now)
    assert most == SHORT.open


@pytest.mark.parametrize(
    ("plan", "least", "most"),
    [
        (replace(LOSSY, late_percent=0), 0, 0),
        (LOSSY, 0.08, 0.12),
        (Plan("reverse", 1, 1, 2000), 0.99, 1),
    ],
)
def test_as_many_segments_are_late_as_planned(make, plan, least, most):
    furthest, late = defaultdict(int), []
    for direction, _, _, offset, payload in segments(make(plan)):
        if payload:
            late.append(offset < furthest[direction])
            furthest[direction] = max(furthest[direction], offset)
    assert least <= sum(late) / len(late) <= most


def log(tmp_path, records):
    path = tmp_path / "eve.json"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def addresses(direction):
    return dict(zip(["src_ip", "src_port", "dest_ip", "dest_port"], direction, strict=True))


def alerts(tmp_path, matches):
    records = [
        addresses(direction)
        | {"event_type": "alert", "alert": {"signature_id": pattern}, "stream_offset": end}
        for direction, pattern, end in matches
    ]
    return log(tmp_path, records)


def test_count_check(tmp_path, workload):
    checks.counts(log(tmp_path, [workload.totals]), workload.totals)
    for name, value in workload.totals.items():
        with pytest.raises(checks.Failure, match=name):
            checks.counts(log(tmp_path, [workload.totals | {name: value - 1}]), workload.totals)


def test_flow_check(tmp_path, workload):
    first, *rest = [
        addresses(up.direction)
        | {
            "community_id": "1:x",
            "flow": {"pkts_toserver": up.packets, "bytes_toserver": up.frame_bytes}
            | {"pkts_toclient": down.packets, "bytes_toclient": down.frame_bytes}
            | {"state": "closed"},
        }
        for up, down in zip(workload.streams[::2], workload.streams[1::2], strict=True)
    ]
    checks.flow_log(log(tmp_path, [*rest, first]), workload)
    for wrong in [
        [],
        [first, first],
        [first | {"src_port": 1}],
        [{name: value for name, value in first.items() if name != "community_id"}],
        *([first | {"flow": first["flow"] | {name: 0}}] for name in first["flow"]),
    ]:
        with pytest.raises(checks.Failure):
            checks.flow_log(log(tmp_path, wrong + rest), workload)


def test_weir_must_find_every_occurrence(tmp_path, workload):
    first, *rest = workload.matches
    checks.exact_alerts(alerts(tmp_path, workload.matches), workload, 1000)
    for wrong in [[], [first, first], [first._replace(end=1)], [first._replace(pattern=0)]]:
        with pytest.raises(checks.Failure):
            checks.exact_alerts(alerts(tmp_path, wrong + rest), workload, 1000)


def test_suricata_may_miss_only_matches_across_segments(tmp_path, workload):
    within = [match for match in workload.matches if not crosses_segments(workload, match)]
    assert checks.alert_set(alerts(tmp_path, workload.matches * 2), workload, 1000) == ""
    assert "missed" in checks.alert_set(alerts(tmp_path, within), workload, 1000)
    one_less = [match for match in within if match[:2] != within[0][:2]]
    for wrong in [one_less, [*within, within[0]._replace(pattern=0)]]:
        with pytest.raises(checks.Failure):
            checks.alert_set(alerts(tmp_path, wrong), workload, 1000)


def test_stream_check(tmp_path, workload):
    for direction, data in reassemble(workload).items():
        path = tmp_path / checks.file_name(direction)
        path.write_bytes(data)
    checks.stream_files(tmp_path, workload)
    for spoil in [lambda: path.write_bytes(data[::-1]), path.unlink]:
        spoil()
        with pytest.raises(checks.Failure):
            checks.stream_files(tmp_path, workload)


def test_both_sensors_must_write_the_same_records(tmp_path):
    def counts(**numbers):
        lines = (f'{{"event_type":"{name}"}}\n' * count for name, count in numbers.items())
        (tmp_path / "eve.json").write_text("".join(lines))
        return record_counts(tmp_path / "eve.json")

    ours = counts(flow=200, http=200, stats=1)
    assert same_records(ours, counts(flow=200, http=199, stats=9)) == "400 against 399 records"
    for theirs in (counts(flow=200, http=190), counts(flow=200, http=200, fileinfo=1)):
        with pytest.raises(checks.Failure):
            same_records(ours, theirs)


def test_copies_of_a_rule_differ_in_their_contents_expressions_and_sids():
    rule = r'(msg:"ab"; content:"aZ|0d 0a|b"; depth:5; pcre:"/a\/b$/Ri"; sid:7;)'
    copy = r'(msg:"ab"; content:"bA|0d 0a|c"; depth:5; pcre:"/a\/b$\x01?/Ri"; sid:10000007;)'
    assert distinct_rules([rule], 2).splitlines() == [rule, copy]


@pytest.mark.parametrize(
    ("script", "failure"),
    [
        ("echo '{\"flows\": 1}'", ""),
        ("echo '{\"flows\": 2}'", "flows is 2, not 1"),
        ("echo flows", "unreadable output"),
        ("echo no room >&2; exit 3", "exited with 3: no room"),
        ("kill -TERM $$", "died of SIGTERM"),
    ],
)
@pytest.mark.skipif(not shutil.which("time"), reason="needs GNU time, which bench/run installs")
def test_only_a_good_run_is_timed(script, failure):
    job = Job(["sh", "-c", script], lambda out: checks.counts(out / "stdout", {"flows": 1}))
    (result,) = measure([job], SETTINGS)
    assert result.failure.startswith(failure)
    assert len(result.runs) == (0 if failure else SETTINGS.repeats)


def test_the_table_gives_medians_and_no_ratio_for_a_failure():
    def side(name, *seconds, failure=""):
        runs = [Run(each, each, 0) for each in seconds]
        return Side(name, Measurement("", runs, failure), Measurement("", [Run(1, 1, 0)]))

    rows = [
        Comparison("bulk", side("a", 2, 9, 1), side("b", 6), target=4),
        Comparison("bulk", side("a", 2), side("c", 6, failure="wrong"), target=4),
    ]
    table = report.as_markdown(rows, SETTINGS, {})
    assert (
        "| a | b | bulk | 2.000 | 6.000 | 3.00x | 4x, **missed** | 1.000 / 1.000 | 5.00x" in table
    )
    assert "| a | c | bulk | 2.000 | failed |  |  |" in table


def test_the_benchmark_installs_every_package_that_it_imports():
    """The tests' own packages are in the same environment, and would hide a missing one."""
    sources = [*BENCH.glob("weirbench/**/*.py"), *Path(__file__).parent.glob("support/*.py")]
    text = "".join(source.read_text() for source in sources)
    imported = set(re.findall(r"(?m)^ *(?:import|from(?= \S+ import)) (\w+)", text))
    packages = " ".join(re.findall(r"need_venv (.*)", (BENCH / "run").read_text())).split()
    # Only the suite that compares images loads scikit-image, and does so when it runs.
    installed = {name.replace("pillow", "PIL") for name in packages} - {"scikit_image"}
    assert imported - sys.stdlib_module_names - {"support"} == installed
