"""SMB's records, files and rule keywords, in scripted connections."""

import random
import struct

import pytest

from support import dcerpc, kerberos, smb
from support.connection import CLIENT, Connection
from support.dialogues import spoken
from support.files import files_of, sha256
from support.monitor import pick
from support.smb import ANDX, Smb2, connected, frame, frames_of, smb1, smb2

GRAPH = """require(package "weir");
FromCapture("$IN", STOP true) -> FlowClassifier(INLINE $INLINE) -> TCPReassembler
  -> all :: EventDispatcher -> Discard;
smb :: ParseProtocol(all.data);
files :: ExtractFiles(all.data, "");
ProtocolLog(smb);
ProtocolLog(files);
AnomalyLog(all.error);
"""
WATCHED = GRAPH + "found :: StreamMatch(files.data, PATTERNS words.txt); AlertLog(found);"
CONTENT = random.Random(1).randbytes(9000)
PARTS = {at: CONTENT[at : at + 3000] for at in (0, 3000, 6000)}
WHOLE = ("a.bin", "CLOSED", sha256(CONTENT))
PIPES = r"\\files\IPC$"


@pytest.fixture
def run(weir, capture):
    def run(turns, graph=GRAPH, inline=False, **options):
        frames = frames_of(turns, **options)
        return weir(graph, IN=capture(frames), INLINE=str(inline).lower())

    return run


def with_memory(size):
    return GRAPH.replace("ParseProtocol(all.data)", f"ParseProtocol(all.data, MEMORY {size})")


def commands(result):
    return pick(result.of_type("smb"), "smb")


def files(result):
    return pick(files_of(result.records), "filename", "state", "sha256")


def anomalies(result):
    return [name for name in pick(result.of_type("anomaly"), "anomaly.event") if name != "gap"]


def written(offsets=tuple(PARTS)):
    talk = connected()
    file = talk.open("a.bin")
    for offset in offsets:
        talk.write(file, offset, PARTS[offset])
    talk.close(file)
    return talk


def test_a_session_is_logged_without_its_secrets(run):
    talk = Smb2()
    talk.negotiate()
    talk.login(smb.ntlm_login("CORP", "Zoë", "PC1"))
    talk.login(kerberos.spnego_token("cifs/files"))
    talk.connect(r"\\files\docs")
    file = talk.open("old\\\U0001f600.txt", size=12)
    talk.set_info(file, 10, struct.pack("<16xI", 6) + smb.wide("new"))
    talk.set_info(file, 13, b"\1")
    talk.ioctl(file, b"", b"", function=0x144064)
    talk.exchange(smb.CREATE, smb.create_body("private", 0x1001), status=smb.DENIED)

    result = run(talk.turns, port=8445)

    negotiate, ntlm, ticket, tree, create, rename, delete, ioctl, denied = commands(result)
    assert pick(commands(result), "id", "dialect") == [(n, "3.11") for n in range(1, 10)]
    assert (negotiate["client_dialects"], negotiate["max_write_size"]) == (["2.10", "3.11"], 8)
    assert negotiate["client_guid"] == "03020100-0504-0706-0908-0b0a0f0e0d0c"
    names = {"domain": "CORP", "user": "Zoë", "host": "PC1", "version": "10.0 build 19041 rev 15"}
    assert ntlm["ntlmssp"] == names
    assert ticket["kerberos"] == {"realm": "EXAMPLE.ORG", "snames": ["cifs", "files"]}
    assert (tree["share"], tree["share_type"], tree["tree_id"]) == (r"\\files\docs", "FILE", 5)
    assert pick([create], "disposition", "modified", "size") == [
        ("FILE_OVERWRITE_IF", 1577836800, 12)
    ]
    assert rename["rename"] == {"from": "old\\\U0001f600.txt", "to": "new"}
    assert (delete["access"], delete["fuid"]) == ("delete on close", create["fuid"])
    assert ioctl["function"] == "FSCTL_SRV_ENUMERATE_SNAPSHOTS"
    assert pick([denied], "directory", "access", "status", "status_code") == [
        ("private", "delete on close", "STATUS_ACCESS_DENIED", "0xc0000022")
    ]
    assert "secret" not in result.stdout
    assert "sealed" not in result.stdout
    assert anomalies(result) == []


