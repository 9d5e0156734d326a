"""Streams that are cut, reordered, repeated, overlapped and lost, against a plain model."""

import random
import re

import pytest

from support.captures import MICROSECOND, timed
from support.connection import Connection
from support.monitor import pick

CONNECTIONS = 25
PATTERNS = {1: b"abcab", 2: b"cccc"}
PATTERN_FILE = b"".join(b"%d:/%s/\n" % item for item in PATTERNS.items())


class Receiver:
    """The model: a dictionary from offset to byte."""

    def __init__(self, overlap):
        self.last_wins = overlap == "last"
        self.bytes = {}
        self.delivered = 0

    def take(self, at, data):
        for offset, byte in enumerate(data, at):
            if offset >= self.delivered and (self.last_wins or offset not in self.bytes):
                self.bytes[offset] = byte
        while self.delivered in self.bytes:
            self.delivered += 1

    def stream(self):
        """With zeros in its holes. No pattern has a zero, so none matches across one."""
        return bytes(self.bytes.get(at, 0) for at in range(max(self.bytes, default=-1) + 1))


def text(rng, length):
    return bytes(rng.choices(b"abc", k=length))


def segments(rng, faults):
    """One direction's (offset, data) pairs, in the order in which they are sent."""
    stream = text(rng, rng.choice([1, 40, 600, 6000]))
    longest = max(rng.choice([3, 60, 1460]), len(stream) // 40)
    pieces, at = [], 0
    while at < len(stream):
        pieces.append((at, stream[at : at + rng.randint(1, longest)]))
        at += len(pieces[-1][1])

    if "lose" in faults:
        pieces = [piece for piece in pieces[:-1] if rng.random() > 0.15] + pieces[-1:]
    for _ in range(rng.randrange(len(pieces) + 1)):
        at = rng.randrange(len(stream))
        resent = stream[at : at + rng.randint(1, 2 * longest)]
        if "conflict" in faults:
            resent = text(rng, len(resent))
        pieces.insert(
            rng.randrange(len(pieces) + 1), rng.choice([rng.choice(pieces), (at, resent)])
        )

    displacement = rng.choice([0, 3, len(pieces)])
    keys = [n + rng.uniform(0, displacement) for n in range(len(pieces))]
    return [piece for _, piece in sorted(zip(keys, pieces, strict=True))]


def interleave(rng, sequences):
    turns = [iterator for items in sequences for iterator in [iter(items)] * len(items)]
    rng.shuffle(turns)
    return [next(turn) for turn in turns]


def conversation(rng, port, overlap, faults):
    """The frames of one connection, and what the model received from each end."""
    hosts = rng.choice([("10.0.0.1", "10.0.0.2"), ("2001:db8::1", "2001:db8::2")])
    isns = [rng.choice([rng.randrange(2**32), 2**32 - rng.randint(1, 50)]) for _ in hosts]
    c = Connection((hosts[0], port), (hosts[1], 80), client_isn=isns[0], server_isn=isns[1])
    models = {end: Receiver(overlap) for end in (c.client, c.server)}

    frames = c.handshake()
    sends = [[(end, *piece) for piece in segments(rng, faults)] for end in models]
    for end, at, data in interleave(rng, sends):
        frames.append(end.send(data, at=at, ack=models[end.peer].delivered))
        models[end].take(at, data)
    if rng.random() < 0.7:
        frames += c.close()
    return frames, models


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("overlap", "faults"),
    [
        ("first", ""),
        ("first", "lose"),
        ("first", "conflict"),
        ("last", "conflict"),
        ("first", "conflict and lose"),
        ("last", "conflict and lose"),
    ],
)
def test_streams_and_matches_are_the_models_at_any_burst(monitor, seed, overlap, faults):
    rng = random.Random(f"{seed} {overlap} {faults}")
    made = [conversation(rng, 2000 + n, overlap, faults) for n in range(CONNECTIONS)]
    frames = timed(interleave(rng, [frames for frames, _ in made]), step=10 * MICROSECOND)
    streams = {end: model.stream() for _, models in made for end, model in models.items()}
    options = {"tcp": f"TCPReassembler(OVERLAP {overlap})", "patterns": PATTERN_FILE}

    seen = monitor(frames, burst=1, **options)

    assert seen.streams == {end.stream_name: stream for end, stream in streams.items()}
    assert sorted(pick(seen.holes, "file", "offset", "length")) == sorted(
        (end.stream_name, hole.start(), len(hole[0]))
        for end, stream in streams.items()
        for hole in re.finditer(b"\0+", stream)
    )
    where = ("src_port", "dest_port", "alert.signature_id", "stream_offset")
    assert sorted(pick(seen.alerts, *where)) == sorted(
        (end.address[1], end.peer.address[1], number, match.start() + len(pattern))
        for end, stream in streams.items()
        for number, pattern in PATTERNS.items()
        for match in re.finditer(b"(?=%s)" % pattern, stream)
    )
    assert len(seen.flows) == CONNECTIONS
    assert ("overlap_conflict" in seen.anomalies) == ("conflict" in faults)

    assert monitor(frames, burst=32, **options) == seen
    assert monitor(frames, burst=500, env={"WEIR_STRESS": str(seed + 1)}, **options) == seen


@pytest.mark.parametrize("seed", range(3))
def test_damaged_frames_are_all_accounted_for(monitor, seed):
    rng = random.Random(seed)
    made = [conversation(rng, 2000 + n, "first", "conflict")[0] for n in range(CONNECTIONS)]
    frames = [bytearray(frame) for frame in interleave(rng, made)]
    for frame in rng.sample(frames, len(frames) // 3):
        frame[rng.randrange(12, min(len(frame), 74))] = rng.randrange(256)
        del frame[rng.choice([len(frame), rng.randrange(1, len(frame))]) :]
    frames = list(map(bytes, frames))
    options = {"tcp": "TCPTracker", "classifier": "CAPACITY 64", "events": ["start", "end"]}

    seen = monitor(frames, read=["flows.packets"], **options)

    assert seen.passed == frames
    assert seen.counters == {"flows.packets": len(frames)}
    assert sorted(pick(seen.of("end"), "flow_id")) == pick(seen.of("start"), "flow_id")
    assert monitor(frames, burst=1, read=["flows.packets"], **options) == seen
