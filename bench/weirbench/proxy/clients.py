"""Runs wrk or h2load against a proxy, and checks what it received."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ..checks import Failure
from ..measure import pinned
from . import tls
from .loads import Load
from .process import LOOPBACK, Command

GRACE = 60  # seconds by which a client may overrun its duration
HEAD_SIZES = 100, 512  # the least and the most bytes in the head of one of the origin's replies

# The script has no hook for requests or replies, since those would slow wrk down.
WRK_SCRIPT = """
function done(summary, latency)
    local e = summary.errors
    print("totals", summary.requests, summary.bytes, summary.duration, latency:percentile(99))
    print("errors", e.connect, e.read, e.write, e.status, e.timeout)
end
"""
WRK_ERRORS = ["connect", "read", "write", "status", "timeout"]


@dataclass(frozen=True)
class Totals:
    replies: int
    seconds: float
    p99_seconds: float


def run(
    load: Load,
    port: int,
    seconds: int,
    cpu: int,
    directory: Path,
    address: str = LOOPBACK,
    namespace: Command = (),
) -> Totals:
    url = f"{'https' if load.tls else 'http'}://{address}:{port}{load.path}"
    common = ["--threads=1", *([] if load.keep_alive else ["--header=Connection: close"]), url]
    if load.client == "wrk":
        script = directory / "totals.lua"
        script.write_text(WRK_SCRIPT)
        options = [f"--connections={load.clients}", f"--duration={seconds}", "--timeout=10"]
        command = [*namespace, "wrk", *options, "-s", script, *common]
        return _read_wrk(_output(command, seconds, cpu), load)
    log = directory / "requests.tsv"
    log.unlink(missing_ok=True)
    command = [*namespace, "h2load", *_h2load_options(load, seconds), f"--log-file={log}", *common]
    return _read_h2load(_output(command, seconds, cpu), log, load)


def _h2load_options(load: Load, seconds: int) -> list[str]:
    requests = load.clients * load.quota * seconds
    return [
        f"--requests={requests}" if load.quota else f"--duration={seconds}",
        f"--clients={load.clients}",
        f"--max-concurrent-streams={load.outstanding}",
        "--npn-list=h2" if load.http2 else "--h1",
        f"--tls13-ciphers={tls.CIPHER}",
        f"--groups={tls.GROUP}",
    ]


def _output(command: Command, seconds: int, cpu: int) -> str:
    try:
        done = subprocess.run(
            pinned(command, cpu), capture_output=True, text=True, timeout=seconds + GRACE
        )
    except subprocess.TimeoutExpired as error:
        raise Failure(f"{command[0]} still waited after {seconds + GRACE} s") from error
    if done.returncode:
        raise Failure(f"{command[0]} exited with {done.returncode}: {done.stderr.strip()[-200:]}")
    return done.stdout


def _read_wrk(output: str, load: Load) -> Totals:
    counts = zip(WRK_ERRORS, _find(r"(?m)^errors\t(.*)", output).split(), strict=True)
    if errors := [f"{count} {kind} errors" for kind, count in counts if count != "0"]:
        raise Failure(", ".join(errors))
    replies, received, duration, p99 = map(int, _find(r"(?m)^totals\t(.*)", output).split())
    least, most = (load.size + head for head in HEAD_SIZES)
    _check_bytes(load, replies, received, least, most)
    return Totals(replies, duration / 1e6, p99 / 1e6)


def _read_h2load(output: str, log: Path, load: Load) -> Totals:
    errors = _find(r"(\d+ failed, \d+ errored, \d+ timeout)", output)
    if errors != "0 failed, 0 errored, 0 timeout":
        raise Failure(f"requests: {errors}")
    if load.tls:
        agreed = [_find(rf"{name}: (\S+)", output) for name in ("TLS Protocol", "Cipher")]
        agreed.append(_find(r"Application protocol: (\S+)", output))
        if agreed != [tls.VERSION, tls.CIPHER, "h2" if load.http2 else "http/1.1"]:
            raise Failure(f"the handshake agreed on {', '.join(agreed)}")

    # Each row has a request's start, its status and its duration. Times are in microseconds.
    rows = [tuple(map(int, line.split())) for line in log.read_text().splitlines()]
    if wrong := [status for _, status, _ in rows if status != 200]:
        raise Failure(f"{len(wrong)} replies were not 200, and the first was {wrong[0]}")
    _check_bytes(load, len(rows), int(_find(r"\((\d+)\) data", output)), load.size, load.size)
    span = max(start + took for start, _, took in rows) - min(start for start, _, _ in rows)
    durations = sorted(took for _, _, took in rows)
    return Totals(len(rows), span / 1e6, durations[len(rows) * 99 // 100] / 1e6)


def _check_bytes(load: Load, replies: int, received: int, least: int, most: int) -> None:
    """Each reply has `least` to `most` bytes. Those that the end of the run cut off count too."""
    if not replies:
        raise Failure("no request was answered")
    if not replies * least <= received <= (replies + load.clients * load.outstanding) * most:
        raise Failure(f"{replies:,} replies of {load.size:,} bytes came to {received:,} bytes")


def _find(pattern: str, output: str) -> str:
    if found := re.search(pattern, output):
        return found[1]
    raise Failure(f"the client printed nothing like {pattern}")
