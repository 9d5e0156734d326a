import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

import pytest

from support.captures import pcap
from support.certificates import Authority
from support.chain import chain_on
from support.daemon import Daemons, can_unshare
from support.etcd import Etcd
from support.host import CLICK, ROOT, Host
from support.installed import Installation, run
from support.layers import Modules
from support.monitor import watch
from support.network import Network, can_make_namespaces, system_tool
from support.nginx import Nginx
from support.proxy import Proxies, Servers
from support.shaped import ShapedLink
from support.shared import EXPECTED, SHARED
from support.tls import handshakes


@pytest.fixture(scope="session")
def binary():
    path = Path(os.environ.get("WEIR") or ROOT / "build" / "weir").resolve()
    if not path.exists():
        pytest.fail(f"{path} is not built: run scripts/test", pytrace=False)
    return path


@pytest.fixture
def weir(binary, tmp_path):
    """Runs graphs on the binary in $WEIR, inside `tmp_path`."""
    return Host(binary, tmp_path)


@pytest.fixture
def unsanitized(weir):
    """The same, for a test that gives the process a small memory cap or measures its memory."""
    if weir.is_sanitized():
        pytest.skip("a sanitizer keeps freed memory")
    return weir


@pytest.fixture(scope="session")
def installed(binary, tmp_path_factory):
    """The build that holds $WEIR, installed in a folder of its own."""
    prefix = tmp_path_factory.mktemp("prefix")
    # Whatever was configured, this must be the runner, and must write nowhere else.
    folders = {"prefix": "", "bindir": "bin", "libdir": "lib", "includedir": "include"}
    folders |= {"datadir": "share", "mandir": "share/man", "docdir": "share/doc/weir"}
    settings = [f"{name}={prefix / folder}" for name, folder in folders.items()]
    # Each worker installs, so they take turns under the lock that the scripts hold on a build.
    make = ["flock", binary.parent, "make", "-C", binary.parent]
    run(*make, "install", "host=runner", "DESTDIR=", *settings)
    return Installation(prefix, "weir-runner")


@pytest.fixture(scope="session")
def modules(binary, tmp_path_factory):
    return Modules(binary.parent, tmp_path_factory.mktemp("modules"))


@pytest.fixture
def monitor(weir):
    """Runs frames through a chain, and returns all that came out: see `watch`."""
    return partial(watch, weir)


@pytest.fixture(scope="session")
def shared():
    """The folder that holds captures/ and rules/."""
    if not EXPECTED:
        pytest.skip(f"no public captures in {SHARED}: set WEIR_SHARED")
    return SHARED


@pytest.fixture
def capture(tmp_path):
    """Writes frames as a pcap file, or the bytes of a ready file, and returns the path."""

    def write(frames, name="in.pcap", **options):
        path = tmp_path / name
        path.write_bytes(frames if isinstance(frames, bytes) else pcap(frames, **options))
        return path

    return write


@pytest.fixture(params=["runner", "click"] if CLICK else ["runner"])
def chain(weir, request):
    """Runs graphs on each host, beside the DAQ modules and clients that were built with $WEIR."""
    if not (weir.binary.parent / "daq2-client").exists():
        pytest.skip("built without DPDK or libdaq: run scripts/test")
    host = Host(Path(CLICK), weir.directory) if request.param == "click" else weir
    with chain_on(host, weir.binary.parent) as running:
        yield running


@pytest.fixture
def network(chain):
    if not can_make_namespaces():
        pytest.skip("no privilege to make network namespaces")
    return Network(chain, offload=True)


@pytest.fixture(params=["runner", "click"] if CLICK else ["runner"])
def each_host(weir, request):
    return Host(Path(CLICK), weir.directory) if request.param == "click" else weir


@pytest.fixture
def lab(each_host):
    """A network for graphs on each host, with nftables."""
    if not can_make_namespaces():
        pytest.skip("no privilege to make network namespaces")
    if not system_tool("nft"):
        pytest.skip("nftables is not installed")
    with chain_on(each_host, each_host.binary.parent) as running:
        made = Network(running)
        yield made
        made.close_sockets()


@pytest.fixture
def shaped(each_host):
    """A link to a client whose rate can be set: see `ShapedLink`."""
    if not can_make_namespaces():
        pytest.skip("no privilege to make network namespaces")
    with chain_on(each_host, each_host.binary.parent) as running:
        made = ShapedLink(running)
        yield made
        made.close_sockets()


@pytest.fixture
def processes(each_host, weir):
    """Starts programs beside a graph, and kills those that are left."""
    with chain_on(each_host, weir.binary.parent) as running:
        yield running


@pytest.fixture(scope="session")
def tls_turns(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl, to make a certificate")
    return handshakes(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def daemons(weir, each_host):
    if not can_unshare():
        pytest.skip("no privilege to make a network namespace")
    with chain_on(each_host, weir.binary.parent) as chain:
        yield Daemons(chain)


@pytest.fixture
def servers(tmp_path):
    """Starts programs in `tmp_path`, and kills them at the end."""
    with Servers(tmp_path) as started:
        yield started


@pytest.fixture
def proxy(each_host, servers):
    """Starts proxy graphs on each host. At the end, those that are left must stop cleanly."""
    proxies = Proxies(each_host, servers)
    yield proxies
    proxies.stop()


@pytest.fixture
def nginx(servers):
    """Starts an origin server for each call: see `Nginx`."""
    if not system_tool("nginx"):
        pytest.skip("nginx is not installed")
    return partial(Nginx, servers)


@pytest.fixture
def delegate(weir):
    """Returns the words that go before a program, to start it under the module at a socket."""
    program = weir.binary.with_name("weir-delegate")
    return lambda socket="m.sock", *options: [program, *options, weir.directory / socket]


@pytest.fixture
def socket_path():
    """The path of a Unix socket must be short."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder) / "socket"


@pytest.fixture
def etcd(servers):
    if not shutil.which("etcd"):
        pytest.skip("etcd is not installed")
    return Etcd(servers)


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path / "authority")


@pytest.fixture
def tool_folder():
    """Returns the folder of a program that scripts/lib/proxy-tools.sh installs, or skips."""

    def find(name, installer):
        folder = ROOT / "build" / "tools" / name
        if not (folder / "version").exists():
            pytest.skip(f"{name} is not installed: run scripts/test with {installer} on PATH")
        return folder

    return find
