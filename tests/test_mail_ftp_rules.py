"""Rules that read SMTP, FTP, DHCP and SIP."""

import pytest

from support.connection import CLIENT, SERVER, Connection
from support.dhcp import message, reply_frame, request_frame, seconds
from support.headers import udp_frame
from support.monitor import pick
from support.text_protocols import exchanges, said, whole

MAIL = whole(
    exchanges(
        (b"", b"220 ready"),
        (b"EHLO me", b"250 ok"),
        (b"MAIL FROM:<a@b>", b"250 ok"),
        (b"RCPT TO:<c@d>", b"250 ok"),
        (b"RCPT TO:<e@f>", b"250 ok"),
        (b"DATA", b"354 go"),
        (b"Content-Type: a/b; name=x.exe\r\nContent-Transfer-Encoding: base64\r\n", b""),
        (b"TVogZXZpbA==\r\n.", b"250 ok"),
    ),
    size=5,
)
LEASE = [
    request_frame(message(1, b"\xff")),
    reply_frame(message(2, seconds(51, 60) + seconds(58, 30) + seconds(59, 50))),
]
PHONE, PROXY = (CLIENT[0], 5060), (SERVER[0], 5060)
CALL = [
    udp_frame(PHONE, PROXY, b"INVITE sip:bob SIP/2.0\r\nVia: one\r\n\r\nv=0"),
    udp_frame(PROXY, PHONE, b"SIP/2.0 404 Not Found\r\nVia: two\r\n\r\n"),
]


def upload(address=b"10,0,0,1"):
    control, data = (
        Connection(server=(SERVER[0], 21)),
        Connection((SERVER[0], 20), (CLIENT[0], 5001)),
    )
    turns = exchanges(
        (b"", b"220 FTP"), (b"PORT %s,19,137" % address, b"200 ok"), (b"STOR x.exe", b"150 go")
    )
    frames = control.handshake() + said(control, turns) + data.handshake()
    return frames + said(data, [("server", b"MZ evil")]) + data.close()


@pytest.fixture
def alerts(weir, capture, tmp_path):
    """Each rule is a protocol and its options. The first has the sid 1."""

    def run(frames, *rules, dialect="suricata"):
        lines = [
            f"alert {protocol} any any -> any any ({options} sid:{sid};)\n"
            for sid, (protocol, options) in enumerate(rules, 1)
        ]
        (tmp_path / "test.rules").write_text("".join(lines))
        result = weir("conf/sensor.click", IN=capture(frames), RULES="test.rules", DIALECT=dialect)
        assert "test.rules:" not in result.stderr
        return result.of_type("alert")

    return run


def sids(records):
    return sorted(pick(records, "alert.signature_id"))


def test_the_envelope_of_a_mail(alerts):
    found = alerts(
        MAIL,
        ("smtp", 'smtp.helo; content:"me"; bsize:2;'),
        ("smtp", 'smtp.mail_from; content:"<a@b>"; smtp.helo; content:"me";'),
        ("smtp", 'smtp.rcpt_to; content:"<e@f>";'),
        ("smtp", 'smtp.rcpt_to; content:"c@d"; content:"e@f";'),
        ("smtp", 'smtp.mail_from; content:"c@d";'),
    )

    assert sids(found) == [1, 2, 3]


def test_an_alert_on_an_attachment_has_both_objects(alerts):
    found = alerts(MAIL, ("smtp", 'file.name; content:"x.exe"; file.data; content:"MZ evil";'))

    assert pick(found, "smtp.mail_from", "email.attachment") == [("<a@b>", ["x.exe"])]


def test_a_transfer_of_ftp(alerts):
    found = alerts(
        upload(),
        ("ftp-data", "flow:to_client; ftpdata_command:stor;"),
        ("ftp-data", 'ftpdata_command:stor; filename:"x.exe"; file.data; content:"MZ evil";'),
        ("ftp-data", "ftpdata_command:retr;"),
    )

    assert sids(found) == [1, 2]
    assert pick(found, "ftp_data") == [{"filename": "x.exe", "command": "STOR"}] * 2


@pytest.mark.parametrize(
    ("dialect", "rule"),
    [
        ("suricata", ("ftp", "ftpbounce;")),
        ("snort2", ("tcp", 'content:"PORT"; nocase; ftpbounce;')),
    ],
)
def test_a_bounce_names_a_third_host(alerts, dialect, rule):
    assert sids(alerts(upload(), rule, dialect=dialect)) == []
    assert sids(alerts(upload(b"10,0,0,9"), rule, dialect=dialect)) == [1]


def test_the_times_of_a_lease(alerts):
    tests = ["leasetime:60", "renewal_time:<31", "rebinding_time:>=50", "leasetime:<60"]

    assert sids(alerts(LEASE, *(("dhcp", f"dhcp.{test};") for test in tests))) == [1, 2, 3]


def test_suricatas_buffers_of_sip(alerts):
    buffers = {"method": "INVITE", "uri": "sip:bob", "request_line": "INVITE sip:bob SIP/2.0"}
    buffers |= {
        "stat_code": "404",
        "stat_msg": "Not Found",
        "response_line": "SIP/2.0 404 Not Found",
    }
    buffers |= {"protocol": "SIP/2.0"}
    rules = [
        ("sip", f'sip.{name}; content:"{text}"; bsize:{len(text)};')
        for name, text in buffers.items()
    ]

    assert sids(alerts(CALL, *rules)) == [1, 2, 3, 4, 5, 6, 7, 7]


@pytest.mark.parametrize("dialect", ["snort2", "snort3"])
def test_snorts_keywords_of_sip(alerts, dialect):
    options = ["sip_method:invite;", "sip_method:!bye;", "sip_stat_code:4;", "sip_stat_code:404;"]
    options += ['sip_header; content:"two";', 'sip_body; content:"v=0";']
    misses = ["sip_method:!invite;", "sip_stat_code:400;", 'sip_header; content:"v=0";']

    found = alerts(CALL, *(("udp", option) for option in options + misses), dialect=dialect)

    assert sids(found) == [1, 2, 3, 4, 5, 6]


def test_a_rules_protocol_tells_the_two_dialogues_apart(alerts):
    rules = [(protocol, 'flow:to_server; content:"O";') for protocol in ("smtp", "ftp")]

    assert set(sids(alerts(MAIL, *rules))) == {1}
    assert set(sids(alerts(upload(), *rules))) == {2}
