"""FlowDump: a capture of each flow that alerts, from its first packet."""

import stat
import struct
from itertools import chain, zip_longest

import pytest

from support.captures import Interface, Record, frames_of, pcapng, timed
from support.connection import Connection, numbered
from support.headers import ethernet, fragments, ip, udp
from support.monitor import pick

UDP = 17
GRAPH = """require(package "weir");
define($THREADS 1, $MEMORY 0, $DISK 10GB, $PCAPS pcaps);
FromCapture("$IN", STOP true, THREADS $THREADS) -> FlowClassifier -> TCPReassembler
  -> all :: EventDispatcher -> Discard;
ids :: SnortRules(all.data, RULES test.rules);
AlertLog(ids.alert, CAPTURE dump);
dump :: FlowDump(ids.alert, "$PCAPS", MEMORY $MEMORY, DISK $DISK);
StatsLog(all.end, INTERVAL 0);
"""


@pytest.fixture(autouse=True)
def rules(tmp_path):
    (tmp_path / "test.rules").write_text('alert ip any any -> any any (content:"evil"; sid:1;)\n')


def dialogue(connection, before=1, word=b"evil", after=1):
    def filler(count):
        return [connection.client.send(bytes(1400)) for _ in range(count)]

    start = [*connection.handshake(), *filler(before), connection.client.send(word)]
    return [*start, *filler(after), connection.server.ack(), *connection.close()]


def interleaved(flows):
    return [frame for frame in chain(*zip_longest(*flows)) if frame]


def saved(weir, alert):
    return list(frames_of((weir.directory / alert["capture_file"]).read_bytes()))


def counts(result):
    return result.of_type("stats")[0]["stats"]["pcaps"]


@pytest.mark.parametrize("threads", [1, 4])
def test_each_flow_that_alerts_is_saved_whole_and_no_other(each_host, capture, threads):
    words = [b"evil", b"good"] * 150
    flows = [dialogue(c, 2, word) for c, word in zip(numbered(300), words, strict=True)]
    few_descriptors = ["prlimit", "--nofile=64"]

    result = each_host(
        GRAPH,
        f"-j{threads}",
        IN=capture(interleaved(flows)),
        THREADS=threads,
        wrapper=few_descriptors,
    )

    alerts = result.of_type("alert")
    assert sorted(saved(each_host, alert) for alert in alerts) == sorted(flows[::2])
    assert len(list(each_host.directory.glob("pcaps/*"))) == counts(result)["saved"] == 150
    assert set(pick(alerts, "capture_missed", "capture_error")) == {(None, None)}


def test_a_long_flow_keeps_its_order_and_all_its_alerts_name_one_file(weir, capture):
    connection = Connection()
    frames = dialogue(connection, before=500, after=500)[:-3]
    frames += [connection.server.send(b"evil"), *connection.close()]

    first, second = weir(GRAPH, IN=capture(frames)).of_type("alert")

    assert first["capture_file"] == second["capture_file"]
    assert first["capture_file"] == f"pcaps/1700000000-{first['flow_id']}.pcap"
    assert saved(weir, first) == frames


def test_files_are_private_and_never_overwritten(weir, capture, tmp_path):
    frames = dialogue(Connection())

    first, second = (weir(GRAPH, IN=capture(frames)).of_type("alert")[0] for _ in range(2))

    assert second["capture_file"] == first["capture_file"].replace(".pcap", "c1.pcap")
    assert saved(weir, first) == saved(weir, second) == frames
    assert stat.S_IMODE((tmp_path / "pcaps").stat().st_mode) == 0o700
    assert stat.S_IMODE((tmp_path / first["capture_file"]).stat().st_mode) == 0o600


def pieces(hosts, port, payload, ident):
    datagram = udp((hosts[0], port), (hosts[1], 9), payload.rjust(100, b"."))
    return fragments(*hosts, UDP, datagram, 40, ident)


def in_tunnel(datagram, ident):
    protocol = 4 if datagram[0] >> 4 == 4 else 41
    return fragments("192.0.2.1", "192.0.2.2", protocol, datagram, 32, ident)


@pytest.mark.parametrize("hosts", [("10.0.0.1", "10.0.0.2"), ("2001:db8::1", "2001:db8::2")])
def test_fragments_go_to_the_flow_of_their_datagram(weir, capture, hosts):
    def frames(port, payload, ident):
        return [ethernet(piece) for piece in reversed(pieces(hosts, port, payload, ident))]

    wanted = [*frames(1000, b"good", 1), *frames(1000, b"evil", 2), *frames(1000, b"late", 3)]
    other = [*frames(2000, b"good", 4), *frames(2000, b"good", 5)]

    (alert,) = weir(GRAPH, IN=capture(interleaved([wanted, other]))).of_type("alert")

    assert saved(weir, alert) == wanted
    assert "capture_missed" not in alert


