"""SIP's records, over UDP and TCP."""

from random import Random

import pytest

from support.connection import Connection
from support.dialogues import spoken
from support.headers import udp_frame
from support.monitor import pick
from support.text_protocols import GRAPH, app_protos, errors_of, objects, whole

BODY = b"BYE sip:quoted SIP/2.0\r\n\r\n"
INVITE = b"INVITE sip:bob@example.org SIP/2.0\r\nAuthorization: secret\r\nl: %d\r\n\r\n" % len(BODY)
RINGING = b"SIP/2.0 180 Ringing Now\r\nContent-Length: 0\r\n\r\n"
BYE = b"BYE sip:al@example.org SIP/2.0\n\n"
CALL = [("client", INVITE + BODY + b"\r\n\r\n"), ("server", RINGING + BYE)]


def request(method, uri):
    return {
        "method": method,
        "uri": uri,
        "version": "SIP/2.0",
        "request_line": f"{method} {uri} SIP/2.0",
    }


RECORDS = [
    request("INVITE", "sip:bob@example.org"),
    {
        "version": "SIP/2.0",
        "code": "180",
        "reason": "Ringing Now",
        "response_line": "SIP/2.0 180 Ringing Now",
    },
    request("BYE", "sip:al@example.org"),
]


def assert_has_the_call(result):
    assert objects(result, "sip") == RECORDS
    assert pick(result.of_type("sip"), "src_ip") == ["10.0.0.1", "10.0.0.2", "10.0.0.2"]
    assert (errors_of(result), app_protos(result)) == ([], ["sip"])
    assert "secret" not in result.stdout


@pytest.mark.parametrize(("port", "first"), [(5060, [bytes(4), b"\r\n\r\n"]), (9000, [])])
def test_each_datagram_has_a_record(weir, capture, port, first):
    caller, callee = ("10.0.0.1", 40000), ("10.0.0.2", port)
    frames = [udp_frame(caller, callee, payload) for payload in (*first, INVITE + BODY)]
    frames += [udp_frame(callee, caller, payload) for payload in (RINGING, b"\r\n", BYE)]

    assert_has_the_call(weir(GRAPH, IN=capture(frames)))


@pytest.mark.parametrize(
    ("sent", "logged"),
    [("sip:bob:secret@host:5060", "sip:bob:***@host:5060"), ("sip:bob@host:5060",) * 2],
)
def test_a_password_in_a_uri_is_hidden_from_records_but_not_from_filters(
    weir, capture, sent, logged
):
    frames = whole([("client", f"BYE {sent} SIP/2.0\r\n\r\n".encode())])
    graph = f"""{GRAPH} sip :: ParseProtocol(all.data);
        found :: EventFilter(sip.to_server, "sip.raw_uri == '{sent}'"); AlertLog(found);"""

    result = weir(graph, IN=capture(frames))

    assert objects(result, "sip") == [request("BYE", logged)]
    assert len(result.of_type("alert")) == 1
    assert "secret" not in result.stdout


@pytest.mark.parametrize("pieces", [1, 9, 999])
def test_a_stream_is_divided_into_messages(weir, capture, pieces):
    assert_has_the_call(weir(GRAPH, IN=capture(spoken(Connection(), CALL, pieces, Random(pieces)))))


@pytest.mark.parametrize(
    ("turns", "errors"),
    [
        ([INVITE, 1, BODY[1:]], ["gap"]),
        ([INVITE[:40], 5, b"x\r\n\r\n"], ["gap"]),
        ([INVITE + BODY + b"junk\r\nmore\r\n"], ["bad_message"]),
        ([INVITE.replace(b"l: 26", b"l: 300000") + bytes(300000)], ["message_limit"]),
    ],
)
def test_reading_resumes_at_the_next_message(weir, capture, turns, errors):
    result = weir(GRAPH, IN=capture(whole([("client", data) for data in [*turns, BYE]])))

    assert (pick(objects(result, "sip"), "method"), errors_of(result)) == (
        ["INVITE", "BYE"],
        errors,
    )
