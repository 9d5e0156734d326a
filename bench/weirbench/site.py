"""Web servers and proxies at the far end of a shaped link, for the suites that measure ModNet."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from support.chain import chain_on
from support.host import Host
from support.network import SERVER, can_make_namespaces, system_tool
from support.proxy import Proxies, Servers
from support.shaped import FRAME, ShapedLink

from .downloads import Download
from .proxy import nginx
from .proxy.process import Server
from .settings import BUILD

ORIGIN_PORT, PROXY_PORT = 8080, 8000
ALONE, PROXIED = "alone", "behind nginx"
NGINX_PROXY = f"""
    upstream origin {{ server 127.0.0.1:{ORIGIN_PORT}; keepalive 256; }}
    proxy_http_version 1.1;
    server {{ listen {PROXY_PORT} backlog=4096; location / {{ proxy_pass http://origin; }} }}
"""


def site_obstacle() -> str | None:
    if can_make_namespaces() and system_tool("nginx") and system_tool("tc"):
        return None
    return "it needs network namespaces, nginx and tc"


class Site:
    """Everything that it starts runs in the server's namespace, and ends with the `with` block."""

    def __init__(self, offload: bool = False) -> None:
        self._stack = ExitStack()
        self.folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        # With CLICK, the graphs run in that FastClick.
        host = Host(Path(os.environ.get("CLICK") or BUILD / "weir"), self.folder)
        self.link = ShapedLink(self._stack.enter_context(chain_on(host, BUILD)), offload=offload)
        self.servers = self._stack.enter_context(Servers(self.folder))
        self._proxies = Proxies(host, self.servers)
        self.delegated = [BUILD / "weir-delegate", self.folder / "m.sock"]

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *_: object) -> None:
        self.link.close_sockets()
        self._stack.close()

    def start(self, command: Sequence[object], port: int) -> Server:
        started = self.servers.start([*self.link.server, *command], port)
        return Server(started.popen, port, started.log.with_suffix(".err"))

    def nginx(self, directives: str = "", wrapper: Sequence[object] = ()) -> Server:
        """Serves the folder's files."""
        listen = f"listen {ORIGIN_PORT} backlog=4096; root {self.folder};"
        return self._start_nginx(f"server {{ {listen} {directives} }}", ORIGIN_PORT, wrapper)

    def nginx_proxy(
        self, directives: str = "", wrapper: Sequence[object] = (), keeps_alive: bool = True
    ) -> Server:
        http = f'proxy_set_header Connection "{"" if keeps_alive else "close"}"; {directives}'
        return self._start_nginx(http + NGINX_PROXY, PROXY_PORT, wrapper)

    def _start_nginx(self, http: str, port: int, wrapper: Sequence[object]) -> Server:
        directory = Path(tempfile.mkdtemp(prefix="nginx", dir=self.folder))
        return self.start([*wrapper, *nginx.command(directory, http), "-g", "user root;"], port)

    def weir(self, graph: str, wrapper: Sequence[object] = (), **parameters: object) -> Server:
        prefix = [*self.link.server, *map(str, wrapper)]
        started = self._proxies(graph, wrapper=prefix, env=None, **parameters)
        return Server(started.process, started.port, started.log)

    def weir_proxy(self, graph: str) -> Server:
        return self.weir(
            graph, LISTEN=f"{SERVER}:{PROXY_PORT}", BACKENDS=f"127.0.0.1:{ORIGIN_PORT}"
        )

    def module(self, stages: str, wrapper: Sequence[object] = ()) -> Server:
        """Starts a module for the programs whose command begins with `delegated`."""
        graph = f'require(package "weir"); FromProgram($SOCKET) -> {stages} ToProgram;'
        return self.weir(graph, wrapper, SOCKET="m.sock")

    def give_links(self, count: int, bits_per_second: float) -> list[str]:
        """Returns so many addresses of the client, each with a link of its own of this rate.

        The client's first address is then not shaped.
        """
        addresses = [f"10.9.0.{10 + number}" for number in range(count)]
        self.link.client.ip(*(f"address add {address}/24 dev eth0" for address in addresses))
        rate = bits_per_second / 8
        burst, limit = max(2 * FRAME, rate / 500), max(32 * FRAME, rate / 10)
        commands = ["qdisc add dev left root handle 1: htb"]
        for number, address in enumerate(addresses, 1):
            shape = f"rate {rate:.0f}bps burst {burst:.0f} cburst {burst:.0f} quantum {FRAME}"
            commands += [
                f"class add dev left parent 1: classid 1:{number} htb {shape}",
                f"qdisc add dev left parent 1:{number} bfifo limit {limit:.0f}",
                f"filter add dev left prio 1 u32 match ip dst {address} flowid 1:{number}",
            ]
        self.link.tc(*commands)
        return addresses

    def download(
        self, sources: Sequence[str], port: int, file: str, seconds: float
    ) -> list[Download]:
        """Has a client at each address ask for a file of the folder again and again."""
        arguments = [str(port), str(self.folder / file), str(seconds), *sources]
        command = [*self.link.client, sys.executable, "-m", "weirbench.downloads", *arguments]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        return [Download(*fields) for fields in json.loads(output)]
