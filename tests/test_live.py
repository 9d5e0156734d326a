"""FromInterface and ToInterface, between network namespaces that have no route out."""

import os
import random
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from support.captures import MILLISECOND, START, Record, frames_of, pcap
from support.chain import chain_on, until
from support.connection import Connection, numbered
from support.headers import TCP, UDP, ethernet, fragments, icmp_frame, ip, ipv4, udp, udp_frame
from support.host import ROOT, json_lines, text_of
from support.ipfix import records_of
from support.monitor import REQUIRE, pick
from support.network import CLIENT, SERVER, Network, can_make_namespaces

REPLAY = """
import socket, struct, sys
wire, data, at = socket.socket(socket.AF_PACKET, socket.SOCK_RAW), sys.stdin.buffer.read(), 24
wire.bind((sys.argv[1], 0))
while at < len(data):
    end = at + 16 + struct.unpack_from("<I", data, at + 8)[0]
    wire.send(data[at + 16 : end])
    at = end
"""
PACED_REPLAY = "import time" + REPLAY + "    time.sleep(0.002)\n"
# Writes frames, each behind its virtio_net_hdr, into a tap as a virtual machine does.
GUEST = """
import fcntl, os, struct, sys
TUNSETIFF, TAP_WITH_VNET_HDR = 0x400454CA, 0x5002
tap = os.open("/dev/net/tun", os.O_RDWR)
fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", b"guest", TAP_WITH_VNET_HDR))
for line in sys.stdin:
    os.write(tap, bytes.fromhex(line))
"""
# Or the interfaces would announce themselves.
NO_IPV6 = "echo 1 >/proc/sys/net/ipv6/conf/all/disable_ipv6"
DUMP = "ToDump(seen.pcap, SNAPLEN 0, UNBUFFERED true)"
MONITOR = f"""{REQUIRE}
    in :: FromCapture("$IN", STOP true, THREADS $THREADS) -> FlowClassifier -> TCPReassembler
      -> all :: EventDispatcher(SCOPE tcp) -> Discard;
    FlowLog(all.end); StreamDump(all.data, $STREAMS);
    EventLog(all.state, $STREAMS.json);
"""
UDP_SEGMENT = 103
PROBE = udp_frame(("10.5.0.1", 1000), ("10.5.0.2", 9))


class Box:
    """A host in the middle namespace of a `Network` whose ends keep their offloads."""

    def __init__(self, chain):
        self.chain = chain
        self.directory = chain.directory
        self.network = Network(chain, offload=True)
        for where in (self.network.client, self.network.middle, self.network.server):
            subprocess.run([*where, "sh", "-c", NO_IPV6], check=True)

    def start(self, graph, *arguments, sources=1, **parameters):
        if not graph.endswith(".click"):
            graph = REQUIRE + graph
        command = self.chain.host.command(graph, "-j", "4", *arguments, **parameters)
        process = self.chain.start([*self.network.middle, *command])
        process.says("listening on", sources)
        return process

    def ip(self, command, where=None):
        (where or self.network.middle).ip(command)

    def send(self, frames, where=None, device="eth0", script=REPLAY):
        command = [*(where or self.network.client), sys.executable, "-c", script, device]
        subprocess.run(command, input=pcap(frames), check=True)

    def seen(self, count):
        path = self.directory / "seen.pcap"
        until(path.exists, "the capture")
        until(lambda: len(list(frames_of(path.read_bytes()))) >= count, f"{count} frames")
        return list(frames_of(path.read_bytes()))

    def serve(self, **files):
        for name, data in files.items():
            (self.directory / name).write_bytes(data)
        self.network.serve(self.directory)


@pytest.fixture
def box(each_host):
    if not can_make_namespaces():
        pytest.skip("no privilege to make network namespaces")
    with chain_on(each_host, each_host.binary.parent) as chain:
        yield Box(chain)


def lines_of(path):
    return json_lines(path.read_text().rpartition("\n")[0]) if path.exists() else []


