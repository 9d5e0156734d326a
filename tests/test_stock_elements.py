"""Graphs that mix FastClick's own elements with Weir's, in the FastClick that $CLICK names."""

import os
import re
import subprocess
import time
from datetime import datetime
from pathlib import Path

import pytest

from support.captures import LINK_RAW_IP, frames_of, pcap
from support.chain import chain_on
from support.connection import Connection, capture_r, numbered
from support.headers import UDP, ethernet, fragments, ipv4, udp, udp_frame
from support.host import CLICK, ROOT, Host
from support.monitor import REQUIRE, pick

pytestmark = pytest.mark.skipif(not CLICK, reason="CLICK does not name a FastClick binary")

CONNECTIONS = 200
FRAMES = [frame for c in numbered(CONNECTIONS) for frame in capture_r(c)]
CHAIN = "flows :: FlowClassifier -> TCPReassembler -> all :: EventDispatcher"
MACS = "0:0:0:0:0:1, 0:0:0:0:0:2"
DPDK = ["--dpdk", "--no-huge", "-m", "512", "--no-shconf", "--no-pci", "--no-telemetry"]
DPDK += [f"--lcores=0@{min(os.sched_getaffinity(0))}", "--"]
CAPTURE, DUMP = "FromCapture(ethernet.pcap, STOP true)", "FromDump(ethernet.pcap, STOP true)"

BEFORE = [
    f"{DUMP} -> Strip(14) -> CheckIPHeader",
    f"{CAPTURE} -> Strip(14) -> CheckIPHeader",
    f"{CAPTURE} -> Strip(14) -> MarkIPHeader",
    f"{CAPTURE} -> Strip(14)",
    f"{DUMP} -> Strip(14)",
    f"{DUMP} -> CheckIPHeader(OFFSET 14) -> StripToNetworkHeader",
    f"{DUMP} -> Strip(14) -> CheckIPHeader -> Unstrip(14)",
    f"{DUMP} -> c :: Classifier(12/0800, -); c[1] -> Discard; c -> Strip(14) -> CheckIPHeader",
    f"{CAPTURE} -> Strip(14) -> CheckIPHeader -> DecIPTTL -> SetIPChecksum",
    f"{CAPTURE} -> Strip(14) -> CheckIPHeader -> IPFilter(allow tcp)",
    f"{CAPTURE} -> Strip(14) -> CheckIPHeader -> IPReassembler",
    f"{CAPTURE} -> Strip(14) -> EtherEncap(0x0800, {MACS})",
    f"{CAPTURE} -> Strip(14) -> IPEncap(4, 1.0.0.1, 1.0.0.2)",
    f"{CAPTURE} -> VLANEncap(7)",
    f"{CAPTURE} -> VLANEncap(7) -> VLANDecap",
    f"{CAPTURE} -> EtherMirror",
    f"{CAPTURE} -> Align(4, 2)",
    f"{CAPTURE} -> SetTimestamp(FIRST true)",
    f"{CAPTURE} -> Strip(14) -> CheckIPHeader -> AggregateIPFlows",
    f"{CAPTURE} -> Queue -> Unqueue",
    f"{CAPTURE} -> Queue(10) -> Unqueue(BURST 1)",
    f"{CAPTURE} -> ThreadSafeQueue -> Unqueue",
    f"{CAPTURE} -> Queue -> Unqueue -> SimpleQueue -> Unqueue",
    f"{CAPTURE} -> Queue -> RatedUnqueue(20000)",
    f"{DUMP} -> Queue(2000) -> Unqueue",
    f"{DUMP} -> Unqueue",
    f"{CAPTURE} -> pipe :: Pipeliner; StaticThreadSched(pipe 1); pipe",
    f"{CAPTURE} -> Queue -> out :: Unqueue; StaticThreadSched(out 1); out",
    "FromDump(raw.pcap, STOP true)",
    "FromDump(raw.pcap, STOP true, FORCE_IP true)",
    "FromDump(cooked.pcap, STOP true)",
    "FromDump(cooked.pcap, STOP true, FORCE_IP true)",
    "FromDump(cooked.pcap, STOP true, FORCE_IP true) -> StripToNetworkHeader",
    f"FromDump(raw.pcap, STOP true) -> EtherEncap(0x0800, {MACS})",
    f"FromCapture(raw.pcap, STOP true) -> EtherEncap(0x0800, {MACS})",
    f"FromCapture(cooked.pcap, STOP true) -> Strip(16) -> EtherEncap(0x0800, {MACS})",
    "FromCapture(cooked.pcap, STOP true) -> Strip(16)",
    "FromCapture(raw.pcap, STOP true) -> CheckIPHeader -> SetTimestamp(FIRST true)",
]
# Each passes the number of packets that is given.
BEHIND = {
    "split :: IPClassifier(tcp dst port 80, -); split[1] -> Discard; split": 5 * CONNECTIONS,
    "IPFilter(allow syn, deny all)": 2 * CONNECTIONS,
    "CheckTCPHeader": len(FRAMES),
    "DecIPTTL": len(FRAMES),
    "IPMirror -> SetTCPChecksum": len(FRAMES),
    "StripToNetworkHeader -> CheckIPHeader": len(FRAMES),
    "route :: RadixIPLookup(10.0.0.2/32 0, 0.0.0.0/0 1); route[1] -> Discard; route": 1000,
    "AggregateIPFlows": len(FRAMES),
    "Queue(2000) -> Unqueue": len(FRAMES),
    "first :: CheckPaint(5, ANNO 36); first[1] -> Discard; first": CONNECTIONS,
}


