"""Each dialect keeps its own meaning, and a rule set's syntax says which one it is in."""

import pytest

from support.captures import pcap
from support.dialects import alert_counts, rule_file
from support.files import get, ok
from support.headers import udp_frame
from support.ids import talk

HOME, AWAY = ("10.0.0.1", 4000), ("203.0.113.9", 5000)
SNORT2 = 'alert tcp any any -> any any (content:"a"; http_uri; nocase; sid:%d;)\n'
SURICATA = 'alert http any any -> any any (http.uri; content:"a"; sid:%d;)\n'


def check(weir, text, **parameters):
    (weir.directory / "x.rules").write_bytes(text.encode())
    return weir("conf/snort-check.click", RULES="x.rules", **parameters).stdout.splitlines()


@pytest.mark.parametrize(
    ("text", "dialect"),
    [
        ('alert tcp any any -> any any (content:"a"; sid:1;)', None),
        (SNORT2 % 1, None),
        ('alert tcp any any -> any any (content:"a"; http_uri; content:"b"; sid:1;)', None),
        (SURICATA % 1, "Suricata"),
        ('alert tls any any -> any any (content:"a"; sid:1;)', "Suricata"),
        ('alert tcp any any -> any any (content:"a"; endswith; sid:1;)', "Suricata"),
        ('alert tcp any any -> any any (content:"a",nocase; sid:1;)', "Snort 3"),
        ('alert tcp any any -> any any (http_uri; content:"a"; sid:1;)', "Snort 3"),
        ('alert tcp any any -> any any (content:"a"; service:http; sid:1;)', "Snort 3"),
        ('alert http (content:"a"; sid:1;)', "Snort 3"),
        ('alert tcp any any -> any any\n(\n  content:"a";\n  sid:1;\n)', "Snort 3"),
    ],
)
def test_the_syntax_tells_the_dialect(weir, text, dialect):
    named = [f"dialect: {dialect}"] if dialect else []
    assert check(weir, text + "\n") == [*named, "loaded 1 of 1 rules (100.0%)"]


@pytest.mark.parametrize(
    "others",
    ["".join(SNORT2 % sid for sid in range(2, 40)), "preprocessor frag3_global\n" + SNORT2 % 2],
)
def test_a_stray_rule_does_not_change_the_meaning_of_the_others(weir, others):
    lines = check(weir, SURICATA % 1 + others)
    assert any("sid 1: header: 'http' is not tcp" in line and "Snort 2" in line for line in lines)
    assert not any(line.startswith("dialect") for line in lines)
    assert any(line.endswith("DIALECT changes that") for line in lines)


def test_a_refused_option_is_given_to_every_dialect_that_has_it(weir):
    stray = "alert tcp any any -> any any (target:dest_ip; sid:1;)\n"
    lines = check(weir, stray + "preprocessor frag3_global\n")
    assert any("is Snort 3's or Suricata's, and the rules are" in line for line in lines)


@pytest.mark.parametrize(
    ("dialect", "options", "reason"),
    [
        ("snort2", 'content:"a"; endswith;', "endswith: this option is Suricata's"),
        ("snort2", 'content:"a",nocase;', "content: modifiers after a comma are Snort 3's"),
        ("snort3", 'content:"a"; nocase;', "nocase: this option is Snort 2's"),
        ("Suricata", "service:http;", "service: this option is Snort 3's"),
        ("suricata", 'htp.uri; content:"a";', "did you mean 'http.uri'?"),
        ("suricata", "lua:x.lua;", "lua: this option is not supported: Weir runs no scripts"),
        ("suricata", "mqtt.type:CONNECT;", "Weir has no parser for its protocol"),
        ("suricata", "http.uri;", "no option reads the buffer 'http.uri'"),
        ("suricata", 'content:"a"; dotprefix;', "dotprefix: needs a sticky buffer before it"),
        ("suricata", 'http.uri; content:"a"; tls.sni; content:"b";', "tls.sni: no message has"),
        ("suricata", 'flow:to_client; dns.query; content:"a"; http.uri;', "http.uri: no message"),
        ("suricata", 'flow:to_client; http.uri; content:"a";', "no message to_client has all"),
        ("suricata", 'flags:S; http.uri; content:"a";', "it tests single packets and also"),
        ("suricata", "http.uri; dataset:isset,x;", "the set 'x' needs a type"),
        ("suricata", "http.uri; dataset:isset,x,type md5,load none;", "none: No such file"),
        ("suricata", "http.uri; dataset:set,x,type md5,save ../x;", "only below its own folder"),
        ("suricata", "http.uri; dataset:set,x,type md5,save x.rules;", "x.rules:1: "),
    ],
)
def test_a_refusal_names_its_cause(weir, dialect, options, reason):
    lines = check(weir, rule_file([options]), DIALECT=dialect)
    assert reason in lines[0]
    assert lines[-1].startswith("loaded 0 of 1 rules")


