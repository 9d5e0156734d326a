"""Protocol headers. Each function wraps a payload and returns bytes, so layers nest as calls."""

import socket
import struct
from collections.abc import Sequence

ICMP, TCP, UDP, IPV6_FRAGMENT, ICMP6 = 1, 6, 17, 44, 58
TCP_FLAGS = "FSRPAUEC"


def is_ipv6(address: str) -> bool:
    return ":" in address


def checksum(data: bytes) -> bytes:
    # 2^16 is 1 modulo 0xffff, so the remainder is the ones' complement sum of the words.
    total = int.from_bytes(data + bytes(len(data) % 2)) % 0xFFFF or 0xFFFF
    return struct.pack("!H", 0xFFFF - total)


def _with_checksum(message: bytes, at: int, pseudo_header: bytes = b"") -> bytes:
    return message[:at] + checksum(pseudo_header + message) + message[at + 2 :]


def packed(address: str) -> bytes:
    return socket.inet_pton(socket.AF_INET6 if is_ipv6(address) else socket.AF_INET, address)


def _addresses(src: str, dst: str) -> bytes:
    return packed(src) + packed(dst)


def _pseudo_header(src: str, dst: str, protocol: int, message: bytes) -> bytes:
    return _addresses(src, dst) + struct.pack("!II", len(message), protocol)


def _ethertype(datagram: bytes) -> int:
    return 0x86DD if datagram[0] >> 4 == 6 else 0x0800


def ethernet(datagram: bytes, vlans: Sequence[int] = (), ethertype: int | None = None) -> bytes:
    """`vlans` are outermost first. The type follows from the IP version unless it is given."""
    addresses = bytes.fromhex("020000000002 020000000001")
    tags = b"".join(struct.pack("!HH", 0x8100, vlan) for vlan in vlans)
    return addresses + tags + struct.pack("!H", ethertype or _ethertype(datagram)) + datagram


def cooked_v2(datagram: bytes) -> bytes:
    """The header that Linux's `any` device gives."""
    return struct.pack("!HxxIHBB8x", _ethertype(datagram), 1, 1, 0, 6) + datagram


def ipv4(
    src: str,
    dst: str,
    protocol: int,
    payload: bytes,
    *,
    ident: int = 0,
    offset: int = 0,
    more: bool = False,
    options: bytes = b"",
) -> bytes:
    """`offset` is in bytes, and `options` must fill whole words."""
    size = 20 + len(options)
    fragment = more << 13 | offset // 8
    fixed = struct.pack(
        "!BxHHHBBxx", 0x40 | size // 4, size + len(payload), ident, fragment, 64, protocol
    )
    return _with_checksum(fixed + _addresses(src, dst) + options, 10) + payload


def ipv6(src: str, dst: str, protocol: int, payload: bytes) -> bytes:
    return struct.pack("!IHBB", 6 << 28, len(payload), protocol, 64) + (
        _addresses(src, dst) + payload
    )


def ip(src: str, dst: str, protocol: int, payload: bytes) -> bytes:
    """IPv4 or IPv6, as the addresses say."""
    return (ipv6 if is_ipv6(src) else ipv4)(src, dst, protocol, payload)


def fragments(
    src: str, dst: str, protocol: int, payload: bytes, size: int, ident: int = 1
) -> list[bytes]:
    """The datagrams that carry `payload` in pieces of `size`, a multiple of 8."""
    datagrams = []
    for offset in range(0, len(payload), size):
        piece, more = payload[offset : offset + size], offset + size < len(payload)
        if is_ipv6(src):
            header = struct.pack("!BxHI", protocol, offset | more, ident)
            datagrams.append(ipv6(src, dst, IPV6_FRAGMENT, header + piece))
        else:
            datagrams.append(ipv4(src, dst, protocol, piece, ident=ident, offset=offset, more=more))
    return datagrams


def tcp(
    src: tuple[str, int],
    dst: tuple[str, int],
    seq: int,
    ack: int,
    flags: str,
    payload: bytes = b"",
    *,
    options: bytes = b"",
    window: int = 65535,
    bad_checksum: bool = False,
) -> bytes:
    """`flags` are letters from TCP_FLAGS. The numbers wrap."""
    bits = sum(1 << TCP_FLAGS.index(letter) for letter in flags)
    words = 5 + len(options) // 4
    header = struct.pack(
        "!HHIIBBH4x", src[1], dst[1], seq % 2**32, ack % 2**32, words << 4, bits, window
    )
    message = header + options + payload
    pseudo_header = _pseudo_header(src[0], dst[0], TCP, message)
    return _with_checksum(message, 16, pseudo_header + (b"\x12\x34" if bad_checksum else b""))


def udp(src: tuple[str, int], dst: tuple[str, int], payload: bytes) -> bytes:
    message = struct.pack("!HHHxx", src[1], dst[1], 8 + len(payload)) + payload
    return _with_checksum(message, 6, _pseudo_header(src[0], dst[0], UDP, message))


def udp_frame(src: tuple[str, int], dst: tuple[str, int], payload: bytes = b"ping") -> bytes:
    return ethernet(ip(src[0], dst[0], UDP, udp(src, dst, payload)))


def icmp_frame(src: str, dst: str, kind: int, code: int = 0, body: bytes = bytes(4)) -> bytes:
    """ICMP or ICMPv6, as the addresses say. `body` is all that follows the checksum."""
    message = struct.pack("!BBxx", kind, code) + body
    if is_ipv6(src):
        pseudo_header = _pseudo_header(src, dst, ICMP6, message)
        return ethernet(ipv6(src, dst, ICMP6, _with_checksum(message, 2, pseudo_header)))
    return ethernet(ipv4(src, dst, ICMP, _with_checksum(message, 2)))


def with_ttl(datagram: bytes, ttl: int) -> bytes:
    """The same IPv4 datagram, which has no options, with another time to live."""
    header = datagram[:8] + bytes([ttl]) + datagram[9:10] + bytes(2) + datagram[12:20]
    return header[:10] + checksum(header) + datagram[12:]
