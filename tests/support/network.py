"""A client and a server, each wired to a middle box, in new namespaces with no route out."""

import shutil
import socket
import subprocess
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from support.chain import Chain, Process, until
from support.host import ROOT

CLIENT, SERVER = "10.9.0.1", "10.9.0.2"
CLIENT6, SERVER6 = "fd00:9::1", "fd00:9::2"
CURL_REFUSED, CURL_TIMED_OUT, CURL_RESET = 7, 28, 56
UNSHARE = ["unshare", "--map-root-user", "--net"]
PYTHON = [sys.executable, "-I", "-S", "-c"]
# A veth pair leaves checksums and segmentation undone, which FromDevice passes on as it is.
NO_OFFLOAD = """
import array, fcntl, socket, struct
SIOCETHTOOL, ETHTOOL_STXCSUM = 0x8946, 0x17
request = array.array("I", [ETHTOOL_STXCSUM, 0])
fcntl.ioctl(socket.socket(), SIOCETHTOOL, struct.pack("16sP16x", b"eth0", request.buffer_info()[0]))
"""
# A socket stays in the namespace that it was made in, whoever holds it.
LEND_SOCKET = """
import socket, sys
count, *numbers = map(int, sys.argv[1:])
with socket.socket(fileno=0) as borrower:
    for _ in range(count):
        with socket.socket(*numbers) as made:
            socket.send_fds(borrower, [b"."], [made.fileno()])
"""
NGINX = """
daemon off; master_process off; user root; pid nginx.pid;
events { worker_connections 1024; }
http {
    access_log nginx.log;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {
        listen 80; listen [::]:80; listen 81; listen [::]:81; listen 82; listen [::]:82;
        root .;
        location = /peer { return 200 "$remote_addr $remote_port"; }
    }
}
"""


def can_make_namespaces() -> bool:
    command = [*UNSHARE, "ip", "link", "add", "type", "veth"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def system_tool(name: str) -> str | None:
    return shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")


class Namespace(list[str]):
    """The prefix of a command that runs in it."""

    def __init__(self, chain: Chain, unshare: Sequence[str]) -> None:
        self.pid = chain.start([*unshare, "sleep", "infinity"]).popen.pid
        until(lambda: Path(f"/proc/{self.pid}/comm").read_text() == "sleep\n", "a namespace")
        enter = ["nsenter", f"--target={self.pid}", "--user", "--net", "--preserve-credentials"]
        super().__init__(enter)

    def ip(self, *commands: str) -> None:
        script = "\n".join(commands).encode()
        subprocess.run([*self, "ip", "-batch", "-"], input=script, check=True)

    def drop(self, match: str | None, family: str = "inet", hook: str = "input") -> None:
        """From now on, nftables drops what matches, and nothing else."""
        script = "flush ruleset\n"
        if match is not None:
            chain = f"type filter hook {hook} priority 0; {match} drop;"
            script += f"table {family} loss {{ chain loss {{ {chain} }}; }}\n"
        nft = system_tool("nft") or "nft"
        subprocess.run([*self, nft, "-f", "-"], input=script.encode(), check=True)

    def table(self, name: str) -> list[list[str]]:
        """The rows of a file in /proc/net."""
        lines = Path(f"/proc/{self.pid}/net/{name}").read_text().splitlines()
        return [line.split() for line in lines[1:]]


class Network:
    """`client`, any `hops`, `middle` and `server` stand in a row. The ends have an `eth0`, and the
    others a `left` and a `right`."""

    def __init__(self, chain: Chain, hops: int = 0, offload: bool = False) -> None:
        self.chain = chain
        self._sockets: list[socket.socket] = []
        self.middle = Namespace(chain, UNSHARE)
        self.client, *self.hops, self.server = (
            Namespace(chain, [*self.middle, "unshare", "--net"]) for _ in range(hops + 2)
        )
        row = [self.client, *self.hops, self.middle, self.server]
        for left, right in pairwise(row):
            ours = "eth0" if left is self.client else "right"
            theirs = "eth0" if right is self.server else "left"
            left.ip(
                f"link add name {ours} type veth peer name {theirs} netns {right.pid}",
                f"link set {ours} addrgenmode none",
                f"link set {ours} up",
            )
            right.ip(f"link set {theirs} addrgenmode none", f"link set {theirs} up")
        for end, ipv4, ipv6 in ((self.client, CLIENT, CLIENT6), (self.server, SERVER, SERVER6)):
            end.ip(f"address add {ipv4}/24 dev eth0", f"address add {ipv6}/64 dev eth0 nodad")
            if not offload:
                subprocess.run([*end, *PYTHON, NO_OFFLOAD], check=True)

    def run(
        self, graph: str, *arguments: str, where: Namespace | None = None, **parameters: object
    ) -> Process:
        """Starts a graph that reads and writes both interfaces of `where`, or else of `middle`."""
        box = where or self.middle
        command = self.chain.host.command(graph, *arguments, **parameters)
        process = self.chain.start([*box, *command])
        until(lambda: len(box.table("packet")) >= 4 or process.popen.poll() is not None, graph)
        assert process.popen.poll() is None, process.stderr
        text = (ROOT / graph).read_text() if graph.endswith(".click") else graph
        process.says("listening on", text.count("FromInterface"))
        return process

    def open_socket(
        self, where: Namespace, family: int, kind: int = socket.SOCK_STREAM, protocol: int = 0
    ) -> socket.socket:
        return self.open_sockets(where, 1, family, kind, protocol)[0]

    def open_sockets(self, where: Namespace, count: int, *numbers: int) -> list[socket.socket]:
        """`numbers` are the arguments of socket(2)."""
        ours, theirs = socket.socketpair()
        command = [*where, *PYTHON, LEND_SOCKET, *(str(int(each)) for each in (count, *numbers))]
        with ours, theirs, subprocess.Popen(command, stdin=theirs.fileno()):
            theirs.close()
            made = [socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0]) for _ in range(count)]
        for each in made:
            each.settimeout(60)
        self._sockets += made
        return made

    def close_sockets(self) -> None:
        for made in self._sockets:
            made.close()

    def serve(self, directory: Path) -> None:
        # The stock server looks its own address up, which takes long where nothing answers.
        code = (
            "import http.server as h, socketserver as s; "
            f"import os; os.chdir({str(directory)!r}); "
            f"server = s.ThreadingTCPServer(({SERVER!r}, 80), h.SimpleHTTPRequestHandler); "
            "print('ready', flush=True); server.serve_forever()"
        )
        server = self.chain.start([*self.server, sys.executable, "-c", code])
        until(lambda: server.stdout, "the web server")

    def nginx(self, wrapper: Sequence[object] = ()) -> None:
        """Serves the chain's directory on ports 80 to 82. `/peer` gives the client's address."""
        directory = self.chain.directory
        (directory / "nginx.conf").write_text(NGINX)
        options = ["-p", directory, "-c", "nginx.conf", "-e", "stderr"]
        nginx = self.chain.start([*self.server, *wrapper, system_tool("nginx"), *options])
        until(lambda: (directory / "nginx.pid").exists() or nginx.popen.poll() is not None, "nginx")
        assert nginx.popen.poll() is None, nginx.stderr

    def curl(
        self, path: str, *options: str, seconds: float = 60, host: str = SERVER
    ) -> subprocess.CompletedProcess[bytes]:
        command = ["curl", "--silent", "--noproxy", "*", "--max-time", str(seconds), *options]
        url = f"http://{host}/{path}"
        return subprocess.run([*self.client, *command, url], capture_output=True, check=False)
