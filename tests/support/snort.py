"""A real Snort 2.9 and a real Snort 3, with the configurations that they ship.

SNORT and SNORT3 name the binaries, in PREFIX/bin. SNORT_ETC names the folder with snort.conf, if
that is not PREFIX/etc.
"""

import os
import re
import shlex
import shutil
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

SNORT = shutil.which(os.environ.get("SNORT", ""))
SNORT3 = shutil.which(os.environ.get("SNORT3", ""))
ALERT_FIELDS = "sig_generator,sig_id,proto,src,srcport,dst,dstport"


@dataclass(frozen=True)
class Snort:
    binary: Path
    config: Path

    def command(self, logs: Path, *arguments: object) -> list[str]:
        """Flush points and hash seeds are fixed, so that two runs can be compared."""
        logs.mkdir()
        return list(map(str, [self.binary, "-c", self.config, "-l", logs, "-N", "-H", *arguments]))


def configure(binary: str, directory: Path, rules: str, *, every_alert: bool = False) -> Snort:
    """Points the shipped snort.conf at `rules`. `every_alert` adds decoders' and preprocessors'."""
    prefix = Path(binary).resolve().parents[1]
    etc = Path(os.environ.get("SNORT_ETC") or prefix / "etc")
    shutil.copytree(etc, directory, dirs_exist_ok=True)
    text = (etc / "snort.conf").read_text().replace("/usr/local/lib/", f"{prefix}/lib/")
    # These name files that come only with a subscriber's rules.
    text = re.sub(r"^(include \$RULE_PATH|dynamicdetection).*", "", text, flags=re.M)
    text = re.sub(r"^preprocessor reputation(.*\\\n)*.*", "", text, flags=re.M)
    text = text.replace("stream5_tcp:", "stream5_tcp: use_static_footprint_sizes,")
    if every_alert:
        text = re.sub(r"^config disable_\w+_alerts", "", text, flags=re.M)
        text += "\nconfig autogenerate_preprocessor_decoder_rules"
    (directory / "test.rules").write_text(rules)
    (directory / "snort.conf").write_text(
        f"{text}\ninclude test.rules\noutput alert_csv: alerts.csv {ALERT_FIELDS}\n"
    )
    return Snort(Path(binary), directory / "snort.conf")


def alerts_in(*logs: Path) -> Counter[str]:
    return Counter(line for log in logs for line in (log / "alerts.csv").read_text().splitlines())


def stock_snort3(binary: str, directory: Path, rules: str) -> list[str]:
    """The command for a Snort 3 with the snort.lua that it ships, and `rules`."""
    config = Path(binary).resolve().parents[1] / "etc/snort/snort.lua"
    (directory / "test.rules").write_text(rules)
    return [binary, "-c", str(config), "-R", str(directory / "test.rules"), "-H"]


def install_stand_in(directory: Path, build: Path) -> None:
    """Writes a program called `snort`, which a ToSnort can start where there is no real one."""
    script = Path(__file__).with_name("stand_in_snort.py")
    (directory / "snort").write_text(
        f"#!/bin/sh\nDAQ_CLIENT={shlex.quote(str(build / 'daq2-client'))} "
        f'exec {shlex.join([sys.executable, "-IS", str(script)])} "$@"\n'
    )
    (directory / "snort").chmod(0o755)