@pytest.mark.parametrize("offsets", [(0, 3000, 6000), (6000, 3000, 0), (3000, 6000, 3000, 0)])
def test_writes_in_any_order_give_the_file(run, offsets):
    result = run(written(offsets).turns)

    assert files(result) == [WHOLE]
    assert pick(result.of_type("fileinfo"), "src_port", "smb.command", "smb.share") == [
        (CLIENT[1], "SMB2_COMMAND_WRITE", r"\\files\docs")
    ]


def test_a_byte_that_extends_a_file_is_replaced_by_the_real_one(run):
    talk = connected()
    file = talk.open("a.bin")
    talk.write(file, len(CONTENT) - 1, b"\0")
    talk.write(file, 0, CONTENT)
    talk.close(file)

    assert files(run(talk.turns)) == [WHOLE]


def test_reads_that_are_answered_late_and_out_of_order_give_the_file(run):
    talk = connected()
    file = talk.open("a.bin", len(CONTENT))
    numbers = {offset: talk.ask(smb.READ, smb.read_body(file, offset)) for offset in PARTS}
    talk.answer(smb.READ, numbers[0], bytes(9), smb.PENDING, smb.ASYNC)
    talk.close(file)
    for offset in (6000, 0, 3000):
        talk.answer(smb.READ, numbers[offset], smb.data_body(PARTS[offset]), flags=smb.ASYNC)

    assert files(run(talk.turns)) == [WHOLE]


def test_a_compound_uses_the_file_that_it_opens(run):
    asked = smb.compound(
        smb2(smb.CREATE, 7, smb.create_body("a.bin")),
        smb2(smb.READ, 8, smb.read_body(smb.ANY_FILE, 0), flags=smb.RELATED),
        smb2(smb.CLOSE, 9, smb.close_body(smb.ANY_FILE), flags=smb.RELATED),
    )
    given = smb.compound(
        smb2(smb.CREATE, 7, smb.created_body(smb.file_id(1), len(CONTENT)), 0),
        smb2(smb.READ, 8, smb.data_body(CONTENT), 0),
        smb2(smb.CLOSE, 9, bytes(60), 0),
    )

    result = run([*connected().turns, ("client", asked), ("server", given)])

    assert files(result) == [WHOLE]
    assert pick(commands(result), "status") == ["STATUS_SUCCESS"] * 5


def test_a_part_of_a_file_shows_the_size_of_the_whole(run):
    talk = connected()
    file = talk.open("a.bin", len(CONTENT))
    talk.read(file, 0, PARTS[0])
    talk.close(file)

    assert pick(run(talk.turns).of_type("fileinfo"), "fileinfo.size", "smb.size") == [(3000, 9000)]


@pytest.mark.parametrize(("size", "errors"), [(4096, []), (4097, ["message_limit"] * 2)])
def test_names_that_later_records_repeat_have_a_limit(run, size, errors):
    talk = connected("s" * size)
    file = talk.open("n" * size)
    talk.write(file, 0, CONTENT)
    talk.close(file)

    result = run(talk.turns)

    assert pick(result.of_type("fileinfo"), "smb.share", "smb.filename") == [
        ("s" * 4096, "n" * 4096)
    ]
    assert anomalies(result) == errors


@pytest.mark.parametrize("offsets", [(0, 6000), (0, 3000, 6000, 0)], ids=["hole", "overwritten"])
def test_a_file_whose_content_is_not_known_has_no_hash(run, offsets):
    assert files(run(written(offsets).turns)) == [("a.bin", "TRUNCATED", None)]


