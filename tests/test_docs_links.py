"""Every link in the manual resolves, and its lists of pages and graphs are complete."""

import re
from functools import cache

import pytest

from support.docs import PAGES, anchors_of, links_of
from support.host import ROOT

anchors = cache(anchors_of)
SOURCES = ("bench", "conf", "elements", "examples", "include", "lib", "man", "python", "runner")


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = (page.parent / name).resolve() if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    local = [link for link in links_of(page) if not link.startswith("https://")]

    assert [link for link in local if not resolves(page, link)] == []


def test_the_contents_list_every_page():
    contents = ROOT / "docs/README.md"

    assert {page.name for page in ROOT.glob("docs/*.md")} - set(links_of(contents)) == {"README.md"}


def test_the_readme_lists_every_graph():
    section = (ROOT / "README.md").read_text().partition("## Graphs")[2].partition("\n## ")[0]
    cells = " ".join(re.findall(r"^\| (`.*?) \|", section, re.M))

    assert set(re.findall(r"`(.*?)`", cells)) == {path.stem for path in ROOT.glob("conf/*.click")}


def test_comments_name_only_pages_that_exist():
    files = [path for folder in SOURCES for path in (ROOT / folder).rglob("*") if path.is_file()]

    missing = {
        (str(path.relative_to(ROOT)), name)
        for path in files
        if path.suffix != ".pyc"
        for name in re.findall(r"\bdocs/[\w-]+\.md", path.read_text(errors="replace"))
        if not (ROOT / name).exists()
    }

    assert missing == set()
