"""Values, keys and memory in the corners of the layer language."""

import struct
from functools import partial

import pytest

from support.connection import CLIENT, SERVER, Connection
from support.headers import UDP, ethernet, fragments, udp, udp_frame
from support.layers import raised, through
from support.monitor import pick
from support.quic import Quic
from support.sctp import Association
from support.stacks import MUCH_LATER, SHORT_LIVED

MEGABYTE = 2**20


@pytest.fixture
def corners(weir, modules):
    return partial(through, weir, modules("corners"))


def to_port(port, payload):
    return udp_frame(CLIENT, (SERVER[0], port), payload)


def words(*texts):
    return b"".join(bytes([len(text)]) + text for text in texts)


def test_temporary_bytes_are_a_copy_of_their_own_size(corners):
    c = Connection(server=(SERVER[0], 7001))

    seen = corners([*c.handshake(), c.client.send(words(b"first", b"second", b""))])

    assert pick(raised(seen, "word.seen"), "before", "short", "start") == [
        ("", "fi", "fir"),
        ("first", "se", "sec"),
        ("second", "", "non"),
    ]


def test_the_expected_number_has_the_bits_of_its_sequence(corners):
    seen = corners([to_port(7002, struct.pack(">H", seq) + b"ab") for seq in (40000, 40002)])

    assert pick(raised(seen, "named.seen"), "expected") == [40002, 40004]


def test_a_unit_has_nothing_of_a_layer_that_only_the_one_before_had(corners):
    seen = corners([to_port(7003, bytes([1, 4, 6, 0, 2, 3, 0]))])

    assert pick(raised(seen, "leaf.seen"), "tenant") == [6, 0]


@pytest.mark.parametrize("optimised", [True, False])
def test_a_packet_waits_while_any_of_its_pieces_does(weir, modules, optimised):
    frames = [to_port(7004, bytes([4, 1, 128, 65, 4, 2, 0, 66]))]

    seen = through(weir, modules("corners", optimised=optimised), frames, read=["flows.fragments"])

    assert (seen.flows, seen.counters) == ([], {"flows.fragments": 1})


def test_a_piece_from_an_expiring_flow_is_not_the_next_packets(corners):
    c = Connection(server=(SERVER[0], 7004))

    seen = corners(
        [*c.handshake(), c.client.send(bytes([4, 1, 128, 65]), at=10), MUCH_LATER],
        classifier=SHORT_LIVED,
    )

    assert pick(seen.flows, "proto") == ["TCP", "UDP"]


def test_the_first_segment_of_a_reused_port_pair_outlasts_its_reading(corners):
    old = Connection(server=(SERVER[0], 7001))
    new = Connection(server=(SERVER[0], 7001), client_isn=2**31, server_isn=2**31 + 2**29)
    frames = [*old.handshake(), old.client.send(words(b"old"))]
    frames += [new.client.send(words(b"A" * 20) * 60), new.client.send(words(b"new"))]
    scribbling = {"MALLOC_PERTURB_": "90", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}

    seen = corners(frames, env=scribbling)

    assert pick(raised(seen, "word.seen"), "start") == ["old", *["AAA"] * 60, "new"]


@pytest.mark.parametrize(("setting", "flows"), [("true", 2), ("false", 1)])
def test_named_flows_go_by_the_classifiers_keys(weir, corners, setting, flows):
    ends = ("192.0.2.1", 9), ("192.0.2.2", 4789)
    inner = to_port(7002, b"\0\0a")
    tenants = [udp_frame(*ends, struct.pack(">II", 8 << 24, vni << 8) + inner) for vni in (1, 2)]
    handshake = Association().handshake()
    tagged = [ethernet(frame[14:], vlans=[1 + at % 2]) for at, frame in enumerate(handshake)]

    assert len(corners(tenants, classifier=f"TUNNEL_ID {setting}").flows) == flows
    assert len(through(weir, "sctp", tagged, classifier=f"VLAN {setting}").flows) == flows


def test_a_corrupt_datagram_reaches_no_layer(corners):
    good = to_port(7003, bytes([2, 3, 0]))

    seen = corners([good[:-1] + b"\1", good], classifier="CHECKSUM require")

    assert (len(raised(seen, "leaf.seen")), seen.anomalies) == (1, ["bad_checksum"])


def peak(weir, capture, stack, frames):
    graph = f"""
        require(package "weir");
        FromCapture("$IN", STOP true) -> FlowClassifier -> LayerStack("{stack}") -> Discard;
    """
    # ASan would hold on to what is freed.
    env = {"ASAN_OPTIONS": "quarantine_size_mb=0"}
    result = weir(graph, IN=capture(frames), wrapper=["time", "-f", "%M"], env=env)
    return int(result.stderr.split()[-1]) * 1024


def test_what_a_native_function_takes_lasts_one_packet(weir, capture):
    c = Quic()
    unreadable = c.client.send(c.client.initial(bytes(1200))[:-1] + b"?")

    few, many = (peak(weir, capture, "quic", [unreadable] * count) for count in (5000, 20_000))

    assert many - few < 10 * MEGABYTE


def test_the_units_of_a_joined_datagram_share_one_copy(weir, capture, modules):
    datagrams = (udp(CLIENT, SERVER, bytes(size)) for size in (4000, 32_000))
    pieces = (map(ethernet, fragments(CLIENT[0], SERVER[0], UDP, each, 1400)) for each in datagrams)

    small, large = (peak(weir, capture, modules("items"), each) for each in pieces)

    assert large - small < 10 * MEGABYTE
