"""What tshark and a shipped stack each find in a capture: fields, flows and payloads."""

import json
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from support.host import Host
from support.monitor import Seen, pick
from support.stacks import follow, raised

Fact = tuple[str, object]
Packet = dict[str, list[str]]

#: For each of tshark's fields, the LAYER.EVENT.FIELD that have the same values.
FIELDS = {
    "gtp": {
        "gtp.message": "gtp.message.type",
        "gtp.length": "gtp.message.length",
        "gtp.teid": "gtp.message.teid",
        "gtp.seq_number": "gtp.message.sequence",
    },
    "pptp": {
        "pptp.control_message_type": "pptp.message.type",
        "pptp.length": "pptp.message.length",
        "pptp.host_name": "pptp.start.host",
        "pptp.vendor_name": "pptp.start.vendor",
        "pptp.firmware_revision": "pptp.start.firmware",
        "pptp.maximum_channels": "pptp.start.channels",
        "pptp.call_serial_number": "pptp.call.serial",
        "pptp.maximum_bps": "pptp.call.most_rate",
        "pptp.phone_number": "pptp.call.phone",
        "pptp.out_result": "pptp.call_reply.result",
        "pptp.disc_result": "pptp.disconnect.result",
        "gre.key.call_id": "gre.call.call_id",
        "gre.key.payload_length": "gre.call.length",
        "gre.sequence_number": "gre.call.sequence",
        "gre.ack_number": "gre.call.ack",
        "ppp.code": "ppp.control.code",
        "ppp.identifier": "ppp.control.id",
    },
    "sctp": {
        "sctp.chunk_type": "sctp_chunk.chunk.type",
        "sctp.chunk_length": "sctp_chunk.chunk.length",
        "sctp.init_initiate_tag sctp.initack_initiate_tag": "sctp_chunk.init.tag",
        "sctp.init_initial_tsn sctp.initack_initial_tsn": "sctp_chunk.init.tsn",
        "sctp.init_nr_in_streams sctp.initack_nr_in_streams": "sctp_chunk.init.streams_in",
        "sctp.parameter_ipv4_address sctp.parameter_ipv6_address": "sctp_parameter.address.address",
    },
    "quic": {
        "quic.version": "quic.long_header.version",
        "quic.long.packet_type quic.long.packet_type_v2": "quic.long_header.type",
        "quic.scid": "quic.long_header.scid",
        "tls.handshake.extensions_server_name": "tls.hello.server_name",
    },
}
TEXTS = ("host", "vendor", "phone", "address", "scid", "server_name")
IN_HEX = ("tcp.payload", "data.data", "quic.scid", "quic.crypto.crypto_data")
FILTERS = {
    "gtp": "gtp && udp.port == 2152",
    "pptp": "gre || tcp || udp",
    "sctp": "sctp",
    "quic": "quic",
}
OPTIONS = ["-osctp.reassembly:TRUE", "-osctp.tsn_analysis:TRUE"]


def _fields(tree: tuple[tuple[str, Any], ...]) -> Iterator[tuple[str, str]]:
    for name, value in tree:
        if isinstance(value, tuple):
            yield from _fields(value)
        elif isinstance(value, str) and name not in IN_HEX:
            yield name, value
        elif isinstance(value, list) and name.removesuffix("_raw") in IN_HEX:
            yield name.removesuffix("_raw"), value[0]


def _dissect(stack: str, capture: Path) -> list[Packet]:
    wanted = f"({FILTERS[stack]}) && !(icmp.type == 3) && !(icmpv6.type == 1)"
    command = ["tshark", "-nr", str(capture), *OPTIONS, "-xTjson", "-Y", wanted]
    packets: list[Packet] = []
    # Its objects repeat their keys.
    for tree in json.loads(subprocess.check_output(command), object_pairs_hook=tuple):
        packets.append({})
        for name, value in _fields(tree):
            packets[-1].setdefault(name, []).append(value)
    return packets


