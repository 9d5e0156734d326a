"""The generated TCP/IP stack, against the built-in one and against other people's captures."""

import random
from collections import Counter
from functools import partial

import pytest

from support.connection import CLIENT, R_STREAMS, SERVER, Connection, capture_r, numbered
from support.headers import ethernet, fragments, ipv4, udp_frame
from support.layers import raised, through
from support.monitor import pick, records_in, streams_in
from support.shared import CAPTURE_NAMES, exact_streams, streams_found
from support.traffic import mixed_traffic

#: The stack that has a capture's layers, or None.
TUNNELS = {
    "zeek__gtp1_gn_normal_incl_fragmentation.pcap": "gtp",
    "zeek__gtp6_gtp_0x32.pcap": "gtp",
    "zeek__gre-sample.pcap": "pptp",
    "arkime__pppoe.pcap": None,
    "tcpdump__geneve.pcap": None,
    "tcpdump__gso-ipv4-vxlan-ipv4.pcap": None,
    "zeek__erspan.pcap": None,
    "zeek__mixed-vlan-mpls.pcap": None,
    "zeek__pppoe-over-qinq.pcap": None,
    "zeek__vxlan-encapsulated-http.pcap": None,
}


@pytest.fixture
def tcpip(each_host):
    return partial(through, each_host, "tcpip")


@pytest.mark.parametrize("name", CAPTURE_NAMES)
def test_streams_are_exact_wherever_it_has_the_layers(weir, shared, tmp_path, name):
    stack = TUNNELS.get(name, "tcpip")
    weir("conf/layers-tcpip.click", IN=shared / "captures" / name, STACK=stack or "tcpip")
    found, expected = streams_found(name, tmp_path / "streams"), exact_streams(name)

    assert not found - expected
    assert bool(expected - found) == (stack is None)


def rough_traffic(rng):
    """Connections over both versions, with tags, fragments, repeats, reordering and loss."""
    frames = []
    for number in range(40):
        client, server = (
            (f"10.1.0.{number}", SERVER[0]) if number % 2 else (f"fd::{number}", "fd::ff")
        )
        link = partial(ethernet, vlans=[7, 8][: number % 3])
        connection = Connection((client, 40000), (server, 80), client_isn=2**32 - 500, link=link)
        frames += connection.handshake()[: rng.choice([0, 3, 3])]
        frames.append(connection.client.send(b"first"))
        data = [
            end.send(rng.randbytes(rng.randint(1, 900)))
            for end in (connection.client, connection.server) * 6
        ]
        data += rng.choices(data, k=3)
        rng.shuffle(data)
        for ident, frame in enumerate(data[rng.randrange(2) :]):
            if number % 6 == 3:
                pieces = fragments(*ends_of(frame), 6, frame[34:], 256, ident=ident)
                frames += map(link, rng.sample(pieces, len(pieces)))
            else:
                frames.append(frame)
        frames += connection.close()
    return frames


def ends_of(frame):
    return (".".join(map(str, frame[at : at + 4])) for at in (26, 30))


@pytest.mark.parametrize("seed", range(3))
def test_the_same_streams_and_flows_as_the_built_in_layers(tcpip, monitor, seed):
    frames = rough_traffic(random.Random(seed))
    generated, built_in = tcpip(frames), monitor(frames)

    assert len(generated.streams) == 80
    assert (generated.streams, generated.holes) == (built_in.streams, built_in.holes)
    fields = ["community_id", "src_port", "vlan", "tcp.tcp_flags", "flow.state", "flow.end"]
    fields += ["flow.pkts_toserver", "flow.bytes_toclient"]
    assert pick(generated.flows, *fields) == pick(built_in.flows, *fields)


def test_the_states_and_options_of_tcp(tcpip):
    whole, refused, half = numbered(3)
    frames = capture_r(whole)
    frames += [refused.client.send(flags="S", options=b"\x01\x01\x01\x01\x02\x04\x05\xb4")]
    frames += [refused.server.rst(), *half.handshake(), half.client.fin()]
    seen = tcpip(
        frames, "t :: LayerEvents(every.layer, tcp); FlowLog(every.end, events.json, WITH t);"
    )

    assert pick(seen.of("flow"), "t.state", "t.mss_toserver", "flow.state") == [
        ("closed", 0, "closed"),
        ("reset", 1460, "closed"),
        ("half_closed", 0, "established"),
    ]


def test_a_lying_option_is_an_error_and_hides_no_byte(tcpip):
    connection = Connection()
    frames = [
        connection.client.send(flags="S", options=b"\x08\x20\0\0"),
        *capture_r(connection)[1:],
    ]
    seen = tcpip(frames)

    assert (seen.streams, seen.anomalies) == (R_STREAMS, ["bad_message"])


