"""The middlebox graphs between real Linux hosts, in network namespaces."""

import random
import socket
import struct
from pathlib import Path

import pytest

from support.chain import until
from support.host import json_lines
from support.middlebox import asking, handlers_in
from support.network import (
    CLIENT,
    CLIENT6,
    CURL_REFUSED,
    CURL_RESET,
    CURL_TIMED_OUT,
    SERVER,
    SERVER6,
    system_tool,
)

CONTENT = random.Random(1).randbytes(1 << 20)
HOSTS = [SERVER, f"[{SERVER6}]"]
PRIVATE, GATEWAY, PUBLIC = "192.168.7.5", "192.168.7.1", "10.9.0.100"
NAT = {
    **{"INSIDE": "left", "NETWORKS": "192.168.7.0/24", "GATEWAY": GATEWAY},
    **{"OUTSIDE": "right", "PUBLIC": PUBLIC, "ROUTER": SERVER, "OUT": "flows.json"},
}
ESTABLISHED = "01"


@pytest.fixture
def web(lab):
    if not system_tool("nginx"):
        pytest.skip("nginx is not installed")
    (lab.chain.directory / "file").write_bytes(CONTENT)
    lab.nginx()
    return lab


def check_udp(lab, family, server, seen_as):
    """A fragmented datagram goes and comes back, and a closed port's error finds its socket."""
    asker, echo = (
        lab.open_socket(end, family, socket.SOCK_DGRAM) for end in (lab.client, lab.server)
    )
    echo.bind((server, 7))
    asker.connect((server, 7))
    asker.send(CONTENT[:20_000])
    data, peer = echo.recvfrom(30_000)
    echo.sendto(data, peer)
    assert (asker.recv(30_000), peer[0]) == (CONTENT[:20_000], seen_as)

    echo.close()
    asker.send(b"anyone?")
    with pytest.raises(ConnectionRefusedError):
        asker.recv(1)


def test_firewall(web):
    (web.chain.directory / "rules").write_text(
        f"us = {CLIENT}, {CLIENT6}\n"
        "accept tcp from $us to any port 80\naccept udp from $us to any port 7\nreject port 81\n"
    )
    settings = {"INSIDE": "left", "OUTSIDE": "right", "NETWORKS": f"{CLIENT} {CLIENT6}"}
    handlers = asking(["wall.related", "wall.rules", "check.spoofed"])
    graph = web.run("conf/firewall.click", *handlers, RULES="rules", OUT="flows.json", **settings)

    for host in HOSTS:
        assert web.curl("file", host=host).stdout == CONTENT
        assert web.curl("file", host=f"{host}:81").returncode == CURL_REFUSED
        assert web.curl("file", host=f"{host}:82", seconds=0.2).returncode == CURL_TIMED_OUT
    for family, client in [(socket.AF_INET, CLIENT), (socket.AF_INET6, CLIENT6)]:
        # The answer to one from outside must leave by the other side.
        outsider = web.open_socket(web.server, family, socket.SOCK_DGRAM)
        outsider.connect((client, 81))
        outsider.send(b"hello")
        with pytest.raises(ConnectionRefusedError):
            outsider.recv(1)
    web.client.ip("address add 10.9.0.77/24 dev eth0")
    web.curl("file", "--interface", "10.9.0.77", seconds=0.2)
    check_udp(web, socket.AF_INET, SERVER, CLIENT)
    check_udp(web, socket.AF_INET6, SERVER6, CLIENT6)

    counts = handlers_in(graph.stop().stdout)
    assert (counts["related"], counts["spoofed"]) == (2, 1)
    assert [row.split("\t")[1] for row in counts["rules"].splitlines()[1:]] == ["2", "2", "0", "0"]
    assert (web.chain.directory / "nginx.log").read_text().count("GET") == 2


def behind_nat(lab):
    lab.client.ip(
        "address flush dev eth0",
        f"address add {PRIVATE}/24 dev eth0",
        f"route add default via {GATEWAY}",
    )