@pytest.fixture
def click(tmp_path):
    (tmp_path / "ethernet.pcap").write_bytes(pcap(FRAMES))
    (tmp_path / "raw.pcap").write_bytes(pcap((f[14:] for f in FRAMES), link=LINK_RAW_IP))
    (tmp_path / "cooked.pcap").write_bytes(pcap((bytes(14) + f[12:] for f in FRAMES), link=113))
    return Host(Path(CLICK).resolve(), tmp_path)


def require_classes(click, *names):
    known = click("Idle;", "-q", "-h", "classes").stdout.split()
    if missing := set(names) - set(known):
        pytest.skip(f"this FastClick lacks {', '.join(sorted(missing))}")


def check_flows(result):
    summaries = pick(result.records, "flow.pkts_toserver", "flow.pkts_toclient", "flow.state")
    assert summaries == [(5, 4, "closed")] * CONNECTIONS


@pytest.mark.parametrize("before", BEFORE)
def test_before_a_chain(click, before):
    require_classes(click, *re.findall(r"\b(VLAN\w+|AggregateIPFlows)", before))

    result = click(f"{REQUIRE} {before} -> {CHAIN} -> Discard; FlowLog(all.end);", "-j", "2")

    check_flows(result)
    assert "expensive" not in result.stderr or before.startswith("FromDump")


@pytest.mark.parametrize("source", [CAPTURE, DUMP])
@pytest.mark.parametrize("behind", BEHIND)
def test_behind_a_chain(click, source, behind):
    graph = f"{REQUIRE} {source} -> {CHAIN} -> {behind} -> seen :: Counter -> Discard;"

    assert click(graph, "-h", "seen.count").stdout == f"{BEHIND[behind]}\n"


def test_printing_behind_a_chain(click, capture):
    datagram = udp(("10.0.0.5", 7), ("10.0.0.6", 9), bytes(3000))
    arp = ethernet(bytes(28), ethertype=0x0806)
    pieces = map(ethernet, fragments("10.0.0.5", "10.0.0.6", UDP, datagram, 2000))
    capture(
        [
            capture_r()[0],
            arp,
            bytes(3),
            *pieces,
            Connection(link=lambda d: ethernet(d, [7])).client.ack(),
        ]
    )
    graph = f"""{REQUIRE} FromCapture(in.pcap, STOP true) -> {CHAIN} -> IPPrint
        -> split :: IPClassifier(tcp or udp, -)
        -> ToIPSummaryDump(-, FIELDS src dport, HEADER false);
        split[1] -> Discard;"""

    result = click(graph)

    assert result.stdout.splitlines() == ["10.0.0.1 80", "10.0.0.5 9", "10.0.0.5 -", "10.0.0.1 80"]
    assert "10.0.0.1.40000 > 10.0.0.2.80: S" in result.stderr


def test_a_packet_that_is_encapsulated_before_a_chain(click):
    graph = f"""{REQUIRE} {CAPTURE} -> UDPIPEncap(1.0.0.1, 5, 1.0.0.2, 6) -> {CHAIN} -> Discard;
        FlowLog(all.end);"""

    assert pick(click(graph).records, "src_ip", "flow.pkts_toserver") == [("1.0.0.1", len(FRAMES))]


def test_a_forged_mac_address_does_not_pass_for_an_ip_header(click, capture):
    frame = udp_frame(("10.0.0.1", 5), ("10.0.0.2", 6))
    disguise = ipv4("1.1.1.1", "2.2.2.2", UDP, bytes(len(frame) - 20))[:12]
    capture([disguise + frame[12:]])
    graph = f"{REQUIRE} FromDump(in.pcap, STOP true) -> {CHAIN} -> Discard; FlowLog(all.end);"

    assert pick(click(graph).records, "src_ip") == ["10.0.0.1"]


