"""SMB messages, and connections that carry turns of any protocol."""

import struct
from collections.abc import Sequence

from support.connection import CLIENT, SERVER, Connection

# Who speaks, and either the bytes or how many of them the capture loses.
Turn = tuple[str, bytes | int]

SESSION, TREE = 0x1122, 5
NEGOTIATE, SETUP, TREE_CONNECT, CREATE, CLOSE, READ, WRITE, IOCTL = 0, 1, 3, 5, 6, 8, 9, 11
ECHO, SET_INFO = 13, 17
PENDING, OVERFLOW, DENIED = 0x103, 0x80000005, 0xC0000022
ASYNC, RELATED = 0x2, 0x4
ANY_FILE = b"\xff" * 16
NTLM_RESPONSE = b"secret-response-" * 3
# 2020-01-01, in tenths of a microsecond since 1601.
TIME = (1577836800 + 11644473600) * 10**7


def frames_of(turns: Sequence[Turn], port: int = 445, *, opens: bool = True) -> list[bytes]:
    connection = Connection(CLIENT, (SERVER[0], port))
    frames = connection.handshake() if opens else []
    for speaker, data in turns:
        end = getattr(connection, speaker)
        if isinstance(data, int):
            end.sent += data
        else:
            frames += [end.send(data[at : at + 1400]) for at in range(0, len(data), 1400)]
        frames.append(end.peer.ack())
    return frames + connection.close()


def wide(text: str) -> bytes:
    return text.encode("utf-16-le")


def frame(message: bytes) -> bytes:
    return len(message).to_bytes(4) + message


def compound(*messages: bytes) -> bytes:
    """One frame with these SMB 2 commands."""
    padded = [message + bytes(-len(message) % 8) for message in messages[:-1]]
    linked = (message[:20] + struct.pack("<I", len(message)) + message[24:] for message in padded)
    return frame(b"".join(linked) + messages[-1])


def ntlm_login(domain: str, user: str, host: str) -> bytes:
    descriptors, payload = b"", b""
    for field in (b"", NTLM_RESPONSE, wide(domain), wide(user), wide(host), b""):
        descriptors += struct.pack("<HHI", len(field), len(field), 72 + len(payload))
        payload += field
    flags_and_version = struct.pack("<IBBH3xB", 0x2000001, 10, 0, 19041, 15)
    return b"NTLMSSP\0\3\0\0\0" + descriptors + flags_and_version + payload


def file_id(number: int) -> bytes:
    return struct.pack("<QQ", number, number)


def smb2(
    command: int, number: int, body: bytes, status: int | None = None, flags: int = 0
) -> bytes:
    """A command with a status is a response."""
    flags |= status is not None
    tree = 0xABCD if flags & ASYNC else TREE
    fields = (64, 0, status or 0, command, 1, flags, 0, number, 0, tree, SESSION)
    return b"\xfeSMB" + struct.pack("<HHIHHIIQIIQ16x", *fields) + body


def create_body(name: str, options: int = 0) -> bytes:
    return struct.pack("<H34xIIHH8x", 57, 5, options, 120, len(wide(name))) + wide(name)


def created_body(file: bytes, size: int) -> bytes:
    return struct.pack("<H6x6Q8x16s8x", 89, TIME, TIME, TIME, TIME, 0, size, file)


def read_body(file: bytes, offset: int) -> bytes:
    return struct.pack("<HHIQ16s17x", 49, 80, 65536, offset, file)


def data_body(data: bytes) -> bytes:
    return struct.pack("<HHI8x", 17, 80, len(data)) + data


def write_body(file: bytes, offset: int, data: bytes) -> bytes:
    return struct.pack("<HHIQ16s16x", 49, 112, len(data), offset, file) + data


def close_body(file: bytes) -> bytes:
    return struct.pack("<H6x16s", 24, file)


class Smb2:
    """Collects the turns of a conversation in SMB 2."""

    def __init__(self) -> None:
        self.turns: list[tuple[str, bytes]] = []
        self.number = 0

    def ask(self, command: int, body: bytes) -> int:
        self.number += 1
        self.turns.append(("client", frame(smb2(command, self.number, body))))
        return self.number

    def answer(
        self, command: int, number: int, body: bytes, status: int = 0, flags: int = 0
    ) -> None:
        self.turns.append(("server", frame(smb2(command, number, body, status, flags))))

    def exchange(
        self, command: int, body: bytes, answer: bytes = bytes(9), status: int = 0
    ) -> None:
        self.answer(command, self.ask(command, body), answer, status)

    def negotiate(self) -> None:
        offer = struct.pack("<HH8x16s8xHH", 36, 2, bytes(range(16)), 0x210, 0x311)
        self.exchange(NEGOTIATE, offer, struct.pack("<HHH2x16x8xII24x", 65, 0, 0x311, 7, 8))

    def login(self, token: bytes) -> None:
        self.exchange(SETUP, struct.pack("<H10xHH8x", 25, 88, len(token)) + token)

    def connect(self, path: str) -> None:
        kind = 2 if path.endswith("IPC$") else 1
        body = struct.pack("<H2xHH", 9, 72, len(wide(path))) + wide(path)
        self.exchange(TREE_CONNECT, body, struct.pack("<HB13x", 16, kind))

    def open(self, name: str, size: int = 0, options: int = 0) -> bytes:
        file = file_id(self.number + 1)
        self.exchange(CREATE, create_body(name, options), created_body(file, size))
        return file

    def read(self, file: bytes, offset: int, data: bytes, status: int = 0) -> None:
        self.exchange(READ, read_body(file, offset), data_body(data), status)

    def write(self, file: bytes, offset: int, data: bytes) -> None:
        self.exchange(WRITE, write_body(file, offset, data))

    def close(self, file: bytes) -> None:
        self.exchange(CLOSE, close_body(file))

    def set_info(self, file: bytes, level: int, info: bytes) -> None:
        self.exchange(
            SET_INFO, struct.pack("<HBBIH6x16s", 33, 1, level, len(info), 96, file) + info
        )

    def ioctl(
        self, file: bytes, data: bytes, answer: bytes, status: int = 0, function: int = 0x11C017
    ) -> None:
        asked = struct.pack("<H2xI16sII24x", 57, function, file, 120, len(data)) + data
        given = struct.pack("<H2xI16s8xII8x", 49, function, file, 112, len(answer)) + answer
        self.exchange(IOCTL, asked, given, status)


def connected(path: str = r"\\files\docs") -> Smb2:
    smb = Smb2()
    smb.negotiate()
    smb.connect(path)
    return smb


def smb1(*commands: tuple[int, bytes, bytes], status: int | None = None) -> bytes:
    """A frame with a chain of commands, each with its words and its bytes. Its strings are ASCII.

    The words of an AndX command must begin with `ANDX`.
    """
    flags = 0 if status is None else 0x80
    message = b"\xffSMB" + struct.pack(
        "<BIBH12x4H", commands[0][0], status or 0, flags, 0x4000, TREE, 1, SESSION, 1
    )
    for place, (_, words, data) in enumerate(commands):
        block = bytes([len(words) // 2]) + words + struct.pack("<H", len(data) & 0xFFFF) + data
        if place + 1 < len(commands):
            link = struct.pack("<BxH", commands[place + 1][0], len(message) + len(block))
            block = block[:1] + link + block[5:]
        message += block
    return frame(message)


ANDX = b"\xff\0\0\0"
