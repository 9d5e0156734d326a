"""The messages of an SSH handshake."""

import hashlib
import struct

CLIENT_BANNER = b"SSH-2.0-OpenSSH_9.2p1 Debian-2\r\n"
SERVER_BANNER = b"SSH-2.0-dropbear_2022.83\r\n"


def packet(payload: bytes) -> bytes:
    padding = 4 + -(len(payload) + 9) % 8
    return struct.pack("!IB", len(payload) + padding + 1, padding) + payload + bytes(padding)


def kexinit(key_exchanges: str) -> bytes:
    """Its lists differ between the directions, so that a fingerprint shows which it took."""
    lists = [key_exchanges, "ssh-ed25519", "c1,c2", "c3", "m1", "m2,m3", "none", "zlib", "", ""]
    names = b"".join(struct.pack("!I", len(each)) + each.encode() for each in lists)
    return packet(b"\x14" + bytes(16) + names + bytes(5))


def hassh(text: str) -> dict[str, str]:
    return {"hash": hashlib.md5(text.encode()).hexdigest(), "string": text}


NEWKEYS = packet(b"\x15")
