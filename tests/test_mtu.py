"""FitMTU and the NAT between links whose MTUs differ."""

import random
import socket

import pytest

from support.captures import frames_of
from support.headers import UDP, checksum, ethernet, fragments, icmp_frame, ip, ipv4, udp
from support.monitor import REQUIRE, pick
from support.network import CLIENT, CLIENT6, SERVER, SERVER6, Network

HOST, REMOTE = ("10.0.0.1", 40000), ("192.0.2.1", 53)
GATEWAY, PUBLIC = "10.0.0.254", "203.0.113.2"
MAPPED = (PUBLIC, 5000)
CONTENT = random.Random(1).randbytes(200_000)
IP_MTU_DISCOVER, IP_PMTUDISC_DONT, IP_MTU, IPV6_MTU = 10, 0, 14, 24


def message(source, destination, size):
    """A UDP message that makes an IPv4 packet of `size` bytes."""
    return udp(source, destination, CONTENT[: size - 28])


def packet(source, destination, size, dont_fragment=False):
    header = bytearray(ip(source[0], destination[0], UDP, message(source, destination, size)))
    if dont_fragment:
        header[6] |= 0x40
        header[10:12] = bytes(2)
        header[10:12] = checksum(bytes(header[:20]))
    return ethernet(bytes(header))


def written(host, name):
    return list(frames_of((host.directory / name).read_bytes()))


def needs_fragmenting(source, destination, mtu, cause):
    """The addresses and the ICMP message of the error about `cause`."""
    return icmp_frame(source, destination, 3, 4, mtu.to_bytes(4) + cause[14:][:548])[26:]


@pytest.fixture
def bridge(each_host, capture):
    """What reaches a link with an MTU of 1,300, what goes back, and the anomalies."""

    def run(frames):
        graph = f"""{REQUIRE}
            FromCapture($IN, STOP true) -> FlowClassifier -> all :: EventDispatcher
              -> [1]fit :: FitMTU(1500, 1300);
            Idle -> [0]fit;
            fit[0] -> ToDump(back.pcap, SNAPLEN 0); fit[1] -> ToDump(on.pcap, SNAPLEN 0);
            AnomalyLog(all.error);"""
        records = each_host(graph, IN=capture(frames)).records
        blocked = pick([r for r in records if r["anomaly"]["action"] == "blocked"], "anomaly.event")
        return written(each_host, "on.pcap"), written(each_host, "back.pcap"), blocked

    return run


def test_what_fits_passes_also_with_a_vlan_tag(bridge):
    plain = packet(HOST, REMOTE, 1300, dont_fragment=True)
    frames = [plain, ethernet(plain[14:], vlans=[7])]

    assert bridge(frames) == (frames, [], [])


def test_ipv4_is_fragmented_if_that_is_allowed(bridge):
    body = message(HOST, REMOTE, 1500)

    on, back, blocked = bridge([ethernet(ipv4(HOST[0], REMOTE[0], UDP, body, ident=9))])

    assert on == [ethernet(p) for p in fragments(HOST[0], REMOTE[0], UDP, body, 1280, 9)]
    assert (back, blocked) == ([], [])


def test_a_fragment_is_fragmented_further(bridge):
    def piece(begin, end):
        part = CONTENT[begin:end]
        return ethernet(ipv4(HOST[0], REMOTE[0], UDP, part, offset=begin, more=True))

    assert bridge([piece(1480, 2960)])[0] == [piece(1480, 2760), piece(2760, 2960)]


def test_the_sender_is_told_the_mtu(bridge):
    big = packet(HOST, REMOTE, 1301, dont_fragment=True)

    on, back, blocked = bridge([big] * 3)

    assert (on, blocked) == ([], ["packet_too_big"] * 3)
    assert [frame[26:] for frame in back] == [needs_fragmenting(REMOTE[0], HOST[0], 1300, big)] * 3
    assert back[0][:12] == big[6:12] + big[:6]


def test_ipv6_is_never_fragmented(bridge):
    big = packet(("fd00::1", 1), ("fd00::2", 2), 1400)

    on, back, _ = bridge([big])

    error = icmp_frame("fd00::2", "fd00::1", 2, 0, (1300).to_bytes(4) + big[14:][:1232])
    assert (on, [frame[22:] for frame in back]) == ([], [error[22:]])


@pytest.fixture
def nat(each_host, capture):
    """What a NAT sends to the inside, apart from ARP. Its outside's router never answers."""

    def run(frames, mtus):
        graph = f"""{REQUIRE}
            FromCapture($IN, STOP true) -> JoinFragments
              -> flows :: FlowClassifier(TUNNEL_DEPTH 0) -> all :: EventDispatcher -> SplitFragments
              -> links :: NATGateway(nat, 2:0:0:0:0:1, 2:0:0:0:0:2, 203.0.113.1, {mtus});
            flows[1] -> Discard; flows[2] -> links;
            links[0] -> ToDump(inside.pcap, SNAPLEN 0); links[1] -> Discard;
            nat :: FlowNAT(all.packet, 10.0.0.0/24, {GATEWAY}, {PUBLIC}, PORTS 5000);
            AnomalyLog(all.error);"""
        records = each_host(graph, IN=capture(frames)).records
        return written(each_host, "inside.pcap"), pick(records, "anomaly.event")

    return run


