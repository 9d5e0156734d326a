"""Memory under floods, and over a long run. The packets come through a pipe."""

import random
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from support import floods, headers
from support.captures import pcap
from support.connection import SERVER, Connection

from ..results import Figure, Missing, Result
from ..settings import BUILD, ROOT, WORK, Settings

CAP = 256 << 20
SENDERS = {"syn": 10_000_000, "holes": 1_000_000, "fragments": 2_000_000}

SOAK_PACKETS = 100_000_000
SOAK_GRAPH = """
require(package "weir");
FromCapture(-, STOP true) -> flows :: FlowClassifier(QUIET true) -> TCPReassembler
  -> all :: EventDispatcher -> Discard;
hit :: StreamMatch(all.data, PATTERNS "$PATTERNS", QUIET true);
fake :: FakeRexmit(all.rexmit);
health :: MeasureTCP(all.packet);
AlertLog(hit, /dev/null);
Unsubscribe(hit, hit);
FlowLog(all.end, /dev/null, WITH health fake);
DriverManager(pause, print flows.packets);
"""
# Stand for each block's own second and network.
SECOND, NETWORK = 0xFAFBFCFD, "247.248.249"


def run_floods(settings: Settings) -> Iterator[Result]:
    WORK.mkdir(parents=True, exist_ok=True)
    for kind, senders in SENDERS.items():
        with tempfile.TemporaryDirectory(dir=WORK) as directory:
            flood = floods.Flood(kind, settings.scaled(senders))
            outcome = flood.run(BUILD / "weir", Path(directory), CAP)
        name = f"{kind} flood of {outcome.sent:,} packets: peak memory"
        if not outcome.exact:
            yield Missing(name, "an honest stream was damaged", failed=True)
        elif not outcome.sent == outcome.counters["packets"] == outcome.accounted:
            yield Missing(name, f"{outcome.accounted:,} packets are accounted for", failed=True)
        else:
            yield Figure(name, 100 * outcome.peak_bytes / CAP, "% of a 256 MB cap", 105)


def _block() -> list[bytes]:
    """A minute of traffic: whole, abandoned and half-open connections, UDP and stray fragments."""
    choose = random.Random(1)
    frames = []
    for number in range(4000):
        client = (f"{NETWORK}.{1 + number % 200}", 2000 + number)
        c = Connection(client)
        pieces = [c.server.send(choose.choice([b"hello", b"/etc/passwd"])) for _ in range(16)]
        c.server.sent = 0
        choose.shuffle(pieces)
        whole = [*c.handshake(), c.client.send(b"GET /"), *pieces, pieces[0]]
        datagram = headers.udp(client, SERVER, bytes(64))
        stray = headers.fragments(client[0], SERVER[0], headers.UDP, datagram, 32, number)[0]
        if number % 20 == 0:
            frames += whole[: choose.choice([1, 12])]
        else:
            c.server.sent = sum(len(piece) - 54 for piece in pieces)
            frames += [*whole, *c.close()]
        frames += [headers.udp_frame(client, SERVER), headers.ethernet(stray)]
    return frames


def _resident(pid: int) -> int:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024


def run_soak(settings: Settings) -> Iterator[Result]:
    frames = _block()
    block = floods.records(frames, SECOND)
    blocks = max(-(-settings.scaled(SOAK_PACKETS) // len(frames)), 4)
    command = [str(BUILD / "weir"), "-e", SOAK_GRAPH, f"PATTERNS={ROOT}/examples/patterns.txt"]
    sizes = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin
        process.stdin.write(pcap([]))
        for turn in range(blocks):
            second = (floods.START + 60 * turn).to_bytes(4, "little")
            network = ((11 << 16) + turn).to_bytes(3, "big")
            stamped = block.replace(SECOND.to_bytes(4, "little"), second)
            process.stdin.write(stamped.replace(headers.packed(f"{NETWORK}.0")[:3], network))
            sizes.append(_resident(process.pid))
        printed, _ = process.communicate()

    name = f"soak of {blocks * len(frames):,} packets"
    if process.returncode or int(printed) != blocks * len(frames):
        yield Missing(
            name, f"it read {printed!r} and exited with {process.returncode}", failed=True
        )
        return
    # The first quarter outlasts every timeout.
    settled, last = max(sizes[: blocks // 4]), max(sizes)
    yield Figure(f"{name}: memory after a quarter", settled / 1e6, "MB")
    yield Figure(f"{name}: growth from then on", 100 * (last / settled - 1), "%", 1)
