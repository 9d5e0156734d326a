"""A seeded mix of traffic that is hard to share among threads."""

import random
import struct

from support.captures import MILLISECOND, SECOND, START, Record
from support.connection import Connection
from support.headers import TCP, UDP, ethernet, fragments, icmp_frame, ipv4, udp, udp_frame

VXLAN_PORT = 4789


def vxlan(datagram: bytes, rng: random.Random) -> tuple[str, str, bytes]:
    """Tunnel ends that differ from packet to packet, and the UDP message between them."""
    ends = f"192.0.2.{rng.randrange(1, 99)}", f"192.0.2.{rng.randrange(100, 199)}"
    inside = struct.pack("!II", 0x0800_0000, 7 << 8) + ethernet(datagram)
    return *ends, udp((ends[0], rng.randrange(50000, 60000)), (ends[1], VXLAN_PORT), inside)


def carry(datagram: bytes, way: int, rng: random.Random) -> list[bytes]:
    """The frames for a datagram: plain, tagged, in pieces, tunnelled, or tunnelled in pieces."""
    if way < 2:
        return [ethernet(datagram, [5] * way)]
    ident = rng.randrange(1 << 16)
    if way == 2:
        if datagram[0] >> 4 == 6:
            return [ethernet(datagram)]
        source, destination = (".".join(map(str, datagram[at : at + 4])) for at in (12, 16))
        pieces = fragments(source, destination, TCP, datagram[20:], 256, ident)
    else:
        source, destination, message = vxlan(datagram, rng)
        pieces = fragments(source, destination, UDP, message, 2048 if way == 3 else 256, ident)
    return [ethernet(piece) for piece in pieces]


def conversation(number: int, rng: random.Random) -> list[bytes]:
    """Few enough addresses and ports that some connections reuse them."""
    host = rng.randrange(40)
    client, server = (
        (f"2001:db8::{host:x}", "2001:db8::1:0")
        if host % 4 == 0
        else (f"10.1.0.{host}", "10.0.0.2")
    )
    if number % 9 == 0:
        lone_piece = ethernet(ipv4("10.2.0.1", f"10.2.1.{host}", UDP, bytes(64), more=True))
        echo = icmp_frame(client, server, 128 if ":" in client else 8)
        return [
            udp_frame((client, 5353), (server, 53)),
            echo,
            lone_piece,
            ethernet(b"?", (), 0x806),
        ]

    ends = (client, 40000 + rng.randrange(8)), (server, 80)
    tcp = Connection(*ends, client_isn=rng.getrandbits(32), link=lambda datagram: datagram)
    reply = [tcp.server.send(rng.randbytes(700) + b"needle") for _ in range(rng.randrange(1, 9))]
    if rng.random() < 0.2:
        reply.pop(rng.randrange(len(reply)))
    if rng.random() < 0.3:
        rng.shuffle(reply)
    datagrams = [*tcp.handshake(), tcp.client.send(b"needle", ack=0), *reply, tcp.client.ack()]
    datagrams += tcp.close() if rng.random() < 0.7 else []
    return [frame for datagram in datagrams for frame in carry(datagram, host % 5, rng)]


def mixed_traffic(conversations: int, seed: int) -> list[Record]:
    """Interleaved conversations, with pauses that let flows expire and stamps that step back."""
    rng = random.Random(seed)
    waiting = [conversation(number, rng) for number in range(conversations)]
    records, time = [], START
    while waiting:
        frames = waiting[rng.randrange(min(len(waiting), 12))]
        time += rng.randrange(200) * SECOND if rng.random() < 0.001 else MILLISECOND
        time -= 30 * SECOND * (rng.random() < 0.0003)
        records.append(Record(frames.pop(0), time - rng.randrange(3) * MILLISECOND))
        if not frames:
            waiting.remove(frames)
    return records
