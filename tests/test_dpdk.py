"""A chain behind FromDPDKDevice, on DPDK's virtual devices. $CLICK must have DPDK."""

import os
from pathlib import Path

import pytest

from support.connection import capture_r, numbered
from support.host import CLICK, Host
from support.monitor import REQUIRE

GRAPH = f"""{REQUIRE}
    FromDPDKDevice(0, MAXTHREADS $THREADS, N_QUEUES $THREADS, CLEAR true, PROMISC false)
      -> flows :: FlowClassifier(CLOCK wall) -> tcp :: TCPReassembler -> Discard;
    DriverManager(label more, wait 10ms, goto more $(lt $(flows.packets) $PACKETS),
      print "$(flows.flows) $(tcp.stream_bytes)", stop);
"""


@pytest.fixture
def on_device(tmp_path):
    settings = CLICK and Path(CLICK).resolve().parents[1] / "include/click/config-userlevel.h"
    if not settings or "#define HAVE_DPDK 1" not in settings.read_text():
        pytest.skip("CLICK does not name a FastClick with DPDK")
    cpu = min(os.sched_getaffinity(0))

    def run(device, threads, packets):
        cores = ",".join(f"{thread}@{cpu}" for thread in range(threads))
        alone = ["--no-huge", "--no-pci", "--no-shconf", "--no-telemetry", "-m", "512"]
        options = ["--dpdk", *alone, f"--lcores={cores}", f"--vdev={device}", "--"]
        return Host(Path(CLICK), tmp_path)(GRAPH, *options, THREADS=threads, PACKETS=packets)

    return run


@pytest.mark.parametrize("threads", [1, 2])
def test_each_queue_has_an_engine(on_device, capture, threads):
    frames = [capture_r(connection) for connection in numbered(threads)]
    queues = [
        f"rx_pcap={capture(part, f'{n}.pcap')},tx_pcap=/dev/null" for n, part in enumerate(frames)
    ]

    result = on_device(",".join(["net_pcap0", *queues]), threads, sum(map(len, frames)))

    assert result.stdout.splitlines()[-1] == f"{threads} {11 * threads}"
    assert ("cannot set symmetric RSS" in result.stderr) == (threads > 1)


def test_a_port_with_rss_takes_the_symmetric_key(on_device):
    assert "symmetric RSS" not in on_device("net_null0", 2, 1).stderr
