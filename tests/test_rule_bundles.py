"""Rule sets as they are published: folders, globs, archives and files from Windows."""

import gzip
import io
import tarfile
import zipfile

import pytest

from support.connection import CLIENT, SERVER
from support.headers import udp_frame
from support.monitor import pick

PING = [udp_frame(CLIENT, SERVER)]


def rule(sid):
    return f'alert udp any any -> any any (content:"ping"; classtype:odd; sid:{sid};)\n'.encode()


FILES = {
    "rules/10.rules": rule(10).replace(b"-> any", b"-> $MINE"),
    "rules/9.rules": b"ipvar MINE any\n" + rule(9),
    "rules/empty.rules": b"",
    "rules/more/LOCAL.RULES": rule(11),
    "rules/classification.config": b"config classification: odd,Quite Odd,2\n",
    "rules/._9.rules": b"\0\5\26\7",
    "rules/.git/old.rules": rule(12),
    "rules/LICENSE": b"Permission is granted.\n",
    "rules/sid-msg.map": b"9 || nine\n",
}


def write_folder(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)


def write_archive(path, files):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return
    compression = {".tar": "", ".tgz": "gz"}.get(path.suffix, path.suffix[1:])
    with tarfile.open(path, f"w:{compression}") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"./{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def alerts(host, capture, name):
    result = host("conf/ids.click", IN=capture(PING), RULES=name, STRICT="true")
    assert "warning" not in result.stderr
    return sorted(pick(result.records, "alert.signature_id", "alert.category"))


@pytest.mark.parametrize("name", ["rules", "rules/", "."])
def test_a_folder(each_host, capture, tmp_path, name):
    write_folder(tmp_path, FILES)

    assert alerts(each_host, capture, name) == [(sid, "Quite Odd") for sid in (9, 10, 11)]


@pytest.mark.parametrize("name", ["rules/*.rules", "rules/{9,10}.rules", "r*/[0-9]*"])
def test_a_glob(each_host, capture, tmp_path, name):
    write_folder(tmp_path, FILES)

    assert alerts(each_host, capture, name) == [(9, "Quite Odd"), (10, "Quite Odd")]


@pytest.mark.parametrize("name", ["x.tar.gz", "x.tgz", "x.tar", "x.tar.xz", "x.tar.bz2", "x.zip"])
def test_an_archive(each_host, capture, tmp_path, name):
    write_archive(tmp_path / name, FILES)

    assert alerts(each_host, capture, name) == [(sid, "Quite Odd") for sid in (9, 10, 11)]


def test_a_compressed_file(weir, capture, tmp_path):
    (tmp_path / "x.rules.gz").write_bytes(gzip.compress(rule(1)))

    assert alerts(weir, capture, "x.rules.gz") == [(1, "odd")]


def test_members_of_an_archive_include_each_other(weir, capture, tmp_path):
    first = b"include ../etc/vars.conf\ninclude b.rules\n" + rule(1).replace(b"-> any", b"-> $MINE")
    files = {"r/a.rules": first, "r/b.rules": rule(2), "r/c.rules": b"include b.rules\n"}
    write_archive(tmp_path / "x.tgz", files | {"etc/vars.conf": b"ipvar MINE any\n"})

    assert alerts(weir, capture, "x.tgz") == [(1, "odd"), (2, "odd")]


@pytest.mark.parametrize(
    "lines",
    [
        "var RULE_PATH ..\\my rules\r\ninclude $RULE_PATH\\a.rules\r\n",
        'var RULE_PATH "..\\my rules"\ninclude $RULE_PATH/a.rules\n',
        'include "../my rules/a.rules"',
        "include ../my\\ rules/a.rules",
        "include ../my rules/*.rules",
        "include ../my rules",
        "include ../x.tgz",
    ],
)
def test_what_an_include_may_name(weir, capture, tmp_path, lines):
    write_folder(tmp_path, {"etc/snort.conf": lines.encode(), "my rules/a.rules": rule(1)})
    write_archive(tmp_path / "x.tgz", {"a.rules": rule(1)})

    assert alerts(weir, capture, "etc/snort.conf") == [(1, "odd")]


