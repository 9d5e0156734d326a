"""A scratch folder and a private network, in which the manual's examples run as they are printed.

The folder has the files that examples name. The network has idle interfaces and no route out.
"""

import gzip
import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.certificates import Authority
from support.host import CLICK, ROOT, SANITIZER_OPTIONS, TIMEOUT_SECONDS
from support.snort import install_stand_in

COPIES = {
    "examples/web.pcap": ["x.pcap", "in.pcap", "web.pcap", "capture.pcap", "pcap/eth0.pcap0"],
    "examples/patterns.txt": ["patterns.txt", "p.txt", "bad.txt", "odd.txt"],
    "examples/web.rules": ["snort.rules"],
    "examples/firewall.rules": ["firewall.rules"],
}
TEXTS = {"snort.conf": 'alert icmp any any -> any any (msg:"Ping"; sid:1;)\n', "eve.json": ""}
IS_ROOT = os.geteuid() == 0
# Whatever an example leaves running ends with its PID namespace.
UNSHARE = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
UNSHARE += [] if IS_ROOT else ["--map-root-user"]

PROLOGUE = r"""
set -e -o pipefail
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /var/log
mkdir -m 777 /var/log/weir
ip link set lo up
ip address add 192.0.2.7 dev lo  # the collector of the examples
for name in $INTERFACES; do
    ip link add name "$name" up type veth peer name "peer-$name"
    ip link set dev "peer-$name" up
done

# Waits until the graph with this process ID handles SIGTERM, or has ended.
await_start() {
    while caught=$(sed -n 's/^SigCgt:\s*//p' "/proc/$1/status" 2>/dev/null); do
        [[ /proc/$1/exe -ef /proc/$$/exe ]] || ((!(0x$caught & 1 << 14))) || break
        sleep 0.02
    done
    kill -0 "$1" 2>/dev/null || wait "$1"
}
stop() {
    kill "$1" 2>/dev/null || true
    wait "$1"
}
# Runs a graph that would never end, and stops it once it has started.
briefly() {
    "$@" &
    await_start $!
    sleep 0.1
    stop $!
}
weir() {
    if [[ $* =~ =eth[0-9]|snort-[^c]|BACKENDS=|ETCD= ]] ||
        grep -qsE 'From(Clients|Program)' "$1"; then
        briefly "$WEIR" "$@"
    else
        "$WEIR" "$@"
    fi
}
# FastClick dies of a SIGTERM that comes before its graph runs, so it only sets the graph up.
click() { "$CLICK" --quit "$@"; }
snort() { "$SNORT" "$@"; }
sudo() { "$@"; }
scripts/run() { weir "$@"; }
weir-layers() { CXXFLAGS=-O0 PYTHONPATH=$ROOT/python "$PYTHON" -B -m weir_layers "$@"; }
# Only the options of a benchmark are checked.
bench/run() {
    PYTHONPATH=$ROOT/bench:$ROOT/tests "$PYTHON" -B -c \
        'from weirbench.__main__ import parse; parse()' "$@"
}
background=()
"""
EPILOGUE = """
for graph in "${background[@]}"; do stop "$graph"; done
"""


def can_isolate() -> bool:
    command = [*UNSHARE, "ip", "link", "add", "type", "veth"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def furnish(folder: Path, build: Path) -> None:
    for name in ("conf", "examples"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pcap", "captures", "functions", "bin"):
        (folder / name).mkdir()
    for source, names in COPIES.items():
        for name in names:
            shutil.copy(ROOT / source, folder / name)
    for name, text in TEXTS.items():
        (folder / name).write_text(text)
    (folder / "captures/1.pcap.gz").write_bytes(gzip.compress((folder / "x.pcap").read_bytes()))
    (folder / "build").symlink_to(build)
    install_stand_in(folder / "bin", build)


def add_certificates(folder: Path) -> None:
    authority = Authority(folder / "authority")
    shutil.copy(authority.cert, folder / "ca.pem")
    for name in ("site", "shop"):
        identity = authority.issue(f"{name}.example.org")
        shutil.copy(identity.cert, folder / f"{name}.pem")
        shutil.copy(identity.key, folder / f"{name}.key")


def run_script(
    script: str, folder: Path, binary: Path, interfaces: set[str]
) -> subprocess.CompletedProcess[str]:
    variables = {
        "WEIR": str(binary),
        "CLICK": CLICK or "",
        "ROOT": str(ROOT),
        "PYTHON": sys.executable,
        "INTERFACES": " ".join(interfaces),
        "WEIR_CFLAGS": f"-I'{ROOT / 'include'}' -I'{binary.parent / 'generated'}'",
        "XDG_CACHE_HOME": str(folder / "cache"),
        "PATH": f"{folder / 'bin'}:{os.environ['PATH']}",
        "no_proxy": "*",
    }
    return subprocess.run(
        [*UNSHARE, "bash", "-c", PROLOGUE + script + EPILOGUE],
        cwd=folder,
        env={**SANITIZER_OPTIONS, **os.environ, **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
