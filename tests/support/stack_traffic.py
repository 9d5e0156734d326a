"""Well-formed traffic for each stack that comes with Weir, for tests, fuzzers and benchmarks."""

from collections.abc import Callable
from ipaddress import ip_address
from random import Random

from support.connection import Connection
from support.quic import VERSION_1, VERSION_2, Quic
from support.sctp import Association
from support.tunnels import BASE_STATION, GATEWAY, PPTP_PORT, call_link, gtp_link, pptp_dialogue

SEGMENT = 1200
REQUEST = 100
#: How many sessions are under way at a time.
CONCURRENT = 1024
SERVER = "10.0.0.2"


def _client(rng: Random, number: int, first: str = "10.1.0.0") -> tuple[str, int]:
    return str(ip_address(first) + number), rng.randrange(32768, 61000)


def _pieces(rng: Random, size: int) -> list[bytes]:
    return [rng.randbytes(min(SEGMENT, size - at)) for at in range(0, size, SEGMENT)]


def _download(rng: Random, number: int, size: int, *links: Callable[[bytes], bytes]) -> list[bytes]:
    connection = Connection(
        _client(rng, number),
        (SERVER, 80),
        client_isn=rng.getrandbits(32),
        server_isn=rng.getrandbits(32),
    )
    client, server = connection.client, connection.server
    if links:
        client.link, server.link = links
    frames = [*connection.handshake(), client.send(rng.randbytes(min(size, REQUEST)))]
    for index, piece in enumerate(_pieces(rng, size - REQUEST)):
        frames += [server.send(piece), client.ack()] if index % 2 else [server.send(piece)]
    return frames + connection.close()


def _gtp(rng: Random, number: int, size: int) -> list[bytes]:
    up, down = gtp_link(2 * number + 1), gtp_link(2 * number + 2, GATEWAY, BASE_STATION)
    return _download(rng, number, size, up, down)


def _pptp(rng: Random, number: int, size: int) -> list[bytes]:
    caller = _client(rng, number, "100.64.0.0")
    ours, theirs = rng.getrandbits(16), rng.getrandbits(16)
    control = Connection(caller, (GATEWAY, PPTP_PORT))
    opening = control.handshake()
    messages = [
        (control.client if from_client else control.server).send(message)
        for from_client, message in pptp_dialogue(ours, theirs)
    ]
    up, down = call_link(theirs, caller[0], GATEWAY), call_link(ours, GATEWAY, caller[0])
    call = _download(rng, number, size, up, down)
    return opening + messages[:5] + call + messages[5:] + control.close()


def _quic(rng: Random, number: int, size: int) -> list[bytes]:
    connection = Quic(
        _client(rng, number),
        (SERVER, 443),
        version=rng.choice([VERSION_1, VERSION_1, VERSION_2]),
        first_id=rng.randbytes(rng.randint(8, 20)),
        client_id=rng.randbytes(rng.choice([0, 8])),
        server_id=rng.randbytes(8),
    )
    client, server = connection.client, connection.server
    frames = connection.handshake(f"host{number}.example.org")
    for index, piece in enumerate(_pieces(rng, size)):
        frames.append(server.send(server.short(piece.ljust(20))))
        frames += [client.send(client.short())] * (index % 2)
    return frames


def _sctp(rng: Random, number: int, size: int) -> list[bytes]:
    association = Association(
        _client(rng, number),
        (SERVER, 5000),
        tags=(rng.randrange(1, 2**32), rng.randrange(1, 2**32)),
        tsns=(rng.getrandbits(32), rng.getrandbits(32)),
    )
    client, server = association.client, association.server
    frames = association.handshake() + client.say(rng.randbytes(min(size, REQUEST)))
    for at in range(REQUEST, size, 2 * SEGMENT):
        message = rng.randbytes(min(2 * SEGMENT, size - at))
        frames += [*server.say(message, rng.randrange(2), size=SEGMENT), client.send(client.sack())]
    return frames + association.close()


_SESSIONS: dict[str, Callable[[Random, int, int], list[bytes]]] = {
    "tcpip": _download,
    "gtp": _gtp,
    "pptp": _pptp,
    "quic": _quic,
    "sctp": _sctp,
}
STACKS = tuple(_SESSIONS)


def sessions(stack: str, rng: Random, count: int, size: int) -> list[bytes]:
    """The Ethernet frames of `count` interleaved sessions, which each move about `size` bytes."""
    frames: list[bytes] = []
    active: list[list[bytes]] = []
    started = 0
    while active or started < count:
        if started < count and len(active) < CONCURRENT:
            active.append(_SESSIONS[stack](rng, started, size)[::-1])
            started += 1
        index = rng.randrange(len(active))
        frames.append(active[index].pop())
        if not active[index]:
            del active[index]
    return frames