def test_nat(web):
    behind_nat(web)
    graph = web.run(
        "conf/nat.click", *asking(["nat.inbound", "nat.unsolicited"]), PORTS="7000-7009", **NAT
    )

    assert web.curl("file").stdout == CONTENT
    address, port = web.curl("peer").stdout.decode().split()
    assert (address, int(port) // 10) == (PUBLIC, 700)
    assert web.curl("file", host=f"{SERVER}:83").returncode == CURL_REFUSED
    # The server must now ask for the public address itself.
    web.server.ip("neighbour flush all")
    check_udp(web, socket.AF_INET, SERVER, PUBLIC)
    pinger = web.open_socket(web.client, socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP)
    for target in (SERVER, GATEWAY):
        pinger.sendto(struct.pack("!BBHHH", 8, 0, 0xF7FF - 42, 42, 0), (target, 0))
        reply, (source, _) = pinger.recvfrom(100)
        assert (source, reply[20:]) == (target, struct.pack("!BBHHH", 0, 0, 0xFFFF - 42, 42, 0))

    assert handlers_in(graph.stop().stdout)["inbound"] > len(CONTENT) // 1500


@pytest.mark.parametrize(
    "sides", [{"A": "left", "B": "right"}, {"A": "right", "B": "left"}], ids=["AB", "BA"]
)
def test_reset(web, sides):
    directory = web.chain.directory
    (directory / "patterns").write_text("1:/GET \\/secret/\n2:/POISON/\n")
    (directory / "poisoned").write_bytes(CONTENT[:200_000] + b"POISON" + CONTENT)
    graph = web.run("conf/reset.click", PATTERNS="patterns", **sides)

    for host in HOSTS:
        assert web.curl("file", host=host).stdout == CONTENT
        assert web.curl("secret", host=host).returncode == CURL_RESET
        cut = web.curl("poisoned", host=host)
        assert (cut.returncode, b"POISON" in cut.stdout) == (CURL_RESET, False)

    # Only a RST can tell nginx, since nothing else from the client gets through.
    until(
        lambda: all(
            row[3] != ESTABLISHED for row in web.server.table("tcp") + web.server.table("tcp6")
        )
    )
    assert "secret" not in (directory / "nginx.log").read_text()
    assert [alert["alert"]["signature_id"] for alert in json_lines(graph.stop().stdout)] == [
        1,
        2,
    ] * 2


def test_halfback(web):
    (web.chain.directory / "short").write_bytes(CONTENT[:100_000])
    graph = web.run(
        "conf/halfback.click",
        *asking(["halfback.resent", "halfback.long_flows"]),
        A="left",
        B="right",
    )
    # Every other SYN-ACK is lost, so only a copy spares the client a second SYN.
    web.client.drop("tcp flags & syn == syn numgen inc mod 2 == 0")

    for host in HOSTS:
        assert web.curl("short", host=host).stdout == CONTENT[:100_000]
    assert web.curl("file").stdout == CONTENT

    counts = handlers_in(graph.stop().stdout)
    assert counts["long_flows"] == 1
    assert counts["resent"] >= 3
    names, values = Path(f"/proc/{web.client.pid}/net/netstat").read_text().splitlines()[:2]
    assert values.split()[names.split().index("TCPSynRetrans")] == "0"


def test_nat_on_two_threads(web):
    """Each remote address chooses a thread, but all threads share the mappings and the ports."""
    servers = [f"10.9.0.{n}" for n in range(10, 26)]
    web.server.ip(*(f"address add {server}/24 dev eth0" for server in servers))
    behind_nat(web)
    handlers = asking(["nat.unsolicited", "nat.exhausted"])
    graph = web.run("conf/nat.click", "-j", "2", *handlers, PORTS="7000-7003", THREADS=2, **NAT)
    assert web.curl("file").stdout == CONTENT

    echo = web.open_socket(web.server, socket.AF_INET, socket.SOCK_DGRAM)
    echo.bind(("", 7))
    askers = [web.open_socket(web.client, socket.AF_INET, socket.SOCK_DGRAM) for _ in range(4)]
    mapped = []
    for asker in askers:
        seen_as = set()
        for server in servers:
            asker.sendto(b"who am I?", (server, 7))
            seen_as.add(echo.recvfrom(100)[1])
        assert len(seen_as) == 1
        mapped.append(seen_as.pop())
    assert sorted(mapped) == [(PUBLIC, port) for port in range(7000, 7004)]

    # A hairpin reaches a host once that has sent to the public address, here to itself.
    for asker, own in zip(askers, mapped, strict=True):
        asker.sendto(b"myself", own)
        assert asker.recvfrom(100) == (b"myself", own)
    for asker, own in zip(askers[1:], mapped[1:], strict=True):
        askers[0].sendto(b"neighbour", own)
        assert asker.recvfrom(100) == (b"neighbour", mapped[0])

    assert handlers_in(graph.stop().stdout) == {"unsolicited": 0, "exhausted": 0}
