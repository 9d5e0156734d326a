"""SnortPrefilter: what it lets Snort see, and that Snort's alerts stay the same."""

import os
import re

import pytest

from support.captures import frames_of, pcap
from support.chain import Feed, until
from support.connection import CLIENT, SERVER, Connection
from support.daemon import hang_up
from support.headers import ethernet, fragments, icmp_frame, udp, udp_frame
from support.ids import run_snort, snort_hits, unlimited_snort
from support.monitor import REQUIRE
from support.rule_text import all_switched_on, parse
from support.rule_traffic import Disguise, cases_for, frames_for
from support.snort import SNORT

CONFIG = """\
preprocessor stream5_tcp: ports both all
preprocessor smtp: ports { 2525 }
alert tcp any any -> any 900:903 (flow:to_server; content:"x"; content:"Secret word"; sid:1;)
alert tcp any any -> any 901 (flow:to_server; pcre:"/a/"; content:!"b"; sid:2;)
alert tcp any any -> 10.9.9.9 902 (flow:to_server; flags:S; sid:3;)
alert tcp any any -> any 903 (flow:to_server; content:"a"; asn1:print; sid:4;)
alert tcp any any -> any any (content:"/"; http_uri; sid:5;)
alert udp any any -> any 900 (content:"secret"; sid:6;)
"""
GRAPH = f"""{REQUIRE}
    FromCapture(in.pcap, STOP true) -> flows :: FlowClassifier -> all :: EventDispatcher -> Discard;
    flows[1] -> Discard;
    flows[2] -> ToDump(shown.pcap, SNAPLEN 0);
    prefilter :: SnortPrefilter(all.packet, RULES "$RULES", BUFFER $BUFFER);
"""
needs_snort = pytest.mark.skipif(not SNORT, reason="SNORT does not name a Snort 2.9 binary")


@pytest.fixture
def show(weir, capture, tmp_path):
    """The frames that Snort would get, and what was printed."""

    def run(frames, config=CONFIG, rules="x.conf", buffer="2KB"):
        (tmp_path / "x.conf").write_text(config)
        capture(frames)
        result = weir(GRAPH, RULES=rules, BUFFER=buffer)
        return list(frames_of((tmp_path / "shown.pcap").read_bytes())), result.stderr

    return run


def to(port):
    return Connection(server=(SERVER[0], port))


def sending(*segments, port=900):
    """Each segment is the keywords of `send`."""
    c = to(port)
    return [*c.handshake(), *(c.client.send(**segment) for segment in segments), *c.close()]


def test_it_says_what_forces_each_port(show):
    lines = re.findall(r"prefilter: ((?:tcp|udp) .*)", show([])[1])
    assert lines == [
        "tcp 25,465,587,691,2525: inspected for preprocessor smtp (x.conf:2)",
        "tcp 901: inspected for sid 2 (x.conf:4), which has no raw content",
        "tcp 903: inspected for sid 4 (x.conf:6), which is not understood",
        "tcp 900: prefiltered",
        "tcp 902: prefiltered; some flows are inspected for sid 3 (x.conf:5), "
        "which has no raw content",
        "tcp 0:24,26:464,466:586,588:690,692:899,904:2524,2526:65535: skipped",
        "udp 0:65535: prefiltered",  # its client may have port 900
    ]


def test_harmless_flows_are_not_shown(show):
    frames = [frame for port in (900, 902) for frame in to(port).exchange(b"a secret", b"word")]
    frames += [*to(904).exchange(b"secret word", bytes(9000)), udp_frame(CLIENT, (SERVER[0], 900))]
    shown, said = show(frames)
    assert shown == []
    assert f"packets sent: 0, skipped: {len(frames)}" in said


DATAGRAM = udp(CLIENT, (SERVER[0], 900), bytes(40))
SHOWN = {
    "forced": to(901).exchange(b"a", b"b"),
    "normalised": to(2525).exchange(b"a", b"b"),
    "content": sending(*({"data": bytes([byte])} for byte in b"..SECRET word..")),
    "datagram": [udp_frame(CLIENT, (SERVER[0], 900), text) for text in (b"a", b"a secret", b"b")],
    "gap": sending({"data": b"a"}, {"data": b"c", "at": 2}),
    "overlap": sending({"data": b"ab"}, {"data": b"c", "at": 1}),
    "urgent": sending({"data": b"a", "flags": "UA"}),
    "midstream": sending({"data": b"a"})[3:],
    "full": sending({"data": bytes(1400)}, {"data": bytes(1400)}),
    "fragments": [ethernet(piece) for piece in fragments(CLIENT[0], SERVER[0], 17, DATAGRAM, 16)],
    "icmp": [icmp_frame(CLIENT[0], SERVER[0], 8)],
}


@pytest.mark.parametrize("why", SHOWN)
def test_a_doubtful_flow_is_shown_whole_and_in_order(show, why):
    assert show(SHOWN[why])[0] == SHOWN[why]


