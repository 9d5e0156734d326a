"""The whole process under floods. `bench/run --suites floods` has them at full size."""

import re
import socket

import pytest

from support.captures import timed
from support.connection import Connection
from support.floods import Flood
from support.host import ROOT
from support.monitor import REQUIRE

CAP = 64 << 20


@pytest.mark.parametrize(
    ("kind", "senders", "relief"),
    [
        ("syn", 600_000, "evicted"),
        ("holes", 20_000, "hold_limit"),
        ("fragments", 100_000, "fragment_evicted"),
    ],
)
@pytest.mark.parametrize("threads", [1, 4])
def test_a_flood_stays_within_the_cap_and_spares_honest_streams(
    unsanitized, kind, senders, relief, threads
):
    outcome = Flood(kind, senders).run(unsanitized.binary, unsanitized.directory, CAP, threads)

    assert 0.7 * CAP < outcome.peak_bytes <= 1.05 * CAP
    assert outcome.counters[relief] > 0
    assert outcome.exact
    assert outcome.sent == outcome.counters["packets"] == outcome.accounted


def test_the_parsers_of_all_protocols_together_leave_room_for_flows(unsanitized, capture):
    unfinished = [
        b"GET / HTTP/1.1\r\nName: ",
        b"INVITE sip:bob SIP/2.0\r\nName: ",
        b"\xff\xff\0\1\1\0\0\1\0\0\0\0\0\0\1a\0\0\1\0\1",  # DNS
        b"\0\1\0\0\xfeSMB\x40" + bytes(59),
        b"\5\0\x0b\3\x10\0\0\0\xff\xff" + bytes(6),  # DCERPC
        b"\0\0\xff\4\x6a\x82\xff\0\x30\x82\xfe\xfc",  # Kerberos
    ]
    frames = []
    for number in range(220 * len(unfinished)):
        c = Connection(("10.0.0.1", 1024 + number), ("10.0.0.2", 53))
        start = unfinished[number % len(unfinished)]
        frames += [*c.handshake(), c.client.send(start + b"x" * 60_000), c.server.ack()]
    graph = f"""{REQUIRE}
        FromCapture("$IN", STOP true) -> flows :: FlowClassifier(MEMORY {CAP}, QUIET true)
          -> TCPReassembler -> every :: EventDispatcher -> Discard;
        app :: ParseProtocol(every.data, any);
        ProtocolLog(app, /dev/null);
        DriverManager(pause, print flows.evicted, print app.evictions);"""

    flows, messages = map(int, unsanitized(graph, IN=capture(frames)).stdout.split())

    assert flows == 0 < messages


def test_a_thread_that_has_gone_quiet_frees_its_holes_before_flows_are_evicted(
    unsanitized, capture
):
    holes = []
    for port in range(1024, 3524):
        c = Connection(("10.0.0.1", port), ("10.0.0.2", 80))
        holes += [*c.handshake(), *(c.client.send(b"x", at=4096 * n) for n in range(1, 13))]
    other_thread = (Connection(("10.0.1.3", port), ("10.0.0.2", 80)) for port in range(1, 60_001))
    path = capture(timed([*holes, *(c.client.send(flags="S") for c in other_thread)], step=0))
    graph = f"""{REQUIRE}
        FromCapture("$IN", STOP true, THREADS 2)
          -> flows :: FlowClassifier(MEMORY {CAP}, QUIET true)
          -> TCPReassembler -> every :: EventDispatcher -> Discard;
        EventLog(every.data, /dev/null);
        DriverManager(pause, print flows.evicted, print flows.hold_limit);"""

    evicted, given_up = map(int, unsanitized(graph, "-j", "2", IN=path).stdout.split())

    assert evicted == 0 < given_up


@pytest.mark.parametrize(
    ("graph", "kind", "senders"),
    [("monitor", "syn", 240_000), ("apps", "datagrams", 60_000), ("assets", "syn", 160_000)],
)
def test_shipped_graphs_stay_within_the_cap(unsanitized, graph, kind, senders):
    if graph == "apps" and b"DetectApp" not in unsanitized.binary.read_bytes():
        pytest.skip("built without nDPI 4.2")
    with socket.socket(type=socket.SOCK_DGRAM) as collector:
        collector.bind(("127.0.0.1", 0))
        ports = {"COLLECTOR": collector.getsockname()[1], "METRICS": 0}
        ports = ports if graph == "monitor" else {}
        command = unsanitized.command(
            f"conf/{graph}.click", IN="-", OUT="/dev/null", MEMORY=CAP, **ports
        )

        peak, _ = Flood(kind, senders).feed(command, unsanitized.directory)

    assert 0.7 * CAP < peak <= 1.05 * CAP


def test_every_graph_with_threads_or_snort_takes_a_cap_and_a_user():
    texts = {path.name: path.read_text() for path in (ROOT / "conf").glob("*.click")}
    long_running = {n for n, text in texts.items() if re.search(r"THREADS \$|ToSnort\(", text)}

    def having(pattern):
        return {name for name in long_running if re.search(pattern, texts[name])}

    assert "flows.click" in long_running
    assert having(r"(FlowClassifier|From(Clients|Program))\([^)]*MEMORY \$MEMORY") == long_running
    assert having(r"DropPrivileges\(\$USER\b") == long_running


def test_threads_give_way_together(weir):
    """This one runs under sanitizers too, where the resident set says little."""
    outcome = Flood("holes", 60_000).run(weir.binary, weir.directory, 4 * CAP, threads=3)

    assert outcome.counters["hold_limit"] > 0
    assert outcome.sent == outcome.counters["packets"] == outcome.accounted


@pytest.mark.parametrize("stages", ["TCPReassembler -> LayerStack(tcpip)", "LayerStack(tcpip)"])
def test_waiting_bytes_get_their_share_of_the_cap_under_a_layer_stack(unsanitized, capture, stages):
    """The 156 MB that wait are more than 70% of the cap, but leave the process below it."""
    connections = [Connection(("10.0.0.1", 1024 + n)) for n in range(2600)]
    frames = [frame for c in connections for frame in c.handshake()]
    frames += [c.client.send(bytes(60_000), at=1) for c in connections]
    graph = f"""{REQUIRE}
        FromCapture("$IN", STOP true) -> flows :: FlowClassifier(MEMORY 200MB, QUIET true)
          -> {stages} -> every :: EventDispatcher -> Discard;
        EventLog(every.data, /dev/null);
        DriverManager(pause, print flows.hold_limit);"""

    assert int(unsanitized(graph, IN=capture(frames)).stdout) > 0


def test_a_cap_that_leaves_no_room_is_refused(weir):
    result = weir.fails(REQUIRE + "Idle -> FlowClassifier(MEMORY 4MB) -> Discard;")

    assert "before its first packet" in result.stderr
