"""Inline, a receiver gets only the bytes that were inspected, and honest segments get through."""

import struct
from functools import partial

import pytest

from support import headers
from support.captures import SECOND, START, Record, frames_of, pcap, timed
from support.connection import CLIENT, SERVER, TO_CLIENT, TO_SERVER, Connection, capture_r, numbered
from support.headers import with_ttl
from support.host import json_lines
from support.layers import through
from support.monitor import pick, streams_in

WORD = b"FORBIDDEN"
RULE = 'drop tcp any any -> any any (msg:"m"; content:"FORBIDDEN"; sid:1;)\n'
BLOCKING = {"extra": "BlockFlow(hit);", "patterns": "1:/FORBIDDEN/", "classifier": "INLINE true"}
KINDS = ("alert", "anomaly")


class Run:
    """What passed a shipped graph, and the actions in its log."""

    def __init__(self, records, passed):
        self.passed = passed
        kinds = {kind: [r for r in records if r["event_type"] == kind] for kind in KINDS}
        self.alerts = pick(kinds["alert"], "alert.action")
        self.anomalies = pick(kinds["anomaly"], "anomaly.event", "anomaly.action")


@pytest.fixture(params=["inline", "ips"])
def inline(request, each_host, capture, tmp_path):
    """Runs frames through a shipped inline graph."""
    (tmp_path / "PATTERNS").write_text("1:/FORBIDDEN/\n")
    (tmp_path / "RULES").write_text(RULE)
    variable = "PATTERNS" if request.param == "inline" else "RULES"

    def run(frames):
        graph = f"conf/{request.param}.click"
        result = each_host(graph, IN=capture(frames), PASSED="out.pcap", **{variable: variable})
        passed = list(frames_of((tmp_path / "out.pcap").read_bytes()))
        return Run(json_lines(result.stdout), passed)

    return run


def damaged(end, data, **keywords):
    end.bad_checksum = True
    frame = end.send(data, **keywords)
    end.bad_checksum = False
    return frame


def padded(frame, like):
    return frame.ljust(len(like), b"\0")


def in_vxlan(datagram):
    tunnel = struct.pack("!II", 0x08000000, 7 << 8) + headers.ethernet(datagram)
    return headers.udp_frame(("192.0.2.1", 50000), ("192.0.2.2", 4789), tunnel)


# Checksums


@pytest.mark.parametrize(("resent", "alerts"), [(b"all right", []), (WORD, ["blocked"])])
def test_the_copy_after_a_damaged_one_is_inspected(inline, resent, alerts):
    c = Connection()
    opening = c.handshake()
    rest = [c.client.send(resent), c.server.ack()]

    seen = inline([*opening, damaged(c.client, b"harmless!", at=0), *rest])

    assert seen.passed == opening + ([] if alerts else rest)
    assert (seen.alerts, seen.anomalies) == (alerts, [("bad_checksum", "blocked")])


def test_a_capture_with_checksum_offload_keeps_its_packets_and_alerts(inline):
    c = Connection()
    c.client.bad_checksum = True
    honest = [*c.handshake(), c.client.send(b"all right"), c.server.ack()]

    seen = inline([*honest, c.client.send(WORD)])

    assert (seen.passed, seen.alerts, seen.anomalies) == (honest, ["blocked"], [])


@pytest.mark.parametrize("with_length", [True, False])
def test_a_checksum_that_is_left_to_the_card_is_no_damage(inline, with_length):
    c = Connection()
    opening, frame = c.handshake(), c.client.send(b"all right")
    pseudo_header = frame[26:34] + struct.pack("!HH", headers.TCP, len(frame[34:]) * with_length)
    partial_sum = bytes(byte ^ 0xFF for byte in headers.checksum(pseudo_header))
    frames = [*opening, frame[:50] + partial_sum + frame[52:]]

    assert inline(frames).passed == frames


@pytest.mark.parametrize("acknowledged", [True, False])
def test_offload_of_data_segments_alone_keeps_its_alerts(inline, acknowledged):
    c = Connection()
    opening = c.handshake()

    seen = inline([*opening, damaged(c.client, WORD), *[c.server.ack()] * acknowledged])

    assert (seen.passed, len(seen.alerts)) == (opening, 1)


def test_a_checksum_that_is_required_drops_what_it_does_not_inspect(monitor):
    c = Connection()
    opening = c.handshake()
    options = BLOCKING | {"classifier": "INLINE true, CHECKSUM require"}

    assert monitor([*opening, damaged(c.client, WORD)], **options).passed == opening


# Retransmissions


@pytest.mark.parametrize("acknowledged", [False, True])
def test_a_resend_passes_only_if_it_is_the_same(inline, acknowledged):
    c = Connection()
    before = [*c.handshake(), c.client.send(b"harmless!"), *[c.server.ack()] * acknowledged]
    same = [c.client.send(b"less! And more", at=4), c.client.send(b"harmless!", at=0)]

    seen = inline([*before, c.client.send(WORD, at=0), *same])

    assert seen.passed == before + same
    assert seen.anomalies == [("overlap_conflict", "blocked")]