@pytest.mark.parametrize(
    "line", ["preprocessor new_kind: on", "attribute_table filename x", "nonsense"]
)
def test_what_is_not_understood_means_inspect(show, line):
    frames = to(904).exchange(b"a", b"b")
    assert show(frames, CONFIG + line)[0] == frames


def test_a_file_without_rules_is_refused(weir, capture, tmp_path):
    (tmp_path / "x.conf").write_text("preprocessor stream5_tcp: ports both all\n")
    capture([])
    assert "x.conf has no rules" in weir.fails(GRAPH, RULES="x.conf", BUFFER="2KB").stderr


def test_a_reload_judges_open_flows_again(chain):
    rule = """preprocessor stream5_tcp: ports both all
        alert tcp any any -> any {} (flow:to_server; content:"{}"; sid:{};)"""
    (chain.directory / "x.conf").write_text(rule.format(900, "old", 1))
    os.mkfifo(chain.directory / "in.pcap")
    flows = [Connection((CLIENT[0], 40000 + n), (SERVER[0], 900 + n // 2)) for n in range(5)]
    texts = [(b"n", b"ew"), (b"n", b"o"), (b"a",), (b"a",), (b"a",)]
    before = [
        [*c.handshake(), *map(c.client.send, text)] for c, text in zip(flows, texts, strict=True)
    ]
    after = [c.client.send(b"old") for c in flows]
    ping = icmp_frame(CLIENT[0], SERVER[0], 8)
    shown = chain.directory / "shown.pcap"

    with (chain.directory / "in.pcap").open("r+b", buffering=0) as pipe:
        pipe.write(pcap([]))
        text = GRAPH.replace("SNAPLEN 0", "SNAPLEN 0, UNBUFFERED true")
        graph = chain.start(chain.host.command(text, RULES="x.conf", BUFFER="2KB"))
        Feed(pipe).send([*(frame for frames in before for frame in frames), ping])
        until(lambda: shown.exists() and ping in shown.read_bytes())
        (chain.directory / "x.conf").write_text(rule.format("900:901", "new", 2))
        hang_up(graph)
        graph.says("reloaded x.conf")
        Feed(pipe).send(after)
    graph.wait()

    # The first has the new content, the second neither, and the last still has no rule.
    assert chain.output("shown") == [ping, *before[0], after[0], after[2], after[3]]


def test_a_share_is_no_variable(show):
    frames = to(904).exchange(b"a", b"b")
    line = CONFIG + "preprocessor dcerpc2_server: default, "
    assert show(frames, line + 'smb_invalid_shares ["C$"]')[0] == []
    assert show(frames, line + "detect [tcp $PORTS]")[0] == frames


def remove_dcerpc2(config):
    """As shipped, it has every port from 1025 inspected."""
    text = re.sub(r"^preprocessor dcerpc2(.*\\\n)*.*", "", config.read_text(), flags=re.M)
    config.write_text(text)


@needs_snort
@pytest.mark.parametrize("segment_size", [1448, 11])
def test_snort_raises_the_same_alerts(show, shared, tmp_path, segment_size):
    rules = parse(all_switched_on(shared / "rules" / "community.rules"))
    # Without these, and without dcerpc2, there are ports left to save on.
    rules = [
        r for r in rules if r.protocol != "icmp" and not re.search("dce_|_filter|PORTS", r.line)
    ]
    rules = [r for r in rules if r.destination_port or 'content:"' in r.line]
    snort = unlimited_snort(SNORT, tmp_path / "etc", "\n".join(rule.line for rule in rules))
    remove_dcerpc2(snort.config)

    frames = frames_for(cases_for(rules), Disguise(segment_size))
    shown, _ = show(frames, rules=snort.config, buffer="64KB")
    expected = run_snort(snort, tmp_path / "in.pcap", tmp_path / "all")
    assert run_snort(snort, tmp_path / "shown.pcap", tmp_path / "some") == expected
    assert len(expected) > 500
    assert len(shown) < 0.97 * len(frames)


@needs_snort
def test_the_graph_feeds_a_real_snort(chain, tmp_path):
    snort = unlimited_snort(SNORT, tmp_path / "etc", CONFIG.splitlines()[-1])
    datagrams = [(900, b"a"), (901, b"secret"), (900, b"secret")]
    frames = [udp_frame(CLIENT, (SERVER[0], port), text) for port, text in datagrams]
    (tmp_path / "in.pcap").write_bytes(pcap(frames))
    parameters = {"IN": "in.pcap", "RULES": snort.config, "SOCKET": chain.socket}
    graph = chain.start(chain.host.command("conf/snort-prefilter.click", **parameters))
    graph.says("waiting for Snort")
    options = [*chain.daq_options(), "--daq", "dpdkring", "-q"]
    chain.start(snort.command(tmp_path / "logs", *options)).wait()
    assert "packets sent: 2, skipped: 1" in graph.wait().stderr
    assert [sid for _, sid in snort_hits(tmp_path / "logs" / "alerts.csv")] == [6]
