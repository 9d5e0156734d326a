"""Reading rule files and whole configurations, the account of what was left out, and the cache."""

import re

import pytest

from support.connection import CLIENT, SERVER, Connection
from support.headers import udp_frame
from support.host import ROOT
from support.ids import inspect, rules
from support.monitor import pick

WEB = ROOT / "examples" / "web.pcap"
GOOD = 'alert udp any any -> any any (msg:"good"; content:"ping"; sid:1;)\n'
PING = [udp_frame(CLIENT, SERVER)]
CONFIG = """\
ipvar HOME_NET [10.0.0.0/24, !10.0.0.3]  # the office
ipvar EXTERNAL_NET !$HOME_NET
portvar WEB [80,8000:8080]
var RULE_PATH rules
config detection: search-method ac-split
preprocessor stream5_global: track_tcp yes, \\ 
    track_udp yes
output unified2: filename merged.log
ruletype page
{
    type alert
    output alert_syslog: LOG_AUTH
}
include classification.config
include $(RULE_PATH:-elsewhere)/local.rules
"""  # noqa: W291
LOCAL = """\
page udp $EXTERNAL_NET any -> $HTTP_SERVERS $WEB (msg:"in\\; \\"bound\\""; \\
    # a remark
    classtype:odd; sid:1; rev:2;)
alert udp any any -> any any (msg:"outdated"; sid:1; rev:1;)
log udp 2001:db8::/32 any <> any ![:1023] (classtype:odd; priority:9; gid:7; sid:2)
include ../snort.conf
"""


def check(weir, text, **parameters):
    (weir.directory / "x.rules").write_bytes(text.encode() if isinstance(text, str) else text)
    return weir("conf/snort-check.click", RULES="x.rules", check=False, **parameters)


def test_the_example(weir):
    result = weir("conf/ids.click", IN=WEB, RULES=ROOT / "examples" / "web.rules", FORMAT="fast")
    assert result.stdout.splitlines()[:2] == [
        "11/14-22:13:20.030000  [**] [1:1000003:1] Ping [**] [Classification: icmp-event] "
        "[Priority: 3] {ICMP} 192.0.2.10 -> 198.51.100.80",
        "11/14-22:13:20.465000  [**] [1:1000001:1] Path traversal to /etc/passwd [**] "
        "[Classification: web-application-attack] [Priority: 1] "
        "{TCP} 203.0.113.66:40404 -> 198.51.100.80:80",
    ]
    assert "loaded 4 of 4 rules (100.0%)" in result.stderr


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("rev", "sids"), [(1, [1, 2]), (3, [2])])
def test_a_refused_revision_displaces_a_lower_one(weir, order, rev, sids):
    lines = [
        GOOD.replace("sid", "rev:2; sid"),
        GOOD.replace("sid", f"asn1:print; rev:{rev}; sid"),
    ]
    seen = inspect(weir, "".join(lines[::order]) + GOOD.replace("sid:1", "sid:2"), PING)
    assert sorted(seen.sids) == sids
    assert "sid 1: asn1: this option is not supported" in seen.stderr
    assert "sid 1, which x.rules" in check(weir, "".join(lines[::order])).stdout


