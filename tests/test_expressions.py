"""EventFilter and its language."""

import operator
import random
import re
from ipaddress import ip_address, ip_network

import pytest

from support.connection import Connection, capture_r
from support.headers import ethernet, icmp_frame, udp_frame
from support.host import ROOT
from support.monitor import REQUIRE, pick, records_in, with_flow_numbers

V6 = Connection(("2001:db8::1", 50000), ("2001:db8:1::2", 443))
# Flow 1 is capture R, 2 is the same over IPv6, 3 is UDP and 4 is ICMP. The last frame is ARP.
FRAMES = [
    *capture_r(),
    *capture_r(V6),
    udp_frame(("192.168.1.9", 5353), ("10.0.0.2", 53)),
    icmp_frame("10.0.0.1", "192.168.1.9", 8),
    ethernet(b"\x45")[:12] + b"\x08\x06" + bytes(28),
]
CHAIN = """FromCapture($IN, STOP true) -> FlowClassifier -> {tcp} all :: EventDispatcher -> Discard;
bill :: FlowAccount(all.packet); log :: FlowLog(all.end, /dev/null);
"""


def graph(more, tcp="TCPReassembler ->"):
    return REQUIRE + CHAIN.format(tcp=tcp) + more


def raised(weir, path, event, expressions, field="flow_id"):
    """For each expression, that field of the events that it lets through. All are siblings."""
    lines = ["health :: MeasureTCP(all.packet); EventLog(all.start, starts.json);"] + [
        f'f{i} :: EventFilter(all.{event}, "{text}"); EventLog(f{i});'
        for i, text in enumerate(expressions)
    ]
    found = {text: [] for text in expressions}
    records = weir(graph("\n".join(lines)), IN=path).records
    for record in with_flow_numbers(records, records_in(weir.directory / "starts.json")):
        found[list(expressions)[int(record["event"][1:])]].append(record.get(field))
    return found


def test_flow_fields(weir, capture):
    path = capture(FRAMES)
    one, two, three, four = pick(weir(graph("EventLog(all.start);"), IN=path).records, "flow_id")
    expected = {
        "client_ip == 10.0.0.1": [1, 4],
        "server_ip in 10.0.0.0/8": [1, 3],
        "server_ip != 10.0.0.0/8": [2, 4],
        "client_ip in 0.0.0.0/0": [1, 3, 4],
        "client_ip in ::/0": [2],
        "client_ip == 2001:DB8::1": [2],
        "client_ip == 2001:db8::2": [],
        "server_ip in {2001:db8:1::/48, 192.168.1.5..192.168.1.9}": [2, 4],
        "ip == 192.168.1.9": [3, 4],
        "ip not in {192.168.0.0/16}": [1, 2],
        "client_ip == server_ip": [],
        "src_ip == client_ip and dest_ip != client_ip": [1, 2, 3, 4],
        "server_port == 0x50": [1],
        "server_port != 80": [2, 3],
        "not server_port == 80": [2, 3, 4],
        "port in {53, 400..500}": [2, 3],
        "port != 53": [1, 2],
        "client_port > 40000 or client_port <= 5353": [2, 3],
        "proto == TCP AND ip_version == 6": [2],
        "proto in {udp, 1}": [3, 4],
        f"vlan == 0 && !(flow_id < {four} or flow_id > {four})": [4],
        "age >= 0.02s": [1],
        "idle < 1.5ms": [4],
        "pkts == 9 and pkts_toserver == 5 and pkts_toclient == 4": [1, 2],
        "bytes == 497 and bytes_toserver == 275 and bytes_toclient == 222": [1],
        "bytes > 0.5K": [2],
        "bytes_toclient < bytes_toserver and flow_state == new": [3, 4],
        "client_state == time_wait and server_state in {closed, listen}": [1, 2],
        "client_state != server_state": [1, 2],
        "alerted or blocked == true": [],
        f"app_proto == '' and app_proto not in {{http, 'tls'}} and flow_id == {one}": [1],
        "app_proto contains ht": [],
        f"reason == shutdown and flow_id == {two} or flow_id == {three}": [2, 3],
        f"reason in {{timeout, reload}} and (flow_id == {two} or flow_id == {three})": [],
        "bill.bytes == 371 and bill.bytes_toserver > bill.bytes_toclient": [1],
        "health.rtt_us >= 2ms": [1, 2],
        "health.rtt_us > 2ms": [],
        "health.retransmissions != 1": [1, 2],
        "bill.events": [1, 2, 3, 4],
    }

    assert raised(weir, path, "end", expected) == expected


