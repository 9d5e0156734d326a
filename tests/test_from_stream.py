"""FromStream, which hands reassembled bytes to other elements as packets."""

import random

import pytest

from support.captures import frames_of
from support.connection import Connection, numbered
from support.monitor import REQUIRE, streams_in

CHAIN = f"""{REQUIRE} define($THREADS 1);
    FromCapture(in.pcap, STOP true, THREADS $THREADS) -> FlowClassifier -> TCPReassembler
      -> all :: EventDispatcher -> Discard;"""


def disordered(connection, data):
    pieces = [connection.client.send(data[at : at + 100]) for at in range(0, len(data), 100)]
    pieces += pieces[:3]
    random.Random(1).shuffle(pieces)
    return pieces


def payloads(path):
    return list(frames_of(path.read_bytes()))


def test_the_bytes_come_in_order_and_once(each_host, capture, tmp_path):
    connection, data = Connection(), random.Random(2).randbytes(2000)
    capture([*connection.handshake(), *disordered(connection, data)])

    each_host(CHAIN + "FromStream(all.data, HEADERS false) -> ToCapture(out.pcap, LINK 147);")

    assert b"".join(payloads(tmp_path / "out.pcap")) == data


@pytest.mark.parametrize("threads", [1, 2])
def test_its_packets_make_the_same_streams_again(each_host, capture, tmp_path, threads):
    frames = []
    for connection in [*numbered(20), Connection(("2001:db8::1", 5), ("2001:db8::2", 80))]:
        frames += [*connection.handshake(), *disordered(connection, bytes(range(256)) * 4)]
        frames.append(connection.server.send(b"reply"))
    capture(frames)
    graph = f"""{CHAIN} StreamDump(all.data, first); FromStream(all.data) -> ToCapture(out.pcap);"""

    each_host(graph, "-j", str(threads), THREADS=threads)

    each_host("conf/streams.click", IN="out.pcap", OUT="second")
    assert len(streams_in(tmp_path / "first")) == 42
    assert streams_in(tmp_path / "second") == streams_in(tmp_path / "first")


def test_bytes_behind_a_hole_come_at_the_end_of_the_run(each_host, capture, tmp_path):
    connection = Connection()
    capture([*connection.handshake(), connection.client.send(b"late", at=10)])

    each_host(CHAIN + "FromStream(all.data) -> ToCapture(out.pcap);")

    (packet,) = payloads(tmp_path / "out.pcap")
    assert (int.from_bytes(packet[24:28]), packet[40:]) == (11, b"late")


def test_a_nested_stream(each_host, capture, tmp_path):
    reply = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"
    capture(Connection().exchange(b"GET / HTTP/1.1\r\n\r\n", reply))
    more = (
        "http :: ParseHTTP(all.data); FromStream(http.body, HEADERS false) -> ToCapture(out.pcap);"
    )

    each_host(CHAIN + more)

    assert b"".join(payloads(tmp_path / "out.pcap")) == b"abc"


def test_its_packets_may_not_return_to_their_chain(each_host, capture):
    capture([])
    graph = CHAIN.replace("FlowClassifier", "flows :: FlowClassifier")

    assert "lead back" in each_host.fails(graph + "FromStream(all.data) -> flows;").stderr
