"""ToSnort and FromSnort: metadata, offload, bypass, several Snorts, and the ready graphs."""

import subprocess

import pytest

from support.captures import frames_of
from support.connection import Connection, capture_r, numbered
from support.daemon import IS_ROOT
from support.headers import UDP, ethernet, fragments, udp
from support.host import ROOT
from support.monitor import REQUIRE, pick
from support.network import CLIENT

R = capture_r()
CURL_TIMED_OUT = 28


def long_flow():
    """It outlasts the window, so that the first verdict comes back while packets still wait."""
    c = Connection()
    return [*c.handshake(), *(c.client.send(b"%d" % n) for n in range(3000)), *c.close()]


def with_a_bad_checksum():
    c = Connection()
    frames = [*c.handshake(), c.client.send(b"good")]
    c.client.bad_checksum = True
    return [*frames, c.client.send(b"bad")]


@pytest.mark.parametrize(
    ("setting", "shown"),
    [
        ("off", [(1, False)] * 5),
        ("checked", [(0, True)] * 4 + [(1, False)]),
        ("thesis", [(1, True)] * 4 + [(1, False)]),
    ],
)
def test_metadata(chain, setting, shown):
    graph, client = chain.judge(with_a_bad_checksum(), "--print", keywords=f"METADATA {setting}")

    assert pick(client.packets, "flow", "checked") == shown
    assert graph.fates == {"passed": 5}


def test_inline_a_packet_that_the_thesis_snort_cannot_place_is_dropped(chain):
    graph, _ = chain.judge(with_a_bad_checksum(), "-Q", keywords="METADATA thesis")

    assert (graph.fates, graph.counters["strays"]) == ({"passed": 4, "dropped": 1}, 1)


def test_offloaded_checksums_are_never_flagged_and_never_split_a_flow(chain):
    c = Connection()
    c.client.bad_checksum = True

    graph, client = chain.judge(capture_r(c), "-Q", "--print", keywords="METADATA thesis")

    assert set(pick(client.packets, "ingress", "checked", "flow")) == {(0, False, 1), (1, True, 0)}
    assert graph.fates == {"passed": 9}


@pytest.mark.parametrize(("verdict", "output"), [("whitelist", "passed"), ("blacklist", "blocked")])
def test_offload_spares_snort_and_keeps_the_order(chain, verdict, output):
    frames = long_flow()

    graph, client = chain.judge(frames, "-Q", "--print", f"={verdict}", keywords="OFFLOAD true")

    assert chain.output(output) == frames
    assert graph.counters["offloaded"] == len(frames) - len(client.frames) > 2000
    assert client.frames[-3:] == frames[-3:]


@pytest.mark.parametrize("missed", [1, 3])
def test_a_connection_whose_syn_snort_missed_is_not_offloaded(chain, missed):
    graph, _ = chain.judge(long_flow()[missed:], "-Q", "=whitelist", keywords="OFFLOAD true")

    assert graph.fates == {"passed": 3006 - missed}


def test_without_offload_snort_sees_everything(chain):
    graph, _ = chain.judge(long_flow(), "-Q", "=whitelist")

    assert graph.fates == {"passed": 3006}


def test_depth(chain):
    graph, client = chain.judge(R, "--print", keywords=f"DEPTH {sum(map(len, R[:4]))}")

    assert (client.frames, chain.output("passed")) == (R[:4], R)
    assert (graph.fates, graph.counters["skipped"]) == ({"passed": 4, "bypassed": 5}, 5)


@pytest.mark.parametrize(("skip", "seen"), [("true", 9 + 3), ("false", 27)])
def test_bypass_by_scope_and_by_event(chain, skip, seen):
    tls = capture_r(Connection(server=("10.0.0.2", 443)))
    other = Connection(client=("10.0.0.9", 9)).exchange(b"a", b"b")
    (chain.directory / "patterns.txt").write_text("1:/hello/\n")
    parts = {
        "stages": 'TCPReassembler -> tls :: EventDispatcher(SCOPE "port 443") '
        "-> every :: EventDispatcher ->",
        "more": "IgnoreFlow(tls.start); IgnoreFlow(hit); "
        "hit :: StreamMatch(every.data, PATTERNS patterns.txt);",
    }

    _, client = chain.judge(tls + R + other, keywords=f"SKIP_IGNORED {skip}", **parts)

    assert client.stats["received"] == seen
    assert chain.output("passed") == tls + R + other


def test_two_readers_each_see_every_packet(chain):
    graph = chain.graph(R, "SNORTS 2, SHARE copy")
    clients = [chain.client("--print") for _ in range(2)]

    assert [client.wait().frames for client in clients] == [R, R]
    assert (graph.wait().counters["copies"], chain.output("passed")) == (9, R)


def test_two_snorts_split_flows_and_their_fragments(chain):
    frames = []
    for c in numbered(64):
        ends = c.client.address, c.server.address
        pieces = fragments(ends[1][0], ends[0][0], UDP, udp(*ends[::-1], bytes(40)), 16)
        frames += [*capture_r(c), *map(ethernet, pieces)]
    graph = chain.graph(frames, "SNORTS 2")

    shares = [client.wait().frames for client in [chain.client("--print") for _ in range(2)]]

    groups = [frames[at : at + 12] for at in range(0, len(frames), 12)]
    for share in shares:
        assert share == [frame for group in groups if group[0] in share for frame in group]
        assert len(share) > len(frames) / 4
    assert sorted(shares[0] + shares[1]) == sorted(frames)
    assert graph.wait().fates == {"passed": len(frames)}


