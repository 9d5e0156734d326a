"""The order of events, and which flows a scope takes."""

import pytest

from support import headers
from support.captures import SECOND, START, Record, timed
from support.connection import CLIENT, SERVER, TO_SERVER, Connection, capture_r
from support.monitor import pick

HOOKED = [f"{kind}, HOOK {hook}" for kind in ("packet", "state") for hook in ("sender", "receiver")]
ARP = headers.ethernet(bytes(28), ethertype=0x0806)


def trace(monitor, frames, **options):
    """For each packet, the names of the events that it caused. A last entry has `end`."""
    # Declared backwards, so that the order of declaration cannot explain the result.
    logs = "".join(f"EventLog(every.{event}, FILENAME events.json);" for event in HOOKED[::-1])
    kinds = ["end", "error", "close", "data", "rexmit", "start"]
    steps = []
    for event in monitor(frames, logs, events=kinds, **options).events:
        name = "/".join(filter(None, pick([event], "event_type", "hook")[0]))
        if name == "packet/sender" or event.get("reason") == "shutdown":
            steps.append([])
        steps[-1].append(name)
    return [" ".join(step) for step in steps]


def test_the_order_for_a_whole_connection(monitor):
    steps = trace(monitor, capture_r())

    assert steps[0] == "packet/sender start state/sender packet/receiver state/receiver"
    assert steps[3] == steps[5] == "packet/sender packet/receiver data"
    assert steps[4] == "packet/sender packet/receiver"
    assert steps[6] == "packet/sender state/sender packet/receiver state/receiver"
    assert steps[7] == steps[8].replace("packet/sender", "packet/sender state/sender")
    assert steps[8] == "packet/sender packet/receiver state/receiver close"
    assert steps[9:] == ["end"]


def test_rexmit_comes_between_the_hooks(monitor):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"abc"), c.client.send(b"abcde", at=0), c.server.ack()]

    assert trace(monitor, frames)[4] == "packet/sender rexmit packet/receiver data"


def test_both_ends_go_through_their_states(monitor):
    logs = "".join(f"EventLog(every.{event}, FILENAME events.json);" for event in HOOKED[2:])

    events = monitor(capture_r(), logs, events=()).events

    def states(end):
        return list(dict.fromkeys(pick(events, end)))

    assert states("client_state")[:3] == ["syn_sent", "established", "fin_wait_1"]
    assert states("client_state")[-1] == "time_wait"
    assert states("server_state") == [
        *("listen", "syn_received", "established"),
        *("close_wait", "last_ack", "closed"),
    ]


def test_the_end_releases_what_waits_and_an_error_comes_just_before_the_loss(monitor):
    c = Connection()

    seen = monitor([*c.handshake(), c.client.send(b"ab"), c.client.send(b"fg", at=5)])

    assert pick(seen.events, "event_type", "offset", "gap") == [
        ("start", None, None),
        ("data", 0, 0),
        ("error", 5, 3),
        ("data", 5, 3),
        ("close", 7, 0),
        ("end", None, None),
    ]
    assert seen.streams == {TO_SERVER: b"ab\0\0\0fg"}


def test_siblings_run_in_declaration_order_and_trees_breadth_first(monitor):
    config = """
        EventLog(second, events.json);
        first :: StreamMatch(every.data, PATTERNS patterns.txt);
        second :: StreamMatch(every.data, PATTERNS patterns.txt);
        EventLog(first, events.json);
        EventLog(every.data, events.json);
    """

    seen = monitor(capture_r()[:4], config, patterns="1:/hello/", events=())

    assert pick(seen.events, "event") == ["every.data", "first", "second"]


def test_a_reused_tuple_ends_one_flow_and_starts_another(monitor):
    again = Connection(client_isn=900_000, server_isn=700_000).exchange(b"second", b"time")

    seen = monitor([*capture_r(), *again], events=["start", "end"])

    assert pick(seen.events, "event_type", "flow_id", "reason") == [
        ("start", 1, None),
        ("end", 1, "tcp_reuse"),
        ("start", 2, None),
        ("end", 2, "shutdown"),
    ]
    assert (seen.streams[TO_SERVER], seen.streams[TO_SERVER + "c1"]) == (b"hello", b"second")


def test_a_frame_without_ip_is_an_orphan_and_is_forwarded(monitor):
    seen = monitor([ARP], events=["orphan", "start"], read=["flows.orphans"])

    assert pick(seen.events, "event_type", "anomaly") == [("orphan", "not_ip")]
    assert (seen.passed, seen.counters) == ([ARP], {"flows.orphans": 1})


