"""Faults that other tools have had. Each docstring names the public report on GitHub."""

import pytest

from support import headers
from support.captures import (
    LINK_COOKED_V2,
    MICROSECOND,
    MILLISECOND,
    SECOND,
    START,
    Interface,
    Record,
    pcap,
    pcapng,
    timed,
)
from support.connection import CLIENT, R_STREAMS, SERVER, TO_SERVER, Connection, capture_r, numbered
from support.monitor import pick

PACKETS = ("flow.pkts_toserver", "flow.pkts_toclient")
FAST_OPEN_COOKIE = bytes([34, 10, *b"8 secret", 1, 1])


def conn_log(weir, path):
    return weir("conf/flows.click", IN=path, FORMAT="zeek_json").records


def test_every_sink_sees_reassembled_bytes(monitor):
    """simsong/tcpflow 162"""
    c = Connection()
    frames = c.handshake()
    for data, at in [(b"AAAA", 0), (b"CCCC", 8), (b"BBBB", 4), (b"BBBB", 4)]:
        frames.append(c.client.send(data, at=at))

    seen = monitor(frames, patterns="1:/ABBBBC/")

    assert seen.streams == {TO_SERVER: b"AAAABBBBCCCC"}
    assert sum(pick(seen.of("data"), "length")) == 12
    assert seen.matches == [(1, "to_server", 9)]


def test_a_retransmission_after_the_close_finds_its_flow(monitor):
    """simsong/tcpflow 21"""
    r = timed(capture_r())

    seen = monitor([*r, Record(r[5].frame, r[-1].time + 200 * MILLISECOND)])

    assert pick(seen.flows, *PACKETS) == [(5, 5)]
    assert seen.streams == R_STREAMS


def test_sequence_numbers_wrap(monitor):
    """simsong/tcpflow 12"""
    c = Connection(client_isn=2**32 - 5)

    seen = monitor([*c.handshake(), c.client.send(b"BBBB", at=4), c.client.send(b"AAAA", at=0)])

    assert seen.streams == {TO_SERVER: b"AAAABBBB"}
    assert seen.anomalies == []


def test_an_ack_that_overtakes_its_data_is_no_gap(weir, monitor, capture):
    """zeek/zeek 335"""
    r = capture_r()
    frames = timed([*r[:3], r[4], r[3], *r[5:]], step=50 * MICROSECOND)

    assert monitor(frames).streams == R_STREAMS
    assert pick(conn_log(weir, capture(frames)), "missed_bytes") == [0]


@pytest.mark.parametrize(("acknowledged", "rest"), [(3, b"lo"), (0, b"hello")])
def test_fast_open_data_counts_once(monitor, acknowledged, rest):
    """zeek/zeek 664"""
    c = Connection()
    frames = [
        c.client.send(b"hel", flags="S", options=FAST_OPEN_COOKIE),
        c.server.send(flags="SA", ack=acknowledged),
        c.client.send(rest, at=acknowledged),
    ]

    seen = monitor(frames, patterns="1:/hello/")

    assert seen.streams == {TO_SERVER: b"hello"}
    assert seen.matches == [(1, "to_server", 5)]


def test_a_gap_needs_no_ack_from_the_peer(monitor):
    """seladb/PcapPlusPlus 656"""
    client = Connection().client
    frames = [client.send(b"x" * 100, at=at) for at in [0, *range(200, 2001, 100)]]

    seen = monitor(frames, tcp="TCPReassembler(HOLD 1000)", read=["tcp.stream_bytes"])

    assert seen.counters == {"tcp.stream_bytes": 2000}
    assert seen.streams == {TO_SERVER: b"x" * 100 + bytes(100) + b"x" * 1900}
    assert pick(seen.holes, "file", "offset", "length") == [(TO_SERVER, 100, 100)]


@pytest.mark.parametrize("first", [0, 1])
def test_the_end_of_input_flushes(monitor, first):
    """MITRECND/pynids 5"""
    seen = monitor(capture_r()[first:4], patterns="1:/hello/")

    assert seen.streams == {TO_SERVER: b"hello"}
    assert seen.matches == [(1, "to_server", 5)]
    assert pick(seen.of("end"), "reason") == ["shutdown"]


def test_data_comes_once_per_segment_and_never_empty(monitor):
    """mos-stack/mOS-networking-stack 30"""
    seen = monitor(capture_r())

    assert pick(seen.of("data"), "direction", "offset", "length") == [
        ("to_server", 0, 5),
        ("to_client", 0, 6),
    ]
    assert seen.anomalies == []


@pytest.mark.parametrize(("classifier", "counted"), [("", 0), ("CHECKSUM count", 5)])
def test_offloaded_checksums_lose_nothing(monitor, classifier, counted):
    """zeek/zeek 5294"""
    c = Connection()
    c.client.bad_checksum = True

    seen = monitor(capture_r(c), classifier=classifier, read=["flows.bad_checksum"])

    assert pick(seen.flows, *PACKETS) == [(5, 4)]
    assert seen.streams == R_STREAMS
    assert seen.counters == {"flows.bad_checksum": counted}


def test_a_flow_expires_before_the_packet_that_finds_it_due(monitor):
    """CESNET/ipfixprobe 123"""
    frames = timed([headers.udp_frame(CLIENT, SERVER)] * 9, step=40 * SECOND)

    seen = monitor(frames, classifier="ACTIVE_TIMEOUT 300, IDLE_TIMEOUT 60")

    assert pick(seen.flows, "flow.pkts_toserver", "flow.age") == [(8, 280), (1, 0)]


