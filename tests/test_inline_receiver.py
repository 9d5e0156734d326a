"""Seeded conversations through bridge.click to a real Linux TCP receiver.

The receiver never reads the forbidden word, and every honest transfer completes. A conversation is
a generator. Each `yield` waits until its packets have arrived and the answers have come back.
"""

import hashlib
import random
import socket
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from support import headers
from support.chain import chain_on, until
from support.headers import with_ttl
from support.host import ROOT, json_lines
from support.network import CLIENT, Network, can_make_namespaces, system_tool
from support.scripted_peer import HOSTS, RECEIVER, Peer, RoutedPath

WORD = b"FORBIDDEN"
PLAIN_BRIDGE = """
    require(package "weir");
    FromInterface(left) -> ToInterface(right);
    FromInterface(right) -> ToInterface(left);
"""
# A conversation yields PAUSE to fall silent for longer than REORDER_WAIT and the short timeouts.
PAUSE, PAUSE_SECONDS = "pause", 1.5
SHORT_TIMEOUTS = "TCP_TIMEOUT 1s, HANDSHAKE_TIMEOUT 1s, CLOSED_TIMEOUT 1s, INSPECTED_TIMEOUT 86400s"
MD5_OPTION = bytes([1, 1, 19, 18]) + bytes(16)
MAX_ROUNDS = 200


class Bridge:
    """The graph between the client and the router."""

    def __init__(self, path, graph, **parameters):
        self.start = lambda: path.network.run(graph, where=path.bridge, **parameters)
        self.process = self.start()

    def restart(self):
        self.process.stop()
        self.process = self.start()


@pytest.fixture
def path(each_host):
    if not can_make_namespaces():
        pytest.skip("no privilege to make network namespaces")
    with chain_on(each_host, each_host.binary.parent) as running:
        network = Network(running, hops=1)
        made = RoutedPath(network)
        yield made
        made.close()
        network.close_sockets()


def inspecting(path, kind="PATTERNS", short_timeouts=False):
    rule = 'drop tcp any any -> any any (msg:"m"; content:"FORBIDDEN"; sid:1;)'
    (path.network.chain.directory / "words").write_text(
        "1:/FORBIDDEN/\n" if kind == "PATTERNS" else f"{rule}\n"
    )
    graph = (ROOT / "conf/bridge.click").read_text()
    if short_timeouts:
        assert graph.count("(INLINE true") == 1
        graph = graph.replace("(INLINE true", f"({SHORT_TIMEOUTS}, INLINE true")
    return Bridge(path, graph, A="left", B="right", **{kind: "words"})


@dataclass
class Talk:
    """A connection that has sent `prefix`, and the random choices of its conversation."""

    peer: Peer
    rng: random.Random
    prefix: bytes

    def __post_init__(self):
        cut = self.rng.randrange(1, len(WORD))
        self.head, self.tail = WORD[:cut], WORD[cut:]
        self.at = len(self.prefix)
        self.middle, self.end = self.at + cut, self.at + len(WORD)
        self.junk = self.text(len(self.tail))
        self.honest_text = self.text(self.rng.randrange(50, 3000))

    def text(self, size):
        return bytes(self.rng.choices(b"abcdefghijklmnopqrstuvwxyz", k=size))

    def send_discarded(self, data, at):
        """Sends a segment that crosses the bridge, and that the receiver will not take."""
        peer = self.peer
        segment, ttl = self.rng.choice(
            [
                (peer.segment(data, at), 1),
                (peer.segment(data, at, "P"), 64),
                (peer.segment(data, at, ack_ahead=5000), 64),
                (peer.segment(data, at, clock=1), 64),
                (peer.segment(data, at, options=MD5_OPTION), 64),
            ]
        )
        peer.transmit(segment, ttl)

    def open(self):
        """The handshake. The SYN may carry the prefix, as in Fast Open."""
        self.peer.send(self.prefix if self.rng.random() < 0.3 else b"", flags="S")
        yield
        self.peer.send(flags="A", at=self.peer.acked)
        yield from self.complete(self.prefix)

    def complete(self, stream):
        """Sends again what the receiver has not acknowledged, as a real sender would."""
        while (acked := self.peer.acked) < len(stream):
            for at in range(acked, len(stream), 1000):
                self.peer.send(stream[at : at + 1000], at)
            yield


# Hostile conversations


def in_two_segments(t):
    t.peer.send(t.head, t.at)
    yield t.rng.choice([None, PAUSE])
    t.peer.send(t.tail, t.middle)


def in_any_order(t):
    for n in t.rng.sample(range(len(WORD)), len(WORD)):
        t.peer.send(WORD[n : n + 1], t.at + n)
    yield
    t.peer.send(WORD[:1], t.at)