@pytest.mark.parametrize(
    ("writes", "inline"), [((0, 0), False), ((100,), True)], ids=["overwritten", "early"]
)
def test_bytes_out_of_sequence_are_inspected_at_once(run, tmp_path, writes, inline):
    (tmp_path / "words.txt").write_text("1:/forbidden/\n")
    talk = connected()
    file = talk.open("a.bin")
    for offset in writes[:-1]:
        talk.write(file, offset, bytes(2000))
    talk.write(file, writes[-1], b"a forbidden word" + bytes(2000))
    talk.exchange(smb.ECHO, bytes(4))

    records = run(talk.turns, WATCHED, inline).records

    order = [r["event_type"] if "smb" not in r else r["smb"]["command"] for r in records]
    assert order.index("alert") < order.index("SMB2_COMMAND_KEEPALIVE")


def test_early_bytes_beyond_the_limit_are_passed_on_with_a_gap(run):
    talk = connected()
    file = talk.open("a.bin")
    for number in range(1, 9):
        talk.write(file, number * 60000, bytes(60000))
    talk.close(file)

    result = run(talk.turns, with_memory("2MB"))

    assert anomalies(result) == ["message_limit"]
    assert pick(files_of(result.records), "gaps", "size") == [(True, 540000)]


@pytest.mark.parametrize(
    ("start", "stop"), [(500, 900), (0, 200), (20, 30), (3000, None), (0, None)]
)
@pytest.mark.parametrize("write", [0, 2], ids=["first", "last"])
def test_a_gap_costs_only_the_file_that_it_is_in(run, write, start, stop):
    talk = written()
    file = talk.open("b.bin")
    talk.write(file, 0, CONTENT)
    talk.close(file)
    place = 6 + 2 * write
    message = talk.turns[place][1]
    stop = stop or len(message)
    cut = [("client", message[:start]), ("client", stop - start), ("client", message[stop:])]

    result = run([*talk.turns[:place], *cut, *talk.turns[place + 1 :]])

    assert files(result) == [("a.bin", "TRUNCATED", None), ("b.bin", "CLOSED", sha256(CONTENT))]
    assert anomalies(result) == []


@pytest.mark.parametrize("speaker", ["client", "server"])
def test_the_other_direction_does_not_run_ahead_of_a_hole(run, speaker):
    talk = written()
    talk.read(talk.open("a.bin", len(CONTENT)), 0, CONTENT)

    result = run([*talk.turns[:4], (speaker, 100), *talk.turns[4:]])

    assert files(result) == [WHOLE, WHOLE]
    assert set(pick(commands(result), "status")) == {"STATUS_SUCCESS", None}


@pytest.mark.parametrize("first", ["client", "server"])
def test_a_connection_is_picked_up_inside_a_message(run, first):
    result = run([(first, CONTENT), *written().turns[4:]], opens=False)

    assert files(result) == [WHOLE]
    assert set(pick(result.of_type("smb"), "src_port", "smb.dialect")) == {(CLIENT[1], "unknown")}


def test_the_clients_side_is_enough_for_its_writes(weir, capture):
    connection = Connection()
    turns = [data for speaker, data in written().turns if speaker == "client"]
    frames = [connection.client.send(flags="S"), *map(connection.client.send, turns)]

    result = weir(GRAPH, IN=capture(frames), INLINE="false")

    assert files(result) == [("<unknown>", "CLOSED", sha256(CONTENT))]
    assert "a.bin" in pick(commands(result), "filename")


def test_other_frames_are_passed_over(run):
    talk = written()
    session = [("client", b"\x81\0\0\x44" + b" AB" * 22 + bytes(2)), ("server", b"\x82\0\0\0")]
    others = b"\x85\0\0\0" + frame(b"\xfdSMB" + CONTENT) + frame(smb2(99, 99, bytes(4)))

    result = run([*session, *talk.turns[:8], ("client", others), *talk.turns[8:]], port=139)

    assert (files(result), anomalies(result)) == ([WHOLE], [])
    assert "99" in pick(commands(result), "command")


def test_a_compressed_message_may_be_the_end_of_a_file(run):
    turns = written((0, 3000)).turns

    result = run([*turns[:-2], ("client", frame(b"\xfcSMB" + PARTS[6000])), *turns[-2:]])

    assert (files(result), anomalies(result)) == ([("a.bin", "TRUNCATED", None)], ["bad_encoding"])