@pytest.mark.parametrize("load", ["one large stream", "acknowledged bytes"])
def test_other_flows_do_not_take_the_copy_that_a_resend_needs(unsanitized, capture, tmp_path, load):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"lost behind the chain")]
    if load == "one large stream":
        other = Connection(("10.0.0.9", 40000))
        frames += [*other.handshake(), *(other.client.send(bytes(60_000)) for _ in range(450))]
    else:
        for other in numbered(500):
            frames += [*other.handshake(), other.server.send(bytes(64_000)), other.client.ack()]
            frames.append(other.server.send(b"more"))
    frames.append(frames[3])
    (tmp_path / "words").write_text("1:/FORBIDDEN/\n")

    files = {"IN": capture(frames), "PATTERNS": "words", "PASSED": "out.pcap"}
    result = unsanitized("conf/inline.click", MEMORY="100MB", **files)

    assert list(frames_of((tmp_path / "out.pcap").read_bytes()))[-1] == frames[-1]
    assert result.of_type("anomaly") == []


def test_data_in_a_syn_is_held_to_its_value(inline):
    c = Connection()
    opening = [c.client.send(b"harmless!", flags="S"), c.server.send(flags="SA", ack=0)]

    assert inline([*opening, c.client.send(WORD, at=0)]).passed == opening


@pytest.mark.parametrize("hosts", [(CLIENT, SERVER), (("fd00::1", 40000), ("fd00::2", 80))])
def test_bytes_too_old_to_compare_are_cut_from_their_segment(inline, hosts):
    c = Connection(*hosts)
    before = [*c.handshake(), *(c.client.send(b"a" * 1024) for _ in range(65)), c.server.ack()]
    old, partly_old = c.client.send(WORD, at=0), c.client.send(WORD + b"aaa", at=1024 - len(WORD))

    seen = inline([*before, old, partly_old])

    assert seen.passed[len(before) :] == [
        padded(c.client.send(at=0), old),
        padded(c.client.send(b"aaa", at=1024), partly_old),
    ]
    assert set(seen.anomalies) == {("unverified_resend", "allowed")}


@pytest.mark.parametrize("closed", [False, True])
def test_a_keep_alive_passes_without_its_byte(inline, closed):
    c = Connection()
    before = [*c.handshake(), c.client.send(b"FORBIDDE?", flags="FA" if closed else "PA")]
    before.append(c.server.ack())
    keep_alive = c.client.send(b"N", at=c.client.sent - 1)

    seen = inline([*before, keep_alive])

    assert seen.passed == [*before, padded(c.client.send(at=c.client.sent - 1), keep_alive)]
    assert seen.anomalies == []


def test_a_keep_alive_in_a_tunnel_is_blanked_and_moved_out_of_the_window(inline):
    c = Connection(link=in_vxlan)
    before = [*c.handshake(), c.client.send(b"FORBIDDE?"), c.server.ack()]

    seen = inline([*before, c.client.send(b"N", at=8)])

    assert seen.passed == [*before, c.client.send(b"\0", at=8 - 2**30)]


# Holes


def test_a_hole_that_was_acknowledged_is_never_filled(inline):
    c = Connection()
    before = [*c.handshake(), c.client.send(b"later", at=9), c.server.ack()]
    filler = c.client.send(WORD, at=0)

    seen = inline([*before, filler])

    assert seen.passed == [*before, padded(c.client.send(at=0), filler)]
    assert seen.anomalies == [("gap", "allowed"), ("unverified_resend", "allowed")]


def test_an_ack_of_bytes_that_never_passed_opens_no_hole(monitor):
    c = Connection()
    frames = [*c.handshake(), c.server.ack(5000), c.client.send(b"cd", at=2)]
    frames.append(c.client.send(b"ab", at=0))

    seen = monitor(timed(frames, step=2 * SECOND), **BLOCKING)

    assert (seen.passed, seen.streams) == (frames, {TO_SERVER: b"abcd"})


def test_after_a_restart_bytes_behind_an_acknowledged_hole_are_inspected_at_once(inline):
    c = Connection()
    before = [c.client.send(b"old", at=0), c.server.ack(100)]

    seen = inline([*before, c.client.send(WORD, at=100)])

    assert (seen.passed, seen.alerts) == (before, ["blocked"])


@pytest.mark.parametrize("anchor", [{"data": b"x"}, {"flags": "S"}])
def test_early_bytes_do_not_pass_while_the_receiver_may_have_no_hole(inline, anchor):
    c = Connection()
    first = c.client.send(**anchor)

    seen = inline([first, c.client.send(WORD, at=100)])

    assert seen.passed == [first]
    assert seen.anomalies[0] == ("unverified_hole", "blocked")