def test_packet_fields(weir, capture):
    expected = {
        "syn and not ack": [1, 2],
        "fin and direction == to_client and src_port == 80 and dest_port == 40000": [1],
        "psh and payload_length == 6 and frame_length == 60": [1],
        "rst or urg or ece or cwr or tunnels > 0 or hook == receiver": [],
        "syn == false and window == 65535 and src_state == last_ack": [1, 2],
        "syn and dest_state == listen and ttl == 64": [1, 2],
        "icmp_type == 8 and icmp_code == 0": [4],
    }

    assert raised(weir, capture(FRAMES), "packet", expected) == expected


def test_chunks_and_errors(weir, capture):
    c = Connection()
    path = capture([*c.handshake(), c.client.send(b"abc"), c.client.send(b"hi", at=10)])
    data = {"offset == 0 and length == 3": [0], "gap > 0": [10], "payload_length > 0": [0]}
    errors = {"anomaly == gap and gap == 7": [10], "anomaly != gap": []}

    assert raised(weir, path, "data", data, "offset") == data
    assert raised(weir, path, "error", errors, "offset") == errors


def test_an_event_without_a_flow_has_none_of_its_fields(weir, capture):
    expected = {
        "anomaly == not_ip and frame_length == 42": ["not_ip"],
        "ip != 1.1.1.1 or pkts >= 0 or app_proto != x or bill.bytes >= 0": [],
    }

    assert raised(weir, capture(FRAMES), "orphan", expected, "anomaly") == expected


def test_under_a_filter_the_signature_is_tested_and_passed_on(weir, capture, tmp_path):
    (tmp_path / "p.txt").write_text("7:/hello/\n8:/world/\n")
    config = """hit :: StreamMatch(all.data, p.txt);
        one :: EventFilter(hit, "signature_id == 8 and ip_version == 4"); AlertLog(one);"""

    result = weir(graph(config), IN=capture(FRAMES))

    assert pick(result.records, "dest_ip", "alert.signature_id") == [("10.0.0.1", 8)]


