"""The DAQ modules, loaded through the real libdaq by a client that calls them as Snort does."""

import os
import signal
import subprocess

import pytest

from support.captures import LINK_COOKED_V2, LINK_RAW_IP, MILLISECOND, SECOND, START, Record, pcap
from support.chain import until
from support.connection import Connection, capture_r, numbered
from support.headers import cooked_v2, ethernet, udp_frame
from support.monitor import pick

R = capture_r()
HELLO = 3


@pytest.fixture(params=[2, 3], ids=["daq2", "daq3"])
def chain(chain, request):
    chain.daq = request.param
    if not (chain.build / f"daq{chain.daq}-client").exists():
        pytest.skip("libdaq 3 is not on PKG_CONFIG_PATH")
    return chain


def test_the_module_loads_no_dpdk_library(chain):
    module = chain.build / f"daq{chain.daq}" / "daq_dpdkring.so"
    libraries = subprocess.run(["ldd", module], capture_output=True, text=True, check=True).stdout

    assert "libpcap" in libraries
    assert "librte" not in libraries


def test_packets_arrive_whole_with_their_times_and_flow(chain):
    graph, client = chain.judge(R, "--print")

    assert client.frames == chain.output("passed") == R
    times = [(START + n * MILLISECOND) / SECOND for n in range(9)]
    assert pick(client.packets, "time") == pytest.approx(times, abs=1e-6, rel=0)
    assert pick(client.packets, "ingress") == [0, 1, 0, 0, 1, 1, 0, 1, 0]
    assert pick(client.packets, "flow", "checked") == [(1, False)] * 9
    assert (graph.fates, graph.counters["copies"]) == ({"passed": 9}, 9)
    assert (client.stats["received"], client.stats["pass"]) == (9, 9)


def test_every_verdict(chain):
    words = ["pass", "block", "mask", "cut", "whitelist", "blacklist", "ignore", "retry"]
    sent = {
        word: udp_frame(("10.0.0.1", 1), ("10.0.0.2", 2), f"<{word}>".encode()) for word in words
    }

    graph, client = chain.judge(sent.values(), "-Q", *(f"{word}>={word}" for word in words))

    edited = [sent["mask"].replace(b"mask>", b"*****"), sent["cut"].removesuffix(b"cut>")]
    assert chain.output("passed") == [sent["pass"], *edited, sent["whitelist"], sent["ignore"]]
    assert chain.output("blocked") == [sent["block"], sent["blacklist"], sent["retry"]]
    assert graph.fates == {"passed": 5, "blocked": 3}
    counts = {"pass": 1, "block": 1, "replace": 2, "whitelist": 1, "blacklist": 1, "ignore": 1}
    assert client.stats == {"received": 8, "filtered": 0, "missed": 0, "injected": 0, **counts}


def test_a_passive_snort_can_neither_block_nor_edit(chain):
    chain.judge(R, "hello=blacklist", "world=mask", keywords="OFFLOAD true")

    assert chain.output("passed") == R


def test_an_edit_does_not_reach_a_clone(chain):
    more = "tee[1] -> ToDump(clones.pcap, SNAPLEN 0);"
    source = "FromCapture(in.pcap, STOP true, BURST 1) -> tee :: Tee"

    chain.judge(R, "-Q", "hello=mask", source=source, more=more)

    assert chain.output("clones") == R
    assert chain.output("passed")[HELLO].endswith(b"*****")


def test_injected_packets_take_their_place_and_side(chain, capture):
    graph = chain.run(
        """
        require(package "weir");
        FromCapture($IN, STOP true) -> FlowClassifier(PAINT true) -> snort :: ToSnort($SOCKET);
        judged :: FromSnort(snort) -> side :: PaintSwitch;
        judged[1] -> Discard;
        judged[2] -> side;
        side[0] -> ToDump(to_server.pcap);
        side[1] -> ToDump(to_client.pcap);
        """,
        IN=capture(R),
    )
    client = chain.client("-Q", "hello=forward", "hello=block", "world=reverse")

    assert (graph.wait().counters["injected"], client.wait().stats["injected"]) == (2, 2)
    assert chain.output("to_server") == [R[n] for n in (0, 2, 3, 5, 6, 8)]
    assert chain.output("to_client") == [R[n] for n in (1, 4, 5, 7)]


def test_more_injections_than_lent_buffers(chain):
    frames = [frame for c in numbered(3) for frame in capture_r(c)]

    chain.judge(frames, "-Q", *["hello=forward"] * 100)

    assert chain.output("injected") == [f for f in frames if b"hello" in f for _ in range(100)]


def test_a_filter_lets_other_packets_pass_unseen(chain):
    graph, client = chain.judge(R, "-Q", "--filter", "src port 80", "=block")

    assert graph.fates == {"passed": 5, "blocked": 4}
    assert (client.stats["received"], client.stats["filtered"]) == (4, 5)