def test_the_nat_quotes_the_packet_as_it_was_sent(nat):
    big = packet(HOST, REMOTE, 1500, dont_fragment=True)

    inside, anomalies = nat([big], "OUTSIDE_MTU 1400")

    assert [frame[26:] for frame in inside] == [needs_fragmenting(GATEWAY, HOST[0], 1400, big)]
    assert anomalies == ["packet_too_big"]


def test_the_nat_fragments_after_translating(nat):
    frames = [packet(HOST, REMOTE, 100), packet(REMOTE, MAPPED, 1500)]

    inside, anomalies = nat(frames, "INSIDE_MTU 576")

    assert [len(frame) - 14 for frame in inside] == [572, 572, 396]
    assert b"".join(frame[34:] for frame in inside) == message(REMOTE, HOST, 1500)
    assert anomalies == ["no_next_hop"]


def check_transfers(lab, family, server):
    """TCP in both directions. Returns the path MTUs that the client and the server have learnt."""
    listener, client = (lab.open_socket(end, family) for end in (lab.server, lab.client))
    listener.bind((server, 0))
    listener.listen()
    client.connect(listener.getsockname()[:2])
    with listener.accept()[0] as accepted:
        accepted.settimeout(60)
        for sender, receiver in [(client, accepted), (accepted, client)]:
            for at in range(0, len(CONTENT), 20_000):
                part = CONTENT[at : at + 20_000]
                sender.sendall(part)
                received = b""
                while len(received) < len(part):
                    received += receiver.recv(len(part))
                assert received == part
        option = (socket.IPPROTO_IP, IP_MTU)
        if family == socket.AF_INET6:
            option = (socket.IPPROTO_IPV6, IPV6_MTU)
        return client.getsockopt(*option), accepted.getsockopt(*option)


def check_fragmented_echo(lab):
    """A datagram without "don't fragment" goes and comes back."""
    asker, echo = (
        lab.open_socket(end, socket.AF_INET, socket.SOCK_DGRAM) for end in (lab.client, lab.server)
    )
    for end in (asker, echo):
        end.setsockopt(socket.IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DONT)
    echo.bind((SERVER, 7))
    for size in (1472, 9000):
        asker.sendto(CONTENT[:size], (SERVER, 7))
        echo.sendto(*echo.recvfrom(10_000))
        assert asker.recv(10_000) == CONTENT[:size]


@pytest.fixture
def offloading(lab):
    """A network whose hosts hand over TCP segments of up to 64 KB, with no checksums."""
    network = Network(lab.chain, offload=True)
    yield network
    network.close_sockets()


def make_narrow(network, side):
    """Lowers the MTU of one link to 1,300, and returns the host on it. The tests let that host
    offer an MSS for 1,500, as it would if the narrow link were further along the path."""
    host = network.client if side == "left" else network.server
    network.middle.ip(f"link set {side} mtu 1300")
    host.ip("link set eth0 mtu 1300")
    return host


@pytest.mark.parametrize("side", ["left", "right"])
def test_nat_between_real_hosts(offloading, side):
    lab, private, gateway = offloading, "192.168.7.5", "192.168.7.1"
    make_narrow(lab, side)
    lab.client.ip(
        "address flush dev eth0",
        f"address add {private}/24 dev eth0",
        f"route add default via {gateway} advmss 1460",
    )
    lab.server.ip("route replace 10.9.0.0/24 dev eth0 advmss 1460")
    inside = {"INSIDE": "left", "NETWORKS": "192.168.7.0/24", "GATEWAY": gateway}
    lab.run("conf/nat.click", OUTSIDE="right", PUBLIC="10.9.0.100", ROUTER=SERVER, **inside)
    probe = lab.open_socket(lab.client, socket.AF_INET)
    with pytest.raises(ConnectionRefusedError):  # the SYN is resent until the router is known
        probe.connect((SERVER, 9))

    check_fragmented_echo(lab)
    assert check_transfers(lab, socket.AF_INET, SERVER) == (1300, 1300)


@pytest.mark.parametrize(
    ("graph", "side"),
    [("firewall", "left"), ("firewall", "right"), ("bridge", "right"), ("halfback", "left")],
)
def test_bridges_between_real_hosts(offloading, graph, side):
    lab = offloading
    make_narrow(lab, side).ip(
        "route replace 10.9.0.0/24 dev eth0 advmss 1460",
        "route add fd00:9::/64 dev eth0 metric 1 advmss 1440",
    )
    (lab.chain.directory / "rules").write_text("accept\n")
    (lab.chain.directory / "patterns").write_text("1:/FORBIDDEN/\n")
    wall = {"INSIDE": "left", "OUTSIDE": "right", "NETWORKS": f"{CLIENT} {CLIENT6}"}
    settings = {
        "firewall": wall | {"RULES": "rules"},
        "bridge": {"A": "left", "B": "right", "PATTERNS": "patterns"},
        "halfback": {"A": "left", "B": "right"},
    }
    lab.run(f"conf/{graph}.click", **settings[graph])

    check_fragmented_echo(lab)
    assert check_transfers(lab, socket.AF_INET, SERVER) == (1300, 1300)
    assert check_transfers(lab, socket.AF_INET6, SERVER6) == (1300, 1300)