def test_timers_run_on_packet_time(monitor):
    frames = timed([headers.udp_frame(CLIENT, SERVER)] * 36, step=SECOND)

    seen = monitor(frames, dispatcher="TIMER 10s", events=["timer"])

    assert len(seen.events) == 3


def test_a_tracker_follows_the_same_flows_without_bytes(monitor):
    tracked = monitor(capture_r(), tcp="TCPTracker", events=["start", "end"])

    assert tracked.flows == monitor(capture_r()).flows


def test_the_client_is_not_simply_the_first_sender(monitor):
    assert pick(monitor(capture_r()[1:]).flows, "src_port") == [40000]
    assert pick(monitor(capture_r()[5:]).flows, "src_port") == [40000]


@pytest.mark.parametrize(("classifier", "vlans"), [("", [[10], [20]]), ("VLAN false", [None])])
def test_vlans_keep_tenants_apart_unless_switched_off(monitor, classifier, vlans):
    datagram = headers.udp_frame(CLIENT, SERVER)[14:]
    frames = [headers.ethernet(datagram, [vlan]) for vlan in (10, 20)]

    assert pick(monitor(frames, classifier=classifier).flows, "vlan") == vlans


@pytest.mark.parametrize(
    ("scope", "servers"),
    [
        ("tcp port 80", [80, 80, 80]),
        ("udp", [53]),
        ("ip6", [80]),
        ("tcp and not port 80", [22]),
        ("dst net 192.168.0.0/16", [22, 53]),
        ("port 9", []),
    ],
)
def test_a_scope_takes_whole_flows(monitor, scope, servers):
    tagged = Connection((CLIENT[0], 40001), link=lambda datagram: headers.ethernet(datagram, [7]))
    frames = [
        *capture_r(),
        *capture_r(tagged),
        *capture_r(Connection(("2001:db8::1", 40000), ("2001:db8::2", 80))),
        *capture_r(Connection(CLIENT, ("192.168.0.1", 22))),
        headers.udp_frame(CLIENT, ("192.168.0.1", 53)),
    ]

    seen = monitor(frames, dispatcher=f'SCOPE "{scope}"')

    assert pick(seen.flows, "dest_port") == servers
    # Both directions, though a scope may describe only the first packet.
    assert len(seen.streams) == 2 * sum(port != 53 for port in servers)
    assert seen.passed == frames


def test_each_dispatcher_of_a_chain_has_its_own_scope(weir, capture):
    config = """require(package "weir");
        FromCapture($IN, STOP true) -> FlowClassifier -> TCPTracker
          -> web :: EventDispatcher(SCOPE "port 80") -> udp :: EventDispatcher(SCOPE "udp")
          -> Discard;
        EventLog(web.start); EventLog(udp.start);
    """
    datagrams = [headers.udp_frame(CLIENT, (SERVER[0], port)) for port in (53, 80)]

    records = weir(config, IN=capture([*capture_r(), *datagrams])).records

    assert pick(records, "event", "proto", "dest_port") == [
        ("web.start", "TCP", 80),
        ("udp.start", "UDP", 53),
        ("web.start", "UDP", 80),
        ("udp.start", "UDP", 80),
    ]


def test_a_graph_may_hold_several_chains(weir, capture):
    config = """require(package "weir");
        FromCapture($IN, STOP true)
          -> FlowClassifier(INLINE true) -> TCPTracker -> web :: EventDispatcher(SCOPE "port 80")
          -> FlowClassifier -> rest :: EventDispatcher -> Discard;
        BlockFlow(web.start); EventLog(rest.start);
    """
    frames = [*capture_r(), *capture_r(Connection(CLIENT, (SERVER[0], 22)))]

    assert pick(weir(config, IN=capture(frames)).records, "dest_port") == [22]


@pytest.mark.parametrize(
    ("classifier", "flows"), [("", 2), ("TUNNEL_ID true", 2), ("TUNNEL_ID false", 1)]
)
def test_tunnel_identifiers_keep_flows_apart(monitor, classifier, flows):
    def vxlan(network):
        inner = bytes([8, 0, 0, 0, 0, 0, network, 0]) + headers.udp_frame(CLIENT, SERVER)
        return headers.udp_frame(("192.0.2.1", 50000), ("192.0.2.2", 4789), inner)

    seen = monitor([vxlan(1), vxlan(2)], classifier=classifier)

    assert pick(seen.flows, "src_ip") == [CLIENT[0]] * flows


def test_time_that_runs_backwards_splits_no_flow(monitor):
    records = [Record(frame, START - n * SECOND) for n, frame in enumerate(capture_r())]

    assert pick(monitor(records).flows, "flow.pkts_toserver", "flow.pkts_toclient") == [(5, 4)]
