"""FTP's commands, replies and data connections, in scripted connections."""

from random import Random

import pytest

from support.captures import SECOND, START, timed
from support.connection import CLIENT, SERVER, Connection, numbered
from support.dialogues import client_hello, spoken
from support.files import files_of, sha256
from support.monitor import pick
from support.text_protocols import GRAPH, app_protos, errors_of, exchanges, objects, said, whole

CONTENT = Random(2).randbytes(3000)
PORT = 5001
LOGIN = exchanges(
    (b"", b"220 hello"),
    (b"user bob", b"331 password?"),
    (b"PASS secret", b"230-one\r\n 230 two\r\n150 three\r\n230 four"),
)
MODES = {
    "PORT": (b"PORT 10,0,0,1,19,137", b"200 ok"),
    "EPRT": (b"EPRT !1!10.0.0.1!5001!", b"200 ok"),
    "PASV": (b"PASV", b"227 Mode 2 (192,168,0,9,19,137)."),  # the server is behind a NAT
    "EPSV": (b"EPSV", b"229 Entering (|||5001|)"),
}
BEGINS, ENDS = ("server", b"150 go\r\n"), ("server", b"226 done\r\n")


class Transfer:
    """A control connection that has logged in and named a port, and its data connection."""

    def __init__(self, mode="EPSV", client=CLIENT):
        self.control = Connection(client)
        self.is_passive = mode in ("PASV", "EPSV")
        near, far = (client[0], SERVER[0]) if self.is_passive else (SERVER[0], client[0])
        self.data = Connection((near, 2020), (far, PORT))
        self.frames = self.control.handshake()
        self.says(*LOGIN, *exchanges(MODES[mode]))
        self.frames += self.data.handshake()

    def says(self, *turns):
        self.frames += said(self.control, turns)
        return self

    def asks(self, command):
        return self.says(("client", command + b"\r\n"), BEGINS)

    def sends(self, *pieces, is_upload=False, closes=True):
        sender = "client" if is_upload == self.is_passive else "server"
        self.frames += said(self.data, [(sender, piece) for piece in pieces])
        self.frames += self.data.close() if closes else []
        return self


@pytest.fixture
def run(weir, capture):
    return lambda frames, **options: weir(GRAPH, IN=capture(frames), **options)


def files(result, *fields):
    return pick(files_of(result.records), *(fields or ("filename", "sha256")))


@pytest.mark.parametrize("seed", range(3))
def test_commands_pair_with_replies_however_they_are_cut(run, seed):
    turns = LOGIN + exchanges(MODES["PORT"], (b"LIST\r\nNOOP", b"150 a\r\n200 b\r\n226 c"))
    turns += exchanges((b"what ever", b"500 no"), (b"\xff\xf4\xff\xf2ABOR", b""))

    result = run(spoken(Connection(), turns, 8, Random(seed)))

    records = objects(result, "ftp")
    assert pick(records, "command", "command_data", "completion_code", "reply") == [
        (None, None, ["220"], ["hello"]),
        ("USER", "bob", ["331"], ["password?"]),
        ("PASS", None, ["230", "150", "230"], ["one", " 230 two", "three", "four"]),
        ("PORT", "10,0,0,1,19,137", ["200"], ["ok"]),
        ("NOOP", None, ["200"], ["b"]),
        ("LIST", None, ["150", "226"], ["a", "c"]),
        (None, None, ["500"], ["no"]),
        ("ABOR", None, None, None),
    ]
    assert pick(records, "reply_received") == ["yes"] * 7 + ["no"]
    assert pick(records[3:4], "dynamic_port", "mode") == [(PORT, "active")]
    assert (errors_of(result), app_protos(result)) == ([], ["ftp"])


@pytest.mark.parametrize(
    "line",
    [
        b"pass secret",
        b"ACCT secret",
        b"ADAT secret",
        b"SITE PSWD a secret",
        b"SITE ADDUSER bob secret",
        b"AUTH X secret",
        b"secret",
    ],
)
def test_secrets_are_not_logged(run, line):
    result = run(whole(LOGIN + exchanges((line, b"200 ok"))))

    assert len(objects(result, "ftp")) == 4
    assert "secret" not in result.stdout.lower()