def test_forged_acks_cannot_skip_once_around_the_sequence_numbers(monitor):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"FORBI")]
    for step in range(1, 257):
        frames += [c.client.send(b"x", at=step * 2**24 + 4), c.server.ack()]
    frames.append(c.client.send(b"DDEN"))

    assert frames[-1] not in monitor(frames, **BLOCKING).passed


# What receivers read in different ways, or the chain cannot read


def urgent(frame, pointer):
    checksum = (int.from_bytes(frame[50:52]) - pointer) % 0xFFFF
    return frame[:50] + struct.pack("!HH", checksum, pointer) + frame[54:]


@pytest.mark.parametrize("pointer", [5, 0])
def test_urgent_data_stays_in_line(inline, monitor, pointer):
    c = Connection()
    opening = c.handshake()
    frames = [*opening, urgent(c.client.send(b"FORB!IDDEN", flags="PAU"), pointer)]

    seen = inline(frames)

    assert seen.passed == [*opening, c.client.send(b"FORB!IDDEN", at=0)]
    assert seen.anomalies == [("urgent_data", "allowed")]
    assert monitor(frames).anomalies == ["urgent_data"]


def test_a_reset_passes_without_its_payload(inline):
    c = Connection()
    opening = c.handshake()
    reset = c.client.send(WORD, flags="RA")

    assert inline([*opening, reset]).passed[-1] == padded(c.client.send(at=0, flags="RA"), reset)


@pytest.mark.parametrize("acknowledged", [False, True])
def test_no_bytes_pass_after_a_fin(inline, acknowledged):
    c = Connection()
    before = [*c.handshake(), c.client.send(b"FORB"), c.client.fin()]
    before += [c.server.ack()] * acknowledged

    seen = inline([*before, c.client.send(b"IDDEN", at=4)])

    assert (seen.passed, seen.anomalies) == (before, [("data_after_fin", "blocked")])


def test_a_stream_closes_before_its_fin_passes(monitor):
    c = Connection()
    before = [*c.handshake(), c.client.send(b"hello")]
    fins = [c.client.send(at=3, flags="FA"), c.client.fin()]

    seen = monitor([*before, *fins], "BlockFlow(every.close);", classifier="INLINE true")

    assert (seen.passed, seen.anomalies) == (before, ["out_of_window"])


def test_a_flow_is_blocked_at_the_chains_depth(monitor):
    c = Connection()
    before = [*c.handshake(), c.client.send(b"12345")]

    seen = monitor([*before, c.client.send(WORD)], tcp="TCPReassembler(DEPTH 5)", **BLOCKING)

    assert (seen.passed, seen.anomalies) == (before, ["depth_reached"])


def test_a_payload_that_was_not_captured_does_not_pass(inline):
    c = Connection()
    opening = c.handshake()
    cut = [c.client.send(b"and then " + WORD), headers.udp_frame(CLIENT, SERVER, bytes(30))]

    seen = inline(pcap([*opening, *cut], snap=60))

    assert (seen.passed, seen.anomalies) == (opening, [("truncated_payload", "blocked")] * 2)


def test_a_packet_that_cannot_be_decoded_does_not_pass(inline):
    c = Connection()
    sound = c.client.send(WORD)
    arp = headers.ethernet(bytes(28), ethertype=0x0806)
    broken = [
        headers.ethernet(sound[14:], vlans=[0] * 40),
        sound[:46] + b"\x10" + sound[47:],
        sound[:14] + b"\x41" + sound[15:],
    ]

    seen = inline([arp, *broken])

    assert seen.passed == [arp]
    names = ["too_many_layers", "bad_transport_header", "bad_ip_header"]
    assert seen.anomalies == [(name, "blocked") for name in names]


# Fragments


def pieces(text, port=CLIENT[1]):
    message = headers.udp((CLIENT[0], port), SERVER, text.ljust(32, b"."))
    return headers.fragments(CLIENT[0], SERVER[0], headers.UDP, message, 24)


def framed(datagrams):
    return [headers.ethernet(datagram) for datagram in datagrams]


def test_an_id_may_be_used_again_after_an_ordinary_datagram(inline):
    frames = framed([*pieces(b"one"), *pieces(b"two")])

    assert inline(frames).passed == frames


@pytest.mark.parametrize("trick", ["ttl", "delay", "address", "checksum"])
def test_a_piece_that_the_receiver_may_have_missed_cannot_be_replaced(inline, trick):
    first, last = framed(pieces(b"harmless!"))
    first = {
        "ttl": first[:14] + with_ttl(first[14:], 1),
        "address": bytes(6) + first[6:],
        "checksum": first[:24] + bytes(2) + first[26:],
    }.get(trick, first)
    later = START + (31 if trick == "delay" else 0) * SECOND

    seen = inline([first, Record(last, later), *framed(pieces(WORD)[:1])])

    assert (seen.passed, seen.anomalies) == ([first, last], [("fragment_blocked", "blocked")])


