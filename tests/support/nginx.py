"""nginx as an origin server on loopback."""

from collections.abc import Sequence

from support.certificates import Certificate
from support.network import system_tool
from support.proxy import LOOPBACK, Servers, free_port, kill

CONFIG = """
daemon off; {processes} pid nginx.pid;
events {{ worker_connections 4096; }}
http {{
    log_format requests '$connection $status $request';
    access_log access.log requests;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    client_max_body_size 0;
    keepalive_requests 1000000;
    server {{
        listen {listen};
        root www;
        add_header X-Origin $server_port always;
        location = /up {{ return 200 "up"; }}
        location = /port {{ return 200 "$server_port"; }}
        {directives}
    }}
}}
"""


class Nginx:
    """It is running once it is made. After `stop`, `start` brings it back on the same port.

    It serves the files in `root`, answers `/up` and `/port`, and gives its port in the `X-Origin`
    field of every reply. `directives` go into the `server` block, and `listen` is added to the
    `listen` directive, as in `listen="proxy_protocol"`. `wrapper` is a command that starts nginx.
    With `workers`, it has a master process and so many workers, which give up root's rights.
    """

    def __init__(
        self,
        servers: Servers,
        directives: str = "",
        tls: Certificate | None = None,
        listen: str = "",
        wrapper: Sequence[object] = (),
        workers: int = 0,
    ) -> None:
        self._wrapper = wrapper
        self._servers = servers
        self.port = free_port()
        self.address = f"{LOOPBACK}:{self.port}"
        self.directory = servers.directory / f"nginx-{self.port}"
        self.root = self.directory / "www"
        self.root.mkdir(parents=True)
        (self.root / "index.html").write_text("Hello from nginx.\n")
        if tls:
            listen += " ssl"
            directives += f'\nssl_certificate "{tls.cert}"; ssl_certificate_key "{tls.key}";'
        processes = f"worker_processes {workers};" if workers else "master_process off; user root;"
        config = CONFIG.format(
            processes=processes, listen=f"{self.address} {listen}", directives=directives
        )
        (self.directory / "nginx.conf").write_text(config)
        self.start()

    def start(self) -> None:
        options = ["-p", self.directory, "-c", "nginx.conf", "-e", "stderr"]
        command = [*self._wrapper, system_tool("nginx"), *options]
        self.process = self._servers.start(command, self.port)

    def stop(self) -> None:
        kill(self.process)

    def requests(self) -> list[str]:
        """Returns the log so far. Its lines read `CONNECTION STATUS GET /path HTTP/1.1`."""
        return (self.directory / "access.log").read_text().splitlines()
