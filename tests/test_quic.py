"""The records of QUIC's handshake. test_stack_quic.py is about the generated layer."""

import hashlib
import random

import pytest

from support import quic
from support.handshakes import GRAPH, LOOPBACK, relayed, tshark_values
from support.headers import udp_frame
from support.monitor import pick
from support.network import system_tool
from support.quic import CLIENT, SERVER, Quic, client_hello, crypto, google_hello, google_packet

HELLO = client_hello("example.org", padding=300)


@pytest.fixture
def read(weir, capture):
    """Gives the objects of the `quic` records, and the names of the anomalies."""

    def records_and_anomalies(frames, **options):
        result = weir(GRAPH, IN=capture(frames, **options))
        anomalies = pick(result.of_type("anomaly"), "anomaly.event")
        return pick(result.of_type("quic"), "quic"), anomalies

    return records_and_anomalies


def names(records):
    return [each["sni"] for each in records if "sni" in each]


def test_each_hello_has_a_record_from_its_sender(weir, capture):
    hello, answer = weir(GRAPH, IN=capture(Quic().handshake())).records

    assert pick([hello, answer], "app_proto", "src_port") == [("quic", 40000), ("quic", 443)]
    assert hello["quic"]["ja3"]["string"] == "771,4865,43-21-0-16,,"
    assert hello["quic"]["ja4"].startswith("q13d0104h3_")
    assert hello["quic"]["extensions"] == [
        {"name": "supported_versions", "type": 43, "values": ["Tls13"]},
        {"name": "padding", "type": 21},
        {"name": "server_name", "type": 0, "values": ["example.org"]},
        {"name": "alpn", "type": 16, "values": ["h3"]},
    ]
    assert answer["quic"]["ja3s"]["string"] == "771,4865,43"


@pytest.mark.parametrize(
    ("version", "name"),
    [(1, "1"), (quic.VERSION_2, "v2"), (quic.DRAFT_27, "ff00001b"), (quic.DRAFT_29, "ff00001d")],
)
def test_versions(read, version, name):
    records, anomalies = read(Quic(version=version).handshake())
    assert pick(records, "version", "sni", "ja3s.string") == [
        (name, "example.org", None),
        (name, None, "771,4865,43"),
    ]
    assert anomalies == []


def test_the_server_may_answer_in_another_version(read):
    link = Quic()
    hello = link.hello()
    link.version = quic.VERSION_2
    records, anomalies = read([hello, *link.answer()])
    assert (pick(records, "version"), "ja3s" in records[1], anomalies) == (["1", "v2"], True, [])


@pytest.mark.parametrize("seed", range(5))
def test_a_hello_is_the_same_in_shuffled_repeated_and_coalesced_pieces(read, seed):
    chance, client = random.Random(seed), Quic().client
    pieces = [
        crypto(HELLO[at : at + chance.randint(20, 40)], at) for at in range(0, len(HELLO), 20)
    ]
    pieces += chance.sample(pieces, 3)
    chance.shuffle(pieces)
    packets = [client.initial(b"\1\0".join(pieces[at::4])) for at in range(4)]
    early_data = client.protected(quic.ZERO_RTT)

    records, anomalies = read([client.send(*packets[2:]), client.send(early_data, *packets[:2])])

    whole, _ = read([client.send(client.initial(crypto(HELLO)))])
    assert ([each for each in records if "sni" in each], anomalies) == (whole, [])


def test_a_retry_changes_the_keys(read):
    link = Quic()
    records, anomalies = read([link.hello("first"), link.retry(), *link.handshake("second")])
    assert (names(records), "ja3s" in records[-1], anomalies) == (["first", "second"], True, [])


def test_a_retry_that_the_client_ignores_changes_nothing(read):
    link = Quic()
    records, anomalies = read([link.hello(), Quic().retry(), *link.answer()])
    assert ("ja3s" in records[-1], anomalies) == (True, [])


def test_connections_from_one_port_are_kept_apart(read):
    ends = {name: Quic(first_id=name.encode() * 8).client for name in "ab"}
    halves = [
        end.send(end.initial(crypto(client_hello(name)[at : at + 50], at)))
        for at in (0, 50)
        for name, end in ends.items()
    ]
    records, anomalies = read([*Quic().handshake("decoy"), *halves])
    assert (names(records), anomalies) == (["decoy", "a", "b"], [])


def test_a_server_alone_shows_only_its_version(read):
    assert read(Quic().answer()[:1]) == ([{"version": "1"}] * 2, [])


