"""A ToSnort that starts its Snorts, and their results as events. A stand-in takes Snort's place."""

import os
import signal
from pathlib import Path

import pytest

from support.captures import SECOND, START, Record, pcap, timed
from support.chain import until
from support.connection import Connection, capture_r, numbered
from support.headers import udp_frame
from support.monitor import REQUIRE, pick, records_in
from support.processes import descendants, is_running, name_of
from support.snort import install_stand_in

GRAPH = f"""{REQUIRE}
    FromCapture(in.pcap, STOP true) -> flows :: FlowClassifier -> TCPTracker
      -> all :: EventDispatcher -> snort :: ToSnort(SNORT "$SNORT");
    judged :: FromSnort(snort) -> ToCapture(passed.pcap);
    ids :: SnortEvents(all, snort);
    AlertLog(ids);
    FlowLog(all.end, WITH ids);
"""


@pytest.fixture
def snort(chain):
    """The stand-in's path, under Snort's name."""
    install_stand_in(chain.directory, chain.build)
    return "./snort"


@pytest.fixture
def run(chain, snort, capture):
    def running(frames, rules="", graph="conf/snort.click", **parameters):
        capture(frames)
        if graph.endswith(".click"):
            parameters["IN"] = "in.pcap"
        return chain.host(graph, SNORT=f"{snort} {rules}", **parameters)

    return running


def talk(connection, request):
    return connection.exchange(request, b"fine")


def on_a_pipe(chain, snort, *, rules="", **parameters):
    """Starts conf/snort.click on a named pipe, and returns it with the pipe's writing end."""
    os.mkfifo(chain.directory / "in.pcap")
    pipe = (chain.directory / "in.pcap").open("r+b", buffering=0)
    pipe.write(pcap([]))
    parameters |= {"IN": "in.pcap", "OUT": "log.json", "SNORT": f"{snort} {rules}"}
    graph = chain.start(chain.host.command("conf/snort.click", **parameters))
    graph.says("attached", int(parameters.get("SNORTS", 1)))
    return graph, pipe


@pytest.mark.parametrize("snorts", [1, 3])
def test_alerts_and_flows_share_a_log(run, snorts):
    connections = numbered(300)
    frames = [f for n, c in enumerate(connections) for f in talk(c, b"evil" if n % 3 else b"good")]

    result = run(frames, "--on evil=alert", SNORTS=snorts)

    flows, alerts = result.of_type("flow"), result.of_type("alert")
    joined = ["flow_id", "community_id", "src_ip", "src_port"]
    alerted = [flow for flow in flows if flow["flow"]["alerted"]]
    assert (len(flows), len(alerts)) == (300, 200)
    assert sorted(pick(alerts, *joined)) == sorted(pick(alerted, *joined))
    assert set(pick(alerted, "ids.alerts")) == {1}
    assert alerts[0]["alert"] == {
        "action": "allowed",
        "gid": 1,
        "signature_id": 4,
        "rev": 1,
        "signature": "evil",
        "category": "",
        "severity": 2,
    }


def test_the_flows_are_those_of_a_graph_without_snort(run, weir):
    frames = timed(f for c in numbered(50) for f in capture_r(c))
    frames += timed([udp_frame(("10.0.0.1", 5), ("10.0.0.2", 6))], START + 3600 * SECOND)
    frames += timed(capture_r(), START + 3601 * SECOND)

    flows = [{k: v for k, v in flow.items() if k != "ids"} for flow in run(frames).records]

    expected = weir("conf/flows.click", IN="in.pcap").records
    assert sorted(flows, key=lambda f: f["flow_id"]) == sorted(expected, key=lambda f: f["flow_id"])


@pytest.mark.parametrize("action", ["alert", "late"])
def test_an_alert_finds_its_flow_among_those_that_reuse_its_ports(run, action):
    requests = [b"good", b"evil", b"good", b"evil", b"evil", b"good"]
    frames = []
    for n, request in enumerate(requests):
        connection = Connection(client_isn=n << 24, server_isn=n << 25)
        if action == "late":  # only a connection that was never closed gets late alerts from Snort
            opening = [*connection.handshake(), connection.client.send(request)]
            frames += timed(opening, START + n * 9000 * SECOND)
        else:
            frames += talk(connection, request)

    result = run(frames, f"--on evil={action}")

    flows = sorted(result.of_type("flow"), key=lambda flow: flow["flow"]["start"])
    assert pick(flows, "flow.alerted") == [request == b"evil" for request in requests]
    assert pick(result.of_type("alert"), "flow_id") == [flows[n]["flow_id"] for n in (1, 3, 4)]


@pytest.mark.parametrize("verdict", ["block", "blacklist"])
def test_a_flow_says_what_snort_did(run, verdict):
    good, bad = numbered(2)
    frames = [*talk(good, b"good"), *talk(bad, b"evil")]

    result = run(frames, f"-Q --on evil=alert --on evil={verdict}")

    flows = result.of_type("flow")
    assert [flow["flow"].get("action") for flow in flows] == [None, "drop"]
    assert pick(flows, "ids.verdict", "ids.blocked") == [("pass", 0), (verdict, 1)]
    assert pick(result.of_type("alert"), "alert.action") == ["blocked"]


