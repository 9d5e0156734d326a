"""A wrong graph is refused before any packet, with its file, line and element."""

import pytest

from support.connection import capture_r
from support.monitor import REQUIRE

SOURCE = "FromCapture(in.pcap, STOP true)"
CHAIN = f"{SOURCE} -> FlowClassifier -> TCPReassembler -> web :: EventDispatcher -> Discard;"
TRACKED = CHAIN.replace("TCPReassembler", "TCPTracker")
INLINE = CHAIN.replace("FlowClassifier", "FlowClassifier(INLINE true)")
MATCH = "hit :: StreamMatch(web.data, PATTERNS patterns.txt);"

# A line that is right, a line that is wrong, and what the message must say besides the place.
CASES = {
    "stage without a classifier": (
        "",
        f"{SOURCE} -> TCPReassembler -> Discard;",
        ["TCPReassembler", "FlowClassifier"],
    ),
    "dispatcher without a classifier": (
        "",
        f"{SOURCE} -> EventDispatcher -> Discard;",
        ["EventDispatcher", "FlowClassifier"],
    ),
    "stock element inside a chain": (
        "",
        f"{SOURCE} -> FlowClassifier -> Counter -> TCPTracker -> Discard;",
        ["TCPTracker", "FlowClassifier"],
    ),
    "two TCP stages": (
        "",
        f"{SOURCE} -> FlowClassifier -> TCPTracker -> TCPReassembler -> Discard;",
        ["TCP"],
    ),
    "filter that names itself": (
        CHAIN,
        "loop :: StreamMatch(loop, PATTERNS patterns.txt);",
        ["loop", "cycle"],
    ),
    "cycle of filters": (
        CHAIN,
        "a :: StreamMatch(b, PATTERNS patterns.txt); b :: StreamMatch(a, PATTERNS patterns.txt);",
        ["cycle"],
    ),
    "data without a reassembler": (TRACKED, "StreamDump(web.data, out);", ["TCPReassembler"]),
    "DropPacket on data": (INLINE, "DropPacket(web.data);", ["DropPacket", "BlockFlow"]),
    "DropPacket under data": (INLINE + MATCH, "DropPacket(hit);", ["DropPacket", "BlockFlow"]),
    "DropPacket on the receiver hook": (
        INLINE,
        "DropPacket(web.packet, HOOK receiver);",
        ["DropPacket", "sender"],
    ),
    "action named as an event": (CHAIN + "log :: FlowLog(web.end);", "AlertLog(log);", ["log"]),
    "misspelt class": (CHAIN, "FlowLgo(web.end);", ["FlowLgo", "FlowLog"]),
    "misspelt dispatcher": (CHAIN, "FlowLog(wbe.end);", ["wbe", "web"]),
    "misspelt filter": (CHAIN + MATCH, "AlertLog(hti);", ["hti", "hit"]),
    "misspelt event": (CHAIN, "EventLog(web.strat);", ["strat", "start"]),
    "misspelt keyword": (
        "",
        f"{SOURCE} -> FlowClassifier(CAPACTY 10) -> Discard;",
        ["FlowClassifier", "CAPACTY", "CAPACITY"],
    ),
    "misspelt keyword after a position": (
        CHAIN,
        "FlowLog(web.end, FROMAT zeek);",
        ["FlowLog", "FROMAT", "FORMAT"],
    ),
    "unknown choice": ("", CHAIN.replace("Reassembler", "Reassembler(OVERLAP bsd)"), ["first"]),
    "no capacity": ("", CHAIN.replace("Classifier", "Classifier(CAPACITY 0)"), ["CAPACITY"]),
    "negative timeout": (
        "",
        CHAIN.replace("Classifier", "Classifier(IDLE_TIMEOUT -1)"),
        ["IDLE_TIMEOUT"],
    ),
    "bad size": ("", CHAIN.replace("Reassembler", "Reassembler(HOLD lots)"), ["HOLD"]),
    "bad scope": (
        "",
        CHAIN.replace("Dispatcher", 'Dispatcher(SCOPE "tcp prot 80")'),
        ["tcp prot 80"],
    ),
    "missing event": (CHAIN, "FlowLog;", ["FlowLog", "EVENT"]),
}


@pytest.mark.parametrize(("right", "wrong", "words"), CASES.values(), ids=CASES)
def test_refusal(weir, capture, tmp_path, right, wrong, words):
    capture(capture_r())
    (tmp_path / "patterns.txt").write_text("1:/hello/\n")

    result = weir.fails(f"{REQUIRE}{right}\n{wrong}\n")

    assert result.stdout == ""
    assert [word for word in ["graph.click:3", *words] if word not in result.stderr] == []


def test_the_lines_that_the_cases_share_are_right(weir, capture, tmp_path):
    capture(capture_r())
    (tmp_path / "patterns.txt").write_text("1:/hello/\n")

    for line in (CHAIN + MATCH, TRACKED, INLINE + MATCH):
        weir(REQUIRE + line)


def test_a_refused_graph_leaves_an_earlier_log_alone(weir, capture, tmp_path):
    capture(capture_r())
    (tmp_path / "flows.json").write_text("yesterday\n")

    weir.fails(f"{REQUIRE}{TRACKED} FlowLog(web.end, flows.json); StreamDump(web.data, out);")

    assert (tmp_path / "flows.json").read_text() == "yesterday\n"
