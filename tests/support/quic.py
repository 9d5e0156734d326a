"""Scripted QUIC connections. Initial packets have their real protection, and the others noise."""

import hmac
import struct
from itertools import accumulate

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from support.headers import udp_frame

CLIENT, SERVER = ("10.0.0.1", 40000), ("10.0.0.2", 443)
VERSION_1, VERSION_2 = 1, 0x6B3343CF
DRAFT_27, DRAFT_29, GOOGLE_50 = 0xFF00001B, 0xFF00001D, int.from_bytes(b"Q050")
INITIAL, ZERO_RTT, HANDSHAKE, RETRY = range(4)
SMALLEST_DATAGRAM = 1200
CIPHER = 0x1301
NOISE = bytes(range(40))
SALTS = {
    VERSION_1: bytes.fromhex("38762cf7f55934b34d179ae6a4c80cadccbb7f0a"),
    VERSION_2: bytes.fromhex("0dede3def700a6db819381be6e269dcbf9bd2ed9"),
    DRAFT_27: bytes.fromhex("c3eef712c72ebb5a11a7d2432bb46365bef9f502"),
    DRAFT_29: bytes.fromhex("afbfec289993d24c9e9786f19c6111e04390a899"),
    GOOGLE_50: bytes.fromhex("504574efd066fe2f9d945cfcdbd3a7f0d3b56b45"),
}


def varint(number: int) -> bytes:
    power = next(power for power in range(4) if number < 1 << (8 << power) - 2)
    return (power << (8 << power) - 2 | number).to_bytes(1 << power)


def _sized(width: int, data: bytes) -> bytes:
    return len(data).to_bytes(width) + data


def extension(kind: int, value: bytes) -> bytes:
    return kind.to_bytes(2) + _sized(2, value)


def _hello(kind: int, choices: bytes, extensions: bytes) -> bytes:
    return bytes([kind]) + _sized(3, b"\3\3" + NOISE[:32] + b"\0" + choices + _sized(2, extensions))


def client_hello(name: str, alpn: str = "h3", padding: int = 0) -> bytes:
    """The name comes behind the padding."""
    extensions = (
        extension(43, b"\2\3\4")
        + extension(21, bytes(padding))
        + extension(0, _sized(2, b"\0" + _sized(2, name.encode())))
        + extension(16, _sized(2, _sized(1, alpn.encode())))
    )
    return _hello(1, _sized(2, CIPHER.to_bytes(2)) + b"\1\0", extensions)


def server_hello() -> bytes:
    return _hello(2, CIPHER.to_bytes(2) + b"\0", extension(43, b"\3\4"))


def google_hello(**values: bytes) -> bytes:
    """A CHLO message with these tags."""
    ends = accumulate(map(len, values.values()))
    table = (struct.pack("<4sI", tag.encode(), end) for tag, end in zip(values, ends, strict=True))
    return b"CHLO" + struct.pack("<I", len(values)) + b"".join([*table, *values.values()])


def google_packet(version: int, data: bytes, offset: int = 0, before: bytes = b"") -> bytes:
    """A client's datagram of version 39 to 46, with `data` in the handshake's stream."""
    name = b"Q0%d" % version
    if version < 44:
        header = b"\x09original" + name + b"\1"
    else:
        header = (b"\xff" if version < 46 else b"\xc3") + name + b"\x50original\0\0\0\1"
    frame = b"\xa4\1" + offset.to_bytes(2) + _sized(2, data)
    return udp_frame(CLIENT, SERVER, header + NOISE[:12] + before + frame)


def crypto(data: bytes, offset: int = 0) -> bytes:
    return b"\6" + varint(offset) + varint(len(data)) + data


def ack(largest: int = 0) -> bytes:
    return b"\2" + varint(largest) + bytes(3)


def _expand(secret: bytes, label: str, size: int) -> bytes:
    info = size.to_bytes(2) + _sized(1, b"tls13 " + label.encode()) + b"\0\1"
    return hmac.digest(secret, info, "sha256")[:size]


