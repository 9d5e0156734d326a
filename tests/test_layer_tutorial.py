"""docs/layer-tutorial.md, and the module that it builds."""

import re
import shutil
import subprocess
import sys

import pytest

from support.host import ROOT

EXAMPLE = ROOT / "examples/tftp"
TUTORIAL = (ROOT / "docs/layer-tutorial.md").read_text()


def blocks(kind):
    return re.findall(rf"```{kind}\n(.*?)```", TUTORIAL, re.S)


@pytest.fixture
def folder(tmp_path, modules):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    shutil.copy(modules("tftp"), tmp_path / "tftp.so")
    return tmp_path


@pytest.mark.parametrize(("kind", "file"), [("python", "tftp.py"), ("click", "tftp.click")])
def test_it_quotes_the_example(kind, file):
    source = (EXAMPLE / file).read_text()

    assert blocks(kind)
    assert [block for block in blocks(kind) if block not in source] == []


def test_the_capture_is_what_its_script_writes():
    written = subprocess.check_output([sys.executable, EXAMPLE / "make_tftp_pcap.py"])

    assert written == (EXAMPLE / "tftp.pcap").read_bytes()


def test_the_log_is_as_it_says(each_host, folder):
    lines = each_host(folder / "tftp.click", IN="tftp.pcap").stdout.splitlines()

    (shown,) = blocks("console")
    for wanted, line in zip(shown.splitlines(), lines, strict=True):
        assert re.fullmatch(".*".join(map(re.escape, wanted.split("..."))), line)


def test_a_stack_for_another_version_is_refused_by_name(each_host, folder):
    module = (folder / "tftp.so").read_bytes()
    (stamp,) = set(re.findall(rb"\d+\.\d+\.\d+_[0-9a-f]{8}", module))
    other = b"9" + stamp[1:]
    (folder / "tftp.so").write_bytes(module.replace(stamp, other))

    stderr = each_host.fails(folder / "tftp.click", IN="tftp.pcap").stderr

    assert f'tftp.so: built for Weir "{other.decode()}", and this is "{stamp.decode()}"' in stderr
