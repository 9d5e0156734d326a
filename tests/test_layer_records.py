"""A generated layer has what a built-in protocol has, and the parsers work behind a stack."""

import re
import subprocess

import pytest

from support.connection import Connection
from support.host import ROOT
from support.layers import emitted
from support.monitor import pick
from support.ssh import CLIENT_BANNER, SERVER_BANNER

TFTP = ROOT / "examples/tftp/tftp.pcap"
WEB = ROOT / "examples/web.pcap"


def chain(stage):
    return f"""require(package "weir");
        FromCapture("$IN", STOP true) -> FlowClassifier -> {stage} -> all :: EventDispatcher
          -> Discard;"""


@pytest.fixture
def tftp(each_host, modules):
    graph = chain(f'LayerStack("{modules("tftp")}")') + "tftp :: LayerEvents(all.layer);"
    return lambda more, *arguments: each_host(graph + more, *arguments, IN=TFTP)


def test_each_event_is_a_record_as_the_tutorial_shows(tftp):
    result = tftp("ProtocolLog(tftp);")

    assert pick(result.of_type("tftp"), "tftp.event", "tftp.file") == [
        ("request", "phone.cfg"),
        ("failure", "phone.cfg"),
        ("request", "firmware.bin"),
        ("request", "gateway.cfg"),
    ]
    (shown,) = re.findall(r"```json\n(.*)", (ROOT / "docs/layer-tutorial.md").read_text())
    assert re.search(".*".join(map(re.escape, shown.split("..."))), result.stdout)


def test_an_expression_chooses_records_by_the_same_fields(tftp):
    choice = """EventFilter(tftp, "tftp.is_upload and tftp.event == 'request'")"""

    assert pick(tftp(f"up :: {choice}; ProtocolLog(up);").records, "tftp.file") == ["gateway.cfg"]


def test_the_reference_has_the_layers_sentence_events_and_fields(tftp):
    text = tftp("", "-h", "tftp.reference").stdout

    assert text.startswith("## tftp\n\nA TFTP transfer, from its request to its last block.\n")
    assert re.findall(r"^\| `(\w+)` \|", text, re.M) == [
        *["request", "failure"],
        *["state", "file", "is_upload", "code", "message", "event"],
    ]


def test_a_shipped_stack_has_records(each_host, shared):
    graph = """tls :: LayerEvents(all.layer); FlowLog(all.end, WITH tls);
        named :: EventFilter(tls.hello, "tls.server_name contains '.'"); ProtocolLog(named);"""
    capture = min(shared.glob("captures/*quic*"))

    result = each_host(chain("LayerStack(quic)") + graph, IN=capture)

    names = {flow.get("tls", {}).get("server_name") for flow in result.of_type("flow")} - {None, ""}
    assert names
    assert set(pick(result.of_type("tls"), "tls.server_name")) == names


@pytest.mark.parametrize(
    "readers",
    [
        "http :: ParseHTTP(all.data); ProtocolLog(http);",
        "app :: ParseProtocol(all.data, any); ProtocolLog(app);",
        f'ids :: SnortRules(all.data, RULES "{ROOT}/examples/web.rules"); AlertLog(ids);',
    ],
    ids=["ParseHTTP", "ParseProtocol", "SnortRules"],
)
def test_readers_find_the_same_behind_the_generated_tcp(each_host, readers):
    def found(stage):
        """The stack has no ICMP, and its UDP flows have IDs of their own."""
        records = each_host(chain(stage) + readers, IN=WEB).records
        for record in records:
            if record["proto"] == "UDP":
                del record["flow_id"]
        return [record for record in records if record["proto"] != "ICMP"]

    built_in, generated = found("TCPReassembler"), found("LayerStack(tcpip)")

    assert built_in
    assert generated == built_in


def test_ssh_behind_the_generated_tcp(each_host, capture):
    graph = chain("LayerStack(tcpip)") + "ssh :: ParseProtocol(all.data); ProtocolLog(ssh);"

    result = each_host(graph, IN=capture(Connection().exchange(CLIENT_BANNER, SERVER_BANNER)))

    assert pick(result.records, "ssh.server.software_version") == ["dropbear_2022.83"]


@pytest.mark.parametrize("name", ['a"b', "a\\", "a\n", "é"])
@pytest.mark.parametrize(
    "line",
    [
        "tftp.app_proto = NAME",
        "setattr(st, NAME, ConnectionOriented())",
        "setattr(tftp.event, NAME, Callback(Error))",
        "tftp.event.more = Callback(**{NAME: Tftp.opcode})",
        "type(Layout)('More', (Layout,), {NAME: Bit(8)})",
        "PSMState(NAME)",
    ],
)
def test_a_name_that_json_would_need_to_escape_is_refused(tmp_path, capfd, line, name):
    source = (ROOT / "examples/tftp/tftp.py").read_text() + line.replace("NAME", repr(name))
    (tmp_path / "bad.py").write_text(source)

    with pytest.raises(subprocess.CalledProcessError):
        emitted(str(tmp_path / "bad.py"))

    assert re.search(r"bad\.py:\d+: .*letters", capfd.readouterr().err)


def test_a_layer_cannot_hide_a_member_of_its_own_records(tmp_path, capfd):
    source = (ROOT / "examples/tftp/tftp.py").read_text().replace("st.tftp", "st.src_ip")
    (tmp_path / "bad.py").write_text(source)

    with pytest.raises(subprocess.CalledProcessError):
        emitted(str(tmp_path / "bad.py"))

    assert "every record has a 'src_ip' already" in capfd.readouterr().err