@pytest.mark.parametrize("hosts", [(CLIENT, SERVER), (("fd00::1", 40000), ("fd00::2", 80))])
def test_an_empty_last_piece_leaves_the_receiver_with_the_others(inline, hosts):
    (src, _), (dst, _) = hosts
    first, last = headers.fragments(src, dst, headers.UDP, headers.udp(*hosts, b"...." + WORD), 16)
    if headers.is_ipv6(src):
        empty = headers.ipv6(src, dst, headers.IPV6_FRAGMENT, last[40:48])
    else:
        empty = headers.ipv4(src, dst, headers.UDP, b"", ident=1, offset=16)

    seen = inline(framed([empty, first, last]))

    assert seen.passed == framed([empty, first])
    assert seen.anomalies == [("fragment_blocked", "blocked")]


@pytest.mark.parametrize("protocol", [headers.TCP, 60])
def test_a_first_ipv6_piece_without_its_transport_header_cannot_be_replaced(inline, protocol):
    src, dst = ("fd00::1", 40000), ("fd00::2", 80)
    options = struct.pack("!BBBB12x", headers.TCP, 1, 1, 12) if protocol == 60 else b""
    message = options + headers.tcp(src, dst, 1, 1, "A", b"harmless!")
    frames = framed(headers.fragments(src[0], dst[0], protocol, message, 16))

    seen = inline([*frames, frames[0]])

    assert (seen.passed, seen.anomalies) == (frames, [("fragment_blocked", "blocked")])


def test_pieces_that_disagree_never_make_a_datagram(inline):
    one, other = framed(pieces(b"harmless!")), framed(pieces(WORD))

    seen = inline([one[0], other[0], one[1], one[1]])

    assert seen.passed == [one[0], other[0]]
    assert seen.anomalies == [("fragment_conflict", "blocked"), ("fragment_blocked", "blocked")]


def test_a_false_last_piece_does_not_hide_the_true_end(inline):
    first, last = framed(pieces(WORD))
    far = headers.ethernet(headers.ipv4(CLIENT[0], SERVER[0], 17, b"x", ident=1, offset=800))

    assert inline([far, first, last]).passed == [far, first]


def test_a_datagram_that_was_given_up_cannot_be_finished(monitor):
    first, last = framed(pieces(WORD))

    frames = timed([first, last], step=61 * SECOND)

    assert monitor(frames, classifier="INLINE true").passed == [first]


def test_an_evicted_datagram_cannot_be_finished(monitor):
    first, last = framed(pieces(WORD))
    flood = [
        headers.ethernet(headers.ipv4("10.7.0.1", SERVER[0], 17, bytes(1400), ident=n, more=True))
        for n in range(20)
    ]

    seen = monitor([first, *flood, last], classifier="INLINE true, FRAGMENT_MEMORY 20K")

    assert seen.dropped == [last]


# Reused ports


def blocked_connection():
    c = Connection()
    return c, c.handshake(), c.client.send(WORD)


@pytest.mark.parametrize("ending", ["reset", "silence", "challenge"])
def test_a_new_connection_may_use_the_ports_of_a_blocked_one(inline, ending):
    old, opening, attack = blocked_connection()
    new = Connection(client_isn=70_000_000, server_isn=90_000_000).exchange(b"all", b"right")
    if ending == "challenge":
        new = [new[0], old.server.ack(0), old.client.send(at=0, flags="R"), *new]

    seen = inline([*opening, attack, *[old.client.rst()] * (ending == "reset"), *new])

    assert (seen.passed, seen.alerts, seen.anomalies) == (opening + new, ["blocked"], [])


def test_the_next_connection_is_inspected_too(inline):
    _, opening, attack = blocked_connection()
    new = Connection(client_isn=7, server_isn=9)

    seen = inline([*opening, attack, *new.handshake(), new.client.send(WORD)])

    assert (len(seen.passed), seen.alerts) == (6, ["blocked"] * 2)


def ended_connection(ending, **options):
    """The frames of a connection that is reset, blocked or left open, and those that pass."""
    c = Connection(**options)
    passed = [*c.handshake(), c.client.send(b"hello"), c.server.ack()]
    if ending == "reset":
        passed.append(c.client.rst())
    return passed + [c.client.send(WORD)] * (ending == "blocked"), passed


def fast_open(data, accepted, **options):
    """A SYN with data, the same without, and the rest of their connection."""
    c = Connection(client_isn=70_000_000, server_isn=90_000_000, **options)
    bare, syn = c.client.send(flags="S"), c.client.send(data, flags="S")
    rest = [c.server.send(flags="SA", ack=len(data) * accepted)]
    rest += [c.client.ack() if accepted else c.client.send(data, at=0)]
    rest += [c.client.send(b"DEN"), c.server.send(b"reply"), *c.close()]
    return syn, padded(bare, syn), rest