@pytest.mark.parametrize("hosts", [("10.0.0.1", "10.0.0.2"), ("2001:db8::1", "2001:db8::2")])
def test_fragments_within_the_fragments_of_a_tunnel(weir, capture, hosts):
    inner = pieces(hosts, 1000, b"evil", 1)
    frames = [ethernet(outer) for n, piece in enumerate(inner) for outer in in_tunnel(piece, n)]

    (alert,) = weir(GRAPH, IN=capture(frames)).of_type("alert")

    assert saved(weir, alert) == frames


def test_a_second_link_type_gets_a_second_file(weir, capture, tmp_path):
    datagram = ip("10.0.0.1", "10.0.0.2", UDP, udp(("10.0.0.1", 7), ("10.0.0.2", 9), b"evil"))
    first, second = timed([ethernet(datagram), datagram])
    records = [first, Record(second.frame, second.time, interface=1)]

    result = weir(GRAPH, IN=capture(pcapng(records, interfaces=[Interface(1), Interface(101)])))

    alert = result.of_type("alert")[0]
    raw = (tmp_path / alert["capture_file"].replace(".pcap", "-link101.pcap")).read_bytes()
    assert saved(weir, alert) == [first.frame]
    assert (struct.unpack_from("<I", raw, 20), list(frames_of(raw))) == ((101,), [datagram])


def test_at_the_memory_cap_the_alert_says_how_much_of_the_start_is_missing(weir, capture):
    quiet, busy = numbered(2)
    frames = dialogue(quiet)
    flood = dialogue(busy, before=400, word=b"good")

    result = weir(GRAPH, IN=capture(frames[:4] + flood + frames[4:]), MEMORY="200kB")

    (alert,) = result.of_type("alert")
    assert (alert["capture_missed"], saved(weir, alert)) == (4, frames[4:])
    assert counts(result)["partial"] == 1
    assert counts(result)["memuse"] < 200 << 10
    assert result.stderr.count("MEMORY cap") == 1


def test_at_the_disk_cap_a_flow_is_cut_and_the_next_is_refused(weir, capture):
    first, second = (dialogue(connection, after=30) for connection in numbered(2))

    result = weir(GRAPH, IN=capture(first + second), DISK="20kB")

    cut, refused = result.of_type("alert")
    assert 5 < len(saved(weir, cut)) < 20
    assert saved(weir, cut) == first[: len(saved(weir, cut))]
    assert pick([refused], "capture_file", "capture_error") == [(None, "disk_cap")]
    assert pick([counts(result)], "saved", "cut", "refused") == [(1, 1, 1)]
    assert result.stderr.count("DISK cap") == 1
    again = weir(GRAPH, IN=capture(first), DISK="20kB")
    assert pick(again.of_type("alert"), "capture_error") == ["disk_cap"]


def test_a_failed_write_fails_the_run_and_leaves_no_partial_record(weir, capture, tmp_path):
    small_files = ["prlimit", "--fsize=20000"]

    result = weir.fails(GRAPH, IN=capture(dialogue(Connection(), after=30)), wrapper=small_files)

    assert "cannot write to pcaps/" in result.stderr
    (path,) = (tmp_path / "pcaps").iterdir()
    data = path.read_bytes()
    assert 24 + sum(16 + len(frame) for frame in frames_of(data)) == len(data)


def test_without_a_directory_nothing_is_kept(weir, capture, tmp_path):
    result = weir(GRAPH, IN=capture(dialogue(Connection())), PCAPS="")

    assert pick(result.of_type("alert"), "capture_file") == [None]
    assert "pcaps" not in result.of_type("stats")[0]["stats"]


def test_the_sensor_warns_of_a_directory_without_rules(weir, capture):
    result = weir("conf/sensor.click", IN=capture(dialogue(Connection())), PCAPS="pcaps")

    assert "no flow will be saved" in result.stderr
    assert result.of_type("flow")


@pytest.mark.parametrize(
    ("graph", "folder", "message"),
    [
        (GRAPH, "-", "name a directory"),
        (GRAPH, "test.rules", "test.rules"),
        (GRAPH.replace("FlowDump(ids.alert", "FlowDump(all.end"), "pcaps", "name a filter"),
        (GRAPH.replace("CAPTURE dump", "CAPTURE ids"), "pcaps", "must name a FlowDump"),
        (GRAPH + "ExtractFiles(all.data, files);", "files/pcaps", "only for extracted files"),
    ],
    ids=["stdout", "file", "event", "peer", "store"],
)
def test_mistakes_are_refused(weir, capture, graph, folder, message):
    assert message in weir.fails(graph, IN=capture(dialogue(Connection())), PCAPS=folder).stderr
