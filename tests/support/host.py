"""Runs graphs on a host: the embedded runner, or a FastClick that has the package."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

ROOT = Path(__file__).resolve().parents[2]
CLICK = shutil.which(os.environ.get("CLICK", ""))
TIMEOUT_SECONDS = 120
# Sanitizers exit with 1 by default, which a test would take for a clean refusal.
SANITIZER_STATUS = 99
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}",
    "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:print_stacktrace=1",
    "TSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:halt_on_error=1",
}


def json_lines(text: str) -> list[Any]:
    return [json.loads(line) for line in text.splitlines()]


def text_of(graph: Path | str) -> str:
    """`graph` is a path, a name such as "conf/flows.click", or already the text."""
    is_file = isinstance(graph, Path) or graph.endswith(".click")
    return (ROOT / graph).read_text() if is_file else str(graph)


@dataclass(frozen=True)
class Result:
    returncode: int
    stdout: str
    stderr: str

    @property
    def records(self) -> list[Any]:
        """Stdout, as one JSON value per line."""
        return json_lines(self.stdout)

    def of_type(self, event_type: str) -> list[Any]:
        """The EVE records of one type."""
        return [record for record in self.records if record["event_type"] == event_type]


@dataclass(frozen=True)
class Host:
    binary: Path
    directory: Path  # where it runs, so relative paths land there

    def is_sanitized(self) -> bool:
        return bool(re.search(b"__[at]san_init", self.binary.read_bytes()))

    def inside(self, name: str) -> "Host":
        """The same host in a new folder."""
        (self.directory / name).mkdir()
        return Host(self.binary, self.directory / name)

    def command(self, graph: Path | str | None, *arguments: str, **parameters: object) -> list[str]:
        """`graph` is a path, a name such as "conf/flows.click", config text, or None for none."""
        if graph is None:
            config = []
        elif isinstance(graph, Path) or graph.endswith(".click"):
            config = [str(ROOT / graph)]
        else:
            (self.directory / "graph.click").write_text(graph, newline="")
            config = ["graph.click"]
        assignments = [f"{name}={value}" for name, value in parameters.items()]
        return [str(self.binary), *arguments, *config, *assignments]

    def __call__(
        self,
        graph: Path | str | None,
        *arguments: str,
        stdin: bytes = b"",
        stdout: IO[bytes] | int = subprocess.PIPE,
        env: Mapping[str, str] | None = None,
        wrapper: Sequence[str] = (),
        check: bool = True,
        **parameters: object,
    ) -> Result:
        """Runs `graph` to its end, with each further keyword as a NAME=value parameter.

        A crash always fails the test; so does any other non-zero status, unless `check` is off.
        """
        done = subprocess.run(
            [*wrapper, *self.command(graph, *arguments, **parameters)],
            cwd=self.directory,
            env={**SANITIZER_OPTIONS, **os.environ, **(env or {})},
            input=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        out, err = (
            (text or b"").decode(errors="surrogateescape") for text in (done.stdout, done.stderr)
        )
        crashed = done.returncode < 0 or done.returncode == SANITIZER_STATUS
        if crashed or (check and done.returncode):
            raise AssertionError(f"exit status {done.returncode}:\n{err}")
        return Result(done.returncode, out, err)

    def fails(self, graph: Path | str | None, *arguments: str, **keywords: Any) -> Result:
        """Runs a graph that must end with an error status, and without a crash."""
        result = self(graph, *arguments, check=False, **keywords)
        if result.returncode == 0:
            raise AssertionError(f"exit status 0:\n{result.stderr}")
        return result
