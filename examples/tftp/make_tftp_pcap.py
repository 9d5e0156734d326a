#!/usr/bin/env python3
"""Writes tftp.pcap to standard output. Its addresses and files are made up.

examples/tftp/make_tftp_pcap.py > examples/tftp/tftp.pcap
"""

import struct
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from support.captures import pcap
from support.headers import udp_frame

PHONE, ROUTER, SERVER = "192.0.2.20", "192.0.2.1", "192.0.2.69"
READ, WRITE, DATA, ACK, ERROR = range(1, 6)
BLOCK_SIZE = 512
# The first block ends inside the word "password".
SETTINGS = b"hostname gateway\n".ljust(BLOCK_SIZE - 12, b"!") + b"\nenable password letmein\nend\n"

End = tuple[str, int]


def request(client: End, opcode: int, file: str) -> bytes:
    return udp_frame(client, (SERVER, 69), struct.pack("!H", opcode) + f"{file}\0octet\0".encode())


def message(sender: End, receiver: End, opcode: int, number: int, body: bytes = b"") -> bytes:
    return udp_frame(sender, receiver, struct.pack("!HH", opcode, number) + body)


def transfer(sender: End, receiver: End, content: bytes) -> list[bytes]:
    frames = []
    for number, at in enumerate(range(0, len(content) + 1, BLOCK_SIZE), 1):
        frames.append(message(sender, receiver, DATA, number, content[at : at + BLOCK_SIZE]))
        frames.append(message(receiver, sender, ACK, number))
    return frames


def frames() -> list[bytes]:
    download = transfer((SERVER, 50002), (PHONE, 40002), bytes(range(200)) * 6)
    return [
        request((PHONE, 40001), READ, "phone.cfg"),
        message((SERVER, 50001), (PHONE, 40001), ERROR, 1, b"File not found\0"),
        request((PHONE, 40002), READ, "firmware.bin"),
        *download[:3],
        *download[2:],  # the second block is sent twice
        request((ROUTER, 40003), WRITE, "gateway.cfg"),
        message((SERVER, 50003), (ROUTER, 40003), ACK, 0),
        *transfer((ROUTER, 40003), (SERVER, 50003), SETTINGS),
    ]


if __name__ == "__main__":
    sys.stdout.buffer.write(pcap(frames()))
