"""Results on other people's captures, against what independent tools found in them."""

import json
from collections import Counter

import pytest

from support import headers
from support.monitor import REQUIRE, pick
from support.shared import CAPTURE_NAMES, EXPECTED, exact_streams, streams_found


@pytest.mark.parametrize("name", CAPTURE_NAMES)
def test_streams_are_exact_and_there_are_no_others(weir, shared, tmp_path, name):
    weir("conf/streams.click", IN=shared / "captures" / name, OUT="out")

    assert streams_found(name, tmp_path / "out") == exact_streams(name)


@pytest.mark.parametrize("name", CAPTURE_NAMES)
def test_counts(weir, shared, name):
    expected = EXPECTED[name]
    (counts,) = weir("conf/count.click", IN=shared / "captures" / name).records

    assert counts["packets"] == expected["packets"]
    undisputed = sum(stream["length"] for stream in expected["streams"])
    if expected["disputed"]:
        assert counts["stream_bytes"] >= undisputed
    else:
        assert counts["stream_bytes"] == undisputed


@pytest.mark.parametrize(
    ("name", "protocol", "clients"),
    [
        ("tcpdump__geneve.pcap", "TCP", [51225]),
        ("tcpdump__geneve.pcap", "ICMP", [None]),
        ("zeek__erspan.pcap", "TCP", [49162, 49163, 49164, 49165, 49166]),
        ("zeek__erspanIII.pcap", "ICMP", [None]),
        ("zeek__gtp1_gn_normal_incl_fragmentation.pcap", "TCP", [1923]),
        ("zeek__gtp6_gtp_0x32.pcap", "TCP", [44960]),
    ],
)
def test_a_tunnelled_connection_is_one_flow(weir, shared, name, protocol, clients):
    records = weir("conf/flows.click", IN=shared / "captures" / name).records
    flows = [record for record in records if record["proto"] == protocol]

    assert Counter(pick(flows, "src_port")) == Counter(clients)
    assert all(map(all, pick(flows, "flow.pkts_toserver", "flow.pkts_toclient")))


def frame_of(flow):
    src, dst, protocol = (flow["src"], flow["sport"]), (flow["dst"], flow["dport"]), flow["proto"]
    if protocol in (headers.ICMP, headers.ICMP6):
        # For a type that has a counterpart, `dport` is that type and the code does not count.
        return headers.icmp_frame(src[0], dst[0], kind=src[1], code=dst[1], body=bytes(20))
    if protocol == headers.TCP:
        message = headers.tcp(src, dst, 1, 0, "S")
    elif protocol == headers.UDP:
        message = headers.udp(src, dst, b"ping")
    else:
        message = (src[1] or 0).to_bytes(2) + (dst[1] or 0).to_bytes(2) + bytes(12)
    return headers.ethernet(headers.ip(src[0], dst[0], protocol, message))


@pytest.mark.parametrize("seed", [0, 1])
def test_published_community_ids(weir, shared, capture, seed):
    published = json.loads((shared / "captures" / "community-id.json").read_text())
    flows = [flow for flow in published if flow["seed"] == seed and flow["base64"]]
    # A VLAN each keeps the two directions of a flow apart, so that both are computed.
    frames = [headers.ethernet(frame_of(flow)[14:], [1 + n]) for n, flow in enumerate(flows)]
    seeded = REQUIRE + (
        "FromCapture($IN, STOP true) -> FlowClassifier -> every :: EventDispatcher -> Discard;"
        f"FlowLog(every.end, SEED {seed});"
    )

    records = weir(seeded if seed else "conf/flows.click", IN=capture(frames)).records

    assert flows
    assert sorted(pick(records, "vlan", "community_id")) == [
        ([1 + n], flow["id"]) for n, flow in enumerate(flows)
    ]
