"""Messages of DHCP."""

import struct

from support.headers import packed, udp_frame

COOKIE = bytes([99, 130, 83, 99])


def option(code: int, value: bytes) -> bytes:
    return bytes([code, len(value)]) + value


def seconds(code: int, count: int) -> bytes:
    return option(code, count.to_bytes(4))


def message(operation: int, options: bytes, sname: bytes = b"", file: bytes = b"") -> bytes:
    addresses = b"".join(packed(f"10.0.0.{last}") for last in (5, 6, 7, 8))
    hardware = bytes.fromhex("02000000000a")
    fields = (operation, 1, 6, 0x01020304, addresses, hardware, sname, file)
    return struct.pack("!BBBxI4x16s16s64s128s", *fields) + COOKIE + options


def request_frame(payload: bytes) -> bytes:
    return udp_frame(("10.0.0.5", 68), ("10.0.0.1", 67), payload)


def reply_frame(payload: bytes) -> bytes:
    return udp_frame(("10.0.0.1", 67), ("10.0.0.5", 68), payload)
