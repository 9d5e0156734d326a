"""The rule keywords of SMB, DCERPC and Kerberos, in each dialect."""

import pytest

from support import dcerpc, kerberos, smb
from support.dcerpc import FIRST, LAST, OBJECT, SAMR, SVCCTL
from support.monitor import pick
from support.smb import Smb2, connected, frames_of


@pytest.fixture
def alerts(weir, capture, tmp_path):
    """How often each rule fires, by its options."""

    def run(turns, options, protocol="tcp", dialect="suricata"):
        rules = (
            f'alert {protocol} any any -> any any (msg:"m"; {text} sid:{sid};)\n'
            for sid, text in enumerate(options, 1)
        )
        (tmp_path / "test.rules").write_text("".join(rules))
        parameters = {"RULES": "test.rules", "DIALECT": dialect, "STRICT": "true"}
        result = weir("conf/sensor.click", IN=capture(frames_of(turns)), **parameters)
        sids = pick(result.of_type("alert"), "alert.signature_id")
        return {text: sids.count(sid) for sid, text in enumerate(options, 1)}

    return run


def call(order):
    """A bind, and a call with an object and a signature whose stub data is cut inside a word."""
    number = (258).to_bytes(2, "little" if order == "<" else "big")
    parts = [(number + b"ev", FIRST), (b"il", LAST)]
    request = b"".join(
        dcerpc.request(12, stub, context=1, flags=OBJECT | flags, order=order, auth=b"signed")
        for stub, flags in parts
    )
    return [
        (dcerpc.bind({0: SAMR, 1: SVCCTL}, order=order), dcerpc.bind_ack([0, 0], order=order)),
        (request, dcerpc.response(b"done", order=order)),
    ]


def carried(carrier, order="<"):
    if carrier == "tcp":
        return [
            turn for pair in call(order) for turn in zip(("client", "server"), pair, strict=True)
        ]
    talk = connected(r"\\files\IPC$")
    pipe = talk.open("svcctl")
    for request, response in call(order):
        talk.ioctl(pipe, request, response)
    return talk.turns


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("carrier", ["tcp", "pipe"])
def test_suricatas_keywords_of_dcerpc(alerts, carrier, order):
    expected = {
        f"dcerpc.iface:{SVCCTL};": 2,
        f"flow:to_server; dce_iface:{SVCCTL},=2,any_frag;": 1,
        f"dcerpc.iface:{SVCCTL},>2;": 0,
        f"dcerpc.iface:{SAMR};": 0,
        "flow:to_server; dcerpc.opnum:3,10-12;": 1,
        "dce_opnum:0,13-20;": 0,
        "dcerpc.opnum:>11;": 2,
        'dcerpc.stub_data; content:"evil"; offset:18; depth:4; content:"signed"; endswith;': 1,
        'dcerpc.opnum:12; dce_stub_data; content:"done"; endswith;': 1,
        'dcerpc.stub_data; content:"evil"; byte_test:2,=,258,16,dce;': 1,
    }

    assert alerts(carried(carrier, order), expected, "dcerpc") == expected


@pytest.mark.parametrize("carrier", ["tcp", "pipe"])
@pytest.mark.parametrize(
    ("dialect", "interface", "opnums", "content"),
    [
        ("snort2", SVCCTL + ", <3", "3,10-12", 'content:"evil"; offset:2; depth:4;'),
        (
            "snort3",
            f"uuid {SVCCTL}, version 1<=>2",
            '"3 10-12"',
            'content:"evil",offset 2,depth 4;',
        ),
    ],
)
def test_snorts_keywords_of_dcerpc(alerts, carrier, dialect, interface, opnums, content):
    expected = {
        f"flow:to_server; dce_iface:{interface}; dce_opnum:{opnums}; dce_stub_data; {content}": 1,
        f"dce_iface:{interface.replace(SVCCTL, SAMR)};": 0,
        'dce_stub_data; content:"signed";': 0,
    }

    assert alerts(carried(carrier), expected, dialect=dialect) == expected


def test_only_any_frag_reads_a_call_without_its_start(alerts):
    turns = [*carried("tcp")[:2], ("client", dcerpc.request(12, b"", context=1, flags=LAST))]
    expected = {f"dcerpc.iface:{SVCCTL};": 0, f"dcerpc.iface:{SVCCTL},any_frag;": 1}

    assert alerts(turns, expected) == expected


def test_the_keywords_of_smb(alerts):
    talk = Smb2()
    talk.login(smb.ntlm_login("CORP", "ann", "PC1"))
    talk.connect(r"\\files\IPC$")
    talk.connect(r"\\files\docs")
    file = talk.open("a.exe")
    talk.write(file, 2, b"il")
    talk.write(file, 0, b"ev")
    talk.close(file)
    expected = {
        'smb.ntlmssp_user; content:"ann"; bsize:3; smb.ntlmssp_domain; content:"CORP";': 1,
        'smb.ntlmssp_user; content:"CORP";': 0,
        'smb.share; content:"files";': 1,
        'smb_share; content:"docs"; endswith;': 1,
        'smb.named_pipe; content:"IPC$";': 1,
        'smb_named_pipe; content:"docs";': 0,
        'file.name; content:"a.exe"; file.data; content:"evil"; startswith;': 1,
    }

    assert alerts(talk.turns, expected, "smb") == expected


def test_the_keywords_of_kerberos(alerts):
    asked = ("client", kerberos.kdc_request(12, "ann", "cifs/files"))
    turns = [asked, ("server", kerberos.error(6, "cifs/files"))]
    turns += [asked, ("server", kerberos.kdc_reply(13, "ann", "cifs/files", kerberos.RC4))]
    expected = {
        "krb5_msg_type:12;": 2,
        "krb5_msg_type:30; krb5_err_code:6;": 1,
        "krb5_err_code:7;": 0,
        'krb5.cname; content:"ann";': 1,
        'krb5_sname; content:"files"; startswith;': 2,
        'krb5.sname; content:"cifs/files";': 0,
        "krb5.ticket_encryption:weak;": 1,
        "krb5.ticket_encryption:!weak;": 0,
        "krb5.ticket_encryption:17, rc4-hmac;": 1,
        "krb5.ticket_encryption:18;": 0,
    }

    streams = [(speaker, kerberos.record(message)) for speaker, message in turns]
    assert alerts(streams, expected, "krb5") == expected


@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ("dcerpc.iface:1234;", "'1234' is no UUID"),
        ("dcerpc.opnum:9-3;", "ends before it begins"),
        ("dcerpc.opnum:65536;", "no number up to 65535"),
        ("krb5.ticket_encryption:rot13;", "'rot13' is no encryption type"),
    ],
)
def test_a_bad_argument_is_refused_with_its_reason(alerts, option, reason):
    with pytest.raises(AssertionError, match=reason):
        alerts([], [option])