def test_a_first_timestamp_and_the_flags_both_survive(click):
    graph = f"""{REQUIRE} {CAPTURE} -> SetTimestamp(1234.5, FIRST true) -> {CHAIN}
        -> first :: CheckPaint(5, ANNO 18)
        -> ToIPSummaryDump(-, FIELDS first_timestamp, HEADER false);
        first[1] -> Discard;"""

    assert click(graph).stdout.split() == ["1234.500000"] * CONNECTIONS


@pytest.mark.parametrize(
    "source",
    [
        "FastUDPFlows(RATE 0, LIMIT 100, LENGTH 60, SRCETH 0:0:0:0:0:1, SRCIP 1.0.0.1, "
        "DSTETH 0:0:0:0:0:2, DSTIP 1.0.0.2, FLOWS 4, FLOWSIZE 1000) -> Unqueue",
        "InfiniteSource(LIMIT 100, TIMESTAMP false) -> UDPIPEncap(1.0.0.1, 5, 1.0.0.2, 6)",
    ],
)
def test_packets_without_a_time_get_the_wall_clock(click, source):
    graph = f"""{REQUIRE} {source} -> FlowClassifier(IDLE_TIMEOUT 0.1s) -> all :: EventDispatcher
        -> Discard; FlowLog(all.end); DriverManager(wait 1.5s, stop);"""

    records = click(graph).records

    assert sum(pick(records, "flow.pkts_toserver")) == 100
    assert set(pick(records, "flow.reason")) == {"timeout"}
    for start in pick(records, "flow.start"):
        assert abs(datetime.fromisoformat(start).timestamp() - time.time()) < 600


def test_a_summary_dump_as_a_source(click, tmp_path):
    (tmp_path / "in.txt").write_text(
        "!data timestamp src sport dst dport proto\n5.0 1.0.0.1 5 1.0.0.2 6 U\n"
    )
    graph = (
        f"{REQUIRE} FromIPSummaryDump(in.txt, STOP true) -> {CHAIN} -> Discard; FlowLog(all.end);"
    )

    assert pick(click(graph).records, "dest_port", "flow.start") == [
        (6, "1970-01-01T00:00:05.000000+0000")
    ]


def test_a_stripped_packet_is_written_as_raw_ip(click, tmp_path):
    click(f"{REQUIRE} {CAPTURE} -> Strip(14) -> ToCapture(out.pcap);")

    written = (tmp_path / "out.pcap").read_bytes()
    assert (written[20], list(frames_of(written))) == (LINK_RAW_IP, [f[14:] for f in FRAMES])


def test_a_queue_that_nothing_empties_does_not_hang_the_run(click):
    graph = f"""{REQUIRE} {CAPTURE} -> copy :: Tee -> {CHAIN} -> Discard;
        copy[1] -> Queue(5) -> Idle; FlowLog(all.end);"""

    check_flows(click(graph))


def test_a_source_that_goes_on_does_not_put_off_a_stop(click):
    graph = f"""{REQUIRE} InfiniteSource -> UDPIPEncap(1.0.0.1, 5, 1.0.0.2, 6) -> Queue -> Unqueue
        -> {CHAIN} -> Discard; FlowLog(all.end); DriverManager(wait 0.1s, stop);"""

    assert pick(click(graph).records, "flow.reason") == ["shutdown"]


def test_a_queue_has_room_for_copies(click):
    graph = f"""{REQUIRE} {CAPTURE} -> copies :: Tee -> queue :: Queue(100) -> Unqueue -> {CHAIN}
        -> Discard; copies[1] -> queue;"""

    assert click(graph, "-h", "flows.packets").stdout == f"{2 * len(FRAMES)}\n"


def test_an_element_between_two_stages_is_named(click):
    graph = f"{REQUIRE} {CAPTURE} -> FlowClassifier -> stray :: Counter -> TCPTracker -> Discard;"

    assert "'stray :: Counter'" in click.fails(graph).stderr


def test_a_queue_loses_no_reassembled_bytes(click):
    graph = f"""{REQUIRE} {CAPTURE} -> {CHAIN} -> Discard;
        FromStream(all.data) -> Queue(10) -> Unqueue -> seen :: Counter -> Discard;"""

    result = click(graph, "-h", "seen.count")

    assert (result.stdout, "batch mode" in result.stderr) == (f"{2 * CONNECTIONS}\n", False)


def test_stock_elements_read_reassembled_bytes(click):
    graph = f"""{REQUIRE} {CAPTURE} -> {CHAIN} -> Discard;
        FromStream(all.data) -> CheckIPHeader(CHECKSUM true) -> CheckTCPHeader
          -> IPFilter(allow src port 80)
          -> ToIPSummaryDump(-, FIELDS tcp_seq payload, HEADER false);"""

    assert click(graph).stdout.splitlines() == ['1 "world!"'] * CONNECTIONS


