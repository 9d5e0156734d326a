"""What a client and a server say to each other, so that a rule finds its buffers."""

import re
from collections.abc import Iterator, Sequence

from support import http2, rule_http, rule_messages
from support.rule_http import Buffers, Encoding
from support.rule_text import HTTP_PORT, Rule

# What the client says, and then what the server says. Either may be empty.
Exchange = tuple[bytes, bytes]
# A rule, and the buffers that were filled for it.
Step = tuple[Rule, Buffers]

USUAL_PORTS = {"http": HTTP_PORT, "tls": 443, "dns": 53, "ftp": 21, "smtp": 25, "ssh": 22}
USUAL_PORTS |= {"pop3": 110, "imap": 143, "smb": 445}
SMB_PORTS = (139, 445)
# The exchanges by which each engine recognises a protocol.
OPENINGS: dict[str, list[Exchange]] = {
    "ftp": [
        (b"", b"220 FTP ready\r\n"),
        (b"USER alice\r\n", b"331 Go on\r\n"),
        (b"PASS sesame\r\n", b"230 Welcome\r\n"),
    ],
    "smtp": [(b"", b"220 example.com ESMTP\r\n"), (b"EHLO example.org\r\n", b"250 Hello\r\n")],
    "pop3": [(b"", b"+OK ready\r\n")],
    "imap": [(b"", b"* OK ready\r\n")],
    "smb": [rule_messages.SMB2_NEGOTIATE],
}
# A harmless exchange in each protocol that is made of lines.
NO_OPERATIONS = {
    "ftp": (b"NOOP\r\n", b"200 OK\r\n"),
    "smtp": (b"NOOP\r\n", b"250 OK\r\n"),
    "pop3": (b"NOOP\r\n", b"+OK\r\n"),
    "imap": (b"a1 NOOP\r\n", b"a1 OK\r\n"),
    "ssh": (b"SSH-2.0-client\r\n", b"SSH-2.0-server\r\n"),
}
SMTP_ENVELOPE = [
    (b"MAIL FROM:<a@example.com>\r\n", b"250 OK\r\n"),
    (b"RCPT TO:<b@example.com>\r\n", b"250 OK\r\n"),
    (b"DATA\r\n", b"354 Go on\r\n"),
]
SMTP_COMMAND = re.compile(rb"(?i)\W*(helo|ehlo|mail|rcpt|vrfy|expn|etrn|auth|help|s[aeo][mn][ld])")


def over_tcp(service: str, port: int, steps: Sequence[Step], encoding: Encoding) -> list[Exchange]:
    exchanges = list(OPENINGS.get(service, []))
    for rule, buffers in steps:
        if service == "tls":
            exchanges += _tls(rule, buffers)
        elif service in NO_OPERATIONS:
            exchanges += _lines(service, rule, buffers)
        elif service == "smb":
            message = rule_messages.smb_message(buffers.get("raw", b""))
            request, reply = rule_messages.SMB2_ECHO
            exchanges.append((request, message) if rule.from_server else (message, reply))
        elif (service == "http" or port == HTTP_PORT) and not _stands_alone(rule, buffers):
            asked, answered = _sides(rule, buffers)
            request = rule_http.request(asked, encoding)
            exchanges.append((request, rule_http.response(answered, encoding)))
        else:
            data = b"".join(buffers.get(name, b"") for name in ("raw", "file", "uri"))
            if port in SMB_PORTS and rule.dialect != "snort2":
                data = rule_messages.smb_message(data)
            exchanges.append((b"hello\r\n", data) if rule.from_server else (data, b"ok\r\n"))
    return exchanges


def over_http2(steps: Sequence[Step]) -> Iterator[Exchange]:
    settings, acknowledgement = (http2.frame(http2.SETTINGS, flags, 0) for flags in (0, 1))
    yield http2.PREFACE, settings + acknowledgement
    yield acknowledgement, b""
    for number, (rule, buffers) in enumerate(steps):
        asked, answered = _sides(rule, buffers)
        stream = 2 * number + 1
        yield rule_http.http2_request(asked, stream), rule_http.http2_response(answered, stream)


def over_udp(rule: Rule, buffers: Buffers) -> tuple[bytes, bytes | None]:
    """A datagram, and the answer if there is one."""
    raw = buffers.get("raw", b"")
    if rule.service != "dns" or _stands_alone(rule, buffers):
        return (b"?", raw) if rule.from_server else (raw, None)
    asked, answered = _one_way(rule, raw)
    return rule_messages.dns_query(buffers, asked), rule_messages.dns_response(buffers, answered)


def _stands_alone(rule: Rule, buffers: Buffers) -> bool:
    """Whether the rule reads only raw bytes, which would miss it inside another message."""
    is_placed = re.search(r'depth:|,depth |startswith|dsize:|pcre:"/\^', rule.line)
    return set(buffers) <= {"raw"} and bool(is_placed or b" HTTP/1." in buffers.get("raw", b""))


def _one_way(rule: Rule, data: bytes) -> Exchange:
    return (b"", data) if rule.from_server else (data, b"")


def _sides(rule: Rule, buffers: Buffers) -> tuple[Buffers, Buffers]:
    """The buffers of an HTTP request, and those of its response."""
    if rule.dialect != "snort2":
        buffers = rule_http.in_basic_buffers(buffers, is_request=not rule.from_server)
    return ({}, buffers) if rule.from_server else (buffers, {})


def _tls(rule: Rule, buffers: Buffers) -> Iterator[Exchange]:
    raw, is_alone = buffers.get("raw", b""), _stands_alone(rule, buffers)
    asked, answered = _one_way(rule, b"" if is_alone else raw)
    yield rule_messages.client_hello(buffers, asked), rule_messages.server_hello(buffers, answered)
    if is_alone:
        yield (
            rule_messages.CHANGE_CIPHER_SPEC,
            b"" if rule.from_server else rule_messages.CHANGE_CIPHER_SPEC,
        )
        yield _one_way(rule, raw)


def _lines(service: str, rule: Rule, buffers: Buffers) -> list[Exchange]:
    raw = buffers.get("raw", b"")
    is_command = _stands_alone(rule, buffers) or SMTP_COMMAND.match(raw)
    if service == "smtp" and not rule.from_server and not is_command:
        return [*SMTP_ENVELOPE, (rule_messages.mail(buffers), b"250 OK\r\n")]
    if service == "pop3" and rule.from_server and not is_command:
        return [(b"RETR 1\r\n", b"+OK\r\n" + rule_messages.mail(buffers))]
    command, reply = NO_OPERATIONS[service]
    line = raw if raw.endswith(b"\n") else raw + b"\r\n"
    opening = [(command, reply)] if service == "ssh" and not raw.startswith(b"SSH-") else []
    return [*opening, (command, line) if rule.from_server else (line, reply)]
