"""Halfback on scripted traffic."""

import pytest

from support.captures import SECOND, START, Record
from support.connection import Connection
from support.middlebox import through

COUNTERS = ["resent", "long_flows", "skipped", "memory"]


@pytest.fixture
def halfback(each_host):
    def run(frames, keywords="", more=""):
        element = f"Halfback(all.packet, WAIT 1s{keywords})"
        return through(each_host, element, frames, COUNTERS, stages="TCPTracker ->", more=more)

    return run


def flight(count, **numbers):
    """A connection, its handshake, and segments of 1,000 bytes from the server."""
    c = Connection(**numbers)
    return c, c.handshake(), [c.server.send(bytes([n]) * 1000) for n in range(count)]


@pytest.mark.parametrize("isn", [5000, 2**32 - 4500])
def test_each_ack_resends_the_newest_segment_until_they_meet(halfback, isn):
    c, handshake, data = flight(10, server_isn=isn)
    frames = [*handshake, *data, *(c.client.ack(n * 1000) for n in range(1, 11))]

    effect = halfback(frames)

    assert (effect.passed, effect.sent) == (frames, data[:4:-1])
    assert (effect.handlers["resent"], effect.handlers["memory"]) == (5, 0)


def test_the_rest_go_after_the_wait(halfback):
    c, handshake, data = flight(4)
    late = Record(c.client.ack(1000), START + 2 * SECOND)

    effect = halfback([*handshake, *data, c.client.ack(1000), late])

    assert (effect.sent, effect.handlers["memory"]) == ([data[3], data[1], data[2]], 0)


def test_an_unanswered_syn_ack_is_resent(halfback):
    c, handshake, _ = flight(0)
    late = Record(c.client.ack(), START + 2 * SECOND)

    assert halfback([*handshake[:2], late]).sent == [handshake[1]]


def test_no_segment_is_resent_twice(halfback):
    c, handshake, data = flight(3)
    acks = [c.client.ack(0)] * 10

    assert halfback([*handshake, *data, *acks, *data, *acks]).sent == data[::-1]


@pytest.mark.parametrize(("count", "resent"), [(4, 1), (5, 0)])
def test_it_leaves_a_flow_that_passes_the_threshold(halfback, count, resent):
    c, handshake, data = flight(count)

    effect = halfback([*handshake, *data, c.client.ack(0)], ", THRESHOLD 4000")

    assert (len(effect.sent), effect.handlers["long_flows"]) == (resent, 1 - resent)
    assert (effect.handlers["memory"] > 0) == resent


def test_it_leaves_a_flow_that_was_picked_up(halfback):
    c, _, data = flight(3)

    assert halfback([*data, c.client.ack(0)]).sent == []


def test_copies_keep_to_the_memory_cap(halfback):
    c, handshake, data = flight(10)

    effect = halfback([*handshake, *data, *[c.client.ack(0)] * 10], ", MEMORY 4KB")

    assert (effect.sent, effect.handlers["skipped"]) == (data[2::-1], 7)


def test_a_reset_frees_the_copies(halfback):
    c, handshake, data = flight(3)

    effect = halfback([*handshake, *data, c.client.rst()])

    assert (effect.sent, effect.handlers["memory"]) == ([], 0)


def test_what_another_subscriber_drops_is_not_resent(halfback):
    c, handshake, data = flight(1)

    effect = halfback([*handshake, *data, c.client.ack(0)], more="DropPacket(all.packet);")

    assert (effect.sent, effect.handlers["memory"]) == ([], 0)
