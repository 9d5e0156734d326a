"""The record of a datagram that was never completed says whose it was."""

import struct

import pytest

from support.headers import TCP, UDP, ethernet, fragments, tcp, udp, udp_frame
from support.monitor import REQUIRE, pick

HOSTS = [("10.0.0.2", "10.0.0.1"), ("2001:db8::1", "2001:db8::2")]
FIELDS = ("anomaly.event", "src_ip", "src_port", "dest_ip", "dest_port", "proto")
CHAINS = {
    "passive": "FlowClassifier(FRAGMENT_MEMORY {room})",
    "inline": "FlowClassifier(FRAGMENT_MEMORY {room}, INLINE true)",
    "generated": "FlowClassifier(FRAGMENT_MEMORY {room}) -> LayerStack(tcpip)",
    "joined": "JoinFragments(MEMORY {room}, TIMEOUT {wait}) -> FlowClassifier",
}


def pieces(hosts, protocol="UDP", port=40000):
    ends = (hosts[0], port), (hosts[1], 53)
    data = bytes(2000)
    message = udp(*ends, data) if protocol == "UDP" else tcp(*ends, 1, 1, "A", data)
    number = UDP if protocol == "UDP" else TCP
    return [ethernet(piece) for piece in fragments(*hosts, number, message, 800, port)]


@pytest.fixture(params=CHAINS)
def losses(request, each_host, capture):
    def run(frames, room="1M", wait="30s"):
        chain = CHAINS[request.param].format(room=room, wait=wait)
        graph = f"""{REQUIRE}
            FromCapture($IN, STOP true) -> {chain} -> all :: EventDispatcher -> Discard;
            AnomalyLog(all.error);"""
        # JoinFragments goes by the system's clock, so these frames let some time pass.
        others = [udp_frame(("10.9.0.1", 1), ("10.9.0.2", 2))] * 1000
        result = each_host(graph, IN=capture(frames + others))
        return pick(result.records, *FIELDS)

    return run


@pytest.mark.parametrize("hosts", HOSTS)
@pytest.mark.parametrize("protocol", ["UDP", "TCP"])
@pytest.mark.parametrize(("piece", "ports"), [(0, (40000, 53)), (1, (None, None))])
def test_a_datagram_that_times_out_is_named(losses, hosts, protocol, piece, ports):
    found = losses([pieces(hosts, protocol)[piece]], wait="1us")

    assert found == [("fragment_timeout", hosts[0], ports[0], hosts[1], ports[1], protocol)]


@pytest.mark.parametrize("hosts", HOSTS)
def test_a_datagram_that_is_evicted_is_named(losses, hosts):
    found = losses([pieces(hosts, port=port)[0] for port in range(1000, 1020)], room="16K")

    assert found[0] == ("fragment_evicted", hosts[0], 1000, hosts[1], 53, "UDP")


@pytest.mark.parametrize("order", [(0, 2), (2, 0)])
@pytest.mark.parametrize("graph", ["match", "inline"])
def test_the_ports_are_those_of_the_first_piece_whenever_it_came(weir, capture, graph, order):
    (weir.directory / "p.txt").write_text("1:/x/\n")
    frames = [pieces(HOSTS[0])[number] for number in order]

    records = weir(f"conf/{graph}.click", IN=capture(frames), PATTERNS="p.txt").records

    assert pick(records, *FIELDS) == [
        ("fragment_timeout", "10.0.0.2", 40000, "10.0.0.1", 53, "UDP")
    ]


def test_the_ports_are_found_behind_ipv6_options(weir, capture):
    (weir.directory / "p.txt").write_text("1:/x/\n")
    src, dst = HOSTS[1]
    destination_options = 60
    message = struct.pack("!B7x", UDP) + udp((src, 7), (dst, 9), bytes(100))
    first = ethernet(fragments(src, dst, destination_options, message, 64)[0])

    records = weir("conf/match.click", IN=capture([first]), PATTERNS="p.txt").records

    assert pick(records, *FIELDS) == [("fragment_timeout", src, 7, dst, 9, "UDP")]
