"""SMTP's transactions, and the mail and attachments in them, in scripted connections."""

import base64
import quopri
import re
from email.message import EmailMessage
from email.policy import SMTP
from random import Random

import pytest

from support.connection import Connection, numbered
from support.dialogues import client_hello, spoken
from support.files import files_of, sha256
from support.monitor import pick
from support.text_protocols import GRAPH, app_protos, errors_of, exchanges, objects, said, whole

BINARY = Random(1).randbytes(3000)
TEXT = b".dot\r\n.\r\n..\r\ncaf\xe9 = " + b"long " * 30 + b"\r\n--not\r\nend"
HELLO = exchanges((b"", b"220 mx.example.org ready"), (b"EHLO me", b"250-mx\r\n250 PIPELINING"))
ENVELOPE = exchanges((b"MAIL FROM:<a@b> SIZE=1", b"250 ok"), (b"rcpt to: <c@d>", b"250 ok"))
SMTP_OBJECT = {"helo": "me", "mail_from": "<a@b>", "rcpt_to": ["<c@d>"]}


def part(body, *headers):
    return b"".join(header + b"\r\n" for header in headers) + b"\r\n" + body


def multipart(boundary, *parts, headers=(), subtype=b"mixed"):
    body = b"".join(b"--%s\r\n%s\r\n" % (boundary, one) for one in parts)
    declared = b'Content-Type: multipart/%s;\r\n boundary="%s"' % (subtype, boundary)
    return part(b"preamble\r\n%s--%s--\r\n" % (body, boundary), *headers, declared)


def attached(name, content=BINARY):
    return part(
        base64.encodebytes(content).replace(b"\n", b"\r\n"),
        b"Content-Disposition: attachment; " + name,
        b"Content-Transfer-Encoding: BASE64",
    )


def stuffed(mail):
    return re.sub(rb"(?m)^\.", b"..", mail)


def sending(mail):
    return exchanges((b"DATA", b"354 go"), (stuffed(mail) + b".", b"250 queued"))


ENCLOSED = multipart(b"b-in", part(TEXT, b"Content-Type: text/plain; name=plain.txt"))
MAIL = multipart(
    b"b",
    multipart(b"b2", part(b"http://One.example/a.exe?x and <https://u:secret@192.0.2.1/>")),
    attached(b'filename="a.bin"'),
    part(
        quopri.encodestring(TEXT),
        b"Content-Type: text/plain; name=quoted.txt",
        b"Content-Transfer-Encoding: quoted-printable",
    ),
    part(ENCLOSED, b"Content-Type: message/rfc822; name=in.eml"),
    headers=[b"From: Al <a@b>", b'To: "C, D" <c@d>,\r\n\te@f', b"CC: g@h", b"Subject: hi"],
)
FILES = {"a.bin": BINARY, "quoted.txt": TEXT, "plain.txt": TEXT, "in.eml": ENCLOSED}
EMAIL = {
    "status": "PARSE_DONE",
    "from": "Al <a@b>",
    "to": ['"C, D" <c@d>', "e@f"],
    "cc": ["g@h"],
    "has_ipv6_url": False,
    "has_ipv4_url": True,
    "has_exe_url": True,
    "attachment": ["a.bin", "quoted.txt", "in.eml", "plain.txt"],
    "url": ["one.example/a.exe?x", "u@192.0.2.1/"],
}
SESSION = HELLO + ENVELOPE + sending(MAIL)
CHUNKS = [
    ("client", b"BDAT 1000\r\n" + MAIL[:1000]),
    ("client", b"bdat %d\r\n%sBDAT 0 LAST\r\n" % (len(MAIL) - 1000, MAIL[1000:])),
    ("server", b"250 a\r\n250 b\r\n250 c\r\n"),
]


def only(speaker, turns):
    return [turn for turn in turns if turn[0] == speaker]


