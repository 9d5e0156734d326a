"""Runs whole processes on cores of their own, and checks what each run wrote."""

import os
import re
import resource
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .checks import Failure
from .results import Measurement, Run
from .settings import WORK, Settings

TIME_LIMIT = 300  # seconds for one run


@dataclass(frozen=True)
class Job:
    """A command, run in an empty directory where its standard output goes to `stdout`."""

    command: Sequence[str | Path]
    check: Callable[[Path], str | None]
    """Given that directory, raises Failure, or returns any remark that the reader should see."""
    cores: int = 1


def measure(jobs: Sequence[Job], settings: Settings) -> list[Measurement]:
    """Runs the jobs in turn, so that a drift in the machine's speed falls on all alike."""
    _, descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))
    results = [Measurement(shlex.join(map(str, job.command))) for job in jobs]
    for _ in range(settings.repeats):
        for job, result in zip(jobs, results, strict=True):
            if not result.failure:
                _sample(job, settings.cpu, result)
    return results


def pinned(command: Sequence[str | Path], *cpus: int) -> list[str | Path]:
    return ["taskset", "--cpu-list", ",".join(map(str, cpus)), *command]


def cores_from(cpu: int, count: int) -> list[int]:
    """`cpu`, and then the last of the others."""
    return [cpu, *sorted(os.sched_getaffinity(0) - {cpu}, reverse=True)][:count]


def _sample(job: Job, cpu: int, result: Measurement) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="run-", dir=WORK) as name:
        try:
            run = _run(job.command, cores_from(cpu, job.cores), Path(name))
            result.remark = job.check(Path(name)) or ""
            result.runs.append(run)
        except Failure as failure:
            result.failure = str(failure)
        except (OSError, KeyError, ValueError) as error:
            result.failure = f"unreadable output ({type(error).__name__}: {error})"


def _run(command: Sequence[str | Path], cpus: list[int], directory: Path) -> Run:
    # GNU time, because a child of this process would inherit its peak RSS.
    timed = pinned(["time", "--output=usage", "--format=%U %S %M", *command], *cpus)
    with (directory / "stdout").open("wb") as out, (directory / "stderr").open("wb") as err:
        start = time.perf_counter()
        process = subprocess.Popen(
            timed, cwd=directory, stdin=subprocess.DEVNULL, stdout=out, stderr=err, process_group=0
        )
        # Not wait(timeout), which polls and so rounds the time up.
        watchdog = threading.Timer(TIME_LIMIT, os.killpg, [process.pid, signal.SIGKILL])
        watchdog.start()
        try:
            process.wait()
            seconds = time.perf_counter() - start
        finally:
            watchdog.cancel()
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)

    if seconds >= TIME_LIMIT:
        raise Failure(f"still running after {TIME_LIMIT} s")
    if process.returncode:
        raise Failure(_cause(process.returncode, directory))
    user, system, kibibytes = (directory / "usage").read_text().split()
    return Run(seconds, float(user) + float(system), int(kibibytes) * 1024)


def _cause(status: int, directory: Path) -> str:
    killed = re.search(r"signal (\d+)", (directory / "usage").read_text())
    how = f"died of {signal.Signals(int(killed[1])).name}" if killed else f"exited with {status}"
    last_words = (directory / "stderr").read_text(errors="replace").strip().splitlines()[-1:]
    return ": ".join([how, *last_words])
