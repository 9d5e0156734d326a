"""The shipped stacks against tshark, on what real implementations say between two namespaces."""

import random
import shutil
import socket
import subprocess
import sys

import pytest

from support.captures import pcap
from support.chain import chain_on, until
from support.headers import udp_frame
from support.monitor import pick
from support.network import CLIENT, PYTHON, SERVER, Network, can_make_namespaces, system_tool
from support.stack_peer import findings
from support.stacks import packet_counts, raised, sctp_messages
from support.tunnels import ppp

pytestmark = pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")

ALL_PROTOCOLS = 3
BODY = random.Random(1).randbytes(20_000)


def program(name, package):
    return system_tool(name) or pytest.skip(f"{name} is not installed: it is in {package}")


class Wire(Network):
    """A client and a server on a bridge, with a tap on the client's side."""

    def __init__(self, chain):
        super().__init__(chain)
        joined = (f"link set {side} master bridge" for side in ("left", "right"))
        self.middle.ip("link add name bridge up type bridge", *joined)
        self.tap = self.open_socket(self.middle, socket.AF_PACKET, socket.SOCK_RAW)
        self.tap.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
        self.tap.bind(("left", ALL_PROTOCOLS))
        self.tap.setblocking(False)
        self.frames = []

    def start(self, where, *command):
        """In a process namespace of its own, so that whatever it forks ends with it."""
        return self.chain.start([*where, "unshare", "--pid", "--kill-child", *command])

    def listen(self, table, port, *command):
        server = self.start(self.server, *command)

        def listens():
            assert server.popen.poll() is None, server.stderr
            return any(row[1].endswith(f":{port:04X}") for row in self.server.table(table))

        until(listens, command[0])
        return server

    def heard(self):
        while True:
            try:
                self.frames.append(self.tap.recv(65536))
            except BlockingIOError:
                return self.frames

    def agreed(self, stack):
        """What Weir makes of all that was said, which must be what tshark does."""
        capture = self.chain.directory / "wire.pcap"
        capture.write_bytes(pcap(self.heard()))
        ours, theirs, seen = findings(self.chain.host, stack, capture)
        assert ours == theirs
        assert seen.of("error") == []
        return seen


@pytest.fixture
def wire(weir):
    if not can_make_namespaces():
        pytest.skip("no privilege to make network namespaces")
    with chain_on(weir, weir.binary.parent) as chain:
        made = Wire(chain)
        yield made
        made.close_sockets()


def test_ngtcp2_with_a_retry_and_a_change_of_port(wire, tmp_path):
    client, server = program("gtlsclient", "ngtcp2-client"), program("gtlsserver", "ngtcp2-server")
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test"
    openssl = [program("openssl", "openssl"), "req", "-x509", *key.split()]
    subprocess.run(openssl, cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "body").write_bytes(BODY)
    wire.listen("udp", 4433, server, "--quiet", "--validate-addr", SERVER, 4433, "key", "cert")
    options = ["--quiet", "--exit-on-all-streams-close"]
    moving = ["--change-local-addr=50ms", "--nat-rebinding", "--delay-stream=300ms"]

    wire.start(
        wire.client, client, *options, *moving, SERVER, 4433, "https://localhost/body"
    ).wait()

    seen = wire.agreed("quic")
    assert pick(raised(seen, "tls.hello"), "server_name", "alpn") == [("localhost", "h3")]
    assert 3 in pick(raised(seen, "quic.long_header"), "type")
    assert raised(seen, "quic.unreadable") == []
    assert len(packet_counts(seen, "quic")) == 1
    assert seen.flows[0]["flow"]["bytes_toclient"] > len(BODY)


@pytest.mark.parametrize("options", [["-U", 9899], ["-u"]], ids=["in UDP", "unordered on IP"])
def test_usrsctp_with_fragments(wire, options):
    tsctp = program("/usr/lib/usrsctp/tsctp", "libusrsctp-examples")
    wire.listen("udp", 9899, tsctp, "-p", 5001)

    wire.start(wire.client, tsctp, "-p", 5001, "-n", 10, "-l", 2500, *options, SERVER).wait()

    seen = wire.agreed("sctp")
    assert [len(each) for each in sctp_messages(seen)["to_server", 0]] == [2500] * 10
    assert set(pick(raised(seen, "sctp_stream.message"), "unordered")) == {"-u" in options}


