"""Each element's manual page says what its source does."""

import re

import pytest

from support.host import ROOT

HEADERS = {path: path.read_text() for path in sorted(ROOT.glob("elements/*/*.hh"))}
ELEMENTS = {
    name: source.with_suffix(".hh")
    for source in sorted(ROOT.glob("elements/*/*.cc"))
    for name in re.findall(r"^EXPORT_ELEMENT\((\w+)\)", source.read_text(), re.M)
}
# Every subscriber takes these, and EventDispatcher's page explains them.
IMPLIED = {"HOOK", "SUBSCRIBED"}

pytestmark = pytest.mark.parametrize("name", ELEMENTS)


def sections(name):
    """Each section of the page, as (letter, text)."""
    page = re.search(r"/\*\s*(=c\b.*?)\*/", HEADERS[ELEMENTS[name]], re.S)
    assert page, f"{ELEMENTS[name].name} has no manual page"
    return re.findall(r"^=([a-z])\b(.*?)(?=^=[a-z]\b|\Z)", page[1], re.S | re.M)


def source_of(name):
    """The code of a class and of those of its bases that are ours."""
    for header, text in HEADERS.items():
        if declared := re.search(rf"^class {name}\b(?: final)? : public (\w+)", text, re.M):
            texts = {code: code.read_text() for code in header.parent.glob("*.cc")}
            own = (t for c, t in texts.items() if c.stem == header.stem or f"\nvoid {name}::" in t)
            code, inherited = "".join(own), source_of(declared[1])
            if f"{name}::add_handlers" in code and f"{declared[1]}::add_handlers" not in code:
                inherited = re.sub(r"::add_handlers\(\) \{.*?\n\}", "", inherited, flags=re.S)
            if not re.search(r"\bcomplete\(\w", code):  # it does not take a source's keywords
                inherited = re.sub(r"::complete\(Args.*?\n\}", "", inherited, flags=re.S)
            return code + inherited
    return ""


def test_the_page_is_whole(name):
    page = dict(sections(name))

    assert set("csdea") <= set(page)
    assert re.match(rf"\s*{name}\b", page["c"])
    assert name in page["e"]


def test_keywords(name):
    page = dict(sections(name))
    keywords = set(re.findall(r'\.read\w*\(\s*"(\w+)"', source_of(name)))
    positional = set(re.findall(r'\.read_m?p\(\s*"(\w+)"', source_of(name)))
    keywords |= set(re.findall(r'\bread_inspector\(args, "(\w+)"', source_of(name)))
    if "DISPATCHER" in page["c"]:  # it chooses the event itself
        keywords, positional = (
            {*names, "DISPATCHER"} - {"EVENT"} for names in (keywords, positional)
        )
    synopsis = set(re.findall(r"\b[A-Z][A-Z_\d]+\b", page["c"]))
    explained = set(re.findall(r"^=item ([A-Z][A-Z_\d]+)$", page["d"], re.M))

    assert (synopsis | explained) - IMPLIED == keywords - IMPLIED
    assert positional <= synopsis
    assert keywords - positional - IMPLIED <= explained


def test_handlers(name):
    source = source_of(name)
    call = r"\badd_\w*(?:counter|handlers?|report|setting)(?:<.*?>)?\("
    handlers = set(re.findall(call + r'\s*(?:\*this,\s*)?"(\w+)"', source))
    if "anomaly_count" in source:
        handlers.add("I<error>")  # stands for one counter per anomaly
    if "timeout.handler" in source:
        handlers.add("I<timeout>")

    assert {text.split()[0] for letter, text in sections(name) if letter == "h"} == handlers
