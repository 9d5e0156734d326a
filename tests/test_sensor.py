"""conf/sensor.click on the public captures: Suricata's schema, and threads."""

import json
import os
import re
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from support.host import ROOT, Host

# Between them, these alert on the transactions, files, streams and datagrams of most protocols.
RULES = """
alert http any any -> any any (http.method; content:"T"; metadata:tag a; target:dest_ip; sid:1;)
alert http any any -> any any (file.data; content:"e"; sid:2;)
alert dns any any -> any any (dns.query; content:"."; sid:3;)
alert dns any any -> any any (flow:to_client; dsize:>12; sid:4;)
alert tls any any -> any any (tls.sni; content:"."; sid:5;)
alert ssh any any -> any any (ssh.proto; content:"2"; sid:6;)
alert tcp any any -> any any (content:"SMB"; depth:8; sid:7;)
alert tcp any any -> any any (content:"RCPT TO"; sid:8;)
alert tcp any any -> any any (content:"RETR "; sid:9;)
alert icmp any any -> any any (itype:8; sid:10;)
alert ip any any -> any any (fragbits:M; sid:11;)
"""


@pytest.fixture(scope="module", params=["captures", "verify/captures"])
def run(request, binary, shared, tmp_path_factory):
    """Gives the lines of the log for a number of threads. One run reads a whole folder."""
    if not (shared / request.param).exists():
        pytest.skip(f"{shared / request.param} is missing")
    host = Host(binary, tmp_path_factory.mktemp("sensor"))
    (host.directory / "test.rules").write_text(RULES)

    @cache
    def lines(threads):
        variables = {"RULES": "test.rules", "DIALECT": "suricata", "PAYLOAD": "true"}
        variables |= {"IN": shared / request.param / "*.*cap*", "PCAPS": f"pcaps{threads}"}
        # A few captures are damaged at their end. That fails the run, but only after the last one.
        result = host("conf/sensor.click", "-j4", check=False, THREADS=threads, **variables)
        assert result.stdout, result.stderr
        return result.stdout.replace(f'"pcaps{threads}/', '"pcaps/').split("\n")[:-1]

    return lines


def documented_additions():
    """The members that the table in docs/formats.md lists, as paths with dots."""
    page = (ROOT / "docs" / "formats.md").read_text()
    section = page.split("### Additions to Suricata's schema")[1].split("\n#")[0]
    cells = re.findall(r"^\|([^|]*)\|", section, re.M)
    return [path for cell in cells for path in re.findall(r"`([^`]+)`", cell)]


def allow(schema, path):
    *objects, member = path.split(".")
    for name in objects:
        schema = schema["properties"][name]
        schema = schema.get("items", schema)
    assert member not in schema["properties"], f"{path} is Suricata's own"
    schema["properties"][member] = {}


def without_repeats(members):
    assert len(dict(members)) == len(members), members
    return dict(members)


def test_every_type_of_record_is_written_with_its_community_id(run):
    records = [json.loads(line, object_pairs_hook=without_repeats) for line in run(1)]

    assert [r for r in records if "flow_id" in r and "community_id" not in r] == []
    types = {"alert", "anomaly", "dns", "fileinfo", "flow", "http", "stats", "tls"}
    assert {record["event_type"] for record in records} >= types


def test_every_record_fits_suricatas_schema(run):
    if not os.environ.get("EVE_SCHEMA"):
        pytest.skip("set EVE_SCHEMA to Suricata 7's etc/schema.json, which no Debian package has")
    fastjsonschema = pytest.importorskip("fastjsonschema")
    schema = json.loads(Path(os.environ["EVE_SCHEMA"]).read_text())
    for path in documented_additions():
        allow(schema, path)
    validate = fastjsonschema.compile(schema)

    faults = set()
    for line in run(1):
        try:
            validate(json.loads(line))
        except fastjsonschema.JsonSchemaValueException as fault:
            faults.add(fault.message)

    assert faults == set()


def test_four_threads_write_the_same_records_as_one(run):
    one, four = (Counter(re.sub(r'memuse":\d+', "", line) for line in run(n)) for n in (1, 4))

    assert (list(one - four)[:3], list(four - one)[:3]) == ([], [])