def test_a_whole_configuration(weir, capture, tmp_path):
    (tmp_path / "etc" / "rules").mkdir(parents=True)
    (tmp_path / "etc" / "snort.conf").write_text(CONFIG)
    (tmp_path / "etc" / "classification.config").write_text(
        "config classification: odd,Quite Odd, 2"
    )
    (tmp_path / "etc" / "rules" / "local.rules").write_text(LOCAL)
    flows = [
        ("10.0.0.3", "10.0.0.2", 8001),
        ("10.0.0.1", "10.0.0.2", 80),
        ("10.9.0.1", "10.0.0.3", 80),
    ]
    flows += [("10.9.0.1", "10.0.0.2", 81), ("2001::1", "2001:db8::1", 53)]
    path = capture(udp_frame((client, 40000), (server, port)) for client, server, port in flows)

    result = weir("conf/ids.click", IN=path, RULES="etc/snort.conf", LOGGED="-", STRICT="true")
    fields = [f"alert.{name}" for name in ("gid", "signature", "category", "severity")]
    assert pick(result.records, "src_ip", *fields) == [
        ("10.0.0.3", 1, 'in; "bound"', "Quite Odd", 2),
        ("2001::1", 7, "", "Quite Odd", 9),
    ]
    assert weir("conf/snort-check.click", RULES="etc/snort.conf").stdout.splitlines() == [
        "etc/snort.conf:5: passed over: config detection",
        "etc/snort.conf:6: passed over: preprocessor stream5_global",
        "etc/snort.conf:8: passed over: output unified2",
        "etc/rules/local.rules:4: passed over: sid 1, which etc/rules/local.rules:1 replaces",
        "loaded 2 of 2 rules (100.0%); lines passed over: 4",
    ]


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.replace("\n", "\r\n"),
        "\xef\xbb\xbf\n\n" + GOOD,
        GOOD.replace(" ", " \t "),
        GOOD.replace("alert udp", "ALERT UDP").replace("content", "Content"),
        GOOD.replace("; ", "; \\\r\n"),
        GOOD.replace("ping", "pi\\\n    ng"),
        GOOD.replace(")\n", ") # a remark (short)"),
    ],
)
def test_a_file_as_people_save_it(weir, saved):
    assert pick(inspect(weir, saved, PING, "STRICT true").alerts, "alert.signature") == ["good"]


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ('(content:"ping"; gtp_type:1; sid:2;)', "gtp_type: this option is not supported"),
        ("(byte_test:1,>,0,0,middle; sid:2;)", "byte_test: 'middle' is not supported"),
        ('(content:"|7|"; sid:2;)', "content: '7' is not a byte in hexadecimal"),
        ('(content:"p" nocase; sid:2;)', "content: a ';' is missing before 'nocase'"),
        ("(content:p; sid:2;)", "content: 'p' is not in double quotes"),
        ("(nocase; sid:2;)", "nocase: needs a content before it"),
        ('(content:"p"; depth:1; within:2; sid:2;)', "within: a content has either"),
        ('(pcre:"/(/"; sid:2;)', "pcre: missing closing parenthesis"),
        ("(metadata:engine shared, soid 3|2; sid:2;)", "metadata: the rule stands for code"),
        ('(ttl:64; content:"p"; http_uri; sid:2;)', "rule: it tests single packets and also"),
        ("(base64_decode; base64_decode; sid:2;)", "rule: it has more than one base64_decode"),
        ('(content:"p"; http_uri; rawbytes; sid:2;)', "rawbytes: a pattern cannot be sought in"),
        ('(pcre:"/p/UB"; sid:2;)', "pcre: a pattern cannot be sought in two buffers"),
        ("(flow:to_client,to_server; sid:2;)", "flow: it contradicts itself"),
        ("(sid:2;", "rule: its options do not end with ')'"),
        ("(\x1b[2J:1; sid:2;)", "?[2j: this option is not supported"),
        ("$NOWHERE any (sid:2;)", "header: the variable 'NOWHERE' is not defined"),
        ("!$HOME_NET any (sid:2;)", "header: '!any' leaves nothing to match"),
        ("any 65536 (sid:2;)", "header: '65536' is not a number from 0 to 65535"),
        ("[" * 40 + "any" + "]" * 40 + " any (sid:2;)", "header: a list is nested more than 32"),
    ],
)
def test_a_rule_that_cannot_be_honoured_is_listed_and_not_applied(weir, rule, reason):
    text = f"{GOOD}alert udp any any -> {'any any ' * rule.startswith('(')}{rule}\n"
    seen = inspect(weir, text, PING)
    assert seen.sids == [1]
    assert f"test.rules:2: sid 2: {reason}" in seen.stderr
    assert "loaded 1 of 2 rules (50.0%)" in seen.stderr


def test_a_refused_variable_does_not_fall_back_on_its_usual_value(weir):
    text = f"ipvar HOME_NET $eth0_ADDRESS\n{GOOD}alert udp any any -> $DNS_SERVERS any (sid:2;)"
    seen = inspect(weir, text, PING)
    assert seen.sids == [1]
    assert "test.rules:3: sid 2: header: '$HOME_NET' is not an address" in seen.stderr