def test_a_flow_log_needs_no_filter_to_tell_of_a_drop(chain):
    frames = [
        *talk(Connection(), b"evil"),
        Record(udp_frame(("10.0.0.1", 5), ("10.0.0.2", 6)), START + 9000 * SECOND),
    ]
    frames += [udp_frame(("10.0.0.1", 5), ("10.0.0.2", 6))] * 3
    parts = {"stages": "all :: EventDispatcher ->", "more": "FlowLog(all.end, log.json);"}

    chain.judge(frames, "-Q", "evil=blacklist", **parts)

    flows = records_in(chain.directory / "log.json")
    assert [(f["flow"]["reason"], f["flow"].get("action")) for f in flows] == [
        ("timeout", "drop"),
        ("shutdown", None),
    ]


def test_blockflow_stops_the_packet_that_raised_the_alert(run, chain):
    good, bad = numbered(2)
    frames = [*talk(good, b"other"), *talk(bad, b"evil")]
    graph = (
        GRAPH + 'worst :: EventFilter(ids, "signature_id == 4 && severity == 2"); BlockFlow(worst);'
    )

    result = run(frames, "--on evil=alert --on other=alert", graph)

    assert chain.output("passed") == frames[:12]
    assert [flow["flow"].get("action") for flow in result.of_type("flow")] == [None, "drop"]


def test_each_alert_of_a_batch_can_send_packets(run, chain):
    frames = [f for c in numbered(5) for f in [*c.handshake(), c.client.send(b"evil")]]
    graph = GRAPH + "ResetFlow(ids); flows[1] -> Discard; flows[2] -> ToCapture(sent.pcap);"

    run(frames, "--on evil=alert", graph)

    assert len(chain.output("sent")) == 2 * 5


def test_verdicts_are_events(run):
    frames = [
        f for c, r in zip(numbered(3), [b"good", b"safe", b"evil"], strict=True) for f in talk(c, r)
    ]
    graph = (
        GRAPH
        + """trusted :: EventFilter(ids.verdict, "ids.verdict == whitelist");
        AlertLog(trusted); PaintFlow(ids.verdict, 3);"""
    )

    result = run(frames, "-Q --on safe=whitelist --on evil=block", graph)

    assert pick(result.of_type("alert"), "src_ip") == ["10.1.0.1"]


def test_alerts_need_a_snort_that_the_graph_starts(chain, capture):
    capture(capture_r())

    result = chain.host.fails(GRAPH.replace('SNORT "$SNORT"', str(chain.socket)))

    assert "let ToSnort start Snort" in result.stderr


def test_no_shell_reads_the_command(run, chain):
    run(capture_r(), "-x 'two words' ; touch made `touch made` > made *")

    words = records_in(chain.directory / "commands.json")[0]
    assert words[:10] == [
        "-x",
        "two words",
        ";",
        "touch",
        "made",
        "`touch",
        "made`",
        ">",
        "made",
        "*",
    ]
    assert not (chain.directory / "made").exists()


def test_snort_gets_a_private_folder_unless_it_names_one(run, chain):
    run(capture_r())
    run(capture_r(), "-l mine")

    private, named = records_in(chain.directory / "commands.json")
    folder = Path(private[private.index("-l") + 1]).parent
    assert f"socket={folder}/socket" in private
    assert not folder.exists()
    assert named[named.index("-l") + 1] == "mine"
    assert "-Q" not in private


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("./snort --fail 'snort.conf(7) Unknown rule option'", "snort.conf(7) Unknown rule option"),
        ("./missing", "cannot run ./missing: No such file"),
        ("echo", "neither Snort 2.9 nor Snort 3"),
        ("./snort -r x.pcap", "leave -r out"),
        ("./snort -D", "leave -D out"),
        ("./snort -u nobody", "USER=name"),
        ("./snort -c 'open", "not closed"),
        ("", "SNORT"),
        ("./snort --on hello=crash", "died 10 times on the same packets"),
    ],
)
def test_a_snort_that_cannot_run_fails_the_run(chain, snort, capture, command, message):
    result = chain.host.fails("conf/snort.click", IN=capture(capture_r()), SNORT=command)

    assert message in result.stderr


def test_checking_a_graph_starts_no_snort(chain, snort, capture):
    chain.host("conf/snort.click", "-q", IN=capture(capture_r()), SNORT=snort)

    assert not (chain.directory / "commands.json").exists()


