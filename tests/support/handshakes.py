"""Hellos and certificates of TLS and DTLS, and real handshakes over UDP on loopback."""

import socket
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from support.headers import udp_frame
from support.host import TIMEOUT_SECONDS
from support.proxy import free_port
from support.quic import CLIENT, SERVER, extension

GRAPH = """require(package "weir");
    FromCapture("$IN", STOP true) -> FlowClassifier -> TCPReassembler
      -> all :: EventDispatcher -> Discard;
    app :: ParseProtocol(all.data, any); ProtocolLog(app); AnomalyLog(all.error);"""
CLIENT_HELLO, SERVER_HELLO, CERTIFICATE, SERVER_KEY, CLIENT_KEY = 1, 2, 11, 12, 16
CLIENT_RANDOM, SERVER_RANDOM = b"time" + b"c" * 28, b"TIME" + b"s" * 28
LOOPBACK = "127.0.0.1"


def sized(width: int, data: bytes) -> bytes:
    return len(data).to_bytes(width) + data


def record(*messages: bytes, kind: int = 22, version: int = 0x0303) -> bytes:
    return bytes([kind]) + version.to_bytes(2) + sized(2, b"".join(messages))


def message(kind: int, body: bytes = b"x") -> bytes:
    return bytes([kind]) + sized(3, body)


def client_hello(
    name: str = "example.org",
    *,
    version: int = 0x0303,
    session: bytes = b"",
    cookie: bytes | None = None,
    extensions: bytes = b"",
) -> bytes:
    """Only DTLS has a cookie."""
    if name:
        extensions += extension(0, sized(2, b"\0" + sized(2, name.encode())))
    ids = sized(1, session) + (b"" if cookie is None else sized(1, cookie))
    body = version.to_bytes(2) + CLIENT_RANDOM + ids + b"\0\2\0\x2f\1\0" + sized(2, extensions)
    return message(CLIENT_HELLO, body)


def server_hello(version: int = 0x0303, session: bytes = b"", extensions: bytes = b"") -> bytes:
    choices = sized(1, session) + b"\0\x2f\0" + sized(2, extensions)
    return message(SERVER_HELLO, version.to_bytes(2) + SERVER_RANDOM + choices)


def element(tag: int, contents: bytes) -> bytes:
    size = bytes([len(contents)]) if len(contents) < 128 else b"\x82" + len(contents).to_bytes(2)
    return bytes([tag]) + size + contents


def attribute(value: bytes, oid: bytes = b"\x55\4\3", tag: int = 12) -> bytes:
    """By default it is a common name in UTF-8."""
    return element(0x30, element(6, oid) + element(tag, value))


def certificate(*subject: bytes, until: bytes = b"300101000000Z") -> bytes:
    """Each part of the subject is one or more attributes. It is valid from 2020, and not signed."""
    algorithm = element(0x30, element(6, bytes.fromhex("2a864886f70d01010b")) + b"\5\0")
    parts = [
        element(2, b"\0\x80\x01"),
        algorithm,
        element(0x30, element(0x31, attribute(b"issuer"))),
        element(0x30, element(23, b"200101000000Z") + element(23, until)),
        element(0x30, b"".join(element(0x31, part) for part in subject)),
        element(0x30, algorithm + element(3, b"\0k")),
    ]
    return element(0x30, element(0x30, b"".join(parts)) + algorithm + element(3, b"\0s"))


def certificates(*chain: bytes) -> bytes:
    return message(CERTIFICATE, sized(3, b"".join(sized(3, each) for each in chain)))


def tshark_values(capture: Path, field: str, *options: str) -> set[str]:
    command = ["tshark", "-nr", str(capture), "-Tfields", "-e", field, *options]
    return set(subprocess.check_output(command, text=True).replace(",", " ").split())


def relayed(
    server: Callable[[int], Sequence[object]], client: Callable[[int], Sequence[object]]
) -> list[bytes]:
    """Runs both commands, which take a port on loopback, and gives their datagrams as frames.

    It returns when the client has ended. A client that is too early sends its hello again.
    """
    frames = []
    target = origin = (LOOPBACK, free_port())
    with socket.socket(type=socket.SOCK_DGRAM) as relay:
        relay.bind((LOOPBACK, 0))
        relay.settimeout(0.05)
        commands = (
            server(target[1]),
            ["timeout", TIMEOUT_SECONDS, *client(relay.getsockname()[1])],
        )
        serving, calling = (
            subprocess.Popen(list(map(str, command)), stdin=source, stdout=subprocess.DEVNULL)
            for command, source in zip(commands, (subprocess.PIPE, subprocess.DEVNULL), strict=True)
        )
        with serving, calling:
            try:
                while calling.poll() is None:
                    try:
                        payload, sender = relay.recvfrom(65_535)
                    except TimeoutError:
                        continue
                    is_reply = sender == target
                    origin = origin if is_reply else sender
                    relay.sendto(payload, origin if is_reply else target)
                    ends = (SERVER, CLIENT) if is_reply else (CLIENT, SERVER)
                    frames.append(udp_frame(*ends, payload))
            finally:
                serving.terminate()
                calling.terminate()
    assert calling.returncode == 0
    return frames
