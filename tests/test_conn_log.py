"""The values in conn.log that must be Zeek's: missed bytes, services and originators."""

import pytest

from support.connection import CLIENT, SERVER, Connection
from support.headers import udp_frame
from support.monitor import REQUIRE, pick

MEBIBYTE = 1 << 20
GIBIBYTE = 1 << 30


@pytest.fixture
def conn_log(each_host, capture):
    def run(frames):
        return each_host("conf/flows.click", IN=capture(frames), FORMAT="zeek_json").records

    return run


@pytest.mark.parametrize("step", [MEBIBYTE, 512 * MEBIBYTE])
@pytest.mark.parametrize("last_words", [b"", b"end"])
def test_missed_bytes_count_on_beyond_4_gib(conn_log, step, last_words):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"GET"), c.server.send(b"x")]
    for _ in range(5 * GIBIBYTE // step):  # the capture has only the acknowledgments
        c.server.sent += step
        frames.append(c.client.ack())
    frames += [c.server.send(last_words), *c.close()]

    (record,) = conn_log(frames)

    assert record["resp_bytes"] == 5 * GIBIBYTE + 1 + len(last_words)
    assert record["missed_bytes"] == 5 * GIBIBYTE


@pytest.mark.parametrize(
    ("server_port", "client_port"), [(67, 68), (547, 546), (53, 700), (2049, 800)]
)
def test_a_reply_to_a_low_port_does_not_make_the_server_the_originator(
    conn_log, server_port, client_port
):
    (record,) = conn_log([udp_frame((SERVER[0], server_port), (CLIENT[0], client_port))])

    assert (record["id.orig_h"], record["id.orig_p"]) == (CLIENT[0], client_port)
    assert (record["history"], record["conn_state"]) == ("^d", "SHR")


@pytest.mark.parametrize("ports", [(68, 67), (67, 67), (123, 123), (161, 162), (800, 53)])
def test_the_sender_of_a_request_between_low_ports_is_the_originator(conn_log, ports):
    (record,) = conn_log([udp_frame((CLIENT[0], ports[0]), (SERVER[0], ports[1]))])

    assert (record["id.orig_h"], record["history"]) == (CLIENT[0], "D")


def test_services_have_the_names_of_zeeks_analyzers(weir, shared):
    if b"DetectApp" not in weir.binary.read_bytes():
        pytest.skip("built without nDPI 4.2")
    graph = f"""{REQUIRE} FromCapture($IN, STOP true) -> FlowClassifier -> TCPReassembler
        -> all :: EventDispatcher -> Discard;
        DetectApp(all.data); FlowLog(all.end, FORMAT zeek_json);"""
    expected = {
        "zeek__tls1.2.pcap": {"ssl"},
        "zeek__krb-kerberos_tso.pcapng": {"krb_tcp", "smb"},
        "zeek__quic-curl-8.1.2-dev-http3-www-google-de.pcap": {"quic,ssl"},
        "zeek__wikipedia.pcap": {"http", "dns"},
    }
    for name, services in expected.items():
        records = weir(graph, IN=shared / "captures" / name).records
        assert set(pick(records, "service")) - {None} == services