def test_a_killed_snort_comes_back_and_no_packet_goes_unjudged(chain, snort):
    graph, pipe = on_a_pipe(chain, snort, rules="--on evil=alert")
    connections = numbered(400)

    for round_number in range(20):
        frames = [f for c in connections[round_number::20] for f in talk(c, b"evil")]
        pipe.write(pcap(timed(frames, START + round_number * SECOND))[24:])
        os.kill(descendants(graph.popen.pid)[0], signal.SIGKILL)
        graph.says("attached", round_number + 2)
    pipe.close()

    assert "sent 3600: passed 3600" in graph.wait().stderr
    flows = [r for r in records_in(chain.directory / "log.json") if r["event_type"] == "flow"]
    assert pick(flows, "flow.alerted") == [True] * 400


@pytest.mark.parametrize("state", ["running", "stopped", "behind a wrapper"])
def test_no_snort_outlives_a_killed_graph(chain, snort, state):
    if state == "behind a wrapper":
        script = chain.directory / "snort"
        script.write_text(script.read_text().replace("exec ", "") + "exit $?\n")
    graph, _ = on_a_pipe(chain, snort, SNORTS=2)
    snorts = descendants(graph.popen.pid)
    assert len(snorts) == (4 if state == "behind a wrapper" else 2)
    if state == "stopped":
        for process in snorts:
            os.kill(process, signal.SIGSTOP)

    graph.popen.kill()

    until(lambda: not any(map(is_running, snorts)), "the end of every Snort")


def test_a_pair_of_interfaces_makes_snort_inline(chain, snort, network):
    (chain.directory / "good").write_bytes(b"fine" * 100_000)
    network.serve(chain.directory)
    parameters = {"IN": "left:right", "OUT": "log.json"}
    command = f"{snort} --on /evil=alert --on /evil=block"
    graph = network.run("conf/snort.click", SNORT=command, **parameters)
    graph.says("attached, inline")

    assert network.curl("good").stdout == b"fine" * 100_000
    assert network.curl("evil", seconds=0.5).returncode != 0

    graph.stop()
    records = records_in(chain.directory / "log.json")
    (dropped,) = [r for r in records if r["event_type"] == "flow" and r["flow"].get("action")]
    alerts = [record for record in records if record["event_type"] == "alert"]
    assert set(pick(alerts, "flow_id", "alert.action")) == {(dropped["flow_id"], "blocked")}


def test_one_interface_is_watched_passively(chain, snort, daemons):
    process = daemons.start("conf/snort.click", SNORT=f"{snort} --on hello=alert")
    process.says("attached, passive")

    daemons.send(capture_r())

    (alert,) = daemons.records(count=1)
    process.stop()
    assert pick(daemons.records()[1:], "flow_id", "flow.pkts_toserver") == [(alert["flow_id"], 5)]


def test_a_spoilt_configuration_does_not_end_a_live_run(chain, snort, daemons):
    process = daemons.start("conf/snort.click", SNORT=f"{snort} --on hello=alert")
    process.says("attached")
    (first,) = descendants(process.popen.pid)
    (chain.directory / "spoilt").touch()

    process.popen.send_signal(signal.SIGHUP)
    process.says("keeping the old configuration")
    assert descendants(process.popen.pid) == [first]
    os.kill(first, signal.SIGKILL)
    process.says("a bad rule", 2)
    (chain.directory / "spoilt").unlink()

    process.says("attached", 2)
    daemons.send(capture_r())
    assert pick(daemons.records(count=1), "event_type") == ["alert"]
    process.stop()


def test_each_of_many_flows_between_the_same_ports_gets_its_alert(run):
    frames = timed(
        [udp_frame(("10.0.0.1", 5), ("10.0.0.2", 6), b"evil")] * 12000, step=400 * SECOND
    )

    result = run(frames, "--on evil=alert")

    assert pick(result.of_type("alert"), "flow_id") == pick(result.of_type("flow"), "flow_id")


def test_a_late_alert_finds_a_flow_whose_start_snort_missed(run):
    connection = Connection()
    frames = [*connection.handshake(), connection.client.send(b"evil")]
    split = "-> side :: PaintSwitch; side[1] -> Discard; side -> snort ::"
    graph = GRAPH.replace("-> snort ::", split).replace("TCPTracker", "TCPReassembler")

    result = run(
        frames, "--on evil=late", graph + "PaintFlow(all.start, 1); PaintFlow(all.data, 0);"
    )

    assert "sent 1:" in result.stderr
    assert pick(result.of_type("alert"), "flow_id") == pick(result.of_type("flow"), "flow_id")


def test_a_stop_before_snort_is_ready_fails_the_run(chain, snort, capture):
    script = chain.directory / "snort"
    script.write_text(script.read_text().replace("\n", '\n[ "$1" = -V ] || exec sleep 600\n', 1))
    command = chain.host.command("conf/snort.click", IN=capture(capture_r()), SNORT=snort)
    graph = chain.start(command)
    until(lambda: any(name_of(p) == "sleep" for p in descendants(graph.popen.pid)), "Snort")

    graph.popen.terminate()

    assert "stopped before Snort was ready" in graph.wait(1).stderr
