"""Snorts that die, freeze, lag or do not belong, and graphs that die."""

import fcntl
import itertools
import os
import random
import signal
import socket
import stat
import struct
import termios
import threading
from pathlib import Path

import pytest

from support.chain import until
from support.connection import capture_r, numbered
from support.headers import udp_frame

R = capture_r()
WINDOW = 512
FAILURES = [("open", "bypassed"), ("closed", "dropped")]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


def counted(numbers):
    """Frames of one flow that end with their number."""
    head = udp_frame(("10.0.0.1", 1), ("10.0.0.2", 2), bytes(4))[:-4]
    return [head + struct.pack("!I", number) for number in numbers]


@pytest.mark.parametrize(("fail", "fate"), FAILURES)
def test_a_live_graph_without_snort(chain, fail, fate):
    assert chain.graph(R, f"WAIT false, FAIL {fail}").wait().fates == {fate: 9}


@pytest.mark.parametrize("fail", ["open", "closed"])
def test_the_next_snort_is_shown_what_a_crashed_one_held(chain, fail):
    frames = counted(range(3000))
    frames[0] += b"evil"
    frames[1] += b"fatal"
    graph = chain.graph(frames, f"FAIL {fail}")

    chain.client("-Q", "evil=block", "fatal=crash").wait(-signal.SIGKILL)
    second = chain.client("-Q", "--print").wait()

    assert graph.wait().fates == {"blocked": 1, "passed": 2999}
    assert second.frames == chain.output("passed") == frames[1:]


def test_a_frozen_snort_holds_back_a_file(chain):
    frames = [frame for c in numbered(1000) for frame in capture_r(c)]
    frames[0] += b"pause"
    graph = chain.graph(frames, "CAPACITY 100, TIMEOUT 10ms")
    client = chain.client("pause=freeze")
    until(lambda: (client.status("State"), graph.status("State")) == ("T", "S"))

    client.popen.send_signal(signal.SIGCONT)

    assert graph.wait().fates == {"passed": 9000}


def test_a_full_queue_drops_and_counts_on_a_live_source(chain):
    graph, feed = chain.piped_graph("WAIT false, CAPACITY 100, TIMEOUT 1h, FAIL open")
    client = chain.client("--print", "--filter", "udp")
    graph.says("attached")
    client.popen.send_signal(signal.SIGSTOP)
    until(lambda: client.status("State") == "T")

    feed.send(counted(range(250)))
    until(lambda: graph.status("State") == "S" and not unread(feed))
    client.popen.send_signal(signal.SIGCONT)
    until(lambda: len(chain.output("passed")) == 100)
    feed.close()

    assert graph.wait().fates == {"passed": 100, "dropped": 150}
    assert graph.counters["overflows"] == client.wait().stats["missed"] == 150


def unread(feed):
    return struct.unpack("I", fcntl.ioctl(feed.pipe, termios.FIONREAD, bytes(4)))[0]


@pytest.mark.parametrize(("fail", "fate"), FAILURES)
def test_a_frozen_snort_is_dismissed_and_comes_back(chain, fail, fate):
    graph, feed = chain.piped_graph(f"WAIT false, TIMEOUT 500ms, FAIL {fail}")
    client = chain.client("-Q", "--print", "hello=freeze", "hello=mask")
    graph.says("attached")

    feed.send(R[3:])
    graph.says("dismissed: no verdict for 500 ms")
    client.popen.send_signal(signal.SIGCONT)
    graph.says("attached", times=2)
    feed.send(R[:3])
    until(lambda: chain.output("passed")[-3:] == R[:3])
    feed.close()

    assert graph.wait().fates == {fate: 6, "passed": 3}
    assert client.wait().frames == [R[3], *R[:3]]
    assert chain.output("passed") == (R[3:] if fail == "open" else []) + R[:3]


