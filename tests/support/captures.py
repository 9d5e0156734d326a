"""Capture files. Writers take records, or bare frames that they space 1 ms apart."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

MICROSECOND, MILLISECOND, SECOND = 10**3, 10**6, 10**9
START = 1_700_000_000 * SECOND
LINK_ETHERNET, LINK_RAW_IP, LINK_COOKED_V2 = 1, 101, 276
MAX_SNAP = 262_144


class Record(NamedTuple):
    frame: bytes
    time: int  # nanoseconds since the epoch
    interface: int = 0  # pcapng only


class Interface(NamedTuple):
    link: int = LINK_ETHERNET
    snap: int = MAX_SNAP


def timed(
    frames: Iterable[bytes | Record], start: int = START, step: int = MILLISECOND
) -> list[Record]:
    """Gives each bare frame a time: `start` for the first, then `step` after the one before."""
    records: list[Record] = []
    for frame in frames:
        time = records[-1].time + step if records else start
        records.append(frame if isinstance(frame, Record) else Record(frame, time))
    return records


def pcap(
    frames: Iterable[bytes | Record],
    *,
    link: int = LINK_ETHERNET,
    snap: int = MAX_SNAP,
    nano: bool = False,
    order: str = "<",
) -> bytes:
    """`order` is the byte order, as `struct` writes it."""
    magic = 0xA1B23C4D if nano else 0xA1B2C3D4
    parts = [struct.pack(order + "IHH8xII", magic, 2, 4, snap, link)]
    for frame, time, _ in timed(frames):
        seconds, rest = divmod(time, SECOND)
        fraction = rest if nano else rest // MICROSECOND
        kept = frame[:snap]
        parts += [struct.pack(order + "IIII", seconds, fraction, len(kept), len(frame)), kept]
    return b"".join(parts)


def pcapng(
    frames: Iterable[bytes | Record],
    *,
    interfaces: Sequence[Interface] = (Interface(),),
    order: str = "<",
) -> bytes:
    """One section, with times in microseconds."""

    def block(kind: int, body: bytes) -> bytes:
        body += bytes(-len(body) % 4)
        length = struct.pack(order + "I", len(body) + 12)
        return struct.pack(order + "I", kind) + length + body + length

    parts = [block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1))]
    parts += [block(1, struct.pack(order + "HxxI", *interface)) for interface in interfaces]
    for frame, time, interface in timed(frames):
        high, low = divmod(time // MICROSECOND, 2**32)
        kept = frame[: interfaces[interface].snap]
        header = struct.pack(order + "5I", interface, high, low, len(kept), len(frame))
        parts.append(block(6, header + kept))
    return b"".join(parts)


def frames_of(capture: bytes) -> Iterator[bytes]:
    """The frames of a little-endian pcap file, such as ToDump writes."""
    at = 24
    while at < len(capture):
        (size,) = struct.unpack_from("<I", capture, at + 8)
        yield capture[at + 16 : at + 16 + size]
        at += 16 + size
