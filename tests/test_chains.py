"""Chains of more than two functions: a second graph, or a C program, behind a ToSnort."""

import ctypes
import random
import subprocess

import pytest

from support.captures import SECOND, START, pcap, timed
from support.chain import until
from support.connection import Connection, capture_r, numbered
from support.headers import UDP, ethernet, fragments, udp, udp_frame
from support.host import ROOT
from support.monitor import REQUIRE, pick, records_in, streams_in
from support.shared import CAPTURE_NAMES, EXPECTED

FIRST = f"""{REQUIRE}
    FromCapture("$IN", STOP true) -> FlowClassifier -> TCPReassembler -> all :: EventDispatcher
      -> snort :: ToSnort($SOCKET);
    FromSnort(snort) -> ToSnort($SOCKET.2);
    ParseProtocol(all.data, any);
    FlowLog(all.end, first.json);
    StreamDump(all.data, first);
"""
SECOND_GRAPH = f"""{REQUIRE}
    FromChain($SOCKET.2, STOP true) -> FlowClassifier -> TCPReassembler
      -> all :: EventDispatcher -> Discard;
    FlowLog(all.end, second.json);
    StreamDump(all.data, second);
"""


def write_graph(chain, name, text):
    (chain.directory / name).write_text(text)
    return chain.directory / name


def three_processes(chain, capture):
    """Returns the flows of the first graph and of the second, by their IDs."""
    second = write_graph(chain, "second.click", SECOND_GRAPH)
    processes = [
        chain.start(chain.host.command(second, SOCKET=chain.socket)),
        chain.run(FIRST, IN=capture),
        chain.client(),
    ]
    for process in processes:
        process.wait()
    logs = (records_in(chain.directory / f"{name}.json") for name in ("first", "second"))
    # A record's own time is that of the last packet that its graph has seen.
    return [{r["flow_id"]: r | {"timestamp": 0} for r in log} for log in logs]


def varied_traffic():
    """Reused ports, timeouts, fragments, a connection without its start, and HTTP."""
    chance = random.Random(14)
    frames = []
    for n in range(60):
        connection = Connection(
            ("10.0.0.1", 40000 + n % 4),
            client_isn=chance.getrandbits(31),
            server_isn=chance.getrandbits(31),
        )
        talk = connection.exchange(b"GET / HTTP/1.1\r\n\r\n", b"HTTP/1.1 204 No\r\n\r\n")
        talk = chance.choice([talk, talk[:6], talk[4:], talk[:1]])
        talk.append(udp_frame(("10.0.0.3", 5000 + n % 3), ("10.0.0.4", 9)))
        datagram = udp(("10.0.0.5", 7), ("10.0.0.6", 7), bytes(3000))
        talk += map(ethernet, fragments("10.0.0.5", "10.0.0.6", UDP, datagram, 1000))
        start = frames[-1].time if frames else START
        frames += timed(talk, start + chance.choice([1, 1, 200, 400]) * SECOND)
    return frames


def test_both_ends_of_three_processes_have_the_same_flows(chain, capture):
    first, second = three_processes(chain, capture(varied_traffic()))

    assert second == first
    assert set(pick(second.values(), "flow.reason")) == {"timeout", "tcp_reuse", "shutdown"}
    assert "http" in {flow.get("app_proto") for flow in second.values()}
    assert streams_in(chain.directory / "second") == streams_in(chain.directory / "first")


@pytest.mark.parametrize("name", CAPTURE_NAMES)
def test_the_same_flows_on_public_captures(chain, shared, name):
    if {tag for tag in EXPECTED[name]["tags"] if tag.startswith("link-")} != {"link-ethernet"}:
        pytest.skip("the link shows every frame as Ethernet, so the bytes would differ")

    first, second = three_processes(chain, shared / "captures" / name)

    assert second == first


def test_a_second_graph_gets_the_annotations(chain):
    (chain.directory / "in.pcap").write_bytes(pcap(capture_r()))
    first = f"""{REQUIRE} FromCapture(in.pcap, STOP true) -> FlowClassifier(PAINT true)
        -> snort :: ToSnort($SOCKET, METADATA checked);"""
    second = f"""{REQUIRE} FromChain($SOCKET, STOP true) -> side :: PaintSwitch;
        side[0] -> ToCapture(client.pcap); side[1] -> ToCapture(server.pcap);"""
    second = write_graph(chain, "second.click", second)

    processes = [chain.run(first), chain.start(chain.host.command(second, SOCKET=chain.socket))]

    assert [process.wait().popen.returncode for process in processes] == [0, 0]
    assert chain.output("client") == [f for f in capture_r() if f[29] == 1]
    assert chain.output("server") == [f for f in capture_r() if f[29] == 2]


