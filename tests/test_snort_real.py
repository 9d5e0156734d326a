"""The chain with a real Snort 2.9, which $SNORT names. With $CLICK, the graph runs in FastClick."""

import os
import random
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import provoke
from support.captures import pcap, timed
from support.chain import chain_on, until
from support.connection import Connection, capture_r
from support.headers import ethernet
from support.host import CLICK, ROOT, Host
from support.shared import end_to_end
from support.snort import SNORT, alerts_in, configure

pytestmark = pytest.mark.skipif(not SNORT, reason="SNORT does not name a Snort 2.9 binary")

# Each link's number, and how to put its frames on Ethernet. Snort as usually built cannot read a
# cooked capture, and takes IPv6 on the other two for IPv4, so `-r` gets Ethernet.
LINKS = {
    "ethernet": (1, bytes),
    "sll": (113, lambda frame: bytes(12) + frame[14:]),
    "raw-ip": (101, ethernet),
    "null": (0, lambda frame: ethernet(frame[4:])),
}
# They fire on the reassembled streams of ordinary traffic, which the community rules leave alone.
STREAM_RULES = """
alert tcp any any -> any any (flow:established,to_server; content:"GET"; http_method; sid:9000001;)
alert tcp any any -> any any (flow:established,to_client; file_data; content:"<html"; sid:9000002;)
alert tcp any any -> any any (flow:established,only_stream; content:"|0d 0a 0d 0a|"; sid:9000003;)
alert tcp any any -> any any (flow:established; content:"|17 03|"; depth:2; sid:9000004;)
alert udp any 53 -> any any (flow:to_client; sid:9000005;)
"""
INLINE_RULES = """
drop tcp any any -> any 80 (flow:established; content:"/dropped"; http_uri; sid:9000001;)
reject tcp any any -> any 80 (flow:established; content:"/rejected"; http_uri; sid:9000002;)
"""
CURL_TIMED_OUT, CURL_RESET = 28, 56


@pytest.fixture
def chain(weir):
    host = Host(Path(CLICK), weir.directory) if CLICK else weir
    with chain_on(host, ROOT / "build") as running:
        yield running


@pytest.fixture(scope="module")
def community(shared):
    """All of the rules, those that are shipped switched off too."""
    return re.sub(r"^# ?alert", "alert", (shared / "rules/community.rules").read_text(), flags=re.M)


@pytest.fixture(scope="module")
def snort(community, tmp_path_factory):
    rules = community + STREAM_RULES
    return configure(SNORT, tmp_path_factory.mktemp("etc"), rules, every_alert=True)


@pytest.fixture(scope="module")
def reader(snort, tmp_path_factory):
    """Options for `-r`. The pcap module leaves `priv_ptr` unset, and the thesis's Snort crashes."""
    directory = tmp_path_factory.mktemp("probe")
    (directory / "in.pcap").write_bytes(pcap(provoke.against_the_decoder()))
    command = snort.command(directory / "logs", "-r", directory / "in.pcap")
    crashed = subprocess.run(command, capture_output=True, check=False).returncode < 0
    return ["--daq-dir", ROOT / "build" / "bench-daq", "--daq", "memory"] if crashed else []


@pytest.fixture(scope="module")
def baseline(snort, reader, shared, community, tmp_path_factory):
    """Gives a workload's capture, and what `snort -r` says about it."""
    known = {}

    def of(workload):
        if workload not in known:
            directory = tmp_path_factory.mktemp(workload)
            if workload == "provoking":
                secret = provoke.tls(
                    Connection(server=("10.0.0.2", 443)), 2 << 20, random.Random(1)
                )
                frames = [*provoke.against_rules(community), *provoke.against_the_decoder()]
                records = timed(frames + secret)
            else:
                records = end_to_end(shared, workload, directory)
            link, reframe = LINKS.get(workload, LINKS["ethernet"])
            capture = pcap(records, link=link)
            reframed = (record._replace(frame=reframe(record.frame)) for record in records)
            (directory / "in.pcap").write_bytes(pcap(reframed))
            command = snort.command(directory / "logs", *reader, "-q", "-r", directory / "in.pcap")
            subprocess.run(command, check=True, capture_output=True)
            known[workload] = capture, alerts_in(directory / "logs")
        return known[workload]

    return of


def start(chain, snort, name, *arguments, once=True):
    options = [*chain.daq_options(once), "--daq", "dpdkring", *arguments]
    return chain.start(snort.command(chain.directory / name, *options))


def through_the_chain(chain, snort, capture, snorts=1, keywords=""):
    graph = chain.graph(capture, f"SNORTS {snorts}, {keywords}")
    for process in [start(chain, snort, f"logs{n}", "-q") for n in range(snorts)]:
        process.wait()
    assert set(graph.wait().fates) <= {"passed", "bypassed"}
    return graph.counters, alerts_in(*chain.directory.glob("logs*"))


def test_the_traffic_fires_rules_and_decoder_alerts(baseline):
    _, alerts = baseline("provoking")
    fired = {tuple(alert.split(",")[:3]) for alert in alerts}

    for protocol in ("TCP", "UDP"):
        assert sum(gid == "1" and int(s) < 9e6 and p == protocol for gid, s, p in fired) >= 50
    assert len({sid for gid, sid, _ in fired if gid == "116"}) >= 10


