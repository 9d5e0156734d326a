"""The reference of rule keywords. The table in the source says which exist in each dialect."""

import re
import sys
import tomllib
from collections import defaultdict
from pathlib import Path

from . import ROOT

DESCRIPTIONS = Path(__file__).with_suffix(".toml")
INTRODUCTION = """\
# Rule keywords

`scripts/reference` generates this page from the table of keywords in `lib/detect/rules/keywords`,
and from `scripts/manual/keywords.toml`: edit those.

A [rule](rules.md) may have these options, and those that read one protocol, such as `http.uri`,
`tls.sni` or `dce_iface`, which are listed with [that protocol's fields](fields.md). Each has the
syntax and the meaning of the rule's [dialect](rules.md#dialects). A rule with any other option is
[refused](rules.md#mistakes). Among those are `lua`, `geoip`, `iprep`, `file.magic`,
`app-layer-event`, `asn1`, `js_data`, `http_param`, `protected_content`, `resp` and `replace`.
Shared-object rules and `rate_filter` lines are refused too.
"""
TITLES = {"snort2": "Snort 2", "snort3": "Snort 3", "suricata": "Suricata"}


def dialects_in(constant: str) -> set[str]:
    """The members of a set such as `in_all`, `in_snort` or `not_in_snort3`."""
    name = constant.rpartition("_")[2]
    named = {dialect for dialect in TITLES if name == "all" or dialect.startswith(name)}
    return set(TITLES) - named if constant.startswith("not_") else named


def parsed_keywords() -> dict[str, set[str]]:
    """The dialects of each keyword."""
    found: dict[str, set[str]] = defaultdict(set)
    for path in ROOT.glob("lib/detect/rules/keywords/*_keywords.cc"):
        for name, constant in re.findall(r'\{"([\w.-]+)", ((?:not_)?in_\w+),', path.read_text()):
            found[name] |= dialects_in(constant)
    return found


def reference() -> str:
    groups = tomllib.loads(DESCRIPTIONS.read_text())
    parsed = parsed_keywords()
    described = {name for keywords in groups.values() for name in keywords}
    if differing := sorted(described ^ set(parsed)):
        sys.exit(f"{DESCRIPTIONS.name} and the rule parser differ in: {', '.join(differing)}")
    parts = []
    for title, keywords in groups.items():
        rows = ["| Keyword | Dialects | Meaning | Example |", "|---|---|---|---|"]
        for name, (text, sample) in keywords.items():
            titles = [TITLES[dialect] for dialect in TITLES if dialect in parsed[name]]
            dialects = "All" if len(titles) == len(TITLES) else ", ".join(titles)
            rows.append(f"| `{name}` | {dialects} | {text} | `{sample}` |")
        parts += [f"## {title}", "\n".join(rows)]
    return INTRODUCTION + "\n" + "\n\n".join(parts) + "\n"
