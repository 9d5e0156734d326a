"""Weir's proxy graphs as they ship, in the embedded runner or in FastClick."""

import os
from pathlib import Path

from ..settings import BUILD, ROOT
from . import rules, tls
from .loads import Load
from .process import LOOPBACK, Command, Program


def hosts() -> dict[str, Path]:
    click = os.environ.get("CLICK")
    return {"Weir": BUILD / "weir"} | ({"Weir in FastClick": Path(click)} if click else {})


def program(name: str, host: Path, load: Load, origin: int, identity: tls.Identity) -> Program:
    graph = "waf" if load.rules else "cache" if load.cached else "balance"

    def configure(directory: Path, port: int) -> Command:
        variables = [f"LISTEN={LOOPBACK}:{port}", f"BACKENDS={LOOPBACK}:{origin}"]
        if load.tls:
            variables += [f"CERT={identity.certificate}", f"KEY={identity.key}"]
        if load.pipeline:
            variables.append(f"PIPELINE={load.pipeline}")
        if load.rules:
            (directory / "urls.rules").write_text(rules.text(load.rules))
            variables += ["RULES=urls.rules", "OUT=alerts.json"]
        # The compiled rules stay out of the user's own cache.
        environment = ["env", f"XDG_CACHE_HOME={directory}"]
        return [*environment, host, ROOT / "conf" / f"{graph}.click", *variables]

    return Program(name, configure, ready_message="listening on ")