def test_a_second_graph_outlasts_the_first(chain):
    graph = f"""{REQUIRE} FromChain($SOCKET) -> FlowClassifier -> all :: EventDispatcher -> Discard;
        FlowLog(all.end, second.json);"""
    graph = write_graph(chain, "second.click", graph)
    second = chain.start(chain.host.command(graph, SOCKET=chain.socket))
    first = (
        f"{REQUIRE} FromCapture(in.pcap, STOP true) -> FlowClassifier -> snort :: ToSnort($SOCKET);"
    )
    log = chain.directory / "second.json"

    for count, connection in enumerate(numbered(2), 1):
        (chain.directory / "in.pcap").write_bytes(pcap(capture_r(connection)))
        chain.run(first).wait()
        until(lambda n=count: log.exists() and log.read_text().count("\n") == n, "a record")

    second.stop()
    assert pick(records_in(log), "src_ip", "flow.pkts_toserver") == [
        ("10.1.0.0", 5),
        ("10.1.0.1", 5),
    ]


def test_the_c_example_is_told_of_each_flow(chain, installed, capture):
    program = chain.directory / "flows"
    flags = installed.flags("weir-chain")
    warnings = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
    source = ROOT / "examples/chain/flows.c"
    if (
        "asan"
        in subprocess.run(
            ["ldd", chain.build / "libweir-chain.so.1"], capture_output=True, text=True, check=True
        ).stdout
    ):
        pytest.skip("the library was built with sanitizers")
    rpath = f"-Wl,-rpath,{installed.prefix}/lib"
    subprocess.run(["cc", *warnings, source, *flags, rpath, "-o", program], check=True)
    frames = varied_traffic()

    graph = chain.run(FIRST, IN=capture(frames))
    client, printed = chain.client(), chain.start([program, f"{chain.socket}.2"]).wait().stdout

    graph.wait(), client.wait()
    *lines, total = printed.splitlines()
    ended = records_in(chain.directory / "first.json")
    assert total == f"{len(frames)} packets"
    assert sorted(lines) == sorted(
        f"{r['flow_id']} {r['flow']['reason']} {r.get('app_proto', '')}" for r in ended
    )


class Message(ctypes.Structure):
    _fields_ = (
        ("time", ctypes.c_int64),
        ("flow_id", ctypes.c_uint64),
        ("flow_number", ctypes.c_uint32),
        ("application", ctypes.c_char_p),
        ("frame", ctypes.POINTER(ctypes.c_char)),
        ("length", ctypes.c_uint32),
        ("wire_length", ctypes.c_uint32),
        ("flags", ctypes.c_uint),
        ("paint", ctypes.c_uint8),
        ("reason", ctypes.c_char_p),
    )


def test_the_c_client_judges_packets(chain, unsanitized):
    inline, once, packet, flow_end, block, replace = 1, 2, 1, 2, 1, 2
    library = ctypes.CDLL(str(chain.build / "libweir-chain.so.1"))
    library.weir_chain_open.restype = ctypes.c_void_p
    frames = capture_r()
    graph = chain.graph(frames, "METADATA checked", classifier="PAINT true", stages="TCPTracker ->")
    handle = ctypes.c_void_p(library.weir_chain_open(bytes(chain.socket), inline | once))

    seen, message = [], Message()
    while (result := library.weir_chain_receive(handle, ctypes.byref(message), 60_000)) == packet:
        frame = message.frame[: message.length]
        seen.append((message.flow_number, message.flags, message.paint))
        if b"hello" in frame:
            library.weir_chain_judge(handle, block, 0)
        elif b"world" in frame:
            library.weir_chain_judge(handle, replace, message.length - 1)
    assert (result, message.reason) == (flow_end, b"shutdown")
    library.weir_chain_close(handle)

    graph.wait()
    assert seen[:2] == [(1, 8 | 2, 0), (1, 8 | 1, 1)]
    assert [flags & 4 for _, flags, _ in seen].count(4) == 1
    assert chain.output("blocked") == [frames[3]]
    assert chain.output("passed") == [*frames[:3], frames[4], frames[5][:-1], *frames[6:]]
