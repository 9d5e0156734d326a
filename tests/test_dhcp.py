"""DHCP's records."""

import shutil
import subprocess

import pytest

from support.dhcp import COOKIE, message, option, reply_frame, request_frame, seconds
from support.headers import packed, udp_frame
from support.monitor import pick
from support.text_protocols import GRAPH, app_protos, errors_of, objects

END = b"\xff"
HEADER = {
    "id": 0x01020304,
    "client_mac": "02:00:00:00:00:0a",
    "client_ip": "10.0.0.5",
    "assigned_ip": "10.0.0.6",
}
ASKED = option(53, b"\3") + b"\0\0" + option(61, b"\1\xaa\x0b") + option(12, b"laptop")
ASKED += option(60, b"MSFT 5.0") + option(50, packed("10.0.0.6")) + option(55, bytes([1, 99, 42]))
GIVEN = option(53, b"\5") + seconds(51, 3600) + seconds(58, 1800) + seconds(59, 3150)
GIVEN += option(1, packed("255.255.255.0")) + option(3, packed("10.0.0.1"))
GIVEN += option(6, packed("10.0.0.2") + packed("10.0.0.3"))
EXCHANGE = [request_frame(message(1, ASKED + END)), reply_frame(message(2, GIVEN + END + ASKED))]


@pytest.fixture
def run(weir, capture):
    return lambda *frames: weir(GRAPH, IN=capture(frames))


def test_each_message_has_a_record_from_its_sender(run):
    result = run(*EXCHANGE)

    request = {
        "type": "request",
        "dhcp_type": "request",
        "client_id": "aa:0b",
        "hostname": "laptop",
    }
    request |= {"vendor_class_identifier": "MSFT 5.0", "requested_ip": "10.0.0.6"}
    request |= {"params": ["subnet_mask", "ntp_server"]}
    reply = {
        "type": "reply",
        "dhcp_type": "ack",
        "next_server_ip": "10.0.0.7",
        "relay_ip": "10.0.0.8",
    }
    reply |= {"lease_time": 3600, "renewal_time": 1800, "rebinding_time": 3150}
    reply |= {"subnet_mask": "255.255.255.0", "routers": ["10.0.0.1"]}
    reply |= {"dns_servers": ["10.0.0.2", "10.0.0.3"]}
    assert pick(result.of_type("dhcp"), "src_port", "dhcp") == [
        (68, HEADER | request),
        (67, HEADER | reply),
    ]
    assert (errors_of(result), app_protos(result)) == ([], ["dhcp"])


@pytest.mark.parametrize(("overload", "name"), [(0, "ab"), (1, "abF"), (2, "abS"), (3, "abFS")])
def test_split_options_are_joined_across_overloaded_fields(run, overload, name):
    options = option(12, b"a") + option(52, bytes([overload])) + option(12, b"b") + END
    payload = message(1, options, sname=option(12, b"S"), file=option(12, b"F") + END)

    assert pick(objects(run(request_frame(payload)), "dhcp"), "hostname") == [name]


def test_faulty_options_leave_the_others(run):
    result = run(request_frame(message(1, option(51, b"\1") + option(12, b"a") + b"\x3c\x09abc")))

    assert objects(result, "dhcp") == [HEADER | {"type": "request", "hostname": "a"}]
    assert errors_of(result) == ["bad_message"]


@pytest.mark.parametrize(
    ("port", "cookie", "count"), [(9, COOKIE, 1), (9, bytes(4), 0), (67, bytes(4), 1)]
)
def test_other_ports_need_the_cookie(run, port, cookie, count):
    frame = udp_frame(
        ("10.0.0.5", 4000), ("10.0.0.1", port), message(1, END).replace(COOKIE, cookie)
    )

    assert len(objects(run(frame), "dhcp")) == count


@pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")
def test_fields_are_tsharks(weir, capture):
    fields = {"client_ip": "ip.client", "assigned_ip": "ip.your", "hostname": "option.hostname"}
    fields |= {"lease_time": "option.ip_address_lease_time", "subnet_mask": "option.subnet_mask"}
    fields |= {"renewal_time": "option.renewal_time_value"}
    fields |= {"rebinding_time": "option.rebinding_time_value"}
    fields |= {"requested_ip": "option.requested_ip_address"}
    path = capture(EXCHANGE)
    command = [
        "tshark",
        "-r",
        path,
        "-T",
        "fields",
        *(f"-edhcp.{name}" for name in fields.values()),
    ]

    rows = pick(objects(weir(GRAPH, IN=path), "dhcp"), *fields)

    lines = ["\t".join(str(value or "") for value in row) for row in rows]
    assert lines == subprocess.check_output(command, text=True).splitlines()
