"""Generated layers on and under the built-in ones, with the protocols of tests/stacks."""

import random
import struct
from functools import partial

import pytest

from support.captures import SECOND, pcap, timed
from support.connection import CLIENT, R_STREAMS, SERVER, Connection, capture_r
from support.headers import UDP, ethernet, fragments, ip, udp_frame
from support.layers import raised, through
from support.monitor import REQUIRE, pick

NEAR, FAR = ("192.0.2.1", 50000), "192.0.2.2"


@pytest.fixture
def toys(each_host, modules):
    return partial(through, each_host, modules("toys"))


def to_port(port, payload):
    return udp_frame(NEAR, (FAR, port), payload)


def tunnelled(datagram, tenant=5, length=None):
    size = len(datagram) if length is None else length
    return to_port(7000, struct.pack(">H", 0x7000 | tenant) + struct.pack("<H", size) + datagram)


def record(kind, body):
    return bytes([kind]) + struct.pack(">I", 0x8000_0000 | len(body)) + body


def reliable(seq, data=b"", *, first=False, last=False, ends=(1, 200), near=NEAR):
    header = struct.pack(">BBHB", *ends, seq % 2**16, first << 1 | last)
    return udp_frame(near, (FAR, 7003), header + data)


def piece(offset, data, *, more, id=1):
    return to_port(7004, struct.pack(">BH", id, more << 15 | offset) + data)


def probe(options, trailer=b"", size=None):
    body = bytes([len(options) if size is None else size]) + options + trailer
    return ethernet(ip(NEAR[0], FAR, 253, body))


def test_other_traffic_is_left_to_the_built_in_layers(toys, monitor):
    frames = [*capture_r(), udp_frame(CLIENT, SERVER), ethernet(b"arp", ethertype=0x806)]

    assert toys(frames) == monitor(frames)


def test_the_built_in_layers_read_on_inside_a_tunnel(toys):
    frames = capture_r(Connection(link=tunnelled))
    seen = toys(frames)

    assert seen.streams == R_STREAMS
    assert pick(seen.flows, "src_ip", "proto") == [(CLIENT[0], "TCP")]
    assert sum(pick(seen.flows, "flow.bytes_toserver", "flow.bytes_toclient")[0]) == sum(
        map(len, frames)
    )
    assert pick(seen.of("layer"), "flow_id", "fields.tenant") == [(1, 5)] * len(frames)


@pytest.mark.parametrize(("verdict", "passed"), [("DropPacket", 1), ("BlockFlow", 0)])
def test_a_tunnel_s_event_decides_on_the_flow_inside(toys, verdict, passed):
    client = Connection(link=bytes).client
    frames = [tunnelled(client.send(b"evil", at=0), 6), tunnelled(client.send(b"good", at=0), 5)]
    seen = toys(
        frames,
        f"""tunnel :: LayerEvents(every.layer);
            six :: EventFilter(tunnel.seen, "tunnel.tenant == 6"); {verdict}(six);""",
    )

    assert seen.passed == frames[1:][:passed]
    assert list(seen.streams.values()) == [b"good"][:passed]


def test_fragments_outside_and_inside_a_tunnel(toys):
    data = random.Random(1).randbytes(3000)
    segment = Connection(link=bytes).client.send(data)[20:]
    frames = []
    for number, inner in enumerate(fragments(CLIENT[0], SERVER[0], 6, segment, 1200)):
        outer = fragments(NEAR[0], FAR, UDP, tunnelled(inner)[34:], 800, ident=number)
        frames += map(ethernet, outer)

    assert list(toys(frames).streams.values()) == [data]


@pytest.mark.parametrize(
    "frame", [tunnelled(bytes(20), length=21), to_port(7000, b"\x70"), to_port(7000, bytes(4))]
)
def test_a_lie_is_a_counted_error_on_the_flow_around_it(toys, frame):
    seen = toys([frame], read=["flows.bad_message"])

    assert pick(seen.of("error"), "layer", "anomaly", "dest_port") == [
        ("tunnel", "bad_message", 7000)
    ]
    assert seen.counters == {"flows.bad_message": 1}