SESSIONS = {
    "in turn": SESSION,
    "pipelined": HELLO + only("client", SESSION[3:]) + only("server", SESSION[3:]),
    "client only": only("client", SESSION),
    "chunks": HELLO + ENVELOPE + CHUNKS,
    "stray lines first": HELLO[:1] + exchanges((b"what", b"500 no")) * 20 + SESSION[1:],
    "behind a proxy": [("client", b"PROXY TCP4 192.0.2.1 192.0.2.2 1 25\r\n"), *SESSION],
    "refused at first": HELLO + ENVELOPE + exchanges((b"DATA", b"451 later")) + sending(MAIL),
}


@pytest.fixture
def logged(weir, capture):
    return lambda turns, size=1400: weir(GRAPH, IN=capture(whole(turns, size)))


def hashes(result):
    return {file["filename"]: file.get("sha256") for file in files_of(result.records)}


def assert_has_the_mail(result):
    for kind, count in [("smtp", 1), ("fileinfo", len(FILES))]:
        assert pick(result.of_type(kind), "smtp", "email") == [(SMTP_OBJECT, EMAIL)] * count
    assert hashes(result) == {name: sha256(content) for name, content in FILES.items()}
    assert (errors_of(result), app_protos(result)) == ([], ["smtp"])


@pytest.mark.parametrize("size", [1, 1400])
@pytest.mark.parametrize("name", SESSIONS)
def test_a_mail_gives_its_record_and_its_files(logged, name, size):
    assert_has_the_mail(logged(SESSIONS[name], size))


@pytest.mark.parametrize("seed", range(3))
def test_cuts_disorder_and_resent_segments_change_nothing(weir, capture, seed):
    assert_has_the_mail(weir(GRAPH, IN=capture(spoken(Connection(), SESSION, 40, Random(seed)))))


@pytest.mark.parametrize(
    ("parameter", "name"),
    [
        (b"filename*=utf-8'fr'caf%C3%A9", "café"),
        (
            b"filename=old; filename*1=\"f\";\r\n filename*0*=iso-8859-1''ca; filename*2*=%E9",
            "café",
        ),
        (b'filename="=?UTF-8?B?Y2Fm?=\r\n =?ISO-8859-1?q?=E9_1?=.txt"', "café 1.txt"),
        (b'filename="a =?b; \\"c\\""', 'a =?b; "c"'),
        (b"size=3", ""),
    ],
)
def test_names_are_decoded(logged, parameter, name):
    assert hashes(logged(HELLO + sending(attached(parameter)))) == {name: sha256(BINARY)}


def test_the_files_are_those_that_python_attached(logged):
    files = {"é" * 90 + ".bin": BINARY, "empty": b"", "日本.dat": b"\r\n.\r\n"}
    mail = EmailMessage(SMTP)
    mail.set_content("hello")
    for name, content in files.items():
        mail.add_attachment(content, "application", "octet-stream", filename=name)

    result = logged(HELLO + sending(bytes(mail)))

    assert hashes(result) == {name: sha256(content) for name, content in files.items()}


@pytest.mark.parametrize(
    "mail",
    [
        multipart(b"b", attached(b"filename=a")).replace(b"--b\r\n", b"--b \n"),
        multipart(b"b", b"X: y\r\n" * 5000 + attached(b"filename=a")),
        multipart(b"b", b"\r\n" + attached(b"filename=a"), subtype=b"digest"),
        multipart(b"b", attached(b"filename=a")).replace(b"--b--\r\n", b""),
    ],
    ids=["line feed", "long head", "digest", "no closing boundary"],
)
def test_odd_mail_hides_no_attachment(logged, mail):
    assert hashes(logged(HELLO + sending(mail))) == {"a": sha256(BINARY)}


def test_transactions_end_at_a_mail_a_reset_a_new_sender_and_the_close(logged):
    turns = HELLO + ENVELOPE + sending(b"text\r\n") + ENVELOPE + exchanges((b"RSET", b"250 ok"))
    turns += exchanges((b"MAIL FROM:<no>", b"550 no")) + ENVELOPE + sending(b"")
    records = logged(turns + exchanges((b"QUIT", b"221 bye"))).of_type("smtp")

    assert pick(records, "tx_id", "smtp.mail_from", "email.status") == [
        (0, "<a@b>", "PARSE_DONE"),
        (1, "<a@b>", None),
        (2, "<no>", None),
        (3, "<a@b>", "PARSE_DONE"),
        (4, None, None),
    ]