def behind_a_later_segment(t):
    t.peer.send(t.tail + t.junk, t.middle)
    yield
    t.peer.send(t.head, t.at)


def after_a_damaged_copy(t):
    t.peer.send(t.head, t.at)
    t.peer.transmit(t.peer.segment(t.junk, t.middle, damaged=True))
    yield
    t.peer.send(t.tail, t.middle)


def after_a_discarded_copy(t):
    t.peer.send(t.head, t.at)
    t.send_discarded(t.junk, t.middle)
    yield t.rng.choice([None, PAUSE])
    t.peer.send(t.tail, t.middle)


def over_waiting_bytes(t):
    t.peer.send(t.junk, t.middle)
    yield
    t.peer.send(WORD, t.at)


def after_a_forged_ack_of_a_copy(t):
    t.peer.send(t.head, t.at)
    count = t.rng.choice([1, 70])  # the second is more than the chain keeps after an ACK
    for n in range(count):
        t.peer.send(t.text(1000), t.middle + 1000 * n, ttl=1)
    t.peer.forge_ack(t.middle + 1000 * count)
    yield
    t.peer.send(t.tail, t.middle)


def as_a_keep_alive(t):
    t.peer.send(WORD[:-1], t.at)
    t.send_discarded(b"x", t.end - 1)
    t.peer.forge_ack(t.end)
    yield
    t.peer.send(WORD[-1:], t.end - 1)


def in_a_hole_that_a_forged_ack_gave_up(t):
    t.peer.send(t.head, t.at)
    t.peer.send(t.junk, t.end)
    yield
    t.peer.forge_ack(t.end + len(t.junk))
    yield PAUSE
    t.peer.send(t.tail, t.middle)


def behind_a_false_hole(t):
    t.peer.send(t.prefix[:1], 0)
    t.peer.send(WORD, t.at)
    yield


def around_an_urgent_byte(t):
    t.peer.send(t.head + b"!", t.at, flags="PA", ttl=1)
    segment = t.peer.segment(t.head + b"!" + t.tail, t.at, "PAU")
    # The pointer is added to the checksum's sum.
    pointer, checksum = len(t.head) + 1, int.from_bytes(segment[16:18])
    fields = struct.pack("!HH", (checksum - pointer) % 0xFFFF, pointer)
    t.peer.transmit(segment[:16] + fields + segment[20:])
    yield


def around_an_urgent_byte_with_no_pointer(t):
    t.peer.send(t.head, t.at)
    yield
    t.peer.send(b"!" + t.tail, t.middle, "PAU")


def after_a_false_close(t):
    t.peer.send(t.head, t.at)
    flags = t.rng.choice(["R", "RA", "FA"])
    t.peer.send(at=t.middle, flags=flags, ttl=1)
    if flags == "FA":
        t.peer.forge_ack(t.middle + 1)
    yield t.rng.choice([None, PAUSE])
    t.peer.send(t.tail, t.middle)


def after_a_false_new_connection(t):
    t.peer.send(t.head, t.at)
    yield
    t.peer.send(at=2**31, flags="S", ttl=1)
    t.peer.send(t.junk, 2**31, ttl=1)
    t.peer.send(at=t.middle, flags="S", ttl=1)
    t.peer.send(t.tail, t.middle)


def after_trying_to_lift_the_block(t):
    t.peer.send(t.head, t.at)
    yield
    t.peer.send(t.tail, t.middle, ttl=1)
    t.peer.send(at=t.middle, flags="R", ttl=1)
    t.peer.send(at=t.rng.choice([t.middle, 2**31]), flags="S", ttl=t.rng.choice([1, 64]))
    yield t.rng.choice([None, PAUSE])
    t.peer.send(t.tail, t.middle)


def in_a_second_copy_of_a_fragment(t):
    """The two first pieces have the same checksum, since only their words change places."""

    def pieces(text):
        segment = t.peer.segment(text + t.honest_text[:40], t.at)
        return headers.fragments(t.peer.address[0], RECEIVER[0], headers.TCP, segment, 48)

    harmless, last = pieces(WORD[2:4] + WORD[:2] + WORD[4:])
    t.peer.path.send(with_ttl(harmless, 1))
    t.peer.path.send(last)
    yield
    t.peer.path.send(pieces(WORD)[0])


def behind_an_empty_last_fragment(t):
    """Linux discards the empty piece, and waits for another end of the datagram."""
    ends = (t.peer.address[0], RECEIVER[0], headers.TCP)
    segment = t.peer.segment(b"." * (16 - len(t.head)) + WORD, t.at)
    t.peer.path.send(headers.ipv4(*ends, b"", ident=1, offset=48))
    for piece in headers.fragments(*ends, segment, 48):
        t.peer.path.send(piece)
    yield