def test_messages_name_the_member_and_what_was_left_out(weir, tmp_path):
    files = {"r/a.rules": rule(1) + b"dorp\n", "snort.conf": b"ipvar HOME_NET 10.0.0.0/8\n"}
    write_archive(tmp_path / "x.tgz", files)

    result = weir("conf/snort-check.click", RULES="x.tgz")

    assert result.stdout.startswith("x.tgz/r/a.rules:2: 'dorp'")
    assert result.stderr.startswith("x.tgz/snort.conf: warning: it is not read")


def test_thresholds_that_lie_in_a_folder_are_not_passed_over_in_silence(weir, tmp_path):
    files = {"r/a.rules": rule(1), "r/threshold.config": b"suppress gen_id 1, sig_id 1\n"}
    write_folder(tmp_path, files)

    result = weir("conf/snort-check.click", RULES="r")

    assert result.stderr.startswith("r/threshold.config: warning: it is not read")


def test_a_rule_that_needs_a_list_says_to_unpack_its_archive(weir, tmp_path):
    text = b"alert http any any -> any any (filemd5:list; sid:1;)\n"
    write_archive(tmp_path / "x.tgz", {"r/a.rules": text, "r/list": b""})

    assert "unpack the archive" in weir("conf/snort-check.click", RULES="x.tgz").stdout


@pytest.mark.parametrize("name", ["suricata.yaml", "snort.lua"])
def test_the_configuration_of_another_program_is_named_as_such(weir, tmp_path, name):
    (tmp_path / name).write_text("HOME_NET = 'any'\n")

    assert "name its rule files" in weir.fails("conf/snort-check.click", RULES=name).stderr


def header_of(name, size):
    member = tarfile.TarInfo(name)
    member.size = size
    return member.tobuf()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("docs", "docs: it holds no file named *.rules"),
        ("docs/*.rules", "docs/*.rules: no file matches"),
        ("docs.tgz", "docs.tgz: it holds no file named *.rules"),
        ("cut.tgz", "cut.tgz: cannot be unpacked"),
        ("huge.tar", "huge.tar: it unpacks to more than 2 GiB"),
        ("bomb.gz", "bomb.gz: larger than 64 MiB"),
    ],
)
def test_what_cannot_be_read_stops_the_run(weir, tmp_path, name, message):
    write_folder(tmp_path, {"docs/README": b"Rules are elsewhere.\n"})
    write_archive(tmp_path / "docs.tgz", {"README": b"Rules are elsewhere.\n"})
    write_archive(tmp_path / "x.tgz", {"a.rules": b"".join(map(rule, range(1, 5000)))})
    (tmp_path / "cut.tgz").write_bytes((tmp_path / "x.tgz").read_bytes()[:-2000])
    (tmp_path / "huge.tar").write_bytes(header_of("zeros", 3 << 30) + bytes(4096))
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b"\n" * (1 << 20)) * 65)

    assert message in weir.fails("conf/snort-check.click", RULES=name).stderr


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("rules", "rules/more/LOCAL.RULES"),
        ("rules", "rules/empty.rules"),
        ("rules/*.rules", "rules/10.rules"),
        ("rules/*.rules", "rules/classification.config"),
        ("x.tgz", "x.tgz"),
    ],
)
@pytest.mark.parametrize("variable", ["OUT", "PASSED"])
def test_no_output_replaces_a_file_that_was_read(weir, capture, tmp_path, name, output, variable):
    write_folder(tmp_path, FILES)
    write_archive(tmp_path / "x.tgz", FILES)
    before = (tmp_path / output).read_bytes()

    weir.fails("conf/ips.click", IN=capture(PING), RULES=name, **{variable: output})

    assert (tmp_path / output).read_bytes() == before