@pytest.mark.parametrize("threads", [1, 3])
def test_live_traffic_gives_what_its_capture_gives(box, each_host, weir, threads):
    body = random.Random(1).randbytes(400_000)
    for command in [
        "link add br0 up type bridge",
        "link set left master br0",
        "link set right master br0",
    ]:
        box.ip(command)
    clients = [f"10.9.0.{number}" for number in range(10, 16)]
    for client in clients:
        box.ip(f"address add {client}/24 dev eth0", box.network.client)
    box.serve(body=body)
    recorder = weir.command(
        f"""FromDevice(left, PROMISC true, SNAPLEN 65535, OUTBOUND true, BPF_FILTER tcp) -> {DUMP};
        DriverManager(read ToDump@2.name, pause)"""
    )
    libpcap = box.chain.start([*box.network.middle, *recorder])
    libpcap.says("ToDump")
    live = box.start(MONITOR.replace(REQUIRE, ""), IN="left", THREADS=threads, STREAMS="live")

    for client in clients:
        assert box.network.curl("body", "--interface", client).stdout == body
    unsettled = ["ss", "-tH", "state", "connected", "exclude", "time-wait"]
    for end in (box.network.client, box.network.server):
        until(lambda end=end: not subprocess.check_output([*end, *unsettled]), "the last FIN")
    box.send([Connection().client.send(flags="S")])
    until(lambda: "10.0.0.1" in pick(lines_of(box.directory / "live.json"), "src_ip"))
    until(lambda: Connection().client.send(flags="S") in box.seen(1))
    flows = json_lines(live.stop().stdout)
    libpcap.stop()
    replayed = each_host(MONITOR, IN="seen.pcap", THREADS=1, STREAMS="file").records

    counts = [f"flow.{unit}_to{end}" for unit in ("pkts", "bytes") for end in ("server", "client")]
    fields = ["src_ip", "src_port", "community_id", "flow.state", "tcp.tcp_flags", *counts]
    assert sorted(pick(flows, *fields)) == sorted(pick(replayed, *fields))
    streams, expected = (
        {p.name: p.read_bytes() for p in (box.directory / name).iterdir()}
        for name in ("live", "file")
    )
    assert streams == expected
    assert sum(stream.endswith(body) for stream in streams.values()) == len(clients)
    assert max(map(len, box.seen(1))) > 1514, "the kernel merged no segments"
    assert "the kernel dropped 0" in live.stderr


@pytest.mark.parametrize("threads", [1, 2])
def test_a_bridge_forwards_merged_segments_and_blocks_a_match(box, threads):
    body = random.Random(2).randbytes(2_000_000)
    box.serve(clean=body, bad=b"a needle", patterns=b"1:/needle/\n")
    bridge = box.start(
        "conf/bridge.click", sources=2, A="left", B="right", PATTERNS="patterns", THREADS=threads
    )

    assert box.network.curl("clean").stdout == body
    blocked = box.chain.start(
        [*box.network.client, "curl", "-sN", "--noproxy", "*", f"{SERVER}/bad"]
    )
    until(lambda: '"alert"' in bridge.stdout, "the alert")

    assert "needle" not in blocked.stdout
    assert "too long" not in bridge.stop().stderr


def test_merged_datagrams_are_split_and_checksums_finished(box):
    box.ip(f"neighbour add {SERVER} lladdr 02:00:00:00:00:02 dev eth0", box.network.client)
    live = box.start(
        f"""FromInterface(left) -> flows :: FlowClassifier(CHECKSUM count) -> {DUMP}""",
        "-h",
        "flows.bad_checksum",
    )
    code = f"""import socket
s = socket.socket(type=socket.SOCK_DGRAM)
s.sendto(b"alone", ({SERVER!r}, 9))
s.setsockopt(socket.SOL_UDP, 103, 1000)  # UDP_SEGMENT
s.sendto(b"a" * 1000 + b"b" * 1000 + b"c", ({SERVER!r}, 9))"""
    subprocess.run([*box.network.client, sys.executable, "-c", code], check=True)

    assert [frame[42:] for frame in box.seen(4)] == [b"alone", b"a" * 1000, b"b" * 1000, b"c"]
    assert live.stop().stdout == "0\n"


def test_vlan_tags_are_put_back(box):
    tagged = [ethernet(PROBE[14:], vlans) for vlans in ([], [7], [0xA007, 8])]
    tagged.append(tagged[-1][:12] + b"\x88\xa8" + tagged[-1][14:])
    box.start(f"FromInterface(left) -> {DUMP}")
    box.send(tagged)

    assert box.seen(len(tagged)) == tagged


def wrapped(datagram, way):
    """A frame with one of the headers that the kernel's fan-out must look through."""
    if way == "mpls":
        return ethernet(struct.pack("!II", 16 << 12, 17 << 12 | 0x100) + datagram, (), 0x8847)
    if way == "pppoe":
        header = struct.pack(
            "!HHHH", 0x1100, 1, len(datagram) + 2, 0x57 if datagram[0] >> 4 == 6 else 0x21
        )
        return ethernet(header + datagram, (), 0x8864)
    return ethernet(datagram, {"plain": (), "tags": (5, 6)}[way])