def test_an_initial_that_does_not_decrypt_hides_no_later_one(read):
    link = Quic()
    records, _ = read([link.hello("damaged")[:-1] + b"?", link.hello()])
    assert names(records) == ["example.org"]


@pytest.mark.parametrize(
    ("frames", "anomaly"),
    [
        (crypto(HELLO[:50]) + crypto(b"other", 10), "bad_message"),
        (b"\x08\0" + crypto(HELLO), "bad_message"),
        (crypto(b"\1\0\0\2no"), "bad_message"),
        (crypto(b"far", 65_534), "message_limit"),
        (b"".join(crypto(b"x", 2 * at) for at in range(1030)), "message_limit"),
    ],
    ids=["conflict", "stream frame", "malformed hello", "too far", "too many pieces"],
)
def test_faults(read, frames, anomaly):
    client = Quic().client
    records, anomalies = read([client.send(client.initial(frames))])
    assert (names(records), anomalies) == ([], [anomaly])


def test_limits_on_packets_and_unfinished_connections(read):
    client = Quic().client
    records, anomalies = read([client.send(*[client.protected()] * 17)])
    assert (len(records), anomalies) == (16, ["message_limit"])

    ends = [Quic(first_id=bytes([number]) * 8).client for number in range(9)]
    starts = [end.send(end.initial(crypto(HELLO[:9]))) for end in ends]
    assert [read(starts[:count])[1] for count in (8, 9)] == [[], ["message_limit"]]


def test_other_datagrams_are_not_quic(read):
    rtp = b"\x80\0\0\0\1\0\0\0" + b"\x20" * 160
    payloads = [rtp, *(random.Random(seed).randbytes(1200) for seed in range(10))]
    assert read([udp_frame(CLIENT, SERVER, each) for each in payloads]) == ([], [])


@pytest.mark.parametrize("version", [39, 43, 44, 46, 50])
def test_a_hello_of_googles(read, version):
    hello = google_hello(PAD=bytes(9), SNI=b"example.org", UAID=b"Chrome")
    client = Quic(version=quic.GOOGLE_50).client
    sealed = client.send(client.initial(b"\x08" + crypto(hello)[1:]))

    (found,), _ = read([sealed if version == 50 else google_packet(version, hello)])

    text = f"{version},PAD-SNI-UAID"
    assert pick([found], "sni", "ua") == [("example.org", "Chrome")]
    assert found["cyu"] == [{"hash": hashlib.md5(text.encode()).hexdigest(), "string": text}]


def test_googles_hellos_may_span_packets_and_follow_an_ack(read):
    first, second = google_hello(SNI=b"first"), google_hello(SNI=b"second")
    ack_and_stop_waiting = b"\x40\1\0\0\1\0" + b"\6\0\0\0\1"
    frames = [
        google_packet(46, first[10:], 10),
        google_packet(46, first[:10]),
        google_packet(46, second, len(first), ack_and_stop_waiting),
    ]
    assert pick(read(frames)[0], "sni") == [None, "first", "second"]


def test_a_flows_record_has_both_hellos(weir, capture):
    graph = GRAPH + "quic :: ParseProtocol(all.data); FlowLog(all.end, WITH quic);"
    (flow,) = weir(graph, IN=capture(Quic().handshake())).of_type("flow")
    assert sorted(flow["quic"]) == ["ja3", "ja3s", "ja4", "sni", "version"]


@pytest.mark.skipif(
    not all(map(system_tool, ["gtlsclient", "gtlsserver", "tshark"])),
    reason="needs ngtcp2-client, ngtcp2-server and tshark",
)
def test_ngtcp2_with_a_retry_agrees_with_tshark(read, capture, authority):
    client, server = system_tool("gtlsclient"), system_tool("gtlsserver")
    own = authority.issue()
    serving = ["--quiet", "--validate-addr", "--htdocs", own.cert.parent, LOOPBACK]
    asking = ["--quiet", "--exit-on-all-streams-close", LOOPBACK]
    frames = relayed(
        lambda port: [server, *serving, port, own.key, own.cert],
        lambda port: [client, *asking, port, "https://localhost/none"],
    )

    records, anomalies = read(frames)

    assert (names(records), anomalies) == (["localhost"] * 2, [])
    for name in ("ja3", "ja3s"):
        hashes = {each[name]["hash"] for each in records if name in each}
        assert len(hashes) == 1
        assert hashes == tshark_values(capture(frames), f"tls.handshake.{name}")
