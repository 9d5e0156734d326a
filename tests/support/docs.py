"""The pages of the manual, with their code blocks, links and anchors."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from support.host import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    text: str

    def __str__(self) -> str:
        return f"{self.page.relative_to(ROOT)}:{self.line}"


def blocks_of(page: Path) -> Iterator[Block]:
    text = page.read_text()
    for found in FENCE.finditer(text):
        before, language = text[: found.start()], found[1]
        if page.name == "elements.md" and re.search(r"\n## \w+\n\n\Z", before[-100:]):
            language = "synopsis"
        elif page.name == "graphs.md":
            language = "usage"
        yield Block(page, before.count("\n") + 1, language, textwrap.dedent(found[2]))


def man_examples(page: Path) -> Iterator[Block]:
    text = page.read_text()
    for found in re.finditer(r"^\.EX\n(.*?)^\.EE$", text, re.M | re.S):
        commands = textwrap.dedent(found[1]).replace("\\-", "-").replace("@shared@/", "")
        yield Block(page, text.count("\n", 0, found.start()) + 1, "sh", commands)


def links_of(page: Path) -> list[str]:
    prose = re.sub(r"`[^`]*`", "", FENCE.sub("", page.read_text()))
    return re.findall(r"\]\(([^)\s]+)\)", prose)


def anchors_of(page: Path) -> set[str]:
    """The anchors that GitHub gives to the headings."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.M)
    names = Counter(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings)
    return {f"{name}-{n}" if n else name for name, count in names.items() for n in range(count)}
