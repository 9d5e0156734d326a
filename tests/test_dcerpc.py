"""DCERPC's records over TCP and UDP."""

import random

import pytest

from support import dcerpc
from support.connection import CLIENT, SERVER, Connection
from support.dcerpc import FIRST, LAST, SAMR, SVCCTL, bind, bind_ack, datagram, request, response
from support.dialogues import dns_query, spoken
from support.headers import udp_frame
from support.monitor import pick
from support.smb import frames_of

GRAPH = """require(package "weir");
FromCapture("$IN", STOP true) -> FlowClassifier -> TCPReassembler -> all :: EventDispatcher
  -> Discard;
dcerpc :: ParseProtocol(all.data);
ProtocolLog(dcerpc);
AnomalyLog(all.error);
"""
BOUND = [("client", bind({0: SVCCTL})), ("server", bind_ack([0]))]


def calls(result):
    return pick(result.of_type("dcerpc"), "dcerpc")


def anomalies(result):
    return [name for name in pick(result.of_type("anomaly"), "anomaly.event") if name != "gap"]


def interfaces(result):
    requests = [call for call in calls(result) if call["request"] == "REQUEST"]
    return [call["interfaces"][0]["uuid"] if "interfaces" in call else None for call in requests]


@pytest.fixture
def run(weir, capture):
    return lambda turns, graph=GRAPH, **options: weir(
        graph, IN=capture(frames_of(turns, 49152, **options))
    )


def session(order):
    return [
        ("client", bind({0: SAMR, 1: SVCCTL}, order=order)),
        ("server", bind_ack([2, 0], order=order)),
        ("client", dcerpc.pdu(dcerpc.AUTH3, 1, bytes(4), order=order, auth=b"secret")),
        ("client", request(12, b"ab", context=1, flags=FIRST, order=order)),
        ("client", request(12, b"cde", context=1, flags=LAST, order=order)),
        ("server", response(b"f", flags=FIRST, order=order)),
        ("server", response(b"gh", flags=LAST, order=order)),
        ("client", request(1, b"", 3, order=order)),
        ("server", dcerpc.pdu(dcerpc.FAULT, 3, bytes(16), order=order)),
        ("client", bind({0: SAMR}, 4, dcerpc.ALTER, order)),
        ("server", bind_ack([0], 4, dcerpc.ALTER_ACK, order)),
        ("client", request(1, b"", 5, order=order)),
    ]


@pytest.mark.parametrize("order", "<>")
def test_a_session_in_either_byte_order(run, order):
    result = run(session(order))

    assert pick(calls(result), "request", "response", "call_id") == [
        ("BIND", "BINDACK", 1),
        ("AUTH3", "UNREPLIED", 1),
        ("REQUEST", "RESPONSE", 2),
        ("REQUEST", "FAULT", 3),
        ("ALTER_CONTEXT", "ALTER_CONTEXT_RESP", 4),
        ("REQUEST", "UNREPLIED", 5),
    ]
    assert pick(calls(result)[0]["interfaces"], "uuid", "version", "ack_result") == [
        (SAMR, "2.0", 2),
        (SVCCTL, "2.0", 0),
    ]
    assert calls(result)[2]["req"] == {"opnum": 12, "frag_cnt": 2, "stub_data_size": 5}
    assert calls(result)[2]["res"] == {"frag_cnt": 2, "stub_data_size": 3 + 2 * 8}
    assert interfaces(result) == [SVCCTL, None, SAMR]
    assert anomalies(result) == []


def test_records_do_not_depend_on_segments(weir, capture):
    def records(*cuts):
        return calls(weir(GRAPH, IN=capture(spoken(Connection(), session("<"), *cuts))))

    assert records(30, random.Random(1)) == records(1) != []


def test_a_refused_proposal_does_not_hide_a_bound_interface(run):
    proposal = ("client", bind({0: SAMR}, 2, dcerpc.ALTER))
    refusal = ("server", bind_ack([2], 2, dcerpc.ALTER_ACK))
    call = ("client", request(1, b"", 3))

    assert interfaces(run([*BOUND, proposal, call, refusal, call])) == [SVCCTL, SVCCTL]


