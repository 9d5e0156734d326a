"""What only a real FastClick, which $CLICK names, can put in front of ToSnort."""

import os
import re
from pathlib import Path

import pytest

from support.chain import chain_on
from support.connection import capture_r, numbered
from support.host import CLICK, ROOT, Host

pytestmark = pytest.mark.skipif(not CLICK, reason="CLICK does not name a FastClick binary")

FRAMES = [frame for c in numbered(1000) for frame in capture_r(c)]
MASKED = [frame.replace(b"hello", b"*****") for frame in FRAMES]
IN_MBUFS = "FromCapture(in.pcap, STOP true) -> EnsureDPDKBuffer"
HUGE_PAGES_NEEDED = 128


@pytest.fixture
def chain(tmp_path):
    with chain_on(Host(Path(CLICK), tmp_path), ROOT / "build") as running:
        yield running


@pytest.fixture(params=["--no-huge", "--in-memory"], ids=["small-pages", "huge-pages"])
def dpdk(chain, request):
    """The chain, under `click --dpdk`."""
    if "DPDKInfo" not in chain.host("Idle;", "-q", "-h", "classes").stdout.split():
        pytest.skip("this FastClick was built without DPDK")
    free = int(re.search(r"HugePages_Free:\s+(\d+)", Path("/proc/meminfo").read_text())[1])
    if request.param != "--no-huge" and free < HUGE_PAGES_NEEDED:
        pytest.skip(f"fewer than {HUGE_PAGES_NEEDED} huge pages are free")
    memory = ["-m", "512", "--no-shconf"] if request.param == "--no-huge" else []
    core = f"--lcores=0@{min(os.sched_getaffinity(0))}"
    chain.options = ["--dpdk", request.param, *memory, "--no-pci", "--no-telemetry", core, "--"]
    return chain


def test_fromdump_is_held_back(chain):
    graph, _ = chain.judge(FRAMES, keywords="CAPACITY 10", source="FromDump(in.pcap, STOP true)")

    assert (graph.fates, chain.output("passed")) == ({"passed": 9000}, FRAMES)


def test_packets_in_mbufs_are_edited_where_they_lie(dpdk):
    graph, _ = dpdk.judge(FRAMES, "-Q", "hello=mask", source=IN_MBUFS, more="DPDKInfo(16383);")

    assert (graph.counters["copies"], dpdk.output("passed")) == (0, MASKED)


def test_a_shared_mbuf_is_copied_for_an_inline_snort(dpdk):
    more = "DPDKInfo(16383); tee[1] -> ToDump(clones.pcap, SNAPLEN 0);"

    dpdk.judge(FRAMES, "-Q", "hello=mask", source=f"{IN_MBUFS} -> tee :: Tee", more=more)

    assert (dpdk.output("clones"), dpdk.output("passed")) == (FRAMES, MASKED)