ENDINGS = ["reset", "blocked", "open"]


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("accepted", [False, True])
def test_fast_open_on_used_ports_passes_without_its_data(inline, ending, accepted):
    old, passed = ended_connection(ending)
    syn, bare, rest = fast_open(b"GAR", accepted)

    assert inline([*old, syn, *rest]).passed == [*passed, bare, *rest]


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("accepted", [False, True])
@pytest.mark.parametrize("data", [WORD, b"FORBID"])
def test_fast_open_data_on_used_ports_is_inspected(inline, ending, accepted, data):
    old, passed = ended_connection(ending)
    syn, bare, rest = fast_open(data, accepted)
    harmless = 2 if data != WORD else 0 if accepted else 1

    seen = inline([*old, syn, *rest])

    assert seen.passed == [*passed, bare, *rest[:harmless]]
    assert seen.alerts == ["blocked"] * (1 + (ending == "blocked"))


@pytest.mark.parametrize("ending", ENDINGS)
def test_fast_open_on_used_ports_in_a_tunnel_loses_only_its_syn(inline, ending):
    old, passed = ended_connection(ending, link=in_vxlan)
    syn, _, rest = fast_open(b"GAR", accepted=True, link=in_vxlan)

    assert inline([*old, syn, *rest]).passed == passed + rest


def test_fast_open_on_used_ports_passes_a_tracker(monitor):
    old, _ = ended_connection("reset")
    syn, bare, rest = fast_open(b"GAR", accepted=True)

    seen = monitor([*old, syn, *rest], classifier="INLINE true", tcp="TCPTracker", events=[])

    assert (seen.passed, len(seen.flows)) == ([*old, bare, *rest], 2)


@pytest.mark.parametrize("accepted", [False, True])
def test_fast_open_follows_a_block_where_only_one_direction_passes(inline, accepted):
    old, new = Connection().client, Connection(client_isn=70_000_000).client
    first = old.send(flags="S")
    bare, syn = new.send(flags="S"), new.send(b"all", flags="S")
    rest = [new.ack() if accepted else new.send(b"all", at=0), new.send(b" right"), new.fin()]

    seen = inline(timed([first, old.send(WORD), syn, *rest], step=SECOND))

    assert seen.passed == [first, padded(bare, syn), *rest]


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_answer_to_another_syn_does_not_accept_fast_open_data(monitor, ending):
    old, _ = ended_connection(ending)
    c = Connection(client_isn=70_000_000, server_isn=90_000_000)
    syn, syn_ack, ack = c.handshake()
    attack = c.client.send(WORD)
    frames = [*old, syn, c.client.send(b"fill", at=-4, flags="S"), syn_ack, ack, attack]

    assert attack not in monitor(frames, **BLOCKING | {"patterns": "1:/^(hello)?FORB/"}).passed


@pytest.mark.parametrize("blocked", [False, True])
@pytest.mark.parametrize("reset", [False, True])
def test_a_sender_cannot_end_its_own_flow_in_mid_word(inline, blocked, reset):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"FORB")]
    rest = c.client.send(b"IDDEN")
    frames += [rest] * blocked + [c.client.send(at=4, flags="R")] * reset
    frames += [c.client.send(at=2**31, flags="S"), c.client.send(b"x", at=2**31)]
    frames += [c.client.send(at=4, flags="S"), rest]

    seen = inline(timed(frames, step=2 * SECOND))

    assert rest not in seen.passed
    assert seen.alerts == ["blocked"]


def test_a_syn_does_not_pass_a_block_that_every_connection_would_get(monitor):
    syns = [Connection(client_isn=isn).client.send(flags="S") for isn in (1, 1, 2)]

    seen = monitor(syns, "BlockFlow(every.start);", classifier="INLINE true")

    assert (seen.passed, pick(seen.flows, "flow.pkts_toserver")) == ([], [2, 1])


def test_ports_are_reused_where_only_one_direction_passes(monitor):
    def half(isn):
        client = Connection(client_isn=isn).client
        return [client.send(flags="S"), client.ack(), client.send(b"hello"), client.fin()]

    frames = [*half(1000), *half(2**31)]

    seen = monitor(timed(frames, step=SECOND), **BLOCKING)

    assert (seen.passed, list(seen.streams.values())) == (frames, [b"hello"] * 2)


def test_where_only_one_direction_passes_a_syn_does_not_split_a_word(inline):
    client = Connection().client
    frames = [client.send(flags="S"), client.send(b"FORB")]
    rest = [client.send(at=4, flags="S"), client.send(b"IDDEN", at=4)]

    seen = inline(timed(frames + rest, step=2 * SECOND))

    assert (seen.passed, seen.alerts) == (frames, ["blocked"])


def test_where_only_one_direction_passes_a_blocked_client_may_connect_again(inline):
    old, new = Connection().client, Connection(client_isn=70_000_000).client
    syn = old.send(flags="S")
    again = [new.send(flags="S"), new.ack(), new.send(b"all right"), new.fin()]

    seen = inline(timed([syn, old.send(WORD), old.rst(), *again], step=SECOND))

    assert (seen.passed, seen.alerts) == ([syn, *again], ["blocked"])


