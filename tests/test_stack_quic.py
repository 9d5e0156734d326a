"""The QUIC stack on scripted connections."""

import random
from functools import partial

import pytest

from support import quic
from support.monitor import pick
from support.quic import VERSION_1, VERSION_2, Quic, ack, client_hello, crypto, server_hello
from support.stacks import MUCH_LATER, faults, follow, packet_counts, raised

ELSEWHERE = ("10.0.0.9", 50000)
each_version = pytest.mark.parametrize("version", [VERSION_1, VERSION_2])


@pytest.fixture
def run(weir):
    return partial(follow, weir, "quic")


def names(seen):
    assert raised(seen, "quic.unreadable") == faults(seen) == []
    return pick(raised(seen, "tls.hello"), "flow_id", "server_name")


@each_version
def test_a_handshake_in_coalesced_packets(each_host, version):
    extra = """
        quic :: LayerEvents(every.layer);
        tls :: LayerEvents(every.layer);
        FlowLog(every.end, events.json, WITH quic tls);
    """

    seen = follow(each_host, "quic", Quic(version=version).handshake(), extra)

    assert pick(raised(seen, "quic.long_header"), "type") == [0, 0, 2, 0, 2]
    assert packet_counts(seen, "quic") == [(2, 2)]
    assert sorted(seen.streams.values()) == [client_hello("example.org"), server_hello()]
    (record,) = seen.of("flow")
    assert record["tls"] == {"server_name": "example.org", "alpn": "h3", "cipher": quic.CIPHER}
    assert record["quic"] == {
        "version": version,
        "original_dcid": b"original".hex(),
        "state": "established",
        "scid_toserver": b"client".hex(),
        "scid_toclient": b"the server".hex(),
    }


def test_the_server_may_answer_in_the_other_version(run):
    c = Quic()
    hello = c.hello()
    c.version = VERSION_2

    seen = run([hello, *c.answer()])

    assert names(seen) == [(1, "example.org")]
    assert pick(raised(seen, "tls.server_hello"), "cipher") == [quic.CIPHER]


def test_an_unknown_version_is_followed_but_not_read(run):
    c = Quic()
    greased = c.client.send(b"\xc0\x1a\x2a\x3a\x4a" + c.client.long_header(0)[5:] + quic.NOISE)
    offer = c.server.send(b"\x80\0\0\0\0\6client\x08original\0\0\0\1")

    seen = run([greased, offer, *c.handshake()])

    assert pick(raised(seen, "quic.long_header"), "version")[:3] == [0x1A2A3A4A, 0, 1]
    assert names(seen) == [(1, "example.org")]


@each_version
@pytest.mark.parametrize("new_id", [b"try again", b"tiny", b""])
def test_a_retry_changes_the_keys(run, version, new_id):
    c = Quic(version=version)

    seen = run([c.hello(), c.retry(new_id), *c.handshake()])

    assert names(seen) == [(1, "example.org")]
    assert len(raised(seen, "tls.server_hello")) == 1
    assert packet_counts(seen, "quic") == [(3, 3)]


def test_a_retry_that_the_client_ignores_changes_nothing(run):
    c = Quic()

    seen = run([c.hello(), Quic().retry(), *c.answer()])

    assert names(seen) == [(1, "example.org")]
    assert len(raised(seen, "tls.server_hello")) == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_hello_in_shuffled_frames_of_shuffled_packets(run, seed):
    rng, c = random.Random(seed), Quic()
    hello = client_hello("far.example", padding=3000)
    cuts = sorted({0, *rng.sample(range(len(hello)), 30)})
    pieces = [crypto(hello[a : b + 3], a) for a, b in zip(cuts, [*cuts[1:], 9999], strict=True)]
    rng.shuffle(pieces)
    padded = [b"\1\0\0".join(pieces[at::4]) for at in range(4)]
    frames = [c.client.send(c.client.initial(each, rng.randint(1, 4))) for each in padded]

    seen = run([*rng.sample(frames, 4), frames[0]], patterns=r"1:/far\.example/")

    assert names(seen) == [(1, "far.example")]
    assert seen.matches == [(1, "to_server", hello.index(b"far.") + 11)]


@pytest.mark.parametrize("first", [255, 2**16 - 1, 2**31 + 77])
def test_a_packet_number_may_be_shortened(run, first):
    c, hello = Quic(), client_hello("example.org")
    c.client.number = first
    packets = [c.client.initial(crypto(hello[:9]), 4), c.client.initial(crypto(hello[9:], 9), 1)]

    assert names(run(map(c.client.send, packets))) == [(1, "example.org")]


def test_all_the_frames_that_an_initial_may_hold(run):
    c = Quic()
    ranges, with_ecn = b"\2\x09\0\2\0\1\1\1\1", b"\3\x09\0\1\0\1\1\x40\x50\0\0"
    frames = ranges + with_ecn + ack() + crypto(client_hello("x")) + b"\x1c\x41\x78\6\3bye"

    seen = run([c.client.send(c.client.initial(frames))])

    assert names(seen) == [(1, "x")]
    assert pick(raised(seen, "quic_frame.close"), "error", "reason") == [(0x178, "bye")]


