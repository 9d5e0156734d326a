"""The generated pages of the manual. Each module makes one page, with its function `reference`."""

import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def fill(text: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(
        text,
        100,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