@pytest.mark.parametrize("snorts", [1, 2])
@pytest.mark.parametrize("offload", ["false", "true"])
@pytest.mark.parametrize("metadata", ["off", "checked", "thesis"])
@pytest.mark.parametrize("workload", ["provoking", "ethernet"])
def test_the_alerts_equal_those_of_snort_alone(
    chain, snort, baseline, workload, metadata, offload, snorts
):
    capture, expected = baseline(workload)
    keywords = f"METADATA {metadata}, OFFLOAD {offload}"

    counters, alerts = through_the_chain(chain, snort, capture, snorts, keywords)

    assert (alerts - expected, expected - alerts) == ({}, {})
    assert (counters["checked"] > 0) == (metadata != "off")
    if workload == "provoking":
        assert (counters["offloaded"] > 0) == (offload == "true")


@pytest.mark.parametrize("link", ["sll", "raw-ip", "null"])
def test_the_alerts_on_other_links(chain, snort, baseline, link):
    capture, expected = baseline(link)

    _, alerts = through_the_chain(chain, snort, capture, keywords="METADATA checked")

    assert (alerts - expected, expected - alerts) == ({}, {})


@pytest.mark.parametrize("skip", [False, True])
def test_encrypted_tls_bypasses_snort(chain, tmp_path, skip):
    rules = """
    alert tcp any any -> any any (flow:to_server; content:"|16 03 03|"; depth:3; sid:9000001;)
    alert tcp any any -> any any (flow:to_client; content:"secret"; sid:9000002;)
    """
    snort = configure(SNORT, tmp_path / "etc", rules)
    # Snort's own bypass goes by the port, and does not know this one.
    secure, plain = (Connection((f"10.0.1.{n}", 40000), ("10.0.0.2", 4433)) for n in (1, 2))
    frames = provoke.tls(secure, 100_000, random.Random(1), ending=b"secret")
    frames += [*plain.handshake(), plain.server.send(b"secret"), *plain.close()]
    parts = {
        "stages": "TCPReassembler -> every :: EventDispatcher ->",
        "more": "tls :: ParseTLS(every.data); IgnoreFlow(tls.encrypted);",
    }

    graph = chain.graph(frames, f"SKIP_IGNORED {str(skip).lower()}", **parts)
    start(chain, snort, "logs", "-q").wait()

    counters = graph.wait().counters
    alerts = [alert.split(",") for alert in alerts_in(chain.directory / "logs")]
    fired = {(sid, target) for _, sid, _, _, _, target, _ in alerts}
    hidden = set() if skip else {("9000002", "10.0.1.1")}
    assert fired == {("9000001", "10.0.0.2"), ("9000002", "10.0.1.2"), *hidden}
    assert counters["skipped"] > 0.8 * len(frames) if skip else counters["skipped"] == 0
    assert chain.output("passed") == frames


def test_the_module_is_listed():
    command = [SNORT, f"--daq-list={ROOT / 'build' / 'daq2'}"]
    listed = subprocess.run(command, capture_output=True, text=True, check=True)

    assert "dpdkring(v2): live inline multi" in listed.stdout
    assert listed.stderr == ""


@pytest.fixture
def inline_snort(tmp_path):
    return configure(SNORT, tmp_path / "etc", INLINE_RULES)


@pytest.mark.parametrize(("metadata", "offload"), [("off", "false"), ("thesis", "true")])
def test_drop_stops_curl_and_reject_resets_it(chain, network, inline_snort, metadata, offload):
    content = random.Random(1).randbytes(1 << 20)
    for name in ("allowed", "dropped", "rejected"):
        (chain.directory / name).write_bytes(content)
    network.serve(chain.directory)
    settings = {"A": "left", "B": "right", "METADATA": metadata, "OFFLOAD": offload}
    graph = chain.run("conf/snort-bridge.click", network.middle, **settings)
    # As shipped, Snort answers a `drop` with resets too.
    config = inline_snort.config
    config.write_text(
        re.sub(r"max_active_responses \d+", "max_active_responses 0", config.read_text())
    )
    config.write_text(re.sub(r",\s*\\\s*min_response_seconds \d+", "", config.read_text()))
    snort = start(chain, inline_snort, "logs", "-Q")
    graph.says("attached")

    assert network.curl("allowed").stdout == content
    dropped, rejected = network.curl("dropped", seconds=1), network.curl("rejected")
    assert (dropped.returncode, dropped.stdout) == (CURL_TIMED_OUT, b"")
    assert (rejected.returncode, rejected.stdout) == (CURL_RESET, b"")

    assert graph.stop().counters["injected"] > 0
    snort.wait()
    assert {alert.split(",")[1] for alert in alerts_in(chain.directory / "logs")} == {
        "9000001",
        "9000002",
    }


def test_a_reload_and_a_signal_on_a_quiet_link(chain, inline_snort):
    graph, feed = chain.piped_graph("WAIT false")
    snort = start(chain, inline_snort, "logs", "-Q")
    graph.says("attached")
    snort.says("Commencing packet processing")

    snort.popen.send_signal(signal.SIGHUP)
    snort.says("Reload Complete")
    feed.send(capture_r())
    until(lambda: len(chain.output("passed")) == 9)

    assert re.search(r"Analyzed:\s+9 ", snort.stop().stderr)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_a_daemon_that_gives_up_root(chain, inline_snort):
    graph = chain.graph(capture_r())
    graph.says("waiting for Snort")
    home = chain.socket.parent
    home.chmod(0o777)

    options = ["-D", "-u", "nobody", "-g", "nogroup", "--pid-path", home, "--daq", "dpdkring"]
    chain.start(inline_snort.command(home / "logs", *chain.daq_options(), *options)).wait()

    assert graph.wait().fates == {"passed": 9}