def _joined(pieces: dict[int, str]) -> bytes:
    """Pieces by their offsets. A hole is left as zeros, as StreamDump leaves it."""
    whole, first = bytearray(), min(pieces)
    for offset, digits in sorted(pieces.items()):
        data, at = bytes.fromhex(digits), offset - first
        whole.extend(bytes(max(0, at - len(whole))))
        whole[at : at + len(data)] = data
    return bytes(whole)


def _tunnelled(packets: list[Packet]) -> Iterator[Fact]:
    flows, streams = set(), defaultdict[Any, dict[int, str]](dict)
    for packet in packets:
        inner = packet["frame.protocols"][0].split("gtp")[-1].split(":")
        for name in {"tcp", "udp"} & set(inner):
            ports = int(packet[f"{name}.srcport"][-1]), int(packet[f"{name}.dstport"][-1])
            flows.add((name, *sorted(ports), *packet.get("tcp.stream", [])))
            for payload in packet.get("tcp.payload", []):
                streams[packet["tcp.stream"][0], ports][int(packet["tcp.seq"][0])] = payload
    yield from (("flow", flow[:3]) for flow in flows)
    yield from (("payload", _joined(pieces)) for pieces in streams.values())


def _associations(packets: list[Packet]) -> Iterator[Fact]:
    """tshark does not follow an association to other addresses, so the ports stand for it."""
    ports = (sorted(map(int, each["sctp.srcport"] + each["sctp.dstport"])) for each in packets)
    yield from (("flow", flow) for flow in Counter(map(tuple, ports)).items())
    for packet in packets:
        yield from (("payload", bytes.fromhex(data)) for data in packet.get("data.data", []))


def _connections(packets: list[Packet]) -> Iterator[Fact]:
    numbers = [packet.get("quic.connection.number", ["none"])[0] for packet in packets]
    yield from (("flow", count) for count in Counter(numbers).values())
    streams = defaultdict[Any, dict[int, str]](dict)
    for number, packet in zip(numbers, packets, strict=True):
        offsets, data = (packet.get(f"quic.crypto.{x}", []) for x in ("offset", "crypto_data"))
        for offset, piece in zip(offsets, data, strict=True):
            streams[number, packet["udp.srcport"][0]][int(offset)] = piece
    yield from (("payload", _joined(pieces)) for pieces in streams.values())


def _theirs(stack: str, packets: list[Packet]) -> Iterator[Fact]:
    for theirs, ours in FIELDS[stack].items():
        values = [x for name in theirs.split() for each in packets for x in each.get(name, [])]
        if ours.endswith("long_header.type"):  # version 2 has other numbers
            second = [x for each in packets for x in each.get("quic.long.packet_type_v2", [])]
            values[len(values) - len(second) :] = [str((int(x) - 1) % 4) for x in second]
        yield from ((ours, x if ours.endswith(TEXTS) else int(x, 0)) for x in values)
    yield from {"sctp": _associations, "quic": _connections}.get(stack, _tunnelled)(packets)


def _ours(stack: str, seen: Seen) -> Iterator[Fact]:
    for name in FIELDS[stack].values():
        event, field = name.rsplit(".", 1)
        yield from ((name, value) for value in pick(raised(seen, event), field))
    for record in seen.flows:
        ports = tuple(sorted((record["src_port"], record["dest_port"])))
        count = record["flow"]["pkts_toserver"] + record["flow"]["pkts_toclient"]
        if stack == "quic":
            yield "flow", count
        elif stack != "sctp":
            yield "flow", (record["proto"].lower(), *ports)
        elif "app_proto" not in record:
            yield "flow", (ports, count)
    messages = map(bytes.fromhex, pick(raised(seen, "sctp_stream.message"), "data"))
    yield from (("payload", x) for x in (messages if stack == "sctp" else seen.streams.values()))


def findings(host: Host, stack: str, capture: Path) -> tuple[Counter[Fact], Counter[Fact], Seen]:
    """Weir's, tshark's, and all that Weir said. Weir has 0 or "" where tshark has no field."""
    seen = follow(host, stack, capture.read_bytes())
    ours, theirs = (
        Counter(fact for fact in facts if fact[1])
        for facts in (_ours(stack, seen), _theirs(stack, _dissect(stack, capture)))
    )
    return ours, theirs, seen
