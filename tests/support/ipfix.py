"""Reads IPFIX by its templates, and checks its lengths and sequence numbers on the way."""

import struct
from collections.abc import Iterator
from ipaddress import ip_address
from typing import Any

REVERSE = 29305
NAMES = {
    1: "octets",
    2: "packets",
    4: "protocol",
    6: "flags",
    7: "src_port",
    8: "src",
    11: "dst_port",
    12: "dst",
    27: "src",
    28: "dst",
    32: "icmp",
    58: "vlan",
    96: "application",
    136: "reason",
    139: "icmp",
    152: "start",
    153: "end",
    239: "direction",
}
Template = list[tuple[str, int]]


def messages_in(data: bytes) -> Iterator[bytes]:
    while data:
        version, length = struct.unpack_from("!HH", data)
        assert version == 10
        assert 16 < length <= len(data)
        yield data[:length]
        data = data[length:]


def sequence_of(message: bytes) -> int:
    return int.from_bytes(message[8:12])


def sets_in(message: bytes) -> Iterator[tuple[int, bytes]]:
    rest = message[16:]
    while rest:
        number, length = struct.unpack_from("!HH", rest)
        assert 4 < length <= len(rest)
        yield number, rest[4:length]
        rest = rest[length:]


def _template(body: bytes) -> tuple[int, Template]:
    number, count = struct.unpack_from("!HH", body)
    fields, at = [], 4
    for _ in range(count):
        element, length = struct.unpack_from("!HH", body, at)
        at += 4
        name = NAMES[element & 0x7FFF]
        if element & 0x8000:
            assert int.from_bytes(body[at : at + 4]) == REVERSE
            name, at = f"reverse_{name}", at + 4
        fields.append((name, length))
    assert at == len(body)
    return number, fields


def _records(template: Template, body: bytes) -> Iterator[dict[str, Any]]:
    at = 0
    while at < len(body):
        record: dict[str, Any] = {}
        for name, stated in template:
            length = stated
            if stated == 0xFFFF:
                length, at = body[at], at + 1
            value, at = body[at : at + length], at + length
            if name in ("src", "dst"):
                record[name] = str(ip_address(value))
            else:
                record[name] = value.decode() if stated == 0xFFFF else int.from_bytes(value)
        yield record
    assert at == len(body)


def records_of(data: bytes, first_sequence: int = 0) -> list[dict[str, Any]]:
    templates: dict[tuple[int, int], Template] = {}
    sequences: dict[int, int] = {}
    records = []
    for message in messages_in(data):
        domain = int.from_bytes(message[12:16])
        assert sequence_of(message) == sequences.setdefault(domain, first_sequence)
        for number, body in sets_in(message):
            if number == 2:
                defined, fields = _template(body)
                templates[domain, defined] = fields
                continue
            for record in _records(templates[domain, number], body):
                records.append({**record, "domain": domain})
                sequences[domain] += 1
    return records