def test_a_reply_that_quotes_a_secret_is_cut(run):
    result = run(whole(LOGIN + exchanges((b"ACCT secret", b"500 'ACCT secret': not understood"))))

    assert objects(result, "ftp")[-1]["reply"] == ["'ACCT"]


@pytest.mark.parametrize("size", [100, 9000])
def test_long_lines_are_truncated(run, size):
    long = exchanges(
        (b"CWD " + b"a" * 5000, b"550 " + b"b" * 5000), (b"CWD " + b"c" * 4092, b"250 d")
    )

    result = run(whole(LOGIN + long, size))

    fields = ("command_data", "command_truncated", "reply", "reply_truncated")
    assert pick(objects(result, "ftp")[3:], *fields) == [
        ("a" * 4092, True, ["b" * 4092], True),
        ("c" * 4092, False, ["d"], False),
    ]
    assert errors_of(result) == ["message_limit"] * 2


def test_auth_tls_hands_over_to_tls(run):
    turns = (
        LOGIN[:1] + exchanges((b"AUTH TLS", b"234 go")) + [("client", client_hello("f.example"))]
    )

    result = run(whole(turns))

    assert pick(objects(result, "ftp"), "command") == [None, "AUTH TLS"]
    assert pick(result.of_type("tls"), "tls.sni") == ["f.example"]
    assert (errors_of(result), app_protos(result)) == ([], ["tls"])


@pytest.mark.parametrize("lost", ["client", "server"])
def test_reading_resumes_after_a_gap(weir, capture, lost):
    turns = [
        (who, len(text) if who == lost else text) for who, text in exchanges((b"PWD", b"257 /"))
    ]

    connection = Connection()
    early = connection.handshake() + said(
        connection, LOGIN + turns + exchanges((b"NOOP", b"200 a"))
    )
    late = said(connection, exchanges((b"SYST", b"215 UNIX")))
    # By then the hole is no longer waited for.
    path = capture(early + timed(late, START + 10 * SECOND))

    records = objects(weir(GRAPH, IN=path), "ftp")

    assert pick(records, "command", "reply")[-1] == ("SYST", ["UNIX"])
    assert "NOOP" in pick(records, "command")


def test_a_connection_is_picked_up_midstream(run):
    result = run(said(Connection(), exchanges((b"RETR a", b"550 no"), (b"QUIT", b"221 bye"))))

    assert pick(objects(result, "ftp"), "command", "reply") == [("RETR", ["no"]), ("QUIT", ["bye"])]


@pytest.mark.parametrize("command", ["RETR", "STOR"])
@pytest.mark.parametrize("mode", MODES)
def test_a_data_connection_carries_a_named_file(run, mode, command):
    transfer = Transfer(mode).asks(command.encode() + b" a b.bin")

    result = run(transfer.sends(CONTENT, is_upload=command == "STOR").says(ENDS).frames)

    (record,) = result.of_type("ftp_data")
    assert record["ftp_data"] == {"filename": "a b.bin", "command": command}
    assert record["app_proto"] == "ftp-data"
    assert record["parent_id"] == result.of_type("ftp")[0]["flow_id"]
    assert files(result) == [("a b.bin", sha256(CONTENT))]
    sender = CLIENT if command == "STOR" else SERVER
    assert pick(result.of_type("fileinfo"), "src_ip") == [sender[0]]


@pytest.mark.parametrize("closes", [True, False])
def test_the_bytes_may_come_before_the_command(run, closes):
    transfer = Transfer().sends(CONTENT, is_upload=True, closes=closes).asks(b"STOR late")

    result = run(transfer.frames + ([] if closes else transfer.data.close()))

    assert files(result) == [("late", sha256(CONTENT))]


