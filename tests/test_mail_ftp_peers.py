"""Mail and FTP between real programs and in other people's captures, against tshark."""

import json
import shutil
import subprocess
from random import Random

import pytest

from support.files import contents_in, files_of, sha256
from support.host import TIMEOUT_SECONDS
from support.monitor import pick
from support.network import can_make_namespaces, system_tool
from support.text_protocols import GRAPH, errors_of, objects

pytestmark = pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")
CONTENT = Random(3).randbytes(100_000)
TEXT = b".first\r\n.\r\nsecond = \xc3\xa9\r\nlast"
# It runs in a namespace that has only loopback. The last datagram shows that the capture has all.
SESSION = """
set -e
ip link set lo up
dumpcap -q -B 32 -i lo -w session.pcapng 2> dumpcap.log & capture=$!
{server} & server=$!
trap 'kill $capture $server; wait' EXIT
until grep -q File: dumpcap.log && ss -Hltn | grep -q .; do
    kill -0 $server; kill -0 $capture; sleep 0.05
done
curl() {{ command curl -q -sS --noproxy '*' "$@"; }}
{client}
until grep -q 'session is over' session.pcapng; do
    echo session is over > /dev/udp/127.0.0.1/9; sleep 0.1
done
"""
VSFTPD = """listen=YES
listen_address=127.0.0.1
run_as_launching_user=YES
seccomp_sandbox=NO
isolate=NO
isolate_network=NO
anonymous_enable=YES
anon_root={root}
write_enable=YES
anon_upload_enable=YES
"""
FTP_CLIENT = """
curl -u ftp:secret ftp://127.0.0.1/ -o listing
for mode in --epsv --disable-epsv '-P 127.0.0.1' '-P 127.0.0.1 --disable-eprt'; do
    curl -u ftp:secret $mode ftp://127.0.0.1/down.bin -o copy
    curl -u ftp:secret $mode ftp://127.0.0.1/up$((++count)) -T text.txt
done
"""
MAIL_CLIENT = """
curl smtp://127.0.0.1/me --mail-from a@example.org --mail-rcpt b@example.org \
    -H 'To: b@example.org' \
    -F '=see http://example.org/x' -F '=(;type=multipart/mixed' -F '=@down.bin;encoder=base64' \
    -F '=@text.txt;encoder=quoted-printable' -F '=)' -F '=@text.txt;filename=raw.txt;encoder=8bit'
"""


def record_session(folder, server, client):
    if not (all(map(shutil.which, ["curl", "dumpcap", "ss"])) and can_make_namespaces()):
        pytest.skip("needs curl, dumpcap, ss and network namespaces")
    (folder / "down.bin").write_bytes(CONTENT)
    (folder / "text.txt").write_bytes(TEXT)
    script = SESSION.format(server=server, client=client)
    command = ["unshare", "--map-user=1", "--keep-caps", "--net", "bash", "-c", script]
    subprocess.run(command, cwd=folder, timeout=TIMEOUT_SECONDS, check=True)
    return folder / "session.pcapng"


def tshark(path, shown, *fields):
    command = ["tshark", "-r", path, "-Y", shown, "-T", "json", *(f"-e{field}" for field in fields)]
    packets = [
        packet["_source"]["layers"] for packet in json.loads(subprocess.check_output(command))
    ]
    return [tuple(packet.get(field, [None])[0] for field in fields) for packet in packets]


def assert_commands_are_tsharks(result, path):
    theirs = tshark(path, "ftp.request.command", "ftp.request.command", "ftp.request.arg")
    ours = pick(
        [ftp for ftp in objects(result, "ftp") if "command" in ftp], "command", "command_data"
    )
    assert ours == [(command, None if command == "PASS" else text) for command, text in theirs]


def test_curl_and_vsftpd(weir, tmp_path):
    if not (vsftpd := system_tool("vsftpd")):
        pytest.skip("needs vsftpd")
    (tmp_path / "vsftpd.conf").write_text(VSFTPD.format(root=tmp_path))
    path = record_session(tmp_path, f"{vsftpd} vsftpd.conf", FTP_CLIENT)

    result = weir(GRAPH, IN=path)

    expected = [("down.bin", sha256(CONTENT))] * 4 + [
        (f"up{n}", sha256(TEXT)) for n in (1, 2, 3, 4)
    ]
    assert sorted(pick(files_of(result.records), "filename", "sha256")) == expected
    assert {"EPSV", "PASV", "EPRT", "PORT"} < set(pick(objects(result, "ftp"), "command"))
    assert_commands_are_tsharks(result, path)
    assert errors_of(result) == []
    assert "secret" not in result.stdout


def test_curl_and_a_mail_server(weir, tmp_path):
    if not (aiosmtpd := shutil.which("aiosmtpd", path="/usr/bin")):
        pytest.skip("needs python3-aiosmtpd")
    server = f"{aiosmtpd} --nosetuid --listen 127.0.0.1:25 --class aiosmtpd.handlers.Sink"
    path = record_session(tmp_path, server, MAIL_CLIENT)

    result = weir(GRAPH, IN=path)

    mail = result.of_type("smtp")[0]
    assert mail["smtp"] == {
        "helo": "me",
        "mail_from": "<a@example.org>",
        "rcpt_to": ["<b@example.org>"],
    }
    assert pick([mail["email"]], "to", "url") == [(["b@example.org"], ["example.org/x"])]
    assert pick(files_of(result.records), "filename", "sha256") == [
        ("down.bin", sha256(CONTENT)),
        ("text.txt", sha256(TEXT)),
        ("raw.txt", sha256(TEXT)),
    ]
    assert errors_of(result) == []


@pytest.mark.parametrize("name", ["zeek__ftp-ipv4.pcap", "zeek__ftp-ipv6.pcap"])
def test_ftp_commands_and_files_are_tsharks(weir, shared, tmp_path, name):
    path = shared / "captures" / name
    subprocess.run(
        ["tshark", "-q", "-r", path, "--export-objects", f"ftp-data,{tmp_path}/theirs"], check=True
    )

    weir("conf/files.click", IN=path, FILES="ours")

    assert (
        contents_in(tmp_path / "ours")
        == {file.read_bytes() for file in tmp_path.glob("theirs/*")}
        != set()
    )
    assert_commands_are_tsharks(weir(GRAPH, IN=path), path)


def test_mail_headers_are_tsharks(weir, shared):
    path = shared / "captures/zeek__smtp.pcap"

    emails = filter(None, pick(weir(GRAPH, IN=path).of_type("smtp"), "email"))

    ours = [(email["from"], ", ".join(email["to"])) for email in emails]
    assert ours == tshark(path, "imf", "imf.from", "imf.to") != []
