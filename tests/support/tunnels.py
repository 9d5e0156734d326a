"""GTP-U, GRE, PPP and PPTP. Each function wraps a payload, as those in `headers` do."""

import struct
from collections.abc import Callable, Sequence
from itertools import count

from support.headers import ethernet, ip, udp_frame

GTP_PORT, PPTP_PORT, GRE = 2152, 1723, 47
BASE_STATION, GATEWAY = "192.0.2.1", "192.0.2.2"
GTP_ECHO, GTP_USER_DATA = 1, 255
PPP_IPV4, PPP_IPV6, PPP_ENCRYPTED, PPP_LCP = 0x21, 0x57, 0xFD, 0xC021


def gtp(
    payload: bytes,
    teid: int = 1,
    *,
    kind: int = GTP_USER_DATA,
    sequence: int | None = None,
    extensions: Sequence[tuple[int, bytes]] = (),
) -> bytes:
    """An extension is its type and its content: 2, 6, 10 or more bytes."""
    flags = 0x30 | bool(extensions) << 2 | (sequence is not None) << 1
    options = b""
    if flags & 7:
        chain = (bytes([name, len(content) // 4 + 1]) + content for name, content in extensions)
        options = struct.pack("!Hx", sequence or 0) + b"".join(chain) + b"\0"
    return struct.pack("!BBHI", flags, kind, len(options + payload), teid) + options + payload


def gtp_frame(message: bytes, src: str = BASE_STATION, dst: str = GATEWAY) -> bytes:
    return udp_frame((src, GTP_PORT), (dst, GTP_PORT), message)


def gtp_link(teid: int, src: str = BASE_STATION, dst: str = GATEWAY) -> Callable[[bytes], bytes]:
    """One direction of a bearer, as the `link` of a connection's end."""
    return lambda datagram: gtp_frame(gtp(datagram, teid), src, dst)


def ppp(payload: bytes, protocol: int | None = None, *, compressed: bool = False) -> bytes:
    """The protocol follows from the IP version unless it is given."""
    protocol = protocol or (PPP_IPV6 if payload[0] >> 4 == 6 else PPP_IPV4)
    return (bytes([protocol]) if compressed else struct.pack("!HH", 0xFF03, protocol)) + payload


def gre_call(
    payload: bytes, call_id: int, sequence: int | None = None, ack: int | None = None
) -> bytes:
    """PPTP's version of GRE."""
    flags = 0x2001 | (sequence is not None) << 12 | (ack is not None) << 7
    numbers = b"".join(number.to_bytes(4) for number in (sequence, ack) if number is not None)
    return struct.pack("!4H", flags, 0x880B, len(payload), call_id) + numbers + payload


def gre_frame(message: bytes, src: str = BASE_STATION, dst: str = GATEWAY) -> bytes:
    return ethernet(ip(src, dst, GRE, message))


def call_link(call_id: int, src: str, dst: str) -> Callable[[bytes], bytes]:
    """One direction of a call, as the `link` of a connection's end."""
    numbers = count()
    return lambda datagram: gre_frame(gre_call(ppp(datagram), call_id, next(numbers)), src, dst)


def pptp(kind: int, body: bytes) -> bytes:
    return struct.pack("!HHIHxx", 12 + len(body), 1, 0x1A2B3C4D, kind) + body


def pptp_dialogue(client_call: int, server_call: int) -> list[tuple[bool, bytes]]:
    """Whether the client sends it, and the message. The call is up after the first five."""
    start = "!HBxIIHH64s64s"
    return [
        (True, pptp(1, struct.pack(start, 0x100, 0, 1, 1, 0, 7, b"laptop", b"Weir"))),
        (False, pptp(2, struct.pack(start, 0x100, 1, 1, 1, 9, 8, b"gateway", b"Tests"))),
        (True, pptp(7, struct.pack("!HH4IH6x64s64x", client_call, 1, 300, 10**8, 3, 3, 64, b"55"))),
        (False, pptp(8, struct.pack("!HHB3xIH6x", server_call, client_call, 1, 10**8, 64))),
        (True, pptp(15, struct.pack("!Hxxii", server_call, -1, -1))),
        (True, pptp(12, struct.pack("!Hxx", client_call))),
        (False, pptp(13, struct.pack("!HB5x128x", server_call, 4))),
        (True, pptp(3, b"\1\0\0\0")),
        (False, pptp(4, b"\1\0\0\0")),
    ]
