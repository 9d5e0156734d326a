"""Fills a rule's buffers with bytes that are likely to satisfy it, or to miss it narrowly."""

import re
from collections import defaultdict
from typing import Literal

from support.regex_sample import sample
from support.rule_text import Option, Rule

# A wrong byte in the last content, or all of it one byte late.
Miss = Literal["spelling", "place"] | None
FILLER = ord("x")
PCRE_BUFFERS = {"U": "uri", "I": "uri", "H": "header", "D": "header", "P": "client_body"}
PCRE_BUFFERS |= {"C": "cookie", "K": "cookie", "M": "method", "S": "stat_code", "Y": "stat_msg"}


class Draft:
    """A buffer in which only some bytes are fixed yet."""

    def __init__(self) -> None:
        self.fixed: dict[int, int] = {}
        self.cursor = 0
        self.size = 0

    def put(self, at: int, data: bytes) -> None:
        at = max(at, 0)
        self.fixed.update(enumerate(data, at))
        self.cursor = at + len(data)
        self.size = max(self.size, self.cursor)

    def fit(self, first: int, data: bytes) -> int:
        """The first place from `first` on where `data` contradicts nothing."""
        at = max(first, 0)
        while any(self.fixed.get(at + i, byte) != byte for i, byte in enumerate(data)):
            at += 1
        return at

    def __bytes__(self) -> bytes:
        return bytes(self.fixed.get(at, FILLER) for at in range(self.size))


def buffers_for(rule: Rule, miss: Miss = None) -> dict[str, bytes]:
    """By name: raw, file, and those of HTTP without their `http_` or `raw_`."""
    drafts: dict[str, Draft] = defaultdict(Draft)
    contents = [o for o in rule.options if o.name == "content" and not o.negated]
    sticky = "raw"
    # What may stand anywhere goes last, so that it is in nothing's way.
    for option in sorted(rule.options, key=lambda o: o.modifiers.get("fast_pattern") == "only"):
        if option.name in ("file_data", "pkt_data"):
            sticky = "file" if option.name == "file_data" else "raw"
        elif option.name == "content" and not option.negated:
            named = [re.sub("http_(raw_)?", "", m) for m in option.modifiers if "http_" in m]
            _content(drafts[named[0] if named else sticky], option)
        elif option.name == "pcre" and not option.negated:
            pattern, _, flags = option.text[1:].rpartition("/")
            named = [PCRE_BUFFERS[flag] for flag in flags if flag in PCRE_BUFFERS]
            _pcre(drafts[named[0] if named else sticky], pattern, flags)
        elif option.name in ("byte_test", "byte_jump", "isdataat") and not option.negated:
            _number(drafts[sticky], option.name, [w.strip() for w in option.value.split(",")])
    for name, buffer in (("dsize", "raw"), ("urilen", "uri")):
        if (size := rule.value(name)) and size[0] != "<":
            drafts[buffer].size = max(drafts[buffer].size, satisfying(size))

    buffers = {name: bytes(draft) for name, draft in drafts.items()}
    if miss == "spelling" and contents:
        right = contents[-1].content
        wrong = right[:-1] + (b"q" if right[-1:] in b"zZ" else b"z")
        return {name: data.replace(right, wrong) for name, data in buffers.items()}
    return {name: b"y" * (miss == "place") + data for name, data in buffers.items()}


def satisfying(test: str) -> int:
    """A number for a test such as `5`, `>5` or `1<>5`."""
    number = int(re.findall(r"\d+", test)[0])
    return number - 1 if test[0] == "<" else number + (">" in test)


def _content(draft: Draft, option: Option) -> None:
    data, modifiers = option.content, option.modifiers
    if "distance" in modifiers or "within" in modifiers:
        at = draft.fit(draft.cursor + int(modifiers.get("distance", 0)), data)
    elif "offset" in modifiers or "depth" in modifiers:
        at = draft.fit(int(modifiers.get("offset", 0)), data)
    elif (at := bytes(draft).find(data)) < 0:
        at = draft.size
    draft.put(at, data)


def _pcre(draft: Draft, pattern: str, flags: str) -> None:
    text = sample(pattern, verbose="x" in flags)
    if text is None:
        return
    if "R" in flags:
        draft.put(draft.cursor, text)
    elif pattern.startswith("^"):
        before = bytes(draft)
        draft.put(0, text)
        if "m" in flags and before.rstrip(b"x").lower() not in text.lower():
            draft.put(draft.cursor, b"\r\n" + before)
    else:
        draft.put(draft.size, text)
    if pattern.startswith("^.{"):  # only a step over bytes that are still free
        for at in range(draft.cursor - len(text), draft.cursor):
            draft.fixed.pop(at, None)


def _number(draft: Draft, name: str, words: list[str]) -> None:
    base = draft.cursor if "relative" in words else 0
    if name == "isdataat":
        draft.size = max(draft.size, base + int(words[0]) + 1)
        return
    size, cursor = int(words[0]), draft.cursor
    at = base + int(words[3 if name == "byte_test" else 1])
    order: Literal["little", "big"] = "little" if "little" in words else "big"
    value = 0
    if name == "byte_test":
        now = int.from_bytes([draft.fixed.get(at + i, 0) for i in range(size)], order)
        given = int(words[2], 16 if "x" in words[2] else 10)
        choices = {">": given + 1, "<": min(now, given - 1), "&": now | given, "!&": now & ~given}
        value = choices.get(words[1], given + words[1].startswith("!"))
    if "string" in words:
        draft.put(at, f"{value:0{size}{'x' if 'hex' in words else 'd'}}".encode())
    else:
        draft.put(at, (value % 256**size).to_bytes(size, order))
    if name == "byte_test":
        draft.cursor = cursor
