"""The element reference and the pages for man, from the text that heads the element headers."""

import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import ROOT, fill

INTRODUCTION = """\
# Elements

`scripts/reference` generates this page from the manual pages in `elements/*/*.hh`: edit
those. `make install` also installs them for `man`.
"""
# In the order in which a packet meets them. Other folders follow.
FOLDERS = ["io", "flow", "base", "events", "output", "snort", "proxy"]
STYLES = {"C": "`{}`", "F": "`{}`", "I": "*{}*", "B": "**{}**", "L": "{}"}
ENTITIES = {"lt": "<", "gt": ">"}


@dataclass(frozen=True)
class Section:
    letter: str
    argument: str
    text: str


@dataclass(frozen=True)
class Page:
    header: Path
    sections: list[Section]

    def texts(self, letter: str) -> list[str]:
        return [section.text for section in self.sections if section.letter == letter]

    @property
    def name(self) -> str:
        return re.split(r"\W", self.texts("c")[0])[0]

    @property
    def summary(self) -> str:
        return inline(self.texts("s")[0])


def read_page(header: Path) -> Page | None:
    comment = re.search(r"/\*[\s*]*(=c\b.*?)\*/", header.read_text(), re.DOTALL)
    if not comment:
        return None
    text = comment[1]
    if not re.search(r"^=s\b", text, re.MULTILINE):
        text = re.sub(r"^ \* ?", "", text, flags=re.MULTILINE)
    _, *parts = re.split(r"^=([a-z])\b *(.*)\n", text, flags=re.MULTILINE)
    sections = [
        Section(letter, argument.strip(), body.strip("\n").rstrip())
        for letter, argument, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]
    page = Page(header.relative_to(ROOT), sections)
    for letter in "csd":
        if not page.texts(letter):
            sys.exit(f"{page.header}: the manual page lacks ={letter}")
    return page


def inline(text: str, *, plain: bool = False) -> str:
    """One paragraph on one line, with Click's C<...> and its kin as Markdown."""

    def convert(match: re.Match[str]) -> str:
        if match["special"]:
            return match[0] if plain else "\\" + match[0]
        content = re.sub(r"E<(\w+)>", lambda e: ENTITIES[e[1]], match["long"] or match["short"])
        if match["style"] == "E":
            return ENTITIES[content]
        return content if plain else STYLES[match["style"]].format(content)

    markup = r"(?P<style>[BCEFIL])(?:<< (?P<long>.+?) >>|<(?P<short>(?:E<\w+>|[^>])+)>)"
    return re.sub(markup + r"|(?P<special>[*<])", convert, " ".join(text.split()))


def code(text: str) -> str:
    return f"```click\n{textwrap.dedent(text)}\n```"


def blocks(text: str) -> Iterator[str]:
    """Markdown for running text: paragraphs, indented code, and =over lists."""
    depth, term = 0, ""
    # Indented paragraphs that follow one another are one piece of code.
    for paragraph in re.findall(r"^ +\S.*(?:\n+ .*)*|^=.*|^\S.*(?:\n[^=\n].*)*", text, re.M):
        command, _, argument = paragraph.partition(" ")
        indent = "  " * depth
        if command in ("=over", "=back"):
            depth += 1 if command == "=over" else -1
        elif command == "=item":
            term += "" if argument == "*" else f"`{inline(argument, plain=True)}`"
            term += ", "
        elif command.startswith("=head"):
            yield f"**{inline(argument)}**"
        elif paragraph.startswith(" "):
            yield textwrap.indent(code(paragraph), indent)
        elif term:
            label = term.strip(", ")
            yield fill(f"{label}: " * bool(label) + inline(paragraph), indent[2:] + "- ", indent)
            term = ""
        else:
            yield fill(inline(paragraph), indent, indent)


def link(name: str) -> str:
    return f"[{name}](#{name.lower()})"


def handler_table(page: Page) -> Iterator[str]:
    rows = []
    for section in page.sections:
        if section.letter == "h":
            name, _, access = section.argument.partition(" ")
            meaning = inline(section.text).replace("|", "\\|")
            label = inline(name if "<" in name else f"C<{name}>")
            rows.append(f"| {label} | {access} | {meaning} |")
    if rows:
        yield "\n".join(["| handler | access | meaning |", "|---|---|---|", *rows])


def describe(page: Page, names: set[str]) -> Iterator[str]:
    yield f"## {page.name}"
    yield code(fill(inline(page.texts("c")[0], plain=True), rest="    "))
    for text in page.texts("d") + page.texts("n"):
        yield from blocks(text)
    yield from handler_table(page)
    for text in page.texts("e"):
        yield from blocks(text)
    related = re.findall(r"[\w./-]+", " ".join(page.texts("a")))
    see = ", ".join(link(name) if name in names else name for name in related)
    yield fill(f"See also {see}. " * bool(see) + f"Source: [{page.header}](../{page.header}).")


def read_pages() -> list[Page]:
    def position(header: Path) -> tuple[int, Path]:
        folder = header.parent.name
        return (FOLDERS.index(folder) if folder in FOLDERS else len(FOLDERS), header)

    headers = sorted(ROOT.glob("elements/*/*.hh"), key=position)
    return [page for page in map(read_page, headers) if page]


def reference() -> str:
    pages = read_pages()
    names = {page.name for page in pages}
    index = ["| element | what it does |", "|---|---|"]
    index += [f"| {link(page.name)} | {page.summary} |" for page in pages]
    parts = ["\n".join(index), *(block for page in pages for block in describe(page, names))]
    return INTRODUCTION + "\n" + "\n\n".join(parts) + "\n"


def pod(page: Page) -> Iterator[str]:
    """The paragraphs of a page in Perl's POD, of which Click's markup is a dialect."""
    handlers = [
        f"=item {section.argument.replace(' ', ' (', 1)})\n\n{section.text}"
        for section in page.sections
        if section.letter == "h"
    ]
    parts = {
        "NAME": [f"{page.name} - {page.texts('s')[0]}"],
        "SYNOPSIS": page.texts("c"),
        "DESCRIPTION": page.texts("d") + page.texts("n"),
        "HANDLERS": handlers and ["=over 8", *handlers, "=back"],
        "EXAMPLES": page.texts("e"),
        "SEE ALSO": [", ".join([*page.texts("a"), "weir(1)"])],
    }
    for title, paragraphs in parts.items():
        if paragraphs:
            yield from (f"=head1 {title}", *paragraphs)


def index_pod(pages: list[Page]) -> Iterator[str]:
    yield from ("=head1 NAME", "weir-elements - the Click elements of Weir")
    yield from ("=head1 ELEMENTS", "=over 8")
    for page in pages:
        yield from (f"=item {page.name}(7)", page.texts("s")[0])
    yield from ("=back", "=head1 SEE ALSO", "weir(1)")


def write_man_page(folder: Path, name: str, paragraphs: Iterator[str]) -> None:
    # In Click's markup a command needs no blank line around it, and in POD it does.
    text = re.sub(r"^=.*", r"\n\g<0>\n", "\n\n".join(paragraphs), flags=re.MULTILINE)
    options = ["--utf8", "--section=7weir", "--center=Elements", "--release=Weir", "--date= "]
    subprocess.run(
        ["pod2man", *options, "--errors=stderr", f"--name={name}", "-", folder / f"{name}.7weir"],
        input=f"=encoding utf8\n{text}\n".encode(),
        check=True,
    )


def write_man_pages(folder: Path) -> None:
    pages = read_pages()
    write_man_page(folder, "weir-elements", index_pod(pages))
    for page in pages:
        write_man_page(folder, page.name, pod(page))
