"""The SCTP stack on scripted associations."""

import random
from functools import partial

import pytest

from support import sctp
from support.headers import udp_frame
from support.monitor import pick
from support.sctp import Association, chunk, parameter
from support.stacks import faults, follow, packet_counts, raised, sctp_messages

UP, DOWN = ("to_server", 0), ("to_client", 0)


@pytest.fixture
def run(weir):
    return partial(follow, weir, "sctp")


def test_streams_are_flows_within_their_association(each_host):
    a = Association()
    client, server = a.client, a.server
    frames = [
        *a.handshake(),
        client.send(*client.data(b"one", 1), *client.data(b"two", 2, ppid=46)),
        *client.say(b"in three fragments", 1, size=7),
        server.send(server.sack(), *server.data(b"urgent", 1, unordered=True)),
        *a.close(),
    ]

    seen = follow(each_host, "sctp", frames)

    assert sctp_messages(seen) == {
        ("to_server", 1): [b"one", b"in three fragments"],
        ("to_server", 2): [b"two"],
        ("to_client", 1): [b"urgent"],
    }
    assert pick(raised(seen, "sctp_stream.message"), "flow_id", "ssn", "ppid", "unordered") == [
        (2, 0, 0, False),
        (3, 0, 46, False),
        (2, 1, 0, False),
        (2, 0, 0, True),
    ]
    assert sorted(seen.streams.values()) == [b"onein three fragments", b"two", b"urgent"]
    assert packet_counts(seen) == [(8, 4)]
    assert [f["flow"]["state"] for f in seen.flows if f["flow_id"] == 1] == ["closed"]
    assert faults(seen) == []


@pytest.mark.parametrize("seed", range(4))
def test_any_order_and_any_repeats_give_the_same_messages(run, seed):
    rng = random.Random(seed)
    a = Association(tsns=(2**32 - 20, 2**32 - 1))
    opening, sent, frames = a.handshake(), {}, []
    for end, direction in ((a.client, "to_server"), (a.server, "to_client")):
        chunks = []
        for _ in range(30):
            stream, message = rng.randrange(3), rng.randbytes(rng.randint(1, 40))
            sent.setdefault((direction, stream), []).append(message)
            chunks += end.data(message, stream, size=11, unordered=rng.random() < 0.3)
        chunks += rng.sample(chunks, 20)
        rng.shuffle(chunks)
        frames += [end.send(*chunks[at : at + 3]) for at in range(0, len(chunks), 3)]
    rng.shuffle(frames)

    seen = run(opening + frames)

    assert sctp_messages(seen) == sent
    assert faults(seen) == []


@pytest.mark.parametrize("lost", range(3))
@pytest.mark.parametrize("acknowledged", [False, True])
def test_a_message_that_lost_a_fragment_is_left_out(run, lost, acknowledged):
    a = Association()
    frames = a.handshake()
    fragments = a.client.say(b"abcdef", size=2)
    del fragments[lost]
    frames += [*fragments, *a.client.say(b"whole", size=3)]
    frames += [a.server.send(a.server.sack())] * acknowledged

    assert sctp_messages(run(frames)) == {UP: [b"whole"]}


def test_an_association_is_followed_over_all_its_addresses(run):
    a = Association()
    a.client.other_hosts, a.server.other_hosts = ["10.0.1.1", "fd00::1"], ["fd00::2"]
    frames = a.handshake()
    paths = [("10.0.1.1", "10.0.0.2"), ("fd00::1", "fd00::2"), None]
    frames += [
        a.client.send(fragment, path=path)
        for fragment, path in zip(a.client.data(b"abcdef", size=2), paths, strict=True)
    ]
    frames.append(a.server.send(*a.server.data(b"back"), path=("fd00::2", "fd00::1")))

    seen = run(frames)

    assert sctp_messages(seen) == {UP: [b"abcdef"], DOWN: [b"back"]}
    assert packet_counts(seen) == [(5, 3)]
    addresses = pick(raised(seen, "sctp_parameter.address"), "address")
    assert addresses == a.client.other_hosts + a.server.other_hosts
    assert pick(raised(seen, "sctp_chunk.chunk"), "source")[4:6] == ["10.0.1.1", "fd00::1"]


def test_an_association_is_picked_up_in_the_middle_of_a_message(run):
    a = Association()
    frames = [*a.client.say(b"abcdef", size=2)[1:], *a.server.say(b"back"), *a.client.say(b"next")]

    seen = run(frames)

    assert sctp_messages(seen) == {UP: [b"next"], DOWN: [b"back"]}
    assert packet_counts(seen) == [(3, 1)]


def test_one_direction_is_enough(run):
    a = Association()
    frames = a.handshake()[::2] + a.client.say(b"abcdef", size=2)[::-1]

    seen = run(frames)

    assert sctp_messages(seen) == {UP: [b"abcdef"]}
    assert packet_counts(seen) == [(5, 0)]


@pytest.mark.parametrize("taken", [0, 1])
def test_a_repeated_init_may_have_two_answers(run, taken):
    offers = [Association(), Association(tags=(0xC1, 0x77), tsns=(1000, 2**31))]
    handshakes = [offer.handshake() for offer in offers]
    a = offers[taken]
    frames = [*handshakes[0][:2], *handshakes[1][:2], *handshakes[taken][2:]]

    seen = run([*frames, *a.client.say(b"up"), *a.server.say(b"down")])

    assert sctp_messages(seen) == {UP: [b"up"], DOWN: [b"down"]}
    assert packet_counts(seen) == [(4, 4)]