def test_credentials_are_neither_logged_nor_taken_for_commands(logged):
    login = [(b"AUTH PLAIN AHNlY3JldA==", b"535 no"), (b"AUTH LOGIN", b"334 VXNlcg==")]
    login += [(b"HELO", b"334 UGFzcw=="), (b"DATA", b"235 ok")]

    result = logged(HELLO + exchanges(*login) + SESSION[3:])

    assert_has_the_mail(result)
    assert "AHNlY3JldA" not in result.stdout


@pytest.mark.parametrize("has_server", [True, False])
def test_starttls_hands_over_to_tls_however_late(logged, has_server):
    turns = HELLO + exchanges((b"NOOP", b"250 ok")) * 20 + exchanges((b"STARTTLS", b"220 go"))
    turns += [("client", client_hello("mx.example.org"))]

    result = logged(turns if has_server else only("client", turns))

    assert objects(result, "smtp") == [{"helo": "me"}]
    assert pick(result.of_type("tls"), "tls.sni") == ["mx.example.org"]
    assert (errors_of(result), app_protos(result)) == ([], ["tls"])


def test_a_refused_starttls_changes_nothing(logged):
    assert_has_the_mail(logged(HELLO + exchanges((b"STARTTLS", b"454 no")) + SESSION[3:]))


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ([(b"", b"220 ftp.example.org ESMTP")], "smtp"),
        ([(b"", b"220 smtp.example.org FTP server")], "ftp"),
        ([(b"", b"220 ftp.example.org")], None),
        ([(b"", b"220 hi"), (b"HELO a", b"")], "smtp"),
        ([(b"", b"220 hi"), (b"USER a", b"")], "ftp"),
        ([(b"", b"220 hi"), (b"USER a", b"500 what"), (b"EHLO a", b"250 ok")], "smtp"),
        ([(b"", b"+OK POP3"), (b"USER a", b"+OK"), (b"PASS b", b"+OK")], None),
        ([(b"PASS b\r\nUSER a 0 * :a", b":irc 001 a")], None),
    ],
)
def test_ftp_and_smtp_are_told_apart(logged, turns, expected):
    assert app_protos(logged(exchanges(*turns))) == [expected]


def test_a_gap_spoils_only_the_attachment_that_it_lies_in(logged):
    mail = stuffed(MAIL) + b".\r\n"
    lossy = [("client", mail[:1000]), ("client", 501), ("client", mail[1501:])]

    result = logged(SESSION[:-2] + lossy + SESSION[-1:])

    assert hashes(result) == {name: sha256(one) for name, one in FILES.items()} | {"a.bin": None}


@pytest.mark.parametrize(
    "lossy",
    [
        [("client", 6), *SESSION[-3:]],
        [*SESSION[-4:-2], ("client", b"To: x\r\n\r\n"), ("client", 9), *SESSION[-1:], *SESSION[3:]],
        [("server", 20), *SESSION[-4:]],
        [("client", 20), ("server", b"250 ok\r\n"), *SESSION[-4:]],
    ],
    ids=["the command", "the end of a mail", "replies", "a recipient"],
)
def test_reading_resumes_after_a_gap(logged, lossy):
    assert pick(logged(HELLO + ENVELOPE + lossy).of_type("smtp"), "email")[-1] == EMAIL


def test_a_gap_that_hides_the_end_of_a_head_spoils_the_attachment(logged):
    mail = multipart(b"b", attached(b"filename=a"), attached(b"filename=b")) + b".\r\n"
    start = mail.index(b"BASE64")
    lossy = [("client", mail[:start]), ("client", 500), ("client", mail[start + 500 :])]

    assert hashes(logged(SESSION[:-2] + lossy + SESSION[-1:])) == {"a": None, "b": sha256(BINARY)}