@pytest.mark.parametrize(
    "before",
    [
        "EnsureDPDKBuffer",
        "EnsureDPDKBuffer -> Strip(14) -> CheckIPHeader",
        "Strip(14) -> CheckIPHeader -> FlowIPManager_DPDK(CAPACITY 4096) -> FlowCounter",
    ],
)
def test_with_dpdk_and_fastclicks_own_flows(click, before):
    require_classes(click, "DPDKInfo", *re.findall(r"Flow\w+", before))
    graph = f"""{REQUIRE} DPDKInfo(8191); {CAPTURE} -> {before} -> {CHAIN} -> Discard;
        FlowLog(all.end, log.json);"""

    result = click(graph, *DPDK)

    check_flows(type(result)(0, (click.directory / "log.json").read_text(), result.stderr))


def test_fastclicks_own_flows_behind_a_chain(click):
    require_classes(click, "DPDKInfo", "FlowIPManager_DPDK", "FlowCounter")
    graph = f"""{REQUIRE} DPDKInfo(8191); {CAPTURE} -> {CHAIN} -> FlowIPManager_DPDK(CAPACITY 4096)
        -> FlowCounter -> seen :: Counter -> Discard;"""

    assert click(graph, *DPDK, "-h", "seen.count").stdout.split()[-1] == str(len(FRAMES))


def test_tosnort_takes_the_numbers_of_aggregateipflows(click):
    graph = f"""{REQUIRE} {DUMP} -> CheckIPHeader(OFFSET 14) -> AggregateIPFlows
        -> skip :: IPFilter(deny host 10.1.0.0, allow all) -> snort :: ToSnort($SOCKET);"""
    with chain_on(click, ROOT / "build") as chain:
        processes = chain.run(graph), chain.client("--print")
        packets = [process.wait() for process in processes][1].packets

    directions = [0, 1, 0, 0, 1, 1, 0, 1, 0]
    assert pick(packets, "flow", "ingress") == [
        (number, direction) for number in range(2, CONNECTIONS + 1) for direction in directions
    ]


def tool(name, *arguments, graph):
    program = Path(CLICK).resolve().with_name(name)
    path = f"{os.environ.get('CLICKPATH', '')}:"
    return subprocess.run(
        [program, *arguments],
        input=graph,
        env=os.environ | {"CLICKPATH": path},
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize("path", sorted(ROOT.glob("conf/*.click")), ids=lambda path: path.stem)
@pytest.mark.parametrize("name", ["click-check", "click-undead", "click-pretty", "click-flatten"])
def test_clicks_tools_accept_the_shipped_graphs(name, path):
    done = tool(name, graph=path.read_text())

    # FastClick's tools miss an archive's element map in every graph.
    lines = done.stderr.splitlines()
    complaints = [line for line in lines if not re.search("archive element|configuration OK", line)]
    assert (done.returncode, complaints) == (0, [])
    if name == "click-undead" and "Idle" not in path.read_text():
        ours = re.findall(r"\b(\w+Log|FlowClassifier|ToSnort|Snort[A-Z]\w+)\(", path.read_text())
        assert {found for found in ours if found not in done.stdout} == set()


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("Idle -> FlowClassifier -> TCPTracker [1] -> Discard;", "output"),
        ("Idle -> Queue -> FlowClassifier -> Discard;", "push"),
        ("Idle -> FlowLog(all.end);", "input"),
        ("Idle -> FlowClassifer -> Discard;", "unknown element class"),
    ],
)
def test_click_check_rejects_a_broken_graph(graph, message):
    done = tool("click-check", graph=REQUIRE + graph)

    assert (done.returncode, message in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("between", "events"), [("", ["bad_fragment"]), ("Queue -> Unqueue ->", [])]
)
def test_a_relay_reports_only_to_a_chain_that_pushes_to_it(click, capture, between, events):
    datagram = udp(("10.0.0.5", 7), ("10.0.0.6", 9), bytes(3000))
    first = fragments("10.0.0.5", "10.0.0.6", UDP, datagram, 1000)[0]
    # Its offset puts its end beyond the largest datagram.
    capture([ethernet(first[:6] + b"\x3f\xff" + first[8:])])
    graph = f"""{REQUIRE} FromCapture(in.pcap, STOP true) -> {CHAIN} -> {between} JoinFragments
        -> Discard; AnomalyLog(all.error);"""

    blocked = [r["anomaly"] for r in click(graph).records if r["anomaly"]["action"] == "blocked"]

    assert pick(blocked, "event") == events
