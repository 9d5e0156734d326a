"""The optimiser removes work, and changes no result."""

import random
import re

import pytest

from support.connection import R_STREAMS, Connection, capture_r
from support.layers import emitted, through
from support.stack_traffic import sessions


def damaged(frames, rng):
    """Lost, repeated, late, cut and corrupted frames, and IPv4 ones that claim to be fragments."""
    result = []
    for frame in frames:
        at = rng.randrange(14, min(len(frame), 110))
        faults = [
            [],
            [frame, frame],
            [frame[:at]],
            [frame[:at] + rng.randbytes(1) + frame[at + 1 :]],
            [frame[:20] + bytes([rng.choice([0, 0x20]), rng.randrange(2)]) + frame[22:]],
        ]
        result += rng.choice(faults) if rng.random() < 0.15 else [frame]
        if rng.random() < 0.1:
            result[-3:] = reversed(result[-3:])
    return result


@pytest.mark.parametrize("stack", ["tcpip", "gtp", "pptp", "quic", "sctp"])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "events", [("layer", "packet", "state", "error", "data"), ("error", "data")]
)
def test_equal_output_on_and_off(weir, modules, stack, seed, events):
    rng = random.Random(seed)
    frames = damaged(sessions(stack, rng, 12, 6000), rng)
    on, off = (
        through(weir, module, frames, events=events, patterns="1:/[a-c]{2}/")
        for module in (stack, modules(stack, optimised=False))
    )

    assert on.of("data")
    assert on.of("error")
    assert on == off


@pytest.mark.parametrize("events", [("error", "data"), ("packet", "error", "data")])
def test_a_bad_list_that_the_look_ahead_skips_is_an_error_of_its_flow(weir, modules, events):
    connection = Connection()
    frames = [
        connection.client.send(flags="S"),
        connection.server.send(flags="SA", options=b"\x08\x20\0\0"),
        *capture_r(Connection())[2:],
    ]
    on, off = (
        through(weir, module, frames, events=events)
        for module in ("tcpip", modules("tcpip", optimised=False))
    )

    assert (on.streams, on.anomalies) == (R_STREAMS, ["bad_message"])
    assert on == off


def function(code, name):
    return re.search(rf"^inline \w+ {name}\(.*\{{$(?s:.*?)^\}}", code, re.MULTILINE)[0]


def test_a_whole_datagram_needs_no_lookup_instance_or_buffer():
    fast_path = function(emitted("tcpip"), "read_ipv4").split("return done(")[0]

    assert "pass<read_tcp>" in fast_path
    assert "host." not in fast_path.replace("host.listening", "")
    assert (
        "host.store"
        in function(emitted("tcpip", "--no-optimise"), "read_ipv4").split("return done(")[0]
    )


def test_only_the_shortest_ways_to_a_flow_are_straight():
    code = emitted("tcpip")
    straight = re.findall(r"^inline bool ahead_(\w+)", code, re.MULTILINE)

    assert sorted(straight) == ["ethernet", "ipv4", "ipv6", "tcp", "udp"]
    assert "shortest_way" not in emitted("tcpip", "--no-optimise")


def test_the_look_ahead_leaves_options_to_the_layer():
    code = emitted("tcpip")

    assert "while" not in function(code, "ahead_tcp")
    assert "while" in function(code, "read_tcp")


def test_a_list_that_plain_packets_have_is_read_ahead(tmp_path):
    description = tmp_path / "options.py"
    description.write_text(
        "from weir_layers import AnyUntil, Stack, peek\n"
        "from weir_layers.protocols.internet import add_internet\n"
        "from weir_layers.protocols.tcp import MaxSegment, Tcp, tcp\n"
        "stack = Stack(alone=True)\n"
        "stack.tcp = tcp()\n"
        "stack.tcp.header = Tcp + AnyUntil([MaxSegment], peek() == 0, within=Tcp.words * 4 - 20)\n"
        "add_internet(stack, {6: stack.tcp})\n"
    )
    ahead = function(emitted(str(description)), "ahead_tcp")

    assert "while" in ahead
    assert "predict(traversal, tcp_ack_ && !tcp_syn_ && !tcp_fin_ && !tcp_rst_," in ahead


def test_a_whole_sctp_message_needs_no_buffer():
    assert "Use::nothing" in function(emitted("sctp"), "read_sctp_stream")
    assert "Use::nothing" not in function(emitted("sctp", "--no-optimise"), "read_sctp_stream")


def test_an_established_tcp_connection_is_steady():
    assert emitted("tcpip").count("/*is_steady=*/true") == 1
    assert "/*is_steady=*/true" not in emitted("tcpip", "--no-optimise")
    assert "/*is_steady=*/true" not in emitted("pptp")  # there, a layer reads TCP's stream