def test_a_connection_is_picked_up_inside_a_mail(weir, capture):
    turns = [("client", b"the end\r\n.\r\n"), ("server", b"250 queued\r\n"), *SESSION[3:]]
    result = weir(GRAPH, IN=capture(said(Connection(), turns)))

    assert pick(result.of_type("smtp"), "email") == [EMAIL]


def test_a_mail_that_is_cut_short_has_a_truncated_file(logged):
    result = logged([*SESSION[:-2], ("client", MAIL[:1000])])

    assert pick(result.of_type("smtp"), "email.status") == ["BODY_STARTED"]
    assert hashes(result) == {"a.bin": None}


@pytest.mark.parametrize(
    ("turns", "errors"),
    [
        ([(b"DATA", b"354 go"), (b"a\n.\nhidden", b"")], ["bad_message"]),
        ([(b"DATA", b"354 go"), (b"a\n.", b"250 ok"), (b"RSET", b"250 ok")], []),
        ([(b"DATA\r\nMAIL FROM:<hidden>", b"554 no")], ["bad_message"]),
        ([(b"BDAT 6 LAST\r\nNOOP", b"502 no")], ["bad_message"]),
        ([(b"RCPT TO:<" + b"a" * 5000, b"500 no")], ["message_limit"]),
        ([(b"RCPT TO:<%s>" % (b"a" * 4000), b"250 ok")] * 40, ["message_limit"]),
    ],
)
def test_what_the_server_may_read_otherwise_is_reported(logged, turns, errors):
    assert errors_of(logged(HELLO + exchanges(*turns))) == errors


def test_junk_before_the_greeting_hides_no_mail_silently(logged):
    early = [("client", b"Ex\r\n"), *only("client", SESSION), *HELLO[:1]]
    turns = early + exchanges((b"", b"500 what")) + only("server", SESSION[1:])

    assert_has_the_mail(logged(turns, size=1))
    assert errors_of(logged(turns)) == ["bad_message"]


def test_an_evicted_mail_is_reported_and_the_next_one_is_read(weir, capture):
    first, *others = numbered(100)
    frames = first.handshake() + said(first, [*SESSION[:-2], ("client", MAIL[:1000])])
    for other in others:
        frames += other.handshake() + said(other, HELLO)
    frames += said(
        first, [("client", stuffed(MAIL)[1000:] + b".\r\n"), *SESSION[-1:], *SESSION[3:]]
    )
    graph = GRAPH.replace("all.data, any", "all.data, smtp, MEMORY 40000")

    result = weir(graph, IN=capture(frames))

    of_first = [record for record in result.records if record["src_ip"] == first.client.address[0]]
    assert "state_evicted" in pick(of_first, "anomaly.event")
    assert [r.get("email") for r in of_first if r["event_type"] == "smtp"] == [EMAIL]
    # The evicted mail's file is ended at once, and does not wait for the end of the flow.
    assert pick(files_of(of_first), "filename", "state")[0] == ("a.bin", "TRUNCATED")


@pytest.mark.parametrize(("depth", "errors"), [(64, []), (65, ["message_limit"])])
def test_nesting_has_a_limit(logged, depth, errors):
    mail = attached(b"filename=a")
    for level in range(depth):
        mail = multipart(b"%d" % level, mail)

    result = logged(HELLO + sending(mail))

    assert (errors_of(result), list(hashes(result))) == (errors, [] if errors else ["a"])


def test_a_mail_may_have_many_attachments(logged):
    parts = [attached(b"filename=%d" % number, b"%d" % number) for number in range(100)]

    result = logged(HELLO + ENVELOPE + sending(multipart(b"b", *parts)))

    assert hashes(result) == {str(number): sha256(b"%d" % number) for number in range(100)}
    assert pick(result.of_type("fileinfo"), "smtp.mail_from") == ["<a@b>"] * 100
