"""The sensor on cases from suricata-verify, which lie in the shared folder with their scorer."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from support.host import ROOT, SANITIZER_OPTIONS


def test_nine_in_ten_of_suricatas_own_cases_hold(binary, shared):
    score = shared / "verify" / "score"
    if not score.exists():
        pytest.skip(f"{score} is missing")
    graph = shlex.join([str(binary), str(ROOT / "conf" / "sensor.click")])
    command = f"{graph} IN={{capture}} RULES={{rules}} DIALECT=suricata OUT={{out}}/eve.json"

    report = subprocess.check_output(
        [sys.executable, "-B", score, "--command", command],
        env=SANITIZER_OPTIONS | os.environ,
        text=True,
    )

    held, cases = map(int, re.search(r"(\d+) of (\d+) cases hold", report).groups())
    assert held >= 0.9 * cases, report