@pytest.mark.parametrize("way", ["plain", "tags", "mpls", "pppoe"])
def test_both_directions_and_all_fragments_reach_one_thread(box, tmp_path, way):
    hosts = [(f"10.5.0.{n}", "10.6.0.1") for n in range(20)]
    hosts += [(f"2001:db8::{n:x}", "2001:db8:1::1") for n in range(20)]
    live = box.start(f"""FromInterface(left, THREADS 4) -> FlowClassifier -> all :: EventDispatcher
        -> {DUMP}; FlowLog(all.end); ExportIPFIX(all.end, flows.ipfix);""")

    def frames(source, destination):
        message = udp((source, 7), (destination, 7), bytes(40))
        datagrams = [
            ip(source, destination, UDP, message),
            *fragments(source, destination, UDP, message, 24),
        ]
        return [wrapped(datagram, way) for datagram in datagrams]

    box.send([frame for pair in hosts for frame in frames(*pair)])
    box.send([frame for pair in hosts for frame in frames(*pair[::-1])], box.network.middle, "left")
    box.seen(6 * len(hosts))
    flows = json_lines(live.stop().stdout)

    assert pick(flows, "flow.pkts_toserver", "flow.pkts_toclient") == [(3, 3)] * len(hosts)
    # Each thread has its own observation domain.
    exported = records_of((tmp_path / "flows.ipfix").read_bytes())
    for version in ".:":
        assert len({flow["domain"] for flow in exported if version in flow["src"]}) == 4


@pytest.mark.parametrize("prefix", ["10.5.0.", "2001:db8::"])
def test_one_remote_address_has_one_thread_on_both_sides(box, tmp_path, prefix):
    inside, outside, router = (f"{prefix}{n}" for n in (101, 102, 103))
    remotes = [f"{prefix}{n}" for n in range(1, 13)]
    live = box.start(
        f"""flows :: FlowClassifier -> all :: EventDispatcher -> {DUMP};
        ExportIPFIX(all.end, flows.ipfix);
        FromInterface(left, THREADS 3, STEER destination) -> flows;
        FromInterface(right, THREADS 3, STEER source) -> flows;""",
        sources=2,
    )

    def error(source, destination, number, quoted):
        return icmp_frame(
            source, destination, 1 if ":" in prefix else 3, number, bytes(4) + quoted[14:]
        )

    for number, remote in enumerate(remotes):
        out, back = (
            udp_frame((inside, number), (remote, 99)),
            udp_frame((remote, 99), (outside, number)),
        )
        box.send([out, error(router, inside, number, back)])
        box.send([back, error(router, outside, number, out)], box.network.server)
    box.seen(4 * len(remotes))

    live.stop()

    # Each thread has its own observation domain.
    threads = [set() for _ in remotes]
    for flow in records_of((tmp_path / "flows.ipfix").read_bytes()):
        is_udp = flow["protocol"] == UDP
        number = min(flow["src_port"], flow["dst_port"]) if is_udp else flow["icmp"] & 0xFF
        threads[number].add(flow["domain"])
    assert [len(used) for used in threads] == [1] * len(remotes)
    assert set.union(*threads) == {1, 2, 3}


@pytest.mark.parametrize("threads", [1, 2])
def test_flows_expire_on_a_silent_link(box, threads):
    live = box.start(f"""FromInterface(left, THREADS {threads})
        -> FlowClassifier(IDLE_TIMEOUT 100ms) -> all :: EventDispatcher -> Discard;
        FlowLog(all.end);""")
    box.send([PROBE])
    until(lambda: live.stdout.endswith("\n"), "the flow's record")

    assert pick(json_lines(live.stdout), "flow.reason") == ["timeout"]
    # A thread that spins never sleeps.
    for task in Path(f"/proc/{live.popen.pid}/task").iterdir():
        until(lambda task=task: "(sleeping)" in (task / "status").read_text(), "a sleep")


