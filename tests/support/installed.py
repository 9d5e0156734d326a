"""Weir as `make install` leaves it, and compilers that see nothing else of it."""

import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path


def run(*command: object, cwd: Path | None = None, stdin: str = "", **variables: object) -> str:
    """Runs a tool that must succeed, with more environment variables, and returns its output."""
    inherited = {name: value for name, value in os.environ.items() if "FLAGS" not in name}
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=inherited | {name: str(value) for name, value in variables.items()},
        input=stdin,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def on_path(folder: Path | str) -> dict[str, str]:
    """The environment in which a host finds the packages in this folder."""
    return {"CLICKPATH": f"{folder}:{os.environ.get('CLICKPATH', '')}"}


@dataclass(frozen=True)
class Installation:
    prefix: Path
    module: str  # what pkg-config calls its host

    @property
    def examples(self) -> Path:
        return self.prefix / "share/weir/examples"

    def run(self, *command: object, cwd: Path | None = None, stdin: str = "") -> str:
        return run(*command, cwd=cwd, stdin=stdin, PKG_CONFIG_PATH=self.prefix / "lib/pkgconfig")

    def build_example(self, name: str, folder: Path) -> Path:
        """Builds a copy of an example package, and returns the folder that holds the result."""
        shutil.copytree(self.examples / name, folder, dirs_exist_ok=True)
        self.run("make", f"WEIR={self.module}", "CXXFLAGS=-Wall -Werror", cwd=folder)
        return folder / self.module

    def flags(self, *modules: str) -> list[str]:
        return shlex.split(self.run("pkg-config", "--cflags", "--libs", *modules))

    def compile(self, source: str, *flags: object) -> None:
        warnings = ["-Wall", "-Wextra", "-Werror"]
        self.run("g++", "-fPIC", *warnings, "-xc++", "-", "-xnone", *flags, stdin=source)