@pytest.mark.parametrize(
    "junk",
    [
        b"not a frame",
        frame(b"not a message"),
        frame(smb2(smb.CREATE, 99, smb.create_body("name")[:-2])),
        frame(smb2(smb.WRITE, 99, smb.write_body(smb.file_id(99), 0, b"data")[:-4])),
        smb.compound(smb2(smb.ECHO, 98, bytes(8)), b"")[:24] + b"\1\0\0\0" + bytes(48),
    ],
    ids=["frame", "signature", "name", "data", "next command"],
)
def test_reading_goes_on_after_a_malformed_message(run, junk):
    turns = written().turns

    result = run([*turns[:4], ("client", junk), *turns[4:]])

    assert anomalies(result) == ["bad_message"]
    assert WHOLE in files(result)


def test_a_pipe_is_a_stream_of_pdus(run):
    talk = connected(PIPES)
    pipe, other = talk.open("anything"), talk.open("stdin")
    talk.ioctl(pipe, dcerpc.bind({0: dcerpc.SVCCTL}), dcerpc.bind_ack([0])[:20], smb.OVERFLOW)
    talk.read(pipe, 0, dcerpc.bind_ack([0])[20:])
    talk.write(other, 0, b"whoami\r\n")
    call = dcerpc.request(12, b"abcd", flags=dcerpc.FIRST) + dcerpc.request(12, b"ef", flags=2)
    for byte in call:
        talk.write(pipe, 0, bytes([byte]))
    talk.read(pipe, 0, dcerpc.response(b"done"))

    result = run(talk.turns)

    assert commands(result)[1]["named_pipe"] == PIPES
    bind, request = commands(result)[4:]
    interface = {"uuid": dcerpc.SVCCTL, "version": "2.0"}
    assert bind["dcerpc"]["interfaces"] == [interface | {"ack_result": 0, "ack_reason": 0}]
    assert (request["command"], request["status"]) == ("SMB2_COMMAND_WRITE", "STATUS_SUCCESS")
    assert request["dcerpc"] == {
        "request": "REQUEST",
        "response": "RESPONSE",
        "opnum": 12,
        "req": {"frag_cnt": 2, "stub_data_size": 6},
        "res": {"frag_cnt": 1, "stub_data_size": 4},
        "interfaces": [interface],
        "call_id": 2,
    }
    assert (files(result), anomalies(result)) == ([], [])


def test_a_write_that_the_server_refuses_does_not_hide_the_next_call(run):
    talk = connected(PIPES)
    pipe = talk.open("svcctl")
    decoy = dcerpc.request(1, bytes(100))[:30]
    talk.exchange(smb.WRITE, smb.write_body(pipe, 0, decoy), status=smb.DENIED)
    talk.write(pipe, 0, dcerpc.request(12, b""))

    assert pick(commands(run(talk.turns))[3:], "dcerpc.opnum") == [12]


def smb1_session():
    """A login with a plain password and a tree connect, and then an open and a read, as chains."""
    login = (0x73, ANDX + struct.pack("<10xHH8x", 7, 0), b"secret\0me\0CORP\0Unix\0Samba\0")
    tree = (0x75, ANDX + struct.pack("<2xH", 7), b"secret\0\\\\FILES\\DOCS\0?????\0")
    create = (0xA2, ANDX + struct.pack("<31xII5x", 1, 0), b"a.bin\0")
    created = (0xA2, ANDX + struct.pack("<xH4x4Q12xQ5x", 0x4001, *[smb.TIME] * 4, 9000), b"")
    read = (0x2E, ANDX + struct.pack("<HI10x", 0xFFFF, 0), b"")
    data = (0x2E, ANDX + struct.pack("<6xHH10x", 9000, 32 + 71 + 27), CONTENT)
    write = (0x2F, ANDX + struct.pack("<HI8xHHH", 0x4001, 0, 0, 9000, 32 + 27), CONTENT)
    close = (0x04, struct.pack("<H4x", 0x4001), b"")
    logged_in = [(0x73, ANDX + bytes(2), b"Windows\0LM\0"), (0x75, ANDX + bytes(2), b"A:\0NTFS\0")]
    return [
        ("client", smb1((0x72, b"", b"\2LANMAN1.0\0\2NT LM 0.12\0"))),
        ("server", smb1((0x72, b"\1" + bytes(33), b"secret-challenge"), status=0)),
        ("client", smb1(login, tree)),
        ("server", smb1(*logged_in, status=0)),
        ("client", smb1(create, read)),
        ("server", smb1(created, data, status=0)),
        ("client", smb1(write, close)),
        ("server", smb1((0x2F, ANDX + bytes(8), b""), (0x04, b"", b""), status=0)),
        ("client", smb1((0x07, bytes(2), b"\4a.bin\0\4b.bin\0"))),
        ("server", smb1((0x07, b"", b""), status=smb.DENIED)),
        ("client", smb1((0x06, bytes(2), b"\4a.bin\0"))),
    ]