@pytest.mark.parametrize("threads", [1, 2])
def test_an_interface_is_waited_for(box, threads):
    def make():
        box.ip("link add tap up type veth peer name feed")
        box.ip("link add out up type veth peer name sink")
        box.ip("link set sink up")

    make()
    live = box.start(
        f"FromInterface(tap, THREADS {threads}) -> ToInterface(out); FromInterface(sink) -> {DUMP}",
        sources=2,
    )
    live.says("tap is down")
    steps = [[], ["link set tap down"], ["link delete tap", "link delete out"]]
    for times, commands in enumerate(steps, 1):
        for command in commands:
            box.ip(command)
        live.says("tap is down", times)
        if "link delete tap" in commands:
            live.says("sink is down")
            make()
            until(lambda: live.stderr.rfind("sink is up") > live.stderr.rfind("sink is down"))
        box.ip("link set feed up")
        box.ip("link set tap up")
        live.says("tap is up", times)
        box.send([PROBE], box.network.middle, "feed")
        assert box.seen(times) == [PROBE] * times
    live.stop()


def test_it_stops_cleanly_as_soon_as_it_says_that_it_listens(box):
    # Setting up the second ring takes long enough for the signal to arrive meanwhile.
    graph = "FromInterface(left) -> Discard; FromInterface(right) -> Discard;"
    command = [*box.network.middle, *box.chain.host.command(REQUIRE + graph)]

    with subprocess.Popen(command, stderr=subprocess.PIPE, cwd=box.directory) as process:
        assert any(b"listening on" in line for line in process.stderr)
        process.terminate()
        process.stderr.read()

    assert process.returncode == 0


def test_a_full_ring_counts_its_drops(box):
    live = box.start(
        f"in :: FromInterface(left, BUFFER 1MB) -> {DUMP}", "-h", "in.count", "-h", "in.drops"
    )
    live.popen.send_signal(signal.SIGSTOP)
    box.send([PROBE + bytes(1400)] * 2000)
    live.popen.send_signal(signal.SIGCONT)
    box.seen(1)
    _, count, _, drops = live.stop().stdout.split()
    _, _, late = live.stderr.partition(", and ")

    assert int(drops) > 1000
    assert int(count) + int(drops) + int(late.split()[0] if late else 0) == 2000


def test_drops_are_reported_while_it_runs(box):
    live = box.start("FromInterface(left, BUFFER 1MB) -> Discard")
    live.popen.send_signal(signal.SIGSTOP)
    box.send([PROBE + bytes(1400)] * 2000)
    live.popen.send_signal(signal.SIGCONT)

    live.says("losing packets on left")


def numbered_probe(number, size=0):
    return udp_frame(("10.5.0.1", 1000), ("10.5.0.2", 9), number.to_bytes(2) + bytes(size))


@pytest.mark.parametrize("low_latency", ["false", "true"])
def test_a_pause_loses_no_packet(box, low_latency):
    frames = [numbered_probe(number) for number in range(1000)]
    # Without LOW_LATENCY the ring lasts for a time, and a loaded machine stretches the pause.
    size = "64MB" if low_latency == "true" else "128MB"
    live = box.start(f"FromInterface(left, LOW_LATENCY {low_latency}, BUFFER {size}) -> {DUMP}")
    live.popen.send_signal(signal.SIGSTOP)
    box.send(frames, script=PACED_REPLAY)
    live.popen.send_signal(signal.SIGCONT)

    assert box.seen(len(frames)) == frames


@pytest.mark.parametrize("threads", [1, 2])
def test_long_and_short_frames_keep_their_order(box, threads):
    box.ip("link set left mtu 65000")
    box.ip("link set eth0 mtu 65000", box.network.client)
    sizes = random.Random(1).choices([0, 0, 1400, 15_956, 15_957, 60_000], k=200)
    frames = [numbered_probe(number, size) for number, size in enumerate(sizes)]
    box.start(f"FromInterface(left, LOW_LATENCY true, THREADS {threads}) -> {DUMP}")
    box.send(frames)

    assert box.seen(len(frames)) == frames


@pytest.mark.parametrize("low_latency", ["false", "true"])
def test_a_frame_that_the_kernel_cannot_describe_is_counted(box, low_latency):
    if not os.access("/dev/net/tun", os.R_OK | os.W_OK):
        pytest.skip("no right to make a tap")
    box.ip("tuntap add guest mode tap vnet_hdr")
    box.ip("link set guest up")
    graph = f"in :: FromInterface(guest, BUFFER 1MB, LOW_LATENCY {low_latency}) -> {DUMP}"
    live = box.start(graph, "-h", "in.undescribed")
    filler = bytes(10) + PROBE + b"\xff" * 1400
    needs_checksum, fragmentation_offload = 1, 3
    header = struct.pack("=BBHHHH", needs_checksum, fragmentation_offload, 42, 1000, 34, 6)
    merged = header + numbered_probe(0, 3000)

    # In time the ring wraps, and the slot that the kernel leaves unwritten holds an old packet.
    rounds = 12
    for done in range(1, rounds + 1):
        lines = "\n".join(frame.hex() for frame in [*[filler] * (100 - done), merged, filler])
        command = [*box.network.middle, sys.executable, "-c", GUEST]
        subprocess.run(command, input=lines, text=True, check=True)
        seen = box.seen(sum(101 - number for number in range(1, done + 1)))

    assert set(seen) == {filler[10:]}
    assert live.stop().stdout == f"{rounds}\n"
    assert f"{rounds} of them merged in a way that it cannot describe" in live.stderr