# False starts. The receiver reads from offset 0, and never gets the frames that lie before it.


def false_starts():
    c = Connection()
    syn, syn_ack, ack = c.handshake()
    reset = c.client.send(flags="R")
    early_syn, far_syn = (c.client.send(at=at, flags="S") for at in (-4, -(2**30)))
    filled_syn, filler = (c.client.send(b"fill", at=-4, flags=flags) for flags in ("S", "P"))
    early_syn_ack = c.server.send(at=-4, flags="SA")
    reply_filler = c.server.send(b"fill", at=-4)
    from_client = {
        "a SYN with data after the handshake": [syn, syn_ack, ack, filled_syn],
        "a SYN with data before the answer": [syn, far_syn, filled_syn, syn_ack],
        "a SYN with data first": [filled_syn, syn, syn_ack],
        "a SYN and data before the answer": [syn, early_syn, filler, syn_ack],
        "a SYN first": [early_syn, syn, far_syn, filler, syn_ack],
        "data first": [filler, syn, syn_ack],
        "a SYN-ACK from the client": [syn, syn_ack, c.client.send(at=-4, flags="SA"), filler],
        "a reset and a SYN": [syn, syn_ack, ack, reset, early_syn, filler],
    }
    from_server = {
        "a SYN-ACK with data": [syn, syn_ack, c.server.send(b"fill", at=-4, flags="SA"), ack],
        "a SYN-ACK and data": [syn, syn_ack, early_syn_ack, reply_filler, ack],
        "a SYN-ACK and data first": [syn, early_syn_ack, reply_filler, syn_ack, ack],
        "a SYN-ACK and an ACK first": [
            *[syn, early_syn_ack, c.server.send(at=-4, flags="A"), syn_ack, reply_filler, ack]
        ],
    }
    return [
        pytest.param([*frames, end.send(WORD, at=0, ack=0)], [syn, syn_ack], id=name)
        for end, cases in ((c.client, from_client), (c.server, from_server))
        for name, frames in cases.items()
    ]


@pytest.mark.parametrize(("frames", "handshake"), false_starts())
def test_no_bytes_can_be_put_in_front_of_the_receivers_stream(monitor, frames, handshake):
    seen = monitor(frames, **BLOCKING | {"patterns": "1:/^FORBIDDEN/"})

    assert any(frame not in seen.passed for frame in [*handshake, frames[-1]])


def two_syns(refusal, taken):
    """A client tries two initial numbers, and the server answers the one at the index `taken`."""
    tries = [Connection(), Connection(client_isn=70_000_000)]
    frames = [tries[0].client.send(flags="S"), *[tries[0].server.rst()] * (refusal and taken)]
    frames += [tries[1].client.send(flags="S"), *tries[taken].exchange(b"all", b"right")[1:]]
    return frames


@pytest.mark.parametrize("refusal", [False, True])
@pytest.mark.parametrize("taken", [0, 1])
def test_either_of_two_syns_may_be_answered(inline, refusal, taken):
    frames = two_syns(refusal, taken)

    seen = inline(frames)

    assert (seen.passed, seen.anomalies) == (frames, [])


# The same on the generated TCP/IP stack


@pytest.fixture
def generated(each_host):
    return partial(through, each_host, "tcpip")


@pytest.mark.parametrize(("frames", "handshake"), false_starts())
def test_the_generated_stack_has_no_false_starts(generated, monitor, frames, handshake):
    options = BLOCKING | {"patterns": "1:/^FORBIDDEN/"}

    passed = generated(frames, **options).passed

    assert any(frame not in passed for frame in [*handshake, frames[-1]])
    assert passed == monitor(frames, **options).passed


@pytest.mark.parametrize("refusal", [False, True])
@pytest.mark.parametrize("taken", [0, 1])
def test_the_generated_stack_lets_either_of_two_syns_be_answered(generated, refusal, taken):
    frames = two_syns(refusal, taken)

    seen = generated(frames, **BLOCKING)

    assert (seen.passed, seen.anomalies) == (frames, [])
    assert seen.streams == {TO_SERVER: b"all", TO_CLIENT: b"right"}


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("accepted", [False, True])
def test_the_generated_stack_lets_fast_open_use_old_ports(generated, ending, accepted):
    old, passed = ended_connection(ending)
    syn, bare, rest = fast_open(b"GAR", accepted)

    seen = generated([*old, syn, *rest], **BLOCKING)

    assert seen.passed == [*passed, bare, *rest]
    assert pick(seen.flows, "flow.pkts_toserver")[1:] == [5]


@pytest.mark.parametrize("ending", [*ENDINGS, "closed"])
def test_the_generated_stack_inspects_the_next_connection(generated, ending):
    old, passed = (capture_r(),) * 2 if ending == "closed" else ended_connection(ending)
    new = Connection(client_isn=70_000_000, server_isn=90_000_000)
    harmless = [*new.handshake(), new.client.send(b"FORBID")]

    seen = generated([*old, *harmless, new.client.send(b"DEN")], **BLOCKING)

    assert seen.passed == passed + harmless