def test_expiry_follows_time_and_not_traffic(monitor):
    """CESNET/ipfixprobe 125"""
    frames = [headers.udp_frame(("10.0.0.1", port), SERVER) for port in (1111, 2222)]

    seen = monitor(timed(frames, step=100 * SECOND), classifier="IDLE_TIMEOUT 2, CAPACITY 1000000")

    assert pick(seen.events, "event_type", "src_port", "reason") == [
        ("start", 1111, None),
        ("end", 1111, "timeout"),
        ("start", 2222, None),
        ("end", 2222, "shutdown"),
    ]


def test_dead_flows_do_not_pin_the_reassembly_memory(monitor):
    """stanford-esrg/retina 73"""
    frames = []
    for c in numbered(2000):
        frames += [*c.handshake(), c.client.send(b"x" * 1000, at=10)]
    # This R needs that memory: its `hello` comes in two parts, the second first.
    c = Connection()
    frames += [*c.handshake(), c.client.send(b"llo", at=2), c.client.send(b"he", at=0)]
    frames += [c.server.send(b"world!"), *c.close()]
    # Enough packets for the clock to believe that a day has passed.
    frames += [Record(headers.udp_frame(CLIENT, SERVER), START + 86_400 * SECOND)] * 40

    seen = monitor(
        frames,
        classifier="INSPECTED_TIMEOUT 7440s",
        tcp="TCPReassembler(MEMORY 1000K)",
        read=["flows.gap", "tcp.gap_bytes", "tcp.held_memory", "flows.active"],
    )

    assert {name: seen.streams[name] for name in R_STREAMS} == R_STREAMS
    assert list(seen.counters.values()) == [2000, 20_000, 0, 1]


def test_fragments_out_of_order_and_a_reused_id(weir, monitor, capture):
    """google/gopacket 266"""
    record_route = bytes([7, 7, 4, 0, 0, 0, 0, 0])

    def pieces(port, options):
        message = headers.udp((CLIENT[0], port), SERVER, bytes(range(40)))
        first = headers.ipv4(
            CLIENT[0], SERVER[0], headers.UDP, message[:16], ident=7, more=True, options=options
        )
        rest = headers.fragments(CLIENT[0], SERVER[0], headers.UDP, message, 16, ident=7)[1:]
        return [headers.ethernet(datagram) for datagram in [first, *rest]]

    one, two, three = pieces(1111, record_route)
    frames = [three, two, two, one, *pieces(2222, b"")]

    seen = monitor(frames, events=["packet"])

    assert pick(seen.events, "src_port", "length", "timestamp") == [
        (1111, 40, "2023-11-14T22:13:20.003000+0000"),
        (2222, 40, "2023-11-14T22:13:20.006000+0000"),
    ]
    assert pick(conn_log(weir, capture(frames)), "orig_ip_bytes") == [20 + 8 + 48, 20 + 48]


def test_ipv6_fragments_make_one_udp_flow(monitor):
    """irontec/sngrep 321"""
    src, dst = ("2001:db8::1", 5060), ("2001:db8::2", 5061)
    message = headers.udp(src, dst, bytes(2000))
    datagrams = headers.fragments(src[0], dst[0], headers.UDP, message, 1232)

    seen = monitor(map(headers.ethernet, datagrams), events=["packet"])

    assert pick(seen.flows, "proto", "src_port", "dest_port") == [("UDP", 5060, 5061)]
    assert pick(seen.events, "length") == [2000]


def test_a_short_snap_length_keeps_wire_lengths(weir, monitor, capture):
    """zeek/zeek 2517"""
    timestamps = bytes([1, 1, 8, 10]) + bytes(8)
    cut = pcap(capture_r(Connection(options=timestamps)), snap=54)

    log = conn_log(weir, capture(cut))

    assert pick(log, "orig_pkts", "resp_pkts") == [(5, 4)]
    assert pick(log, "orig_ip_bytes", "resp_ip_bytes", "missed_bytes") == [(265, 214, 11)]
    assert monitor(cut).of("data") == []


@pytest.mark.parametrize("cut", [False, True])
def test_a_pcapng_with_two_link_types(weir, capture, cut):
    """zeek/zeek 2339"""
    cooked = capture_r(Connection((CLIENT[0], 40001), link=headers.cooked_v2))
    records = timed([*capture_r(), *cooked])
    records[9:] = [record._replace(interface=1) for record in records[9:]]
    interfaces = [Interface(snap=1500), Interface(LINK_COOKED_V2, 65535)]
    whole = pcapng(records, interfaces=interfaces)

    result = weir("conf/flows.click", IN=capture(whole[:-10] if cut else whole), check=False)

    assert pick(result.records, "src_port", *PACKETS) == [(40000, 5, 4), (40001, 5 - cut, 4)]
    assert (result.returncode != 0) == cut
    if cut:
        assert str(len(pcapng(records[:-1], interfaces=interfaces))) in result.stderr


def test_nanosecond_times(weir, capture):
    """tbarbette/fastclick 418"""
    frame = headers.udp_frame(CLIENT, SERVER)
    records = [Record(frame, START + 999_999_999), Record(frame, START + 1_000_001_999)]

    assert pick(conn_log(weir, capture(records, nano=True)), "duration") == [0.000002]