def test_merged_datagrams_cross_a_bridge(box):
    box.start(
        "FromInterface(left) -> ToInterface(right); FromInterface(right) -> ToInterface(left)",
        sources=2,
    )
    server, client = (
        box.network.open_socket(end, socket.AF_INET, socket.SOCK_DGRAM)
        for end in (box.network.server, box.network.client)
    )
    with server, client:
        server.bind((SERVER, 9))
        client.setsockopt(socket.SOL_UDP, UDP_SEGMENT, 1000)
        datagrams = [bytes([number]) * 1000 for number in range(30)]
        client.sendto(b"".join(datagrams), (SERVER, 9))

        assert [server.recv(2000) for _ in datagrams] == datagrams


def test_frames_that_cannot_be_sent_are_reported(box):
    box.ip("link set right mtu 1000")
    live = box.start("FromInterface(left) -> ToInterface(right)")
    box.send([numbered_probe(0, 1400)])
    live.says("right: dropping packets: Message too long")

    assert "right: could not send 1 packet" in live.stop().stderr


@pytest.mark.parametrize(("steer", "warns"), [("pair", False), ("source", True)])
def test_flows_that_are_split_among_threads_are_reported(box, steer, warns):
    live = box.start(f"FromInterface(left, THREADS 2, STEER {steer}) -> FlowClassifier -> {DUMP}")
    frames = [frame for connection in numbered(20) for frame in connection.handshake()]
    box.send(frames)
    box.seen(len(frames))

    assert ("threads see only one direction" in live.stop().stderr) == warns


@pytest.mark.parametrize(
    ("graph", "wrapper", "message"),
    [
        ("FromInterface(missing0)", [], "missing0: no such interface"),
        (
            "FromInterface(left)",
            ["unshare", "--user"],
            "left: cannot capture without root or CAP_NET_RAW",
        ),
        (
            "FromCapture(left)",
            ["unshare", "--user"],
            "left: cannot capture without root or CAP_NET_RAW",
        ),
        ('FromInterface("")', [], "no interface is named"),
        ("FromInterface(left, BUFFER 1000)", [], "BUFFER must be from 1MB to 2GB"),
    ],
)
def test_refusals(box, each_host, graph, wrapper, message):
    result = each_host.fails(
        f"{REQUIRE} {graph} -> Discard", wrapper=[*box.network.middle, *wrapper]
    )

    assert message in result.stderr


@pytest.mark.parametrize(
    ("graph", "second"),
    [
        *[(name, "left") for name in ("bridge", "firewall", "halfback", "nat", "reset")],
        ("snort-bridge", "left"),
        ("bridge", "alias"),
    ],
)
def test_one_interface_cannot_be_both_sides(box, each_host, tmp_path, graph, second):
    (tmp_path / "patterns").write_text("1:/a/\n")
    alias = ["ip", "link", "property", "add", "dev", "left", "altname", "alias"]
    subprocess.run([*box.network.middle, *alias], check=True)
    values = {
        **{"A": "left", "B": second, "INSIDE": "left", "OUTSIDE": second},
        **{"NETWORKS": "10.0.0.0/24", "GATEWAY": "10.0.0.1", "PUBLIC": "192.0.2.2"},
        **{"ROUTER": "192.0.2.1", "PATTERNS": "patterns", "SOCKET": "snort.sock"},
    }
    if graph == "firewall":
        values["RULES"] = ROOT / "examples/firewall.rules"
    path = f"conf/{graph}.click"
    used = {name: value for name, value in values.items() if f"${name}" in text_of(path)}

    result = each_host.fails(path, "-q", wrapper=box.network.middle, **used)

    assert "is on both sides of the graph" in result.stderr


