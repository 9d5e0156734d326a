"""Scripted connections of SMTP, FTP and SIP, and a graph that logs all that they give."""

from collections.abc import Iterable, Sequence
from typing import Any

from support.connection import Connection
from support.host import Result
from support.monitor import pick

# Who speaks, "client" or "server", and what it says. A number in place of bytes loses that many.
Turn = tuple[str, bytes | int]

GRAPH = """require(package "weir");
define($THREADS 1);
FromCapture("$IN", STOP true, THREADS $THREADS) -> FlowClassifier -> TCPReassembler
  -> all :: EventDispatcher -> Discard;
app :: ParseProtocol(all.data, any);
files :: ExtractFiles(all.data, "");
ProtocolLog(app); ProtocolLog(files); AnomalyLog(all.error); FlowLog(all.end);
"""


def exchanges(*pairs: tuple[bytes, bytes]) -> list[tuple[str, bytes]]:
    """Each command and its reply, with a line break behind each. An empty one is left out."""
    lines = [turn for pair in pairs for turn in zip(("client", "server"), pair, strict=True)]
    return [(speaker, line + b"\r\n") for speaker, line in lines if line]


def said(connection: Connection, turns: Iterable[Turn], size: int = 1400) -> list[bytes]:
    """The frames of these turns, each of which is acknowledged."""
    frames = []
    for speaker, data in turns:
        end = getattr(connection, speaker)
        if isinstance(data, int):
            end.sent += data
        else:
            frames += [end.send(data[at : at + size]) for at in range(0, len(data), size)]
        frames.append(end.peer.ack())
    return frames


def whole(turns: Sequence[Turn], size: int = 1400) -> list[bytes]:
    connection = Connection()
    return connection.handshake() + said(connection, turns, size) + connection.close()


def objects(result: Result, name: str) -> list[Any]:
    """The object of each record of this type."""
    return pick(result.of_type(name), name)


def errors_of(result: Result) -> list[str]:
    return pick(result.of_type("anomaly"), "anomaly.event")


def app_protos(result: Result) -> list[str | None]:
    return pick(result.of_type("flow"), "app_proto")