@pytest.mark.parametrize("handshake_is_seen", [True, False])
def test_a_restart_is_a_new_association(run, handshake_is_seen):
    old, new = Association(), Association(tags=(7, 8), tsns=(10, 20))
    frames = [*old.handshake(), *old.client.say(b"old")]
    # Without its handshake, it takes a packet from each end to show that the tags have changed.
    frames += new.handshake() if handshake_is_seen else [new.server.send(new.server.sack())]

    seen = run([*frames, *new.client.say(b"new"), *new.server.say(b"reply")])

    assert sctp_messages(seen) == {UP: [b"old", b"new"], DOWN: [b"reply"]}
    assert len(packet_counts(seen)) == 2


def test_a_forged_init_and_its_answer_leave_the_association_alone(run):
    a, forged = Association(), Association(tags=(7, 8), tsns=(10, 20))
    opening = a.handshake()
    first, last = a.client.say(b"attack", size=3)

    seen = run([*opening, first, *forged.handshake()[:2], last], patterns="1:/attack/")

    assert sctp_messages(seen) == {UP: [b"attack"]}
    assert seen.matches == [(1, "to_server", 6)]


def test_chunks_with_a_wrong_tag_are_not_read(run):
    a = Association()
    opening = a.handshake()
    forged = [*Association().client.data(b"forged"), chunk(sctp.ABORT)]

    seen = run([*opening, *(a.client.send(each, tag=9) for each in forged), *a.client.say(b"real")])

    assert sctp_messages(seen) == {UP: [b"real"]}
    assert pick(raised(seen, "sctp.wrong_tag"), "tag") == [9, 9]
    assert set(pick(seen.flows, "flow.state")) <= {"new", "established"}


@pytest.mark.parametrize("reflected", [0, 1])
def test_an_abort_closes_with_either_tag(run, reflected):
    a = Association()
    abort = a.server.send(
        chunk(sctp.ABORT, flags=reflected), tag=a.server.tag if reflected else None
    )

    assert pick(run([*a.handshake(), abort]).flows, "flow.state") == ["closed"]


def test_sctp_inside_udp(run):
    a = Association()
    frames = [
        udp_frame(("10.0.0.1", 9899), ("10.0.0.2", 9899), frame[34:])
        for frame in a.client.say(b"abcdef", size=2)
    ]

    seen = run(frames)

    assert sctp_messages(seen) == {UP: [b"abcdef"]}
    assert set(pick(seen.flows, "proto", "dest_port")) == {("SCTP", 5000)}


def test_a_match_spans_fragments_but_not_streams_and_blocks_the_association(each_host):
    a, other = Association(), Association(("10.0.0.3", 40000), tags=(7, 8))
    frames = [*a.handshake(), *a.client.say(b"ev", 1), *a.client.say(b"il", 2)]
    frames += a.client.say(b"so evil", 3, size=5)
    later = [*a.server.say(b"on another stream"), a.client.send(a.client.sack())]

    seen = follow(
        each_host,
        "sctp",
        [*frames, *later, *other.handshake()],
        "BlockFlow(hit);",
        patterns="1:/evil/",
        classifier="INLINE true",
    )

    assert seen.matches == [(1, "to_server", 7)]
    assert seen.dropped == [frames[-1], *later]


def test_filters_and_logs_have_the_fields(run):
    a = Association()
    frames = [
        *a.handshake(),
        *a.client.say(b"x", 1),
        *a.client.say(b"y", 2),
        *a.client.say(b"z", 2),
    ]
    extra = """
        sctp_stream :: LayerEvents(every.layer);
        second :: EventFilter(every.end, "sctp_stream.id == 2");
        FlowLog(second, events.json, WITH sctp_stream);
    """

    (record,) = run(frames, extra).of("flow")

    assert record["sctp_stream"] == {"id": 2, "messages_toserver": 2, "messages_toclient": 0}


def init_with(parameters):
    return chunk(sctp.INIT, bytes(range(1, 17)) + parameters)


@pytest.mark.parametrize(
    ("chunks", "layer"),
    [
        (b"", "sctp"),
        (b"\4\0", "sctp_chunk"),
        (b"\4\0\0\0", "sctp_chunk"),
        (b"\4\0\0\3", "sctp_chunk"),
        (b"\4\0\0\x09abcd", "sctp_chunk"),
        (chunk(sctp.HEARTBEAT) + b"\0\3\xff\xff", "sctp_chunk"),
        (chunk(sctp.INIT, bytes(15)), "sctp_chunk"),
        (chunk(sctp.SACK, b"ab"), "sctp_chunk"),
        (chunk(sctp.DATA, bytes(11), flags=3), "sctp_stream"),
        (init_with(b"\0\5\0\0"), "sctp_parameter"),
        (init_with(b"\0\5\0\x0c\1\2\3\4"), "sctp_parameter"),
        (init_with(parameter(6, b"four")), "sctp_parameter"),
    ],
)
def test_a_cut_or_lying_length_is_a_counted_error(run, chunks, layer):
    seen = run([Association().client.send(chunks)])

    assert faults(seen) == [layer]
    assert sctp_messages(seen) == {}
