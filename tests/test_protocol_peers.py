"""HTTP, TLS and DNS records of other people's captures, against what tshark finds in them."""

import json
import shutil
import subprocess
from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate

import pytest

from support.shared import CAPTURE_NAMES, EXPECTED

pytestmark = pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")

# Each of tshark's fields, with the paths to the same values in a record.
FIELDS = {
    "http.request.method": "http.http_method",
    "http.request.uri": "http.url",
    "http.user_agent": "http.http_user_agent",
    "http.referer": "http.http_refer",
    "http.host": "http.hostname",
    "http.response.code": "http.status",
    "http.content_type": "http.http_content_type",
    "http.location": "http.redirect",
    "tls.handshake.extensions_server_name": "tls.sni",
    "tls.handshake.extensions_alpn_str": "tls.client_alpns tls.server_alpns",
    "tls.handshake.ja3": "tls.ja3.hash",
    "tls.handshake.ja3s": "tls.ja3s.hash",
    "dns.id": "dns.id",
    "dns.qry.name": "dns.rrname",
}
# Record types, with their numbers and tshark's fields for their data.
ANSWERS = {
    "A": ("1", "dns.a"),
    "NS": ("2", "dns.ns"),
    "CNAME": ("5", "dns.cname"),
    "PTR": ("12", "dns.ptr.domain_name"),
    "MX": ("15", "dns.mx.mail_exchange"),
    "AAAA": ("28", "dns.aaaa"),
}
CONTEXT = [
    "frame.number",
    "tcp.port",
    "udp.port",
    "tls.handshake.type",
    "tls.handshake.random",
    "dns.resp.type",
    "dns.count.answers",
    "dns.count.auth_rr",
]
RETRY_RANDOM = "cf21ad74e59a6111"

# Values that only Weir finds: how many, and what tshark passes over.
UNFINISHED = "a response with part of its body missing"
EXTRA = {
    "pcapplusplus__raw_ip.pcap": (2, UNFINISHED),
    "tcpflow__bug3.pcap": (2, UNFINISHED),
    "tcpflow__jpegs.pcap": (8, "responses with a gap in their heads"),
    "zeek__erspan.pcap": (6, UNFINISHED),
    "zeek__gtp1_gn_normal_incl_fragmentation.pcap": (2, UNFINISHED),
    "zeek__http-bro.org.pcap": (2, UNFINISHED),
    "zeek__http-entity_gap.pcap": (2, UNFINISHED),
    "zeek__http-get-to-ssh-server.pcap": (4, "a request to port 22"),
    "zeek__ipv6-http-atomic-frag.pcap": (8, "HTTP/0.9"),
    "zeek__tcp-http-with-padding.pcap": (2, "a request with bare line feeds, to an unusual port"),
    "zeek__tcp-reassembly.pcap": (2, "a request with gaps"),
}
# Values that only tshark 4.0 finds.
MISSED = {"tcpflow__jpegs.pcap": (4, "a Location that follows a gap in its head")}


def values_at(value, path):
    if isinstance(value, list):
        return [found for item in value for found in values_at(item, path)]
    if not path:
        return [str(value)]
    return values_at(value[path[0]], path[1:]) if path[0] in value else []


def values_of_record(record):
    for field, paths in FIELDS.items():
        for path in paths.split():
            yield from ((field, value) for value in values_at(record, path.split(".")))
    dns = record.get("dns", {})
    for answer in dns.get("answers", []) + dns.get("authorities", []):
        if answer["rrtype"] in ANSWERS:
            yield answer["rrtype"], answer["rdata"]


def values_of_packet(layers):
    """What a record would hold of it, spelt as a record does."""
    for field in FIELDS:
        for value in layers.get(field, []):
            if field == "dns.id":
                yield field, str(int(value, 16))
            elif field == "http.host":
                yield field, value.lower().rsplit(":", 1)[0]
            elif field == "http.content_type":
                if "http.response.code" in layers:
                    yield field, value.split(";")[0]
            elif field == "http.request.uri":
                if "http.request.method" in layers:  # tshark 4.4 repeats it in the response
                    yield field, value
            elif (field, value) != ("http.response.code", "100"):
                yield field, value
    counts = layers.get("dns.count.answers", []) + layers.get("dns.count.auth_rr", [])
    logged_types = layers.get("dns.resp.type", [])[: sum(map(int, counts))]
    for name, (number, field) in ANSWERS.items():
        yield from ((name, value) for value in layers.get(field, [])[: logged_types.count(number)])


def batches():
    """The captures, in a few groups within which no two share a connection."""
    groups = []
    for name in CAPTURE_NAMES:
        streams = EXPECTED[name]["streams"] + EXPECTED[name]["disputed"]
        ports = {frozenset((stream["sport"], stream["dport"])) for stream in streams}
        if all(ports & taken for _, taken in groups):
            groups.append(([], set()))
        names, taken = next(group for group in groups if not ports & group[1])
        names.append(name)
        taken |= ports
    return [names for names, _ in groups]


def dissect(folder, names, merged):
    """Each packet that has one of the protocols, with the name of its capture."""
    subprocess.run(["mergecap", "-a", "-w", merged, *(folder / name for name in names)], check=True)
    fields = [*FIELDS, *CONTEXT, *(field for _, field in ANSWERS.values())]
    wanted = "((http || tls.handshake) && tcp || dns || mdns || llmnr) && !icmp && !icmpv6"
    command = ["tshark", "-nr", merged, "-Tjson", "-Y", wanted, *(f"-e{name}" for name in fields)]
    ends = list(accumulate(EXPECTED[name]["packets"] for name in names))
    for packet in json.loads(subprocess.check_output(command)):
        layers = packet["_source"]["layers"]
        yield names[bisect_left(ends, int(layers["frame.number"][0]))], layers


@pytest.fixture(scope="module")
def tshark(shared, tmp_path_factory):
    """For each capture, counts (the flow's ports, field, value). tshark is slow to start."""
    merged = tmp_path_factory.mktemp("tshark") / "merged.pcapng"
    packets = (each for names in batches() for each in dissect(shared / "captures", names, merged))
    found, retrying = defaultdict(Counter), set()
    for name, layers in packets:
        ports = frozenset(map(int, (layers.get("tcp.port") or layers["udp.port"])[-2:]))
        # A record has the first ClientHello and the last ServerHello.
        if layers.get("tls.handshake.random", [""])[0].startswith(RETRY_RANDOM):
            retrying.add((name, ports))
        elif (name, ports) not in retrying or layers.get("tls.handshake.type") != ["1"]:
            found[name].update((ports, *value) for value in values_of_packet(layers))
    assert {field for values in found.values() for _, field, _ in values} == {*FIELDS, *ANSWERS}
    return found


@pytest.mark.parametrize("name", CAPTURE_NAMES)
def test_records_agree_with_tshark(weir, shared, tshark, name):
    ours = Counter(
        (frozenset((record["src_port"], record["dest_port"])), *value)
        for record in weir("conf/protocols.click", IN=shared / "captures" / name).records
        for value in values_of_record(record)
    )
    assert (tshark[name] - ours).total() <= MISSED.get(name, (0, ""))[0]
    assert (ours - tshark[name]).total() == EXTRA.get(name, (0, ""))[0]
