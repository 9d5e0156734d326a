"""Fills a rule's buffers with bytes that are likely to satisfy it, or to miss it narrowly."""

import base64
import re
from collections import defaultdict
from typing import Literal

from support.regex_sample import sample
from support.rule_text import Option, Rule

# The ways in which traffic can narrowly miss a rule:
#   spelling   the last content has a wrong byte
#   place      each buffer has one more byte at its start
#   size       each buffer has one more byte at its end
#   reach      the last content that has a `within` or a `depth` ends one byte beyond it
#   negation   a content that the rule negates is there
#   head       the raw bytes that Snort 3 seeks in an HTTP body are among the headers
Miss = Literal["spelling", "place", "size", "reach", "negation", "head"] | None
FILLER = ord("x")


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


def misses_for(rule: Rule) -> list[Miss]:
    """Snort 2's rules get only the first two kinds, which are those of its recorded verdicts."""
    contents = [option for option in rule.options if option.name == "content"]
    applies: dict[Miss, object] = {
        "spelling": contents,
        "place": contents
        and re.search(r'depth:|,depth |startswith|dotprefix|pcre:"/\^', rule.line),
    }
    if rule.dialect != "snort2":
        applies["size"] = re.search("endswith|bsize|bufferlen|urilen|dsize|isdataat:!", rule.line)
        applies["reach"] = any(map(_reach, contents))
        applies["negation"] = any(option.negated for option in contents)
        applies["head"] = _has_raw_body(rule)
    return [miss for miss in applies if applies[miss]]


def buffers_for(rule: Rule, miss: Miss = None) -> dict[str, bytes]:
    """The bytes of each buffer, under the names that `Option.buffer` has."""
    buffers = {name: bytes(draft) for name, draft in _drafts(rule, miss).items()}
    contents = [o for o in rule.options if o.name == "content" and not o.negated]
    if miss == "spelling" and contents:
        right = contents[-1].content
        wrong = right[:-1] + (b"q" if right[-1:] in b"zZ" else b"z")
        buffers = {name: data.replace(right, wrong) for name, data in buffers.items()}
    for option in rule.options:
        if option.name == "dotprefix" and option.buffer in buffers:
            buffers[option.buffer] = buffers[option.buffer].removeprefix(b".")
        elif option.name == "base64_decode" and "base64" in buffers:
            encoded = base64.b64encode(buffers.pop("base64"))
            buffers[option.buffer] = buffers.get(option.buffer, b"") + encoded
    if _has_raw_body(rule) and miss != "head" and "raw" in buffers:
        buffers["file"] = buffers.get("file", b"") + buffers.pop("raw")
    before, after = b"y" * (miss == "place"), b"y" * (miss == "size")
    # Another method or status would hide what becomes of the buffer that the miss is meant for.
    kept = () if rule.dialect == "snort2" else ("method", "stat_code", "content_len", "protocol")
    return {n: data if n in kept else before + data + after for n, data in buffers.items()}


def satisfying(test: str) -> int:
    """A number for a test such as `5`, `>5` or `1<>5`."""
    number = int(re.findall(r"\d+", test)[0])
    return number - 1 if test[0] == "<" else number + (">" in test)


def _has_raw_body(rule: Rule) -> bool:
    """Once Snort 3 has recognised HTTP, its raw bytes are those of bodies."""
    is_raw_http = (rule.dialect, rule.service) == ("snort3", "http") and "raw" in rule.buffers
    return is_raw_http and (rule.from_server or any("http_" in o.name for o in rule.options))


def _drafts(rule: Rule, miss: Miss) -> dict[str, Draft]:
    drafts: dict[str, Draft] = defaultdict(Draft)
    contents = [option for option in rule.options if option.name == "content"]
    late = [option for option in contents if _reach(option)][-1:] * (miss == "reach")
    forbidden = [option for option in contents if option.negated][-1:] * (miss == "negation")
    sizes = _least_sizes(rule)
    for option in sorted(rule.options, key=_goes_last):
        if option.negated and option not in forbidden:
            continue
        if option.name == "content":
            draft = drafts[option.buffer]
            _content(draft, option, sizes.get(option.buffer, 0), is_late=option in late)
        elif option.name == "pcre":
            pattern, _, flags = option.text[1:].rpartition("/")
            _pcre(drafts[option.buffer], pattern, flags)
        elif option.name in ("byte_test", "byte_jump", "isdataat"):
            words = [word.strip() for word in option.value.split(",")]
            _number(drafts[option.buffer], option.name, words)
    for name, size in sizes.items():
        drafts[name].size = max(drafts[name].size, size)
    return drafts


def _goes_last(option: Option) -> bool:
    """What may stand anywhere, or must stand at the end, is then in nothing's way."""
    modifiers = option.modifiers
    ends_buffer = "endswith" in modifiers and not {"distance", "within"} & set(modifiers)
    return ends_buffer or modifiers.get("fast_pattern") == "only"


def _least_sizes(rule: Rule) -> dict[str, int]:
    sizes = {}
    for option in reversed(rule.options):
        buffers = {"dsize": "raw", "urilen": "uri"}
        if option.name in (*buffers, "bsize", "bufferlen") and option.value[0] not in "<!":
            sizes[buffers.get(option.name, option.buffer)] = satisfying(option.value)
    return sizes


def _integer(text: str) -> int:
    """A variable counts as 0."""
    return int(text) if text.lstrip("-").isdigit() else 0


def _reach(option: Option) -> int:
    """The size of the window in which a content must lie, or 0."""
    modifiers = {} if option.negated else option.modifiers
    return _integer(modifiers.get("within") or modifiers.get("depth", ""))


def _content(draft: Draft, option: Option, least_size: int, *, is_late: bool) -> None:
    data, modifiers = option.content, option.modifiers
    delay = _reach(option) - len(data) + 1 if is_late else 0
    if "distance" in modifiers or "within" in modifiers:
        at = draft.fit(draft.cursor + _integer(modifiers.get("distance", "")) + delay, data)
    elif {"offset", "depth", "startswith"} & set(modifiers):
        at = draft.fit(_integer(modifiers.get("offset", "")) + delay, data)
    elif "endswith" in modifiers:
        at = draft.fit(max(draft.size, least_size) - len(data), data)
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
        draft.size = max(draft.size, base + _integer(words[0]) + 1)
        return
    size, cursor = _integer(words[0]), draft.cursor
    at = base + _integer(words[3 if name == "byte_test" else 1])
    order: Literal["little", "big"] = "little" if "little" in words else "big"
    value = 0
    if name == "byte_test":
        now = int.from_bytes([draft.fixed.get(at + i, 0) for i in range(size)], order)
        given = int(words[2], 16) if words[2].startswith("0x") else _integer(words[2])
        choices = {">": given + 1, "<": min(now, given - 1), "&": now | given, "!&": now & ~given}
        value = choices.get(words[1], given + words[1].startswith("!"))
    if "string" in words:
        draft.put(at, f"{value:0{size}{'x' if 'hex' in words else 'd'}}".encode())
    else:
        draft.put(at, (value % 256**size).to_bytes(size, order))
    if name == "byte_test":
        draft.cursor = cursor