def test_reused_ports_start_a_new_flow_and_a_forged_syn_does_not(tcpip):
    first, second, forged = (Connection(client_isn=n << 24, server_isn=n << 26) for n in (1, 2, 3))
    frames = [*first.handshake(), first.client.send(b"one"), forged.client.send(flags="S")]
    frames += [first.client.send(b" two"), *second.exchange(b"three", b"four"), *capture_r(forged)]
    seen = tcpip(frames)

    assert sorted(seen.streams.values()) == [b"four", b"hello", b"one two", b"three", b"world!"]
    assert pick(seen.of("end"), "reason") == ["tcp_reuse", "tcp_reuse", "shutdown"]


def test_a_whole_datagram_is_no_piece_of_one_with_its_id(tcpip):
    segment = Connection(link=bytes).client.send(b"x" * 40)[20:]
    first, last = fragments(CLIENT[0], SERVER[0], 6, segment, 32, ident=0)
    other = Connection((CLIENT[0], 1), link=bytes).client.send(b"whole")[20:]
    seen = tcpip(map(ethernet, [first, ipv4(CLIENT[0], SERVER[0], 6, other, ident=0), last]))

    assert sorted(seen.streams.values()) == [b"whole", b"x" * 40]
    assert pick(raised(seen, "ipv4.fragment"), "offset", "more") == [(0, True), (32, False)]


@pytest.mark.parametrize(
    ("layer", "at", "byte"),
    [
        ("ipv4", 14, 0x44),
        ("ipv4", 14, 0x4F),
        ("ipv4", 14, 0x65),
        ("ipv4", 16, 9),
        ("udp", 38, 9),
        ("udp", 39, 7),
    ],
)
def test_a_lying_length_is_a_counted_error(tcpip, layer, at, byte):
    frame = udp_frame(CLIENT, SERVER)
    seen = tcpip([frame[:at] + bytes([byte]) + frame[at + 1 :]], read=["flows.bad_message"])

    assert pick(seen.of("error"), "layer", "anomaly") == [(layer, "bad_message")]
    assert (seen.flows, seen.counters) == ([], {"flows.bad_message": 1})


def test_an_event_outside_any_flow_can_be_filtered_and_dropped(tcpip):
    def arp(sender):
        body = b"\0\1\x08\0\6\4\0\2" + bytes(6) + bytes([10, 0, 0, sender]) + bytes(10)
        return ethernet(body, ethertype=0x806)

    seen = tcpip(
        [arp(1), arp(2)],
        """arp :: LayerEvents(every.layer); DropPacket(spoof);
           spoof :: EventFilter(arp.reply, "arp.sender_ip == '10.0.0.2'");""",
    )

    assert (seen.passed, seen.dropped) == ([arp(1)], [arp(2)])


def test_inline_verdicts_are_those_of_the_built_in_layers(tcpip, monitor):
    frames = [*capture_r(), *Connection((CLIENT[0], 1)).exchange(b"fine", b"thanks")]
    config = "ResetFlow(hit); flows[2] -> ToDump(dropped2.pcap, SNAPLEN 0);"
    options = {"classifier": "INLINE true", "patterns": "1:/llo/", "read": ["flows.sent"]}
    generated, built_in = tcpip(frames, config, **options), monitor(frames, config, **options)

    assert generated.dropped == built_in.dropped == frames[3:9]
    assert (generated.alerts, generated.counters) == (built_in.alerts, built_in.counters)


def test_a_tracker_keeps_no_bytes(tcpip):
    seen = tcpip(capture_r(), tcp="TCPTracker", events=["close"], read=["tcp.stream_bytes"])

    assert (pick(seen.of("close"), "offset"), seen.counters) == ([5, 6], {"tcp.stream_bytes": 0})


def test_threads_give_the_same_streams_and_flows(weir, capture, tmp_path):
    path = capture(mixed_traffic(200, seed=1))
    results = []
    for threads in (1, 3):
        weir("conf/layers-tcpip.click", "-j", "3", IN=path, OUT=threads, THREADS=threads)
        weir("conf/layers.click", "-j", "3", IN=path, OUT=f"{threads}.json", THREADS=threads)
        flows = [r for r in records_in(tmp_path / f"{threads}.json") if r["event_type"] == "flow"]
        results.append((streams_in(tmp_path / str(threads)), Counter(map(str, flows))))

    assert results[0][0]
    assert results[0] == results[1]
