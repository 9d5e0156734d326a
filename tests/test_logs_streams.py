"""StreamDump: names, holes, limits and refusals."""

from functools import partial

import pytest

from support.connection import CLIENT, SERVER, Connection, capture_r
from support.headers import ethernet
from support.host import json_lines


def graph(dump="StreamDump(all.data, out)", reassembler=""):
    return f"""require(package "weir");
        FromCapture(in.pcap, STOP true, QUIET true) -> FlowClassifier(QUIET true)
          -> TCPReassembler({reassembler}) -> all :: EventDispatcher -> Discard;
        dump :: {dump};"""


def files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_names_are_tcpflows(weir, capture, tmp_path):
    tagged = Connection(link=partial(ethernet, vlans=[30, 20]))
    over_ipv6 = Connection(("2001:db8::1", 999), ("2001:db8::2", 80))
    capture([*capture_r(tagged), *over_ipv6.handshake(), over_ipv6.client.send(b"six")])
    weir(graph("StreamDump(all.data, a/b/c)"))
    assert files(tmp_path / "a/b/c") == {
        "010.000.000.001.40000-010.000.000.002.00080--30": b"hello",
        "010.000.000.002.00080-010.000.000.001.40000--30": b"world!",
        "2001:db8::1.00999-2001:db8::2.00080": b"six",
    }


def test_a_reused_tuple_numbers_both_directions_alike(weir, capture, tmp_path):
    first, again = Connection(), Connection(client_isn=90000, server_isn=70000)
    capture([*first.exchange(b"one way", b""), *capture_r(again)])
    assert weir(graph()).stderr == ""
    request, reply = first.client.stream_name, first.server.stream_name
    before = {request: b"one way", request + "c1": b"hello", reply + "c1": b"world!"}
    assert files(tmp_path / "out") == before

    assert weir(graph()).stderr.count("already holds streams") == 1
    added = {request + "c2": b"one way", request + "c3": b"hello", reply + "c3": b"world!"}
    assert files(tmp_path / "out") == before | added


def test_holes_are_zeros_and_are_listed(weir, capture, tmp_path):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"ab"), c.client.send(b"cd", at=5)]
    c.client.send(b"lost")
    c.server.send(b"all lost")
    capture([*frames, *c.close()])
    weir(graph())
    name, found = c.client.stream_name, files(tmp_path / "out")
    assert json_lines(found.pop("holes.jsonl").decode()) == [
        {"file": name, "offset": 2, "length": 3},
        {"file": name, "offset": 7, "length": 4},
    ]
    assert found == {name: b"ab\0\0\0cd"}


def test_a_stream_cut_by_depth_has_no_hole(weir, capture, tmp_path):
    c = Connection()
    data = [c.client.send(b"hello"), c.server.send(b"wor")]
    beyond = [c.client.send(b"!", at=9), c.server.send(b"!", at=9)]
    capture([*Connection().handshake(), *data, *beyond, *c.close()])
    weir(graph(reassembler="DEPTH 3"))
    assert sorted(files(tmp_path / "out").values()) == [b"hel", b"wor"]


def test_open_flows_need_no_descriptors(weir, capture, tmp_path):
    clients = [Connection((CLIENT[0], 1024 + i), SERVER).client for i in range(500)]
    capture([client.send(part) for part in (b"first ", b"second") for client in clients])
    weir(graph(), wrapper=["prlimit", "--nofile=32"])
    assert files(tmp_path / "out") == {client.stream_name: b"first second" for client in clients}


def test_handlers(weir, capture):
    capture(capture_r())
    values = [weir(graph(), "-h", f"dump.{name}").stdout for name in ("files", "bytes", "holes")]
    assert [int(value) for value in values] == [2, 11, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("all.end, out", "all.end is not a stream"),
        ("all.data, -", "name a directory"),
        ("all.data, in.pcap", "in.pcap holds the input"),
    ],
)
def test_refusals(weir, capture, tmp_path, arguments, message):
    capture(capture_r())
    assert message in weir.fails(graph(f"StreamDump({arguments})")).stderr
    assert not (tmp_path / "out").exists()
