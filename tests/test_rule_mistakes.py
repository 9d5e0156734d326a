"""Mistakes in rule files: each gets a message, and some keep a graph from starting."""

import os
from itertools import product
from select import select

import pytest

from support.captures import frames_of, pcap
from support.chain import until
from support.connection import CLIENT, SERVER
from support.headers import udp_frame
from support.ids import inspect, rules
from support.monitor import REQUIRE, pick

PING = [udp_frame(CLIENT, SERVER)]
ANY = "udp any any -> any any"
ALERT = f'alert {ANY} (msg:"good"; content:"ping"; sid:1;)\n'
DROP = f'drop {ANY} (msg:"bad"; content:"pong"; sid:2;)\n'
NO_BREAK_SPACE, OPENING_QUOTE, CLOSING_QUOTE, EN_DASH = "\u00a0", "\u201c", "\u201d", "\u2013"


def run(host, graph, text, **more):
    (host.directory / "x.rules").write_bytes(text.encode() if isinstance(text, str) else text)
    (host.directory / "in.pcap").write_bytes(pcap(PING))
    inputs = {} if graph == "snort-check" else {"IN": "in.pcap"}
    return host(f"conf/{graph}.click", RULES="x.rules", check=False, **inputs, **more)


def report(host, text):
    """What snort-check.click says, without the line of counts."""
    result = run(host, "snort-check", text)
    assert result.returncode == 0, result.stderr
    return result.stderr.splitlines() + result.stdout.splitlines()[:-1]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (DROP.replace("content", "contnet"), "did you mean 'content'?"),
        (DROP.replace("sid", "asn1:print; sid"), "asn1: this option is not supported"),
        (DROP.replace("drop", "sdrop").replace("udp", "upd"), "'upd' is not tcp"),
        (DROP.replace("drop", "reject").replace("sid:2;", ""), "it has no sid"),
        (DROP.replace("drop", "dorp"), "did you mean 'drop'?"),
        (DROP.replace("drop", "deny"), "'deny': this action or directive is not supported"),
        (DROP.replace("drop ", ""), "'udp': this action or directive is not supported"),
        (DROP.replace("drop ", "drop" + NO_BREAK_SPACE), "no-break space"),
        (DROP.replace("any any ->", "$NOWHERE any ->"), "'NOWHERE' is not defined"),
        ("inlcude more.rules\n", "did you mean 'include'?"),
        ("rate_filter gen_id 1, sig_id 1, new_action drop\n", "'rate_filter'"),
        (f"alert {ANY} (sid:3;) {DROP}", "runs on into another"),
        (f"alert {ANY} (sid:3;) \\\n{DROP}", "runs on into another"),
        (f"preprocessor x: y \\\n\n{DROP}", "runs on into a rule"),
        (f"{DROP}alert {ANY} (sid:2;)\n", "has the same sid"),
        (f"{DROP}alert {ANY} (sid:2; rev:2;)\n", "has the same sid"),
        (
            f"drop {ANY} (flowbits:isset,a; sid:2;)\nalert {ANY} (tag:x; flowbits:set,a; sid:3;)",
            "depends on sid 3",
        ),
    ],
)
def test_an_inline_graph_does_not_start_without_one_of_its_blocking_rules(weir, text, reason):
    result = run(weir, "ips", ALERT + text)

    assert (result.returncode, result.stdout) == (1, "")
    (message,) = [line for line in result.stderr.splitlines() if "an inline chain needs" in line]
    assert "x.rules:2:" in message
    assert reason in message
    assert 1 in pick(run(weir, "ids", ALERT + text).records, "alert.signature_id")


@pytest.mark.parametrize(
    "text",
    [
        f"{DROP}alert {ANY} (asn1:print; sid:3;)\n",
        f"{DROP}alret {ANY} (sid:3;)\n",
        f"{DROP}suppress gen_id 1\n",
        DROP.replace("sid", "asn1:print; rev:1; sid") + DROP.replace("sid", "rev:2; sid"),
        DROP + DROP.replace("; ", ";"),
        "",
    ],
)
def test_an_inline_graph_starts_without_what_cannot_block(each_host, text):
    result = run(each_host, "ips", ALERT + text)

    assert result.returncode == 0, result.stderr
    assert pick(result.records, "alert.signature_id", "alert.action") == [(1, "allowed")]
    assert list(frames_of((each_host.directory / "passed.pcap").read_bytes())) == PING
    assert ("no rule blocks" in result.stderr) == (text == "")


