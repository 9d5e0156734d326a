"""SSH's banners, fingerprints and events, in scripted connections."""

import random
import struct

import pytest

from support.connection import Connection, numbered
from support.monitor import pick
from support.ssh import CLIENT_BANNER, NEWKEYS, SERVER_BANNER, hassh, kexinit, packet

CLIENT = {"proto_version": "2.0", "software_version": "OpenSSH_9.2p1"}
SERVER = {"proto_version": "2.0", "software_version": "dropbear_2022.83"}
WHOLE = {
    "client": CLIENT | {"hassh": hassh("k1,k2;c1,c2;m1;none")},
    "server": SERVER | {"hassh": hassh("k3;c3;m2,m3;zlib")},
}
CIPHERTEXT = random.Random(1).randbytes(200)
KEY = packet(b"\x1f" + bytes(300))
BANNERS = [("client", CLIENT_BANNER), ("server", SERVER_BANNER)]
LISTS = [("client", kexinit("k1,k2")), ("server", kexinit("k3"))]
KEYS = [("server", KEY + NEWKEYS + CIPHERTEXT), ("client", NEWKEYS + CIPHERTEXT)]
CONNECT, ACCEPTED = b"CONNECT h:22 HTTP/1.1\r\n\r\n", b"HTTP/1.1 200 OK\r\n\r\n"
GREETING = b"Welcome\r\n\nSS\nSSH is watched\n"
OPENINGS = {
    "client first": BANNERS,
    "server first": BANNERS[::-1],
    "greeting first": [("server", GREETING), *BANNERS[::-1]],
    "greeting second": [BANNERS[0], ("server", GREETING), BANNERS[1]],
    "line feeds": [(end, banner.replace(b"\r", b"")) for end, banner in BANNERS],
    "proxy 1": [("client", b"PROXY TCP4 192.0.2.1 192.0.2.2 1 22\r\n"), *BANNERS[::-1]],
    "proxy 2": [("client", b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c" + bytes(12)), *BANNERS],
    "socks 4": [("client", b"\4\1\0\x16\1\2\3\4me\0"), ("server", b"\0\x5a" + bytes(6)), *BANNERS],
    "socks 5": [
        *[("client", b"\5\1\0"), ("server", b"\5\0"), ("client", b"\5\1\0\3\1h\0\x16")],
        *[("server", b"\5\0\0\1" + bytes(6)), *BANNERS[::-1]],
    ],
    "tunnel": [("client", CONNECT), ("server", ACCEPTED), *BANNERS],
    "tunnel, server first": [("client", CONNECT), ("server", ACCEPTED + SERVER_BANNER), BANNERS[0]],
    "tunnel, greeting": [("client", CONNECT), ("server", ACCEPTED + GREETING), *BANNERS[::-1]],
    "tunnel, early client": [("client", CONNECT + CLIENT_BANNER), ("server", ACCEPTED), BANNERS[1]],
    "tunnel, second try": [
        *[("client", CONNECT), ("server", b"HTTP/1.1 407 No\r\nContent-Length: 2\r\n\r\nno")],
        *[("client", CONNECT), ("server", ACCEPTED), *BANNERS[::-1]],
    ],
}
OPENINGS["socks in a tunnel"] = [("client", CONNECT), ("server", ACCEPTED), *OPENINGS["socks 5"]]
GRAPH = """require(package "weir");
FromCapture("$IN", STOP true) -> FlowClassifier -> TCPReassembler -> all :: EventDispatcher
  -> Discard;
"""
NAMES = [
    "client_banner",
    "server_banner",
    "client_kexinit",
    "server_kexinit",
    "handshake",
    "encrypted",
]
EVENTS = GRAPH + "ssh :: ParseProtocol(all.data);" + "".join(f"EventLog(ssh.{n});" for n in NAMES)


def frames_of(turns, size=1400, c=None, closes=True):
    """A turn with a number in place of its bytes loses that many."""
    c = c or Connection()
    frames = c.handshake()
    for name, data in turns:
        end = getattr(c, name)
        if isinstance(data, int):
            end.sent += data
        else:
            frames += [end.send(data[at : at + size]) for at in range(0, len(data), size)]
        frames.append(end.peer.ack())
    return frames + (c.close() if closes else [])


@pytest.fixture
def logged(each_host, capture):
    def run(*arguments, **options):
        return each_host("conf/protocols.click", IN=capture(frames_of(*arguments, **options)))

    return run


@pytest.fixture
def events(each_host, capture):
    def run(turns):
        records = each_host(EVENTS, IN=capture(frames_of(turns))).records
        return [record["event"].removeprefix("ssh.") for record in records]

    return run


def ssh_of(result):
    return pick(result.of_type("ssh"), "ssh")


def errors_of(result):
    return pick(result.of_type("anomaly"), "anomaly.event")


@pytest.mark.parametrize("size", [1, 7, 1400])
@pytest.mark.parametrize("opening", OPENINGS)
def test_a_handshake_gives_one_record_however_it_starts_and_is_cut(logged, opening, size):
    result = logged(OPENINGS[opening] + LISTS + KEYS, size)

    assert ssh_of(result) == [WHOLE]
    assert pick(result.of_type("ssh"), "dest_port") == [80]
    assert errors_of(result) == []


@pytest.mark.parametrize("size", [1, 1400])
@pytest.mark.parametrize("opening", OPENINGS)
def test_it_is_found_without_the_help_of_other_parsers(each_host, capture, opening, size):
    graph = "ssh :: ParseProtocol(all.data); ProtocolLog(ssh);"
    frames = frames_of(OPENINGS[opening] + LISTS + KEYS, size)

    assert ssh_of(each_host(GRAPH + graph, IN=capture(frames))) == [WHOLE]


@pytest.mark.parametrize(
    "before",
    [
        [("client", CONNECT), ("server", len(ACCEPTED))],
        [("client", len(CONNECT)), ("server", ACCEPTED)],
        [("server", GREETING[:9]), ("server", 20)],
    ],
    ids=["reply", "request", "greeting"],
)
def test_a_gap_before_the_banner_does_not_lose_it(logged, before):
    assert ssh_of(logged(before + BANNERS + LISTS + KEYS)) == [WHOLE]


def test_it_starts_again_where_http_finds_the_tunnel(logged):
    refused = [("client", CONNECT), ("server", b"HTTP/1.1 407 No\r\nContent-Length: 1\r\n\r\n\0")]

    assert ssh_of(logged(refused + OPENINGS["tunnel"] + LISTS + KEYS)) == [WHOLE]


@pytest.mark.parametrize("opening", ["tunnel", "tunnel, server first", "tunnel, greeting"])
def test_a_parser_under_the_tunnels_stream(each_host, capture, opening):
    graph = "http :: ParseHTTP(all.data); ssh :: ParseProtocol(http.tunnel); ProtocolLog(ssh);"
    frames = frames_of(OPENINGS[opening] + LISTS + KEYS)

    assert ssh_of(each_host(GRAPH + graph, IN=capture(frames))) == [WHOLE]


def test_the_events_and_their_order(events):
    assert events(BANNERS + LISTS + KEYS) == NAMES


@pytest.mark.parametrize(
    "keys",
    [KEYS[:1], KEYS[1:], [("client", NEWKEYS * 2)], [KEYS[0], ("client", packet(b"\x15more"))]],
)
def test_one_end_alone_does_not_make_it_encrypted(events, keys):
    assert events(BANNERS + LISTS + keys)[4:] == ["handshake"]


def test_fields_in_expressions_and_in_the_flows_record(each_host, capture):
    digest = WHOLE["server"]["hassh"]["hash"]
    graph = f"""ssh :: ParseProtocol(all.data); FlowLog(all.end, WITH ssh);
        hit :: EventFilter(ssh.encrypted, "ssh.hassh_server == '{digest}'"); EventLog(hit);
        miss :: EventFilter(ssh.encrypted, "ssh.hassh == '{digest}'"); EventLog(miss);"""

    hit, flow = each_host(GRAPH + graph, IN=capture(frames_of(BANNERS + LISTS + KEYS))).records

    assert (hit["event"], flow["app_proto"]) == ("hit", "ssh")
    assert pick([flow["ssh"]], "client_comments", "encrypted") == [("Debian-2", True)]


@pytest.mark.parametrize("closes", [True, False])
@pytest.mark.parametrize(
    ("turns", "record"),
    [
        (BANNERS[:1], {"client": CLIENT}),
        (BANNERS[1:], {"server": SERVER}),
        ([("server", GREETING + SERVER_BANNER), BANNERS[0]], {"client": CLIENT, "server": SERVER}),
        ([*BANNERS, LISTS[0], ("server", LISTS[1][1][:30])], WHOLE | {"server": SERVER}),
    ],
)
def test_a_flow_that_ends_early_has_a_record_and_a_label(each_host, capture, turns, record, closes):
    graph = "FlowLog(all.end); ssh :: ParseProtocol(all.data); ProtocolLog(ssh);"

    result = each_host(GRAPH + graph, IN=capture(frames_of(turns, closes=closes)))

    assert ssh_of(result) == [record]
    assert pick(result.of_type("ssh"), "app_proto") == ["ssh"]


def test_version_1_has_only_banners(logged):
    banners = [("server", b"SSH-1.99-new\n"), ("client", b"SSH-1.5-old\n")]

    result = logged([*banners, ("server", CIPHERTEXT), ("client", CIPHERTEXT)])

    assert pick(ssh_of(result), "client.proto_version", "server.proto_version") == [("1.5", "1.99")]
    assert errors_of(result) == []


def test_version_1_99_is_read_as_version_2(events):
    assert "encrypted" in events([("server", b"SSH-1.99-new\n"), BANNERS[0], *LISTS, *KEYS])


@pytest.mark.parametrize("size", [1, 1400])
@pytest.mark.parametrize(
    "turns",
    [
        [("client", b"GET / HTTP/1.0\r\n\r\n"), ("server", ACCEPTED + SERVER_BANNER)],
        [("server", b"220 hello\r\n"), ("client", b"HELP\r\n"), ("server", SERVER_BANNER)],
        [("server", b"Known banners:\n" + SERVER_BANNER + b"and several others\n")],
        [("client", b"hello\n" + CLIENT_BANNER)],
        [("client", b"SSH-agent\n"), ("server", b"SSH-\n")],
    ],
)
def test_text_that_mentions_a_banner_is_not_ssh(logged, turns, size):
    result = logged(turns, size)

    assert (ssh_of(result), errors_of(result)) == ([], [])


@pytest.mark.parametrize("size", [1, 1400])
def test_a_servers_banner_does_not_hide_a_request(logged, size):
    result = logged([BANNERS[1], ("client", b"GET /x HTTP/1.1\r\n\r\n")], size)

    assert ssh_of(result) == [{"server": SERVER}]
    assert pick(result.of_type("http"), "http.url") == ["/x"]


@pytest.mark.parametrize(
    ("rest", "is_encrypted"),
    [
        ([KEY[:20], 100, KEY[120:] + NEWKEYS], True),
        ([len(KEY), NEWKEYS], True),
        ([100, KEY[100:] + NEWKEYS], False),
        ([len(KEY + NEWKEYS), CIPHERTEXT], False),
    ],
)
def test_gaps(events, logged, rest, is_encrypted):
    turns = [*BANNERS, *LISTS, *[("server", part) for part in rest], KEYS[1]]

    assert ("encrypted" in events(turns)) == is_encrypted
    assert ssh_of(logged(turns)) == [WHOLE]
    assert "bad_message" not in errors_of(logged(turns))


def test_a_gap_loses_only_the_message_that_it_is_in(logged):
    lists = LISTS[0][1]
    in_list = [*BANNERS, ("client", lists[:30]), ("client", 4), ("client", lists[34:]), LISTS[1]]
    in_banner = [("client", len(CLIENT_BANNER)), BANNERS[1], *LISTS]

    assert ssh_of(logged(in_list + KEYS)) == [WHOLE | {"client": CLIENT}]
    assert ssh_of(logged(in_banner)) == [WHOLE | {"client": {"hassh": WHOLE["client"]["hassh"]}}]


@pytest.mark.parametrize(
    ("sent", "error"),
    [
        (SERVER_BANNER + struct.pack("!IBB", 256 * 1024, 4, 20), None),
        (SERVER_BANNER + struct.pack("!IBB", 256 * 1024 + 1, 4, 20), "message_limit"),
        (SERVER_BANNER + struct.pack("!IBB", 12, 11, 20), "bad_message"),
        (SERVER_BANNER + packet(b"\x14" + bytes(16) + b"\xff" * 4), "bad_message"),
        (b"x" * 16383 + b"\n" + SERVER_BANNER, None),
        (b"x" * 16384 + b"\n" + SERVER_BANNER, "message_limit"),
        (b"SSH-2.0-".ljust(254, b"x") + b"\n", None),
        (b"SSH-2.0-".ljust(300, b"x") + b"\n", "message_limit"),
    ],
    ids=range(8),
)
def test_limits_and_faults_are_reported(logged, sent, error):
    result = logged([BANNERS[0], LISTS[0], ("server", sent)])

    assert errors_of(result) == [error] * bool(error)
    assert pick(ssh_of(result), "client") == [WHOLE["client"]]


def test_a_long_banner_is_cut_and_any_bytes_stay_text(logged):
    banner = b'SSH-2.0-"\\\0'.ljust(300, b"x") + b"\r\n"

    (record,) = ssh_of(logged([("client", banner), BANNERS[1], *LISTS]))

    assert record["client"] == WHOLE["client"] | {"software_version": '"\\\0'.ljust(247, "x")}


def test_unfinished_messages_are_evicted_at_the_memory_cap(each_host, capture):
    connections, lists = numbered(40), kexinit("k" * 30_000)
    turns = [*BANNERS, ("client", lists[:-1])]
    frames = [frame for c in connections for frame in frames_of(turns, c=c, closes=False)]
    frames += [c.client.send(lists[-1:]) for c in connections]
    graph = "ssh :: ParseProtocol(all.data, MEMORY 1MB); ProtocolLog(ssh); AnomalyLog(all.error);"

    result = each_host(GRAPH + graph, IN=capture(frames))

    lost = [record for record in ssh_of(result) if "hassh" not in record["client"]]
    assert len(ssh_of(result)) == 40
    assert 20 < len(lost) < 40
    assert set(errors_of(result)) == {"state_evicted"}
