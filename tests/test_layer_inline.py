"""Inline, what a generated layer has refused or not read never reaches the receiver."""

import struct

import pytest

from support.connection import CLIENT, SERVER, Connection
from support.headers import TCP, ethernet, fragments
from support.layers import through
from support.sctp import Association

BLOCKING = {"extra": "BlockFlow(hit);", "patterns": "1:/evil/", "classifier": "INLINE true"}


def test_a_message_bundled_behind_another_blocks_its_association(each_host):
    a = Association()
    opening = a.handshake()
    bundle = a.client.send(*a.client.data(b"good"), *a.client.data(b"evil"))

    assert through(each_host, "sctp", [*opening, bundle, bundle], **BLOCKING).passed == opening


def test_a_datagram_in_front_of_another_blocks_its_stream(each_host, modules):
    c = Connection(server=(SERVER[0], 7001))
    opening = c.handshake()
    inner = (Connection(("10.5.0.1", port), link=bytes).client.send(b"x") for port in (1, 2))
    segment = c.client.send(b"".join(b"\2" + struct.pack(">H", 0x4000 | len(x)) + x for x in inner))
    extra = 'first :: EventFilter(every.start, "src_port == 1"); BlockFlow(first);'

    seen = through(
        each_host, modules("toys"), [*opening, segment, segment], extra, classifier="INLINE true"
    )

    assert seen.passed == opening


def test_a_dropped_last_fragment_is_dropped_again(each_host, monitor):
    c = Connection()
    opening = c.handshake()
    segment = c.client.send(b"x" * 44 + b"evil")[34:]
    first, last = map(ethernet, fragments(CLIENT[0], SERVER[0], TCP, segment, 64))
    frames = [*opening, first, last, last, last]

    seen = through(each_host, "tcpip", frames, **BLOCKING)

    assert seen.passed == monitor(frames, **BLOCKING).passed == [*opening, first]
    assert seen.anomalies == ["fragment_blocked"] * 2


@pytest.mark.parametrize(("at", "flags"), [(2**30 + 100, "PA"), (3, "SA"), (1, "SF")])
def test_a_segment_that_is_not_read_is_dropped(each_host, at, flags):
    c = Connection()
    opening = [*c.handshake(), c.client.send(b"hi")]
    stray = c.client.send(b"evil", at=at, flags=flags)

    seen = through(each_host, "tcpip", [*opening, stray], classifier="INLINE true")

    assert (seen.passed, seen.anomalies) == (opening, ["out_of_window"])


@pytest.mark.parametrize("at", [1, 3])
def test_a_syn_that_is_not_read_passes_without_its_payload(each_host, at):
    c = Connection()
    opening = [*c.handshake(), c.client.send(b"hi")]
    bare, stray = (c.client.send(data, at=at, flags="S") for data in (b"", b"evil"))

    seen = through(each_host, "tcpip", [*opening, stray], classifier="INLINE true")

    assert (seen.passed, seen.anomalies) == ([*opening, bare + bytes(4)], ["out_of_window"])


def association_saying(*texts):
    a = Association()
    return a.handshake(), [frame for text in texts for frame in a.client.say(text)]


def test_an_early_message_that_changes_is_dropped(each_host):
    opening, (first, good) = association_saying(b"1", b"good")
    _, (_, evil) = association_saying(b"1", b"evil")

    seen = through(each_host, "sctp", [*opening, good, good, evil, first], **BLOCKING)

    assert (seen.dropped, seen.anomalies) == ([evil], ["overlap_conflict"])


def test_a_dropped_early_message_is_not_read_in_place_of_the_next_copy(each_host):
    opening, ours = association_saying(b"1", b"2", b"3", b"good")
    _, theirs = association_saying(b"1", b"2", b"3", b"evil")
    frames = [*opening, ours[1], ours[3], ours[0], ours[2], theirs[3]]

    seen = through(each_host, "sctp", frames, tcp="TCPReassembler(HOLES 1)", **BLOCKING)

    assert seen.dropped == [ours[3], theirs[3]]


@pytest.mark.parametrize(
    ("message", "anomaly"),
    [(b"\7\1x", "bad_message"), (b"\1\x82\0\0\0", "message_limit")],
    ids=["an unknown type", "a length of 32 MB"],
)
def test_nothing_passes_after_a_message_that_cannot_be_read(each_host, modules, message, anomaly):
    c = Connection(server=(SERVER[0], 7001))
    opening = [*c.handshake(), c.client.send(b"\1\2ok")]
    frames = [*opening, c.client.send(message), c.client.send(b"\1\4evil")]

    seen = through(each_host, modules("toys"), frames, classifier="INLINE true")

    assert (seen.passed, seen.anomalies) == (opening, [anomaly])