def test_chains_of_smb1(run):
    result = run(smb1_session())

    negotiate, login, tree, create, *_, rename, delete = commands(result)
    assert (negotiate["dialect"], negotiate["server_guid"]) == ("NT LM 0.12", "")
    assert login["request"] == {"native_os": "Unix", "native_lm": "Samba"}
    assert login["response"] == {"native_os": "Windows", "native_lm": "LM"}
    assert tree["share"] == r"\FILES\DOCS"
    assert tree["service"] == {"request": "?????", "response": "A:"}
    assert (create["fuid"], create["size"]) == ("4001", 9000)
    assert files(result) == [WHOLE, WHOLE]
    assert rename["rename"] == {"from": "a.bin", "to": "b.bin"}
    assert rename["status"] == "STATUS_ACCESS_DENIED"
    assert pick([delete], "command", "filename", "status") == [
        ("SMB1_COMMAND_DELETE", "a.bin", None)
    ]
    assert "secret" not in result.stdout
    assert anomalies(result) == []


def test_a_chain_that_loops_is_cut_off(run):
    result = run([("client", smb1((0x74, struct.pack("<BxH", 0x74, 32), b"")))])

    assert (len(commands(result)), anomalies(result)) == (32, ["message_limit"])


@pytest.mark.parametrize("seed", range(3))
def test_records_do_not_depend_on_segments(weir, capture, seed):
    pipes = connected(PIPES)
    pipe = pipes.open("svcctl")
    pipes.ioctl(pipe, dcerpc.bind({0: dcerpc.SVCCTL}), dcerpc.bind_ack([0]))
    dialogue = [written((3000, 0, 6000)).turns, smb1_session(), pipes.turns][seed]

    def records(*cuts):
        frames = spoken(Connection(), dialogue, *cuts)
        result = weir(GRAPH, IN=capture(frames), INLINE="false")
        return pick(result.records, "smb", "fileinfo", "anomaly")

    assert records(40, random.Random(seed)) == records(1) != []


@pytest.mark.parametrize(("memory", "errors"), [("4MB", ["message_limit"]), ("64MB", [])])
def test_the_transactions_of_bytes_that_have_waited_have_a_limit(run, memory, errors):
    talk = connected()
    file = talk.open("n" * 4000)
    write = ("client", frame(smb2(smb.WRITE, 9, smb.write_body(file, 0, b"x"))))
    # Each write acknowledges the lost bytes, so it waits until the connection ends.
    result = run([*talk.turns, ("server", 100), *[write] * 1000], with_memory(memory))

    assert anomalies(result) == errors


def test_an_evicted_connection_is_reported_and_read_again(run):
    talk = connected()
    first = talk.open("first.bin")
    talk.write(first, 0, b"start")
    for _ in range(210):
        talk.open("n" * 4000)
    file = talk.open("a.bin")
    talk.write(file, 0, CONTENT)
    talk.close(file)

    result = run(talk.turns, with_memory("1MB"))

    assert set(anomalies(result)) == {"state_evicted"}
    assert files(result) == [("first.bin", "TRUNCATED", None), WHOLE]