def test_a_header_that_the_capture_cut_is_no_lie(toys):
    assert toys(pcap([tunnelled(bytes(20))], snap=44)).anomalies == ["truncated_header"]


def test_messages_do_not_depend_on_how_their_stream_was_cut(toys):
    rng = random.Random(7)
    texts = [bytes(rng.choices(b"abc", k=size)) for size in (0, 1, 70, 3000, 5)]
    stream = b"".join(record(1, text) + record(0, b"filler") for text in texts)
    frames = []
    for number, longest in enumerate((1, 3, 100, 1460, len(stream))):
        connection = Connection((CLIENT[0], 1000 + number), (SERVER[0], 7001))
        frames += connection.handshake()
        segments, at = [], 0
        while at < len(stream):
            size = rng.randint(1, longest)
            segments.append(connection.client.send(stream[at : at + size], at=at))
            at += size
        segments += rng.choices(segments, k=3)
        rng.shuffle(segments)
        frames += segments
    seen = toys(frames, "record :: LayerEvents(every.layer);", events=("layer", "error"))

    assert pick(raised(seen, "record.note"), "text") == [text.decode() for text in texts] * 5
    # Bytes that waited behind a hole are delivered in other cuts than those of their resends.
    assert set(seen.anomalies) <= {"unverified_resend"}


def test_a_layer_s_data_goes_into_flow_logs(toys):
    frames = Connection(CLIENT, (SERVER[0], 7001)).exchange(record(0, b"") * 2, record(0, b""))
    seen = toys(
        frames + capture_r(),
        "r :: LayerEvents(every.layer, record); FlowLog(every.end, events.json, WITH r);",
    )

    assert pick(seen.of("flow"), "r") == [{"records_toserver": 2, "records_toclient": 1}, {}]


def test_reading_stops_at_a_bad_message_and_goes_on_behind_a_gap(toys):
    connection = Connection(CLIENT, (SERVER[0], 7001))
    frames = connection.handshake()
    frames += map(connection.client.send, [record(1, b"a"), record(9, b""), record(1, b"b")])
    connection.client.send(b"lost")
    frames += [connection.client.send(record(1, b"c") + record(1, b"d") + record(1, b"e")[:-1])]
    seen = toys(frames)

    assert pick(raised(seen, "record.note"), "text", "after_gap") == [
        ("a", False),
        ("c", True),
        ("d", False),
    ]
    assert seen.anomalies == ["bad_message", "gap", "truncated_header"]


def test_limits_on_messages(toys):
    huge = Connection(CLIENT, (SERVER[0], 7001)).client.send(b"\x01\x81\x00\x00\x01")
    drip = Connection(CLIENT, (SERVER[0], 7002)).client
    frames = [huge, drip.send(b"x" * 60_000 + b"\n" + b"x" * 1000)]
    frames += [drip.send(b"x") for _ in range(6000)]
    seen = toys(frames, events=("layer", "error"))

    assert raised(seen, "line.line") == [{"length": 60_001}]
    assert pick(seen.of("error"), "layer", "anomaly") == [
        ("record", "message_limit"),
        ("line", "message_limit"),
    ]


def vpn(inner):
    outer = Connection(NEAR, (FAR, 7001))
    return outer, [*outer.handshake(), *(outer.client.send(record(2, each)) for each in inner)]


@pytest.mark.parametrize("capacity", [1, 2, 100])
def test_flows_inside_a_stream_may_evict_the_flow_around_them(toys, capacity):
    outer = Connection(NEAR, (FAR, 7001))
    inner = [record(2, udp_frame((CLIENT[0], port), SERVER)[14:]) for port in range(1, 4)]
    frames = [outer.client.send(b"".join(inner))]
    seen = toys(frames, classifier=f"CAPACITY {capacity}")

    assert len(seen.of("start")) == len(seen.of("end")) >= 2
    assert len(seen.flows) == 4 or capacity < 4
    assert seen.passed == frames


def test_a_stream_inside_a_stream(toys):
    seen = toys(vpn(capture_r(Connection(link=bytes)))[1])

    assert seen.streams.items() >= R_STREAMS.items()