def test_an_unknown_dialect_or_network_stops_the_run(weir):
    (weir.directory / "x.rules").write_text(SNORT2 % 1)
    graph = "conf/snort-check.click"
    assert "snort2, snort3 or suricata" in weir.fails(graph, RULES="x.rules", DIALECT="zeek").stderr
    assert "HOME_NET: " in weir.fails(graph, RULES="x.rules", HOME_NET="10.0.0/8").stderr


@pytest.mark.parametrize(
    ("dialect", "counts"), [("snort2", (0, 1, 1)), ("snort3", (0, 0, 1)), ("suricata", (1, 0, 0))]
)
def test_the_same_text_means_what_its_dialect_says(weir, dialect, counts):
    rules = [
        'udp (content:"pi"; isdataat:2,relative;)',
        "udp (dsize:4<>9;)",
        "udp $EXTERNAL_NET any -> $HOME_NET any (dsize:4;)",
    ]
    assert tuple(alert_counts(weir, rules, [udp_frame(HOME, AWAY)], dialect).values()) == counts


@pytest.mark.parametrize(("dialect", "counts"), [("snort2", (1, 0)), ("snort3", (0, 1))])
def test_http_uri_binds_backwards_in_snort_2_and_forwards_in_snort_3(weir, dialect, counts):
    rules = [
        'content:"/file"; http_uri; content:"Host";',
        'content:"Host"; http_uri; content:"/f";',
    ]
    assert tuple(alert_counts(weir, rules, talk(get()), dialect).values()) == counts


@pytest.mark.parametrize("home", ["203.0.113.0/24", "192.0.2.1, 203.0.113.0/24", "any"])
def test_home_net_overrides_every_other_definition(weir, home):
    rule = rule_file(["udp $EXTERNAL_NET any -> $HOME_NET any (dsize:4;)"])
    (weir.directory / "x.rules").write_text("ipvar HOME_NET 192.0.2.0/24\n" + rule)
    (weir.directory / "in.pcap").write_bytes(pcap([udp_frame(HOME, AWAY)]))
    given = {"IN": "in.pcap", "RULES": "x.rules", "DIALECT": "suricata"}
    assert len(weir("conf/ids.click", **given, HOME_NET=home).of_type("alert")) == 1
    assert weir("conf/ids.click", **given).of_type("alert") == []


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_snort_3_has_rules_on_several_lines_and_comments(weir, ending):
    text = """\
alert tcp any any -> any any
(
    msg:"a; b # c /* d */";  # not content:"x";
    /* content:"y";
       sid:9; */
    content:"a", depth 4, nocase; reference:url,a.example/*#;
    sid:1;
)
#begin
alert tcp any any -> any any (sid:2;)
#end
alert tcp any any -> any any (content:"unfinished"; sid:3;
alert tcp any any -> any any (sid:4; enable:no;)
alert udp (sid:5;)
"""
    assert check(weir, "\ufeff" + text.replace("\n", ending)) == [
        "x.rules:13: passed over: sid 4, which is not enabled",
        "x.rules:12: sid 3: rule: its options do not end with ')'",
        "dialect: Snort 3",
        "loaded 2 of 3 rules (66.6%); lines passed over: 1",
    ]


@pytest.mark.parametrize(
    ("requirement", "is_met"),
    [
        ("feature ja4, version >= 7.0.3", True),
        ("version >= 7.0.4 < 8 | >= 8.0.3", True),
        ("version >= 8", False),
        ("version > 6 < 7.0.10", False),
        ("feature lua", False),
        ("weather sunny", False),
    ],
)
def test_a_rule_whose_requirement_is_not_met_is_passed_over(weir, requirement, is_met):
    future = "" if is_met else "entropy:value > 7;"
    lines = check(weir, rule_file([f"{future} requires: {requirement};"]), DIALECT="suricata")
    assert lines[-1].startswith("loaded 1 of 1" if is_met else "loaded 0 of 0")


def test_snort_3s_buffers_and_services(weir):
    expected = {
        'tcp any any -> any 9 (service:http; http_uri; content:"/file";)': 1,
        'tcp any any -> any 9 (service:imap; content:"/file";)': 0,
        'tcp any any -> any 80 (service:imap; content:"/file";)': 1,
        'http_header:field host; content:"example.org",depth 11; bufferlen:11;': 1,
        'http_header:field referer; content:!"x";': 0,
        "http_uri; bufferlen:5<=>9;": 1,
        "http_uri; bufferlen:5<>9;": 0,
        'http_uri; content:"/f"; bufferlen:3,relative;': 1,
        'http_uri; regex:"^/FILE$",nocase;': 1,
        'http_uri; content:"/f"; http_uri; content:"/",distance 0;': 1,
        'file_data; content:"body",depth 4;': 1,
        'file_data; content:"GET";': 0,
    }
    assert alert_counts(weir, expected, talk(get(), ok(b"body")), "snort3") == expected