def test_one_snort_behind_another(chain, capture):
    config = """
        FromCapture($IN, STOP true) -> FlowClassifier -> first :: ToSnort(${SOCKET}1);
        FromSnort(first) -> snort :: ToSnort($SOCKET);
    """
    graph = chain.run(REQUIRE + config, IN=capture(R))
    second = chain.client("--print")
    chain.socket = chain.socket.with_name("socket1")

    chain.client("-Q", "hello=block").wait()

    assert second.wait().frames == R[:3] + R[4:]
    assert graph.wait().fates == {"passed": 8}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("Idle -> ToSnort(s)", "put a FlowClassifier"),
        ("Idle -> FlowClassifier -> s :: ToSnort(s); Idle -> s", "put a FlowClassifier"),
        ("Idle -> FlowClassifier -> s :: ToSnort(s); Idle -> FlowClassifier -> s", "two Flow"),
        ("FromSnort(s) -> FlowClassifier -> s :: ToSnort(s)", "leads back"),
        ("Idle -> FlowClassifier -> ToSnort(s, WAIT true)", "WAIT needs"),
        ("Idle -> FlowClassifier -> ToSnort(s, TIMEOUT 0)", "TIMEOUT"),
        ("Idle -> FlowClassifier -> ToSnort(s, SNORTS 17)", "SNORTS"),
        ("Idle -> FlowClassifier -> ToSnort(s, USER no-such-user)", "no such user"),
        ("Idle -> FlowClassifier -> ToSnort(graph.click)", "not a socket"),
        ("Idle -> FlowClassifier -> ToSnort(missing/s)", "cannot create missing/s"),
        ("Idle -> FlowClassifier -> t :: Tee -> ToSnort(s, QUIET 1); t[1] -> ToSnort(s)", "SOCKET"),
        ("FromSnort(d) -> d :: Discard", "not a ToSnort"),
        ("Idle -> ToInterface(missing0)", "no such interface"),
    ],
)
def test_config_errors(chain, config, message):
    assert message in chain.host.fails(REQUIRE + config).stderr


@pytest.mark.parametrize("name", ["passive", "inline"])
def test_the_graphs_for_captures(chain, capture, name):
    graph = chain.run(f"conf/snort-{name}.click", IN=capture(R))

    assert chain.client("--print", *["-Q"] * (name == "inline")).wait().frames == R
    assert graph.wait().fates == {"passed": 9}


def test_the_demo(chain):
    if chain.build != ROOT / "build":
        pytest.skip("the demo uses the plain build")

    done = subprocess.run([ROOT / "scripts/snort-demo"], capture_output=True, text=True, check=True)

    blocked = list(frames_of((ROOT / "build/snort-demo/blocked.pcap").read_bytes()))
    assert b"Nikto" in blocked[0]
    assert f"blocked {len(blocked)}," in done.stderr


def test_the_bridge_carries_a_download_and_stops_a_request(chain, network):
    content = bytes(range(256)) * 4000
    (chain.directory / "file").write_bytes(content)
    network.serve(chain.directory)
    graph = chain.run("conf/snort-bridge.click", network.middle, A="left", B="right")
    chain.client("-Q", "GET /secret=block")
    graph.says("attached")

    assert network.curl("file").stdout == content
    assert network.curl("secret", seconds=0.5).returncode == CURL_TIMED_OUT
    assert graph.stop().fates["blocked"] > 0


@pytest.mark.parametrize("variable", ["IN", "DEVICE"])
def test_the_tap(chain, network, variable):
    graph = chain.run("conf/snort-tap.click", network.middle, **{variable: "left"})
    client = chain.client("--print", "--filter", "arp", "-n", "1")
    graph.says("attached")

    network.curl("", seconds=0.1)

    assert bytes(map(int, CLIENT.split("."))) in client.wait().frames[0]


@pytest.mark.skipif(not IS_ROOT, reason="only root can change its user")
def test_a_graph_gives_up_root_and_takes_a_cap(chain, capture):
    chain.socket.parent.chmod(0o777)
    # LeakSanitizer traces its own process, which a change of user forbids.
    wrapper = ["env", "ASAN_OPTIONS=detect_leaks=0"]
    settings = {"IN": capture(R), "USER": "nobody", "MEMORY": "2GB"}
    graph = chain.run("conf/snort-passive.click", wrapper, **settings)
    graph.says("waiting for Snort")
    assert chain.socket.owner() == "nobody"

    chain.client().wait()

    assert graph.wait().fates == {"passed": len(R)}


def test_tointerface_counts_what_the_kernel_refuses(chain, network, capture):
    frames = [R[0], R[1] + bytes(2000), R[2], R[3] + bytes(2000)]
    config = "FromCapture($IN, STOP true) -> out :: ToInterface(left)"

    result = chain.host(
        REQUIRE + config,
        "-h",
        "out.count",
        "-h",
        "out.drops",
        wrapper=network.middle,
        IN=capture(frames),
    )

    assert result.stdout.split() == ["out.count:", "2", "out.drops:", "2"]
    assert result.stderr.count("Message too long") == 1


def test_an_inline_graph_refuses_a_passive_snort(chain, capture):
    graph = chain.run("conf/snort-inline.click", IN=capture(capture_r()), PASSED="passed.pcap")

    passive = chain.client()

    assert passive.popen.wait() != 0
    assert "-Q" in passive.stderr
    chain.client("-Q").wait()
    assert graph.wait().fates == {"passed": 9}
