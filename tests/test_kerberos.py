"""Kerberos's records over TCP and UDP."""

import random

import pytest

from support.connection import CLIENT, SERVER, Connection
from support.dialogues import spoken
from support.headers import udp_frame
from support.kerberos import RC4, error, kdc_reply, kdc_request, record
from support.monitor import pick
from support.smb import frames_of

GRAPH = """require(package "weir");
FromCapture("$IN", STOP true) -> FlowClassifier -> TCPReassembler -> all :: EventDispatcher
  -> Discard;
krb5 :: ParseProtocol(all.data);
ProtocolLog(krb5);
AnomalyLog(all.error);
"""
TGT, SERVICE, AES = "krbtgt/EXAMPLE.ORG", "cifs/files", "aes256-cts-hmac-sha1-96"
DIALOGUE = [
    ("client", kdc_request(10, "ann", TGT)),
    ("server", error(25, TGT)),
    ("client", kdc_request(10, "ann", TGT)),
    ("server", kdc_reply(11, "ann", TGT)),
    ("client", kdc_request(12, None, SERVICE)),
    ("server", kdc_reply(13, "ann", SERVICE, RC4)),
]
STREAMS = [(speaker, record(message)) for speaker, message in DIALOGUE]
ASKED = {"cname": "ann", "realm": "EXAMPLE.ORG", "sname": TGT}
ASKED |= {"encryption": "<none>", "weak_encryption": False}
GRANTED = ASKED | {"encryption": AES, "ticket_encryption": AES, "ticket_weak_encryption": False}
REFUSED = {"failed_request": "KRB_AS_REQ", "error_code": "KDC_ERR_PREAUTH_REQUIRED"}
WEAK = {"sname": SERVICE, "ticket_encryption": "rc4-hmac", "ticket_weak_encryption": True}
RECORDS = [
    ASKED | {"msg_type": "KRB_AS_REQ"},
    ASKED | REFUSED | {"msg_type": "KRB_ERROR", "cname": "<empty>", "realm": "<empty>"},
    ASKED | {"msg_type": "KRB_AS_REQ"},
    GRANTED | {"msg_type": "KRB_AS_REP"},
    ASKED | {"msg_type": "KRB_TGS_REQ", "cname": "<empty>", "sname": SERVICE},
    GRANTED | WEAK | {"msg_type": "KRB_TGS_REP"},
]


@pytest.fixture
def logged(weir, capture):
    def run(frames):
        records = weir(GRAPH, IN=capture(frames)).records
        found = [r["krb5"] if "krb5" in r else r["anomaly"]["event"] for r in records]
        return [item for item in found if item != "gap"]

    return run


def test_datagrams(weir, capture):
    ends = {"client": (CLIENT, SERVER), "server": (SERVER, CLIENT)}
    frames = [udp_frame(*ends[speaker], message) for speaker, message in DIALOGUE]

    records = weir(GRAPH, IN=capture(frames)).records

    assert pick(records, "krb5") == RECORDS
    assert pick(records, "src_ip") == [CLIENT[0], SERVER[0]] * 3


@pytest.mark.parametrize("pieces", [1, 7, 1000])
def test_streams_in_any_segments(logged, pieces):
    assert logged(spoken(Connection(), STREAMS, pieces, random.Random(pieces))) == RECORDS


@pytest.mark.parametrize(("start", "stop"), [(0, 30), (6, 30), (40, 50)])
def test_a_gap_costs_one_message(logged, start, stop):
    reply = STREAMS[3][1]
    cut = [("server", reply[:start]), ("server", stop - start), ("server", reply[stop:])]

    assert logged(frames_of([*STREAMS[:3], *cut, *STREAMS[4:]])) == RECORDS[:3] + RECORDS[4:]


def test_an_error_without_its_request(logged):
    found = logged(frames_of([("server", record(error(200, TGT)))], opens=False))

    assert pick(found, "failed_request", "error_code") == [("UNKNOWN", "ErrorCode(200 / 0xc8)")]


@pytest.mark.parametrize(
    ("bad", "anomaly"),
    [
        (record(b"not a message"), "bad_message"),
        (STREAMS[0][1].replace(b"\xa4", b"\xa5"), "bad_message"),
        (record(b"\x6a\x83\x11\0\0\x30" + bytes(0x110000 - 1)), "message_limit"),
    ],
    ids=["tag", "no body", "too long"],
)
def test_reading_goes_on_after_a_bad_message(logged, bad, anomaly):
    turns = [*STREAMS[:2], ("client", bad), *STREAMS[2:]]

    assert logged(frames_of(turns)) == [*RECORDS[:2], anomaly, *RECORDS[2:]]


def test_other_protocols_are_left_alone(logged):
    assert logged([udp_frame(CLIENT, SERVER, b"j\x020\0"), udp_frame(CLIENT, SERVER, b"job")]) == []
