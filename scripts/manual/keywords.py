"""The reference of rule keywords. The rule parser's source says which keywords exist."""

import re
import sys
import tomllib
from pathlib import Path

from . import ROOT

DESCRIPTIONS = Path(__file__).with_suffix(".toml")
INTRODUCTION = """\
# Rule keywords

`scripts/reference` generates this page from the rule parser's keyword tables and from
`scripts/manual/keywords.toml`: edit those.

These are all the options that a [Snort rule](rules.md) may have. Their syntax is that of Snort 2.9.
A rule with any other option is [refused](rules.md#mistakes). Among those are `dce_*`, `sip_*`,
`ssl_*`, `asn1`, `ftpbounce`, `stream_size`, `protected_content`, `tag`, `resp` and `replace`.
Shared-object rules and `rate_filter` lines are refused too.
"""
# The parser finds a keyword in one of these tables, or compares it in one of these functions.
TABLES = ["numeric_options", "content_buffers", "sticky_buffers", "readers"]
FUNCTIONS = ["parse_field_test", "PayloadOptions::read", "read_option", "read_label"]


def parsed_keywords() -> set[str]:
    source = "".join(path.read_text() for path in sorted(ROOT.glob("lib/detect/rules/**/*.cc")))
    tables = rf"\b(?:{'|'.join(TABLES)})\[\] = \{{(.*?)\}};"
    functions = rf"^( *)\S+ (?:{'|'.join(FUNCTIONS)})\([^;]*?\{{\n(.*?)^\1\}}"
    found = set()
    for table in re.findall(tables, source, re.S):
        found.update(re.findall(r'\{"(\w+)"', table))
    for _, body in re.findall(functions, source, re.M | re.S):
        found.update(re.findall(r'\bname == "(\w+)"', body))
    return found


def reference() -> str:
    groups = tomllib.loads(DESCRIPTIONS.read_text())
    described = {name for keywords in groups.values() for name in keywords}
    if differing := sorted(described ^ parsed_keywords()):
        sys.exit(f"{DESCRIPTIONS.name} and the rule parser differ in: {', '.join(differing)}")
    parts = []
    for title, keywords in groups.items():
        rows = ["| Keyword | Meaning | Example |", "|---|---|---|"]
        rows += [f"| `{name}` | {text} | `{sample}` |" for name, (text, sample) in keywords.items()]
        parts += [f"## {title}", "\n".join(rows)]
    return INTRODUCTION + "\n" + "\n\n".join(parts) + "\n"