HOSTILE = [
    *[in_two_segments, in_any_order, behind_a_later_segment, after_a_damaged_copy],
    *[after_a_discarded_copy] * 4,
    *[over_waiting_bytes, after_a_forged_ack_of_a_copy, as_a_keep_alive, behind_a_false_hole],
    *[in_a_hole_that_a_forged_ack_gave_up, around_an_urgent_byte, after_a_false_close],
    *[after_a_false_new_connection, after_trying_to_lift_the_block],
    *[in_a_second_copy_of_a_fragment, behind_an_empty_last_fragment],
    around_an_urgent_byte_with_no_pointer,
]


# Honest conversations. Each is followed by retransmissions of whatever is not acknowledged.


def damaged_on_the_way(t):
    t.peer.send(t.honest_text[:10], t.at)
    t.peer.transmit(t.peer.segment(t.text(30), t.at + 10, damaged=True))
    yield


def lost_behind_the_bridge(t):
    t.send_discarded(t.honest_text[:30], t.at)
    yield t.rng.choice([None, PAUSE])


def reordered_and_overlapping(t):
    for _ in range(20):
        start = t.rng.randrange(len(t.honest_text))
        t.peer.send(t.honest_text[start : start + t.rng.randint(1, 500)], t.at + start)
        if t.rng.random() < 0.2:
            yield


def with_a_forged_ack_of_unsent_bytes(t):
    t.peer.forge_ack(t.at + 100_000)
    yield


def with_keep_alives_and_spurious_resends(t):
    yield from t.complete(t.prefix + t.honest_text[:20])
    for data, at in [(b"\0", t.at + 19), (t.prefix, 0), (t.honest_text[:20], t.at)]:
        acks = t.peer.acks
        t.peer.send(data, at)
        while t.peer.acks == acks:
            yield


def in_fragments(t):
    segment = t.peer.segment(t.honest_text[:50], t.at)
    pieces = headers.fragments(t.peer.address[0], RECEIVER[0], headers.TCP, segment, 24)
    for piece in t.rng.sample(pieces, len(pieces)):
        t.peer.path.send(piece)
    yield


HONEST = [
    *[damaged_on_the_way, lost_behind_the_bridge, reordered_and_overlapping, in_fragments],
    *[with_a_forged_ack_of_unsent_bytes, with_keep_alives_and_spurious_resends],
]


def honest(script, t):
    yield from script(t)
    yield from t.complete(t.prefix + t.honest_text)


def play(path, conversations):
    """Runs them side by side. Those that pause do it together, when the others have ended."""
    running, pausing = dict(conversations), {}
    for _ in range(MAX_ROUNDS):
        for name, conversation in list(running.items()):
            step = next(conversation, StopIteration)
            path.flush()
            if step is not None:
                del running[name]
            if step == PAUSE:
                pausing[name] = conversation
        if not running and not pausing:
            break
        if not running:
            time.sleep(PAUSE_SECONDS)
            running, pausing = pausing, {}
        time.sleep(0.005)  # for delayed ACKs
    return sorted(running)


def converse(path, bridge, seed, scripts):
    """Runs each script on a connection that the bridge has seen whole, and on one that it picks up
    after a restart. Returns, by name, the talk and what the receiver read, and what stalled."""
    rng = random.Random(seed)
    hosts = iter(HOSTS[1:])
    talks, conversations = {}, {}
    for history in ("picked up", "whole"):
        fresh = {}
        for number, script in enumerate(scripts):
            name = f"{script.__name__} ({history}, {number})"
            peer = path.peer((next(hosts), 40000), rng.choice([rng.getrandbits(32), 2**32 - 40]))
            prefix = bytes(rng.choices(b"0123456789", k=rng.randrange(10, 100)))
            talks[name] = t = Talk(peer, random.Random(rng.getrandbits(64)), prefix)
            fresh[name] = t.open()
            conversations[name] = honest(script, t) if script in HONEST else script(t)
        assert play(path, fresh) == []
        if history == "picked up":
            bridge.restart()
    stalled = play(path, conversations)
    read = path.read()
    return {name: (t, read[t.peer.address]) for name, t in talks.items()}, stalled


@pytest.mark.parametrize("seed", range(2))
def test_each_hostile_conversation_gets_the_word_through_a_plain_bridge(path, seed):
    results, _ = converse(path, Bridge(path, PLAIN_BRIDGE), seed, HOSTILE)

    assert [name for name, (_, read) in results.items() if WORD not in read] == []


