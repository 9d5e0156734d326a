"""Reads enough of a rule set to make traffic for it. It shares nothing with Weir."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Dialect = Literal["snort2", "snort3", "suricata"]

HTTP_PORT = 80
# One port for each variable of a stock configuration.
PORTS = {
    "HTTP": HTTP_PORT,
    "FILE_DATA": HTTP_PORT,
    "ORACLE": 1521,
    "SSH": 22,
    "FTP": 21,
    "SIP": 5060,
}
MODIFIERS = re.compile(
    r"nocase|rawbytes|offset|depth|distance|within|fast_pattern|startswith|endswith"
)
RULE = re.compile(r"alert (\S+) (?:(\S+) (\S+) (?:->|<>) (\S+) +(\S+) )?\((.*)\)\s*$")
OPTION = re.compile(r'((?:[^;\\"]|\\.|"(?:[^"\\]|\\.)*")+);')
STICKY = re.compile(r"(http|tls|dns|ja3s?|file|pkt|raw|base64)[._](?!decode)[\w.]+")
PCRE_BUFFERS = {"U": "uri", "I": "uri", "H": "header", "D": "header", "P": "client_body"}
PCRE_BUFFERS |= {"C": "cookie", "K": "cookie", "M": "method", "S": "stat_code", "Y": "stat_msg"}
PCRE_BUFFERS |= {"V": "user_agent", "W": "host"}
# A buffer has the name of its keyword, without `http`, `raw` or `data`, except for these.
BUFFER_NAMES = {"pkt": "raw", "": "raw", "request_body": "client_body", "response_body": "file"}
SERVER_BUFFERS = {"stat_code", "stat_msg", "response_line", "server", "location", "file"}
SERVICE_NAMES = {"ssl": "tls", "netbios-ssn": "smb"}


@dataclass
class Option:
    name: str
    value: str
    buffer: str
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
    dialect: Dialect
    protocol: str
    source: str  # as the rule writes it
    source_port: int | None  # one that it accepts; None for any
    destination: str
    destination_port: int | None
    options: list[Option]

    def value(self, name: str, default: str = "") -> str:
        return next((option.value for option in self.options if option.name == name), default)

    @property
    def sid(self) -> int:
        return int(self.value("sid"))

    @property
    def buffers(self) -> set[str]:
        return {o.buffer for o in self.options if o.name in ("content", "pcre")}

    @property
    def from_server(self) -> bool:
        flow = self.value("flow")
        if re.search("to_|from_", flow):
            return "to_client" in flow or "from_server" in flow
        if self.dialect != "snort2" and self.buffers & SERVER_BUFFERS:
            return True
        return self.destination_port is None and self.source_port is not None

    @property
    def service(self) -> str:
        """The application protocol that the rule names or that its buffers imply, if any."""
        if self.dialect == "snort2":
            return ""
        if self.protocol not in ("tcp", "tcp-pkt", "udp", "icmp", "ip"):
            return SERVICE_NAMES.get(self.protocol, self.protocol)
        if services := self.value("service").split(","):
            best = next((name for name in ("http", "pop3") if name in services), services[0])
            if best:
                return SERVICE_NAMES.get(best, best)
        implied = (re.match(r"(http|tls|dns)[._]", option.name) for option in self.options)
        return next((found[1] for found in implied if found), "")

    def flowbits(self, verb: str) -> list[str]:
        """The names of the flowbits and xbits that it sets or tests in this way."""
        values = (o.value.split(",") for o in self.options if o.name in ("flowbits", "xbits"))
        return [words[1].strip() for words in values if words[0] == verb]


def all_switched_on(path: Path) -> str:
    """A rule file's text, with the rules that it ships as comments too."""
    return re.sub(r"^# ?alert", "alert", path.read_text(encoding="latin-1"), flags=re.M)


def parse(text: str, dialect: Dialect = "snort2") -> list[Rule]:
    return [_rule(match, dialect) for match in map(RULE.match, text.split("\n")) if match]


def _rule(match: re.Match[str], dialect: Dialect) -> Rule:
    protocol, source, source_port, destination, destination_port, body = match.groups("any")
    ends = (source, _port(source_port), destination, _port(destination_port))
    return Rule(match[0], dialect, protocol, *ends, _options(body, dialect))


def _options(body: str, dialect: Dialect) -> list[Option]:
    options: list[Option] = []
    sticky = "raw"
    for part in OPTION.findall(body):
        name, _, value = (word.strip() for word in part.partition(":"))
        names_last_content = name.startswith("http_") and dialect != "snort3"
        if MODIFIERS.fullmatch(name) or names_last_content:
            content = next(o for o in reversed(options) if o.name == "content")
            content.modifiers[name] = value
            content.buffer = _buffer(name) if names_last_content else content.buffer
            continue
        if STICKY.fullmatch(name) and (name, dialect) != ("base64_data", "snort2"):
            sticky = _buffer(name)
        option = Option(name, value, sticky)
        if name == "content":
            words = (each.strip().partition(" ") for each in value.rpartition('"')[2].split(","))
            option.modifiers = {word: number.strip() for word, _, number in words if word}
        elif name == "pcre":
            flags = option.text.rpartition("/")[2]
            option.buffer = next((PCRE_BUFFERS[f] for f in flags if f in PCRE_BUFFERS), sticky)
        options.append(option)
    for option in options:
        # Snort 2 finds such a content in any buffer.
        if option.modifiers.get("fast_pattern") == "only" and option.buffer == "raw":
            option.buffer = sticky
    return options


def _buffer(keyword: str) -> str:
    name = "_".join(w for w in re.split("[._]", keyword) if w not in ("http", "raw", "data"))
    return BUFFER_NAMES.get(name, name)


def _port(text: str) -> int | None:
    found = re.match(r"\[?:?(?:\$(\w+)_PORTS|(\d+))", text)
    if not found:
        return None
    return PORTS.get(found[1]) if found[1] else int(found[2])
