"""Reads enough of Snort's rules to make traffic for them. It shares nothing with Weir."""

import re
from dataclasses import dataclass, field
from pathlib import Path

HTTP_PORT = 80
# One port for each variable of a stock snort.conf.
PORTS = {
    "HTTP": HTTP_PORT,
    "FILE_DATA": HTTP_PORT,
    "ORACLE": 1521,
    "SSH": 22,
    "FTP": 21,
    "SIP": 5060,
}
MODIFIERS = re.compile(r"nocase|rawbytes|offset|depth|distance|within|fast_pattern|http_\w+")
RULE = re.compile(r"alert (\w+) (\S+) (\S+) (->|<>) (\S+) (\S+) \((.*)\)\s*$")


@dataclass
class Option:
    name: str
    value: str
    modifiers: dict[str, str] = field(default_factory=dict)

    @property
    def negated(self) -> bool:
        return self.value.startswith("!")

    @property
    def text(self) -> str:
        """What lies between the quotes."""
        return self.value[self.value.index('"') + 1 : self.value.rindex('"')]

    @property
    def content(self) -> bytes:
        return b"".join(
            bytes.fromhex(part) if number % 2 else re.sub(r"\\(.)", r"\1", part).encode("latin-1")
            for number, part in enumerate(self.text.split("|"))
        )


@dataclass
class Rule:
    line: str
    protocol: str
    source_port: int | None  # one that it accepts; None for any
    destination_port: int | None
    options: list[Option]

    def value(self, name: str, default: str = "") -> str:
        return next((option.value for option in self.options if option.name == name), default)

    @property
    def sid(self) -> int:
        return int(self.value("sid"))

    @property
    def from_server(self) -> bool:
        flow = self.value("flow")
        if re.search("to_|from_", flow):
            return "to_client" in flow or "from_server" in flow
        return self.destination_port is None and self.source_port is not None

    def flowbits(self, verb: str) -> list[str]:
        values = (option.value.split(",") for option in self.options if option.name == "flowbits")
        return [words[1].strip() for words in values if words[0] == verb]


def all_switched_on(path: Path) -> str:
    """A rule file's text, with the rules that it ships as comments too."""
    return re.sub(r"^# ?alert", "alert", path.read_text(encoding="latin-1"), flags=re.M)


def parse(text: str) -> list[Rule]:
    return [_rule(match) for match in map(RULE.match, text.splitlines()) if match]


def _rule(match: re.Match[str]) -> Rule:
    options: list[Option] = []
    for part in re.findall(r"((?:[^;\\]|\\.)+);", match[7]):
        name, _, value = (word.strip() for word in part.partition(":"))
        if MODIFIERS.fullmatch(name):
            next(o for o in reversed(options) if o.name == "content").modifiers[name] = value
        else:
            options.append(Option(name, value))
    return Rule(match[0], match[1], _port(match[3]), _port(match[6]), options)


def _port(text: str) -> int | None:
    found = re.match(r"\[?:?(?:\$(\w+)_PORTS|(\d+))", text)
    if not found:
        return None
    return PORTS[found[1]] if found[1] else int(found[2])