def test_random_expressions_agree_with_python(weir, capture):
    """As siblings, so that a guard that is too narrow would lose events."""
    rng = random.Random(4)
    hosts = [f"10.0.{i}.1" for i in range(4)] + [f"2001:db8:{i}::{i}" for i in range(1, 4)]
    nets = [*hosts, "10.0.0.0/23", "10.0.2.0/24", "2001:db8:2::/47", "::/0"]
    flows = [
        {"client_ip": host, "client_port": 5000 + rng.randrange(6), "server_port": port}
        for host in hosts
        for port in range(1, 7)
    ]
    frames = [
        udp_frame((host, port), ("2001:db8::9" if ":" in host else "10.9.9.9", server_port))
        for host, port, server_port in map(dict.values, flows)
    ]
    signs = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}

    def expression(depth):
        kind = rng.randrange(6 if depth else 3)
        name, base = rng.choice([("client_port", 5000), ("server_port", 1)])
        a, b, c = (base + rng.randrange(6) for _ in range(3))
        if kind == 0:
            sign = rng.choice(list(signs))
            return f"{name} {sign} {a}", lambda f: getattr(operator, signs[sign])(f[name], a)
        if kind == 1:
            return f"{name} in {{{a}..{a + 1}, {b}, {c}}}", lambda f: f[name] in (a, a + 1, b, c)
        if kind == 2:
            some = rng.sample(nets, 2)
            return f"client_ip in {{{', '.join(some)}}}", lambda f: any(
                ip_address(f["client_ip"]) in ip_network(net) for net in some
            )
        texts, tests = zip(*(expression(depth - 1) for _ in range(rng.randint(2, 3))), strict=True)
        if kind == 3:
            return f"not {texts[0]}", lambda f: not tests[0](f)
        word, join = (" and ", all) if kind == 4 else (" or ", any)
        return f"({word.join(texts)})", lambda f: join(test(f) for test in tests)

    expected = {
        text: [number for number, flow in enumerate(flows, 1) if test(flow)]
        for text, test in (expression(rng.randrange(4)) for _ in range(600))
    }

    assert raised(weir, capture(frames), "start", expected) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a field, not the end"),
        ("sever_port == 80", "unknown field 'sever_port'; did you mean 'server_port'?"),
        ("80 == server_port", "expected a field, not '80'"),
        ("server_port = 80", "write '=='"),
        ("server_port", "expected a comparison or 'in' after 'server_port'"),
        ("server_port == 70000", "'server_port' is at most 65535"),
        ("server_port == 10.0.0.1", "expected a whole number"),
        ("bytes > -1", "expected a whole number"),
        ("bytes > 99999999999999999999", "expected a whole number"),
        ("bytes > 1.5", "expected a whole number"),
        ("bytes < 0", "never below 0"),
        ("bytes > age", "cannot compare 'bytes', a number, with 'age', a duration"),
        ("age > 5", "expected a duration with a unit"),
        ("port in 90..80", "is empty"),
        ("port in {80 443}", "expected '}', not '443'"),
        ("port in {}", "expected a value, not '}'"),
        ("ip == 10.0.0.256", "expected an address"),
        ("ip == 10.0.0.1/8", "has bits set beyond its prefix length"),
        ("ip == ::/129", "from 0 to 128"),
        ("client_ip < 10.0.0.1", "is an address, which has no '<'"),
        ("client_state == establised", "did you mean 'established'?"),
        ("client_state == direction", "cannot compare"),
        ("proto == xyzzy", "it has tcp, udp"),
        ("alerted == maybe", "expected true or false"),
        ("bytes contains 1", "'contains' is for text"),
        ("app_proto == 'http", "no closing quote"),
        ("(alerted", "expected ')', not the end"),
        ("alerted blocked", "expected 'and', 'or' or the end, not 'blocked'"),
        ("alerted \\033", "not '\\x1b'"),
        ("syn", "'end' events have no 'syn'"),
        ("signature_id == 1", "'end' events have no 'signature_id'"),
        ("bill.byts > 1", "'bill' has no field 'byts'; did you mean 'bytes'?"),
        ("bill.bytes > 1s", "only a field that ends in _us"),
        ("log.bytes > 1", "'log' has no fields"),
        ("nobody.bytes > 1", "nobody"),
        pytest.param("(" * 65 + "alerted" + ")" * 65, "more than 64 deep", id="deep"),
        pytest.param("not " * 9999 + "alerted", "more than 64 deep", id="negated"),
        pytest.param("alerted" + " " * 2**20, "longer than", id="long"),
    ],
)
def test_refusals_name_the_line(weir, capture, text, message):
    error = weir.fails(graph(f'EventFilter(all.end, "{text}");'), IN=capture([])).stderr

    assert "graph.click:4" in error
    assert message in error


def test_states_need_a_tracker(weir, capture):
    config = graph('EventFilter(all.end, "client_state == closed");', tcp="")

    assert "needs a TCPTracker" in weir.fails(config, IN=capture([])).stderr


def test_long_sets_and_long_series(weir, capture):
    hosts = ", ".join(str(ip_address("10.0.0.1") + 2 * i) for i in range(40_000))
    series = " or ".join(f"server_port == {port}" for port in range(100, 20_000))

    found = raised(weir, capture(FRAMES), "end", [f"client_ip in {{{hosts}}}", series])

    assert list(found.values()) == [[1, 4], [2]]


def test_the_page_lists_every_field():
    source = (ROOT / "lib/detect/expression/field.cc").read_text().split("    return {\n")[1]
    page = (ROOT / "docs/expressions.md").read_text()

    names = re.findall(r'[({]\s*"(\w+)"', source)

    assert "server_port" in names
    assert [name for name in names if f"`{name}`" not in page] == []