@pytest.mark.parametrize("client_id", [b"client", b""])
@pytest.mark.parametrize("later_id", [None, b"a later ID"])
def test_a_client_is_followed_to_another_address(run, client_id, later_id):
    c = Quic(client_id=client_id)
    frames = c.handshake()
    c.client.dcid = later_id or c.client.dcid
    frames.append(c.client.send(c.client.short()))
    c.client.address = ELSEWHERE

    seen = run([*frames, c.client.send(c.client.short()), c.server.send(c.server.short())])

    assert packet_counts(seen, "quic") == [(4, 3)]
    assert pick(seen.flows, "src_ip", "src_port") == [quic.CLIENT]


def test_a_new_address_with_a_new_id_is_a_new_flow(run):
    c = Quic()
    frames = c.handshake()
    c.client.address, c.client.dcid, c.server.dcid = ELSEWHERE, b"a later ID", b"secret"

    seen = run([*frames, c.client.send(c.client.short()), c.server.send(c.server.short())])

    assert packet_counts(seen, "quic") == [(2, 2), (1, 1)]


@pytest.mark.parametrize("server_id", [b"the server", b""])
@pytest.mark.parametrize("token", [b"", b"from last time"])
def test_connections_without_ids_follow_each_other_on_a_port_pair(run, server_id, token):
    first = Quic(client_id=b"", server_id=server_id)
    second = Quic(client_id=b"", server_id=server_id[::-1], first_id=b"the second")
    second.client.token = token

    seen = run([*first.handshake("a"), *second.handshake("b")])

    assert names(seen) == [(1, "a"), (2, "b")]
    assert packet_counts(seen, "quic") == [(2, 2), (2, 2)]


def test_of_two_connections_on_a_port_pair_one_is_blocked(each_host):
    c = Quic()
    ads = [c.hello("ads.example"), c.hello("ads.example"), c.server.send(c.server.protected())]
    news = Quic(first_id=b"the second", client_id=b"two", server_id=b"2").handshake("news.example")
    extra = """
        tls :: LayerEvents(every.layer);
        ads :: EventFilter(tls.hello, "tls.server_name contains 'ads.'");
        BlockFlow(ads);
    """
    frames = [frame for pair in zip(ads, news, strict=False) for frame in pair] + news[3:]

    seen = follow(each_host, "quic", frames, extra, classifier="INLINE true")

    assert (seen.dropped, seen.passed) == (ads, news)


def test_one_direction_is_enough(run):
    seen = run(Quic().handshake()[::2])

    assert names(seen) == [(1, "example.org")]
    assert packet_counts(seen, "quic") == [(2, 0)]


def test_an_altered_initial_is_not_believed(run):
    c = Quic()
    altered = c.client.initial(crypto(client_hello("altered")))[:-1] + b"?"

    seen = run([c.client.send(altered), *c.handshake()])

    assert len(raised(seen, "quic.unreadable")) == 1
    assert pick(raised(seen, "tls.hello"), "server_name") == ["example.org"]


def initial_with(frames):
    c = Quic()
    return c.client.initial(b"\1" * 1200 + frames)


def hello_with(at, value):
    hello = bytearray(client_hello("example.org"))
    hello[at] = value
    return initial_with(crypto(bytes(hello)))


LONG = b"\xc0\0\0\0\1"
LIES = {
    "cut version": (LONG[:3], "quic"),
    "cut ID": (LONG + b"\x08abc", "quic"),
    "long ID": (LONG + b"\x15" + bytes(21 + 3), "quic"),
    "cut token": (LONG + b"\0\0\x7f\xff", "quic"),
    "cut packet": (initial_with(b"")[:-1], "quic"),
    "huge packet": (LONG + b"\0\0\0" + b"\xff" * 8, "quic"),
    "cut crypto": (initial_with(crypto(b"hello")[:-1]), "quic_frame"),
    "far crypto": (initial_with(crypto(b"hello", 2**62 - 1)), "quic_frame"),
    "many ranges": (initial_with(b"\2\0\0" + b"\xff" * 8 + bytes(9)), "quic_frame"),
    "cut reason": (initial_with(b"\x1c\0\0\x09bye"), "quic_frame"),
    "stream frame": (initial_with(b"\x08\0"), "quic_frame"),
    "short hello": (hello_with(3, 20), "tls"),
    "long hello": (hello_with(2, 1), "tls"),
    "long session": (hello_with(38, 255), "tls"),
    "long extensions": (hello_with(45, 1), "tls"),
    "long name": (hello_with(-21, 12), "tls"),
    "long ALPN": (hello_with(-3, 3), "tls"),
}


@pytest.mark.parametrize("lie", LIES)
def test_a_cut_or_lying_length_is_a_counted_error(run, lie):
    datagram, layer = LIES[lie]

    assert faults(run([Quic().client.send(datagram), MUCH_LATER])) == [layer]