def test_blocking_a_flow_inside_a_stream_blocks_that_stream(toys):
    _, frames = vpn([Connection(link=bytes).client.send(b"evil")])
    seen = toys(
        [*frames, frames[-1]],
        'inner :: EventFilter(hit, "server_port == 80"); BlockFlow(inner);',
        classifier="INLINE true",
        patterns="1:/evil/",
    )

    assert seen.dropped == [frames[-1]] * 2


def test_a_sequence_of_16_bits_wraps_and_orders(toys):
    start = 2**16 - 3
    frames = [
        reliable(start, b"ab", first=True),
        reliable(start + 4, b"ef", last=True),
        reliable(start + 5000, b"stray"),
        reliable(start, b"ab"),
        reliable(start + 2, b"cd", near=(NEAR[0], 50001)),
        reliable(7, b"reply", ends=(200, 1)),
    ]
    seen = toys(frames, "r :: LayerEvents(every.layer, reliable);", patterns="1:/bcde/")

    assert sorted(seen.streams.values()) == [b"abcdef", b"reply"]
    assert seen.matches == [(1, "to_server", 5)]
    assert pick(seen.of("layer"), "name", "fields") == [
        ("stray", {"seq": 4997}),
        ("again", {"seq": start}),
        ("closed", {}),
        ("after", {"port": 50001}),
    ]
    assert pick(seen.flows, "src_port", "flow.pkts_toserver", "flow.pkts_toclient") == [
        (50000, 5, 1)
    ]
    assert seen.anomalies == ["out_of_window"]


def test_a_packet_that_opens_nothing_goes_to_the_built_in_flow(toys):
    seen = toys([reliable(1, b"x")])

    assert (seen.streams, pick(seen.flows, "dest_port")) == ({}, [7003])


def test_a_closed_flow_times_out_sooner(toys):
    frames = [reliable(0, b"a", first=True, last=True), reliable(0, first=True, ends=(2, 200))]
    late = udp_frame(CLIENT, SERVER)
    seen = toys([*timed(frames), *timed([late], start=timed(frames)[0].time + 200 * SECOND)])

    assert pick(seen.of("end"), "flow_id", "reason")[:2] == [(1, "timeout"), (2, "shutdown")]


def test_a_connectionless_instance_gathers_pieces_in_any_order(toys):
    datagram = udp_frame(CLIENT, SERVER, bytes(100))[14:]
    frames = [
        piece(80, datagram[80:], more=False),
        piece(0, datagram, more=False, id=2),
        piece(0, datagram[:40], more=True),
        piece(40, datagram[40:80], more=True),
        piece(0, b"never finished", more=True),
    ]
    seen = toys(frames, read=["flows.fragments"])

    assert raised(seen, "piece.whole") == [{"pieces": 1, "size": 128}, {"pieces": 3, "size": 128}]
    assert pick(seen.flows, "src_ip", "flow.pkts_toserver") == [(CLIENT[0], 4)]
    assert (seen.anomalies, seen.counters) == (["fragment_timeout"], {"flows.fragments": 3})


def test_instances_stay_within_the_memory_of_fragments(toys):
    frames = [piece(0, bytes(1000), more=True, id=id) for id in range(100)]
    anomalies = toys(frames, classifier="FRAGMENT_MEMORY 16K").anomalies

    assert len(anomalies) == 100
    assert 1 <= anomalies.count("fragment_timeout") <= 16


def test_lists_and_each_kind_of_field(toys):
    frames = [probe(b"\x02\xbe\xef\x01\x02me", b"\x00\x01"), probe(b'\x01\x05"\xff\n<>')]
    seen = toys(
        frames, "probe :: LayerEvents(every.layer); FlowLog(every.end, events.json, WITH probe);"
    )

    common = {"source": NEAR[0]}
    assert raised(seen, "probe.probe") == [
        {"trailer": "0001", "name": "me", "cookie": "beef", "is_me": True, "ratio": 3} | common,
        {"trailer": "", "name": '"\\xff\n<>', "cookie": "", "is_me": False, "ratio": 0} | common,
    ]
    assert pick(seen.of("flow"), "app_proto", "probe") == [("probe", {"name": '"\\xff\n<'})]


