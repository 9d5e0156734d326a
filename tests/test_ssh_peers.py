"""SSH records of other people's captures and of OpenSSH, against tshark and suricata-verify."""

import json
import re
import shutil
import subprocess
from collections import Counter

import pytest

from support.host import TIMEOUT_SECONDS
from support.monitor import pick
from support.network import can_make_namespaces, system_tool

needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")
FIELDS = {
    "ssh.kex.hassh": "client.hassh.hash",
    "ssh.kex.hassh_algorithms": "client.hassh.string",
    "ssh.kex.hasshserver": "server.hassh.hash",
    "ssh.kex.hasshserver_algorithms": "server.hassh.string",
}
# The client offers no credentials, so it is refused once both ends encrypt.
SESSION = """
ip link set lo up
dumpcap -q -i lo -w session.pcapng 2> dumpcap.log & capture=$!
"$0" -D -e -f /dev/null -h "$PWD/key" -o ListenAddress=127.0.0.1 -o PidFile=none 2> sshd.log &
server=$!
trap 'kill $capture $server; wait' EXIT
until grep -q File: dumpcap.log && grep -q listening sshd.log; do
    kill -0 $server && kill -0 $capture && sleep 0.1 || exit
done
ssh -v -F /dev/null -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null \
    -o PreferredAuthentications=none nobody@127.0.0.1 true 2> ssh.log
sleep 1
"""


def value_at(record, path):
    for name in path.split("."):
        record = (record or {}).get(name)
    return record


def fingerprints_of_weir(records):
    values = ((field, value_at(r["ssh"], path)) for r in records for field, path in FIELDS.items())
    return Counter(pair for pair in values if pair[1])


def fingerprints_of_tshark(capture):
    command = ["tshark", "-r", capture, "-Y", "ssh", "-T", "json", "-e", "tcp.stream"]
    output = subprocess.check_output([*command, *(f"-e{field}" for field in FIELDS)])
    packets = [packet["_source"]["layers"] for packet in json.loads(output)]
    found = {(p["tcp.stream"][0], f, v) for p in packets for f in FIELDS for v in p.get(f, [])}
    return Counter((field, value) for _, field, value in found)


@pytest.fixture
def cases(shared):
    """The cases of suricata-verify, each with its capture and its checks of SSH records."""
    if not (index := shared / "verify/cases.json").exists():
        pytest.skip(f"there is no {index}")
    return {
        name: (
            index.parent / case["capture"],
            [check for check in case["checks"] if check["match"].get("event_type") == "ssh"],
        )
        for name, case in json.loads(index.read_text()).items()
    }


def test_records_are_those_that_suricata_verify_expects(weir, cases):
    checks = [(name, path, check) for name, (path, some) in cases.items() for check in some]

    for name, capture, check in checks:
        records = weir("conf/protocols.click", IN=capture).of_type("ssh")
        found = [{path: value_at(record, path) for path in check["match"]} for record in records]
        assert found.count(check["match"]) == check["count"], (name, found)
    assert checks


@needs_tshark
def test_fingerprints_are_tsharks(weir, shared, cases):
    captures = {path for name, (path, checks) in cases.items() if checks or "ssh" in name}
    compared = Counter()

    for capture in sorted({*captures, *shared.glob("captures/*ssh*")}):
        found = fingerprints_of_weir(weir("conf/protocols.click", IN=capture).of_type("ssh"))
        assert found == fingerprints_of_tshark(capture), capture
        compared += found
    assert compared.total() >= 12


@needs_tshark
def test_a_session_between_openssh_programs(weir, tmp_path):
    sshd = system_tool("sshd")
    if not (sshd and shutil.which("ssh") and shutil.which("dumpcap") and can_make_namespaces()):
        pytest.skip("needs OpenSSH's client and server, dumpcap, and network namespaces")
    subprocess.run(
        ["ssh-keygen", "-q", "-N", "", "-t", "ed25519", "-f", tmp_path / "key"], check=True
    )
    # As root, sshd would need its own account and folder.
    command = ["unshare", "--map-user=1", "--keep-caps", "--net", "bash", "-c", SESSION, sshd]
    subprocess.run(command, cwd=tmp_path, timeout=TIMEOUT_SECONDS, check=True)
    log = (tmp_path / "ssh.log").read_text()

    records = weir("conf/protocols.click", IN="session.pcapng").of_type("ssh")

    assert "SSH2_MSG_NEWKEYS received" in log
    assert pick(records, "ssh.client.software_version", "ssh.server.software_version") == [
        (
            re.search(r"Local version string SSH-2.0-(\S+)", log)[1],
            re.search(r"remote software version (\S+)", log)[1],
        )
    ]
    assert len(fingerprints_of_weir(records)) == len(FIELDS)
    assert fingerprints_of_weir(records) == fingerprints_of_tshark(tmp_path / "session.pcapng")
