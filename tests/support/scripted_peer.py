"""TCP clients that write their own packets, and a real Linux receiver behind a bridge and a router.

    client -- bridge -- router -- server

The scripted clients have addresses that no kernel owns, so nothing answers in their place.
"""

import select
import socket
import struct
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from support import headers
from support.chain import until
from support.network import CLIENT, Namespace, Network

ROUTER, RECEIVER = "10.9.0.254", ("10.9.1.2", 80)
CLIENT_MAC, ROUTER_MAC = "02:00:00:00:00:01", "02:00:00:00:00:02"  # as `headers.ethernet` has them
HOSTS = [f"10.9.0.{number}" for number in range(10, 250)]
ETH_P_IP, TIMESTAMPS = 0x0800, 8
FAST_OPEN_WITHOUT_COOKIES = 0x607


def set_sysctl(where: Namespace, name: str, value: int) -> None:
    subprocess.run([*where, "sh", "-c", f"echo {value} > /proc/sys/net/ipv4/{name}"], check=True)


def timestamp_in(options: bytes) -> int | None:
    while len(options) >= 2 and options[0] != 0:
        if options[0] == TIMESTAMPS:
            return int.from_bytes(options[2:6])
        options = options[1 if options[0] == 1 else options[1] :]
    return None


class Peer:
    """One scripted client. Offsets count the bytes of its stream from 0."""

    def __init__(self, path: "RoutedPath", address: tuple[str, int], isn: int) -> None:
        self.path = path
        self.address = address
        self.isn = isn
        self.server_next = 0
        self.acked: int | None = None  # the offset that the receiver last asked for
        self.acks = 0
        self._echo = 0

    def segment(
        self,
        data: bytes = b"",
        at: int = 0,
        flags: str = "PA",
        *,
        ack_ahead: int = 0,
        clock: int = 1_000_000,
        options: bytes = b"",
        damaged: bool = False,
    ) -> bytes:
        options += struct.pack("!BBBBII", 1, 1, TIMESTAMPS, 10, clock, self._echo)
        seq, ack = self.isn + at + ("S" not in flags), self.server_next + ack_ahead
        return headers.tcp(
            self.address, RECEIVER, seq, ack, flags, data, options=options, bad_checksum=damaged
        )

    def transmit(self, segment: bytes, ttl: int = 64) -> None:
        datagram = headers.ipv4(self.address[0], RECEIVER[0], headers.TCP, segment)
        self.path.send(headers.with_ttl(datagram, ttl))

    def send(self, data: bytes = b"", at: int = 0, flags: str = "PA", ttl: int = 64) -> None:
        self.transmit(self.segment(data, at, flags), ttl)

    def forge_ack(self, upto: int) -> None:
        """An ACK in the receiver's name. It crosses the bridge, and dies in the router."""
        segment = headers.tcp(RECEIVER, self.address, self.server_next, self.isn + 1 + upto, "A")
        datagram = headers.ipv4(RECEIVER[0], self.address[0], headers.TCP, segment)
        self.path.send(headers.with_ttl(datagram, 1))

    def hear(self, segment: bytes) -> None:
        seq, ack, words, flags = struct.unpack_from("!IIBB", segment, 4)
        syn, rst = flags & 0x02, flags & 0x04
        if syn:
            self.server_next = seq + 1
        if not rst:
            self.acked = (ack - self.isn - 1) % 2**32
            self.acks += 1
            self._echo = timestamp_in(segment[20 : words // 16 * 4]) or self._echo


class RoutedPath:
    """Sets up a `Network` with one hop. The caller runs a graph in `bridge`."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.bridge, self.router = network.hops[0], network.middle
        network.client.ip(f"link set eth0 address {CLIENT_MAC}", f"route add default via {ROUTER}")
        self.router.ip(
            f"link set left address {ROUTER_MAC}",
            f"address add {ROUTER}/24 dev left",
            "address add 10.9.1.254/24 dev right",
            *(f"neighbour add {host} lladdr {CLIENT_MAC} dev left" for host in [CLIENT, *HOSTS]),
        )
        network.client.ip(f"neighbour add {ROUTER} lladdr {ROUTER_MAC} dev eth0")
        network.server.ip(
            "address flush dev eth0",
            f"address add {RECEIVER[0]}/24 dev eth0",
            "route add default via 10.9.1.254",
        )
        set_sysctl(self.router, "ip_forward", 1)
        set_sysctl(network.server, "tcp_invalid_ratelimit", 0)
        for end in (network.client, network.server):
            set_sysctl(end, "tcp_fastopen", FAST_OPEN_WITHOUT_COOKIES)

        self.listener = network.open_socket(network.server, socket.AF_INET)
        self.listener.bind(RECEIVER)
        self.listener.listen(1024)
        self._link = network.open_socket(network.client, socket.AF_PACKET, socket.SOCK_RAW)
        self._link.bind(("eth0", ETH_P_IP))
        self._peers: dict[tuple[str, int], Peer] = {}
        self._accepted: list[tuple[socket.socket, tuple[str, int]]] = []
        self._read: dict[tuple[str, int], bytes] = defaultdict(bytes)
        self._pings = 0

    def peer(self, address: tuple[str, int], isn: int) -> Peer:
        self._peers[address] = Peer(self, address, isn)
        return self._peers[address]

    def send(self, datagram: bytes) -> None:
        self._link.send(headers.ethernet(datagram))

    def flush(self) -> None:
        """Waits until all that was sent has arrived, and the peers have heard the answers."""
        self._pings += 1
        body = self._pings.to_bytes(4)

        def is_answered() -> bool:
            self._link.send(headers.icmp_frame(HOSTS[0], RECEIVER[0], 8, body=body))
            return any(message[0] == 0 and message[4:8] == body for message in self._listen())

        until(is_answered, "an echo from the receiver")

    def _listen(self) -> Iterator[bytes]:
        """Hands segments to their peers and yields ICMP messages, until the link is quiet."""
        while select.select([self._link], [], [], 1)[0]:
            datagram = self._link.recv(1 << 16)[14:]
            host, message = socket.inet_ntoa(datagram[16:20]), datagram[20:]
            if datagram[9] == headers.ICMP:
                yield message
            elif peer := self._peers.get((host, int.from_bytes(message[2:4]))):
                peer.hear(message)

    def read(self) -> dict[tuple[str, int], bytes]:
        """All that the receiving program has read so far, by the client's address."""
        while select.select([self.listener], [], [], 0)[0]:
            self._accepted.append(self.listener.accept())
        for connection, address in self._accepted:
            with suppress(BlockingIOError, ConnectionResetError):
                while data := connection.recv(1 << 16, socket.MSG_DONTWAIT):
                    self._read[address] += data
        return self._read

    def close(self) -> None:
        for connection, _ in self._accepted:
            connection.close()
