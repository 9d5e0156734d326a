"""Honest traffic reaches no limit of the rules, and a limit that is reached leaves a record."""

import base64
import gzip
import random

import pytest

from support.connection import numbered
from support.ids import inspect, rules, talk
from support.monitor import REQUIRE, pick
from support.rule_graphs import GET, judge, response

# Backtracking takes exponential time, and the back reference keeps an automaton from deciding it.
UNDECIDABLE = r'pcre:"/(a+)+\1[bc]/";'
RIDDLE = b"a" * 500 + b"!aab"


def script(functions):
    """Minified JavaScript: one long line."""
    choose = random.Random(1)
    forms = ["function f{0}(a,b){{var x=a+b*{0};return g(x,function(e){{return e.v{0}}})}}"]
    forms += ["var v{0}=function (t){{return t&&t.length>{0}?t.slice(1):[]}};"]
    return "".join(choose.choice(forms).format(n) for n in range(functions)).encode()


EXPRESSIONS = [
    r"/function\s+\w+\s*\([^)]*\)\s*\{.{0,200}unescapeN\(/s",
    r"/function.*unescapeN\(/",
    r"/^.*?unescapeN\(/Rs",
    r"/^\s+\w+\([^)]*\)[^\n]*unescapeN\(/Rmi",
    r"/\bunescapeN\(/R",
    r"/function\s+(\w+)\([^)]*\)\{\1\(unescapeN\(/",
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
@pytest.mark.parametrize("size", [1400, 90])
def test_scripts_pass_many_expressions_on_a_common_word(weir, expression, size):
    options = (f'file_data; content:"function"; pcre:"{expression}";' for _ in range(10))
    text = rules(*(o.replace("N", str(n)) for n, o in enumerate(options)), action="drop")
    honest, hostile = numbered(2)
    frames = talk(GET, response(script(1500)), size=size, c=honest)
    attack = talk(GET, response(script(400) + b"function z(){z(unescape7("), c=hostile)
    seen = judge(weir, text, frames + attack, inline=True)
    assert (seen.sids, seen.anomalies) == ([8], [])
    assert seen.passed[: len(frames)] == frames


@pytest.mark.parametrize(
    "expression", [r"/(\w+)\s*=\s*function.*?\1\.callN/s", r"/function(?!.*return).*callN/s"]
)
def test_expressions_that_backtrack_leave_enough_work_for_their_approximations(weir, expression):
    options = (f'file_data; content:"function"; pcre:"{expression}";' for _ in range(10))
    text = rules(*(o.replace("N", str(n)) for n, o in enumerate(options)), action="drop")
    frames = talk(GET, response(script(5000)))
    assert judge(weir, text, frames, inline=True).passed == frames
    attack = talk(GET, response(script(5000) + b"z=function(){z.call7"))
    assert judge(weir, text, attack, inline=True).passed == attack[:-4]


@pytest.mark.parametrize(
    "expression", [r"/^\s*(\w+)\(.*\1callN/Rs", r"/^(?!x).*callN/Rs", r"/^.{0,500}?(?<!x)callN/Rs"]
)
def test_a_costly_expression_is_known_to_fail_without_its_literal(weir, expression):
    options = (f'file_data; content:"function"; pcre:"{expression}";' for _ in range(10))
    text = rules(*(o.replace("N", str(n)) for n, o in enumerate(options)), action="drop")
    frames = talk(GET, response(script(1500)))
    assert judge(weir, text, frames, inline=True).passed == frames
    assert judge(weir, text, frames, inline=False).anomalies == []
    attack = talk(GET, response(script(1500) + b"function z(){zcall7"))
    assert judge(weir, text, attack, inline=True).passed == attack[:-4]


@pytest.mark.parametrize("size", [1400, 90])
@pytest.mark.parametrize(
    "test", ['content:"payloadN";', 'content:"PAYLOADN"; nocase;', r'pcre:"/payloadN\b/";']
)
def test_scripts_pass_rules_that_decode_base64_behind_a_common_word(weir, test, size):
    """Only `=` or a line's end stops decoding, and a table of methods or an image has neither."""
    option = f'file_data; content:"function"; base64_decode:relative; base64_data; {test}'
    text = rules(*(option.replace("N", str(n)) for n in range(3)), action="drop")
    methods = b"".join(b"f%d:function(a,b){return g(a,b,%d)}," % (n, n) for n in range(300))
    image = base64.b64encode(random.Random(1).randbytes(90_000))
    body = b"x={%s};y=function(){return'%s'};%s" % (methods, image, script(500))
    frames = talk(GET, response(body), size=size)
    seen = judge(weir, text, frames, inline=True)
    assert (seen.anomalies, seen.passed) == ([], frames)
    attack = body + b"function(%s)" % base64.b64encode(b"a payload1 b")
    seen = judge(weir, text, talk(GET, response(attack), size=size), inline=True)
    assert (seen.sids, seen.anomalies) == ([2], [])


@pytest.mark.parametrize("size", [1400, 5, 1])
def test_an_encoded_content_is_found_at_any_place_and_in_any_cut(weir, size):
    text = rules('content:"k:"; base64_decode:relative; base64_data; content:"|ff|Payload";')
    encoded = [base64.b64encode(b"." * n + b"\xffPayload") for n in range(3)]
    texts = [
        b"k:%sk:%s" % (decoy, between.join(bytes([c]) for c in each))
        for each in encoded
        for decoy in (b"", b"a", b"ab", b"abc", b"=", b"\n")
        for between in (b"", b"-", b"\r\n ")
    ]
    pairs = zip(numbered(len(texts)), texts, strict=True)
    frames = [frame for c, data in pairs for frame in talk(data, size=size, c=c)]
    assert judge(weir, text, frames, inline=False).sids == [1] * len(texts)


def test_what_only_looks_like_a_literal_is_not_required(weir):
    cases = {
        r"abcd?e": b"abce",
        r"abcd*e": b"abce",
        r"abcd{0,100}e": b"abce",
        r"abc+de": b"abcccde",
        r"abc|xyz": b"xyz",
        r"(abcd)?x": b"x",
        r"a(?!bcd)": b"ax",
        r"[abcd]": b"d",
        r"\x{41}bc": b"Abc",
        r"\101bc": b"Abc",
        r"\x9zzz": b"\tzzz",
        r"\pLabc": b"xabc",
        r"(?<name>a)\k<name>": b"aa",
        r"(a)\g1bc\g{-1}": b"aabca",
        r"(?i)ABC": b"abc",
        r"(?x)a b c": b"abc",
        r"abc\Q\E?": b"ab",
        r"a(*ACCEPT)bcd": b"a",
    }
    text = rules(*(f'pcre:"/^={each}/";' for each in cases), action="drop")
    connections = numbered(len(cases))
    frames = [
        frame
        for c, data in zip(connections, cases.values(), strict=True)
        for frame in talk(b"=" + data, c=c)
    ]
    found = pick(judge(weir, text, frames, inline=False).alerts, "src_ip", "alert.signature_id")
    assert set(found) >= {(c.client.address[0], n) for n, c in enumerate(connections, 1)}


def test_a_pathological_expression_is_decided(each_host):
    text = rules('pcre:"/(a+)+[bc]/";', action="drop")
    honest, hostile = numbered(2)
    frames = talk(b"a" * 1000 + b"!", c=honest)
    seen = judge(each_host, text, frames + talk(b"a" * 1000 + b"!ab", c=hostile), inline=True)
    assert (pick(seen.alerts, "src_ip"), seen.anomalies) == (["10.1.0.1"], [])
    assert seen.passed[: len(frames)] == frames


@pytest.mark.parametrize(
    ("text", "inline", "action"),
    [
        (rules(UNDECIDABLE, action="drop"), True, "blocked"),
        (rules(UNDECIDABLE, action="drop"), False, "allowed"),
        (rules(UNDECIDABLE) + 'drop tcp any any -> any any (content:"x"; sid:9;)', True, "allowed"),
        (
            rules(f"{UNDECIDABLE} flowbits:set,a;")
            + 'drop tcp any any -> any any (flowbits:isset,a; content:"x"; sid:9;)',
            True,
            "blocked",
        ),
    ],
    ids=["drop", "passive", "alert", "feeds-a-drop"],
)
def test_a_rule_that_cannot_be_decided_blocks_only_if_it_might_have(weir, text, inline, action):
    frames = talk(RIDDLE)
    seen = judge(weir, text, frames, inline=inline)
    assert (seen.sids, seen.anomalies) == ([], [("match_limit", action)])
    if inline:
        assert seen.passed == (frames[:3] if action == "blocked" else frames)


def test_costly_flows_do_not_change_the_result_of_others(weir):
    text = rules(UNDECIDABLE, r'content:"evil"; pcre:"/(e)v.*\1nd/";')
    frames = [frame for c in numbered(60) for frame in talk(RIDDLE, c=c)]
    seen = judge(weir, text, frames + talk(b"evil" + b"." * 900 + b"end"), inline=False)
    assert (seen.sids, seen.anomalies) == ([2], [("match_limit", "allowed")] * 60)


@pytest.mark.parametrize(("action", "verdict"), [("drop", "blocked"), ("alert", "allowed")])
def test_a_flow_whose_message_was_evicted_gets_a_record(weir, capture, tmp_path, action, verdict):
    connections = numbered(100)
    frames = [frame for c in connections for frame in [*c.handshake(), c.client.send(b"... ev")]]
    frames += [connections[0].client.send(b"il")]
    other_port = 'drop tcp any any -> any 7 (content:"evil"; sid:9;)'
    (tmp_path / "x.rules").write_text(rules('content:"evil";', action=action) + other_port)
    records = weir(
        f"""{REQUIRE}
        FromCapture({capture(frames)}, STOP true) -> FlowClassifier(INLINE true) -> TCPReassembler
          -> all :: EventDispatcher -> Discard;
        AlertLog(ids.alert, -);
        ids :: SnortRules(all.data, RULES x.rules, MEMORY 64KB);
        AnomalyLog(all.error, -);"""
    ).of_type("anomaly")
    first = pick(records, "src_ip", "anomaly.event", "anomaly.action")[0]
    assert first == ("10.1.0.0", "state_evicted", verdict)


def test_the_cap_on_open_messages_follows_that_of_the_process(weir):
    """Each of these downloads fills both of its windows, and together they take over 256 MiB."""
    body = gzip.compress(random.Random(1).randbytes(2100) + b"." * 2100 + b"FORBIDDEN")
    reply = response(body, b"Content-Encoding: gzip\r\n")
    connections = numbered(7000)
    frames = [
        frame
        for c in connections
        for frame in [*c.handshake(), c.client.send(GET), c.server.send(reply[:-14])]
    ]
    frames += [c.server.send(reply[-14:]) for c in connections]
    text = rules('file_data; content:"FORBIDDEN";', action="drop")
    seen = inspect(weir, text, frames, classifier="INLINE true, MEMORY 8GB")
    assert (len(seen.alerts), seen.counters["evictions"]) == (len(connections), 0)


def test_a_body_behind_a_head_that_is_too_long_does_not_pass(weir):
    head = b"POST / HTTP/1.1\r\n" + (b"X: " + b"y" * 995 + b"\r\n") * 1100
    frames = talk(head + b"Content-Length: 9\r\n\r\nFORBIDDEN")
    seen = judge(
        weir, rules('content:"FORBIDDEN"; http_client_body;', action="drop"), frames, inline=True
    )
    assert seen.anomalies == [("message_limit", "blocked")]
    assert b"FORBIDDEN" not in b"".join(seen.passed)

    # A rule that needs no parser loses nothing at its limit.
    seen = judge(weir, rules('content:"absent";', action="drop"), frames, inline=True)
    assert (seen.anomalies, seen.passed) == ([("message_limit", "allowed")], frames)