def test_long_and_cut_frames(chain):
    c = Connection()
    frames = [c.client.send(bytes([n]) * size) for n in range(70) for size in (1994, 1995, 65000)]
    frames.append(frames[2] + bytes(10_000))

    graph, client = chain.judge(pcap(frames, snap=70_000), "--print", keywords="FAIL open")

    assert client.frames == frames[:-1]
    assert graph.fates == {"passed": 210, "bypassed": 1}


def test_a_short_snap_length_keeps_the_length_on_the_wire(chain):
    _, client = chain.judge(pcap(R, snap=56), "--print")

    assert pick(client.packets, "length", "wire_length")[HELLO] == (56, 59)


@pytest.mark.parametrize(("link", "wrap"), [(LINK_RAW_IP, bytes), (LINK_COOKED_V2, cooked_v2)])
def test_other_links_are_shown_as_ethernet(chain, link, wrap):
    frames = capture_r(Connection(link=wrap))

    _, client = chain.judge(pcap(frames, link=link), "-Q", "--print", "llo=cut", "world=mask")

    assert client.frames == [bytes(12) + frame[12:] for frame in R]
    edited = [frame.removesuffix(b"llo").replace(b"world", b"*****") for frame in frames]
    assert chain.output("passed") == edited


def test_a_count_leaves_the_rest_for_the_next_snort(chain):
    graph = chain.graph(R)

    first = chain.client("--print", "-n", "4").wait()
    second = chain.client("--print").wait()

    assert (first.frames, second.frames) == (R[:4], R[4:])
    assert graph.wait().fates == {"passed": 9}


def test_a_signal_stops_a_busy_snort_and_loses_nothing(chain):
    frames = [frame for c in numbered(100) for frame in capture_r(c)]
    frames[3] += b"pause"
    graph = chain.graph(frames)
    first = chain.client("--print", "pause=freeze")
    until(lambda: first.status("State") == "T")
    first.popen.terminate()
    first.popen.send_signal(signal.SIGCONT)
    first.wait()

    second = chain.client("--print").wait()

    assert 0 < len(first.frames) <= 64
    assert first.frames + second.frames == frames
    assert graph.wait().fates == {"passed": 900}


def test_an_idle_link_sleeps_and_a_signal_ends_it(chain):
    graph, feed = chain.piped_graph("WAIT false")
    client = chain.client("--print")
    graph.says("attached")
    feed.send(R)
    until(lambda: client.stdout.count("\n") == 9)

    until(lambda: graph.status("State") == client.status("State") == "S", "both to sleep")

    assert client.stop().stats["received"] == 9


def test_a_signal_ends_a_snort_that_has_no_graph(chain):
    client = chain.client()
    until(lambda: int(client.status("SigCgt"), 16) >> signal.SIGTERM - 1 & 1)

    assert client.stop().stats["received"] == 0


def test_snort_starts_first_and_outlives_two_graphs(chain):
    client = chain.client("--print", once=False)
    until(lambda: client.status("State") == "S")

    for _ in range(2):
        assert chain.graph(R).wait().fates == {"passed": 9}

    result = client.stop()
    assert result.frames == R + R
    assert pick(result.packets, "flow") == [1] * 9 + [2] * 9


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_a_daemon_attaches_before_it_gives_up_root(chain):
    graph = chain.graph(R)
    graph.says("waiting for Snort")

    assert chain.client("-D", "-u", "nobody").wait().stats["received"] == 9
    assert graph.wait().fates == {"passed": 9}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--daq-var=sockets=x"], "bad variable 'sockets'"),
        (["--daq-var=socket=" + "x" * 200], "1 to 107 bytes"),
        (["--filter=tcp port"], "bad filter"),
    ],
)
def test_bad_settings_are_refused_before_the_start(chain, arguments, message):
    client = chain.build / f"daq{chain.daq}-client"

    refused = chain.start([client, *chain.daq_options(), *arguments]).wait(1)

    assert message in refused.stderr
    assert refused.stderr.count("\n") == 1


def test_daq3_gets_decode_data_and_flow_messages(chain):
    frames = capture_r(Connection(link=lambda datagram: ethernet(datagram, vlans=[7])))
    late = Record(udp_frame(("10.0.0.3", 5), ("10.0.0.4", 6)), START + 500 * SECOND)
    parts = {
        "stages": "every :: EventDispatcher ->",
        "more": "AnnounceFlow(every.start, snort); AnnounceFlow(every.end, snort);",
    }

    _, client = chain.judge([*frames, late], "--print", keywords="METADATA checked", **parts)

    if chain.daq == 2:
        assert len(client.frames) == 10
        return
    flow = {"client": "::ffff:10.0.0.1", "ports": [40000, 80]}
    events = [line.get("event") for line in client.packets]
    packets = [line for line in client.packets if "frame" in line]
    assert client.packets[0] == {"event": "start", **flow, "packets": [0, 0]}
    assert client.packets[-2] == {"event": "end", **flow, "packets": [5, 4]}
    assert events.count("start") == events.count("end") == 2
    assert pick(packets, "offsets") == [[18, 38, 58]] * 9 + [[14, 34, 42]]
    assert pick(packets, "new", "reverse")[:3] == [(True, False), (False, True), (False, False)]
    assert pick(packets, "flow") == [1] * 9 + [2]