def test_the_command_that_is_accepted_names_the_file(run):
    transfer = Transfer().says(("client", b"LIST no\r\nSTOR yes\r\n"))
    transfer.sends(CONTENT, is_upload=True, closes=False).says(("server", b"550 no\r\n"), BEGINS)

    assert files(run(transfer.frames + transfer.data.close())) == [("yes", sha256(CONTENT))]


def test_a_listing_is_no_file(run):
    for transfer in (
        Transfer().asks(b"LIST").sends(b"a\r\n"),
        Transfer().sends(b"a\r\n").asks(b"LIST"),
    ):
        result = run(transfer.frames)
        assert (files(result), objects(result, "ftp_data")) == ([], [])


def test_only_the_announced_connection_is_expected_and_only_once(run):
    transfer = Transfer().asks(b"RETR a")
    for client, port in [(CLIENT[0], PORT + 1), ("10.0.0.9", PORT)]:
        transfer.frames += Connection((client, 3000), (SERVER[0], port)).exchange(b"x", b"y")
    transfer.sends(CONTENT)
    transfer.frames += Connection((CLIENT[0], 3001), (SERVER[0], PORT)).exchange(b"x", b"y")

    assert files(run(transfer.frames)) == [("a", sha256(CONTENT))]


@pytest.mark.parametrize(("unused", "count"), [(255, 1), (256, 0)])
def test_two_hosts_have_a_limit_of_expected_connections(run, unused, count):
    others = exchanges(*((b"EPSV", b"229 (|||%d|)" % (9000 + at)) for at in range(unused)))

    assert len(files(run(Transfer().says(*others).sends(CONTENT).frames))) == count


@pytest.mark.parametrize(
    ("before", "pieces", "expected"),
    [
        ([], [CONTENT], ("CLOSED", 3000, None)),
        ([], [CONTENT[:1000], 1000, CONTENT[2000:]], ("TRUNCATED", 3000, None)),
        ([(b"SIZE a", b"213 3000")], [CONTENT[:1000]], ("TRUNCATED", 1000, None)),
        (
            [(b"SIZE a", b"213 3000"), (b"REST 1000", b"350 ok")],
            [CONTENT[1000:]],
            ("TRUNCATED", 2000, 1000),
        ),
        ([(b"REST 1000", b"350 ok")], [CONTENT[1000:]], ("TRUNCATED", 3000, None)),
        ([(b"REST 1000", b"502 no")], [CONTENT], ("CLOSED", 3000, None)),
        ([(b"MODE Z", b"200 ok")], [CONTENT], ("TRUNCATED", 3000, None)),
    ],
)
def test_only_a_whole_file_is_closed(run, before, pieces, expected):
    transfer = Transfer().says(*exchanges((b"TYPE I", b"200 ok"), *before)).asks(b"RETR a")

    assert files(run(transfer.sends(*pieces).frames), "state", "size", "start") == [expected]


def test_a_reset_truncates_the_file(run):
    transfer = Transfer().asks(b"RETR a").sends(CONTENT, closes=False)

    assert files(run([*transfer.frames, transfer.data.client.rst()])) == [("a", None)]


def test_data_connections_are_found_on_any_number_of_threads(run):
    frames = []
    for number, connection in enumerate(numbered(40)):
        transfer = Transfer("PORT" if number % 2 else "PASV", connection.client.address)
        frames += transfer.asks(b"RETR %02d" % number).sends(CONTENT).frames

    assert sorted(files(run(frames, THREADS=4))) == [
        (f"{n:02}", sha256(CONTENT)) for n in range(40)
    ]


def test_data_connections_need_no_element_for_the_control_connection(weir, capture):
    path = capture(Transfer().asks(b"RETR a").sends(CONTENT).frames)
    graph = (
        GRAPH[: GRAPH.index("app ::")]
        + "ftp_data :: ParseProtocol(all.data); ProtocolLog(ftp_data);"
    )

    assert pick(weir(graph, IN=path).records, "ftp_data.filename") == ["a"]
    assert files(weir("conf/files.click", IN=path)) == [("a", sha256(CONTENT))]
