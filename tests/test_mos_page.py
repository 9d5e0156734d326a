"""docs/mos.md names only tests and calls that exist."""

import re

from support.host import ROOT

PAGE = (ROOT / "docs/mos.md").read_text()


def test_each_row_about_mos_names_a_test():
    sources = "".join(
        p.read_text() for p in ROOT.glob("tests/**/*test*.*") if p.suffix in (".py", ".cc")
    )
    tests = set(re.findall(r"^(?:def |TEST\w*\(\w+,\s+)(\w+)", sources, re.M))
    rows = re.findall(r"^\|(?!---).*\| (\S+) \|$", PAGE.partition("## Where")[0], re.M)

    assert len(rows) > 40
    assert {cell.strip("`") for cell in rows} - tests == {"Test"}


def test_each_call_is_declared():
    declared = re.findall(r"virtual .*?(\w+)\(", (ROOT / "include/weir/control.hh").read_text())

    assert set(re.findall(r"control\.(?!hh)(\w+)", PAGE)) <= set(declared)
