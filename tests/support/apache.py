"""Apache with mod_php, which gives each connection a process."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from support.network import system_tool
from support.proxy import Servers

MODULES = Path("/usr/lib/apache2/modules")
CONFIG = """
ServerName example.test
Listen {address}
PidFile apache.pid
ErrorLog /dev/stderr
LoadModule mpm_prefork_module {modules}/mod_mpm_prefork.so
LoadModule authz_core_module {modules}/mod_authz_core.so
LoadModule php_module {php}
User nobody
Group nogroup
ListenBacklog 4096
StartServers {workers}
MinSpareServers {workers}
MaxSpareServers {workers}
ServerLimit {workers}
MaxRequestWorkers {workers}
DocumentRoot {root}
SetHandler application/x-httpd-php
{directives}
"""


def apache_obstacle() -> str | None:
    if system_tool("apache2") and any(MODULES.glob("libphp*.so")):
        return None
    return "Apache with mod_php is not installed"


@contextmanager
def apache(
    servers: Servers,
    address: str,
    scripts: Mapping[str, str],
    workers: int = 2,
    directives: str = "",
    wrapper: Sequence[object] = (),
) -> Iterator[Path]:
    """Serves each script under its name, and yields their folder, which any user may read."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        root.chmod(0o755)
        for name, text in scripts.items():
            (root / name).write_text(text)
        config = CONFIG.format(
            address=address,
            modules=MODULES,
            php=max(MODULES.glob("libphp*.so")),
            workers=workers,
            root=root,
            directives=directives,
        )
        (root / "apache.conf").write_text(config)
        command = [
            *wrapper,
            system_tool("apache2"),
            "-d",
            root,
            "-f",
            "apache.conf",
            "-DFOREGROUND",
        ]
        servers.start(command, int(address.rpartition(":")[2]))
        yield root