@pytest.mark.parametrize("graph", ["ids", "ips"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "x.rules has no rules"),
        ("\r\n# " + ALERT, "x.rules has no rules"),
        ("ipvar HOME_NET any\n", "x.rules has no rules"),
        (f"alert {ANY} (asn1:print; sid:1;)", "no rule in x.rules could be loaded: x.rules:1"),
    ],
)
def test_no_graph_starts_without_a_rule(each_host, graph, text, message):
    result = run(each_host, graph, text)

    assert result.returncode == 1
    assert message in result.stderr


def test_the_check_reports_on_a_set_of_which_no_rule_loads(weir):
    text = f"drop {ANY} (asn1:print; sid:1;)"

    assert report(weir, text) == ["x.rules:1: sid 1: asn1: this option is not supported"]
    assert run(weir, "snort-check", text, STRICT="true").returncode == 1
    assert run(weir, "snort-check", "", STRICT="true").returncode == 1


@pytest.mark.parametrize("text", ["", ALERT + DROP.replace("content", "contnet")])
def test_a_reload_that_would_lose_a_blocking_rule_keeps_the_old_ones(processes, tmp_path, text):
    (tmp_path / "x.rules").write_text(DROP)
    graph = f"""{REQUIRE}
        FromCapture(cue.pcap, STOP true) -> Discard;
        Idle -> flows :: FlowClassifier(INLINE true) -> TCPReassembler
          -> all :: EventDispatcher -> Discard;
        ids :: SnortRules(all.data, x.rules);
        DriverManager(pause, write flows.reload, pause, print ids.coverage);"""
    # The graph reloads when the capture in this pipe ends.
    os.mkfifo(tmp_path / "cue.pcap")
    with (tmp_path / "cue.pcap").open("r+b", buffering=0) as cue:
        cue.write(pcap([]))
        process = processes.start(processes.host.command(graph))
        process.says("loaded 1 of 1")
        until(lambda: not select([cue], [], [], 0)[0], "the graph to read the pipe")
        (tmp_path / "x.rules").write_text(text)

    process.says("keeping the old file")

    assert process.stop().stdout.strip() == "loaded 1 of 1 rules (100.0%)"


def test_an_option_does_not_swallow_the_next(weir):
    firsts = [
        'msg:"m"',
        "msg:m",
        "reference:url,example.com/a",
        "metadata:service http",
        "classtype:unknown",
        "flowbits:set,a",
        'pcre:"/p/"',
        "byte_extract:1,0,n",
        "byte_test:1,>,0,0,relative",
        "base64_decode:relative",
        "flow:to_server",
    ]
    seconds = ['content:"nothing"', 'pcre : !"/p/"', "dsize:9", "sameip"]
    pairs = list(product(firsts, seconds))

    lines = report(weir, rules(*(f"{first} {second};" for first, second in pairs)))

    names = [[option.partition(":")[0].strip() for option in pair] for pair in pairs]
    assert lines == [
        f"x.rules:{sid}: sid {sid}: {first}: a ';' is missing before '{second}'"
        for sid, (first, second) in enumerate(names, 1)
    ]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ('msg:"m", content:"x";', "a ';' is missing before 'content'"),
        ("flowbits:set,a noalert;", "a ';' is missing before 'noalert'"),
        ("flowbits:set,a b;", "'a b' is not the name of a bit"),
        ('msg:"m"content:"x";', "a ';' is missing before 'content'"),
        ('msg:"m" contnet:"x";', "a ';' is missing before 'contnet'"),
        ('msg:"m"\\; content:"x";', "a ';' is missing before 'content'"),
        ('msg:"m content:"x";', "a '\"' is not closed"),
        ('reference:cve,1-2content:"x";', "a ';' is missing before"),
    ],
)
def test_other_ways_to_lose_a_semicolon(weir, options, reason):
    (line,) = report(weir, f"alert {ANY} ({options} sid:1;)")

    assert reason in line


