"""Messages of DNS, TLS, mail and SMB that hold the buffers of a rule."""

import base64
import re
import struct
from functools import partial

from support.rule_http import Buffers

# The last byte of the object identifier of each attribute of an X.509 name.
NAME_ATTRIBUTES = {b"CN": 3, b"C": 6, b"L": 7, b"ST": 8, b"O": 10, b"OU": 11}
SEQUENCE, SET = 0x30, 0x31
TLS_1_2, TLS_CIPHER = b"\3\3", b"\xc0\x2f"
TLS_PRIVATE_EXTENSION = b"\xff\x20"
CHANGE_CIPHER_SPEC = b"\x14" + TLS_1_2 + b"\0\1\1"


def sized(body: bytes, width: int) -> bytes:
    return len(body).to_bytes(width) + body


def dns_query(buffers: Buffers, raw: bytes = b"") -> bytes:
    return _dns(0x0100, buffers, raw)


def dns_response(buffers: Buffers, raw: bytes = b"") -> bytes:
    return _dns(0x8180, buffers, raw)


def _dns(flags: int, buffers: Buffers, raw: bytes) -> bytes:
    """`raw` goes into an additional record of the type NULL."""
    labels = buffers.get("dns_query", b"example.com").split(b".")
    name = b"".join(sized(label[:63] or b"www", 1) for label in labels)
    record = b"\xc0\x0c\0\x0a\0\1\0\0\0\x3c" + sized(raw, 2) if raw else b""
    return struct.pack("!6H", 0x1234, flags, 1, 0, 0, bool(raw)) + name + b"\0\0\1\0\1" + record


def client_hello(buffers: Buffers, raw: bytes = b"") -> bytes:
    """`raw` goes into an extension."""
    name = b"\0\0" + sized(sized(b"\0" + sized(buffers.get("tls_sni", b"example.com"), 2), 2), 2)
    extensions = name + (TLS_PRIVATE_EXTENSION + sized(raw, 2) if raw else b"")
    choices = sized(TLS_CIPHER, 2) + b"\1\0"
    return _handshake(1, TLS_1_2 + bytes(range(32)) + b"\0" + choices + sized(extensions, 2))


def server_hello(buffers: Buffers, raw: bytes = b"") -> bytes:
    """The server's first turn. `raw` goes into an extension of the certificate."""
    hello = _handshake(2, TLS_1_2 + bytes(range(32)) + b"\0" + TLS_CIPHER + b"\0")
    chain = certificate_chain(buffers, buffers.get("tls_certs", b"") + raw)
    return hello + _handshake(11, chain) + _handshake(14, b"")


def certificate_chain(buffers: Buffers, extension: bytes) -> bytes:
    """The body of TLS 1.2's Certificate message."""
    return sized(sized(_certificate(buffers, extension), 3), 3)


def _handshake(kind: int, body: bytes) -> bytes:
    return b"\x16" + TLS_1_2 + sized(bytes([kind]) + sized(body, 3), 2)


def _der(tag: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    if len(body) < 0x80:
        return bytes([tag]) + sized(body, 1)
    width = (len(body).bit_length() + 7) // 8
    return bytes([tag, 0x80 + width]) + sized(body, width)


def _name(text: bytes) -> bytes:
    first, *rest = re.split(rb"(?:, )?\b(CN|C|L|ST|OU|O)=", text)
    pairs = [(b"CN", first)] * bool(first) + list(zip(rest[::2], rest[1::2], strict=True))
    attributes = (
        _der(SEQUENCE, _der(6, b"\x55\4", bytes([NAME_ATTRIBUTES[kind]])), _der(12, value))
        for kind, value in pairs
    )
    return _der(SEQUENCE, *(_der(SET, attribute) for attribute in attributes))


def _certificate(buffers: Buffers, extension: bytes) -> bytes:
    """It has the right form, with zeros for its Ed25519 key and signature."""
    digits = re.findall(rb"[0-9A-Fa-f]{2}", buffers.get("tls_cert_serial", b"01"))
    algorithm = _der(SEQUENCE, _der(6, b"\x2b\x65\x70"))
    private = _der(SEQUENCE, _der(6, b"\x88\x37\1"), _der(4, extension))
    signed = _der(
        SEQUENCE,
        _der(0xA0, _der(2, b"\2")),
        _der(2, bytes(int(pair, 16) for pair in digits)),
        algorithm,
        _name(buffers.get("tls_cert_issuer", b"Example authority")),
        _der(SEQUENCE, _der(23, b"230101000000Z"), _der(23, b"330101000000Z")),
        _name(buffers.get("tls_cert_subject", b"example.com")),
        _der(SEQUENCE, algorithm, _der(3, bytes(33))),
        _der(0xA3, _der(SEQUENCE, private)),
    )
    return _der(SEQUENCE, signed, algorithm, _der(3, bytes(65)))


def mail(buffers: Buffers) -> bytes:
    """A message up to its final dot, with `raw` among its headers and `file` attached."""
    lines = [b"From: <a@example.com>", buffers.get("raw", b"Subject: hello").strip(b"\r\n")]
    if "file" not in buffers:
        return b"\r\n".join([*lines, b"", b"Hello.", b".", b""])
    lines += [b"MIME-Version: 1.0", b'Content-Type: multipart/mixed; boundary="part"', b""]
    lines += [b"--part", b"Content-Type: application/octet-stream"]
    lines += [b'Content-Disposition: attachment; filename="a.bin"']
    lines += [b"Content-Transfer-Encoding: base64", b""]
    lines += base64.encodebytes(buffers["file"]).split()
    return b"\r\n".join([*lines, b"--part--", b".", b""])


def smb_message(raw: bytes) -> bytes:
    """Makes a whole NetBIOS message of `raw`, if that begins like SMB and has no length yet."""
    if not re.match(rb"(?s)[x\0]xxx.SMB", raw):
        return raw
    return sized(raw[4:].ljust(64, b"\0"), 4)


def _smb2(command: int, request: bytes, response: bytes) -> tuple[bytes, bytes]:
    header = partial(struct.pack, "<4sH6xH2xI44x", b"\xfeSMB", 64, command)
    return sized(header(0) + request, 4), sized(header(1) + response, 4)


SMB2_NEGOTIATE = _smb2(
    0, struct.pack("<3H30xH", 36, 1, 1, 0x0210), struct.pack("<3H58x", 65, 1, 0x0210)
)
SMB2_ECHO = _smb2(13, b"\4\0\0\0", b"\4\0\0\0")