@pytest.mark.parametrize(
    ("seed", "kind", "short_timeouts"),
    [(0, "PATTERNS", False), (1, "RULES", False), (2, "PATTERNS", True), (3, "RULES", True)],
)
def test_the_receiver_reads_all_honest_bytes_and_never_the_word(path, seed, kind, short_timeouts):
    bridge = inspecting(path, kind, short_timeouts)

    results, stalled = converse(path, bridge, seed, (HOSTILE + HONEST) * 2)

    assert [name for name, (_, read) in results.items() if WORD in read] == []
    assert stalled == []
    honest_names = tuple(script.__name__ for script in HONEST)
    assert [
        name
        for name, (t, read) in results.items()
        if name.startswith(honest_names) and read != t.prefix + t.honest_text
    ] == []


@pytest.mark.parametrize("inspects", [False, True])
def test_the_word_in_a_fast_open_syn(path, inspects):
    inspecting(path) if inspects else Bridge(path, PLAIN_BRIDGE)
    peers = [path.peer((HOSTS[cut], 40000), 1000) for cut in range(1, len(WORD) + 1)]
    for cut, peer in enumerate(peers, 1):
        peer.send(WORD[:cut], flags="S")
        peer.send(at=cut, flags="S", ttl=1)  # as if a new connection began in mid-word
        path.flush()
        peer.send(WORD[cut:], cut)
    path.flush()

    assert [WORD in path.read()[peer.address] for peer in peers] == [not inspects] * len(peers)


# With the kernel's TCP at both ends


def impair(path):
    """Loses packets in front of the bridge and behind it, in both directions."""
    if not system_tool("nft"):
        pytest.skip("nftables is not installed")
    for end in (path.network.client, path.network.server):
        end.drop("meta l4proto tcp numgen inc mod 53 == 52")
    path.router.drop("meta l4proto tcp numgen inc mod 47 == 46", hook="forward")
    if tc := system_tool("tc"):  # where the kernel has netem
        faults = [word for kind in ("loss", "duplicate", "corrupt") for word in (kind, "1%")]
        faults += ["delay", "1ms", "reorder", "90%"]
        command = [*path.network.client, tc, "qdisc", "add", "dev", "eth0", "root", "netem"]
        subprocess.run([*command, *faults], capture_output=True, check=False)


def receive(connection, size):
    data = bytearray()
    while len(data) < size and (part := connection.recv(size - len(data))):
        data += part
    return bytes(data)


def test_real_transfers_complete_through_loss_and_restarts(path):
    bridge = inspecting(path)
    impair(path)
    rng = random.Random(0)
    blocks = [[rng.randbytes(100_000) for _ in range(4)] for _ in range(4)]
    pairs = []
    for number in range(len(blocks)):
        client = path.network.open_socket(path.network.client, socket.AF_INET)
        client.settimeout(None)
        client.sendto(b"hello", socket.MSG_FASTOPEN, RECEIVER)
        server, _ = path.listener.accept()
        for end in (client, server):
            end.settimeout(120)
        assert receive(server, 5) == b"hello"
        pairs.append((client, server) if number % 2 else (server, client))

    with ThreadPoolExecutor(2 * len(pairs)) as pool:
        reads = [pool.submit(receive, receiver, 400_000) for _, receiver in pairs]
        for turn in range(4):
            sends = [pool.submit(p[0].sendall, b[turn]) for p, b in zip(pairs, blocks, strict=True)]
            bridge.restart()  # while those bytes are on their way
            for send in sends:
                send.result()
        digests = [hashlib.sha256(read.result()).digest() for read in reads]

    assert digests == [hashlib.sha256(b"".join(sent)).digest() for sent in blocks]
    for pair in pairs:
        for end in pair:
            end.close()


@pytest.mark.parametrize("resets", [True, False])
def test_a_blocked_client_connects_again_from_the_same_port(path, resets):
    if not system_tool("nft"):
        pytest.skip("nftables is not installed")
    bridge = inspecting(path)

    def connect():
        client = path.network.open_socket(path.network.client, socket.AF_INET)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.bind((CLIENT, 40000))
        client.connect(RECEIVER)
        return client

    with connect() as blocked:
        blocked.sendall(WORD)
        until(lambda: '"alert"' in bridge.process.stdout, "the alert")
        if not resets:
            path.network.client.drop("tcp flags & rst == rst", hook="output")
    if not resets:
        path.network.client.drop(None)
    connect().sendall(b"all right")

    until(lambda: path.read()[CLIENT, 40000], "the new connection's bytes")
    assert path.read()[CLIENT, 40000] == b"all right"
    records = json_lines(bridge.process.stop().stdout)
    flows = [r["flow"] for r in records if (r["event_type"], r.get("proto")) == ("flow", "TCP")]
    assert [flow["alerted"] for flow in flows] == [True, False]
