"""nfs-ganesha in a network namespace of its own, and a link to it that counts and delays calls."""

import ctypes
import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from support.libnfs import Client, library
from support.network import system_tool
from support.proxy import LOOPBACK, Servers

CLONE_NEWNET = 0x40000000
# In a PID namespace, rpcbind ends when Ganesha does.
UNSHARE = ["unshare", "--mount", "--pid", "--fork", "--mount-proc"]
NFS_PORT, MOUNT_PORT = 2049, 20048
LAST_FRAGMENT = 1 << 31
PROCEDURES = [
    *["NULL", "GETATTR", "SETATTR", "LOOKUP", "ACCESS", "READLINK", "READ", "WRITE", "CREATE"],
    *["MKDIR", "SYMLINK", "MKNOD", "REMOVE", "RMDIR", "RENAME", "LINK", "READDIR", "READDIRPLUS"],
    *["FSSTAT", "FSINFO", "PATHCONF", "COMMIT"],
]
# There is no Bind_addr, since Ganesha cannot parse one where loopback is the only interface.
CONFIG = """
NFS_CORE_PARAM {{
    NFS_Port = {nfs_port}; MNT_Port = {mount_port};
    Protocols = 3; Enable_NLM = false; Enable_RQUOTA = false; Enable_UDP = false;
}}
NFSV4 {{ Graceless = true; RecoveryRoot = "/run"; }}
NFS_KRB5 {{ Active_krb5 = false; }}
EXPORT {{
    Export_Id = 1; Path = "{export}"; Protocols = 3; Transports = TCP;
    Access_Type = RW; Squash = No_Root_Squash; SecType = sys; Attr_Expiration_Time = 0;
    FSAL {{ Name = VFS; }}
}}
"""
# Ganesha must register with rpcbind. A private /run keeps both away from the machine's own rpcbind
# and D-Bus, and the export is a tmpfs so that no disk's speed or type matters.
START = """
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs export
"$1" -f &
until [ -S /run/rpcbind.sock ]; do kill -0 $!; sleep 0.01; done
exec "$2" -F -f "$PWD/ganesha.conf" -L STDERR -p /run/ganesha.pid
"""


def nfs_obstacle() -> str | None:
    """Returns the reason why `ganesha` cannot run on this machine, if there is one."""
    if not (system_tool("ganesha.nfsd") and system_tool("rpcbind")):
        return "nfs-ganesha and rpcbind are not installed"
    if not any(Path("/usr").glob("lib*/**/ganesha/libfsalvfs.so")):
        return "nfs-ganesha-vfs is not installed"
    if not library():
        return "libnfs 4 or 5 is not installed"
    # Ganesha opens files by handle, which the root of a user namespace may not do.
    if subprocess.run([*UNSHARE, "--net", "true"], capture_output=True).returncode:
        return "no privilege to make namespaces"
    return None


@contextmanager
def private_network() -> Iterator[None]:
    """Moves this thread, and what it starts, into a new network namespace with only loopback."""
    libc = ctypes.CDLL(None, use_errno=True)

    def check(result: int) -> None:
        if result:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    with Path("/proc/thread-self/ns/net").open("rb") as original:
        check(libc.unshare(CLONE_NEWNET))
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            check(libc.setns(original.fileno(), CLONE_NEWNET))


class Link:
    """Relays RPC records to the server. `calls` has the procedure of each call that it passed on.

    It stands in for netem, which many kernels lack.
    """

    def __init__(self, round_trip_seconds: float) -> None:
        self.calls: list[str] = []
        self._delay = round_trip_seconds / 2
        self._listener = socket.create_server((LOOPBACK, 0))
        self.port: int = self._listener.getsockname()[1]
        self.address = f"{LOOPBACK}:{self.port}"
        self._sockets = [self._listener]
        self._threads: list[Thread] = []
        self._spawn(self._accept)

    def close(self) -> None:
        for one in self._sockets:
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
        for thread in self._threads:
            thread.join()
        for one in self._sockets:
            one.close()

    def _spawn(self, function: Callable[..., None], *arguments: object) -> None:
        thread = Thread(target=function, args=arguments, daemon=True)
        thread.start()
        self._threads.append(thread)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                far = socket.create_connection((LOOPBACK, NFS_PORT))
                self._sockets += [near, far]
                for source, sink in ((near, far), (far, near)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    queue: SimpleQueue[tuple[float, bytes] | None] = SimpleQueue()
                    self._spawn(self._receive, source, queue, source is near)
                    self._spawn(self._send, sink, queue)

    def _receive(
        self, source: socket.socket, queue: SimpleQueue[tuple[float, bytes] | None], count: bool
    ) -> None:
        starts_record = True
        with suppress(OSError), source.makefile("rb") as stream:
            while len(mark := stream.read(4)) == 4:
                fragment = stream.read(int.from_bytes(mark) & ~LAST_FRAGMENT)
                if count and starts_record:
                    self.calls.append(PROCEDURES[int.from_bytes(fragment[20:24])])
                starts_record = bool(int.from_bytes(mark) & LAST_FRAGMENT)
                queue.put((time.monotonic() + self._delay, mark + fragment))
        queue.put(None)

    def _send(self, sink: socket.socket, queue: SimpleQueue[tuple[float, bytes] | None]) -> None:
        with suppress(OSError):
            for due, data in iter(queue.get, None):
                time.sleep(max(0, due - time.monotonic()))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


class Ganesha:
    """A running server. Its clients and links are closed when it stops."""

    def __init__(self, export: Path, stack: ExitStack) -> None:
        self._export = export
        self._stack = stack

    def link(self, round_trip_seconds: float = 0) -> Link:
        return self._stack.enter_context(closing(Link(round_trip_seconds)))

    def mount(self, port: int = NFS_PORT, folder: str = "") -> Client:
        """Returns a client whose NFS calls go to `port`. MOUNT always goes to the server itself."""
        client = Client(str(self._export / folder), port, MOUNT_PORT)
        return self._stack.enter_context(closing(client))


@contextmanager
def ganesha(servers: Servers) -> Iterator[Ganesha]:
    """Serves an empty export. Whatever starts inside the block shares the server's namespace."""
    export = servers.directory / "export"
    export.mkdir()
    config = CONFIG.format(nfs_port=NFS_PORT, mount_port=MOUNT_PORT, export=export)
    (servers.directory / "ganesha.conf").write_text(config)
    programs = map(system_tool, ("rpcbind", "ganesha.nfsd"))
    with private_network(), ExitStack() as stack:
        server = servers.start([*UNSHARE, "sh", "-ec", START, "sh", *programs])
        server.says("NFS SERVER INITIALIZED")
        yield Ganesha(export, stack)
