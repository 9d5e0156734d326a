"""FromDevice, on the loopback of a new network namespace that has no other interface."""

import struct
import subprocess
import sys

import pytest

from support.captures import frames_of

NAMESPACE = ["unshare", "--map-root-user", "--net"]
# Starts the command, sends datagrams once it has printed a line, and stops it once the
# dump has reached the size given.
SENDER = """
import fcntl, os, socket, struct, subprocess, sys, time
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
fcntl.ioctl(udp, SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", IFF_UP))
with subprocess.Popen(sys.argv[2:], stdout=subprocess.PIPE) as weir:
    weir.stdout.readline()
    for n in range(20):
        for port in (7, 9):
            udp.sendto(bytes([n]) * 100, ("127.0.0.1", port))
    deadline = time.monotonic() + 60
    size = lambda: os.path.exists("out.pcap") and os.path.getsize("out.pcap")
    while size() < int(sys.argv[1]) and time.monotonic() < deadline:
        time.sleep(0.01)
    weir.terminate()
    sys.stdout.buffer.write(weir.stdout.read())
sys.exit(weir.returncode)
"""


@pytest.fixture(autouse=True, scope="module")
def namespaces():
    if subprocess.run([*NAMESPACE, "true"], capture_output=True, check=False).returncode:
        pytest.skip("no privilege to make a network namespace")


@pytest.mark.parametrize("burst", [1, 32])
def test_captures_filters_and_cuts(weir, tmp_path, burst):
    graph = f"""
        d :: FromDevice(lo, SNAPLEN 64, BURST {burst}, BPF_FILTER "udp dst port 9")
          -> ToDump(out.pcap, UNBUFFERED true);
        DriverManager(print "ready", pause, print "$(d.count) $(d.kernel_drops)")
    """
    size = 24 + 20 * (16 + 64)
    result = weir(graph, wrapper=[*NAMESPACE, sys.executable, "-c", SENDER, str(size)])
    dump = (tmp_path / "out.pcap").read_bytes()
    assert result.stdout == "20 0\n"
    assert [frame[42:] for frame in frames_of(dump)] == [bytes([n]) * 22 for n in range(20)]
    assert struct.unpack_from("=II", dump, 32) == (64, 142)


@pytest.mark.parametrize(
    ("wrapper", "device", "message"),
    [
        (NAMESPACE, "missing0", "missing0: No such device"),
        ([*NAMESPACE, "unshare", "--user"], "lo", "lo: capturing needs root or CAP_NET_RAW"),
    ],
)
def test_refusals(weir, wrapper, device, message):
    assert message in weir.fails(f"FromDevice({device}) -> Discard", wrapper=wrapper).stderr