@pytest.mark.parametrize(
    "more",
    ["", "FromInterface(left) -> Discard", "FromInterface(right) -> ToInterface(left)"],
)
def test_a_one_armed_graph_starts(box, each_host, more):
    graph = f"{REQUIRE} FromInterface(left) -> ToInterface(left); {more}"
    each_host(graph, "-q", wrapper=box.network.middle)


def routed(frame):
    """The frame as a router sends it on: in another VLAN, one hop older."""
    at = 8 if frame[14] >> 4 == 4 else 7
    datagram = bytearray(frame[14:])
    datagram[at] -= 1
    return ethernet(bytes(datagram), [9])


@pytest.mark.parametrize("threads", [1, 2])
def test_mirrored_copies_go_and_retransmissions_stay(each_host, capture, threads):
    tcp = Connection(("2001:db8::1", 40000), ("2001:db8::2", 80))
    segment = tcp.client.send(b"hello")
    pieces = [ethernet(piece) for piece in fragments(CLIENT, SERVER, TCP, bytes(64), 32)]
    resent = [ethernet(ipv4(CLIENT, SERVER, TCP, segment[54:], ident=n)) for n in (1, 2)]
    originals = [segment, segment, *pieces, *resent]
    mirrored = [copy for frame in originals for copy in (frame, routed(frame))]
    arp = ethernet(bytes(28), (), 0x806)
    late = [Record(PROBE, START + (100 + delay) * MILLISECOND) for delay in (0, 6)]
    graph = f"""{REQUIRE} FromCapture($IN, STOP true, THREADS {threads})
        -> copies :: RemoveDuplicates -> {DUMP};"""

    result = each_host(
        graph, "-j", "2", "-h", "copies.count", IN=capture([*mirrored, arp, arp, *late])
    )

    kept = frames_of((each_host.directory / "seen.pcap").read_bytes())
    assert sorted(kept) == sorted([*originals, arp, arp, PROBE, PROBE])
    assert result.stdout == f"{len(originals)}\n"


@pytest.mark.parametrize("copies", [1, 2], ids=["plain", "mirrored"])
@pytest.mark.parametrize("hosts", [(CLIENT, SERVER), ("2001:db8::1", "2001:db8::2")])
@pytest.mark.parametrize("threads", [1, 2])
def test_the_monitor_counts_each_packet_once(each_host, capture, copies, hosts, threads):
    tcp = Connection((hosts[0], 40000), (hosts[1], 80))
    frames = [*tcp.handshake(), *[tcp.client.send(b"resent")] * 2, *[tcp.server.ack()] * 3]
    mirrored = [frame for frame in [*frames, *tcp.close()] for _ in range(copies)]
    collector = socket.socket(type=socket.SOCK_DGRAM)
    collector.bind(("127.0.0.1", 0))
    addresses = {"COLLECTOR": "{}:{}".format(*collector.getsockname()), "METRICS": 0}

    with collector:
        result = each_host(
            "conf/monitor.click", "-j", "2", IN=capture(mirrored), THREADS=threads, **addresses
        )

    assert pick(result.records, "flow.pkts_toserver", "flow.pkts_toclient") == [(6, 5)]


@pytest.mark.parametrize("threads", [1, 3])
def test_stats_and_the_capture_of_an_alert_come_while_the_link_is_open(box, threads):
    (box.directory / "patterns").write_text("1:/evil/\n")
    graph = """FromCapture(left, THREADS $THREADS) -> FlowClassifier -> TCPReassembler
          -> all :: EventDispatcher -> Discard;
        hit :: StreamMatch(all.data, PATTERNS patterns);
        dump :: FlowDump(hit, pcaps);
        AlertLog(hit, eve.json, CAPTURE dump);
        StatsLog(all.end, stats.json, INTERVAL 1s);"""
    frames = Connection().exchange(b"evil", b"ok")
    process = box.start(graph, THREADS=threads)

    box.send(frames)
    until(lambda: lines_of(box.directory / "eve.json"), "the alert")
    saved = box.directory / lines_of(box.directory / "eve.json")[0]["capture_file"]
    until(lambda: saved.exists() and list(frames_of(saved.read_bytes())) == frames, "the capture")
    stats = box.directory / "stats.json"
    until(lambda: (9, 1) in pick(lines_of(stats), "stats.decoder.tcp", "stats.flow.active"))
    process.stop()

    last = lines_of(stats)[-1]["stats"]
    assert pick([last], "flow.active", "detect.alert", "capture.kernel_drops") == [(0, 1, 0)]