def test_strict_refuses_to_start(weir, capture, tmp_path):
    text = GOOD + "rate_filter gen_id 1, sig_id 1\n"
    assert check(weir, text).returncode == 0
    result = weir.fails("conf/ids.click", IN=capture(PING), RULES="x.rules", STRICT="true", OUT="o")
    assert "x.rules:2: 'rate_filter': this action or directive is not supported" in result.stderr
    assert not (tmp_path / "o").exists()


def test_a_rule_that_hangs_on_a_refused_one_goes_with_it(weir):
    options = [
        "asn1:print; flowbits:set,a",
        "flowbits:isnotset,a; flowbits:set,b",
        "flowbits:isset,b",
    ]
    text = "".join(
        f"alert udp any any -> any any ({o}; sid:{n};)\n" for n, o in enumerate(options, 1)
    )
    assert check(weir, text).stdout.splitlines()[1:3] == [
        "x.rules:2: sid 2: flowbits: 'a' depends on sid 1, which is not loaded",
        "x.rules:3: sid 3: flowbits: 'b' depends on sid 2, which is not loaded",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\ninclude gone.rules", "x.rules:2: gone.rules: No such file or directory"),
        ("1001:/a pattern/", "x.rules:1: '1001:/a': this action or directive is not supported"),
        (GOOD.encode("utf-16"), "x.rules:1: NUL byte; save the file as UTF-8 text"),
    ],
)
def test_a_file_that_cannot_be_read_stops_the_run(weir, text, message):
    result = check(weir, text)
    assert result.returncode == 1
    assert message in result.stderr


def test_variables_cannot_fill_the_memory(weir):
    result = check(weir, "var A 1\n" + "var A [$A,$A]\n" * 64)
    assert "x.rules:20: 'var': its variables come to more than 1048576 bytes" in result.stdout


def test_a_log_does_not_replace_an_included_file(weir, capture, tmp_path):
    (tmp_path / "snort.conf").write_text("include x.rules")
    (tmp_path / "x.rules").write_text(GOOD)
    weir.fails("conf/ids.click", IN=capture(PING), RULES="snort.conf", OUT="x.rules")
    assert (tmp_path / "x.rules").read_text() == GOOD


@pytest.mark.parametrize("more", ["", "nocase;"])
def test_a_content_may_start_with_nul(weir, more):
    """Vectorscan, and Hyperscan from 5.4.1 on, refuse such a literal unless it is escaped."""
    contents = ["|00|abc", "|00 00 01|.*(", "|00|abd", "|00|ABC", "|00 ff|"]
    text = rules(*(f'content:"{content}"; {more}' for content in contents), protocol="udp")

    seen = inspect(weir, text, [udp_frame(CLIENT, SERVER, b"x\0abc \0\0\1.*( \0\xff")])

    assert sorted(seen.sids) == ([1, 2, 4, 5] if more else [1, 2, 5])


MANY = "".join(f'alert tcp any any -> any any (content:"<{n}>"; sid:{n};)\n' for n in range(1, 601))


def test_the_cache_is_used_only_while_it_is_right(weir, tmp_path):
    def run(text=MANY):
        return inspect(weir, text, Connection().exchange(b"<7>", b"(8)"), "CACHE cache")

    assert run().sids == [7]
    (file,) = (tmp_path / "cache").iterdir()
    first, content = file.stat().st_ino, file.read_bytes()
    assert (run().sids, file.stat().st_ino) == ([7], first)

    for damage in (content[:-1], b"", content[:999] + b"?" * 99 + content[1098:]):
        file.write_bytes(damage)
        assert run().sids == [7]
        assert len(file.read_bytes()) == len(content) and file.read_bytes() != damage
    assert run(re.sub("<(8)>", r"(\1)", MANY)).sids == [7, 8]

    (tmp_path / "cache").chmod(0o777)
    seen = run()
    assert seen.sids == [7]
    assert "not cached: others may write to cache" in seen.stderr