def test_the_generated_stack_lets_no_sender_lift_its_block(generated):
    c, opening, attack = blocked_connection()
    syn = c.client.send(at=-4, flags="S")

    seen = generated([*opening, attack, syn, c.client.send(b"fill", at=-4), attack], **BLOCKING)

    assert seen.passed == [*opening, syn]


# Where a stream starts and ends, passive too


@pytest.mark.parametrize("jump", [900_000_000, -900_000_000])
def test_a_corrupt_number_in_the_first_segment_makes_no_gap(monitor, jump):
    c = Connection()
    frames = [c.client.send(b"hello"), c.server.ack(), *c.close()]

    seen = monitor([c.client.send(b"xx", at=jump, ack=0), *frames])

    assert sorted(seen.streams.values()) == [b"hello", b"xx"]


@pytest.mark.parametrize("cut", [9, 4], ids=["in the earlier one", "across both"])
def test_swapped_first_segments_are_inspected_inline(inline, cut):
    client, text = Connection().client, WORD + b"harmless!"
    frames = [client.send(text[cut:], at=cut), client.send(text[:cut], at=0)]

    seen = inline(frames)

    assert (seen.passed, seen.alerts) == (frames[:1], ["blocked"])


@pytest.mark.parametrize("classifier", ["", "INLINE true"])
@pytest.mark.parametrize("order", ["ba", "cba", "cab", "Aba", "bAa", "bRa"])
def test_a_stream_that_is_picked_up_out_of_order_is_whole(monitor, classifier, order):
    c = Connection()
    parts = {"a": b"one ", "b": b"two ", "c": b"six "}
    frames = {key: c.client.send(part, ack=0) for key, part in parts.items()}
    frames |= {"A": c.server.ack(0), "R": c.server.send(b"reply", ack=0)}
    frames = [frames[key] for key in order]

    seen = monitor(frames, classifier=classifier, patterns="1:/one two/\n2:/two/\n3:/reply/")

    assert seen.passed == frames
    assert seen.streams[TO_SERVER] == b"one two " + b"six " * ("c" in order)
    assert seen.streams.get(TO_CLIENT) == (b"reply" if "R" in order else None)
    assert sorted(pick(seen.alerts, "alert.signature_id")) == [1, 2] + [3] * ("R" in order)
    assert (len(seen.flows), seen.anomalies, seen.holes) == (1, [], [])


def test_earlier_bytes_that_come_too_late_to_inspect_are_reported(monitor):
    client = Connection().client
    frames = [client.send(b"a" * 1024, at=9 + 1024 * n) for n in range(65)]

    assert monitor([*frames, client.send(WORD, at=0)]).anomalies == ["data_before_start"]


@pytest.mark.parametrize("classifier", ["", "INLINE true"])
@pytest.mark.parametrize("other_isn", [4000, 6000, 3_000_000_000])
@pytest.mark.parametrize("taken", [0, 1])
def test_either_of_two_syn_acks_may_be_taken(monitor, classifier, other_isn, taken):
    tries = [Connection(), Connection(server_isn=other_isn)]
    frames = [frame for c in tries for frame in c.handshake()[:2]]
    frames += tries[taken].exchange(b"hello", b"world!")[2:]

    seen = monitor(frames, classifier=classifier)

    assert seen.streams == {TO_SERVER: b"hello", TO_CLIENT: b"world!"}
    assert (seen.passed, seen.anomalies) == (frames, [])
    assert pick(seen.flows, "flow.state") == ["closed"]


@pytest.mark.parametrize("jumps", [[900_000_000], [5_000_000], [300_000_000, 900_000_000]])
@pytest.mark.parametrize("goes_on", [False, True])
def test_a_lone_jump_is_not_believed(each_host, monitor, capture, tmp_path, jumps, goes_on):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"hello")]
    frames += [c.client.send(b"x", at=jump) for jump in jumps]
    c.client.sent = 5
    if goes_on:
        frames += [c.client.send(b" there"), *c.close()]
    text = b"hello" + b" there" * goes_on

    each_host("conf/streams.click", IN=capture(frames), OUT="out")

    assert (tmp_path / "out" / TO_SERVER).stat().st_size == len(text)
    assert streams_in(tmp_path / "out") == {TO_SERVER: text}
    seen = monitor(frames)
    assert seen.anomalies == ["out_of_window"] * len(jumps)
    assert pick(seen.flows, "flow.state") == ["closed" if goes_on else "established"]


@pytest.mark.parametrize("witness", ["acknowledged", "continued"])
def test_a_jump_that_is_confirmed_is_a_gap(monitor, witness):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"hello"), c.client.send(b"x", at=5_000_000)]
    frames.append(c.server.ack() if witness == "acknowledged" else c.client.send(b"y"))

    assert pick(monitor(frames).holes, "offset", "length") == [(5, 5_000_000 - 5)]