class Endpoint:
    """Its methods make packets, and `send` puts any number of them into a frame."""

    peer: "Endpoint"

    def __init__(self, link: "Quic", role: str, address: tuple[str, int], own_id: bytes) -> None:
        self.connection, self.role, self.address = link, role, address
        self.scid = own_id
        self.dcid = b""
        self.token = b""
        self.number = 0  # of its next Initial

    def send(self, *packets: bytes) -> bytes:
        return udp_frame(self.address, self.peer.address, b"".join(packets))

    def long_header(self, kind: int, low_bits: int = 0) -> bytes:
        version = self.connection.version
        first = 0xC0 | (kind + (version == VERSION_2)) % 4 << 4 | low_bits
        return struct.pack("!BI", first, version) + _sized(1, self.dcid) + _sized(1, self.scid)

    def initial(self, frames: bytes, number_size: int = 2) -> bytes:
        """A client's is padded, as its datagram must be."""
        frames = frames.ljust(SMALLEST_DATAGRAM - 32 if self.role == "client" else 4, b"\0")
        version, number = self.connection.version, self.number
        self.number += 1
        header = self.long_header(INITIAL, number_size - 1) + varint(len(self.token)) + self.token
        header += varint(number_size + len(frames) + 16)
        short_number = (number % 256**number_size).to_bytes(number_size)

        root = hmac.digest(SALTS[version], self.connection.keying_id, "sha256")
        secret = _expand(root, f"{self.role} in", 32)
        prefix = "quicv2" if version == VERSION_2 else "quic"
        nonce = (int.from_bytes(_expand(secret, f"{prefix} iv", 12)) ^ number).to_bytes(12)
        cipher = AESGCM(_expand(secret, f"{prefix} key", 16))
        sealed = cipher.encrypt(nonce, frames, header + short_number)
        masking = Cipher(algorithms.AES(_expand(secret, f"{prefix} hp", 16)), modes.ECB())
        mask = masking.encryptor().update(sealed[4 - number_size :][:16])
        masked_number = bytes(a ^ b for a, b in zip(short_number, mask[1:], strict=False))
        return bytes([header[0] ^ mask[0] & 15]) + header[1:] + masked_number + sealed

    def protected(self, kind: int = HANDSHAKE, noise: bytes = NOISE) -> bytes:
        return self.long_header(kind) + varint(len(noise)) + noise

    def short(self, noise: bytes = NOISE) -> bytes:
        return b"\x40" + self.dcid + noise


class Quic:
    def __init__(
        self,
        client: tuple[str, int] = CLIENT,
        server: tuple[str, int] = SERVER,
        *,
        version: int = VERSION_1,
        first_id: bytes = b"original",
        client_id: bytes = b"client",
        server_id: bytes = b"the server",
    ) -> None:
        self.version, self.keying_id = version, first_id
        self.client = Endpoint(self, "client", client, client_id)
        self.server = Endpoint(self, "server", server, server_id)
        self.client.peer, self.server.peer = self.server, self.client
        self.client.dcid, self.server.dcid = first_id, client_id

    def hello(self, name: str = "example.org") -> bytes:
        return self.client.send(self.client.initial(crypto(client_hello(name))))

    def retry(self, new_id: bytes = b"try again") -> bytes:
        """Its integrity tag is noise."""
        self.server.scid = self.client.dcid = self.keying_id = new_id
        self.client.token = b"token"
        return self.server.send(self.server.long_header(RETRY) + self.client.token + NOISE[:16])

    def answer(self) -> list[bytes]:
        """The rest of the handshake, in datagrams of several packets."""
        client, server = self.client, self.server
        client.dcid = server.scid
        return [
            server.send(server.initial(ack() + crypto(server_hello())), server.protected()),
            client.send(client.initial(ack()), client.protected(), client.short()),
            server.send(server.short()),
        ]

    def handshake(self, name: str = "example.org") -> list[bytes]:
        return [self.hello(name), *self.answer()]
