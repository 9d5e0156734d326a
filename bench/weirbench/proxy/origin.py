"""The nginx behind every proxy, and the bodies that it serves."""

import random
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from . import nginx
from .loads import MB, Load
from .process import LOOPBACK, Command, Program, Server

FORWARDED_PATH = "/forwarded"
"""The reply to this path repeats the request's X-Forwarded-For and X-Forwarded-Proto."""

SERVER = """
    server {{
        listen {address}:{port} backlog=65535;
        root files;
        sendfile {sendfile};
        location /cached/ {{ add_header Cache-Control "public, max-age=3600"; }}
        location = {forwarded} {{ return 200 "$http_x_forwarded_for $http_x_forwarded_proto"; }}
        location = /status {{ stub_status; }}
    }}
"""


def body(load: Load) -> bytes:
    return random.Random(1).randbytes(load.size // 2).hex().encode()


def program(load: Load) -> Program:
    def configure(directory: Path, port: int) -> Command:
        file = directory / f"files{load.path}"
        file.parent.mkdir(parents=True)
        file.write_bytes(body(load))
        # Without sendfile, the head and a small body leave in one segment.
        sendfile = "on" if load.size >= MB else "off"
        http = SERVER.format(
            address=LOOPBACK, port=port, sendfile=sendfile, forwarded=FORWARDED_PATH
        )
        return nginx.command(directory, http)

    return Program("the origin", configure)


def requests_served(origin: Server) -> int:
    """The count includes the request that reads it."""
    with closing(HTTPConnection(LOOPBACK, origin.port, timeout=30)) as connection:
        connection.request("GET", "/status")
        return int(connection.getresponse().read().splitlines()[2].split()[2])
