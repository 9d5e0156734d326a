"""Whatever a middlebox drops gets an anomaly record that says why."""

import pytest

from support.captures import START, Record
from support.connection import Connection
from support.headers import UDP, ethernet, fragments, icmp_frame, ipv4, packed, udp, udp_frame
from support.monitor import REQUIRE, pick

INSIDE, OUTSIDE = ("10.0.0.1", 40000), ("192.0.2.1", 80)
GATEWAY, PUBLIC = "10.0.0.254", "203.0.113.2"
FIREWALL = "Firewall(all.packet, rules)"
NAT = f"FlowNAT(all.packet, 10.0.0.0/24, {GATEWAY}, {PUBLIC}, PORTS 5000)"
LLDP = ethernet(bytes(40), ethertype=0x88CC)


@pytest.fixture
def anomalies(each_host, capture):
    """The anomaly records of frames that all come in by one input of a CheckSide."""

    def run(box, frames, side=0, join=""):
        (each_host.directory / "rules").write_text("drop udp port 23\naccept\n")
        graph = f"""{REQUIRE}
            check :: CheckSide(10.0.0.0/24);
            FromCapture($IN, STOP true) -> [{side}]check; Idle -> [{1 - side}]check;
            check -> JoinFragments({join}) -> flows :: FlowClassifier(TUNNEL_DEPTH 0)
              -> all :: EventDispatcher -> Discard;
            flows[1] -> Discard; flows[2] -> Discard;
            {box}; AnomalyLog(all.error);"""
        return each_host(graph, IN=capture(frames)).records

    return run


def reasons(records):
    assert set(pick(records, "anomaly.action")) <= {"blocked"}
    return pick(records, "anomaly.event")


def pieces(ident):
    message = udp(INSIDE, OUTSIDE, bytes(2000))
    return [ethernet(p) for p in fragments(INSIDE[0], OUTSIDE[0], UDP, message, 1000, ident)]


def test_firewall(anomalies):
    route = bytes([131, 7, 4]) + packed(OUTSIDE[0]) + b"\0"
    message = udp(INSIDE, OUTSIDE, b"x")
    never_sent = udp_frame(OUTSIDE, (INSIDE[0], 9))
    cases = [
        (udp_frame(INSIDE, (OUTSIDE[0], 23)), "denied_by_rule"),
        (Connection(INSIDE, OUTSIDE).client.send(b"no handshake"), "no_session"),
        (icmp_frame(INSIDE[0], OUTSIDE[0], 3, 3, bytes(4) + never_sent[14:]), "no_session"),
        (Connection(INSIDE, (OUTSIDE[0], 81)).client.send(flags="SF"), "bad_tcp_flags"),
        (ethernet(ipv4(INSIDE[0], "192.0.2.9", UDP, message, options=route)), "source_routed"),
        (ethernet(ipv4(INSIDE[0], OUTSIDE[0], UDP, b"cut")), "bad_transport_header"),
        (LLDP, "not_ip"),
    ]
    welcome = [udp_frame(INSIDE, (OUTSIDE[0], 53)), ethernet(bytes(28), ethertype=0x0806)]

    records = anomalies(FIREWALL, [*welcome, *(frame for frame, _ in cases)])

    assert reasons(records) == [reason for _, reason in cases]
    assert pick(records[:1], "src_ip", "dest_port") == [(INSIDE[0], 23)]


def test_nat(anomalies):
    dying = bytearray(udp_frame((INSIDE[0], 7), OUTSIDE))
    dying[22] = 1
    cases = [
        (udp_frame(("10.0.0.2", 1), OUTSIDE), "nat_exhausted"),
        (Connection(INSIDE, OUTSIDE).client.send(b"no handshake"), "no_session"),
        (ethernet(ipv4(INSIDE[0], OUTSIDE[0], 47, bytes(8))), "untranslatable"),
        (bytes(dying), "ttl_expired"),
        (LLDP, "not_ip"),
    ]

    records = anomalies(NAT, [udp_frame(INSIDE, OUTSIDE), *(frame for frame, _ in cases)])

    assert reasons(records) == [reason for _, reason in cases]


def test_a_spoofed_packet_is_recorded_with_its_addresses(anomalies):
    records = anomalies(FIREWALL, [udp_frame(INSIDE, OUTSIDE), *pieces(1)], side=1)

    assert reasons(records) == ["spoofed_source"] * 4
    assert set(pick(records, "src_ip", "dest_ip", "proto")) == {(INSIDE[0], OUTSIDE[0], "UDP")}


def test_a_flood_gets_a_bounded_number_of_records_and_a_count(anomalies):
    records = anomalies(FIREWALL, [Record(udp_frame(INSIDE, OUTSIDE), START)] * 1500, side=1)

    assert reasons(records) == ["spoofed_source"] * 1001
    assert records[-1]["anomaly"]["omitted"] == 500


def test_a_denied_flow_gets_one_record(anomalies):
    frames = [udp_frame(INSIDE, (OUTSIDE[0], 23))] * 50

    assert reasons(anomalies(FIREWALL, frames)) == ["denied_by_rule"]


def test_fragments_that_disagree_or_are_malformed(anomalies):
    first, *rest = pieces(1)
    empty = ethernet(ipv4(INSIDE[0], OUTSIDE[0], UDP, b"", offset=8, more=True))

    records = anomalies(FIREWALL, [first, first[:-1] + b"!", *rest, empty])

    assert reasons(records) == ["fragment_conflict", "bad_fragment"]


def test_fragments_that_are_evicted(anomalies):
    frames = [pieces(ident)[0] for ident in range(20)]

    found = reasons(anomalies(FIREWALL, frames, join="MEMORY 10K"))

    assert set(found) == {"fragment_evicted"}
    assert 10 <= len(found) < 20


def test_fragments_that_time_out(anomalies):
    frames = [pieces(1)[0], *[udp_frame(INSIDE, OUTSIDE)] * 1000]

    assert reasons(anomalies(FIREWALL, frames, join="TIMEOUT 1us")) == ["fragment_timeout"]
