"""Kerberos messages, in DER."""

REALM = b"EXAMPLE.ORG"
CIPHERTEXT = b"sealed-" * 30
AES256, RC4 = 18, 23


def der(tag: int, *parts: bytes) -> bytes:
    content = b"".join(parts)
    size = len(content)
    return bytes([tag]) + (bytes([size]) if size < 128 else b"\x82" + size.to_bytes(2)) + content


def _integer(value: int) -> bytes:
    return der(2, value.to_bytes((value.bit_length() + 8) // 8, signed=True))


def _members(members: dict[int, bytes]) -> bytes:
    return der(0x30, *(der(0xA0 | number, value) for number, value in members.items()))


def _name(text: str) -> bytes:
    parts = (der(0x1B, part.encode()) for part in text.split("/"))
    return _members({0: _integer(1), 1: der(0x30, *parts)})


def _encrypted(cipher: int) -> bytes:
    return _members({0: _integer(cipher), 2: der(4, CIPHERTEXT)})


def _ticket(service: str, cipher: int) -> bytes:
    members = {0: _integer(5), 1: der(0x1B, REALM), 2: _name(service), 3: _encrypted(cipher)}
    return der(0x61, _members(members))


def kdc_request(kind: int, client: str | None, service: str) -> bytes:
    body = {0: der(3, bytes(5))} | ({1: _name(client)} if client else {})
    body |= {2: der(0x1B, REALM), 3: _name(service), 7: _integer(9), 8: der(0x30, _integer(AES256))}
    return der(0x60 | kind, _members({1: _integer(5), 2: _integer(kind), 4: _members(body)}))


def kdc_reply(kind: int, client: str, service: str, ticket_cipher: int = AES256) -> bytes:
    members = {0: _integer(5), 1: _integer(kind), 3: der(0x1B, REALM), 4: _name(client)}
    members |= {5: _ticket(service, ticket_cipher), 6: _encrypted(AES256)}
    return der(0x60 | kind, _members(members))


def error(code: int, service: str) -> bytes:
    members = {0: _integer(5), 1: _integer(30), 4: der(0x18, b"20200101000000Z"), 5: _integer(0)}
    members |= {6: _integer(code), 9: der(0x1B, REALM), 10: _name(service)}
    return der(0x7E, _members(members))


def spnego_token(service: str) -> bytes:
    """What a client presents to a service."""
    members = {0: _integer(5), 1: _integer(14), 2: der(3, bytes(5))}
    members |= {3: _ticket(service, AES256), 4: _encrypted(AES256)}
    mechanism = der(6, bytes.fromhex("2a864886f712010202"))
    token = der(0x60, mechanism, b"\1\0", der(0x6E, _members(members)))
    offer = _members({0: der(0x30, mechanism), 2: der(4, token)})
    return der(0x60, der(6, bytes.fromhex("2b0601050502")), der(0xA0, offer))


def record(message: bytes) -> bytes:
    """The message as TCP carries it."""
    return len(message).to_bytes(4) + message
