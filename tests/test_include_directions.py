"""The check behind `scripts/lint includes`, on small made-up trees."""

import subprocess
import sys

import pytest

from support.host import ROOT


def check(tree, source, target, name=None):
    """Checks a tree in which `source` includes `target`, which it spells as `name`."""
    for path in (source, target):
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
    (tree / target).touch()
    (tree / source).write_text(f'#include <vector>\n#include "{name or target.split("/", 1)[1]}"\n')
    command = [sys.executable, ROOT / "scripts/lib/check_includes.py", source]
    return subprocess.run(command, cwd=tree, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("source", "target", "name"),
    [
        ("lib/packet/edit/a.cc", "lib/engine/tcp/b.hh", None),
        ("lib/packet/edit/a.cc", "lib/engine/tcp/b.hh", "../../engine/tcp/b.hh"),
        ("lib/base/a.hh", "include/weir/monitor.hh", None),
        ("lib/output/a.cc", "lib/proto/b.hh", None),
        ("lib/detect/a.cc", "lib/proto/http/b.hh", None),
        ("lib/apps/a.cc", "lib/io/b.hh", None),
        ("lib/apps/a.cc", "elements/base/b.hh", None),
        ("include/weir/packet.hh", "include/weir/flow.hh", None),
        ("include/weir/flow.hh", "lib/base/b.hh", None),
        ("elements/base/a.cc", "elements/events/b.hh", "../events/b.hh"),
    ],
)
def test_a_wrong_include_is_reported(tmp_path, source, target, name):
    result = check(tmp_path, source, target, name)
    assert result.returncode == 1
    assert result.stderr.startswith(f"{source}:2: ")
    assert result.stderr.endswith(f"may not include {target}\n")


@pytest.mark.parametrize(
    ("source", "target", "name"),
    [
        ("lib/engine/a.cc", "lib/packet/b.hh", None),
        ("lib/output/a.cc", "include/weir/schema.hh", None),
        ("lib/detect/a.cc", "lib/proto/b.hh", None),
        ("elements/base/a.cc", "lib/io/b.hh", None),
        ("elements/events/a.cc", "elements/base/b.hh", "../base/b.hh"),
    ],
)
def test_a_right_include_passes(tmp_path, source, target, name):
    result = check(tmp_path, source, target, name)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_new_group_must_be_added_to_the_table(tmp_path):
    result = check(tmp_path, "lib/new/a.cc", "lib/base/b.hh")
    assert result.returncode == 1
    assert "new is not in the tables" in result.stderr
