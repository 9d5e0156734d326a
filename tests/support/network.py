"""A client and a server, each wired to a middle box, in new namespaces with no route out."""

import subprocess
import sys
from pathlib import Path

from support.chain import Chain, until

CLIENT, SERVER = "10.9.0.1", "10.9.0.2"
UNSHARE = ["unshare", "--map-root-user", "--net"]
# A veth pair leaves checksums and segmentation undone, which a bridge in user space must not see.
NO_OFFLOAD = """
import array, fcntl, socket, struct
SIOCETHTOOL, ETHTOOL_STXCSUM = 0x8946, 0x17
request = array.array("I", [ETHTOOL_STXCSUM, 0])
fcntl.ioctl(socket.socket(), SIOCETHTOOL, struct.pack("16sP16x", b"eth0", request.buffer_info()[0]))
"""


def can_make_namespaces() -> bool:
    command = [*UNSHARE, "ip", "link", "add", "type", "veth"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


class Network:
    """`middle`, `client` and `server` are command prefixes. The middle has `left` and `right`."""

    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        _, self.middle = self._hold(UNSHARE)
        self.client = self._end("left", CLIENT)
        self.server = self._end("right", SERVER)

    def _hold(self, unshare: list[str]) -> tuple[int, list[str]]:
        pid = self._chain.start([*unshare, "sleep", "infinity"]).popen.pid
        until(lambda: Path(f"/proc/{pid}/comm").read_text() == "sleep\n", "a namespace")
        return pid, ["nsenter", f"--target={pid}", "--user", "--net", "--preserve-credentials"]

    def _end(self, device: str, address: str) -> list[str]:
        pid, enter = self._hold([*self.middle, "unshare", "--net"])
        for where, command in (
            (self.middle, f"link add name {device} up type veth peer name eth0 netns {pid}"),
            (enter, f"address add {address}/24 dev eth0"),
            (enter, "link set eth0 up"),
        ):
            subprocess.run([*where, "ip", *command.split()], check=True)
        subprocess.run([*enter, sys.executable, "-c", NO_OFFLOAD], check=True)
        return enter

    def serve(self, directory: Path) -> None:
        # The stock server looks its own address up, which takes long where nothing answers.
        code = (
            "import http.server as h, socketserver as s; "
            f"import os; os.chdir({str(directory)!r}); "
            f"server = s.ThreadingTCPServer(({SERVER!r}, 80), h.SimpleHTTPRequestHandler); "
            "print('ready', flush=True); server.serve_forever()"
        )
        server = self._chain.start([*self.server, sys.executable, "-c", code])
        until(lambda: server.stdout, "the web server")

    def curl(self, path: str, seconds: float = 60) -> subprocess.CompletedProcess[bytes]:
        command = ["curl", "--silent", "--noproxy", "*", "--max-time", str(seconds)]
        url = f"http://{SERVER}/{path}"
        return subprocess.run([*self.client, *command, url], capture_output=True, check=False)
