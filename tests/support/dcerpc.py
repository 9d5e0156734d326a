"""The PDUs of DCERPC. `order` is `<` for little-endian, or `>`."""

import struct
from collections.abc import Sequence
from uuid import UUID

SVCCTL = "367abb81-9844-35f1-ad32-98f038001003"
SAMR = "12345778-1234-abcd-ef00-0123456789ac"
NDR = "8a885d04-1ceb-11c9-9fe8-08002b104860"
FIRST, LAST, OBJECT = 0x01, 0x02, 0x80
WHOLE = FIRST | LAST
REQUEST, RESPONSE, FAULT, BIND, BIND_ACK, ALTER, ALTER_ACK, AUTH3 = 0, 2, 3, 11, 12, 14, 15, 16


def uuid(text: str, order: str = "<") -> bytes:
    return UUID(text).bytes_le if order == "<" else UUID(text).bytes


def pdu(
    kind: int, call: int, body: bytes, flags: int = WHOLE, order: str = "<", auth: bytes = b""
) -> bytes:
    if auth:
        padding = -len(body) % 16
        body += bytes(padding) + bytes([10, 5, padding, 0, 0, 0, 0, 0]) + auth
    representation = b"\x10\0\0\0" if order == "<" else bytes(4)
    sizes = struct.pack(order + "HHI", 16 + len(body), len(auth), call)
    return bytes([5, 0, kind, flags]) + representation + sizes + body


def bind(contexts: dict[int, str], call: int = 1, kind: int = BIND, order: str = "<") -> bytes:
    """Proposes version 2.0 of each interface, with two transfer syntaxes."""
    body = struct.pack(order + "HHIB3x", 4280, 4280, 0, len(contexts))
    for number, interface in contexts.items():
        body += struct.pack(order + "HBx", number, 2)
        for syntax in (interface, NDR, NDR):
            body += uuid(syntax, order) + struct.pack(order + "I", 2)
    return pdu(kind, call, body, order=order)


def bind_ack(
    results: Sequence[int], call: int = 1, kind: int = BIND_ACK, order: str = "<"
) -> bytes:
    body = struct.pack(order + "HHIH4s2xB3x", 4280, 4280, 1, 4, b"135", len(results))
    body += b"".join(struct.pack(order + "HH20x", result, bool(result)) for result in results)
    return pdu(kind, call, body, order=order)


def request(
    opnum: int,
    stub: bytes,
    call: int = 2,
    *,
    context: int = 0,
    flags: int = WHOLE,
    order: str = "<",
    auth: bytes = b"",
) -> bytes:
    body = struct.pack(order + "IHH", len(stub), context, opnum)
    return pdu(
        REQUEST, call, body + b"o" * (16 if flags & OBJECT else 0) + stub, flags, order, auth
    )


def response(stub: bytes, call: int = 2, flags: int = WHOLE, order: str = "<") -> bytes:
    return pdu(RESPONSE, call, struct.pack(order + "IHH", len(stub), 0, 0) + stub, flags, order)


def datagram(
    kind: int, opnum: int, stub: bytes, fragment: int | None = None, *, last: bool = False
) -> bytes:
    """A PDU of call 7 to SVCCTL, in the activity that has SAMR's UUID."""
    flags = 0 if fragment is None else 0x04 | last << 1
    head = bytes([4, kind, flags, 0, 0x10, 0, 0, 0]) + bytes(16) + uuid(SVCCTL) + uuid(SAMR)
    return head + struct.pack("<3I5H2x", 0, 2, 7, opnum, 0, 0, len(stub), fragment or 0) + stub
