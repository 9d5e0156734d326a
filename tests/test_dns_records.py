"""DNS records for messages that are unusual but valid."""

import struct

import pytest

from support.connection import CLIENT, SERVER
from support.headers import udp_frame
from support.monitor import pick

EXAMPLE_A = b"\7example\3com\0\0\1\0\1"
ROOT_NS = b"\0\0\2\0\1"


def message(flags, question=EXAMPLE_A, upper_rcode=None):
    opt = b"" if upper_rcode is None else struct.pack("!BHHB3xH", 0, 41, 1232, upper_rcode, 0)
    return struct.pack("!6H", 7, flags, bool(question), 0, 0, bool(opt)) + question + opt


@pytest.fixture
def dns(each_host, capture):
    def run(payload, port=53):
        ends = [CLIENT, (SERVER[0], port)]
        frame = udp_frame(*(ends[::-1] if payload[2] & 0x80 else ends), payload)
        records = each_host("conf/protocols.click", IN=capture([frame])).records
        return [record["dns"] for record in records if record["event_type"] == "dns"]

    return run


@pytest.mark.parametrize(
    ("rcode", "name"),
    [(0, "NOERROR"), (7, "YXRRSET"), (16, "BADVERS"), (23, "BADCOOKIE"), (3841, "3841")],
)
def test_edns_extends_the_rcode(dns, rcode, name):
    assert pick(dns(message(0x8180 | rcode & 15, upper_rcode=rcode >> 4)), "rcode") == [name]


@pytest.mark.parametrize("port", [53, 5300])
@pytest.mark.parametrize("opcode", [3, 7, 15])
def test_an_unknown_opcode(dns, opcode, port):
    assert pick(dns(message(opcode << 11), port), "opcode", "rrname") == [(opcode, "example.com")]


@pytest.mark.parametrize("port", [53, 5300])
def test_a_query_for_the_root_with_a_trailing_byte(dns, port):
    assert pick(dns(message(0x0100, ROOT_NS) + b"\0", port), "rrname", "rrtype") == [("", "NS")]


def test_an_unusual_class_is_believed_only_on_port_53(dns):
    hesiod = message(0x0100, EXAMPLE_A[:-1] + b"\4")

    assert (len(dns(hesiod)), len(dns(hesiod, 5300))) == (1, 0)


def test_a_query_without_a_question(dns):
    assert pick(dns(message(0, b"", upper_rcode=0)), "type", "id", "rrname") == [("query", 7, None)]