@pytest.mark.parametrize("options", [b"\x01\x09me", b"\x03", b"\x02\xbe"])
def test_a_fault_within_a_list_spares_the_rest_of_the_header(toys, options):
    seen = toys([probe(options, b"\xaa")])

    assert (seen.anomalies, pick(raised(seen, "probe.probe"), "trailer")) == (
        ["bad_message"],
        ["aa"],
    )


def shimmed(datagram, hops=1):
    return ethernet(b"\x01" * (hops - 1) + b"\0" + datagram, ethertype=0x88B5)


def test_a_layer_under_the_built_in_ip(each_host, modules):
    frames = [*capture_r(Connection(link=partial(shimmed, hops=2))), udp_frame(NEAR, SERVER)]
    seen = through(each_host, modules("shim"), [*frames, shimmed(bytes(20), hops=70)])

    assert seen.streams == R_STREAMS
    assert pick(seen.flows, "proto") == ["TCP", "UDP"]
    assert raised(seen, "shim.seen")[1] == {"hops": 0, "mac": frames[0][6:12].hex()}
    assert seen.anomalies == ["too_many_layers"]


def test_a_flow_without_ip(each_host, modules):
    frames = [a * 6 + b * 6 + b"\x88\xb6" + b * 2 for a, b in [(b"a", b"b"), (b"b", b"a")] * 2]
    seen = through(each_host, modules("shim"), frames, 'EventFilter(every.packet, "ttl > 0");')

    assert pick(seen.flows, "src_ip", "flow.pkts_toserver", "flow.state") == [
        ("0.0.0.0", 2, "established")
    ]
    assert sorted(seen.streams.values()) == [b"aaaa", b"bbbb"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("x :: LayerEvents(all.layer)", "no layer 'x'; give one of these as LAYER: tcp, udp, arp"),
        ("tcp :: LayerEvents(all.data)", "name a dispatcher's 'layer' event"),
        ("EventLog(arp.repli); arp :: LayerEvents(all.layer)", "did you mean 'reply'?"),
        ('arp :: LayerEvents(all.layer); EventFilter(arp, "arp.sender == 1")', "sender"),
        ("tcp :: LayerEvents(all.layer); DropPacket(tcp)", "comes too late to drop one packet"),
        (
            "Idle -> FlowClassifier -> b :: EventDispatcher -> Discard; EventLog(b.layer)",
            "needs a LayerStack",
        ),
        (
            "Idle -> FlowClassifier(CHECKSUM require) -> LayerStack(gtp) -> Discard",
            "CHECKSUM would do nothing",
        ),
        (
            "Idle -> FlowClassifier -> LayerStack(gtp) -> LayerStack(quic) -> Discard",
            "in one stack",
        ),
        (
            "Idle -> FlowClassifier -> LayerStack(quick) -> Discard",
            "one of: gtp, pptp, quic, sctp, tcpip",
        ),
    ],
)
def test_mistakes_in_a_graph(each_host, config, message):
    chain = "Idle -> FlowClassifier -> LayerStack(tcpip) -> all :: EventDispatcher -> Discard;"

    assert message in each_host.fails(f"{REQUIRE}{chain}{config}; DriverManager(stop);").stderr


def test_the_optimiser_changes_no_result(weir, modules):
    rng = random.Random(3)
    datagram = udp_frame(CLIENT, SERVER, bytes(20))[14:]
    frames = []
    for _ in range(2000):
        at, to = sorted(rng.choices([0, 0, 16, 32, 48, 48], k=2))
        frames.append(
            piece(at, datagram[at:to], more=to < 48 or rng.random() < 0.1, id=rng.randrange(8))
        )
    optimised, plain = (
        through(weir, modules("toys", optimised=on), frames) for on in (True, False)
    )

    assert {1, 2, 3} <= set(pick(raised(optimised, "piece.whole"), "pieces"))
    assert optimised == plain