def test_text_that_only_resembles_an_option_is_kept(weir):
    options = (
        'msg:"a content:\\"x\\" nocase"; reference:url,example.com/id:5?sid:3 reference:cve,1-2; '
        'metadata:tag content, id 7; content:"ping"; isdataat:1, rawbytes; pcre:"/p["i]/";'
    )

    seen = inspect(weir, rules(options, protocol="udp"), PING, "STRICT true")

    assert pick(seen.alerts, "alert.signature") == ['a content:"x" nocase']


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (DROP.replace("udp ", "udp" + NO_BREAK_SPACE), "a no-break space"),
        (DROP.replace("; content", f";{NO_BREAK_SPACE}content"), "a no-break space"),
        (DROP.replace(")", ")" + NO_BREAK_SPACE), "a no-break space"),
        (NO_BREAK_SPACE + DROP, "a no-break space"),
        (DROP.replace("pong", f"po{NO_BREAK_SPACE}ng"), "a no-break space"),
        (DROP.replace('"bad"', f"{OPENING_QUOTE}bad{CLOSING_QUOTE}"), "a curly quote"),
        (DROP.replace('"pong"', f"{OPENING_QUOTE}pong{CLOSING_QUOTE}"), "a curly quote"),
        (DROP.replace('pong"', f"pong{CLOSING_QUOTE}"), "a curly quote"),
        (DROP.replace('bad"', f"bad{CLOSING_QUOTE}"), "a curly quote"),
        (DROP.replace("->", EN_DASH + ">"), "an en dash"),
        (f"ipvar{NO_BREAK_SPACE}HOME_NET any", "a no-break space"),
        (f"ipvar HOME_NET{NO_BREAK_SPACE}any", "a no-break space"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_character_from_a_word_processor_is_named(weir, text, cause, encoding):
    (line,) = report(weir, (ALERT + text).encode(encoding))

    assert line.startswith("x.rules:2: ")
    assert f"it has {cause} (U+" in line


def test_a_message_may_hold_any_character(weir):
    text = ALERT.replace("good", f"{OPENING_QUOTE}a{NO_BREAK_SPACE}b{CLOSING_QUOTE}")

    assert report(weir, text) == []


HOME = ALERT.replace("-> any", "-> $HOME_NET")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "ipvar HOMENET 10.9.0.0/16\n" + HOME,
            "x.rules:1: warning: the variable 'HOMENET' is never used; did you mean 'HOME_NET'?",
        ),
        ("portvar MINE 80\n" + ALERT, "x.rules:1: warning: the variable 'MINE' is never used"),
        (
            HOME + "ipvar HOME_NET 10.9.0.0/16\n",
            "x.rules:2: warning: HOME_NET is defined after its use at x.rules:1, which does not "
            "get this value; move the definition above that line",
        ),
        (
            f"ipvar HOME_NET any\n{HOME}ipvar HOME_NET 10.9.0.0/16\n",
            "x.rules:3: warning: HOME_NET is defined again after its use at x.rules:2, which does "
            "not get this value; move the definition above that line",
        ),
        (
            HOME.replace("HOME_NET", "HOMENET"),
            "x.rules:1: sid 1: header: the variable 'HOMENET' is not defined; did you mean "
            "'HOME_NET'?",
        ),
        (
            "ipvar HOME_NET any\nipvar EXTERNAL_NET !$HOME_NET\n"
            + HOME.replace("HOME", "EXTERNAL"),
            "x.rules:3: sid 1: header: '!any' leaves nothing to match; EXTERNAL_NET is "
            "'!$HOME_NET' (x.rules:2), and HOME_NET is 'any' (x.rules:1)",
        ),
        (
            HOME.replace("$", "!$"),
            "x.rules:1: sid 1: header: '!any' leaves nothing to match; "
            "HOME_NET is 'any' by default",
        ),
        (
            ALERT + ALERT.replace("ping", "pong"),
            "x.rules:1: sid 1: a different rule at x.rules:2 has the same sid, and replaces it",
        ),
        (
            DROP.replace("sid", "flowbits:isset,sene; sid"),
            "x.rules:1: warning: sid 2: flowbits: no rule sets 'sene'",
        ),
    ],
)
def test_a_message_names_the_cause(weir, text, message):
    assert report(weir, text) == [message]
    assert message in run(weir, "ids", text).stderr


def test_stock_definitions_need_not_be_used(weir):
    text = "ipvar SIP_SERVERS any\nvar SO_RULE_PATH so\nportvar P 1\npreprocessor x: $P\n" + ALERT

    assert report(weir, text) == ["x.rules:4: passed over: preprocessor x"]


def test_a_long_chain_of_flowbits_is_refused_in_one_pass(weir):
    count = 20_000
    links = [f"flowbits:isset,b{n + 1}; flowbits:set,b{n};" for n in range(count)]
    text = rules(*links, f"asn1:print; flowbits:set,b{count};", 'content:"x";')

    lines = run(weir, "snort-check", text).stdout.splitlines()

    assert lines[-2] == "x.rules:1: sid 1: flowbits: 'b1' depends on sid 2, which is not loaded"
    assert lines[-1] == f"loaded 1 of {count + 2} rules (0.0%)"


def test_groups_of_flowbits_cannot_fill_the_memory(weir):
    result = run(weir, "snort-check", rules(*(f"flowbits:setx,b{n},g;" for n in range(4200))))

    assert result.returncode == 1
    assert "the groups that rules name come to more than 16777216 bits" in result.stderr