GGSN = f"""
ggsn test
 gtp state-dir .
 gtp bind-ip {SERVER}
 apn internet
  gtpu-mode tun
  tun-device users
  type-support v4
  ip prefix dynamic 10.8.0.0/24
  ip ifconfig 10.8.0.1/24
  no shutdown
 no shutdown ggsn
"""


def test_osmocom_with_a_download(wire, tmp_path):
    ggsn, sgsn = program("osmo-ggsn", "osmo-ggsn"), program("sgsnemu", "osmo-ggsn")
    probe = subprocess.run([*wire.client, "ip", "tuntap", "add", "mode", "tun"], check=False)
    if probe.returncode:
        pytest.skip("no access to /dev/net/tun")
    (tmp_path / "ggsn.cfg").write_text(GGSN)
    (tmp_path / "body").write_bytes(BODY)
    wire.server.ip("link set lo up")  # its console listens there
    wire.listen("udp", 2152, ggsn, "-c", "ggsn.cfg")
    wire.start(wire.client, sgsn, "-l", CLIENT, "-r", SERVER, "--createif", "--net=10.8.0.2/24")
    until(lambda: any(row[1] == "0000080A" for row in wire.client.table("route")), "a bearer")
    listener = wire.open_socket(wire.server, socket.AF_INET)
    listener.bind(("10.8.0.1", 7000))
    listener.listen()
    user = wire.open_socket(wire.client, socket.AF_INET)

    user.connect(("10.8.0.1", 7000))
    with listener.accept()[0] as accepted:
        accepted.sendall(BODY)
    with user.makefile("rb") as download:
        assert download.read() == BODY

    assert list(wire.agreed("gtp").streams.values()) == [BODY]


# The kernel may have no PPP, so this stands in for pppd at each end. It sends one datagram.
PPPD = """#!{python}
import os, time, tty
tty.setraw(0)
for _ in range(600):
    os.write(0, {frame!r})
    time.sleep(0.1)
"""


ON_TERMINAL = """
import os, subprocess, sys, time, tty
terminal = os.openpty()[1]
tty.setraw(terminal)
subprocess.Popen(sys.argv[1:], stdin=terminal)
time.sleep(60)
"""


def hdlc(frame):
    """RFC 1662's framing."""
    crc = 0xFFFF
    for byte in frame:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x8408 * (crc & 1)
    checked = frame + (crc ^ 0xFFFF).to_bytes(2, "little")
    escaped = (bytes([0x7D, x ^ 0x20] if x < 32 or x in b"}~" else [x]) for x in checked)
    return b"~" + b"".join(escaped) + b"~"


def test_pptp_linux_calls_poptop(wire, tmp_path):
    client, server = program("pptp", "pptp-linux"), program("pptpd", "pptpd")
    datagram = udp_frame(("10.8.0.1", 40000), ("10.8.0.2", 7000))[14:]
    pppd = tmp_path / "pppd"
    pppd.write_text(PPPD.format(python=sys.executable, frame=hdlc(ppp(datagram))))
    pppd.chmod(0o755)
    (tmp_path / "pptpd.conf").write_text("localip 10.8.0.1\nremoteip 10.8.0.2\n")
    wire.listen("tcp", 1723, server, "--fg", "-c", "pptpd.conf", "-p", "pid", "-e", pppd)
    # The client keeps a socket under /run, and reads its frames from a terminal.
    call = [client, SERVER, "--nolaunchpppd", "--nohostroute", "--phone", "555"]
    private = 'mount -t tmpfs none /run && exec "$@"'
    wire.start(wire.client, "--mount", "sh", "-c", private, "sh", *PYTHON, ON_TERMINAL, *call)

    until(lambda: any(datagram in frame for frame in wire.heard()), "a datagram in the call")

    seen = wire.agreed("pptp")
    assert pick(raised(seen, "pptp.message"), "type")[:4] == [1, 2, 7, 8]
    assert pick(raised(seen, "pptp.call"), "phone") == ["555"]
    assert sorted(pick(seen.flows, "dest_port")) == [1723, 7000]