@pytest.mark.parametrize("keywords", ["WAIT true, FAIL open", "WAIT false, TIMEOUT 10ms"])
def test_a_hundred_restarts_under_load(chain, keywords):
    graph, feed = chain.piped_graph(keywords)
    done = threading.Event()
    bursts = itertools.count()

    def load():
        while not done.wait(0.002):
            first = next(bursts) * 50
            feed.send(counted(range(first, first + 50)))

    loader = threading.Thread(target=load, daemon=True)
    loader.start()
    endings = [[signal.SIGKILL], [signal.SIGSTOP, signal.SIGKILL], [signal.SIGTERM]]
    choose = random.Random(1)
    descriptors = []
    for _ in range(100):
        attached = graph.stderr.count("attached")
        client = chain.client("-Q", "=mask", "\x07=reverse")
        graph.says("attached", times=attached + 1)
        descriptors.append(len(list(Path(f"/proc/{graph.popen.pid}/fd").iterdir())))
        for number in choose.choice(endings):
            done.wait(choose.uniform(0, 0.015))
            client.popen.send_signal(number)
        assert client.popen.wait() in (0, -signal.SIGKILL), client.stderr
    last = chain.client("-Q", once=False)
    done.set()
    loader.join()
    feed.close()

    counters, passed = graph.wait().counters, chain.output("passed")
    assert counters["sent"] == next(bursts) * 50
    assert counters["passed"] > 0
    assert (counters["uninspected"] == 0) == ("WAIT true" in keywords)
    assert passed == sorted(set(passed))
    assert max(descriptors) <= descriptors[0] + 2
    if "WAIT true" in keywords:
        assert (len(passed), counters["in_flight"]) == (counters["sent"], 0)
    assert last.popen.poll() is None


def test_snort_outlives_a_killed_graph_whose_socket_is_then_reused(chain):
    graph, _ = chain.piped_graph()
    client = chain.client("--print", once=False)
    graph.says("attached")

    graph.popen.kill()
    graph.wait(-signal.SIGKILL)
    (chain.directory / "in.pcap").unlink()

    assert chain.graph(R).wait().fates == {"passed": 9}
    assert client.stop().frames == R
    assert not chain.socket.exists()


def test_a_second_graph_and_a_second_snort_are_refused(chain):
    graph, feed = chain.piped_graph()
    first = chain.client()
    graph.says("attached")

    second = chain.client().wait(1)
    rival = chain.run(
        'require(package "weir"); Idle -> FlowClassifier -> snort :: ToSnort($SOCKET)'
    )

    assert second.stderr.endswith("the graph is set for SNORTS 1, and has no seat left\n")
    assert second.stderr.count("\n") == 1
    assert "in use by another process" in rival.wait(1).stderr
    feed.send(R)
    feed.close()
    assert (graph.wait().counters["refusals"], first.wait().stats["received"]) == (1, 9)


def test_readers_of_copies_must_be_passive(chain):
    chain.graph(R, "SNORTS 2, SHARE copy").says("waiting")

    assert "must be passive" in chain.client("-Q").wait(1).stderr


@pytest.mark.parametrize(
    ("hello", "reason"),
    [
        (b"riew" + struct.pack("<I", 99), "speaks version 99 and the graph version 3"),
        (b"riew" + struct.pack("<II", 3, 7), "DPDKs whose rings differ"),
        (b"GET / HTTP/1.1", "does not speak"),
    ],
)
def test_a_mismatch_is_named_in_one_line(chain, hello, reason):
    graph = chain.graph(R)
    graph.says("waiting for Snort")
    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as silent,
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as caller,
    ):
        silent.connect(str(chain.socket))
        caller.connect(str(chain.socket))
        caller.send(hello)

        assert reason.encode() in caller.recv(1000)
        chain.client().wait()

    assert graph.wait().fates == {"passed": 9}
    assert graph.stderr.count(reason) == 1


def test_the_socket_is_private(chain):
    chain.graph(R).says("waiting for Snort")

    assert stat.S_IMODE(chain.socket.stat().st_mode) == 0o600


@needs_root
@pytest.mark.parametrize(
    ("keywords", "admitted"),
    [("", False), ("USER nobody", True), ("GROUP 65534", True), ("USER 1, GROUP 1", False)],
)
def test_only_the_configured_user_or_group_gets_in(chain, keywords, admitted):
    chain.socket.parent.chmod(0o755)
    client = chain.client("-u", "nobody")
    until(lambda: client.status("Uid") != "0")

    chain.graph(R, keywords)

    if admitted:
        assert client.wait().stats["received"] == 9
    else:
        assert client.wait(1).stderr.endswith("Permission denied\n")