def test_responses_find_their_requests_by_number(run):
    turns = [("client", request(7, b"", 1) + request(8, b"", 2))]
    turns += [("server", response(b"ab", 2) + response(b"a", 1) + response(b"", 9))]

    assert pick(calls(run(turns)), "request", "req.opnum", "res.stub_data_size") == [
        ("REQUEST", 8, 10),
        ("REQUEST", 7, 9),
        ("REQUEST_LOST", None, 8),
    ]


def test_a_lost_response_does_not_shift_calls_of_the_same_number(run):
    turns = [*BOUND, ("client", request(7, b"")), ("server", 30), ("server", bytes(50))]
    turns += [("client", request(8, b"")), ("server", response(b""))]

    result = run(turns)

    assert pick(calls(result)[1:], "req.opnum", "response") == [(7, "UNREPLIED"), (8, "RESPONSE")]
    assert anomalies(result) == []


def test_a_connection_is_picked_up_at_a_later_turn(run):
    turns = [("client", b"the end of a request"), ("server", response(b""))]

    result = run([*turns, ("client", request(8, b"", 3))], opens=False)

    assert pick(calls(result), "request") == ["REQUEST_LOST", "REQUEST"]


@pytest.mark.parametrize(
    "bad",
    [
        b"no PDU at all, and long enough",
        dcerpc.pdu(dcerpc.BIND, 9, bytes(8) + b"\1\0\0\0"),
        request(1, b"", 9, flags=FIRST) + request(2, b"", 9, flags=LAST),
    ],
    ids=["header", "bind", "fragments that disagree"],
)
def test_reading_goes_on_after_a_malformed_pdu(run, bad):
    result = run([*BOUND, ("client", bad + request(12, b""))])

    assert anomalies(result) == ["bad_message"]
    assert calls(result)[-1]["req"]["opnum"] == 12


def test_too_many_open_calls_are_reported_with_the_next_response(run):
    asked = b"".join(request(1, b"", number) for number in range(1025))

    result = run([("client", asked), ("server", response(b"", 0))])

    assert (len(calls(result)), anomalies(result)) == (1026, ["message_limit"])


def test_other_protocols_are_left_alone(run):
    assert run([("client", b"\5\0 is how this begins"), ("server", b"\5\1\0")]).records == []


@pytest.mark.parametrize("bound", [bytes(4), bytes([10, 0, 0, 40])])
def test_socks_is_not_taken_for_dcerpc(run, bound):
    turns = [("client", b"\5\1\0"), ("server", b"\5\0")]
    turns += [("client", b"\5\1\0\1\xc0\0\x40\1\0\x50"), ("server", b"\5\0\0\1" + bound + b"ab")]
    turns += [("client", b"x" * 200), ("server", b"y" * 200)]

    assert run(turns).records == []


def test_dns_is_not_taken_for_dcerpc(weir, capture):
    query = b"\4\0" + dns_query("example.org")[2:] + bytes(99)  # with padding

    assert weir(GRAPH, IN=capture([udp_frame(CLIENT, SERVER, query)])).records == []


def test_datagrams_are_joined_in_the_order_of_their_numbers(weir, capture):
    parts = [datagram(0, 3, b"ef", 2, last=True), *[datagram(0, 3, b"ab", 0)] * 2]
    frames = [udp_frame(CLIENT, SERVER, part) for part in (*parts, datagram(0, 3, b"cd", 1))]
    frames.append(udp_frame(SERVER, CLIENT, datagram(2, 3, b"done")))
    joined = "whole :: EventFilter(dcerpc.request, \"dcerpc.stub_data == 'abcdef'\");"

    result = weir(GRAPH + joined + "AlertLog(whole);", IN=capture(frames))

    assert len(result.of_type("alert")) == 1
    assert calls(result) == [
        {
            "request": "REQUEST",
            "req": {"opnum": 3, "frag_cnt": 3, "stub_data_size": 6},
            "interfaces": [{"uuid": SVCCTL, "version": "2.0"}],
            "response": "RESPONSE",
            "res": {"frag_cnt": 1, "stub_data_size": 4},
            "activityuuid": SAMR,
            "seqnum": 7,
            "rpc_version": "4.0",
        }
    ]
