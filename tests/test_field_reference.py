"""docs/fields.md, which lint cannot check because only a built runner can write it."""

import subprocess

from support.host import ROOT


def test_the_page_is_what_the_runner_prints(binary):
    command = [ROOT / "scripts/reference", "--check", "--runner", binary]

    done = subprocess.run(command, capture_output=True, text=True, check=False)

    assert (done.returncode, done.stderr) == (0, "")
