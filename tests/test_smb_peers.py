"""SMB, DCERPC and Kerberos from Samba and from other people's captures, against tshark."""

import json
import os
import random
import shutil
import subprocess
from collections import Counter

import pytest

from support.files import files_of, sha256
from support.host import TIMEOUT_SECONDS
from support.monitor import pick
from support.network import can_make_namespaces, system_tool

pytestmark = pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")

GRAPH = """require(package "weir");
FromCapture("$IN", STOP true) -> FlowClassifier -> TCPReassembler -> all :: EventDispatcher
  -> Discard;
app :: ParseProtocol(all.data, any);
files :: ExtractFiles(all.data, "");
ProtocolLog(app);
ProtocolLog(files);
AnomalyLog(all.error);
"""
PASSWORD = "a-password-for-the-test"
CONFIGURATION = """
[global]
server role = standalone server
server min protocol = NT1
client min protocol = NT1
workgroup = WEIR
interfaces = 127.0.0.1
bind interfaces only = yes
smb ports = 445
disable netbios = yes
multicast dns register = no
load printers = no
disable spoolss = yes
smb2 max read = 65536
smb2 max write = 65536
[docs]
path = {share}
read only = no
"""
DIALECTS = {"NT1": "NT LANMAN 1.0", "SMB2_10": "2.10", "SMB3_11": "3.11"}
# Samba's own folders are hidden behind empty ones, and every process ends with the script. The last
# datagram shows that the capture has all that came before.
SESSION = f"""
set -e
for folder in /run /var/lib/samba /var/cache/samba /var/log/samba; do
    mount -t tmpfs none $folder
done
mkdir /run/samba /var/lib/samba/private
ip link set lo up
dumpcap -q -B 64 -i lo -P -w - > session.pcap 2> dumpcap.log &
printf '{PASSWORD}\\n{PASSWORD}\\n' | smbpasswd -c smb.conf -s -a root
"$0" -s "$PWD/smb.conf" --foreground --no-process-group < /dev/null &
until grep -q File: dumpcap.log && grep -q ':01BD 00000000:0000 0A' /proc/net/tcp; do
    sleep 0.1
done
client() {{ smbclient -s smb.conf -U 'root%{PASSWORD}' "$@"; }}
for dialect in {" ".join(DIALECTS)}; do
    client -m $dialect //127.0.0.1/docs -c "put sent $dialect.bin; get served got;
        rename $dialect.bin new-é.bin; del new-é.bin"
    client -m $dialect -L 127.0.0.1
done
client --client-protection=encrypt //127.0.0.1/docs -c "put sent hidden.bin"
until grep -qa end-of-session session.pcap; do
    echo end-of-session > /dev/udp/127.0.0.1/9
    sleep 0.1
done
"""


def tshark_values(capture, shown, *fields):
    """For each field, how often each value occurs in the packets that `shown` selects."""
    command = ["tshark", "-r", capture, "-Y", shown, "-T", "json", *(f"-e{f}" for f in fields)]
    packets = [p["_source"]["layers"] for p in json.loads(subprocess.check_output(command))]
    return [Counter(value for p in packets for value in p.get(field, [])) for field in fields]


def logged_values(records, *paths):
    values = (str(value) for path in paths for value in pick(records, path) if value is not None)
    return Counter(values)


def assert_requests_are_tsharks(records, capture):
    shown = "(smb || smb2) && tcp.dstport == 445"
    users, trees = tshark_values(capture, shown, "ntlmssp.auth.username", "smb2.tree")
    [opnums] = tshark_values(capture, "dcerpc.pkt_type === 0", "dcerpc.opnum")
    assert set(logged_values(records, "smb.ntlmssp.user")) == set(users)
    assert logged_values(records, "smb.dcerpc.opnum", "dcerpc.req.opnum") == opnums
    assert set(logged_values(records, "smb.share", "smb.named_pipe")) >= set(trees)
    assert opnums
    assert trees


def test_sessions_between_samba_programs(weir, tmp_path):
    smbd = system_tool("smbd")
    programs = [smbd, *map(shutil.which, ("smbclient", "smbpasswd", "dumpcap"))]
    if not (all(programs) and os.geteuid() == 0 and can_make_namespaces()):
        pytest.skip("needs Samba's server and client, dumpcap, root and namespaces")
    share = tmp_path / "share"
    share.mkdir()
    sent, served = (random.Random(seed).randbytes(700_001) for seed in (1, 2))
    (tmp_path / "sent").write_bytes(sent)
    (share / "served").write_bytes(served)
    (tmp_path / "smb.conf").write_text(CONFIGURATION.format(share=share))
    command = ["unshare", "--net", "--mount-proc", "--pid", "--kill-child", "bash", "-c", SESSION]
    subprocess.run([*command, smbd], cwd=tmp_path, timeout=TIMEOUT_SECONDS, check=True)

    result = weir(GRAPH, IN="session.pcap")

    assert result.of_type("anomaly") == []
    assert (share / "hidden.bin").read_bytes() == sent
    assert len(files_of(result.records)) == 2 * len(DIALECTS)
    for name, dialect in DIALECTS.items():
        records = [r for r in result.records if r.get("smb", {}).get("dialect") == dialect]
        root = "\\" if name == "NT1" else ""
        assert pick(files_of(records), "filename", "sha256") == [
            (f"{root}{name}.bin", sha256(sent)),
            (f"{root}served", sha256(served)),
        ]
        assert list(logged_values(records, "smb.rename.to")) == [f"{root}new-é.bin"]
        assert list(logged_values(records, "smb.ntlmssp.domain")) == ["WEIR"]
        assert "15" in logged_values(records, "smb.dcerpc.opnum"), "NetShareEnum is missing"
    assert_requests_are_tsharks(result.of_type("smb"), tmp_path / "session.pcap")


@pytest.fixture
def capture_of(shared):
    """Finds the capture of a case of suricata-verify."""
    if not (index := shared / "verify/cases.json").exists():
        pytest.skip(f"there is no {index}")
    cases = json.loads(index.read_text())
    return lambda name: index.parent / cases[name]["capture"]


@pytest.mark.parametrize("case", ["smb2-02", "dcerpc-smb-fail"])
def test_requests_of_windows_are_tsharks(weir, capture_of, case):
    result = weir(GRAPH, IN=capture_of(case))

    assert_requests_are_tsharks(result.of_type("smb") + result.of_type("dcerpc"), capture_of(case))


def test_files_are_those_that_tshark_exports(weir, capture_of, tmp_path):
    for case in ("smb2-02", "smb-eicar-file"):
        folder = tmp_path / case
        command = ["tshark", "-q", "-r", capture_of(case), "--export-objects", f"smb,{folder}"]
        subprocess.run(command, check=True)

        hashes = set(pick(files_of(weir(GRAPH, IN=capture_of(case)).records), "sha256"))

        assert hashes
        assert hashes <= {sha256(path.read_bytes()) for path in folder.iterdir()}


def test_kerberos_names_are_tsharks(weir, capture_of):
    capture = capture_of("krb5-krb5_msg_type")
    shown = "kerberos.msg_type == 11 || kerberos.msg_type == 13"
    expected = tshark_values(capture, shown, "kerberos.CNameString", "kerberos.SNameString")

    records = pick(weir(GRAPH, IN=capture).of_type("krb5"), "krb5")

    replies = [record for record in records if record["msg_type"].endswith("REP")]
    assert [
        Counter(part for name in pick(replies, key) for part in name.split("/"))
        for key in ("cname", "sname")
    ] == expected
    assert replies