# A passive chain that verifies, and the generated TCP/IP stack


@pytest.fixture(params=[("match", "PATTERNS"), ("ids", "RULES")], ids=["match", "ids"])
def passive(request, each_host, capture, tmp_path):
    """Returns the anomalies that a shipped passive graph finds in frames."""
    (tmp_path / "PATTERNS").write_text("1:/FORBIDDEN/\n")
    (tmp_path / "RULES").write_text(RULE)
    graph, variable = request.param

    def run(frames):
        result = each_host(f"conf/{graph}.click", IN=capture(frames), **{variable: variable})
        return [event for event, _ in Run(json_lines(result.stdout), []).anomalies]

    return run


@pytest.mark.parametrize(
    ("at", "resend", "expected"),
    [
        (4, b"harmless!", []),
        (0, b"say harmless! ok", []),
        (4, b"harmless! ok and more", []),
        (4, WORD, ["overlap_conflict"]),
        (0, b"say " + WORD + b" ok", ["overlap_conflict"]),
        (2, b"y " + WORD + b" o", ["overlap_conflict"]),
        (4, b"FORBI", ["unverified_resend"]),
        (9, b"DDEN ok", ["unverified_resend"]),
    ],
)
def test_a_passive_graph_records_a_resend_that_it_has_not_read(passive, at, resend, expected):
    c = Connection()
    frames = [*c.handshake(), *map(c.client.send, [b"say ", b"harmless!", b" ok"])]

    assert passive([*frames, c.client.send(resend, at=at)]) == expected


def test_a_passive_graph_records_other_bytes_in_place_of_a_damaged_copy(passive):
    c = Connection()
    frames = [*c.handshake(), damaged(c.client, b"harmless!"), c.client.send(WORD, at=0)]

    assert passive(frames) == ["overlap_conflict"]


def test_a_passive_graph_ignores_a_resend_that_the_receiver_no_longer_needs(passive):
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"harmless!"), c.server.ack(), c.client.send(b"next")]

    assert passive([*frames, c.client.send(b"FORBI", at=0), c.client.send(b"!next", at=8)]) == []


def test_a_passive_graph_compares_the_resends_of_many_streams_at_once(passive):
    connections = numbered(50)
    pieces = [b"%03d" % number for number in range(100)]
    frames = [frame for c in connections for frame in c.handshake()]
    frames += [c.client.send(piece) for piece in pieces for c in connections]
    frames += [c.client.send(p, at=3 * n) for n, p in enumerate(pieces) for c in connections]

    assert passive([*frames, connections[7].client.send(b"bad", at=0)]) == ["overlap_conflict"]


def test_a_passive_chain_that_verifies_reads_the_sound_copy_and_reports_a_change(monitor):
    c = Connection()
    frames = [*c.handshake(), damaged(c.client, b"harmless!"), c.client.send(WORD, at=0)]
    frames += [c.client.send(WORD, at=0), c.client.send(b"different", at=0)]

    seen = monitor(frames, tcp="TCPReassembler(VERIFY true)")

    assert (seen.passed, seen.streams) == (frames, {TO_SERVER: WORD})
    assert seen.anomalies == ["bad_checksum", "overlap_conflict"]


def test_the_generated_stack_holds_each_offset_to_one_value(each_host):
    c = Connection()
    before = [*c.handshake(), c.client.send(b"harmless!"), c.server.ack()]
    keep_alive = c.client.send(b"?", at=8)
    frames = [*before, c.client.send(WORD, at=0), keep_alive, damaged(c.client, b"junk", at=9)]

    seen = through(each_host, "tcpip", [*frames, c.client.send(WORD, at=9)], **BLOCKING)

    assert seen.passed == [*before, padded(c.client.send(at=8), keep_alive)]
    assert (seen.anomalies, len(seen.alerts)) == (["overlap_conflict", "bad_checksum"], 1)


def test_the_generated_stack_inspects_swapped_first_segments(each_host):
    client = Connection().client
    frames = [client.send(b"IDDEN", at=4), client.send(b"FORB", at=0)]

    assert through(each_host, "tcpip", frames, **BLOCKING).passed == frames[:1]


def test_the_generated_stack_begins_a_new_connection_only_when_it_is_answered(each_host):
    c = Connection()
    start = [*c.handshake(), c.client.send(b"FORB"), c.client.send(at=4, flags="R")]
    forged = [c.client.send(at=4, flags="S"), c.client.send(b"IDDEN", at=4)]
    honest = Connection(client_isn=2**31, server_isn=2**30).exchange(b"IDDEN", b"fine")

    assert forged[1] not in through(each_host, "tcpip", start + forged, **BLOCKING).passed
    assert through(each_host, "tcpip", start + honest, **BLOCKING).passed == start + honest
